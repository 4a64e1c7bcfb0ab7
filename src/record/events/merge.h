/* Reads the threads of a title side by side, so that what concerns several of them, such as a
 * fiber's switch or a flow, is taken in order of time. Other records are read thread by thread. */
#pragma once

#include "record/events/thread.h"

/* Reads each TitleThread towards `until_ns`, and frees those that have ended. Returns true if it
 * stopped short. */
bool title_threads_drain(GPtrArray *threads, int64_t until_ns, TitleLimit limit);

/* Reads all that is left up to `end_ns`, and finishes each thread. */
void title_threads_finish(const TitleContext *context, GPtrArray *threads, int64_t end_ns);

/* Tells which of a title's events stand for its frames. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Of `count` events with one format on one thread, which took `duration_ns` together. The group
 * with the highest figure is the frames; one with 0 never is. */
double frame_likelihood(const char *format, int64_t count, int64_t duration_ns,
                        bool on_main_thread);

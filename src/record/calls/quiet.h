/* Finds out that no thread stands inside the probe, before its memory is taken away. */
#pragma once

#include "instrument/patch/process_image.h"

/* Whether each thread has been seen with no frame of the library on its whole stack, even under a
 * signal handler. It stops each thread by itself, for a moment. */
bool threads_have_left(ProcessImage *process_image, const Library *library);

/* Copies one stretch of a capture into a new one. */
#pragma once

#include "store/read/capture.h"

/* Writes into the empty file `fd`. Spans that cross an end of the stretch are cut there. */
bool capture_trim(Capture *capture, int64_t from_ns, int64_t to_ns, int fd, GError **error);

/* A capture without what other processes did, for answers that are given to other people. */
#pragma once

#include "store/read/capture.h"

/* Opens the same file again. Of a process that is not in `process_ids`, an ascending array of
 * int64_t, there remain the numbers of its threads, their frames, and when they ran, waited and
 * woke others. Its names, stacks and all other timed rows are gone. */
Capture *capture_open_concealed(Capture *original, const GArray *process_ids, GError **error);

bool capture_conceals(Capture *capture, int64_t process_id);

/* Reads a capture while its recorder writes it. */
#pragma once

#include "store/read/capture.h"

/* As capture_open. But if a recorder is writing the file, the capture is *growing*: it ends at the
 * last checkpoint, and counts as neither cut nor damaged. */
Capture *capture_follow(const char *path, GError **error);

bool capture_is_growing(const Capture *capture);

/* Reads what has been appended to a growing capture, and only that. No scan or filter may be open,
 * and of the dictionaries' rows only those of epochs stay valid. Returns false once the recorder
 * has gone; the file must then be opened anew. */
bool capture_catch_up(Capture *capture);

/* The whole of `tickscope record`: gets access, launches or attaches, records, and waits. */
#pragma once

#include "record/options.h"

/* Returns the exit status, having said what went wrong, if anything did. `finished`, if not NULL,
 * is called with the capture's path as soon as the file is whole. */
int recorder_run(const RecordOptions *options, void (*finished)(const char *path));

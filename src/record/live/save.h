/* Writes one stretch of the flight recorder's ring to a file, and says so. */
#pragma once

#include <glib.h>

#include "record/options.h"

typedef struct Save {
    const RecordOptions *options;
    GPtrArray *snapshot; /* see store/write/ring.h */
    const char *path;    /* of the recording. The second save of game.tks is game-2.tks */
    int number;
    int64_t opened_ns; /* of the recording's Output */
    char *cause;       /* NULL for the end of the recording */
    int64_t from_ns;
    int64_t to_ns;
} Save;

/* Returns the file's path, which is among the temporary files if its own folder does not take it;
 * or NULL if the save is lost. Any thread may call this. */
char *save_write(const Save *save);

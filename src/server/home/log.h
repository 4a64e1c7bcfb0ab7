/* The file that takes a launched title's stdout and stderr. */
#pragma once

#include "analysis/table/table.h"

typedef struct TitleLog {
    char *path;
    int fd;
} TitleLog;

/* A new file of mode 0600 in `folder`, or among the temporary files if `folder` takes none. */
TitleLog *title_log_new(const char *folder, const char *title_name, GError **error);
void title_log_free(TitleLog *log);

int64_t title_log_size_bytes(const TitleLog *log);

/* The last lines, without a terminal's colours. `log` may be NULL. */
Table *title_log_tail(const TitleLog *log);

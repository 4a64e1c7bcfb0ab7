/* Fetches files by build id from the debuginfod servers in DEBUGINFOD_URLS, and only from those. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

typedef struct Downloader Downloader;

/* Returns NULL if the user has named no server. A download ends early once `*cancel` is true. */
Downloader *downloader_new(const atomic_bool *cancel);
void downloader_free(Downloader *downloader);

/* Returns the path of the debug file, or of the binary itself, in debuginfod's cache. Otherwise
 * returns NULL, and `*failure` is a static text that says why. */
char *downloader_fetch(Downloader *downloader, const char *build_id, bool wants_code,
                       const char **failure);

/* The files of the viewer's page, which are part of the program. */
#pragma once

typedef struct Asset {
    const char *path;
    const char *content_type;
    const char *start;
    const char *end;
} Asset;

/* Returns NULL if there is none. The page itself has the empty path. */
const Asset *asset_find(const char *path);

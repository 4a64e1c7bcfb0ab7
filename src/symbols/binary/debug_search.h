/* Finds other files of one build: its separate debug information, or a copy of the binary.
 * A file counts only if its build id matches or, lacking one, its debuglink checksum. */
#pragma once

#include <stdatomic.h>

#include "symbols/binary/binary.h"

typedef enum FileNeed {
    NEED_DEBUG,     /* DWARF, or failing that a symbol table */
    NEED_CODE,      /* the binary itself, stripped or not */
    NEED_SUPPLEMENT /* what dwz has moved out of several debug files */
} FileNeed;

typedef struct FileQuery {
    FileNeed need;
    const char *build_id;  /* in hexadecimal, or empty */
    const char *path;      /* of the binary, or of the file that links to this one */
    const char *link_name; /* from .gnu_debuglink or .gnu_debugaltlink; or NULL */
    uint32_t link_checksum;
} FileQuery;

typedef struct DebugSearch DebugSearch;

/* For a caller that cannot wait: it looks only for files by name, and neither scans nor downloads.
 */
DebugSearch *debug_search_new_quick(char **symbol_paths);

/* `symbol_paths` may be NULL. Scans and downloads end early once `*hurry` is true. */
DebugSearch *debug_search_new(char **symbol_paths, const atomic_bool *hurry);
void debug_search_free(DebugSearch *search);

/* The symbol paths, which end with NULL. */
char **debug_search_folders(const DebugSearch *search);

/* The paths of the ELF, PE and PDB files in those folders that have the build id; or NULL. */
const GPtrArray *debug_search_scan(DebugSearch *search, const char *build_id);

/* Returns the best file, which the caller frees; or NULL. Appends to `remarks` a clause in brackets
 * for a namesake from another build, and for a download that failed. */
Binary *debug_search_find(DebugSearch *search, const FileQuery *query, GString *remarks);

/* Where the DWARF package of the binary at `path` may be. The caller frees the list. */
char **debug_search_package_paths(const DebugSearch *search, const char *path);

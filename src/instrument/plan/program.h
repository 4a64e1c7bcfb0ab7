/* The modules of a program that has not been started, or of a running process. */
#pragma once

#include "instrument/plan/module.h"

typedef struct Program {
    GPtrArray *modules; /* of HookModule, the executable first */
    GPtrArray *binaries;
    struct BinarySet *mapped;
    bool is_whole; /* every library that it needs was found */
} Program;

/* Looks for `name` in PATH. It runs none of the program's code. `symbol_paths` may be NULL. */
Program *program_open(const char *name, char **symbol_paths, GError **error);
Program *program_of_process(pid_t pid, char **symbol_paths, GError **error);
void program_free(Program *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Program, program_free)

/* Whether the path is in one of the distribution's folders of libraries. */
bool module_is_system(const char *path);

/* The loader, the vDSO and Tickscope's own libraries, which never get hooks. */
bool module_is_off_limits(const char *path);

/* Whether a --module pattern fits the path or its file name. "libz" fits libz.so.1 too. */
bool module_fits(const char *pattern, const char *path);

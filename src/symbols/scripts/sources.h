/* Finds and reads the script files that a process names. */
#pragma once

#include <sys/types.h>

#include "symbols/binary/binary.h"

typedef struct ScriptSources ScriptSources;

/* Notes at once where a relative path may start: in a folder on the process's command line, as for
 * LÖVE, in its working directory, or beside its program. */
ScriptSources *script_sources_new(pid_t pid);
void script_sources_free(ScriptSources *sources);

/* The full path of the file, if there is exactly one that `file` may mean; otherwise a copy. */
char *script_sources_locate(ScriptSources *sources, const char *file);

/* The lines of a file that has been located, which hold until the next call; or NULL. */
const GPtrArray *script_sources_lines(ScriptSources *sources, const char *path);

/* Splits text as Lua counts lines: at LF, CR, or a pair of both. */
GPtrArray *script_source_split(const char *text, size_t size_bytes);

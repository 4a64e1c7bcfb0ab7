/* One program of the title, from one exec to the next, and the detours that it has been given. */
#pragma once

#include "instrument/patch/detours.h"
#include "symbols/names/own_code.h"

/* What is known of each binary, kept across programs. For one thread at a time. */
typedef struct Modules Modules;

Modules *modules_new(char **symbol_paths);
void modules_free(Modules *modules);

typedef struct Host {
    Target *target;
    Modules *modules;
    OwnCode *own_code; /* is told of each arena */
    Tracee held;       /* a thread that is held for now; or one whose tid is 0 */
    GPtrArray *placed; /* of DetourSet, for libraries that are still loaded */
    GPtrArray *waiting;
} Host;

Host *host_open(pid_t pid, Modules *modules, OwnCode *own_code, GError **error);

/* Releases the held thread, and leaves the detours. */
void host_free(Host *host);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Host, host_free)

HookModule *host_module(Host *host, const Library *library);

/* As remote_begin, on the held thread; if there is none, it holds any. */
bool host_borrow(Host *host, Remote *remote, GError **error);

/* Takes the set, which is placed by the next host_patch. */
void host_add_detours(Host *host, DetourSet *set);

/* Places the sets that wait, and reports each. The threads are stopped only to write the jumps. */
bool host_patch(Host *host, GError **error);

/* Takes out the jumps of this capture and of any before it. */
bool host_restore(Host *host, GError **error);

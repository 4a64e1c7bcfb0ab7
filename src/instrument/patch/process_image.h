/* One program of the title, from one exec to the next, and the detours that it has been given. */
#pragma once

#include "instrument/patch/detours.h"
#include "symbols/names/own_code.h"

/* What is known of each binary, kept across programs. For one thread at a time. */
typedef struct Modules Modules;

Modules *modules_new(char **symbol_paths);
void modules_free(Modules *modules);

typedef struct ProcessImage {
    Target *target;
    Modules *modules;
    OwnCode *own_code; /* is told of each arena */
    Tracee held;       /* a thread that is held for now; or one whose tid is 0 */
    GPtrArray *placed; /* of DetourSet, for libraries that are still loaded */
    GPtrArray *waiting;
} ProcessImage;

ProcessImage *process_image_open(pid_t pid, Modules *modules, OwnCode *own_code, GError **error);

/* Releases the held thread, and leaves the detours. */
void process_image_free(ProcessImage *process_image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcessImage, process_image_free)

HookModule *process_image_module(ProcessImage *process_image, const Library *library);

/* As remote_begin, on the held thread; if there is none, it holds any. */
bool process_image_borrow(ProcessImage *process_image, Remote *remote, GError **error);

/* Takes the set, which is placed by the next process_image_patch. */
void process_image_add_detours(ProcessImage *process_image, DetourSet *set);

/* Places the sets that wait, and reports each. The threads are stopped only to write the jumps. */
bool process_image_patch(ProcessImage *process_image, GError **error);

/* Takes out the jumps of this capture and of any before it. */
bool process_image_restore(ProcessImage *process_image, GError **error);

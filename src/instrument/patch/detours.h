/* Sends the calls of some functions of one library to a handler.
 *
 * Each function's first bytes jump to a thunk, as protocol/probe.h describes it. The handler gets
 * %rax pointing at the address of the function's body and then its argument, and the function's own
 * %rax at -8(%rsp). So a C function with the same parameters will do for a handler, if it has no
 * variable ones. A function that has a detour already gets another in front. */
#pragma once

#include "instrument/patch/arena.h"
#include "instrument/plan/module.h"

typedef struct Detour {
    uint64_t address; /* of the function, link-time */
    Prologue prologue;
    uint64_t argument;
    uint64_t body_slot; /* if not 0, the title gets `body` there before the function is patched */
    /* Results. */
    const char *refusal; /* a static clause; NULL if it is in place */
    uint64_t thunk;
    uint64_t body;         /* calling this calls the function, past this detour */
    uint64_t former_thunk; /* where the function jumped before; or 0 */
} Detour;

/* Generated code, and the place in the library that a stack should show for it. */
typedef struct CodeSpan {
    uint64_t address;
    uint64_t original_address;
    uint32_t size_bytes;
} CodeSpan;

/* Counted with g_atomic_rc_box_acquire. It does not change once it has been reported. */
typedef struct DetourSet DetourSet;
struct DetourSet {
    Library library; /* a copy, without its path */
    uint64_t handler;
    size_t handler_stride_bytes; /* if not 0, it has PROBE_STUB_COUNT copies, this far apart */
    GBytes *handler_code;        /* instead: code that runs at any address. The set owns it */
    GArray *detours;             /* by address, once reported */
    GArray *spans;               /* whoever gets the report may empty it */
    /* If not NULL, called when each detour is in place or refused, maybe with the title stopped. */
    void (*report)(DetourSet *set, void *context);
    void *context;

    Arena arena;
    Edit *edits; /* one for each detour */
    GPtrArray *code_copies;
};

DetourSet *detour_set_new(const Library *library, uint64_t handler);
void detour_set_unref(DetourSet *set);

/* The result holds until the next is added. Of two for one function, the second is refused. */
Detour *detour_set_add(DetourSet *set, const HookFunction *function, uint64_t argument);

/* For a function that is known not to branch back into its first bytes: it spares decoding the
 * library. Returns NULL if the library exports none of that name. */
Detour *detour_set_add_export(DetourSet *set, const char *name, uint64_t argument);

/* The same for the function that lies there in the process. */
Detour *detour_set_add_range(DetourSet *set, AddressRange range, uint64_t argument);

/* The steps that instrument/patch/process_image.h takes. */

/* Sorts the detours, and sets the arena's header. `earlier` are sets that are in place. */
void detour_set_lay_out(DetourSet *set, GPtrArray *earlier);

/* Returns the arena's contents for `address`, and sets the detours' results and edits. */
GBytes *detour_set_build(DetourSet *set, uint64_t address);

void detour_set_refuse(DetourSet *set, const char *refusal);

/* Where a thread at `pc` must go, after edits_check and before the jumps are written; or 0. */
uint64_t detour_set_move_in(const DetourSet *set, uint64_t pc);

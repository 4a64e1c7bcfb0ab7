/* Memory for generated code, within a jump's reach of one library.
 *
 *     ArenaHeader | code | ArenaUndo for each jump that leads here
 *
 * An arena is never unmapped, since a thread may be anywhere in it. It describes itself, so that a
 * later capture can use it again, and can take out the jumps that a killed recorder left. */
#pragma once

#include "instrument/patch/edits.h"
#include "instrument/patch/remote.h"

#define ARENA_MAGIC UINT64_C(0x31736b6f6f686b74) /* "tkhooks1" */

typedef struct ArenaHeader {
    uint64_t magic;
    uint64_t size_bytes; /* whole pages */
    uint64_t key;        /* equal in arenas that were made for the same purpose */
    uint32_t undo_offset;
    uint32_t undo_count;
} ArenaHeader;

typedef struct ArenaUndo {
    uint64_t address;
    uint8_t jump[PATCH_BYTES];
    uint8_t original[PATCH_BYTES];
} __attribute__((packed)) ArenaUndo;

typedef struct Arena {
    uint64_t address;
    ArenaHeader header;
} Arena;

/* An array of Arena: those in the target's regions. */
GArray *arenas_find(const Target *target);

/* Maps empty memory for one. Returns its address, or 0 if there is no room near the library. */
uint64_t arena_map(Remote *remote, const Library *library, size_t size_bytes);

/* Takes out the jumps that still lead into `arenas`, with the threads stopped. `held` is as for
 * halt_begin. */
bool arenas_undo(const Target *target, GArray *arenas, const Tracee *held, GError **error);

#include "instrument/patch/arena.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "arch/registers.h"
#include "instrument/patch/halt.h"

/* Short of 2 GB, to leave reach for the data that a moved instruction refers to. */
#define REACH_BYTES (UINT64_C(1536) << 20)

/* A null pointer with an offset must still fault. */
#define LOWEST_ADDRESS (UINT64_C(1) << 20)

/* Another thread may map something between the look at /proc and the call. */
#define MAP_TRY_LIMIT 16

static bool read_arena(const Target *target, uint64_t address, uint64_t end, Arena *arena)
{
    const ArenaHeader *header = &arena->header;
    arena->address = address;
    return address < end && target_read(target, address, &arena->header, sizeof *header) &&
           header->magic == ARENA_MAGIC && header->size_bytes >= PAGE_BYTES &&
           header->size_bytes <= MIN(end - address, REACH_BYTES) &&
           header->undo_offset + header->undo_count * sizeof(ArenaUndo) <= header->size_bytes;
}

GArray *arenas_find(const Target *target)
{
    GArray *arenas = g_array_new(FALSE, FALSE, sizeof(Arena));
    FOR_EACH (const Region, region, target->regions) {
        if (!region->is_private_code || *region->path)
            continue;
        /* The kernel shows neighbours as one region. */
        Arena arena;
        for (uint64_t at = region->range.start; read_arena(target, at, region->range.end, &arena);
             at += arena.header.size_bytes)
            g_array_append_val(arenas, arena);
    }
    return arenas;
}

/* Below the library, as near as can be. Above it, out of the way of what grows there: a heap up
 * from the bottom of a gap, or the stack down from its top. */
static uint64_t choose_place(const Target *target, const Library *library, size_t size_bytes)
{
    AddressRange reach = {MAX(library->code.end, REACH_BYTES + LOWEST_ADDRESS) - REACH_BYTES,
                          library->code.start + REACH_BYTES};
    uint64_t below = 0;
    uint64_t above = 0;
    uint64_t gap_start = 0;
    FOR_EACH (const Region, region, target->regions) {
        uint64_t start = MAX(gap_start, reach.start + -reach.start % PAGE_BYTES);
        uint64_t end = MIN(region->range.start, reach.end - reach.end % PAGE_BYTES);
        gap_start = region->range.end;
        if (start + size_bytes > end)
            continue;
        if (end <= library->code.start)
            below = end - size_bytes;
        else
            above = g_str_equal(region->path, "[stack]") ? start : end - size_bytes;
    }
    return below ? below : above;
}

uint64_t arena_map(Remote *remote, const Library *library, size_t size_bytes)
{
    Target *target = remote->target;
    for (int try = 0; try < MAP_TRY_LIMIT; try++) {
        target_read_regions(target);
        uint64_t place = choose_place(target, library, size_bytes);
        int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
        int64_t result =
            place ? remote_syscall(remote, SYS_mmap,
                                   ARGUMENTS(place, size_bytes, PROT_READ | PROT_EXEC, flags, -1))
                  : 0;
        if (result != -EEXIST)
            return MAX(result, 0);
    }
    return 0;
}

typedef struct Undoing {
    ArenaUndo *records;
    Edit *edits;
    size_t count;
} Undoing;

static void clear_undoing(void *data)
{
    Undoing *undoing = data;
    g_free(undoing->records);
    g_free(undoing->edits);
}

/* Returns whether any of the arena's jumps is in place. */
static bool plan_undoing(const Target *target, const Arena *arena, Undoing *undoing)
{
    size_t count = arena->header.undo_count;
    *undoing = (Undoing){g_new0(ArenaUndo, count), g_new0(Edit, count), count};
    if (!target_read(target, arena->address + arena->header.undo_offset, undoing->records,
                     count * sizeof(ArenaUndo)))
        return false;
    for (size_t i = 0; i < count; i++) {
        const ArenaUndo *record = &undoing->records[i];
        undoing->edits[i] = (Edit){record->address, record->jump, .expected_bytes = PATCH_BYTES};
        memcpy(undoing->edits[i].bytes, record->original, PATCH_BYTES);
    }
    g_autoptr(EditedPages) pages = edits_check(target, undoing->edits, count);
    return !edited_pages_are_empty(pages);
}

bool arenas_undo(const Target *target, GArray *arenas, const Tracee *held, GError **error)
{
    g_autoptr(GArray) undoings = g_array_new(FALSE, FALSE, sizeof(Undoing));
    g_array_set_clear_func(undoings, clear_undoing);
    FOR_EACH (Arena, arena, arenas) {
        Undoing undoing;
        if (plan_undoing(target, arena, &undoing))
            g_array_append_val(undoings, undoing);
        else
            clear_undoing(&undoing);
    }
    if (!undoings->len)
        return true;

    /* No thread has to move: one in an arena comes back to an instruction that is whole. */
    Halt halt;
    if (!halt_begin(&halt, target->pid, held, error))
        return false;
    FOR_EACH (const Undoing, undoing, undoings) {
        g_autoptr(EditedPages) pages = edits_check(target, undoing->edits, undoing->count);
        edited_pages_write(pages, target);
    }
    halt_end(&halt);
    return true;
}

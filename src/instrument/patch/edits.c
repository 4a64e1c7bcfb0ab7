#include "instrument/patch/edits.h"

#include <unistd.h>

#include "arch/registers.h"
#include "arch/snippets.h"

typedef struct Stretch {
    uint64_t address;
    size_t size_bytes;
    uint8_t bytes[];
} Stretch;

struct EditedPages {
    GPtrArray *stretches;
    /* The addresses of other tools' uprobes, rising. A write must leave them out: the kernel may
     * take one away at any time, and its breakpoint would then kill the title. */
    GArray *uprobes;
};

GMutex edits_mutex;

/* A write copies each page that it touches, so a stretch has no page without an edit. */
static size_t count_neighbours(const Edit *edits, size_t count)
{
    size_t taken = 1;
    while (taken < count && edits[taken].address - edits[taken - 1].address < PAGE_BYTES)
        taken++;
    return taken;
}

/* Adds the breakpoints of an edited stretch that are neither in the file nor in an edit. */
static void find_uprobes(const Target *target, const Stretch *stretch, const Edit *edit,
                         const Edit *edits_end, GArray *uprobes)
{
    const Library *library = target_library_at(target, stretch->address);
    uint64_t start = library ? stretch->address - library->bias : 0;
    const CodeSegment *segment = library ? ranges_find(library->binary->segments, start) : NULL;
    if (!segment)
        return;
    g_autofree uint8_t *original = g_malloc(stretch->size_bytes);
    ssize_t size_bytes = pread(library->binary->fd, original, stretch->size_bytes,
                               (off_t)(start - segment->range.start + segment->file_offset));
    const uint8_t *end = stretch->bytes + MAX(size_bytes, 0);
    for (const uint8_t *trap = stretch->bytes; (trap = memchr(trap, TRAP_OPCODE, end - trap));
         trap++) {
        uint64_t address = stretch->address + (trap - stretch->bytes);
        while (edit < edits_end && (!edit->applies || edit->address + PATCH_BYTES <= address))
            edit++;
        if (original[trap - stretch->bytes] != TRAP_OPCODE && edit < edits_end &&
            address < edit->address)
            g_array_append_val(uprobes, address);
    }
}

/* Returns NULL if none of the edits applies. */
static Stretch *edit_stretch(const Target *target, Edit *edits, size_t count)
{
    uint64_t address = edits[0].address;
    size_t size_bytes = edits[count - 1].address + PROLOGUE_LIMIT_BYTES - address;
    g_autofree Stretch *stretch = g_malloc(sizeof *stretch + size_bytes);
    *stretch = (Stretch){.address = address};
    size_bytes = target_read_some(target, address, stretch->bytes, size_bytes);
    for (Edit *edit = edits; edit < edits + count; edit++) {
        size_t at = edit->address - address;
        edit->applies = edit->expected && at + edit->expected_bytes <= size_bytes &&
                        memcmp(stretch->bytes + at, edit->expected, edit->expected_bytes) == 0;
        if (edit->applies) {
            memcpy(stretch->bytes + at, edit->bytes, PATCH_BYTES);
            stretch->size_bytes = at + PATCH_BYTES;
        }
    }
    return stretch->size_bytes ? g_steal_pointer(&stretch) : NULL;
}

EditedPages *edits_check(const Target *target, Edit *edits, size_t count)
{
    EditedPages *pages = g_new(EditedPages, 1);
    pages->stretches = g_ptr_array_new_with_free_func(g_free);
    pages->uprobes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (size_t at = 0, taken; at < count; at += taken) {
        taken = count_neighbours(edits + at, count - at);
        Stretch *stretch = edit_stretch(target, edits + at, taken);
        if (!stretch)
            continue;
        g_ptr_array_add(pages->stretches, stretch);
        find_uprobes(target, stretch, edits + at, edits + at + taken, pages->uprobes);
    }
    return pages;
}

void edited_pages_free(EditedPages *pages)
{
    g_ptr_array_unref(pages->stretches);
    g_array_unref(pages->uprobes);
    g_free(pages);
}

bool edited_pages_are_empty(const EditedPages *pages)
{
    return pages->stretches->len == 0;
}

bool edited_pages_write(const EditedPages *pages, const Target *target)
{
    bool written = true;
    guint next = 0;
    FOR_EACH_POINTER (const Stretch, stretch, pages->stretches) {
        uint64_t end = stretch->address + stretch->size_bytes;
        for (uint64_t start = stretch->address, stop; start < end; start = stop + 1) {
            bool meets_uprobe =
                next < pages->uprobes->len && g_array_index(pages->uprobes, uint64_t, next) < end;
            stop = meets_uprobe ? g_array_index(pages->uprobes, uint64_t, next++) : end;
            written &= target_write(target, start, stretch->bytes + (start - stretch->address),
                                    stop - start);
        }
    }
    return written;
}

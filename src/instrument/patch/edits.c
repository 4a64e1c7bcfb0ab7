#include "instrument/patch/edits.h"

#include "arch/registers.h"

typedef struct Stretch {
    uint64_t address;
    size_t size_bytes;
    uint8_t bytes[];
} Stretch;

struct EditedPages {
    GPtrArray *stretches;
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
    for (size_t at = 0, taken; at < count; at += taken) {
        taken = count_neighbours(edits + at, count - at);
        Stretch *stretch = edit_stretch(target, edits + at, taken);
        if (stretch)
            g_ptr_array_add(pages->stretches, stretch);
    }
    return pages;
}

void edited_pages_free(EditedPages *pages)
{
    g_ptr_array_unref(pages->stretches);
    g_free(pages);
}

bool edited_pages_are_empty(const EditedPages *pages)
{
    return pages->stretches->len == 0;
}

bool edited_pages_write(const EditedPages *pages, const Target *target)
{
    bool written = true;
    FOR_EACH_POINTER (const Stretch, stretch, pages->stretches)
        written &= target_write(target, stretch->address, stretch->bytes, stretch->size_bytes);
    return written;
}

/* Changes the first bytes of many functions with few system calls. */
#pragma once

#include "arch/prologue.h"
#include "instrument/patch/target.h"

typedef struct Edit {
    uint64_t address;
    const uint8_t *expected; /* what must be there, PATCH_BYTES or more; NULL for no edit */
    uint8_t expected_bytes;
    uint8_t bytes[PATCH_BYTES];
    bool applies; /* set by edits_check */
} Edit;

/* Held from a look at a title's code until the change that relies on that look. The kernel puts a
 * uprobe over whatever is there, even a jump that has just been written. */
extern GMutex edits_mutex;

/* The pages around some edits, as they will be. */
typedef struct EditedPages EditedPages;

/* Reads what is there now. `edits` are by address. If other threads run, only `applies` is of use.
 */
EditedPages *edits_check(const Target *target, Edit *edits, size_t count);
void edited_pages_free(EditedPages *pages);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EditedPages, edited_pages_free)

bool edited_pages_are_empty(const EditedPages *pages);
bool edited_pages_write(const EditedPages *pages, const Target *target);

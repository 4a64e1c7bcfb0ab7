#include "record/frames/uprobe_place.h"

#include <unistd.h>

#include "arch/prologue.h"
#include "arch/snippets.h"
#include "arch/uprobe.h"
#include "protocol/presents.h"

/* So much of a function is searched for branches back to its start. */
#define CODE_BYTES 2048

/* The offset past the last byte that the process has changed. Another uprobe is no change. */
static size_t find_end_of_changes(const uint8_t *code, size_t size_bytes, int memory_fd,
                                  uint64_t address)
{
    uint8_t now[UPROBE_OFFSET_LIMIT];
    ssize_t end = pread(memory_fd, now, MIN(size_bytes, sizeof now), (off_t)address);
    while (end > 0 && (now[end - 1] == code[end - 1] || now[end - 1] == TRAP_OPCODE))
        end--;
    return MAX(end, 0);
}

/* A hook, ours or the title's, replaces a function's first bytes, and cannot move a uprobe. So of
 * the cheap sites the last is best. */
static const UprobeSite *choose_site(const GArray *sites, size_t least_offset)
{
    const UprobeSite *best = NULL;
    FOR_EACH (const UprobeSite, site, sites) {
        if (site->offset >= least_offset && (!best || site->is_emulated >= best->is_emulated))
            best = site;
    }
    return best;
}

bool present_uprobe_place(const ProbedLibrary *library, const PresentFunction *function,
                          UprobePlace *place)
{
    const Binary *binary = library->binary;
    uint64_t address = function->range.start;
    const CodeSegment *segment = ranges_find(binary->segments, address);
    if (!segment)
        return false;
    uint64_t file_offset = address - segment->range.start + segment->file_offset;
    uint8_t code[CODE_BYTES];
    ssize_t size_bytes = pread(binary->fd, code, sizeof code, (off_t)file_offset);
    if (size_bytes < CODE_AFTER_BYTES)
        return false;
    g_autoptr(GArray) sites = uprobe_sites(code, size_bytes, function->window_argument);
    if (sites->len == 0)
        return false;
    size_t last_offset = g_array_index(sites, UprobeSite, sites->len - 1).offset;
    /* Changes further on may be of the next function. */
    size_t least_offset = find_end_of_changes(code, MAX(last_offset + 1, CODE_AFTER_BYTES),
                                              library->memory_fd, library->bias + address);
    size_t patch_end = code_endbr_size(code) + PATCH_BYTES;
    if (least_offset || (library->may_be_hooked && last_offset >= patch_end))
        least_offset = MAX(least_offset, patch_end);
    const UprobeSite *site = choose_site(sites, least_offset);
    if (site)
        *place = (UprobePlace){.file_offset = file_offset + site->offset,
                               .cookie = (uint64_t)site->argument_place << PRESENT_PLACE_SHIFT |
                                         function->window_argument};
    return site;
}

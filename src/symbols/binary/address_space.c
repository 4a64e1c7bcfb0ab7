#include "symbols/binary/address_space.h"

#include "os/maps.h"
#include "os/wine.h"
#include "symbols/pe/wine_images.h"
#include <stdatomic.h>

static uint64_t new_version(void)
{
    static _Atomic uint64_t last_version;
    return ++last_version;
}

static void clear_file(void *data)
{
    MappedFile *file = data;
    g_free(file->build_id);
    g_free(file->path);
}

static void release_file(void *data)
{
    Mapping *mapping = data;
    if (mapping->unopened)
        g_rc_box_release_full(g_steal_pointer(&mapping->unopened), clear_file);
}

static Mapping copy_part(const Mapping *mapping, uint64_t start, uint64_t end)
{
    return (Mapping){{start, end},
                     mapping->file_offset + (start - mapping->range.start),
                     mapping->unopened ? g_rc_box_acquire(mapping->unopened) : NULL,
                     mapping->binary};
}

AddressSpace *address_space_new(const AddressSpace *parent)
{
    AddressSpace *space = g_new0(AddressSpace, 1);
    space->mappings = g_array_new(FALSE, FALSE, sizeof(Mapping));
    g_array_set_clear_func(space->mappings, release_file);
    space->version = new_version();
    space->wine = parent && parent->wine ? wine_images_new() : NULL;
    for (guint i = 0; parent && i < parent->mappings->len; i++) {
        const Mapping *mapping = &g_array_index(parent->mappings, Mapping, i);
        Mapping copy = copy_part(mapping, mapping->range.start, mapping->range.end);
        g_array_append_val(space->mappings, copy);
    }
    return space;
}

void address_space_renew(AddressSpace *space)
{
    space->version = new_version();
}

void address_space_free(AddressSpace *space)
{
    wine_images_free(space->wine);
    g_array_unref(space->mappings);
    g_free(space);
}

void address_space_map(AddressSpace *space, const MappedFile *file, uint64_t file_offset)
{
    AddressRange range = file->range;
    if (range.end <= range.start)
        return;
    if (!space->wine && wine_is_ntdll(file->path))
        space->wine = wine_images_new();
    const Mapping *old = (const Mapping *)space->mappings->data;
    guint first = 0;
    while (first < space->mappings->len && old[first].range.end <= range.start)
        first++;
    /* A JIT compiler changes the protection of its pages all the time, to no effect here. */
    bool changes_meaning = false;
    guint end = first;
    for (; end < space->mappings->len && old[end].range.start < range.end; end++)
        changes_meaning |= old[end].binary || !g_str_equal(file->path, "//anon");

    MappedFile *copy = g_rc_box_new(MappedFile);
    *copy = *file;
    copy->build_id = g_strdup(file->build_id);
    copy->path = g_strdup(file->path);
    Mapping parts[3];
    guint count = 0;
    if (first < end && old[first].range.start < range.start)
        parts[count++] = copy_part(&old[first], old[first].range.start, range.start);
    parts[count++] = (Mapping){range, file_offset, copy, NULL};
    if (first < end && old[end - 1].range.end > range.end)
        parts[count++] = copy_part(&old[end - 1], range.end, old[end - 1].range.end);

    if (first < end)
        g_array_remove_range(space->mappings, first, end - first);
    g_array_insert_vals(space->mappings, first, parts, count);
    if (changes_meaning)
        space->version = new_version();
}

void address_space_read_proc(AddressSpace *space, pid_t pid, int64_t time_ns)
{
    g_autoptr(GArray) regions = maps_read(pid);
    FOR_EACH (const Region, region, regions) {
        MappedFile file = {region->range, time_ns, region->inode, "",
                           *region->path ? region->path : "//anon"};
        if (region->is_code)
            address_space_map(space, &file, region->file_offset);
    }
}

void address_space_open_files(AddressSpace *space, BinarySet *binaries, pid_t pid,
                              MappingVisitor *opened, void *context)
{
    FOR_EACH (Mapping, mapping, space->mappings) {
        if (!mapping->unopened)
            continue;
        mapping->binary = binary_set_open(binaries, pid, mapping->unopened);
        if (space->wine && wine_images_claim(space->wine, binaries, pid, mapping))
            address_space_renew(space);
        else if (mapping->binary && mapping->binary->pe) /* another loader's, such as .NET's */
            mapping->binary = NULL;
        release_file(mapping);
        if (opened)
            opened(mapping, context);
    }
}

#include "symbols/names/own_code.h"

#include "arch/registers.h"
#include "symbols/names/name_source.h"

struct OwnCode {
    GMutex lock;
    GArray *arenas; /* of AddressRange */
};

OwnCode *own_code_new(void)
{
    OwnCode *own = g_new0(OwnCode, 1);
    own->arenas = g_array_new(FALSE, FALSE, sizeof(AddressRange));
    return own;
}

void own_code_free(OwnCode *own)
{
    g_array_unref(own->arenas);
    g_free(own);
}

void own_code_add_arena(OwnCode *own, AddressRange range)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&own->lock);
    g_array_append_val(own->arenas, range);
    ranges_sort(own->arenas);
}

/* No stub is put into a Windows image, whose mappings do not have offsets in its file. */
static bool follows_code(const Binary *binary, uint64_t file_offset)
{
    if (binary->pe)
        return false;
    bool follows = false;
    FOR_EACH (const CodeSegment, segment, binary->segments) {
        uint64_t size_bytes = segment->range.end - segment->range.start;
        if (file_offset - segment->file_offset < size_bytes)
            return false;
        uint64_t end = segment->file_offset + size_bytes;
        follows |= file_offset - end < -end % PAGE_BYTES;
    }
    return follows;
}

OwnCodeKind own_code_find(OwnCode *own, const Mapping *mapping, uint64_t address)
{
    if (!own)
        return OWN_CODE_NONE;
    if (mapping && mapping->binary)
        return follows_code(mapping->binary, address - mapping->range.start + mapping->file_offset)
                   ? OWN_CODE_BORROWED
                   : OWN_CODE_NONE;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&own->lock);
    return ranges_find(own->arenas, address) ? OWN_CODE_ARENA : OWN_CODE_NONE;
}

static bool describe(G_GNUC_UNUSED NameSource *source, G_GNUC_UNUSED uint64_t address,
                     CodeLocations *places)
{
    code_locations_add(places, &(CodeLocation){.name = OWN_CODE_PATH, .signature = OWN_CODE_PATH});
    return true;
}

NameSource *own_code_names_new(void)
{
    NameSource *source = g_new(NameSource, 1);
    *source = (NameSource){.describe = describe, .quality.has_symbols = true};
    return source;
}

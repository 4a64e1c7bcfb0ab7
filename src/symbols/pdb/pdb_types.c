#include "symbols/pdb/pdb_types.h"

#include "base/each.h"

#define TYPE_STREAM 2
#define ID_STREAM 4

enum {
    LF_CLASS = 0x1504,
    LF_STRUCTURE = 0x1505,
    LF_UNION = 0x1506,
    LF_INTERFACE = 0x1519,
    LF_FUNC_ID = 0x1601,
    LF_MFUNC_ID = 0x1602,
    LF_STRING_ID = 0x1605,
    LF_CLASS2 = 0x1608,
    LF_STRUCTURE2 = 0x1609,
    LF_NUMERIC = 0x8000
};

typedef struct TypesHeader {
    uint32_t version;
    uint32_t header_bytes;
    uint32_t first_index;
    uint32_t end_index;
    uint32_t record_bytes;
    uint16_t hash_stream;
    uint16_t unused_stream;
    uint32_t unused[4];
    uint32_t landmarks_offset;
    uint32_t landmarks_bytes;
} TypesHeader;

/* The linker lists where a record starts for every 8 KB of them. */
typedef struct Landmark {
    uint32_t index;
    uint32_t offset;
} Landmark;

typedef struct TypeStream {
    uint32_t number;
    TypesHeader header;
    Landmark *landmarks;
    size_t landmark_count;
} TypeStream;

struct PdbTypes {
    Msf *msf;
    TypeStream types;
    TypeStream ids;
    uint8_t record[UINT16_MAX];
};

static TypeStream open_stream(Msf *msf, uint32_t number)
{
    TypeStream stream = {.number = number};
    const TypesHeader *header = &stream.header;
    if (!msf_read(msf, number, 0, &stream.header, sizeof stream.header))
        return (TypeStream){0};
    stream.landmarks = (Landmark *)msf_read_new(msf, header->hash_stream, header->landmarks_offset,
                                                header->landmarks_bytes);
    stream.landmark_count = stream.landmarks ? header->landmarks_bytes / sizeof(Landmark) : 0;
    return stream;
}

PdbTypes *pdb_types_new(Msf *msf)
{
    PdbTypes *types = g_new(PdbTypes, 1);
    types->msf = msf;
    types->types = open_stream(msf, TYPE_STREAM);
    types->ids = open_stream(msf, ID_STREAM);
    return types;
}

void pdb_types_free(PdbTypes *types)
{
    g_free(types->types.landmarks);
    g_free(types->ids.landmarks);
    g_free(types);
}

/* Returns the record's kind, or 0. `body` lasts until the next call. */
static unsigned read_record(PdbTypes *types, const TypeStream *stream, uint32_t index, Bytes *body)
{
    *body = (Bytes){0};
    if (index < stream->header.first_index || index >= stream->header.end_index)
        return 0;
    size_t end = PARTITION_POINT(i, stream->landmark_count, stream->landmarks[i].index <= index);
    Landmark near = end ? stream->landmarks[end - 1] : (Landmark){stream->header.first_index, 0};
    uint64_t offset = (uint64_t)stream->header.header_bytes + near.offset;
    uint16_t size_bytes = 0;
    for (uint64_t at = near.index; at <= index; at++) {
        offset += size_bytes;
        if (!msf_read(types->msf, stream->number, offset, &size_bytes, sizeof size_bytes))
            return 0;
        offset += sizeof size_bytes;
    }
    if (!msf_read(types->msf, stream->number, offset, types->record, size_bytes))
        return 0;
    *body = (Bytes){types->record, size_bytes};
    return bytes_take_fixed(body, 2);
}

static void skip_number(Bytes *body)
{
    static const uint8_t sizes[] = {1, 2, 2, 4, 4, 4, 8, 10, 16, 8, 8};
    uint64_t kind = bytes_take_fixed(body, 2) - LF_NUMERIC;
    if (kind < G_N_ELEMENTS(sizes))
        bytes_take(body, sizes[kind]);
}

static const char *class_name(PdbTypes *types, uint32_t index)
{
    Bytes body;
    unsigned kind = read_record(types, &types->types, index, &body);
    bool has_count = kind == LF_CLASS2 || kind == LF_STRUCTURE2;
    if (!has_count && kind != LF_CLASS && kind != LF_STRUCTURE && kind != LF_UNION &&
        kind != LF_INTERFACE)
        return NULL;
    bytes_take(&body, kind == LF_UNION ? 8 : 16);
    if (has_count)
        skip_number(&body);
    skip_number(&body);
    return bytes_take_text(&body);
}

static const char *namespace_name(PdbTypes *types, uint32_t id)
{
    Bytes body;
    if (read_record(types, &types->ids, id, &body) != LF_STRING_ID)
        return NULL;
    bytes_take(&body, 4);
    return bytes_take_text(&body);
}

char *pdb_types_function_name(PdbTypes *types, uint32_t id, uint32_t *type_index)
{
    Bytes body;
    unsigned kind = read_record(types, &types->ids, id, &body);
    uint32_t parent = bytes_take_fixed(&body, 4);
    *type_index = bytes_take_fixed(&body, 4);
    g_autofree char *name = g_strdup(bytes_take_text(&body));
    if (!name || (kind != LF_FUNC_ID && kind != LF_MFUNC_ID))
        return NULL;
    const char *scope =
        kind == LF_MFUNC_ID ? class_name(types, parent) : namespace_name(types, parent);
    g_autofree char *whole = scope ? g_strconcat(scope, "::", name, NULL) : g_strdup(name);
    return g_utf8_make_valid(whole, -1);
}

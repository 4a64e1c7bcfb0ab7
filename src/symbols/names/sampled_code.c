#include "symbols/names/sampled_code.h"

#include "arch/instruction.h"
#include "base/each.h"
#include "store/streams/rows_code.h"
#include "symbols/binary/id_table.h"

/* A function is copied in pieces of this size. An instruction belongs to the piece that it starts
 * in. */
#define PIECE_BYTES 64
#define PIECE_TABLE_BITS 18

/* A function's reach is how much of it is copied on either side of an address. Each sample adds to
 * it, so that a capture's code stays in proportion to its samples. */
#define INNERMOST_REACH_BYTES 128
#define CALLER_REACH_BYTES 16
#define REACH_LIMIT_BYTES 8192

/* Past the first limit, only the piece of an innermost address is copied; past the second, none. */
#define AMPLE_LIMIT_BYTES (2 << 20)
#define LIMIT_BYTES (4 << 20)

/* Decoding must begin at a function's start, which may be this far before the address. */
#define FUNCTION_LIMIT_BYTES (1 << 20)
#define INSTRUCTION_LIMIT_BYTES 15

struct CodeCopier {
    IdTable pieces;  /* by source and by the piece's address */
    IdTable reaches; /* in bytes, by source and by the function's address */
    size_t copied_bytes;
};

typedef struct CopiedInstruction {
    uint64_t address;
    uint32_t place_count; /* 0 if its places are those of the instruction before */
    bool has_target;      /* one more place, that of the target, follows its own */
    uint8_t size_bytes;
    uint8_t bytes[INSTRUCTION_LIMIT_BYTES];
} CopiedInstruction;

struct CodeCopy {
    GArray *instructions;
    CodeLocations places; /* of each instruction in turn */
    guint latest_place;   /* the first of the latest instruction that has any */
    guint latest_count;
};

CodeCopier *code_copier_new(void)
{
    CodeCopier *copier = g_new0(CodeCopier, 1);
    id_table_init(&copier->pieces, PIECE_TABLE_BITS);
    id_table_init(&copier->reaches, PIECE_TABLE_BITS);
    return copier;
}

void code_copier_free(CodeCopier *copier)
{
    id_table_destroy(&copier->pieces);
    id_table_destroy(&copier->reaches);
    g_free(copier);
}

static CodeCopy *code_copy_new(void)
{
    CodeCopy *copy = g_new0(CodeCopy, 1);
    copy->instructions = g_array_new(FALSE, FALSE, sizeof(CopiedInstruction));
    code_locations_init(&copy->places);
    return copy;
}

static bool are_same_places(const CodeLocation *left, const CodeLocation *right, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (left[i].line != right[i].line || left[i].variant != right[i].variant ||
            left[i].function_line != right[i].function_line ||
            g_strcmp0(left[i].file, right[i].file) != 0 ||
            g_strcmp0(left[i].signature, right[i].signature) != 0)
            return false;
    }
    return true;
}

/* Returns CopiedInstruction.place_count. */
static uint32_t add_places(CodeCopy *copy, NameSource *source, uint64_t address)
{
    GArray *items = copy->places.items;
    guint first = items->len;
    source->describe(source, address, &copy->places);
    guint count = items->len - first;
    const CodeLocation *places = (const CodeLocation *)items->data;
    if (count == copy->latest_count &&
        are_same_places(places + copy->latest_place, places + first, count)) {
        g_array_set_size(items, first);
        return 0;
    }
    copy->latest_place = first;
    return copy->latest_count = count;
}

/* Adds only the outermost place, and none for a function without a name. */
static bool add_target(CodeCopy *copy, NameSource *source, uint64_t address)
{
    GArray *items = copy->places.items;
    guint first = items->len;
    source->describe(source, address, &copy->places);
    CodeLocation outermost = g_array_index(items, CodeLocation, items->len - 1);
    g_array_set_size(items, first);
    if (!outermost.is_offset)
        g_array_append_val(items, outermost);
    return !outermost.is_offset;
}

static bool has_piece(const CodeCopier *copier, const NameSource *source, uint64_t address)
{
    return id_table_get(&copier->pieces, (uintptr_t)source, address);
}

/* `wanted` starts at a piece. `bytes` has the function from its start to the last instruction that
 * starts in `wanted`. */
static void copy_pieces(CodeCopier *copier, NameSource *source, AddressRange function,
                        AddressRange wanted, GBytes *bytes, CodeCopy *copy)
{
    size_t size_bytes = 0;
    const uint8_t *code = g_bytes_get_data(bytes, &size_bytes);
    for (size_t at = 0; at < size_bytes && function.start + at < wanted.end;) {
        Instruction decoded;
        if (!instruction_decode(code + at, size_bytes - at, &decoded))
            decoded = (Instruction){.size_bytes = 1};
        CopiedInstruction copied = {function.start + at, .size_bytes = decoded.size_bytes};
        uint64_t piece = copied.address - at % PIECE_BYTES;
        if (piece >= wanted.start && !has_piece(copier, source, piece)) {
            memcpy(copied.bytes, code + at, copied.size_bytes);
            copied.place_count = add_places(copy, source, copied.address);
            uint64_t target = copied.address + copied.size_bytes + decoded.immediate;
            copied.has_target = instruction_has_target(&decoded) &&
                                (decoded.flow == FLOW_CALL || !range_holds(&function, target)) &&
                                add_target(copy, source, target);
            g_array_append_val(copy->instructions, copied);
            copier->copied_bytes += copied.size_bytes;
        }
        at += decoded.size_bytes;
    }
    for (uint64_t piece = wanted.start; piece < wanted.end; piece += PIECE_BYTES)
        id_table_set(&copier->pieces, (uintptr_t)source, piece, 1);
}

static uint64_t extend_reach(CodeCopier *copier, const NameSource *source, uint64_t function,
                             NewSamples samples)
{
    int64_t each_bytes = samples.is_innermost ? INNERMOST_REACH_BYTES : CALLER_REACH_BYTES;
    int64_t reach = id_table_get(&copier->reaches, (uintptr_t)source, function);
    reach = MIN(reach + samples.count * each_bytes, REACH_LIMIT_BYTES);
    id_table_set(&copier->reaches, (uintptr_t)source, function, reach);
    return reach;
}

void code_copier_copy(CodeCopier *copier, NameSource *source, uint64_t address, NewSamples samples,
                      CodeCopy **copy)
{
    bool is_ample = copier->copied_bytes < AMPLE_LIMIT_BYTES;
    AddressRange function;
    if (!source->find_function || copier->copied_bytes >= LIMIT_BYTES ||
        !(is_ample || samples.is_innermost) || !source->find_function(source, address, &function) ||
        address - function.start > FUNCTION_LIMIT_BYTES)
        return;
    uint64_t reach = is_ample ? extend_reach(copier, source, function.start, samples) : 0;
    uint64_t offset = address - function.start;
    /* The instruction that holds the address may start in the piece before. */
    uint64_t first_piece = (offset - MIN(offset, reach + INSTRUCTION_LIMIT_BYTES)) / PIECE_BYTES;
    uint64_t last_piece = (offset + reach) / PIECE_BYTES;
    AddressRange wanted = {function.start + first_piece * PIECE_BYTES,
                           MIN(function.end, function.start + (last_piece + 1) * PIECE_BYTES)};
    while (wanted.start < wanted.end && has_piece(copier, source, wanted.start))
        wanted.start += PIECE_BYTES;
    if (wanted.start >= wanted.end)
        return;

    AddressRange needed = {function.start, MIN(function.end, wanted.end + INSTRUCTION_LIMIT_BYTES)};
    g_autoptr(GBytes) bytes = source->read_code(source, needed);
    if (!bytes)
        return;
    *copy = *copy ? *copy : code_copy_new();
    copy_pieces(copier, source, function, wanted, bytes, *copy);
}

void code_copy_store(CodeCopy *copy, Writer *writer, NameStore *store, int64_t module_id)
{
    if (!copy)
        return;
    g_autofree Blob *blob = g_malloc(sizeof *blob + INSTRUCTION_LIMIT_BYTES);
    const CodeLocation *places = (const CodeLocation *)copy->places.items->data;
    SampledCodeRow row = {.module_id = module_id, .bytes = blob};
    FOR_EACH (const CopiedInstruction, copied, copy->instructions) {
        row.id = writer_new_id(writer, STREAM_SAMPLED_CODE);
        row.address = (int64_t)copied->address;
        if (copied->place_count)
            row.location_id = name_store_add(store, module_id, places, copied->place_count);
        places += copied->place_count;
        row.target_id =
            copied->has_target ? name_store_add_function(store, module_id, places++) : 0;
        blob->size_bytes = copied->size_bytes;
        memcpy(blob->bytes, copied->bytes, copied->size_bytes);
        writer_add(writer, STREAM_SAMPLED_CODE, &row);
    }
    g_array_unref(copy->instructions);
    code_locations_destroy(&copy->places);
    g_free(copy);
}

#include "store/file/trace_log.h"

#include <zstd.h>

#define COMPRESSION_LEVEL 1
#define SEGMENT_PIECE_LIMIT (2 * SEGMENT_LIMIT_BYTES / PIECE_BYTES + 4)

/* XSAVE's operand is the largest. */
#define OPERAND_LIMIT_BYTES (1 << 14)

static void start_segment(SegmentWriter *writer)
{
    writer->steps_end = writer->steps;
    writer->values_end = writer->values;
    writer->first = NULL;
    writer->predicted = &writer->first;
    writer->segment++;
}

void segment_writer_init(SegmentWriter *writer)
{
    *writer = (SegmentWriter){.steps = g_malloc(SEGMENT_LIMIT_BYTES),
                              .values = g_malloc(SEGMENT_LIMIT_BYTES),
                              .compressor = ZSTD_createCCtx()};
    start_segment(writer);
}

void segment_writer_clear(SegmentWriter *writer)
{
    g_free(writer->steps);
    g_free(writer->values);
    ZSTD_freeCCtx(writer->compressor);
}

GBytes *segment_writer_finish(SegmentWriter *writer)
{
    size_t steps_bytes = writer->steps_end - writer->steps;
    size_t values_bytes = writer->values_end - writer->values;
    size_t room_bytes = ZSTD_compressBound(steps_bytes) + ZSTD_compressBound(values_bytes);
    uint8_t *bytes = g_malloc(room_bytes);
    size_t size_bytes = ZSTD_compressCCtx(writer->compressor, bytes, room_bytes, writer->steps,
                                          steps_bytes, COMPRESSION_LEVEL);
    size_bytes += ZSTD_compressCCtx(writer->compressor, bytes + size_bytes, room_bytes - size_bytes,
                                    writer->values, values_bytes, COMPRESSION_LEVEL);
    start_segment(writer);
    return g_bytes_new_take(g_realloc(bytes, size_bytes), size_bytes);
}

static int64_t segment_before(Capture *capture, int64_t seq)
{
    int64_t low = 1, high = capture_last_id(capture, STREAM_SEGMENTS);
    while (low < high) {
        int64_t middle = (low + high + 1) / 2;
        const SegmentRow *segment = capture_find(capture, STREAM_SEGMENTS, middle);
        if (segment && segment->first_seq <= seq)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

TraceReader *trace_reader_new(Capture *capture, int64_t seq)
{
    TraceReader *reader = g_new(TraceReader, 1);
    *reader =
        (TraceReader){.predicted = &reader->first,
                      .next_segment_id = segment_before(capture, seq),
                      .capture = capture,
                      .blocks = g_new0(TraceBlock *, capture_last_id(capture, STREAM_BLOCKS) + 1),
                      .parts = {g_malloc(SEGMENT_LIMIT_BYTES), g_malloc(SEGMENT_LIMIT_BYTES)}};
    return reader;
}

void trace_reader_seek(TraceReader *reader, int64_t seq)
{
    reader->steps = reader->steps_end;
    reader->next_segment_id = segment_before(reader->capture, seq);
}

void trace_reader_free(TraceReader *reader)
{
    if (!reader)
        return;
    for (int64_t id = capture_last_id(reader->capture, STREAM_BLOCKS); id > 0; id--)
        g_free(reader->blocks[id]);
    g_free(reader->blocks);
    g_free(reader->parts[0]);
    g_free(reader->parts[1]);
    g_free(reader);
}

static bool is_within(int64_t number, int64_t limit)
{
    return number >= 0 && number <= limit;
}

static bool operand_is_sound(const OperandRow *operand, const BlockRow *block)
{
    if (!is_within(operand->count, OPERAND_ACCESS_LIMIT))
        return false;
    int64_t more_indices = operand->kind == OPERAND_GATHER_64   ? operand->count - 1
                           : operand->kind == OPERAND_GATHER_32 ? (operand->count - 1) / 2
                                                                : 0;
    return is_within(operand->kind, OPERAND_TABLE) && is_within(operand->is_write, 1) &&
           is_within(operand->instruction, block->instruction_count - 1) &&
           operand->size_bytes > 0 && operand->size_bytes <= OPERAND_LIMIT_BYTES &&
           is_within(operand->base, block->value_count) &&
           is_within(operand->mask, block->value_count) &&
           is_within(operand->index, block->value_count - MAX(more_indices, 0));
}

static TraceBlock *load_block(Capture *capture, int64_t id)
{
    const BlockRow *row = capture_find(capture, STREAM_BLOCKS, id);
    if (!row || !is_within(row->instruction_count, BLOCK_INSTRUCTION_LIMIT) ||
        !is_within(row->operand_count, BLOCK_OPERAND_LIMIT) ||
        !is_within(row->value_count, BLOCK_VALUE_LIMIT) ||
        !is_within(row->stack_value, row->value_count) ||
        !is_within(row->first_code_id, capture_last_id(capture, STREAM_CODE)) ||
        !is_within(row->first_operand_id, capture_last_id(capture, STREAM_OPERANDS) + 1))
        return NULL;
    g_autofree TraceBlock *block =
        g_malloc(sizeof *block + row->operand_count * sizeof(OperandRow) +
                 (row->value_count + 1) * sizeof(uint64_t));
    *block = (TraceBlock){.memory = {.id = id,
                                     .value_count = row->value_count,
                                     .values = (uint64_t *)&block->operands[row->operand_count]},
                          .row = *row};
    for (int64_t i = 0; i < row->operand_count; i++) {
        const OperandRow *operand =
            capture_get(capture, STREAM_OPERANDS, row->first_operand_id + i);
        if (!operand_is_sound(operand, row))
            return NULL;
        block->operands[i] = *operand;
    }
    return g_steal_pointer(&block);
}

/* Leaves the reader without steps if the segment is damaged. */
static void load_segment(TraceReader *reader, const SegmentRow *segment)
{
    if (!is_within(segment->piece_count, SEGMENT_PIECE_LIMIT) ||
        !is_within(segment->first_piece_id, INT32_MAX) ||
        !is_within(segment->first_seq, INT64_MAX / 2))
        return;
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    for (int64_t i = 0; i < segment->piece_count; i++) {
        const PieceRow *piece =
            capture_get(reader->capture, STREAM_PIECES, segment->first_piece_id + i);
        if (!piece->bytes)
            return;
        g_byte_array_append(bytes, piece->bytes->bytes, piece->bytes->size_bytes);
    }
    size_t split = ZSTD_findFrameCompressedSize(bytes->data, bytes->len);
    if (ZSTD_isError(split))
        return;
    size_t steps_bytes = ZSTD_decompress(reader->parts[0], SEGMENT_LIMIT_BYTES, bytes->data, split);
    size_t values_bytes = ZSTD_decompress(reader->parts[1], SEGMENT_LIMIT_BYTES,
                                          bytes->data + split, bytes->len - split);
    if (ZSTD_isError(steps_bytes) || ZSTD_isError(values_bytes))
        return;
    reader->steps = reader->parts[0];
    reader->steps_end = reader->steps + steps_bytes;
    reader->values = reader->parts[1];
    reader->values_end = reader->values + values_bytes;
    reader->next_seq = segment->first_seq;
    reader->predicted = &reader->first;
    reader->segment++;
}

TraceBlock *trace_reader_find_step(TraceReader *reader)
{
    Capture *capture = reader->capture;
    for (;; reader->steps = reader->steps_end) {
        while (reader->steps == reader->steps_end) {
            if (reader->next_segment_id > capture_last_id(capture, STREAM_SEGMENTS))
                return NULL;
            load_segment(reader, capture_get(capture, STREAM_SEGMENTS, reader->next_segment_id++));
        }
        unsigned step = *reader->steps++;
        int64_t id = step & STEP_HAS_ID ? varint_take(&reader->steps, reader->steps_end) : 0;
        if (id < 1 || id > capture_last_id(capture, STREAM_BLOCKS))
            continue;
        TraceBlock **block = &reader->blocks[id];
        if (!*block && !(*block = load_block(capture, id)))
            continue;
        *reader->predicted = &(*block)->memory;
        block_memory_refresh(&(*block)->memory, reader->segment);
        reader->taken = step & STEP_TAKEN;
        return *block;
    }
}

static MemoryAccess string_access(const OperandRow *operand, const uint64_t *values)
{
    uint64_t from = values[operand->base], to = values[operand->index];
    uint64_t lowest = to >= from ? from : to + operand->size_bytes;
    return (MemoryAccess){lowest + operand->displacement, to >= from ? to - from : from - to};
}

static uint64_t gather_address(const OperandRow *operand, const uint64_t *values, unsigned element)
{
    uint64_t index =
        operand->kind == OPERAND_GATHER_64
            ? values[operand->index + element]
            : (uint64_t)(int32_t)(values[operand->index + element / 2] >> element % 2 * 32);
    uint64_t address = values[operand->base] + index * operand->scale + operand->displacement;
    return operand->is_short ? (uint32_t)address : address;
}

static MemoryAccess chosen_access(const OperandRow *operand, const uint64_t *values)
{
    uint64_t choice = values[operand->mask], size_bytes = operand->size_bytes;
    int64_t offset = operand->kind == OPERAND_TABLE ? (uint8_t)choice
                     : size_bytes == 2              ? (int16_t)choice >> 3
                     : size_bytes == 4              ? (int32_t)choice >> 3
                                                    : (int64_t)choice >> 3;
    uint64_t address = operand_address(operand, values) + (offset & -size_bytes);
    return (MemoryAccess){operand->is_short ? (uint32_t)address : address, size_bytes};
}

size_t operand_accesses(const OperandRow *operand, const uint64_t *values,
                        MemoryAccess accesses[OPERAND_ACCESS_LIMIT])
{
    uint64_t address = operand_address(operand, values), size_bytes = operand->size_bytes;
    uint64_t mask =
        operand->count ? values[operand->mask] & UINT64_MAX >> (64 - operand->count) : 0;
    size_t count = 0;
    switch (operand->kind) {
    case OPERAND_MASKED:
        for (uint64_t rest; mask; mask = rest) {
            rest = mask & (mask + (mask & -mask));
            accesses[count++] = (MemoryAccess){address + __builtin_ctzll(mask) * size_bytes,
                                               __builtin_popcountll(mask ^ rest) * size_bytes};
        }
        return count;
    case OPERAND_GATHER_32:
    case OPERAND_GATHER_64:
        for (; mask; mask &= mask - 1)
            accesses[count++] =
                (MemoryAccess){gather_address(operand, values, __builtin_ctzll(mask)), size_bytes};
        return count;
    case OPERAND_PACKED:
        accesses[0] = (MemoryAccess){address, __builtin_popcountll(mask) * size_bytes};
        break;
    case OPERAND_STRING:
        accesses[0] = string_access(operand, values);
        break;
    case OPERAND_BIT:
    case OPERAND_TABLE:
        accesses[0] = chosen_access(operand, values);
        break;
    default:
        accesses[0] = (MemoryAccess){address, size_bytes};
    }
    return accesses[0].size_bytes > 0;
}

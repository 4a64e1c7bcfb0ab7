/* The coding of a trace's sequence of blocks; docs/file-format-instructions.md specifies it.
 *
 * Each block is predicted to be the one that last followed the block before it, and each value to
 * be what it was when its block last ran. A segment starts with nothing to predict from. */
#pragma once

#include <glib.h>
#include <string.h>

#include "store/file/varint.h"
#include "store/read/capture.h"
#include "store/streams/rows_trace.h"

#define SEGMENT_LIMIT_BYTES (8 << 20) /* of each of its two parts, before compression */
#define PIECE_BYTES 65000

enum {
    STEP_TAKEN = 1,
    STEP_HAS_ID = 2
};

/* What a coder remembers of a block. */
typedef struct BlockMemory BlockMemory;
struct BlockMemory {
    int64_t id;
    uint32_t value_count;
    uint32_t segment; /* in which the rest was set */
    BlockMemory *successors[2];
    uint64_t *values; /* from 0 to `value_count` */
};

static inline void block_memory_refresh(BlockMemory *block, uint32_t segment)
{
    if (G_LIKELY(block->segment == segment))
        return;
    block->segment = segment;
    block->successors[0] = block->successors[1] = NULL;
    memset(block->values, 0, (block->value_count + 1) * sizeof *block->values);
}

typedef struct SegmentWriter {
    uint8_t *steps, *steps_end;
    uint8_t *values, *values_end;
    BlockMemory **predicted;
    BlockMemory *first;
    uint32_t segment;
    void *compressor;
} SegmentWriter;

void segment_writer_init(SegmentWriter *writer);
void segment_writer_clear(SegmentWriter *writer);

/* `values` are the block's from 1, unaligned. A segment has room for as many records as fit into
 * half of SEGMENT_LIMIT_BYTES at four bytes for a block and eight for a value. */
static inline void segment_writer_add(SegmentWriter *writer, BlockMemory *block, unsigned taken,
                                      const uint8_t *values)
{
    uint8_t *steps = writer->steps_end, *out = writer->values_end;
    if (G_LIKELY(*writer->predicted == block)) {
        *steps++ = taken;
    } else {
        *writer->predicted = block;
        *steps++ = taken | STEP_HAS_ID;
        steps = varint_put(steps, block->id);
        block_memory_refresh(block, writer->segment);
    }
    uint64_t *last = block->values + 1;
    for (size_t i = 0, count = block->value_count; i < count; i++) {
        uint64_t value;
        memcpy(&value, values + 8 * i, sizeof value);
        out = varint_put(out, (int64_t)(value - last[i]));
        last[i] = value;
    }
    writer->steps_end = steps;
    writer->values_end = out;
    writer->predicted = &block->successors[taken];
}

/* Returns the segment's bytes, and starts the next. */
GBytes *segment_writer_finish(SegmentWriter *writer);

/* A block as a reader has it. Its value numbers and counts have been checked. */
typedef struct TraceBlock {
    BlockMemory memory; /* whose values are those of the run that was just read */
    BlockRow row;
    void *note; /* for the reader's user */
    OperandRow operands[];
} TraceBlock;

typedef struct TraceReader {
    int64_t seq; /* of the first instruction of the block that was just read */
    bool taken;

    int64_t next_seq;
    const uint8_t *steps, *steps_end;
    const uint8_t *values, *values_end;
    BlockMemory **predicted;
    BlockMemory *first;
    uint32_t segment;
    int64_t next_segment_id;
    Capture *capture;
    TraceBlock **blocks; /* by id */
    uint8_t *parts[2];
} TraceReader;

/* Starts at `seq`, or somewhat before it. */
TraceReader *trace_reader_new(Capture *capture, int64_t seq);
void trace_reader_free(TraceReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceReader, trace_reader_free)

void trace_reader_seek(TraceReader *reader, int64_t seq);

/* Reads the next step when it is not the predicted one. */
TraceBlock *trace_reader_find_step(TraceReader *reader);

/* The next block that ran; NULL at the end. What is damaged is skipped. */
static inline TraceBlock *trace_reader_next(TraceReader *reader)
{
    TraceBlock *block = (TraceBlock *)*reader->predicted;
    if (G_LIKELY(reader->steps < reader->steps_end && *reader->steps <= STEP_TAKEN && block))
        reader->taken = *reader->steps++;
    else if (!(block = trace_reader_find_step(reader)))
        return NULL;
    const uint8_t *at = reader->values, *end = reader->values_end;
    uint64_t *values = block->memory.values;
    for (size_t i = 1, count = block->memory.value_count; i <= count; i++)
        values[i] += varint_take(&at, end);
    reader->values = at;
    reader->predicted = &block->memory.successors[reader->taken];
    reader->seq = reader->next_seq;
    reader->next_seq += block->row.instruction_count;
    return block;
}

typedef struct MemoryAccess {
    uint64_t address;
    uint64_t size_bytes;
} MemoryAccess;

#define OPERAND_ACCESS_LIMIT 64

static inline uint64_t operand_address(const OperandRow *operand, const uint64_t *values)
{
    uint64_t address =
        values[operand->base] + values[operand->index] * operand->scale + operand->displacement;
    return operand->is_short ? (uint32_t)address : address;
}

/* What an operand touched in one run of its block. Neighbouring elements under a mask, and all the
 * elements of a string, are one access. Returns how many there are. */
size_t operand_accesses(const OperandRow *operand, const uint64_t *values,
                        MemoryAccess accesses[OPERAND_ACCESS_LIMIT]);

/* The instruction at `place` in a block. */
static inline const CodeRow *trace_code(Capture *capture, const BlockRow *block, int64_t place)
{
    return capture_get(capture, STREAM_CODE, block->first_code_id + place);
}

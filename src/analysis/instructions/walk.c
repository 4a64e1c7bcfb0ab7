#include "analysis/instructions/walk.h"

/* Reading on is cheaper than starting a segment, up to about a segment's length. */
#define NEAR_COUNT (1 << 20)

Walk *walk_new(Capture *capture)
{
    Walk *walk = g_new0(Walk, 1);
    walk->capture = capture;
    walk->reader = trace_reader_new(capture, 0);
    return walk;
}

void walk_free(Walk *walk)
{
    if (walk)
        trace_reader_free(walk->reader);
    g_free(walk);
}

bool walk_go_to(Walk *walk, int64_t seq)
{
    TraceReader *reader = walk->reader;
    if (!walk->block || seq < reader->seq || seq - reader->seq > NEAR_COUNT) {
        trace_reader_seek(reader, seq);
        walk->block = trace_reader_next(reader);
    }
    while (walk->block && (reader->next_seq <= seq || reader->next_seq == reader->seq))
        walk->block = trace_reader_next(reader);
    if (!walk->block)
        return false;
    walk->seq = MAX(seq, reader->seq);
    walk->code = trace_code(walk->capture, &walk->block->row, walk->seq - reader->seq);
    walk->next_operand = 0;
    walk->found_count = walk->used_count = 0;
    walk->access_number = -1;
    return true;
}

bool walk_next_access(Walk *walk)
{
    const TraceBlock *block = walk->block;
    while (walk->used_count == walk->found_count) {
        if (walk->next_operand == block->row.operand_count)
            return false;
        const OperandRow *operand = &block->operands[walk->next_operand++];
        if (operand->instruction != walk->seq - walk->reader->seq)
            continue;
        walk->found_count = operand_accesses(operand, block->memory.values, walk->found);
        walk->used_count = 0;
        walk->is_write = operand->is_write;
    }
    walk->access = walk->found[walk->used_count++];
    walk->access_number++;
    return true;
}

const LocationRow *code_outer_location(Capture *capture, const CodeRow *code)
{
    const LocationRow *location = code_location(capture, code);
    while (location->caller_id > 0 && location->caller_id < location->id)
        location = capture_location(capture, location->caller_id);
    return location;
}

InstructionText code_text(const CodeRow *code)
{
    const Blob *bytes = code->bytes;
    return disassemble(bytes ? bytes->bytes : NULL, bytes ? bytes->size_bytes : 0, code->address);
}

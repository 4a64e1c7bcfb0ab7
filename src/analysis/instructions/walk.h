/* Steps through a trace one instruction, or one memory access, at a time. */
#pragma once

#include "arch/disassemble.h"
#include "store/file/trace_log.h"

typedef struct Walk {
    int64_t seq;
    const CodeRow *code;
    /* After walk_next_access. */
    MemoryAccess access;
    bool is_write;
    int64_t access_number; /* among the instruction's, from 0 */

    Capture *capture;
    TraceReader *reader;
    const TraceBlock *block;
    int64_t next_operand;
    size_t found_count;
    size_t used_count;
    MemoryAccess found[OPERAND_ACCESS_LIMIT];
} Walk;

Walk *walk_new(Capture *capture);
void walk_free(Walk *walk);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Walk, walk_free)

/* Goes to the first instruction from `seq` on; false if there is none. A step ahead is cheap. */
bool walk_go_to(Walk *walk, int64_t seq);

/* The next access of the instruction; false when it has no more. */
bool walk_next_access(Walk *walk);

/* The capture's trace, or a row of zeros. */
static inline const TraceRow *trace_of(Capture *capture)
{
    return capture_get(capture, STREAM_TRACES, 1);
}

/* The innermost, which may be in an inlined function. */
static inline const LocationRow *code_location(Capture *capture, const CodeRow *code)
{
    return capture_location(capture, capture_frame(capture, code->frame_id)->location_id);
}

/* In the function that the instruction's bytes lie in. */
const LocationRow *code_outer_location(Capture *capture, const CodeRow *code);

InstructionText code_text(const CodeRow *code);

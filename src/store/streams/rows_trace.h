/* The rows of an instruction trace, under the rules of rows.h. All are dictionaries.
 *
 * A trace is a sequence of blocks: runs of instructions that are entered at the top. Each time that
 * a block runs it has a few values, numbered from 1, from which its operands' addresses follow.
 * Value 0 is always zero. store/file/trace_log.h has the coding of that sequence. */
#pragma once

#include "store/streams/rows.h"

// clang-format off
#define BLOCK_INSTRUCTION_LIMIT 48
#define BLOCK_OPERAND_LIMIT (4 * BLOCK_INSTRUCTION_LIMIT)
#define BLOCK_VALUE_LIMIT 96

/* A capture has one at most. */
#define TRACE_FIELDS(X) \
    X(DELTA(ID("trace")), id, "") \
    X(ID_OF(THREADS), thread_id, "") \
    X(INTEGER, instruction_count, "") \
    X(FLAG, is_whole, "1 if it reached the end of the call, or PIXEndCapture") \
    X(TEXT, ending, "A clause, such as 'the call returned'") \
    X(TEXT, subject, "The function as typed; empty after PIXBeginCapture")
DICTIONARY_STREAM(TRACES, 41, "traces", TraceRow, TRACE_FIELDS)

/* One instruction of a block. Blocks that overlap each have rows of their own. */
#define CODE_FIELDS(X) \
    X(DELTA(ID("code")), id, "") \
    X(DELTA(ADDRESS), address, "In the process") \
    X(DELTA(ID_OF(FRAMES)), frame_id, "An address_id of code_addresses") \
    X(BLOB, bytes, "")
DICTIONARY_STREAM(CODE, 42, "trace_code", CodeRow, CODE_FIELDS)

/* An operand's address is value[base] + value[index] * scale + displacement. */
typedef enum OperandKind {
    OPERAND_PLAIN,
    OPERAND_MASKED,    /* those of `count` elements whose bit is set in value[mask] */
    OPERAND_PACKED,    /* as many elements from the start as there are such bits */
    OPERAND_GATHER_32, /* as masked, each with its own signed index, packed from value[index] on */
    OPERAND_GATHER_64,
    OPERAND_STRING, /* the elements that the pointer passed between value[base] and value[index] */
    OPERAND_BIT,    /* the element that holds bit value[mask], which is signed and as wide as it */
    OPERAND_TABLE   /* the byte that the low byte of value[mask] counts to */
} OperandKind;

#define OPERAND_FIELDS(X) \
    X(DELTA(ID("operand")), id, "") \
    X(INTEGER, instruction, "Its place in the block, from 0") \
    X(ENUM("plain", "masked", "packed", "gather 32", "gather 64", "string", "bit", "table"), kind, "") \
    X(FLAG, is_write, "") \
    X(BYTES, size_bytes, "Of one element, unless it is plain") \
    X(INTEGER, base, "") \
    X(INTEGER, index, "") \
    X(INTEGER, scale, "") \
    X(INTEGER, displacement, "") \
    X(FLAG, is_short, "1 if the address is cut to 32 bits") \
    X(INTEGER, count, "") \
    X(INTEGER, mask, "")
DICTIONARY_STREAM(OPERANDS, 43, "trace_operands", OperandRow, OPERAND_FIELDS)

typedef enum BlockExit {
    EXIT_PLAIN,
    EXIT_BRANCH, /* conditional */
    /* After these, the stack pointer is value[stack_value] + stack_offset. */
    EXIT_CALL,
    EXIT_RETURN,
    EXIT_INDIRECT_JUMP,
    EXIT_SIGNAL /* a block without instructions, before the first of a handler */
} BlockExit;

/* A block that a signal or the end of the trace cuts short has a row of its own. */
#define BLOCK_FIELDS(X) \
    X(DELTA(ID("block")), id, "") \
    X(DELTA(ID_OF(CODE)), first_code_id, "") \
    X(INTEGER, instruction_count, "") \
    X(DELTA(ID_OF(OPERANDS)), first_operand_id, "") \
    X(INTEGER, operand_count, "") \
    X(INTEGER, value_count, "") \
    X(ENUM("plain", "branch", "call", "return", "indirect jump", "signal"), exit, "") \
    X(INTEGER, stack_value, "") \
    X(INTEGER, stack_offset, "")
DICTIONARY_STREAM(BLOCKS, 44, "trace_blocks", BlockRow, BLOCK_FIELDS)

#define PIECE_FIELDS(X) \
    X(DELTA(ID("piece")), id, "") \
    X(DELTA(TIME), time_ns, "Within the trace's time", .clip = CLIP_DROPS) \
    X(BLOB, bytes, "")
DICTIONARY_STREAM(PIECES, 46, "trace_pieces", PieceRow, PIECE_FIELDS, .by_epoch = true,
    .is_bulky = true)

/* A stretch of the sequence that can be decoded by itself. Its bytes are its pieces', in order. */
#define SEGMENT_FIELDS(X) \
    X(DELTA(ID("segment")), id, "") \
    X(DELTA(INTEGER), first_seq, "The number of instructions before it") \
    X(DELTA(ID_OF(PIECES)), first_piece_id, "") \
    X(INTEGER, piece_count, "")
DICTIONARY_STREAM(SEGMENTS, 45, "trace_segments", SegmentRow, SEGMENT_FIELDS)

/* An address that no row covers is on the heap, or in other anonymous memory. */
typedef enum DataKind {
    DATA_HEAP,
    DATA_STACK,
    DATA_MODULE, /* all that a binary has loaded; its variables have rows too, which go first */
    DATA_VARIABLE,
    DATA_FILE
} DataKind;

#define DATA_FIELDS(X) \
    X(DELTA(ID("data")), id, "") \
    X(ENUM("heap", "stack", "module", "variable", "file"), kind, "") \
    X(DELTA(ADDRESS), address, "") \
    X(BYTES, size_bytes, "") \
    X(TEXT, name, "Of the variable, demangled; of the file, for a module or a file")
DICTIONARY_STREAM(DATA, 47, "trace_data", DataRow, DATA_FIELDS)
// clang-format on

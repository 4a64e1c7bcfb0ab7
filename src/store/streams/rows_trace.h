/* The rows of an instruction trace, under the rules of rows.h. All are dictionaries.
 *
 * A trace is a sequence of blocks: runs of instructions that are entered at the top. Each time that
 * a block runs it has a few values, numbered from 1, from which its operands' addresses follow.
 * Value 0 is always zero. store/file/trace_log.h has the coding of that sequence. */
#pragma once

#include "store/streams/rows.h"

#define BLOCK_INSTRUCTION_LIMIT 48
#define BLOCK_OPERAND_LIMIT (4 * BLOCK_INSTRUCTION_LIMIT)
#define BLOCK_VALUE_LIMIT 96

/* A capture has one at most. */
typedef struct TraceRow {
    int64_t id;
    int64_t thread_id;
    int64_t instruction_count;
    int64_t is_whole;    /* it reached the end of the call, or PIXEndCapture */
    const char *ending;  /* a clause, such as "the call returned" */
    const char *subject; /* the function as typed; empty after PIXBeginCapture */
} TraceRow;

/* One instruction of a block. Blocks that overlap each have rows of their own. */
typedef struct CodeRow {
    int64_t id;
    int64_t address; /* in the process */
    int64_t frame_id;
    const Blob *bytes;
} CodeRow;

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

typedef struct OperandRow {
    int64_t id;
    int64_t instruction; /* its place in the block, from 0 */
    int64_t kind;
    int64_t is_write;
    int64_t size_bytes; /* of one element, unless it is plain */
    int64_t base;
    int64_t index;
    int64_t scale;
    int64_t displacement;
    int64_t is_short; /* the address is cut to 32 bits */
    int64_t count;
    int64_t mask;
} OperandRow;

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
typedef struct BlockRow {
    int64_t id;
    int64_t first_code_id;
    int64_t instruction_count;
    int64_t first_operand_id;
    int64_t operand_count;
    int64_t value_count;
    int64_t exit;
    int64_t stack_value;
    int64_t stack_offset;
} BlockRow;

/* A stretch of the sequence that can be decoded by itself. Its bytes are its pieces', in order. */
typedef struct SegmentRow {
    int64_t id;
    int64_t first_seq; /* the number of instructions before it */
    int64_t first_piece_id;
    int64_t piece_count;
} SegmentRow;

typedef struct PieceRow {
    int64_t id;
    int64_t time_ns; /* within the trace's time */
    const Blob *bytes;
} PieceRow;

/* An address that no row covers is on the heap, or in other anonymous memory. */
typedef enum DataKind {
    DATA_HEAP,
    DATA_STACK,
    DATA_MODULE, /* all that a binary has loaded; its variables have rows too, which go first */
    DATA_VARIABLE,
    DATA_FILE
} DataKind;

typedef struct DataRow {
    int64_t id;
    int64_t kind;
    int64_t address;
    int64_t size_bytes;
    const char *name; /* of the variable, demangled; of the file, for a module or a file */
} DataRow;

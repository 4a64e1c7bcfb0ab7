/* Copies a block of a title's code so that it logs itself and stays in the tracer's memory.
 *
 * The copy has the effects of the original, and leaves original addresses on the stack. It touches
 * neither the flags nor the stack for its own ends. Offsets count from the start of TracerMemory.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "arch/x86_64/thread.h"
#include "protocol/tracer.h"
#include "store/streams/rows_trace.h"

#define BLOCK_LIMIT_BYTES 256
#define TRANSLATION_LIMIT_BYTES 16384

typedef enum LandmarkFlags {
    SAVED_RAX = 1 << 0, /* the register's own value is in its slot */
    SAVED_RCX = 1 << 1,
    SAVED_TO_ASK = 1 << 2, /* %r11, %rdi and %rsi */
    SAVED_SPARE = 1 << 3,
    GOING_TO_TARGET = 1 << 4, /* the original address is in the slot `target` */
    LOGGED = 1 << 5,          /* the block's record is in the log */
    BRANCH_TAKEN = 1 << 6,
    IN_STRING = 1 << 7 /* the last values are still in the string instruction's registers */
} LandmarkFlags;

/* How to make the thread's state that of the original code, from here to the next landmark. */
typedef struct Landmark {
    uint64_t pc;
    uint32_t offset;
    uint8_t done; /* how many of the block's instructions have run */
    uint8_t flags;
    uint8_t spare_register;
} Landmark;

typedef struct CodeBuffer {
    uint8_t *memory; /* the recorder's mapping of the tracer's memory */
    uint32_t offset; /* of the next byte */
    uint32_t ask_offset;
    GArray *landmarks; /* in order */
} CodeBuffer;

/* A jump to another block. Until it is linked, it asks the recorder. */
typedef struct BlockEdge {
    uint64_t target;
    uint32_t jump_offset;
} BlockEdge;

typedef struct Translation {
    uint64_t address;
    uint32_t offset; /* of the copy */
    BlockRow row;    /* without its ids */
    uint8_t bytes[BLOCK_LIMIT_BYTES];
    uint16_t starts[BLOCK_INSTRUCTION_LIMIT + 1]; /* in `bytes`; and then their end */
    BlockEdge edges[2];
    uint8_t edge_count;
    uint8_t string_register_count; /* of a repeated string instruction, which ends its block */
    uint8_t string_registers[2];
    OperandRow *operands;
} Translation;

typedef struct TranslationRequest {
    uint64_t address;
    const uint8_t *bytes;
    size_t size_bytes;
    uint32_t number; /* it logs twice this, plus one if its branch is taken */
    bool may_change; /* the copy checks the original's bytes each time, and asks if they differ */
    uint64_t thread_pointer; /* the bases of %fs and %gs */
    uint64_t second_thread_pointer;
} TranslationRequest;

/* Needs TRANSLATION_LIMIT_BYTES of room. Returns NULL, or a clause on why not even the first
 * instruction can be followed. The caller frees `operands`. */
const char *translate_block(CodeBuffer *code, const TranslationRequest *request,
                            Translation *translation);

/* Writes the code that asks the recorder where to go on, by a system call that does nothing. If no
 * recorder steps in, the thread goes on in the original code. Comes before any block. */
void translate_ask(CodeBuffer *code);

/* Writes a link of a chain in the table of indirect jumps: it goes to `block_offset` for `address`,
 * and else to `next_offset`. It asks instead if the stack pointer is `asking_sp`, unless 0. */
uint32_t translate_entry(CodeBuffer *code, uint64_t address, uint32_t block_offset,
                         uint32_t next_offset, uint64_t asking_sp);

/* Writes a jump at an edge's `jump_offset`, or over the start of a block. */
void translate_link(CodeBuffer *code, uint32_t jump_offset, uint32_t to_offset);

/* Gives the thread the registers that the original code would have at a landmark. Returns how many
 * instructions of its block have run, whose values are then all in the slots. */
unsigned translate_undo(const Landmark *landmark, const Translation *translation,
                        TracerSlots *slots, ThreadRegisters *thread);

/* The same for a thread that waits in the tracer's stub. `frame` lies at `frame_address`. */
void translate_undo_stub(const TracerFrame *frame, uint64_t frame_address, ThreadRegisters *thread);

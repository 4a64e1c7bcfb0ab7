/* The memory that the recorder shares with the tracer, the library that hands it one thread of a
 * title. The tracer always comes from the recorder's own install, so none of this is released.
 *
 * The library maps the first page by itself, always at the same address. Of the rest it maps the
 * parts that are used, counting from a multiple of TRACER_LAP_BYTES. Its stub is reached as the
 * probe's is (protocol/probe.h). All else that the thread runs is written by the recorder. */
#pragma once

#include <stdint.h>

#include "arch/abi.h"
#include "arch/tracer_frame.h"

#define TRACER_LIBRARY_NAME "libtickscope-tracer.so" /* in libexec/tickscope */

/* int (void): maps fresh memory, and returns its descriptor or minus an errno. */
#define TRACER_OPEN_SYMBOL "tickscope_tracer_open"

/* void (void): unmaps all but the first page, unless a thread may be in the translated code. */
#define TRACER_CLOSE_SYMBOL "tickscope_tracer_close"

#define TRACER_VALUE_LIMIT 96
#define TRACER_TABLE_SLOTS (1 << 16)

/* Translated code must leave the flags alone, so it can only test a byte for zero. Each of the two
 * logs is full when the third byte of its cursor is zero: at the end of a lap. */
#define TRACER_LAP_BYTES (UINT64_C(1) << 24)
#define TRACER_LOG_BYTES (UINT64_C(4) << 20)
#define TRACER_LOG_SLACK_BYTES (UINT64_C(1) << 15)
#define TRACER_LOG_OFFSET(number) (((number) + 1) * TRACER_LAP_BYTES - TRACER_LOG_BYTES)

#define TRACER_CODE_OFFSET (2 * TRACER_LAP_BYTES + (1 << 20))
#define TRACER_MEMORY_BYTES (5 * TRACER_LAP_BYTES)

/* The recorder moves the phase to ARMED and to OFF, from anywhere, and from ASKING to TRACING. The
 * title moves the phase from ARMED through CLAIMED to ASKING, from there back if nobody comes, and
 * from TRACING to ENDED or DISCARDED. The phase is a futex. */
typedef enum TracerPhase {
    TRACER_OFF,
    TRACER_ARMED,
    TRACER_CLAIMED,
    TRACER_ASKING,
    TRACER_TRACING,
    TRACER_ENDED,
    TRACER_DISCARDED
} TracerPhase;

/* Where translated code keeps what it borrows. One thread is traced at a time. */
typedef struct TracerSlots {
    BorrowedRegisters borrowed;
    uint64_t target; /* the original address that the thread is going to */
    uint64_t cursor; /* in a log, whose records are a block's word and then its values */
    uint64_t values[TRACER_VALUE_LIMIT + 1]; /* of the block that is running, from 1 */
} TracerSlots;

typedef struct TracerMemory {
    uint64_t address; /* in the title, that offsets past the first page count from */
    uint64_t first_page_address;
    uint64_t gate_address; /* of protocol/gate.h's page, whose lock shows that the recorder lives */
    uint32_t has_thread;   /* in the translated code */
    uint32_t phase;
    int32_t tid; /* like frame_address, of the thread that is asking */
    uint64_t frame_address;
    _Alignas(PAGE_BYTES) TracerSlots slots;
    uint64_t table[TRACER_TABLE_SLOTS]; /* for indirect jumps, by the target's low bits */
} TracerMemory;

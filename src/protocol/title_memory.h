/* The memory that a title shares with a recorder: a header, then blocks of records.
 *
 * A thread takes a free block, fills it, and links it to its next. The recorder reads blocks while
 * they fill, and zeroes each before it frees it; so zero means "not written yet". */
#pragma once

#include <time.h>

#include "arch/clock.h"
#include "protocol/pix_events.h"
#include "protocol/title_handshake.h"

#define TITLE_BLOCK_BYTES 16384
#define TITLE_BLOCK_LIMIT (TITLE_MEMORY_LIMIT_MB * (1024 * 1024 / TITLE_BLOCK_BYTES))
#define TITLE_HEADER_BLOCKS 2
#define TITLE_BLOCK_WORDS (TITLE_BLOCK_BYTES / 8 - 2)

#define TITLE_WANTS_KNOWN (UINT64_C(1) << 63)
#define TITLE_OWNER_YIELDS (UINT64_C(1) << 62) /* to a recorder whose own title this is */

typedef struct TitleHeader {
    TitleClaim claim;
    uint32_t used_count;    /* of bits in `used`, or for an instant more */
    uint32_t started_count; /* rises after a bit is set in `started` */
    uint64_t wants; /* what the owner records besides events: GpuWants, and the two flags above */
    uint64_t reserved[12]; /* so that a title that drops has a cache line to itself */
    uint64_t lost_count;   /* by all threads, whether or not they could write a gap record since */
    uint64_t lost_ticks;   /* when a thread last began to drop */
    uint64_t reserved_after[14];
    uint64_t used[TITLE_BLOCK_LIMIT / 64];    /* set by the title, cleared by the recorder */
    uint64_t started[TITLE_BLOCK_LIMIT / 64]; /* as `used`, for a thread's first block */
} TitleHeader;
static_assert(sizeof(TitleHeader) <= TITLE_HEADER_BLOCKS * TITLE_BLOCK_BYTES, "fits");

#define TITLE_NEXT_NOT_YET 0
#define TITLE_NEXT_EXITED 1

typedef struct TitleBlock {
    uint32_t next; /* a block's index or one of the above; written after the next two fields */
    uint32_t used_words; /* reserved for records, which may not all be whole yet */
    uint64_t exit_ticks;
    uint64_t words[TITLE_BLOCK_WORDS];
} TitleBlock;
static_assert(sizeof(TitleBlock) == TITLE_BLOCK_BYTES, "released");

/* A record's first word:   63              16 15        4 3    0
 *                         | low bits of ticks |   number  | kind |
 * A longer record gets a pending head first, and its true head last. So if its writer is
 * interrupted for good, what it leaves is zeros or has a size, and can be passed over. */
typedef enum TitleRecordKind {
    TITLE_UNWRITTEN,
    TITLE_PENDING, /* number: the size in words */
    TITLE_END,     /* number: 0, or as title_actions.h says */
    /* number: a site. Then a word for each argument; for a string, that is its size plus one, or 0
     * if it is null, and its UTF-8 follows, padded to whole words. */
    TITLE_BEGIN,
    TITLE_MARKER,
    TITLE_COUNTER,
    /* number: a site of this thread, which it defines or replaces. Then the colour; the arguments'
     * types, as in tickscope.h; and the format, as a string. */
    TITLE_SITE,
    TITLE_THREAD, /* starts each thread. Then its own tid; and the kernel's name, as a string */
    TITLE_NAME,   /* then the name that the program gave to the thread, as a string */
    /* Records were dropped. Then the ticks of the first; the number of events, markers and
     * counters; of open events whose ends were dropped; and of dropped events that are still open.
     */
    TITLE_GAP,
    TITLE_GPU,    /* number: the size in words. Then a message of title_gpu.h */
    TITLE_SCOPE,  /* as TITLE_BEGIN, for an event that only an end which names it can end */
    TITLE_ACTION, /* number: the size in words. See title_actions.h */
    /* Then one event of pix_events.h, or none. The program writes that after the head is stored,
     * so the number is 0 at first, and the size is TITLE_PIX_ROOM_WORDS. If the thread's next
     * record is of this kind too, the number becomes the size, and the rest of the room is reused.
     */
    TITLE_PIX
} TitleRecordKind;

#define TITLE_PIX_ROOM_WORDS (2 + PIX_OVERRUN_WORDS)

#define TITLE_KIND_BITS 4
#define TITLE_NUMBER_LIMIT 4096
#define TITLE_TICKS_SHIFT 16

/* Text that is not constant is sent at each call, as a new definition of this site. */
#define TITLE_SCRATCH_SITE 0

/* A marker of this colour, which no program may give, is a frame mark. Its text names the series.
 */
#define TITLE_FRAME_MARK_COLOR 0x0146524d

#define TITLE_FORMAT_LIMIT_BYTES 2048
#define TITLE_STRING_LIMIT_BYTES 768
#define TITLE_NAME_LIMIT_BYTES 63
#define TITLE_MESSAGE_LIMIT_WORDS (TITLE_BLOCK_WORDS - 32) /* some records may open a block */

static inline uint64_t title_head(TitleRecordKind kind, uint32_t number, uint64_t ticks)
{
    return ticks << TITLE_TICKS_SHIFT | (number << TITLE_KIND_BITS | kind);
}

static inline TitleRecordKind title_head_kind(uint64_t head)
{
    return head & ((1 << TITLE_KIND_BITS) - 1);
}

static inline uint32_t title_head_number(uint64_t head)
{
    return (head >> TITLE_KIND_BITS) % TITLE_NUMBER_LIMIT;
}

/* A head has the low bits of its time; the rest are those of any time within hours of it. */
static inline int64_t title_head_ticks_after(uint64_t head, uint64_t ticks)
{
    return (int64_t)(head - (ticks << TITLE_TICKS_SHIFT)) >> TITLE_TICKS_SHIFT;
}

static inline size_t title_string_words(size_t size_bytes)
{
    return 1 + (size_bytes + 7) / 8;
}

static inline TitleBlock *title_block(TitleHeader *header, uint32_t index)
{
    return (TitleBlock *)header + index;
}

static inline uint64_t title_ticks(TitleClockKind clock)
{
    if (clock == TITLE_CLOCK_TSC)
        return counter_ticks();
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

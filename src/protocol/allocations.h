/* What libtickscope-memory.so, inside a title, and the recorder share.
 *
 * All threads write to one ring, so that a free always precedes the next use of its address. A
 * writer reserves words by adding to `head`, says how many in the first, fills the rest, and then
 * adds the kind. The recorder zeroes what it has read, and then moves `tail`. It trusts nothing
 * here. */
#pragma once

#include <stdint.h>

#include "arch/abi.h"

#define MEMORY_LIBRARY_NAME "libtickscope-memory.so"

/* long (void): makes a sealed MemoryShared and returns its descriptor, or minus an errno. The name
 * changes with anything in this file. */
#define MEMORY_OPEN_SYMBOL "tickscope_memory_open_3"

/* The handler of every detour, whose argument is a MemoryDetour. */
#define MEMORY_ENTRY_SYMBOL "tickscope_memory_entry"

/* The handler for libc's prctl, whose argument is 1, and for its syscall, whose argument is 0. */
#define MEMORY_SANDBOX_SYMBOL "tickscope_memory_sandbox_entry"

/* The kinds of hook, which differ in the parameters and the result of the hooked function. */
typedef enum MemoryHook {
    HOOK_MALLOC,
    HOOK_CALLOC,
    HOOK_MEMALIGN,
    HOOK_POSIX_MEMALIGN,
    HOOK_REALLOC,
    HOOK_REALLOCARRAY,
    HOOK_STRDUP,
    HOOK_FREE,
    HOOK_NEW,
    HOOK_NEW_ARRAY, /* takes a count and a size */
    HOOK_UNSEEN,    /* changes the heap in a way that is not followed */
    HOOK_DELETE,
    HOOK_MMAP,
    HOOK_MUNMAP,
    HOOK_MREMAP,
    HOOK_BRK,
    HOOK_CUSTOM_ALLOCATED,
    HOOK_CUSTOM_FREED
} MemoryHook;

typedef union MemoryDetour {
    uint64_t word;
    struct {
        uint8_t hook;                   /* a MemoryHook */
        uint8_t skipped_argument_count; /* that come before those of the hook's kind */
        uint8_t unseen_number;          /* tells apart the functions of HOOK_UNSEEN; from 1 */
    };
} MemoryDetour;

typedef enum MemoryRecordKind {
    MEMORY_UNFINISHED,
    MEMORY_ALLOCATE,      /* ticks, address, size, stack; and metadata, for a custom allocator */
    MEMORY_FREE,          /* ticks, address */
    MEMORY_RESIZE,        /* ticks, address; written as realloc begins */
    MEMORY_RESIZE_FAILED, /* ticks, address; the block is still there */
    MEMORY_UNMAP,         /* ticks, address, size */
    MEMORY_STACK /* stack, generation, return addresses from the innermost, MemoryStackEnd */
} MemoryRecordKind;

typedef enum MemoryStackEnd {
    STACK_CUT,
    STACK_COMPLETE
} MemoryStackEnd;

#define MEMORY_HEAP 0
#define MEMORY_VIRTUAL 1
#define MEMORY_FIRST_CUSTOM 2 /* plus the title's number for the allocator */
#define MEMORY_ALLOCATOR_LIMIT (MEMORY_FIRST_CUSTOM + 65536)

#define MEMORY_DEPTH_LIMIT 4096

/* A record's first word. */
typedef union MemoryHeader {
    uint64_t word;
    struct {
        uint64_t kind : 4;
        uint64_t word_count : 14; /* including the header */
        uint64_t allocator : 22;
        uint64_t tid : 24; /* in the title's own namespace */
    };
} MemoryHeader;

#define MEMORY_RING_WORDS (1 << 21)
#define MEMORY_STACK_SLOTS (1 << 16)
#define MEMORY_RULE_SLOTS (1 << 15)

/* `check` is the address and the generation, exclusive-or the rule, so a torn pair matches nothing.
 */
typedef struct CachedRule {
    uint64_t check;
    uint64_t rule;
} CachedRule;

typedef struct MemoryShared {
    /* The recorder writes these fields. Memory that it has given back reads as closed. */
    _Alignas(128) uint32_t is_open;
    uint32_t clock;      /* a TitleClockKind */
    uint32_t generation; /* rises with each library, which may lie where another did */
    _Alignas(128) uint64_t tail;
    _Alignas(128) uint64_t heartbeat; /* rises every few milliseconds, even if `tail` cannot */

    _Alignas(128) uint64_t head;
    _Alignas(128) uint64_t stalled_tail; /* the `tail` at which the recorder was stuck, plus one */
    uint64_t lost_count;
    uint64_t waited_ns;     /* for room in the ring */
    uint32_t has_given_up;  /* the title has entered seccomp's strict mode */
    uint32_t unseen_number; /* of the function of HOOK_UNSEEN that was last called; or 0 */

    /* Only the title uses the rest. A stack is named by its hash, and sent if its slot lacks it. */
    _Alignas(PAGE_BYTES) uint64_t sent_stacks[MEMORY_STACK_SLOTS];
    CachedRule rules[MEMORY_RULE_SLOTS];

    uint64_t ring[MEMORY_RING_WORDS];
} MemoryShared;

/* Fills the tracer's memory with translated blocks, and links them. The thread must be stopped. */
#pragma once

#include "instrument/translate/archive.h"

/* What a word in the log stands for. */
typedef struct Block Block;
struct Block {
    BlockMemory memory; /* its id is 0 until it has run */
    BlockRow row;
    uint32_t number;
    uint32_t start_offset;
    bool has_entry; /* in the table of indirect jumps */
    bool may_change;
    Translation *translation; /* NULL for the mark of a signal */
    CodeOrigin *origin;
    Block *whole;     /* itself, unless this is the first part of another */
    Block *next_part; /* in the whole's list */
};

typedef struct CodeCache {
    Target *target;
    TracerMemory *shared;
    uint64_t address; /* of that, in the title */
    CodeBuffer code;
    GPtrArray *blocks; /* by number */
    GPtrArray *placed; /* those with code, by offset */
    GHashTable *by_address;
    GHashTable *unlinked; /* from an address to the list of jumps that wait for its block */
    GArray *origins;      /* by address */
    GArray *forbidden;    /* of AddressRange: restartable sequences */
    uint32_t *chains;     /* the table again, as offsets, which the title cannot change */
    Block *signal_mark;
    uint64_t thread_pointer;
    uint64_t second_thread_pointer;
    /* The thread always asks on its way to the first, and to the second with that stack pointer. */
    uint64_t stop_address;
    uint64_t return_address;
    uint64_t return_sp;
} CodeCache;

void code_cache_init(CodeCache *cache, Target *target, TracerMemory *shared, uint64_t address);
void code_cache_clear(CodeCache *cache);

/* Forgets all blocks. No log may have any of them left. */
void code_cache_empty(CodeCache *cache);

bool code_cache_is_full(const CodeCache *cache);

/* Whether some block was taken from a mapping that overlaps `range`. */
bool code_cache_depends_on(const CodeCache *cache, AddressRange range);

/* Returns where the thread goes on in the title, for `pc`; or 0, with a clause in `reason`.
 * `is_indirect` says that indirect jumps should find it from now on. */
uint64_t code_cache_enter(CodeCache *cache, uint64_t pc, bool is_indirect, const char **reason);

/* What holds at `pc`, and the last block before it if any; NULL outside translated code. */
const Landmark *code_cache_locate(const CodeCache *cache, uint64_t pc, Block **block);

/* The block that stands for the first `instruction_count` instructions of another. */
Block *code_cache_part(CodeCache *cache, Block *block, int64_t instruction_count);

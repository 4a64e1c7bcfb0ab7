/* The two logs that translated code fills in turn. The title may write anything to them. */
#pragma once

#include "instrument/translate/code_cache.h"

typedef struct Logs {
    CodeCache *cache;
    Archive *archive;
    int64_t instruction_limit;
    int filling;          /* the number of the log that the cursor is in */
    size_t waiting_bytes; /* in the other */
    bool is_damaged;
} Logs;

void logs_init(Logs *logs, CodeCache *cache, Archive *archive, int64_t instruction_limit);

/* These three need the thread stopped. The block's values are in the slots. */
void logs_append(Logs *logs, const Block *block, bool taken);
bool logs_are_full(const Logs *logs);
void logs_swap(Logs *logs);

/* Moves the log that was swapped out into the archive, up to the limit. */
void logs_archive(Logs *logs);

/* What the addresses in a hooked process stand for, so that its stacks read as if it had no hooks:
 * moved instructions, the probe's own code, and the landings to which hooked calls return. */
#pragma once

#include <sys/types.h>

#include "symbols/binary/ranges.h"

typedef struct Redirects Redirects;

/* The last two are as in protocol/probe_memory.h. The table is not trusted. */
Redirects *redirects_new(AddressRange probe_code, uint64_t landing_origin,
                         const uint64_t *return_addresses);

/* For a process that is not hooked now, but whose stacks may have landings from an earlier capture.
 * It asks the process's memory. */
Redirects *redirects_new_for_leftovers(AddressRange probe_code, pid_t pid);

/* Gives up the maker's reference, and the table. */
void redirects_retire(Redirects *redirects);

/* Both take NULL. */
Redirects *redirects_ref(Redirects *redirects);
void redirects_unref(Redirects *redirects);

/* The generated code in `range` stands for the instruction at `original_address`. */
void redirects_add(Redirects *redirects, AddressRange range, uint64_t original_address);

/* Changes whenever generated code is added. */
size_t redirects_count(const Redirects *redirects);

typedef struct CodePlace {
    uint64_t pc;
    bool is_return;
    bool is_hidden; /* to be unwound, but not shown */
} CodePlace;

/* `redirects` may be NULL. */
CodePlace redirects_follow(Redirects *redirects, uint64_t pc, bool is_return);

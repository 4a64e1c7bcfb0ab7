/* Reads a jitdump. */
#pragma once

#include "protocol/jitdump.h"
#include "symbols/jit/symbols.h"

/* Starts as zeros. */
typedef struct Jitdump {
    bool has_header;
    bool is_timed;   /* on CLOCK_MONOTONIC */
    bool is_damaged; /* nothing more can be read */
    uint64_t line_bias;
    /* Records that describe the next function. */
    GBytes *lines;
    GBytes *eh_frame;
} Jitdump;

void jitdump_destroy(Jitdump *dump);

/* Takes the whole records up to `until_ns` from the front of `bytes`, which had been written by
 * `read_ns`. Returns true if it stopped at a later record, and false if it needs more bytes. */
bool jitdump_read(Jitdump *dump, Bytes *bytes, int64_t until_ns, int64_t read_ns,
                  JitSymbols *symbols);

/* Finds the line of an address in a function; false if it has none. `file` points into `symbol`. */
bool jitdump_find_line(const JitSymbol *symbol, uint64_t address, const char **file, int64_t *line);

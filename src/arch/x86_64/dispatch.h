#pragma once

#include "arch/x86_64/patterns.h"

/* The offset in the table, from the first jump, call or load through a register with an aligned
 * displacement between `least` and `most`; or 0. */
static inline int64_t code_dispatch_offset(const uint8_t *code, size_t size_bytes, int64_t least,
                                           int64_t most)
{
    for (size_t at = 0; at + 6 <= size_bytes; at++) {
        int operation = code[at + 1] >> 3 & 7;
        bool is_displaced = code[at + 1] >> 6 == 2 && (code[at + 1] & 7) != 4;
        bool reads = code[at] == 0x8b || (code[at] == 0xff && (operation == 2 || operation == 4));
        int64_t offset = code_displacement(code + at + 2);
        if (reads && is_displaced && offset >= least && offset <= most && offset % WORD_BYTES == 0)
            return offset;
    }
    return 0;
}

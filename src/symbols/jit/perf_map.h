/* Reads a perf map: lines of "START SIZE name", with both numbers in hexadecimal. */
#pragma once

#include "protocol/jitdump.h"
#include "symbols/jit/symbols.h"

/* Takes the whole lines from the front of `text`; with `is_last`, also a line without its end. */
void perf_map_read(Bytes *text, bool is_last, JitSymbols *symbols);

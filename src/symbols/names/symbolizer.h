/* The inside of a Symbolizer, for the sources that share one. */
#pragma once

#include "symbols/dwarf/debug_info.h"

#define HURRY_PROBLEM                                                                              \
    "lines are missing, since reading them was interrupted; run \"tickscope symbols FILE\""

struct Symbolizer {
    atomic_bool hurry;
    DebugSearch *search;
    DebugPool pool;
};

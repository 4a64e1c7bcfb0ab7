/* Finds the blocks that were in use when a capture was cut off. */
#pragma once

#include "store/read/capture.h"
#include "store/streams/rows_memory.h"

/* Returns an array of the AllocationRows that were noted as unfinished and never came whole,
 * ordered by lane. Each lasts until the capture's end. */
GArray *recover_allocations(Capture *capture, int64_t whole_until_ns);

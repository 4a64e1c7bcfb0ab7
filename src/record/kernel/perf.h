/* How much of a stack a sample holds at the `perf` level. */
#pragma once

#include "record/options.h"

/* At most. A record of the kernel has less than 64 KiB. */
#define PERF_STACK_COPY_BYTES (60 << 10)

/* What a capture would get now, given the memory that this user may lock; 0 if it would fail. */
size_t perf_stack_copy_bytes(const RecordOptions *options);

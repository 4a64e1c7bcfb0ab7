/* Stores the call stack of one of perf's samples. */
#pragma once

#include "builder/tasks.h"
#include "convert/perf/record.h"

/* Unwinds the sample's copy of the stack if `may_unwind` and it has one; else takes its call chain,
 * or its address alone. A copy that was too short is added to `cut_stacks`. */
int64_t perf_store_stack(const Process *process, const PerfRecord *sample, bool may_unwind,
                         LossRow *cut_stacks);

/* One run of a comparison while it is being read: its frames, and its values in the nodes. */
#pragma once

#include "analysis/compare/tree.h"

/* From one frame's start to the next's. */
typedef struct Window {
    int64_t start_ns;
    int64_t end_ns;
    int block; /* -1 if the frame belongs to the other side */
} Window;

/* The run that is being read. */
typedef struct Run {
    Comparison *comparison;
    const Filter *filter;
    Side side;
    const Budget *budget; /* that parts its frames; may be NULL */
    GArray *windows;
    int64_t block_frames[FRAME_BLOCK_COUNT];
    const char *budget_pattern; /* as typed, or without its quotes */
} Run;

/* Fills in the windows, their blocks and the budget's pattern. */
void run_find_frames(Run *run);

/* The block of the side's frame that holds this time, or -1. */
int run_block_at(const Run *run, int64_t time_ns);

/* The node for one of the run's processes. Titles are the same one, whatever they are called. */
ComparisonNode *run_process(const Run *run, Aspect aspect, int64_t process_id);

/* This run's element of a node's `runs` or `frame_runs`. */
RunValues *run_values(const Run *run, GArray *const runs[2]);

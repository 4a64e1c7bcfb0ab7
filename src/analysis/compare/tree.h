/* What a comparison holds: for each aspect, a tree of named things with their values in each run.
 */
#pragma once

#include "analysis/compare/compare.h"
#include "analysis/compare/estimate.h"
#include "analysis/metrics/budget.h"

#define THING_LIMIT 100000
#define THING_DEPTH_LIMIT 512

/* Sums over one side's runs. */
typedef struct Sums {
    double count; /* of events, values, samples or calls */
    double time_ns;
    double self_ns;
    double stall_ns;
} Sums;

typedef struct Thing {
    struct Thing *parent; /* NULL for the root, whose children are processes */
    char *name;
    int depth;
    bool is_judged;
    bool is_title;
    GPtrArray *children;
    GHashTable *by_name;
    Sums sums[2];
    /* Of RunValues. A function has one value in each run: its time there. */
    GArray *runs[2];
    /* For functions: sums, and time in each block of frames, over just the frames, for each frame.
     */
    Sums frame_sums[2];
    GArray *frame_runs[2];
    int64_t last_seen_in; /* so that recursion counts once */
} Thing;

struct Comparison {
    GHashTable *options; /* none is empty */
    const atomic_bool *cancel;
    Statistic statistic;
    double threshold; /* these two are shares of 1; NAN for no threshold */
    double least_share;
    GArray *budgets; /* with one Budget, or none */

    Thing *roots[ASPECT_COUNT];
    int thing_counts[ASPECT_COUNT];
    int run_counts[2];
    int64_t frame_counts[2];
    char *frame_format; /* NULL once a run has no frames, or others */
    bool has_calls;
    int64_t stack_count;
};

/* Finds or adds it. Past a limit, it returns NULL, as it does for a `parent` of NULL. */
Thing *thing_child(Comparison *comparison, Aspect aspect, Thing *parent, const char *name);

/* From one frame's start to the next's. */
typedef struct Window {
    int64_t start_ns;
    int64_t end_ns;
    int block; /* -1 if the frame belongs to the other side */
} Window;

#define FRAME_BLOCK_COUNT 12

/* The run that is being read. */
typedef struct Run {
    Comparison *comparison;
    const Filter *filter;
    Side side;
    const Budget *budget; /* that parts its frames; may be NULL */
    GArray *windows;
    int64_t block_frames[FRAME_BLOCK_COUNT];
} Run;

/* The block of the side's frame that holds this time, or -1. */
int run_block_at(const Run *run, int64_t time_ns);

/* The thing for one of the run's processes. Titles are the same one, whatever they are called. */
Thing *run_process(const Run *run, Aspect aspect, int64_t process_id);

/* This run's element of a thing's `runs` or `frame_runs`. */
RunValues *run_values(const Run *run, GArray *const runs[2]);

void run_read_events(const Run *run);
void run_read_counters(const Run *run);
bool run_read_functions(const Run *run, GError **error);

/* Sets two sides against each other. A side is one or more runs: captures, or ranges of them. */
#pragma once

#include "analysis/query/filter.h"

/* Besides a filter's own parameters, which apply to every run. */
extern const Parameter compare_parameters[];

typedef struct Comparison Comparison;

typedef enum Side {
    SIDE_LEFT,
    SIDE_RIGHT
} Side;

/* The order is that of the parameter "show". */
typedef enum Aspect {
    ASPECT_EVENTS,
    ASPECT_COUNTERS,
    ASPECT_FUNCTIONS,
    ASPECT_STACKS,
    ASPECT_COUNT
} Aspect;

/* `cancel` may be NULL. */
Comparison *comparison_new(GHashTable *options, const atomic_bool *cancel, GError **error);
void comparison_free(Comparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)

/* Reads a run; the capture is not needed afterwards. `range` is NULL, or like "2s..5s", where
 * either end may be left out. With the parameter "budget", the left side takes the frames that keep
 * it, and the right side the others. */
bool comparison_add_run(Comparison *comparison, Side side, Capture *capture, const char *range,
                        GError **error);

/* The aspect that was asked for; or else the first that the sides have something in common in. */
bool comparison_choose_aspect(const Comparison *comparison, Aspect *aspect, GError **error);

bool comparison_shares(const Comparison *comparison, Aspect aspect);

/* A tree under processes. In the chosen aspect, its column "verdict" says "regression" where
 * "fail-over" is exceeded. */
Table *comparison_table(const Comparison *comparison, Aspect aspect);

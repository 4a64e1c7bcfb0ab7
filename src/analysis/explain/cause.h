/* The causes of a slow event: the paths of calls that hold its excess over the typical ones. Every
 * view that names a cause takes it from here. */
#pragma once

#include "analysis/explain/excess_tree.h"
#include "analysis/explain/sightings.h"

/* How many causes a summary of an event names. */
#define CAUSES_IN_A_LINE 3

typedef struct Cause {
    int node; /* where the path ends; a root if no stack says more */
    Amount amount;
    GPtrArray *stretches; /* those under the node that no other cause has */
    const Part *part;     /* the one with most of the excess */
} Cause;

typedef struct Causes {
    Explanation *explanation;
    ExcessTree *tree;
    GArray *list; /* of Cause, the largest excess first */
} Causes;

Causes *causes_new(const Filter *filter, const EventRow *event, const Likes *likes);
void causes_free(Causes *causes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Causes, causes_free)

static inline bool cause_has_path(const Causes *causes, const Cause *cause)
{
    return excess_tree_parent(causes->tree, cause->node) != TABLE_ROOT;
}

/* The texts below last as long as the filter. */

/* "render_scene > compile_shader, 79.0 ms, in no other frame: a shader compile". A cause without a
 * path has its time only `with_time`: "56.0 ms in Update". */
const char *cause_describe(const Causes *causes, const Cause *cause, Sightings *sightings,
                           bool with_time);

/* The id of the innermost function on the path that its words prefer, or 0. */
int64_t cause_function_id(const Causes *causes, const Cause *cause);

/* The largest causes in one line; NULL if there is none. `with_time` is for the first. */
const char *causes_describe(const Causes *causes, Sightings *sightings, bool with_time);

typedef struct Leaf {
    const char *words; /* "lex > snprintf" */
    Amount amount;
} Leaf;

/* An array of Leaf: where the cause's time ends up, the largest excess first. It is empty if that
 * would only repeat the cause. */
GArray *cause_leaves(const Causes *causes, const Cause *cause);

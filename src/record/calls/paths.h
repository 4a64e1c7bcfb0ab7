/* The calling-context tree, in ticks: copied from the probe or grown from its records, and
 * stored with the hooks' cost taken off. */
#pragma once

#include "record/calls/context.h"
#include "record/calls/revisions.h"
#include "record/calls/samples.h"

typedef struct PathNode {
    uint32_t parent; /* a lower index; 0 for a thread's root */
    uint32_t number;
    uint32_t cpu; /* PROBE_STRAY_CPU as in the probe */
    uint32_t next;
    int64_t calls;
    int64_t untimed_calls; /* among them; the ticks are of the others */
    int64_t barless_calls; /* of a stray: the untimed calls of all nodes that share its histogram */
    int64_t ticks;
    int64_t longest_ticks;
    uint64_t *histogram; /* PROBE_BAR_COUNT bars, which a thread's nodes of one hook share */
    uint32_t home;       /* these two as in the probe */
    uint32_t set;
    int64_t stray_ticks;
    int64_t thread_id;
    uint32_t key;     /* the same for this path in each copy of the tree; 0 stands for the index */
    uint8_t only_bar; /* in place of a histogram, for a function that has one call at most */
    uint8_t last_bar; /* of its latest timed call; 0 if that is not known */
    bool is_trigger;
} PathNode;

typedef struct Paths {
    HooksContext *context;
    GArray *nodes;     /* the first is a dummy */
    GArray *counts;    /* for each node, what each counter counted in it alone */
    uint32_t *buckets; /* PROBE_BUCKET_COUNT of them */
    uint32_t *homes;   /* PROBE_HOME_COUNT */
} Paths;

Paths *paths_new(HooksContext *context);
void paths_free(Paths *paths);

uint32_t paths_add_root(Paths *paths, int64_t thread_id);

/* The node for a call that paths_find does not know; at worst the dummy. `is_open` says whether the
 * thread is inside a call of that hook already. */
uint32_t paths_add(Paths *paths, uint32_t root, uint32_t parent, uint32_t number, uint32_t cpu,
                   bool is_open);

static inline PathNode *paths_at(const Paths *paths, uint32_t index)
{
    return &g_array_index(paths->nodes, PathNode, index);
}

static inline int64_t *paths_counts(const Paths *paths, uint32_t index)
{
    return (int64_t *)paths->counts->data + (size_t)index * paths->context->memory->counter_count;
}

/* Whether it is the stray node of its thread and hook, and not a child of one. */
static inline bool paths_is_stray(const Paths *paths, const PathNode *node)
{
    return node->cpu == PROBE_STRAY_CPU && !paths_at(paths, node->parent)->parent;
}

/* Returns 0 if there is none. */
static inline uint32_t paths_find(const Paths *paths, uint32_t parent, uint32_t number,
                                  uint32_t cpu)
{
    uint32_t index = paths->buckets[probe_bucket_of(parent, number, cpu)];
    for (const PathNode *node; index; index = node->next) {
        node = paths_at(paths, index);
        if (node->parent == parent && node->number == number && node->cpu == cpu)
            break;
    }
    return index;
}

/* Takes the node's histogram, if it is a stray's. Lookups do not find it. A `home` of 0 stands
 * for the node itself. */
uint32_t paths_append(Paths *paths, const PathNode *node);

typedef struct PathLosses {
    int64_t pathless_calls;   /* that are listed under their callers, but no further ones */
    int64_t callerless_calls; /* that are listed as outermost */
} PathLosses;

/* Writes the nodes, their counters and the histograms. `sampled` may be NULL. */
PathLosses paths_store(Paths *paths, Revisions *revisions, double tick_ns,
                       const SampledTimes *sampled);

/* Adds up the call nodes of a summary or a callgraph, in whatever groups a question needs. */
#pragma once

#include "analysis/stacks/call_tree.h"

/* Further counters in a capture are left out. */
#define CALL_COUNTER_LIMIT 16

typedef struct CallCount {
    int64_t inclusive;
    int64_t exclusive;
} CallCount;

/* The sums of some nodes, usually of one function. */
typedef struct CallGroup {
    int64_t function_id;
    int64_t thread_id; /* of its first node, as the core is */
    int64_t cpu;
    bool has_many_threads;
    bool has_many_cores;
    bool is_counted; /* its counts are known */
    int64_t calls;
    int64_t untimed_calls;
    int64_t inclusive_ns;
    int64_t exclusive_ns;
    int64_t raw_inclusive_ns;
    int64_t raw_exclusive_ns;
    int64_t longest_ns;
    CallCount counts[]; /* one for each counter */
} CallGroup;

typedef struct CallProfile {
    Capture *capture;
    const GArray *thread_ids; /* an id set; NULL for all */
    int64_t node_count;
    int64_t total_ns; /* in hooked functions, on those threads */
    int64_t untimed_calls;
    int counter_count;
    const char *counters[CALL_COUNTER_LIMIT];
    CallCount *node_counts;
    GArray *counted_threads;
    GArray *groups;
    GHashTable *group_numbers;
    int *tree_numbers; /* by node id, after call_profile_merge_paths; negative if left out */
} CallProfile;

/* It starts with no groups. The arguments must outlive it. */
CallProfile *call_profile_new(Capture *capture, const GArray *thread_ids);
void call_profile_free(CallProfile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallProfile, call_profile_free)

/* NULL if there is none on the profile's threads. Ids run from 1 to `node_count`. */
const CallNodeRow *call_profile_node(const CallProfile *profile, int64_t id);
const CallNodeRow *call_profile_parent(const CallProfile *profile, const CallNodeRow *node);

/* Adds the node to the group of `key`, from id_key, and returns its number. A node that
 * `is_nested` lies inside another of that group, so its inclusive figures are there already. */
int call_profile_add(CallProfile *profile, void *key, const CallNodeRow *node, bool is_nested);

static inline CallGroup *call_profile_group(const CallProfile *profile, int number)
{
    return (CallGroup *)(profile->groups->data +
                         (size_t)number * g_array_get_element_size(profile->groups));
}

/* The group of `key`; or NULL. */
const CallGroup *call_profile_find(const CallProfile *profile, void *key);

typedef enum CallSplit {
    SPLIT_NOT,
    SPLIT_BY_THREAD,
    SPLIT_BY_CORE,
    SPLIT_BY_THREAD_AND_CORE
} CallSplit;

/* Makes a group of each function. If they are not split, its key is id_key(function_id, 0). */
void call_profile_flatten(CallProfile *profile, CallSplit split);

/* Returns the tree of the paths of calls, from the captured call or an outermost one, weighted by
 * time. Unlike call_tree_add, it visits each node once, and has the measured inclusive times. */
CallTree *call_profile_merge_paths(CallProfile *profile, bool by_thread);

/* Makes a group of each node of that tree that is `wanted`, with the key id_key(0, its number). */
void call_profile_sum_paths(CallProfile *profile, const bool *wanted);

/* What a hooked call adds to its caller, as measured; 0 if the capture does not say. */
double hook_cost_ns(Capture *capture);

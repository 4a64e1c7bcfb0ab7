#include "analysis/predict/workload/call_paths.h"

#include "analysis/query/id_map.h"

/* Keeps a path's outermost calls; deeper ones are a recursion's. */
#define LENGTH_LIMIT 256

struct CallPaths {
    Capture *capture;
    GHashTable *paths_of_stacks;
    GHashTable *ranks; /* by function, plus one */
    GArray *starts;    /* of guint: each path's first call, and then the end of the last */
    GArray *calls;
    GArray *entries;
};

CallPaths *call_paths_new(Capture *capture)
{
    CallPaths *paths = g_new(CallPaths, 1);
    *paths = (CallPaths){capture,
                         id_map_new(NULL),
                         id_map_new(NULL),
                         g_array_new(FALSE, TRUE, sizeof(guint)),
                         g_array_sized_new(FALSE, FALSE, sizeof(PathCall), 1),
                         g_array_new(FALSE, FALSE, sizeof(StackEntry))};
    g_array_set_size(paths->starts, 2);
    return paths;
}

void call_paths_free(CallPaths *paths)
{
    g_hash_table_unref(paths->paths_of_stacks);
    g_hash_table_unref(paths->ranks);
    g_array_unref(paths->starts);
    g_array_unref(paths->calls);
    g_array_unref(paths->entries);
    g_free(paths);
}

static PathCall call_of(CallPaths *paths, const StackEntry *entry)
{
    const LocationRow *location = entry->location;
    void *key = id_key(0, location->function_id);
    int rank = GPOINTER_TO_INT(g_hash_table_lookup(paths->ranks, key));
    if (!rank) {
        rank = (int)code_traits_of(paths->capture, entry).rank + 1;
        g_hash_table_insert(paths->ranks, key, GINT_TO_POINTER(rank));
    }
    bool is_in_kernel =
        capture_module(paths->capture, entry->frame->module_id)->kind == MODULE_KERNEL;
    return (PathCall){location->function_id, entry->frame,
                      (uint32_t)(location->line ?: entry->frame->address),
                      is_in_kernel ? CODE_UNNAMED : rank - 1, is_in_kernel};
}

int call_paths_add(CallPaths *paths, int64_t stack_id)
{
    int path = GPOINTER_TO_INT(g_hash_table_lookup(paths->paths_of_stacks, id_key(0, stack_id)));
    if (path || !stack_id)
        return path;
    capture_expand_stack(paths->capture, stack_id, paths->entries);
    guint count = paths->entries->len;
    for (guint i = 0; i < MIN(count, LENGTH_LIMIT); i++) {
        PathCall call = call_of(paths, &g_array_index(paths->entries, StackEntry, count - 1 - i));
        g_array_append_val(paths->calls, call);
    }
    path = call_paths_count(paths);
    g_array_append_val(paths->starts, paths->calls->len);
    g_hash_table_insert(paths->paths_of_stacks, id_key(0, stack_id), GINT_TO_POINTER(path));
    return path;
}

int call_paths_count(const CallPaths *paths)
{
    return (int)paths->starts->len - 1;
}

CallPath call_paths_get(const CallPaths *paths, int path)
{
    const guint *starts = &g_array_index(paths->starts, guint, path);
    return (CallPath){&g_array_index(paths->calls, PathCall, starts[0]),
                      (int)(starts[1] - starts[0])};
}

int call_path_fork(CallPath path, CallPath other)
{
    int i = 0;
    while (i < MIN(path.length, other.length) &&
           path.calls[i].function_id == other.calls[i].function_id &&
           (i == 0 || path.calls[i - 1].place == other.calls[i - 1].place))
        i++;
    return i;
}

uint32_t call_paths_branch(const CallPaths *paths, int path, int anchor)
{
    CallPath whole = call_path_without_kernel(call_paths_get(paths, path));
    int fork = call_path_fork(whole, call_paths_get(paths, anchor));
    /* With nothing in common, all the calls of the title's own code tell the work apart. */
    while (fork == 0 && whole.length > 1 && whole.calls[whole.length - 1].rank < CODE_TITLE)
        whole.length--;
    int end = fork ? MIN(fork + 1, whole.length) : whole.length;
    /* In a function of the anchor, each line is a piece of work. */
    uint32_t hash = fork && fork == whole.length ? whole.calls[fork - 1].place : 0;
    for (int i = fork; i < end; i++)
        hash =
            hash_mix(hash_mix(hash, whole.calls[i].function_id), i ? whole.calls[i - 1].place : 0);
    return hash;
}

#include "analysis/stacks/stack_counts.h"

#include "analysis/query/id_map.h"
#include "analysis/query/tally.h"

#define RECENT_COUNT 4096

static StackCount count_of(const Filter *filter, StreamKind kind, const Span *span)
{
    if (kind == STREAM_SAMPLES) {
        const SampleRow *sample = (const SampleRow *)span;
        return (StackCount){sample->stack_id, span->lane, sample->cpu, 1};
    }
    const ThreadStateRow *row = (const ThreadStateRow *)span;
    int64_t off_core_ns = row->state == THREAD_RUNNING ? 0 : filter_overlap_ns(filter, span);
    return (StackCount){row->stack_id, span->lane, row->cpu, off_core_ns};
}

typedef struct Counter {
    const Filter *filter;
    StreamKind kind;
    EventScope *scope;
    bool by_core;
    bool by_thread;
    GHashTable *groups; /* of maps from a stack to its place in `counts` */
    GArray *counts;
    guint recent[RECENT_COUNT]; /* places, by a hash; they spare most lookups */
} Counter;

static StackCount *find_count(Counter *counter, const StackCount *seen)
{
    GArray *counts = counter->counts;
    guint *recent =
        &counter->recent[((uint64_t)seen->stack_id + (uint64_t)seen->cpu * 977) % RECENT_COUNT];
    StackCount *count = *recent < counts->len ? &g_array_index(counts, StackCount, *recent) : NULL;
    if (count && count->stack_id == seen->stack_id && count->thread_id == seen->thread_id &&
        count->cpu == seen->cpu)
        return count;
    GHashTable *places = g_hash_table_lookup(counter->groups, id_key(seen->thread_id, seen->cpu));
    if (!places) {
        places = id_map_new(NULL);
        g_hash_table_insert(counter->groups, id_key(seen->thread_id, seen->cpu), places);
    }
    count = id_map_element(places, counts, GSIZE_TO_POINTER(seen->stack_id));
    *recent = count - &g_array_index(counts, StackCount, 0);
    return count;
}

static bool count_row(const Summary *summary G_GNUC_UNUSED, const void *row, void *context)
{
    Counter *counter = context;
    StackCount seen = count_of(counter->filter, counter->kind, row);
    if (seen.weight != 0 && (!counter->scope || event_scope_holds(counter->scope, row))) {
        seen.thread_id = counter->by_thread ? seen.thread_id : 0;
        seen.cpu = counter->by_core ? MAX(seen.cpu, -1) : -1;
        StackCount *count = find_count(counter, &seen);
        seen.weight = sum_of(seen.weight, count->weight);
        *count = seen;
    }
    return !filter_cancelled(counter->filter);
}

GArray *stack_counts_new(const Filter *filter, const Selection *selection, Grouping grouping,
                         EventScope *scope)
{
    g_autoptr(GHashTable) groups = id_map_new((GDestroyNotify)g_hash_table_unref);
    Counter counter = {
        .filter = filter,
        .kind = selection->kind,
        .scope = scope,
        .by_core = grouping == GROUP_BY_CORES || grouping == GROUP_BY_CORES_THEN_THREADS,
        .by_thread = grouping == GROUP_BY_THREADS || grouping == GROUP_BY_CORES_THEN_THREADS,
        .groups = groups,
        .counts = g_array_new(FALSE, TRUE, sizeof(StackCount))};
    /* At a resolution of 0 each row comes by itself, without the cost of putting them in order. */
    scan_summaries(filter->capture, selection, 0, count_row, &counter);
    return counter.counts;
}

ModuleSamples *stack_counts_by_module(Capture *capture, const GArray *counts)
{
    int64_t last_id = capture_last_id(capture, STREAM_MODULES);
    ModuleSamples *modules = g_new0(ModuleSamples, last_id + 1);
    g_autofree guint *last_seen_in = g_new0(guint, last_id + 1);
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(StackEntry));
    for (guint i = 0; i < counts->len; i++) {
        const StackCount *count = &g_array_index(counts, StackCount, i);
        capture_expand_stack(capture, count->stack_id, entries);
        for (guint depth = 0; depth < entries->len; depth++) {
            const FrameRow *frame = g_array_index(entries, StackEntry, depth).frame;
            int64_t id = capture_module(capture, frame->module_id)->id;
            modules[id].exclusive += depth == 0 ? count->weight : 0;
            modules[id].inclusive += last_seen_in[id] == i + 1 ? 0 : count->weight;
            last_seen_in[id] = i + 1;
        }
    }
    return modules;
}

void stack_counts_explain_lack(const Filter *filter, const GArray *counts, Table *table)
{
    int64_t all = 0, missing = 0;
    for (guint i = 0; i < counts->len; i++) {
        const StackCount *count = &g_array_index(counts, StackCount, i);
        all = sum_of(all, count->weight);
        missing = sum_of(missing, count->stack_id ? 0 : count->weight);
    }
    if (filter->process_ids->len > 1 && missing > all / 20)
        table_note(table, "Outside the title, stacks are recorded only with --stacks-for-all.");
}

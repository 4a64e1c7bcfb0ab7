#include "analysis/stack_counts.h"

#include "analysis/id_map.h"
#include "analysis/tally.h"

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

GArray *stack_counts_new(const Filter *filter, const Selection *selection, Grouping grouping,
                         EventScope *scope)
{
    bool by_core = grouping == GROUP_BY_CORES || grouping == GROUP_BY_CORES_THEN_THREADS;
    bool by_thread = grouping == GROUP_BY_THREADS || grouping == GROUP_BY_CORES_THEN_THREADS;
    g_autoptr(GHashTable) groups = id_map_new((GDestroyNotify)g_hash_table_unref);
    GArray *counts = g_array_new(FALSE, TRUE, sizeof(StackCount));
    g_autoptr(Scan) scan = scan_new(filter->capture, selection);
    for (const Span *span; !filter_cancelled(filter) && (span = scan_next(scan));) {
        StackCount seen = count_of(filter, selection->kind, span);
        if (seen.weight == 0 || !event_scope_holds(scope, span))
            continue;
        seen.thread_id = by_thread ? seen.thread_id : 0;
        seen.cpu = by_core ? seen.cpu : -1;
        GHashTable *places = g_hash_table_lookup(groups, id_key(seen.thread_id, seen.cpu));
        if (!places) {
            places = id_map_new(NULL);
            g_hash_table_insert(groups, id_key(seen.thread_id, seen.cpu), places);
        }
        StackCount *count = id_map_element(places, counts, GSIZE_TO_POINTER(seen.stack_id));
        seen.weight = sum_of(seen.weight, count->weight);
        *count = seen;
    }
    return counts;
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

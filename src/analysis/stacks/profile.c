#include "analysis/stacks/profile.h"

#include "analysis/stacks/stack_counts.h"
#include "analysis/timeline/track.h"
#include "base/error.h"

bool profile_check(const Filter *filter, GError **error)
{
    if (!profile_is_of_calls(filter->capture))
        return capture_row_count(filter->capture, STREAM_SAMPLES) > 0 ||
               error_set(
                   error,
                   "the capture has no samples or hooked calls, and so no stacks; record with a --sample-rate above 0, or with --type summary");
    return (!filter_text(filter, "from") && !filter_text(filter, "to")) ||
           error_set(error,
                     "hooked calls are added up over the whole capture; leave the range out");
}

static void visit_calls(const Filter *filter, ProfileVisitor *visit, void *context)
{
    Capture *capture = filter->capture;
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(StackEntry));
    g_autofree FrameRow *frames = g_new(FrameRow, STACK_ENTRY_LIMIT);
    g_autofree LocationRow *locations = g_new(LocationRow, STACK_ENTRY_LIMIT);
    for (int64_t id = 1;
         id <= capture_last_id(capture, STREAM_CALL_NODES) && !filter_cancelled(filter); id++) {
        const CallNodeRow *leaf = capture_call_node(capture, id);
        if (!filter_has_thread(filter, leaf->thread_id))
            continue;
        g_array_set_size(entries, 0);
        for (const CallNodeRow *node = leaf; node->id && entries->len < STACK_ENTRY_LIMIT;
             node = capture_call_node(capture, node->parent_id < node->id ? node->parent_id : 0)) {
            const FunctionRow *function = capture_function(capture, node->function_id);
            guint depth = entries->len;
            frames[depth] = (FrameRow){function->id, function->module_id, 0, function->id};
            locations[depth] =
                (LocationRow){function->id, function->id, function->file_id, function->line, 0};
            StackEntry entry = {&frames[depth], &locations[depth], false};
            g_array_append_val(entries, entry);
        }
        visit(&(ProfileStack){leaf->thread_id, entries, true, MAX(leaf->calls, 0),
                              MAX(leaf->exclusive_ns, 0)},
              context);
    }
}

void profile_visit(const Filter *filter, ProfileVisitor *visit, void *context)
{
    if (profile_is_of_calls(filter->capture)) {
        visit_calls(filter, visit, context);
        return;
    }
    int64_t period_ns = sample_period_ns(filter->capture);
    Selection selection = filter_selection(filter, STREAM_SAMPLES);
    g_autoptr(GArray) counts = stack_counts_new(filter, &selection, GROUP_BY_THREADS, NULL);
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(StackEntry));
    for (guint i = 0; i < counts->len; i++) {
        const StackCount *count = &g_array_index(counts, StackCount, i);
        capture_expand_stack(filter->capture, count->stack_id, entries);
        visit(&(ProfileStack){count->thread_id, entries, false, count->weight,
                              count->weight * period_ns},
              context);
    }
}

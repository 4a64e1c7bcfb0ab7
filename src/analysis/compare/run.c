#include "analysis/compare/run.h"

#include "analysis/events/frame_set.h"

#define TITLE_KEY "\n"

ComparisonNode *run_process(const Run *run, Aspect aspect, int64_t process_id)
{
    const ProcessRow *process = capture_process(run->filter->capture, process_id);
    const char *name = *process->name ? process->name : process_id ? "Unnamed process" : "Machine";
    ComparisonNode *node = comparison_child(run->comparison, aspect, run->comparison->roots[aspect],
                                            process->is_title ? TITLE_KEY : name);
    if (node && g_str_equal(node->name, TITLE_KEY)) {
        g_free(node->name);
        node->name = g_strdup(name);
        node->is_title = true;
    }
    return node;
}

RunValues *run_values(const Run *run, GArray *const runs[2])
{
    guint count = run->comparison->run_counts[run->side];
    if (runs[run->side]->len < count)
        g_array_set_size(runs[run->side], count);
    return &g_array_index(runs[run->side], RunValues, count - 1);
}

int run_block_at(const Run *run, int64_t time_ns)
{
    const Window *windows = (const Window *)run->windows->data;
    guint low = 0;
    for (guint high = run->windows->len; low < high;) {
        guint middle = (low + high) / 2;
        if (windows[middle].start_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low && time_ns < windows[low - 1].end_ns ? windows[low - 1].block : -1;
}

/* Returns the number of this side's frames. */
static int64_t find_windows(Run *run, const FrameSet *frames)
{
    const Filter *filter = run->filter;
    g_autoptr(EventPattern) pattern = event_pattern_new(filter->capture, frames->pattern);
    Selection selection = frame_set_selection(frames, filter);
    g_autoptr(Scan) scan = scan_new(filter->capture, &selection);
    int64_t count = 0;
    for (const EventRow *frame; !filter_cancelled(filter) && (frame = scan_next(scan));) {
        if (frame->truncated || filter_overlap_ns(filter, &frame->span) < frame->span.duration_ns ||
            !event_pattern_matches(pattern, frame))
            continue;
        bool is_ours = !run->budget || budget_is_kept(run->budget, frame->span.duration_ns) ==
                                           (run->side == SIDE_LEFT);
        Window window = {frame->span.start_ns, span_end_ns(&frame->span), is_ours ? 0 : -1};
        if (run->windows->len > 0)
            g_array_index(run->windows, Window, run->windows->len - 1).end_ns = window.start_ns;
        g_array_append_val(run->windows, window);
        count += is_ours;
    }
    for (int64_t i = 0, number = 0; number < count; i++) {
        Window *window = &g_array_index(run->windows, Window, i);
        if (window->block == 0)
            run->block_frames[window->block = number++ * FRAME_BLOCK_COUNT / count]++;
    }
    return count;
}

void run_find_frames(Run *run)
{
    Comparison *comparison = run->comparison;
    run->budget_pattern = run->budget ? run->budget->pattern : NULL;
    FrameSet frames = frame_set_choose(run->filter, run->budget_pattern);
    int64_t count = frames.pattern ? find_windows(run, &frames) : 0;
    if (run->windows->len == 0 && run->budget && run->budget->unquoted_pattern) {
        run->budget_pattern = run->budget->unquoted_pattern;
        frames = frame_set_choose(run->filter, run->budget_pattern);
        count = find_windows(run, &frames);
    }
    comparison->frame_counts[run->side] += count;
    if (comparison->run_counts[SIDE_LEFT] + comparison->run_counts[SIDE_RIGHT] == 1)
        comparison->frame_format = g_strdup(frames.pattern);
    if (!run->budget && (count == 0 || g_strcmp0(comparison->frame_format, frames.pattern) != 0))
        g_clear_pointer(&comparison->frame_format, g_free);
}

/* Reads a run's samples or hooked calls, into a list of functions or a tree of them. */
#include "analysis/compare/tree.h"
#include "analysis/query/label.h"
#include "analysis/stacks/profile.h"

/* A thing's time in this run: in each block of frames, and last in all. */
typedef struct Times {
    double ns[FRAME_BLOCK_COUNT + 1];
} Times;

typedef struct Reading {
    const Run *run;
    Aspect aspect;
    GHashTable *times; /* by thing */
    int block;         /* that is being read, or FRAME_BLOCK_COUNT for the whole run */
} Reading;

static void add_to(const Reading *reading, Thing *thing, const ProfileStack *stack,
                   bool is_innermost)
{
    if (!thing)
        return;
    Times *times = g_hash_table_lookup(reading->times, thing);
    if (!times)
        g_hash_table_insert(reading->times, thing, times = g_new0(Times, 1));
    Sums *sums = &(reading->block == FRAME_BLOCK_COUNT ? thing->sums
                                                       : thing->frame_sums)[reading->run->side];
    bool is_new = thing->last_seen_in != reading->run->comparison->stack_count;
    thing->last_seen_in = reading->run->comparison->stack_count;
    thing->is_judged = true;
    times->ns[reading->block] += is_new ? stack->self_ns : 0;
    sums->time_ns += is_new ? stack->self_ns : 0;
    sums->self_ns += is_innermost ? stack->self_ns : 0;
    sums->count += (stack->of_calls ? is_innermost : is_new) ? stack->count : 0;
}

static void add_stack(const ProfileStack *stack, void *context)
{
    const Reading *reading = context;
    const Run *run = reading->run;
    if (stack->entries->len == 0)
        return;
    run->comparison->stack_count++;
    Thing *parent = run_process(run, reading->aspect,
                                capture_thread(run->filter->capture, stack->thread_id)->process_id);
    add_to(reading, parent, stack, false);
    for (guint depth = stack->entries->len; depth-- > 0;) {
        const char *name =
            label_stack_entry(run->filter, &g_array_index(stack->entries, StackEntry, depth));
        Thing *thing = thing_child(run->comparison, reading->aspect, parent, name);
        add_to(reading, thing, stack, depth == 0);
        parent = reading->aspect == ASPECT_STACKS ? thing : parent;
    }
}

/* Neighbouring frames of one block are read together. */
static void read_frames(Reading *reading)
{
    const Run *run = reading->run;
    const Window *windows = (const Window *)run->windows->data;
    for (guint first = 0, end = 0; first < run->windows->len; first = end) {
        while (end < run->windows->len && windows[end].block == windows[first].block)
            end++;
        Filter narrowed = *run->filter;
        narrowed.from_ns = windows[first].start_ns;
        narrowed.to_ns = windows[end - 1].end_ns - 1;
        reading->block = windows[first].block;
        if (reading->block >= 0)
            profile_visit(&narrowed, add_stack, reading);
    }
}

static void add_values(void *thing, void *value, void *context)
{
    const Run *run = context;
    const Times *times = value;
    run_values_add(run_values(run, ((Thing *)thing)->runs), times->ns[FRAME_BLOCK_COUNT]);
    for (int block = 0; block < FRAME_BLOCK_COUNT; block++) {
        if (run->block_frames[block] > 0)
            run_values_add(run_values(run, ((Thing *)thing)->frame_runs),
                           times->ns[block] / run->block_frames[block]);
    }
}

bool run_read_functions(const Run *run, GError **error)
{
    const Filter *filter = run->filter;
    bool of_calls = profile_is_of_calls(filter->capture);
    if (of_calls && !profile_check(filter, error))
        return false;
    run->comparison->has_calls |= of_calls;
    g_autoptr(GHashTable) times = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Reading reading = {
        run, filter_number(filter, "show") == ASPECT_STACKS ? ASPECT_STACKS : ASPECT_FUNCTIONS,
        times, FRAME_BLOCK_COUNT};
    profile_visit(filter, add_stack, &reading);
    if (!of_calls)
        read_frames(&reading);
    g_hash_table_foreach(times, add_values, (void *)run);
    return true;
}

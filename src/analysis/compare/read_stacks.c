/* Reads a run's weighted stacks, into a list of functions or a tree of them. Functions are matched
 * by name, since their ids differ between captures. */
#include "analysis/compare/readers.h"
#include "analysis/query/label.h"
#include "analysis/timeline/track.h"
#include "base/error.h"

#define WHOLE_RUN FRAME_BLOCK_COUNT

/* Fewer say nothing of how a function's time is spread. */
#define FEWEST_SAMPLES 5

typedef struct StackReading {
    const Run *run;
    StackQuery query;
    Aspect aspect;
    GHashTable
        *weights;     /* by node: an array of its weight in each block, and at WHOLE_RUN in all */
    int block;        /* that is being read, or WHOLE_RUN */
    bool is_stand_in; /* samples are being read in place of hooked calls */
} StackReading;

static void add_to(const StackReading *reading, ComparisonNode *node, const WeightedStack *stack,
                   bool is_innermost)
{
    if (!node)
        return;
    double *weights = g_hash_table_lookup(reading->weights, node);
    if (!weights)
        g_hash_table_insert(reading->weights, node, weights = g_new0(double, WHOLE_RUN + 1));
    Sums *sums = &(reading->block == WHOLE_RUN ? node->sums : node->frame_sums)[reading->run->side];
    bool is_new = node->last_seen_in != reading->run->comparison->stack_count;
    node->last_seen_in = reading->run->comparison->stack_count;
    node->is_judged = true;
    int64_t weight = stack->weights[reading->query.weight];
    weights[reading->block] += is_new ? weight : 0;
    sums->total += is_new ? weight : 0;
    sums->self += is_innermost ? weight : 0;
    if (reading->query.source->has_paths ? is_innermost : is_new)
        sums->count += stack->weights[COUNT_WEIGHT];
}

static void add_stack(const WeightedStack *stack, const GArray *entries, void *context)
{
    const StackReading *reading = context;
    const Run *run = reading->run;
    if (entries->len == 0)
        return;
    run->comparison->stack_count++;
    ComparisonNode *parent = run_process(
        run, reading->aspect, capture_thread(run->filter->capture, stack->thread_id)->process_id);
    add_to(reading, parent, stack, false);
    for (guint depth = entries->len; depth-- > 0;) {
        const char *name =
            label_stack_entry(run->filter, &g_array_index(entries, StackEntry, depth));
        ComparisonNode *node = comparison_child(run->comparison, reading->aspect, parent, name);
        add_to(reading, node, stack, depth == 0);
        parent = reading->aspect == ASPECT_STACKS ? node : parent;
    }
}

/* Reads the frames of the current block; neighbouring frames make one span. */
static void read_block(StackReading *reading)
{
    const Window *windows = (const Window *)reading->run->windows->data;
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(Span));
    for (guint first = 0, end = 0; first < reading->run->windows->len; first = end) {
        while (end < reading->run->windows->len && windows[end].block == windows[first].block)
            end++;
        Span span = {0, windows[first].start_ns, windows[end - 1].end_ns - windows[first].start_ns};
        if (windows[first].block == reading->block)
            g_array_append_val(spans, span);
    }
    StackQuery query = reading->query;
    query.spans = (const Span *)spans->data;
    query.span_count = spans->len;
    if (spans->len > 0)
        stack_query_visit(&query, add_stack, reading, NULL);
}

static void add_values(void *key, void *value, void *context)
{
    ComparisonNode *node = key;
    const double *weights = value;
    const Run *run = context;
    run_values_add(run_values(run, node->runs), weights[WHOLE_RUN]);
    for (int block = 0; block < FRAME_BLOCK_COUNT; block++) {
        if (run->block_frames[block] > 0)
            run_values_add(run_values(run, node->frame_runs),
                           weights[block] / run->block_frames[block]);
    }
}

/* Adds a stack to the current block of the nodes that exist. A sample also has frames that no hook
 * saw, such as inlined calls, and those are passed over. */
static void add_to_block(const WeightedStack *stack, const GArray *entries, void *context)
{
    const StackReading *reading = context;
    const Run *run = reading->run;
    int64_t number = ++run->comparison->stack_count;
    ComparisonNode *parent = run_process(
        run, reading->aspect, capture_thread(run->filter->capture, stack->thread_id)->process_id);
    for (guint depth = entries->len + 1; parent && entries->len && depth-- > 0;) {
        ComparisonNode *node =
            depth == entries->len
                ? parent
                : comparison_find_child(
                      parent,
                      label_stack_entry(run->filter, &g_array_index(entries, StackEntry, depth)));
        double *weights = g_hash_table_lookup(reading->weights, node);
        if (!weights || node->last_seen_in == number)
            continue;
        node->last_seen_in = number;
        weights[reading->block] += stack->weights[reading->query.weight];
        parent = reading->aspect == ASPECT_STACKS ? node : parent;
    }
}

static void clear_blocks(G_GNUC_UNUSED void *node, void *weights, G_GNUC_UNUSED void *unused)
{
    memset(weights, 0, WHOLE_RUN * sizeof(double));
}

/* Each block gives what the whole run would weigh at its rate, so their mean is the run's weight.
 */
static void add_block_values(void *key, void *value, void *context)
{
    const StackReading *reading = context;
    const double *weights = value;
    RunValues *values = &((ComparisonNode *)key)->blocks[reading->run->side];
    double sum = 0;
    for (int block = 0; block < WHOLE_RUN; block++)
        sum += weights[block];
    if (sum < (reading->is_stand_in ? FEWEST_SAMPLES : 1))
        return;
    for (int block = 0; block < WHOLE_RUN; block++)
        run_values_add(values, weights[WHOLE_RUN] * weights[block] / sum * FRAME_BLOCK_COUNT);
}

static void add_exact_values(void *node, void *weights, void *context)
{
    const StackReading *reading = context;
    for (int block = 0; block < WHOLE_RUN; block++)
        run_values_add(&((ComparisonNode *)node)->blocks[reading->run->side],
                       ((const double *)weights)[WHOLE_RUN]);
}

/* Cuts the run into blocks of equal time, which show its noise where frames cannot. Hooked calls
 * are stored only as totals, so the samples that were taken in them divide those among the blocks.
 */
static void estimate_from_blocks(StackReading *reading)
{
    const Filter *filter = reading->run->filter;
    StackQuery *query = &reading->query;
    /* A trace counts every instruction and reads no clock, so a run of it has no noise. */
    if (query->source == &stack_sources[STACKS_OF_TRACE]) {
        g_hash_table_foreach(reading->weights, add_exact_values, reading);
        return;
    }
    reading->is_stand_in = query->source == &stack_sources[STACKS_OF_CALLS] &&
                           query->source->weights[query->weight].kind == COLUMN_DURATION;
    if (reading->is_stand_in) {
        query->source = &stack_sources[STACKS_OF_SAMPLES];
        query->weight = COUNT_WEIGHT;
    }
    if (!stack_query_adds_up(query))
        return;
    g_hash_table_foreach(reading->weights, clear_blocks, NULL);
    Span span = {.duration_ns = filter_length_ns(filter) / FRAME_BLOCK_COUNT};
    query->spans = &span;
    query->span_count = 1;
    for (reading->block = 0; reading->block < WHOLE_RUN; reading->block++) {
        span.start_ns = MAX(filter->from_ns, filter->origin_ns) + reading->block * span.duration_ns;
        stack_query_visit(query, add_to_block, reading, NULL);
    }
    g_hash_table_foreach(reading->weights, add_block_values, reading);
}

static StackSourceKind usual_source(const Capture *capture)
{
    if (capture_row_count(capture, stack_sources[STACKS_OF_TRACE].stream) > 0)
        return STACKS_OF_TRACE;
    return capture_row_count(capture, STREAM_CALL_NODES) > 0 ? STACKS_OF_CALLS : STACKS_OF_SAMPLES;
}

static bool choose_query(const Run *run, StackQuery *query, GError **error)
{
    const Filter *filter = run->filter;
    bool is_named = filter_text(filter, "source");
    const StackSource *source = stack_source_choose(filter, usual_source(filter->capture));
    if ((is_named && !stack_source_check(source, filter->capture, error)) ||
        !stack_query_init(query, filter, source, error))
        return false;
    /* Counts of samples would differ with the rate of sampling. */
    if (source->stream == STREAM_SAMPLES && !filter_text(filter, "weight") &&
        samples_stand_for_time(filter->capture))
        query->weight = SAMPLED_TIME_WEIGHT;
    return !is_named || !run->budget || stack_query_adds_up(query) ||
           error_set(error, "these stacks cannot be divided among frames; leave --budget out");
}

bool run_read_stacks(const Run *run, GError **error)
{
    g_autoptr(GHashTable) weights = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    bool as_tree = filter_number(run->filter, "show") == ASPECT_STACKS;
    StackReading reading = {
        run, {0}, as_tree ? ASPECT_STACKS : ASPECT_FUNCTIONS, weights, WHOLE_RUN};
    if (!choose_query(run, &reading.query, error) ||
        !stack_query_visit(&reading.query, add_stack, &reading, error))
        return false;
    Comparison *comparison = run->comparison;
    comparison->mixes_sources |= comparison->source && comparison->source != reading.query.source;
    comparison->source = reading.query.source;
    comparison->weight = &reading.query.source->weights[reading.query.weight];
    comparison->has_paths |= reading.query.source->has_paths;
    comparison->lacks_frame_weights |= !stack_query_adds_up(&reading.query);
    for (reading.block = 0; !comparison->lacks_frame_weights && reading.block < WHOLE_RUN;
         reading.block++)
        read_block(&reading);
    g_hash_table_foreach(weights, add_values, (void *)run);
    if (comparison->run_counts[run->side] == 1 && !run->budget)
        estimate_from_blocks(&reading);
    return true;
}

#include "analysis/stacks/sources.h"

#include "analysis/file_io/file_io.h"
#include "analysis/instructions/profile.h"
#include "analysis/stacks/language.h"
#include "analysis/timeline/track.h"
#include "base/error.h"

#define LIVE_WEIGHTS 2 /* where the weights of the allocations that are still live begin */

typedef struct Scanning {
    StackReader *reader;
    const Filter *filter;
    int64_t period_ns;
} Scanning;

static bool add_sample(const Summary *summary G_GNUC_UNUSED, const void *item, void *context)
{
    const Scanning *scanning = context;
    const SampleRow *row = item;
    WeightedStack stack = {row->stack_id, row->span.lane, row->cpu, {1, scanning->period_ns}};
    stack_reader_add(scanning->reader, &row->span, &stack);
    return !filter_cancelled(scanning->filter);
}

static bool read_samples(StackReader *reader, const Filter *filter, GError **error G_GNUC_UNUSED)
{
    Selection selection = filter_selection(filter, STREAM_SAMPLES);
    /* At a resolution of 0 each row comes by itself, without the cost of putting them in order. */
    scan_summaries(filter->capture, &selection, 0, add_sample,
                   &(Scanning){reader, filter, sample_period_ns(filter->capture)});
    return true;
}

static bool add_wait(const Summary *summary G_GNUC_UNUSED, const void *item, void *context)
{
    const Scanning *scanning = context;
    const ThreadStateRow *row = item;
    int64_t off_core_ns = filter_overlap_ns(scanning->filter, &row->span);
    if (row->state != THREAD_RUNNING && off_core_ns > 0)
        stack_reader_add(scanning->reader, &row->span,
                         &(WeightedStack){row->stack_id,
                                          row->span.lane,
                                          row->cpu,
                                          {row->state != THREAD_READY, off_core_ns}});
    return !filter_cancelled(scanning->filter);
}

static bool read_waits(StackReader *reader, const Filter *filter, GError **error G_GNUC_UNUSED)
{
    Selection selection = filter_selection(filter, STREAM_THREAD_STATES);
    scan_summaries(filter->capture, &selection, 0, add_wait, &(Scanning){reader, filter, 0});
    return true;
}

static bool read_calls(StackReader *reader, const Filter *filter, GError **error G_GNUC_UNUSED)
{
    Capture *capture = filter->capture;
    int64_t last_id = capture_last_id(capture, STREAM_CALL_NODES);
    for (int64_t id = 1; id <= last_id && !filter_cancelled(filter); id++) {
        const CallNodeRow *leaf = capture_call_node(capture, id), *node = leaf;
        if (!filter_has_thread(filter, leaf->thread_id))
            continue;
        while (node->id && stack_reader_add_caller(reader, node->function_id))
            node = capture_call_node(capture, node->parent_id < node->id ? node->parent_id : 0);
        WeightedStack stack = {0, leaf->thread_id, leaf->cpu, {leaf->calls, leaf->exclusive_ns}};
        stack_reader_visit_path(reader, &stack);
    }
    return true;
}

static bool read_trace(StackReader *reader, const Filter *filter, GError **error)
{
    int64_t thread_id = trace_of(filter->capture)->thread_id;
    if (!filter_has_thread(filter, thread_id))
        return true;
    g_autoptr(TraceProfile) profile = trace_profile_get(filter, error);
    for (guint i = 1; profile && i < profile->nodes->len; i++) {
        const TraceNode *leaf = profile->nodes->pdata[i], *node = leaf;
        while (node->parent && stack_reader_add_caller(reader, node->function_id))
            node = node->parent;
        const int64_t *own = leaf->own.of;
        WeightedStack stack = {0,
                               thread_id,
                               -1,
                               {leaf->calls, own[COST_L1D_MISSES], own[COST_MISSES + CACHE_L2],
                                own[COST_INSTRUCTIONS]}};
        stack_reader_visit_path(reader, &stack);
    }
    return profile;
}

static bool read_allocations(StackReader *reader, const Filter *filter, GError **error)
{
    g_auto(AllocationChoice) choice = {0}, live = {0};
    if (!allocation_choose(&choice, filter, filter_number(filter, "which"), error) ||
        !allocation_choose(&live, filter, WHICH_LIVE, error))
        return false;
    Selection selection = choice.selection;
    selection.from_ns = MIN(selection.from_ns, live.selection.from_ns);
    g_autoptr(Scan) scan = scan_new(filter->capture, &selection);
    for (const AllocationRow *row; !filter_cancelled(filter) && (row = scan_next(scan));) {
        bool is_chosen = allocation_is_chosen(row, &choice);
        /* As in any heap profile, the live blocks include those from before the range. */
        bool is_live = (is_chosen || choice.which == WHICH_ALL) &&
                       span_end_ns(&row->span) >= live.selection.from_ns &&
                       allocation_is_chosen(row, &live);
        WeightedStack stack = {
            row->stack_id,
            row->span.lane,
            -1,
            {is_chosen, is_chosen * row->size_bytes, is_live, is_live * row->size_bytes}};
        if (is_chosen || is_live)
            stack_reader_add(reader, &(Span){row->span.lane, row->span.start_ns, 0}, &stack);
    }
    return true;
}

static bool read_file_io(StackReader *reader, const Filter *filter, GError **error G_GNUC_UNUSED)
{
    g_autoptr(Scan) scan = filter_scan(filter, STREAM_FILE_IO);
    for (const FileIoRow *row; !filter_cancelled(filter) && (row = scan_next(scan));) {
        WeightedStack stack = {
            row->stack_id, row->span.lane, -1, {1, file_io_bytes(row), row->span.duration_ns}};
        if (file_io_counts(filter, row))
            stack_reader_add(reader, &(Span){row->span.lane, row->span.start_ns, 0}, &stack);
    }
    return true;
}

/* Reads the allocations, or else the buffers and images, that were live in the range. */
static bool read_gpu(StackReader *reader, const Filter *filter, bool of_resources)
{
    g_autoptr(Scan) scan = filter_scan(filter, STREAM_GPU_MEMORY);
    for (const GpuMemoryRow *row; !filter_cancelled(filter) && (row = scan_next(scan));) {
        WeightedStack stack = {row->stack_id, row->thread_id, -1, {1, row->size_bytes}};
        if ((row->kind != GPU_MEMORY_ALLOCATION) == of_resources)
            stack_reader_add(reader, &(Span){row->thread_id, row->span.start_ns, 0}, &stack);
    }
    return true;
}

static bool read_gpu_memory(StackReader *reader, const Filter *filter, GError **error G_GNUC_UNUSED)
{
    return read_gpu(reader, filter, false);
}

static bool read_resources(StackReader *reader, const Filter *filter, GError **error G_GNUC_UNUSED)
{
    return read_gpu(reader, filter, true);
}

// clang-format off
const StackSource stack_sources[] = {
    {"samples", STREAM_SAMPLES, "record with a --sample-rate above 0, or with --type summary", false, 0,
     {{"samples", COLUMN_COUNT, "samples"}, {"time", COLUMN_DURATION, "cpu"}}, read_samples},
    {"waits", STREAM_THREAD_STATES, "\"tickscope doctor\" says what recording them needs", false, 1,
     {{"waits", COLUMN_COUNT, "waits"}, {"time", COLUMN_DURATION, "off_cpu"}}, read_waits},
    {"calls", STREAM_CALL_NODES, "record with --type summary, or with --function NAME", true, 1,
     {{"calls", COLUMN_COUNT, "calls"}, {"time", COLUMN_DURATION, "wall"}}, read_calls},
    {"trace", STREAM_TRACES, "record with --type instructions and --function NAME", true, 3,
     {{"calls", COLUMN_COUNT, "calls"}, {"l1d-misses", COLUMN_COUNT, "l1d_misses"},
      {"l2-misses", COLUMN_COUNT, "l2_misses"}, {"instructions", COLUMN_COUNT, "instructions"}}, read_trace},
    {"allocations", STREAM_ALLOCATIONS, "record with --memory", false, 1,
     {{"allocations", COLUMN_COUNT, "alloc_objects"}, {"bytes", COLUMN_BYTES, "alloc_space"},
      {"live-allocations", COLUMN_COUNT, "inuse_objects"}, {"live-bytes", COLUMN_BYTES, "inuse_space"}}, read_allocations},
    {"file-io", STREAM_FILE_IO, "record with --file-io", false, 2,
     {{"calls", COLUMN_COUNT, "calls"}, {"bytes", COLUMN_BYTES, "transferred"},
      {"time", COLUMN_DURATION, "wall"}}, read_file_io},
    {"gpu-memory", STREAM_GPU_MEMORY, "record a Vulkan title with --gpu-memory", false, 1,
     {{"allocations", COLUMN_COUNT, "objects"}, {"bytes", COLUMN_BYTES, "space"}}, read_gpu_memory},
    {"gpu-resources", STREAM_GPU_MEMORY, "record a Vulkan title with --gpu-memory", false, 1,
     {{"resources", COLUMN_COUNT, "objects"}, {"bytes", COLUMN_BYTES, "space"}}, read_resources},
};

static const StackSource untimed_samples =
    {"samples", STREAM_SAMPLES, "", false, 0, {{"samples", COLUMN_COUNT, "samples"}}, read_samples};
// clang-format on

const StackSource *stack_source_choose(const Filter *filter, StackSourceKind usual)
{
    return &stack_sources[filter_text(filter, "source") ? filter_number(filter, "source") : usual];
}

bool stack_source_check(const StackSource *source, const Capture *capture, GError **error)
{
    return capture_row_count(capture, source->stream) > 0 ||
           error_set(error, "the capture has no %s to take stacks from; %s", source->name,
                     source->cure);
}

bool stack_query_init(StackQuery *query, const Filter *filter, const StackSource *source,
                      GError **error)
{
    if (source->stream == STREAM_SAMPLES && !samples_stand_for_time(filter->capture))
        source = &untimed_samples;
    *query = (StackQuery){.filter = filter, .source = source, .weight = source->usual_weight};
    if (source->has_paths && (filter_text(filter, "from") || filter_text(filter, "to")))
        return error_set(error, "calls are added up over the whole capture; leave the range out");
    const char *name = filter_text(filter, "weight");
    g_autoptr(GString) names = g_string_new(NULL);
    for (int i = 0; name && i < WEIGHT_LIMIT && source->weights[i].name; i++) {
        query->weight = i;
        if (g_str_equal(name, source->weights[i].name))
            return true;
        g_string_append_printf(names, "%s%s", i ? ", " : "", source->weights[i].name);
    }
    return !name || error_set(error, "--weight: \"%s\" is not a weight of %s; write one of %s",
                              name, source->name, names->str);
}

bool stack_query_choose_scope(StackQuery *query, GError **error)
{
    return event_scope_choose(query->filter, &query->scope, error) &&
           (!query->scope || !query->source->has_paths ||
            error_set(error, "calls are added up over the whole capture; leave the event out"));
}

const Parameter stack_source_parameters[] = {
    STACK_SOURCE_PARAMETERS, CODE_PARAMETER, EVENT_SCOPE_PARAMETERS, GEOMETRY_PARAMETERS, {0}};

bool stack_query_choose(StackQuery *query, const Filter *filter, GError **error)
{
    StackSourceKind usual = STACKS_OF_SAMPLES;
    for (StackSourceKind kind = STACKS_OF_ALLOCATIONS; kind >= STACKS_OF_CALLS; kind--)
        usual = capture_row_count(filter->capture, stack_sources[kind].stream) > 0 ? kind : usual;
    const StackSource *source = stack_source_choose(filter, usual);
    return stack_source_check(source, filter->capture, error) &&
           stack_query_init(query, filter, source, error) && stack_query_choose_scope(query, error);
}

bool stack_query_adds_up(const StackQuery *query)
{
    if (query->source->stream != STREAM_ALLOCATIONS)
        return !query->source->has_paths && query->source->stream != STREAM_GPU_MEMORY;
    Which which = filter_number(query->filter, "which");
    return query->weight < LIVE_WEIGHTS && (which == WHICH_ALL || which == WHICH_SHORT_LIVED);
}

GArray *sampled_stacks(const Filter *filter, const Span *span)
{
    return stack_query_list(&(StackQuery){filter, &stack_sources[STACKS_OF_SAMPLES], COUNT_WEIGHT,
                                          GROUP_BY_NOTHING, NULL, span, span != NULL},
                            NULL);
}

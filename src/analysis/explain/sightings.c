#include "analysis/explain/sightings.h"

#include "analysis/query/id_map.h"

/* Reading this many takes about a quarter of a second. */
#define ROW_LIMIT 6000000
#define STACK_LIMIT 2000000

/* When something was first and last seen; both are 0 if it never was. */
typedef struct Seen {
    int64_t first_ns;
    int64_t last_ns;
} Seen;

typedef struct Survey {
    const Filter *filter;
    StreamKind stream;
    int64_t first_stack_id;
    int64_t stack_count;
    Seen *stacks;
    GHashTable *numbers; /* of `functions`, by function id; NULL until the stream is read */
    GArray *functions;   /* of Seen */
} Survey;

struct Sightings {
    Survey samples;
    Survey waits;
};

Sightings *sightings_new(const Filter *filter)
{
    Sightings sightings = {{filter, STREAM_SAMPLES}, {filter, STREAM_THREAD_STATES}};
    return g_memdup2(&sightings, sizeof sightings);
}

static void survey_clear(Survey *survey)
{
    g_clear_pointer(&survey->numbers, g_hash_table_unref);
    g_clear_pointer(&survey->functions, g_array_unref);
}

void sightings_free(Sightings *sightings)
{
    survey_clear(&sightings->samples);
    survey_clear(&sightings->waits);
    g_free(sightings);
}

static void widen(Seen *seen, Seen more)
{
    seen->first_ns = seen->last_ns ? MIN(seen->first_ns, more.first_ns) : more.first_ns;
    seen->last_ns = MAX(seen->last_ns, more.last_ns);
}

static bool add_row(const Summary *summary G_GNUC_UNUSED, const void *row, void *context)
{
    Survey *survey = context;
    int64_t stack_id = survey->stream == STREAM_SAMPLES ? ((const SampleRow *)row)->stack_id
                                                        : ((const ThreadStateRow *)row)->stack_id;
    uint64_t index = stack_id - survey->first_stack_id;
    const Span *span = row;
    if (index < (uint64_t)survey->stack_count)
        widen(&survey->stacks[index], (Seen){span->start_ns, span_end_ns(span)});
    return !filter_cancelled(survey->filter);
}

/* A caller has a lower id than its callee, so one pass downwards reaches every caller. */
static void pass_to_functions(Survey *survey)
{
    Capture *capture = survey->filter->capture;
    for (int64_t index = survey->stack_count; index-- > 0;) {
        Seen seen = survey->stacks[index];
        if (!seen.last_ns)
            continue;
        const StackRow *stack = capture_stack(capture, survey->first_stack_id + index);
        if (stack->caller_distance > 0 && stack->caller_distance <= index)
            widen(&survey->stacks[index - stack->caller_distance], seen);
        for (int64_t id = capture_frame(capture, stack->frame_id)->location_id; id > 0;) {
            const LocationRow *location = capture_location(capture, id);
            widen(id_map_element(survey->numbers, survey->functions,
                                 id_key(0, location->function_id)),
                  seen);
            id = location->caller_id < id ? location->caller_id : 0;
        }
    }
}

static void survey_read(Survey *survey, const Span *extent)
{
    Capture *capture = survey->filter->capture;
    survey->numbers = id_map_new(NULL);
    survey->functions = g_array_new(FALSE, TRUE, sizeof(Seen));
    survey->first_stack_id = capture_first_id(capture, STREAM_STACKS);
    survey->stack_count = capture_last_id(capture, STREAM_STACKS) - survey->first_stack_id + 1;
    if (capture_row_count(capture, survey->stream) > ROW_LIMIT || survey->stack_count <= 0 ||
        survey->stack_count > STACK_LIMIT)
        return;
    survey->stacks = g_new0(Seen, survey->stack_count);
    Selection selection = {survey->stream, extent->start_ns, span_end_ns(extent)};
    scan_summaries(capture, &selection, 0, add_row, survey);
    pass_to_functions(survey);
    g_clear_pointer(&survey->stacks, g_free);
}

bool sightings_only_in(Sightings *sightings, StreamKind stream, int64_t function_id,
                       const Span *span, const Span *extent)
{
    if (!sightings)
        return false;
    Survey *survey = stream == STREAM_SAMPLES ? &sightings->samples : &sightings->waits;
    if (!survey->numbers)
        survey_read(survey, extent);
    const Seen *seen = id_map_element(survey->numbers, survey->functions, id_key(0, function_id));
    return seen->last_ns && seen->first_ns >= span->start_ns && seen->last_ns <= span_end_ns(span);
}

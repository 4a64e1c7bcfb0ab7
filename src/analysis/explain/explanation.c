#include "analysis/explain/explanation.h"

#include "analysis/explain/code_traits.h"
#include "analysis/query/id_map.h"
#include "analysis/scheduling/wait.h"
#include "base/duration.h"
#include "store/streams/rows_cgroup.h"

/* A thread gets a core within this time of a throttle's end, or waits for another reason too. */
#define UNTHROTTLE_NS (10 * MILLISECOND_NS)

/* A title may give each event a name of its own. Past this many sites, the running time of a brief
 * event of a new site counts as running, under no event's name. */
#define SITE_LIMIT 4096

#define RECENT_COUNT 64

#define DEPTH_COUNT (CRITICAL_PATH_DEPTH_LIMIT + 2)

/* What the steps of a part have in common. */
typedef struct PartKey {
    int64_t parent;
    int64_t kind;
    int64_t other_thread_id;
    int64_t queue_or_lock_id;
    int64_t function_id;
    int64_t yields;
    const char *operation; /* each text is stored once, so equal ones have one address */
    const char *format;
} PartKey;

/* Reads one thread's samples, at times that only rise. */
typedef struct SampleCursor {
    int64_t thread_id;
    Scan *scan;
    const SampleRow *next;
} SampleCursor;

typedef struct StackFacts {
    bool is_known;
    bool yields;
    int64_t function_id; /* the program's own */
} StackFacts;

/* Running steps that agree in the first three fields are of one part. */
typedef struct RecentPart {
    int64_t parent;
    int64_t site_id;
    int64_t stack_id;
    int number; /* plus one; 0 for an empty entry */
} RecentPart;

typedef struct Builder {
    const Filter *filter;
    Explanation *explanation;
    GHashTable *numbers;       /* each part's index plus one, by its PartKey */
    GHashTable *stack_numbers; /* of the explanation's stacks, by part and stack id */
    GHashTable *fact_numbers;  /* of `facts`, by stack id */
    GArray *facts;
    GStringChunk *texts;
    GHashTable *sites; /* a set of the ids that parts are told apart by */
    bool in_typical;
    int64_t end_ns;          /* of the span that is being walked */
    int latest[DEPTH_COUNT]; /* the part of the last step at each depth */
    SampleCursor samples[DEPTH_COUNT];
    RecentPart recent[RECENT_COUNT]; /* by site id */
} Builder;

static guint hash_key(const void *key)
{
    const PartKey *part = key;
    return ((part->parent * 31 + part->kind) * 31 + part->other_thread_id) * 31 +
           part->function_id * 977 + g_direct_hash(part->format) + g_direct_hash(part->operation);
}

static gboolean keys_are_equal(const void *first, const void *second)
{
    return memcmp(first, second, sizeof(PartKey)) == 0;
}

static StackFacts facts_of(Builder *builder, int64_t stack_id)
{
    StackFacts *facts = id_map_element(builder->fact_numbers, builder->facts, id_key(0, stack_id));
    if (!facts->is_known) {
        facts->is_known = true;
        facts->yields = stack_yields(builder->filter->capture, stack_id);
        wait_function(builder->filter, stack_id, &facts->function_id);
    }
    return *facts;
}

static const char *stored_once(Builder *builder, const char *text)
{
    return text ? g_string_chunk_insert_const(builder->texts, text) : NULL;
}

static int find_part(Builder *builder, const PathStep *step, int parent)
{
    /* A ready thread was preempted at a random place, so its stack does not split parts. */
    StackFacts facts = facts_of(builder, step->state.stack_id);
    bool yields = step->kind == STEP_READY && facts.yields;
    bool is_ready = step->kind == STEP_READY || step->kind == STEP_CORE_TAKEN;
    bool has_place = yields || (!is_ready && step->kind != STEP_FOR_GPU);
    const char *format = capture_site(builder->filter->capture, step->event.site_id)->format;
    PartKey key = {parent,
                   step->kind,
                   step->other_thread_id,
                   step->queue_id
                       ?: wait_reason(&step->state) == REASON_LOCK ? step->state.lock_id
                                                                   : 0,
                   has_place ? facts.function_id : 0,
                   yields,
                   stored_once(builder, step->operation),
                   is_ready ? NULL : stored_once(builder, format)};

    GArray *parts = builder->explanation->parts;
    int number = GPOINTER_TO_INT(g_hash_table_lookup(builder->numbers, &key)) - 1;
    if (number < 0) {
        number = parts->len;
        Part part = {
            .parent = key.parent, .longest = *step, .yields = yields, .has_one_name = true};
        part.longest.span.duration_ns = 0;
        g_array_append_val(parts, part);
        g_hash_table_insert(builder->numbers, g_memdup2(&key, sizeof key),
                            GINT_TO_POINTER(number + 1));
    }
    return number;
}

/* A long frame has millions of steps, and nearly all of them only run. */
static Part *part_for(Builder *builder, const PathStep *step)
{
    int parent = step->depth ? builder->latest[step->depth - 1] : TABLE_ROOT;
    bool only_runs = step->kind == STEP_RUNNING && !step->other_thread_id && !step->queue_id &&
                     !step->operation && !step->state.lock_id;
    RecentPart *recent = &builder->recent[(uint64_t)step->event.site_id % RECENT_COUNT];
    bool is_recent = only_runs && recent->number && recent->parent == parent &&
                     recent->site_id == step->event.site_id &&
                     recent->stack_id == step->state.stack_id;
    int number = is_recent ? recent->number - 1 : find_part(builder, step, parent);
    if (only_runs)
        *recent = (RecentPart){parent, step->event.site_id, step->state.stack_id, number + 1};
    builder->latest[step->depth] = number;
    return &g_array_index(builder->explanation->parts, Part, number);
}

static void add_stack(Builder *builder, const Part *part, int64_t stack_id, int64_t duration_ns)
{
    const Explanation *explanation = builder->explanation;
    int number = part - explanation_part(explanation, 0);
    PartStack *stack =
        id_map_element(builder->stack_numbers, explanation->stacks, id_key(number, stack_id));
    stack->part = number;
    stack->stack_id = stack_id;
    if (builder->in_typical) {
        stack->typical_count += 1.0 / explanation->typical.count;
        stack->typical_ns += duration_ns / explanation->typical.count;
    } else {
        stack->count++;
        stack->duration_ns += duration_ns;
    }
}

static void count_function(Builder *builder, Part *part, int64_t stack_id)
{
    if (!part->samples)
        part->samples = id_map_new(g_free);
    void *key = id_key(0, facts_of(builder, stack_id).function_id);
    SampledFunction *function = g_hash_table_lookup(part->samples, key);
    if (!function) {
        function = g_memdup2(&(SampledFunction){0, stack_id}, sizeof *function);
        g_hash_table_insert(part->samples, key, function);
    }
    function->count++;
    part->sample_count++;
}

static void add_samples(Builder *builder, Part *part, const PathStep *step)
{
    SampleCursor *cursor = &builder->samples[step->depth];
    const Span *span = &step->span;
    if (!cursor->scan || cursor->thread_id != span->lane) {
        Selection selection =
            selection_of_lane(STREAM_SAMPLES, &span->lane, span->start_ns, builder->end_ns);
        scan_free(cursor->scan);
        Scan *scan = scan_new(builder->filter->capture, &selection);
        *cursor = (SampleCursor){span->lane, scan, scan_next(scan)};
    }
    for (; cursor->next && cursor->next->span.start_ns < span_end_ns(span);
         cursor->next = scan_next(cursor->scan)) {
        if (cursor->next->span.start_ns < span->start_ns || !cursor->next->stack_id)
            continue;
        add_stack(builder, part, cursor->next->stack_id, 0);
        if (!builder->in_typical)
            count_function(builder, part, cursor->next->stack_id);
    }
}

/* How much of a ready step is covered by a throttle that ended as the thread's wait did. */
static int64_t throttled_ns(Capture *capture, const PathStep *step)
{
    const Span *ready = &step->state.span;
    int64_t process_id = capture_thread(capture, ready->lane)->process_id;
    if (ready->duration_ns < MILLISECOND_NS || !capture_process(capture, process_id)->is_title ||
        capture_row_count(capture, STREAM_THROTTLES) == 0)
        return 0;
    Selection selection = {STREAM_THROTTLES, span_end_ns(ready) - UNTHROTTLE_NS,
                           span_end_ns(ready)};
    g_autoptr(Scan) scan = scan_new(capture, &selection);
    int64_t longest_ns = 0;
    for (const ThrottleRow *row; (row = scan_next(scan));)
        longest_ns = MAX(longest_ns, row->throttled_ns);
    return MIN((double)longest_ns / ready->duration_ns, 1) * step->span.duration_ns;
}

static bool keeps_its_event(Builder *builder, const PathStep *step)
{
    void *site = id_key(0, step->event.site_id);
    if (step->kind != STEP_RUNNING || g_hash_table_contains(builder->sites, site))
        return true;
    bool is_brief =
        step->event.span.duration_ns < builder->explanation->event.span.duration_ns / SITE_LIMIT;
    return (g_hash_table_size(builder->sites) < SITE_LIMIT || !is_brief) &&
           g_hash_table_add(builder->sites, site);
}

static void add_step(const PathStep *step, void *context)
{
    Builder *builder = context;
    PathStep nameless;
    if (!keeps_its_event(builder, step)) {
        nameless = *step;
        nameless.event = (EventRow){0};
        step = &nameless;
    }
    Part *part = part_for(builder, step);
    if (part_is_sampled(part))
        add_samples(builder, part, step);
    else if (step_is_on_path(step))
        add_stack(builder, part,
                  step->kind != STEP_READY || part->yields ? step->state.stack_id : 0,
                  step->span.duration_ns);
    if (builder->in_typical) {
        part->typical_ns += step->span.duration_ns / builder->explanation->typical.count;
        return;
    }
    const EventRow *held = &part->longest.event;
    const char *types = capture_site(builder->filter->capture, held->site_id)->argument_types;
    bool same_name =
        held->id == step->event.id ||
        (argument_types_are_plain(types) && held->first_argument == step->event.first_argument);
    part->has_one_name &= part->step_count++ == 0 || same_name;
    part->duration_ns += step->span.duration_ns;
    if (step->span.duration_ns > part->longest.span.duration_ns)
        part->longest = *step;
    if (step->kind == STEP_READY)
        part->throttled_ns += throttled_ns(builder->filter->capture, step);
    part->wait_count += step->span.start_ns == step->state.span.start_ns;
}

static void add_span(Builder *builder, const Span *span)
{
    builder->end_ns = span_end_ns(span);
    critical_path_walk(builder->filter, span, add_step, builder);
    for (int depth = 0; depth < DEPTH_COUNT; depth++)
        g_clear_pointer(&builder->samples[depth].scan, scan_free);
}

static void part_clear(void *part)
{
    g_clear_pointer(&((Part *)part)->samples, g_hash_table_unref);
}

Explanation *explanation_new(const Filter *filter, const EventRow *event, const Typical *typical)
{
    Explanation *explanation = g_new(Explanation, 1);
    *explanation = (Explanation){*event, *typical, g_array_new(FALSE, FALSE, sizeof(Part)),
                                 g_array_new(FALSE, TRUE, sizeof(PartStack))};
    g_array_set_clear_func(explanation->parts, part_clear);
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(hash_key, keys_are_equal, g_free, NULL);
    g_autoptr(GHashTable) stack_numbers = id_map_new(NULL);
    g_autoptr(GHashTable) fact_numbers = id_map_new(NULL);
    g_autoptr(GArray) facts = g_array_new(FALSE, TRUE, sizeof(StackFacts));
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1024);
    g_autoptr(GHashTable) sites = id_map_new(NULL);
    Builder builder = {filter,       explanation, numbers, stack_numbers,
                       fact_numbers, facts,       texts,   sites};
    add_span(&builder, &event->span);
    builder.in_typical = true;
    for (int i = 0; i < typical->count; i++)
        add_span(&builder, &typical->spans[i]);
    return explanation;
}

void explanation_free(Explanation *explanation)
{
    if (!explanation)
        return;
    g_array_unref(explanation->parts);
    g_array_unref(explanation->stacks);
    g_free(explanation);
}

int explanation_worst_child(const Explanation *explanation, int parent)
{
    int worst = -1;
    int64_t most_ns = INT64_MIN;
    for (guint i = parent + 1; i < explanation->parts->len; i++) {
        const Part *part = explanation_part(explanation, i);
        if (part->parent == parent && part->duration_ns > 0 &&
            part->duration_ns - part->typical_ns > most_ns) {
            worst = i;
            most_ns = part->duration_ns - part->typical_ns;
        }
    }
    return worst;
}

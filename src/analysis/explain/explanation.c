#include "analysis/explain/explanation.h"

#include "analysis/query/id_map.h"
#include "analysis/scheduling/wait.h"

typedef struct Builder {
    const Filter *filter;
    Explanation *explanation;
    GHashTable *numbers;   /* each part's index plus one, by the part's key */
    GHashTable *functions; /* the id of each stack's own function, plus one */
    GString *key;
    bool in_typical;
    int latest[CRITICAL_PATH_DEPTH_LIMIT + 2]; /* the part of the last step at each depth */
} Builder;

static int64_t own_function(Builder *builder, int64_t stack_id)
{
    int64_t id = GPOINTER_TO_SIZE(g_hash_table_lookup(builder->functions, id_key(0, stack_id))) - 1;
    if (id < 0) {
        wait_function(builder->filter, stack_id, &id);
        g_hash_table_insert(builder->functions, id_key(0, stack_id),
                            GSIZE_TO_POINTER((guint32)id + 1L));
    }
    return id;
}

static Part *part_for(Builder *builder, const PathStep *step)
{
    /* A ready thread was preempted at a random place, so its stack does not split parts. */
    bool is_ready = step->kind == STEP_READY || step->kind == STEP_CORE_TAKEN;
    bool has_place = !is_ready && step->kind != STEP_FOR_GPU;
    int parent = step->depth ? builder->latest[step->depth - 1] : TABLE_ROOT;
    g_string_printf(
        builder->key, "%d %d %ld %ld %ld %s\n%s", parent, step->kind, step->other_thread_id,
        step->queue_id, has_place ? own_function(builder, step->state.stack_id) : 0,
        step->operation ? step->operation : "",
        is_ready ? "" : capture_site(builder->filter->capture, step->event.site_id)->format);

    GArray *parts = builder->explanation->parts;
    int number = GPOINTER_TO_INT(g_hash_table_lookup(builder->numbers, builder->key->str)) - 1;
    if (number < 0) {
        number = parts->len;
        g_array_append_vals(parts, &(Part){.parent = parent, .has_one_name = true}, 1);
        g_hash_table_insert(builder->numbers, g_strdup(builder->key->str),
                            GINT_TO_POINTER(number + 1));
    }
    builder->latest[step->depth] = number;
    return &g_array_index(parts, Part, number);
}

static void add_samples(Builder *builder, Part *part, const Span *span)
{
    Selection selection = selection_of_span(STREAM_SAMPLES, span);
    selection.to_ns--;
    g_autoptr(Scan) scan = scan_new(builder->filter->capture, &selection);
    for (const SampleRow *sample; (sample = scan_next(scan));) {
        if (!sample->stack_id)
            continue;
        if (!part->samples)
            part->samples = id_map_new(g_free);
        void *key = id_key(0, own_function(builder, sample->stack_id));
        SampledFunction *function = g_hash_table_lookup(part->samples, key);
        if (!function) {
            function = g_memdup2(&(SampledFunction){0, sample->stack_id}, sizeof *function);
            g_hash_table_insert(part->samples, key, function);
        }
        function->count++;
        part->sample_count++;
    }
}

static void add_step(const PathStep *step, void *context)
{
    Builder *builder = context;
    Part *part = part_for(builder, step);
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
    if (step->kind == STEP_RUNNING)
        add_samples(builder, part, &step->span);
}

static void part_clear(void *part)
{
    g_clear_pointer(&((Part *)part)->samples, g_hash_table_unref);
}

Explanation *explanation_new(const Filter *filter, const EventRow *event, const Typical *typical)
{
    Explanation *explanation = g_new(Explanation, 1);
    *explanation = (Explanation){*event, *typical, g_array_new(FALSE, FALSE, sizeof(Part))};
    g_array_set_clear_func(explanation->parts, part_clear);
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) functions = id_map_new(NULL);
    g_autoptr(GString) key = g_string_new(NULL);
    Builder builder = {.filter = filter,
                       .explanation = explanation,
                       .numbers = numbers,
                       .functions = functions,
                       .key = key};
    critical_path_walk(filter, &event->span, add_step, &builder);
    builder.in_typical = true;
    for (int i = 0; i < typical->count; i++)
        critical_path_walk(filter, &typical->spans[i], add_step, &builder);
    return explanation;
}

void explanation_free(Explanation *explanation)
{
    if (explanation)
        g_array_unref(explanation->parts);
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

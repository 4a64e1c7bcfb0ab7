#include "analysis/stacks/weighted_stacks.h"

#include "analysis/query/id_map.h"
#include "analysis/query/tally.h"
#include "analysis/stacks/language.h"

#define RECENT_COUNT 4096

typedef struct PathFrame {
    FrameRow frame;
    LocationRow location;
} PathFrame;

struct StackReader {
    const StackQuery *query;
    int64_t end_ns;             /* of the span that is being read */
    GArray *stacks;             /* of WeightedStack */
    GHashTable *groups;         /* of maps from a stack's id to its index in `stacks` */
    guint recent[RECENT_COUNT]; /* such indexes, by a hash; they spare most lookups */

    StackVisitor *visit;
    void *context;
    GArray *entries;
    PathFrame *path; /* what the entries of a path point to */
};

static WeightedStack group_of(const StackQuery *query, const WeightedStack *stack)
{
    bool by_both = query->grouping == GROUP_BY_CORES_THEN_THREADS;
    return (WeightedStack){
        .stack_id = stack->stack_id,
        .thread_id = by_both || query->grouping == GROUP_BY_THREADS ? stack->thread_id : 0,
        .cpu = by_both || query->grouping == GROUP_BY_CORES ? MAX(stack->cpu, -1) : -1};
}

static WeightedStack *find_sum(StackReader *reader, const WeightedStack *key)
{
    GArray *stacks = reader->stacks;
    guint *recent =
        &reader->recent[((uint64_t)key->stack_id + (uint64_t)key->cpu * 977) % RECENT_COUNT];
    WeightedStack *sum =
        *recent < stacks->len ? &g_array_index(stacks, WeightedStack, *recent) : NULL;
    if (sum && sum->stack_id == key->stack_id && sum->thread_id == key->thread_id &&
        sum->cpu == key->cpu)
        return sum;
    guint earlier_count = stacks->len;
    sum = id_map_element(id_map_inner(reader->groups, id_key(key->thread_id, key->cpu)), stacks,
                         GSIZE_TO_POINTER(key->stack_id));
    if (stacks->len > earlier_count)
        *sum = *key;
    *recent = sum - &g_array_index(stacks, WeightedStack, 0);
    return sum;
}

void stack_reader_add(StackReader *reader, const Span *when, const WeightedStack *stack)
{
    EventScope *scope = reader->query->scope;
    if (when->start_ns >= reader->end_ns || (scope && !event_scope_holds(scope, when)))
        return;
    WeightedStack key = group_of(reader->query, stack);
    WeightedStack *sum = find_sum(reader, &key);
    for (int i = 0; i < WEIGHT_LIMIT; i++)
        sum->weights[i] = sum_of(sum->weights[i], MAX(stack->weights[i], 0));
}

bool stack_reader_add_caller(StackReader *reader, int64_t function_id)
{
    const FunctionRow *function = capture_function(reader->query->filter->capture, function_id);
    PathFrame *added = &reader->path[reader->entries->len];
    *added = (PathFrame){{function->id, function->module_id, 0, function->id},
                         {function->id, function->id, function->file_id, function->line, 0}};
    StackEntry entry = {&added->frame, &added->location, false};
    return g_array_append_val(reader->entries, entry)->len < STACK_ENTRY_LIMIT;
}

void stack_reader_visit_path(StackReader *reader, const WeightedStack *stack)
{
    WeightedStack grouped = group_of(reader->query, stack);
    for (int i = 0; i < WEIGHT_LIMIT; i++)
        grouped.weights[i] = MAX(stack->weights[i], 0);
    reader->visit(&grouped, reader->entries, reader->context);
    g_array_set_size(reader->entries, 0);
}

static bool read_span(StackReader *reader, const Span *span, GError **error)
{
    g_autoptr(GArray) thread = id_set_new();
    id_set_add(thread, span->lane);
    Filter narrowed = *reader->query->filter;
    narrowed.from_ns = span->start_ns;
    narrowed.to_ns = reader->end_ns = span_end_ns(span);
    narrowed.thread_ids = span->lane ? thread : narrowed.thread_ids;
    return reader->query->source->read(reader, &narrowed, error);
}

GArray *stack_query_list(const StackQuery *query, GError **error)
{
    g_autoptr(GArray) stacks = g_array_new(FALSE, TRUE, sizeof(WeightedStack));
    g_autoptr(GHashTable) groups = id_map_new((GDestroyNotify)g_hash_table_unref);
    StackReader reader = {.query = query, .end_ns = INT64_MAX, .stacks = stacks, .groups = groups};
    bool is_read = query->spans || query->source->read(&reader, query->filter, error);
    for (size_t i = 0; is_read && i < query->span_count; i++)
        is_read = read_span(&reader, &query->spans[i], error);
    return is_read ? g_steal_pointer(&stacks) : NULL;
}

bool stack_query_visit(const StackQuery *query, StackVisitor *visit, void *context, GError **error)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(StackEntry));
    if (query->source->has_paths) {
        g_autofree PathFrame *path = g_new(PathFrame, STACK_ENTRY_LIMIT);
        StackReader reader = {
            .query = query, .visit = visit, .context = context, .entries = entries, .path = path};
        return query->source->read(&reader, query->filter, error);
    }
    const Options *options = &query->filter->options;
    const char *code = options_find(options, "code") ? options_text(options, "code") : NULL;
    g_autoptr(GArray) stacks = stack_query_list(query, error);
    for (guint i = 0; stacks && i < stacks->len && !filter_cancelled(query->filter); i++) {
        const WeightedStack *stack = &g_array_index(stacks, WeightedStack, i);
        capture_expand_stack(query->filter->capture, stack->stack_id, entries);
        stack_keep_code(query->filter->capture, code, entries);
        visit(stack, entries, context);
    }
    return stacks;
}

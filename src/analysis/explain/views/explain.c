/* Why one event was slow, as a tree whose rows add up to the row above them; and then its causes,
 * each over its leaves. */
#include "analysis/events/event.h"
#include "analysis/explain/cause.h"
#include "analysis/explain/subject.h"
#include "analysis/query/label.h"
#include "analysis/query/view.h"
#include "base/duration.h"
#include "base/each.h"

/* Parts below this share of the event are added up in one row. */
#define LEAST_SHARE 0.02

static const Column columns[] = {
    {"what", "What", COLUMN_TEXT, COLUMN_SHOWN},
    {"duration", "Time", COLUMN_DURATION, COLUMN_SHOWN},
    {"typical", "Typical", COLUMN_DURATION, COLUMN_SHOWN},
    {"kind", "Kind", COLUMN_TEXT, COLUMN_EXTRA},
    {"thread", "Thread", COLUMN_TEXT, COLUMN_EXTRA},
    {"function", "Function", COLUMN_TEXT, COLUMN_EXTRA},
    {"steps", "Steps", COLUMN_COUNT, COLUMN_EXTRA},
    {"start", "Longest at", COLUMN_TIME, COLUMN_EXTRA},
    {"longest", "Longest", COLUMN_DURATION, COLUMN_EXTRA},
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK},
    {"other_thread_id", "Other thread id", COLUMN_ID, COLUMN_LINK},
    {"function_id", "Function id", COLUMN_ID, COLUMN_LINK},
    {"event_id", "Event id", COLUMN_ID, COLUMN_LINK},
    {"hidden_process_id", "Hidden process id", COLUMN_ID, COLUMN_LINK},
};

typedef struct PartList {
    Table *table;
    const Filter *filter;
    const Explanation *explanation;
} PartList;

static int add_part(const PartList *list, int parent_row, const Part *part)
{
    const Filter *filter = list->filter;
    const PathStep *step = &part->longest;
    int64_t function_id;
    const char *function = part_function(filter, part, &function_id);
    return TABLE_ADD_CHILD(
        list->table, parent_row, cell_text(explanation_describe(filter, list->explanation, part)),
        cell_integer(part->duration_ns),
        cell_if(list->explanation->typical.count, cell_integer(part->typical_ns)),
        cell_text(step_kind_name(step->kind)), cell_text(step_lane_label(filter, step)),
        cell_text(function), cell_integer(part->step_count), cell_time(filter, step->span.start_ns),
        cell_integer(step->span.duration_ns), cell_id(step->span.lane),
        cell_id(step->other_thread_id), cell_id(function_id), cell_null(),
        cell_id(step_hidden_process(filter, step)));
}

static int compare_longest_first(const void *first, const void *second)
{
    int64_t a = (*(const Part *const *)first)->duration_ns;
    int64_t b = (*(const Part *const *)second)->duration_ns;
    return COMPARE(b, a);
}

static void add_children(const PartList *list, int parent, int parent_row)
{
    const Explanation *explanation = list->explanation;
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    for (guint i = parent + 1; i < explanation->parts->len; i++) {
        if (explanation_part(explanation, i)->parent == parent)
            g_ptr_array_add(children, (void *)explanation_part(explanation, i));
    }
    g_ptr_array_sort(children, compare_longest_first);

    Part rest = {0};
    for (guint i = 0; i < children->len; i++) {
        const Part *part = children->pdata[i];
        bool is_alone = children->len == 1;
        if (part->duration_ns > 0 &&
            (is_alone || part->duration_ns >= LEAST_SHARE * explanation->event.span.duration_ns)) {
            add_children(list, part - explanation_part(explanation, 0),
                         add_part(list, parent_row, part));
            continue;
        }
        rest.duration_ns += part->duration_ns;
        rest.typical_ns += part->typical_ns;
        rest.step_count += part->step_count;
    }
    /* A wait that is made of nothing but small parts is left as it is. */
    if (rest.duration_ns > 0 && (parent == TABLE_ROOT || parent_row + 1 < list->table->row_count))
        TABLE_ADD_CHILD(list->table, parent_row, cell_text("all else"),
                        cell_integer(rest.duration_ns),
                        cell_if(explanation->typical.count, cell_integer(rest.typical_ns)),
                        cell_text("rest"), cell_null(), cell_null(), cell_integer(rest.step_count));
}

static void add_cause(Table *table, const Causes *causes, const Cause *cause, Sightings *sightings)
{
    const Filter *filter = causes->tree->filter;
    const PathStep *step = &cause->part->longest;
    bool has_typical = causes->explanation->typical.count;
    int64_t function_id = cause_function_id(causes, cause);
    bool is_for_core = !cause_has_path(causes, cause) && step->kind == STEP_READY;
    int row = TABLE_ADD(
        table, cell_text(cause_describe(causes, cause, sightings, true)),
        cell_integer(cause->amount.duration_ns),
        cell_if(has_typical, cell_integer(cause->amount.typical_ns)),
        cell_text(is_for_core ? "core" : "cause"), cell_text(step_lane_label(filter, step)),
        cell_text(function_id ? label_function(filter, function_id) : NULL), cell_null(),
        cell_time(filter, step->span.start_ns), cell_integer(step->span.duration_ns),
        cell_id(step->span.lane), cell_null(), cell_id(function_id), cell_null(),
        cell_id(step_hidden_process(filter, step)));
    g_autoptr(GArray) leaves = cause_leaves(causes, cause);
    FOR_EACH (const Leaf, leaf, leaves)
        TABLE_ADD_CHILD(table, row, cell_text(leaf->words), cell_integer(leaf->amount.duration_ns),
                        cell_if(has_typical, cell_integer(leaf->amount.typical_ns)),
                        cell_text("leaf"));
}

/* Without any stack, the causes would only repeat the parts. */
static void add_causes(Table *table, const Causes *causes)
{
    g_autoptr(Sightings) sightings = sightings_new(causes->tree->filter);
    bool has_stacks = false;
    FOR_EACH (const PartStack, stack, causes->explanation->stacks)
        has_stacks |= stack->stack_id != 0;
    for (guint i = 0; has_stacks && i < causes->list->len; i++)
        add_cause(table, causes, &g_array_index(causes->list, Cause, i), sightings);
}

/* The slowest frame may be one of many in a slow level, which must not hide the hitches. */
static void note_worst_hitch(Table *table, const Filter *filter, const Likes *likes,
                             const EventRow *event)
{
    g_autoptr(GArray) hitches = likes_hitches(likes, filter);
    const EventRow *worst = hitches->len ? &g_array_index(hitches, EventRow, 0) : event;
    if (worst->id != event->id && !filter_text(filter, "event") && !filter_text(filter, "event-id"))
        table_note(table,
                   "Its neighbours are about as slow. The worst hitch is %s, of %s; --event-id %ld "
                   "explains that.",
                   event_full_name(filter, STREAM_EVENTS, worst),
                   duration_format(worst->span.duration_ns).text, worst->id);
}

static Table *run(const Filter *filter, GError **error)
{
    EventRow event;
    if (!subject_choose(filter, &event, error))
        return NULL;
    g_autoptr(Likes) likes = likes_of_event(filter, &event);
    g_autoptr(Causes) causes = causes_new(filter, &event, likes);
    const Explanation *explanation = causes->explanation;
    Typical typical = explanation->typical;

    Table *table = TABLE_NEW(columns);
    const char *thread = label_thread(filter, event.span.lane);
    int root = TABLE_ADD(
        table, cell_text(event.id ? event_full_name(filter, STREAM_EVENTS, &event) : thread),
        cell_integer(event.span.duration_ns),
        cell_if(typical.count, cell_integer(typical.duration_ns)), cell_text("event"),
        cell_text(thread), cell_null(), cell_null(), cell_time(filter, event.span.start_ns),
        cell_integer(event.span.duration_ns), cell_integer(event.span.lane), cell_null(),
        cell_null(), cell_id(event.id));
    add_children(&(PartList){table, filter, explanation}, TABLE_ROOT, root);
    add_causes(table, causes);
    note_worst_hitch(table, filter, likes, &event);
    table_show_if(table, "typical", typical.count > 0);
    if (!event.id)
        table_note(
            table,
            "The title has no frames, so this is its main thread over the whole range; --event, --thread, --from and --to choose.");
    if (!event.id)
        table_note(table, "%s", NO_FRAMES_NOTE);
    else if (event.depth < 0)
        table_note(
            table, "Frames are %s.",
            frame_source_words(frame_source_of(capture_site(filter->capture, event.site_id))));
    if (event.truncated)
        table_note(table, "This event never ended: its thread or the capture did first.");
    explanation_note_gaps(filter, explanation, table);
    return table;
}

const View explain_view = {.name = "explain",
                           .summary = "Why the slowest frame, or another event, took so long",
                           .parameters = PARAMETERS(SUBJECT_PARAMETERS),
                           .run = run};

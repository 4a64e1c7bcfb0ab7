#include "analysis/query/filter.h"

#include "analysis/query/id_map.h"
#include "analysis/query/label.h"
#include "analysis/query/pattern.h"
#include "base/duration.h"
#include "base/error.h"

const Parameter range_parameters[] = {
    {"from", PARAMETER_DURATION, "Start this long after the capture's start"},
    {"to", PARAMETER_DURATION, "End this long after the capture's start"},
    {"process", PARAMETER_LIST, "Add processes to the title: a name, glob, pid or \"all\""},
    {"thread", PARAMETER_LIST, "Only these threads: a name, glob or tid"},
    {0}};

const Parameter filter_parameters[] = {
    {"process-id", PARAMETER_LIST, "Add processes by their process_id"},
    {"thread-id", PARAMETER_LIST, "Only the threads with this thread_id"},
    {"group", PARAMETER_CHOICE, "How samples are grouped", "threads",
     "threads|cores|cores-threads|none"},
    {"sort", PARAMETER_TEXT, "Sort by this column; -column puts the largest first"},
    {"match", PARAMETER_TEXT, "Only the rows that hold this text"},
    {"offset", PARAMETER_INTEGER, "Skip this many rows"},
    {"limit", PARAMETER_INTEGER, "At most this many rows; 0 for all"},
    {0}};

const char *filter_text(const Filter *filter, const char *name)
{
    return options_text(&filter->options, name);
}

int64_t filter_number(const Filter *filter, const char *name)
{
    return options_number(&filter->options, name);
}

static bool check_options(const Filter *filter, GError **error)
{
    g_autoptr(GList) names = g_hash_table_get_keys(filter->options.given);
    for (const GList *name = names; name; name = name->next) {
        if (!options_find(&filter->options, name->data))
            return error_set(error, "this view has no option --%s; add --help to list its own",
                             (char *)name->data);
    }
    return options_check(&filter->options, error);
}

static bool read_range(Filter *filter, GError **error)
{
    int64_t from_ns = filter_number(filter, "from");
    int64_t to_ns = filter_number(filter, "to");
    bool has_end = filter_text(filter, "to");
    if (has_end && to_ns < from_ns)
        return error_set(error, "--to (%s) lies before --from (%s); swap them",
                         duration_format(to_ns).text, duration_format(from_ns).text);
    filter->from_ns = filter->origin_ns + from_ns;
    filter->to_ns =
        has_end ? filter->origin_ns + to_ns : MAX(filter->from_ns, capture_end_ns(filter->capture));
    return true;
}

/* Processes and threads are chosen in the same ways. */
typedef struct Chooser {
    StreamKind kind;
    const char *option;
    const char *id_option;
    const char *cure;
    /* Gives the name and the pid or tid of a row; false if it cannot be chosen. */
    bool (*describe)(const Filter *filter, int64_t id, const char **name, int64_t *number);
} Chooser;

static bool describe_process(const Filter *filter, int64_t id, const char **name, int64_t *number)
{
    const ProcessRow *process = capture_process(filter->capture, id);
    *name = process->name;
    *number = process->pid;
    return process->id;
}

static bool describe_thread(const Filter *filter, int64_t id, const char **name, int64_t *number)
{
    const ThreadRow *thread = capture_thread(filter->capture, id);
    *name = thread->name;
    *number = thread->tid;
    return thread->id && filter_has_process(filter, thread->process_id);
}

static const Chooser process_chooser = {STREAM_PROCESSES, "process", "process-id",
                                        "the view \"processes\" lists those of the capture",
                                        describe_process};
static const Chooser thread_chooser = {
    STREAM_THREADS, "thread", "thread-id",
    "the view \"threads\" lists them, and --process adds those of other processes",
    describe_thread};

static bool choose_matching(const Filter *filter, const Chooser *chooser, const char *pattern,
                            GArray *chosen)
{
    int64_t wanted_number = -1;
    g_ascii_string_to_signed(pattern, 10, 0, INT64_MAX, &wanted_number, NULL);
    g_auto(PatternSearch) search = pattern_search_start(pattern);
    for (int64_t id = 1; id <= capture_last_id(filter->capture, chooser->kind); id++) {
        const char *name;
        int64_t number;
        if (chooser->describe(filter, id, &name, &number))
            pattern_search_offer(&search, number == wanted_number ? pattern : name, id);
    }
    for (guint i = 0; i < search.ids->len; i++)
        id_set_add(chosen, id_set_at(search.ids, i));
    return search.ids->len > 0;
}

static void choose_all(const Filter *filter, const Chooser *chooser, GArray *chosen)
{
    for (int64_t id = 1; id <= capture_last_id(filter->capture, chooser->kind); id++) {
        const char *name;
        int64_t number;
        if (chooser->describe(filter, id, &name, &number))
            id_set_add(chosen, id);
    }
}

static bool choose_by_name(const Filter *filter, const Chooser *chooser, GArray *chosen,
                           GError **error)
{
    const char *list = filter_text(filter, chooser->option);
    /* A name may hold a comma itself. */
    if (!list || choose_matching(filter, chooser, list, chosen))
        return true;
    g_auto(GStrv) patterns = g_strsplit(list, ",", -1);
    for (char **pattern = patterns; *pattern; pattern++) {
        if (choose_matching(filter, chooser, *pattern, chosen))
            continue;
        if (!g_str_equal(*pattern, "all"))
            return error_set(error, "no %s matches \"%s\"; %s", chooser->option, *pattern,
                             chooser->cure);
        choose_all(filter, chooser, chosen);
    }
    return true;
}

static bool choose_by_id(const Filter *filter, const Chooser *chooser, GArray *chosen,
                         GError **error)
{
    const char *list = filter_text(filter, chooser->id_option);
    g_auto(GStrv) items = g_strsplit(list ? list : "", ",", -1);
    for (char **item = items; *item; item++) {
        int64_t id;
        if (!g_ascii_string_to_signed(*item, 10, 1, INT64_MAX, &id, NULL) ||
            !capture_find(filter->capture, chooser->kind, id))
            return error_set(error, "no %s has the id \"%s\"; %s", chooser->option, *item,
                             chooser->cure);
        id_set_add(chosen, id);
    }
    return true;
}

static bool choose_processes(Filter *filter, GError **error)
{
    for (int64_t id = 1; id <= capture_last_id(filter->capture, STREAM_PROCESSES); id++) {
        if (capture_process(filter->capture, id)->is_title)
            id_set_add(filter->process_ids, id);
    }
    /* A damaged capture may have lost its title. */
    if (filter->process_ids->len == 0)
        choose_all(filter, &process_chooser, filter->process_ids);
    if (!choose_by_name(filter, &process_chooser, filter->process_ids, error) ||
        !choose_by_id(filter, &process_chooser, filter->process_ids, error))
        return false;
    for (int64_t id = 1; id <= capture_last_id(filter->capture, STREAM_COUNTER_NAMES); id++) {
        if (filter_has_process(filter, capture_counter_name(filter->capture, id)->process_id))
            id_set_add(filter->counter_ids, id);
    }
    return true;
}

static bool choose_threads(Filter *filter, GError **error)
{
    if (!choose_by_name(filter, &thread_chooser, filter->thread_ids, error) ||
        !choose_by_id(filter, &thread_chooser, filter->thread_ids, error))
        return false;
    bool takes_all = filter->thread_ids->len == 0;
    if (takes_all)
        choose_all(filter, &thread_chooser, filter->thread_ids);
    g_array_append_vals(filter->lane_ids, filter->thread_ids->data, filter->thread_ids->len);
    for (int64_t id = 1; id <= capture_last_id(filter->capture, STREAM_LANES); id++) {
        LaneRow lane = capture_lane(filter->capture, lane_id_of(STREAM_LANES, id));
        if (takes_all ? filter_has_process(filter, lane.process_id)
                      : filter_has_thread(filter, lane.thread_id))
            g_array_append_val(filter->lane_ids, lane.id);
    }
    return true;
}

Filter *filter_new(Capture *capture, const Parameter *parameters, GHashTable *options,
                   const atomic_bool *cancel, GError **error)
{
    g_autoptr(Filter) filter = g_new(Filter, 1);
    *filter = (Filter){.capture = capture,
                       .origin_ns = capture_start_ns(capture),
                       .process_ids = id_set_new(),
                       .thread_ids = id_set_new(),
                       .lane_ids = id_set_new(),
                       .counter_ids = id_set_new(),
                       .visible_rows = id_map_new((GDestroyNotify)g_array_unref),
                       .cancel = cancel,
                       .options = {options ? g_hash_table_ref(options) : options_new(),
                                   {parameters, range_parameters, filter_parameters}},
                       .labels = labels_new()};
    if (!check_options(filter, error) || !read_range(filter, error) ||
        !choose_processes(filter, error) || !choose_threads(filter, error))
        return NULL;
    filter->grouping = filter_number(filter, "group");
    return g_steal_pointer(&filter);
}

void filter_free(Filter *filter)
{
    if (!filter)
        return;
    g_array_unref(filter->process_ids);
    g_array_unref(filter->thread_ids);
    g_array_unref(filter->lane_ids);
    g_array_unref(filter->counter_ids);
    g_hash_table_unref(filter->visible_rows);
    g_hash_table_unref(filter->options.given);
    labels_free(filter->labels);
    g_free(filter);
}

const GArray *filter_visible_rows(const Filter *filter, StreamKind dictionary)
{
    GArray *ids = g_hash_table_lookup(filter->visible_rows, GINT_TO_POINTER(dictionary));
    if (ids)
        return ids;
    g_hash_table_insert(filter->visible_rows, GINT_TO_POINTER(dictionary), ids = id_set_new());
    int owner = schema_find_field(schema_of(dictionary), "process_id");
    for (int64_t id = 1; id <= capture_last_id(filter->capture, dictionary); id++) {
        const Field *row = capture_find(filter->capture, dictionary, id);
        if (row &&
            (owner < 0 || !row[owner].integer || filter_has_process(filter, row[owner].integer)))
            g_array_append_val(ids, id);
    }
    return ids;
}

Selection filter_selection(const Filter *filter, StreamKind kind)
{
    const Schema *schema = schema_of(kind);
    if (!schema->lanes || schema->lane_is_optional)
        return (Selection){.kind = kind, .from_ns = filter->from_ns, .to_ns = filter->to_ns};
    const GArray *lanes = schema->lanes == STREAM_LANES       ? filter->lane_ids
                          : schema->lanes == STREAM_THREADS   ? filter->thread_ids
                          : schema->lanes == STREAM_PROCESSES ? filter->process_ids
                          : schema->lanes == STREAM_COUNTER_NAMES
                              ? filter->counter_ids
                              : filter_visible_rows(filter, schema->lanes);
    return filter_lane_selection(filter, kind, lanes);
}

Scan *filter_scan(const Filter *filter, StreamKind kind)
{
    Selection selection = filter_selection(filter, kind);
    return scan_new(filter->capture, &selection);
}

int64_t filter_overlap_ns(const Filter *filter, const Span *span)
{
    return MAX(0, MIN(span_end_ns(span), filter->to_ns) - MAX(span->start_ns, filter->from_ns));
}

int64_t filter_length_ns(const Filter *filter)
{
    return MAX(0, MIN(filter->to_ns, capture_end_ns(filter->capture)) - filter->from_ns);
}

/* Turns each event of a trace into an item, to be sorted. */
#include "convert/import.h"

#include <math.h>
#include <xxhash.h>

#include "base/error.h"
#include "convert/import_private.h"
#include "convert/trace_reader.h"
#include "store/read/scan.h"

#define EXACT_DIGIT_LIMIT 16

/* In nanoseconds since 1970 these are the years 1973 and 2286. */
#define EPOCH_NS_LOW 1e17
#define EPOCH_NS_HIGH 1e19

typedef void PhaseReader(Import *import, const TraceEvent *event, Item *item);

typedef struct Phase {
    PhaseReader *read;
    ItemKind kind;
    const char *skipped; /* what they are called, if they are not read */
} Phase;

/* From microseconds. A double has too few digits for nanoseconds since 1970. */
static bool read_time(const char *text, int64_t *time_ns)
{
    const char *at = text;
    uint64_t whole_ns = 0;
    while (g_ascii_isdigit(*at) && at - text < EXACT_DIGIT_LIMIT)
        whole_ns = 10 * whole_ns + (*at++ - '0');
    whole_ns *= 1000;
    if (*at == '.') {
        int fraction = 5; /* in tenths of a nanosecond, with a half to round by */
        for (int unit = 1000; g_ascii_isdigit(*++at); unit /= 10)
            fraction += unit * (*at - '0');
        whole_ns += fraction / 10;
    }
    *time_ns = whole_ns;
    if (!*at)
        return at > text + (*text == '.') && whole_ns < TIME_LIMIT_NS;
    char *end;
    double rough_ns = 1000 * g_ascii_strtod(text, &end);
    bool is_time = !*end && fabs(rough_ns) < TIME_LIMIT_NS;
    *time_ns = is_time ? llround(rough_ns) : 0;
    return is_time;
}

static ImportedThread *thread_of(Import *import, const TraceEvent *event)
{
    return import_find_thread(import, event->fields[TRACE_FIELD_PID],
                              event->fields[TRACE_FIELD_TID]);
}

/* NULL if there is none. */
static const char *find_argument(const TraceEvent *event, const char *key)
{
    const GString *arguments = event->arguments;
    for (const char *at = arguments->str; key && at < arguments->str + arguments->len;) {
        TraceArgument argument = trace_next_argument(&at);
        if (g_str_equal(argument.key, key))
            return argument.value;
    }
    return NULL;
}

/* Sets `needs_nesting` at the first begin or end that is out of order, or has the wrong name. */
static void check_edge(ImportedThread *thread, const Item *edge)
{
    if (!thread->open_names)
        thread->open_names = g_array_new(FALSE, FALSE, sizeof edge->group);
    GArray *names = thread->open_names;
    thread->needs_nesting =
        edge->time_ns < thread->latest_edge_ns || names->len == EVENT_DEPTH_LIMIT;
    thread->latest_edge_ns = edge->time_ns;
    if (edge->kind == ITEM_BEGIN) {
        g_array_append_val(names, edge->group);
    } else if (names->len > 0) {
        uint32_t name = g_array_index(names, uint32_t, --names->len);
        thread->needs_nesting |= edge->group && edge->group != name;
    }
}

/* Async events and flows are matched across processes, unless their id is a local one. */
static uint64_t hash_identity(const TraceEvent *event, TraceField extra)
{
    const TraceField identity[] = {TRACE_FIELD_CATEGORY, extra, TRACE_FIELD_ID,
                                   TRACE_FIELD_LOCAL_ID, TRACE_FIELD_PID};
    size_t count = G_N_ELEMENTS(identity) - !*event->fields[TRACE_FIELD_LOCAL_ID];
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash = XXH64(event->fields[identity[i]], strlen(event->fields[identity[i]]), hash);
    return hash;
}

static const char *id_of(const TraceEvent *event)
{
    return event->fields[*event->fields[TRACE_FIELD_ID] ? TRACE_FIELD_ID : TRACE_FIELD_LOCAL_ID];
}

/* Among the spans that begin at `time_ns`, the end is sorted just after those that last `rank_ns`.
 */
static void add_flow_end(Import *import, const TraceEvent *event, const FlowDetails *flow,
                         const char *id, int64_t time_ns, int64_t rank_ns)
{
    const char *name = flow->may_branch ? "" : event->fields[TRACE_FIELD_NAME];
    size_t size_bytes = sizeof *flow + strlen(name) + 1;
    g_autofree FlowDetails *details = g_malloc0(size_bytes);
    *details = *flow;
    details->id = g_ascii_strtoull(id, NULL, g_str_has_prefix(id, "0x") ? 16 : 10);
    strcpy(details->name, name);
    ImportedThread *thread = thread_of(import, event);
    thread->needs_nesting = true;
    sorter_add(import->items, &(Item){.time_ns = time_ns,
                                      .duration_ns = rank_ns,
                                      .lane = thread->row.id,
                                      .kind = ITEM_FLOW_END,
                                      .group = UINT32_MAX,
                                      .details = spill_add(import->details, details, size_bytes)});
}

static void read_flow(Import *import, const TraceEvent *event, Item *item)
{
    char phase = *event->fields[TRACE_FIELD_PHASE];
    FlowDetails flow = {.key = hash_identity(event, TRACE_FIELD_NAME),
                        .role = phase == 's'   ? FLOW_OUT
                                : phase == 't' ? FLOW_STEP
                                               : FLOW_IN,
                        .binds_to_next =
                            phase == 'f' && *event->fields[TRACE_FIELD_BINDING_POINT] != 'e'};
    add_flow_end(import, event, &flow, id_of(event), item->time_ns,
                 flow.binds_to_next ? INT64_MAX : 0);
}

/* The other form of a flow: "bind_id" with "flow_in" or "flow_out", on the event itself. */
static void read_bound_flow(Import *import, const TraceEvent *event, const Item *item)
{
    const char *id = event->fields[TRACE_FIELD_BIND_ID];
    bool comes_in = g_str_equal(event->fields[TRACE_FIELD_FLOW_IN], "true");
    bool goes_out = g_str_equal(event->fields[TRACE_FIELD_FLOW_OUT], "true");
    FlowDetails flow = {.key = XXH64(id, strlen(id), 0),
                        .role = !comes_in  ? FLOW_OUT
                                : goes_out ? FLOW_STEP
                                           : FLOW_IN,
                        .may_branch = true};
    if (comes_in || goes_out)
        add_flow_end(import, event, &flow, id, item->time_ns,
                     item->kind <= ITEM_UNFINISHED_SPAN ? item->duration_ns : 0);
}

static void add_item(Import *import, const TraceEvent *event, ImportedThread *thread, Item *item)
{
    const char *name = event->fields[TRACE_FIELD_NAME];
    const char *detail = item->kind == ITEM_END ? NULL : find_argument(event, import->name_key);
    bool is_edge = item->kind == ITEM_BEGIN || item->kind == ITEM_END;
    item->lane = thread->row.id;
    item->group = is_edge && *name ? g_str_hash(name) | 1U << 31 : 0;
    if (item->kind != ITEM_END) {
        g_autofree char *longer = detail && *detail ? g_strconcat(name, ": ", detail, NULL) : NULL;
        import_name_item(import, longer ? longer : name, item);
        thread->process->event_count++;
    }
    if (event->argument_count > 0)
        item->details = spill_add(import->details, event->arguments->str, event->arguments->len);
    if (is_edge && !thread->needs_nesting)
        check_edge(thread, item);
    sorter_add(is_edge ? import->edges : import->items, item);
    if (*event->fields[TRACE_FIELD_BIND_ID])
        read_bound_flow(import, event, item);
}

static void read_plain(Import *import, const TraceEvent *event, Item *item)
{
    add_item(import, event, thread_of(import, event), item);
}

static void read_complete(Import *import, const TraceEvent *event, Item *item)
{
    /* Chrome leaves the duration out, and Perfetto writes -1, if an event never ended. */
    const char *duration = event->fields[TRACE_FIELD_DURATION];
    if (!*duration || g_str_equal(duration, "-1")) {
        item->kind = ITEM_UNFINISHED_SPAN;
        item->duration_ns = 2 * TIME_LIMIT_NS;
    } else if (!read_time(duration, &item->duration_ns) || item->duration_ns < 0) {
        import_skip(import, "events whose \"dur\" is not a duration");
        return;
    } else {
        import->last_ns = MAX(import->last_ns, item->time_ns + item->duration_ns);
    }
    ImportedThread *thread = thread_of(import, event);
    thread->needs_nesting = true;
    add_item(import, event, thread, item);
}

static void read_async(Import *import, const TraceEvent *event, Item *item)
{
    ImportedProcess *process = import_find_process(import, event->fields[TRACE_FIELD_PID]);
    if (!process->async) {
        process->async = import_add_thread(import, process, process->row.pid, "Async");
        process->async->is_async = process->async->needs_nesting = true;
    }
    item->pair_key = hash_identity(event, TRACE_FIELD_SCOPE);
    add_item(import, event, process->async, item);
}

static void read_counter(Import *import, const TraceEvent *event, Item *item)
{
    const ImportedProcess *process = import_find_process(import, event->fields[TRACE_FIELD_PID]);
    const char *id = id_of(event);
    const GString *arguments = event->arguments;
    if (event->argument_count == 0)
        import_skip(import, "counter values that are not numbers");
    for (const char *at = arguments->str; at < arguments->str + arguments->len;) {
        TraceArgument argument = trace_next_argument(&at);
        const char *key = argument.key, *value = argument.value;
        char *end;
        item->value = g_ascii_strtod(value, &end);
        if (*end || end == value || !isfinite(item->value)) {
            import_skip(import, "counter values that are not numbers");
            continue;
        }
        bool is_sole = event->argument_count == 1 && g_str_equal(key, "value");
        g_autofree char *name = g_strconcat(event->fields[TRACE_FIELD_NAME], *id ? " " : "", id,
                                            is_sole ? "" : " ", is_sole ? "" : key, NULL);
        item->lane = import_find_counter(import, process, name);
        sorter_add(import->items, item);
    }
}

static void read_metadata(Import *import, const TraceEvent *event)
{
    const char *name = find_argument(event, "name");
    if (name && g_str_equal(event->fields[TRACE_FIELD_NAME], "thread_name"))
        thread_of(import, event)->row.name = import_keep_text(import, name);
    else if (name && g_str_equal(event->fields[TRACE_FIELD_NAME], "process_name"))
        import_find_process(import, event->fields[TRACE_FIELD_PID])->row.name =
            import_keep_text(import, name);
    else
        import_skip(import, "metadata events other than names");
}

// clang-format off
#define SKIPPED(things) {.skipped = (things)}
#define FLOW {read_flow, ITEM_FLOW_END, NULL}
#define STEP SKIPPED("async steps (phases T, p)")
#define OBJECT SKIPPED("object events (phases N, O, D)")
#define DUMP SKIPPED("memory dumps (phases v, V)")
static const Phase phases[256] = {
    ['X'] = {read_complete, ITEM_SPAN, NULL},
    ['B'] = {read_plain, ITEM_BEGIN, NULL},  ['E'] = {read_plain, ITEM_END, NULL},
    ['b'] = {read_async, ITEM_BEGIN, NULL},  ['e'] = {read_async, ITEM_END, NULL},
    ['S'] = {read_async, ITEM_BEGIN, NULL},  ['F'] = {read_async, ITEM_END, NULL},
    ['i'] = {read_plain, ITEM_MARKER, NULL}, ['I'] = {read_plain, ITEM_MARKER, NULL},
    ['n'] = {read_plain, ITEM_MARKER, NULL}, ['R'] = {read_plain, ITEM_MARKER, NULL},
    ['C'] = {read_counter, ITEM_COUNTER, NULL},
    ['s'] = FLOW, ['t'] = FLOW, ['f'] = FLOW, ['T'] = STEP, ['p'] = STEP,
    ['N'] = OBJECT, ['O'] = OBJECT, ['D'] = OBJECT, ['v'] = DUMP, ['V'] = DUMP,
    ['P'] = {import_read_sample, ITEM_SAMPLE, NULL},
    ['c'] = SKIPPED("clock syncs (phase c)"),
    ['\0'] = SKIPPED("objects without a \"ph\"")};
// clang-format on

static bool take_event(const TraceEvent *event, void *context, GError **error)
{
    Import *import = context;
    const char *letter = event->fields[TRACE_FIELD_PHASE];
    const Phase *phase = &phases[(guchar)(*letter && letter[1] ? '?' : *letter)];
    Item item = {.kind = phase->kind};
    if (event->is_cut)
        import_skip(import, "ends of texts longer than 4,096 bytes");
    if (event->lacks_arguments)
        import_skip(import, "the arguments past the 1,024th of an event");
    if (g_str_equal(letter, "M")) {
        read_metadata(import, event);
    } else if (!phase->read) {
        import_skip(import, phase->skipped ? phase->skipped : "events of unknown phases");
    } else if (!read_time(event->fields[TRACE_FIELD_TIME], &item.time_ns)) {
        double time = g_ascii_strtod(event->fields[TRACE_FIELD_TIME], NULL);
        import->nanosecond_count += time >= EPOCH_NS_LOW && time < EPOCH_NS_HIGH;
        import_skip(import, "events whose \"ts\" is missing or is not a time");
    } else {
        import->timed_count++;
        import->first_ns = MIN(import->first_ns, item.time_ns);
        import->last_ns = MAX(import->last_ns, item.time_ns);
        phase->read(import, event, &item);
    }
    return (import->threads->len <= LANE_LIMIT && import->processes->len <= LANE_LIMIT &&
            writer_row_count(import->writer, STREAM_COUNTER_NAMES) <= LANE_LIMIT) ||
           error_set(error,
                     "there are over %d threads or counters, which is the limit; split the trace",
                     LANE_LIMIT);
}

static void take_stack_frame(const TraceEvent *frame, void *import)
{
    import_read_stack_frame(import, frame);
}

static void skip_entry(const char *things, void *import)
{
    import_skip(import, things);
}

static int order_edges(const void *first, const void *second, void *unused G_GNUC_UNUSED)
{
    return COMPARE(((const Item *)first)->time_ns, ((const Item *)second)->time_ns);
}

static int order_flow_ends(const void *first, const void *second, void *unused G_GNUC_UNUSED)
{
    const Item *a = first, *b = second;
    return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->group, b->group);
}

/* Spans and the ends of flows come first, lane by lane, and parents before their children. */
static int order_items(const void *first, const void *second, void *unused G_GNUC_UNUSED)
{
    const Item *a = first, *b = second;
    int order = COMPARE(MAX(a->kind, ITEM_FLOW_END), MAX(b->kind, ITEM_FLOW_END)) ?: COMPARE(a->lane, b->lane) ?: COMPARE(a->time_ns, b->time_ns);
    if (order || a->kind > ITEM_FLOW_END)
        return order;
    return COMPARE(b->duration_ns, a->duration_ns) ?: COMPARE(a->group, b->group);
}

static void name_skipped(const Import *import, Builder *builder)
{
    g_autoptr(GList) kinds =
        g_list_sort(g_hash_table_get_keys(import->skipped), (GCompareFunc)strcmp);
    for (const GList *kind = kinds; kind; kind = kind->next) {
        gsize count = GPOINTER_TO_SIZE(g_hash_table_lookup(import->skipped, kind->data));
        builder_warn(builder, "The import skipped %s: %zu.", (char *)kind->data, count);
    }
    if (import->crossed_count > 0)
        builder_warn(
            builder,
            "Ends (phase E) that name an outer event ended that one, and left the innermost open: %ld.",
            import->crossed_count);
    if (import->misnamed_count > 0)
        builder_warn(builder,
                     "Ends (phase E) whose name no open event has ended the innermost: %ld.",
                     import->misnamed_count);
}

static bool convert(Import *import, Builder *builder, const char *path, GError **error)
{
    if (!trace_read(path, &(TraceVisitor){take_event, take_stack_frame, skip_entry, import},
                    error) ||
        !spill_seal(import->details, error))
        return false;
    import_gather_samples(import);
    if (import->nanosecond_count > import->timed_count)
        return error_set(
            error,
            "%s has times that look like nanoseconds since 1970, but \"ts\" and \"dur\" are in microseconds; divide them by 1,000",
            path);
    if (import->processes->len == 0 || import->first_ns > import->last_ns)
        return error_set(
            error,
            "%s has no event with a \"ts\" and a \"ph\" that can be imported; check what wrote it",
            path);
    import->shift_ns = MAX(-import->first_ns, 0);
    g_autofree char *name = g_path_get_basename(path);
    builder->start_ns = import->first_ns + import->shift_ns;
    builder_describe(builder, "timing");
    writer_add_metadata(import->writer, "command", "imported from %s", name);
    writer_add_metadata(import->writer, "end", "%ld", import->last_ns + import->shift_ns);
    if (!import_pair(import, error) || !import_nest(import, error) ||
        !import_join_flows(import, error))
        return false;
    import_write_sample_period(import);
    import_names_write(import);
    return true;
}

bool import_chrome(const char *path, const char *name_key, Builder *builder, GError **error)
{
    g_autoptr(Sorter) edges = sorter_new(order_edges, error);
    g_autoptr(Sorter) items = edges ? sorter_new(order_items, error) : NULL;
    g_autoptr(Sorter) flows = items ? sorter_new(order_flow_ends, error) : NULL;
    g_autoptr(Spill) details = flows ? spill_new(error) : NULL;
    if (!details)
        return false;
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    Import import = {.writer = builder->writer,
                     .name_key = name_key,
                     .edges = edges,
                     .items = items,
                     .flows = flows,
                     .details = details,
                     .first_ns = INT64_MAX,
                     .last_ns = INT64_MIN,
                     .skipped = counts};
    import_names_start(&import);
    import_samples_start(&import);
    bool converted = convert(&import, builder, path, error);
    name_skipped(&import, builder);
    import_samples_clear(&import);
    import_names_clear(&import);
    return converted;
}

#include <math.h>
#include <xxhash.h>
#include <yajl/yajl_gen.h>

#include "analysis/events/argument.h"
#include "analysis/events/event.h"
#include "analysis/query/label.h"
#include "base/error.h"
#include "convert/export.h"
#include "convert/export_tables.h"
#include "convert/spill.h"

/* Above any that Linux gives. */
#define FIRST_MADE_TID 10000000

typedef struct Trace {
    Capture *capture;
    yajl_gen json;
    Spill *arguments; /* each is its ValueType in a byte, and then its key and its value as texts */
    GArray *places;   /* of ArgumentPlace, by owner */
} Trace;

typedef struct ArgumentPlace {
    int64_t owner_key;
    uint32_t place;
} ArgumentPlace;

/* An event's id; for a marker, a negative hash. */
static int64_t key_of(ArgumentOwner owner)
{
    return owner.event_id ?: (int64_t)XXH64(&owner, sizeof owner, 0) | INT64_MIN;
}

static void print(void *out, const char *text, size_t size_bytes)
{
    fwrite_unlocked(text, 1, size_bytes, out);
}

static void add_text(const Trace *trace, const char *text)
{
    g_autofree char *mended = g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    text = mended ? mended : text;
    yajl_gen_string(trace->json, (const unsigned char *)text, strlen(text));
}

/* Microseconds, with every nanosecond kept. */
static void add_time(const Trace *trace, const char *key, int64_t time_ns)
{
    char text[32];
    add_text(trace, key);
    yajl_gen_number(trace->json, text,
                    snprintf(text, sizeof text, "%ld.%03ld", time_ns / 1000, time_ns % 1000));
}

/* `thread` may be NULL. */
static void open_event(const Trace *trace, const char *phase, const char *name, int64_t process_id,
                       const ThreadRow *thread)
{
    int64_t pid = capture_process(trace->capture, process_id)->pid;
    yajl_gen_map_open(trace->json);
    add_text(trace, "ph");
    add_text(trace, phase);
    add_text(trace, "name");
    add_text(trace, name);
    add_text(trace, "pid");
    yajl_gen_integer(trace->json, pid);
    add_text(trace, "tid");
    yajl_gen_integer(trace->json, thread ? thread->tid : pid);
}

static void open_argument(const Trace *trace, const char *key)
{
    add_text(trace, "args");
    yajl_gen_map_open(trace->json);
    add_text(trace, key);
}

static void add_name(const Trace *trace, int64_t process_id, const ThreadRow *thread)
{
    open_event(trace, "M", thread ? "thread_name" : "process_name", process_id, thread);
    open_argument(trace, "name");
    add_text(trace, thread       ? thread->name
                    : process_id ? capture_process(trace->capture, process_id)->name
                                 : "Machine");
    yajl_gen_map_close(trace->json);
    yajl_gen_map_close(trace->json);
}

static int order_places(const void *first, const void *second)
{
    return COMPARE(((const ArgumentPlace *)first)->owner_key,
                   ((const ArgumentPlace *)second)->owner_key);
}

/* Arguments are stored apart from their events, and in another order. */
static bool gather_arguments(const Trace *trace, const Filter *filter, GError **error)
{
    g_autoptr(GString) value = g_string_new(NULL);
    g_autoptr(GString) entry = g_string_new(NULL);
    g_autoptr(Scan) scan = scan_new(
        trace->capture, &(Selection){.kind = STREAM_EVENT_ARGUMENTS, .to_ns = filter->to_ns});
    for (const EventArgumentRow *argument; (argument = scan_next(scan));) {
        argument_text(argument, value);
        bool is_real = argument->type == VALUE_REAL;
        if (is_real && g_ascii_strtod(value->str, NULL) != argument->real)
            g_string_printf(value, "%.17g", argument->real);
        if (is_real && isfinite(argument->real) && !strpbrk(value->str, ".e"))
            g_string_append(value, ".0");
        g_string_printf(entry, "%c%s%c%s",
                        is_real && !isfinite(argument->real) ? VALUE_TEXT : (int)argument->type,
                        argument->key, 0, value->str);
        ArgumentOwner owner = {argument->span, argument->event_id, argument->marker_rank};
        ArgumentPlace place = {key_of(owner),
                               spill_add(trace->arguments, entry->str, entry->len + 1)};
        g_array_append_val(trace->places, place);
    }
    g_array_sort(trace->places, order_places);
    return spill_seal(trace->arguments, error);
}

/* A key that an event has again is numbered: "text", "text (2)". */
static void add_arguments(const Trace *trace, int64_t owner_key)
{
    const ArgumentPlace *places = (const ArgumentPlace *)trace->places->data;
    guint at;
    if (!g_array_binary_search(trace->places, &(ArgumentPlace){owner_key, 0}, order_places, &at))
        return;
    while (at > 0 && places[at - 1].owner_key == owner_key)
        at--;
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    add_text(trace, "args");
    yajl_gen_map_open(trace->json);
    for (; at < trace->places->len && places[at].owner_key == owner_key; at++) {
        const char *entry = spill_at(trace->arguments, places[at].place, NULL);
        const char *key = entry + 1, *value = strchr(key, 0) + 1;
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, key)) + 1;
        g_hash_table_insert(counts, (void *)key, GUINT_TO_POINTER(count));
        g_autofree char *numbered = count > 1 ? g_strdup_printf("%s (%u)", key, count) : NULL;
        add_text(trace, numbered ? numbered : key);
        if (*entry == VALUE_TEXT)
            add_text(trace, value);
        else
            yajl_gen_number(trace->json, value, strlen(value));
    }
    yajl_gen_map_close(trace->json);
}

/* The format has only threads, so any other lane poses as one. */
static ThreadRow thread_for_lane(const Trace *trace, int64_t lane_id)
{
    if (lane_dictionary(lane_id) == STREAM_THREADS)
        return *capture_thread(trace->capture, lane_id);
    LaneRow lane = capture_lane(trace->capture, lane_id);
    return (ThreadRow){
        .id = lane.id, .process_id = lane.process_id, .tid = lane.id, .name = lane.name};
}

static void add_flow_end(const Trace *trace, const LinkRow *link, bool is_in)
{
    ThreadRow thread = thread_for_lane(trace, is_in ? link->to_lane_id : link->from_lane_id);
    open_event(trace, is_in ? "f" : "s", link->name && *link->name ? link->name : "flow",
               thread.process_id, &thread);
    add_time(trace, "ts", is_in ? span_end_ns(&link->span) : link->span.start_ns);
    add_text(trace, "cat");
    add_text(trace, "flow");
    add_text(trace, "id");
    yajl_gen_integer(trace->json, link->id);
    if (is_in) {
        add_text(trace, "bp");
        add_text(trace, "e");
    }
    yajl_gen_map_close(trace->json);
}

static void add_flows(const Trace *trace, const Filter *filter)
{
    g_autoptr(Scan) scan = filter_scan(filter, STREAM_LINKS);
    for (const LinkRow *link; (link = scan_next(scan));) {
        if (link->kind == LINK_FLOW && id_set_has(filter->lane_ids, link->from_lane_id) &&
            id_set_has(filter->lane_ids, link->to_lane_id)) {
            add_flow_end(trace, link, false);
            add_flow_end(trace, link, true);
        }
    }
}

static void add_events(const Trace *trace, const Filter *filter)
{
    g_autoptr(GString) name = g_string_new(NULL);
    g_autoptr(GArray) named = g_array_copy(filter->thread_ids);
    g_autoptr(Scan) scan = filter_scan(filter, STREAM_EVENTS);
    for (const EventRow *event; (event = scan_next(scan));) {
        ThreadRow thread = thread_for_lane(trace, event->span.lane);
        if (!id_set_has(named, thread.id)) {
            add_name(trace, thread.process_id, &thread);
            id_set_add(named, thread.id);
        }
        open_event(trace, "X", event_name(trace->capture, event, name), thread.process_id, &thread);
        add_time(trace, "ts", event->span.start_ns);
        add_time(trace, "dur", event->span.duration_ns);
        /* The time on a core is no argument, since speedscope tells events apart by those. */
        if (event_stall_ns(event) > 0)
            add_time(trace, "tdur", event->span.duration_ns - event_stall_ns(event));
        add_arguments(trace, event->id);
        yajl_gen_map_close(trace->json);
    }
}

/* Calls need not nest with events, so each thread's get a thread of their own. */
static void add_calls(const Trace *trace, const Filter *filter)
{
    g_autoptr(GArray) named = id_set_new();
    g_autoptr(Scan) scan = filter_scan(filter, STREAM_CALLS);
    for (const CallRow *call; (call = scan_next(scan));) {
        ThreadRow twin = *capture_thread(trace->capture, call->span.lane);
        twin.tid = FIRST_MADE_TID + twin.id;
        if (!id_set_has(named, twin.id)) {
            twin.name = label_printf(filter, "%s: functions", label_thread(filter, twin.id));
            add_name(trace, twin.process_id, &twin);
            id_set_add(named, twin.id);
        }
        open_event(trace, "X", capture_function(trace->capture, call->function_id)->name,
                   twin.process_id, &twin);
        add_time(trace, "ts", call->span.start_ns);
        add_time(trace, "dur", call->span.duration_ns);
        yajl_gen_map_close(trace->json);
    }
}

static void add_markers(const Trace *trace, const Filter *filter)
{
    g_autoptr(GString) name = g_string_new(NULL);
    g_autoptr(GHashTable) latest = argument_latest_markers_new();
    g_autoptr(Scan) scan = filter_scan(filter, STREAM_MARKERS);
    for (const MarkerRow *marker; (marker = scan_next(scan));) {
        const ThreadRow *thread = capture_thread(trace->capture, marker->span.lane);
        open_event(trace, "i", marker_name(trace->capture, marker, name), thread->process_id,
                   thread);
        add_time(trace, "ts", marker->span.start_ns);
        add_text(trace, "s");
        add_text(trace, "t");
        add_arguments(trace, key_of(argument_owner_of_marker(latest, marker)));
        yajl_gen_map_close(trace->json);
    }
}

/* JSON has no way to write a value that is not finite. */
static void add_counters(const Trace *trace, const Filter *filter)
{
    bool is_machine_named = false;
    Selection selection = filter_lane_selection(filter, STREAM_COUNTERS,
                                                filter_visible_rows(filter, STREAM_COUNTER_NAMES));
    g_autoptr(Scan) scan = scan_new(trace->capture, &selection);
    for (const CounterRow *point; (point = scan_next(scan));) {
        if (!isfinite(point->value))
            continue;
        const CounterNameRow *counter = capture_counter_name(trace->capture, point->span.lane);
        if (!counter->process_id && !is_machine_named) {
            add_name(trace, 0, NULL);
            is_machine_named = true;
        }
        open_event(trace, "C", counter->name, counter->process_id, NULL);
        add_time(trace, "ts", point->span.start_ns);
        open_argument(trace, "value");
        yajl_gen_double(trace->json, point->value);
        yajl_gen_map_close(trace->json);
        yajl_gen_map_close(trace->json);
    }
}

/* These do not nest with a thread's events, so each goes out as an async pair, on a track that its
 * id names. The columns are: process_id, name, start, duration, id and one argument. */
static const struct {
    const char *category;
    const char *sql;
} async_kinds[] = {
    {"file",
     "SELECT process_id, op || ' ' || ifnull(path, ''), start, duration, NULL, bytes FROM file_io"},
    {"fiber",
     "SELECT process_id, name, start, duration, 'fiber ' || process_id || ' ' || fiber, tid FROM fiber_runs"},
    {"gpu", "SELECT process_id, queue, start, duration, 'work ' || work_id, work_id FROM gpu_work"},
    {"gpu", "SELECT process_id, name, start, duration, 'work ' || work_id, depth FROM gpu_events"},
};

static const char *text_at(sqlite3_stmt *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text ? text : "";
}

static void add_async_edge(const Trace *trace, const char *category, sqlite3_stmt *row,
                           const char *id, bool is_end)
{
    open_event(trace, is_end ? "e" : "b", text_at(row, 1), sqlite3_column_int64(row, 0), NULL);
    add_time(trace, "ts", sqlite3_column_int64(row, 2) + is_end * sqlite3_column_int64(row, 3));
    add_text(trace, "cat");
    add_text(trace, category);
    add_text(trace, "id");
    add_text(trace, id);
    if (!is_end) {
        open_argument(trace, sqlite3_column_name(row, 5));
        yajl_gen_integer(trace->json, sqlite3_column_int64(row, 5));
        yajl_gen_map_close(trace->json);
    }
    yajl_gen_map_close(trace->json);
}

static bool add_async(const Trace *trace, const Filter *filter, GError **error)
{
    g_autoptr(sqlite3) connection = export_tables_open(filter, error);
    for (size_t kind = 0; connection && kind < G_N_ELEMENTS(async_kinds); kind++) {
        g_autoptr(sqlite3_stmt) row = NULL;
        if (sqlite3_prepare_v2(connection, async_kinds[kind].sql, -1, &row, NULL))
            return error_set(error, "cannot read the capture: %s", sqlite3_errmsg(connection));
        for (int64_t number = 1; sqlite3_step(row) == SQLITE_ROW; number++) {
            g_autofree char *id =
                *text_at(row, 4) ? g_strdup(text_at(row, 4)) : g_strdup_printf("%ld", number);
            add_async_edge(trace, async_kinds[kind].category, row, id, false);
            add_async_edge(trace, async_kinds[kind].category, row, id, true);
        }
    }
    return connection;
}

bool export_chrome(const Filter *filter, FILE *out, GError **error)
{
    g_autoptr(Spill) arguments = spill_new(error);
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(ArgumentPlace));
    Trace trace = {filter->capture, NULL, arguments, places};
    if (!arguments || !gather_arguments(&trace, filter, error))
        return false;
    trace.json = yajl_gen_alloc(NULL);
    yajl_gen_config(trace.json, yajl_gen_print_callback, print, out);
    yajl_gen_map_open(trace.json);
    add_text(&trace, "traceEvents");
    yajl_gen_array_open(trace.json);
    for (guint i = 0; i < filter->process_ids->len; i++)
        add_name(&trace, id_set_at(filter->process_ids, i), NULL);
    for (guint i = 0; i < filter->thread_ids->len; i++) {
        const ThreadRow *thread = capture_thread(trace.capture, id_set_at(filter->thread_ids, i));
        add_name(&trace, thread->process_id, thread);
    }
    add_events(&trace, filter);
    add_flows(&trace, filter);
    add_calls(&trace, filter);
    add_markers(&trace, filter);
    add_counters(&trace, filter);
    bool written = add_async(&trace, filter, error);
    yajl_gen_array_close(trace.json);
    yajl_gen_map_close(trace.json);
    yajl_gen_free(trace.json);
    fputc('\n', out);
    return written;
}

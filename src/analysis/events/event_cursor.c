#include "analysis/events/event_cursor.h"

#include "analysis/events/fiber.h"
#include "analysis/query/id_map.h"

/* One scan serves the moments up to this far ahead, or until this many events. */
#define WINDOW_NS 20000000
#define WINDOW_EVENT_COUNT 4096

/* A stretch of time, up to the next stretch's start, in which one event is the innermost. */
typedef struct Stretch {
    int64_t start_ns;
    const char *format;
} Stretch;

typedef struct Window {
    GArray *stretches;
    int64_t end_ns;
    guint latest; /* the stretch of the last answer */
} Window;

struct EventCursor {
    Capture *capture;
    GHashTable *formats;
    GHashTable *places; /* of each thread's window */
    GArray *windows;
};

static const char no_event[] = "[no event]";

EventCursor *event_cursor_new(Capture *capture)
{
    EventCursor *cursor = g_new(EventCursor, 1);
    *cursor = (EventCursor){capture, g_hash_table_new(g_str_hash, g_str_equal), id_map_new(NULL),
                            g_array_new(FALSE, TRUE, sizeof(Window))};
    return cursor;
}

void event_cursor_free(EventCursor *cursor)
{
    for (guint i = 0; i < cursor->windows->len; i++)
        g_array_unref(g_array_index(cursor->windows, Window, i).stretches);
    g_array_unref(cursor->windows);
    g_hash_table_unref(cursor->places);
    g_hash_table_unref(cursor->formats);
    g_free(cursor);
}

static const char *format_of(EventCursor *cursor, const EventRow *event)
{
    const char *format = capture_site(cursor->capture, event->site_id)->format;
    const char *first = g_hash_table_lookup(cursor->formats, format);
    if (!first)
        g_hash_table_add(cursor->formats, (void *)format);
    return first ? first : format;
}

/* `open` has the ends and formats of the events that are open, outermost first. */
static void close_until(Window *window, GArray *open, int64_t time_ns)
{
    const Stretch *ends = (const Stretch *)open->data;
    for (; open->len > 0 && ends[open->len - 1].start_ns <= time_ns; open->len--) {
        Stretch after = {ends[open->len - 1].start_ns,
                         open->len > 1 ? ends[open->len - 2].format : no_event};
        g_array_append_val(window->stretches, after);
    }
}

static void fill(EventCursor *cursor, Window *window, int64_t lane_id, int64_t time_ns)
{
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(Stretch));
    window->end_ns = time_ns + WINDOW_NS;
    window->latest = 0;
    g_array_set_size(window->stretches, 0);
    g_array_append_vals(window->stretches, &(Stretch){time_ns, no_event}, 1);
    Selection selection = {STREAM_EVENTS, time_ns, window->end_ns, &lane_id, 1, 0};
    g_autoptr(Scan) scan = scan_new(cursor->capture, &selection);
    for (const EventRow *event; (event = scan_next(scan));) {
        if (window->stretches->len > WINDOW_EVENT_COUNT && event->span.start_ns > time_ns) {
            window->end_ns = event->span.start_ns;
            break;
        }
        close_until(window, open, event->span.start_ns);
        Stretch inside = {MAX(event->span.start_ns, time_ns), format_of(cursor, event)};
        g_array_append_val(window->stretches, inside);
        g_array_append_vals(open, &(Stretch){span_end_ns(&event->span), inside.format}, 1);
    }
    close_until(window, open, window->end_ns);
}

static const char *format_on_lane(EventCursor *cursor, int64_t lane_id, int64_t time_ns)
{
    Window *window = id_map_element(cursor->places, cursor->windows, id_key(0, lane_id));
    if (!window->stretches)
        window->stretches = g_array_new(FALSE, FALSE, sizeof(Stretch));
    if (time_ns >= window->end_ns ||
        time_ns < g_array_index(window->stretches, Stretch, 0).start_ns)
        fill(cursor, window, lane_id, time_ns);
    const Stretch *stretches = (const Stretch *)window->stretches->data;
    while (stretches[window->latest].start_ns > time_ns)
        window->latest--;
    while (window->latest + 1 < window->stretches->len &&
           stretches[window->latest + 1].start_ns <= time_ns)
        window->latest++;
    return stretches[window->latest].format;
}

const char *event_cursor_format(EventCursor *cursor, int64_t thread_id, int64_t time_ns)
{
    int64_t lane_id = lane_at(cursor->capture, thread_id, time_ns);
    const char *format = format_on_lane(cursor, lane_id, time_ns);
    return format == no_event && lane_id != thread_id ? format_on_lane(cursor, thread_id, time_ns)
                                                      : format;
}

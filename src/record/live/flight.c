#include "record/live/flight.h"

#include "base/duration.h"
#include "base/error.h"
#include "record/live/feed.h"
#include "record/live/trigger.h"
#include "record/output.h"
#include "record/signals.h"
#include "record/stacks.h"
#include "store/ring.h"

/* A stretch goes on past its cause for this long, but for no more than a quarter of its length. */
#define AFTERMATH_NS (500 * MILLISECOND_NS)

/* A save waits this long for late rows, and then at most this long for the names of its frames. */
#define SETTLING_NS (200 * MILLISECOND_NS)
#define NAMING_LIMIT_NS (20 * SECOND_NS)

/* The ring holds this much more than a stretch, which is saved only at a checkpoint after its end.
 */
#define SLACK_NS (3 * SECOND_NS)

typedef struct Save {
    const RecordOptions *options;
    GPtrArray *snapshot;
    char *path;
    int64_t from_ns;
    int64_t to_ns;
    GError *failure;
} Save;

struct Flight {
    Session *session;
    Ring *ring;
    Trigger *trigger;
    GThread *saver;
    int64_t cause_row_id;
    int64_t stretch_end_ns; /* of the stretch that is to be saved next; or 0 */
    int64_t armed_ns;       /* what ran over before this is in a stretch already */
    int stretch_count;
    bool was_roomy; /* the ring, after the last checkpoint */
};

Flight *flight_new(Session *session, const LiveSites *sites, GError **error)
{
    const RecordOptions *options = session->options;
    Trigger *trigger = options->triggers ? trigger_new(options->triggers, error) : NULL;
    if (options->triggers && !trigger)
        return NULL;
    if (trigger)
        trigger_watch(trigger, session->writer, sites);
    Flight *flight = g_new(Flight, 1);
    *flight = (Flight){.session = session,
                       .trigger = trigger,
                       .cause_row_id = writer_new_id(session->writer, STREAM_METADATA)};
    if (options->ring_ns)
        flight->ring =
            ring_new(session->writer, options->ring_ns + SLACK_NS, options->ring_memory_bytes);
    return flight;
}

static void *write_save(void *data)
{
    Save *save = data;
    Output output;
    if (output_open(&output, save->path, &save->failure) &&
        ring_save(save->snapshot, save->from_ns, save->to_ns, output.fd, &save->failure) &&
        output_publish(&output, &save->failure)) {
        feed_tell(save->options, FEED_SAVED, save->from_ns, save->to_ns, save->path);
        if (!save->options->quiet)
            say("wrote %s: %s", save->path, duration_format(save->to_ns - save->from_ns).text);
    }
    output_close(&output);
    GError *failure = save->failure;
    g_ptr_array_unref(save->snapshot);
    g_free(save->path);
    g_free(save);
    return failure;
}

static void await_saver(Flight *flight)
{
    GError *failure = flight->saver ? g_thread_join(g_steal_pointer(&flight->saver)) : NULL;
    if (failure && !flight->session->failure)
        flight->session->failure = failure;
    else
        g_clear_error(&failure);
}

void flight_free(Flight *flight)
{
    if (!flight)
        return;
    await_saver(flight);
    ring_free(flight->ring);
    trigger_free(flight->trigger);
    g_free(flight);
}

/* The first has the name that was given; then game.tks becomes game-2.tks, and so on. */
static char *stretch_path(const char *path, int number)
{
    int stem_length = strlen(path) - (g_str_has_suffix(path, ".tks") ? strlen(".tks") : 0);
    return number == 1
               ? g_strdup(path)
               : g_strdup_printf("%.*s-%d%s", stem_length, path, number, path + stem_length);
}

/* On a thread of its own, since the recording goes on. */
static void start_save(Flight *flight, int64_t to_ns)
{
    Session *session = flight->session;
    const RecordOptions *options = session->options;
    int64_t wanted_ns = MAX(to_ns - options->ring_ns, session->start_ns);
    int64_t from_ns = CLAMP(ring_whole_since_ns(flight->ring), wanted_ns, to_ns);
    if (from_ns > wanted_ns && options->ring_ns < ENDLESS_RING_NS)
        say("the ring had room for only %s; raise --ring-memory",
            duration_format(to_ns - from_ns).text);
    await_saver(flight);
    Save save = {options,
                 ring_snapshot(flight->ring, session->lenders.head, clock_now_ns()),
                 stretch_path(session->path, ++flight->stretch_count),
                 from_ns,
                 to_ns,
                 NULL};
    flight->saver = g_thread_new("save", write_save, g_memdup2(&save, sizeof save));
    flight->stretch_end_ns = 0;
}

static void note_cause(Flight *flight, const char *cause)
{
    writer_add(flight->session->writer, STREAM_METADATA,
               &(MetadataRow){flight->cause_row_id, "trigger", cause});
}

static void begin_stretch(Flight *flight, const char *cause, int64_t end_ns)
{
    flight->armed_ns = flight->stretch_end_ns = end_ns;
    note_cause(flight, cause);
    feed_tell(flight->session->options, FEED_TRIGGERED, end_ns, end_ns, cause);
    if (!flight->session->options->quiet)
        say("%s", cause);
}

static bool is_last(const Flight *flight)
{
    return flight->stretch_count >= flight->session->options->rearm_count;
}

bool flight_is_due(const Flight *flight, int64_t reach_ns)
{
    int64_t settled_ns = flight->stretch_end_ns + SETTLING_NS;
    if (!flight->stretch_end_ns || is_last(flight) || reach_ns < settled_ns)
        return false;
    /* Names can be supplied later, and rows cannot. */
    return stacks_unnamed_since_ns(flight->session->stacks) > settled_ns + SETTLING_NS ||
           reach_ns >= settled_ns + NAMING_LIMIT_NS || !flight->was_roomy;
}

void flight_look_for_cause(Flight *flight, int64_t reach_ns)
{
    if (flight->stretch_end_ns)
        return;
    int64_t ring_ns = flight->session->options->ring_ns;
    int64_t fired_ns;
    g_autofree char *cause =
        flight->trigger ? trigger_take(flight->trigger, flight->armed_ns, reach_ns, &fired_ns)
                        : NULL;
    /* It takes in whatever else has run over by now, unless that would push out its own cause. */
    int64_t latest_ns = ring_ns ? ring_ns / 4 : AFTERMATH_NS;
    if (cause)
        begin_stretch(flight, cause,
                      fired_ns + MIN(MAX(AFTERMATH_NS, reach_ns - fired_ns), latest_ns));
    else if (signals_save_ns > flight->armed_ns)
        begin_stretch(flight, "Saved on request", signals_save_ns);
}

void flight_step(Flight *flight, int64_t reach_ns)
{
    if (flight_is_due(flight, reach_ns)) {
        start_save(flight, flight->stretch_end_ns);
        note_cause(flight, "");
    }
    flight_look_for_cause(flight, reach_ns);
    if (!flight->ring)
        return;
    flight->was_roomy = ring_has_room(flight->ring);
    ring_set_length(flight->ring, flight->session->options->ring_ns + SLACK_NS +
                                      (flight->stretch_end_ns ? NAMING_LIMIT_NS : 0));
}

bool flight_has_landed(const Flight *flight, int64_t now_ns)
{
    return flight->stretch_end_ns && is_last(flight) && now_ns >= flight->stretch_end_ns;
}

bool flight_finish(Flight *flight, int64_t end_ns, GError **error)
{
    Session *session = flight->session;
    bool fired = flight->stretch_end_ns || flight->stretch_count;
    if (flight->trigger && !fired)
        say(trigger_has_matched(flight->trigger)
                ? "no event ran over its time, so the capture shows how the recording ended"
                : "no event had the trigger's name; \"tickscope report FILE events\" lists them");
    if (flight->ring && flight->stretch_end_ns)
        start_save(flight, MIN(flight->stretch_end_ns, end_ns));
    else if (flight->ring && !(flight->trigger && fired))
        start_save(flight, end_ns);
    await_saver(flight);
    if (session->failure)
        g_propagate_error(error, g_steal_pointer(&session->failure));
    return !*error;
}

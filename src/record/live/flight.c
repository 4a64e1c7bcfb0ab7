#include "record/live/flight.h"

#include "base/duration.h"
#include "base/error.h"
#include "record/live/feed.h"
#include "record/live/trigger.h"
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
    Flight *flight;
    GPtrArray *snapshot;
    char *path;
    char *cause; /* NULL for the end of the recording */
    int64_t from_ns;
    int64_t to_ns;
} Save;

struct Flight {
    Session *session;
    Ring *ring;
    Trigger *trigger;
    int64_t opened_ns; /* as in an Output */
    GThread *saver;
    char *saved_path; /* of the latest save. This and the count are the saver's while it runs */
    int lost_count;
    char *cause; /* of the stretch that is to be saved next */
    int64_t cause_row_id;
    int64_t stretch_end_ns; /* of the stretch that is to be saved next; or 0 */
    int64_t armed_ns;       /* what ran over before this is in a stretch already */
    int stretch_count;
    bool title_crashed;
    bool was_roomy; /* the ring, after the last checkpoint */
};

Flight *flight_new(Session *session, const LiveSites *sites, const Output *output, GError **error)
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
                       .opened_ns = output->opened_ns,
                       .cause_row_id = writer_new_id(session->writer, STREAM_METADATA)};
    if (options->ring_ns)
        flight->ring =
            ring_new(session->writer, options->ring_ns + SLACK_NS, options->ring_memory_bytes);
    return flight;
}

static bool write_stretch(const Save *save, const char *path, int64_t opened_ns, GError **error)
{
    Flight *flight = save->flight;
    g_auto(Output) output = {0};
    if (!output_open(&output, path, error))
        return false;
    output.opened_ns = opened_ns;
    if (!ring_save(save->snapshot, save->from_ns, save->to_ns, output.fd, error) ||
        !output_publish(&output, error))
        return false;
    g_free(flight->saved_path);
    flight->saved_path = g_strdup(output.published_path);
    return true;
}

/* The hitch may never come again, so any other place is better than none. */
static void rescue_stretch(const Save *save, const GError *failure)
{
    g_autofree char *name = g_path_get_basename(save->path);
    g_autofree char *path =
        g_strdup_printf("%s/tickscope-%08x-%.200s", g_get_tmp_dir(), g_random_int(), name);
    const char *cause = save->cause ? save->cause : "The recording ended";
    if (write_stretch(save, path, 0, NULL)) {
        say("%s. The save (%s) is in %s instead", failure->message, cause, path);
    } else {
        say("%s. The save (%s) is lost, as %s does not take it either", failure->message, cause,
            g_get_tmp_dir());
        save->flight->lost_count++;
    }
}

static void *write_save(void *data)
{
    g_autofree Save *save = data;
    Flight *flight = save->flight;
    const RecordOptions *options = flight->session->options;
    g_autoptr(GError) failure = NULL;
    if (write_stretch(save, save->path, flight->opened_ns, &failure)) {
        if (save->cause)
            feed_tell(options, FEED_CAUSE, save->to_ns, save->to_ns, save->cause);
        feed_tell(options, FEED_SAVED, save->from_ns, save->to_ns, flight->saved_path);
        if (!options->quiet)
            say("wrote %s: %s", flight->saved_path,
                duration_format(save->to_ns - save->from_ns).text);
    } else {
        rescue_stretch(save, failure);
    }
    g_ptr_array_unref(save->snapshot);
    g_free(save->path);
    g_free(save->cause);
    return NULL;
}

static void await_saver(Flight *flight)
{
    if (flight->saver)
        g_thread_join(g_steal_pointer(&flight->saver));
}

void flight_free(Flight *flight)
{
    if (!flight)
        return;
    await_saver(flight);
    ring_free(flight->ring);
    trigger_free(flight->trigger);
    g_free(flight->saved_path);
    g_free(flight->cause);
    g_free(flight);
}

/* The first has the name that was given; then game.tks becomes game-2.tks, and so on. */
static char *stretch_path(const char *path, int number)
{
    return number == 1 ? g_strdup(path) : output_numbered_path(path, number);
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
    Save save = {flight,
                 ring_snapshot(flight->ring, session->lenders.head, clock_now_ns()),
                 stretch_path(session->path, ++flight->stretch_count),
                 g_steal_pointer(&flight->cause),
                 from_ns,
                 to_ns};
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
    flight->cause = g_strdup(cause);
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

void flight_note_crash(Flight *flight)
{
    flight->title_crashed = true;
}

bool flight_finish(Flight *flight, int64_t end_ns, GError **error)
{
    bool fired = flight->stretch_end_ns || flight->stretch_count;
    if (flight->trigger && !fired)
        say(trigger_has_matched(flight->trigger)
                ? "no event ran over its time, so the capture shows how the recording ended"
                : "no event had the trigger's name; \"tickscope report FILE events\" lists them");
    bool saves_end = flight->stretch_end_ns
                         ? flight->title_crashed && flight->stretch_end_ns < end_ns
                         : flight->title_crashed || !(flight->trigger && fired);
    if (flight->ring && flight->stretch_end_ns)
        start_save(flight, MIN(flight->stretch_end_ns, end_ns));
    if (flight->ring && saves_end) {
        flight->cause = flight->title_crashed ? g_strdup("The title crashed") : NULL;
        start_save(flight, end_ns);
    }
    await_saver(flight);
    return flight->lost_count == 0 ||
           error_set(error,
                     "%d of %d saves could not be written; make room, or name another file "
                     "with -o",
                     flight->lost_count, flight->stretch_count);
}

const char *flight_saved_path(const Flight *flight)
{
    return flight->saved_path;
}

#include "record/live/flight.h"

#include "base/duration.h"
#include "base/error.h"
#include "builder/stacks.h"
#include "record/live/save.h"
#include "record/live/trigger.h"
#include "record/signals.h"
#include "store/write/ring.h"

/* A stretch goes on past its cause for this long, but for no more than a quarter of its length. */
#define AFTERMATH_NS (500 * MILLISECOND_NS)

/* A save waits this long for late rows, and then at most this long for the names of its frames. */
#define SETTLING_NS (200 * MILLISECOND_NS)
#define NAMING_LIMIT_NS (20 * SECOND_NS)

/* The ring holds this much more than a stretch, which is saved only at a checkpoint after its end.
 */
#define SLACK_NS (3 * SECOND_NS)

/* For the keeper, open spans are noted anew this often, so that the ring always has their notes. */
#define RENEWAL_NS (2 * SECOND_NS)

/* A trigger that has named no event for this long is probably misspelt. */
#define DOUBT_NS (3 * SECOND_NS)

struct Flight {
    Session *session;
    Ring *ring;
    Trigger *trigger;
    Keeper *keeper; /* or NULL */
    int64_t renewed_ns;
    Save save; /* the latest. This and the next two are the saver's while it runs */
    char *saved_path;
    int lost_count;
    GThread *saver;
    _Atomic bool is_saving;
    char *cause; /* of the stretch that is to be saved next */
    int64_t cause_ns;
    int64_t cause_row_id;
    int64_t stretch_end_ns; /* of the stretch that is to be saved next; or 0 */
    int64_t armed_ns;       /* what ran over before this is in a stretch already */
    int stretch_count;
    bool title_crashed;
    bool doubts_trigger; /* it has said that nothing matches */
    bool was_roomy;      /* the ring, after the last checkpoint */
};

Flight *flight_new(Session *session, const LiveSites *sites, const Output *output, GError **error)
{
    const RecordOptions *options = session->options;
    Trigger *trigger = options->triggers ? trigger_new(options->triggers, error) : NULL;
    if (options->triggers && !trigger)
        return NULL;
    if (trigger)
        trigger_watch(trigger, session->builder->writer, sites);
    Flight *flight = g_new(Flight, 1);
    *flight = (Flight){.session = session,
                       .trigger = trigger,
                       .save = {options, .path = output->path, .opened_ns = output->opened_ns},
                       .cause_row_id = writer_new_id(session->builder->writer, STREAM_METADATA)};
    if (options->ring_ns)
        flight->ring = ring_new(session->builder->writer, options->ring_ns + SLACK_NS,
                                options->ring_memory_bytes);
    return flight;
}

void flight_use_keeper(Flight *flight, Keeper *keeper)
{
    Session *session = flight->session;
    flight->keeper = keeper;
    /* A reader takes the "end" with the highest id, so the writer's own is made before the seal's.
     */
    writer_checkpoint_until(session->builder->writer, session->builder->start_ns, NULL);
    ring_share(flight->ring, &keeper->ring);
}

static void *write_save(void *data)
{
    Flight *flight = data;
    char *path = save_write(&flight->save);
    g_clear_pointer(&flight->save.snapshot, g_ptr_array_unref);
    g_clear_pointer(&flight->save.cause, g_free);
    flight->lost_count += !path;
    g_free(flight->saved_path);
    flight->saved_path = path;
    flight->is_saving = false;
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

static MetadataRow cause_row(const Flight *flight)
{
    return (MetadataRow){flight->cause_row_id, "trigger", flight->cause ?: ""};
}

/* On a thread of its own, since the recording goes on. */
static void start_save(Flight *flight, int64_t to_ns)
{
    Session *session = flight->session;
    const RecordOptions *options = session->options;
    int64_t wanted_ns = MAX(to_ns - options->ring_ns, session->builder->start_ns);
    int64_t from_ns = CLAMP(ring_whole_since_ns(flight->ring), wanted_ns, to_ns);
    if (flight->stretch_end_ns && from_ns > MAX(wanted_ns, flight->cause_ns))
        say("the ring no longer holds the cause of this save (%s); raise --ring-memory",
            flight->cause);
    else if (from_ns > wanted_ns && options->ring_ns < ENDLESS_RING_NS)
        say("the ring had room for only %s; raise --ring-memory",
            duration_format(to_ns - from_ns).text);
    await_saver(flight);
    Save *save = &flight->save;
    save->snapshot =
        ring_snapshot(flight->ring, session->builder->span_providers.head, clock_now_ns());
    MetadataRow row = cause_row(flight);
    if (flight->stretch_end_ns)
        ring_snapshot_set_metadata(save->snapshot, &row);
    save->number = ++flight->stretch_count;
    save->cause = g_steal_pointer(&flight->cause);
    save->from_ns = from_ns;
    save->to_ns = to_ns;
    flight->is_saving = true;
    flight->saver = g_thread_new("save", write_save, flight);
    flight->stretch_end_ns = 0;
}

static void note_cause(Flight *flight)
{
    MetadataRow row = cause_row(flight);
    writer_add(flight->session->builder->writer, STREAM_METADATA, &row);
}

static void begin_stretch(Flight *flight, const char *cause, int64_t cause_ns, int64_t end_ns)
{
    flight->armed_ns = flight->stretch_end_ns = end_ns;
    flight->cause_ns = cause_ns;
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
    return stacks_unnamed_since_ns(flight->session->builder->stacks) > settled_ns + SETTLING_NS ||
           reach_ns >= settled_ns + NAMING_LIMIT_NS || !flight->was_roomy;
}

/* Begins the stretch for the first cause that is in none yet. Returns false if there is none. */
static bool begin_next_stretch(Flight *flight, int64_t reach_ns)
{
    int64_t ring_ns = flight->session->options->ring_ns;
    int64_t fired_ns = 0;
    g_autofree char *cause =
        flight->trigger ? trigger_find(flight->trigger, flight->armed_ns, reach_ns, &fired_ns)
                        : NULL;
    /* It takes in whatever else has run over by now, unless that would push out its own cause. */
    int64_t latest_ns = ring_ns ? ring_ns / 4 : AFTERMATH_NS;
    /* A request waits until all that ran over before it is known. */
    int64_t asked_ns = signals_save_ns;
    if (cause)
        begin_stretch(flight, cause, fired_ns,
                      fired_ns + MIN(MAX(AFTERMATH_NS, reach_ns - fired_ns), latest_ns));
    else if (asked_ns > flight->armed_ns && (!flight->trigger || asked_ns <= reach_ns))
        begin_stretch(flight, "Saved on request", asked_ns, asked_ns);
    return flight->stretch_end_ns;
}

void flight_look_for_cause(Flight *flight, int64_t reach_ns)
{
    if (!flight->stretch_end_ns && begin_next_stretch(flight, reach_ns))
        note_cause(flight);
}

/* The keeper's stretch takes in one that is waiting to be saved, or is being saved. */
static void brief_keeper(Flight *flight, int64_t reach_ns)
{
    Session *session = flight->session;
    int64_t to_ns = flight->is_saving        ? flight->save.to_ns
                    : flight->stretch_end_ns ? MIN(flight->stretch_end_ns, reach_ns)
                                             : reach_ns;
    ring_seal(flight->ring, reach_ns,
              "The recorder was killed, and this is what its ring held. Allocations are missing, "
              "and so are the file operations and the GPU work that were in progress.");
    flight->keeper->from_ns = MAX(to_ns - session->options->ring_ns, session->builder->start_ns);
    flight->keeper->next_number = flight->stretch_count + 1;
    if (reach_ns - flight->renewed_ns >= RENEWAL_NS) {
        flight->renewed_ns = reach_ns;
        writer_renew_notes(session->builder->writer);
    }
}

static void doubt_trigger(Flight *flight, int64_t reach_ns)
{
    bool doubts = flight->trigger && !trigger_has_matched(flight->trigger) &&
                  reach_ns - flight->session->builder->start_ns >= DOUBT_NS;
    if (doubts == flight->doubts_trigger)
        return;
    flight->doubts_trigger = doubts;
    g_autofree char *names = trigger_names_seen(flight->trigger);
    if (!doubts)
        say("the trigger now matches an event");
    else if (names)
        say("nothing matches the trigger yet; the events so far are %s, and * stands for any text",
            names);
    else
        say("nothing matches the trigger yet; the title has had no events or frames so far");
}

void flight_step(Flight *flight, int64_t reach_ns)
{
    if (flight_is_due(flight, reach_ns)) {
        start_save(flight, flight->stretch_end_ns);
        note_cause(flight);
    }
    flight_look_for_cause(flight, reach_ns);
    doubt_trigger(flight, reach_ns);
    if (!flight->ring)
        return;
    if (flight->keeper)
        brief_keeper(flight, reach_ns);
    flight->was_roomy = ring_has_room(flight->ring);
    /* A stretch may wait for its names, and for the saves before it. */
    int64_t waiting_ns =
        flight->stretch_end_ns ? MAX(NAMING_LIMIT_NS, reach_ns - flight->stretch_end_ns) : 0;
    ring_set_length(flight->ring, flight->session->options->ring_ns + SLACK_NS + waiting_ns);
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
    bool saves_end =
        flight->title_crashed || !(flight->stretch_end_ns || (flight->trigger && fired));
    while (flight->ring && flight->stretch_end_ns) {
        bool has_saves_left = !is_last(flight);
        saves_end &= flight->stretch_end_ns < end_ns;
        start_save(flight, MIN(flight->stretch_end_ns, end_ns));
        if (has_saves_left)
            begin_next_stretch(flight, end_ns);
    }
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

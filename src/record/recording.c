#include "record/recording.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/duration.h"
#include "builder/tasks.h"
#include "instrument/patch/injector.h"
#include "record/frames/series.h"
#include "record/jit/switches.h"
#include "record/kernel/merge.h"
#include "record/metadata.h"
#include "record/signals.h"
#include "record/source.h"

/* A record is in its buffer this long after its timestamp, unless its core has been held up. */
#define WATERMARK_LAG_NS MILLISECOND_NS

#define HORIZON_PATIENCE_NS (30 * MILLISECOND_NS)

#define CHECKPOINT_NS (500 * MILLISECOND_NS)

/* The loop takes a second core only once it has been behind for this long. */
#define ALONE_LIMIT_NS (20 * MILLISECOND_NS)

/* After a step with many records the rest is short, since the buffers are filling fast. */
#define QUIET_REST_MS 10
#define BUSY_REST_MS 1
#define BUSY_RECORD_COUNT 300

#define SOURCE_ADDRESS(name) &name##_source,
static const Source *const sources[] = {SOURCES(SOURCE_ADDRESS) NULL};

typedef struct StartedSource {
    const Source *source;
    void *state;
} StartedSource;

static bool is_used(const Source *source, const Session *session)
{
    Access access = session->privileges->access;
    return access >= source->least_access && !(access == ACCESS_BPF && source->stands_in_for_bpf) &&
           (!source->is_wanted || source->is_wanted(session));
}

bool recording_prepare(const Session *session, char ***environment, GError **error)
{
    for (const Source *const *next = sources, *source; (source = *next); next++) {
        if (!is_used(source, session))
            continue;
        if (source->prepare && !source->prepare(session, error))
            return false;
        if (source->environment)
            *environment = source->environment(session->options, *environment);
    }
    return true;
}

static bool start_sources(Recording *recording, GError **error)
{
    Session *session = &recording->session;
    for (const Source *const *next = sources, *source; (source = *next); next++) {
        if (!is_used(source, session))
            continue;
        session->builder->own_code = injector_own_code(session->injector);
        g_autofree void *state = g_malloc0(source->state_bytes);
        if (source->start && !source->start(state, session, error))
            return false;
        StartedSource started = {source, g_steal_pointer(&state)};
        g_array_append_val(recording->sources, started);
    }
    return true;
}

static int open_kallsyms(const Privileges *privileges)
{
    if (privileges->access == ACCESS_BPF)
        return fcntl(privileges_fd(privileges, HELPER_KALLSYMS, 0), F_DUPFD_CLOEXEC, 0);
    return privileges->perf_sees_kernel ? open("/proc/kallsyms", O_RDONLY | O_CLOEXEC) : -1;
}

static bool observe_writer(Recording *recording, const Output *output, GError **error)
{
    Session *session = &recording->session;
    const RecordOptions *options = session->options;
    if (options->triggers || options->feed_fd >= 0)
        recording->sites = live_sites_new(session->builder->writer);
    if (options->feed_fd >= 0)
        recording->feed = feed_new(session, recording->sites);
    return !(options->ring_ns || options->triggers) ||
           (recording->flight = flight_new(session, recording->sites, output, error));
}

static bool drain_sources(Recording *recording, int64_t watermark_ns)
{
    bool behind = false;
    FOR_EACH (StartedSource, started, recording->sources)
        behind |= started->source->drain && started->source->drain(started->state, watermark_ns);
    return behind;
}

bool recording_start(Recording *recording, const Output *output, GError **error)
{
    Session *session = &recording->session;
    const RecordOptions *options = session->options;
    const Privileges *privileges = session->privileges;
    recording->sources = g_array_new(FALSE, FALSE, sizeof(StartedSource));
    session->merge = merge_new();
    session->wake_fd = epoll_create1(EPOLL_CLOEXEC);
    BuilderOptions building = {.is_live = true,
                               .polls_mappings = privileges->access == ACCESS_NONE,
                               .stacks_for_all = options->stacks_for_all,
                               .from_launch = session->from_launch,
                               .root_pid = session->root_pid,
                               .title_name = options->title_name,
                               .symbol_paths = options->symbol_paths,
                               .jit_launch = session->jit_switches->launch};
    building.jit_launch.pid = session->root_pid;
    session->builder = builder_new(writer_new(options->ring_ns ? -1 : output->fd), &building,
                                   open_kallsyms(privileges));
    session->builder->start_ns = clock_now_ns();
    session->frames = frames_new(session->builder);
    if (!observe_writer(recording, output, error) || !start_sources(recording, error))
        return false;
    /* Until a source has met its agent's memory, the title cannot tell if the recorder dies. */
    if (injector_has_agents(session->injector) && !session->from_launch)
        drain_sources(recording, session->builder->start_ns);
    metadata_write_start(session);
    jit_switches_store(session->jit_switches, session->builder->writer);
    recording->next_checkpoint_ns = session->builder->start_ns + CHECKPOINT_NS;
    return writer_checkpoint(session->builder->writer, error);
}

static bool check_sources(Session *session, GError **error)
{
    if (!session->failure)
        return true;
    g_propagate_error(error, g_steal_pointer(&session->failure));
    return false;
}

static bool checkpoint(Recording *recording, int64_t reach_ns, GError **error)
{
    Session *session = &recording->session;
    bool saves = recording->flight && flight_is_due(recording->flight, reach_ns);
    if (saves)
        writer_renew_notes(session->builder->writer);
    FOR_EACH (StartedSource, started, recording->sources) {
        if (started->source->checkpoint)
            started->source->checkpoint(started->state);
    }
    frames_checkpoint(session->frames);
    registry_checkpoint(session->builder->registry);
    bool notes_end = saves || !session->options->ring_ns;
    if (!(notes_end ? writer_checkpoint_until(session->builder->writer, reach_ns, error)
                    : writer_checkpoint(session->builder->writer, error)))
        return false;
    if (recording->feed)
        feed_flush(recording->feed);
    if (recording->flight)
        flight_step(recording->flight, reach_ns);
    return true;
}

bool recording_step(Recording *recording, GError **error)
{
    Session *session = &recording->session;
    int64_t count_before = merge_delivered_count(session->merge);
    int64_t until_ns = clock_now_ns() - WATERMARK_LAG_NS;
    FOR_EACH (StartedSource, started, recording->sources) {
        if (started->source->look_ahead)
            started->source->look_ahead(started->state);
    }
    if (session->horizon_ns)
        until_ns = CLAMP(session->horizon_ns, until_ns - HORIZON_PATIENCE_NS, until_ns);
    int64_t watermark_ns = merge_run(session->merge, until_ns);
    bool behind = watermark_ns < until_ns;
    behind |= drain_sources(recording, watermark_ns);
    stacks_drain(session->builder->stacks);
    if (!behind || !recording->behind_since_ns)
        recording->behind_since_ns = behind ? until_ns : 0;
    writer_share_work(session->builder->writer,
                      behind && until_ns - recording->behind_since_ns >= ALONE_LIMIT_NS);
    if (!check_sources(session, error))
        return false;

    if (until_ns >= recording->next_checkpoint_ns) {
        recording->next_checkpoint_ns = until_ns + CHECKPOINT_NS;
        return checkpoint(recording, watermark_ns, error);
    }
    bool busy = merge_delivered_count(session->merge) - count_before >= BUSY_RECORD_COUNT ||
                until_ns < session->busy_until_ns;
    struct epoll_event events[16];
    if (!behind)
        epoll_wait(session->wake_fd, events, G_N_ELEMENTS(events),
                   busy ? BUSY_REST_MS : QUIET_REST_MS);
    return true;
}

static void stop_sources(Recording *recording, int64_t end_ns)
{
    Session *session = &recording->session;
    injector_stop(session->injector);
    FOR_EACH (StartedSource, started, recording->sources) {
        if (started->source->stop)
            started->source->stop(started->state, end_ns);
        g_free(started->state);
    }
    FOR_EACH (StartedSource, started, recording->sources) {
        if (started->source->finish)
            started->source->finish(session);
    }
    g_clear_pointer(&recording->sources, g_array_unref);
    frames_finish(g_steal_pointer(&session->frames), end_ns);
    metadata_write_choice_of_title(session);
    /* The feed needs the registry to tell whose the last events are. */
    if (recording->feed && writer_checkpoint(session->builder->writer, NULL))
        feed_flush(recording->feed);
    registry_finish(g_steal_pointer(&session->builder->registry), end_ns);
}

bool recording_finish(Recording *recording, int64_t end_ns, GError **error)
{
    Session *session = &recording->session;
    int64_t lag_ns = end_ns + WATERMARK_LAG_NS - clock_now_ns();
    g_usleep(MAX(lag_ns, 0) / MICROSECOND_NS);
    merge_catch_up(session->merge, end_ns);
    stop_sources(recording, end_ns);

    /* Names may take a while, and the rest should not depend on them. */
    writer_checkpoint_until(session->builder->writer, end_ns, NULL);
    if (recording->flight)
        flight_look_for_cause(recording->flight, end_ns);
    builder_finish(session->builder, end_ns, &signals_hurry);
    return writer_close(session->builder->writer, error) &&
           (!recording->flight || flight_finish(recording->flight, end_ns, error)) &&
           check_sources(session, error);
}

void recording_clear(Recording *recording)
{
    Session *session = &recording->session;
    if (recording->sources)
        stop_sources(recording, session->builder->start_ns);
    Writer *writer = session->builder->writer;
    builder_finish(session->builder, 0, &(int){true});
    flight_free(recording->flight);
    feed_free(recording->feed);
    live_sites_free(recording->sites);
    g_clear_error(&session->failure);
    builder_free(session->builder);
    writer_free(writer);
    merge_free(session->merge);
    close(session->wake_fd);
}

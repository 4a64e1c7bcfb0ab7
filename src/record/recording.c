#include "record/recording.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/duration.h"
#include "builder/tasks.h"
#include "instrument/patch/injector.h"
#include "record/agents.h"
#include "record/calls/hooks.h"
#include "record/events/title.h"
#include "record/gpu/driver.h"
#include "record/gpu/layer.h"
#include "record/instructions/instructions.h"
#include "record/kernel/kernel.h"
#include "record/kernel/merge.h"
#include "record/memory/memory.h"
#include "record/metadata.h"
#include "record/signals.h"

/* A record is in its buffer this long after its timestamp, unless its core has been held up. */
#define WATERMARK_LAG_NS MILLISECOND_NS

#define CHECKPOINT_NS (500 * MILLISECOND_NS)

/* The loop takes a second core only once it has been behind for this long. */
#define ALONE_LIMIT_NS (20 * MILLISECOND_NS)

/* After a step with many records the rest is short, since the buffers are filling fast. */
#define QUIET_REST_MS 10
#define BUSY_REST_MS 1
#define BUSY_RECORD_COUNT 300

static bool add_source(Recording *recording, Source *source)
{
    if (source)
        g_ptr_array_add(recording->sources, source);
    recording->session.builder->own_code = injector_own_code(recording->session.injector);
    return source;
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
    for (size_t i = 0; i < recording->sources->len; i++) {
        Source *source = recording->sources->pdata[i];
        behind |= source->drain(source, watermark_ns);
    }
    return behind;
}

bool recording_start(Recording *recording, const RecordOptions *options,
                     const Privileges *privileges, Injector *injector, pid_t root_pid,
                     pid_t adopter_pid, const Output *output, GError **error)
{
    Session *session = &recording->session;
    *recording = (Recording){.sources = g_ptr_array_new()};
    *session = (Session){.options = options,
                         .merge = merge_new(),
                         .injector = injector,
                         .access = privileges->access,
                         .root_pid = root_pid,
                         .adopter_pid = adopter_pid,
                         .from_launch = options->command && !options->delay_ns,
                         .wake_fd = epoll_create1(EPOLL_CLOEXEC)};
    BuilderOptions building = {.is_live = true,
                               .polls_mappings = privileges->access == ACCESS_NONE,
                               .stacks_for_all = options->stacks_for_all,
                               .from_launch = session->from_launch,
                               .root_pid = root_pid,
                               .title_name = options->title_name,
                               .symbol_paths = options->symbol_paths};
    session->builder = builder_new(writer_new(options->ring_ns ? -1 : output->fd), &building,
                                   open_kallsyms(privileges));
    session->builder->start_ns = clock_now_ns();
    if (!observe_writer(recording, output, error))
        return false;

    if (privileges->access == ACCESS_BPF &&
        !add_source(recording, bpf_source_new(session, privileges, error)))
        return false;
    if (privileges->access == ACCESS_PERF &&
        !add_source(recording, perf_source_new(session, privileges, error)))
        return false;
    if (privileges->access != ACCESS_BPF)
        add_source(recording, poll_source_new(session));
    /* Before the title's events, among which its brackets are nested. */
    if (options->type != CAPTURE_INSTRUCTIONS && hooks_functions(options))
        add_source(recording, recording->hooks = hooks_source_new(session));
    if (!add_source(recording, title_source_new(session, error)))
        return false;
    if (options->gpu || options->gpu_memory) {
        add_source(recording, gpu_layer_source_new(session));
        add_source(recording, gpu_driver_source_new(session, privileges));
    }
    if (options->type == CAPTURE_INSTRUCTIONS)
        add_source(recording, instructions_source_new(session));
    if (options->memory)
        add_source(recording, recording->memory = memory_source_new(session));
    if (injector_has_agents(injector) && !add_source(recording, agents_source_new(session, error)))
        return false;
    /* Until a source has met its agent's memory, the title cannot tell if the recorder dies. */
    if (injector_has_agents(injector) && !session->from_launch)
        drain_sources(recording, session->builder->start_ns);
    metadata_write_start(session, privileges);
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
    if (recording->memory)
        memory_source_checkpoint(recording->memory);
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
    if (recording->hooks)
        hooks_source_look_ahead(recording->hooks);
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
    bool busy = merge_delivered_count(session->merge) - count_before >= BUSY_RECORD_COUNT;
    struct epoll_event events[16];
    if (!behind)
        epoll_wait(session->wake_fd, events, G_N_ELEMENTS(events),
                   busy ? BUSY_REST_MS : QUIET_REST_MS);
    return true;
}

/* The kernel's sources stop first, so that what they count as lost is of the capture's time. */
static void stop_sources(Recording *recording, int64_t end_ns)
{
    Session *session = &recording->session;
    injector_stop(session->injector);
    for (size_t i = 0; i < recording->sources->len; i++) {
        Source *source = recording->sources->pdata[i];
        source->stop(source, end_ns);
    }
    g_clear_pointer(&recording->sources, g_ptr_array_unref);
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

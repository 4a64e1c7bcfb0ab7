/* The source of --locks: the waits and holds of the title's mutexes, read-write and spin locks. */
#include "record/source.h"
#include "base/duration.h"
#include "instrument/patch/inject.h"
#include "record/locks/reader.h"

typedef struct LocksSource {
    Session *session;
    LocksAgent agent;
    TitleClock *clock;
    LockReader *reader; /* of the present program; or NULL */
} LocksSource;

static void take_message(LocksSource *source, const LocksMessage *message)
{
    if (message->shared) {
        if (source->reader)
            lock_reader_finish(g_steal_pointer(&source->reader), message->time_ns);
        source->reader = lock_reader_new(source->session, message, source->clock);
    } else if (message->warning) {
        builder_warn(source->session->builder, "%s", message->warning);
        g_free(message->warning);
    } else if (source->reader) {
        lock_reader_add_own_code(source->reader, message->own_code);
    }
}

static void take_messages(LocksSource *source, int64_t watermark_ns)
{
    for (LocksMessage *message; (message = message_queue_pop(source->agent.messages, watermark_ns));
         g_free(message))
        take_message(source, message);
}

static bool drain(void *state, int64_t watermark_ns)
{
    LocksSource *source = state;
    title_clock_cover(source->clock, source->agent.clock, watermark_ns + 1);
    take_messages(source, watermark_ns);
    return source->reader && lock_reader_read(source->reader, watermark_ns);
}

/* Records hold addresses, which are named by the mappings of their time. */
static void catch_up(void *state, const Process *process, int64_t time_ns)
{
    while (process->row.is_title && drain(state, time_ns))
        continue;
}

static void checkpoint(void *state)
{
    LocksSource *source = state;
    if (source->reader)
        lock_reader_note_unfinished(source->reader);
}

static void stop(void *state, int64_t end_ns)
{
    LocksSource *source = state;
    source->session->builder->before_new_code = NULL;
    title_clock_cover(source->clock, source->agent.clock, clock_now_ns());
    take_messages(source, INT64_MAX);
    if (source->reader)
        lock_reader_finish(source->reader, end_ns);
    title_clock_free(source->clock);
    message_queue_free(source->agent.messages);
}

static bool prepare(const Session *session, GError **error)
{
    const RecordOptions *options = session->options;
    return !options->command || options->title_name ||
           inject_check_program(options->command[0], error);
}

static bool start(void *state, Session *session, GError **error G_GNUC_UNUSED)
{
    LocksSource *source = state;
    *source = (LocksSource){.session = session, .clock = title_clock_new()};
    locks_agent_init(&source->agent, session->builder->locks, title_clock_best_kind());
    title_clock_cover(source->clock, source->agent.clock, 0);
    session->builder->before_new_code = catch_up;
    session->builder->code_context = source;
    injector_add_agent(session->injector, &source->agent.agent);
    return true;
}

static bool is_wanted(const Session *session)
{
    return session->options->locks;
}

const Source locks_source = {.state_bytes = sizeof(LocksSource),
                             .is_wanted = is_wanted,
                             .prepare = prepare,
                             .checkpoint = checkpoint,
                             .start = start,
                             .drain = drain,
                             .stop = stop};

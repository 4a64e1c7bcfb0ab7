/* The source that runs the injector, which puts the others' libraries and detours into the title.
 */
#include "base/duration.h"
#include "instrument/patch/injector.h"
#include "os/message_queue.h"
#include "record/kernel/merge.h"
#include "record/model/process_scan.h"
#include "record/model/registry.h"
#include "record/source.h"

#define ANSWER_POLL_US 10000

/* From the injector's thread: a failure, a loss, or else a question about the title. */
typedef struct Note {
    GError *failure;
    bool is_first;
    int64_t missed_count;
    int64_t missed_from_ns;
    int64_t missed_to_ns;
    const char *missed_cause;
    pid_t exec_pid;
} Note;

typedef struct AgentsSource {
    Session *session;
    MessageQueue *notes;
    GAsyncQueue *answers; /* the title's pid plus one */
    bool has_stopped;
} AgentsSource;

static void send_note(AgentsSource *source, Note note)
{
    message_queue_push(source->notes, &note, sizeof note, 0);
}

static void fail(GError *error, bool is_first, void *context)
{
    send_note(context, (Note){.failure = error, .is_first = is_first});
}

static void miss(int64_t count, int64_t since_ns, const char *cause, void *context)
{
    send_note(context, (Note){.missed_count = count,
                              .missed_from_ns = since_ns,
                              .missed_to_ns = clock_now_ns(),
                              .missed_cause = cause});
}

static void take_miss(Session *session, const Note *note)
{
    builder_lose(session->builder, "hooks", 0, note->missed_from_ns, note->missed_to_ns,
                 note->missed_count);
    builder_warn(session->builder,
                 "Calls may be missing: the title loaded a library, started a program or reached "
                 "the function to trace, and went on unhooked, because %s.",
                 note->missed_cause);
}

/* The registry alone decides which process is the title. */
static pid_t ask_for_title(pid_t exec_pid, void *context)
{
    AgentsSource *source = context;
    send_note(source, (Note){.exec_pid = exec_pid});
    void *answer = NULL;
    while (!answer && !tracer_is_cancelled())
        answer = g_async_queue_timeout_pop(source->answers, ANSWER_POLL_US);
    return answer ? GPOINTER_TO_INT(answer) - 1 : 0;
}

static pid_t find_title(Session *session, pid_t exec_pid)
{
    Registry *registry = session->builder->registry;
    if (exec_pid && !registry->title) {
        merge_catch_up(session->merge, clock_now_ns());
        Process *process = registry_claim_process(session, exec_pid, clock_now_ns());
        if (process && process->polled)
            process_scan_poll(registry, process);
        process_unref(process);
    }
    return registry->title ? registry->title->row.pid : 0;
}

/* A capture that has something already is not given up, unless it only listens. */
static void take_failure(Session *session, const Note *note)
{
    if ((note->is_first || listens(session->options)) && !session->failure) {
        session->failure = note->failure;
        return;
    }
    builder_warn(session->builder, "%s", note->failure->message);
    g_error_free(note->failure);
}

static bool drain(void *state, int64_t watermark_ns)
{
    AgentsSource *source = state;
    Session *session = source->session;
    session->arming_ns = MAX(injector_armed_ns(session->injector) - session->builder->start_ns, 0);
    for (Note *note; (note = message_queue_pop(source->notes, watermark_ns)); g_free(note)) {
        if (note->failure)
            take_failure(session, note);
        else if (note->missed_count)
            take_miss(session, note);
        else if (!source->has_stopped)
            g_async_queue_push(source->answers,
                               GINT_TO_POINTER(find_title(session, note->exec_pid) + 1));
    }
    return false;
}

static void stop(void *state, int64_t end_ns)
{
    AgentsSource *source = state;
    source->has_stopped = true;
    drain(state, end_ns);
    message_queue_free(source->notes);
    g_async_queue_unref(source->answers);
}

static bool start(void *state, Session *session, GError **error)
{
    AgentsSource *source = state;
    *source = (AgentsSource){session, message_queue_new(g_free, session->wake_fd),
                             g_async_queue_new(), false};
    Route route = {session->root_pid, session->from_launch,
                   .fail = fail,      .miss = miss,
                   .context = source, .despite_seccomp = session->options->despite_seccomp};
    if (session->options->title_name) {
        pid_t title_pid = session->from_launch ? 0 : find_title(session, session->root_pid);
        route.pid = title_pid ? title_pid : route.pid;
        route.find_title = title_pid ? NULL : ask_for_title;
    }
    injector_start(session->injector, &route);
    drain(source, 0);
    if (!session->failure)
        return true;
    injector_stop(session->injector);
    stop(source, 0);
    g_propagate_error(error, g_steal_pointer(&session->failure));
    return false;
}

static bool is_wanted(const Session *session)
{
    return injector_has_agents(session->injector);
}

const Source agents_source = {.state_bytes = sizeof(AgentsSource),
                              .is_wanted = is_wanted,
                              .start = start,
                              .drain = drain,
                              .stop = stop};

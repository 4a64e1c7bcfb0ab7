#include "instrument/patch/injector.h"

#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/error.h"
#include "instrument/patch/gate.h"
#include "instrument/patch/inject.h"
#include "instrument/patch/setuid.h"
#include "instrument/patch/watchdog.h"

#define AGENT_PREFIX "libtickscope-"
#define HOLD_PATIENCE_NS (10 * SECOND_NS)
#define OVERTAKEN_LIMIT 10
#define SEARCH_REST_US 5000

struct Injector {
    char *library_folder;
    Modules *modules;
    OwnCode *own_code;
    GPtrArray *agents;
    GPtrArray *owned_agents;
    Route route;
    GThread *thread;
    sem_t started;
    int is_cancelled;
    _Atomic int64_t armed_ns;

    /* The thread's own. */
    pid_t title_pid;
    int title_fd; /* a pidfd */
    bool has_settled;
    int overtaken_count; /* of first attempts that an exec has cut short */
    ProcessImage *process_image;
    Gate *gate;
    int64_t attended_ns;       /* when the gate was last looked at */
    bool is_sandboxed;         /* by a filter that came after the gate */
    guint entered_count;       /* of the agents */
    uint64_t announced_serial; /* the libraries up to this one have been shown */
};

static void free_agent(void *agent)
{
    ((Agent *)agent)->free(agent);
}

Injector *injector_new(const char *library_folder, char **symbol_paths)
{
    Injector *injector = g_new0(Injector, 1);
    injector->library_folder = g_strdup(library_folder);
    injector->modules = modules_new(symbol_paths);
    injector->own_code = own_code_new();
    injector->agents = g_ptr_array_new();
    injector->owned_agents = g_ptr_array_new_with_free_func(free_agent);
    sem_init(&injector->started, false, 0);
    return injector;
}

void injector_free(Injector *injector)
{
    g_free(injector->library_folder);
    g_ptr_array_unref(injector->owned_agents);
    modules_free(injector->modules);
    own_code_free(injector->own_code);
    g_ptr_array_unref(injector->agents);
    g_free(injector);
}

OwnCode *injector_own_code(const Injector *injector)
{
    return injector && injector_has_agents(injector) ? injector->own_code : NULL;
}

void injector_add_agent(Injector *injector, Agent *agent)
{
    g_ptr_array_add(injector->agents, agent);
    if (agent->free)
        g_ptr_array_add(injector->owned_agents, agent);
}

bool injector_has_agents(const Injector *injector)
{
    return injector->agents->len > 0;
}

Agent *injector_find_agent(const Injector *injector, const char *library_name)
{
    FOR_EACH_POINTER (Agent, agent, injector->agents) {
        if (g_str_equal(agent->library_name, library_name))
            return agent;
    }
    return NULL;
}

bool library_is_agent(const Library *library)
{
    return library_is_named(library, AGENT_PREFIX);
}

static bool survey(Injector *injector, ProcessImage *process_image, GError **error)
{
    FOR_EACH_POINTER (Agent, agent, injector->agents) {
        if (agent->survey && !agent->survey(agent, process_image, error))
            return false;
    }
    return true;
}

static bool explain_execs(pid_t pid, GError **error)
{
    return error_set(error,
                     "cannot hook %d: it calls exec again before the hooks are in; launch it with "
                     "\"tickscope record -- PROGRAM\"",
                     pid);
}

bool injector_survey(Injector *injector, pid_t pid, GError **error)
{
    for (int count = 0; count < OVERTAKEN_LIMIT; count++, g_clear_error(error)) {
        g_autoptr(ProcessImage) process_image =
            process_image_open(pid, injector->modules, injector->own_code, error);
        if (!process_image)
            return false;
        if (inject_await_loader(process_image->target, error) &&
            survey(injector, process_image, error))
            return true;
        if (target_is_alive(process_image->target) || process_is_exiting(pid))
            return false;
    }
    return explain_execs(pid, error);
}

static char **library_paths(const Injector *injector)
{
    char **paths = g_new0(char *, injector->agents->len + 1);
    for (guint i = 0; i < injector->agents->len; i++) {
        const Agent *agent = injector->agents->pdata[i];
        paths[i] = g_build_filename(injector->library_folder, agent->library_name, NULL);
    }
    return paths;
}

static bool enter_agents(Injector *injector, Remote *remote, GError **error)
{
    for (; injector->entered_count < injector->agents->len; injector->entered_count++) {
        Agent *agent = injector->agents->pdata[injector->entered_count];
        const Library *own = target_library_named(remote->target, agent->library_name);
        if (!own || own->binary->fd < 0)
            return error_set(error,
                             "cannot hook %d: %s/%s could not be loaded into it; check that it can "
                             "read that file and is not setuid, or run with sudo",
                             injector->title_pid, injector->library_folder, agent->library_name);
        if (agent->enter && !agent->enter(agent, remote, own, error))
            return false;
    }
    return true;
}

static bool announce_libraries(Injector *injector, GError **error)
{
    ProcessImage *process_image = injector->process_image;
    const Target *target = process_image->target;
    FOR_EACH_POINTER (const Library, library, target->libraries) {
        if (library->serial <= injector->announced_serial || library_is_agent(library))
            continue;
        DetourSet *to_gate = gate_detours(injector->gate, target, library);
        if (to_gate)
            process_image_add_detours(process_image, to_gate);
        FOR_EACH_POINTER (Agent, agent, injector->agents) {
            if (agent->on_library)
                agent->on_library(agent, process_image, library);
        }
    }
    injector->announced_serial = target->load_count;
    return process_image_patch(process_image, error);
}

/* It comes first, so that no agent disturbs another recorder's capture. */
static bool claim_gate(Injector *injector, GError **error)
{
    ProcessImage *process_image = injector->process_image;
    if (thread_has_shadow_stack(process_image->target->live_tid))
        return error_set(
            error,
            "cannot hook %d: it runs with a shadow stack, which forbids changing a "
            "return address; start it without glibc.cpu.hwcaps=SHSTK in GLIBC_TUNABLES",
            injector->title_pid);
    Remote remote;
    if (!process_image_borrow(process_image, &remote, error))
        return false;
    injector->gate = gate_open(&remote, error);
    injector->attended_ns = clock_now_ns();
    remote_end(&remote);
    return injector->gate;
}

static bool move_in(Injector *injector, GError **error)
{
    Remote remote;
    if (!process_image_borrow(injector->process_image, &remote, error))
        return false;
    bool entered = enter_agents(injector, &remote, error);
    remote_end(&remote);
    return entered;
}

static ProcessImage *open_process_image(Injector *injector, GError **error)
{
    injector->process_image =
        process_image_open(injector->title_pid, injector->modules, injector->own_code, error);
    if (injector->process_image)
        injector->process_image->target->despite_seccomp = injector->route.despite_seccomp;
    return injector->process_image;
}

static bool check_sandbox(const Injector *injector, GError **error)
{
    return injector->route.despite_seccomp || !process_is_sandboxed(injector->title_pid) ||
           tracee_explain_sandbox(injector->title_pid, error);
}

/* Takes a thread that is at STOP_EXEC. */
static bool join_at_start(Injector *injector, Tracee *tracee, GError **error)
{
    ProcessImage *process_image = open_process_image(injector, error);
    if (!process_image)
        return false;
    process_image->held = *tracee;
    tracee->tid = 0;
    g_auto(GStrv) paths = library_paths(injector);
    return inject_check_loader(process_image->target, error) && check_sandbox(injector, error) &&
           startup_preload(process_image->target, &process_image->held, paths, error) &&
           survey(injector, process_image, error) && claim_gate(injector, error) &&
           move_in(injector, error) && announce_libraries(injector, error);
}

static bool join_running(Injector *injector, GError **error)
{
    ProcessImage *process_image = open_process_image(injector, error);
    if (!process_image || !inject_await_loader(process_image->target, error) ||
        !survey(injector, process_image, error) || !check_sandbox(injector, error))
        return false;
    g_auto(GStrv) paths = library_paths(injector);
    for (guint i = 0; paths[i]; i++) {
        const Agent *agent = injector->agents->pdata[i];
        if (target_library_named(process_image->target, agent->library_name))
            continue;
        tracee_release(&process_image->held);
        if (!inject_library(process_image->target, paths[i], &process_image->held, error))
            return false;
    }
    /* A killed recorder's jumps would report again as soon as the agents have their memory. */
    bool moved_in = claim_gate(injector, error) && process_image_restore(process_image, error) &&
                    move_in(injector, error);
    tracee_release(&process_image->held);
    if (!moved_in || !announce_libraries(injector, error))
        return false;
    /* A library may have come before the gate was in place. */
    target_refresh(process_image->target);
    return announce_libraries(injector, error);
}

static bool title_is_gone(const Injector *injector)
{
    return poll(&(struct pollfd){injector->title_fd, POLLIN, 0}, 1, 0) != 0 ||
           process_is_exiting(injector->title_pid);
}

/* Takes `error`, which may be NULL. What goes wrong because the title has left is no fault. */
static void report(Injector *injector, GError *error)
{
    if (error && !title_is_gone(injector))
        injector->route.fail(error, !injector->has_settled, injector->route.context);
    else
        g_clear_error(&error);
}

static void report_misses(Injector *injector, const char *cause, int64_t since_ns)
{
    uint32_t count = gate_take_missed_count(injector->gate);
    if (count)
        injector->route.miss(count, since_ns, cause, injector->route.context);
}

static void report_misses_under_filter(Injector *injector)
{
    report_misses(injector,
                  "it had installed a seccomp filter, which might have killed it for a system call "
                  "that the hooks make; if it does not, add --despite-seccomp",
                  clock_now_ns());
}

/* Returns whether any thread has given up waiting at the gate. */
static bool report_unanswered(Injector *injector)
{
    int64_t since_ns = injector->attended_ns;
    injector->attended_ns = clock_now_ns();
    uint32_t count = gate_take_unanswered_count(injector->gate);
    if (count)
        injector->route.miss(count, since_ns, "the recorder was frozen, or too slow to answer",
                             injector->route.context);
    return count;
}

static void leave_program(Injector *injector, int64_t time_ns)
{
    if (injector->gate)
        report_unanswered(injector);
    if (injector->is_sandboxed)
        report_misses_under_filter(injector);
    GError *error = NULL;
    ProcessImage *process_image = injector->process_image;
    bool runs_on = injector->gate && target_is_alive(process_image->target) &&
                   process_image_restore(process_image, &error);
    for (guint i = 0; runs_on && i < injector->entered_count; i++) {
        Agent *agent = injector->agents->pdata[i];
        if (agent->on_unhooked)
            agent->on_unhooked(agent, process_image);
    }
    report(injector, error);
    g_clear_pointer(&injector->gate, gate_free);
    g_clear_pointer(&injector->process_image, process_image_free);
    for (guint i = 0; i < injector->entered_count; i++) {
        Agent *agent = injector->agents->pdata[i];
        if (agent->on_gone)
            agent->on_gone(agent, time_ns);
    }
    injector->entered_count = 0;
    injector->announced_serial = 0;
    injector->is_sandboxed = false;
}

/* A loader that is told to preload what it cannot read complains on the title's stderr. */
static bool can_preload(Injector *injector, Tracee *tracee)
{
    Remote remote;
    if (!remote_begin(&remote, injector->process_image->target, tracee, NULL))
        return false;
    g_auto(GStrv) paths = library_paths(injector);
    bool reaches = inject_can_reach(&remote, paths[0]);
    remote_end(&remote);
    return reaches;
}

/* Returns true with the thread at STOP_EXEC. */
static bool follow_exec(Injector *injector, const GateRequest *request, Tracee *tracee)
{
    pid_t tid = gate_find_thread(request, injector->title_pid);
    bool is_held = tid && tracee_seize(tracee, injector->title_pid, tid, 0) == 0;
    if (is_held) {
        tracee_interrupt(tracee);
        is_held = tracee_wait_until_held(tracee, clock_now_ns() + HOLD_PATIENCE_NS) &&
                  can_preload(injector, tracee);
    }
    gate_let_pass(injector->gate, request);
    if (is_held && startup_run_through_exec(tracee))
        return true;
    tracee_release(tracee);
    return false;
}

static bool announce_new_libraries(Injector *injector, GError **error)
{
    if (injector->is_sandboxed || !target_is_alive(injector->process_image->target))
        return true;
    target_refresh(injector->process_image->target);
    return announce_libraries(injector, error);
}

static void watch_for_sandbox(Injector *injector)
{
    if (injector->is_sandboxed)
        report_misses_under_filter(injector);
    else
        injector->is_sandboxed =
            gate_notice_sandbox(injector->gate, injector->process_image->target);
}

/* No thread of the title is held here. */
static void sit_out_stop(Injector *injector)
{
    int64_t start_ns = clock_now_ns();
    gate_take_missed_count(injector->gate);
    gate_set_unattended(injector->gate, true);
    watchdog_stop_again();
    gate_set_unattended(injector->gate, false);
    report_misses(injector, "the recorder was stopped", start_ns);
    watch_for_sandbox(injector);
    GError *error = NULL;
    announce_new_libraries(injector, &error);
    report(injector, error);
}

static void serve_agents(Injector *injector)
{
    FOR_EACH_POINTER (Agent, agent, injector->agents) {
        if (!agent->is_calling || !agent->is_calling(agent))
            continue;
        GError *error = NULL;
        gate_set_open(injector->gate, true);
        bool was_served = agent->serve(agent, injector->process_image, &error);
        gate_set_open(injector->gate, false);
        watch_for_sandbox(injector);
        if (was_served)
            announce_new_libraries(injector, &error);
        report(injector, error);
    }
}

/* Returns when the program or the capture is over; with `tracee` set if that was by a seen exec. */
static void keep_gate(Injector *injector, Tracee *tracee)
{
    Target *target = injector->process_image->target;
    while (!tracer_is_cancelled() && target_is_alive(target)) {
        GateRequest request;
        tracer_release_stragglers();
        if (watchdog_is_stop_due())
            sit_out_stop(injector);
        serve_agents(injector);
        bool is_asked = gate_wait(injector->gate, &request);
        watch_for_sandbox(injector);
        if (!report_unanswered(injector) && !is_asked)
            continue;
        if (request.is_exec) {
            if (follow_exec(injector, &request, tracee))
                return;
            continue;
        }
        GError *error = NULL;
        announce_new_libraries(injector, &error);
        if (is_asked)
            gate_let_pass(injector->gate, &request);
        report(injector, error);
    }
}

/* After a failure. An exec kills a borrowed thread some time before it replaces the memory. */
static bool is_replaced(ProcessImage *process_image)
{
    bool has_lost_thread = process_image->held.stop == STOP_GONE;
    int64_t deadline_ns = clock_now_ns() + (has_lost_thread ? EXEC_PATIENCE_NS : 0);
    while (target_is_alive(process_image->target) && clock_now_ns() < deadline_ns &&
           !tracer_is_cancelled()) {
        tracer_release_stragglers();
        g_usleep(SEARCH_REST_US);
    }
    return !target_is_alive(process_image->target);
}

static void note_armed(Injector *injector)
{
    if (injector->armed_ns == INT64_MAX)
        injector->armed_ns = clock_now_ns();
}

/* Sees one program through. `tracee` is at STOP_EXEC, or has no tid; it is left the same way.
 * Returns whether there may be another. */
static bool follow_program(Injector *injector, Tracee *tracee)
{
    GError *error = NULL;
    bool is_new = tracee->tid && !setuid_start_again(tracee);
    bool joined = is_new ? join_at_start(injector, tracee, &error) : join_running(injector, &error);
    bool was_replaced = !joined && injector->process_image && is_replaced(injector->process_image);
    if (was_replaced || tracer_is_cancelled())
        g_clear_error(&error);
    if (was_replaced && !injector->has_settled && ++injector->overtaken_count == OVERTAKEN_LIMIT)
        was_replaced = explain_execs(injector->title_pid, &error);
    /* A program that was launched to be hooked, and has not begun, is not run for nothing. */
    bool is_pointless = error && is_new && !injector->has_settled && !injector->route.find_title;
    report(injector, error);
    if (is_pointless)
        pidfd_send_signal(injector->title_fd, SIGKILL, NULL, 0);
    tracee_release(tracee);
    if (joined) {
        tracee_release(&injector->process_image->held);
        injector->has_settled = true;
        note_armed(injector);
        sem_post(&injector->started);
        keep_gate(injector, tracee);
    }
    leave_program(injector, clock_now_ns());
    return (joined || was_replaced) && !tracer_is_cancelled() && !title_is_gone(injector);
}

/* Returns 0 if it never comes. */
static pid_t await_title(Injector *injector, Tracee *tracee)
{
    const Route *route = &injector->route;
    int options = route->find_title ? FOLLOW_TREE_OPTIONS : 0;
    int failure = route->is_held ? tracee_seize(tracee, route->pid, route->pid, options) : 0;
    if (failure) {
        GError *error = NULL;
        tracee_explain_refusal(route->pid, route->pid, failure, &error);
        route->fail(error, true, route->context);
        return 0;
    }
    if (route->is_held || route->find_title)
        sem_post(&injector->started);
    if (!route->find_title)
        return !route->is_held || startup_run_to_exec(tracee) ? route->pid : 0;
    pid_t pid = route->is_held
                    ? startup_search_tree(route->pid, route->find_title, route->context, tracee)
                    : 0;
    bool was_stopped = route->is_held && !pid && !tracer_is_cancelled();
    int64_t start_ns = clock_now_ns();
    while (!pid && !tracer_is_cancelled()) {
        tracer_release_stragglers();
        watchdog_stop_again();
        if (!(pid = route->find_title(0, route->context)))
            g_usleep(SEARCH_REST_US);
    }
    if (pid && was_stopped)
        route->miss(1, start_ns, "the recorder was stopped", route->context);
    return pid;
}

static void *run(void *data)
{
    Injector *injector = data;
    Tracee tracee = {0};
    tracer_begin(&injector->is_cancelled);
    watchdog_start();
    injector->title_pid = await_title(injector, &tracee);
    injector->title_fd = pidfd_open(injector->title_pid, 0);
    if (injector->title_fd >= 0)
        injector->armed_ns = INT64_MAX;
    while (injector->title_fd >= 0 && follow_program(injector, &tracee))
        continue;
    note_armed(injector);
    tracee_release(&tracee);
    close(injector->title_fd);
    tracer_end();
    sem_post(&injector->started);
    watchdog_end();
    return NULL;
}

void injector_start(Injector *injector, const Route *route)
{
    injector->route = *route;
    injector->armed_ns = route->find_title ? 0 : INT64_MAX;
    injector->thread = g_thread_new("tickscope-inject", run, injector);
    if (!route->returns_at_once)
        TEMP_FAILURE_RETRY(sem_wait(&injector->started));
}

int64_t injector_armed_ns(const Injector *injector)
{
    return injector->armed_ns;
}

void injector_stop(Injector *injector)
{
    g_atomic_int_set(&injector->is_cancelled, true);
    g_clear_pointer(&injector->thread, g_thread_join);
}

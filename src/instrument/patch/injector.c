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

#define GUEST_PREFIX "libtickscope-"
#define HOLD_PATIENCE_NS (10 * SECOND_NS)
#define SEARCH_REST_US 5000

struct Escort {
    char *library_folder;
    Modules *modules;
    OwnCode *own_code;
    GPtrArray *guests;
    GPtrArray *owned_guests;
    Route route;
    GThread *thread;
    sem_t started;
    int is_cancelled;

    /* The thread's own. */
    pid_t title_pid;
    int title_fd; /* a pidfd */
    bool has_settled;
    Host *host;
    Gate *gate;
    bool is_sandboxed;   /* by a filter that came after the gate */
    guint entered_count; /* of the guests */
    uint64_t met_serial; /* the libraries up to this one have been shown */
};

static void free_guest(void *guest)
{
    ((Guest *)guest)->free(guest);
}

Escort *escort_new(const char *library_folder, char **symbol_paths)
{
    Escort *escort = g_new0(Escort, 1);
    escort->library_folder = g_strdup(library_folder);
    escort->modules = modules_new(symbol_paths);
    escort->own_code = own_code_new();
    escort->guests = g_ptr_array_new();
    escort->owned_guests = g_ptr_array_new_with_free_func(free_guest);
    sem_init(&escort->started, false, 0);
    return escort;
}

void escort_free(Escort *escort)
{
    if (!escort)
        return;
    g_free(escort->library_folder);
    g_ptr_array_unref(escort->owned_guests);
    modules_free(escort->modules);
    own_code_free(escort->own_code);
    g_ptr_array_unref(escort->guests);
    g_free(escort);
}

OwnCode *escort_own_code(const Escort *escort)
{
    return escort && escort_has_guests(escort) ? escort->own_code : NULL;
}

void escort_add_guest(Escort *escort, Guest *guest)
{
    g_ptr_array_add(escort->guests, guest);
    if (guest->free)
        g_ptr_array_add(escort->owned_guests, guest);
}

bool escort_has_guests(const Escort *escort)
{
    return escort->guests->len > 0;
}

Guest *escort_find_guest(const Escort *escort, const char *library_name)
{
    for (guint i = 0; i < escort->guests->len; i++) {
        Guest *guest = escort->guests->pdata[i];
        if (g_str_equal(guest->library_name, library_name))
            return guest;
    }
    return NULL;
}

bool library_is_guest(const Library *library)
{
    return library_is_named(library, GUEST_PREFIX);
}

static bool survey(Escort *escort, Host *host, GError **error)
{
    for (guint i = 0; i < escort->guests->len; i++) {
        Guest *guest = escort->guests->pdata[i];
        if (guest->survey && !guest->survey(guest, host, error))
            return false;
    }
    return true;
}

bool escort_survey(Escort *escort, pid_t pid, GError **error)
{
    g_autoptr(Host) host = host_open(pid, escort->modules, escort->own_code, error);
    return host && inject_await_loader(host->target, error) && survey(escort, host, error);
}

static char **library_paths(const Escort *escort)
{
    char **paths = g_new0(char *, escort->guests->len + 1);
    for (guint i = 0; i < escort->guests->len; i++) {
        const Guest *guest = escort->guests->pdata[i];
        paths[i] = g_build_filename(escort->library_folder, guest->library_name, NULL);
    }
    return paths;
}

static bool enter_guests(Escort *escort, Remote *remote, GError **error)
{
    for (; escort->entered_count < escort->guests->len; escort->entered_count++) {
        Guest *guest = escort->guests->pdata[escort->entered_count];
        const Library *own = target_library_named(remote->target, guest->library_name);
        if (!own || own->binary->fd < 0)
            return error_set(error,
                             "cannot hook %d: %s/%s could not be loaded into it; check that it can "
                             "read that file and is not setuid, or run with sudo",
                             escort->title_pid, escort->library_folder, guest->library_name);
        if (guest->enter && !guest->enter(guest, remote, own, error))
            return false;
    }
    return true;
}

static bool meet_libraries(Escort *escort, GError **error)
{
    Host *host = escort->host;
    const Target *target = host->target;
    for (guint i = 0; i < target->libraries->len; i++) {
        const Library *library = target->libraries->pdata[i];
        if (library->serial <= escort->met_serial || library_is_guest(library))
            continue;
        DetourSet *to_gate = gate_detours(escort->gate, target, library);
        if (to_gate)
            host_add_detours(host, to_gate);
        for (guint k = 0; k < escort->guests->len; k++) {
            Guest *guest = escort->guests->pdata[k];
            if (guest->meet)
                guest->meet(guest, host, library);
        }
    }
    escort->met_serial = target->load_count;
    return host_patch(host, error);
}

/* The gate is claimed first, so that no guest disturbs another recorder's capture. */
static bool move_in(Escort *escort, GError **error)
{
    Host *host = escort->host;
    if (thread_has_shadow_stack(host->target->live_tid))
        return error_set(
            error,
            "cannot hook %d: it runs with a shadow stack, which forbids changing a "
            "return address; start it without glibc.cpu.hwcaps=SHSTK in GLIBC_TUNABLES",
            escort->title_pid);
    Remote remote;
    if (!host_borrow(host, &remote, error))
        return false;
    escort->gate = gate_open(&remote, error);
    bool entered = escort->gate && enter_guests(escort, &remote, error);
    remote_end(&remote);
    return entered;
}

static Host *open_host(Escort *escort, GError **error)
{
    escort->host = host_open(escort->title_pid, escort->modules, escort->own_code, error);
    if (escort->host)
        escort->host->target->despite_seccomp = escort->route.despite_seccomp;
    return escort->host;
}

static bool check_sandbox(const Escort *escort, GError **error)
{
    return escort->route.despite_seccomp || !process_is_sandboxed(escort->title_pid) ||
           tracee_explain_sandbox(escort->title_pid, error);
}

/* Takes a thread that is at STOP_EXEC. */
static bool join_at_start(Escort *escort, Tracee *tracee, GError **error)
{
    Host *host = open_host(escort, error);
    if (!host)
        return false;
    host->held = *tracee;
    tracee->tid = 0;
    g_auto(GStrv) paths = library_paths(escort);
    return inject_check_loader(host->target, error) && check_sandbox(escort, error) &&
           startup_preload(host->target, &host->held, paths, error) &&
           survey(escort, host, error) && move_in(escort, error) && meet_libraries(escort, error);
}

static bool join_running(Escort *escort, GError **error)
{
    Host *host = open_host(escort, error);
    if (!host || !inject_await_loader(host->target, error) || !survey(escort, host, error) ||
        !check_sandbox(escort, error))
        return false;
    g_auto(GStrv) paths = library_paths(escort);
    for (guint i = 0; paths[i]; i++) {
        const Guest *guest = escort->guests->pdata[i];
        if (target_library_named(host->target, guest->library_name))
            continue;
        tracee_release(&host->held);
        if (!inject_library(host->target, paths[i], &host->held, error))
            return false;
    }
    bool moved_in = move_in(escort, error);
    tracee_release(&host->held);
    if (!moved_in || !host_restore(host, error) || !meet_libraries(escort, error))
        return false;
    /* A library may have come before the gate was in place. */
    target_refresh(host->target);
    return meet_libraries(escort, error);
}

static bool title_is_gone(const Escort *escort)
{
    return poll(&(struct pollfd){escort->title_fd, POLLIN, 0}, 1, 0) != 0 ||
           process_is_exiting(escort->title_pid);
}

/* Takes `error`, which may be NULL. What goes wrong because the title has left is no fault. */
static void report(Escort *escort, GError *error)
{
    if (error && !title_is_gone(escort))
        escort->route.fail(error, !escort->has_settled, escort->route.context);
    else
        g_clear_error(&error);
}

static void report_misses(Escort *escort, const char *cause, int64_t since_ns)
{
    uint32_t count = gate_take_missed_count(escort->gate);
    if (count)
        escort->route.miss(count, since_ns, cause, escort->route.context);
}

static void report_misses_under_filter(Escort *escort)
{
    report_misses(escort,
                  "it had installed a seccomp filter, which might have killed it for a system call "
                  "that the hooks make; if it does not, add --despite-seccomp",
                  clock_now_ns());
}

static void leave_program(Escort *escort, int64_t time_ns)
{
    if (escort->is_sandboxed)
        report_misses_under_filter(escort);
    GError *error = NULL;
    Host *host = escort->host;
    bool runs_on = escort->gate && target_is_alive(host->target) && host_restore(host, &error);
    for (guint i = 0; runs_on && i < escort->entered_count; i++) {
        Guest *guest = escort->guests->pdata[i];
        if (guest->part)
            guest->part(guest, host);
    }
    report(escort, error);
    g_clear_pointer(&escort->gate, gate_free);
    g_clear_pointer(&escort->host, host_free);
    for (guint i = 0; i < escort->entered_count; i++) {
        Guest *guest = escort->guests->pdata[i];
        if (guest->leave)
            guest->leave(guest, time_ns);
    }
    escort->entered_count = 0;
    escort->met_serial = 0;
    escort->is_sandboxed = false;
}

/* A loader that is told to preload what it cannot read complains on the title's stderr. */
static bool can_preload(Escort *escort, Tracee *tracee)
{
    Remote remote;
    if (!remote_begin(&remote, escort->host->target, tracee, NULL))
        return false;
    g_auto(GStrv) paths = library_paths(escort);
    bool reaches = inject_can_reach(&remote, paths[0]);
    remote_end(&remote);
    return reaches;
}

/* Returns true with the thread at STOP_EXEC. */
static bool follow_exec(Escort *escort, const GateRequest *request, Tracee *tracee)
{
    pid_t tid = gate_find_thread(request, escort->title_pid);
    bool is_held = tid && tracee_seize(tracee, escort->title_pid, tid, 0) == 0;
    if (is_held) {
        tracee_interrupt(tracee);
        is_held = tracee_wait_until_held(tracee, clock_now_ns() + HOLD_PATIENCE_NS) &&
                  can_preload(escort, tracee);
    }
    gate_let_pass(escort->gate, request);
    if (is_held && startup_run_through_exec(tracee))
        return true;
    tracee_release(tracee);
    return false;
}

static bool meet_new_libraries(Escort *escort, GError **error)
{
    if (escort->is_sandboxed || !target_is_alive(escort->host->target))
        return true;
    target_refresh(escort->host->target);
    return meet_libraries(escort, error);
}

static void watch_for_sandbox(Escort *escort)
{
    if (escort->is_sandboxed) {
        report_misses_under_filter(escort);
    } else if (gate_notice_sandbox(escort->gate, escort->host->target)) {
        escort->is_sandboxed = true;
        /* Those so far were of forks with filters of their own. */
        gate_take_missed_count(escort->gate);
    }
}

/* No thread of the title is held here. */
static void sit_out_stop(Escort *escort)
{
    int64_t start_ns = clock_now_ns();
    gate_take_missed_count(escort->gate);
    gate_set_unattended(escort->gate, true);
    watchdog_stop_again();
    gate_set_unattended(escort->gate, false);
    report_misses(escort, "the recorder was stopped", start_ns);
    watch_for_sandbox(escort);
    GError *error = NULL;
    meet_new_libraries(escort, &error);
    report(escort, error);
}

static void attend_guests(Escort *escort)
{
    for (guint i = 0; i < escort->guests->len; i++) {
        Guest *guest = escort->guests->pdata[i];
        if (!guest->is_calling || !guest->is_calling(guest))
            continue;
        GError *error = NULL;
        gate_set_open(escort->gate, true);
        bool attended = guest->attend(guest, escort->host, &error);
        gate_set_open(escort->gate, false);
        watch_for_sandbox(escort);
        if (attended)
            meet_new_libraries(escort, &error);
        report(escort, error);
    }
}

/* Returns when the program or the capture is over; with `tracee` set if that was by a seen exec. */
static void keep_gate(Escort *escort, Tracee *tracee)
{
    Target *target = escort->host->target;
    while (!tracer_is_cancelled() && target_is_alive(target)) {
        GateRequest request;
        tracer_release_stragglers();
        if (watchdog_is_stop_due())
            sit_out_stop(escort);
        attend_guests(escort);
        bool is_asked = gate_wait(escort->gate, &request);
        watch_for_sandbox(escort);
        if (!is_asked)
            continue;
        if (request.is_exec) {
            if (follow_exec(escort, &request, tracee))
                return;
            continue;
        }
        GError *error = NULL;
        meet_new_libraries(escort, &error);
        gate_let_pass(escort->gate, &request);
        report(escort, error);
    }
}

/* Sees one program through. `tracee` is at STOP_EXEC, or has no tid; it is left the same way.
 * Returns whether there may be another. */
static bool visit(Escort *escort, Tracee *tracee)
{
    GError *error = NULL;
    bool is_new = tracee->tid && !setuid_start_again(tracee);
    bool joined = is_new ? join_at_start(escort, tracee, &error) : join_running(escort, &error);
    bool was_replaced = !joined && escort->host && !target_is_alive(escort->host->target);
    if (was_replaced || tracer_is_cancelled())
        g_clear_error(&error);
    /* A program that was launched to be hooked, and has not begun, is not run for nothing. */
    bool is_pointless = error && is_new && !escort->has_settled && !escort->route.find_title;
    report(escort, error);
    if (is_pointless)
        pidfd_send_signal(escort->title_fd, SIGKILL, NULL, 0);
    tracee_release(tracee);
    if (joined) {
        tracee_release(&escort->host->held);
        escort->has_settled = true;
        sem_post(&escort->started);
        keep_gate(escort, tracee);
    }
    leave_program(escort, clock_now_ns());
    return (joined || was_replaced) && !tracer_is_cancelled() && !title_is_gone(escort);
}

/* Returns 0 if it never comes. */
static pid_t await_title(Escort *escort, Tracee *tracee)
{
    const Route *route = &escort->route;
    int options = route->find_title ? FOLLOW_TREE_OPTIONS : 0;
    int failure = route->is_held ? tracee_seize(tracee, route->pid, route->pid, options) : 0;
    if (failure) {
        GError *error = NULL;
        tracee_explain_refusal(route->pid, route->pid, failure, &error);
        route->fail(error, true, route->context);
        return 0;
    }
    if (route->is_held || route->find_title)
        sem_post(&escort->started);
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
    Escort *escort = data;
    Tracee tracee = {0};
    tracer_begin(&escort->is_cancelled);
    watchdog_start();
    escort->title_pid = await_title(escort, &tracee);
    escort->title_fd = pidfd_open(escort->title_pid, 0);
    while (escort->title_fd >= 0 && visit(escort, &tracee))
        continue;
    tracee_release(&tracee);
    close(escort->title_fd);
    tracer_end();
    sem_post(&escort->started);
    watchdog_end();
    return NULL;
}

void escort_start(Escort *escort, const Route *route)
{
    escort->route = *route;
    escort->thread = g_thread_new("tickscope-escort", run, escort);
    TEMP_FAILURE_RETRY(sem_wait(&escort->started));
}

void escort_stop(Escort *escort)
{
    g_atomic_int_set(&escort->is_cancelled, true);
    g_clear_pointer(&escort->thread, g_thread_join);
}

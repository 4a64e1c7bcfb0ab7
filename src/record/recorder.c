#include "record/recorder.h"

#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/error.h"
#include "builder/tasks.h"
#include "instrument/patch/injector.h"
#include "os/exit_signal.h"
#include "os/file_limit.h"
#include "os/user.h"
#include "record/attach.h"
#include "record/crash.h"
#include "record/jit/leftovers.h"
#include "record/kernel/merge.h"
#include "record/launch.h"
#include "record/metadata.h"
#include "record/output.h"
#include "record/recording.h"
#include "record/sampler/host.h"
#include "record/sampler/sampler.h"
#include "record/signals.h"
#include "record/wine/title.h"

/* A launched title's last descendants get this long to finish inside the capture. */
#define LINGER_NS SECOND_NS

/* A window that has been open for this long is published, so that it outlasts a killed recorder. */
#define UNPUBLISHED_LIMIT_NS SECOND_NS

#define WAIT_STEP_MS 20

typedef struct Recorder {
    const RecordOptions *options;
    Privileges *privileges;
    Injector *injector;
    Keeper *keeper;              /* or NULL */
    ObserverHost *observer_host; /* or NULL */
    Launch launch;               /* its pid is 0 for an attach */
    pid_t root_pid;
    int root_fd; /* pidfds */
    int title_fd;
    pid_t title_pid;
    bool title_known;
    int64_t title_left_ns;
    char *path;
    Output output;
    StatusLine status_line;
    JitSwitches jit_switches;
    JitLeftovers *jit_leftovers;
    int failure_status;
} Recorder;

static bool is_readable(int fd, int timeout_ms)
{
    return poll(&(struct pollfd){fd, POLLIN, 0}, 1, timeout_ms) > 0;
}

static bool is_asked_to_stop(const Recorder *recorder)
{
    return signals_stop || is_readable(recorder->options->control_fd, 0);
}

static void tell_controller(const Recorder *recorder, char message)
{
    send(recorder->options->control_fd, &message, 1, MSG_NOSIGNAL);
}

/* Returns whether anything that was launched, or the process attached to, is still there. */
static bool tree_lives(Recorder *recorder)
{
    if (!recorder->launch.pid)
        return !is_readable(recorder->root_fd, 0);
    bool lives = launch_reap(&recorder->launch);
    if (recorder->launch.exited)
        signals_pass_to(0);
    return lives;
}

static bool title_has_left(const Recorder *recorder)
{
    return recorder->title_known && (recorder->title_fd < 0 || is_readable(recorder->title_fd, 0));
}

static void watch_title(Recorder *recorder, pid_t pid)
{
    if (!recorder->title_known)
        recorder->title_fd = pidfd_open(pid, 0);
    recorder->title_known = true;
    recorder->title_pid = recorder->launch.title_pid = pid;
}

/* The signal that has ended the title, or 0. */
static int title_signal(Recorder *recorder)
{
    /* In this order, since the title's parent may collect it at any moment. */
    int number = exit_signal_of(recorder->title_fd, recorder->title_pid);
    tree_lives(recorder);
    return recorder->launch.title_signal ?: number;
}

/* Under sudo, root is kept only to read a process that the user may not. */
static bool settle_user(const RecordOptions *options, GError **error)
{
    uid_t uid;
    gid_t gid;
    bool foreign =
        options->pid && user_behind_sudo(&uid, &gid) && !attach_is_owned_by(options->pid, uid);
    if (!foreign && !user_leave_sudo(error))
        return false;
    return !options->pid || attach_check_access(options->pid, error);
}

static char *choose_path(const RecordOptions *options)
{
    if (options->output_path)
        return g_strdup(options->output_path);
    g_autofree char *attached = options->pid ? attach_name(options->pid) : NULL;
    g_autofree char *game = options->command ? launcher_game_name(options->command) : NULL;
    return output_default_path(NULL,
                               options->title_name ? options->title_name
                               : game              ? game
                               : options->command  ? options->command[0]
                               : attached          ? attached
                                                   : "capture",
                               ".tks");
}

/* Holds a title that is to be launched, and starts the observer's process if one is needed. */
static bool fork_processes(Recorder *recorder, const Session *session, char **command,
                           char **environment, GError **error)
{
    if (!sampler_takes_samples(session))
        return !command || launch_hold(&recorder->launch, command, environment, error);
    recorder->observer_host =
        command ? observer_host_launch(&recorder->launch, command, environment, error)
                : observer_host_fork(error);
    return recorder->observer_host;
}

static bool prepare(Recorder *recorder, GError **error)
{
    const RecordOptions *options = recorder->options;
    if (!jit_switches_check(options, error) || !procfs_check(error) ||
        (options->pid && !attach_check(options->pid, error)))
        return false;
    file_limit_raise();
    recorder->privileges = privileges_request(options, error);
    if (!recorder->privileges || !settle_user(options, error))
        return false;
    Session session = {options, recorder->privileges, .injector = recorder->injector};
    g_auto(GStrv) environment = g_get_environ();
    if (!recording_prepare(&session, &environment, error))
        return false;
    recorder->path = choose_path(options);
    if ((options->output_path && !output_check_unused(recorder->path, error)) ||
        !output_open(&recorder->output, recorder->path, error))
        return false;
    status_line_init(&recorder->status_line, options);
    recorder->keeper = keeper_start(options, &recorder->output);

    g_auto(GStrv) command = g_strdupv(options->command);
    if (command)
        jit_switches_set(&recorder->jit_switches, options, &command, &environment);
    if (!fork_processes(recorder, &session, command, environment, error))
        return false;
    recorder->root_pid = options->command ? recorder->launch.pid : options->pid;
    recorder->root_fd = pidfd_open(recorder->root_pid, 0);
    if (!options->title_name)
        watch_title(recorder, recorder->root_pid);

    /* Only now, so that the title does not inherit this. */
    signals_catch();
    if (options->ring_ns || options->triggers)
        signals_catch_save();
    signals_pass_to(recorder->launch.pid);
    return true;
}

static bool release_title(Recorder *recorder, GError **error)
{
    if (!recorder->launch.pid)
        return true;
    int status = launch_release(&recorder->launch, recorder->options->command[0], error);
    if (status)
        recorder->failure_status = status;
    return status == 0;
}

static bool wait_out_delay(Recorder *recorder, GError **error)
{
    int64_t deadline_ns = clock_now_ns() + recorder->options->delay_ns;
    for (int64_t left_ns; (left_ns = deadline_ns - clock_now_ns()) > 0;) {
        bool stopped = is_asked_to_stop(recorder);
        if (stopped || !tree_lives(recorder) || title_has_left(recorder)) {
            recorder->failure_status = STATUS_TITLE_LEFT;
            int number = stopped ? 0 : title_signal(recorder);
            g_autofree char *signal_name = number ? exit_signal_name(number) : NULL;
            return error_set(error,
                             "%s%s before the delay was over, so nothing was recorded; shorten "
                             "--delay",
                             stopped  ? "stopped"
                             : number ? "the title died of "
                                      : "the title exited",
                             number ? signal_name : "");
        }
        jit_leftovers_look(recorder->jit_leftovers);
        g_usleep(MIN(left_ns / MICROSECOND_NS, WAIT_STEP_MS * 1000));
    }
    return true;
}

static bool time_is_up(const Session *session, int64_t now_ns)
{
    const RecordOptions *options = session->options;
    int64_t armed_ns = session->builder->start_ns + session->arming_ns;
    int64_t start_ns = listens(options) ? session->window_start_ns : armed_ns;
    if (!start_ns)
        return now_ns - armed_ns >= options->timeout_ns;
    return session->window_end_ns ||
           (options->duration_ns && now_ns - start_ns >= options->duration_ns);
}

static bool capture_is_over(Recorder *recorder, const Recording *recording, int64_t now_ns)
{
    const Session *session = &recording->session;
    if (session->builder->registry->title)
        watch_title(recorder, session->builder->registry->title->row.pid);
    if (!recorder->title_left_ns && title_has_left(recorder))
        recorder->title_left_ns = now_ns;

    bool tree_is_gone = !tree_lives(recorder);
    bool lingered = !recorder->launch.pid || now_ns - recorder->title_left_ns >= LINGER_NS;
    bool title_is_done = recorder->title_known
                             ? recorder->title_left_ns && (tree_is_gone || lingered)
                             : tree_is_gone;
    return title_is_done || is_asked_to_stop(recorder) || time_is_up(session, now_ns) ||
           (recording->flight && flight_has_landed(recording->flight, now_ns));
}

/* Keeps the window that was listened for, if it came. */
static bool keep_window(Recorder *recorder, Session *session, int64_t end_ns, GError **error)
{
    const RecordOptions *options = recorder->options;
    if (session->window_start_ns) {
        if (!session->window_end_ns)
            session->window_end_ns = end_ns;
        return output_trim(&recorder->output, session->window_start_ns, session->window_end_ns,
                           error);
    }
    output_withdraw(&recorder->output);
    recorder->failure_status = STATUS_TITLE_LEFT;
    bool timed_out = time_is_up(session, end_ns);
    g_autofree char *slow =
        g_strdup_printf(" that took %s", duration_format(options->slower_than_ns).text);
    return error_set(error, "%s before a call of %s%s, so nothing was recorded; %s",
                     timed_out                  ? "the time ran out"
                     : title_has_left(recorder) ? "the title exited"
                                                : "stopped",
                     options->function ? options->function : "PIXBeginCapture that was kept",
                     options->slower_than_ns ? slow : "",
                     timed_out ? "raise --timeout" : "check that the title makes one");
}

static bool publish_long_window(Recorder *recorder, const Session *session, int64_t now_ns,
                                GError **error)
{
    return !session->window_start_ns || now_ns - session->window_start_ns < UNPUBLISHED_LIMIT_NS ||
           output_publish(&recorder->output, error);
}

/* After a failure, such as a full disk, keeps what has been written of a window. */
static void keep_partial_window(Recorder *recorder, const Session *session)
{
    Output *output = &recorder->output;
    if (session->window_start_ns && output_publish(output, NULL))
        say("%s holds the part that was written", output->published_path);
}

/* Returns the sentence for a crash, or NULL. */
static char *note_crash(Recorder *recorder, Recording *recording, bool was_asked_to_end)
{
    bool viewer_ends_title = recv(recorder->options->feed_fd, &(char){0}, 1, MSG_DONTWAIT) > 0;
    char *sentence = crash_store(recording->session.builder, title_signal(recorder),
                                 was_asked_to_end || viewer_ends_title);
    if (sentence && recording->flight)
        flight_note_crash(recording->flight);
    return sentence;
}

static bool record_until_over(Recorder *recorder, Recording *recording, GError **error)
{
    Session *session = &recording->session;
    const RecordOptions *options = recorder->options;
    tell_controller(recorder, 'R');
    feed_tell(options, FEED_BEGUN, session->builder->start_ns, 0, recorder->output.published_path);
    if (options->ring_ns && !options->quiet)
        say("the flight recorder is armed; \"kill -USR1 %d\" saves what it holds", getpid());
    if (listens(options) && !options->quiet)
        say("listening for %s, for %s", options->function ? options->function : "PIXBeginCapture",
            duration_format(options->timeout_ns).text);
    int64_t now_ns = clock_now_ns();
    for (; !capture_is_over(recorder, recording, now_ns); now_ns = clock_now_ns()) {
        builder_say_warnings(session->builder);
        status_line_update(&recorder->status_line, session, now_ns);
        if (!recording_step(recording, error) ||
            !publish_long_window(recorder, session, now_ns, error))
            return false;
    }

    /* Whatever ended the capture came before this moment. */
    int64_t end_ns = clock_now_ns();
    bool was_asked_to_end = signals_stop;
    signals_stop = true;
    feed_tell(options, FEED_ENDED, end_ns, end_ns, "");
    merge_catch_up(session->merge, end_ns);
    recorder->title_known |= session->builder->registry->title != NULL;
    g_autofree char *crash = note_crash(recorder, recording, was_asked_to_end);
    bool closed = recording_finish(recording, end_ns, error) &&
                  (!listens(options) || keep_window(recorder, session, end_ns, error));
    builder_say_warnings(session->builder);
    if (closed) {
        g_free(recorder->path);
        recorder->path = g_strdup(options->ring_ns ? flight_saved_path(recording->flight)
                                                   : recorder->output.published_path);
        tell_controller(recorder, 'D');
        metadata_write_end(session, recorder->path, end_ns);
    }
    if (crash)
        crash_tell(options, crash, closed ? recorder->path : NULL);
    return closed;
}

static bool capture(Recorder *recorder, GError **error)
{
    const RecordOptions *options = recorder->options;
    if (options->delay_ns && !(release_title(recorder, error) && wait_out_delay(recorder, error)))
        return false;
    /* The slow part of hooking is not to use up the duration. A failure is met again, and said. */
    if (options->delay_ns && !options->title_name && injector_has_agents(recorder->injector))
        injector_survey(recorder->injector, recorder->root_pid, NULL);

    Recording recording = {
        .session = {options, recorder->privileges, .injector = recorder->injector,
                    .root_pid = recorder->root_pid, .adopter_pid = recorder->launch.adopter_pid,
                    .from_launch = options->command && !options->delay_ns,
                    .jit_switches = &recorder->jit_switches,
                    .observer_host = recorder->observer_host}};
    bool started = recording_start(&recording, &recorder->output, error);
    if (started)
        jit_leftovers_hand_over(recorder->jit_leftovers);
    if (started && recorder->keeper)
        flight_use_keeper(recording.flight, recorder->keeper);
    if (!started && recorder->launch.pid && !options->delay_ns)
        launch_abandon(&recorder->launch);
    bool recorded =
        started && (options->delay_ns || release_title(recorder, error)) &&
        (listens(options) || options->ring_ns || output_publish(&recorder->output, error)) &&
        record_until_over(recorder, &recording, error);
    if (!recorded && started && listens(options))
        keep_partial_window(recorder, &recording.session);
    recording_clear(&recording);
    return recorded;
}

static bool must_wait(Recorder *recorder)
{
    tree_lives(recorder);
    return !recorder->launch.exited || (recorder->title_known && !title_has_left(recorder));
}

static void kill_launched(Recorder *recorder)
{
    bool cut_short = must_wait(recorder);
    launch_kill(&recorder->launch);
    pidfd_send_signal(recorder->title_fd, SIGKILL, NULL, 0);
    if (cut_short)
        recorder->launch.title_status = 0;
}

/* Returns the launched program's status. */
static int see_title_out(Recorder *recorder)
{
    Launch *launch = &recorder->launch;
    signals_pass_to(launch->pid);
    if (must_wait(recorder) && !recorder->options->quiet)
        say("waiting for %s (%d) to exit", recorder->options->command[0], launch->pid);
    while (must_wait(recorder))
        is_readable(launch->exited ? recorder->title_fd : recorder->root_fd, 10 * WAIT_STEP_MS);
    launch_finish(launch);
    return launch_status(launch);
}

int recorder_run(const RecordOptions *options, void (*finished)(const char *path))
{
    g_autofree char *helper = privileges_helper_path();
    g_autofree char *library_folder = g_path_get_dirname(helper);
    Recorder recorder = {.options = options,
                         .injector = injector_new(library_folder, options->symbol_paths),
                         .root_fd = -1,
                         .title_fd = -1,
                         .failure_status = STATUS_RECORDER_FAILED};
    recorder.jit_leftovers = jit_leftovers_new(&recorder.jit_switches, &recorder.launch);
    g_autoptr(GError) error = NULL;
    bool recorded = prepare(&recorder, &error) && capture(&recorder, &error);
    if (!recorded)
        say("%s", error->message);
    keeper_dismiss(recorder.keeper);
    observer_host_free(recorder.observer_host);
    output_close(&recorder.output);
    privileges_free(recorder.privileges);
    injector_free(recorder.injector);
    signals_stop = true;
    if (recorder.launch.pid && options->kill)
        kill_launched(&recorder);
    if (recorded && finished) {
        file_limit_restore(); /* for a viewer, and the titles it starts */
        finished(recorder.path);
    }

    int title_status = recorder.launch.pid ? see_title_out(&recorder) : 0;
    g_free(recorder.path);
    jit_leftovers_free(recorder.jit_leftovers);
    jit_switches_clear(&recorder.jit_switches);
    close(recorder.root_fd);
    close(recorder.title_fd);
    return recorded && recorder.title_known ? title_status : recorder.failure_status;
}

#include "server/home/title.h"

#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/error.h"
#include "os/exit_signal.h"
#include "os/procfs.h"
#include "os/spawn.h"
#include "record/attach.h"
#include "record/gpu/layer.h"

#define SEEN_LIMIT 20

static HomeTitle *title_new(pid_t root_pid, const char *name, bool is_root)
{
    HomeTitle *title = g_new(HomeTitle, 1);
    *title = (HomeTitle){.root_pid = root_pid,
                         .pid = is_root ? root_pid : 0,
                         .root_fd = pidfd_open(root_pid, 0),
                         .fd = is_root ? pidfd_open(root_pid, 0) : -1,
                         .name = g_strdup(name),
                         .seen = g_ptr_array_new_with_free_func(g_free)};
    return title;
}

static void claim_jit_files(HomeTitle *title)
{
    if (title->jit_launch.runtimes_with_files && !title->jit_claimed)
        jit_launch_claim(&title->jit_launch, title->pid, jit_runtimes_of_process(title->pid),
                         &title->jit_claimed);
}

static void remove_jit_files(HomeTitle *title)
{
    jit_launch_remove_files(&title->jit_launch, -1, title->root_pid,
                            title->jit_launch.runtimes_launched);
    jit_launch_remove_files(&title->jit_launch, -1, title->pid, title->jit_claimed);
    title->jit_launch = (JitLaunch){0};
}

void home_title_free(HomeTitle *title)
{
    if (!title)
        return;
    remove_jit_files(title);
    close(title->root_fd);
    close(title->fd);
    title_log_free(title->log);
    g_free(title->crash);
    g_free(title->name);
    g_ptr_array_unref(title->seen);
    g_free(title);
}

const Parameter home_launch_parameters[] = {
    {"program", PARAMETER_TEXT},     {"arguments", PARAMETER_TEXT}, {"directory", PARAMETER_TEXT},
    {"environment", PARAMETER_TEXT}, {"title", PARAMETER_TEXT},     {0}};

/* Quotes group words as a shell's do. Nothing is expanded or run. */
static char **make_command(const char *program, const char *arguments, GError **error)
{
    g_autofree char *quoted = g_shell_quote(program);
    g_autofree char *line = g_strjoin(" ", quoted, arguments, NULL);
    char **command = NULL;
    if (!g_shell_parse_argv(line, NULL, &command, NULL))
        error_set(error, "the arguments have a quote that is not closed; close it, or write \\' "
                         "or \\\" for the mark itself");
    return command;
}

static char **make_environment(const char *text, GError **error)
{
    g_auto(GStrv) environment = gpu_layer_offer(g_get_environ());
    g_auto(GStrv) lines = g_strsplit_set(text ? text : "", "\r\n", 0);
    for (char **line = lines; *line; line++) {
        char *sign = strchr(g_strchug(*line), '=');
        if (**line && (!sign || sign == *line)) {
            error_set(error, "\"%s\" sets no variable; write NAME=VALUE on each line", *line);
            return NULL;
        }
        if (sign) {
            *sign = '\0';
            environment = g_environ_setenv(environment, g_strchomp(*line), sign + 1, true);
        }
    }
    return g_steal_pointer(&environment);
}

/* Where ptrace is limited to descendants, the viewer's recorders may still hook the title. */
static void prepare_title(void *viewer_pid)
{
    spawn_stand_alone(NULL);
    prctl(PR_SET_PTRACER, GPOINTER_TO_INT(viewer_pid));
}

HomeTitle *home_title_launch(const Options *options, const char *folder, GError **error)
{
    const char *program = options_text(options, "program");
    const char *directory = options_text(options, "directory");
    const char *wanted = options_text(options, "title");
    if (!program) {
        error_set(error, "there is no program to launch; give its path or its name");
        return NULL;
    }
    g_auto(GStrv) command = make_command(program, options_text(options, "arguments"), error);
    g_auto(GStrv) environment =
        command ? make_environment(options_text(options, "environment"), error) : NULL;
    g_autofree char *name = g_path_get_basename(program);
    TitleLog *log = environment ? title_log_new(folder, wanted ? wanted : name, error) : NULL;
    if (!log)
        return NULL;
    JitSwitches switches = {0};
    jit_switches_set(&switches, &(RecordOptions){0}, &command, &environment);
    jit_switches_clear(&switches);
    GPid pid;
    if (!g_spawn_async_with_fds(directory, command, environment, G_SPAWN_SEARCH_PATH_FROM_ENVP,
                                prepare_title, GINT_TO_POINTER(getpid()), &pid, -1, log->fd,
                                log->fd, error)) {
        unlink(log->path);
        title_log_free(log);
        return NULL;
    }
    HomeTitle *title = title_new(pid, wanted ? wanted : name, !wanted || g_str_equal(wanted, name));
    title->log = log;
    title->jit_launch = switches.launch;
    title->was_launched = true;
    return title;
}

HomeTitle *home_title_attach(pid_t pid, GError **error)
{
    if (!attach_check(pid, error) || !attach_check_access(pid, error))
        return NULL;
    g_autofree char *name = attach_name(pid);
    return title_new(pid, name ? name : "", true);
}

static bool is_running(int pidfd)
{
    return pidfd >= 0 && poll(&(struct pollfd){pidfd, POLLIN, 0}, 1, 0) == 0;
}

/* What was launched leads a session, which its descendants stay in when their parents exit. */
static bool search_for_title(HomeTitle *title)
{
    bool any = false;
    g_autoptr(GArray) pids = procfs_processes();
    for (size_t i = 0; i < pids->len && !title->pid; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        bool belongs = getsid(pid) == title->root_pid || procfs_in_tree(pid, title->root_pid, 0);
        g_autofree char *name = belongs ? attach_name(pid) : NULL;
        any |= name != NULL;
        if (name && title->seen->len < SEEN_LIMIT &&
            !g_ptr_array_find_with_equal_func(title->seen, name, g_str_equal, NULL))
            g_ptr_array_add(title->seen, g_strdup(name));
        if (name && g_str_equal(name, title->name)) {
            title->pid = pid;
            title->fd = pidfd_open(pid, 0);
        }
    }
    return any;
}

bool home_title_lives(HomeTitle *title)
{
    if (!title->pid)
        return search_for_title(title);
    if (is_running(title->fd)) {
        claim_jit_files(title);
        return true;
    }
    remove_jit_files(title);
    int number = exit_signal_of(title->fd, title->pid);
    if (number && !title->crash && !(title->was_ended && number == SIGTERM)) {
        g_autofree char *signal_name = exit_signal_name(number);
        title->crash = g_strdup_printf("%s (%d) died of %s.", title->name, title->pid, signal_name);
    }
    return false;
}

bool home_title_has_launcher(const HomeTitle *title)
{
    return title->pid != title->root_pid && is_running(title->root_fd) &&
           procfs_in_tree(title->pid, title->root_pid, 0);
}

bool home_title_end(HomeTitle *title, GError **error)
{
    if (!title->was_launched)
        return error_set(error, "%s was not launched from here; disconnect from it instead",
                         title->name);
    title->was_ended = true;
    if (is_running(title->root_fd))
        kill(-title->root_pid, SIGTERM);
    pidfd_send_signal(title->fd, SIGTERM, NULL, 0);
    return true;
}

static const Column columns[] = {
    {"name", "Name", COLUMN_TEXT, COLUMN_SHOWN},
    {"pid", "PID", COLUMN_ID, COLUMN_SHOWN},
    {"threads", "Threads", COLUMN_COUNT, COLUMN_SHOWN},
    {"memory", "Memory", COLUMN_BYTES, COLUMN_SHOWN},
    {"command", "Command", COLUMN_TEXT, COLUMN_SHOWN},
    {"birth", "Start, in ticks since boot", COLUMN_COUNT, COLUMN_LINK},
};

Table *home_title_candidates(void)
{
    Table *table = TABLE_NEW(columns);
    g_autoptr(GArray) pids = procfs_processes();
    for (size_t i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        ProcStat stat;
        if (pid == getpid() || !procfs_stat_live_process(pid, &stat) ||
            stat.parent_pid == getpid() || (geteuid() != 0 && !attach_is_owned_by(pid, geteuid())))
            continue;
        g_auto(GStrv) arguments = procfs_arguments(pid);
        g_autofree char *command = g_strjoinv(" ", arguments);
        g_autofree char *name = procfs_program_name(pid, stat.name, false);
        if (*command)
            TABLE_ADD(table, cell_text(name), cell_integer(pid), cell_integer(stat.thread_count),
                      cell_integer(procfs_resident_bytes(pid)), cell_text(command),
                      cell_integer(stat.birth_ticks));
    }
    table_sort(table, "-pid", NULL); /* for those born in the same tick */
    table_sort(table, "-birth", NULL);
    return table;
}

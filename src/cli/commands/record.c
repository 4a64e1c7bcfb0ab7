/* tickscope record: reads the options, and hands over to the recorder. */
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.h"
#include "record/attach.h"
#include "record/launch.h"
#include "record/recorder.h"
#include "record/signals.h"
#include "record/wine/title.h"

static const char examples[] = "Examples:\n"
                               "  tickscope record --elevate -- ./game --level 3\n"
                               "  tickscope record --title game -o run.tks -- ./launcher\n"
                               "  tickscope record --name server --duration 10s\n"
                               "  tickscope record --ring 10s --trigger 'Frame *>20ms' -- ./game\n";

/* A script's unset variable, as in --duration "$TIME", must not start another capture than the
 * one that was meant. */
static bool check_none_empty(const Options *options, GError **error)
{
    for (const Parameter *parameter = record_parameters; parameter->name; parameter++) {
        if (parameter->kind != PARAMETER_LINES && parameter->kind != PARAMETER_LIST &&
            g_strcmp0(g_hash_table_lookup(options->given, parameter->name), "") == 0)
            return error_set(error, "--%s cannot be empty; give a value, or leave it out",
                             parameter->name);
    }
    return true;
}

static bool find_target(RecordOptions *options, GError **error)
{
    int target_count = !!options->command + !!options->pid + !!options->process_name;
    if (target_count != 1)
        return error_set(error, "%s to record; give one of \"-- PROGRAM\", --pid and --name",
                         target_count ? "there is more than one thing" : "there is nothing");
    if (options->kill && !options->command)
        return error_set(error, "--kill ends only a launched title; leave it out when attaching");
    if (options->control_fd >= 0 && fcntl(options->control_fd, F_SETFD, FD_CLOEXEC) != 0)
        return error_set(error, "--control-fd %d is not open; pass a socket", options->control_fd);
    for (char **path = options->symbol_paths; path && *path; path++) {
        if (!g_file_test(*path, G_FILE_TEST_EXISTS))
            return error_set(error, "--symbol-path %s does not exist; check the path", *path);
    }
    return !options->process_name || (options->pid = attach_find(options->process_name, error));
}

/* Lasts until the user ends the viewer, whose address goes to stderr as stdout is the title's. */
static void open_in_viewer(const char *path)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autoptr(GError) error = NULL;
    GPid viewer;
    /* GLib closes the descriptor that it is given, in the child, so that cannot be stderr itself.
     */
    int stderr_copy = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    if (g_spawn_async_with_fds(NULL, (char *[]){self, "view", absolute, NULL}, NULL,
                               G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &viewer, -1, stderr_copy, -1,
                               &error)) {
        signals_pass_to(viewer);
        waitpid(viewer, NULL, 0);
    } else {
        say("%s; open it with \"tickscope view\"", error->message);
    }
    close(stderr_copy);
}

static int run(const Invocation *call)
{
    g_autofree char *command_line = g_strjoinv(" ", call->words);
    g_autoptr(GError) error = NULL;
    g_auto(RecordOptions) options = {0};
    bool valid = check_none_empty(&call->options, &error) &&
                 record_options_read(&options, call->options.given, &error);
    options.command = call->operand_count ? call->operands : NULL;
    options.command_line = command_line;
    if (!valid || !find_target(&options, &error)) {
        say("%s", error->message);
        return STATUS_RECORDER_FAILED;
    }
    g_autofree char *game = options.command ? launcher_game_name(options.command) : NULL;
    options.title_name = options.title_name ?: game;
    return recorder_run(&options, options.opens_viewer ? open_in_viewer : NULL);
}

const Command record_command = {.name = "record",
                                .summary = "Record a program, by launch or by attach",
                                .usage = "[-- PROGRAM [ARG...]]",
                                .examples = examples,
                                .parameters = {record_parameters},
                                .runs_program = true,
                                .run = run};

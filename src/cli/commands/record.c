/* tickscope record: reads the options, and hands over to the recorder. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/error.h"
#include "base/quantity.h"
#include "cli/command.h"
#include "record/attach.h"
#include "record/launch.h"
#include "record/live/trigger.h"
#include "record/recorder.h"
#include "record/signals.h"

#define SAMPLE_RATE_LIMIT_HZ 10000
#define EVENT_MEMORY_LIMIT_MB 1024
#define RING_MEMORY_MB 256
#define TRACE_DURATION_NS (60 * SECOND_NS)

extern const Command record_command;

/* The options as typed. All are text, so that each is checked, and refused, in our own words. */
typedef struct Arguments {
    char *output, *pid, *name, *title, *type, *delay, *duration, *scope, *sample_rate, *access;
    char *event_memory, *control_fd, *function, *slower_than, *timeout, *counters;
    char *max_instructions, *ring, *ring_memory, *rearm;
    int feed_fd, helper_fd;
    char **symbol_paths, **tracked, **brackets, **excluded, **modules, **triggers;
    gboolean open, elevate, kill, quiet, gpu, gpu_memory, no_switch_stacks, stacks_for_all, file_io,
        memory, saved_lists, despite_seccomp, on_begin_capture, monitor;
} Arguments;

#define TEXT(name, field, value, help)                                                             \
    {                                                                                              \
        name, 0, 0, G_OPTION_ARG_FILENAME, &to->field, help, value                                 \
    }
#define FLAG(name, field, help)                                                                    \
    {                                                                                              \
        name, 0, 0, G_OPTION_ARG_NONE, &to->field, help, NULL                                      \
    }

#define LIST(name, field, value, help)                                                             \
    {                                                                                              \
        name, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &to->field, help, value                           \
    }

static bool parse_arguments(Arguments *to, int *argc, char ***argv)
{
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &to->output,
         "The capture (the title's name and the time)", "FILE"},
        TEXT("pid", pid, "PID", "Attach to this process"),
        TEXT("name", name, "NAME", "Attach to the one process of this name"),
        TEXT("title", title, "NAME", "The title is the first descendant of this name"),
        TEXT("type", type, "KIND", "timing, summary, callgraph or instructions (timing)"),
        TEXT("delay", delay, "TIME", "Wait this long first, such as 500ms"),
        TEXT("duration", duration, "TIME", "Record this long (until exit or Ctrl-C)"),
        FLAG("kill", kill, "End what was launched when the capture ends"),
        FLAG("open", open, "Open the capture in the viewer when it ends"),
        TEXT("scope", scope, "SCOPE", "machine, or tree: the title and its descendants (machine)"),
        TEXT("sample-rate", sample_rate, "HZ", "Up to 10000; 0 turns sampling off (1000)"),
        FLAG("no-switch-stacks", no_switch_stacks, "No call stacks on context switches"),
        FLAG("stacks-for-all", stacks_for_all, "Call stacks for every process in scope"),
        FLAG("file-io", file_io, "Record file I/O, io_uring requests and drives"),
        FLAG("memory", memory, "Record the title's allocations, with their stacks"),
        FLAG("gpu", gpu, "Time Vulkan queues, labels and fences"),
        FLAG("gpu-memory", gpu_memory, "Record Vulkan memory, budgets and paging"),
        LIST("track", tracked, "F", "Draw each call of F: a name, a glob or @file; repeatable"),
        LIST("bracket", brackets, "F", "Show each call of F as an event; repeatable"),
        LIST("exclude", excluded, "F", "Do not hook F; repeatable"),
        FLAG("saved-lists", saved_lists, "Add the three lists that the viewer keeps"),
        LIST("module", modules, "GLOB", "Hook these modules (all but the system's); repeatable"),
        FLAG("despite-seccomp", despite_seccomp, "Hook a title that has a seccomp filter"),
        TEXT("pmc", counters, "A,B", "Performance counters for each function"),
        TEXT("function", function, "F", "Capture the next call of F"),
        TEXT("slower-than", slower_than, "TIME", "Discard calls of F until one takes this long"),
        FLAG("on-begin-capture", on_begin_capture, "Capture from the next PIXBeginCapture"),
        TEXT("timeout", timeout, "TIME", "How long to wait for either (30s)"),
        TEXT("max-instructions", max_instructions, "N", "End a trace after this many (2G)"),
        TEXT("ring", ring, "TIME", "Keep only this last stretch, in memory"),
        TEXT("ring-memory", ring_memory, "MB", "And no more than fits in this (256)"),
        LIST("trigger", triggers, "RULE", "Stop shortly after, as in 'Frame *>20ms'; repeatable"),
        TEXT("rearm", rearm, "N", "After the ring is saved, go on for N more saves"),
        {"feed-fd", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_INT, &to->feed_fd, NULL, NULL},
        {"monitor", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &to->monitor, NULL, NULL},
        {"helper-fd", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_INT, &to->helper_fd, NULL, NULL},
        LIST("symbol-path", symbol_paths, "DIR", "Look here for debug files too; repeatable"),
        FLAG("elevate", elevate, "Start the privileged helper through sudo"),
        TEXT("access", access, "LEVEL", "Use at most bpf, perf or none (bpf)"),
        TEXT("event-memory", event_memory, "MB", "Buffer for each process's events (64)"),
        TEXT("control-fd", control_fd, "FD", "A socket over which a program steers the capture"),
        FLAG("quiet", quiet, "Print nothing but warnings and errors"),
        G_OPTION_ENTRY_NULL};
    return command_parse_until_program(
        &record_command, "[-- PROGRAM [ARG...]]",
        "Examples:\n"
        "  tickscope record --elevate -- ./game --level 3\n"
        "  tickscope record --title game -o run.tks -- ./launcher\n"
        "  tickscope record --name server --duration 10s\n"
        "  tickscope record --ring 10s --trigger 'Frame *>20ms' -- ./game\n",
        entries, argc, argv);
}

/* These three leave the value alone if `text` is NULL. */
static bool read_number(const char *option, const char *text, int least, int most, int *value,
                        GError **error)
{
    gint64 number = *value;
    if (text && !g_ascii_string_to_signed(text, 10, least, most, &number, NULL))
        return error_set(error, "%s cannot be \"%s\"; give a whole number from %d to %d", option,
                         text, least, most);
    *value = number;
    return true;
}

static bool read_duration(const char *option, const char *text, int64_t *value_ns, GError **error)
{
    if (!text || duration_parse(text, value_ns, error))
        return true;
    g_prefix_error(error, "%s: ", option);
    return false;
}

static bool read_choice(const char *option, const char *text, const char *const *choices,
                        int *value, GError **error)
{
    for (int i = 0; text && choices[i]; i++) {
        if (g_str_equal(text, choices[i])) {
            *value = i;
            return true;
        }
    }
    g_autofree char *list = g_strjoinv(" or ", (char **)choices);
    return !text || error_set(error, "%s cannot be \"%s\"; give %s", option, text, list);
}

/* A trace's times mean nothing, so it takes no stacks. Its limits end a call that never would. */
static bool read_trace_values(const Arguments *from, RecordOptions *to, GError **error)
{
    if (to->type != CAPTURE_INSTRUCTIONS)
        return true;
    to->sample_rate_hz = 0;
    to->switch_stacks = false;
    if (!from->duration)
        to->duration_ns = TRACE_DURATION_NS;
    const char *text = from->max_instructions ? from->max_instructions : "2G";
    return quantity_parse(text, 1000, &to->instruction_limit) ||
           error_set(error, "--max-instructions cannot be \"%s\"; give a count, such as 500M",
                     text);
}

static bool read_ring_values(const Arguments *from, RecordOptions *to, GError **error)
{
    int memory_mb = RING_MEMORY_MB;
    to->ring_ns = from->ring_memory ? ENDLESS_RING_NS : 0;
    g_autoptr(Trigger) trigger = NULL;
    bool read = read_duration("--ring", from->ring, &to->ring_ns, error) &&
                read_number("--ring-memory", from->ring_memory, 1, 1 << 20, &memory_mb, error) &&
                read_number("--rearm", from->rearm, 0, 1000000, &to->rearm_count, error) &&
                (!from->triggers || (trigger = trigger_new(from->triggers, error)));
    to->ring_ns = MIN(to->ring_ns, ENDLESS_RING_NS);
    to->ring_memory_bytes = (int64_t)memory_mb << 20;
    return read;
}

static bool read_values(const Arguments *from, RecordOptions *to, GError **error)
{

    static const char *const scopes[] = {[SCOPE_MACHINE] = "machine", [SCOPE_TREE] = "tree", NULL};
    static const char *const levels[] = {"none", "perf", "bpf", NULL};
    int type = listens(to) ? CAPTURE_CALLGRAPH : CAPTURE_TIMING;
    int scope = SCOPE_MACHINE;
    int access = ACCESS_BPF;
    int memory_mb = 0;
    bool read = read_choice("--type", from->type, CAPTURE_TYPE_NAMES, &type, error) &&
                (from->scope ? read_choice("--scope", from->scope, scopes, &scope, error)
                             : read_choice("TICKSCOPE_SCOPE", getenv("TICKSCOPE_SCOPE"), scopes,
                                           &scope, error)) &&
                read_choice("--access", from->access, levels, &access, error) &&
                read_duration("--delay", from->delay, &to->delay_ns, error) &&
                read_duration("--duration", from->duration, &to->duration_ns, error) &&
                read_duration("--slower-than", from->slower_than, &to->slower_than_ns, error) &&
                read_duration("--timeout", from->timeout, &to->timeout_ns, error) &&
                read_number("--pid", from->pid, 1, INT32_MAX, &to->pid, error) &&
                read_number("--sample-rate", from->sample_rate, 0, SAMPLE_RATE_LIMIT_HZ,
                            &to->sample_rate_hz, error) &&
                read_number("--event-memory", from->event_memory, 1, EVENT_MEMORY_LIMIT_MB,
                            &memory_mb, error) &&
                read_number("--control-fd", from->control_fd, 0, INT32_MAX, &to->control_fd, error);
    to->type = type;
    to->scope = scope;
    to->most_access = access;
    to->event_memory_bytes = (int64_t)memory_mb << 20;
    return read && read_trace_values(from, to, error) && read_ring_values(from, to, error);
}

static bool check_kind(const Arguments *arguments, const RecordOptions *options, GError **error)
{
    bool timing = options->type == CAPTURE_TIMING;
    bool traces = options->type == CAPTURE_INSTRUCTIONS;
    const struct {
        bool broken;
        const char *message;
    } rules[] = {
        {options->function && options->on_begin_capture,
         "--function and --on-begin-capture both say when to start; give one"},
        {timing && listens(options),
         "a timing capture waits for no call; leave out --type, or use --track"},
        {traces && !listens(options),
         "an instruction trace needs a start; add --function or --on-begin-capture"},
        {traces && (arguments->slower_than || arguments->sample_rate || options->modules ||
                    options->counters || options->excluded || options->saved_lists),
         "an instruction trace follows all code and times none; leave out --slower-than, "
         "--sample-rate, --module, --exclude, --saved-lists and --pmc"},
        {!traces && arguments->max_instructions,
         "--max-instructions limits an instruction trace; add --type instructions"},
        {arguments->slower_than && !options->function,
         "--slower-than picks among the calls of one function; add --function"},
        {arguments->timeout && !listens(options),
         "--timeout limits --function and --on-begin-capture; use --duration"},
        {timing && (options->modules || options->counters),
         "--module and --pmc are for hooking every function; add --type summary"},
        {!timing && (options->ring_ns || options->triggers),
         "--ring and --trigger are for timing captures; use --function with --slower-than"},
        {arguments->ring && !options->ring_ns, "--ring cannot be zero; give a time such as 10s"},
        {arguments->rearm && !options->ring_ns, "--rearm saves a ring again; add --ring"},
        {!timing && (options->tracked || options->brackets),
         "--track and --bracket are for timing captures; leave them out"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        if (rules[i].broken)
            return error_set(error, "%s", rules[i].message);
    }
    return true;
}

static bool check_combination(const Arguments *arguments, RecordOptions *options, GError **error)
{
    int target_count = !!options->command + !!arguments->pid + !!arguments->name;
    if (target_count != 1)
        return error_set(error, "%s to record; give one of \"-- PROGRAM\", --pid and --name",
                         target_count ? "there is more than one thing" : "there is nothing");
    if (arguments->title && !*arguments->title)
        return error_set(error, "--title cannot be empty; give the name of a process");
    if (arguments->kill && !options->command)
        return error_set(error, "--kill ends only a launched title; leave it out when attaching");
    if (arguments->duration && options->duration_ns == 0)
        return error_set(error, "--duration cannot be zero; leave it out to record until the end");
    if (arguments->control_fd && fcntl(options->control_fd, F_SETFD, FD_CLOEXEC) != 0)
        return error_set(error, "--control-fd %d is not open; pass a socket", options->control_fd);
    for (char **path = arguments->symbol_paths; path && *path; path++) {
        if (!g_file_test(*path, G_FILE_TEST_EXISTS))
            return error_set(error, "--symbol-path %s does not exist; check the path", *path);
    }
    return !arguments->name || (options->pid = attach_find(arguments->name, error));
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

static int run(int argc, char **argv)
{
    g_autofree char *command_line = g_strjoinv(" ", argv + 1);
    /* Static, since the texts last as long as the program. */
    static Arguments arguments = {.feed_fd = -1, .helper_fd = -1};
    if (!parse_arguments(&arguments, &argc, &argv))
        return STATUS_RECORDER_FAILED;

    /* The parser leaves the "--" in when an option follows it. */
    int first = argc > 1 && g_str_equal(argv[1], "--") ? 2 : 1;
    argv[argc] = NULL;
    g_auto(GStrv) counters = arguments.counters ? g_strsplit(arguments.counters, ",", 0) : NULL;
    RecordOptions options = {.command = first < argc ? argv + first : NULL,
                             .title_name = arguments.title,
                             .output_path = arguments.output,
                             .command_line = command_line,
                             .symbol_paths = arguments.symbol_paths,
                             .sample_rate_hz = 1000,
                             .control_fd = -1,
                             .feed_fd = arguments.feed_fd,
                             .helper_fd = arguments.helper_fd,
                             .triggers = arguments.triggers,
                             .elevate = arguments.elevate,
                             .kill = arguments.kill,
                             .quiet = arguments.quiet,
                             .switch_stacks = !arguments.no_switch_stacks,
                             .stacks_for_all = arguments.stacks_for_all,
                             .file_io = arguments.file_io,
                             .memory = arguments.memory,
                             .gpu = arguments.gpu,
                             .gpu_memory = arguments.gpu_memory,
                             .saved_lists = arguments.saved_lists,
                             .despite_seccomp = arguments.despite_seccomp,
                             .on_begin_capture = arguments.on_begin_capture,
                             .is_monitor = arguments.monitor,
                             .function = arguments.function,
                             .timeout_ns = LISTENING_TIMEOUT_NS,
                             .tracked = arguments.tracked,
                             .brackets = arguments.brackets,
                             .excluded = arguments.excluded,
                             .modules = arguments.modules,
                             .counters = counters};
    g_autoptr(GError) error = NULL;
    if (!read_values(&arguments, &options, &error) || !check_kind(&arguments, &options, &error) ||
        !check_combination(&arguments, &options, &error)) {
        say("%s", error->message);
        return STATUS_RECORDER_FAILED;
    }
    return recorder_run(&options, arguments.open ? open_in_viewer : NULL);
}

const Command record_command = {"record", "Record a program, by launch or by attach", run};

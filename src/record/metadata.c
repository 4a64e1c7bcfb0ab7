#include "record/metadata.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/error.h"
#include "builder/tasks.h"
#include "os/cores.h"
#include "record/live/feed.h"
#include "record/sampler/observation.h"
#include "record/sampler/sampler.h"

#define STATUS_INTERVAL_NS (250 * MILLISECOND_NS)

/* A title is taken for a mere launcher if another process of its tree had this much more to do. */
#define LAUNCHER_RATIO 20
#define LAUNCHER_LEAST_SAMPLES 50

static char *processor_name(void)
{
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/cpuinfo", &text, NULL, NULL);
    const char *line = text ? strstr(text, "model name\t: ") : NULL;
    const char *name = line ? strchr(line, ':') + 2 : "unknown processor";
    return g_strndup(name, strcspn(name, "\n"));
}

static void note_unavailable(Session *session)
{
    const Privileges *privileges = session->privileges;
    const RecordOptions *options = session->options;
    bool looks = sampler_is_wanted(session);
    g_autofree char *rate =
        sampler_takes_samples(session)
            ? g_strdup_printf("Samples are taken at up to %.0f Hz, without kernel frames",
                              (double)SECOND_NS / (double)sampler_period_ns(options))
            : g_strconcat("There are no samples", options->hands_off ? " with --hands-off" : "",
                          NULL);
    if (privileges->access == ACCESS_NONE && looks)
        builder_unavailable(session->builder, FEATURE_WAIT_STACKS,
                            "%s, threads' states are exact only to %s, and waits have no wakers, "
                            "because %s; %s.",
                            rate, duration_format(ROUND_NS).text, privileges->perf_cause,
                            privileges->cure);
    if (privileges->access == ACCESS_NONE && !looks)
        builder_unavailable(session->builder, FEATURE_KERNEL_DATA,
                            "Only the program's own events%s are recorded, with no samples and no "
                            "scheduling, because %s; %s.",
                            hooks_functions(options) ? " and hooked calls" : "",
                            privileges->perf_cause, privileges->cure);
    if (privileges->access == ACCESS_PERF)
        builder_unavailable(
            session->builder, FEATURE_WAIT_STACKS, "%s no wakers%s%s, because %s; %s.",
            looks ? "Short waits have no stacks, waits have" : "Waits have no stacks and",
            privileges->perf_sees_kernel ? "" : ", time in the kernel is not sampled",
            options->scope == SCOPE_TREE ? "" : ", and only the title's tree is followed",
            privileges->bpf_cause, privileges->cure);
    if (privileges->access != ACCESS_BPF && options->file_io)
        builder_unavailable(session->builder, FEATURE_FILE_IO,
                            "File I/O is unavailable without BPF, because %s; %s.",
                            privileges->bpf_cause, privileges->cure);
    for (Feature feature = 0; feature < FEATURE_COUNT; feature++) {
        if (privileges->access == ACCESS_BPF && privileges->unavailable[feature])
            builder_unavailable(session->builder, feature, "%s", privileges->unavailable[feature]);
    }
    int64_t most_hz = procfs_setting("perf_event_max_sample_rate", INT64_MAX);
    if (privileges->access != ACCESS_NONE && options->sample_rate_hz > most_hz)
        builder_warn(session->builder,
                     "The kernel will throttle sampling to %ld Hz; lower --sample-rate, or "
                     "raise kernel.perf_event_max_sample_rate.",
                     most_hz);
}

static void write_core_classes(Writer *writer)
{
    CoreClass classes[CORE_CLASS_LIMIT];
    unsigned count = core_classes_read(PMU_FOLDER, classes);
    for (unsigned index = 0; index < count; index++) {
        g_autofree char *key = g_strconcat(classes[index].name, "_cores", NULL);
        writer_add_metadata(writer, key, "%s", classes[index].cores);
    }
}

void metadata_write_start(Session *session)
{
    const Privileges *privileges = session->privileges;
    const RecordOptions *options = session->options;
    Writer *writer = session->builder->writer;
    struct utsname system;
    uname(&system);
    g_autofree char *processor = processor_name();
    g_autofree char *command = options->command ? g_strjoinv(" ", options->command) : NULL;
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *date = g_date_time_format(now, "%Y-%m-%dT%H:%M:%S%:z");

    writer_add(writer, STREAM_MACHINE,
               &(MachineRow){writer_new_id(writer, STREAM_MACHINE), system.machine, system.nodename,
                             clock_now_ns(), g_get_real_time() * 1000});
    builder_describe(session->builder, CAPTURE_TYPE_NAMES[options->type]);
    if (options->function)
        writer_add_metadata(writer, "function", "%s", options->function);
    g_autofree char *counters = options->counters ? g_strjoinv(",", options->counters) : NULL;
    if (counters)
        writer_add_metadata(writer, "counters", "%s", counters);
    writer_add_metadata(writer, "scope", options->scope == SCOPE_TREE ? "tree" : "machine");
    writer_add_metadata(writer, "access", "%s", access_name(privileges->access));
    writer_add_metadata(writer, "options", "%s", options->command_line);
    if (command)
        writer_add_metadata(writer, "command", "%s", command);
    writer_add_metadata(writer, "machine", "%s, %d cores", processor, get_nprocs());
    writer_add_metadata(writer, "kernel", "%s %s", system.sysname, system.release);
    writer_add_metadata(writer, "cpu_count", "%d", get_nprocs());
    write_core_classes(writer);
    writer_add_metadata(writer, "date", "%s", date);
    writer_add_metadata(writer, "sample_period_ns", "%ld",
                        privileges->access != ACCESS_NONE ? sample_period_ns(options)
                        : sampler_takes_samples(session)  ? sampler_period_ns(options)
                                                          : 0);
    if (privileges->access == ACCESS_PERF && !privileges->perf_sees_kernel)
        writer_add_metadata(writer, "exclude_kernel", "1");
    note_unavailable(session);
}

void metadata_write_choice_of_title(Session *session)
{
    const RecordOptions *options = session->options;
    const Process *title = session->builder->registry->title;
    const Process *busiest = session->builder->registry->busiest;
    if (!title && options->title_name)
        builder_warn(session->builder,
                     "No process named %s appeared, so the capture has no title; give "
                     "--title a name from \"tickscope report FILE processes\".",
                     options->title_name);
    if (title && busiest && !options->stacks_for_all && !busiest->row.is_title &&
        busiest->sample_count > MAX(LAUNCHER_LEAST_SAMPLES, LAUNCHER_RATIO * title->sample_count))
        builder_warn(session->builder,
                     "The work was done by %s, but stacks are taken only in the title, %s; "
                     "record with --title %s, or with --stacks-for-all.",
                     busiest->row.name, title->row.name, busiest->row.name);
}

static char *describe_contents(const Session *session, int64_t now_ns)
{
    const Writer *writer = session->builder->writer;
    g_autofree char *size = g_format_size(writer_size_bytes(writer));
    return g_strdup_printf("%s, %ld events, %ld samples, %ld switches, %s",
                           duration_format(now_ns - session->builder->start_ns).text,
                           writer_row_count(writer, STREAM_EVENTS),
                           writer_row_count(writer, STREAM_SAMPLES),
                           writer_row_count(writer, STREAM_CORE_RUNS), size);
}

void metadata_write_end(const Session *session, const char *path, int64_t end_ns)
{
    g_autoptr(GString) losses = g_string_new(NULL);
    FOR_EACH_ENTRY (source, count, session->builder->losses)
        g_string_append_printf(losses, "%s%s: %zu", losses->len ? ", " : "", (char *)source,
                               GPOINTER_TO_SIZE(count));
    if (losses->len > 0)
        say("some data was lost (%s); \"tickscope report FILE losses\" says when and why",
            losses->str);
    if (session->options->ring_ns)
        return;
    bool listened = listens(session->options);
    feed_tell(session->options, FEED_SAVED,
              listened ? session->window_start_ns : session->builder->start_ns,
              listened ? session->window_end_ns : end_ns, path);
    g_autofree char *contents =
        session->traced_count ? g_strdup_printf("%ld instructions", session->traced_count)
        : listened
            ? g_strdup(duration_format(session->window_end_ns - session->window_start_ns).text)
            : describe_contents(session, end_ns);
    if (!session->options->quiet)
        say("wrote %s: %s", path, contents);
}

void status_line_init(StatusLine *line, const RecordOptions *options)
{
    struct termios terminal = {0};
    *line = (StatusLine){.enabled = !options->quiet && tcgetattr(STDERR_FILENO, &terminal) == 0};
    line->terminal_modes = terminal.c_lflag;
}

void status_line_update(StatusLine *line, const Session *session, int64_t now_ns)
{
    if (!line->enabled ||
        now_ns < MAX(line->next_ns, session->builder->start_ns + STATUS_INTERVAL_NS))
        return;
    line->next_ns = now_ns + STATUS_INTERVAL_NS;

    /* A title that changes the modes has a prompt or a screen of its own. */
    struct termios terminal;
    if (tcgetattr(STDERR_FILENO, &terminal) != 0 || terminal.c_lflag != line->terminal_modes)
        line->enabled = false;
    if (!line->enabled || tcgetpgrp(STDERR_FILENO) != getpgrp())
        return;

    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    g_autofree char *contents = describe_contents(session, now_ns);
    g_autofree char *text =
        listens(session->options) && !session->window_start_ns
            ? g_strdup_printf("listening: %ld s left",
                              (session->builder->start_ns + session->options->timeout_ns - now_ns) /
                                  SECOND_NS)
            : g_strdup_printf("recording: %s, %ld lost", contents, session->builder->lost_count);
    fprintf(stderr, "\r%.*s\033[K\r", window.ws_col ? window.ws_col - 1 : 79, text);
}

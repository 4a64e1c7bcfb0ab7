/* tickscope export: writes a capture in another tool's format. */
#include <errno.h>
#include <unistd.h>

#include "base/duration.h"
#include "cli/command.h"
#include "cli/conversion.h"
#include "convert/export.h"
#include "convert/export_tables.h"
#include "store/read/conceal.h"
#include "store/streams/rows_events.h"

static const char examples[] =
    "--to takes a format, and once more, a time, to end the range as in other commands.\n\n"
    "Examples:\n"
    "  tickscope export game.tks --to html -o game.html --process server\n"
    "  tickscope export game.tks --to chrome -o game.json\n"
    "  tickscope export game.tks --to perfetto -o game.pftrace\n"
    "  tickscope export game.tks --to pprof -o game.pb.gz --title-only\n"
    "  tickscope export game.tks --to folded -o - | flamegraph.pl > game.svg\n"
    "  tickscope export game.tks --to folded -o io.txt --source file-io --weight bytes\n"
    "  tickscope export game.tks --to sqlite -o game.db --from 2s --to 3s\n";

static const Parameter parameters[] = {
    {"to", PARAMETER_LINES, "html, chrome, perfetto, pprof, folded or sqlite",
     .value_name = "FORMAT"},
    {"output", PARAMETER_TEXT, "The file to write; - for stdout", .value_name = "FILE"},
    {"title-only", PARAMETER_FLAG, "Leave other processes out"},
    {"process", PARAMETER_LIST, "Only the title and these: a name, glob or pid"},
    {"from", PARAMETER_DURATION, "Start this long after the capture's start"},
    {0}};

typedef struct Format {
    const char *name;
    bool (*write)(const Filter *filter, FILE *out, GError **error); /* NULL if it needs a path */
    bool is_timeline;       /* users expect all that the viewer's timeline shows */
    StreamKind streams[12]; /* of a timeline, those that it holds or stands for */
} Format;

static const Format formats[] = {
    {"chrome",
     export_chrome,
     true,
     {STREAM_EVENTS, STREAM_MARKERS, STREAM_COUNTERS, STREAM_CALLS, STREAM_FILE_IO, STREAM_GPU_WORK,
      STREAM_GPU_EVENTS, STREAM_EVENT_ARGUMENTS, STREAM_FIBER_RUNS, STREAM_THREAD_FIBERS}},
    {"perfetto",
     export_perfetto,
     true,
     {STREAM_EVENTS, STREAM_EVENT_ARGUMENTS, STREAM_MARKERS, STREAM_COUNTERS, STREAM_CALLS,
      STREAM_GPU_WORK, STREAM_GPU_EVENTS, STREAM_LINKS, STREAM_SAMPLES, STREAM_THREAD_STATES,
      STREAM_CORE_RUNS}},
    {"html", export_html_aloud},
    {"pprof", export_pprof},
    {"folded", export_folded},
    {"sqlite", NULL}};

/* Sets the range's end too. */
static const Format *choose_format(char **words, GHashTable *range, GError **error)
{
    const Format *chosen = NULL;
    for (; words && *words; words++) {
        const Format *format = formats;
        while (format < formats + G_N_ELEMENTS(formats) && !g_str_equal(format->name, *words))
            format++;
        if (format < formats + G_N_ELEMENTS(formats)) {
            if (chosen && chosen != format) {
                error_set(error, "export writes one format; give --to %s or --to %s", chosen->name,
                          format->name);
                return NULL;
            }
            chosen = format;
        } else if (g_ascii_isalpha(**words) || g_hash_table_contains(range, "to")) {
            error_set(
                error,
                "\"%s\" is not a format; give html, chrome, perfetto, pprof, folded or sqlite",
                *words);
            return NULL;
        } else {
            options_set(range, "to", *words);
        }
    }
    if (!chosen)
        error_set(
            error,
            "export needs a format; give --to html, chrome, perfetto, pprof, folded or sqlite");
    return chosen;
}

static bool write_file(const Format *format, const Filter *filter, const Output *output,
                       GError **error)
{
    if (!format->write)
        return output->is_draft
                   ? export_sqlite(filter, output->fd, error)
                   : error_set(error, "a database needs a plain file; name one with -o");
    FILE *out = fdopen(dup(output->fd), "w");
    bool written = out && format->write(filter, out, error);
    if (!out || (ferror(out) | fclose(out)))
        return (written || !out) &&
               error_set(error, "cannot write %s: %s; name another file with -o", output->path,
                         g_strerror(errno));
    return written;
}

/* Every timeline's format has the links that are flows. */
static bool has_only_flows(Capture *capture)
{
    g_autoptr(Scan) scan =
        scan_new(capture, &(Selection){.kind = STREAM_LINKS, .to_ns = TIME_LIMIT_NS});
    const LinkRow *link;
    while ((link = scan_next(scan)) && link->kind == LINK_FLOW)
        continue;
    return !link;
}

/* Names the tables that have rows, and that a timeline's format has no place for. */
static void say_left_out(const Format *format, Capture *capture)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (StreamKind kind = 0; format->is_timeline && kind < STREAM_KIND_COUNT; kind++) {
        const Schema *schema = schema_of(kind);
        bool is_left_out = schema && (schema->things || kind == STREAM_CALL_NODES) &&
                           capture_row_count(capture, kind) > 0;
        for (size_t index = 0; index < G_N_ELEMENTS(format->streams); index++)
            is_left_out &= format->streams[index] != kind;
        if (is_left_out && !(kind == STREAM_LINKS && has_only_flows(capture)))
            g_string_append_printf(names, "%s%s%s", names->len ? ", " : "", schema->name,
                                   kind == STREAM_LINKS ? " other than flows" : "");
    }
    if (names->len)
        say("the %s export leaves out the capture's %s; --to sqlite keeps everything", format->name,
            names->str);
}

static bool pass_own_options(const Invocation *call, const Format *format, GHashTable *options,
                             GError **error)
{
    for (const Parameter *each = stack_source_parameters; each->name; each++) {
        if (!options_has(&call->options, each->name))
            continue;
        if (format->write != export_pprof && format->write != export_folded)
            return error_set(error, "--%s is only for pprof and folded; leave it out", each->name);
        options_set(options, each->name, options_text(&call->options, each->name));
    }
    if (!options_has(&call->options, "size"))
        return true;
    if (format->write != export_html_aloud)
        return error_set(error, "--size is only for html; leave it out");
    options_set(options, "size", options_text(&call->options, "size"));
    return true;
}

static int run(const Invocation *call)
{
    const char *path = options_text(&call->options, "output");
    if (call->operand_count != 1 || !path)
        return COMMAND_FAIL(
            "export needs one capture and -o; try \"tickscope export game.tks --to chrome -o game.json\"");

    g_autoptr(GError) error = NULL;
    g_auto(GStrv) words = options_list(&call->options, "to");
    g_autoptr(GHashTable) options = options_new();
    const Format *format = choose_format(words, options, &error);
    const char *processes = options_text(&call->options, "process");
    /* A page is for other people, and so has what the viewer shows at first. */
    bool is_page = format && format->write == export_html_aloud;
    bool title_only = is_page || options_number(&call->options, "title-only");
    options_set(options, "process", processes || title_only ? processes : "*");
    options_set(options, "from", options_text(&call->options, "from"));
    bool is_valid = format && pass_own_options(call, format, options, &error);
    g_autoptr(Capture) capture = is_valid ? capture_open(call->operands[0], &error) : NULL;
    g_autoptr(Filter) filter =
        capture ? filter_new(capture, is_page ? html_parameters : stack_source_parameters, options,
                             NULL, &error)
                : NULL;
    /* Visible rows refer to other processes too, as to a waker's stack. A page conceals those by
     * itself. */
    if (filter && !is_page && export_hides_processes(filter)) {
        g_autoptr(Capture) whole = capture;
        capture = capture_open_concealed(whole, filter->process_ids, &error);
        filter_free(filter);
        filter =
            capture ? filter_new(capture, stack_source_parameters, options, NULL, &error) : NULL;
    }
    g_auto(Output) output = {0};
    if (filter && g_str_equal(path, "-"))
        write_file(format, filter, &(Output){.path = "stdout", .fd = STDOUT_FILENO}, &error);
    else if (filter && conversion_open(&output, path, call->operands[0], &error) &&
             write_file(format, filter, &output, &error))
        output_publish(&output, &error);
    if (!error)
        say_left_out(format, capture);
    if (filter && !error && options_text(&call->options, "from") && filter_length_ns(filter) == 0)
        say("the range holds nothing of the capture, which is %s long",
            duration_format(capture_end_ns(capture) - filter->origin_ns).text);
    return output_finish(capture, error);
}

const Command export_command = {
    .name = "export",
    .summary =
        "Write a capture as a web page, for Chrome or Perfetto, or as pprof, folded stacks or SQLite",
    .usage = "FILE --to FORMAT -o OUT",
    .examples = examples,
    .parameters = {parameters, html_parameters, stack_source_parameters},
    .run = run};

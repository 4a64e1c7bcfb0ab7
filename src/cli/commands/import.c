/* tickscope import: makes a capture of another tool's trace. */
#include "convert/import.h"
#include "cli/command.h"
#include "cli/conversion.h"
#include "convert/perf/import.h"

static const char examples[] = "Examples:\n"
                               "  tickscope import trace.json -o trace.tks\n"
                               "  tickscope import perf.data -o perf.tks\n"
                               "  tickscope import clang.json.gz -o clang.tks --name-with detail\n";

static const Parameter parameters[] = {
    {"output", PARAMETER_TEXT, "The capture to write", .value_name = "FILE"},
    {"name-with", PARAMETER_TEXT, "Add this argument to the names of events", .value_name = "KEY"},
    {0}};

static bool convert(const char *trace_path, const char *path, const char *name_key, GError **error)
{
    bool is_perf = is_perf_data(trace_path);
    if (is_perf && name_key)
        return error_set(error,
                         "--name-with is only for Chrome's JSON, and %s is perf's; leave it out",
                         trace_path);
    g_auto(Output) output = {0};
    if (!conversion_open(&output, path, trace_path, error))
        return false;
    g_autoptr(Writer) writer = writer_new(output.fd);
    writer_share_work(writer, true);
    g_autoptr(Builder) builder = is_perf ? import_perf(trace_path, writer, error)
                                         : builder_new(writer, &(BuilderOptions){0}, -1);
    if (!builder || (!is_perf && !import_chrome(trace_path, name_key, builder, error)) ||
        !writer_close(writer, error) || !output_publish(&output, error))
        return false;
    if (is_perf)
        say("wrote %s (samples: %ld, thread states: %ld, processes: %ld)", output.published_path,
            writer_row_count(writer, STREAM_SAMPLES),
            writer_row_count(writer, STREAM_THREAD_STATES),
            writer_row_count(writer, STREAM_PROCESSES));
    else
        say("wrote %s (events: %ld, markers: %ld, counter values: %ld, processes: %ld)",
            output.published_path, writer_row_count(writer, STREAM_EVENTS),
            writer_row_count(writer, STREAM_MARKERS), writer_row_count(writer, STREAM_COUNTERS),
            writer_row_count(writer, STREAM_PROCESSES));
    builder_say_warnings(builder);
    return true;
}

static int run(const Invocation *call)
{
    const char *path = options_text(&call->options, "output");
    if (call->operand_count != 1 || !path)
        return COMMAND_FAIL(
            "import needs one trace and -o; try \"tickscope import trace.json -o trace.tks\"");
    g_autoptr(GError) error = NULL;
    convert(call->operands[0], path, options_text(&call->options, "name-with"), &error);
    return output_finish(NULL, error);
}

const Command import_command = {.name = "import",
                                .summary =
                                    "Make a capture of perf.data, or of a trace in Chrome's JSON",
                                .usage = "TRACE -o FILE",
                                .examples = examples,
                                .parameters = {parameters},
                                .run = run};

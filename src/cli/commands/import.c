/* tickscope import: makes a capture of another tool's trace. */
#include "convert/import.h"
#include "base/error.h"
#include "cli/command.h"
#include "cli/conversion.h"

extern const Command import_command;

static const char examples[] = "Examples:\n"
                               "  tickscope import trace.json -o trace.tks\n"
                               "  tickscope import clang.json.gz -o clang.tks --name-with detail\n";

static bool convert(const char *trace_path, const char *path, const char *name_key, GError **error)
{
    g_auto(Output) output = {0};
    if (!conversion_open(&output, path, trace_path, error))
        return false;
    g_autoptr(Writer) writer = writer_new(output.fd);
    writer_share_work(writer, true);
    g_autoptr(GPtrArray) skipped = g_ptr_array_new_with_free_func(g_free);
    if (!import_chrome(trace_path, name_key, writer, skipped, error) ||
        !writer_close(writer, error) || !output_publish(&output, error))
        return false;
    say("wrote %s (events: %ld, markers: %ld, counter values: %ld, processes: %ld)",
        output.published_path, writer_row_count(writer, STREAM_EVENTS),
        writer_row_count(writer, STREAM_MARKERS), writer_row_count(writer, STREAM_COUNTERS),
        writer_row_count(writer, STREAM_PROCESSES));
    for (guint i = 0; i < skipped->len; i++)
        say("%s", (char *)skipped->pdata[i]);
    return true;
}

static int run(int argc, char **argv)
{
    g_autofree char *path = NULL;
    g_autofree char *name_key = NULL;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &path, "The capture to write", "FILE"},
        {"name-with", 0, 0, G_OPTION_ARG_FILENAME, &name_key,
         "Add this argument to the names of events", "KEY"},
        G_OPTION_ENTRY_NULL};
    if (!command_parse(&import_command, "TRACE.json -o FILE", examples, entries, &argc, &argv))
        return STATUS_FAILED;
    g_autoptr(GError) error = NULL;
    if (argc != 2 || !path)
        error_set(
            &error,
            "import needs one trace and -o; try \"tickscope import trace.json -o trace.tks\"");
    else if (convert(argv[1], path, name_key, &error))
        return 0;
    say("%s", error->message);
    return STATUS_FAILED;
}

const Command import_command = {"import", "Make a capture of a trace in Chrome's JSON", run};

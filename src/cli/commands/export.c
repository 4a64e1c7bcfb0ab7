/* tickscope export: writes a capture in another tool's format. */
#include <errno.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/command.h"
#include "cli/conversion.h"
#include "cli/output.h"
#include "cli/range_options.h"
#include "convert/export.h"

extern const Command export_command;

static const char examples[] =
    "--to takes a format, and once more, a time, to end the range as in other commands.\n\n"
    "Examples:\n"
    "  tickscope export game.tks --to chrome -o game.json\n"
    "  tickscope export game.tks --to pprof -o game.pb.gz --title-only\n"
    "  tickscope export game.tks --to folded -o - | flamegraph.pl > game.svg\n"
    "  tickscope export game.tks --to sqlite -o game.db --from 2s --to 3s\n";

typedef struct Format {
    const char *name;
    bool (*write)(const Filter *filter, FILE *out, GError **error); /* NULL if it needs a path */
} Format;

static const Format formats[] = {{"chrome", export_chrome},
                                 {"pprof", export_pprof},
                                 {"folded", export_folded},
                                 {"sqlite", NULL}};

/* Sets the range's end too. */
static const Format *choose_format(char **words, RangeOptions *range, GError **error)
{
    const Format *chosen = NULL;
    for (; words && *words; words++) {
        const Format *format = formats;
        while (format < formats + G_N_ELEMENTS(formats) && !g_str_equal(format->name, *words))
            format++;
        if (format < formats + G_N_ELEMENTS(formats)) {
            chosen = format;
        } else if (g_ascii_isalpha(**words) || range->to) {
            error_set(error, "\"%s\" is not a format; give chrome, pprof, folded or sqlite",
                      *words);
            return NULL;
        } else {
            range->to = g_strdup(*words);
        }
    }
    if (!chosen)
        error_set(error, "export needs a format; give --to chrome, pprof, folded or sqlite");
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

static int run(int argc, char **argv)
{
    g_auto(RangeOptions) range = {0};
    g_auto(GStrv) words = NULL;
    g_autofree char *path = NULL;
    gboolean title_only = FALSE;
    const GOptionEntry entries[] = {
        {"to", 0, 0, G_OPTION_ARG_STRING_ARRAY, &words, "chrome, pprof, folded or sqlite",
         "FORMAT"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &path, "The file to write; - for stdout", "FILE"},
        {"title-only", 0, 0, G_OPTION_ARG_NONE, &title_only, "Leave other processes out", NULL},
        {"process", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &range.processes,
         "Only the title and these: a name, glob or pid", "LIST"},
        {"from", 0, 0, G_OPTION_ARG_STRING, &range.from,
         "Start this long after the capture's start", "TIME"},
        G_OPTION_ENTRY_NULL};
    if (!command_parse(&export_command, "FILE --to FORMAT -o OUT", examples, entries, &argc, &argv))
        return STATUS_FAILED;
    if (argc != 2 || !path) {
        say("export needs one capture and -o; try \"tickscope export game.tks --to chrome -o game.json\"");
        return STATUS_FAILED;
    }

    g_autoptr(GError) error = NULL;
    const Format *format = choose_format(words, &range, &error);
    g_autoptr(GHashTable) options = range_options_map(&range);
    if (!title_only && !range.processes)
        options_set(options, "process", "*");
    g_autoptr(Capture) capture = format ? capture_open(argv[1], &error) : NULL;
    g_autoptr(Filter) filter = capture ? filter_new(capture, NULL, options, NULL, &error) : NULL;
    g_auto(Output) output = {0};
    if (filter && g_str_equal(path, "-"))
        write_file(format, filter, &(Output){.path = "stdout", .fd = STDOUT_FILENO}, &error);
    else if (filter && conversion_open(&output, path, argv[1], &error) &&
             write_file(format, filter, &output, &error))
        output_publish(&output, &error);
    return output_finish(capture, error);
}

const Command export_command = {
    "export", "Write a capture as Chrome JSON, pprof, folded stacks or SQLite", run};

/* tickscope symbols: supplies names and lines to a capture after it was recorded. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/command.h"
#include "symbols/names/resupply.h"

static const char examples[] =
    "Files are matched by build id. Besides each --symbol-path, it looks beside the recorded\n"
    "binaries, in /usr/lib/debug, and on the servers in DEBUGINFOD_URLS.\n\n"
    "Example:\n  tickscope symbols game.tks --symbol-path build/symbols\n";

static const Parameter parameters[] = {{"symbol-path", PARAMETER_LINES,
                                        "Look for binaries and debug files anywhere below DIR",
                                        .value_name = "DIR"},
                                       {0}};

static bool paths_are_readable(char **paths)
{
    for (char **path = paths; path && *path; path++) {
        if (access(*path, R_OK) != 0) {
            say("cannot read the symbol path %s: %s; name a folder of binaries or debug files",
                *path, g_strerror(errno));
            return false;
        }
    }
    return true;
}

static void print_outcomes(const GArray *outcomes)
{
    int64_t total_count = 0;
    for (guint i = 0; i < outcomes->len; i++) {
        const ResupplyOutcome *outcome = &g_array_index(outcomes, ResupplyOutcome, i);
        g_autofree char *path = text_for_terminal(outcome->path);
        if (outcome->improved_count)
            printf("%s: added names or lines to %" PRId64 " of its frames\n", path,
                   outcome->improved_count);
        if (outcome->problem)
            say("%s: %s", outcome->path, outcome->problem);
        total_count += outcome->improved_count;
    }
    if (!total_count)
        puts(outcomes->len ? "No names or lines were added." : "No binary lacks names or lines.");
}

static int run(const Invocation *call)
{
    g_auto(GStrv) symbol_paths = options_list(&call->options, "symbol-path");
    if (call->operand_count != 1)
        return COMMAND_FAIL(
            "symbols takes one capture: \"tickscope symbols FILE [--symbol-path DIR]\"");
    if (!paths_are_readable(symbol_paths))
        return STATUS_FAILED;

    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) outcomes = resupply_capture(call->operands[0], symbol_paths, &error);
    if (!outcomes)
        return COMMAND_FAIL("%s", error->message);
    print_outcomes(outcomes);
    return 0;
}

const Command symbols_command = {.name = "symbols",
                                 .summary = "Add names and lines to a capture, by build id",
                                 .usage = "FILE",
                                 .examples = examples,
                                 .parameters = {parameters},
                                 .run = run};

/* tickscope view: serves the viewer until it is interrupted. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "analysis/query/source_files.h"
#include "cli/command.h"
#include "os/spawn.h"
#include "os/user.h"
#include "record/privileges.h"
#include "server/editor.h"
#include "server/server.h"

static const char examples[] =
    "The first line of output is the viewer's URL, which opens for no other user.\n"
    "With no file, it opens on Home, which launches and captures.\n\n"
    "Examples:\n"
    "  tickscope view --elevate\n"
    "  tickscope view game.tks --source-dir ~/src/game\n"
    "  ssh -L 8000:127.0.0.1:8000 HOST tickscope view game.tks --no-browser --port 8000\n";

static const Parameter parameters[] = {
    {"no-browser", PARAMETER_FLAG, "Only print the URL"},
    {"port", PARAMETER_INTEGER, "Listen on this port; 0 for any", .most = G_MAXUINT16},
    {"elevate", PARAMETER_FLAG,
     "Start the privileged helper through sudo, once, for Home's captures"},
    {"capture-dir", PARAMETER_TEXT, "Where Home keeps its captures", ".", .value_name = "DIR"},
    {"editor", PARAMETER_TEXT, "Opens source, as in 'code -g {file}:{line}' ($TICKSCOPE_EDITOR)",
     .value_name = "COMMAND"},
    {0}};

static void open_browser(const Server *server)
{
    if (!g_getenv("DISPLAY") && !g_getenv("WAYLAND_DISPLAY") && !g_getenv("BROWSER")) {
        say("there is no display; on your own machine, run \"ssh -L %d:127.0.0.1:%d %s\" and open "
            "that URL",
            server_port(server), server_port(server), g_get_host_name());
        return;
    }
    g_autofree char *url = server_single_use_url(server);
    g_autoptr(GError) error = NULL;
    GSpawnFlags flags =
        G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL;
    if (!g_spawn_async(NULL, (char *[]){"xdg-open", url, NULL}, NULL, flags, spawn_stand_alone,
                       NULL, NULL, &error))
        say("cannot start a browser: %s; open that URL yourself", error->message);
}

static bool serve(char *const *paths, const char *folder, int helper_fd, int port,
                  bool wants_browser, GError **error)
{
    /* Blocked before the server's threads start, so that only sigwait sees them. */
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigprocmask(SIG_BLOCK, &endings, NULL);
    signal(SIGPIPE, SIG_IGN);

    g_autoptr(Home) home = home_new(folder, helper_fd);
    g_autoptr(Server) server = server_start(paths, home, port, error);
    if (!server)
        return false;
    g_autofree char *url = server_url(server);
    puts(url);
    fflush(stdout);
    if (wants_browser)
        open_browser(server);
    say("the viewer is running; Ctrl-C ends it");
    sigwait(&endings, &(int){0});
    /* A second Ctrl-C need not wait for work to be cancelled. */
    sigprocmask(SIG_UNBLOCK, &endings, NULL);
    return true;
}

static bool check_folder(const char *folder, GError **error)
{
    return g_file_test(folder, G_FILE_TEST_IS_DIR) ||
           error_set(error, "--capture-dir %s is not a directory; make it first", folder);
}

static bool elevate(int *helper_fd, GError **error)
{
    g_autoptr(GError) failure = NULL;
    *helper_fd = privileges_start_standing_helper(&failure);
    return *helper_fd >= 0 ||
           error_set(error,
                     "cannot elevate: %s; see \"tickscope doctor --elevate\", or leave it out",
                     failure->message);
}

static int run(const Invocation *call)
{
    const Options *options = &call->options;
    const char *folder = options_text(options, "capture-dir");
    const char *editor =
        g_hash_table_lookup(options->given, "editor"); /* "" overrides the variable */
    int port = options_has(options, "port") ? options_number(options, "port") : PORT_USUAL;
    int helper_fd = -1;
    g_autoptr(GError) error = NULL;
    if ((!options_number(options, "elevate") || elevate(&helper_fd, &error)) &&
        user_leave_sudo(&error) &&
        (!options_has(options, "capture-dir") || check_folder(folder, &error)) &&
        source_files_allow_all(options, &error) &&
        editor_set_command(editor ? editor : g_getenv("TICKSCOPE_EDITOR"), &error) &&
        serve(call->operands, folder, helper_fd, port, !options_number(options, "no-browser"),
              &error))
        return 0;
    return COMMAND_FAIL("%s", error->message);
}

const Command view_command = {.name = "view",
                              .summary = "Open captures in the browser, or take them there",
                              .usage = "[FILE...]",
                              .examples = examples,
                              .parameters = {parameters, source_files_parameters},
                              .run = run};

/* tickscope view: serves the viewer until it is interrupted. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "analysis/query/source_files.h"
#include "base/error.h"
#include "cli/command.h"
#include "os/spawn.h"
#include "os/user.h"
#include "record/privileges.h"
#include "server/editor.h"
#include "server/server.h"

extern const Command view_command;

static const char examples[] =
    "The first line of output is the viewer's URL, which opens for no other user.\n"
    "With no file, it opens on Home, which launches and captures.\n\n"
    "Examples:\n"
    "  tickscope view --elevate\n"
    "  tickscope view game.tks --source-dir ~/src/game\n"
    "  ssh -L 8000:127.0.0.1:8000 HOST tickscope view game.tks --no-browser --port 8000\n";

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

static bool parse_port(const char *text, gint64 *port, GError **error)
{
    return !text || g_ascii_string_to_signed(text, 10, 0, G_MAXUINT16, port, NULL) ||
           error_set(error, "\"%s\" is not a port; give --port a number up to 65535, or 0 for any",
                     text);
}

static bool check_folder(const char *folder, GError **error)
{
    return !folder || g_file_test(folder, G_FILE_TEST_IS_DIR) ||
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

static int run(int argc, char **argv)
{
    gboolean no_browser = FALSE;
    gboolean elevates = FALSE;
    g_autofree char *folder = NULL;
    g_autofree char *port_text = NULL;
    g_auto(GStrv) source_directories = NULL;
    g_autofree char *editor = NULL;
    g_auto(GStrv) paths = NULL;
    const GOptionEntry entries[] = {
        {"no-browser", 0, 0, G_OPTION_ARG_NONE, &no_browser, "Only print the URL", NULL},
        {"port", 0, 0, G_OPTION_ARG_STRING, &port_text, "Listen on this port; 0 for any", "N"},
        {"elevate", 0, 0, G_OPTION_ARG_NONE, &elevates,
         "Start the privileged helper through sudo, once, for Home's captures", NULL},
        {"capture-dir", 0, 0, G_OPTION_ARG_FILENAME, &folder,
         "Where Home keeps its captures (default: here)", "DIR"},
        {"source-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &source_directories,
         "Show source files from this directory; repeatable", "DIR"},
        {"editor", 0, 0, G_OPTION_ARG_FILENAME, &editor,
         "Opens source, as in 'code -g {file}:{line}' (default: $TICKSCOPE_EDITOR)", "COMMAND"},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &paths, NULL, NULL},
        {0}};
    if (!command_parse(&view_command, "[FILE...]", examples, entries, &argc, &argv))
        return STATUS_FAILED;

    g_autoptr(GError) error = NULL;
    gint64 port = PORT_USUAL;
    int helper_fd = -1;
    if (parse_port(port_text, &port, &error) && (!elevates || elevate(&helper_fd, &error)) &&
        user_leave_sudo(&error) && check_folder(folder, &error) &&
        source_files_allow_all(source_directories, &error) &&
        editor_set_command(editor ? editor : g_getenv("TICKSCOPE_EDITOR"), &error) &&
        serve(paths ? paths : (char *[]){NULL}, folder ? folder : ".", helper_fd, port, !no_browser,
              &error))
        return 0;
    say("%s", error->message);
    return STATUS_FAILED;
}

const Command view_command = {"view", "Open captures in the browser, or take them there", run};

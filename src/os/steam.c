#include "os/steam.h"

#include <glib.h>

/* Each of these takes options, then "--", and then a command to run. */
static bool is_launcher(const char *path)
{
    static const char *const launchers[] = {"reaper", "steam-launch-wrapper", "_v2-entry-point",
                                            "scout-on-soldier-entry-point-v2", NULL};
    g_autofree char *name = g_path_get_basename(path);
    return g_strv_contains(launchers, name);
}

static char *const *find_reaper(char *const *command)
{
    for (; command[0] && command[1]; command++) {
        if (is_launcher(command[0]) && g_str_equal(command[1], "SteamLaunch"))
            return command;
    }
    return NULL;
}

bool steam_runs_command(char *const *command)
{
    return find_reaper(command) != NULL;
}

const char *steam_native_program(char *const *command)
{
    char *const *word = find_reaper(command);
    while (word && *word && is_launcher(*word)) {
        while (*word && !g_str_equal(*word++, "--"))
            continue;
    }
    return word ? *word : NULL;
}

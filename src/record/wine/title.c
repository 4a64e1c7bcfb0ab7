#include "record/wine/title.h"

#include <glib.h>

#include "os/steam.h"
#include "os/wine.h"

/* A packaged Unreal game has a small X.exe that only starts X/Binaries/Win64/X-Win64-Shipping.exe.
 */
static char *unreal_game_name(const char *program)
{
    g_autofree char *home = g_path_get_dirname(program);
    g_autoptr(GDir) projects = g_dir_open(home, 0, NULL);
    g_autoptr(GPtrArray) games = g_ptr_array_new_with_free_func(g_free);
    for (const char *project; projects && (project = g_dir_read_name(projects));) {
        g_autofree char *folder = g_build_filename(home, project, "Binaries", "Win64", NULL);
        g_autoptr(GDir) files = g_str_equal(project, "Engine") ? NULL : g_dir_open(folder, 0, NULL);
        for (const char *file; files && (file = g_dir_read_name(files));) {
            if (g_str_has_suffix(file, "-Win64-Shipping.exe"))
                g_ptr_array_add(games, g_strdup(file));
        }
    }
    return games->len == 1 ? g_ptr_array_steal_index(games, 0) : NULL;
}

char *launcher_game_name(char *const *command)
{
    const char *program = wine_command_program(command);
    if (program) {
        char *game = steam_runs_command(command) ? unreal_game_name(program) : NULL;
        return game ?: wine_process_name(program);
    }
    program = wine_runs_command(command) ? NULL : steam_native_program(command);
    return program ? g_path_get_basename(program) : NULL;
}

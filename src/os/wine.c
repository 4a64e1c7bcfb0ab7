#include "os/wine.h"

#include "os/maps.h"

#define NTDLL_SUFFIX "/ntdll.so"

bool wine_is_loader(const char *name)
{
    /* The kernel cuts the longest of them. */
    static const char *const loaders[] = {
        "wine",        "wine64", "wine-preloader", "wine64-preloader", "wine64-preloade",
        "wine-stable", NULL};
    return name && g_strv_contains(loaders, name);
}

bool wine_is_ntdll(const char *path)
{
    return g_str_has_suffix(path, NTDLL_SUFFIX);
}

bool wine_runs_process(pid_t pid)
{
    g_autoptr(GArray) regions = maps_read(pid);
    return maps_find(regions, NTDLL_SUFFIX) != NULL;
}

bool wine_runs_command(char *const *command)
{
    bool follows_wine = false;
    for (char *const *word = command; *word; word++) {
        g_autofree char *lower = g_ascii_strdown(*word, -1);
        g_autofree char *name = g_path_get_basename(lower);
        follows_wine |= wine_is_loader(name) || g_str_equal(name, "proton");
        if (follows_wine && (word == command || g_str_has_suffix(name, ".exe")))
            return true;
    }
    return false;
}

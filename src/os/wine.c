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

bool wine_is_program(const char *name)
{
    const char *extension = strrchr(name, '.');
    return extension && g_ascii_strcasecmp(extension, ".exe") == 0;
}

static const char *file_name_of(const char *path)
{
    const char *name = path + strlen(path);
    while (name > path && !strchr("/\\", name[-1]))
        name--;
    return name;
}

char *wine_process_name(const char *program)
{
    return g_strconcat(file_name_of(program), wine_is_program(program) ? "" : ".exe", NULL);
}

static bool is_runner(const char *path)
{
    const char *name = file_name_of(path);
    return wine_is_loader(name) || g_str_equal(name, "proton") || g_str_equal(name, "umu-run");
}

/* These of Wine's programs run another. */
static bool is_starter(const char *program)
{
    g_autofree char *name = wine_process_name(program);
    return g_ascii_strcasecmp(name, "start.exe") == 0 ||
           g_ascii_strcasecmp(name, "explorer.exe") == 0;
}

const char *wine_command_program(char *const *command)
{
    bool follows_runner = false;
    for (char *const *word = command; *word; word++) {
        if (follows_runner && wine_is_program(*word) && !is_starter(*word))
            return *word;
        follows_runner |= is_runner(*word);
    }
    /* As in "wine notepad". */
    const char *second = wine_is_loader(file_name_of(command[0])) ? command[1] : NULL;
    return second && *second != '-' && !strchr(file_name_of(second), '.') && !is_starter(second)
               ? second
               : NULL;
}

bool wine_runs_command(char *const *command)
{
    return is_runner(command[0]) || wine_command_program(command);
}

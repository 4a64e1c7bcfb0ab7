#include "os/environment.h"

#include <glib.h>
#include <stdbool.h>

#include "protocol/preload.h"

char **environment_put_first(char **environment, const char *variable, const char *separator,
                             const char *item)
{
    const char *list = g_environ_getenv(environment, variable);
    g_autofree char *longer = g_strjoin(separator, item, list && *list ? list : NULL, NULL);
    return g_environ_setenv(environment, variable, longer, TRUE);
}

/* LD_PRELOAD cannot hold a path with a space. */
char **environment_preload(char **environment, const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    bool has_space = strchr(folder, ' ');
    if (has_space)
        environment = environment_put_first(environment, "LD_LIBRARY_PATH", ":", folder);
    environment = environment_put_first(environment, "LD_PRELOAD", ":", has_space ? name : path);
    return environment_put_first(environment, "ASAN_OPTIONS", ":", PRELOAD_ASAN_OPTION);
}

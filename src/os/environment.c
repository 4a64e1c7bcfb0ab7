#include "os/environment.h"

#include <glib.h>

char **environment_put_first(char **environment, const char *variable, const char *separator,
                             const char *item)
{
    const char *list = g_environ_getenv(environment, variable);
    g_autofree char *longer = g_strjoin(separator, item, list && *list ? list : NULL, NULL);
    return g_environ_setenv(environment, variable, longer, TRUE);
}

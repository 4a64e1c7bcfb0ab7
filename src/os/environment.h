/* Edits a list of variables, as g_get_environ returns it. */
#pragma once

/* Puts the item at the front of the list that the variable holds. Takes and returns `environment`.
 */
char **environment_put_first(char **environment, const char *variable, const char *separator,
                             const char *item);

/* Has each program that gets `environment` load the library at `path` first. */
char **environment_preload(char **environment, const char *path);

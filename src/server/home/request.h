/* Turns a capture that the page asks for into the arguments of "tickscope record". */
#pragma once

#include "server/home/title.h"

/* `options` have the names of record's own, with a line for each value of a list. Those that say
 * what to record or where to write are not among them. The recorder checks the values. */
char **capture_request_command(GHashTable *options, const HomeTitle *title, const char *path,
                               GError **error);

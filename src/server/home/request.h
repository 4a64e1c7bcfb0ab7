/* The options of "tickscope record" that Home offers, and the command that a request amounts to. */
#pragma once

#include "record/options.h"
#include "server/home/title.h"

/* A row for each kind of capture and each option that gets a plain control in the page. */
Table *capture_request_form(void);

/* As record_options_read, for the options that Home allows. Strips the values in `given`. */
bool capture_request_read(RecordOptions *options, GHashTable *given, GError **error);

/* `path` is the capture's, or NULL. */
char **capture_request_command(const RecordOptions *options, GHashTable *given,
                               const HomeTitle *title, const char *path);

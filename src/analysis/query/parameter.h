/* A named setting of a view. It is `--name VALUE` to `report` and `name=VALUE` in a URL. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum ParameterKind {
    PARAMETER_TEXT,
    PARAMETER_LIST,     /* text, with commas between items; as an option it can be repeated */
    PARAMETER_INTEGER,  /* from 0 to 2^61 */
    PARAMETER_DURATION, /* with a unit: "16.6ms", "1200345ns" */
    PARAMETER_FLAG,     /* "1", "true", "0" or "false"; an option without a value */
    PARAMETER_CHOICE
} ParameterKind;

/* A list of these ends with one that has no name. */
typedef struct Parameter {
    const char *name; /* lower case, with dashes */
    ParameterKind kind;
    const char *help;
    const char *fallback; /* its value when none is given; may be NULL */
    const char *choices;  /* "tree|flat" */
} Parameter;

/* Returns NULL if `parameters`, which may be NULL, has none of that name. */
const Parameter *parameter_find(const Parameter *parameters, const char *name);

/* Checks `text`, and gives its number: an integer, nanoseconds, 0 or 1, or a choice's place. */
bool parameter_parse(const Parameter *parameter, const char *text, int64_t *number, GError **error);

/* An empty map from names to values, which owns both. */
GHashTable *options_new(void);
void options_set(GHashTable *options, const char *name, const char *value);

/* The declaration of an option of a command, a route or a view, and the one reader of its values.
 * An option is `--name VALUE` on a command line and `name=VALUE` in a URL. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum ParameterKind {
    PARAMETER_TEXT,
    PARAMETER_LIST,      /* text, with commas between items; a command line may repeat the option */
    PARAMETER_LINES,     /* the same with an item on each line, for items that may hold commas */
    PARAMETER_INTEGER,   /* within the limits */
    PARAMETER_MEGABYTES, /* an integer too, whose number is in bytes */
    PARAMETER_COUNT,     /* "500M", "2e9" */
    PARAMETER_DURATION,  /* with a unit: "16.6ms", "1200345ns" */
    PARAMETER_FLAG,      /* "1", "true", "0" or "false"; the name alone is "1" */
    PARAMETER_CHOICE
} ParameterKind;

/* A table of parameters ends with one that has no name. */
typedef struct Parameter {
    const char *name; /* lower case, with dashes */
    ParameterKind kind;
    const char *help;       /* NULL keeps the option out of --help */
    const char *fallback;   /* the value when none is given; may be NULL */
    const char *choices;    /* "tree|flat" */
    const char *value_name; /* in --help, such as "FILE"; NULL for the kind's own */
    int64_t least;
    int64_t most; /* 0 for 2^61 */
} Parameter;

/* Returns NULL if `parameters`, which may be NULL, has none of that name. */
const Parameter *parameter_find(const Parameter *parameters, const char *name);

/* Checks `text`, and gives its number: an integer, nanoseconds, 0 or 1, or a choice's place. */
bool parameter_parse(const Parameter *parameter, const char *text, int64_t *number, GError **error);

/* An empty map from names to values, which owns both. */
GHashTable *options_new(void);
void options_set(GHashTable *options, const char *name, const char *value);

#define OPTIONS_TABLE_LIMIT 5

/* Values as they were typed, with the parameters that say how to read them. An empty value counts
 * as none. The functions that read a value take only a declared name. */
typedef struct Options {
    GHashTable *given;
    const Parameter *tables[OPTIONS_TABLE_LIMIT]; /* the first to have a name counts; may be NULL */
} Options;

const Parameter *options_find(const Options *options, const char *name);

/* Checks the value of each declared option. */
bool options_check(const Options *options, GError **error);

bool options_has(const Options *options, const char *name);

/* The value, or the fallback, or NULL. */
const char *options_text(const Options *options, const char *name);

/* The number that parameter_parse gives; 0 if there is no value. */
int64_t options_number(const Options *options, const char *name);

/* A new array of a list's items, without the empty ones; NULL if there are none. */
char **options_list(const Options *options, const char *name);

#include "analysis/query/parameter.h"

#include "base/duration.h"
#include "base/error.h"

#define INTEGER_LIMIT (INT64_C(1) << 61)

const Parameter *parameter_find(const Parameter *parameters, const char *name)
{
    for (const Parameter *parameter = parameters; parameter && parameter->name; parameter++) {
        if (g_str_equal(parameter->name, name))
            return parameter;
    }
    return NULL;
}

static bool parse_choice(const char *choices, const char *text, int64_t *place, GError **error)
{
    g_auto(GStrv) words = g_strsplit(choices, "|", -1);
    for (*place = 0; words[*place]; ++*place) {
        if (g_str_equal(words[*place], text))
            return true;
    }
    g_autofree char *list = g_strjoinv(", ", words);
    return error_set(error, "\"%s\" is not a choice; write one of %s", text, list);
}

static bool parse_value(const Parameter *parameter, const char *text, int64_t *number,
                        GError **error)
{
    switch (parameter->kind) {
    case PARAMETER_INTEGER:
        return g_ascii_string_to_signed(text, 10, 0, INTEGER_LIMIT, number, NULL) ||
               error_set(error, "\"%s\" is not a whole number; write one such as 0 or 25", text);
    case PARAMETER_DURATION:
        return duration_parse(text, number, error);
    case PARAMETER_FLAG: {
        bool valid = parse_choice("0|1|false|true", text, number, error);
        *number %= 2;
        return valid;
    }
    case PARAMETER_CHOICE:
        return parse_choice(parameter->choices, text, number, error);
    default:
        *number = 0;
        return true;
    }
}

bool parameter_parse(const Parameter *parameter, const char *text, int64_t *number, GError **error)
{
    if (parse_value(parameter, text, number, error))
        return true;
    g_prefix_error(error, "--%s: ", parameter->name);
    return false;
}

GHashTable *options_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void options_set(GHashTable *options, const char *name, const char *value)
{
    g_hash_table_replace(options, g_strdup(name), g_strdup(value));
}

#include "base/parameter.h"

#include "base/duration.h"
#include "base/error.h"
#include "base/quantity.h"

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

static bool parse_integer(const Parameter *parameter, const char *text, int64_t *number,
                          GError **error)
{
    int64_t most = parameter->most ? parameter->most : INTEGER_LIMIT;
    if (g_ascii_string_to_signed(text, 10, parameter->least, most, number, NULL))
        return true;
    if (!parameter->most)
        return error_set(error, "\"%s\" is not a whole number; write one such as 0 or 25", text);
    return error_set(error, "\"%s\" is not allowed; write a whole number from %ld to %ld", text,
                     parameter->least, most);
}

static bool parse_value(const Parameter *parameter, const char *text, int64_t *number,
                        GError **error)
{
    switch (parameter->kind) {
    case PARAMETER_INTEGER:
        return parse_integer(parameter, text, number, error);
    case PARAMETER_MEGABYTES: {
        bool valid = parse_integer(parameter, text, number, error);
        *number <<= 20;
        return valid;
    }
    case PARAMETER_COUNT:
        return quantity_parse(text, 1000, number) ||
               error_set(error, "\"%s\" is not a count; give a count such as 500M", text);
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

const Parameter *options_find(const Options *options, const char *name)
{
    const Parameter *found = NULL;
    for (int i = 0; i < OPTIONS_TABLE_LIMIT && !found; i++)
        found = parameter_find(options->tables[i], name);
    return found;
}

bool options_check(const Options *options, GError **error)
{
    GHashTableIter given;
    g_hash_table_iter_init(&given, options->given);
    for (void *name, *value; g_hash_table_iter_next(&given, &name, &value);) {
        const Parameter *parameter = options_find(options, name);
        if (parameter && options_has(options, name) &&
            !parameter_parse(parameter, value, &(int64_t){0}, error))
            return false;
    }
    return true;
}

bool options_has(const Options *options, const char *name)
{
    const char *value = g_hash_table_lookup(options->given, name);
    return value && *value;
}

const char *options_text(const Options *options, const char *name)
{
    const Parameter *parameter = options_find(options, name);
    g_assert(parameter);
    const char *value = g_hash_table_lookup(options->given, name);
    return value && *value ? value : parameter->fallback;
}

int64_t options_number(const Options *options, const char *name)
{
    const char *text = options_text(options, name);
    int64_t number = 0;
    if (text)
        parameter_parse(options_find(options, name), text, &number, NULL);
    return number;
}

char **options_list(const Options *options, const char *name)
{
    const char *text = options_text(options, name);
    const char *separators = options_find(options, name)->kind == PARAMETER_LIST ? "," : "\r\n";
    g_auto(GStrv) items = g_strsplit_set(text ? text : "", separators, 0);
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    for (char **item = items; *item; item++) {
        if (**item)
            g_strv_builder_add(kept, *item);
    }
    return text && text[strspn(text, separators)] ? g_strv_builder_end(kept) : NULL;
}

#include "record/events/strings.h"

#include <xxhash.h>

#include "protocol/title_format.h"
#include "store/event_names/numbered.h"

struct TitleStrings {
    uint64_t seed;     /* so that a title cannot aim its names at one slot */
    GHashTable *sites; /* by a 64-bit hash of all that makes one */
    GString *name;
    TitleSite *surplus; /* the latest past the limit */
};

TitleStrings *title_strings_new(void)
{
    TitleStrings *strings = g_new(TitleStrings, 1);
    *strings =
        (TitleStrings){(uint64_t)g_random_int() << 32 | g_random_int(),
                       g_hash_table_new_full(NULL, NULL, NULL, g_free), g_string_new(NULL), NULL};
    return strings;
}

void title_strings_free(TitleStrings *strings)
{
    g_hash_table_unref(strings->sites);
    g_string_free(strings->name, TRUE);
    g_free(strings->surplus);
    g_free(strings);
}

bool title_site_is_a_string(const TitleSite *site)
{
    FormatCursor cursor = {.units = site->format};
    Conversion conversion;
    return format_take(&cursor, "%") && conversion_parse(&cursor, &conversion) &&
           !format_peek(&cursor) && g_ascii_tolower(conversion.letter) == 's' &&
           conversion.width == CONVERSION_NONE && conversion.width_argument == CONVERSION_NONE &&
           conversion.argument == site->argument_count - 1 &&
           argument_type_is_string((uint8_t)site->argument_types[conversion.argument]);
}

static TitleSite *site_new(const GString *format, uint32_t color, bool is_numbered)
{
    TitleSite *site = g_malloc(sizeof *site + format->len + 1);
    *site = (TitleSite){.color = color,
                        .format_size = format->len,
                        .argument_count = is_numbered,
                        .argument_types = {is_numbered ? ARGUMENT_INT32 : '\0'}};
    memcpy(site->format, format->str, format->len + 1);
    return site;
}

/* The site of `strings->name`, from which it splits `*number`. NULL past the limit. */
static TitleSite *find_or_add(TitleStrings *strings, uint32_t color, int32_t *number)
{
    GString *name = strings->name;
    bool is_numbered = numbered_name_split(name, number);
    uint64_t seed = strings->seed * (2 * (uint64_t)color + 1) + is_numbered;
    void *key = GSIZE_TO_POINTER(XXH3_64bits_withSeed(name->str, name->len, seed));
    TitleSite *site = g_hash_table_lookup(strings->sites, key);
    if (!site && g_hash_table_size(strings->sites) < TITLE_STRING_SITE_LIMIT) {
        site = site_new(name, color, is_numbered);
        g_hash_table_insert(strings->sites, key, site);
    }
    return site;
}

TitleSite *title_strings_site(TitleStrings *strings, const char *name, uint32_t color,
                              int64_t *number)
{
    int32_t split = 0;
    g_string_assign(strings->name, name);
    TitleSite *site = find_or_add(strings, color, &split);
    *number = site ? split : 0;
    if (site)
        return site;
    g_free(strings->surplus);
    return strings->surplus = site_new(g_string_assign(strings->name, name), color, false);
}

/* Gives the record the site of `strings->name`. */
static void replace_site(TitleStrings *strings, TitleRecord *record)
{
    int32_t number = 0;
    TitleSite *site = find_or_add(strings, record->site->color, &number);
    if (!site)
        return;
    record->site = site;
    record->first_argument = number;
    record->more_arguments = NULL;
}

void title_strings_rewrite(TitleStrings *strings, TitleRecord *record)
{
    const TitleSite *given = record->site;
    Argument arguments[ARGUMENT_LIMIT];
    int count = arguments_unpack(given->argument_types, record->first_argument,
                                 record->more_arguments, arguments);
    const Argument *string = &arguments[given->argument_count - 1];
    if (count < given->argument_count || !string->text)
        return;
    /* The runtime has copied no more than a precision allows. */
    GString *name = g_string_set_size(strings->name, strnlen(string->text, string->text_size));
    memcpy(name->str, string->text, name->len);
    replace_site(strings, record);
}

void title_strings_split_number(TitleStrings *strings, TitleRecord *record)
{
    if (!numbered_name_split(g_string_assign(strings->name, record->site->format), &(int32_t){0}))
        return;
    g_string_assign(strings->name, record->site->format);
    replace_site(strings, record);
}

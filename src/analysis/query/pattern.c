#include "analysis/query/pattern.h"

#include <fnmatch.h>
#include <string.h>

#include "base/folded_name.h"

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

bool pattern_is_name(const char *pattern, const char *name)
{
    if (g_str_equal(pattern, name))
        return true;
    if (!strstr(pattern, REPLACEMENT_CHARACTER))
        return false;
    g_autofree char *shown = g_utf8_make_valid(name, -1);
    return g_str_equal(pattern, shown);
}

bool pattern_matches(const char *pattern, const char *name)
{
    return pattern_is_name(pattern, name) || fnmatch(pattern, name, 0) == 0 ||
           folded_name_has(name, pattern);
}

PatternSearch pattern_search_start(const char *pattern)
{
    return (PatternSearch){.pattern = pattern, .ids = g_array_new(FALSE, FALSE, sizeof(int64_t))};
}

void pattern_search_offer(PatternSearch *search, const char *name, int64_t id)
{
    bool exact = pattern_is_name(search->pattern, name);
    if (exact && !search->exact) {
        g_array_set_size(search->ids, 0);
        search->exact = true;
    }
    if (exact || (!search->exact && pattern_matches(search->pattern, name)))
        g_array_append_val(search->ids, id);
}

void pattern_search_clear(PatternSearch *search)
{
    g_clear_pointer(&search->ids, g_array_unref);
}

/* An accent may be part of its letter or follow it, so this composes them too. */
static char *fold_case(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *folded = g_utf8_casefold(valid, -1);
    return g_utf8_normalize(folded, -1, G_NORMALIZE_NFC);
}

bool text_holds(const char *text, const char *part)
{
    if (strcasestr(text, part))
        return true;
    if (g_str_is_ascii(part) || g_str_is_ascii(text))
        return false;
    g_autofree char *folded_text = fold_case(text), *folded_part = fold_case(part);
    return strstr(folded_text, folded_part) != NULL;
}

#include "analysis/query/pattern.h"

#include <fnmatch.h>
#include <string.h>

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
    return pattern_is_name(pattern, name) || fnmatch(pattern, name, 0) == 0;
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

bool text_holds(const char *text, const char *part)
{
    return strcasestr(text, part) != NULL;
}

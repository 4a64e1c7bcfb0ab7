#include "base/folded_name.h"

#include <glib.h>

#define MARK " [folded with "

char *folded_name_new(const char *first, const char *second, unsigned more_count)
{
    return more_count ? g_strdup_printf("%s" MARK "%s and %u more]", first, second, more_count)
                      : g_strdup_printf("%s" MARK "%s]", first, second);
}

bool folded_name_has(const char *text, const char *name)
{
    const char *mark = strstr(text, MARK);
    if (!mark)
        return false;
    size_t length = strlen(name);
    if (text + length == mark && g_str_has_prefix(text, name))
        return true;
    const char *second = mark + strlen(MARK);
    return g_str_has_prefix(second, name) &&
           (g_str_equal(second + length, "]") || g_str_has_prefix(second + length, " and "));
}

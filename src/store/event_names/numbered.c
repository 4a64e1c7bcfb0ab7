#include "store/event_names/numbered.h"

#include <stdlib.h>
#include <string.h>

#define DIGIT_LIMIT 9

bool numbered_name_split(GString *name, int32_t *number)
{
    const char *end = name->str + name->len;
    const char *digits = end;
    while (digits > name->str && g_ascii_isdigit(digits[-1]))
        digits--;
    bool is_plain =
        digits < end && end - digits <= DIGIT_LIMIT && (*digits != '0' || end - digits == 1);
    if (!is_plain || digits == name->str || !strchr(" #", digits[-1]) || strchr(name->str, '%'))
        return false;
    *number = atoi(digits);
    g_string_append(g_string_truncate(name, digits - name->str), "%d");
    return true;
}

#include "base/quantity.h"

#include <glib.h>

#define LIMIT 0x1p50

bool quantity_parse(const char *text, int thousand, int64_t *value)
{
    static const char letters[] = "kmg";
    char *end;
    double number = g_ascii_strtod(text, &end);
    g_autofree char *unit = g_strstrip(g_ascii_strdown(end, -1));
    const char *letter = *unit ? strchr(letters, *unit) : NULL;
    for (const char *power = letters; letter && power <= letter; power++)
        number *= thousand;
    const char *rest = letter ? unit + 1 : unit;
    bool is_of_bytes = thousand == 1024 && (g_str_equal(rest, "b") || g_str_equal(rest, "ib"));
    if ((*rest && !is_of_bytes) || !(number >= 1 && number <= LIMIT))
        return false;
    *value = (int64_t)number;
    return true;
}

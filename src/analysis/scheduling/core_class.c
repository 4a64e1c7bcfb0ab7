#include "analysis/scheduling/core_class.h"

/* The list is as the kernel writes it: "0-7,16". */
static bool list_has(const char *list, int64_t core)
{
    for (char *end; list; list = *end == ',' ? end + 1 : NULL) {
        int64_t first = g_ascii_strtoll(list, &end, 10);
        int64_t last = *end == '-' ? g_ascii_strtoll(end + 1, &end, 10) : first;
        if (end != list && first <= core && core <= last)
            return true;
    }
    return false;
}

const char *core_class_of(Capture *capture, int64_t core)
{
    static const char *const classes[] = {"performance", "efficiency", "low-power"};
    for (size_t index = 0; index < G_N_ELEMENTS(classes); index++) {
        g_autofree char *key = g_strconcat(classes[index], "_cores", NULL);
        if (list_has(capture_metadata(capture, key), core))
            return classes[index];
    }
    return NULL;
}

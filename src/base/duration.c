#include "base/duration.h"

#include <time.h>

#include "base/error.h"

#define LONGEST_NS 1e18

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

int64_t clock_now_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t thread_cpu_time_ns(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

bool duration_parse(const char *text, int64_t *duration_ns, GError **error)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"ns", 1},  {"us", 1e3}, {"µs", 1e3},   {"μs", 1e3},  {"ms", 1e6},
                 {"s", 1e9}, {"m", 6e10}, {"min", 6e10}, {"h", 3.6e12}};

    char *end;
    double number = g_ascii_strtod(text, &end);
    g_autofree char *unit = g_strstrip(g_strdup(end));
    for (size_t i = 0; end != text && i < G_N_ELEMENTS(units); i++) {
        double ns = number * units[i].ns;
        bool unit_fits = g_ascii_strcasecmp(unit, units[i].name) == 0 || (number == 0 && !*unit);
        if (unit_fits && ns >= 0 && ns <= LONGEST_NS) {
            *duration_ns = (int64_t)(ns + 0.5);
            return true;
        }
    }
    return error_set(error,
                     "\"%s\" is not a length of time; write a number and a unit, "
                     "such as 500ms, 1.5s or 1h",
                     text);
}

DurationText duration_format(int64_t duration_ns)
{
    static const char *const units[] = {"ns", "µs", "ms", "s"};
    double value = duration_ns < 0 ? -(double)duration_ns : (double)duration_ns;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
        value /= 1000;
    int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    DurationText result;
    g_snprintf(result.text, sizeof result.text, "%s%.*f %s", duration_ns < 0 ? "-" : "", decimals,
               value, units[unit]);
    return result;
}

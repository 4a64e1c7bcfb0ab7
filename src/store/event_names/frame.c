#include "store/event_names/frame.h"

#include <glib.h>
#include <string.h>

#define FEWEST_REPEATS 3

/* A frame fills its thread's time, and is usually named so and on the main thread. */
double frame_likelihood(const char *format, int64_t count, int64_t duration_ns, bool on_main_thread)
{
    bool is_called_frame =
        g_ascii_strncasecmp(format, "frame", 5) == 0 && !g_ascii_isalpha(format[5]);
    if (!is_called_frame && count < FEWEST_REPEATS)
        return 0;
    bool sounds_like_one = strcasestr(format, "frame") || strcasestr(format, "tick");
    double weight = is_called_frame ? 100 : sounds_like_one ? 4 : 1;
    return ((double)duration_ns + 1) * weight * (on_main_thread ? 2 : 1);
}

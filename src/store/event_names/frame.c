#include "store/event_names/frame.h"

#include <glib.h>
#include <string.h>

#define FEWEST_REPEATS 3

static bool is_called_frame(const char *format)
{
    return g_ascii_strncasecmp(format, "frame", 5) == 0 && !g_ascii_isalpha(format[5]);
}

/* 0 for what never makes frames. An event that only repeats comes after presents and before a
 * loop, and what the title has comes before the same in its descendants. */
static int rank_of(const FrameCandidate *candidate)
{
    if (!candidate->format)
        return 0;
    bool is_event = candidate->source == FRAMES_FROM_EVENT;
    bool repeats = candidate->count >= FEWEST_REPEATS;
    if ((is_event &&
         !(candidate->is_of_title && (repeats || is_called_frame(candidate->format)))) ||
        (candidate->source == FRAMES_FROM_LOOP && !repeats))
        return 0;
    if (is_event && !strcasestr(candidate->format, "frame"))
        return 3 * FRAMES_FROM_LOOP + 2;
    return 3 * candidate->source + candidate->is_of_title;
}

/* A frame fills its thread's time, and is usually named so and on the main thread. */
static double weight_of(const FrameCandidate *candidate)
{
    const char *format = candidate->format;
    bool sounds_like_one = strcasestr(format, "frame") || strcasestr(format, "tick");
    double weight = g_str_equal(format, MAIN_SERIES_FORMAT) && candidate->source == FRAMES_FROM_MARK
                        ? 1e6
                    : is_called_frame(format) ? 100
                    : sounds_like_one         ? 4
                                              : 1;
    return ((double)candidate->duration_ns + 1) * weight * (candidate->on_main_thread ? 2 : 1);
}

bool frame_candidate_beats(const FrameCandidate *candidate, const FrameCandidate *best)
{
    int rank = rank_of(candidate), best_rank = rank_of(best);
    if (rank == 0 || best_rank == 0)
        return rank > 0;
    bool are_events = candidate->source == FRAMES_FROM_EVENT && best->source == FRAMES_FROM_EVENT;
    return rank == best_rank || are_events ? weight_of(candidate) > weight_of(best)
                                           : rank > best_rank;
}

bool pattern_means_frames(const char *pattern)
{
    static const char *const endings[] = {"", "s", "*", " *", " %d", NULL};
    return g_ascii_strncasecmp(pattern, "frame", 5) == 0 && g_strv_contains(endings, pattern + 5);
}

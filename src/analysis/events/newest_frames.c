#include "analysis/events/newest_frames.h"

#include "base/duration.h"

#define CHOICE_KEY "newest frames"
#define EVIDENCE_NS (3 * SECOND_NS)
/* A search reads the events of all threads. It is repeated since a title may load before it draws.
 */
#define SEARCH_EVERY_NS (30 * SECOND_NS)
#define SEARCH_WITHOUT_FRAMES_EVERY_NS (3 * SECOND_NS)

typedef struct Choice {
    FrameSet frames; /* its pattern is a site's, which outlasts the capture's growth */
    int64_t made_ns;
} Choice;

static bool is_due(const Choice *choice, const Filter *filter)
{
    int64_t every_ns =
        choice->frames.source > FRAMES_FROM_LOOP ? SEARCH_EVERY_NS : SEARCH_WITHOUT_FRAMES_EVERY_NS;
    /* A young capture is searched whenever its length has doubled. */
    return filter->to_ns - choice->made_ns >= MIN(every_ns, choice->made_ns - filter->origin_ns);
}

FrameSet newest_frames_choose(const Filter *filter)
{
    if (!filter_number(filter, "newest") || filter_text(filter, "event"))
        return frame_set_choose(filter, filter_text(filter, "event"));
    Choice *choice = g_dataset_get_data(filter->capture, CHOICE_KEY);
    if (!choice)
        g_dataset_set_data_full(filter->capture, CHOICE_KEY, choice = g_new0(Choice, 1), g_free);
    if (!is_due(choice, filter))
        return choice->frames;
    Filter evidence = *filter;
    evidence.from_ns = MIN(filter->from_ns, MAX(filter->to_ns - EVIDENCE_NS, filter->origin_ns));
    FrameSet frames = frame_set_choose(&evidence, NULL);
    if (filter_cancelled(filter))
        return frames;
    /* One long hitch may fill all of the evidence. */
    *choice = (Choice){frames.pattern ? frames : choice->frames, filter->to_ns};
    return choice->frames;
}

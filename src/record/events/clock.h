/* Converts a title's ticks to CLOCK_MONOTONIC. The kernel slews that clock, so pairs of readings
 * are taken all through a capture, and times between two pairs are interpolated. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "protocol/title_handshake.h"

typedef struct TitleClock TitleClock;

/* Holds for `tick_count` ticks from `from_ticks`. Zeros hold for none. */
typedef struct ClockSegment {
    uint64_t from_ticks;
    uint64_t tick_count;
    int64_t from_ns;
    uint64_t scale; /* nanoseconds for each 2^48 ticks */
} ClockSegment;

/* The TSC only if the kernel itself keeps time by it. */
TitleClockKind title_clock_best_kind(void);

TitleClock *title_clock_new(void);
void title_clock_free(TitleClock *clock);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TitleClock, title_clock_free)

void title_clock_add_pair(TitleClock *clock, uint64_t ticks, int64_t time_ns);

/* Reads both clocks, if no pair is as late as `time_ns` yet. */
void title_clock_cover(TitleClock *clock, TitleClockKind kind, int64_t time_ns);

/* These need a pair. What lies outside all pairs is taken as the first or the last. */
ClockSegment title_clock_segment(const TitleClock *clock, uint64_t ticks);
uint64_t title_clock_ticks(const TitleClock *clock, int64_t time_ns);

static inline bool clock_segment_holds(const ClockSegment *segment, uint64_t ticks)
{
    return ticks - segment->from_ticks < segment->tick_count;
}

static inline int64_t clock_segment_ns(const ClockSegment *segment, uint64_t ticks)
{
    /* Shifted so that the answer is just the upper half of one multiplication. */
    uint64_t elapsed = (ticks - segment->from_ticks) << 16;
    return segment->from_ns + (int64_t)((unsigned __int128)elapsed * segment->scale >> 64);
}

/* `segment` is the caller's cache. */
static inline int64_t title_clock_ns(const TitleClock *clock, ClockSegment *segment, uint64_t ticks)
{
    if (G_UNLIKELY(!clock_segment_holds(segment, ticks)))
        *segment = title_clock_segment(clock, ticks);
    return clock_segment_ns(segment, ticks);
}

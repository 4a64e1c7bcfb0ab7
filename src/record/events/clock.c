#include "record/events/clock.h"

#include "base/duration.h"
#include "base/each.h"
#include "protocol/title_memory.h"

#define PAIR_LIMIT 4096
#define READING_ATTEMPTS 5

typedef struct Pair {
    uint64_t ticks;
    int64_t time_ns;
} Pair;

struct TitleClock {
    size_t count;
    Pair pairs[PAIR_LIMIT]; /* rising in both fields */
};

TitleClockKind title_clock_best_kind(void)
{
    g_autofree char *source = NULL;
    g_file_get_contents("/sys/devices/system/clocksource/clocksource0/current_clocksource", &source,
                        NULL, NULL);
    return g_strcmp0(source, "tsc\n") == 0 ? TITLE_CLOCK_TSC : TITLE_CLOCK_MONOTONIC;
}

TitleClock *title_clock_new(void)
{
    return g_new0(TitleClock, 1);
}

void title_clock_free(TitleClock *clock)
{
    g_free(clock);
}

/* Drops every second pair of the older half, so that the whole capture stays covered. */
static void thin_out(TitleClock *clock)
{
    size_t kept = 0;
    for (size_t index = 0; index < clock->count; index++) {
        if (index % 2 == 0 || index >= clock->count / 2)
            clock->pairs[kept++] = clock->pairs[index];
    }
    clock->count = kept;
}

void title_clock_add_pair(TitleClock *clock, uint64_t ticks, int64_t time_ns)
{
    if (clock->count > 0 && time_ns <= clock->pairs[clock->count - 1].time_ns)
        return;
    if (clock->count > 0 && ticks <= clock->pairs[clock->count - 1].ticks)
        clock->count = 0; /* the TSC starts again after a suspend */
    if (clock->count == PAIR_LIMIT)
        thin_out(clock);
    clock->pairs[clock->count++] = (Pair){ticks, time_ns};
}

void title_clock_cover(TitleClock *clock, TitleClockKind kind, int64_t time_ns)
{
    if (clock->count > 0 && clock->pairs[clock->count - 1].time_ns >= time_ns)
        return;
    Pair best = {.time_ns = clock_now_ns()};
    best.ticks = best.time_ns;
    /* The narrowest bracket is the one that no interrupt fell into. */
    uint64_t best_width = UINT64_MAX;
    for (int attempt = 0; kind == TITLE_CLOCK_TSC && attempt < READING_ATTEMPTS; attempt++) {
        uint64_t before = title_ticks(kind);
        int64_t now_ns = clock_now_ns();
        uint64_t width = title_ticks(kind) - before;
        if (width < best_width) {
            best_width = width;
            best = (Pair){before + width / 2, now_ns};
        }
    }
    title_clock_add_pair(clock, best.ticks, best.time_ns);
}

/* The number of pairs that are at or before both limits. */
static size_t count_until(const TitleClock *clock, uint64_t ticks, int64_t time_ns)
{
    return PARTITION_POINT(i, clock->count,
                           clock->pairs[i].ticks <= ticks && clock->pairs[i].time_ns <= time_ns);
}

ClockSegment title_clock_segment(const TitleClock *clock, uint64_t ticks)
{
    size_t count = count_until(clock, ticks, INT64_MAX);
    const Pair *from = &clock->pairs[count > 0 ? count - 1 : 0];
    if (count == 0 || count == clock->count)
        return (ClockSegment){.from_ticks = ticks, .from_ns = from->time_ns};
    uint64_t tick_count = from[1].ticks - from->ticks;
    unsigned __int128 span_ns = from[1].time_ns - from->time_ns;
    return (ClockSegment){from->ticks, tick_count, from->time_ns, (span_ns << 48) / tick_count};
}

uint64_t title_clock_ticks(const TitleClock *clock, int64_t time_ns)
{
    size_t count = count_until(clock, UINT64_MAX, time_ns);
    const Pair *from = &clock->pairs[count > 0 ? count - 1 : 0];
    if (count == 0 || count == clock->count)
        return from->ticks;
    unsigned __int128 elapsed_ns = time_ns - from->time_ns;
    return from->ticks + (uint64_t)(elapsed_ns * (from[1].ticks - from->ticks) /
                                    (from[1].time_ns - from->time_ns));
}

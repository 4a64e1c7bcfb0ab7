#include "record/events/merge.h"

/* After this many changes of thread, the recorder's other sources get a turn. */
#define TURNS_PER_DRAIN 65536

/* A thread that has more to read. */
typedef struct Reading {
    TitleThread *thread;
    TitleStatus status; /* TITLE_HELD or TITLE_READ */
    uint64_t reached_ticks;
} Reading;

static bool read_on(Reading *reading, int64_t until_ns, const TitleLimit *limit)
{
    reading->status = title_thread_drain(reading->thread, until_ns, limit, &reading->reached_ticks);
    return reading->status == TITLE_HELD || reading->status == TITLE_READ;
}

/* Keeps the latest first. */
static void insert(GArray *readings, const Reading *reading)
{
    guint place = readings->len;
    while (place > 0 &&
           g_array_index(readings, Reading, place - 1).reached_ticks <= reading->reached_ticks)
        place--;
    g_array_insert_vals(readings, place, reading, 1);
}

bool title_threads_drain(GPtrArray *threads, int64_t until_ns, TitleLimit limit)
{
    g_autoptr(GArray) readings = g_array_new(false, false, sizeof(Reading));
    limit.held_ticks = UINT64_MAX;
    FOR_EACH_POINTER (TitleThread, thread, threads) {
        Reading reading = {.thread = thread};
        if (read_on(&reading, until_ns, &limit))
            insert(readings, &reading);
    }
    /* The earliest goes on up to where the next has come. */
    for (int turn = 0; readings->len > 0 && turn < TURNS_PER_DRAIN; turn++) {
        Reading *earliest = &g_array_index(readings, Reading, readings->len - 1);
        if (earliest->status == TITLE_READ)
            break;
        Reading reading = *earliest;
        limit.held_ticks =
            readings->len > 1 ? limit.ticks - MIN(limit.ticks, earliest[-1].reached_ticks) : 0;
        g_array_set_size(readings, readings->len - 1);
        if (read_on(&reading, until_ns, &limit))
            insert(readings, &reading);
    }
    for (unsigned index = 0; index < threads->len;) {
        title_thread_store_losses(threads->pdata[index]);
        if (title_thread_is_finished(threads->pdata[index]))
            g_ptr_array_remove_index(threads, index);
        else
            index++;
    }
    return readings->len > 0;
}

void title_threads_finish(const TitleContext *context, GPtrArray *threads, int64_t end_ns)
{
    TitleLimit limit = {.ticks = title_clock_ticks(context->clock, end_ns), .is_final = true};
    /* The bound is for a title that keeps writing records with old times. */
    size_t rounds = context->memory_bytes / sizeof(uint64_t) / TURNS_PER_DRAIN + 1;
    while (rounds-- > 0 && title_threads_drain(threads, end_ns, limit))
        continue;
    FOR_EACH_POINTER (TitleThread, thread, threads)
        title_thread_finish(thread, end_ns);
}

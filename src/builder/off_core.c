#include "builder/off_core.h"

#include "base/duration.h"

/* Events are read a few milliseconds after switches, and further behind only under load. */
#define KEPT_NS (4 * SECOND_NS)
#define KEPT_LIMIT 2048
#define WANTED_KEPT_LIMIT 131072

static void make_room(OffCore *history, int64_t now_ns, bool wanted)
{
    uint32_t half = history->count / 2;
    bool at_limit = history->count >= (wanted ? WANTED_KEPT_LIMIT : KEPT_LIMIT);
    bool half_is_spent = half >= 2 && (history->cursor > half + 1 ||
                                       history->absences[half].end_ns < now_ns - KEPT_NS);
    if (at_limit || half_is_spent) {
        history->count -= half;
        history->cursor -= MIN(history->cursor, half);
        memmove(history->absences, history->absences + half, history->count * sizeof(Absence));
    } else {
        history->capacity = MAX(4, 2 * history->capacity);
        history->absences = g_renew(Absence, history->absences, history->capacity);
    }
}

void off_core_leave(OffCore *history, int64_t time_ns, bool wanted)
{
    Absence absence = {time_ns, INT64_MAX, 0};
    if (history->count > 0) {
        const Absence *last = &history->absences[history->count - 1];
        if (last->end_ns == INT64_MAX)
            return;
        absence.start_ns = MAX(time_ns, last->end_ns);
        absence.before_ns = last->before_ns + last->end_ns - last->start_ns;
    }
    if (history->count == history->capacity)
        make_room(history, time_ns, wanted);
    history->absences[history->count++] = absence;
}

void off_core_return(OffCore *history, int64_t time_ns)
{
    Absence *last = history->count ? &history->absences[history->count - 1] : NULL;
    if (last && last->end_ns == INT64_MAX)
        last->end_ns = MAX(time_ns, last->start_ns);
}

int64_t off_core_total_ns(OffCore *history, int64_t time_ns, int64_t *valid_until_ns)
{
    /* Moves the cursor to the first absence that has not begun by then. */
    const Absence *absences = history->absences;
    uint32_t next = history->cursor;
    while (next > 0 && absences[next - 1].start_ns > time_ns)
        next--;
    while (next < history->count && absences[next].start_ns <= time_ns)
        next++;
    history->cursor = next;

    *valid_until_ns = next < history->count ? absences[next].start_ns : INT64_MAX;
    if (next == 0)
        return history->count ? absences->before_ns : 0;
    const Absence *latest = &absences[next - 1];
    if (time_ns < latest->end_ns)
        *valid_until_ns = time_ns + 1;
    return latest->before_ns + MIN(time_ns, latest->end_ns) - latest->start_ns;
}

void off_core_clear(OffCore *history)
{
    g_free(history->absences);
    *history = (OffCore){0};
}

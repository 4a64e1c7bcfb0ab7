#include "store/write/totals.h"

/* Four classes for each doubling of the duration. */
static inline int64_t duration_class(int64_t duration_ns)
{
    int low_bits = 61 - __builtin_clzll(duration_ns | 4);
    return duration_ns >> low_bits << low_bits;
}

/* A truncated event does too, so that readers can leave it out of their means. */
static inline bool stays_apart(const EventRow *event)
{
    return event->span.duration_ns >= EVENT_TOTAL_SINGLE_NS || event->truncated;
}

static inline uint32_t *find_slot(const Totals *totals, const EventRow *event)
{
    int64_t class = duration_class(event->span.duration_ns);
    uint64_t hash = class + ((uint64_t)event->site_id << 20) + ((uint64_t)event->span.lane << 44) +
                    ((uint64_t)event->depth << 54);
    hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15 >> 40;
    for (;; hash++) {
        uint32_t *slot = &totals->slots[hash & (totals->slot_count - 1)];
        if (!*slot)
            return slot;
        const EventRow *held = &((const EventTotal *)totals->rows.cells)[*slot - 1].longest;
        if (held->site_id == event->site_id && held->depth == event->depth &&
            held->span.lane == event->span.lane && duration_class(held->span.duration_ns) == class)
            return slot;
    }
}

static void grow_slots(Totals *totals)
{
    g_free(totals->slots);
    totals->slot_count = MAX(64, totals->slot_count * 2);
    totals->slots = g_new0(uint32_t, totals->slot_count);
    for (size_t i = 0; i < totals->rows.count; i++) {
        const EventTotal *total = row_buffer_at(&totals->rows, i);
        if (!stays_apart(&total->longest))
            *find_slot(totals, &total->longest) = i + 1;
    }
}

/* The event starts no earlier than the total. */
static inline void fold(Totals *totals, EventTotal *total, const EventRow *event)
{
    int64_t duration_ns = event->span.duration_ns;
    total->span.duration_ns =
        MAX(total->span.duration_ns, span_end_ns(&event->span) - total->span.start_ns);
    total->count++;
    total->duration_ns += duration_ns;
    total->children_ns += event->children_ns;
    total->stall_ns += event->stall_ns;
    total->shortest_ns = MIN(total->shortest_ns, duration_ns);
    if (duration_ns > total->longest.span.duration_ns) {
        total->longest = *event;
        total->longest.more_arguments = row_buffer_keep_blob(&totals->rows, event->more_arguments);
    }
}

/* Folds or adds one event. Returns the number of its total plus one, or 0 if it stays apart. */
static G_GNUC_NO_INLINE uint32_t add_event(Totals *totals, const EventRow *event)
{
    if (2 * totals->rows.count >= totals->slot_count)
        grow_slots(totals);
    uint32_t *slot = stays_apart(event) ? NULL : find_slot(totals, event);
    if (slot && *slot) {
        EventTotal *total = (EventTotal *)totals->rows.cells + *slot - 1;
        int64_t earlier_ns = MAX(total->span.start_ns - event->span.start_ns, 0);
        total->span.start_ns -= earlier_ns;
        total->span.duration_ns += earlier_ns;
        fold(totals, total, event);
        return *slot;
    }
    EventTotal *total = row_buffer_push(&totals->rows);
    *total = event_total_of(event);
    total->longest.more_arguments = row_buffer_keep_blob(&totals->rows, event->more_arguments);
    if (slot)
        *slot = totals->rows.count;
    return slot ? *slot : 0;
}

/* A busy thread has few kinds of event, so a small cache without probing serves nearly all. */
#define RECENT_BITS 9

typedef struct Recent {
    int64_t site_id;
    int64_t lane;
    uint64_t shape; /* the depth and the class of duration; 0 if the entry is empty */
    size_t total;
} Recent;

/* Rows are matched to their totals first, and folded after. A processor that may not guess past a
 * store would otherwise wait for each row's hash before it looked at the next. */
#define BATCH_ROWS 128

typedef struct Match {
    const EventRow *event;
    size_t total;
} Match;

/* Adds the events that no recent total fits. Lists the others, and returns their number. */
static size_t match_batch(Totals *totals, Recent *recents, const RowBuffer *events, size_t first,
                          Match *matches)
{
    const size_t width = events->width;
    const Field *row = row_buffer_at(events, first);
    Match *match = matches;
    for (size_t left = MIN(BATCH_ROWS, events->count - first); left > 0; left--, row += width) {
        const EventRow *event = (const EventRow *)row;
        __builtin_prefetch(event + 32);
        __builtin_prefetch(&event[32].children_ns);
        if (G_UNLIKELY(stays_apart(event))) {
            add_event(totals, event);
            continue;
        }
        uint64_t shape =
            (uint64_t)(event->depth + 1) << 32 | duration_class(event->span.duration_ns);
        Recent *recent = &recents[(shape + ((uint64_t)event->site_id << 20)) * 0x9e3779b97f4a7c15 >>
                                  (64 - RECENT_BITS)];
        if (G_LIKELY(recent->shape == shape && recent->site_id == event->site_id &&
                     recent->lane == event->span.lane))
            *match++ = (Match){event, recent->total};
        else
            *recent =
                (Recent){event->site_id, event->span.lane, shape, add_event(totals, event) - 1};
    }
    return match - matches;
}

void totals_add(Totals *totals, const RowBuffer *events)
{
    totals->rows.width = sizeof(EventTotal) / sizeof(Field);
    totals->event_count += events->count;
    Recent recents[1 << RECENT_BITS] = {0};
    for (size_t first = 0; first < events->count; first += BATCH_ROWS) {
        Match matches[BATCH_ROWS];
        size_t count = match_batch(totals, recents, events, first, matches);
        EventTotal *all = (EventTotal *)totals->rows.cells;
        for (size_t i = 0; i < count; i++)
            fold(totals, all + matches[i].total, matches[i].event);
    }
}

void totals_clear(Totals *totals)
{
    row_buffer_clear(&totals->rows);
    g_free(totals->slots);
    *totals = (Totals){0};
}

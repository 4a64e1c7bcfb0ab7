#include "analysis/timeline/strip.h"

#include <math.h>

/* A joined box has one tooltip and one subject, so it stays small enough to point at. */
#define JOINED_LIMIT_PIXELS 24
#define ALIKE_LENGTH_RATIO 2
#define ALIKE_FILL_DIFFERENCE 0.2
/* A rare row is at least two powers of two longer than is usual in its strip. */
#define RARE_LENGTH_BITS 2

Strip *strip_new(int64_t lane, int64_t row, int64_t resolution_ns)
{
    Strip *strip = g_new(Strip, 1);
    *strip = (Strip){.lane = lane,
                     .row = row,
                     .resolution_ns = resolution_ns,
                     .boxes = g_array_new(FALSE, FALSE, sizeof(Box)),
                     .in_order = true};
    return strip;
}

void strip_free(Strip *strip)
{
    g_array_unref(strip->boxes);
    if (strip->values)
        g_string_free(strip->values, TRUE);
    g_free(strip);
}

bool strip_shows_whole(const Strip *strip, const Box *box)
{
    return box->count == 1 && box->end_ns - box->start_ns >= strip->resolution_ns;
}

static inline bool share_a_pixel(const Strip *strip, const Box *a, const Box *b)
{
    return (a->start_ns ^ b->start_ns) < strip->resolution_ns && !strip_shows_whole(strip, a) &&
           !strip_shows_whole(strip, b);
}

static inline void widen(Box *box, int64_t start_ns, int64_t end_ns, int64_t count, int64_t busy_ns)
{
    box->start_ns = MIN(box->start_ns, start_ns);
    box->end_ns = MAX(box->end_ns, end_ns);
    /* Sums come from the file unchecked, so they may wrap. */
    box->count += count;
    box->busy_ns += busy_ns;
}

static void absorb(Box *box, const Box *other)
{
    widen(box, other->start_ns, other->end_ns, other->count, other->busy_ns);
    if (other->subject.span.duration_ns > box->subject.span.duration_ns)
        box->subject = other->subject;
}

static Box *last_box(const Strip *strip)
{
    return strip->boxes->len ? strip_box(strip, strip->boxes->len - 1) : NULL;
}

void strip_append(Strip *strip, const Box *box)
{
    const Box *last = last_box(strip);
    if (last && last->start_ns > box->start_ns)
        strip->in_order = false;
    g_array_append_vals(strip->boxes, box, 1);
}

Subject *strip_add(Strip *strip, const Summary *summary, const Span *longest)
{
    /* Most rows only join the last box, which takes no box of their own. */
    Box *last = last_box(strip);
    const Span *span = &summary->span;
    if (last && (last->start_ns ^ span->start_ns) < strip->resolution_ns &&
        !strip_shows_whole(strip, last) &&
        (summary->count != 1 || span->duration_ns < strip->resolution_ns)) {
        widen(last, span->start_ns, span_end_ns(span), summary->count, summary->busy_ns);
        if (longest->duration_ns <= last->subject.span.duration_ns)
            return NULL;
    } else {
        strip_append(strip, &(Box){span->start_ns, span_end_ns(span), summary->count,
                                   .busy_ns = summary->busy_ns});
        last = last_box(strip);
    }
    last->subject = (Subject){.span = *longest};
    return &last->subject;
}

static int compare_starts(const void *a, const void *b)
{
    const Box *first = a, *second = b;
    return COMPARE(first->start_ns, second->start_ns);
}

static void merge_neighbours(Strip *strip, bool (*belong)(const Strip *, const Box *, const Box *))
{
    guint kept = 0;
    for (guint i = 0; i < strip->boxes->len; i++) {
        if (kept > 0 && belong(strip, strip_box(strip, kept - 1), strip_box(strip, i)))
            absorb(strip_box(strip, kept - 1), strip_box(strip, i));
        else
            *strip_box(strip, kept++) = *strip_box(strip, i);
    }
    g_array_set_size(strip->boxes, kept);
}

void strip_settle(Strip *strip)
{
    if (strip->in_order)
        return;
    g_array_sort(strip->boxes, compare_starts);
    merge_neighbours(strip, share_a_pixel);
    strip->in_order = true;
}

/* The median length of the boxes' subjects, rounded up to a power of two. */
static int usual_length_bits(const Strip *strip)
{
    guint counts[65] = {0};
    for (guint i = 0; i < strip->boxes->len; i++)
        counts[g_bit_storage(strip_box(strip, i)->subject.span.duration_ns)]++;
    int bits = 0;
    for (guint seen = counts[0]; 2 * seen < strip->boxes->len; seen += counts[bits])
        bits++;
    return bits;
}

static double fill(const Box *box)
{
    return (double)box->busy_ns / MAX(1, box->end_ns - box->start_ns);
}

static bool look_alike(const Strip *strip, const Box *a, const Box *b)
{
    int64_t length_a_ns = a->subject.span.duration_ns, length_b_ns = b->subject.span.duration_ns;
    int64_t block_ns = JOINED_LIMIT_PIXELS * strip->resolution_ns;
    return a->count > 1 && b->count > 1 && !a->is_rare && !b->is_rare &&
           a->subject.color == b->subject.color && b->start_ns - a->end_ns < strip->resolution_ns &&
           a->start_ns / block_ns == b->start_ns / block_ns &&
           MAX(length_a_ns, length_b_ns) <= ALIKE_LENGTH_RATIO * MIN(length_a_ns, length_b_ns) &&
           fabs(fill(a) - fill(b)) <= ALIKE_FILL_DIFFERENCE;
}

void strip_join_alike(Strip *strip)
{
    int usual_bits = usual_length_bits(strip);
    for (guint i = 0; i < strip->boxes->len; i++) {
        Box *box = strip_box(strip, i);
        box->is_rare = box->count > 1 &&
                       box->subject.span.duration_ns >> RARE_LENGTH_BITS >> (usual_bits - 1) > 0;
    }
    merge_neighbours(strip, look_alike);
}

#include "store/write/summarize.h"

#include "base/duration.h"
#include "store/file/chunk.h"

/* A chunk of summaries cuts its time into at most this many buckets. */
#define BUCKET_LIMIT 256

/* Rows that cover longer than a recording's would are seen at many zooms, and get more. */
#define SLOW_LENGTH_NS (8 * SECOND_NS)
#define SLOW_BUCKET_LIMIT 1024

/* It must also be this many times smaller than its children, unless it is small anyway. */
#define LEAST_REDUCTION 4
#define SMALL_ROW_COUNT 512

#define SUMMARY_WIDTH (sizeof(Summary) / sizeof(Field))
#define TRACK_SLOTS 64

typedef struct Merger {
    const Schema *schema;
    RowBuffer *summaries;
    unsigned shift;             /* a bucket lasts 2^shift ns */
    size_t latest[TRACK_SLOTS]; /* one past the newest summary of a track that hashes here */
} Merger;

static inline bool fits(const Merger *merger, const Summary *summary, const Summary *item,
                        int64_t track)
{
    unsigned shift = merger->shift;
    const Span *longest = (const Span *)(summary + 1);
    return (summary->span.start_ns ^ item->span.start_ns) >> shift == 0 &&
           (longest->duration_ns | item->span.duration_ns) >> shift == 0 &&
           summary->span.duration_ns >> shift <= 1 && summary->span.lane == item->span.lane &&
           row_track(merger->schema, longest) == track;
}

static inline void merge(Merger *merger, const Summary *item, const Span *longest)
{
    int64_t track = row_track(merger->schema, longest);
    size_t *latest = &merger->latest[(uint64_t)track % TRACK_SLOTS];
    size_t row_bytes = merger->schema->width * sizeof(Field);
    Summary *summary = *latest ? row_buffer_at(merger->summaries, *latest - 1) : NULL;
    if (!summary || !fits(merger, summary, item, track)) {
        summary = row_buffer_push(merger->summaries);
        *summary = *item;
        memcpy(summary + 1, longest, row_bytes);
        *latest = merger->summaries->count;
        return;
    }

    int64_t end_ns = MAX(span_end_ns(&summary->span), span_end_ns(&item->span));
    summary->span.start_ns = MIN(summary->span.start_ns, item->span.start_ns);
    summary->span.duration_ns = end_ns - summary->span.start_ns;
    summary->count += item->count;
    summary->busy_ns += item->busy_ns;
    summary->low = MIN(summary->low, item->low);
    summary->high = MAX(summary->high, item->high);
    /* Of instants the last one wins, which for a counter is the value that it is left at. */
    int64_t held_ns = ((const Span *)(summary + 1))->duration_ns;
    if (longest->duration_ns > held_ns || held_ns == 0)
        memcpy(summary + 1, longest, row_bytes);
}

/* Adds rows from `first` to a summary for as long as they only lengthen it, which is worked out in
 * registers. Returns the index of the first that does not. */
static inline size_t lengthen(const Merger *merger, Summary *summary, const RowBuffer *rows,
                              size_t first)
{
    const Schema *schema = merger->schema;
    const unsigned shift = merger->shift;
    const Span longest = *(const Span *)(summary + 1);
    const int64_t track = row_track(schema, summary + 1);
    const int64_t start_ns = summary->span.start_ns;
    const uint64_t room_ns = (start_ns | ((INT64_C(1) << shift) - 1)) - start_ns;
    int64_t duration_ns = summary->span.duration_ns;
    int64_t busy_ns = summary->busy_ns;
    if (longest.duration_ns == 0 || (longest.duration_ns | duration_ns >> 1) >> shift != 0)
        return first;
    size_t next = first;
    for (const Field *row = row_buffer_at(rows, first); next < rows->count;
         next++, row += schema->width) {
        const Span *span = (const Span *)row;
        if (row_track(schema, row) != track || (uint64_t)(span->start_ns - start_ns) > room_ns ||
            span->duration_ns > longest.duration_ns || span->lane != longest.lane)
            break;
        duration_ns = MAX(duration_ns, span_end_ns(span) - start_ns);
        busy_ns += span->duration_ns;
    }
    summary->span.duration_ns = duration_ns;
    summary->count += (int64_t)(next - first);
    summary->busy_ns = busy_ns;
    return next;
}

/* As merge does, for the rows from `first` that only add to the newest summary of their track.
 * Those are nearly all the rows of a busy lane. Returns the index of the first that does not. */
static size_t merge_plain_rows(const Merger *merger, const RowBuffer *rows, size_t first)
{
    while (!merger->schema->value_column && first < rows->count) {
        int64_t track = row_track(merger->schema, row_buffer_at(rows, first));
        size_t latest = merger->latest[(uint64_t)track % TRACK_SLOTS];
        size_t next =
            latest ? lengthen(merger, row_buffer_at(merger->summaries, latest - 1), rows, first)
                   : first;
        if (next == first)
            break;
        first = next;
    }
    return first;
}

static void merge_all(Merger *merger, const RowBuffer *rows)
{
    bool summarized = rows->width != merger->schema->width;
    for (size_t i = 0; i < rows->count; i++) {
        if (!summarized && (i = merge_plain_rows(merger, rows, i)) == rows->count)
            break;
        const void *row = row_buffer_at(rows, i);
        if (summarized) {
            merge(merger, row, (const Span *)((const Summary *)row + 1));
        } else {
            Summary item = summary_of_row(merger->schema, row);
            merge(merger, &item, row);
        }
    }
}

static int compare_summaries(const void *first, const void *second, void *schema)
{
    const Summary *a = first;
    const Summary *b = second;
    if (a->span.lane != b->span.lane)
        return COMPARE(a->span.lane, b->span.lane);
    int order = COMPARE(row_track(schema, a + 1), row_track(schema, b + 1));
    return order ? order : COMPARE(a->span.start_ns, b->span.start_ns);
}

/* Measured between ends, since rows are written as they end and a few began long before. */
static int64_t covered_ns(const RowBuffer *const *children, size_t child_count)
{
    int64_t first_ns = INT64_MAX;
    int64_t last_ns = 0;
    for (size_t child = 0; child < child_count; child++) {
        /* An estimate will do, so of many rows only some are visited. */
        size_t count = children[child]->count;
        for (size_t i = 0; i < count; i += (count - i > 4096 ? 64 : 1)) {
            int64_t end_ns = span_end_ns(row_buffer_at(children[child], i));
            first_ns = MIN(first_ns, end_ns);
            last_ns = MAX(last_ns, end_ns);
        }
    }
    return MAX(last_ns - first_ns, 0);
}

int64_t summarize(const Schema *schema, const RowBuffer *const *children, size_t child_count,
                  int64_t finest_ns, RowBuffer *summaries)
{
    int64_t length_ns = covered_ns(children, child_count);
    bool is_slow = !finest_ns && length_ns > SLOW_LENGTH_NS;
    unsigned shift = MAX(g_bit_storage(length_ns / (is_slow ? SLOW_BUCKET_LIMIT : BUCKET_LIMIT)),
                         g_bit_storage(finest_ns));
    summaries->width = SUMMARY_WIDTH + schema->width;
    Merger merger = {.schema = schema, .summaries = summaries, .shift = MIN(shift, 62)};
    size_t row_count = 0;
    for (size_t child = 0; child < child_count; child++) {
        merge_all(&merger, children[child]);
        row_count += children[child]->count;
    }

    /* In order, the rows of one bucket are neighbours, whichever child they came from. */
    g_qsort_with_data(summaries->cells, summaries->count, summaries->width * sizeof(Field),
                      compare_summaries, (void *)schema);
    size_t row_limit = CLAMP(row_count / LEAST_REDUCTION, SMALL_ROW_COUNT, CHUNK_ROWS);
    for (; shift <= 62; shift++) {
        g_auto(RowBuffer) finer = *summaries;
        *summaries = (RowBuffer){.width = finer.width};
        merger = (Merger){.schema = schema, .summaries = summaries, .shift = shift};
        merge_all(&merger, &finer);
        if (summaries->count <= row_limit)
            return INT64_C(1) << shift;
    }
    return 0;
}

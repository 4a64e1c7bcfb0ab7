#include "analysis/events/frame_set.h"

#include "analysis/events/event_groups.h"
#include "analysis/query/view.h"
#include "base/each.h"
#include "store/event_names/frame.h"

#define HUGE_EVENT_COUNT 5000000

typedef struct Extent {
    int64_t start_ns;
    int64_t end_ns;
} Extent;

static bool extend(const Summary *summary, G_GNUC_UNUSED const void *longest, void *context)
{
    Extent *extent = context;
    extent->start_ns = MIN(extent->start_ns, summary->span.start_ns);
    extent->end_ns = MAX(extent->end_ns, span_end_ns(&summary->span));
    return true;
}

/* A loop that fills under half of its thread's life is a phase, such as polling for a result. */
static bool is_main_loop(Capture *capture, const ThreadRow *thread)
{
    int64_t start_ns = MAX(thread->start_ns, capture_start_ns(capture));
    int64_t end_ns = MIN(thread->end_ns ?: INT64_MAX, capture_end_ns(capture));
    int64_t life_ns = MAX(end_ns, start_ns) - start_ns;
    Selection selection = selection_of_lane(STREAM_TITLE_FRAMES, &thread->id, start_ns, end_ns);
    Extent extent = {TIME_LIMIT_NS, 0};
    scan_summaries(capture, &selection, life_ns / 64 + 1, extend, &extent);
    /* The idle waits before the first turn and after the last belong to the loop. */
    const int64_t edges_ns[] = {extent.start_ns, extent.end_ns};
    for (size_t i = 0; i < G_N_ELEMENTS(edges_ns); i++) {
        selection = selection_of_lane(STREAM_THREAD_STATES, &thread->id, edges_ns[i], edges_ns[i]);
        g_autoptr(Scan) scan = scan_new(capture, &selection);
        for (const ThreadStateRow *row; (row = scan_next(scan));) {
            if (row->state == THREAD_WAITING)
                extend(&(Summary){.span = row->span}, NULL, &extent);
        }
    }
    return extent.end_ns - extent.start_ns >= life_ns / 2;
}

static GArray *read_groups(const Filter *filter, StreamKind kind)
{
    bool is_huge = capture_row_count(filter->capture, kind) > HUGE_EVENT_COUNT;
    return event_groups_new(filter, kind, NULL,
                            EVENT_GROUPS_BY_THREAD | (is_huge ? EVENT_GROUPS_ROUGHLY : 0));
}

static void offer_groups(Capture *capture, const GArray *groups, StreamKind kind,
                         FrameCandidate *best, FrameSet *frames)
{
    FOR_EACH (const EventGroup, group, groups) {
        const SiteRow *site = capture_site(capture, group->longest.site_id);
        const ThreadRow *thread = capture_thread(capture, group->owner_id);
        const ProcessRow *process = capture_process(capture, thread->process_id);
        FrameCandidate candidate = {kind == STREAM_EVENTS ? FRAMES_FROM_EVENT
                                                          : frame_source_of(site),
                                    group->format,
                                    group->count,
                                    group->duration_ns,
                                    process->is_title,
                                    thread->tid == process->pid};
        if (site->source == SITE_BRACKET || !frame_candidate_beats(&candidate, best) ||
            (candidate.source == FRAMES_FROM_LOOP && !is_main_loop(capture, thread)))
            continue;
        *best = candidate;
        *frames = (FrameSet){group->format, group->owner_id, candidate.source, false};
    }
}

/* An engine with a job system presents from whichever thread is free. */
static bool is_on_several_threads(Capture *capture, const GArray *groups, const FrameSet *frames)
{
    int64_t process_id = capture_thread(capture, frames->thread_id)->process_id;
    int thread_count = 0;
    FOR_EACH (const EventGroup, group, groups) {
        if (g_strcmp0(group->format, frames->pattern) != 0)
            continue;
        if (capture_thread(capture, group->owner_id)->process_id != process_id)
            return false;
        thread_count++;
    }
    return thread_count > 1;
}

/* Parents have the lower ids. */
GArray *title_descendant_threads(Capture *capture)
{
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) process_ids = id_set_new();
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_PROCESSES); id++) {
        const ProcessRow *process = capture_process(capture, id);
        bool descends = g_hash_table_contains(pids, GSIZE_TO_POINTER(process->parent_pid));
        if (descends)
            id_set_add(process_ids, id);
        if (descends || process->is_title)
            g_hash_table_add(pids, GSIZE_TO_POINTER(process->pid));
    }
    GArray *thread_ids = id_set_new();
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_THREADS); id++) {
        if (id_set_has(process_ids, capture_thread(capture, id)->process_id))
            id_set_add(thread_ids, id);
    }
    return thread_ids;
}

/* The title may be a game's launcher, or a server whose workers do its work. */
static void offer_descendants(const Filter *filter, FrameCandidate *best, FrameSet *frames)
{
    if (filter_text(filter, "thread") || filter_text(filter, "thread-id") ||
        capture_row_count(filter->capture, STREAM_TITLE_FRAMES) == 0)
        return;
    g_autoptr(GArray) thread_ids = title_descendant_threads(filter->capture);
    if (thread_ids->len == 0)
        return;
    Filter wider = *filter;
    wider.thread_ids = wider.lane_ids = thread_ids;
    g_autoptr(GArray) groups = read_groups(&wider, STREAM_TITLE_FRAMES);
    offer_groups(filter->capture, groups, STREAM_TITLE_FRAMES, best, frames);
}

static FrameSet search_for_frames(const Filter *filter)
{
    FrameCandidate best = {0};
    FrameSet frames = {0};
    g_autoptr(GArray) stored = read_groups(filter, STREAM_TITLE_FRAMES);
    offer_groups(filter->capture, stored, STREAM_TITLE_FRAMES, &best, &frames);
    if (frames.source < FRAMES_FROM_EVENT || !best.is_of_title) {
        g_autoptr(GArray) events = read_groups(filter, STREAM_EVENTS);
        offer_groups(filter->capture, events, STREAM_EVENTS, &best, &frames);
    }
    if (frames.source <= FRAMES_FROM_LOOP)
        offer_descendants(filter, &best, &frames);
    frames.on_any_thread = frame_set_stream(&frames) == STREAM_TITLE_FRAMES &&
                           frames.source != FRAMES_FROM_LOOP &&
                           is_on_several_threads(filter->capture, stored, &frames);
    return frames;
}

/* The latest search of a capture. It reads all events, and most views of a summary ask for it. */
typedef struct FrameSearch {
    GBytes *question;
    FrameSet frames;
} FrameSearch;

#define FRAME_SEARCH_KEY "frame search"

static void frame_search_free(void *search)
{
    g_bytes_unref(((FrameSearch *)search)->question);
    g_free(search);
}

/* All of a filter that the search depends on. */
static GBytes *question_of(const Filter *filter)
{
    const int64_t facts[] = {filter->from_ns, filter->to_ns, filter->thread_ids->len,
                             filter_text(filter, "thread") || filter_text(filter, "thread-id")};
    GByteArray *bytes = g_byte_array_append(g_byte_array_new(), (void *)facts, sizeof facts);
    const GArray *sets[] = {filter->thread_ids, filter->lane_ids};
    for (size_t i = 0; i < G_N_ELEMENTS(sets); i++)
        g_byte_array_append(bytes, (void *)sets[i]->data, sets[i]->len * sizeof(int64_t));
    return g_byte_array_free_to_bytes(bytes);
}

static FrameSet find_frames(const Filter *filter)
{
    g_autoptr(GBytes) question = question_of(filter);
    const FrameSearch *latest = g_dataset_get_data(filter->capture, FRAME_SEARCH_KEY);
    if (latest && g_bytes_equal(latest->question, question))
        return latest->frames;
    FrameSet frames = search_for_frames(filter);
    if (!filter_cancelled(filter))
        g_dataset_set_data_full(
            filter->capture, FRAME_SEARCH_KEY,
            g_memdup2(&(FrameSearch){g_bytes_ref(question), frames}, sizeof(FrameSearch)),
            frame_search_free);
    return frames;
}

/* The source of what a pattern matches; events go first. */
static FrameSource match_source(Capture *capture, const char *text)
{
    g_autoptr(EventPattern) pattern = event_pattern_new(capture, text);
    FrameSource source = FRAMES_FROM_NOTHING;
    for (int64_t id = capture_first_id(capture, STREAM_SITES);
         id <= capture_last_id(capture, STREAM_SITES); id++) {
        const SiteRow *site = capture_site(capture, id);
        if (event_pattern_try_site(pattern, id) == SITE_NEVER_MATCHES)
            continue;
        bool is_frame = site->source >= SITE_MARK || g_str_equal(site->format, PRESENT_FORMAT);
        if (!is_frame)
            return FRAMES_FROM_EVENT;
        source = MAX(source, frame_source_of(site));
    }
    return source;
}

FrameSet frame_set_choose(const Filter *filter, const char *pattern)
{
    if (!pattern)
        return find_frames(filter);
    FrameSource source = capture_row_count(filter->capture, STREAM_TITLE_FRAMES) > 0
                             ? match_source(filter->capture, pattern)
                             : FRAMES_FROM_EVENT;
    FrameSet found = {0};
    if (capture_row_count(filter->capture, STREAM_TITLE_FRAMES) > 0 &&
        pattern_means_frames(pattern))
        found = find_frames(filter);
    if (found.pattern && (!source || found.source == FRAMES_FROM_FUNCTION))
        return found;
    return (FrameSet){pattern, .source = source ?: FRAMES_FROM_EVENT};
}

Selection frame_set_selection(const FrameSet *frames, const Filter *filter)
{
    StreamKind kind = frame_set_stream(frames);
    return frames->thread_id && !frames->on_any_thread
               ? selection_of_lane(kind, &frames->thread_id, filter->from_ns, filter->to_ns)
               : filter_selection(filter, kind);
}

typedef struct Sieve {
    EventPattern *pattern;
    EventTotalVisitor *visit;
    void *context;
} Sieve;

static bool sift(const EventTotal *total, void *context)
{
    const Sieve *sieve = context;
    return total->count <= 0 || !event_pattern_matches(sieve->pattern, &total->longest) ||
           sieve->visit(total, sieve->context);
}

void frame_set_visit(const FrameSet *frames, const Filter *filter, EventTotalVisitor *visit,
                     void *context)
{
    if (!frames->pattern)
        return;
    g_autoptr(EventPattern) pattern = event_pattern_new(filter->capture, frames->pattern);
    Selection selection = frame_set_selection(frames, filter);
    Sieve sieve = {pattern, visit, context};
    if (event_pattern_suits_totals(pattern, &selection))
        tally_events(filter, &selection, sift, &sieve);
    else
        tally_events_singly(filter, &selection, sift, &sieve);
}

static bool offer(const EventTotal *total, void *context)
{
    Longest *slowest = context;
    EventRow *copy = longest_offer(slowest, &total->longest);
    if (copy)
        copy->more_arguments = NULL;
    slowest->offered = sum_of(slowest->offered, total->count - 1);
    return true;
}

void frame_set_find_slowest(const FrameSet *frames, const Filter *filter, Longest *slowest)
{
    frame_set_visit(frames, filter, offer, slowest);
    longest_finish(slowest);
}

const char *frame_source_words(FrameSource source)
{
    static const char *const words[] = {
        [FRAMES_FROM_LOOP] = "turns of the main loop, without its idle wait",
        [FRAMES_FROM_PRESENT] = "the times between presents",
        [FRAMES_FROM_EVENT] = "the title's events",
        [FRAMES_FROM_MARK] = "the times between tickscope_frame marks",
        [FRAMES_FROM_FUNCTION] = "the times between calls of the --frame function"};
    return words[source];
}

Table *frame_set_explain_absence(const FrameSet *frames, const Filter *filter, Table *table)
{
    if (table->row_count > 0 && frame_set_stream(frames) == STREAM_TITLE_FRAMES)
        table_note(table, "Frames are %s.", frame_source_words(frames->source));
    if (table->row_count == 0 && !frames->pattern)
        table_note(table, "%s", NO_FRAMES_NOTE);
    if (table->row_count > 0 || capture_row_count(filter->capture, frame_set_stream(frames)) == 0)
        return view_explain_absence(filter, STREAM_EVENTS, table);
    if (frames->pattern)
        table_note(table, "No event matches \"%s\" here; the view \"events\" lists them.",
                   frames->pattern);
    return table;
}

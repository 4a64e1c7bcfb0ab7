#include "record/live/feed.h"

#include <sys/socket.h>

#include "builder/tasks.h"
#include "store/event_names/frame.h"

/* Bounds on what a title can make the monitor hold. */
#define GROUP_LIMIT 1024
#define COUNTER_LIMIT 32

#define DEEPEST_FRAME 2

typedef struct FeedBucket {
    int64_t number;
    int64_t count;
    double sum;
    double peak;
} FeedBucket;

/* The events of one site on one thread of the title, or the values of one of its counters. */
typedef struct Group {
    int64_t key;
    char *name;
    GArray *steps; /* since the last flush */
    int64_t count;
    int64_t duration_ns;
    bool on_main_thread;
    FrameSource source;
} Group;

struct Feed {
    Session *session;
    const LiveSites *sites;
    GHashTable *events;
    GHashTable *counters;
    int64_t site_epoch;
};

static void send_message(const RecordOptions *options, FeedMessage *message, const char *text)
{
    size_t length =
        MIN(g_strlcpy(message->text, text, sizeof message->text) + 1, sizeof message->text);
    send(options->feed_fd, message, offsetof(FeedMessage, text) + length,
         MSG_NOSIGNAL | MSG_DONTWAIT);
}

void feed_tell(const RecordOptions *options, FeedKind kind, int64_t time_ns, int64_t end_ns,
               const char *text)
{
    if (options->feed_fd >= 0)
        send_message(options, &(FeedMessage){.kind = kind, .time_ns = time_ns, .end_ns = end_ns},
                     text);
}

static void group_free(void *data)
{
    Group *group = data;
    g_free(group->name);
    g_array_unref(group->steps);
    g_free(group);
}

static Group *add_group(GHashTable *groups, int64_t key, const char *name)
{
    Group *group = g_new(Group, 1);
    *group = (Group){key, g_strdup(name), .steps = g_array_new(false, false, sizeof(FeedBucket))};
    g_hash_table_insert(groups, &group->key, group);
    return group;
}

static void add_value(Group *group, int64_t time_ns, double value)
{
    FeedBucket fresh = {time_ns / FEED_STEP_NS, .peak = value};
    GArray *steps = group->steps;
    if (steps->len == 0 || g_array_index(steps, FeedBucket, steps->len - 1).number != fresh.number)
        g_array_append_val(steps, fresh);
    FeedBucket *step = &g_array_index(steps, FeedBucket, steps->len - 1);
    step->count++;
    step->sum += value;
    step->peak = MAX(step->peak, value);
}

static gboolean has_id(G_GNUC_UNUSED void *own_tid, void *thread, void *id)
{
    return ((const Thread *)thread)->row.id == *(const int64_t *)id;
}

static Group *group_of(Feed *feed, const Thread *thread, const EventRow *event)
{
    int64_t site_id = event->site_id;
    int64_t key = site_id ^ thread->row.id << 32;
    Group *group = g_hash_table_lookup(feed->events, &key);
    const SiteRow *site = group ? NULL : live_sites_find(feed->sites, site_id);
    if (site && site->source != SITE_BRACKET && g_hash_table_size(feed->events) < GROUP_LIMIT) {
        group = add_group(feed->events, key, site->format);
        group->source = event->depth < 0 ? frame_source_of(site) : FRAMES_FROM_EVENT;
        group->on_main_thread = thread->row.tid == thread->process->row.pid;
    }
    return group;
}

static void take_events(Feed *feed, const Process *title, const EventRow *events, size_t count)
{
    const Thread *thread = NULL;
    for (const EventRow *event = events; event < events + count; event++) {
        if (event == events || event->span.lane != event[-1].span.lane)
            thread = g_hash_table_find(title->threads, has_id, (void *)&event->span.lane);
        Group *group = thread && event->depth <= DEEPEST_FRAME && !event->truncated
                           ? group_of(feed, thread, event)
                           : NULL;
        if (group) {
            group->count++;
            group->duration_ns += event->span.duration_ns;
            add_value(group, span_end_ns(&event->span), event->span.duration_ns);
        }
    }
}

static void take_chunk(const WrittenChunk *chunk, void *context)
{
    Feed *feed = context;
    const Registry *registry = feed->session->builder->registry;
    const Process *title = registry ? registry->title : NULL;
    if (!title || chunk->is_unfinished)
        return;
    if (chunk->epoch != feed->site_epoch)
        g_hash_table_remove_all(feed->events);
    feed->site_epoch = chunk->epoch;
    if (chunk->kind == STREAM_EVENTS || chunk->kind == STREAM_TITLE_FRAMES)
        take_events(feed, title, chunk->rows, chunk->row_count);

    for (size_t i = 0; chunk->kind == STREAM_COUNTER_NAMES && i < chunk->row_count; i++) {
        const CounterNameRow *name = (const CounterNameRow *)chunk->rows + i;
        if (name->process_id == title->row.id && g_hash_table_size(feed->counters) < COUNTER_LIMIT)
            add_group(feed->counters, name->id, name->name);
    }
    for (size_t i = 0; chunk->kind == STREAM_COUNTERS && i < chunk->row_count; i++) {
        const CounterRow *row = (const CounterRow *)chunk->rows + i;
        Group *group = g_hash_table_lookup(feed->counters, &row->span.lane);
        if (group)
            add_value(group, row->span.start_ns, row->value);
    }
}

Feed *feed_new(Session *session, const LiveSites *sites)
{
    Feed *feed = g_new(Feed, 1);
    *feed =
        (Feed){session, sites, g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, group_free),
               g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, group_free), 0};
    writer_observe(session->builder->writer, take_chunk, feed);
    return feed;
}

void feed_free(Feed *feed)
{
    if (!feed)
        return;
    g_hash_table_unref(feed->events);
    g_hash_table_unref(feed->counters);
    g_free(feed);
}

static void send_steps(const Feed *feed, FeedKind kind, const Group *group)
{
    FOR_EACH (const FeedBucket, step, group->steps) {
        FeedMessage message = {kind, step->number * FEED_STEP_NS, .count = step->count,
                               .sum = step->sum, .peak = step->peak};
        send_message(feed->session->options, &message, group->name);
    }
}

static const Group *choose_frames(const GList *groups)
{
    const Group *frames = NULL;
    FrameCandidate best = {0};
    for (const GList *link = groups; link; link = link->next) {
        const Group *group = link->data;
        FrameCandidate candidate = {group->source,      group->name, group->count,
                                    group->duration_ns, true,        group->on_main_thread};
        if (frame_candidate_beats(&candidate, &best)) {
            frames = group;
            best = candidate;
        }
    }
    return frames;
}

void feed_flush(Feed *feed)
{
    g_autoptr(GList) events = g_hash_table_get_values(feed->events);
    const Group *frames = choose_frames(events);
    if (frames)
        send_steps(feed, FEED_FRAMES, frames);
    for (const GList *link = events; link; link = link->next)
        g_array_set_size(((Group *)link->data)->steps, 0);

    FOR_EACH_VALUE (Group, group, feed->counters) {
        send_steps(feed, FEED_COUNTER, group);
        g_array_set_size(group->steps, 0);
    }
}

/* Moves the boxes of threads to the cores that ran them. */
#include "analysis/timeline/track.h"

/* This many are read whatever it costs. */
#define FEW_THREADS 64

/* A row for each thread, so that short runs merge only with those of the same one. */
static bool add_run(const Summary *summary, const void *longest, void *context)
{
    Track *runs = context;
    const CoreRunRow *run = longest;
    if (filter_has_thread(runs->filter, run->thread_id))
        strip_add(track_strip(runs, run->span.lane, run->thread_id), summary, &run->span);
    return !filter_cancelled(runs->filter);
}

/* The place of the first box that ends after `time_ns`. */
static guint first_ending_after(const Strip *strip, int64_t time_ns)
{
    guint low = 0;
    for (guint high = strip->boxes->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (strip_box(strip, middle)->end_ns > time_ns)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static double share_of(const Box *box, int64_t part_ns)
{
    return CLAMP((double)part_ns / MAX(1, box->end_ns - box->start_ns), 0, 1);
}

/* Where either is merged, its rows are taken to be spread evenly. */
static Box part_in_run(const Box *box, const Box *run)
{
    Box part = *box;
    part.start_ns = CLAMP(box->start_ns, run->start_ns, run->end_ns);
    part.end_ns = CLAMP(box->end_ns, part.start_ns, run->end_ns);
    int64_t length_ns = part.end_ns - part.start_ns;
    part.busy_ns = (int64_t)(length_ns * share_of(box, box->busy_ns) * share_of(run, run->busy_ns));
    part.count = MAX(box->count, run->count);
    return part;
}

static void copy_parts(Track *track, const Strip *of_thread, const Strip *runs)
{
    for (guint place = 0; place < runs->boxes->len; place++) {
        const Box *run = strip_box(runs, place);
        for (guint i = first_ending_after(of_thread, run->start_ns);
             i < of_thread->boxes->len && strip_box(of_thread, i)->start_ns < run->end_ns; i++) {
            Box part = part_in_run(strip_box(of_thread, i), run);
            part.subject.attachment = track_keep_blob(track, part.subject.attachment);
            strip_append(track_strip(track, runs->lane, of_thread->row), &part);
        }
    }
}

static void add_stand_ins(Track *track, const Strip *runs)
{
    for (guint place = 0; place < runs->boxes->len; place++) {
        Box box = *strip_box(runs, place);
        box.count = MAX(box.count, 2);
        box.subject = (Subject){.span.start_ns = box.start_ns, .color = HIDDEN_COLOR};
        strip_append(track_strip(track, runs->lane, 0), &box);
    }
}

static bool has_wide_run(const Strip *runs)
{
    for (guint place = 0; place < runs->boxes->len; place++) {
        if (strip_shows_whole(runs, strip_box(runs, place)))
            return true;
    }
    return false;
}

/* All that ran; or, if those are too many to read, the ones with a run that is wide enough to see.
 */
static GArray *choose_threads(const Track *runs, const GPtrArray *strips, StreamKind kind)
{
    g_autoptr(GArray) all = id_set_new();
    g_autoptr(GArray) wide = id_set_new();
    for (guint i = 0; i < strips->len; i++) {
        const Strip *strip = strips->pdata[i];
        id_set_add(all, strip->row);
        if (has_wide_run(strip))
            id_set_add(wide, strip->row);
    }
    Selection selection = track_selection(&(Track){.filter = runs->filter, .lanes = all}, kind);
    return g_array_ref(all->len <= FEW_THREADS || track_can_afford(runs, &selection) ? all : wide);
}

void track_collect_on_cores(Track *track)
{
    g_autoptr(Track) runs = track_new(track->filter, track->lanes, track->resolution_ns);
    Selection selection = track_selection(runs, STREAM_CORE_RUNS);
    track_scan(runs, &selection, add_run);
    g_autoptr(GPtrArray) run_strips = track_strips(runs);
    g_autoptr(GArray) threads = choose_threads(runs, run_strips, track->kind->stream);

    g_autoptr(Track) of_threads = track_new(track->filter, threads, runs->resolution_ns);
    selection = track_selection(of_threads, track->kind->stream);
    if (threads->len > 0)
        track_scan(of_threads, &selection, track->kind->add);
    track->resolution_ns = of_threads->resolution_ns;
    for (guint i = 0; i < run_strips->len && !filter_cancelled(track->filter); i++) {
        const Strip *strip = run_strips->pdata[i];
        if (id_set_find(threads, strip->row) < 0)
            add_stand_ins(track, strip);
        Strip first = {.lane = strip->row};
        for (GTreeNode *node = g_tree_lower_bound(of_threads->strips, &first);
             node && ((Strip *)g_tree_node_value(node))->lane == first.lane;
             node = g_tree_node_next(node))
            copy_parts(track, g_tree_node_value(node), strip);
    }
    track_settle(track);
    track_join_alike(track);
}

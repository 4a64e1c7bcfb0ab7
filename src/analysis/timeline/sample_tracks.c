/* The tracks of a Functions lane: samples one by one, or their stacks as a flame chart. */
#include "analysis/query/label.h"
#include "analysis/timeline/tracks.h"
#include "base/duration.h"

#define KERNEL_COLOR 0xFFD9925B

bool samples_stand_for_time(Capture *capture)
{
    return g_strcmp0(capture_metadata(capture, "sample_period_ns"), "0") != 0 ||
           capture_row_count(capture, STREAM_SAMPLES) == 0;
}

int64_t sample_period_ns(Capture *capture)
{
    const char *text = capture_metadata(capture, "sample_period_ns");
    int64_t period_ns = MILLISECOND_NS;
    if (text)
        g_ascii_string_to_signed(text, 10, 1, 3600 * SECOND_NS, &period_ns, NULL);
    return period_ns > 0 ? period_ns : MILLISECOND_NS;
}

double samples_per_stack(Capture *capture)
{
    double stop_rate_hz = g_ascii_strtod(capture_metadata(capture, "stop_rate_hz") ?: "", NULL);
    double period_s = (double)sample_period_ns(capture) / SECOND_NS;
    return stop_rate_hz >= 1 ? MAX(1, 1 / (stop_rate_hz * period_s)) : 1;
}

static bool add_sample(Track *track, int64_t lane, const Summary *summary, const SampleRow *sample)
{
    Subject *subject = strip_add(track_strip(track, lane, 0), summary, &sample->span);
    if (subject) {
        subject->thread_id = sample->span.lane;
        subject->detail = sample->stack_id;
    }
    return !filter_cancelled(track->filter);
}

static bool add_thread_sample(const Summary *summary, const void *longest, void *context)
{
    return add_sample(context, summary->span.lane, summary, longest);
}

static bool add_core_sample(const Summary *summary, const void *longest, void *context)
{
    Track *track = context;
    const SampleRow *sample = longest;
    return !id_set_has(track->lanes, sample->cpu) ||
           add_sample(track, sample->cpu, summary, sample);
}

/* The stream's lanes are threads, so a track of cores reads those of all chosen threads. */
static void scan_samples(Track *track, SummaryVisitor *add)
{
    Selection selection = add == add_core_sample ? filter_selection(track->filter, STREAM_SAMPLES)
                                                 : track_selection(track, STREAM_SAMPLES);
    track_scan(track, &selection, add);
}

/* Names the subject after a line of a stack. */
static void set_function(const Filter *filter, Subject *subject, const StackEntry *entry)
{
    const char *name = label_stack_entry(filter, entry);
    subject->id = entry->location->function_id;
    subject->attachment = name;
    subject->color = capture_module(filter->capture, entry->frame->module_id)->kind == MODULE_KERNEL
                         ? KERNEL_COLOR
                         : g_str_hash(name) % PALETTE_SIZE;
}

static void name_innermost(const Filter *filter, Subject *subject)
{
    const StackRow *stack = capture_find(filter->capture, STREAM_STACKS, subject->detail);
    if (!stack)
        return;
    StackEntry entry = {.frame = capture_frame(filter->capture, stack->frame_id)};
    entry.location = capture_location(filter->capture, entry.frame->location_id);
    set_function(filter, subject, &entry);
}

/* A picture of merged samples shows only how dense they are, and so reads no stacks. A sample
 * counts as busy for one period. */
static void collect_samples(Track *track)
{
    scan_samples(track, track->kind->add);
    int64_t period_ns = sample_period_ns(track->filter->capture);
    g_autoptr(GPtrArray) strips = track_strips(track);
    for (guint i = 0; i < strips->len; i++) {
        const Strip *strip = strips->pdata[i];
        for (guint place = 0; place < strip->boxes->len; place++) {
            Box *box = strip_box(strip, place);
            box->busy_ns = (int64_t)((uint64_t)box->count * period_ns);
            if (track->resolution_ns <= period_ns)
                name_innermost(track->filter, &box->subject);
        }
    }
    track_join_alike(track);
}

/* Lays one sample, which covers `cover`, over the chart. Each call that it shares with the sample
 * before it, from the root down, grows; the rest begin new boxes. */
static void stack_up(Track *track, int64_t lane, const Box *cover, const GArray *entries)
{
    bool continues = true;
    for (guint depth = 0; depth < MIN(entries->len, TRACK_ROW_LIMIT); depth++) {
        Box box = *cover;
        set_function(track->filter, &box.subject,
                     &g_array_index(entries, StackEntry, entries->len - 1 - depth));
        Strip *strip = track_strip(track, lane, depth);
        Box *last = strip->boxes->len ? strip_box(strip, strip->boxes->len - 1) : NULL;
        continues = continues && last && last->end_ns == box.start_ns &&
                    last->subject.attachment == box.subject.attachment &&
                    last->subject.thread_id == box.subject.thread_id;
        if (continues) {
            last->end_ns = box.end_ns;
            last->count = (int64_t)((uint64_t)last->count + box.count);
        } else {
            strip_append(strip, &box);
        }
    }
}

/* A sample covers half a period on each side of it. Samples that follow each other, give or take
 * the timer's jitter, meet half way. */
static void chart_samples(Track *track, const Strip *samples)
{
    int64_t reach_ns = MAX(sample_period_ns(track->filter->capture), track->resolution_ns) / 2;
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(StackEntry));
    for (guint i = 0; i < samples->boxes->len && !filter_cancelled(track->filter); i++) {
        const Box *sample = strip_box(samples, i);
        Box cover = *sample;
        cover.start_ns -= reach_ns;
        cover.end_ns += reach_ns;
        if (i > 0 && sample->start_ns - sample[-1].end_ns <= 3 * reach_ns)
            cover.start_ns = (sample[-1].end_ns + sample->start_ns) / 2;
        if (i + 1 < samples->boxes->len && sample[1].start_ns - sample->end_ns <= 3 * reach_ns)
            cover.end_ns = (sample->end_ns + sample[1].start_ns) / 2;
        capture_expand_stack(track->filter->capture, sample->subject.detail, entries);
        stack_up(track, samples->lane, &cover, entries);
    }
}

static void collect_flames(Track *track)
{
    g_autoptr(Track) samples = track_new(track->filter, track->lanes, track->resolution_ns);
    scan_samples(samples, track->kind->add);
    g_autoptr(GPtrArray) strips = track_strips(samples);
    for (guint i = 0; i < strips->len; i++)
        chart_samples(track, strips->pdata[i]);
}

const TrackKind samples_track = {collect_samples, track_describe_by_attachment,
                                 .add = add_thread_sample};
const TrackKind core_samples_track = {collect_samples, track_describe_by_attachment,
                                      .add = add_core_sample};
const TrackKind flames_track = {collect_flames, track_describe_by_attachment,
                                .add = add_thread_sample};
const TrackKind core_flames_track = {collect_flames, track_describe_by_attachment,
                                     .add = add_core_sample};

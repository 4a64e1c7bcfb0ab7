/* Says in plain words where the time went, and where to look first. */
#include "analysis/events/event.h"
#include "analysis/events/frame_set.h"
#include "analysis/explain/cause.h"
#include "analysis/query/distribution.h"
#include "analysis/query/label.h"
#include "analysis/query/views.h"
#include "analysis/scheduling/wait.h"
#include "base/duration.h"
#include "base/each.h"

static const Column columns[] = {
    {"text", "Finding", COLUMN_TEXT, COLUMN_SHOWN},
    {"start", "Start", COLUMN_TIME, COLUMN_LINK},
    {"duration", "Duration", COLUMN_DURATION, COLUMN_LINK},
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK},
    {"event_id", "Event id", COLUMN_ID, COLUMN_LINK},
    {"function_id", "Function id", COLUMN_ID, COLUMN_LINK},
};

/* A frame that takes this many times the median is a hitch. */
#define HITCH_FACTOR 1.5
#define WELL_SAMPLED_SHARE 0.9
/* Time spent ready is worth a line from this share of the time spent running. */
#define CROWDED_SHARE 0.2
/* Even on an idle machine, a woken thread is ready for some of this while a core wakes up. */
#define WAKING_NS (100 * MICROSECOND_NS)
/* Less time than this, ready or sampled, supports no conclusion. */
#define LEAST_READY_NS (10 * MILLISECOND_NS)
#define LEAST_SAMPLE_COUNT 100

/* `span` may be NULL. */
static void add_finding(Table *table, const Filter *filter, const char *text, const Span *span,
                        int64_t event_id, int64_t function_id)
{
    Span place = span ? *span : (Span){0};
    TABLE_ADD(table, cell_text(text), cell_if(span, cell_time(filter, place.start_ns)),
              cell_if(span, cell_integer(place.duration_ns)), cell_id(place.lane),
              cell_id(event_id), cell_id(function_id));
}

static void find_wait(Table *table, const Filter *filter, const char *subject,
                      const ThreadStateRow *wait)
{
    int64_t function_id, waker_function_id;
    const char *function = wait_function(filter, wait->stack_id, &function_id);
    const char *waker = wait_waker(filter, wait);
    const char *waker_function = wait_function(filter, wait->waker_stack_id, &waker_function_id);
    const char *system_call = wait_system_call(filter, wait);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s waited %s", subject, duration_format(wait->span.duration_ns).text);
    if (wait->state == THREAD_READY)
        g_string_append(text, " for a core");
    else if (function)
        g_string_append_printf(text, " in %s", function);
    if (wait->state != THREAD_READY && system_call)
        g_string_append_printf(text, " (%s)", system_call);
    if (waker && wait->waker_kind == WAKER_THREAD)
        g_string_append_printf(text, ", until %s readied it%s%s", waker,
                               waker_function ? " from " : "",
                               waker_function ? waker_function : "");
    else if (waker)
        g_string_append_printf(text, ", until %s %s", wait->waker_kind == WAKER_TIMER ? "a" : "an",
                               waker);
    add_finding(table, filter, g_string_append_c(text, '.')->str, &wait->span, 0, 0);
}

static void find_causes(Table *table, const Filter *filter, const EventRow *frame,
                        const Likes *likes, Sightings *sightings)
{
    g_autoptr(Causes) causes = causes_new(filter, frame, likes);
    FOR_EACH (const Cause, cause, causes->list) {
        const char *opening = cause_index ? "Also" : "Its time went to";
        const char *words = cause_describe(causes, cause, sightings, true);
        if (cause_index < CAUSES_IN_A_LINE)
            add_finding(table, filter, label_printf(filter, "%s: %s.", opening, words),
                        &frame->span, frame->id, 0);
    }
}

static void find_slowest_frame(Table *table, const Filter *filter, const FrameSet *set,
                               const EventRow *frame, int64_t median_ns)
{
    g_autoptr(Likes) likes = likes_of_frames(filter, set);
    g_autoptr(Sightings) sightings = sightings_new(filter);
    double factor = (double)frame->span.duration_ns / MAX(median_ns, 1);
    add_finding(
        table, filter,
        label_printf(filter, "%s %s, at %s: it %s %s, %.1f times the median.",
                     factor >= HITCH_FACTOR ? "Look first at" : "None stands out. The slowest is",
                     event_full_name(filter, STREAM_EVENTS, frame),
                     label_time(filter, frame->span.start_ns),
                     frame->truncated ? "was unfinished after" : "took",
                     duration_format(frame->span.duration_ns).text, factor),
        &frame->span, frame->id, 0);
    find_causes(table, filter, frame, likes, sightings);

    g_autoptr(GArray) hitches = likes_hitches(likes, filter);
    const EventRow *worst = hitches->len ? &g_array_index(hitches, EventRow, 0) : frame;
    if (worst->id == frame->id)
        return;
    add_finding(table, filter,
                label_printf(filter,
                             "Its neighbours are about as slow. The worst hitch is %s, at %s: it "
                             "took %s.",
                             event_full_name(filter, STREAM_EVENTS, worst),
                             label_time(filter, worst->span.start_ns),
                             duration_format(worst->span.duration_ns).text),
                &worst->span, worst->id, 0);
    find_causes(table, filter, worst, likes, sightings);
}

typedef struct Frames {
    Distribution durations;
    EventRow slowest;
} Frames;

static bool add_frames(const EventTotal *total, void *context)
{
    Frames *frames = context;
    if (!frames->slowest.id || total->longest.span.duration_ns > frames->slowest.span.duration_ns) {
        frames->slowest = total->longest;
        frames->slowest.more_arguments = NULL;
    }
    distribution_add(&frames->durations, total);
    return true;
}

static bool find_frames(Table *table, const Filter *filter)
{
    FrameSet set = frame_set_choose(filter, NULL);
    Frames frames = {0};
    frame_set_visit(&set, filter, add_frames, &frames);
    g_auto(Distribution) durations = frames.durations;
    if (durations.count == 0)
        return false;
    int64_t median_ns = distribution_percentile(&durations, 50);
    const char *about = durations.estimated ? "about " : "";
    const char *what = frame_set_stream(&set) == STREAM_TITLE_FRAMES
                           ? label_printf(filter, "has %s, which are %s",
                                          label_count(filter, durations.count, "frame", "frames"),
                                          frame_source_words(set.source))
                           : label_printf(filter, "ran \"%s\" %s", set.pattern,
                                          label_count(filter, durations.count, "time", "times"));
    add_finding(table, filter,
                label_printf(filter, "%s %s: half took at most %s%s, and 99%% at most %s%s.",
                             label_thread(filter, set.thread_id), what, about,
                             duration_format(median_ns).text, about,
                             duration_format(distribution_percentile(&durations, 99)).text),
                NULL, 0, 0);
    find_slowest_frame(table, filter, &set, &frames.slowest, median_ns);
    return true;
}

/* Returns the id of the busiest thread if even that mostly waited, or else 0. */
static int64_t find_use_of_cores(Table *table, const Filter *filter, const Table *threads)
{
    if (threads->row_count == 0 || !has_scheduling(filter->capture) ||
        filter_length_ns(filter) == 0)
        return 0;
    double running_ns = 0, ready_ns = 0, run_count = 0;
    for (int row = 0; row < threads->row_count; row++) {
        running_ns += table_cell(threads, row, "running").integer;
        ready_ns += table_cell(threads, row, "ready").integer;
        run_count += table_cell(threads, row, "runs").integer;
    }
    add_finding(
        table, filter,
        label_printf(filter,
                     "%s kept %.2f cores busy on average. %s ran the most: %.0f%% of the time.",
                     label_count(filter, threads->row_count, "thread", "threads"),
                     running_ns / filter_length_ns(filter), table_cell(threads, 0, "thread").text,
                     table_cell(threads, 0, "running_percent").real),
        NULL, 0, 0);
    if (running_ns > 0 && ready_ns >= running_ns * CROWDED_SHARE &&
        ready_ns >= MAX(run_count * WAKING_NS, LEAST_READY_NS))
        add_finding(
            table, filter,
            label_printf(
                filter,
                "Cores were scarce: threads stood ready without one for %.0f%% as long as they ran.",
                100 * ready_ns / running_ns),
            NULL, 0, 0);
    bool mostly_waited =
        table_cell(threads, 0, "waiting").integer > table_cell(threads, 0, "running").integer;
    return mostly_waited ? table_cell(threads, 0, "thread_id").integer : 0;
}

static void find_main_wait(Table *table, const Filter *filter, int64_t thread_id)
{
    Selection selection =
        selection_of_lane(STREAM_THREAD_STATES, &thread_id, filter->from_ns, filter->to_ns);
    ThreadStateRow longest = {0};
    g_autoptr(Scan) scan = scan_new(filter->capture, &selection);
    for (const ThreadStateRow *row; !filter_cancelled(filter) && (row = scan_next(scan));) {
        if (row->state == THREAD_WAITING && !(row->wait_flags & WAIT_STOPPED) &&
            row->span.duration_ns > longest.span.duration_ns)
            longest = *row;
    }
    find_wait(table, filter,
              label_printf(filter, "%s waited more than it ran. At the longest, it",
                           label_thread(filter, thread_id)),
              &longest);
}

static void find_hottest_function(Table *table, const Filter *filter, const Table *functions)
{
    const char *type = capture_metadata(filter->capture, "type");
    bool has_hooks = !g_strcmp0(type, "summary") || !g_strcmp0(type, "callgraph");
    for (int row = 0; row < functions->row_count; row++) {
        Cell module = table_cell(functions, row, "module");
        double percent = table_cell(functions, row, "exclusive_percent").real;
        if (module.type == CELL_NULL && percent > 50) {
            add_finding(
                table, filter,
                label_printf(
                    filter,
                    "The hottest function is not known, since %.0f%% of the samples have no stack.",
                    percent),
                NULL, 0, 0);
            return;
        }
        if (module.type == CELL_NULL)
            continue;
        bool are_few = 100.0 * table_cell(functions, row, "exclusive").integer <
                       percent * (LEAST_SAMPLE_COUNT - 0.5);
        add_finding(
            table, filter,
            label_printf(filter,
                         "The hottest function is %s, in %s, with %.1f%% of the samples%s.%s",
                         table_cell(functions, row, "function").text, module.text, percent,
                         are_few ? "; but they are too few to rely on" : "",
                         has_hooks ? " Samples include the hooks' own time." : ""),
            NULL, 0, table_cell(functions, row, "function_id").integer);
        return;
    }
}

/* Without this, the shares of the samples would be read as shares of the running time. */
static void find_unsampled_time(Table *table, const Filter *filter, const Table *threads)
{
    const char *period = capture_metadata(filter->capture, "sample_period_ns");
    double period_ns = period ? g_ascii_strtod(period, NULL) : 0, running_ns = 0, sampled_ns = 0;
    for (int row = 0; row < threads->row_count; row++) {
        running_ns += table_cell(threads, row, "running").integer;
        sampled_ns += table_cell(threads, row, "samples").integer * period_ns;
    }
    if (samples_exclude_kernel(filter->capture) && period_ns > 0 &&
        running_ns >= LEAST_SAMPLE_COUNT * period_ns &&
        sampled_ns < WELL_SAMPLED_SHARE * running_ns)
        add_finding(table, filter,
                    label_printf(filter,
                                 "The samples cover only %.0f%% of the running time. Time in the "
                                 "kernel has none; to see it, record with --elevate.",
                                 100 * sampled_ns / running_ns),
                    NULL, 0, 0);
}

static bool find_costliest_event(Table *table, const Filter *filter, GError **error)
{
    g_autoptr(Table) events =
        view_run_within(filter, (ViewCall){&events_view, .limit = 1, .sort = "-self"}, error);
    if (!events || events->row_count == 0)
        return events != NULL;
    Span longest = {table_cell(events, 0, "thread_id").integer,
                    filter->origin_ns + table_cell(events, 0, "start").integer,
                    table_cell(events, 0, "duration").integer};
    add_finding(table, filter,
                label_printf(filter, "The event with the most time of its own is \"%s\": %s.",
                             table_cell(events, 0, "format").text,
                             duration_format(table_cell(events, 0, "self").integer).text),
                &longest, table_cell(events, 0, "event_id").integer, 0);
    return true;
}

static bool find_slowest_file(Table *table, const Filter *filter, GError **error)
{
    g_autoptr(Table) files = view_run_within(filter, (ViewCall){&file_io_view, .limit = 1}, error);
    if (!files || files->row_count == 0)
        return files != NULL;
    Span longest = {0, filter->origin_ns + table_cell(files, 0, "start").integer,
                    table_cell(files, 0, "duration").integer};
    add_finding(table, filter,
                label_printf(filter,
                             "The file that took the most time is %s: %s, of which %s at once.",
                             table_cell(files, 0, "name").text,
                             duration_format(table_cell(files, 0, "time").integer).text,
                             duration_format(longest.duration_ns).text),
                &longest, 0, 0);
    return true;
}

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(Table) threads = view_run_within(filter, (ViewCall){&threads_view}, error);
    g_autoptr(Table) functions =
        threads ? view_run_within(filter, (ViewCall){&functions_view, .limit = 2}, error) : NULL;
    if (!functions)
        return NULL;
    g_autoptr(Table) table = TABLE_NEW(columns);
    bool has_frames = find_frames(table, filter);
    if (!has_frames && !find_costliest_event(table, filter, error))
        return NULL;
    find_hottest_function(table, filter, functions);
    find_unsampled_time(table, filter, threads);
    if (!find_slowest_file(table, filter, error))
        return NULL;
    int64_t waiting_thread_id = find_use_of_cores(table, filter, threads);
    if (!has_frames && waiting_thread_id)
        find_main_wait(table, filter, waiting_thread_id);
    if (table->row_count == 0 && filter->from_ns > capture_end_ns(filter->capture))
        table_note(table, "The capture ends at %s, before this range.",
                   label_time(filter, capture_end_ns(filter->capture)));
    else if (table->row_count == 0)
        table_note(
            table,
            "There are no events, samples or scheduling data here; \"tickscope doctor\" says what this machine can record.");
    return g_steal_pointer(&table);
}

const View findings_view = {.name = "findings",
                            .summary =
                                "Where the time went and where to look first, in plain words",
                            .run = run};

#include "analysis/predict/doubts.h"

#include <math.h>

#include "analysis/query/label.h"
#include "analysis/query/statistic.h"
#include "base/duration.h"
#include "base/each.h"
#include "base/error.h"

/* Shares of the time of the frames. */
#define NOTABLE_SPIN_SHARE 0.05
#define NOTABLE_LOSS_SHARE 0.01
#define HOPELESS_LOSS_SHARE 0.25

static bool reads_clock(Capture *capture, CallPath path)
{
    return g_str_equal(label_module(capture, path.calls[path.length - 1].frame->module_id),
                       "[vdso]");
}

static double frames_span_ns(const Workload *workload)
{
    return (double)MAX(workload_frame(workload, workload->frames->len - 1)->end.time_ns -
                           workload_frame(workload, 0)->start.time_ns,
                       1);
}

/* The rate of a common display that the frames keep, or 0. */
static int display_rate(const Workload *workload)
{
    static const int rates[] = {30, 60, 120, 144};
    g_autoptr(GArray) intervals = g_array_new(FALSE, FALSE, sizeof(double));
    for (guint i = 1; i < workload->frames->len; i++)
        g_array_append_vals(intervals,
                            &(double){(double)(workload_frame(workload, i)->start.time_ns -
                                               workload_frame(workload, i - 1)->start.time_ns)},
                            1);
    g_array_sort(intervals, statistic_order);
    for (size_t i = 0; intervals->len && i < G_N_ELEMENTS(rates); i++) {
        if (fabs(g_array_index(intervals, double, intervals->len / 2) * rates[i] / SECOND_NS - 1) <
            0.003)
            return rates[i];
    }
    return 0;
}

static void find_spinning(const Graph *graph, GPtrArray *doubts)
{
    const Workload *workload = graph->workload;
    const Filter *filter = workload->filter;
    Capture *capture = filter->capture;
    g_autofree double *path_ns = g_new0(double, call_paths_count(workload->paths));
    FOR_EACH (const Actor, actor, workload->actors) {
        FOR_EACH (const Sample, sample, actor->samples)
            path_ns[sample->path] += (double)actor->run_ns / actor->samples->len;
    }
    double spin_ns = 0, clock_ns = 0, run_ns = 0, most_ns = 0;
    int64_t function_id = 0;
    for (int i = 1; i < call_paths_count(workload->paths); i++) {
        CallPath path = call_path_without_kernel(call_paths_get(workload->paths, i));
        run_ns += path_ns[i];
        if (!path_ns[i] || !path.length)
            continue;
        clock_ns += reads_clock(capture, path) ? path_ns[i] : 0;
        if (!workload->spinning_paths[i])
            continue;
        spin_ns += path_ns[i];
        while (path.length > 1 && path.calls[path.length - 1].rank == CODE_RUNTIME)
            path.length--;
        function_id = path_ns[i] > most_ns ? path.calls[path.length - 1].function_id : function_id;
        most_ns = MAX(most_ns, path_ns[i]);
    }
    double notable_ns = NOTABLE_SPIN_SHARE * frames_span_ns(workload);
    if (spin_ns > notable_ns)
        g_ptr_array_add(
            doubts,
            g_strdup_printf(
                "The title spins for %.0f%% of its time on the cores, mostly in %s. The capture does "
                "not say what it waits for.",
                100 * spin_ns / run_ns, label_function(filter, function_id)));
    bool sleeps_until_tick = false;
    FOR_EACH (const Clock, clock, workload->clocks)
        sleeps_until_tick |= clock->actor == workload->subject;
    int rate = clock_ns > notable_ns && !sleeps_until_tick ? display_rate(workload) : 0;
    if (rate)
        g_ptr_array_add(
            doubts,
            g_strdup_printf(
                "The title spins on the clock, and has %d frames a second. If that is a frame limiter, "
                "faster work only makes it spin for longer.",
                rate));
}

static bool find_losses(const Workload *workload, GPtrArray *doubts, GError **error)
{
    Selection selection = filter_selection(workload->filter, STREAM_LOSSES);
    g_autoptr(Scan) scan = scan_new(workload->filter->capture, &selection);
    int64_t lost_count = 0;
    for (const LossRow *loss; (loss = scan_next(scan));)
        lost_count += g_str_equal(loss->source, "scheduling") ? MAX(loss->count, 1) : 0;
    double life_ns = 1, row_count = 1;
    FOR_EACH (const Actor, actor, workload->actors) {
        life_ns += (double)(actor->end_ns - actor->start_ns);
        row_count += actor->runs->len + actor->waits->len;
    }
    double share = MAX((double)workload->lost_ns / life_ns,
                       (double)lost_count / (row_count + (double)lost_count));
    if (share > HOPELESS_LOSS_SHARE)
        return error_set(
            error,
            "the recorder lost %.0f%% of the threads' switches, too many for a "
            "prediction; choose a range that the view \"losses\" has none in, or record again",
            100 * share);
    if (share > NOTABLE_LOSS_SHARE)
        g_ptr_array_add(doubts,
                        g_strdup_printf("The recorder lost %.0f%% of the threads' switches, "
                                        "and with them what the threads waited for.",
                                        100 * share));
    return true;
}

/* One thread that hardly waits needs no wakers. */
static bool check_wakers(const Workload *workload, GError **error)
{
    int64_t other_ns = 0;
    FOR_EACH (const Actor, actor, workload->actors)
        other_ns += (int)actor_index == workload->subject ? 0 : actor->run_ns;
    const Actor *subject = workload_actor(workload, workload->subject);
    bool could_have_wakers =
        g_strcmp0(capture_metadata(workload->filter->capture, "access"), "bpf") == 0;
    return workload->has_wakers || could_have_wakers ||
           (other_ns <= subject->run_ns / 50 && actor_is_never_idle(subject)) ||
           error_set(error,
                     "a prediction needs to know who woke each thread, and this capture does "
                     "not say; record with BPF access, as \"tickscope doctor\" describes");
}

bool doubts_find(const Graph *graph, GPtrArray *doubts, GError **error)
{
    if (!check_wakers(graph->workload, error) || !find_losses(graph->workload, doubts, error))
        return false;
    find_spinning(graph, doubts);
    return true;
}

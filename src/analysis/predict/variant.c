#include "analysis/predict/variant.h"

#include <math.h>

#include "analysis/predict/quantile.h"
#include "base/each.h"

/* If other programs took less of the cores than this, a replay beside them would say no more. */
#define NOTABLE_LOST_SHARE 0.01
/* A capture is cut into so many parts, of which the calmest quarter shows what is usual. */
#define PART_COUNT 16
/* From one class of frames to the next, a change's effect grows eightfold. */
#define BITS_PER_CLASS 3
#define CLASS_COUNT 16

static void variant_clear(void *data)
{
    Variant *variant = data;
    g_free(variant->unchanged_ns);
    g_free(variant->ends_ns);
    g_free(variant->frames_ns);
    g_free(variant->bare_ns);
}

static void add_variant(GArray *variants, Variant variant)
{
    guint frame_count = variant.graph->workload->frames->len;
    variant.ends_ns = g_new(double, variant.graph->step_count);
    variant.frames_ns = g_new0(double, frame_count);
    variant.bare_ns = g_new0(double, frame_count);
    g_array_append_val(variants, variant);
}

GArray *variants_new(const Graph *graph, const GArray *locked_code)
{
    GArray *variants = g_array_new(FALSE, FALSE, sizeof(Variant));
    g_array_set_clear_func(variants, variant_clear);
    for (Reading reading = READING_LIKELY; reading < READING_COUNT; reading++) {
        if (graph->distinct_readings & 1 << reading)
            add_variant(variants, (Variant){graph, locked_code, reading});
    }
    if (graph->load.lost_share > NOTABLE_LOST_SHARE)
        add_variant(variants,
                    (Variant){graph, locked_code, READING_LIKELY, graph->load.other_threads});
    return variants;
}

ReplayPlan variant_plan(const Variant *variant, const Change *change, const Savings *savings)
{
    const Workload *workload = variant->graph->workload;
    int core_count = change_core_count(change, workload);
    return (ReplayPlan){variant->reading, core_count,
                        core_count == workload->core_count ? variant->other_threads : 0,
                        savings_by_step(savings, variant->reading), change->lock_ids};
}

static double time_at(const Variant *variant, guint point)
{
    const Point *at = &variant->graph->frames[point];
    return variant->ends_ns[at->step] + at->delay_ns;
}

/* A replay knows only the holds that somebody waited for, but no run is shorter than all the holds
 * of one lock. Returns by how much the replay falls short of that. */
static double find_stretch(Variant *variant, const ReplayPlan *plan, const Savings *savings)
{
    const Workload *workload = variant->graph->workload;
    const Actor *subject = workload_actor(workload, workload->subject);
    guint last = workload->frames->len - 1;
    double was_ns = (double)(workload_frame(workload, last)->end.time_ns -
                             workload_frame(workload, 0)->start.time_ns);
    double span_ns = time_at(variant, 2 * last + 1) - time_at(variant, 0);
    double stretch = 1;
    FOR_EACH (const LockedCode, code, variant->locked_code) {
        double life_ns = (double)(subject->end_ns - subject->start_ns);
        if (replay_removes(plan, code->lock_id) || span_ns <= 0 || code->held_ns > life_ns ||
            code->is_shared)
            continue;
        double held_ns = locked_code_time_ns(code, variant->graph, savings) * was_ns / life_ns;
        if (held_ns > stretch * span_ns) {
            stretch = held_ns / span_ns;
            variant->full_lock_id = code->lock_id;
        }
    }
    return stretch;
}

static void replay_bare(Variant *variant, const Change *change, const Savings *savings,
                        double *frames_ns)
{
    ReplayPlan plan = variant_plan(variant, change, savings);
    replay(variant->graph, &plan, variant->ends_ns);
    variant->full_lock_id = 0;
    double stretch = plan.reading == READING_LOOSE ? 1 : find_stretch(variant, &plan, savings);
    for (guint i = 0; i < variant->graph->workload->frames->len; i++)
        frames_ns[i] = stretch * MAX(time_at(variant, 2 * i + 1) - time_at(variant, 2 * i), 0);
}

static void compare_frames(const Variant *variant, GArray *ratios)
{
    const GArray *frames = variant->graph->workload->frames;
    double real_ns = 0, replayed_ns = 0;
    FOR_EACH (const Frame, frame, frames) {
        real_ns += frame_length_ns(frame);
        replayed_ns += variant->unchanged_ns[frame_index];
        if ((frame_index + 1) % (frames->len / PART_COUNT) == 0 && replayed_ns > 0) {
            g_array_append_vals(ratios, &(double){real_ns / replayed_ns}, 1);
            real_ns = replayed_ns = 0;
        }
    }
}

/* Takes the thread that has the most. */
static void compare_steps(const Variant *variant, GArray *ratios)
{
    const Graph *graph = variant->graph;
    guint first = 0, end = 0;
    for (guint i = 0; i < graph->workload->actors->len; i++) {
        if (graph->first_steps[i + 1] - graph->first_steps[i] > end - first) {
            first = graph->first_steps[i];
            end = graph->first_steps[i + 1];
        }
    }
    int64_t part_ns = (graph->steps[end - 1].end_ns - graph->steps[first].end_ns) / PART_COUNT;
    for (guint i = first + 1; i < end; i++) {
        int64_t real_ns = graph->steps[i].end_ns - graph->steps[first].end_ns;
        double replayed_ns = variant->ends_ns[i] - variant->ends_ns[first];
        if (real_ns > part_ns && replayed_ns > 0) {
            g_array_append_vals(ratios, &(double){(double)real_ns / replayed_ns}, 1);
            first = i;
        }
    }
}

/* How much longer the calmer parts of the capture took than their replay. That is what the
 * scheduler always loses by waking a thread on a busy core. */
static double find_placement_cost(const Variant *variant)
{
    g_autoptr(GArray) ratios = g_array_new(FALSE, FALSE, sizeof(double));
    if (variant->graph->workload->frames->len >= PART_COUNT)
        compare_frames(variant, ratios);
    else
        compare_steps(variant, ratios);
    return ratios->len ? MAX(quantile(ratios, 0.25), 1) : 1;
}

/* The share of the wakes at which no core is chosen any more. */
static double unplaced_share(const Workload *workload, const Change *change)
{
    if (change->core_count == 1 && workload->core_count > 1)
        return 1;
    double count = 0, removed_count = 0;
    for (int i = 0; change->lock_ids && i < (int)workload->actors->len; i++) {
        FOR_EACH (const Wait, wait, workload_actor(workload, i)->waits) {
            count++;
            removed_count += wait->lock_id && id_set_has(change->lock_ids, wait->lock_id);
        }
    }
    return removed_count / MAX(count, 1);
}

static double total_of(const double *values, guint count)
{
    double sum = 0;
    for (guint i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

/* With less work on the same cores, a replay may move time into one frame from its neighbours,
 * where it is unsure of a wait. Whatever makes a frame longer than it was, and than the mean was,
 * goes back to the others. */
static void level_lengthened_frames(Variant *variant)
{
    const GArray *frames = variant->graph->workload->frames;
    double mean_ns = 0, excess_ns = 0, room_ns = 0;
    FOR_EACH (const Frame, frame, frames)
        mean_ns += frame_length_ns(frame) / (double)frames->len;
    FOR_EACH (const Frame, frame, frames) {
        double spare_ns = MAX(frame_length_ns(frame), mean_ns) - variant->frames_ns[frame_index];
        excess_ns += MAX(-spare_ns, 0);
        room_ns += MAX(spare_ns, 0);
    }
    if (excess_ns >= room_ns)
        return;
    FOR_EACH (const Frame, frame, frames) {
        double spare_ns = MAX(frame_length_ns(frame), mean_ns) - variant->frames_ns[frame_index];
        variant->frames_ns[frame_index] += spare_ns * (spare_ns < 0 ? 1 : excess_ns / room_ns);
    }
}

/* Sorts the frames by how much the change does to each: by the work that it saves during the frame,
 * or by the difference in the replay if that is more. The caller frees the classes, by frame. */
static uint8_t *classify_frames(const Variant *variant, const Savings *savings)
{
    const Graph *graph = variant->graph;
    guint count = graph->workload->frames->len;
    g_autofree double *saved_ns = g_new0(double, count + 1);
    for (guint i = 0; i < graph->step_count; i++) {
        if (savings->step_ns[i] <= 0)
            continue;
        size_t frame = PARTITION_POINT(
            at, count, workload_frame(graph->workload, at)->end.time_ns < graph->steps[i].end_ns);
        saved_ns[frame] += savings->step_ns[i];
    }
    uint8_t *classes = g_new(uint8_t, count);
    for (guint i = 0; i < count; i++) {
        double effect_ns = MAX(saved_ns[i], fabs(variant->unchanged_ns[i] - variant->bare_ns[i]));
        classes[i] = MIN(ilogb(MAX(effect_ns, 1)) / BITS_PER_CLASS, CLASS_COUNT - 1);
    }
    return classes;
}

/* A gain is that from one replay to another. What a real frame took beyond its replay, mostly since
 * another program had its core, shrinks by the gain of the frames that the change affects alike.
 * One frame's own gain would be too unsure, and the gain of all would reach frames that are
 * untouched. */
void variant_replay(Variant *variant, const Change *change, const Savings *savings)
{
    const Workload *workload = variant->graph->workload;
    guint count = workload->frames->len;
    if (!variant->unchanged_ns) {
        g_auto(Savings) none = savings_of(variant->graph, &(Change){0});
        variant->unchanged_ns = g_new(double, count);
        replay_bare(variant, &(Change){0}, &none, variant->unchanged_ns);
        variant->placement_cost = find_placement_cost(variant);
    }
    replay_bare(variant, change, savings, variant->bare_ns);
    double cost = 1 + (variant->placement_cost - 1) * unplaced_share(workload, change);
    g_autofree uint8_t *classes = classify_frames(variant, savings);
    double before_ns[CLASS_COUNT] = {0}, after_ns[CLASS_COUNT] = {0}, all_ns = 0;
    for (guint i = 0; i < count; i++) {
        before_ns[classes[i]] += cost * variant->unchanged_ns[i];
        after_ns[classes[i]] += variant->bare_ns[i];
    }
    double least_ns = MAX(total_of(before_ns, CLASS_COUNT) / count, 1);
    FOR_EACH (const Frame, frame, workload->frames) {
        int at = classes[frame_index];
        /* A ratio to frames that the replay has almost emptied would be wild. */
        double left = 1 + (after_ns[at] - before_ns[at]) / MAX(before_ns[at], least_ns);
        double beyond_ns = frame_length_ns(frame) - cost * variant->unchanged_ns[frame_index];
        double length_ns = variant->bare_ns[frame_index] + left * beyond_ns;
        variant->frames_ns[frame_index] = MAX(length_ns, 0);
        all_ns += length_ns;
    }
    /* No frame is shorter than nothing, which must not cost any of the gain. */
    double bounded_ns = total_of(variant->frames_ns, count);
    for (guint i = 0; bounded_ns > 0 && i < count; i++)
        variant->frames_ns[i] *= all_ns / bounded_ns;
    if (!change->core_count)
        level_lengthened_frames(variant);
    variant->mean_ns = all_ns / count;
}

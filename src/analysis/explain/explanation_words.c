/* Puts the parts of an explanation into words. */
#include "analysis/events/event.h"
#include "analysis/explain/explanation.h"
#include "analysis/locks/holders.h"
#include "analysis/query/label.h"
#include "analysis/scheduling/wait.h"
#include "base/duration.h"
#include "store/read/conceal.h"
#include "store/streams/rows_gpu.h"
#include "store/streams/rows_io.h"

/* At least this many sleeps of at most this length are a loop that polls. */
#define FEWEST_POLLS 5
#define LONGEST_POLL_NS (20 * MILLISECOND_NS)

/* A gap in the data is mentioned if it hides this share of the event. */
#define NOTABLE_SHARE 0.1

/* `except` may be NULL. */
static const SampledFunction *hottest_function(const Part *part, const SampledFunction *except)
{
    const SampledFunction *hottest = NULL;
    GHashTableIter all;
    if (part->sample_count < FEWEST_SAMPLES)
        return NULL;
    g_hash_table_iter_init(&all, part->samples);
    for (void *value; g_hash_table_iter_next(&all, NULL, &value);) {
        const SampledFunction *function = value;
        if (function != except && (!hottest || function->count > hottest->count))
            hottest = function;
    }
    return hottest && hottest->count >= FEWEST_SAMPLES ? hottest : NULL;
}

const char *part_function(const Filter *filter, const Part *part, int64_t *function_id)
{
    const SampledFunction *hottest = hottest_function(part, NULL);
    bool is_ready = part->longest.kind == STEP_READY || part->longest.kind == STEP_CORE_TAKEN;
    int64_t stack_id = is_ready && !part->yields ? 0 : part->longest.state.stack_id;
    return wait_function(filter, hottest ? hottest->stack_id : stack_id, function_id);
}

/* "write_save (save.c:88)", or NULL. */
static const char *place_of_wait(const Filter *filter, const Part *part)
{
    int64_t function_id;
    const char *function = part_function(filter, part, &function_id);
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(StackEntry));
    capture_expand_stack(filter->capture, part->longest.state.stack_id, entries);
    for (guint i = 0; function && i < entries->len; i++) {
        const LocationRow *location = g_array_index(entries, StackEntry, i).location;
        if (location->function_id != function_id || !location->line)
            continue;
        g_autofree char *file =
            g_path_get_basename(capture_file(filter->capture, location->file_id)->path);
        return label_printf(filter, "%s (%s:%ld)", function, file, location->line);
    }
    return function;
}

const char *part_event_name(const Filter *filter, const Explanation *explanation, const Part *part)
{
    const EventRow *event = &part->longest.event;
    const SiteRow *site = capture_site(filter->capture, event->site_id);
    if (part->longest.kind == STEP_ON_GPU) {
        g_autoptr(GString) name = g_string_new(NULL);
        bool is_whole = part->has_one_name && argument_types_are_plain(site->argument_types);
        return is_whole ? label_printf(filter, "%s", event_name(filter->capture, event, name))
                        : site->format;
    }
    if (!event->id ||
        (event->id == explanation->event.id && event->site_id == explanation->event.site_id))
        return NULL;
    return part->has_one_name ? event_full_name(filter, STREAM_EVENTS, event) : site->format;
}

static const char *describe_running(const Filter *filter, const Part *part, const char *event)
{
    const SampledFunction *hottest = hottest_function(part, NULL);
    const char *running = event ? label_printf(filter, "running %s", event) : "running";
    int64_t function_id;
    if (!hottest)
        return running;
    const SampledFunction *second = hottest_function(part, hottest);
    const char *then =
        second && second->count >= MAX(FEWEST_SAMPLES, NOTABLE_SHARE * part->sample_count)
            ? label_printf(filter, ", then %s (%ld)",
                           wait_function(filter, second->stack_id, &function_id), second->count)
            : "";
    return label_printf(filter, "%s, %s in %s (%ld of %ld samples)%s", running,
                        2 * hottest->count > part->sample_count ? "mostly" : "most often",
                        part_function(filter, part, &function_id), hottest->count,
                        part->sample_count, then);
}

static const char *awaited(const Filter *filter, const PathStep *step)
{
    const char *call =
        step->state.wait_flags & WAIT_STOPPED ? NULL : wait_system_call(filter, &step->state);
    const char *thing =
        step->kind == STEP_FOR_GPU                  ? "the GPU"
        : step->kind == STEP_FOR_DISK               ? "the disk"
        : step->kind == STEP_FOR_TIMER              ? "a timer"
        : step->state.wait_flags & WAIT_STOPPED     ? "leave to go on, having been stopped"
        : step->state.waker_kind == WAKER_INTERRUPT ? "a device"
                                                    : wait_waker(filter, &step->state);
    const char *lock =
        wait_reason(&step->state) == REASON_LOCK ? lock_name(filter, step->state.lock_id) : NULL;
    if (step->kind == STEP_FOR_LOCK)
        return label_printf(filter, "%s %s, whose holder is not known", lock ? "the lock" : "a lock in",
                            lock ?: call ?: "the kernel");
    if (step->kind == STEP_FOR_THREAD && lock)
        return label_printf(filter, "%s to unlock %s", thing, lock);
    /* Only a page fault makes a thread wait for the disk outside a system call. */
    if (step->kind == STEP_FOR_DISK && !call && step->state.stack_id)
        return "the disk (page faults)";
    if (!thing)
        thing = "something unknown";
    return call && step->kind != STEP_FOR_THREAD && step->kind != STEP_FOR_GPU
               ? label_printf(filter, "%s (%s)", thing, call)
               : thing;
}

static bool polls(const Part *part)
{
    const PathStep *step = &part->longest;
    bool sleeps = step->kind == STEP_FOR_TIMER ||
                  (step->kind == STEP_FOR_OTHER && wait_reason(&step->state) == REASON_SLEEP);
    return sleeps && part->wait_count >= FEWEST_POLLS &&
           part->duration_ns / part->wait_count <= LONGEST_POLL_NS &&
           step->span.duration_ns < part->duration_ns / 2;
}

static bool is_at_level(const Filter *filter, const char *access)
{
    return g_strcmp0(capture_metadata(filter->capture, "access"), access) == 0;
}

const char *explanation_describe(const Filter *filter, const Explanation *explanation,
                                 const Part *part)
{
    const PathStep *step = &part->longest;
    const char *event = part_event_name(filter, explanation, part);
    if (step->kind == STEP_RUNNING)
        return describe_running(filter, part, event);
    if (part->yields)
        return label_printf(filter, POLLS_BY_YIELDING ", at %s", place_of_wait(filter, part));
    if (step->kind == STEP_READY)
        return part_is_throttled(part)
                   ? "ready, but throttled: its cgroup had used up its CPU quota"
                   : "ready, but without a core";
    if (step->kind == STEP_CORE_TAKEN && is_at_level(filter, "none"))
        return "which thread had the core is not known";
    if (step->kind == STEP_CORE_TAKEN)
        return step->other_thread_id ? label_printf(filter, "%s had the core",
                                                    label_thread(filter, step->other_thread_id))
                                     : "the core was waking up, or busy outside the capture";
    if (step->kind == STEP_QUEUED)
        return label_printf(filter, "%s stood in the queue for %s%s, until %s took it",
                            event ? event : "the job", part->has_one_name ? "" : "up to ",
                            duration_format(step->state.span.duration_ns).text,
                            label_thread(filter, step->span.lane));
    if (step->kind == STEP_SUSPENDED)
        return label_printf(
            filter, "%s%s%s%s%s", step->other_thread_id ? "suspended" : "on no known thread",
            event ? " in " : "", event ? event : "",
            step->other_thread_id ? ", until resumed by " : "",
            step->other_thread_id ? label_thread(filter, step->other_thread_id) : "");
    if (step->kind == STEP_UNKNOWN && event)
        return label_printf(filter, "in %s", event);
    if (step->kind == STEP_UNKNOWN && !has_scheduling(filter->capture))
        return "in none of its inner events";
    if (step->kind == STEP_UNKNOWN)
        return step->span.start_ns < capture_thread(filter->capture, step->span.lane)->start_ns
                   ? "before that thread was started"
                   : "with nothing recorded of it";

    if (step->kind == STEP_ON_GPU)
        return label_printf(filter, "running %s on %s", event, step_lane_label(filter, step));
    if (step->kind == STEP_IN_DRIVER)
        return "in the driver, between one piece of work and the next";
    if (!step->span.lane)
        return label_printf(filter, "idle, until %s gave it the work",
                            label_thread(filter, step->other_thread_id));

    const char *place = place_of_wait(filter, part);
    if (polls(part))
        return label_printf(filter, "polls%s%s, with %s for %s%s%s", event ? " in " : "",
                            event ? event : "",
                            label_count(filter, part->wait_count, "wait", "waits"),
                            awaited(filter, step), place ? ", at " : "", place ? place : "");
    if (step->kind == STEP_IN_FILE)
        return label_printf(filter, "%s%s%s%s%s", step->operation, event ? " in " : "",
                            event ? event : "", place ? ", at " : "", place ? place : "");
    return label_printf(filter, "waiting%s%s for %s%s%s", event ? " in " : "", event ? event : "",
                        awaited(filter, step), place ? ", at " : "", place ? place : "");
}

static bool waits_in_driver(Capture *capture, const PathStep *step)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(StackEntry));
    capture_expand_stack(capture, step->state.stack_id, entries);
    bool found = false;
    for (guint i = 0; i < entries->len; i++) {
        const char *module =
            label_module(capture, g_array_index(entries, StackEntry, i).frame->module_id);
        found |= strstr(module, "vulkan") || g_str_has_prefix(module, "libvk_") ||
                 strstr(module, "nvidia");
    }
    return found;
}

static const char *gap_in(const Filter *filter, const Part *part)
{
    const PathStep *step = &part->longest;
    const ThreadRow *thread = capture_thread(filter->capture, step->span.lane);
    bool is_title = capture_process(filter->capture, thread->process_id)->is_title;
    bool is_wait = step->kind >= STEP_FOR_THREAD && step->kind <= STEP_FOR_OTHER;
    bool lacks_stack = is_wait ? !step->state.stack_id
                               : step->kind == STEP_RUNNING && part->sample_count < FEWEST_SAMPLES;
    bool is_tree = g_strcmp0(capture_metadata(filter->capture, "scope"), "tree") == 0;
    bool is_outsider = step->kind == STEP_CORE_TAKEN ||
                       (step->kind == STEP_FOR_OTHER && step->state.waker_kind == WAKER_THREAD);

    if (capture_conceals(filter->capture, thread->process_id))
        return "A part of this lies in a process whose names, events and call stacks were left out.";
    /* An imported trace has no access level, and no option would add to it. */
    if (step->kind == STEP_UNKNOWN && !has_scheduling(filter->capture))
        return capture_metadata(filter->capture, "access")
                   ? "The capture does not say when threads ran or waited; record with --elevate."
                   : "An imported trace does not say when threads ran or waited.";
    if (step->kind == STEP_UNKNOWN && step->span.start_ns >= thread->start_ns)
        return "Some switches were lost; the view \"losses\" says why.";
    if (step->kind == STEP_FOR_LOCK)
        return step->state.lock_id && !has_exact_holds(filter->capture)
                   ? "To see who held the lock, record with --locks."
                   : NULL;
    if (is_wait && !step->state.waker_kind && !step->state.truncated)
        return "The capture does not say what ended each wait; record with --elevate.";
    if (step->kind == STEP_FOR_DISK && capture_row_count(filter->capture, STREAM_FILE_IO) == 0)
        return "To see which file it was, record with --file-io.";
    if (is_wait && capture_row_count(filter->capture, STREAM_GPU_WORK) == 0 &&
        waits_in_driver(filter->capture, step))
        return "To see what the GPU was doing, record with --gpu.";
    if (is_outsider && !step->other_thread_id &&
        (is_at_level(filter, "none") || is_at_level(filter, "perf")))
        return "To see which thread had the core, record with --elevate.";
    if (step->kind == STEP_RUNNING && lacks_stack && is_title && is_at_level(filter, "none"))
        return "For more samples, and the kernel's functions, record with --elevate.";
    if (step->kind == STEP_RUNNING && lacks_stack && samples_exclude_kernel(filter->capture))
        return "Time in the kernel has no samples; to see it, record with --elevate.";
    if (is_outsider && !step->other_thread_id && is_tree)
        return "To see the processes outside the title's tree, record with --scope machine.";
    if (lacks_stack && !is_title)
        return "To see the functions of other processes, record with --stacks-for-all.";
    if (lacks_stack)
        return is_wait ? "To see where threads waited, record without --no-switch-stacks."
                       : "To see which functions ran, record with a higher --sample-rate.";
    return NULL;
}

void explanation_note_gaps(const Filter *filter, const Explanation *explanation, Table *table)
{
    for (guint i = 0; i < explanation->parts->len; i++) {
        const Part *part = explanation_part(explanation, i);
        const char *gap = part->duration_ns > NOTABLE_SHARE * explanation->event.span.duration_ns
                              ? gap_in(filter, part)
                              : NULL;
        if (gap && !g_ptr_array_find_with_equal_func(table->notes, gap, g_str_equal, NULL))
            table_note(table, "%s", gap);
    }
}

/* Reads the states and the samples of the title's threads, of its descendants', and of the threads
 * of other programs that woke them. */
#include "analysis/predict/workload/parts.h"
#include "base/duration.h"
#include "base/each.h"
#include "base/error.h"
#include "store/streams/rows_locks.h"

/* How many wakes lie between the title and the furthest thread that is replayed. */
#define WAKER_DEPTH_LIMIT 3
#define KERNEL_THREADS_PARENT 2
#define CORE_LIMIT 8192

static bool is_kernel_or_recorder(Capture *capture, int64_t thread_id)
{
    const ProcessRow *process =
        capture_process(capture, capture_thread(capture, thread_id)->process_id);
    return !process->id || g_str_equal(process->name, "tickscope") ||
           (process->parent_pid == KERNEL_THREADS_PARENT && !*process->command);
}

static void add_family(Workload *workload)
{
    Capture *capture = workload->filter->capture;
    g_autoptr(GArray) descendants = title_descendant_threads(capture);
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_THREADS); id++) {
        if (filter_has_process(workload->filter, capture_thread(capture, id)->process_id) ||
            id_set_has(descendants, id))
            workload_add_actor(workload, id);
    }
}

static int find_waker(Workload *workload, const ThreadStateRow *row, bool adds_actors)
{
    int64_t thread_id = lane_row_id(STREAM_THREADS, row->waker_thread_id);
    WaitReason reason = wait_reason(row);
    if (row->waker_kind != WAKER_THREAD || !thread_id || thread_id == row->span.lane ||
        reason == REASON_DISK || reason == REASON_STOPPED)
        return NO_ACTOR;
    int waker = workload_find_actor(workload, thread_id);
    if (waker == NO_ACTOR && adds_actors &&
        !is_kernel_or_recorder(workload->filter->capture, thread_id))
        return workload_add_actor(workload, thread_id);
    return waker;
}

static Wait wait_of(Workload *workload, const ThreadStateRow *row, Run when, bool adds_actors)
{
    Wait wait = {.start_ns = when.start_ns,
                 .end_ns = when.end_ns,
                 .waker = find_waker(workload, row, adds_actors),
                 .path = call_paths_add(workload->paths, row->stack_id),
                 .waker_path = call_paths_add(workload->paths, row->waker_stack_id),
                 .lock_id = lock_kind_is_held(row->lock_kind) ? (int)row->lock_id : 0,
                 .reason = wait_reason(row),
                 .waker_kind = (uint8_t)row->waker_kind};
    /* A futex whose use was not recorded may well be a condition. */
    if (wait.reason == REASON_LOCK && !row->lock_kind)
        wait.reason = REASON_FUTEX;
    wait_set_rule(&wait, wait.waker == NO_ACTOR ? WAIT_KEEPS_LENGTH : WAIT_UNTIL_WAKE, IN_ALL);
    workload->has_wakers |= row->waker_kind != WAKER_UNKNOWN;
    return wait;
}

static void add_state(Workload *workload, const ThreadStateRow *row, bool adds_actors)
{
    int index = workload_find_actor(workload, row->span.lane);
    if (index == NO_ACTOR) /* in a damaged capture */
        return;
    Actor *actor = workload_actor(workload, index);
    int64_t end_ns = span_end_ns(&row->span) - workload->origin_ns;
    Run when = {MAX(row->span.start_ns - workload->origin_ns, actor->end_ns),
                MIN(end_ns, workload->length_ns)};
    bool is_waiting = row->state == THREAD_WAITING;
    if (when.end_ns < when.start_ns || (is_waiting && (row->truncated || end_ns > when.end_ns)))
        return;
    if (actor->end_ns == 0) {
        actor->start_ns = when.start_ns;
    } else if (when.start_ns > actor->end_ns) {
        Wait gap = {actor->end_ns, when.start_ns, NO_ACTOR, .reason = REASON_STOPPED};
        g_array_append_val(actor->waits, gap);
        workload->lost_ns += gap.end_ns - gap.start_ns;
    }
    actor->end_ns = when.end_ns;
    if (row->state == THREAD_RUNNING) {
        g_array_append_val(actor->runs, when);
        actor->run_ns += when.end_ns - when.start_ns;
    } else if (is_waiting) {
        Wait wait = wait_of(workload, row, when, adds_actors);
        g_array_append_val(workload_actor(workload, index)->waits, wait);
    }
}

static GArray *lanes_new(const Workload *workload, guint first_actor)
{
    GArray *lanes = id_set_new();
    for (guint i = first_actor; i < workload->actors->len; i++)
        id_set_add(lanes, workload_actor(workload, (int)i)->lane_id);
    return lanes;
}

static bool read_states(Workload *workload, GError **error)
{
    int64_t count = 0;
    for (guint first = 0, depth = 0; first < workload->actors->len; depth++) {
        g_autoptr(GArray) lanes = lanes_new(workload, first);
        first = workload->actors->len;
        Selection selection = filter_lane_selection(workload->filter, STREAM_THREAD_STATES, lanes);
        g_autoptr(Scan) scan = scan_new(workload->filter->capture, &selection);
        for (const ThreadStateRow *row;
             !filter_cancelled(workload->filter) && (row = scan_next(scan));) {
            if (++count > WORKLOAD_STATE_LIMIT)
                return error_set(error,
                                 "a prediction takes at most %d thread states; choose a shorter "
                                 "range with --from and --to",
                                 WORKLOAD_STATE_LIMIT);
            add_state(workload, row, depth < WAKER_DEPTH_LIMIT);
        }
    }
    return true;
}

static void read_samples(Workload *workload)
{
    g_autoptr(GArray) lanes = lanes_new(workload, 0);
    Selection selection = filter_lane_selection(workload->filter, STREAM_SAMPLES, lanes);
    g_autoptr(Scan) scan = scan_new(workload->filter->capture, &selection);
    for (const SampleRow *row; !filter_cancelled(workload->filter) && (row = scan_next(scan));) {
        int index = workload_find_actor(workload, row->span.lane);
        if (index == NO_ACTOR)
            continue;
        Actor *actor = workload_actor(workload, index);
        Sample sample = {row->span.start_ns - workload->origin_ns,
                         call_paths_add(workload->paths, row->stack_id), 0};
        if (sample.path && sample.time_ns >= actor->start_ns && sample.time_ns <= actor->end_ns)
            g_array_append_val(actor->samples, sample);
    }
}

static bool runs_at(const Actor *actor, int64_t time_ns)
{
    const Run *runs = (const Run *)actor->runs->data;
    size_t next = PARTITION_POINT(i, actor->runs->len, runs[i].end_ns < time_ns);
    return next < actor->runs->len && runs[next].start_ns <= time_ns;
}

/* A capture does not say who made a thread. It is one of the process, or of its parent, that was
 * running then, or else was preempted; of several, the oldest. `living` has the actors that started
 * earlier. */
static int find_creator(const Workload *workload, const Actor *born, int64_t birth_ns,
                        GArray *living)
{
    Capture *capture = workload->filter->capture;
    const ProcessRow *process = capture_process(capture, born->process_id);
    bool is_first = capture_thread(capture, born->lane_id)->tid == process->pid;
    int preempted = NO_ACTOR;
    for (guint i = 0; i < living->len;) {
        int index = g_array_index(living, int, i);
        const Actor *other = workload_actor(workload, index);
        if (other->end_ns < birth_ns) {
            g_array_remove_index(living, i);
            continue;
        }
        bool is_kin = is_first
                          ? capture_process(capture, other->process_id)->pid == process->parent_pid
                          : other->process_id == born->process_id;
        if (is_kin && runs_at(other, birth_ns))
            return index;
        if (is_kin && preempted == NO_ACTOR && other->start_ns <= birth_ns &&
            !actor_waits_in(other, birth_ns, birth_ns))
            preempted = index;
        i++;
    }
    return preempted;
}

static void add_births(Workload *workload)
{
    g_autoptr(GArray) living = g_array_new(FALSE, FALSE, sizeof(int));
    FOR_EACH (Actor, actor, workload->actors) {
        const ThreadRow *thread = capture_thread(workload->filter->capture, actor->lane_id);
        int64_t birth_ns = thread->start_ns - workload->origin_ns;
        actor->exits =
            thread->end_ns && thread->end_ns - workload->origin_ns <= workload->length_ns;
        int creator = birth_ns > 0 && birth_ns <= actor->start_ns
                          ? find_creator(workload, actor, birth_ns, living)
                          : NO_ACTOR;
        g_array_append_val(living, actor_index);
        if (creator == NO_ACTOR)
            continue;
        Wait birth = {birth_ns, birth_ns, creator, .reason = REASON_OTHER, .is_birth = true};
        wait_set_rule(&birth, WAIT_UNTIL_WAKE, IN_ALL);
        g_array_prepend_val(actor->waits, birth);
        actor->start_ns = birth_ns;
        actor->is_led = true;
    }
}

/* Adds the cores of a list such as "0-3,6" to an id set. */
static void add_cores(GArray *cores, const char *list)
{
    for (char *end; g_ascii_isdigit(*list); list = end + (*end == ',')) {
        uint64_t first = g_ascii_strtoull(list, &end, 10);
        uint64_t last = *end == '-' ? g_ascii_strtoull(end + 1, &end, 10) : first;
        for (uint64_t core = first; core <= MIN(last, CORE_LIMIT); core++)
            id_set_add(cores, (int64_t)core);
    }
}

/* The cores that the title's busy threads may use. */
static int count_cores(const Workload *workload)
{
    Capture *capture = workload->filter->capture;
    g_autoptr(GArray) cores = id_set_new();
    const char *last_list = "";
    FOR_EACH (const Actor, actor, workload->actors) {
        const char *list = capture_thread(capture, actor->lane_id)->affinity;
        if (actor->run_ns > workload->length_ns / 100 && !g_str_equal(list, last_list))
            add_cores(cores, last_list = list);
    }
    const char *all = capture_metadata(capture, "cpu_count");
    int64_t count = cores->len ? cores->len : all ? g_ascii_strtoll(all, NULL, 10) : 0;
    return count > 0 ? (int)MIN(count, CORE_LIMIT) : CORE_LIMIT;
}

bool workload_read_threads(Workload *workload, GError **error)
{
    add_family(workload);
    if (!read_states(workload, error))
        return false;
    read_samples(workload);
    add_births(workload);
    workload->core_count = count_cores(workload);
    return true;
}

#include "target/opengl/timer.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "protocol/gpu_bridge.h"

#define STAMP_LIMIT 16384
#define GROUP_LIMIT 1024
#define QUERIES_AT_ONCE 64
#define QUERY_LIMIT (STAMP_LIMIT + QUERIES_AT_ONCE)
#define NAME_LIMIT_BYTES 1024
#define CLOCK_PERIOD_NS 500000000
#define COLLECTION_PERIOD_NS 20000000
/* A reading of the clock that takes longer is too vague to use. */
#define READING_LIMIT_NS 200000
#define GRAPHICS_QUEUE_FLAG 1

typedef enum StampKind {
    STAMP_BATCH_BEGIN,
    STAMP_BATCH_END,
    STAMP_GROUP_BEGIN,
    STAMP_GROUP_END
} StampKind;

typedef struct Stamp {
    StampKind kind;
    uint32_t query; /* 0 if it has no time */
    char *name;     /* of a group that begins */
} Stamp;

struct Timer {
    Driver driver;
    uint64_t handle; /* of its device, its queue and its frames */
    uint64_t state;  /* of the bridge: the capture that knows of the queue */
    int64_t next_reading_ns;
    int64_t next_collection_ns;
    bool has_swapped; /* until then, each outermost group is a batch */
    bool is_suspended;
    bool is_in_batch;
    uint64_t begun_serial;
    uint64_t reported_serial;

    int depth;           /* of the title's open groups */
    int unstamped_depth; /* how many of those, from the innermost, have no stamp */
    int unstamped_count; /* of groups, which the recorder has yet to count as lost */

    Stamp stamps[STAMP_LIMIT]; /* a ring, from `first` to `end` */
    size_t first;
    size_t end;
    size_t scanned; /* no batch ends between `first` and this */

    uint32_t queries[QUERY_LIMIT]; /* all of them, in order */
    size_t query_count;
    uint32_t free_queries[QUERY_LIMIT];
    size_t free_count;
};

static const GpuBridge *bridge;

static void load_runtime(void)
{
    void *runtime = dlopen("libtickscope.so.1", RTLD_NOW);
    typeof(tickscope_gpu_bridge) *meet = runtime ? dlsym(runtime, "tickscope_gpu_bridge") : NULL;
    bridge = meet ? meet(NULL) : NULL;
}

#define REPORT(message) bridge->send(&(message), sizeof(message), NULL, 0)

static GpuObject about(const Timer *timer, GpuMessageType type, GpuObjectKind kind)
{
    return (GpuObject){.type = type, .kind = kind, .handle = timer->handle};
}

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

Timer *timer_new(LookUp *look_up)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static uint64_t timer_count;
    Driver driver = driver_describe(look_up);
    /* The Vulkan layer times what zink submits. */
    if (strstr(driver.renderer, "zink") == driver.renderer)
        return NULL;
    pthread_once(&once, load_runtime);
    if (bridge && driver.timestamp_bits <= 0) {
        GpuTrouble trouble = {{.type = GPU_TROUBLE}, GPU_TROUBLE_NO_OPENGL_TIMESTAMPS};
        REPORT(trouble);
        return NULL;
    }
    Timer *timer = bridge ? calloc(1, sizeof *timer) : NULL;
    if (timer) {
        timer->driver = driver;
        /* A Vulkan device or queue has a pointer for its handle, so these numbers are free. */
        timer->handle = __atomic_add_fetch(&timer_count, 1, __ATOMIC_RELAXED);
    }
    return timer;
}

static Stamp *stamp_at(Timer *timer, size_t place)
{
    return &timer->stamps[place % STAMP_LIMIT];
}

static void drop_stamps(Timer *timer, size_t end)
{
    for (; timer->first < end; timer->first++) {
        Stamp *stamp = stamp_at(timer, timer->first);
        if (stamp->query)
            timer->free_queries[timer->free_count++] = stamp->query;
        free(stamp->name);
    }
    timer->scanned = end;
}

void timer_free(Timer *timer)
{
    if (!timer)
        return;
    GpuObject gone = about(timer, GPU_FORGET, GPU_OBJECT_DEVICE);
    if (timer->state && timer->state == bridge->state())
        REPORT(gone);
    drop_stamps(timer, timer->end);
    free(timer);
}

static void report_facts(const Timer *timer)
{
    const Driver *driver = &timer->driver;
    GpuDevice device = {about(timer, GPU_DEVICE, GPU_OBJECT_DEVICE), .tick_ns = 1,
                        .is_calibrated = driver->GetInteger64v != NULL};
    snprintf(device.name, sizeof device.name, "%s", driver->renderer);
    REPORT(device);
    GpuName frames = {about(timer, GPU_NAME, GPU_OBJECT_COMMAND_BUFFER), "Frame"};
    REPORT(frames);
    GpuName name = {about(timer, GPU_NAME, GPU_OBJECT_QUEUE), ""};
    snprintf(name.name, sizeof name.name, "OpenGL%s context %lu", driver->is_es ? " ES" : "",
             timer->handle);
    REPORT(name);
    GpuQueue queue = {about(timer, GPU_QUEUE, GPU_OBJECT_QUEUE), timer->handle,
                      .flags = GRAPHICS_QUEUE_FLAG, .valid_bits = driver->timestamp_bits};
    REPORT(queue);
}

/* Returns whether a capture wants times. Each capture starts afresh. */
static bool follow_capture(Timer *timer)
{
    uint64_t state = bridge->state();
    state = state & GPU_WANTS_TIMING ? state : 0;
    if (state != timer->state) {
        drop_stamps(timer, timer->end);
        timer->state = state;
        timer->is_in_batch = false;
        timer->reported_serial = timer->begun_serial;
        timer->next_reading_ns = 0;
        if (state)
            report_facts(timer);
    }
    return state;
}

/* This asks for the time at which commands arrive, and so waits for none to run. The first reading
 * lets the driver's own thread catch up. */
static void read_clock(Timer *timer)
{
    if (!timer->driver.GetInteger64v || now_ns() < timer->next_reading_ns)
        return;
    for (int attempt = 0; attempt < 3; attempt++) {
        int64_t ticks = 0, before_ns = now_ns();
        timer->driver.GetInteger64v(GL_TIMESTAMP, &ticks);
        int64_t after_ns = now_ns();
        timer->next_reading_ns = after_ns + CLOCK_PERIOD_NS;
        GpuClock reading = {about(timer, GPU_CLOCK, GPU_OBJECT_DEVICE), ticks,
                            (before_ns + after_ns) / 2};
        if (attempt > 0 && ticks && after_ns - before_ns < READING_LIMIT_NS) {
            REPORT(reading);
            return;
        }
    }
}

static int compare_queries(const void *left, const void *right)
{
    uint32_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;
    return (first > second) - (first < second);
}

static uint32_t take_query(Timer *timer)
{
    if (timer->free_count == 0 && timer->query_count + QUERIES_AT_ONCE <= QUERY_LIMIT) {
        uint32_t fresh[QUERIES_AT_ONCE] = {0};
        timer->driver.GenQueries(QUERIES_AT_ONCE, fresh);
        for (size_t i = 0; i < QUERIES_AT_ONCE && fresh[i]; i++)
            timer->queries[timer->query_count++] = timer->free_queries[timer->free_count++] =
                fresh[i];
        qsort(timer->queries, timer->query_count, sizeof *timer->queries, compare_queries);
    }
    return timer->free_count ? timer->free_queries[--timer->free_count] : 0;
}

/* Each begin leaves room for the ends of all that is open. */
static bool has_room_to_begin(const Timer *timer)
{
    return timer->end - timer->first + GROUP_LIMIT + 4 <= STAMP_LIMIT;
}

static Stamp *add_stamp(Timer *timer, StampKind kind)
{
    Stamp *stamp = stamp_at(timer, timer->end++);
    *stamp = (Stamp){kind, timer->is_suspended ? 0 : take_query(timer), NULL};
    if (stamp->query)
        timer->driver.QueryCounter(stamp->query, GL_TIMESTAMP);
    if (stamp->query && timer->driver.needs_flush && kind != STAMP_BATCH_END)
        timer->driver.Flush();
    return stamp;
}

static void begin_batch(Timer *timer)
{
    if (timer->is_in_batch || timer->is_suspended || !has_room_to_begin(timer))
        return;
    read_clock(timer);
    GpuSubmit submit = {about(timer, GPU_SUBMIT, GPU_OBJECT_QUEUE), ++timer->begun_serial,
                        .first_command_buffer = timer->has_swapped ? timer->handle : 0};
    REPORT(submit);
    add_stamp(timer, STAMP_BATCH_BEGIN);
    timer->is_in_batch = true;
}

static void end_batch(Timer *timer)
{
    if (!timer->is_in_batch || timer->is_suspended)
        return;
    add_stamp(timer, STAMP_BATCH_END);
    timer->is_in_batch = false;
}

void timer_end_frame(Timer *timer)
{
    timer->has_swapped = true;
    if (follow_capture(timer))
        end_batch(timer);
}

void timer_begin_frame(Timer *timer)
{
    timer_collect(timer);
    if (timer->state)
        begin_batch(timer);
}

void timer_push_group(Timer *timer, uint32_t source, int32_t length, const char *message)
{
    const Driver *driver = &timer->driver;
    if (timer->depth >= driver->group_limit ||
        (source != GL_DEBUG_SOURCE_APPLICATION && source != GL_DEBUG_SOURCE_THIRD_PARTY))
        return;
    size_t size_bytes = length >= 0 ? (size_t)length : message ? strlen(message) : 0;
    if (size_bytes >= (size_t)driver->message_limit_bytes)
        return;
    timer->depth++;
    if (follow_capture(timer))
        begin_batch(timer);
    if (!timer->is_in_batch || timer->unstamped_depth || timer->depth > GROUP_LIMIT ||
        !has_room_to_begin(timer)) {
        timer->unstamped_depth++;
        timer->unstamped_count += timer->state && timer->unstamped_count < STAMP_LIMIT;
        return;
    }
    size_bytes = size_bytes < NAME_LIMIT_BYTES ? size_bytes : NAME_LIMIT_BYTES;
    add_stamp(timer, STAMP_GROUP_BEGIN)->name = message ? strndup(message, size_bytes) : NULL;
}

void timer_pop_group(Timer *timer)
{
    if (timer->depth == 0)
        return;
    timer->depth--;
    bool is_wanted = follow_capture(timer);
    if (timer->unstamped_depth)
        timer->unstamped_depth--;
    else if (is_wanted)
        add_stamp(timer, STAMP_GROUP_END);
    if (timer->depth == 0 && !timer->has_swapped) {
        end_batch(timer);
        /* Asking for a result may flush, so a title that never swaps is seldom asked. */
        if (timer->end - timer->first >= STAMP_LIMIT / 4 || now_ns() >= timer->next_collection_ns) {
            timer->next_collection_ns = now_ns() + COLLECTION_PERIOD_NS;
            timer_collect(timer);
        }
    }
}

static uint64_t ticks_of(const Timer *timer, const Stamp *stamp)
{
    uint64_t ticks = GPU_NO_TICKS;
    if (stamp->query)
        timer->driver.GetQueryObjectui64v(stamp->query, GL_QUERY_RESULT, &ticks);
    return ticks;
}

static void report_mark(const Timer *timer, GpuMarkKind kind, uint64_t ticks, const char *name)
{
    GpuMark mark = {about(timer, GPU_MARK, GPU_OBJECT_QUEUE), kind, ticks};
    uint64_t words[NAME_LIMIT_BYTES / 8 + 32];
    size_t room = sizeof words / sizeof *words;
    size_t count = kind == GPU_MARK_BEGIN
                       ? bridge->encode(&(GpuLabel){.format = name ? name : ""}, words, room)
                       : 0;
    bridge->send(&mark, sizeof mark, words, count <= room ? count * sizeof *words : 0);
}

/* The recorder counts a group without times as lost. */
static void report_batch(Timer *timer, size_t last)
{
    GpuDone done = {about(timer, GPU_DONE, GPU_OBJECT_QUEUE), ++timer->reported_serial,
                    GPU_NO_TICKS, ticks_of(timer, stamp_at(timer, last)), 0};
    for (size_t place = timer->first; place < last; place++) {
        const Stamp *stamp = stamp_at(timer, place);
        if (stamp->kind == STAMP_BATCH_BEGIN) {
            done.begin_ticks = ticks_of(timer, stamp);
            continue;
        }
        report_mark(timer, stamp->kind == STAMP_GROUP_BEGIN ? GPU_MARK_BEGIN : GPU_MARK_END,
                    ticks_of(timer, stamp), stamp->name);
        done.mark_count++;
    }
    for (; timer->unstamped_count > 0; timer->unstamped_count--, done.mark_count += 2) {
        report_mark(timer, GPU_MARK_BEGIN, GPU_NO_TICKS, NULL);
        report_mark(timer, GPU_MARK_END, GPU_NO_TICKS, NULL);
    }
    /* With a serial of no batch, the recorder drops the marks, and later counts the batch as lost.
     */
    if (done.begin_ticks == GPU_NO_TICKS || done.end_ticks == GPU_NO_TICKS)
        done.serial = 0;
    REPORT(done);
    drop_stamps(timer, last + 1);
}

/* Sets `scanned` to the end of the oldest batch, and returns whether one has ended. */
static bool find_batch_end(Timer *timer)
{
    while (timer->scanned < timer->end && stamp_at(timer, timer->scanned)->kind != STAMP_BATCH_END)
        timer->scanned++;
    return timer->scanned < timer->end;
}

/* Each is asked, since reading a result that is not available would wait for it. */
static bool is_available(Timer *timer, size_t last)
{
    for (size_t place = last + 1; place-- > timer->first;) {
        uint32_t query = stamp_at(timer, place)->query, is_ready = 0;
        if (query)
            timer->driver.GetQueryObjectuiv(query, GL_QUERY_RESULT_AVAILABLE, &is_ready);
        if (query && !is_ready)
            return false;
    }
    return true;
}

void timer_collect(Timer *timer)
{
    const Driver *driver = &timer->driver;
    if (!follow_capture(timer) || !find_batch_end(timer))
        return;
    /* Results would go into a bound query buffer. One that another context has deleted could not be
     * bound again. */
    int32_t buffer = 0;
    if (driver->has_query_buffer)
        driver->GetIntegerv(GL_QUERY_BUFFER_BINDING, &buffer);
    if (buffer && !driver->IsBuffer(buffer))
        return;
    if (buffer)
        driver->BindBuffer(GL_QUERY_BUFFER, 0);
    while (find_batch_end(timer) && is_available(timer, timer->scanned))
        report_batch(timer, timer->scanned);
    if (buffer)
        driver->BindBuffer(GL_QUERY_BUFFER, buffer);
}

void timer_suspend(Timer *timer, bool is_suspended)
{
    timer->is_suspended = is_suspended;
}

static uint32_t *find_query(const Timer *timer, uint32_t query)
{
    return bsearch(&query, timer->queries, timer->query_count, sizeof query, compare_queries);
}

bool timer_owns_query(const Timer *timer, uint32_t query)
{
    return find_query(timer, query);
}

void timer_yield_query(Timer *timer, uint32_t query)
{
    uint32_t *found = find_query(timer, query);
    if (!found)
        return;
    memmove(found, found + 1, (timer->queries + --timer->query_count - found) * sizeof *found);
    for (size_t i = 0; i < timer->free_count; i++) {
        if (timer->free_queries[i] == query)
            timer->free_queries[i] = timer->free_queries[--timer->free_count];
    }
    for (size_t place = timer->first; place < timer->end; place++) {
        if (stamp_at(timer, place)->query == query)
            stamp_at(timer, place)->query = 0;
    }
    timer->driver.DeleteQueries(1, &query);
}

/* The source of --memory: the title's allocations, resident size and page faults. */
#include <inttypes.h>

#include "base/duration.h"
#include "builder/gauge.h"
#include "instrument/patch/inject.h"
#include "os/procfs.h"
#include "record/memory/ring.h"
#include "record/source.h"
#include "store/streams/rows_memory.h"

#define POLL_NS (8 * MILLISECOND_NS)

typedef enum Measure {
    MEASURE_RESIDENT,
    MEASURE_FAULTS,
    MEASURE_MAJOR_FAULTS,
    MEASURE_COUNT
} Measure;

typedef struct MemorySource {
    Session *session;
    MemoryAgent agent;
    TitleClock *clock;
    Blocks *blocks;
    MemoryRing *ring; /* of the present program; or NULL */
    pid_t pid;
    int64_t gauge_ids[MEASURE_COUNT];
    int64_t polled[MEASURE_COUNT];
    int64_t polled_ns;
} MemorySource;

static bool read_measures(pid_t pid, int64_t measures[MEASURE_COUNT])
{
    ProcStat stat;
    if (!procfs_stat(pid, 0, &stat))
        return false;
    measures[MEASURE_MAJOR_FAULTS] = stat.major_fault_count;
    measures[MEASURE_FAULTS] = stat.minor_fault_count + stat.major_fault_count;
    measures[MEASURE_RESIDENT] = stat.resident_bytes - (int64_t)sizeof(MemoryShared);
    return measures[MEASURE_RESIDENT] > 0;
}

static void poll_title(MemorySource *source, int64_t now_ns)
{
    Writer *writer = source->session->builder->writer;
    int64_t measures[MEASURE_COUNT];
    if (now_ns - source->polled_ns < POLL_NS || !read_measures(source->pid, measures))
        return;
    if (measures[MEASURE_RESIDENT] != source->polled[MEASURE_RESIDENT])
        gauge_set(writer, source->gauge_ids[MEASURE_RESIDENT], now_ns, measures[MEASURE_RESIDENT]);
    for (Measure i = MEASURE_FAULTS; source->polled_ns && i < MEASURE_COUNT; i++)
        gauge_set(writer, source->gauge_ids[i], source->polled_ns,
                  (double)(measures[i] - source->polled[i]) * SECOND_NS /
                      (now_ns - source->polled_ns));
    memcpy(source->polled, measures, sizeof measures);
    source->polled_ns = now_ns;
}

/* An exec frees all that the program before it had. */
static void take_message(MemorySource *source, const MemoryMessage *message)
{
    if (message->shared) {
        if (source->ring)
            memory_ring_finish(source->ring, message->time_ns, 0);
        source->ring = memory_ring_new(source->session, message, source->blocks, source->clock);
        source->pid = message->pid;
        source->polled_ns = 0;
    } else if (message->warning) {
        builder_warn(source->session->builder, "%s", message->warning);
        g_free(message->warning);
    } else {
        memory_ring_add_library(source->ring, &message->library);
    }
}

static void take_messages(MemorySource *source, int64_t watermark_ns)
{
    for (MemoryMessage *message;
         (message = message_queue_pop(source->agent.messages, watermark_ns)); g_free(message))
        take_message(source, message);
}

static bool drain(void *state, int64_t watermark_ns)
{
    MemorySource *source = state;
    title_clock_cover(source->clock, source->agent.clock, watermark_ns + 1);
    take_messages(source, watermark_ns);
    if (!source->ring || message_queue_is_held(source->agent.messages))
        return false;
    poll_title(source, watermark_ns);
    int64_t read_ns = memory_ring_read(source->ring, watermark_ns);
    blocks_drain(source->blocks, read_ns);
    return read_ns == 0;
}

/* A flight recorder's saves get the blocks from write_open_spans instead. */
static void checkpoint(void *state)
{
    MemorySource *source = state;
    if (!source->session->options->ring_ns)
        blocks_note_in_use(source->blocks);
}

static void stop(void *state, int64_t end_ns)
{
    MemorySource *source = state;
    title_clock_cover(source->clock, source->agent.clock, clock_now_ns());
    take_messages(source, INT64_MAX);
    if (source->ring)
        memory_ring_finish(source->ring, end_ns, ALLOCATION_NOT_FREED);
    blocks_finish(source->blocks, end_ns);
    title_clock_free(source->clock);
    message_queue_free(source->agent.messages);
}

static bool prepare(const Session *session, GError **error)
{
    const RecordOptions *options = session->options;
    return !options->command || options->title_name ||
           inject_check_program(options->command[0], error);
}

static bool start(void *state, Session *session, GError **error G_GNUC_UNUSED)
{
    static const char *const names[MEASURE_COUNT][2] = {
        {RESIDENT_COUNTER_KEY, "Resident bytes"},
        {FAULTS_COUNTER_KEY, "Page faults a second"},
        {MAJOR_FAULTS_COUNTER_KEY, "Major page faults a second"}};
    MemorySource *source = state;
    *source = (MemorySource){
        .session = session, .clock = title_clock_new(), .blocks = blocks_new(session->builder)};
    for (Measure i = 0; i < MEASURE_COUNT; i++) {
        source->gauge_ids[i] = gauge_new(session->builder->writer, "%s", names[i][1]);
        writer_add_metadata(session->builder->writer, names[i][0], "%" PRId64,
                            source->gauge_ids[i]);
    }
    memory_agent_init(&source->agent, title_clock_best_kind());
    title_clock_cover(source->clock, source->agent.clock, 0);
    injector_add_agent(session->injector, &source->agent.agent);
    return true;
}

static bool is_wanted(const Session *session)
{
    return session->options->memory;
}

const Source memory_source = {.state_bytes = sizeof(MemorySource),
                              .is_wanted = is_wanted,
                              .prepare = prepare,
                              .checkpoint = checkpoint,
                              .start = start,
                              .drain = drain,
                              .stop = stop};

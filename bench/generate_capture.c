/* Writes a large capture of a made-up game through the store's writer, far faster than one could
 * be recorded: generate_capture [--stepped] FILE EVENTS THREADS [EVENTS_PER_FRAME [FRAME_RATE]]
 *
 * With --stepped it writes checkpoints as a recorder does. After each it prints a line, and waits
 * for one. It finishes the file when stdin ends.
 *
 * In each frame every thread wakes, runs nested jobs under a sample each millisecond, and waits
 * again. One frame in a thousand is four times as long as the rest. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/duration.h"
#include "base/error.h"
#include "store/write/event_lane.h"

#define START_NS (100 * SECOND_NS)
#define FRAME_NS (16 * MILLISECOND_NS)
#define CHECKPOINT_NS (500 * MILLISECOND_NS)
#define FRAMES_PER_HITCH 1000
#define EVENTS_PER_FRAME 16000 /* over all threads */
#define STEPS_PER_JOB 7
#define JOBS_PER_PHASE 40
#define CORE_LIMIT 64
#define FUNCTION_COUNT 1000

typedef enum Site {
    SITE_FRAME = 1,
    SITE_WORK,
    SITE_PHASE,
    SITE_JOB = SITE_PHASE + 4,
    SITE_STEP,
    SITE_END = SITE_STEP + 3
} Site;

static const char *const formats[SITE_END] = {NULL,      "Frame %d", "Work",   "Animation",
                                              "Physics", "Culling",  "Render", "Job",
                                              "Gather",  "Solve",    "Scatter"};

typedef struct Generator {
    Writer *writer;
    EventLane **lanes;
    int64_t *off_core_ns;
    int thread_count;
    int core_count;
    uint64_t random;
    int events_per_frame;
    int64_t frame_ns;
    int64_t checkpoint_ns; /* when the next is due; 0 for none */
} Generator;

/* Between a half and the whole of `limit`. */
static int64_t vary(Generator *generator, int64_t limit)
{
    generator->random = generator->random * 6364136223846793005U + 1442695040888963407U;
    return limit - (int64_t)((generator->random >> 54) * limit >> 11);
}

/* Each function is called from one place, by the one of half its number. */
static void add_stacks(Writer *writer)
{
    writer_add(writer, STREAM_MODULES,
               &(ModuleRow){.id = writer_new_id(writer, STREAM_MODULES),
                            .has_symbols = true,
                            .path = "generated"});
    for (int64_t id = 1; id <= FUNCTION_COUNT; id++) {
        g_autofree char *name = g_strdup_printf("function_%" PRId64, id);
        writer_add(writer, STREAM_FUNCTIONS,
                   &(FunctionRow){.id = id, .module_id = 1, .name = name});
        writer_add(writer, STREAM_LOCATIONS, &(LocationRow){.id = id, .function_id = id});
        writer_add(writer, STREAM_FRAMES, &(FrameRow){id, 1, id * 64, id});
        writer_add(writer, STREAM_STACKS, &(StackRow){id, id > 1 ? id - id / 2 : 0, id, true});
    }
}

static void add_dictionaries(Generator *generator)
{
    Writer *writer = generator->writer;
    add_stacks(writer);
    writer_add(writer, STREAM_PROCESSES,
               &(ProcessRow){.id = writer_new_id(writer, STREAM_PROCESSES),
                             .pid = 1000,
                             .is_title = true,
                             .name = "generated"});
    writer_add(writer, STREAM_COUNTER_NAMES,
               &(CounterNameRow){writer_new_id(writer, STREAM_COUNTER_NAMES), 1, "Entities"});
    for (int site = SITE_FRAME; site < SITE_END; site++)
        writer_add(writer, STREAM_SITES,
                   &(SiteRow){writer_new_id(writer, STREAM_SITES), site, SITE_API, formats[site],
                              site == SITE_FRAME ? "i" : ""});
    for (int i = 0; i < generator->thread_count; i++) {
        g_autofree char *name = i ? g_strdup_printf("Worker %d", i) : g_strdup("Main");
        int64_t id = writer_new_id(writer, STREAM_THREADS);
        writer_add(writer, STREAM_THREADS,
                   &(ThreadRow){.id = id, .process_id = 1, .tid = 1000 + i, .name = name});
        generator->lanes[i] = event_lane_new(writer, id);
    }
}

/* Returns the time at which the jobs end, which is at most `length_ns` later. */
static int64_t add_jobs(Generator *generator, int thread, int64_t now_ns, int64_t length_ns)
{
    EventLane *lane = generator->lanes[thread];
    int64_t off_ns = generator->off_core_ns[thread];
    int job_count =
        MAX(1, generator->events_per_frame / generator->thread_count / (STEPS_PER_JOB + 1));
    int64_t step_ns = length_ns / job_count / STEPS_PER_JOB;
    for (int job = 0; job < job_count; job++) {
        if (job % JOBS_PER_PHASE == 0)
            event_lane_begin(lane, now_ns, off_ns, SITE_PHASE + job * 4 / job_count, 0, NULL);
        event_lane_begin(lane, now_ns, off_ns, SITE_JOB, 0, NULL);
        for (int step = 0; step < STEPS_PER_JOB; step++) {
            event_lane_begin(lane, now_ns, off_ns, SITE_STEP + step % 3, 0, NULL);
            now_ns += vary(generator, step_ns);
            event_lane_end(lane, now_ns, off_ns, false);
        }
        event_lane_end(lane, now_ns, off_ns, false);
        if ((job + 1) % JOBS_PER_PHASE == 0 || job + 1 == job_count)
            event_lane_end(lane, now_ns, off_ns, false);
    }
    return now_ns;
}

/* Threads that share a core take turns in each frame. */
static void add_turn(Generator *generator, int thread, int64_t frame, Span time)
{
    Writer *writer = generator->writer;
    int core = thread % generator->core_count;
    int turn_count = (generator->thread_count - 1) / generator->core_count + 1;
    int64_t turn_ns = time.duration_ns / turn_count;
    int64_t start_ns = time.start_ns + thread / generator->core_count * turn_ns;
    int64_t *off_ns = &generator->off_core_ns[thread];

    event_lane_begin(generator->lanes[thread], start_ns, *off_ns, thread ? SITE_WORK : SITE_FRAME,
                     thread ? 0 : frame, NULL);
    int64_t end_ns = add_jobs(generator, thread, start_ns, vary(generator, turn_ns));
    event_lane_end(generator->lanes[thread], end_ns, *off_ns, false);

    for (int64_t at_ns = end_ns - end_ns % MILLISECOND_NS; at_ns >= start_ns;
         at_ns -= MILLISECOND_NS)
        writer_add(writer, STREAM_SAMPLES,
                   &(SampleRow){{thread + 1, at_ns, 0}, core, vary(generator, FUNCTION_COUNT)});

    Span run = {thread + 1, start_ns, end_ns - start_ns};
    Span wait = {thread + 1, end_ns, start_ns + time.duration_ns - end_ns};
    *off_ns += wait.duration_ns;
    writer_add(writer, STREAM_THREAD_STATES, &(ThreadStateRow){.span = run, .cpu = core});
    writer_add(writer, STREAM_THREAD_STATES,
               &(ThreadStateRow){
                   .span = wait, .state = THREAD_WAITING, .cpu = core, .waker_kind = WAKER_TIMER});
    writer_add(writer, STREAM_CORE_RUNS,
               &(CoreRunRow){{core, run.start_ns, run.duration_ns}, thread + 1, 1});
}

/* Returns false if the capture is to end. */
static bool take_step(Generator *generator, int64_t now_ns)
{
    if (!generator->checkpoint_ns || now_ns < generator->checkpoint_ns)
        return true;
    generator->checkpoint_ns += CHECKPOINT_NS;
    return writer_checkpoint_until(generator->writer, now_ns, NULL) && puts("") >= 0 &&
           fflush(stdout) == 0 && getchar() != EOF;
}

static void add_frames(Generator *generator, int64_t event_count)
{
    Span time = {.start_ns = START_NS};
    for (int64_t frame = 0; writer_row_count(generator->writer, STREAM_EVENTS) < event_count;
         frame++) {
        time.duration_ns = frame % FRAMES_PER_HITCH == FRAMES_PER_HITCH / 3
                               ? 4 * generator->frame_ns
                               : generator->frame_ns;
        for (int thread = 0; thread < generator->thread_count; thread++)
            add_turn(generator, thread, frame, time);
        writer_add(generator->writer, STREAM_COUNTERS,
                   &(CounterRow){{1, time.start_ns, 0}, (double)vary(generator, 5000)});
        time.start_ns += time.duration_ns;
        if (!take_step(generator, time.start_ns))
            break;
    }
    for (int thread = 0; thread < generator->thread_count; thread++)
        event_lane_finish(generator->lanes[thread], time.start_ns, 0);
    writer_add_metadata(generator->writer, "end", "%" PRId64, time.start_ns);
}

int main(int argc, char **argv)
{
    bool is_stepped = argc > 1 && g_str_equal(argv[1], "--stepped");
    argc -= is_stepped;
    argv += is_stepped;
    int thread_count = argc >= 4 && argc <= 6 ? atoi(argv[3]) : 0;
    int fd = thread_count > 0 ? open(argv[1], O_RDWR | O_CREAT | O_TRUNC, 0644) : -1;
    if (fd < 0) {
        say("usage: generate_capture [--stepped] FILE EVENTS THREADS [EVENTS_PER_FRAME [FRAME_RATE]], with a FILE that can be written");
        return EXIT_FAILURE;
    }
    g_autoptr(Writer) writer = writer_new(fd);
    g_autofree EventLane **lanes = g_new(EventLane *, thread_count);
    g_autofree int64_t *off_core_ns = g_new0(int64_t, thread_count);
    Generator generator = {writer,
                           lanes,
                           off_core_ns,
                           thread_count,
                           MIN(thread_count, CORE_LIMIT),
                           1,
                           argc >= 5 ? atoi(argv[4]) : EVENTS_PER_FRAME,
                           argc == 6 ? SECOND_NS / MAX(atoi(argv[5]), 1) : FRAME_NS,
                           is_stepped ? START_NS + CHECKPOINT_NS : 0};
    writer_add_metadata(writer, "type", "timing");
    writer_add_metadata(writer, "start", "%" PRId64, START_NS);
    writer_add_metadata(writer, "cpu_count", "%d", generator.core_count);
    add_dictionaries(&generator);
    add_frames(&generator, atoll(argv[2]));

    g_autoptr(GError) error = NULL;
    if (writer_close(writer, &error))
        return EXIT_SUCCESS;
    say("%s", error->message);
    return EXIT_FAILURE;
}

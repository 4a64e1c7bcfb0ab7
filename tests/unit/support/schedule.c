#include "support/schedule.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "base/duration.h"
#include "store/read/capture.h"
#include "support/unit.h"

#define FRAME_SITE (LOOP + 1)
#define ROOT_STACK 1

int64_t schedule_ns(double time_ms)
{
    return SECOND_NS + llround(time_ms * MILLISECOND_NS);
}

static void add_code(Writer *writer)
{
    static const char *const names[] = {"simulate",    "draw", "stream", "update",
                                        "sched_yield", "post", "take",   "loop"};
    writer_add(writer, STREAM_MODULES, &(ModuleRow){.id = 1, .path = "/game"});
    writer_add(writer, STREAM_MODULES, &(ModuleRow){.id = 2, .path = "/lib/libc.so.6"});
    for (int id = SIMULATE; id <= LOOP; id++) {
        g_autofree char *event = g_ascii_strup(names[id - 1], -1);
        int module_id = id == POST || id == TAKE ? 2 : 1;
        writer_add(writer, STREAM_FUNCTIONS,
                   &(FunctionRow){.id = id, .module_id = module_id, .name = names[id - 1]});
        writer_add(writer, STREAM_LOCATIONS, &(LocationRow){.id = id, .function_id = id});
        writer_add(writer, STREAM_FRAMES, &(FrameRow){id, module_id, id, id});
        writer_add(writer, STREAM_SITES, &(SiteRow){.id = id, .format = event});
    }
    writer_add(writer, STREAM_SITES, &(SiteRow){.id = FRAME_SITE, .format = "Frame"});
    writer_add(writer, STREAM_STACKS, &(StackRow){ROOT_STACK, 0, LOOP, 1});
    for (int id = SIMULATE; id < LOOP; id++)
        writer_add(writer, STREAM_STACKS,
                   &(StackRow){STACK_OF(id), STACK_OF(id) - ROOT_STACK, id, 1});
}

Schedule schedule_start(int core_count)
{
    static const char *const names[] = {"Main", "Worker", "Other"};
    Schedule schedule = {.path = scratch_path()};
    schedule.file = open(schedule.path, O_RDWR);
    Writer *writer = schedule.writer = writer_new(schedule.file);
    writer_add_metadata(writer, "access", "bpf");
    writer_add_metadata(writer, "cpu_count", "%d", core_count);
    writer_add_metadata(writer, "start", "%" G_GINT64_FORMAT, schedule_ns(-1));
    writer_add(writer, STREAM_PROCESSES, &(ProcessRow){.id = 1, .pid = MAIN, .is_title = 1});
    for (int id = MAIN; id <= THREAD_COUNT; id++) {
        writer_add(writer, STREAM_THREADS,
                   &(ThreadRow){.id = id, .process_id = 1, .tid = id, .name = names[id - 1]});
        schedule.lanes[id] = event_lane_new(writer, id);
    }
    writer_add(
        writer, STREAM_LOCKS,
        &(LockRow){.id = WORLD_LOCK, .process_id = 1, .kind = LOCK_MUTEX, .variable = "g_world"});
    add_code(writer);
    return schedule;
}

static Span go_until(Schedule *schedule, int thread, double end_ms)
{
    int64_t start_ns = schedule_ns(schedule->now_ms[thread]);
    schedule->now_ms[thread] = end_ms;
    assert_true(schedule_ns(end_ms) >= start_ns);
    return (Span){thread, start_ns, schedule_ns(end_ms) - start_ns};
}

void work(Schedule *schedule, int thread, Work what, double length_ms)
{
    Span span = go_until(schedule, thread, schedule->now_ms[thread] + length_ms);
    writer_add(schedule->writer, STREAM_THREAD_STATES, &(ThreadStateRow){.span = span});
    if (!schedule->has_no_events) {
        event_lane_begin(schedule->lanes[thread], span.start_ns, 0, what, 0, NULL);
        event_lane_end(schedule->lanes[thread], span_end_ns(&span), 0, false);
    }
    for (int64_t at_ns = MILLISECOND_NS / 2; at_ns < span.duration_ns; at_ns += MILLISECOND_NS)
        writer_add(schedule->writer, STREAM_SAMPLES,
                   &(SampleRow){{thread, span.start_ns + at_ns, 0}, 0, STACK_OF(what)});
}

void lack_core(Schedule *schedule, int thread, double length_ms)
{
    Span span = go_until(schedule, thread, schedule->now_ms[thread] + length_ms);
    writer_add(schedule->writer, STREAM_THREAD_STATES,
               &(ThreadStateRow){.span = span, .state = THREAD_READY});
}

void wait_until(Schedule *schedule, int thread, double end_ms, ThreadStateRow wait)
{
    wait.span = go_until(schedule, thread, end_ms);
    wait.state = THREAD_WAITING;
    writer_add(schedule->writer, STREAM_THREAD_STATES, &wait);
}

void frame_begin(Schedule *schedule)
{
    event_lane_begin(schedule->lanes[MAIN], schedule_ns(schedule->now_ms[MAIN]), 0, FRAME_SITE, 0,
                     NULL);
}

void frame_end(Schedule *schedule)
{
    event_lane_end(schedule->lanes[MAIN], schedule_ns(schedule->now_ms[MAIN]), 0, false);
}

Capture *schedule_finish(Schedule *schedule)
{
    for (int id = MAIN; id <= THREAD_COUNT; id++)
        event_lane_finish(schedule->lanes[id], 0, 0);
    assert_true(writer_close(schedule->writer, NULL));
    writer_free(schedule->writer);
    close(schedule->file);
    g_autofree char *path = schedule->path;
    return capture_open(path, NULL);
}

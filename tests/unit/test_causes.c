/* Causes that a test cannot plant without changing the machine. Each capture has frames of 5 ms,
 * and one of 50 ms. */
#include <fcntl.h>
#include <unistd.h>

#include "analysis/query/view.h"
#include "base/duration.h"
#include "store/streams/rows_cgroup.h"
#include "store/write/event_lane.h"
#include "support/unit.h"

#define FRAME_COUNT 20
#define SLOW_FRAME 10
#define USUAL_MS 5
#define EXCESS_MS 45

static int64_t at(int time_ms)
{
    return SECOND_NS + time_ms * MILLISECOND_NS;
}

/* `text` is "module:function" for each frame, outermost first. */
static int64_t add_stack(Writer *writer, const char *text, int64_t caller_id)
{
    g_auto(GStrv) frames = g_strsplit(text, " ", 0);
    for (char **frame = frames; *frame; frame++) {
        g_auto(GStrv) names = g_strsplit(*frame, ":", 2);
        int64_t id = writer_new_id(writer, STREAM_STACKS), module_id = 1;
        if (!g_str_equal(names[0], "game")) {
            module_id = writer_new_id(writer, STREAM_MODULES);
            writer_add(writer, STREAM_MODULES,
                       &(ModuleRow){.id = module_id,
                                    .kind = *names[0] ? MODULE_ELF : MODULE_KERNEL,
                                    .path = names[0]});
        }
        writer_add(writer, STREAM_FUNCTIONS,
                   &(FunctionRow){.id = id, .module_id = module_id, .name = names[1]});
        writer_add(writer, STREAM_LOCATIONS, &(LocationRow){.id = id, .function_id = id});
        writer_add(writer, STREAM_FRAMES, &(FrameRow){id, module_id, id, id});
        writer_add(writer, STREAM_STACKS,
                   &(StackRow){id, caller_id ? id - caller_id : 0, id, true});
        caller_id = id;
    }
    return caller_id;
}

static void add_running(Writer *writer, int *now_ms, int duration_ms, int64_t stack_id)
{
    writer_add(writer, STREAM_THREAD_STATES,
               &(ThreadStateRow){.span = {1, at(*now_ms), duration_ms * MILLISECOND_NS}});
    for (int i = 0; i < duration_ms; i++)
        writer_add(writer, STREAM_SAMPLES, &(SampleRow){{1, at((*now_ms)++) + 1}, 0, stack_id});
}

static void add_ready(Writer *writer, int *now_ms, int throttled_ms)
{
    writer_add(writer, STREAM_THREAD_STATES,
               &(ThreadStateRow){{1, at(*now_ms), EXCESS_MS * MILLISECOND_NS}, THREAD_READY});
    *now_ms += EXCESS_MS;
    writer_add(
        writer, STREAM_THROTTLES,
        &(ThrottleRow){{1, at(*now_ms - 4), 10 * MILLISECOND_NS}, throttled_ms * MILLISECOND_NS});
}

/* The slow frame runs at `stack`; without one it is ready. */
static void assert_cause(const char *stack, int throttled_ms, const char *expected)
{
    g_autofree char *path = scratch_path();
    int file = open(path, O_RDWR);
    g_autoptr(Writer) writer = writer_new(file);
    writer_add(writer, STREAM_PROCESSES, &(ProcessRow){.id = 1, .pid = 7, .is_title = 1});
    writer_add(writer, STREAM_THREADS, &(ThreadRow){.id = 1, .process_id = 1, .tid = 7});
    writer_add(writer, STREAM_SITES, &(SiteRow){.id = 1, .format = "Frame"});
    writer_add(writer, STREAM_MODULES,
               &(ModuleRow){.id = writer_new_id(writer, STREAM_MODULES), .path = "/opt/game"});
    int64_t loop_id = add_stack(writer, "game:main", 0);
    int64_t usual_id = add_stack(writer, "game:update", loop_id);
    EventLane *lane = event_lane_new(writer, 1);
    for (int frame = 0, now_ms = 0; frame < FRAME_COUNT; frame++) {
        event_lane_begin(lane, at(now_ms), 0, 1, 0, NULL);
        add_running(writer, &now_ms, USUAL_MS, usual_id);
        if (frame == SLOW_FRAME && stack)
            add_running(writer, &now_ms, EXCESS_MS, add_stack(writer, stack, loop_id));
        else if (frame == SLOW_FRAME)
            add_ready(writer, &now_ms, throttled_ms);
        event_lane_end(lane, at(now_ms), 0, false);
    }
    event_lane_finish(lane, 0, 0);
    assert_true(writer_close(writer, NULL));
    close(file);
    g_autoptr(Capture) capture = capture_open(path, NULL);
    g_autoptr(Table) table = view_run(view_find("hitches", NULL), capture, NULL, NULL, NULL);
    assert_int_equal(table->row_count, 1);
    assert_string_equal(table_cell(table, 0, "cause").text, expected);
}

static void reclaim_is_told_from_the_fault_that_led_to_it(void **state G_GNUC_UNUSED)
{
    assert_cause("game:grow :asm_exc_page_fault :handle_mm_fault :try_to_free_pages :shrink_node",
                 0, "main > grow, 45.0 ms, in no other frame: memory reclaim in the kernel");
}

static void a_driver_without_names_is_known_to_compile(void **state G_GNUC_UNUSED)
{
    assert_cause("game:draw /usr/lib/libSDL2.so:libSDL2.so+0x14ae90 "
                 "/usr/lib/libSDL2.so:SDL_RenderFlush /usr/lib/iris_dri.so:iris_dri.so+0x10 "
                 "/usr/lib/libLLVM.so:libLLVM.so+0x20",
                 0,
                 "main > draw > SDL_RenderFlush > code in libLLVM.so, 45.0 ms, in no other frame: "
                 "a shader compile");
}

static void a_throttle_is_named_only_if_it_was_long_enough(void **state G_GNUC_UNUSED)
{
    assert_cause(NULL, EXCESS_MS, "ready, but throttled: its cgroup had used up its CPU quota");
    assert_cause(NULL, 2, "ready, but the core was waking up, or busy outside the capture");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reclaim_is_told_from_the_fault_that_led_to_it),
        cmocka_unit_test(a_driver_without_names_is_known_to_compile),
        cmocka_unit_test(a_throttle_is_named_only_if_it_was_long_enough)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

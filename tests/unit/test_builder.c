/* A capture is built from reports alone, with no process behind them. */
#include "support/unit.h"

#include <fcntl.h>
#include <unistd.h>

#include "builder/schedule.h"
#include "store/read/capture.h"

static Capture *build(void (*report)(Builder *builder))
{
    g_autofree char *path = scratch_path();
    int fd = open(path, O_RDWR);
    g_autoptr(Writer) writer = writer_new(fd);
    g_autoptr(Builder) builder = builder_new(writer, &(BuilderOptions){.root_pid = getpid()}, -1);
    builder_describe(builder, "timing");
    report(builder);
    builder_finish(builder, 1000, &(int){false});
    assert_true(writer_checkpoint_until(writer, 1000, NULL) && writer_close(writer, NULL));
    close(fd);
    return capture_open(path, NULL);
}

/* The pid is that of this test, as an imported pid may be any live process's. */
static void report_thread(Builder *builder)
{
    ProcessFacts facts = {.pid = getpid(), .name = "game", .in_tree = true};
    Process *process = registry_add_process(builder->registry, &facts);
    Thread *thread = registry_add_thread(builder->registry, process, facts.pid, facts.pid, 0);
    process_code_map(process->code,
                     &(MappingReport){.address = 0x1000, .size_bytes = 0x1000, .path = "//anon"});
    int64_t stack_id =
        process_code_store_returns(process->code, (uint64_t[]){0x1010, 0x1020}, 2, true);
    schedule_enter(builder, thread,
                   &(ThreadStateRow){.span.start_ns = 100, .state = THREAD_RUNNING});
    schedule_sample(builder, thread, 200, 0, stack_id);
    schedule_enter(builder, thread,
                   &(ThreadStateRow){.span.start_ns = 300, .state = THREAD_WAITING});
}

static void reports_become_rows_and_nothing_comes_from_proc(void **state)
{
    (void)state;
    g_autoptr(Capture) capture = build(report_thread);
    const ProcessRow *process = capture_get(capture, STREAM_PROCESSES, 1);
    assert_string_equal(process->name, "game");
    assert_string_equal(process->command, "");
    assert_true(process->is_title);
    assert_int_equal(capture_row_count(capture, STREAM_MAPPINGS), 1);
    assert_int_equal(capture_row_count(capture, STREAM_STACKS), 2);
    assert_int_equal(capture_row_count(capture, STREAM_SAMPLES), 1);
    assert_int_equal(capture_row_count(capture, STREAM_THREAD_STATES), 2);
}

static void report_features(Builder *builder)
{
    builder_warn(builder, "File I/O is slow.");
    builder_unavailable(builder, FEATURE_GPU, "No device.");
    builder_unavailable(builder, FEATURE_FILE_IO, "Any wording.");
}

static void an_unavailable_feature_is_found_whatever_its_wording(void **state)
{
    (void)state;
    g_autoptr(Capture) capture = build(report_features);
    assert_string_equal(capture_unavailable(capture, FEATURE_FILE_IO), "Any wording.");
    assert_string_equal(capture_unavailable(capture, FEATURE_GPU), "No device.");
    assert_null(capture_unavailable(capture, FEATURE_COUNTERS));
}

static void report_as_first_release(Builder *builder)
{
    writer_add_metadata(builder->writer, "unavailable", "Waits have no stacks.");
    writer_add_metadata(builder->writer, "unavailable", "File I/O is unavailable without BPF.");
}

static void a_sentence_of_the_first_release_is_found_too(void **state)
{
    (void)state;
    g_autoptr(Capture) capture = build(report_as_first_release);
    assert_string_equal(capture_unavailable(capture, FEATURE_FILE_IO),
                        "File I/O is unavailable without BPF.");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reports_become_rows_and_nothing_comes_from_proc),
        cmocka_unit_test(an_unavailable_feature_is_found_whatever_its_wording),
        cmocka_unit_test(a_sentence_of_the_first_release_is_found_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

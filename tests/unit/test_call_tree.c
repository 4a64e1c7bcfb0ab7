/* Trees of chosen spans, and their differences, on samples whose sums can be done by hand. */
#include <fcntl.h>
#include <unistd.h>

#include "analysis/stacks/call_tree.h"
#include "analysis/stacks/sources.h"
#include "store/write/writer.h"
#include "support/unit.h"

/* A function's id is also that of its frame, and of the stack in which `main` calls it. */
enum {
    MAIN = 1,
    DRAW,
    LOAD
};

/* Thread, time, stack. Thread 1 has three frames of 100 ns, and loads in the last. */
static const int64_t samples[][3] = {{1, 1000, DRAW}, {1, 1050, DRAW}, {1, 1100, DRAW},
                                     {1, 1150, DRAW}, {1, 1200, LOAD}, {1, 1250, LOAD},
                                     {2, 1210, LOAD}};

static Capture *make_capture(void)
{
    static const char *const names[] = {[MAIN] = "main", "draw", "load"};
    g_autofree char *path = scratch_path();
    int file = open(path, O_RDWR);
    g_autoptr(Writer) writer = writer_new(file);
    writer_add(writer, STREAM_PROCESSES, &(ProcessRow){.id = 1, .pid = 7, .is_title = 1});
    for (int id = 1; id <= 2; id++)
        writer_add(writer, STREAM_THREADS, &(ThreadRow){.id = id, .process_id = 1, .tid = 6 + id});
    for (int id = MAIN; id <= LOAD; id++) {
        writer_add(writer, STREAM_FUNCTIONS, &(FunctionRow){id, .name = names[id]});
        writer_add(writer, STREAM_LOCATIONS, &(LocationRow){.id = id, .function_id = id});
        writer_add(writer, STREAM_FRAMES, &(FrameRow){.id = id, .location_id = id});
        writer_add(
            writer, STREAM_STACKS,
            &(StackRow){.id = id, .caller_distance = id - MAIN, .frame_id = id, .complete = 1});
    }
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++)
        writer_add(writer, STREAM_SAMPLES,
                   &(SampleRow){{samples[i][0], samples[i][1], 0}, .stack_id = samples[i][2]});
    assert_true(writer_close(writer, NULL));
    close(file);
    return capture_open(path, NULL);
}

/* Adds `span`, `factor` times, and subtracts `others`. Compares the nodes in the order of rank. */
static void assert_tree(Span span, int factor, const Span *others, size_t other_count,
                        const char *expected)
{
    g_autoptr(Capture) capture = make_capture();
    g_autoptr(Filter) filter = filter_new(capture, NULL, NULL, NULL, NULL);
    g_autoptr(CallTree) tree = call_tree_new((CallTreeShape){0});
    StackQuery query = {filter,         &stack_sources[STACKS_OF_SAMPLES],
                        COUNT_WEIGHT,   GROUP_BY_NOTHING,
                        .spans = &span, .span_count = 1};
    assert_true(call_tree_add(tree, &query, factor, NULL));
    query.spans = others;
    query.span_count = other_count;
    assert_true(!others || call_tree_add(tree, &query, -1, NULL));

    g_autofree int *ranking = call_tree_rank(tree);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < tree->nodes->len; i++) {
        const CallNode *node = call_tree_node(tree, ranking[i]);
        g_string_append_printf(text, "%s%s %ld", i ? ", " : "", call_node_label(filter, node),
                               node->inclusive);
    }
    assert_string_equal(text->str, expected);
}

static void a_span_has_its_start_and_its_thread_but_not_its_end(void **state G_GNUC_UNUSED)
{
    assert_tree((Span){1, 1100, 100}, 1, NULL, 0, "main 2, draw 2");
    assert_tree((Span){2, 1100, 200}, 1, NULL, 0, "main 1, load 1");
    assert_tree((Span){0, 1100, 200}, 1, NULL, 0, "main 5, load 3, draw 2");
}

static void a_difference_keeps_parents_before_their_children(void **state G_GNUC_UNUSED)
{
    const Span typical[] = {{1, 1000, 100}, {1, 1100, 100}};
    assert_tree((Span){0, 1200, 100}, 2, typical, 2, "main 2, load 6, draw -4");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_span_has_its_start_and_its_thread_but_not_its_end),
        cmocka_unit_test(a_difference_keeps_parents_before_their_children),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

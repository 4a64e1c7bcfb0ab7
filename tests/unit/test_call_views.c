/* The views of hooked calls, on a small tree whose sums can be done by hand:
 *
 *     thread 1:  main 1000 ─┬─ walk 700 ── walk 400 ── walk 100      thread 2:  work 500 ── leaf
 * 300 └─ leaf 200, of which 50 on another core */
#include <fcntl.h>
#include <unistd.h>

#include "analysis/query/view.h"
#include "store/write/writer.h"
#include "support/unit.h"

enum {
    MAIN = 1,
    WALK,
    LEAF,
    WORK,
    DOT
};

static const char *const names[] = {[MAIN] = "main", "walk", "leaf", "work", "dot"};

/* Id, parent, thread, core, function, calls, inclusive, exclusive. */
static const int64_t nodes[][8] = {
    {1, 0, 1, 0, MAIN, 1, 1000, 100},    {2, 1, 1, 0, WALK, 2, 700, 300},
    {3, 2, 1, 0, WALK, 4, 400, 300},     {4, 3, 1, 0, WALK, 8, 100, 100},
    {5, 1, 1, 0, LEAF, 30000, 150, 150}, {6, 1, 1, 1, LEAF, 10000, 50, 50},
    {7, 0, 2, 1, WORK, 1, 500, 200},     {8, 7, 2, 1, LEAF, 60, 300, 300}};

static void add_nodes(Writer *writer, int64_t trigger_id)
{
    int64_t counter_id = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(nodes); i++) {
        CallNodeRow node = {.is_recursive = i == 2 || i == 3,
                            .is_trigger = nodes[i][0] == trigger_id};
        memcpy(&node, nodes[i], sizeof nodes[i]);
        writer_add(writer, STREAM_CALL_NODES, &node);
        /* Thread 2 could not open its counters. */
        for (int64_t each = 1; each <= 2 && node.thread_id == 1; each++)
            writer_add(writer, STREAM_CALL_COUNTERS,
                       &(CallCounterRow){++counter_id, node.id, node.inclusive_ns * (each + 1),
                                         node.exclusive_ns * (each + 1),
                                         each == 1 ? "cpu-cycles" : "instructions"});
    }
}

static Capture *make_capture(int64_t trigger_id)
{
    g_autofree char *path = scratch_path();
    int file = open(path, O_RDWR);
    g_autoptr(Writer) writer = writer_new(file);
    writer_add_metadata(writer, "hook_cost_ps", "%d", 25000);
    writer_add(writer, STREAM_PROCESSES, &(ProcessRow){.id = 1, .pid = 7, .is_title = 1});
    for (int id = 1; id <= 2; id++)
        writer_add(writer, STREAM_THREADS, &(ThreadRow){.id = id, .process_id = 1, .tid = 6 + id});
    for (int id = MAIN; id <= DOT; id++)
        writer_add(writer, STREAM_FUNCTIONS,
                   &(FunctionRow){id, .name = names[id], .signature = names[id]});
    add_nodes(writer, trigger_id);
    writer_add(writer, STREAM_CALL_TIMES, &(CallTimeRow){1, LEAF, 1, 16, 20, 900});
    writer_add(writer, STREAM_CALL_TIMES, &(CallTimeRow){2, LEAF, 2, 16, 20, 99});
    writer_add(writer, STREAM_CALL_TIMES, &(CallTimeRow){3, LEAF, 2, 4096, 5120, 1});
    writer_add(writer, STREAM_INLINED_FUNCTIONS, &(InlinedFunctionRow){1, DOT, WALK, 2, 30});
    writer_add(writer, STREAM_INLINED_FUNCTIONS, &(InlinedFunctionRow){2, DOT, WALK, 1, 10});
    writer_add(writer, STREAM_INLINED_FUNCTIONS, &(InlinedFunctionRow){3, DOT, MAIN, 1, 5});
    assert_true(writer_close(writer, NULL));
    close(file);
    return capture_open(path, NULL);
}

/* Compares the rows, each as its depth in dots and the cells of `keys`; or else the error. */
static void assert_view(int64_t trigger_id, const char *view, const char *query, const char *keys,
                        const char *expected)
{
    g_autoptr(Capture) capture = make_capture(trigger_id);
    g_autoptr(GHashTable) options = g_uri_parse_params(query, -1, "&", G_URI_PARAMS_NONE, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(Table) table = view_run(view_find(view, NULL), capture, options, NULL, &error);
    g_autoptr(GString) text = g_string_new(table ? "" : error->message);
    g_auto(GStrv) columns = g_strsplit(keys, " ", 0);
    for (int row = 0; table && row < table->row_count; row++) {
        g_string_append_printf(text, "%s%.*s", row ? "; " : "", table_depth(table, row), "....");
        for (char **key = columns; *key; key++) {
            Cell cell = table_cell(table, row, *key);
            g_string_append(text, key == columns ? "" : " ");
            if (cell.type == CELL_TEXT || cell.type == CELL_NULL)
                g_string_append(text, cell.type == CELL_TEXT ? cell.text : "-");
            else
                g_string_append_printf(text, "%g",
                                       cell.type == CELL_REAL ? cell.real : (double)cell.integer);
        }
    }
    assert_string_equal(text->str, expected);
}

static void recursion_counts_once_in_inclusive_time(void **state G_GNUC_UNUSED)
{
    assert_view(0, "function-stats", "", "function calls inclusive exclusive",
                "walk 14 700 700; leaf 40060 500 500; work 1 500 200; main 1 1000 100");
    assert_view(0, "function-stats", "function=leaf&by=core", "cpu calls", "1 10060; 0 30000");
}

static void the_tree_merges_cores_and_a_limit_keeps_its_heaviest(void **state G_GNUC_UNUSED)
{
    assert_view(0, "callgraph", "", "function inclusive",
                "main 1000; .walk 700; ..walk 400; ...walk 100; .leaf 200; work 500; .leaf 300");
    assert_view(0, "callgraph", "limit=3", "function", "main; .walk; work");
    assert_view(0, "callgraph", "match=leaf", "function", "main; .leaf; work; .leaf");
}

static void closed_rows_can_be_fetched_later(void **state G_GNUC_UNUSED)
{
    assert_view(0, "callgraph", "open=4", "function callees row_id",
                "main 2 1; .walk 1 2; .leaf 0 5; work 1 6");
    assert_view(0, "callgraph", "under=2", "function inclusive", "walk 400");
    assert_view(0, "callgraph", "open=5&toward=leaf", "function",
                "main; .walk; .leaf; work; .leaf");
}

static void the_captured_call_leads_without_its_callers(void **state G_GNUC_UNUSED)
{
    assert_view(8, "callgraph", "open=1", "function captured", "leaf 1; main 0");
    assert_view(8, "hot-path", "", "function", "leaf");
    assert_view(0, "hot-path", "", "function inclusive_percent",
                "main 100; walk 70; walk 40; walk 10");
}

static void a_recursive_function_is_in_both_wings_once(void **state G_GNUC_UNUSED)
{
    assert_view(0, "butterfly", "function=walk", "role function calls inclusive",
                "caller main 2 700; caller walk 12 400; function walk 14 700; callee walk 12 400");
}

static void counters_that_were_not_counted_stay_empty(void **state G_GNUC_UNUSED)
{
    assert_view(0, "function-stats", "function=w*&composite=all",
                "function instructions_inclusive ipc_inclusive", "walk 2100 1.5; work - -");
    assert_view(
        0, "function-stats", "composite=branch_miss_rate", "",
        "the capture lacks the counters of branch_miss_rate; record with --pmc branch-misses,branches");
}

static void the_histogram_adds_threads_and_marks_outliers(void **state G_GNUC_UNUSED)
{
    assert_view(0, "function-histogram", "function=leaf", "from calls outlier",
                "16 999 0; 4096 1 1");
}

static void weight_is_copies_times_the_calls_of_containers(void **state G_GNUC_UNUSED)
{
    assert_view(0, "inlined-functions", "", "function copies container_calls weight size",
                "dot 4 15 60 45; .walk 3 14 42 40; .main 1 1 1 5");
}

static void small_frequent_functions_are_suggested_for_exclusion(void **state G_GNUC_UNUSED)
{
    assert_view(0, "exclusions", "", "function calls", "leaf 40060");
    assert_view(0, "affinities", "limit=1", "calls cores", "40015 75% on 0, 25% on 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recursion_counts_once_in_inclusive_time),
        cmocka_unit_test(the_tree_merges_cores_and_a_limit_keeps_its_heaviest),
        cmocka_unit_test(closed_rows_can_be_fetched_later),
        cmocka_unit_test(the_captured_call_leads_without_its_callers),
        cmocka_unit_test(a_recursive_function_is_in_both_wings_once),
        cmocka_unit_test(counters_that_were_not_counted_stay_empty),
        cmocka_unit_test(the_histogram_adds_threads_and_marks_outliers),
        cmocka_unit_test(weight_is_copies_times_the_calls_of_containers),
        cmocka_unit_test(small_frequent_functions_are_suggested_for_exclusion),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

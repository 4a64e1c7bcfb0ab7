/* The metric views, on a capture whose values follow a formula: too many to be read one by one as
 * a whole, and few enough in a part. */
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "analysis/query/view.h"
#include "store/write/event_lane.h"
#include "support/unit.h"

#define ORIGIN_NS 1000000
#define STEP_COUNT 2200000
#define PERIOD_NS 1000
#define SPIKE_STEP 1234567
#define SPIKE_NS 900
#define STALL_NS 30
#define POINT_COUNT 101

/* 100 to 199 ns in turn, but for one spike. */
static int64_t duration_of(int64_t step)
{
    return step == SPIKE_STEP ? SPIKE_NS : 100 + step % 100;
}

static int write_capture(void **state)
{
    g_autofree char *path = scratch_path();
    int file = open(path, O_RDWR);
    g_autoptr(Writer) writer = writer_new(file);
    writer_add_metadata(writer, "start", "%d", ORIGIN_NS);
    writer_add(writer, STREAM_PROCESSES, &(ProcessRow){.id = 1, .pid = 7, .is_title = 1});
    writer_add(writer, STREAM_THREADS, &(ThreadRow){.id = 1, .process_id = 1, .tid = 7});
    writer_add(writer, STREAM_SITES, &(SiteRow){.id = 1, .format = "Step"});
    writer_add(writer, STREAM_COUNTER_NAMES, &(CounterNameRow){1, 1, "Level"});
    writer_add(writer, STREAM_THREAD_STATES, &(ThreadStateRow){.span = {1, ORIGIN_NS, 1}});
    for (int i = 0; i < POINT_COUNT; i++)
        writer_add(writer, STREAM_COUNTERS, &(CounterRow){{1, ORIGIN_NS + i, 0}, i - 50});
    writer_add(writer, STREAM_COUNTERS, &(CounterRow){{1, ORIGIN_NS + POINT_COUNT, 0}, NAN});

    EventLane *lane = event_lane_new(writer, 1);
    for (int64_t step = 0; step < STEP_COUNT; step++) {
        int64_t start_ns = ORIGIN_NS + step * PERIOD_NS;
        event_lane_begin(lane, start_ns, step * STALL_NS, 1, 0, NULL);
        event_lane_end(lane, start_ns + duration_of(step), (step + 1) * STALL_NS, false);
    }
    event_lane_finish(lane, 0, 0);
    assert_true(writer_close(writer, NULL));
    close(file);
    *state = capture_open(path, NULL);
    return *state == NULL;
}

static int close_capture(void **state)
{
    capture_free(*state);
    return 0;
}

/* `query` is as in a URL. Returns NULL if the view fails. */
static Table *run(void **state, const char *view, const char *query)
{
    g_autoptr(GHashTable) options = g_uri_parse_params(query, -1, "&", G_URI_PARAMS_NONE, NULL);
    return view_run(view_find(view, NULL), *state, options, NULL, NULL);
}

static int64_t integer_at(const Table *table, int row, const char *key)
{
    Cell cell = table_cell(table, row, key);
    assert_int_not_equal(cell.type, CELL_NULL);
    return cell.type == CELL_REAL ? llround(cell.real) : cell.integer;
}

static int64_t sum_counts(const Table *table)
{
    int64_t sum = 0;
    for (int row = 0; row < table->row_count; row++)
        sum += integer_at(table, row, "count");
    return sum;
}

static void a_narrow_range_is_exact(void **state)
{
    g_autoptr(Table) stats = run(state, "metric-stats", "event=Step&to=999500ns&budget=189ns");
    assert_int_equal(stats->notes->len, 0);
    assert_int_equal(integer_at(stats, 0, "count"), 1000);
    assert_int_equal(integer_at(stats, 0, "min"), 100);
    assert_int_equal(integer_at(stats, 0, "median"), 149);
    assert_int_equal(integer_at(stats, 0, "p99"), 198);
    assert_int_equal(integer_at(stats, 0, "over_budget"), 100);

    g_autoptr(Table) bins = run(state, "metric-histogram", "event=Step&to=999500ns&bins=3");
    assert_int_equal(integer_at(bins, 1, "from"), 133);
    assert_int_equal(integer_at(bins, 1, "count"), 330);
    assert_int_equal(integer_at(bins, 2, "count"), 340);
}

static void execution_and_stall_split_the_duration(void **state)
{
    g_autoptr(Table) stall = run(state, "metric-stats", "event=Step&measure=stall");
    g_autoptr(Table) execution = run(state, "metric-stats", "event=Step&measure=execution");
    assert_int_equal(integer_at(stall, 0, "mean"), STALL_NS);
    assert_int_equal(integer_at(execution, 0, "max"), SPIKE_NS - STALL_NS);
}

static void percentiles_stay_close_past_the_values_that_are_kept(void **state)
{
    g_autoptr(Table) stats = run(state, "metric-stats", "event=Step&to=500ms");
    assert_int_equal(stats->notes->len, 1);
    assert_in_range(integer_at(stats, 0, "median"), 149, 150);
    assert_in_range(integer_at(stats, 0, "p95"), 194, 195);
}

static void totals_keep_the_count_and_the_spike(void **state)
{
    g_autoptr(Table) stats = run(state, "metric-stats", "event=Step");
    assert_non_null(g_strrstr(stats->notes->pdata[0], "Estimated"));
    assert_int_equal(integer_at(stats, 0, "count"), STEP_COUNT);
    assert_int_equal(integer_at(stats, 0, "max"), SPIKE_NS);
    assert_int_equal(integer_at(stats, 0, "start"), SPIKE_STEP * (int64_t)PERIOD_NS);

    g_autoptr(Table) bins = run(state, "metric-histogram", "event=Step");
    assert_int_equal(sum_counts(bins), STEP_COUNT);
    assert_int_equal(integer_at(bins, bins->row_count - 1, "count"), 1);
}

static void a_graph_from_totals_has_no_gap_and_one_spike(void **state)
{
    g_autoptr(Table) graph = run(state, "metric-graph", "event=Step&points=100");
    assert_int_equal(graph->row_count, 100);
    for (int row = 0; row < graph->row_count; row++) {
        assert_in_range(integer_at(graph, row, "count"), STEP_COUNT / 101, STEP_COUNT / 99);
        assert_int_equal(integer_at(graph, row, "max") == SPIKE_NS,
                         row == SPIKE_STEP * 100 / STEP_COUNT);
    }
}

static void a_counter_may_be_negative_and_skips_what_is_no_number(void **state)
{
    g_autoptr(Table) stats = run(state, "metric-stats", "counter=Level&budget=-10");
    assert_int_equal(integer_at(stats, 0, "count"), POINT_COUNT);
    assert_int_equal(integer_at(stats, 0, "min"), -50);
    assert_int_equal(integer_at(stats, 0, "median"), 0);
    assert_int_equal(integer_at(stats, 0, "over_budget"), 60);
    g_autoptr(Table) bins = run(state, "metric-histogram", "counter=Level");
    assert_int_equal(sum_counts(bins), POINT_COUNT);
}

static void bad_options_fail_and_an_unknown_name_says_why_it_is_empty(void **state)
{
    assert_null(run(state, "metric-stats", "event=Step&counter=Level"));
    assert_null(run(state, "metric-stats", "event=Step&budget=5"));
    assert_null(run(state, "metric-stats", "counter=Level&budget=5ms"));
    g_autoptr(Table) graph = run(state, "metric-graph", "counter=Other");
    assert_int_equal(graph->row_count, 0);
    assert_int_equal(graph->notes->len, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_narrow_range_is_exact),
        cmocka_unit_test(execution_and_stall_split_the_duration),
        cmocka_unit_test(percentiles_stay_close_past_the_values_that_are_kept),
        cmocka_unit_test(totals_keep_the_count_and_the_spike),
        cmocka_unit_test(a_graph_from_totals_has_no_gap_and_one_spike),
        cmocka_unit_test(a_counter_may_be_negative_and_skips_what_is_no_number),
        cmocka_unit_test(bad_options_fail_and_an_unknown_name_says_why_it_is_empty),
    };
    return cmocka_run_group_tests(tests, write_capture, close_capture);
}

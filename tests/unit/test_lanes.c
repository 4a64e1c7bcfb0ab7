/* Events on lanes that are not threads, and a link between two such lanes. In milliseconds:
 *
 *     Main      0 [ Frame                              ] 100
 *     Job 7            10 [ Load: 20 [ Parse ] 30 ] 40
 *     Hidden                          50 [ Load ] 60        in another process
 */
#include <fcntl.h>
#include <unistd.h>

#include "analysis/compare/compare.h"
#include "analysis/query/view.h"
#include "base/duration.h"
#include "sql/database.h"
#include "store/write/event_lane.h"
#include "store/write/trim.h"
#include "support/unit.h"

#define MAIN 1
#define JOB "1000000001"

enum {
    FRAME = 1,
    LOAD,
    PARSE
};

static int64_t at(int time_ms)
{
    return SECOND_NS + time_ms * MILLISECOND_NS;
}

static void add_event(Writer *writer, int64_t lane_id, int site, int from_ms, int to_ms, int inner)
{
    EventLane *lane = event_lane_new(writer, lane_id);
    event_lane_begin(lane, at(from_ms), 0, site, 0, NULL);
    if (inner) {
        event_lane_begin(lane, at(from_ms + 10), 0, inner, 0, NULL);
        event_lane_end(lane, at(to_ms - 10), 0, false);
    }
    event_lane_end(lane, at(to_ms), 0, false);
    event_lane_finish(lane, 0, 0);
}

static int write_capture(void **state)
{
    static const char *const sites[] = {"Frame", "Load", "Parse"};
    g_autofree char *path = scratch_path();
    int file = open(path, O_RDWR);
    g_autoptr(Writer) writer = writer_new(file);
    writer_add(writer, STREAM_PROCESSES, &(ProcessRow){.id = 1, .pid = 7, .is_title = 1});
    writer_add(writer, STREAM_PROCESSES, &(ProcessRow){.id = 2, .pid = 8});
    writer_add(writer, STREAM_THREADS,
               &(ThreadRow){.id = MAIN, .process_id = 1, .tid = 7, .name = "Main"});
    for (int id = FRAME; id <= PARSE; id++)
        writer_add(writer, STREAM_SITES, &(SiteRow){.id = id, .format = sites[id - 1]});
    int64_t job = writer_add_lane(writer, "fiber", "Job 7", 1, 0);
    add_event(writer, MAIN, FRAME, 0, 100, 0);
    add_event(writer, job, LOAD, 10, 40, PARSE);
    add_event(writer, writer_add_lane(writer, "fiber", "Hidden", 2, 0), LOAD, 50, 60, 0);
    writer_add(writer, STREAM_LINKS,
               &(LinkRow){{1, at(5), at(25) - at(5)}, .from_lane_id = MAIN, .to_lane_id = job});
    assert_true(writer_close(writer, NULL));
    close(file);
    *state = capture_open(path, NULL);
    return 0;
}

static int free_capture(void **state)
{
    capture_free(*state);
    return 0;
}

/* Compares the cells of `keys`, or of all columns, joined by spaces and semicolons. */
static void assert_rows(Table *table, const char *keys, const char *expected)
{
    assert_non_null(table);
    g_auto(GStrv) names = keys ? g_strsplit(keys, " ", 0) : NULL;
    int count = names ? (int)g_strv_length(names) : table->column_count;
    g_autoptr(GString) text = g_string_new(NULL);
    for (int row = 0; row < table->row_count; row++) {
        for (int i = 0; i < count; i++) {
            Cell cell = table_row(table, row)[names ? table_find_column(table, names[i]) : i];
            g_autofree char *word =
                cell.type == CELL_NULL ? g_strdup("-") : cell_format(cell, COLUMN_ANY);
            g_string_append_printf(text, "%s%c", word, i + 1 < count ? ' ' : ';');
        }
    }
    assert_string_equal(text->str, expected);
    table_free(table);
}

static void assert_query(Capture *capture, const char *sql, const char *expected)
{
    g_autoptr(Database) database = database_open(capture, NULL, NULL);
    assert_rows(database_query(database, sql, 100, NULL), NULL, expected);
}

static Table *view(Capture *capture, const char *name, const char *query)
{
    g_autoptr(GHashTable) options = g_uri_parse_params(query, -1, "&", 0, NULL);
    return view_run(view_find(name, NULL), capture, options, NULL, NULL);
}

static void sql_finds_events_by_their_lane_and_its_process(void **state)
{
    assert_query(*state, "SELECT * FROM lanes",
                 "1 thread Main 1 1;" JOB " fiber Job 7 1 -;1000000002 fiber Hidden 2 -;");
    assert_query(*state, "SELECT name, lane_id, thread_id, tid FROM events WHERE pid = 7",
                 "Frame 1 1 7;Load " JOB " - -;Parse " JOB " - -;");
    assert_query(*state, "SELECT name FROM events WHERE lane_id = " JOB, "Load;Parse;");
    assert_query(*state, "SELECT name FROM events WHERE thread_id = " JOB, "");
    assert_query(*state, "SELECT name, process_id FROM events WHERE process_id = 2", "Load 2;");
    assert_query(*state, "SELECT a.name FROM events a JOIN events b ON a.event_id = b.parent_id",
                 "Load;");
}

static void a_link_names_the_innermost_event_at_each_end(void **state)
{
    assert_query(
        *state,
        "SELECT a.name, b.name, to_time - from_time, to_lane_id FROM links "
        "JOIN events a ON a.event_id = from_event_id JOIN events b ON b.event_id = to_event_id",
        "Frame Parse 20000000 " JOB ";");
}

static void views_show_the_lanes_of_visible_processes(void **state)
{
    assert_rows(view(*state, "event-list", ""), "name thread",
                "Frame Main;Load Job 7;Parse Job 7;");
    assert_rows(view(*state, "event-list", "thread=Main"), "name", "Frame;");
    assert_rows(view(*state, "lanes", ""), "kind lane_id track rows",
                "process - - -;thread 1 - -;fiber " JOB " events 2;");
    assert_rows(view(*state, "timeline", "events=" JOB), "row count", "0 1;1 1;");
    assert_rows(view(*state, "element", "lane=" JOB "&start=20ms&id=3"), "role name thread visible",
                "element Parse Job 7 1;parent Load Job 7 1;");
}

static void search_finds_an_event_on_such_a_lane(void **state)
{
    assert_rows(view(*state, "search", "text=parse"), "name thread_id", "Parse " JOB ";");
}

static void a_comparison_puts_such_events_under_their_process(void **state)
{
    g_autoptr(GHashTable) options = options_new();
    g_autoptr(Comparison) comparison = comparison_new(options, NULL, NULL);
    for (Side side = SIDE_LEFT; side <= SIDE_RIGHT; side++)
        assert_true(comparison_add_run(comparison, side, *state, NULL, NULL));
    assert_rows(comparison_table(comparison, ASPECT_EVENTS), "name",
                "Unnamed process;Frame;Load;Parse;Unnamed process;Load;");
}

static void trimming_keeps_the_links_of_an_old_capture(G_GNUC_UNUSED void **state)
{
    g_autofree char *old_path = scratch_path(), *path = scratch_path();
    int old_file = open(old_path, O_RDWR), file = open(path, O_RDWR);
    g_autoptr(Writer) writer = writer_new(old_file);
    writer_add(writer, STREAM_GPU_QUEUES, &(GpuQueueRow){.id = 1, .process_id = 1});
    writer_add(writer, STREAM_GPU_QUEUES, &(GpuQueueRow){.id = 2, .process_id = 100});
    /* Enough for several chunks, of two processes whose chunks are never shared. */
    for (int i = 0; i < 50000; i++) {
        Span span = {1 + i % 2, at(i + 1), 1000};
        writer_add(writer, STREAM_GPU_WORK,
                   &(GpuWorkRow){{span, .id = i + 1}, MAIN, .latency_ns = 300});
        writer_add(writer, STREAM_FENCE_LINKS,
                   &(FenceLinkRow){{1, span_end_ns(&span), 5},
                                   .id = i + 1,
                                   .signal_work_id = i + 1,
                                   .signal_queue_id = span.lane,
                                   .wake_thread_id = MAIN});
    }
    assert_true(writer_close(writer, NULL));
    g_autoptr(Capture) old = capture_open(old_path, NULL);
    assert_true(capture_trim(old, at(0), at(40000) + 2000, file, NULL));
    close(old_file);
    close(file);
    g_autoptr(Capture) trimmed = capture_open(path, NULL);
    const char *sql = "SELECT kind, count(*), sum(to_time - from_time) FROM links GROUP BY 1";
    assert_query(old, sql, "fence 50000 250000;submit 50000 15000000;");
    assert_query(trimmed, sql, "fence 40000 200000;submit 40000 12000000;");
    assert_int_equal(capture_row_count(old, STREAM_LINKS), 100000);
    assert_int_equal(capture_row_count(trimmed, STREAM_FENCE_LINKS), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sql_finds_events_by_their_lane_and_its_process),
        cmocka_unit_test(a_link_names_the_innermost_event_at_each_end),
        cmocka_unit_test(views_show_the_lanes_of_visible_processes),
        cmocka_unit_test(search_finds_an_event_on_such_a_lane),
        cmocka_unit_test(a_comparison_puts_such_events_under_their_process),
        cmocka_unit_test(trimming_keeps_the_links_of_an_old_capture)};
    return cmocka_run_group_tests(tests, write_capture, free_capture);
}

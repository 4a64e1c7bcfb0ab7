/* The timeline's lanes, on a capture in which each core's work is known. On core 0 a thread of the
 * title takes turns with a busier one of a server. Core 1 runs another of the title's, but only in
 * the second half. Each run holds one event, which is named for its thread. Core 2 runs a crowd of
 * the title's threads in turn, with several events in each run. */
#include <fcntl.h>
#include <unistd.h>

#include "analysis/query/view.h"
#include "store/write/event_lane.h"
#include "support/unit.h"

#define TURN_NS INT64_C(1024)
#define TURN_COUNT 20480
#define LENGTH_NS (TURN_COUNT * TURN_NS)
#define CROWD_SIZE 1024
#define CROWD_DEPTH 8
#define PIXEL_NS (64 * TURN_NS)

enum {
    MAIN = 1,
    WORKER,
    SERVER,
    CROWD
};

static int64_t process_of(int64_t thread_id)
{
    return thread_id == SERVER ? 2 : 1;
}

static void add_run(Writer *writer, int64_t thread_id, Span run)
{
    writer_add(writer, STREAM_CORE_RUNS, &(CoreRunRow){run, thread_id, process_of(thread_id)});
    EventLane *lane = event_lane_new(writer, thread_id);
    event_lane_begin(lane, run.start_ns, 0, thread_id, 0, NULL);
    event_lane_end(lane, span_end_ns(&run), 0, false);
    event_lane_finish(lane, 0, 0);
}

static void add_crowd(Writer *writer)
{
    for (int64_t id = CROWD; id < CROWD + CROWD_SIZE; id++) {
        writer_add(writer, STREAM_THREADS, &(ThreadRow){.id = id, .process_id = 1, .tid = 6 + id});
        EventLane *lane = event_lane_new(writer, id);
        for (int64_t turn = id - CROWD; turn < TURN_COUNT; turn += CROWD_SIZE) {
            Span run = {2, turn * TURN_NS, TURN_NS / 2};
            writer_add(writer, STREAM_CORE_RUNS, &(CoreRunRow){run, id, 1});
            for (int depth = 0; depth < CROWD_DEPTH; depth++)
                event_lane_begin(lane, run.start_ns, 0, WORKER, 0, NULL);
            while (event_lane_end(lane, span_end_ns(&run), 0, false))
                continue;
        }
        event_lane_finish(lane, 0, 0);
    }
}

static int write_capture(void **state)
{
    g_autofree char *path = scratch_path();
    int file = open(path, O_RDWR);
    g_autoptr(Writer) writer = writer_new(file);
    writer_add(writer, STREAM_PROCESSES,
               &(ProcessRow){.id = 1, .pid = 7, .is_title = 1, .name = "game"});
    writer_add(writer, STREAM_PROCESSES, &(ProcessRow){.id = 2, .pid = 9, .name = "server"});
    for (int64_t id = 1; id <= 2; id++)
        writer_add(writer, STREAM_COUNTER_NAMES, &(CounterNameRow){id, id, "Level"});
    static const char *const names[] = {[MAIN] = "Main", [WORKER] = "Worker", [SERVER] = "Server"};
    EventLane *lanes[SERVER + 1];
    for (int64_t id = MAIN; id <= SERVER; id++) {
        writer_add(writer, STREAM_THREADS,
                   &(ThreadRow){.id = id, .process_id = process_of(id), .tid = 6 + id});
        writer_add(writer, STREAM_SITES, &(SiteRow){.id = id, .format = names[id]});
        lanes[id] = event_lane_new(writer, id);
    }
    for (int64_t time_ns = 0; time_ns < LENGTH_NS; time_ns += TURN_NS) {
        add_run(writer, MAIN, (Span){0, time_ns, TURN_NS / 4});
        add_run(writer, SERVER, (Span){0, time_ns + TURN_NS / 4, TURN_NS / 2});
        if (time_ns >= LENGTH_NS / 2)
            add_run(writer, WORKER, (Span){1, time_ns, TURN_NS / 2});
    }
    for (int64_t id = MAIN; id <= SERVER; id++)
        event_lane_finish(lanes[id], 0, 0);
    add_crowd(writer);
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

/* `query` is as in a URL. */
static Table *run(void **state, const char *view, const char *query)
{
    g_autoptr(GHashTable) options = g_uri_parse_params(query, -1, "&", G_URI_PARAMS_NONE, NULL);
    return view_run(view_find(view, NULL), *state, options, NULL, NULL);
}

/* A strip's boxes, as timeline/pack.h has them, must be merged ones that reach from `from_ns` to
 * the end with no gap of a pixel. */
static void assert_covers(const Table *strips, int row, int64_t from_ns)
{
    g_auto(GStrv) fields = g_strsplit(table_cell(strips, row, "boxes").text, ",", 0);
    int64_t start_ns = 0;
    int64_t end_ns = from_ns;
    for (char **box = fields; box[1]; box += 10) {
        start_ns += g_ascii_strtoll(box[0], NULL, 10);
        assert_in_range(start_ns, end_ns, end_ns + PIXEL_NS);
        end_ns = start_ns + g_ascii_strtoll(box[1], NULL, 10);
        assert_true(g_ascii_strtoll(box[2], NULL, 10) > 0);
    }
    assert_in_range(end_ns, LENGTH_NS - TURN_NS, LENGTH_NS);
}

static void runs_below_a_pixel_give_merged_events_on_their_own_core(void **state)
{
    g_autofree char *query = g_strdup_printf("core-events=0,1&resolution=%ldns", PIXEL_NS);
    g_autoptr(Table) strips = run(state, "timeline", query);
    assert_int_equal(strips->row_count, 2);
    for (int core = 0; core < 2; core++) {
        assert_int_equal(table_cell(strips, core, "lane").integer, core);
        assert_string_equal(strchr(table_cell(strips, core, "styles").text, ','),
                            core ? ",Worker\n" : ",Main\n");
        assert_covers(strips, core, core ? LENGTH_NS / 2 : 0);
    }
}

static void a_crowd_has_nameless_boxes_until_the_range_is_narrow(void **state)
{
    g_autofree char *query = g_strdup_printf("core-events=2&resolution=%ldns", PIXEL_NS / 16);
    g_autoptr(Table) whole = run(state, "timeline", query);
    assert_int_equal(whole->row_count, 1);
    assert_string_equal(strchr(table_cell(whole, 0, "styles").text, ','), ",\n");
    assert_covers(whole, 0, 0);

    g_autofree char *narrow = g_strdup_printf("%s&to=%ldns", query, 200 * TURN_NS);
    g_autoptr(Table) part = run(state, "timeline", narrow);
    assert_int_equal(part->row_count, CROWD_DEPTH);
    assert_string_equal(strchr(table_cell(part, 0, "styles").text, ','), ",Worker\n");
}

static void assert_counter_lanes(void **state, const char *query, const char *expected)
{
    g_autoptr(Table) lanes = run(state, "lanes", query);
    g_autoptr(GString) names = g_string_new(NULL);
    for (int row = 0; row < lanes->row_count; row++) {
        Cell process = table_cell(lanes, row, "process");
        if (g_str_equal(table_cell(lanes, row, "kind").text, "counter"))
            g_string_append_printf(names, "%s:%s;", table_cell(lanes, row, "name").text,
                                   process.type == CELL_TEXT ? process.text : "");
    }
    assert_string_equal(names->str, expected);
}

static void counters_carry_their_process_when_several_are_visible(void **state)
{
    assert_counter_lanes(state, "", "Level:;");
    assert_counter_lanes(state, "process=all", "Level:game (7);Level:server (9);");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_below_a_pixel_give_merged_events_on_their_own_core),
        cmocka_unit_test(a_crowd_has_nameless_boxes_until_the_range_is_narrow),
        cmocka_unit_test(counters_carry_their_process_when_several_are_visible),
    };
    return cmocka_run_group_tests(tests, write_capture, close_capture);
}

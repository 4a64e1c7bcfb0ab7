"""Coroutines, fibers, spans and flows: times are held to the title's own readings of the clock."""

import pytest

QUIET = ("--scope", "tree", "--sample-rate", "0", "--no-switch-stacks")
CLOCK_ERROR_NS = 5000
LOSSES = ("SELECT source, sum(count) AS count FROM losses "
          "WHERE source NOT IN ('stacks', 'cut stacks', 'scheduling', 'samples') GROUP BY source")


@pytest.fixture
def record(tickscope, build):
    program = build("moving_work.cpp", "-std=c++20", runtime=True)
    return lambda *case, options=QUIET: tickscope.record(*options, "--", program, *case)


def losses(capture):
    return {row["source"]: row["count"] for row in capture.query(LOSSES)}


def check_times(capture, least_count):
    """Each event that the title timed is there once, between the title's readings."""
    rows = capture.query("SELECT name, start, end_time, truncated FROM events")
    lines = [line.split(",") for line in capture.run.stdout.splitlines()]
    timed = {name: [int(time) for time in times] for name, *times in lines}
    found = [row for row in rows if row["name"] in timed]
    assert len(found) == len(timed) >= least_count
    for row in found:
        before, begun, ending, after = timed[row["name"]]
        assert not row["truncated"], row
        assert before - CLOCK_ERROR_NS <= row["start"] <= begun + CLOCK_ERROR_NS, row
        assert ending - CLOCK_ERROR_NS <= row["end_time"] <= after + CLOCK_ERROR_NS, row
    assert capture.value("""SELECT count(*) FROM (SELECT start, lag(end_time) OVER (
        PARTITION BY lane_id, depth ORDER BY start, end_time) AS earlier FROM events)
        WHERE start < earlier""") == 0


def lane_kinds(capture, pattern):
    return set(capture.column("SELECT kind FROM events JOIN lanes USING (lane_id) "
                              f"WHERE events.name GLOB '{pattern}'"))


def test_scoped_events_in_coroutines_end_in_any_order_and_on_any_thread(record):
    capture = record("coroutines")
    check_times(capture, 5100)
    assert losses(capture) == {}
    assert lane_kinds(capture, "Frame *") == lane_kinds(capture, "Update *") == {"thread"}
    assert set(capture.column("SELECT depth FROM events WHERE format = 'Frame %d'")) == {0}


def test_events_on_fibers_are_true_without_the_fiber_calls(record):
    capture = record("scoped_fibers")
    check_times(capture, 100)
    assert losses(capture) == {}
    assert lane_kinds(capture, "Mix *") == lane_kinds(capture, "Worker loop") == {"thread"}


def test_a_fiber_has_a_lane_with_its_events_and_its_runs(record):
    capture = record("announced", options=("--scope", "tree"))
    check_times(capture, 6)
    assert losses(capture) == {}
    assert [tuple(row.values()) for row in capture.query(
        "SELECT lanes.name, events.name AS event, depth FROM events JOIN lanes USING (lane_id) "
        "WHERE kind = 'fiber' ORDER BY start")] == [
            (f"Loader {n}", event, depth) for n in range(3)
            for depth, event in enumerate([f"Load {n}", "Decode"])]
    assert capture.column("SELECT threads.name FROM fiber_runs JOIN threads USING (thread_id) "
                          "ORDER BY fiber_runs.start") == ["First", "Second"] * 3


def test_spans_and_flows_cross_threads(record):
    capture = record("spans_and_flows")
    check_times(capture, 200)
    assert losses(capture) == {}
    assert capture.value("SELECT count(*) FROM lanes WHERE kind = 'async'") == 2
    assert capture.column("SELECT DISTINCT color FROM events WHERE name GLOB 'Download *'") == [
        0xFF102030]
    assert capture.column(
        "SELECT a.name || '>' || b.name FROM links JOIN events a ON a.event_id = from_event_id "
        "JOIN events b ON b.event_id = to_event_id WHERE kind = 'flow' ORDER BY from_time") == [
            f"Submit {n}>Run {n}" for n in range(200)]


def test_an_open_event_takes_arguments_a_name_and_a_colour(record):
    capture = record("amendments")
    assert capture.query("SELECT name, color FROM events ORDER BY start") == [
        {"name": "Renamed", "color": 7}, {"name": "Load map", "color": 0xFF00FF00}]
    assert {tuple(row.values()) for row in capture.query(
        "SELECT name, key, value FROM event_arguments JOIN events USING (event_id)")} == {
            ("Load map", "bytes", -5000000000), ("Load map", "ratio", 0.25),
            ("Load map", "path", '<b>100%s</b> "café"'), ("Load map", "digits", "007"),
            ("Renamed", "part", "abc")}
    assert [tuple(row.values()) for row in capture.query(
        "SELECT name, level FROM markers ORDER BY time")] == [
            ("Plain", None), ("Starting 1", 0), ("No %s here", 4)]


def test_ids_that_do_not_pair_are_counted_and_named(record):
    capture = record("misuse")
    check_times(capture, 1)
    assert losses(capture) == dict.fromkeys(
        [f"{noun} {fault}" for noun in ("span", "flow")
         for fault in ("ended twice", "never begun", "never ended")] +
        ["fiber never entered", "unmatched end"], 1)
    assert capture.column("SELECT name FROM events WHERE truncated") == ["Endless"]
    warnings = "\n".join(row["text"] for row in capture.report("warnings"))
    for words in ["span 41 ", "span 42 ", "span 43 ", "flow 51 ", "flow 52 ", "flow 53 ",
                  "tickscope_fiber_enter"]:
        assert words in warnings


def test_lanes_are_reused(record):
    capture = record("multitude", 20000)
    assert capture.column("SELECT count(*) FROM events GROUP BY name") == [20000, 20000]
    assert capture.value("SELECT count(DISTINCT fiber) FROM fiber_runs") == 20000
    assert capture.value("SELECT count(*) FROM lanes WHERE kind != 'thread'") <= 40

"""Coroutines, fibers, spans and flows: times are held to the title's own readings of the clock."""

import pytest

from harness import need_access

pytestmark = pytest.mark.heavy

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


@pytest.mark.parametrize("case", ["scoped_fibers", "bare_fibers"])
def test_events_on_fibers_are_true_without_the_fiber_calls(record, case):
    capture = record(case)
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


def test_samples_and_waits_in_a_fiber_belong_to_it(record):
    need_access("perf")
    capture = record("announced", options=("--scope", "tree"))
    assert set(capture.column(
        "SELECT kind FROM samples JOIN lanes USING (lane_id) WHERE stack_id IN "
        "(SELECT stack_id FROM stack_frames WHERE function = 'burn_in_fiber')")) == {"fiber"}
    assert "burn_in_fiber" in [row["function"]
                               for row in capture.report("functions", "--event", "Decode")]
    assert set(capture.column(
        "SELECT lanes.name FROM thread_states JOIN lanes USING (lane_id) "
        "WHERE reason = 'sleep' AND kind = 'fiber'")) == {f"Loader {n}" for n in range(3)}
    # It burns 10 ms, is suspended for a sleep of 5 ms, and sleeps for 3 ms itself.
    for row in capture.query("SELECT execution, stall FROM events WHERE name = 'Decode'"):
        assert row["execution"] >= 9e6 and row["stall"] >= 7.5e6


def test_arguments_and_logs_are_shown_and_found(record):
    capture = record("amendments")
    [found] = capture.report("search", "--text", "BYTES=-5000")
    assert found["name"] == "Load map"
    rows = capture.report("element", "--lane", found["thread_id"], "--id", found["event_id"],
                          "--start", f"{found['start']}ns")
    assert [(row["name"], row["text"]) for row in rows if row["role"] == "argument"] == [
        ("bytes", "-5000000000"), ("ratio", "0.25"), ("path", '<b>100%s</b> "café"'),
        ("digits", "007")]
    assert [(row["severity"], row["text"]) for row in capture.report("logs")] == [
        ("trace", "Starting 1"), ("error", "No %s here")]
    assert [row["level"] for row in capture.report("logs", "--level", "warning")] == [4]


def test_a_flow_leads_to_both_of_its_events(record):
    capture = record("queued_job")
    [flow] = capture.report("flows")
    assert (flow["from"], flow["to"], flow["to_lane"]) == ("Frame 0", "Physics", "Job fiber")
    assert flow["latency"] >= 30e6
    rows = capture.report("element", "--kind", "flow", "--lane", flow["process_id"],
                          "--start", f"{flow['start']}ns", "--id", flow["latency"])
    assert [(row["role"], row["name"]) for row in rows] == [
        ("element", "Flow 1"), ("source", "Frame 0"), ("target", "Physics")]


def test_explain_goes_through_the_queue_into_the_job(record):
    need_access("bpf")
    capture = record("queued_job", options=("--scope", "tree"))
    rows = capture.report("explain", "--event", "Frame 0")
    [queued] = [row for row in rows if row["kind"] == "queue"]
    assert queued["what"].startswith("Physics stood in the queue for")
    assert queued["duration"] >= 15e6
    assert any("in Bake" in row["what"] for row in rows)
    assert any(row["what"].startswith("running Physics") for row in rows)


def test_explain_follows_a_fiber_from_thread_to_thread(record):
    need_access("perf")
    capture = record("announced", options=("--scope", "tree"))
    rows = capture.report("explain", "--event", "Load 1")
    assert any(row["what"].startswith("running Decode") and row["thread"] == "First"
               for row in rows)
    assert any(row["what"] == "suspended in Decode, until resumed by Second" for row in rows)
    assert any(row["what"].startswith("waiting in Decode") and row["thread"] == "Second"
               for row in rows)

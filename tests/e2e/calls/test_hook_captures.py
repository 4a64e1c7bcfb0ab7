"""What summaries, callgraphs, tracked functions, brackets and counters hold."""

import json
import os
import signal
import socket
import time
from pathlib import Path

import pytest

import harness
import machine
from call_reader import call_counts, call_paths, flows_program
from hook_tools import tell

pytestmark = pytest.mark.heavy

FRAMES = ["frame", "leaves", "leaf", "nap", "worker", "job"]
TRACK_SERVER = [word for name in ("main", "serve", "wait_for_line", "frame", "worker", "job")
                for word in ("--track", name)]
LOST = "SELECT coalesce(sum(count), 0) FROM losses WHERE source = 'calls'"


@pytest.fixture
def title(build):
    return build("hook_frames.c", f"-I{harness.ROOT}/src", runtime=True)


def paths_of_frame(number):
    """Both `main` and the worker were already running."""
    return {"main frame": 1, "main frame leaves": 1, "main frame leaves leaf": number, "worker": 0,
            "worker job": 1, "worker job leaves": 1, "worker job leaves leaf": 3}


def test_a_summary_has_each_calls_time_and_takes_the_hooks_cost_off(tickscope, title):
    capture = tickscope.record("--type", "summary", "--", title, "frames")
    own_ns = [end - start for start, end in json.loads(capture.run.stdout)]
    (nap,) = capture.query("SELECT * FROM call_paths WHERE function = 'nap'")
    assert 300e6 <= nap["raw_inclusive"] <= own_ns[14]
    assert nap["longest"] == nap["raw_inclusive"] == nap["raw_exclusive"]

    cost_ns, inner_ns = (capture.value(f"SELECT value / 1e3 FROM metadata WHERE key = '{key}'")
                         for key in ("hook_cost_ps", "hook_inner_cost_ps"))
    assert 0 < inner_ns < cost_ns
    assert nap["raw_inclusive"] - nap["inclusive"] == pytest.approx(inner_ns, abs=1)
    for node in capture.query("SELECT *, (SELECT total(inclusive) FROM call_paths "
                              "WHERE parent_id = p.path_id) AS callees FROM call_paths p"):
        assert node["inclusive"] == pytest.approx(node["exclusive"] + node["callees"], abs=10)
    assert set(capture.column("SELECT cpu FROM function_stats")) <= os.sched_getaffinity(0)

    bars = capture.report("function-histogram", "--function", "frame")
    assert sum(bar["calls"] for bar in bars) == 21


def test_findings_do_not_take_the_hooks_for_the_titles_own_work(tickscope, build):
    def findings(*words):
        capture = tickscope.record(*words)
        return " ".join(row["text"] for row in capture.report("findings"))

    harness.need_access("perf")
    busy = ("--", flows_program(build), 18, "paths")
    assert "hooks' own time" in findings("--type", "summary", "--sample-rate", 10000, *busy)
    assert "hooks" not in findings("--sample-rate", 10000, *busy)
    assert "ld-linux" not in findings("--type", "summary", "--", "sleep", "0.002").partition(
        "At the longest")[2]


def test_recursion_counts_once_in_inclusive_time(tickscope, build):
    program = flows_program(build)
    capture = tickscope.record("--type", "summary", "--", program, 10, "paths")
    inclusive = {row["function"]: row["ns"] for row in capture.query(
        "SELECT function, sum(inclusive) AS ns FROM function_stats GROUP BY 1")}
    assert inclusive["go_right"] < inclusive["go_left"] <= inclusive["case_paths"]


def test_a_callgraph_has_the_slow_call_and_what_ran_beside_it(tickscope, title):
    capture = tickscope.record("--function", "frame", "--slower-than", "290ms", "--",
                               title, "frames")
    (call,) = capture.query("SELECT * FROM calls WHERE function = 'frame'")
    # On a machine that stalls, an earlier frame may be the first slow one.
    ((number, (start_ns, end_ns)),) = [
        (number, span) for number, span in enumerate(json.loads(capture.run.stdout), 1)
        if span[0] <= call["start"] + call["duration"] // 2 <= span[1]]
    assert number <= 15 and 290e6 <= call["duration"] <= end_ns - start_ns + 1000
    assert call_paths(capture, *FRAMES) == paths_of_frame(number) | (
        {"main frame nap": 1} if number == 15 else {})

    rows = capture.query("SELECT function, depth, truncated, count(*) AS calls FROM calls "
                         "WHERE function != 'nap' GROUP BY 1, 2, 3")
    assert {tuple(row.values()) for row in rows} == {
        ("main", 0, 1, 1), ("frame", 1, 0, 1), ("leaves", 2, 0, 2), ("leaf", 3, 0, number + 3),
        ("worker", 0, 1, 1), ("job", 1, 0, 1)}


@pytest.mark.parametrize("kind, environment", [("callgraph", {}), ("summary", {}),
                                               ("callgraph", {"LONG_FRAME": "1"})])
def test_a_title_discards_frames_until_it_keeps_one(tickscope, title, kind, environment):
    capture = tickscope.record("--type", kind, "--on-begin-capture", "--", title, kind,
                               env=os.environ | environment)
    assert capture.run.stdout == "0\n"
    assert call_paths(capture, *FRAMES) == paths_of_frame(50)
    leaves = capture.value("SELECT count(*) FROM calls WHERE function = 'leaf'")
    assert leaves == {"callgraph": 53, "summary": 0}[kind]


@pytest.mark.parametrize("options", [("--type", "summary"), ("--function", "frame"),
                                     TRACK_SERVER])
def test_calls_open_before_an_attach_are_callers_until_they_end(tickscope, title, options):
    server = tickscope.spawn(title, "serve")
    assert server.stdout.readline() == "ready\n"
    capture = harness.Capture(tickscope, tickscope.new_path())
    control, recorders_end = socket.socketpair()
    recorder = tickscope.spawn(harness.TOOL, "record", "--scope", "tree", "-o", capture.path,
                               *options, "--control-fd", recorders_end.fileno(),
                               "--pid", server.pid, pass_fds=[recorders_end.fileno()])
    recorders_end.close()
    assert control.recv(1) == b"R"
    assert tell(server, "") == "idle\n"
    returned_ns = time.monotonic_ns()
    assert tell(server, "") == "idle\n"
    control.shutdown(socket.SHUT_WR)
    assert recorder.wait(harness.PATIENCE_S) == 0

    if "--track" in options:
        calls = {row["function"]: row for row in capture.query("SELECT * FROM calls")}
        assert {name: (row["depth"], row["truncated"]) for name, row in calls.items()} == {
            "main": (0, 1), "serve": (1, 1), "wait_for_line": (2, 1), "frame": (2, 0),
            "worker": (0, 1), "job": (1, 0)}
        assert calls["wait_for_line"]["start"] + calls["wait_for_line"]["duration"] < returned_ns
    else:
        assert call_paths(capture, *FRAMES, "wait_for_line") == {
            path.replace("main", "main serve"): calls for path, calls in paths_of_frame(2).items()}


def test_brackets_nest_among_the_titles_own_events(tickscope, title):
    capture = tickscope.record("--bracket", "bracketed", "--bracket", "leaf", "--track", "leaf",
                               "--bracket", "*_event", "--", title, "events")
    rows = capture.query("SELECT name, source, depth, truncated, count(*) FROM events "
                         "WHERE tid = pid GROUP BY 1, 2, 3, 4")
    assert {tuple(row.values()) for row in rows} == {
        ("outer", "api", 0, 0, 2000), ("bracketed", "bracket", 1, 0, 2000),
        ("inner", "api", 2, 0, 2000), ("leaf", "bracket", 3, 0, 2000),
        # An event and a bracket that cross are cut where they do.
        ("opens_event", "bracket", 0, 0, 1), ("crossing 7", "api", 1, 1, 1),
        ("crossing 7", "api", 0, 0, 1), ("closes_event", "bracket", 1, 1, 1),
        ("closes_event", "bracket", 0, 0, 1)}
    assert capture.query("SELECT function, depth, count(*) AS calls FROM calls GROUP BY 1, 2") == [
        {"function": "leaf", "depth": 0, "calls": 2003}]


@pytest.mark.parametrize("options", [("--type", "summary"), ("--function", "main")])
def test_page_faults_are_counted_for_each_function(tickscope, title, options):
    harness.need_access("perf")
    capture = tickscope.record(*options, "--pmc", "page-faults,task-clock", "--", title, "faults")
    rows = capture.query("SELECT * FROM function_counters WHERE counter = 'page-faults'")
    assert [row["exclusive"] for row in rows if row["function"] == "touch_pages"] == [300, 300]
    assert {row["exclusive"] for row in rows if row["function"] == "leaf"} == {0}
    for row in rows:
        if row["function"] == "fault":
            assert 300 <= row["inclusive"] == 300 + row["exclusive"] < 310
    assert capture.value("SELECT min(exclusive) FROM function_counters "
                         "WHERE counter = 'task-clock' AND function = 'touch_pages'") > 0


def test_a_counter_whose_descriptor_is_reused_reads_nothing_and_shows_nothing(tickscope, title):
    harness.need_access("perf")
    capture = tickscope.record("--type", "summary", "--pmc", "page-faults", "--",
                               title, "descriptors")
    assert capture.run.stdout == '"whole"\n'
    assert "counters are missing" in capture.run.stderr
    assert capture.query("SELECT * FROM function_counters") == []


@pytest.mark.parametrize("names, words", [("no-such-counter", "no counter named"),
                                          ("page-faults,page-faults", "twice"),
                                          (",".join(["cycles"] * 17), "from 1 to 16")])
def test_bad_counters_are_refused_before_the_title_runs(tickscope, title, names, words):
    run = tickscope.record("--type", "summary", "--pmc", names, "--", title, "frames",
                           status=125).run
    assert words in run.stderr and run.stdout == ""


@pytest.mark.skipif(not machine.has_hardware_counters(), reason="needs hardware counters")
def test_hardware_counters_count(tickscope, title):
    capture = tickscope.record("--type", "summary", "--pmc", "instructions", "--", title, "faults")
    assert capture.value("SELECT sum(exclusive) FROM function_counters "
                         "WHERE function = 'touch_pages'") >= 600


@pytest.mark.skipif(machine.has_hardware_counters(), reason="needs a machine without counters")
def test_hardware_counters_are_refused_where_there_are_none(tickscope, title):
    harness.need_access("perf")
    capture = tickscope.record("--type", "summary", "--pmc", "instructions", "--", title, "faults",
                               status=125)
    assert "this machine has none" in capture.run.stderr


@pytest.mark.parametrize("access", ["bpf", "perf"])
def test_stacks_pass_through_hooked_calls_and_show_no_stub(tickscope, title, access):
    harness.need_access(access)
    capture = tickscope.record("--type", "summary", "--access", access, "--sample-rate", 4000, "--",
                               title, "churn")
    stacks = """SELECT (SELECT group_concat(function, ' ') FROM (SELECT function FROM stack_frames f
                    WHERE f.stack_id = s.stack_id AND module = 'hook_frames' AND NOT inlined
                    ORDER BY depth DESC)) AS path, count(*) AS count FROM {} s GROUP BY 1"""
    samples = {row["path"]: row["count"] for row in capture.query(stacks.format("samples"))}
    whole = {"_start main churn leaves leaf", "_start main churn leaves"}
    assert not [path for path in samples if path and path.startswith(("leaf", "leaves"))]
    assert sum(samples.get(path, 0) for path in whole) > 100
    assert capture.query("SELECT * FROM stack_frames WHERE module LIKE '%probe%' AND stack_id IN "
                         "(SELECT stack_id FROM stack_frames WHERE function = 'churn')") == []
    if access == "bpf":
        assert "_start main churn nap" in capture.column(stacks.format("thread_states"))


def test_a_later_capture_unwinds_calls_that_were_hooked_when_they_began(tickscope, title):
    harness.need_access("bpf")
    recorder, capture = tickscope.start_recording("--type", "summary", "--", title, "serve")
    assert recorder.stdout.readline() == "ready\n"
    recorder.send_signal(signal.SIGINT)
    assert any("waiting for" in line for line in recorder.stderr)
    later = tickscope.record("--duration", "20ms", "--pid", child_of(recorder))
    assert later.column("SELECT function FROM stack_frames WHERE module NOT LIKE 'libc.%' AND "
                        "stack_id IN (SELECT stack_id FROM thread_states WHERE tid = pid) "
                        "ORDER BY depth") == ["wait_for_line", "serve", "main", "_start"]
    recorder.stdin.close()


def child_of(recorder):
    return int(Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text())


def start_flood(tickscope, title, *options):
    capture = harness.Capture(tickscope, tickscope.new_path())
    recorder = tickscope.spawn(harness.TOOL, "record", "--scope", "tree", "-o", capture.path,
                               *options, "--", title, "flood")
    assert recorder.stdout.readline() == "ready\n"
    return recorder, capture


def ask_for_flood(recorder):
    recorder.stdin.write("go\n")
    recorder.stdin.flush()


def test_a_timing_capture_drops_and_counts_while_its_recorder_is_stopped(tickscope, title):
    recorder, capture = start_flood(tickscope, title, "--track", "leaf")
    recorder.send_signal(signal.SIGSTOP)
    ask_for_flood(recorder)
    assert recorder.stdout.readline() == "ready\n"
    recorder.send_signal(signal.SIGCONT)
    recorder.communicate()
    lost = capture.value(LOST)
    assert lost > 0 and lost + capture.value("SELECT count(*) FROM calls") == 10**6 + 3


def test_a_callgraph_waits_for_its_recorder_and_charges_that_to_nobody(tickscope, title):
    recorder, capture = start_flood(tickscope, title, "--function", "main")
    recorder.send_signal(signal.SIGSTOP)
    ask_for_flood(recorder)
    status = Path(f"/proc/{child_of(recorder)}/status")
    all_rings_kb = 4 + 16 + 64 + 256 + 1024 + 3900
    harness.wait_until(lambda: int(status.read_text().split("RssShmem:")[1].split()[0])
                       > all_rings_kb, "the largest ring to fill")
    time.sleep(0.3)
    recorder.send_signal(signal.SIGCONT)
    recorder.communicate()
    assert call_counts(capture)["leaf"] == 10**6 + 3 and capture.value(LOST) == 0
    wall_ns = capture.value("SELECT sum(duration) FROM calls WHERE function = 'leaves'")
    charged_ns = capture.value("SELECT sum(raw_inclusive) FROM call_paths "
                               "WHERE function = 'leaves'")
    assert charged_ns <= wall_ns - 0.199e9


def test_a_title_that_waits_for_its_recorder_goes_on_when_that_is_killed(tickscope, title):
    recorder, _ = start_flood(tickscope, title, "--function", "main")
    recorder.send_signal(signal.SIGSTOP)
    ask_for_flood(recorder)
    recorder.kill()
    assert recorder.stdout.readline() == "ready\n"
    recorder.stdin.close()
    assert recorder.stdout.read() == ""


@pytest.mark.parametrize("options", [("--type", "summary"), ("--function", "main")])
def test_overwritten_shared_memory_cannot_harm_the_recorder(tickscope, title, options):
    capture = tickscope.record(*options, "--", title, "scribble")
    assert "overwrote the memory that holds its calls" in capture.run.stderr
    assert capture.value("SELECT count(*) FROM call_paths WHERE calls > 1000") == 0

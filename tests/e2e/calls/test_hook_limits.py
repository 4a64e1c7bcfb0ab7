"""The probe in titles with little memory, a sandbox or many threads; and a failing recorder."""

import re
import signal
import subprocess
from pathlib import Path

import pytest

import harness
from hook_tools import calls_of, plain_output, tell

pytestmark = pytest.mark.heavy

SUMMARY = ("--type", "summary", "--access", "none")
CALLGRAPH = ("--function", "main", "--access", "none")
KINDS = {"summary": SUMMARY, "callgraph": CALLGRAPH, "track": ("--track", "leaf"),
         "pmc": (*SUMMARY, "--pmc", "page-faults")}
GROWN_DEPTH = 16  # of more paths than fit the memory that the probe maps at first


@pytest.fixture
def program(build):
    return build("hook_limits.c")


@pytest.fixture
def title(tickscope, program):
    process = tickscope.spawn(program)
    tell(process, "work 1")
    return process


def megabytes(pid, key="VmSize"):
    return int(re.search(rf"{key}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def finish(recorder):
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait(harness.PATIENCE_S) == 0


def losses(capture):
    rows = capture.query("SELECT source, sum(count) AS count FROM losses "
                         "WHERE source LIKE '%calls%' GROUP BY 1")
    return {row["source"]: row["count"] for row in rows}


def leaf_calls(capture):
    return (calls_of(capture).get("leaf")
            or capture.value("SELECT count(*) FROM calls WHERE function = 'leaf'"))


def callers(capture):
    rows = capture.query("SELECT p.function AS caller, c.function, sum(c.calls) AS calls "
                         "FROM call_paths c JOIN call_paths p ON p.path_id = c.parent_id "
                         "WHERE c.function IN ('left', 'right') GROUP BY 1, 2")
    return {(row["caller"], row["function"]): row["calls"] for row in rows}


def callers_in_paths(depth):
    """Each call but the deepest calls both functions, and the first is of `left`."""
    half = 2 ** (depth - 1)
    return {("obey", "left"): 1, ("left", "left"): half, ("left", "right"): half,
            ("right", "left"): half - 1, ("right", "right"): half - 1}


def launch(tickscope, program, *options):
    """Returns once the title obeys, which is before a listening capture has a file."""
    capture = harness.Capture(tickscope, tickscope.new_path())
    recorder = tickscope.spawn(harness.TOOL, "record", "--scope", "tree", "-o", capture.path,
                               *options, "--", program)
    assert tell(recorder, "work 0") == "0\n"
    return recorder, capture


def test_captures_share_one_small_mapping(tickscope, title):
    before = megabytes(title.pid)
    for options in (SUMMARY, ("--track", "leaf"), SUMMARY):
        recorder, capture = tickscope.start_recording(*options, "--pid", title.pid)
        tell(title, "work 7")
        finish(recorder)
        assert leaf_calls(capture) == 7
        assert megabytes(title.pid) - before <= 64


def test_memory_grows_with_use_and_is_given_back(tickscope, title):
    before = megabytes(title.pid)
    for depth in (GROWN_DEPTH, 1):
        recorder, capture = tickscope.start_recording(*SUMMARY, "--pid", title.pid)
        count = int(tell(title, f"paths {depth}"))
        finish(recorder)
        assert capture.value("SELECT count(*) FROM call_paths WHERE calls = 1 AND "
                             "function IN ('left', 'right')") == count
        assert megabytes(title.pid) - before <= 64


@pytest.mark.parametrize("options", [SUMMARY, CALLGRAPH], ids=["summary", "callgraph"])
def test_recursion_is_folded_in_a_large_tree_and_keeps_callers_and_times(tickscope, program,
                                                                         options):
    capture = tickscope.record(*options, "--", program, "paths 19", "work 3", input="")
    assert callers(capture) == callers_in_paths(19)
    assert capture.value("SELECT count(*) FROM call_paths") < 2**18 + 1000
    assert "room" not in capture.run.stderr
    times = {row["function"]: row for row in capture.query(
        "SELECT function, sum(raw_inclusive) AS whole, sum(raw_exclusive) AS own "
        "FROM function_stats GROUP BY 1")}
    left, right = times["left"], times["right"]
    assert left["whole"] == pytest.approx(left["own"] + right["own"], rel=0.01)
    assert right["own"] < right["whole"] <= left["whole"] <= times["obey"]["whole"]
    longest = capture.value("SELECT max(longest) FROM call_paths WHERE function = 'left'")
    assert left["whole"] == pytest.approx(longest, rel=0.01)
    bars = capture.report("function-histogram", "--function", "right")
    assert sum(bar["calls"] for bar in bars) == 2**19 - 1


def test_growth_leaves_the_title_the_rest_of_its_address_space(tickscope, program):
    commands = ("limit 30", f"paths {GROWN_DEPTH}", "allocate 29")
    capture = tickscope.record(*SUMMARY, "--", program, *commands, input="")
    assert capture.run.stdout == plain_output(program, *commands)
    assert "near its limit of address space" in capture.run.stderr
    calls = calls_of(capture)
    assert calls["left"] + calls["right"] == 2 ** (GROWN_DEPTH + 1) - 1
    assert callers(capture) == callers_in_paths(GROWN_DEPTH)


def test_a_title_with_little_address_space_left_is_refused(tickscope, title):
    tell(title, "limit 80")
    refused = tickscope.record(*SUMMARY, "--duration", "1ms", "--pid", title.pid, status=125)
    assert "over half of what its limit leaves" in refused.run.stderr
    assert tell(title, "allocate 64") == "64\n"


def test_mlockall_fills_the_titles_memory_and_little_more(tickscope, title):
    harness.need_root("to lock memory without limit")
    recorder, _ = tickscope.start_recording(*SUMMARY, "--pid", title.pid)
    assert tell(title, "lock") == "1\n"
    finish(recorder)
    assert tell(title, "lock") == "1\n"
    assert megabytes(title.pid, "VmRSS") < 80


@pytest.mark.parametrize("kind, way", [("summary", "instruction"), ("callgraph", "instruction"),
                                       ("track", "instruction"), ("pmc", "prctl"),
                                       ("pmc", "syscall")])
@pytest.mark.parametrize("commands, count", [(("{} 0", "work 20000", "jump 300"), 20000),
                                             (("{} 1", "threads 3"), 3)])
def test_a_late_seccomp_filter_kills_nothing(tickscope, program, kind, way, commands, count):
    if kind == "pmc":
        harness.need_access("perf")
    commands = [command.format(way) for command in commands]
    capture = tickscope.record(*KINDS[kind], "--", program, *commands, input="")
    assert capture.run.stdout == plain_output(program, *commands)
    assert leaf_calls(capture) == count and not losses(capture)
    assert ("installed a seccomp filter" in capture.run.stderr) == (kind == "pmc")


@pytest.mark.parametrize("way", ["prctl", "instruction"])
def test_a_sandboxed_title_waits_for_room_for_its_allocations_unharmed(tickscope, title, way):
    def injector_round_count():
        return sum(int(re.search(r"\nvoluntary_ctxt_switches:\s*(\d+)", path.read_text())[1])
                   for path in Path(f"/proc/{recorder.pid}/task").glob("*/status")
                   if "\ttickscope\n" in path.read_text() and path.parent.name != str(recorder.pid))

    recorder, _ = tickscope.start_recording("--memory", "--pid", title.pid)
    assert tell(title, f"{way} 1") == "0\n"
    start = injector_round_count()
    harness.wait_until(lambda: injector_round_count() > start + 3, "a look at the title")
    recorder.send_signal(signal.SIGSTOP)
    assert tell(title, "churn 1000000") == "1000000\n"
    recorder.send_signal(signal.SIGCONT)
    finish(recorder)


def test_a_sandboxed_title_maps_no_more_and_loses_only_paths(tickscope, program):
    capture = tickscope.record(*SUMMARY, "--", program, "instruction 0", f"paths {GROWN_DEPTH}",
                               input="")
    calls = calls_of(capture)
    assert calls["left"] + calls["right"] == int(capture.run.stdout.split()[1])
    assert "seccomp filter might have killed it" in capture.run.stderr


def test_a_title_that_was_sandboxed_meanwhile_outlives_the_capture(tickscope, title):
    recorder, _ = tickscope.start_recording(*SUMMARY, "--pid", title.pid)
    tell(title, f"paths {GROWN_DEPTH}")
    tell(title, "instruction 0")
    finish(recorder)
    assert tell(title, "work 2") == "2\n"


@pytest.mark.parametrize("kind", ["summary", "track"])
def test_strict_mode_forbids_the_clock_and_is_named(tickscope, program, kind):
    commands = ("strict 1", "work 2", "strict 0", "work 5")
    capture = tickscope.record(*KINDS[kind], "--", program, *commands, input="")
    assert capture.run.stdout == plain_output(program, *commands)
    assert leaf_calls(capture) == 2
    assert losses(capture).keys() == {"calls without a clock"}
    assert losses(capture)["calls without a clock"] >= 5


def test_a_stopped_recorder_holds_a_callgraph_up_once(tickscope, program):
    recorder, capture = launch(tickscope, program, *CALLGRAPH)
    recorder.send_signal(signal.SIGSTOP)
    harness.wait_until(lambda: "(stopped)" in Path(f"/proc/{recorder.pid}/status").read_text(),
                       "the recorder to stop")
    waits_ms = [int(tell(recorder, "timed 300000")) for _ in range(3)]
    recorder.send_signal(signal.SIGCONT)
    recorder.communicate("", harness.PATIENCE_S)
    assert waits_ms[0] < 2000 and max(waits_ms[1:]) < 1000
    calls = calls_of(capture)
    recorded = sum(calls[name] for name in ("obey", "timed", "work", "leaf"))
    assert recorded + losses(capture)["calls"] == 2 + 3 * 300003


@pytest.mark.parametrize("options", [SUMMARY, CALLGRAPH], ids=["summary", "callgraph"])
def test_a_killed_recorder_leaves_the_calls_so_far(tickscope, program, options):
    recorder, capture = launch(tickscope, program, *options)

    def stored_count():
        sql = "SELECT sum(calls) FROM function_stats WHERE function = 'leaf'"
        return tickscope.run("query", capture.path, sql, "--format", "csv", status=None).stdout

    for total in (100, 200):
        tell(recorder, "work 100")
        harness.wait_until(lambda total=total: str(total) in stored_count(), "the calls on disk")
    recorder.kill()
    assert calls_of(capture)["leaf"] == 200
    assert capture.value("SELECT sum(inclusive) FROM function_stats WHERE function = 'main'") > 3e8


@pytest.mark.parametrize("options", [SUMMARY, CALLGRAPH], ids=["summary", "callgraph"])
def test_a_killed_recorder_leaves_a_tree_too_large_for_checkpoints(tickscope, build, options):
    recorder, capture = launch(tickscope, build("many_callers.c"), *options)
    count = int(tell(recorder, "work 1"))
    children = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children")
    seen = set()

    def has_waited_a_second():
        """Beside the title, the recorder makes a child for each half second that it keeps up."""
        seen.update(children.read_text().split())
        return len(seen) > 6

    harness.wait_until(has_waited_a_second, "checkpoints")
    recorder.kill()
    subprocess.run(["flock", "--shared", capture.path, "true"], check=True)
    assert capture.value("SELECT sum(calls) FROM call_paths WHERE function LIKE 'step%'") == count
    assert capture.column("SELECT name FROM processes") == ["many_callers"]


def test_a_call_that_ended_after_it_was_stored_as_open_is_no_caller(tickscope, build):
    title = tickscope.spawn(build("hook_frames.c", f"-I{harness.ROOT}/src", runtime=True), "serve")
    title.stdout.readline()
    recorder, capture = tickscope.start_recording(*SUMMARY, "--pid", title.pid)
    sql = "SELECT function FROM call_paths"
    harness.wait_until(lambda: "wait_for_line" in capture.column(sql), "the open calls on disk")
    tell(title, "go")
    finish(recorder)
    assert capture.query("SELECT * FROM call_paths WHERE function = 'wait_for_line' AND "
                         "calls = 0") == []
    assert {"main", "serve"} <= set(capture.column(sql))


@pytest.mark.parametrize("options", [SUMMARY, CALLGRAPH], ids=["summary", "callgraph"])
def test_five_thousand_threads_lose_no_call(tickscope, program, options):
    capture = tickscope.record(*options, "--", program, "threads 5000", input="")
    assert capture.value("SELECT count(DISTINCT tid) FROM call_paths "
                         "WHERE function = 'leaf' AND calls = 1") == 5000
    assert not losses(capture)


def test_calls_that_are_nested_too_deeply_are_named_so(tickscope, program):
    capture = tickscope.record(*SUMMARY, "--", program, "jump 33000", input="",
                               prefix=("prlimit", "--stack=100000000"))
    assert calls_of(capture)["dive"] + losses(capture)["deep calls"] == 33000
    assert "nested too deeply" in str(capture.report("warnings"))

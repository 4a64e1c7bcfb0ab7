"""Instruction traces: what is recorded, against single-stepping, and that the title is unharmed."""

import array
import os
import re
import signal
import subprocess

import pytest

from harness import TOOL, Capture, wait_until

pytestmark = pytest.mark.heavy

TRACE = ("--type", "instructions")
OF_TRACED = (*TRACE, "--function", "traced")


@pytest.fixture
def cases(build):
    return build("traced_cases.cpp", "-lz", "-Wl,-z,lazy")


def plain_run(*command):
    return subprocess.run(command, capture_output=True, text=True)


def ending(capture):
    return " ".join(capture.column("SELECT value FROM metadata WHERE key = 'warning'"))


@pytest.mark.parametrize("case", ["sort", "print", "compress_text", "containers", "catch_one",
                                  "long_jump", "signals", "faults", "switches", "generated_code"])
def test_addresses_equal_those_of_single_stepping(tickscope, cases, tmp_path, case):
    capture = tickscope.record(*OF_TRACED, "--", cases, case, tmp_path / "steps")
    stepped = array.array("Q", (tmp_path / "steps").read_bytes()).tolist()
    rows = capture.query("SELECT address, function = 'traced' AS outer FROM instructions")
    assert len(stepped) > 50
    assert [row["address"] for row in rows if not row["outer"]] == stepped
    assert rows[0]["outer"] and rows[-1]["outer"]
    assert capture.run.stdout == plain_run(cases, case).stdout


@pytest.mark.parametrize("case, why", [
    ("children", ""), ("load_and_unload", ""), ("throw_out", ""), ("far_return", "far jump"),
    ("other_stacks", ""), ("restartable", "restartable sequence"),
    ("quit", "the title exited"), ("crash", "by a signal"), ("replace_program", "called exec")])
def test_the_title_does_what_it_does_untraced(tickscope, cases, case, why):
    plain = plain_run(cases, case)
    status = plain.returncode if plain.returncode >= 0 else 128 - plain.returncode
    capture = tickscope.record(*OF_TRACED, "--", cases, case, status=status)
    assert capture.run.stdout == plain.stdout
    assert why in ending(capture) if why else "trace ends early" not in ending(capture)
    functions = capture.column("SELECT function FROM instructions")
    assert case in functions and "main" not in functions
    assert why or functions[-1] == ("_Unwind_Resume" if case == "throw_out" else "traced")


def test_signals_may_land_on_any_instruction(tickscope, cases):
    capture = tickscope.record(*OF_TRACED, "--", cases, "signal_storm")
    rounds, signals = map(int, re.findall(r"(?:rounds|signals) (\d+)", capture.run.stderr))
    assert capture.run.stdout == "0\n"
    calls = {row["function"]: row["calls"] for row in capture.report("trace-functions")}
    assert calls["count_signal"] == signals
    assert [calls[name] for name in calls if re.fullmatch("_*(GI___)?snprintf", name)] == [rounds]
    # Wherever a signal lands, what it interrupted goes on in the same row of the tree.
    assert [row["calls"] for row in capture.report("trace-tree")
            if re.fullmatch("_*(GI___)?snprintf", row["function"])] == [rounds]
    assert calls["signal_storm"] == 1


def test_the_tree_finds_its_way_back_from_other_stacks(tickscope, cases):
    rows = tickscope.record(*OF_TRACED, "--", cases, "other_stacks").report("trace-tree")
    (outer,) = [row for row in rows if row["function"] == "other_stacks"]
    assert outer["calls"] == 1
    assert [row["depth"] for row in rows if re.fullmatch("_*(GI_)?sigaltstack", row["function"])
            ] == [outer["depth"] + 1]


def test_a_call_that_never_returns_ends_at_the_limit(tickscope, cases):
    recorder = tickscope.spawn(TOOL, "record", "--scope", "tree", "-o", "limit.tks", *OF_TRACED,
                               "--max-instructions", "3000001", "--", cases, "spin")
    capture = Capture(tickscope, tickscope.folder / "limit.tks")
    wait_until(capture.path.exists, "the capture")
    assert recorder.communicate("x")[0] == "spinning\n0\n"
    assert capture.value("SELECT max(seq) FROM instructions WHERE seq > 2999000") == 3000000
    assert "--max-instructions" in ending(capture)


def attach(tickscope, cases, case):
    """Returns a title that waits for a byte, its recorder once that listens, and the capture."""
    title = tickscope.spawn(cases, case, env=os.environ | {"WAIT": "1"})
    path = tickscope.new_path()
    recorder = tickscope.spawn(TOOL, "record", "--scope", "tree", "-o", path, *OF_TRACED,
                               "--pid", title.pid)
    while "listening" not in (line := recorder.stderr.readline()):
        assert line
    return title, recorder, Capture(tickscope, path)


def enter_case(title):
    title.stdin.write("x")
    title.stdin.flush()
    assert title.stdout.readline()


def test_ctrl_c_keeps_the_trace_and_leaves_a_wait_undisturbed(tickscope, cases):
    title, recorder, capture = attach(tickscope, cases, "sleep_for_ever")
    enter_case(title)
    wait_until(lambda: "poll" in open(f"/proc/{title.pid}/wchan").read(), "epoll_wait")
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait() == 0
    assert title.communicate("x")[0] == "1\n"
    assert capture.value("SELECT text FROM instructions ORDER BY seq DESC LIMIT 1") == "syscall"
    assert "Ctrl-C" in ending(capture)


@pytest.mark.parametrize("moment", ["listening", "tracing"])
def test_the_title_outlives_a_recorder_that_is_killed(tickscope, cases, moment):
    title, recorder, _ = attach(tickscope, cases, "spin")
    if moment == "tracing":
        enter_case(title)
    recorder.kill()
    recorder.wait()
    if moment == "listening":
        enter_case(title)
    assert title.communicate("x")[0] == "0\n"
    assert title.returncode == 0


@pytest.mark.parametrize("name, flag", [("plain", "sse2"), ("avx2", "avx2"),
                                        ("avx512", "avx512bw")])
def test_accesses_equal_known_addresses(tickscope, build, name, flag):
    if flag not in open("/proc/cpuinfo").read().split():
        pytest.skip(f"this processor lacks {flag}")
    capture = tickscope.record(*OF_TRACED, "--", build("known_accesses.c"), name)
    rows = capture.query("SELECT a.address, size, is_write FROM instructions JOIN memory_accesses "
                         f"a USING (seq) WHERE function = '{name}' ORDER BY seq, a.rowid")
    assert [" ".join(map(str, row.values())) for row in rows] == capture.run.stdout.splitlines()


def test_a_program_may_begin_discard_and_end_traces(tickscope, build):
    program = build("traces_itself.c", runtime=True)
    capture = tickscope.record(*TRACE, "--on-begin-capture", "--", program)
    assert capture.run.stdout == "right\n"
    calls = {row["function"]: row["calls"] for row in capture.report("trace-functions")}
    assert calls["kept"] == 10
    assert not {"discarded", "bystander", "after_the_end"} & set(calls)
    assert "trace ends early" not in ending(capture)


@pytest.mark.parametrize("options, status, words", [
    ((), 125, "add --function"),
    (("--function", "traced", "--max-instructions", "lots"), 125, "give a count"),
    (("--function", "traced", "--slower-than", "1ms"), 125, "leave out --slower-than"),
    (("--function", "crash"), 124, "the title exited before a call of crash")])
def test_what_cannot_be_traced_is_refused(tickscope, cases, options, status, words):
    capture = tickscope.record(*TRACE, *options, "--", cases, "print", status=status)
    assert words in capture.run.stderr
    assert not capture.path.exists()

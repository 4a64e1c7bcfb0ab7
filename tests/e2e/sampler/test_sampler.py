"""What a capture has where perf events are refused, and that the title notices none of it."""

import os
import re

import pytest

from harness import PATIENCE_S, need_access, wait_until

MS = 1_000_000
FRAME_POINTERS = ("-fno-omit-frame-pointer",)


@pytest.fixture
def refused(build):
    return dict(prefix=(build("without_perf.c"),))


def metadata(capture, key):
    return capture.value(f"SELECT value FROM metadata WHERE key = '{key}'")


def functions(capture, stack_id):
    """The program's own, innermost first."""
    return capture.column(f"""SELECT function FROM stack_frames WHERE stack_id = {stack_id}
                              AND module LIKE '%two_hitches' ORDER BY depth""")


def longest_wait_in(capture, function):
    return capture.query(f"""
        SELECT duration, stack_id, reason, complete FROM thread_states JOIN stacks USING (stack_id)
        WHERE state = 'waiting' AND stack_id IN
            (SELECT stack_id FROM stack_frames WHERE function = '{function}')
        ORDER BY duration DESC LIMIT 1""")[0]


def check_waits(capture):
    wait = longest_wait_in(capture, "await_texture")
    assert wait["duration"] > 140 * MS and wait["complete"] and wait["reason"] == "read"
    assert functions(capture, wait["stack_id"]) == ["await_texture", "main", "_start"]
    wait = longest_wait_in(capture, "await_request")
    assert functions(capture, wait["stack_id"]) == ["await_request", "load_textures"]


def explain(tickscope, capture, frame):
    return tickscope.run("report", capture.path, "explain", "--event", f"Frame {frame}").stdout


@pytest.mark.parametrize("flags", [(), FRAME_POINTERS, ("-O0",)], ids=str)
def test_a_launch_has_samples_states_and_waits(tickscope, build, refused, flags):
    program = build("two_hitches.c", *flags, runtime=True)
    capture = tickscope.record("--", program, **refused)
    own_ns = int(capture.run.stdout)
    assert metadata(capture, "access") == "none" and "250 Hz" in capture.run.stderr
    check_waits(capture)

    running_ns = capture.value("SELECT total(duration) FROM thread_states "
                               "WHERE state = 'running' AND tid = pid")
    assert running_ns == pytest.approx(own_ns, rel=0.1)
    (samples,) = capture.query("SELECT count(*) AS n, total(complete) AS whole FROM samples "
                               "LEFT JOIN stacks USING (stack_id) WHERE tid = pid")
    assert samples["n"] * int(metadata(capture, "sample_period_ns")) == \
        pytest.approx(own_ns, rel=0.2)
    assert samples["whole"] == samples["n"]
    assert 0 < int(metadata(capture, "stop_rate_hz")) <= 250

    assert re.search(r"running.*(spin|cpu_ns|rebuild_paths)", explain(tickscope, capture, 20))
    words = explain(tickscope, capture, 40)
    assert "await_texture" in words and "--elevate" in words
    assert capture.value("SELECT stall FROM events WHERE name = 'Frame 40'") > 130 * MS


@pytest.mark.heavy
def test_stops_keep_no_step_with_a_title_that_ticks(tickscope, build, refused):
    capture = tickscope.record("--", build("steady_ticks.c"), **refused)
    counts = capture.column("""SELECT count(*) FROM samples JOIN stack_frames USING (stack_id)
                               WHERE function GLOB 'work_*' GROUP BY function""")
    assert [count / sum(counts) for count in counts] == pytest.approx([0.25] * 4, abs=0.15)
    assert "from stops at" in tickscope.run("report", capture.path).stdout


def test_an_attach_has_the_same(tickscope, build, refused):
    title = tickscope.spawn(build("two_hitches.c", runtime=True), "wait")
    wait_until(lambda: len(os.listdir(f"/proc/{title.pid}/task")) > 1, "the worker")
    recorder, capture = tickscope.start_recording("--pid", title.pid, **refused)
    title.stdin.close()
    assert title.wait(PATIENCE_S) == 0 and recorder.wait(PATIENCE_S) == 0
    check_waits(capture)
    assert capture.value("SELECT count(*) FROM samples JOIN stack_frames USING (stack_id) "
                         "WHERE function = 'rebuild_paths'") > 15


def test_the_perf_level_has_the_stacks_of_waits(tickscope, build):
    need_access("perf")
    check_waits(tickscope.record("--access", "perf", "--",
                                 build("two_hitches.c", *FRAME_POINTERS, runtime=True)))


def test_two_processes_on_one_core_are_ready_half_the_time(tickscope, build, refused):
    capture = tickscope.record("--", "taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c",
                               '"$0" & "$0"; wait', build("shares.c"), **refused)
    rows = capture.query("""
        SELECT total(duration) FILTER (WHERE state = 'running') AS running,
               total(duration) FILTER (WHERE state = 'ready') AS ready
        FROM thread_states JOIN processes USING (process_id) WHERE name = 'shares'
        GROUP BY process_id ORDER BY running""")
    assert len(rows) == 2
    for row, own_ns in zip(rows, sorted(map(int, capture.run.stdout.split()))):
        assert row["running"] == pytest.approx(own_ns, rel=0.15)
        assert row["ready"] > own_ns / 2


def test_short_threads_run_no_longer_than_their_clocks_say(tickscope, build, refused):
    capture = tickscope.record("--", build("short_threads.c"), **refused)
    own_ns = dict(map(int, line.split()) for line in capture.run.stdout.splitlines())
    rows = capture.query("""SELECT tid, total(duration) AS running FROM thread_states
                            WHERE state = 'running' AND tid != pid GROUP BY tid""")
    # A thread's exit comes after it has read its clock.
    assert rows and sum(row["running"] for row in rows) < \
        1.5 * sum(own_ns[row["tid"]] for row in rows)


def test_a_wait_that_a_stop_interrupts_keeps_its_system_call(tickscope, build, refused):
    capture = tickscope.record("--", build("slow_polls.c"), **refused)
    calls = capture.column("SELECT DISTINCT system_call FROM thread_states")
    assert "poll" in calls and "restart_syscall" not in calls


@pytest.mark.parametrize("case", ["fiber", "blocked", "sigprof", "calls", "forks", "execs",
                                  "seccomp"])
def test_the_title_notices_nothing(tickscope, build, refused, case):
    capture = tickscope.record("--", build("touchy.c", "-Wl,-z,now"), case, **refused)
    assert capture.value("SELECT count(stack_id) FROM samples") > 0


def test_a_lower_rate_keeps_the_states_as_fine(tickscope, build, refused):
    capture = tickscope.record("--sample-rate", 50, "--", build("two_hitches.c", runtime=True),
                               **refused)
    assert capture.value("SELECT count(*) FROM samples") == \
        pytest.approx(int(capture.run.stdout) / (20 * MS), abs=6)
    assert capture.value("SELECT count(*) FROM thread_states WHERE reason = 'sleep'") > 15


def test_hands_off_stops_no_thread_and_keeps_the_waits(tickscope, build, refused):
    capture = tickscope.record("--hands-off", "--", build("two_hitches.c", runtime=True), **refused)
    assert capture.value("SELECT count(*) FROM samples") == 0
    assert "no samples with --hands-off" in capture.run.stderr
    check_waits(capture)

"""Thread states, wakers, samples and the lives of tasks, against the kernel's own counts."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

import harness
from harness import OWN_PID_NAMESPACE, Capture, need_access, need_root, wait_until

pytestmark = pytest.mark.heavy

LEVELS = ["bpf", "perf"]


def has_frame(column, function):
    return f"""EXISTS (SELECT 1 FROM stack_frames f WHERE f.stack_id = s.{column}
                       AND f.function = '{function}')"""


def thread_reports(text):
    return {name: tuple(map(int, numbers))
            for name, *numbers in (line.split() for line in text.splitlines())}


def assert_no_gaps(capture):
    assert capture.value("""
        SELECT count(*) FROM (
            SELECT start, lag(start + duration) OVER (PARTITION BY thread_id
                                                      ORDER BY start, duration) AS reached
            FROM thread_states) WHERE start != reached""") == 0


@pytest.mark.parametrize("level", LEVELS)
def test_switch_counts_equal_getrusage(tickscope, build, level):
    need_access(level)
    capture = tickscope.record("--access", level, "--", build("handoff.c"), 500)
    for tid, voluntary, involuntary, at in thread_reports(capture.run.stdout).values():
        counted = capture.value(f"""SELECT count(*) FROM thread_states
            WHERE tid = {tid} AND state = 'running' AND start + duration < {at}""")
        # The thread can be preempted between reading its counts and reading the clock.
        assert 0 <= counted - (voluntary + involuntary) <= 1
        assert voluntary > 100
    assert capture.query("SELECT * FROM losses") == []
    assert_no_gaps(capture)


def test_a_core_runs_one_thread_at_a_time(tickscope, build):
    need_access("bpf")
    capture = tickscope.record("--", build("handoff.c"), 5000)
    assert capture.query("""
        SELECT count(*) > 1000 AS many, total(start < reached) AS overlaps FROM (
            SELECT start, lag(start + duration) OVER (PARTITION BY cpu ORDER BY start) AS reached
            FROM thread_states WHERE state = 'running')""") == [{"many": 1, "overlaps": 0}]


@pytest.mark.parametrize("channel", ["pipe", "tcp"])
def test_a_wait_names_its_waker_and_both_stacks(tickscope, build, channel):
    need_access("bpf")
    capture = tickscope.record("--", build("handoff.c"), 200, channel)
    threads = thread_reports(capture.run.stdout)
    waits = capture.query(f"""
        SELECT waker_kind, waker_tid, {has_frame('waker_stack_id', 'give_answer')} AS from_answer
        FROM thread_states s WHERE state = 'waiting' AND {has_frame('stack_id', 'await_answer')}""")
    right = {"waker_kind": "thread", "waker_tid": threads["answerer"][0], "from_answer": 1}
    assert len(waits) > 100
    # Under load the kernel may leave a packet to a thread of its own.
    assert waits.count(right) >= len(waits) * (1 if channel == "pipe" else 0.9)


def test_a_timer_blames_no_bystander(tickscope, build):
    need_access("bpf")
    cpu = min(os.sched_getaffinity(0))
    script = 'while :; do :; done & "$0" 200; kill $!'
    capture = tickscope.record("--title", "handoff", "--", "taskset", "-c", cpu, "sh", "-c", script,
                               build("handoff.c"))
    wakes = capture.query(f"""
        SELECT waker_kind, waker_tid, waker_stack_id,
               EXISTS (SELECT 1 FROM thread_states run WHERE run.state = 'running'
                       AND run.start < s.end_time AND s.end_time < run.end_time
                       AND run.cpu = {cpu} AND run.pid != s.pid) AS on_bystander
        FROM thread_states s WHERE state = 'waiting' AND {has_frame('stack_id', 'doze')}""")
    by_timer = {"waker_kind": "interrupt", "waker_tid": None, "waker_stack_id": None}
    assert len(wakes) > 150 and by_timer | {"on_bystander": 1} in wakes
    # Some kernels report nothing while certain tasks outside the capture have the core.
    unreported = by_timer | {"waker_kind": None, "on_bystander": 0}
    assert [wake for wake in wakes if wake | by_timer != wake and wake != unreported] == []
    assert wakes.count(unreported) <= len(wakes) / 100


def test_time_on_a_core_equals_the_threads_own_clock(tickscope, build):
    need_access("bpf")
    cpu = min(os.sched_getaffinity(0))
    capture = tickscope.record("--", "taskset", "-c", cpu, "sh", "-c", '"$0" & "$0"; wait',
                               build("shares.c"))
    rows = capture.query("""
        SELECT total(duration) FILTER (WHERE state = 'running') AS running,
               total(duration) FILTER (WHERE state = 'ready') AS ready
        FROM thread_states JOIN processes USING (process_id) WHERE name = 'shares'
        GROUP BY process_id""")
    assert len(rows) == 2
    for row, own_ns in zip(rows, map(int, capture.run.stdout.split())):
        # A hypervisor's stolen time is on the core, but not on the thread's clock.
        assert 0.98 * own_ns < row["running"] < 1.5 * own_ns
        assert row["ready"] > own_ns / 2


def perf_shares(tickscope, program):
    common = dict(cwd=tickscope.folder, check=True, capture_output=True, text=True)
    subprocess.run(["perf", "record", "--no-buildid-cache", "-e", "cpu-clock:u", "-F", "4000",
                    "-o", "perf.data", program], **common)
    names = subprocess.run(["perf", "script", "-i", "perf.data", "-F", "ip,sym"],
                           **common).stdout.split()
    return {name: names.count(name) for name in ("light", "middling", "heavy")}


@pytest.mark.parametrize("level", LEVELS)
def test_sample_shares_agree_with_perf(tickscope, build, level):
    need_access(level)
    program = build("shares.c")
    capture = tickscope.record("--access", level, "--sample-rate", 4000, "--", program)
    theirs = perf_shares(tickscope, program)
    ours = {row["function"]: row["n"] for row in capture.query("""
        SELECT function, count(*) AS n FROM samples JOIN stack_frames USING (stack_id)
        WHERE depth = 0 AND function IN ('light', 'middling', 'heavy') GROUP BY function""")}
    for name, share in (("light", 0.1), ("middling", 0.3), ("heavy", 0.6)):
        assert ours[name] / sum(ours.values()) == pytest.approx(share, abs=0.05)
        assert ours[name] / sum(ours.values()) == pytest.approx(
            theirs[name] / sum(theirs.values()), abs=0.06)


@pytest.mark.parametrize("rate", [1000, 10000])
def test_samples_come_at_the_rate_asked_with_kernel_frames(tickscope, build, rate):
    need_access("bpf")
    capture = tickscope.record("--sample-rate", rate, "--", build("shares.c"))
    expected = int(capture.run.stdout) * rate / 1e9
    assert capture.value("SELECT count(*) FROM samples") == pytest.approx(expected, rel=0.2)
    assert capture.value(f"""SELECT count(*) FROM samples s
                             WHERE {has_frame('stack_id', 'vfs_read')}
                             AND {has_frame('stack_id', 'read_zeros')}""") > expected / 20


def test_sampling_and_switch_stacks_can_be_turned_off(tickscope, build):
    need_access("bpf")
    capture = tickscope.record("--sample-rate", 0, "--no-switch-stacks", "--", build("handoff.c"),
                               50)
    assert capture.query("""SELECT count(waker_tid) > 10 AS wakers,
        count(stack_id) + count(waker_stack_id) + (SELECT count(*) FROM samples) AS unasked
        FROM thread_states""") == [{"wakers": 1, "unasked": 0}]


def start_named_threads(tickscope, build):
    title = tickscope.spawn(build("named_threads.c", "-O0"))
    assert title.stdout.readline() == "ready\n"
    tasks = list(Path(f"/proc/{title.pid}/task").iterdir())
    wait_until(lambda: all("\nState:\tS" in (task / "status").read_text() for task in tasks),
               "its threads to sleep")
    return title


@pytest.mark.parametrize("level", [*LEVELS, "none"])
def test_threads_keep_their_names_priorities_and_affinities(tickscope, build, level):
    need_access(level)
    title = start_named_threads(tickscope, build)
    recorder, capture = tickscope.start_recording("--access", level, "--pid", title.pid)
    title.stdin.write("\n")
    title.stdin.flush()
    cpu = title.stdout.readline().strip()
    changed = [{"priority": 39, "affinity": cpu}]
    sql = "SELECT priority, affinity FROM threads WHERE name = 'after'"
    wait_until(lambda: capture.query(sql) == changed, "the change to reach the growing file")
    title.stdin.close()
    assert (recorder.wait(), title.wait()) == (0, 0)
    assert sorted(capture.column("SELECT name FROM threads")) == [
        "Main", "a) S 1 (b", "after", "two  spaces "]
    assert capture.query("SELECT pid, name, is_title FROM processes") == [
        {"pid": title.pid, "name": "named_threads", "is_title": 1}]


def test_a_thread_that_was_already_deadlocked_has_a_stack(tickscope, build):
    need_access("bpf")
    title = start_named_threads(tickscope, build)
    capture = tickscope.record("--pid", title.pid, "--duration", "100ms")
    assert capture.query(f"""
        SELECT state, complete, duration >= 100e6 AS all_along
        FROM thread_states s JOIN stacks USING (stack_id)
        WHERE {has_frame('stack_id', 'take_lock_that_is_never_released')}""") == 2 * [
            {"state": "waiting", "complete": 1, "all_along": 1}]


@pytest.mark.parametrize("level", LEVELS)
def test_a_reused_tid_gets_a_lane_of_its_own(tickscope, build, level):
    need_root("for a PID namespace")
    need_access(level)
    capture = tickscope.record("--access", level, "--", build("short_lives.c"), "reuse",
                               prefix=OWN_PID_NAMESPACE)
    assert capture.column("""SELECT name FROM threads t WHERE tid = 5000 AND EXISTS
        (SELECT 1 FROM thread_states s WHERE s.thread_id = t.thread_id)
        ORDER BY thread_id""") == ["first", "second"]


@pytest.mark.parametrize("level", LEVELS)
def test_the_title_stays_the_title_when_a_second_thread_execs(tickscope, build, level):
    need_access(level)
    capture = tickscope.record("--access", level, "--", build("short_lives.c"), "exec")
    assert capture.query("SELECT name, is_title FROM processes") == [
        {"name": "sleep", "is_title": 1}]
    assert capture.value("""SELECT max(duration) FROM thread_states
                            WHERE state = 'waiting' AND tid = pid""") >= 49e6


@pytest.mark.parametrize("kind, count", [("processes", 2000), ("threads", 10000)])
def test_many_short_lives_take_bounded_memory(tickscope, build, kind, count):
    need_access("bpf")
    capture, peak_mb = tickscope.record_with_peak_memory(
        "--stacks-for-all", "--", build("short_lives.c"), kind, count)
    assert peak_mb < 290
    assert capture.value(f"SELECT count(*) FROM {kind}") == count + 1
    assert capture.value("SELECT count(DISTINCT thread_id) FROM thread_states") == count + 1
    assert capture.value("""SELECT count(*) = count(DISTINCT function) FROM functions
                            WHERE module LIKE '%short_lives'""") == 1
    assert capture.value("""SELECT count(DISTINCT module_id) = count(DISTINCT build_id) FROM modules
                            WHERE build_id != ''""") == 1


@pytest.mark.parametrize("level", LEVELS)
def test_what_a_stopped_recorder_misses_is_counted(tickscope, build, level):
    need_access(level)
    title = tickscope.spawn(build("handoff.c"), 150000, "gated")
    recorder, capture = tickscope.start_recording("--access", level, "--pid", title.pid)
    recorder.send_signal(signal.SIGSTOP)
    threads = thread_reports(title.communicate("\n")[0])
    recorder.send_signal(signal.SIGCONT)
    assert (title.returncode, recorder.wait()) == (0, 0)
    assert "lost" in recorder.stderr.read()

    switches = sum(voluntary + involuntary for _, voluntary, involuntary, _ in threads.values())
    kept = capture.value("SELECT count(*) FROM thread_states WHERE state = 'running'")
    lost = capture.value("SELECT total(count) FROM losses WHERE source = 'scheduling'")
    assert capture.value("SELECT total(count) FROM losses") > 0
    assert kept + lost >= switches or level == "perf" and lost > 0


def test_a_machine_capture_has_every_process_but_only_the_titles_stacks(tickscope, build):
    need_root("for a PID namespace")
    need_access("bpf")
    script = 'sh -c "while :; do :; done" secret & exec "$0" "$@"'
    prefix = (*OWN_PID_NAMESPACE, "sh", "-c", script)
    path = tickscope.new_path()
    sql = """SELECT name, count(stack_id) > 0 AS stacks FROM processes LEFT JOIN samples
             USING (process_id) WHERE name IN ('sh', 'shares') GROUP BY name
             HAVING count(time) > 20 ORDER BY name"""
    for options, others in (((), 0), (("--stacks-for-all",), 1)):
        tickscope.run("record", "-o", path, *options, "--", build("shares.c"), prefix=prefix)
        capture = Capture(tickscope, path)
        assert capture.query(sql) == [{"name": "sh", "stacks": others},
                                      {"name": "shares", "stacks": 1}]
        report = tickscope.run("report", path, "functions", "--process", "sh").stdout
        assert ("--stacks-for-all" in report) == (not others)
    assert set(capture.column("SELECT name FROM processes")) == {"sh", "shares", "tickscope"}
    assert "secret" not in json.dumps(capture.query("SELECT * FROM processes"))


def test_a_tree_capture_shows_nothing_else(tickscope):
    need_access("bpf")
    tickscope.spawn("sh", "-c", "while :; do :; done")
    capture = tickscope.record("--", "sh", "-c", "sleep 0.1; :")
    assert capture.column("SELECT name FROM processes ORDER BY process_id") == ["sh", "sleep"]
    assert not re.search(str(harness.TOOL), json.dumps(capture.query("SELECT path FROM modules")))

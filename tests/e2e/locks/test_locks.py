"""Which lock a thread waits for and who holds it, without hooks and with --locks."""

import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import Tickscope, need_access, wait_until

HOLD_NS = 30_000_000


def record_once(tmp_path_factory, *arguments):
    return Tickscope(tmp_path_factory.mktemp("locks")).record(*arguments)


@pytest.fixture(scope="module")
def plain(tmp_path_factory, build):
    need_access("bpf")
    return record_once(tmp_path_factory, "--", build("lock_waits.c", runtime=True))


@pytest.fixture(scope="module")
def hooked(tmp_path_factory, build):
    need_access("bpf")
    return record_once(tmp_path_factory, "--locks", "--", build("lock_waits.c", runtime=True))


def longest_wait(capture, event):
    (wait,) = capture.query(f"""
        SELECT s.reason, l.kind, l.name, h.name AS holder FROM events e
        JOIN thread_states s ON s.thread_id = e.thread_id AND s.start BETWEEN e.start AND e.end_time
        LEFT JOIN locks l USING (lock_id) LEFT JOIN threads h ON h.tid = s.holder_tid
        WHERE e.name = '{event}' AND s.state = 'waiting' ORDER BY s.duration DESC LIMIT 1""")
    return tuple(wait.values())


def blame(capture, event):
    """The time on the event's critical path by thread; under "lock", that with no known holder."""
    times = Counter()
    for step in capture.report("critical-path", "--event", event, "--limit", "0"):
        times["lock" if step["kind"] == "lock" else step["thread"].split()[0]] += step["duration"]
    return times


WAITS = {"mutex": ("lock", "mutex", "g_world", "First"),
         "inheriting": ("lock", "mutex", "g_inheriting", "First"),
         "robust": ("lock", "mutex", "g_robust", "First"),
         "writer": ("lock", "rwlock", "g_written", "First"),
         "readers": ("lock", "rwlock", "g_read", None),
         "condition": ("condition", "condition", "g_work", None),
         "semaphore": ("semaphore", "semaphore", "g_semaphore", None),
         "barrier": ("barrier", "barrier", "g_barrier", None),
         "futex": ("futex", "futex", "g_event", None),
         "join": ("join", None, None, None)}


def test_a_wait_has_its_reason_its_variable_and_its_holder(plain, hooked):
    for capture in (plain, hooked):
        assert {event: longest_wait(capture, event) for event in WAITS} == WAITS


def test_without_stacks_the_layouts_tell_the_kinds_apart(tickscope, build):
    need_access("bpf")
    capture = tickscope.record("--no-switch-stacks", "--", build("lock_waits.c", runtime=True))
    events = set(WAITS) - {"barrier"}
    assert {e: longest_wait(capture, e) for e in events} == {e: WAITS[e] for e in events}


def test_a_lock_on_the_heap_is_named_by_where_it_was_met_or_made(plain, hooked):
    assert longest_wait(plain, "heap")[2].startswith("wait_for_mutex (lock_waits.c:")
    assert longest_wait(hooked, "heap")[2].startswith("make_locks (lock_waits.c:")


def test_an_idle_worker_does_not_head_the_stalls(plain):
    stalls = plain.report("stalls", "--state", "waiting", "--limit", "100000")
    assert max(stalls, key=lambda stall: stall["duration"])["thread"] == "Idle"
    assert {stall["thread"] for stall in stalls[:10]} <= {"lock_waits", "Second"} | {
        stall["thread"] for stall in stalls if stall["reason"] == "lock"}
    assert [stall["idle"] for stall in stalls if stall["thread"] == "Idle"][-1]


def test_each_holder_is_blamed_for_its_own_part(plain, hooked):
    for capture in (plain, hooked):
        times = blame(capture, "passed")
        assert times["First"] >= HOLD_NS and times["Second"] >= HOLD_NS


def test_readers_are_blamed_only_for_holds_that_are_known(plain, hooked):
    unknown, known = blame(plain, "readers"), blame(hooked, "readers")
    assert unknown["lock"] >= HOLD_NS and unknown["First"] == unknown["Second"] == 0
    assert known["First"] >= HOLD_NS and known["Second"] > 0


def test_explain_names_the_lock(plain):
    def words(event):
        return plain.tool.run("explain", plain.path, "--event", event).stdout

    assert re.search(r"for First.* to unlock g_world", words("mutex"))
    assert "the lock g_read, whose holder is not known" in words("readers")


def test_a_spin_leads_to_the_holder(hooked):
    # The spinner may also be without a core, which is nobody's hold.
    assert blame(hooked, "spin")["First"] > 0
    (spin,) = [lock for lock in hooked.report("locks") if lock["name"] == "g_spin"]
    assert (spin["kind"], spin["waits"], spin["holds"]) == ("spin", 1, 2)
    assert spin["held"] >= HOLD_NS


def test_the_report_has_each_lock_with_its_waiters_and_holders(plain, hooked):
    for capture in (plain, hooked):
        locks = {lock["name"]: lock for lock in capture.report("locks")}
        assert not {"g_work", "g_semaphore", "g_barrier"} & set(locks)
        assert locks["g_world"]["waits"] == 1 and locks["g_world"]["waited"] >= HOLD_NS
        assert locks["g_world"]["holder"].startswith("First")
        uses = capture.report("locks", "--lock", "g_world")
        assert [use["function"].split()[0] for use in uses if use["waits"]] == ["wait_for_mutex"]
        assert [use["function"].split()[0] for use in uses if use["blocked_others"]] == [
            "hold_mutex"]
    refusal = plain.tool.run("report", plain.path, "locks", "--lock", "g_word", status=None)
    assert refusal.returncode and 'no lock is named "g_word"' in refusal.stderr


@pytest.mark.parametrize("access", ["bpf", "none"])
def test_every_hold_is_recorded_and_the_title_sees_no_change(tickscope, build, access):
    need_access(access)
    program = build("lock_holds.c")
    capture = tickscope.record("--locks", "--access", access, "--", program)
    assert capture.run.stdout == subprocess.check_output(program, text=True)
    by_mutex, by_spin, by_writers = map(int, capture.run.stdout.split()[:3])
    counts = capture.query("""SELECT name || ' ' || mode AS name, count(*) AS count
        FROM lock_holds JOIN locks USING (lock_id) WHERE variable GLOB 'g_*' GROUP BY 1""")
    assert {row["name"]: row["count"] for row in counts} == {
        "g_counter exclusive": by_mutex, "g_spin exclusive": by_spin,
        "g_table exclusive": by_writers, "g_table shared": by_mutex - by_writers,
        "g_recursive exclusive": 1, "g_checked exclusive": 1, "g_robust exclusive": 2,
        "g_queue exclusive": 2}
    assert capture.value("""SELECT count(*) FROM (
        SELECT lock_id, start, lag(end_time) OVER (PARTITION BY lock_id ORDER BY start, end_time)
            AS free FROM lock_holds WHERE mode = 'exclusive')
        JOIN locks USING (lock_id) WHERE start < free""") == 0
    assert capture.value("""SELECT count(*) FROM lock_waits JOIN locks USING (lock_id)
                            WHERE name = 'g_checked'""") == 1


def test_a_wait_that_the_kernel_and_a_hook_both_see_at_the_start_counts_once(tickscope, build):
    need_access("bpf")
    for _ in range(8):
        capture = tickscope.record("--locks", "--", build("lock_holds.c"), "early")
        assert capture.query("""SELECT source FROM lock_waits JOIN locks USING (lock_id)
                                WHERE name = 'g_checked'""") == [{"source": "hook"}]


@pytest.mark.parametrize("access", ["bpf", "perf"])
def test_holds_are_named_by_the_code_of_their_time(tickscope, build, access):
    need_access(access)
    workers = ["of_first", "of_second"] * 4
    plugins = [build("lock_plugins.c", "-shared", "-fPIC", f"-DWORKER={name}") for name in workers]
    capture = tickscope.record("--locks", "--access", access, "--", build("lock_plugins.c"),
                               *plugins, *["exec"] * 4)
    assert capture.column("""SELECT function FROM lock_holds h JOIN locks USING (lock_id)
        JOIN stack_frames f ON f.stack_id = h.stack_id AND depth = 0
        WHERE name = 'g_lent' ORDER BY start""") == [name for name in workers for _ in range(10)]
    assert capture.value("""SELECT count(*) FROM lock_holds JOIN locks USING (lock_id)
                            WHERE name = 'g_last'""") == 4


@pytest.mark.parametrize("options", [(), ("--locks",)])
def test_an_attach_finds_both_sides_of_a_deadlock(tickscope, build, options):
    need_access("bpf")
    title = tickscope.spawn(build("lock_holds.c"), "deadlock")
    tasks = Path(f"/proc/{title.pid}/task")

    def futexes():
        calls = [(task / "syscall").read_text().split() for task in tasks.iterdir()]
        return [call for call in calls if call[2:4] == ["0x80", "0x2"]]

    wait_until(lambda: len(futexes()) == 2, "the deadlock")
    capture = tickscope.record("--pid", title.pid, "--duration", "100ms", *options)
    assert {(lock["name"], lock["holder"]) for lock in capture.report("locks")} >= {
        ("g_left", "Left"), ("g_right", "Right")}
    assert capture.column("""SELECT name FROM lock_waits JOIN locks USING (lock_id)
        WHERE truncated AND name GLOB 'g_*' ORDER BY 1""") == ["g_left", "g_right"]
    title.stdin.close()
    assert title.wait() == os.EX_OK

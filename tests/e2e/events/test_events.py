"""Events arrive whole, whatever the title does; what cannot arrive is counted."""

import os
import signal

import pytest

from harness import OWN_PID_NAMESPACE, need_access, need_root

COUNTS = "SELECT name, count(*) AS count FROM events GROUP BY name"
LOST = "SELECT coalesce(sum(count), 0) FROM losses WHERE source = 'events'"
QUIET = ("--sample-rate", "0", "--no-switch-stacks")


@pytest.fixture
def cases(build):
    return build("event_cases.c", runtime=True)


@pytest.fixture(params=["none", "bpf"])
def access(request):
    """Options for the least and the most that the kernel may tell of processes."""
    need_access(request.param)
    return ("--access", request.param)


def counts(capture):
    return {row["name"]: row["count"] for row in capture.query(COUNTS)}


@pytest.mark.parametrize("how, status", [("_exit", 0), ("kill", 128 + signal.SIGKILL)])
def test_events_survive_an_abrupt_end(tickscope, cases, how, status):
    capture = tickscope.record("--", cases, "end_abruptly", how, status=status)
    assert counts(capture) == {"open": 1, "closed": 5000}
    assert capture.column("SELECT name FROM events WHERE truncated") == ["open"]
    assert capture.value("SELECT max(start + duration) FROM events WHERE depth = 1") <= \
        capture.value("SELECT start + duration FROM events WHERE depth = 0")


def test_events_of_a_title_that_blocks_for_ever_arrive(tickscope, cases):
    recorder, capture = tickscope.start_recording("--kill", "--", cases, "end_abruptly", "block")
    assert recorder.stdout.readline() == "blocked\n"
    recorder.send_signal(signal.SIGINT)
    recorder.wait()
    assert counts(capture) == {"open": 1, "closed": 5000}
    assert capture.column("SELECT name FROM events WHERE truncated") == ["open"]


def test_an_end_without_a_begin_is_counted_and_the_rest_nests(tickscope, cases):
    capture = tickscope.record("--", cases, "obey", input="end\n1\nend\nend\n1\n")
    assert capture.column("SELECT depth FROM events ORDER BY start") == [0, 1, 0, 1]
    assert capture.value("SELECT sum(count) FROM losses WHERE source = 'unmatched end'") == 3


def test_events_past_the_depth_limit_are_counted(tickscope, cases):
    capture = tickscope.record("--", cases, "obey", input="begin\n" * 4100 + "end\n" * 4100)
    assert counts(capture) == {"asked for": 4096}
    assert capture.value(LOST) == 4


def test_text_is_what_it_was_at_the_call(tickscope, build, cases):
    plugins = [build("event_plugin.cpp", "-shared", "-fPIC", "-O0", f'-DNAME="plugin {letter}"',
                     runtime=True) for letter in "AB"]
    capture = tickscope.record("--", cases, "reuse_text", *plugins)
    first_address, second_address = capture.run.stdout.split()
    assert first_address == second_address, "the second library should take the first one's place"
    assert capture.column("SELECT name FROM markers ORDER BY time") == [
        "stack 0", "static 0", "copy of stack 0", "plugin A",
        "stack 1", "static 1", "copy of stack 1", "plugin B"]


def test_strings_are_read_no_further_than_printf_would(tickscope, cases):
    capture = tickscope.record("--", cases, "read_no_further")
    address = capture.run.stdout.strip()
    assert capture.column("SELECT name FROM markers ORDER BY time") == [
        "xxx xx |", address, "unused", "ww", "xxxx xx |", address, "unused", "ww", "y" * 768]


def test_names_that_are_passed_as_strings_are_grouped_by_the_string(tickscope, cases):
    capture = tickscope.record(*QUIET, "--", cases, "pass_names_as_strings", 0)
    assert {row["metric"]: row["count"] for row in capture.report("metrics")
            if row["kind"] == "event"} == {
        "Frame %d": 20, "Physics": 40, "Audio": 20, "100%d of 7": 20, "Load %s": 20}
    assert {row["name"] for row in capture.report("frames", "--limit", 0)} == {
        f"Frame {number}" for number in range(20)}
    assert capture.column("SELECT name FROM events ORDER BY start, depth LIMIT 6") == [
        "Frame 0", "Physics", "Physics", "Audio", "100%d of 7", "Load level"]
    assert capture.column("SELECT format FROM markers") == ["Input"] * 20


def test_strings_past_the_limit_keep_their_names_in_one_group(tickscope, cases):
    capture = tickscope.record(*QUIET, "--", cases, "pass_names_as_strings", 10_100)
    markers = capture.query("SELECT name, format FROM markers WHERE name != 'Input' ORDER BY time")
    assert [row["name"] for row in markers] == [f"n{index}" for index in range(10_100)]
    own = 10_000 - len(["Frame %d", "Physics", "Audio", "100%d of 7", "Input"])
    assert [row["format"] for row in markers] == [
        f"n{index}" if index < own else "%s" for index in range(10_100)]


def test_more_sites_than_a_thread_remembers(tickscope, cases):
    capture = tickscope.record("--", cases, "use_many_colors")
    assert capture.value("SELECT count(*) FROM markers WHERE color = 0xFF000000 + name") == 15000


def test_a_signal_handler_may_interrupt_an_event(tickscope, cases):
    capture = tickscope.record(*QUIET, "--", cases, "interrupt_events")
    main_count, signal_count = map(int, capture.run.stdout.split())
    expected = {f"main {n} {-n} text" for n in range(main_count)}
    expected |= {f"signal {n} {-n}" for n in range(signal_count)}
    names = capture.column("SELECT name FROM events WHERE NOT truncated AND depth <= 1")
    assert signal_count > 0
    assert len(names) == len(expected) and set(names) == expected


def test_a_signal_handler_may_jump_out_of_an_event(tickscope, cases):
    capture = tickscope.record(*QUIET, "--", cases, "jump_out_of_events")
    count, jump_count = map(int, capture.run.stdout.split())
    *names, last = capture.column("SELECT name FROM markers ORDER BY time")
    assert last == "last"
    assert set(names) <= {f"main {n} {-n} text" for n in range(count)}
    assert count - jump_count <= len(names) == len(set(names)) <= count - capture.value(LOST)


def test_forks_among_busy_threads_double_nothing(tickscope, cases, access):
    capture = tickscope.record(*access, *QUIET, "--", cases, "fork_often")
    assert counts(capture) == {"worker": int(capture.run.stdout), "parent": 500, "child": 500,
                               "execed": 250}
    assert capture.value("SELECT count(DISTINCT process_id) FROM events") == 501


def test_the_child_of_a_vfork_does_not_speak_for_its_parent(tickscope, cases, access):
    capture = tickscope.record(*access, "--", cases, "borrow_by_vfork")
    # Its first event came before the title had joined; the second lands on the borrowed thread.
    assert counts(capture) == {"parent": 2, "execed": 2, "borrowed": 1}
    assert capture.value("SELECT count(DISTINCT process_id) FROM events") == 3


def test_a_title_goes_on_across_exec(tickscope, cases, access):
    capture = tickscope.record(*access, "--", cases, "replace_program")
    before, after = capture.query("SELECT * FROM events ORDER BY start")
    assert (before["name"], before["truncated"]) == ("before exec", 1)
    assert (after["name"], after["depth"]) == ("after exec", 0)
    assert before["thread_id"] == after["thread_id"]
    assert before["start"] + before["duration"] <= after["start"]


def test_an_exec_ends_the_events_that_share_a_lane_with_brackets(tickscope, build, access):
    capture = tickscope.record(*access, "--bracket", "work*", "--",
                               build("bracketed_exec.c", runtime=True))
    rows = capture.query("SELECT * FROM events ORDER BY start, depth")
    assert [(row["name"], row["depth"], row["truncated"]) for row in rows[:5]] == [
        ("old", 0, 1), ("work", 1, 0), ("inner", 2, 0), ("work_on_exec", 1, 1), ("new", 0, 0)]
    assert rows[0]["end_time"] <= rows[4]["start"]


def test_a_daemon_that_closes_everything_is_still_heard(tickscope, cases, access):
    capture = tickscope.record(*access, "--", cases, "daemonize", "own_file")
    assert counts(capture) == {"before": 100, "closed": 100, "daemon": 100}
    assert (tickscope.folder / "own_file").read_bytes() == b""


def test_a_reused_tid_gets_a_lane_and_a_name_of_its_own(tickscope, cases):
    need_root("for a PID namespace")
    capture = tickscope.record("--", cases, "reuse_tid", prefix=OWN_PID_NAMESPACE)
    assert capture.run.stdout.split() == ["5000", "5000"]
    rows = capture.query("SELECT e.name, t.name AS thread, depth, truncated FROM events e "
                         "JOIN threads t USING (thread_id) ORDER BY e.start")
    assert rows == [{"name": name, "thread": name, "depth": 0, "truncated": 1}
                    for name in ("a (long) name, past the kernel's 15 bytes", "second :)")]


def test_two_titles_that_are_both_pid_1_have_a_lane_each(tickscope, cases):
    need_access("bpf")
    one = f"unshare --pid --fork {cases} sleep_and_hop"
    capture = tickscope.record("--", "sh", "-c", f"{one} & {one}; wait")
    lanes = capture.query("""
        SELECT count(*) AS events, (SELECT count(*) FROM thread_states s
                                    WHERE s.thread_id = e.thread_id AND state = 'waiting') AS waits
        FROM events e GROUP BY thread_id""")
    assert [lane["events"] for lane in lanes] == [50, 50]
    assert all(lane["waits"] >= 50 for lane in lanes)


def test_three_million_names_take_bounded_memory(tickscope, cases):
    capture, peak_mb = tickscope.record_with_peak_memory(*QUIET, "--", cases, "use_distinct_names")
    kept = capture.value("SELECT count(*) FROM events")
    assert kept > 1_000_000  # what the shared memory holds even if the recorder never ran
    assert kept + capture.value(LOST) == 3_000_000
    assert capture.column("SELECT name FROM events ORDER BY start LIMIT 1 OFFSET 200000") == \
        [f"n{200000:x}"]
    assert peak_mb < 200


def test_ten_thousand_short_threads_take_bounded_memory(tickscope, cases):
    capture, peak_mb = tickscope.record_with_peak_memory(
        *QUIET, "--event-memory", "256", "--", cases, "start_many_threads")
    assert counts(capture) == {"brief": 10000, "destructor": 10000}
    assert capture.value("SELECT count(DISTINCT thread_id) FROM events") == 10000
    assert peak_mb < 300


@pytest.mark.parametrize("clock", ["", "monotonic"])
def test_times_agree_with_the_titles_own_clock(tickscope, cases, clock):
    capture = tickscope.record("--", cases, "sleep_and_hop",
                               env=os.environ | {"TICKSCOPE_CLOCK": clock})
    events = capture.query("SELECT start, start + duration AS end FROM events ORDER BY start")
    slack_ns = 0 if clock else 500
    for event, line in zip(events, capture.run.stdout.splitlines(), strict=True):
        times = list(map(int, line.split()))
        assert times[0] - slack_ns <= event["start"] <= times[1] + slack_ns
        assert times[2] - slack_ns <= event["end"] <= times[3] + slack_ns


def test_each_switch_lies_inside_its_event(tickscope, cases):
    need_access("bpf")
    capture = tickscope.record("--", cases, "sleep_and_hop")
    events = capture.query("SELECT start, start + duration AS end FROM events ORDER BY start")
    waits = capture.query("SELECT start, start + duration AS end FROM thread_states "
                          "WHERE state != 'running' ORDER BY start")
    for event in events:
        touching = [wait for wait in waits
                    if wait["start"] < event["end"] and wait["end"] > event["start"]]
        assert touching
        assert event["start"] <= touching[0]["start"] and touching[-1]["end"] <= event["end"]
    assert len(events) == 50


def test_a_title_that_overwrites_the_shared_memory_harms_no_recorder(tickscope, cases):
    capture = tickscope.record("--", cases, "scribble")
    assert capture.run.stdout == "scribbled\n"
    assert 0 < capture.value(LOST) <= 1000
    assert "overwrote" in capture.run.stderr


def test_a_file_size_limit_is_named_and_kills_nothing(tickscope, cases):
    capture = tickscope.record("--", "prlimit", "--fsize=100000", cases, "obey", input="5\n")
    assert counts(capture) == {}
    assert "ulimit -f" in capture.run.stderr

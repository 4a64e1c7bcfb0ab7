"""Frames from events, marks, a function and a main loop, and which of them are hitches."""

import pytest

from harness import need_access


@pytest.fixture
def program(build):
    return build("frame_kinds.c", runtime=True)


@pytest.mark.parametrize("kind, options, source, slowest", [
    ("names", (), "event", "Frame 30"),
    ("marks", (), "mark", "Frame 30"),
    ("marks", ("--frame", "step_world"), "function", "step_world 30"),
    ("loop", (), "loop", "Turn 30"),
    ("loop", ("--bracket", "step_world"), "loop", "Turn 30"),
])
def test_one_table_feeds_views_and_budgets(tickscope, program, kind, options, source, slowest):
    if source == "loop":
        need_access("bpf")
    capture = tickscope.record(*options, "--", program, kind)
    frames = capture.query("SELECT * FROM frames ORDER BY duration DESC")
    assert len(frames) == 60 and {frame["source"] for frame in frames} == {source}
    # The loop's longest idle wait is longer than the slow turn.
    assert frames[0]["name"] == slowest and frames[0]["duration"] >= 300e6
    assert capture.report("frames")[0]["event_id"] == frames[0]["frame_id"]
    assert capture.report("hitches")[0]["name"] == slowest
    assert slowest in tickscope.run("explain", capture.path).stdout
    check = tickscope.run("check", capture.path, "--budget", "Frame * < 250ms", status=1)
    assert slowest in check.stdout


@pytest.mark.parametrize("access", ["perf", "none"])
def test_a_loop_is_found_without_bpf(tickscope, program, access):
    need_access(access)
    capture = tickscope.record("--access", access, "--", program, "slow loop")
    frames = capture.query("SELECT * FROM frames ORDER BY duration DESC")
    assert 50 <= len(frames) <= 61 and {frame["source"] for frame in frames} == {"loop"}
    # The longest idle wait, of 400 ms, is in no turn.
    assert frames[0]["duration"] > 290e6 > frames[1]["duration"]
    assert "Cause: main > usleep" in tickscope.run("explain", capture.path).stdout


def test_an_idle_wait_that_moves_stays_out_of_the_turns(tickscope):
    """CPython specialises a call after a few turns, and its native stack changes then."""
    capture = tickscope.record("--", "/usr/bin/python3", "-c", """if True:
        import select
        for _ in range(20):
            select.select([], [], [], 0.1)""")
    assert capture.value("SELECT count(*) FROM frames WHERE source = 'loop'") >= 17


def test_a_trigger_fires_on_a_turn_and_not_on_the_idle_wait(tickscope, program):
    need_access("bpf")
    capture = tickscope.record("--trigger", "Frame *>250ms", "--", program, "loop")
    assert capture.value("SELECT value FROM metadata WHERE key = 'trigger'").startswith("Turn 30 ")


def test_an_unknown_function_fails_with_the_near_names(tickscope, program):
    run = tickscope.run("record", "--scope", "tree", "--frame", "step_wrold", "--", program,
                        status=None)
    assert run.returncode != 0 and "--frame" in run.stderr
    assert "did you mean step_world" in run.stderr


def test_a_function_that_is_never_called_is_reported(tickscope, program):
    capture = tickscope.record("--frame", "never_called", "--", program, "loop")
    assert '"never_called" was never called' in capture.run.stderr
    assert capture.value("SELECT count(*) FROM frames") == 0


def test_without_frames_it_says_what_was_looked_for(tickscope):
    capture = tickscope.record("--", "sleep", "0.05")
    run = tickscope.run("report", capture.path, "frames")
    assert all(word in run.stdout + run.stderr for word in ("marks", "presents", "main loop"))

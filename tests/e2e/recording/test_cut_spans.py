"""An event or a call that the capture cuts has the stall and the self time of what is left."""

import pytest

from harness import need_access, wait_until

OVERLAP = "total(max(0, min(o.end_time, cut.end_time) - max(o.start, cut.start)))"


@pytest.fixture
def title(build):
    need_access("perf")
    return build("long_spans.c", runtime=True)


def check_cut_rows(capture, table):
    rows = capture.query(f"""
        SELECT duration, stall, duration - self AS children,
            (SELECT {OVERLAP} FROM thread_states o
             WHERE o.thread_id = cut.thread_id AND state != 'running') AS off_core,
            (SELECT {OVERLAP} FROM {table} o
             WHERE o.thread_id = cut.thread_id AND o.depth = cut.depth + 1) AS inside
        FROM {table} cut WHERE truncated ORDER BY depth""")
    assert 0 < rows[0]["off_core"] < rows[0]["duration"] and rows[0]["inside"] > 0
    for row in rows:
        assert (row["stall"], row["children"]) == (row["off_core"], row["inside"])


def test_around_a_captured_function(tickscope, title):
    capture = tickscope.record("--function", "step", "--", title, input="")
    check_cut_rows(capture, "events")
    check_cut_rows(capture, "calls")


def test_at_the_start_of_a_ring(tickscope, title):
    capture = tickscope.record("--ring", "250ms", "--", title, input="")
    check_cut_rows(capture, "events")


def test_at_the_end_of_an_unfinished_file(tickscope, title):
    recorder, capture = tickscope.start_recording("--", title)
    recorder.stdout.readline()
    wait_until(lambda: capture.value("SELECT count(*) FROM events WHERE name = 'Step'") == 50 and
               capture.value("SELECT max(end_time) FROM events WHERE name = 'Step'") <
               capture.value("SELECT total(end_time) FROM events WHERE name = 'Session'"),
               "the steps to be in the file")
    recorder.kill()
    recorder.wait()
    recorder.stdin.close()
    check_cut_rows(capture, "events")

"""Events inside their like count once in a total, and a format is never mixed with a like name."""

import json
import subprocess

import pytest

from harness import source_path
from traces import imported


@pytest.fixture
def title(build):
    return build("like_events.c", runtime=True)


def covered(spans):
    """The length of the union of (start, end) pairs."""
    total = reached = 0
    for start, end in sorted(spans):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total


def test_clangs_nested_includes_count_once(tickscope):
    subprocess.run(["clang", "-ftime-trace", "-ftime-trace-granularity=0", "-D_GNU_SOURCE", "-c",
                    source_path("handoff.c"), "-o", tickscope.folder / "out.o"],
                   check=True)
    capture = imported(tickscope, (tickscope.folder / "out.json").read_bytes())
    spans = [tuple(row.values()) for row in capture.query(
        "SELECT start, end_time FROM events WHERE format = 'Source'")]
    durations = sum(end - start for start, end in spans)
    assert covered(spans) < durations
    (row,) = [row for row in capture.report("events") if row["format"] == "Source"]
    assert (row["total"], row["mean"]) == (covered(spans), durations // len(spans))
    (metric,) = [row for row in capture.report("metrics") if row["metric"] == "Source"]
    assert metric["total"] == covered(spans)


@pytest.mark.parametrize("count", [10, 400_000], ids=["rows", "stored totals"])
def test_a_recorded_event_inside_its_like_counts_once(tickscope, title, count):
    capture = tickscope.record("--event-memory", 256, "--", title, "nested", count)
    (outer,) = capture.query("""
        SELECT sum(duration) AS total, sum(stall) AS stall FROM events WHERE format = 'Load' AND
            (depth = 0 OR start >= (SELECT min(start) FROM events WHERE format = 'Other'))""")
    (row,) = [row for row in capture.report("events") if row["format"] == "Load"]
    assert row["count"] == 2 * count + 1
    assert {key: row[key] for key in outer} == outer


def test_a_recursive_call_counts_once(tickscope, title):
    capture = tickscope.record("--track", "load", "--", title, "nested", 10)
    (row,) = capture.report("call-totals")
    assert row["calls"] == 21
    assert row["total"] == capture.value("SELECT sum(duration) FROM calls WHERE depth = 0")


def test_a_format_is_measured_and_judged_without_the_events_of_its_name(tickscope, title):
    capture = tickscope.record("--", title, "names", 0)
    for pattern, count in {"Job 1": 5, "Job %d": 3, "Job 2": 1, "Job *": 8}.items():
        assert capture.report("metric-stats", "--event", pattern)[0]["count"] == count
        run = tickscope.run("check", capture.path, "--budget", f"{pattern}<1h", "--format", "json")
        assert json.loads(run.stdout)[0]["count"] == count


def test_a_trigger_on_a_format_passes_over_the_events_of_its_name(tickscope, title):
    def fires(pattern):
        capture = tickscope.record("--trigger", f"{pattern}>390ms", "--", title, "names", 0)
        return bool(capture.query("SELECT * FROM metadata WHERE value LIKE '%Job 1 took%'"))

    assert fires("Job %d") and not fires("Job 1")


def test_one_name_of_a_very_frequent_format_has_its_own_count(tickscope, title):
    capture = tickscope.record("--event-memory", 256, "--", title, "names", 2_200_000)
    assert capture.report("metric-stats", "--event", "Tick 1")[0]["count"] == 550_000

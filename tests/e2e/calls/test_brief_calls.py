"""A summary that only counts most of its very short calls."""

from pathlib import Path

import pytest

import harness
from hook_tools import calls_of, tell

pytestmark = pytest.mark.heavy

UNTIMED = "SELECT total(untimed_calls) FROM call_paths"
LEAF_BY_CALLER = """SELECT p.function AS caller, sum(c.calls) AS calls, max(c.longest) AS longest,
    sum(c.inclusive) AS inclusive FROM call_paths c JOIN call_paths p ON p.path_id = c.parent_id
    WHERE c.function = 'leaf' GROUP BY 1"""
SLEEP_MS = 1000


@pytest.fixture
def title(build):
    harness.need_access("perf")
    clock = Path("/sys/devices/system/clocksource/clocksource0/current_clocksource")
    if clock.read_text().strip() not in ("tsc", "kvm-clock"):
        pytest.skip("needs the TSC")
    return build("hook_brief.c")


def test_counted_calls_keep_their_counts_their_callers_and_a_slow_one(tickscope, title):
    capture = harness.Capture(tickscope, tickscope.new_path())
    recorder = tickscope.spawn(harness.TOOL, "record", "--scope", "tree", "-o", capture.path,
                               "--type", "summary", "--", title)

    def has_only_counted():
        tell(recorder, "1000000 0")
        return tickscope.run("query", capture.path, f"{UNTIMED} HAVING total(untimed_calls) > 0",
                             "--format", "json", status=None).stdout.count("total")

    harness.wait_until(has_only_counted, "calls that are only counted")
    rounds, jumps, signals = map(int, tell(recorder, f"100001 {SLEEP_MS}").split())
    recorder.communicate("", harness.PATIENCE_S)

    calls = calls_of(capture)
    assert [calls[name] for name in ("once", "twice", "handle")] == [rounds, rounds, signals]
    leaves = {row["caller"]: row for row in capture.query(LEAF_BY_CALLER)}
    assert {caller: row["calls"] for caller, row in leaves.items()} == {
        "once": rounds, "twice": 2 * rounds - jumps}
    assert min(leaves["once"]["longest"], leaves["once"]["inclusive"]) > SLEEP_MS * 1e6 / 2
    assert capture.query("SELECT * FROM call_paths WHERE exclusive > raw_exclusive") == []

    bars = capture.report("function-histogram", "--function", "leaf")
    assert sum(bar["calls"] for bar in bars) == calls["leaf"]
    assert bars[-1]["to"] > SLEEP_MS * 1e6 / 2
    for view in (("function-stats",), ("function-histogram", "--function", "leaf")):
        said = tickscope.run("report", capture.path, *view)
        assert "only counted" in said.stdout + said.stderr


@pytest.mark.parametrize("period", [2000, 20000])
def test_the_slow_calls_of_a_brief_function_are_its_own_and_count_once(tickscope, title, build,
                                                                       period):
    capture = tickscope.record("--type", "summary", "--", build("hook_seldom_slow.c"), period)
    slow_count, slow_ns = map(int, capture.run.stdout.split())
    costs = {row["function"]: row for row in capture.query(
        """SELECT function, sum(exclusive) AS own, sum(raw_inclusive) AS whole,
        sum(untimed_calls) AS untimed FROM function_stats GROUP BY 1""")}
    assert costs["tiny"]["untimed"] > 0
    longest = capture.value("SELECT max(longest) FROM call_paths WHERE function = 'main'")
    assert costs["main"]["whole"] < 1.01 * longest
    assert costs["lookup"]["own"] > 0.8 * slow_ns > costs["play"]["own"]
    bars = capture.report("function-histogram", "--function", "lookup")
    assert sum(bar["calls"] for bar in bars if bar["to"] > 50e3) > 0.8 * slow_count


@pytest.mark.parametrize("options", [("--time-every-call",), ("--sample-rate", "0")])
def test_every_call_is_timed_on_request_or_without_samples(tickscope, title, options):
    capture = tickscope.record("--type", "summary", *options, "--", title, input="5000000 0\n")
    assert calls_of(capture)["once"] == 5000000
    assert capture.value(UNTIMED) == 0

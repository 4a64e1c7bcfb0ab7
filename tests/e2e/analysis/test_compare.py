"""Comparisons: of made-up runs whose noise is known, and of a recorded program."""

import json
import random
import statistics

import pytest

from harness import PREFIX, need_access
from traces import event, frames, imported


def noisy_run(tickscope, seed, physics=1.0, tiny=1.0, whole=1.0):
    """Its frames stray by 3%, and stay astray for about twenty frames, as a real run's do."""
    chance, drift, parts = random.Random(seed), 0.0, []
    for _ in range(600):
        drift = 0.9 * drift + chance.gauss(0, 0.013)
        usual = {"Physics": 5000 * physics, "Draw": 3000, "Tiny": 20 * tiny}
        parts.append({name: round(time * whole * (1 + drift)) for name, time in usual.items()})
    capture = imported(tickscope, frames(parts))
    capture.parts = parts
    return capture


def compared(tickscope, *arguments, status=0):
    run = tickscope.run("compare", *arguments, "--format", "json", status=status)
    return {row["name"]: row for row in json.loads(run.stdout)}, run


def test_twenty_comparisons_without_a_change_raise_at_most_one_alarm(tickscope):
    paths = [noisy_run(tickscope, seed).path for seed in range(21)]
    statuses = [tickscope.run("compare", left, right, "--fail-over", "0%", status=None).returncode
                for left, right in zip(paths, paths[1:])]
    assert set(statuses) <= {0, 1} and sum(statuses) <= 1


def test_a_regression_is_found_and_named(tickscope):
    left, right = noisy_run(tickscope, 1), noisy_run(tickscope, 2, physics=1.1, tiny=2)
    rows, run = compared(tickscope, left.path, right.path, "--fail-over", "8%", status=1)
    physics = rows["Physics"]
    assert physics["left"] == 1000 * statistics.median_low(part["Physics"] for part in left.parts)
    assert 0 < physics["low"] < 10 < physics["high"] < 20
    assert (physics["left_count"], sum(map(int, physics["right_bars"].split()))) == (600, 600)
    assert [rows[name]["verdict"] for name in ("Frame %d", "Physics", "Draw", "Tiny")] == [
        "slower", "regression", "within noise", "slower"]
    assert "regression: Physics" in run.stderr and "Tiny" not in run.stderr

    tickscope.run("compare", left.path, right.path, "--fail-over", "20%")
    tickscope.run("compare", right.path, left.path, "--fail-over", "1%")
    tickscope.run("compare", left.path, right.path, "--fail-over=20%", "--event=Tiny", status=1)


def test_the_scenes_of_a_scripted_run_are_not_noise(tickscope):
    def run(seed, scale):
        chance = random.Random(seed)
        return imported(tickscope, frames(
            {"Scene": round(scale * (1000 + 10 * n) * chance.gauss(1, 0.01))} for n in range(600)))

    usual = run(1, 1).path
    assert compared(tickscope, usual, run(2, 1).path)[0]["Scene"]["verdict"] == "within noise"
    compared(tickscope, usual, run(3, 1.1).path, "--fail-over", "5%", status=1)


def test_several_runs_show_that_runs_differ_by_themselves(tickscope):
    def side(*speeds):
        return [noisy_run(tickscope, speed, whole=speed).path for speed in speeds]

    left, right = side(1.0, 1.15, 0.9), side(1.2, 0.95, 1.1)
    tickscope.run("compare", left[0], right[0], "--fail-over", "5%", status=1)
    rows, _ = compared(tickscope, *left, "--vs", *right, "--fail-over", "5%")
    assert rows["Physics"]["change"] > 5 and rows["Physics"]["left_count"] == 1800
    compared(tickscope, *side(1, 1.01, 0.99), "--vs", *side(1.1, 1.11, 1.09), "--fail-over=5%",
             status=1)


def test_two_ranges_of_one_capture(tickscope):
    path = imported(tickscope, frames({"Load": 1000 if n < 50 else 2000} for n in range(100))).path
    load = compared(tickscope, f"{path}@..50ms", f"{path}@50ms..")[0]["Load"]
    assert (load["left"], load["right"], load["left_count"], load["right_count"]) == (
        1e6, 2e6, 50, 50)


@pytest.mark.parametrize("pattern", ["Frame *", r'"Frame\040*"'])
def test_frames_over_budget_against_those_under(tickscope, pattern):
    parts = [{"Update": 2000} | ({"Save": 30000} if n % 10 == 0 else {}) for n in range(100)]
    events = frames(parts)
    events += [event("C", "Bodies", one["ts"], args={"value": one["dur"] / 1000})
               for one in events if one["name"].startswith("Frame")]
    options = (imported(tickscope, events).path, "--budget", f"{pattern}<16ms")
    rows, _ = compared(tickscope, *options)
    assert (rows["Update"]["left_count"], rows["Update"]["right_count"]) == (90, 10)
    assert (rows["Update"]["verdict"], rows["Save"]["verdict"]) == ("within noise", "only right")
    bodies = compared(tickscope, *options, "--show", "counters")[0]["Bodies"]
    assert (bodies["left"], bodies["right"], bodies["verdict"]) == (2, 32, "higher")


def test_processes_and_parents_keep_like_names_apart(tickscope):
    def run(server_us):
        return imported(tickscope, [
            event("M", "process_name", 0, pid=2, args={"name": "server"}),
            *frames({"Send": 100} for _ in range(9)),
            *(event("X", "Send", 1000 * n, dur=server_us, pid=2) for n in range(8))]).path

    rows = json.loads(tickscope.run("compare", run(100), run(200), "--format", "json").stdout)
    assert {(row["process"] == "server", row["depth"], row["change"])
            for row in rows if row["name"] == "Send"} == {(False, 2, 0), (True, 1, 100)}


def test_captures_with_nothing_in_common_say_so(tickscope):
    left, right = (imported(tickscope, [event("X", name, 0, dur=1)]).path for name in "ab")
    assert "nothing in common" in tickscope.run("compare", left, right, status=2).stderr
    assert "Nothing was judged" in tickscope.run("compare", left, left, "--fail-over=1%").stdout
    assert 'no event matches "b"' in tickscope.run(
        "compare", left, left, "--fail-over=1%", "--event=b", status=2).stderr


@pytest.mark.parametrize("options, complaint", [
    (["--fail-over", "10"], "such as 10%"), (["--statistic", "max"], "such as p99"),
    (["--vs"], "needs two captures"), (["--measure", "stall"], "when threads ran")])
def test_a_bad_option_is_refused(tickscope, options, complaint):
    path = imported(tickscope, frames([{"a": 1}])).path
    assert complaint in tickscope.run("compare", path, path, *options, status=2).stderr


def test_a_recorded_regression_shows_in_events_and_functions(tickscope, build):
    need_access("bpf")
    program = build("steady_work.c", runtime=True)
    usual, slower, double = (tickscope.record("--", program, percent).path
                             for percent in (100, 110, 200))
    rows, _ = compared(tickscope, usual, slower, "--measure=execution", "--fail-over=5%", status=1)
    assert rows["Physics"]["verdict"] == "regression" != rows["Draw"]["verdict"]
    rows, _ = compared(tickscope, usual, double, "--show", "functions")
    assert list(rows)[1] == "step_physics" and rows["step_physics"]["difference"] > 1e6
    rows, _ = compared(tickscope, usual, double, "--show", "stacks")
    assert rows["step_physics"]["depth"] == rows["main"]["depth"] + 1


@pytest.mark.parametrize("kind", [("--type", "summary"), ("--function", "main")])
def test_hooked_calls_are_compared_by_function(tickscope, build, kind):
    program = build("steady_work.c", runtime=True)
    left, right = (tickscope.record(*kind, "--", program, percent) for percent in (1, 30))
    physics = compared(tickscope, left.path, right.path)[0]["step_physics"]
    assert (physics["left_count"], physics["right_count"]) == (60, 60)
    assert physics["right"] > 0.9 * 60 * 900_000
    assert physics["left"] == left.value(
        "SELECT sum(inclusive) FROM function_stats WHERE function = 'step_physics'")


@pytest.mark.heavy
@pytest.mark.parametrize("kind", ["timing", "summary"])
def test_one_run_without_frames_is_judged_by_blocks_of_time(tickscope, build, kind):
    need_access("bpf")
    program = build("steady_work.c", f"-I{PREFIX}/include")
    usual, double = (tickscope.record("--type", kind, "--", program, percent).path
                     for percent in (100, 300))
    rows, _ = compared(tickscope, usual, double, "--show", "functions")
    assert "for each run" in tickscope.run("compare", usual, double).stdout
    assert list(rows)[1] == "step_physics" and rows["step_physics"]["verdict"] == "slower"
    assert compared(tickscope, usual, usual)[0]["step_physics"]["verdict"] == "within noise"

"""`predict` on real captures. tests/unit/test_predict.c has the arithmetic, and scripts/bench the
accuracy; what is asserted here holds on a loaded machine too."""

import json

import harness
import pytest
from harness import PREFIX


def predict(tickscope, capture, *options):
    rows = json.loads(tickscope.run("predict", capture.path, *options, "--format", "json").stdout)
    return {row["statistic"]: row for row in rows}


def test_a_replay_of_the_demo_gives_its_frames_back_and_follows_a_hitch_into_a_server(tickscope):
    harness.need_access("bpf")
    capture = tickscope.record("--title", "game", "--stacks-for-all", "--",
                               PREFIX / "libexec/tickscope/demo/launcher", "--frames", 170)
    rows = predict(tickscope, capture)
    assert list(rows) == ["mean", "median", "p99", "max"]
    mean_ns = capture.value("SELECT avg(duration) FROM frames")
    assert rows["mean"]["before"] == pytest.approx(mean_ns, abs=1)
    assert rows["max"]["before"] == capture.value("SELECT max(duration) FROM frames")
    for row in rows.values():
        assert row["after"] == pytest.approx(row["before"], rel=0.01)

    mean = predict(tickscope, capture, "--faster", "serialise_world=100%")["mean"]
    assert mean["low"] < mean["after"] < min(mean["high"], mean["before"])
    rows = predict(tickscope, capture, "--faster", "rasterise_job=100%")
    assert rows["max"]["after"] <= rows["max"]["before"]
    refusal = tickscope.run("predict", capture.path, "--faster", "rasterize_job=50%", status=2)
    assert "did you mean rasterise_job?" in refusal.stderr


def test_the_ranking_has_a_function_that_is_a_threads_one_job(tickscope, build):
    harness.need_access("bpf")
    capture = tickscope.record("--", build("one_job.c"))
    gains = {row["name"]: row["gain"] for row in capture.report("speedups")}
    assert gains["decode"] == pytest.approx(gains["compute"], abs=1) and "main" not in gains


@pytest.mark.parametrize("kind, spins", [("pause", True), ("load", True), ("list", False)])
def test_a_loop_that_only_waits_is_known_by_its_instructions(tickscope, build, kind, spins):
    harness.need_access("bpf")
    capture = tickscope.record("--", build("spin_waits.c"), kind)
    text = tickscope.run("predict", capture.path, "--whole-run", "--faster", "produce=50%").stdout
    assert "is predicted to take" in text
    assert ("mostly in await_flag" in text) == spins, text

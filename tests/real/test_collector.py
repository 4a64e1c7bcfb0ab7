"""Debian's TBB, Intel's loader and NVIDIA's header report to the collector, unchanged."""

import subprocess
from pathlib import Path

import pytest

from harness import ROOT

INPUTS = Path(__file__).parent / "inputs"
SDKS = ROOT / "build/sdks"
INSTALL = "micromamba create -p build/sdks -c conda-forge --no-deps cuda-nvtx-dev ittapi-static"
NVTX = SDKS / "targets/x86_64-linux/include"
ITT = SDKS / "lib/libittnotify.a"
CLOCK_ERROR_NS = 5000


def test_the_tasks_of_tbb_have_true_times(tickscope):
    program = tickscope.folder / "loops"
    subprocess.run(["g++", "-O1", INPUTS / "parallel_loops.cpp", "-o", program, "-ltbb"],
                   check=True)
    capture = tickscope.record("--", program)
    lines = [line.split() for line in capture.run.stdout.splitlines()]
    loops, bodies = ([tuple(map(int, line[1:])) for line in lines if line[0] == kind]
                     for kind in ("loop", "body"))
    tasks = capture.query("SELECT tid, start, start + duration AS end FROM events "
                          "WHERE name = 'tbb_parallel_for'")
    assert len(bodies) == 160
    for tid, start, end in bodies:
        assert any(task["tid"] == tid and task["start"] - CLOCK_ERROR_NS <= start and
                   end <= task["end"] + CLOCK_ERROR_NS for task in tasks)
    main = capture.value("SELECT DISTINCT pid FROM events")
    for task in (task for task in tasks if task["tid"] == main):
        assert any(start - CLOCK_ERROR_NS <= task["start"] and task["end"] <= end + CLOCK_ERROR_NS
                   for start, end in loops)


def test_the_regions_that_tbb_opens_with_one_id_are_one_event(tickscope):
    program = tickscope.folder / "graph"
    subprocess.run(["g++", "-DTBB_USE_PROFILING_TOOLS=2", INPUTS / "flow_graph.cpp", "-o", program,
                    "-ltbb"], check=True)
    capture = tickscope.record("--", program)
    assert capture.query("SELECT name, truncated FROM events") == [
        {"name": "tbb.flow", "truncated": 0}] * 2
    assert " span " not in capture.run.stderr


@pytest.mark.skipif(not NVTX.exists(), reason=f"needs NVTX's header: {INSTALL}")
def test_the_ranges_of_nvtx(tickscope):
    program = tickscope.folder / "ranges"
    subprocess.run(["gcc", "-D_GNU_SOURCE", f"-I{NVTX}", INPUTS / "nvtx_ranges.c", "-o", program],
                   check=True)
    capture = tickscope.record("--", program)
    assert capture.run.stdout == "0 1 0 1 0 -1 0\n"
    assert capture.column("SELECT name FROM events WHERE NOT truncated "
                          "ORDER BY start + duration") == ["inner", "outer", "mix", "download"]
    assert capture.query("SELECT color, key, value FROM event_arguments JOIN events "
                         "USING (event_id)") == [
        {"color": 0xFF123456, "key": "payload", "value": -5}]
    assert capture.query("SELECT m.name, t.name AS thread FROM markers m JOIN threads t "
                         "USING (thread_id)") == [{"name": "café €😀", "thread": "Finisher"}]


@pytest.mark.skipif(not ITT.exists(), reason=f"needs Intel's loader: {INSTALL}")
def test_the_frames_and_counters_of_itt(tickscope):
    program = tickscope.folder / "calls"
    subprocess.run(["gcc", f"-I{SDKS}/include", INPUTS / "itt_calls.c", ITT, "-o", program],
                   check=True)
    capture = tickscope.record("--", program)
    assert capture.column("SELECT name FROM events WHERE NOT truncated "
                          "ORDER BY start + duration") == ["Step", "Game"] * 5
    assert capture.column("SELECT value FROM event_arguments WHERE key = 'turn' "
                          "ORDER BY event_id") == [0, 1, 2, 3, 4]
    assert capture.value("SELECT count(*) FROM frames WHERE NOT truncated") == 4
    assert capture.column("SELECT value FROM counters WHERE name IN ('Enemies', 'Load') "
                          "ORDER BY name, time") == [1, 2, 3, 4, 5, 0, 0.25, 0.5, 0.75, 1]
    assert capture.column("SELECT value FROM counters WHERE name = 'Load (Disk)' "
                          "ORDER BY time") == [10, 20, 30, 40, 50]
    assert capture.column("SELECT t.name FROM markers m JOIN threads t USING (thread_id) "
                          "WHERE m.name = 'turn'") == ["Main"] * 5

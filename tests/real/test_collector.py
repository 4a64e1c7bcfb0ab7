"""Debian's TBB and NVIDIA's header report to the collector, with no change to a program."""

import os
import subprocess
from pathlib import Path

import pytest

from harness import ROOT

INPUTS = Path(__file__).parent / "inputs"
NVTX = Path(os.environ.get("NVTX_PREFIX", ROOT / "build/nvtx")) / "targets/x86_64-linux/include"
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


@pytest.mark.skipif(not NVTX.exists(), reason="needs NVTX's header: micromamba create "
                    "-p build/nvtx -c conda-forge --no-deps cuda-nvtx-dev")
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

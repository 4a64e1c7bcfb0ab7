"""A job system on Boost.Context has true times, with the fiber calls and without them."""

import subprocess
from pathlib import Path

import pytest

from harness import PREFIX

JOB_COUNT = 3000
CLOCK_ERROR_NS = 5000


@pytest.fixture(scope="module")
def job_system(tmp_path_factory):
    program = tmp_path_factory.mktemp("job_system") / "job_system"
    subprocess.run(["g++", "-std=c++17", "-O1", "-DUSE_PIX", "-pthread", f"-I{PREFIX}/include",
                    Path(__file__).parent / "inputs/job_system.cpp", "-o", program,
                    f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib", "-ltickscope",
                    "-lboost_context"], check=True)
    return program


@pytest.mark.parametrize("arguments", [(), ("announce",)])
def test_jobs_that_change_threads_have_true_times(tickscope, job_system, arguments):
    capture = tickscope.record("--scope", "tree", "--", job_system, *arguments)
    lines = [line.split(",") for line in capture.run.stdout.splitlines()]
    timed = {name: [int(time) for time in times] for name, *times in lines}
    rows = capture.query("SELECT events.name, start, end_time, truncated, kind FROM events "
                         "JOIN lanes USING (lane_id) WHERE events.name != 'Worker'")
    assert len(rows) == len(timed) == 2 * JOB_COUNT
    for row in rows:
        before, begun, ending, after = timed[row["name"]]
        assert not row["truncated"], row
        assert before - CLOCK_ERROR_NS <= row["start"] <= begun + CLOCK_ERROR_NS, row
        assert ending - CLOCK_ERROR_NS <= row["end_time"] <= after + CLOCK_ERROR_NS, row
    assert capture.value("SELECT count(*) FROM losses WHERE source GLOB '*end*'") == 0
    if arguments:
        assert {row["kind"] for row in rows} == {"fiber"}
        assert capture.value("SELECT count(*) FROM links WHERE kind = 'flow'") == JOB_COUNT
        assert capture.value("SELECT count(*) FROM lanes WHERE kind = 'fiber'") <= 48 + 32

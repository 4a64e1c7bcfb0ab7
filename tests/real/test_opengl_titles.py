"""`--gpu` on OpenGL programs that find their functions in different ways."""

import os
import re
import shutil

import pytest
from real_programs import Graphical


class Display(Graphical):
    command = ()


@pytest.mark.parametrize("program, package, queue", [
    ("glmark2", "glmark2-x11", "OpenGL context"),
    ("glmark2-es2", "glmark2-es2-x11", "OpenGL ES context")])
def test_glmark2_has_a_timed_frame_for_each_of_its_own(tickscope, program, package, queue):
    if not shutil.which(program):
        pytest.skip(f"needs {program}; install {package}")
    capture = tickscope.record("--gpu", "--", program, "-s", "64x64", "-b",
                               "build:nframes=50:duration=600",
                               env=os.environ | Display(tickscope).variables)
    assert re.search(r"\[build\].*FPS: \d+", capture.run.stdout)
    assert all(name.startswith(queue) for name in capture.column("SELECT queue FROM gpu_queues"))
    assert 48 <= capture.value("SELECT count(*) FROM gpu_work WHERE duration > 0") <= 50
    assert 48 <= capture.value("SELECT count(*) FROM frames WHERE source = 'present'") <= 50
    assert capture.query("SELECT * FROM losses WHERE source = 'gpu'") == []

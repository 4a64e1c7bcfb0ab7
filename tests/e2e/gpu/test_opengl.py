"""`--gpu` on OpenGL and OpenGL ES, with Mesa's software driver."""

import os
import re
import subprocess
from pathlib import Path

import pytest

FRAME_COUNT = 8
QUIET = ("--sample-rate", "0", "--no-switch-stacks", "--gpu")
SOFTWARE = os.environ | {"LIBGL_ALWAYS_SOFTWARE": "1", "GALLIUM_DRIVER": "llvmpipe"}


@pytest.fixture(scope="module")
def gl_frames(build):
    if not (Path("/usr/include/EGL/egl.h").exists() and Path("/usr/include/GL/gl.h").exists()
            and list(Path("/usr/lib").glob("*/dri/swrast_dri.so"))):
        pytest.skip("needs Mesa; install libegl-dev, libgl-dev and libgl1-mesa-dri")
    return build("gl_frames.c")


def states(output):
    return [line for line in output.splitlines() if re.match("frame|samples|is a query", line)]


@pytest.mark.parametrize("mode", ["core", "compatibility", "es", "offscreen"])
def test_frames_and_groups_are_timed_and_the_title_sees_nothing(tickscope, gl_frames, mode):
    command = [gl_frames, mode, str(FRAME_COUNT)]
    plain = subprocess.run(command, capture_output=True, text=True, env=SOFTWARE, check=True)
    capture = tickscope.record(*QUIET, "--", *command, env=SOFTWARE)
    assert states(capture.run.stdout) == states(plain.stdout)
    assert "frame 3: error 0x504, 4 messages" in plain.stdout

    (queue,) = capture.query("SELECT queue AS name, device, calibrated FROM gpu_queues")
    assert queue["name"] == ("OpenGL ES context 1" if mode == "es" else "OpenGL context 1")
    assert "llvmpipe" in queue["device"] and queue["calibrated"]
    frame_count = capture.value("SELECT count(*) FROM gpu_work WHERE name = 'Frame'")
    assert frame_count == (0 if mode == "offscreen" else FRAME_COUNT - 1)
    groups = capture.query("SELECT name, depth, count(*) AS n FROM gpu_events GROUP BY 1, 2")
    assert {(row["name"], row["depth"]): row["n"] for row in groups} == {
        ("Scene", 0): FRAME_COUNT, ("Shadows", 1): FRAME_COUNT, ("Heavy 100%d", 1): 1}
    assert capture.query("SELECT * FROM losses WHERE source = 'gpu'") == []

    # The title waits for the driver at both ends of this group, and so knows where they lie.
    before, begun, drawn, after = map(float, re.search("heavy (.*)", capture.run.stderr)[1].split())
    (heavy,) = capture.query("SELECT start, end_time FROM gpu_events WHERE name LIKE 'Heavy%'")
    assert before - 0.3 <= heavy["start"] / 1e6 <= begun + 0.3
    assert drawn - 0.3 <= heavy["end_time"] / 1e6 <= after + 0.3


def test_a_context_without_timestamps_is_explained(tickscope, gl_frames):
    environment = SOFTWARE | {"MESA_EXTENSION_OVERRIDE": "-GL_EXT_disjoint_timer_query"}
    capture = tickscope.record(*QUIET, "--", gl_frames, "es", "2", env=environment)
    assert "OpenGL context without timestamps" in capture.run.stderr
    assert "frame 1: error 0, 2 messages" in capture.run.stdout


def test_a_title_with_address_sanitizer_still_starts(tickscope, build):
    title = build("hot_lines.c", "-fsanitize=address")
    capture = tickscope.record(*QUIET, "--", "sh", "-c", f"{title} && echo ended")
    assert "ended" in capture.run.stdout

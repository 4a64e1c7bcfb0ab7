"""Real Vulkan programs, on a software driver and under the validation layer. Their packages are
large, so each test runs only where its program is installed."""

import shutil
import subprocess

import pytest

import vulkan
from harness import wait_until

QUIET = ("--sample-rate", "0", "--no-switch-stacks", "--gpu", "--gpu-memory")


def need_program(program, package):
    if not shutil.which(program):
        pytest.skip(f"needs {program}; install {package}")


@pytest.fixture
def on_display(tickscope, build):
    """An environment with an X server of its own."""
    need_program("Xvfb", "xvfb")
    server = tickscope.spawn("Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0",
                             "640x480x24")
    display = server.stdout.readline().strip()
    yield vulkan.environment(build, "lavapipe", validates=True) | {"DISPLAY": f":{display}"}
    server.terminate()
    server.wait()


def complaints(output):
    """The kinds of fault that the validation layer printed."""
    return {line.split("(")[0] for line in output.splitlines() if "msgNum:" in line}


def assert_whole(capture):
    assert capture.query("SELECT * FROM losses WHERE source = 'gpu'") == []
    assert capture.value("SELECT count(*) FROM fence_links WHERE kind = 'queue-thread'") > 0
    assert capture.value("SELECT count(*) FROM gpu_memory WHERE stack_id IS NOT NULL") > 0


def test_vkcube_has_a_batch_a_pass_and_a_present_for_each_frame(tickscope, on_display):
    need_program("vkcube", "vulkan-tools")
    capture = tickscope.record(*QUIET, "--", "vkcube", "--c", "20", "--validate", "--width", "64",
                               "--height", "64", env=on_display)
    assert complaints(capture.run.stdout) == set() and "ERROR" not in capture.run.stdout
    assert capture.value("SELECT count(*) FROM gpu_work") == 21
    counts = {row["kind"]: row["n"] for row in capture.query(
        "SELECT kind, count(*) AS n FROM gpu_events GROUP BY kind")}
    assert counts["render pass"] == counts["present"] == 20
    assert capture.value("SELECT count(*) FROM gpu_events WHERE name = 'ActualDraw'") == 20
    assert_whole(capture)


def test_ffmpeg_makes_the_same_frames_with_libplacebo(tickscope, build):
    need_program("ffmpeg", "ffmpeg")
    command = ("ffmpeg -nostdin -v error -init_hw_device vulkan=vk:0 -filter_hw_device vk -f lavfi "
               "-i testsrc2=s=64x48:r=10:d=0.5 -vf format=yuv420p,hwupload,libplacebo=w=96:h=64,"
               "hwdownload,format=yuv420p -f framemd5 -").split()
    environment = vulkan.environment(build, "lavapipe", validates=True)
    plain = subprocess.check_output(command, text=True, env=environment)
    capture = tickscope.record(*QUIET, "--", *command, env=environment)
    plain_sums, sums = ([line for line in output.splitlines() if line.startswith("0,")]
                        for output in (plain, capture.run.stdout))
    assert sums == plain_sums and len(sums) == 5
    assert complaints(capture.run.stdout) <= complaints(plain)
    assert capture.value("SELECT count(*) FROM gpu_events WHERE kind = 'label'") > 5
    assert_whole(capture)


@pytest.mark.parametrize("command, package", [
    (["vkd3d-gears"], "vkd3d-demos"),
    (["env", "LIBGL_ALWAYS_SOFTWARE=1", "MESA_LOADER_DRIVER_OVERRIDE=zink", "GALLIUM_DRIVER=zink",
      "glmark2", "-s", "64x64", "-b", "build:duration=600"], "glmark2-x11")])
def test_direct3d_and_opengl_come_along(tickscope, on_display, command, package):
    need_program(next(word for word in command if word != "env" and "=" not in word), package)
    recorder, capture = tickscope.start_recording(*QUIET, "--kill", "--", "stdbuf", "-oL", *command,
                                                  env=on_display)
    passes = "SELECT count(*) FROM gpu_events WHERE kind = 'render pass'"
    wait_until(lambda: capture.value(passes) >= 10, "ten render passes")
    recorder.terminate()
    assert complaints(recorder.communicate()[0]) == set()
    assert_whole(capture)

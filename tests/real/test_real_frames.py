"""A default capture finds the frames of programs that were written elsewhere."""

import os
import socket
import time

import pytest

from harness import need_access, wait_until
from real_programs import INPUTS, Graphical, Redis


def record_on_a_display(tickscope, access, *arguments):
    need_access(access)
    variables = os.environ | Graphical(tickscope).variables
    return tickscope.record("--access", access, *arguments, env=variables)


def check_count(capture, present_count):
    count = capture.value("SELECT count(*) FROM frames WHERE source = 'present'")
    assert abs(count - present_count) <= 3


@pytest.mark.parametrize("access", ["bpf", "none"])
def test_love(tickscope, access):
    capture = record_on_a_display(tickscope, access, "--", "love", INPUTS / "hitching")
    check_count(capture, 90)
    hitch = next(row for row in capture.report("hitches") if int(row["name"].split()[1]) > 10)
    assert abs(int(hitch["name"].split()[1]) - 60) <= 3 and hitch["duration"] >= 700e6


@pytest.mark.parametrize("access", ["bpf", "none"])
def test_vkcube(tickscope, access):
    """Xvfb has no refresh to wait for. A large window takes about as long as a display would."""
    check_count(record_on_a_display(tickscope, access, "--", "vkcube", "--c", 100,
                                    "--width", 2560, "--height", 1440), 100)


def test_a_tracked_present_still_ends_frames(tickscope):
    capture = record_on_a_display(tickscope, "bpf", "--track", "glXSwapBuffers",
                                  "--module", "libGLX.so*", "--", "love", INPUTS / "hitching")
    check_count(capture, 90)
    assert abs(capture.value("SELECT count(*) FROM calls") - 90) <= 3


@pytest.mark.parametrize("access", ["bpf", "none"])
def test_egl_with_damage(tickscope, access):
    script = INPUTS / "swaps_with_damage.py"
    check_count(record_on_a_display(tickscope, access, "--", "/usr/bin/python3", script), 50)


@pytest.mark.parametrize("access", ["bpf", "none"])
@pytest.mark.parametrize("present", ["SDL_RenderPresent", "SDL_UpdateWindowSurface"])
def test_sdl_in_software(tickscope, access, present):
    need_access(access)
    check_count(tickscope.record("--access", access, "--", "/usr/bin/python3",
                                 INPUTS / "renders_in_software.py", present,
                                 env=os.environ | {"SDL_VIDEODRIVER": "dummy"}), 50)


def test_nginx_has_the_turns_of_its_worker(tickscope):
    need_access("bpf")
    folder = tickscope.folder
    (folder / "nginx.conf").write_text(f"""daemon off; pid {folder}/pid; error_log stderr;
        events {{}}
        http {{ access_log off; server {{ listen unix:{folder}/socket; return 200 ok; }} }}""")
    recorder, capture = tickscope.start_recording("--kill", "--", "/usr/sbin/nginx", "-c",
                                                  folder / "nginx.conf")
    with socket.socket(socket.AF_UNIX) as connection:
        wait_until(lambda: connection.connect_ex(str(folder / "socket")) == 0, "nginx to listen")
        for _ in range(20):
            time.sleep(0.05)
            connection.sendall(b"GET / HTTP/1.1\r\nHost: test\r\n\r\n")
            assert connection.recv(4096).endswith(b"ok")
    recorder.terminate()
    recorder.communicate()
    assert abs(capture.value("SELECT count(*) FROM frames WHERE source = 'loop'") - 20) <= 3


def test_the_slow_command_of_redis_is_its_slowest_turn(tickscope):
    need_access("bpf")
    redis = Redis(tickscope)
    recorder, capture = tickscope.start_recording("--", *redis.command, "--hz", 100,
                                                  "--enable-debug-command", "yes")
    wait_until(redis.is_ready, "redis to listen")
    for _ in range(15):
        redis.ask("BLPOP nothing 0.05")
    redis.ask("DEBUG SLEEP 0.4")
    redis.ask("BLPOP nothing 0.6")
    redis.ask("SHUTDOWN NOSAVE")
    recorder.communicate()
    frames = capture.query("SELECT * FROM frames ORDER BY duration DESC")
    assert len(frames) > 15 and frames[0]["source"] == "loop"
    assert frames[0]["duration"] >= 400e6 > frames[1]["duration"]
    assert "sleep" in tickscope.run("explain", capture.path).stdout

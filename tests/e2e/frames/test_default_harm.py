"""Looking for presents leaves debuggers, sanitizers and the environment as in a plain run."""

import shutil

import pytest

from harness import need_access


@pytest.fixture
def library(build, tmp_path):
    path = tmp_path / "libSDL3.so.0"
    shutil.copy(build("present_library.c", "-shared", "-fPIC"), path)
    return path


def test_a_debugger_sees_each_hit_of_a_breakpoint_on_a_present(tickscope, build, library):
    need_access("bpf")
    commands = ("break dlsym", "run", "finish", "delete", "shell sleep 0.3",
                "break *SDL_RenderPresent", "ignore 2 1000", "continue", "info breakpoints")
    run = tickscope.record("--", "gdb", "--batch", "-nx", "-ex", "set breakpoint pending on",
                           *(word for each in commands for word in ("-ex", each)),
                           "--args", build("plays.c"), library).run
    assert "already hit 400 times" in run.stdout
    assert "while a debugger is attached" in run.stderr


@pytest.mark.parametrize("flags", [("-fsanitize=address",),
                                   ("-fsanitize=address", "-static-libasan"),
                                   ("-fsanitize=leak",)], ids=" ".join)
def test_a_leak_check_can_stop_the_threads(tickscope, build, library, flags):
    run = tickscope.record("--access", "none", "--", build("plays.c", *flags), library).run
    assert run.stdout == "played 800\n" and "detect_leaks=0" in run.stderr


@pytest.mark.parametrize("access", ["bpf", "perf", "none"])
def test_hands_off_sets_no_variable_and_keeps_events(tickscope, build, access):
    need_access(access)
    capture = tickscope.record("--access", access, "--hands-off", "--",
                               "sh", "-c", 'env; "$0"; true',
                               build("two_hitches.c", runtime=True))
    assert "TICKSCOPE_RECORDER" not in capture.run.stdout
    assert capture.value("SELECT count(*) FROM events") > 0

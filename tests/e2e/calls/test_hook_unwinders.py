"""What unwinders and personality routines see of the frames around a hooked call."""

import shutil
import subprocess
from pathlib import Path

import pytest

import harness
from hook_tools import calls_of, plain_output

LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
# glibc ends a thread with libgcc_s, whose frames no other unwinder can read.
UNWINDERS = {
    "libgcc": ((), ("throw", "backtrace", "exit")),
    "static-libgcc": (("-static-libgcc", "-static-libstdc++", "-s"), ("throw", "backtrace")),
    "llvm": ((LIBRARIES / "libunwind.so.1",), ("throw", "backtrace")),
    "libunwind": ((LIBRARIES / "libunwind.so.8",), ("throw", "backtrace")),
}
LUA_FUNCTIONS = ("raises", "throws", "calls_back", "yields")
LUA_CAPTURES = {
    "summary": ("--type", "summary"),
    "summary-of-luajit": ("--type", "summary", "--module", "hook_lua", "--module", "libluajit*"),
    "callgraph": ("--function", "run_script"),
    "track": [word for name in LUA_FUNCTIONS for word in ("--track", name)],
    "bracket": [word for name in LUA_FUNCTIONS for word in ("--bracket", name)],
    "memory": ("--memory", "--track", "raises"),
    "trace": ("--type", "instructions", "--function", "raises"),
}


def need_file(path):
    if not path.exists():
        pytest.skip(f"needs {path}")


@pytest.mark.parametrize("unwinder", UNWINDERS)
def test_a_personality_routine_sees_its_true_frame(tickscope, build, unwinder):
    flags, cases = UNWINDERS[unwinder]
    for flag in flags:
        if isinstance(flag, Path):
            need_file(flag)
    program = build("hook_personality.cpp", *flags)
    expected = plain_output(program, *cases)
    assert "search: cfa +0, call ends at +0\n" in expected and expected.count("caught") == 2
    capture = tickscope.record("--type", "summary", "--access", "none", "--", program, *cases)
    assert capture.run.stdout == expected
    assert "-s" in flags or calls_of(capture)["thrower"] == 2


def test_a_signal_handler_may_throw_out_of_the_way_back(tickscope, build):
    capture = tickscope.record("--track", "stepped", "--access", "none", "--",
                               build("hook_personality.cpp"), "step")
    assert capture.run.stdout == "16 caught\n"


@pytest.mark.parametrize("kind", LUA_CAPTURES)
def test_errors_cross_between_luajit_and_cpp(tickscope, build, kind):
    headers = Path("/usr/include/luajit-2.1")
    need_file(headers)
    program = build("hook_lua.cpp", f"-I{headers}", "-lluajit-5.1")
    capture = tickscope.record(*LUA_CAPTURES[kind], "--access", "none", "--", program)
    assert capture.run.stdout == plain_output(program)
    assert capture.run.stdout == "600\traised\tC++ exception\n702 destroyed\n"
    if kind.startswith("summary"):
        calls = calls_of(capture)
        assert [calls[name] for name in LUA_FUNCTIONS] == [401, 101, 200, 100]


def test_a_rust_panic_runs_its_destructors(tickscope, tmp_path):
    if not shutil.which("rustc"):
        pytest.skip("needs rustc")
    program = tmp_path / "panics"
    subprocess.run(["rustc", "-O", "-o", program, harness.source_path("hook_panics.rs")],
                   check=True)
    capture = tickscope.record("--type", "summary", "--access", "none", "--", program)
    assert capture.run.stdout == plain_output(program)
    assert calls_of(capture)["dive"] == 6

"""Programs of Go and Rust, whose shares of time are known from their own clocks."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import need_access
from stack_reader import DENSE, assert_shares, sampled_stacks, through

INPUTS = Path(__file__).parent / "inputs/toolchains"
RELEASE = "-ldflags=-s -w"
GO_BUILDS = {"cgo": ("1",), "stripped": ("0", RELEASE),
             "stripped cgo, position-independent": ("1", RELEASE, "-buildmode=pie")}


def need(tool):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")


@pytest.fixture(scope="module")
def go_program(tmp_path_factory):
    need("go")
    folder = tmp_path_factory.mktemp("go")

    def build(name):
        uses_c, *flags = GO_BUILDS[name]
        program = folder / str(list(GO_BUILDS).index(name)) / "shares"
        if not program.exists():
            subprocess.run(["go", "build", "-buildvcs=false", *flags, "-o", program], check=True,
                           cwd=INPUTS / "go", env=os.environ | {"CGO_ENABLED": uses_c, "CC": "gcc"})
        return program
    return build


def assert_callers_are_true(stacks):
    """By the source, each of these functions has one caller, and main.main has one chain."""
    callers = {"main.main": {"runtime.main"}, "runtime.main": {"runtime.goexit"},
               "main.descend": {"main.descend", "main.growStacks"},
               "main.mix": {"main.compute", "main.calledBack"},
               "runtime.Callers": {"main.listCallers"},
               **dict.fromkeys(["main.compute", "main.readClock", "main.listCallers", "main.callC",
                                "main.growStacks", "main.callThroughC"], {"main.main"})}
    for stack in stacks:
        for inner, outer in zip(stack.names, stack.names[1:]):
            assert outer in callers.get(inner, {outer}), stack.names
        if stack.complete and set(stack.names) & {*callers, "time.Now", "time.Since"}:
            assert stack.names[-1] == "runtime.goexit", stack.names


@pytest.mark.parametrize("name, access", [*((name, "bpf") for name in GO_BUILDS), ("cgo", "none")])
def test_go_has_its_shares_and_true_callers(tickscope, go_program, name, access):
    need_access(access)
    rate = DENSE if access == "bpf" else ()
    capture = tickscope.record(*rate, "--access", access, "--", go_program(name))
    stacks = assert_shares(capture, points=5 if access == "bpf" else 15)
    assert_callers_are_true(stacks)
    lines = {(frame["file"], frame["line"]) for stack in stacks for frame in stack.frames
             if frame["function"] == "main.mix" and frame["inlined"]}
    source = INPUTS / "go/main.go"
    (number,) = (number for number, line in enumerate(source.read_text().splitlines(), 1)
                 if line.startswith("func mix"))
    assert lines == {(str(source), number)}
    if name == "cgo":
        for stack in through(stacks, "main.calledBack"):
            assert not stack.complete or {"call_back_from_c", "main.callThroughC"} <= {*stack.names}


def test_a_goroutine_is_charged_for_the_growth_of_its_stack(tickscope, go_program):
    need_access("bpf")
    capture = tickscope.record(*DENSE, "--", go_program("stripped"), "goroutines")
    stacks = through(sampled_stacks(capture), "runtime.copystack")
    assert sum(stack.count for stack in stacks if stack.complete and "main.descend" in stack.names
               ) >= 0.9 * sum(stack.count for stack in stacks)


def test_go_has_no_false_caller_without_bpf(tickscope, go_program):
    need_access("perf")
    stacks = sampled_stacks(tickscope.record(*DENSE, "--access", "perf", "--", go_program("cgo")))
    assert_callers_are_true(stacks)
    in_clock = through(stacks, "time.now")
    assert sum(stack.count for stack in in_clock if "main.readClock" in stack.names) >= (
        0.9 * sum(stack.count for stack in in_clock))


def test_a_capture_of_memory_says_that_it_lacks_the_heap_of_go(tickscope, go_program):
    assert "Go's own heap" in tickscope.record("--memory", "--", go_program("cgo")).run.stderr


def rust_program(folder, *flags):
    need("rustc")
    subprocess.run(["rustc", "-O", *flags, INPUTS / "shares.rs"], cwd=folder, check=True)
    return folder / "shares"


def test_rust_has_its_shares_with_packed_debug_information(tickscope, tmp_path):
    need_access("perf")
    program = rust_program(tmp_path, "-g", "-Csplit-debuginfo=packed")
    stacks = assert_shares(tickscope.record(*DENSE, "--", program))
    assert any(frame["inlined"] and frame["function"].startswith("shares::fill_maps::")
               for stack in stacks for frame in stack.frames)


@pytest.mark.parametrize("flags", [("-g",), ()])
def test_an_allocation_of_rust_has_its_site_in_the_users_code(tickscope, tmp_path, flags):
    capture = tickscope.record("--memory", "--", rust_program(tmp_path, *flags), "briefly")
    sites = [row["name"] for row in capture.report("allocations") if row["allocations"] >= 10]
    assert {site.split(" ")[0].split("::{")[0] for site in sites} == {
        "shares::fill_maps", "shares::format_lines"}

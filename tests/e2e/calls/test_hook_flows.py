"""Hooked calls under exceptions, jumps, signals, fibers and tail calls."""

import json
import subprocess
import types
from pathlib import Path

import pytest

import harness
from call_reader import call_counts, call_paths, flows_program, paths_below

pytestmark = pytest.mark.heavy

COMPILERS = [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O0"), ("clang", "-O2")]
FORMS = {"summary": ("--type", "summary"), "callgraph": ("--function", "main")}
HAS_AVX = " avx " in Path("/proc/cpuinfo").read_text()
CASES = ["jumps", "signal_stack", "contexts", "fibers", "tail_calls", "signals", "interruptions",
         "fork", *(["registers"] if HAS_AVX else [])]
# Its static functions, which an optimiser may or may not inline.
HELPERS = {"new_stack", "on_thread", "now_ns", "run_fiber", "set_timer", "compare_after_leaf",
           "check_registers"}
COUNT = 1000


@pytest.fixture(scope="module", params=[(*pair, form) for pair in COMPILERS for form in FORMS],
                ids="".join)
def flows(request, build, tmp_path_factory):
    compiler, level, form = request.param
    tickscope = harness.Tickscope(tmp_path_factory.mktemp("flows"))
    capture = tickscope.record(*FORMS[form], "--", flows_program(build, compiler, level), COUNT,
                               *CASES)
    paths = {}
    for path, calls in call_paths(capture).items():
        *outer, name = path.split()
        if name not in HELPERS:
            path = " ".join([word for word in outer if word not in HELPERS] + [name])
            paths[path] = paths.get(path, 0) + calls
    return types.SimpleNamespace(capture=capture, paths=paths, own=json.loads(capture.run.stdout))


def test_calls_that_are_jumped_out_of_end_at_the_jump(flows):
    dives = {" ".join(["dive"] * depth): COUNT for depth in range(1, 6)}
    assert paths_below(flows.paths, "main case_jumps") == dives | {"leaf": 1}


@pytest.mark.parametrize("start", ["main case_signal_stack uses_signal_stack", "uses_signal_stack"])
def test_handlers_on_a_signal_stack_nest_and_can_be_jumped_out_of(flows, start):
    assert paths_below(flows.paths, start) == {
        "provoke": 200, "leaf": 100,
        "provoke return_from_handler": 100, "provoke return_from_handler leaf": 100,
        "provoke jump_from_handler": 100, "provoke jump_from_handler dive": 100,
        "provoke jump_from_handler dive dive": 100}


def test_a_fiber_takes_its_calls_to_another_thread(flows):
    # Two fibers, each resumed three times, of which the first starts it.
    assert flows.paths["fiber_main"] == 2
    assert paths_below(flows.paths, "fiber_main") == {
        "fiber_job": 6, "fiber_job leaf": 10, "fiber_job fiber_switch": 6,
        "fiber_job fiber_switch switch_stacks": 3}
    assert flows.capture.value("SELECT count(DISTINCT tid) FROM call_paths "
                               "WHERE function = 'fiber_main'") == 3
    for case in ("contexts", "fibers"):
        assert flows.paths[f"main case_{case} resume"] == 2


def test_a_suspended_fiber_is_charged_nothing(flows):
    charged_ns = flows.capture.value("SELECT sum(raw_inclusive) FROM call_paths "
                                     "WHERE function = 'fiber_main'")
    assert 0 < charged_ns <= flows.own["fiber_ns"]


def test_tail_calls_nest_a_little_and_then_take_turns(flows):
    paths = paths_below(flows.paths, "main case_tail_calls")
    assert paths.pop("leaf") == 1
    assert max(len(path.split()) for path in paths) == 4
    for name in ("ping", "pong"):
        assert sum(calls for path, calls in paths.items() if path.endswith(name)) == 5 * COUNT


def test_calls_of_a_frequent_signal_handler_are_all_counted(flows):
    paths = paths_below(flows.paths, "main case_signals")
    assert paths["busy"] == flows.own["busy"]
    for ending in ("on_tick", "on_tick ticked", "on_tick ticked leaf"):
        assert paths.get(ending, 0) + paths.get(f"busy {ending}", 0) == flows.own["ticks"]


def test_a_handler_may_jump_out_of_the_probe_itself(flows):
    paths = paths_below(flows.paths, "main case_interruptions")
    assert paths.get("jump_on_tick", 0) + paths.get("leaf jump_on_tick", 0) == 200
    assert paths["ticked leaf"] == 1
    assert set(paths) <= {"leaf", "jump_on_tick", "leaf jump_on_tick", "ticked", "ticked leaf"}


@pytest.mark.skipif(not HAS_AVX, reason="needs AVX")
def test_registers_and_errno_are_preserved(flows):
    assert flows.own["wrong"] == 0
    assert flows.paths["keeps_registers touches_nothing"] == 200
    assert (flows.paths["add_all"], flows.paths["twice"]) == (200, 100)


def test_a_forked_child_returns_through_its_hooks_uncounted(flows):
    assert flows.own["wrong"] == 0
    assert paths_below(flows.paths, "main case_fork") == {"split": 1, "split leaf": 1}


def test_nothing_is_lost(flows):
    assert flows.capture.query("SELECT * FROM losses WHERE source = 'calls'") == []


@pytest.mark.skipif(not HAS_AVX, reason="needs AVX")
def test_reading_counters_preserves_registers_and_errno(tickscope, build):
    harness.need_access("perf")
    capture = tickscope.record("--type", "summary", "--pmc", "page-faults,task-clock", "--",
                               flows_program(build), 0, "registers")
    assert json.loads(capture.run.stdout)["wrong"] == 0
    assert call_counts(capture)["touches_nothing"] == 200


def test_a_million_jumps_and_ten_million_tail_calls_take_a_few_nodes(tickscope, build):
    capture = tickscope.record("--type", "summary", "--sample-rate", 0, "--", flows_program(build),
                               10**6, "jumps", "tail_calls")
    counts = call_counts(capture)
    assert (counts["dive"], counts["ping"], counts["pong"]) == (5 * 10**6,) * 3
    assert len(call_paths(capture)) < 20


@pytest.mark.parametrize("form", FORMS)
def test_libc_can_be_hooked_under_a_frequent_signal(tickscope, build, form):
    capture = tickscope.record(*FORMS[form], "--module", "*", "--", flows_program(build), 10,
                               "signals", "jumps", "contexts", "fork")
    own = json.loads(capture.run.stdout)
    assert call_counts(capture)["ticked"] == own["ticks"]
    assert own["busy"] == sum(calls for path, calls in call_paths(capture).items()
                              if path.endswith("busy malloc"))


@pytest.mark.parametrize("form, access", [("summary", "none"), ("callgraph", "bpf")])
def test_threads_come_and_go_on_the_same_seats(tickscope, build, form, access):
    harness.need_access(access)
    capture = tickscope.record(*FORMS[form], "--access", access, "--no-switch-stacks", "--",
                               flows_program(build), 25_000, "threads")
    assert call_paths(capture, "leaf") == {"short_thread leaf": 2500}


THROWS = {
    "main": 1, "main catcher": 1, "main catcher thrower": 100, "main catcher after": 100,
    "main catcher rethrower": 100, "main catcher rethrower after": 100,
    "main catcher rethrower passes_on": 100, "main catcher rethrower passes_on guarded": 100,
    "main catcher rethrower passes_on guarded thrower": 100,
    "main catcher rethrower passes_on guarded cleanup": 100}
CANCELS = {"cancelled": 1, "cancelled blocked": 1, "cancelled blocked cleanup": 1,
           "cancelled cleanup": 1}
LLVM_RUNTIME = ("-nostdlib++", "-l:libc++abi.so.1", "-l:libunwind.so.1")


def check_throws(tickscope, program, form, cancels):
    """The paths of the program's own functions are the same whatever runtime lies between them."""
    arguments = ["cancel"] if cancels else []
    expected = THROWS | (CANCELS if cancels else {})
    capture = tickscope.record(*FORMS[form], "--", program, *arguments)
    assert capture.run.stdout == subprocess.check_output([program, *arguments], text=True)
    own = {path.split()[-1] for path in expected}
    assert call_paths(capture, *own) == expected
    assert not [name for name in call_counts(capture) if "cold" in name]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("compiler, level", COMPILERS)
def test_exceptions_and_cancellation_end_the_calls_they_leave(tickscope, build, compiler, level,
                                                              form):
    compiler = {"gcc": "g++", "clang": "clang++"}[compiler]
    # Unoptimised, clang may jump to the very end of a function, which would get the next skipped.
    flags = ("-mllvm", "-trap-unreachable") if compiler == "clang++" else ()
    check_throws(tickscope, build("hook_throws.cpp", level, *flags, compiler=compiler), form, True)


@pytest.mark.parametrize("compiler, flags", [("g++", ("-static-libstdc++", "-static-libgcc")),
                                             ("clang++", LLVM_RUNTIME)], ids=["static", "llvm"])
def test_other_unwinders_pass_through_hooks(tickscope, build, compiler, flags):
    check_throws(tickscope, build("hook_throws.cpp", *flags, compiler=compiler), "summary", False)

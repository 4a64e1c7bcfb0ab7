"""Stacks and names of what other linkers, C libraries and ways of loading make."""

import shutil
import subprocess

import pytest

import harness
from stack_reader import ALL_TIME_SAMPLED, DENSE, all_names, assert_shares, sampled_stacks, through


@pytest.fixture(autouse=True)
def sampling():
    harness.need_access("perf")


def need(*tools):
    for tool in tools:
        if not shutil.which(tool):
            pytest.skip(f"needs {tool}")


@pytest.mark.parametrize("flags", [("-static",), ()])
def test_time_inside_musl_is_charged_to_its_caller(tickscope, build, flags):
    need("musl-gcc")
    program = build("libc_work.c", *flags, *ALL_TIME_SAMPLED, compiler="musl-gcc")
    stacks = assert_shares(tickscope.record(*DENSE, "--", program), points=10)
    for function, caller in [("sort_values", "main"), ("print_and_scan", "worker"),
                             ("read_clocks", "handler")]:
        for stack in through(stacks, function):
            assert stack.between(function, caller) == [function, "run", caller]


def test_a_byte_that_looks_like_a_return_does_not_cut_a_prologue(tickscope, build):
    capture = tickscope.record(*DENSE, "--", build("never_returns.c"))
    most = max(through(sampled_stacks(capture), "spin"), key=lambda stack: stack.count)
    assert most.complete and most.between("spin", "main") == ["spin", "never_returns", "main"]


def test_rules_are_read_from_a_separate_debug_file(tickscope, build, tmp_path):
    game = shutil.copy(build("moves_its_stack.c", "-fno-asynchronous-unwind-tables"), tmp_path)
    (tmp_path / "symbols").mkdir()
    subprocess.run(["objcopy", "--only-keep-debug", "--compress-debug-sections=zstd", game,
                    tmp_path / "symbols/moves_its_stack.debug"], check=True)
    subprocess.run(["strip", "--strip-debug", game], check=True)
    for options, is_whole in [((), False), (("--symbol-path", "symbols"), True)]:
        stacks = through(sampled_stacks(tickscope.record(*DENSE, *options, "--", game)), "spin")
        most = max(stacks, key=lambda stack: stack.count)
        assert (most.complete, "main" in most.names) == (is_whole, is_whole)


@pytest.fixture(ids=lambda way: way[0], params=[
    ("lld", "-xc"), *(pytest.param(way, marks=pytest.mark.heavy)
                      for way in [("gold", "-xc++"), ("mold", "-xc")])])
def twins(request, tmp_path):
    linker, language = request.param
    need("clang", f"ld.{linker}")
    subprocess.run(["clang", "-O2", "-g", "-ffunction-sections", f"-fuse-ld={linker}",
                    "-Wl,--icf=all", language, harness.source_path("twins.c"), "-o", "twins"],
                   cwd=tmp_path, check=True)
    return tmp_path / "twins"


def test_folded_functions_show_as_folded_and_keep_the_name_that_was_asked_for(tickscope, twins):
    capture = tickscope.record(*DENSE, "--", twins)
    hottest = capture.report("functions")[0]["function"]
    assert hottest in ("idle [folded with runs]", "runs [folded with idle]")
    assert not {"count_for_idle", "count_for_runs"} & all_names(capture)
    for name in ("runs", "idle"):
        capture = tickscope.record("--track", name, "--", twins)
        assert [(row["function"], row["calls"]) for row in capture.report("call-totals")] == [
            (name, 1)]
        assert f"{name} was folded with" in capture.run.stderr


@pytest.mark.parametrize("way", ["memfd", "closed", "unlinked"])
def test_a_library_without_a_file_has_names_without_root(tickscope, build, way):
    # /proc/PID/map_files takes one of these two capabilities.
    harness.need_root("to give up capabilities and keep perf events")
    plugin = build("loads_without_file.c", "-DPLUGIN", "-shared", "-fPIC")
    recorder, capture = tickscope.start_recording(
        *DENSE, "--access", "perf", "--", build("loads_without_file.c"), plugin, way,
        prefix=("setpriv", "--bounding-set=-sys_admin,-checkpoint_restore"))
    assert recorder.stdout.readline() == "done\n"
    harness.wait_until(lambda: "main" in tickscope.run(
        "query", capture.path, "SELECT function FROM functions", status=None).stdout.split(),
        "names")
    recorder.communicate("\n")
    stacks = through(sampled_stacks(capture), "exported_work")
    most = max(stacks, key=lambda stack: stack.count)
    assert most.complete and most.names[1:3] == ["exported_work", "main"]
    assert most.names[0] == "hidden_work" or way != "memfd"

"""Finding the functions of a binary, judging them, and choosing among them by name."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

# The words that each reason must have; None for a function that can be hooked.
VERDICTS = {
    "marked": None, "tiny_padded": None, "neighbour": None, "short_loop": None, "fences": None,
    "enters_another": None, "has_continuation": None, "ends_unreachably": None,
    "follows_dead_jump": None,
    "tiny_unpadded": "under five bytes", "long_loop": "loop", "enters_kernel": "kernel",
    "entered_from_afar": "branches into", "entered_by_table": "jump table",
    "entered_by_throw": "landing pad", "reads_return_address": "return address",
    "opens_library": "dlopen", "reaches_opener": "dlopen"}


def functions(tickscope, *arguments):
    return json.loads(tickscope.run("functions", *arguments, "--format", "json").stdout)


def names(tickscope, *arguments):
    return [row["signature"] for row in functions(tickscope, *arguments)]


@pytest.fixture
def program(build):
    return build("named_functions.cpp")


def test_each_hard_entry_is_accepted_or_skipped_with_its_reason(tickscope, build):
    rows = functions(tickscope, build("entry_shapes.S", "-shared"))
    reasons = {row["function"]: row["reason"] for row in rows}
    assert reasons.keys() == VERDICTS.keys()
    for name, words in VERDICTS.items():
        assert words in reasons[name] if words else reasons[name] is None, name


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_stripping_loses_no_function_and_adds_no_cold_part(tickscope, build, tmp_path, compiler):
    program = build("named_functions.cpp", compiler=compiler)
    symbols = subprocess.check_output(["nm", "--print-size", program], text=True)
    sized = re.findall(r"^0*(\w+) \w+ [tTW] (\S+)$", symbols, re.M)
    expected = {f"0x{at}" for at, name in sized if ".cold" not in name and name != "_start"}
    assert compiler != "g++" or ".cold" in symbols
    stripped = tmp_path / "elsewhere"
    subprocess.run(["strip", "-o", stripped, program], check=True)
    for binary in (program, stripped):
        assert {row["address"] for row in functions(tickscope, binary)} == expected


@pytest.mark.parametrize("path", ["/usr/bin/python3", "/usr/lib/x86_64-linux-gnu/libsqlite3.so.0"])
def test_nearly_all_of_a_stripped_system_binary_can_be_hooked(tickscope, path):
    if not Path(path).exists():
        pytest.skip(f"{path} is not installed")
    rows = functions(tickscope, path)
    assert sum(row["hookable"] for row in rows) >= 0.98 * len(rows)
    exported = subprocess.check_output(["nm", "--dynamic", "--print-size", path], text=True)
    expected = {f"0x{at}" for at, name in re.findall(r"^0*(\w+) \w+ T (\S+)$", exported, re.M)
                if name != "_start"}
    assert len(expected) > 100 and expected <= {row["address"] for row in rows}


def test_the_selector_searches_and_hides(tickscope, program):
    steps = ["physics::step(double)", "physics::step(int)"]
    assert sorted(names(tickscope, program, "--regex", "PHYS.*step$")) == steps
    assert sorted(names(tickscope, program, "--regex", "physics", "--hide-templates")) == steps
    assert len(names(tickscope, program, "--regex", "^main")) == 2
    assert names(tickscope, program, "--regex", "^main", "--hide-lambdas") == ["main"]
    assert names(tickscope, program, "--regex", "^malloc$") == []
    assert names(tickscope, program, "--regex", "^malloc$", "--module", "libc") == ["malloc"]


def test_a_running_process_is_listed_like_its_file(tickscope):
    child = tickscope.spawn("cat")
    child.stdin.write("up\n")
    child.stdin.flush()
    child.stdout.readline()
    assert functions(tickscope, "--pid", child.pid) == functions(tickscope, "cat") != []


def test_listing_runs_nothing_of_the_program(tickscope, build):
    auditor = build("marks_its_loading.c", "-shared", "-fPIC")
    program = build("named_functions.cpp", f"-Wl,--audit={auditor}")
    assert "main" in names(tickscope, program)
    assert not (tickscope.folder / "loaded").exists()
    subprocess.run([program], cwd=tickscope.folder, capture_output=True)
    assert (tickscope.folder / "loaded").exists()


@pytest.mark.parametrize("arguments, words", [
    (["missing"], "cannot read missing"), ([__file__], "not an x86-64 ELF file"),
    (["cat", "--regex", "("], "regular expression"), ([], "needs one program")])
def test_bad_input_to_the_selector_gets_one_line(tickscope, arguments, words):
    (line,) = tickscope.run("functions", *arguments, status=2).stderr.splitlines()
    assert words in line


def tracked(tickscope, *arguments, **options):
    capture = tickscope.record(*arguments, **options)
    return {row["signature"]: row["n"] for row in capture.query(
        "SELECT signature, count(*) n FROM calls JOIN functions USING (function_id) GROUP BY 1")}


@pytest.mark.parametrize("name, words", [
    ("updaet_world", ["did you mean update_world?"]),
    ("scale", ["did you mean physics::scale<int>?"]),
    ("physics::step", ["ambiguous", "physics::step(int)", "physics::step(double)"]),
    ("bump", ["only inlined, into update_world"]),
    ("qqqq*", ["no function", "tickscope functions"]),
    ("@missing.txt", ["cannot read missing.txt"])])
def test_a_bad_name_fails_before_the_title_starts(tickscope, program, name, words):
    capture = tickscope.record("--track", name, "--", program, status=125)
    (line,) = capture.run.stderr.splitlines()
    assert all(word in line for word in words), line
    assert capture.run.stdout == "" and not capture.path.exists()


def test_names_globs_and_lists_choose_functions(tickscope, program):
    assert tracked(tickscope, "--track", "physics::step (int)", "--", program) == {
        "physics::step(int)": 5}
    assert tracked(tickscope, "--track", "physics::s*", "--exclude", "physics::step(*", "--",
                   program) == {"void physics::scale<int>(int)": 5}
    (tickscope.folder / "list.txt").write_bytes(
        b"\xef\xbb\xbf# mine\r\n\r\n  update_world \r\n_ZN7physics4stepEd")
    assert tracked(tickscope, "--track", "@list.txt", "--", program) == {
        "update_world(int)": 5, "physics::step(double)": 5}


def test_a_function_of_libc_is_no_overload_of_the_titles(tickscope, build):
    assert tracked(tickscope, "--track", "step", "--", build("libc_namesake.cpp")) == {
        "step(float)": 2}


def test_a_callgraph_hooks_the_system_library_that_has_its_function(tickscope):
    calls = tracked(tickscope, "--function", "sqlite3_step", "--", "sqlite3", ":memory:", "VACUUM")
    assert "sqlite3_step" in calls and len(calls) > 3


def test_a_stale_saved_name_only_warns(tickscope, program):
    folder = tickscope.folder / "tickscope/lists" / program.name
    folder.mkdir(parents=True)
    (folder / "tracked.txt").write_text("renamed_since\nphysics::step\n")
    capture = tickscope.record("--saved-lists", "--", "env", program,
                               env=os.environ | {"XDG_CONFIG_HOME": str(tickscope.folder)})
    assert capture.value("SELECT count(*) FROM calls WHERE function = 'physics::step'") == 10
    assert 'tracked.txt:1: no function matched "renamed_since"' in capture.run.stderr


def test_a_name_that_is_no_function_is_said_to_be_unhooked(tickscope, program):
    capture = tickscope.record("--track", "_start", "--track", "main", "--", program)
    (line,) = (line for line in capture.run.stderr.splitlines() if "not hooked" in line)
    assert '--track: "_start"' in line
    assert capture.column("SELECT function FROM calls") == ["main"]


def test_a_long_list_is_read_and_its_bad_line_named(tickscope, program):
    (tickscope.folder / "long.txt").write_text(" update_world\r\n" * 200_000 + "mian\n")
    run = tickscope.record("--track", "@long.txt", "--", program, status=125).run
    assert "long.txt:200001:" in run.stderr and "did you mean main?" in run.stderr


def test_a_name_that_a_later_library_may_have_is_awaited(tickscope):
    run = tickscope.record("--track", "nothing_like_it", "--", "env", "true").run
    assert 'no function matched "nothing_like_it"' in run.stderr

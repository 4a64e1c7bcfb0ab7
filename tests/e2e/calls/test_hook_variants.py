"""A call of the source counts once, whichever of the compiler's symbols it passes through."""

import json

import pytest

from hook_tools import calls_of, plain_output

QUIET = ("--access", "none")
OPTIMISED = "-O2 -fno-devirtualize"  # so that no virtual call is inlined
BUILDS = [("g++", OPTIMISED), ("g++", "-O0"), ("clang++", "-O0"),
          ("g++", "-O2 -fPIC -fno-inline -rdynamic")]


def own_counts(capture, found):
    own = json.loads(capture.run.stdout)
    return {name: found.get(name) for name in own}, own


@pytest.mark.parametrize("compiler, flags", BUILDS)
def test_a_summary_counts_as_the_program_does(tickscope, build, compiler, flags):
    program = build("hook_variants.cpp", *flags.split(), compiler=compiler)
    capture = tickscope.record("--type", "summary", *QUIET, "--", program)
    calls = calls_of(capture)
    found, own = own_counts(capture, calls)
    assert found == own and own["Shape::~Shape"] == 300
    assert not [name for name in calls if "thunk" in name or ".part." in name]


def test_tracked_calls_count_as_the_program_does(tickscope, build):
    program = build("hook_variants.cpp", *OPTIMISED.split(), compiler="g++")
    symbols = plain_output("nm", program)
    assert "check.part.0" in symbols and "_ZThn" in symbols and "_ZN5ShapeD0Ev" in symbols
    capture = tickscope.record("--track", "Shape::*", "--track", "check", *QUIET, "--", program)
    rows = capture.query("SELECT function, count(*) AS calls FROM calls GROUP BY 1")
    found, own = own_counts(capture, {row["function"]: row["calls"] for row in rows})
    assert found == own


def test_a_deleting_destructor_can_be_named_by_its_symbol(tickscope, build):
    capture = tickscope.record("--track", "_ZN5ShapeD0Ev", *QUIET, "--",
                               build("hook_variants.cpp", "-O0"))
    assert capture.value("SELECT count(*) FROM calls") == 200


def test_inlined_functions_count_only_containers_that_ran(tickscope, build):
    capture = tickscope.record("--function", "inner_container", *QUIET, "--",
                               build("hook_containers.c"))
    rows = capture.report("inlined-functions")
    assert [(row["function"], row["copies"], row["weight"]) for row in rows] == [
        ("bump", 1, 1), ("inner_container", 1, 1)]


@pytest.mark.parametrize("option, status", [("--track", 125), ("--bracket", 125), ("--exclude", 0)])
def test_a_list_without_names_is_reported(tickscope, build, option, status):
    (tickscope.folder / "empty.txt").write_text("# none yet\n\n")
    kind = ("--type", "summary") if option == "--exclude" else ()
    capture = tickscope.record(*kind, option, "@empty.txt", *QUIET, "--",
                               build("hook_containers.c"), status=status)
    assert "empty.txt is empty or has only comments" in capture.run.stderr

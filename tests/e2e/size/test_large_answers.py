"""Answers that are long, or that come from deep stacks, against what the title is built to do."""

import csv
import io
import sqlite3

import pytest

from harness import Tickscope

LEAF_COUNT = 70_000  # more than a view holds before it writes rows out
DEPTH = 2000


def path_of(number):
    """The functions that shapes.c goes through for a number, one for each octal digit."""
    return tuple(f"step_{level}_{digit}" for level, digit in enumerate(f"{number:o}"[::-1]))


@pytest.fixture(scope="module")
def branching(tmp_path_factory, build):
    tickscope = Tickscope(tmp_path_factory.mktemp("branching"))
    return tickscope.record("--type", "summary", "--", build("shapes.c", runtime=True), "paths",
                            LEAF_COUNT)


@pytest.fixture(scope="module")
def calls():
    counts = {}
    for path in map(path_of, range(LEAF_COUNT)):
        for length in range(1, len(path) + 1):
            counts[path[:length]] = counts.get(path[:length], 0) + 1
    return counts


def steps_in(names):
    return tuple(name for name in names if name.startswith("step_"))


@pytest.mark.parametrize("view, name, count", [
    (("callgraph",), "function", "calls"),
    (("stacks", "--source", "calls", "--weight", "calls"), "name", "exclusive")])
def test_a_tree_as_csv_has_every_path(branching, calls, view, name, count):
    text = branching.tool.run("report", branching.path, *view, "--format", "csv").stdout
    path, found = [], {}
    for row in csv.DictReader(io.StringIO(text)):
        path[int(row["depth"]):] = [row[name]]
        if row[name].startswith("step_"):
            found[steps_in(path)] = int(row[count])
    assert found == calls


def test_folded_stacks_have_every_path_once(branching, calls):
    text = branching.tool.run("export", branching.path, "--to", "folded", "--weight", "calls", "-o",
                              "-").stdout
    lines = [line.rsplit(" ", 1) for line in text.splitlines() if ";step_" in line]
    assert sorted((steps_in(line.split(";")), int(count)) for line, count in lines) == sorted(
        calls.items())


def test_a_database_of_deep_stacks_stays_small(tickscope, build):
    capture = tickscope.record("--", build("shapes.c", runtime=True), "depth", DEPTH)
    path = tickscope.folder / "deep.db"
    tickscope.run("export", capture.path, "--to", "sqlite", "-o", path)
    assert path.stat().st_size < 3_000_000

    deepest = capture.value("SELECT max(stack_id) FROM samples JOIN stack_frames USING (stack_id) "
                            "WHERE function = 'descend'")
    sql = f"SELECT * FROM stack_frames WHERE stack_id IN ({deepest}, {deepest - 100}) ORDER BY 1, 2"
    rows = sqlite3.connect(path).execute(sql).fetchall()
    assert len(rows) > 200 and rows == [tuple(row.values()) for row in capture.query(sql)]

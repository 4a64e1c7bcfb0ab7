"""Exports, each read by a tool that is not Tickscope."""

import collections
import gzip
import json
import os
import re
import shutil
import sqlite3
import subprocess

import pytest

from harness import ROOT, Capture, Tickscope, need_access
from traces import event, frames, imported

STORED = ROOT / "tests/compat/0.1"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, build):
    need_access("bpf")
    tickscope = Tickscope(tmp_path_factory.mktemp("export"))
    return tickscope.record("--stacks-for-all", "--", build("hitches.c", runtime=True), "work")


def exported(capture, form, *options):
    path = capture.tool.folder / f"exported.{form}"
    capture.tool.run("export", capture.path, "--to", form, "-o", path, *options)
    return path


def samples_in(capture, function):
    return capture.value("SELECT count(*) FROM samples WHERE stack_id IN "
                         f"(SELECT stack_id FROM stack_frames WHERE function = '{function}')")


def test_chrome_json_has_every_event_and_comes_back_the_same(recorded):
    text = exported(recorded, "chrome").read_bytes()
    phases = collections.Counter(one["ph"] for one in json.loads(text)["traceEvents"])
    assert (phases["X"], phases["C"]) == (recorded.value("SELECT count(*) FROM events"), 12)
    again = imported(recorded.tool, text)
    for sql in ("SELECT pid, tid, name, start, duration, depth FROM events ORDER BY start, tid",
                "SELECT pid, time, name, value FROM counters",
                "SELECT pid, tid, name FROM threads ORDER BY tid"):
        assert again.query(sql) == recorded.query(sql)


def test_chrome_json_has_file_operations(tickscope):
    need_access("bpf")
    (tickscope.folder / "level.pak").write_text("x")
    capture = tickscope.record("--file-io", "--", "cat", "level.pak")
    events = json.loads(exported(capture, "chrome").read_text())["traceEvents"]
    assert [(one["ph"], one.get("args")) for one in events
            if one["name"] == f"read {tickscope.folder}/level.pak"] == [
        ("b", {"bytes": 1}), ("e", None), ("b", {"bytes": 0}), ("e", None)]


def test_chrome_json_is_not_said_to_lack_what_it_has(tickscope, build):
    capture = tickscope.record("--", build("one_flow.c", runtime=True))
    run = tickscope.run("export", capture.path, "--to", "chrome", "-o", "-")
    events = json.loads(run.stdout)["traceEvents"]
    assert {"flow", "fiber"} <= {one.get("cat") for one in events}
    assert {"path": "<b>rock</b>"} in [one.get("args") for one in events]
    assert not re.search("links|arguments|fiber", run.stderr)
    run = tickscope.run("export", STORED / "gpu-present.tks", "--to", "chrome", "-o", "-")
    assert "links other than flows" in run.stderr


def test_counters_of_no_process_are_exported(tickscope):
    capture = Capture(tickscope, STORED / "timing.tks")
    sql = "SELECT name FROM counters WHERE process_id IS NULL"
    names = [name for name, in sqlite3.connect(exported(capture, "sqlite")).execute(sql)]
    assert names
    events = json.loads(exported(capture, "chrome").read_text())["traceEvents"]
    assert sorted(one["name"] for one in events if one["pid"] == 0) == sorted(
        [*names, "process_name"])
    perfetto = exported(capture, "perfetto").read_bytes()
    assert all(name.encode() in perfetto for name in names)
    narrowed = sqlite3.connect(exported(capture, "sqlite", "--title-only"))
    assert [name for name, in narrowed.execute(sql)] == names


def test_folded_stacks_add_up_to_the_samples(recorded):
    lines = [line.rsplit(" ", 1) for line in exported(recorded, "folded").read_text().splitlines()]
    assert sum(int(count) for _, count in lines) == recorded.value("SELECT count(*) FROM samples")
    assert sum(int(count) for stack, count in lines
               if ";main;find_path" in stack) == samples_in(recorded, "find_path") > 0


def test_protoc_reads_the_pprof_export(recorded):
    text = subprocess.run(["protoc", "--decode_raw"], check=True, capture_output=True, input=(
        gzip.decompress(exported(recorded, "pprof").read_bytes()))).stdout.decode()
    texts = re.findall(r'^6: "(.*)"$', text, re.MULTILINE)
    assert texts[:5] == ["", "samples", "count", "cpu", "nanoseconds"] and "find_path" in texts
    assert len(re.findall(r"^2 \{$", text, re.MULTILINE)) == recorded.value(
        "SELECT count(*) FROM (SELECT DISTINCT thread_id, stack_id FROM samples)")
    for field in 3, 4, 5:  # mappings, locations and functions, whose ids Parca wants in order
        ids = list(map(int, re.findall(rf"^{field} \{{\n  1: (\d+)$", text, re.MULTILINE)))
        assert ids and ids == list(range(1, len(ids) + 1))


@pytest.mark.skipif(not shutil.which("go"), reason="needs Go; install golang-go")
def test_go_reads_the_pprof_export(recorded):
    top = subprocess.check_output(["go", "tool", "pprof", "-top", "-sample_index=samples",
                                   exported(recorded, "pprof")], text=True)
    (line,) = (line for line in top.splitlines() if line.endswith(" find_path"))
    assert int(line.split()[3]) == samples_in(recorded, "find_path")
    assert "File: hitches" in top


def test_a_callgraph_is_exported_as_calls(tickscope, build):
    capture = tickscope.record("--function", "main", "--", build("steady_work.c", runtime=True), 1)
    events = json.loads(exported(capture, "chrome").read_text())["traceEvents"]
    assert sum(one["name"] == "draw_scene" for one in events) == 60
    lines = dict(line.rsplit(" ", 1) for line in exported(capture, "folded").open())
    assert int(lines["steady_work;main;draw_scene"]) > 0.9 * 60 * 1_000_000


def test_sqlite_has_every_table_as_query_gives_it(recorded):
    database = sqlite3.connect(exported(recorded, "sqlite"))
    tables = recorded.column("SELECT name FROM sqlite_master WHERE type = 'table'")
    assert "events" in tables
    for table in tables:
        rows = [tuple(row.values()) for row in recorded.query(f"SELECT * FROM {table}")]
        assert database.execute(f"SELECT * FROM {table}").fetchall() == rows


def test_a_narrowed_database_has_only_the_stacks_that_it_uses(recorded):
    database = sqlite3.connect(exported(recorded, "sqlite", "--title-only"))
    assert database.execute("SELECT count(*) FROM processes").fetchone() == (1,)
    assert database.execute("SELECT count(*) FROM samples WHERE stack_id NOT IN "
                            "(SELECT stack_id FROM stack_frames)").fetchone() == (0,)
    functions = {name for name, in database.execute("SELECT function FROM functions")}
    assert "find_path" in functions


@pytest.fixture(scope="module")
def with_private_child(tmp_path_factory, build):
    need_access("bpf")
    tickscope = Tickscope(tmp_path_factory.mktemp("private"))
    child = shutil.copy(build("private_child.c", "-DCHILD", runtime=True),
                        tickscope.folder / "SECRETprogram")
    return tickscope.record("--stacks-for-all", "--file-io", "--",
                            build("private_child.c", runtime=True),
                            env=os.environ | {"CHILD": str(child)})


@pytest.mark.parametrize("form", ["sqlite", "chrome", "perfetto", "pprof", "folded"])
@pytest.mark.parametrize("narrowing", [("--title-only",), ("--process", "private_child")],
                         ids=" ".join)
def test_no_text_of_a_process_that_is_left_out_is_in_the_file(with_private_child, form, narrowing):
    def marked_texts(*options):
        data = exported(with_private_child, form, *options).read_bytes()
        return set(re.findall(rb"(?:SECRET|PUBLIC)[a-z]{3}",
                              gzip.decompress(data) if form == "pprof" else data))

    of_title = set() if form in ("pprof", "folded") else {b"PUBLICval"}
    assert marked_texts() > of_title
    assert marked_texts(*narrowing) == of_title


@pytest.mark.parametrize("form", ["chrome", "sqlite"])
def test_a_range_and_title_only_leave_the_rest_out(tickscope, form):
    capture = imported(tickscope, [
        event("X", "too early", 0, dur=10), event("X", "inside", 1500, dur=10),
        event("X", "too late", 3000, dur=10), event("X", "secret", 1500, dur=10, pid=2),
        event("M", "process_name", 0, pid=2, args={"name": "secret"})])
    assert b"secret" in exported(capture, form).read_bytes()
    text = exported(capture, form, "--title-only", "--from", "1ms", "--to", "2ms").read_bytes()
    assert set(re.findall(rb"too early|inside|too late|secret", text)) == {b"inside"}


def test_a_range_keeps_the_arguments_of_just_its_events(tickscope):
    capture = imported(tickscope, [
        event("X", name, start, dur=duration, args={"of": name})
        for name, start, duration in [("early", 0, 10), ("across", 500, 700), ("inside", 1500, 10),
                                      ("late", 3000, 10)]])
    database = sqlite3.connect(exported(capture, "sqlite", "--from", "1ms", "--to", "2ms"))
    assert database.execute("SELECT name, value FROM event_arguments LEFT JOIN events USING "
                            "(event_id) ORDER BY time").fetchall() == [("across",) * 2,
                                                                       ("inside",) * 2]


def test_a_range_keeps_just_its_frames(tickscope):
    capture = imported(tickscope, frames([{"Work": 10_000}] * 40))
    database = sqlite3.connect(exported(capture, "sqlite", "--from", "15ms", "--to", "25ms"))
    assert database.execute("SELECT name FROM frames").fetchall() == [("Frame 1",), ("Frame 2",)]


def test_a_range_keeps_the_blocks_that_are_live_in_it(tickscope):
    capture = Capture(tickscope, STORED / "memory.tks")
    blocks = sqlite3.connect(exported(capture, "sqlite")).execute(
        "SELECT time, freed_at FROM allocations ORDER BY time, address").fetchall()
    from_ns = blocks[len(blocks) // 2][0]
    live = [(time, freed_at) for time, freed_at in blocks if (freed_at or from_ns) >= from_ns]
    assert live[0][0] < from_ns and live != blocks
    late = exported(capture, "sqlite", "--from",
                    f"{from_ns - capture.value('SELECT capture_start()')}ns")
    assert sqlite3.connect(late).execute(
        "SELECT time, freed_at FROM allocations ORDER BY time, address").fetchall() == live


def test_a_range_past_the_end_is_said_to_hold_nothing(tickscope):
    capture = imported(tickscope, [event("X", "a", 0, dur=1)])
    run = tickscope.run("export", capture.path, "--to", "perfetto", "--from", "9s", "-o", "out")
    assert "the range holds nothing" in run.stderr


def test_a_failed_export_leaves_nothing(tickscope):
    capture = imported(tickscope, [event("X", "a", 0, dur=1)])
    for options, complaint in [(("pprof", "-o", "out"), "no samples"),
                               (("chrome", "--to", "pprof", "-o", "out"), "one format"),
                               (("svg", "-o", "out"), "not a format"),
                               (("chrome", "-o", capture.path), "is the input"),
                               (("chrome", "-o", "/dev/full"), "No space")]:
        run = tickscope.run("export", capture.path, "--to", *options, status=2)
        assert complaint in run.stderr
    assert {path.name for path in tickscope.folder.iterdir()} == {"trace.json", capture.path.name}

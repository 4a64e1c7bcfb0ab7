"""Chrome traces, as real tools write them and as they go wrong."""

import collections
import gzip
import json
import math
import random
import subprocess

import pytest

from harness import source_path
from traces import event, imported


def spans(capture):
    return [tuple(row.values()) for row in capture.query(
        "SELECT name, start, duration, depth FROM events ORDER BY start, depth, name")]


def clang_trace(folder):
    subprocess.run(["clang", "-ftime-trace", "-ftime-trace-granularity=0", "-D_GNU_SOURCE", "-c",
                    source_path("handoff.c"), "-o", folder / "out.o"], check=True)
    return folder / "out.json"


def node_trace(folder):
    script = ("console.time('outer'); console.count('ticks'); require('fs').statSync('.');"
              "setTimeout(() => Promise.resolve().then(() => console.timeEnd('outer')), 1)")
    subprocess.run(["node", "--trace-event-categories", "node,node.async_hooks,v8", "-e", script],
                   cwd=folder, check=True, capture_output=True)
    return folder / "node_trace.1.log"


def cmake_trace(folder):
    (folder / "CMakeLists.txt").write_text("cmake_minimum_required(VERSION 3.20)\nproject(p NONE)")
    subprocess.run(["cmake", "-S.", "-Bbuilt", "--profiling-format=google-trace",
                    "--profiling-output=cmake.json"], cwd=folder, check=True, capture_output=True)
    return folder / "cmake.json"


@pytest.mark.parametrize("write_trace", [clang_trace, node_trace, cmake_trace])
def test_a_real_tools_trace_keeps_its_counts(tickscope, write_trace):
    text = write_trace(tickscope.folder).read_bytes()
    whole = json.loads(text)
    events = whole["traceEvents"] if isinstance(whole, dict) else whole
    capture = imported(tickscope, text)

    def names(phases):
        return collections.Counter(one["name"] for one in events if one["ph"] in phases)

    assert names("XBb").total() > 10
    assert collections.Counter(capture.column("SELECT name FROM events")) == names("XBb")
    assert collections.Counter(capture.column("SELECT name FROM markers")) == names("iInR")
    assert capture.value("SELECT count(*) FROM counters") == names("C").total()
    kept = collections.Counter((name, duration) for name, _, duration, _ in spans(capture))
    assert kept >= collections.Counter(
        (one["name"], one["dur"] * 1000) for one in events if one["ph"] == "X")
    tickscope.run("report", capture.path)


EVENTS = [event("X", "Frame 7", 10.5, dur=20), event("B", "Update", 11), event("E", "", 12.001)]
LISTED = json.dumps(EVENTS)


@pytest.mark.parametrize("text", [
    LISTED, LISTED[:-1], LISTED[:-1] + ",\r\n", "\ufeff" + LISTED,
    json.dumps(EVENTS[::-1], indent="\t"),
    json.dumps({"other": {"traceEvents": [EVENTS[0]]}, "traceEvents": EVENTS, "after": [{}]}),
    '{"traceEvents": ' + LISTED[:-1], LISTED.replace("10.5", '"1.05e1"'),
    LISTED.replace('"tid": 1', '"tid": 1.0'), "\r\n".join(map(json.dumps, EVENTS))])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_every_form_of_a_file_reads_the_same(tickscope, text, pack):
    capture = imported(tickscope, pack(text.encode()))
    assert spans(capture) == [("Frame 7", 10500, 20000, 0), ("Update", 11000, 1001, 1)]
    assert capture.column("SELECT tid FROM threads") == [1]


def test_a_shuffled_trace_is_sorted_and_nested(tickscope):
    events = []
    for number in range(40000):  # more than one run of the sort
        at, thread = 10 * number, {"tid": number % 3}
        events += [event("X", f"Frame {number}", at, dur=10, **thread),
                   event("X", "Job", at, dur=4, **thread),
                   event("B", f"Step {number}", at, tid=9),
                   event("E", f"Step {number}", at + 10, tid=9)]
    random.Random(1).shuffle(events)
    assert imported(tickscope, events).query(
        "SELECT format, depth, duration, count(*) AS n FROM events GROUP BY 1, 2, 3") == [
        {"format": "Frame %d", "depth": 0, "duration": 10000, "n": 40000},
        {"format": "Job", "depth": 1, "duration": 4000, "n": 40000},
        {"format": "Step %d", "depth": 0, "duration": 10000, "n": 40000}]


def test_times_since_1970_keep_their_nanoseconds_and_negative_ones_are_moved(tickscope):
    late = b'[{"ph": "X", "name": "a", "ts": 1700000000000000.123, "dur": 0.0016}]'
    assert spans(imported(tickscope, late)) == [("a", 1700000000000000123, 2, 0)]
    early = [event("X", "a", -5, dur=2), event("X", "b", 1, dur=2)]
    assert spans(imported(tickscope, early)) == [("a", 0, 2000, 0), ("b", 6000, 2000, 0)]


def test_an_empty_pair_is_not_taken_into_its_neighbour(tickscope):
    capture = imported(tickscope, [event("B", "a", 1), event("E", "a", 1),
                                   event("B", "b", 1), event("E", "b", 2)])
    assert spans(capture) == [("a", 1000, 0, 0), ("b", 1000, 1000, 0)]


def test_overlapping_and_async_events_get_lanes_of_their_own(tickscope):
    capture = imported(tickscope, [
        event("M", "thread_name", 0, args={"name": "Main"}),
        event("X", "first", 0, dur=10), event("X", "overlaps", 5, dur=10),
        event("b", "request", 1, id="0x1"), event("b", "other", 2, id=2),
        event("b", "inner", 3, id="0x1"), event("e", "inner", 4, id="0x1"),
        event("e", "other", 5, id=2), event("e", "request", 6, id="0x1", tid=2),
        event("b", "handed over", 7, id2={"global": "g"}),
        event("e", "handed over", 9, id2={"global": "g"}, pid=2), event("B", "open", 14, tid=3)])
    rows = capture.query("SELECT e.name, t.name AS lane, duration / 1000, depth, truncated "
                         "FROM events e JOIN threads t USING (thread_id) ORDER BY e.start")
    assert [tuple(row.values()) for row in rows] == [
        ("first", "Main", 10, 0, 0), ("request", "Async", 5, 0, 0), ("other", "Async (2)", 3, 0, 0),
        ("inner", "Async", 1, 1, 0), ("overlaps", "Main (2)", 10, 0, 0),
        ("handed over", "Async", 2, 0, 0), ("open", "", 1, 0, 1)]


def test_counters_markers_and_words_for_ids(tickscope):
    words = {"pid": "Loader", "tid": "stream 7"}
    capture = imported(tickscope, [
        {"args": {"heap": 1.5, "stack": "2"}} | event("C", "Memory", 1, **words),
        event("C", "Depth", 2, args={"value": 3}, **words), event("i", "100% %s 7", 3, **words)])
    assert capture.column("SELECT name || '=' || value FROM counters ORDER BY name") == [
        "Depth=3.0", "Memory heap=1.5", "Memory stack=2.0"]
    assert capture.query(
        "SELECT m.name, t.name AS thread, p.name AS process FROM markers m "
        "JOIN threads t USING (thread_id) JOIN processes p USING (process_id)") == [
        {"name": "100% %s 7", "thread": "stream 7", "process": "Loader"}]


def test_an_argument_can_be_added_to_names(tickscope):
    capture = imported(tickscope, [
        event("B", "Source", 1, args={"line": 3, "detail": "a.h"}), event("E", "Source", 2),
        event("X", "Parse", 3, dur=1)], "--name-with", "detail")
    assert spans(capture) == [("Source: a.h", 1000, 1000, 0), ("Parse", 3000, 1000, 0)]


def test_async_ids_hold_across_processes_unless_they_are_local(tickscope):
    capture = imported(tickscope, [
        event("b", "handed over", 0, id=1), event("e", "handed over", 3, id=1, pid=2),
        event("b", "alike", 10, id=2), event("b", "alike", 11, id=2, pid=2),
        event("e", "alike", 12, id=2), event("e", "alike", 19, id=2, pid=2),
        event("b", "local", 20, id2={"local": 3}), event("e", "local", 21, id2={"local": 3}, pid=2),
        event("i", "last", 200)])
    assert [row[:3] for row in spans(capture)] == [
        ("handed over", 0, 3000), ("alike", 10000, 2000), ("alike", 11000, 8000),
        ("local", 20000, 180000)]


def test_an_end_with_another_name_is_reported(tickscope):
    capture = imported(tickscope, [
        event("B", "a", 0), event("B", "b", 1), event("E", "a", 2), event("E", "b", 5),
        event("B", "c", 6), event("E", "done", 7)])
    assert [row[:3] for row in spans(capture)] == [
        ("a", 0, 2000), ("b", 1000, 4000), ("c", 6000, 1000)]
    assert "left the innermost open: 1" in capture.run.stderr
    assert "ended the innermost: 1" in capture.run.stderr


def and_its_export(tickscope, events):
    capture = imported(tickscope, events)
    text = tickscope.run("export", capture.path, "--to", "chrome", "-o", "-").stdout
    json.loads(text, parse_constant=pytest.fail)
    return capture, imported(tickscope, text.encode())


def test_arguments_come_in_and_go_out(tickscope):
    nested = {"sizes": [1, {"x": 0.1}], "on": True}
    odd = {"loss": math.nan, "low": -math.inf, "said": 'a \\" NaN', "digits": "7"}
    for capture in and_its_export(tickscope, [
            event("X", "whole", 0, dur=1, args={"data": nested, "big": 2**64 - 1} | odd),
            event("B", "pair", 2, tid=2, args={"in": -1}),
            event("E", "", 3, tid=2, args={"out": 2}),
            event("b", "async", 4, id=1), event("e", "async", 5, id=1, args={"status": 200})]):
        rows = capture.query("SELECT name, key, value FROM event_arguments "
                             "JOIN events USING (event_id)")
        assert {tuple(row.values()) for row in rows} == {
            ("whole", "data.sizes[0]", 1), ("whole", "data.sizes[1].x", 0.1),
            ("whole", "data.on", "true"), ("whole", "big", str(2**64 - 1)),
            ("whole", "loss", "NaN"),
            ("whole", "low", "-Infinity"), ("whole", "said", odd["said"]), ("whole", "digits", "7"),
            ("pair", "in", -1), ("pair", "out", 2), ("async", "status", 200)}


def test_markers_keep_their_own_arguments(tickscope):
    for capture in and_its_export(tickscope, [
            event("X", "around", 5, dur=9, args={"n": 0}),
            event("i", "first", 5, args={"n": 1, "url": "a.png"}), event("i", "bare", 5),
            event("i", "third", 5, args={"n": 3}), event("i", "beside", 5, tid=2, args={"n": 4}),
            event("i", "later", 6, args={"n": 5})]):
        exported = json.loads(
            tickscope.run("export", capture.path, "--to", "chrome", "-o", "-").stdout)
        assert {e["name"]: e.get("args") for e in exported["traceEvents"] if e["ph"] in "Xi"} == {
            "around": {"n": 0}, "first": {"n": 1, "url": "a.png"}, "bare": None, "third": {"n": 3},
            "beside": {"n": 4}, "later": {"n": 5}}
        assert capture.column("""
            SELECT value FROM event_arguments AS a JOIN markers AS m
                ON lane_id = thread_id AND a.time = m.time
            WHERE event_id IS NULL AND name IN ('beside', 'later') ORDER BY 1""") == [4, 5]
        found, = capture.report("search", "--text", "n=3")
        assert (found["kind"], found["name"]) == ("marker", "third")
        details = capture.report("element", "--kind", "marker", "--lane", found["thread_id"],
                                 "--start", "0ns")
        assert [(row["name"], row["text"]) for row in details if row["role"] == "argument"] == \
            [("n", "1"), ("url", "a.png")]


def test_nan_is_read_wherever_a_block_of_the_file_ends(tickscope):
    head, tail = b'[{"ph": "X", "ts": 1, "dur": 1, "args": {"a":', b"-Infinity}}]"
    for before_end in (1, 5, 9):
        text = head.ljust(2**20 - before_end) + tail
        assert imported(tickscope, text).value("SELECT value FROM event_arguments") == "-Infinity"


def test_flows_come_in_and_go_out(tickscope):
    for capture in and_its_export(tickscope, [
            event("X", "frame", 0, dur=50), event("X", "launch", 10, dur=10),
            event("s", "f", 10, id=7), event("t", "f", 31, id=7, tid=2),
            event("B", "relay", 30, tid=2), event("E", "relay", 35, tid=2),
            event("X", "around", 0, dur=90, pid=2), event("f", "f", 38, id=7, pid=2),
            event("X", "kernel", 40, dur=5, pid=2),
            event("X", "post", 60, dur=2, bind_id="0x9", flow_out=True),
            event("X", "one", 70, dur=2, bind_id="0x9", flow_in=True),
            event("X", "two", 80, dur=2, bind_id="0x9", flow_in=True)]):
        rows = capture.query(
            "SELECT a.name AS source, b.name AS target, f.to_time - f.from_time FROM links f "
            "JOIN events a ON a.event_id = f.from_event_id "
            "JOIN events b ON b.event_id = f.to_event_id ORDER BY b.start")
        assert [tuple(row.values()) for row in rows] == [
            ("launch", "relay", 21000), ("relay", "kernel", 9000), ("post", "one", 10000),
            ("post", "two", 20000)]


def test_what_is_skipped_is_counted_and_named(tickscope):
    capture = imported(tickscope, [
        event("X", "kept", 1, dur=1), event("s", "flow", 1), event("f", "other", 2), 7,
        event("E", "stray", 1), event("X", "timeless", "soon", dur=1), event("?", "odd", 1)])
    stored = capture.column("SELECT value FROM metadata WHERE key = 'warning'")
    for words in ("never came in: 1", "not objects: 1", "without a begin: 1",
                  "is not a time: 1", "unknown phases: 1"):
        assert words in capture.run.stderr and any(words in line for line in stored)
    assert capture.column("SELECT name FROM events") == ["kept"]


@pytest.mark.parametrize("text, complaint", [
    (b'[{"ph": "i", "ts": 1},\n {"ph": oops}]', "line 2, column 9"),
    (LISTED[:-9].encode(), "ends inside a value"),
    (gzip.compress(LISTED.encode())[:-4], "unexpected end of file"),
    (b'{"ph": "i", "ts": 1}\n{"ph": "i", "ts": 2,', "ends inside a value"),
    (b'[{"ph": "X", "ts": 1700000000000000000, "dur": 5}]', "nanoseconds since 1970"),
    (b"[" * 100000, "256 deep"), (b'["' + b"a" * (20 << 20), "16 MiB"),
    (b"", "is empty"), (b"\x7fELF\2\1\1", "neither perf.data nor a trace"),
    (b'{"a": 1}', "not a Chrome trace"), (b"[]", "has no event"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_bad_file_is_refused_and_nothing_is_written(tickscope, text, complaint):
    (tickscope.folder / "bad.json").write_bytes(text)
    (tickscope.folder / "old.tks").write_text("precious")
    run = tickscope.run("import", "bad.json", "-o", "old.tks", status=2)
    assert complaint in run.stderr and run.stderr.count("\n") == 1
    assert sorted(path.name for path in tickscope.folder.iterdir()) == ["bad.json", "old.tks"]
    assert (tickscope.folder / "old.tks").read_text() == "precious"

"""Each source of weighted stacks in each form, against what weights.c is written to do."""

import collections
import csv
import gzip
import re
from typing import NamedTuple

import pytest

from harness import Tickscope, need_access
from viewer_client import Viewer

UNITS = (2, 4)  # of `load`, in the two captures of each kind
RECORDINGS = {"timing": ("--memory", "--file-io", "--sample-rate", "1000"),
              "summary": ("--type", "summary"),
              "trace": ("--type", "instructions", "--function", "main")}


class Case(NamedTuple):
    recording: str
    source: str
    weight: str
    pprof_type: str
    leaf: str
    each_unit: int


CASES = [Case("timing", "samples", "time", "cpu", "spin", 40_000_000),
         Case("timing", "waits", "time", "off_cpu", "rest", 20_000_000),
         Case("summary", "calls", "calls", "calls", "step", 5),
         Case("trace", "trace", "calls", "calls", "step", 5),
         Case("trace", "trace", "instructions", "instructions", "step", 10),  # a store and a return
         Case("timing", "allocations", "allocations", "alloc_objects", "allocate", 2),
         Case("timing", "allocations", "bytes", "alloc_space", "allocate", 1300),
         Case("timing", "allocations", "live-allocations", "inuse_objects", "allocate", 1),
         Case("timing", "allocations", "live-bytes", "inuse_space", "allocate", 300),
         Case("timing", "file-io", "bytes", "transferred", "fetch", 700)]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.source}-{case.weight}")


@pytest.fixture(scope="module")
def captures(build, tmp_path_factory):
    tool, made = Tickscope(tmp_path_factory.mktemp("weights")), {}

    def get(kind):
        if kind == "timing":
            need_access("bpf")
        if kind not in made:
            program = build("weights.c", "-fcf-protection=none")
            only_steps = () if kind == "timing" else ("steps",)
            made[kind] = [tool.record(*RECORDINGS[kind], "--", program, units, *only_steps)
                          for units in UNITS]
        return made[kind]

    return get


def expected(case, capture, units, *callers):
    """The weight of the leaf under those callers, in a capture whose `load` did `units`."""
    least = sum({"load": units, "draw": 1}[name] for name in callers) * case.each_unit
    if case.source == "samples":
        return pytest.approx(least, rel=0.3)
    if case.source == "waits":
        slept = dict(zip(("load", "draw"), map(int, capture.run.stdout.split())))
        most = sum(slept[name] for name in callers)
        return pytest.approx((0.9 * least + most) / 2, abs=(most - 0.9 * least) / 2)
    return least


def options(case):
    return "--source", case.source, "--weight", case.weight


def paths(capture, case, *shape):
    """The inclusive weight of each row, by the names from the top down to it."""
    found, path = {}, []
    for row in capture.report("stacks", *options(case), "--group", "none", *shape):
        path[row.get("depth", 0):] = [row["name"]]
        found[";".join(path)] = row["inclusive"]
    return found


def under(weights, part):
    return sum(weight for path, weight in weights.items() if f";{part};" in f";{path};")


def ending(weights, part):
    return sum(weight for path, weight in weights.items() if f";{path}".endswith(f";{part}"))


def export(capture, form, *more):
    path = capture.tool.folder / "exported"
    capture.tool.run("export", capture.path, "--to", form, "-o", path, *more)
    return path.read_bytes()


def varints(data):
    value = shift = 0
    for byte in data:
        value, shift = value | (byte & 127) << shift, shift + 7
        if byte < 128:
            yield value
            value = shift = 0


def fields(message):
    """A protocol buffer's integers and byte strings, by field number."""
    found, rest = collections.defaultdict(list), iter(message)
    for key in varints(rest):
        value = next(varints(rest))
        found[key >> 3].append(bytes(next(rest) for _ in range(value)) if key & 7 else value)
    return found


def read_pprof(data):
    """For each (type, unit), the weights by path. The field numbers are those of profile.proto."""
    profile = fields(gzip.decompress(data))
    texts = [text.decode() for text in profile[6]]
    mappings, locations, functions = ([fields(item) for item in profile[n]] for n in (3, 4, 5))
    for items in (mappings, locations, functions):
        assert [item[1][0] for item in items] == list(range(1, len(items) + 1))
    types = [(texts[unit[1][0]], texts[unit[2][0]]) for unit in map(fields, profile[1])]
    weights = {each: collections.Counter() for each in types}
    for sample in map(fields, profile[2]):
        names = [texts[functions[fields(line)[1][0] - 1][2][0]]
                 for number in varints(b"".join(sample[1])) for line in locations[number - 1][4]]
        for each, value in zip(types, varints(sample[2][0]), strict=True):
            weights[each][";".join(reversed(names))] += value
    return weights


@each_case
def test_a_tree_is_also_flat_inverted_and_rooted(captures, case):
    capture, leaf = captures(case.recording)[0], case.leaf
    load, draw, both = (expected(case, capture, UNITS[0], *callers)
                        for callers in (["load"], ["draw"], ["load", "draw"]))
    tree = paths(capture, case)
    assert [ending(tree, f"main;{name};work;{leaf}") for name in ("load", "draw")] == [load, draw]
    assert paths(capture, case, "--flat")[leaf] == both
    assert ending(paths(capture, case, "--inverted"), f"{leaf};work;draw;main") == draw
    assert paths(capture, case, "--root", "work")[f"work;{leaf}"] == both
    assert paths(capture, case, "--root", leaf, "--inverted")[f"{leaf};work;load"] == load


@each_case
def test_two_captures_are_compared(captures, case):
    left, right = captures(case.recording)
    rows = left.tool.run("compare", left.path, right.path, *options(case), "--format", "csv").stdout
    (row,) = (row for row in csv.DictReader(rows.splitlines()) if row["name"] == case.leaf)
    assert [int(row["left"]), int(row["right"])] == [
        expected(case, capture, units, "load", "draw")
        for capture, units in zip((left, right), UNITS)]


@each_case
def test_both_exports_have_the_weight(captures, case):
    capture = captures(case.recording)[0]
    folded = export(capture, "folded", *options(case)).decode()
    lines = (line.rsplit(" ", 1) for line in folded.splitlines())
    profile = read_pprof(export(capture, "pprof", "--source", case.source))
    (of_pprof,) = (weights for (name, _), weights in profile.items() if name == case.pprof_type)
    for weights in ({path: int(weight) for path, weight in lines}, of_pprof):
        assert under(weights, f"main;load;work;{case.leaf}") == expected(
            case, capture, UNITS[0], "load")


def test_a_memory_capture_exports_a_heap_profile(captures):
    assert list(read_pprof(export(captures("timing")[0], "pprof"))) == [
        ("alloc_objects", "count"), ("alloc_space", "bytes"),
        ("inuse_objects", "count"), ("inuse_space", "bytes")]


def test_a_heap_profile_of_a_range_has_the_older_blocks_that_are_live(captures):
    capture = captures("timing")[0]
    last_read = capture.report("file-io-list", "--match", "weights")[-1]["start"]
    profile = read_pprof(export(capture, "pprof", "--from", f"{last_read}ns"))
    assert under(profile["alloc_space", "bytes"], "allocate") == 0
    assert under(profile["inuse_space", "bytes"], "allocate") == 300 * (UNITS[0] + 1)


def test_growth_in_bytes_fails_a_comparison(captures):
    left, right = (capture.path for capture in captures("timing"))
    run = captures("timing")[0].tool.run("compare", left, left, "--vs", right, right, "--source",
                                         "allocations", "--fail-over", "10%", status=1)
    assert re.search(r"regression: allocate, in weights, went from 3.9\skB to 6.5\skB", run.stderr)


def test_one_trace_against_another_has_a_verdict(captures):
    left, right = captures("trace")

    def judge(*paths):
        run = left.tool.run("compare", *paths, "--format", "csv")
        return next((row["verdict"], float(row["noise"]))
                    for row in csv.DictReader(run.stdout.splitlines()) if row["name"] == "step")

    assert judge(left.path, right.path) == ("higher", 0)
    assert judge(left.path, left.path) == ("within noise", 0)


def test_the_routes_export_and_compare(captures, tickscope):
    viewer = Viewer(tickscope, "--no-browser", *(capture.path for capture in captures("timing")))
    folded = viewer.ask("api/captures/0/export/folded?source=file-io&weight=bytes").text
    assert re.search(r";main;draw;work;fetch\S* 700$", folded, re.MULTILINE)
    profile = read_pprof(viewer.send("api/captures/1/export/pprof").getresponse().read())
    assert under(profile["alloc_space", "bytes"], "load;work;allocate") == 1300 * UNITS[1]
    rows = viewer.table("api/captures/0/compare?left=0&right=1&source=allocations")["rows"]
    assert [(row["left"], row["right"]) for row in rows if row["name"] == "allocate"] == [
        (3900, 6500)]
    refused = viewer.ask("api/captures/0/export/pprof?source=gpu-memory")
    assert refused.status == 400 and "--gpu-memory" in refused.text


@pytest.mark.parametrize("words, complaint", [
    (("report", "stacks", "--source", "calls", "--weight", "bytes"), "write one of calls, time"),
    (("report", "stacks", "--source", "calls", "--from", "1ms"), "leave the range out"),
    (("export", "--to", "pprof", "-o", "out", "--source", "file-io"), "record with --file-io"),
    (("export", "--to", "chrome", "-o", "out", "--source", "calls"), "only for pprof and folded")])
def test_what_a_source_lacks_is_refused(captures, words, complaint):
    capture = captures("summary")[0]
    assert complaint in capture.tool.run(words[0], capture.path, *words[1:], status=2).stderr

"""The views of `report`, against what a title says that it did."""

import csv
import io
from collections import Counter

import pytest

import ledger
from harness import need_access
from ledger import FRAMES, SLOW_FRAME, STEP_COUNT, is_duration_of, within

TINY_COUNT = 40_000  # in each frame: over a million in all, so that stored totals are used


@pytest.fixture(scope="module")
def capture(tmp_path_factory, build):
    return ledger.record(tmp_path_factory.mktemp("ledger"), build)


@pytest.fixture(scope="module")
def crowded(tmp_path_factory, build):
    capture = ledger.record(tmp_path_factory.mktemp("crowded"), build, TINY_COUNT)
    assert capture.query("SELECT * FROM losses WHERE source = 'events'") == []
    return capture


def by(key, rows):
    return {row[key]: row for row in rows}


def inside_frames(capture, first, last):
    """A range that touches these frames and no others."""
    begun, ending = capture.clocks[first].begun, capture.clocks[last].ending
    margin = 2 * ledger.CLOCK_ERROR_NS
    return ("--from", f"{begun - capture.origin + margin}ns",
            "--to", f"{ending - capture.origin - margin}ns")


def paths(rows):
    """Each row of a tree, under the names from its root down to it."""
    path, found = [], {}
    for row in rows:
        path[row["depth"]:] = [row["name"]]
        found[tuple(path)] = row
    return found


def test_frames_are_found_and_timed_as_the_title_timed_them(capture):
    rows = capture.report("frames")
    assert sorted(row["name"] for row in rows) == sorted(f"Frame {frame}" for frame in FRAMES)
    assert [row["duration"] for row in rows] == sorted((row["duration"] for row in rows))[::-1]
    for frame, point in zip(FRAMES, capture.report("frame-times"), strict=True):
        clocks = capture.clocks[frame]
        assert point["name"] == f"Frame {frame}"
        assert is_duration_of(point["duration"], clocks)
        assert within(capture.origin + point["start"], clocks.before, clocks.begun)
    summary = capture.tool.run("report", capture.path).stdout
    assert f"{rows[0]['name']}, at" in summary and '"Frame %d" 30 times' in summary


def test_events_markers_and_counters_add_up(capture):
    events = by("format", capture.report("events"))
    assert {name: row["count"] for name, row in events.items()} == {
        "Frame %d": 30, "Update": 30, "Step %d of %s": STEP_COUNT, "Load": 1}
    assert events["Update"]["self"] == events["Update"]["total"] - events["Step %d of %s"]["total"]
    assert events["Step %d of %s"]["min"] >= 2_000_000 - ledger.CLOCK_ERROR_NS
    (marker,) = capture.report("markers")
    assert (marker["format"], marker["count"]) == ("Checkpoint %d", 3)
    (counter,) = capture.report("counters")
    assert (counter["min"], counter["max"], counter["last"]) == (0, 29 * 29, 29 * 29)
    assert counter["mean"] == pytest.approx(sum(frame**2 for frame in FRAMES) / 30)


def test_a_range_and_a_thread_narrow_a_view(capture):
    events = by("format", capture.report("events", *inside_frames(capture, 3, 5)))
    assert (events["Frame %d"]["count"], events["Step %d of %s"]["count"]) == (3, 1 + 2 + 3)
    assert [row["format"] for row in capture.report("events", "--thread", "Load*")] == ["Load"]


def test_lists_page_sort_match_and_locate(capture):
    def values(*options):
        return [row["value"] for row in capture.report("counter-list", *options)]

    assert values() == [frame**2 for frame in FRAMES]
    assert values("--offset", 4, "--limit", 2) == [16, 25]
    assert values("--sort", "-value", "--offset", 1, "--limit", 2) == [28 * 28, 27 * 27]
    assert values("--offset", 99) == []
    assert [row["name"] for row in capture.report("marker-list")] == [
        f"Checkpoint {number}" for number in range(3)]

    order = ("--match", "FRAME 2", "--sort", "-name")
    rows = capture.report("event-list", *order)
    assert [row["name"] for row in rows] == [f"Frame {n}" for n in (*range(29, 19, -1), 2)]
    place = "{thread_id}_{start}_{event_id}".format(**rows[7])
    assert capture.report("event-list", *order, "--locate", place) == [{"row": 7}]
    assert capture.report("event-list", "--match", "Update", "--locate", place) == []


def test_cpu_order_nests_each_threads_events(capture):
    expected = [(0, "Main")]
    for frame in FRAMES:
        expected += [(1, f"Frame {frame}"), (2, "Update")]
        expected += [(3, f"Step {step} of physics") for step in range(frame % 3 + 1)]
    rows = capture.report("cpu-order")
    assert [(row["depth"], row["name"]) for row in rows] == [*expected, (0, "Loader"), (1, "Load")]

    frame = by("name", capture.report("cpu-order", "--levels", 1))["Frame 5"]
    assert frame["has_more"]
    inside = capture.report("cpu-order", "--event-id", frame["event_id"])
    assert [row["name"] for row in inside] == [
        "Update", *(f"Step {step} of physics" for step in range(3))]
    matches = [row["name"] for row in capture.report("cpu-order", "--match", "step 2")]
    assert matches == ["Main", *(name for frame in FRAMES[2::3]
                                 for name in (f"Frame {frame}", "Update", "Step 2 of physics"))]


def test_the_wait_names_its_function_and_its_readier(capture):
    need_access("bpf")
    (stall,) = capture.report("stalls", "--event", f"Frame {SLOW_FRAME}", "--state", "waiting",
                              "--limit", 1)
    assert (stall["function"], stall["system_call"]) == ("await_level", "read")
    assert (stall["woken_by"], stall["waker_function"]) == ("Loader", "load_level")
    (listed,) = (row for row in capture.report("state-list", "--match", "await_level")
                 if row["start"] == stall["start"])
    assert (listed["duration"], listed["woken_by"]) == (stall["duration"], "Loader")
    waits = by("name", capture.report("stacks", "--waits", "--flat", "--group", "none"))
    assert waits["await_level"]["inclusive"] >= 200_000_000
    main = by("thread", capture.report("threads"))["Main"]
    assert main["running"] >= 0.95 * (2_000_000 * STEP_COUNT + 3_000_000 * 30)


def test_stack_trees_agree_with_the_samples_however_they_are_shaped(capture):
    need_access("perf")
    stacks = {}
    for row in capture.query("SELECT stack_id, function FROM stack_frames ORDER BY depth DESC"):
        stacks.setdefault(row["stack_id"], []).append(row["function"])
    samples = capture.query(
        "SELECT cpu, stack_id, name FROM samples JOIN threads USING (thread_id)")
    drawing = [row for row in samples if "draw" in stacks.get(row["stack_id"], ())]
    assert drawing

    tree = paths(capture.report("stacks", "--group", "cores-threads"))
    groups = Counter((f"Core {row['cpu']}", row["name"]) for row in samples)
    assert {path: row["inclusive"] for path, row in tree.items() if len(path) == 2} == groups
    assert sum(row["inclusive"] for path, row in tree.items() if path[-1] == "draw") == len(drawing)

    callers = paths(capture.report("stacks", "--group", "none", "--root", "draw", "--inverted"))
    assert callers[("draw", "run_frame", "main")]["inclusive"] == len(drawing)
    assert by("function", capture.report("functions"))["draw"]["inclusive"] == len(drawing)
    assert len(capture.report("sample-list")) == len(samples)

    inside = by("name", capture.report("stacks", "--flat", "--event", "Step *"))
    assert "simulate" in inside and inside.get("draw", {"inclusive": 0})["inclusive"] <= 1


def test_a_million_events_are_counted_exactly(crowded):
    events = by("format", crowded.report("events"))
    assert events["Tiny %d.%d"]["count"] == 30 * TINY_COUNT
    some = by("format", crowded.report("events", *inside_frames(crowded, 2, 27)))
    assert some["Tiny %d.%d"]["count"] == 26 * TINY_COUNT

    (found,) = crowded.report("search", "--text", "tiny 28.31234")
    assert found["name"] == "Tiny 28.31234"
    opened = paths(crowded.report("cpu-order", "--open-to", found["event_id"]))
    assert ("Main", "Frame 28", "Update", "Tiny 28.31234") in opened


def test_a_list_is_sorted_matched_and_paged_past_a_million_rows(crowded):
    last = f"Tiny 29.{TINY_COUNT - 1}"
    count = crowded.value("SELECT count(*) FROM events")
    shown = crowded.tool.run("report", crowded.path, "event-list").stdout
    assert count > 1_000_000 and f"50 of {count} rows" in shown
    assert [row["name"] for row in crowded.report("event-list", "--match", last)] == [last]
    end = crowded.report("event-list", "--offset", count - 5000)
    assert len(end) == 5000 and last in by("name", end)
    longest = crowded.report("event-list", "--sort", "-duration", "--offset", 3, "--limit", 200)
    assert [row["duration"] for row in longest] == crowded.column(
        "SELECT duration FROM events ORDER BY 1 DESC LIMIT 200 OFFSET 3")


@pytest.mark.parametrize("order", [(), ("--sort", "-name")])
def test_a_long_list_is_written_whole(crowded, order):
    rows = csv.DictReader(io.StringIO(crowded.tool.run(
        "report", crowded.path, "event-list", *inside_frames(crowded, 2, 3), *order, "--format",
        "csv").stdout))
    names = [row["name"] for row in rows if row["name"].startswith("Tiny")]
    expected = [f"Tiny {frame}.{i}" for frame in (2, 3) for i in range(TINY_COUNT)]
    assert names == (sorted(expected, reverse=True) if order else expected)


def test_a_zoomed_out_picture_stands_for_every_event_in_few_boxes(crowded):
    main = crowded.value("SELECT thread_id FROM threads WHERE name = 'Main'")
    strips = by("row", crowded.report("timeline", "--events", main, "--resolution", "4ms"))
    fields = [int(field or 0) for field in strips[2]["boxes"].split(",")[:-1]]
    assert sum(more + 1 for more in fields[2::10]) == 30 * TINY_COUNT + STEP_COUNT
    assert strips[2]["count"] < 2000
    assert f"Frame {SLOW_FRAME}" in strips[0]["styles"]


def test_csv_and_json_hold_the_same_rows(capture):
    text = capture.tool.run("report", capture.path, "events", "--format", "csv").stdout
    assert [(row["format"], int(row["total"])) for row in csv.DictReader(io.StringIO(text))] == [
        (row["format"], row["total"]) for row in capture.report("events")]


@pytest.mark.parametrize("arguments, words", [
    (["nothing"], "is not a view"),
    (["nothing", "--help"], "is not a view"),
    (["stall"], "is not a view; choose from stalls"),
    (["events", "--inverted"], "no option --inverted"),
    (["events", "--from", "2s", "--to", "1s"], "swap them"),
    (["events", "--from", "2"], "--from"),
    (["event-list", "--sort", "colour"], "no such column"),
    (["events", "--thread", "Nobody"], 'no thread matches "Nobody"'),
    (["stacks", "--event", "Nothing *"], "no event matches"),
    (["cpu-order", "--event-id", "999999"], "no event has the id"),
])
def test_a_bad_request_gets_one_line(capture, arguments, words):
    run = capture.tool.run("report", capture.path, *arguments, status=2)
    assert run.stdout == "" and words in run.stderr and run.stderr.count("\n") == 1


def test_the_help_lists_the_views_and_a_views_help_its_options(tickscope):
    general = tickscope.run("report", "--help").stdout
    assert "\n  stacks " in general and "--sort" in general and "  --inverted" not in general
    assert tickscope.run("report", "game.tks", "--match", "stacks", "-h").stdout == general
    own = tickscope.run("report", "game.tks", "stacks", "--help").stdout
    assert "  --inverted" in own and "--sort" in own and "--levels" not in own
    assert tickscope.run("report", "--help", "stacks").stdout == own

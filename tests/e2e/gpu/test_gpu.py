"""The Vulkan layer, on software drivers. tests/programs/gpu/gpu_cases.c has the titles."""

import os
import re
import signal
import subprocess
import sys
from collections import Counter
from xml.etree import ElementTree

import pytest

import vulkan
from harness import PATIENCE_S, PREFIX, ROOT, wait_until

pytestmark = pytest.mark.heavy

QUIET = ("--sample-rate", "0", "--no-switch-stacks")
MIB = 1 << 20


@pytest.fixture
def cases(build):
    return build("gpu_cases.c", "-O1", "-lvulkan", runtime=True)


@pytest.fixture
def record(tickscope, build, cases):
    def run(case, driver="lavapipe", *, options=("--gpu",), pretends=None, validates=False, **more):
        return tickscope.record(*QUIET, *options, "--", cases, case,
                                env=vulkan.environment(build, driver, pretends, validates), **more)
    return run


def warnings(capture):
    return " ".join(capture.column(
        "SELECT value FROM metadata WHERE key IN ('warning', 'unavailable')"))


def assert_consistent(capture):
    assert capture.query("SELECT * FROM losses WHERE source = 'gpu'") == []
    assert capture.query("SELECT * FROM gpu_work WHERE start < submit_time") == []
    assert capture.query("""SELECT e.* FROM gpu_events e JOIN gpu_work w USING (work_id)
                            WHERE e.start NOT BETWEEN w.start AND w.end_time""") == []
    assert capture.query("""SELECT l.* FROM fence_links l
                            JOIN gpu_work w ON w.work_id = l.signal_work_id
                            WHERE l.signal_time != w.end_time OR wake_time < signal_time""") == []
    assert capture.query("""SELECT l.* FROM fence_links l JOIN gpu_work w
                            ON w.work_id = l.wake_work_id WHERE l.wake_time != w.start""") == []


def test_all_three_kinds_of_arrow_join_real_queues(record):
    # Not under validation, which hangs by itself on a timeline that passes over a value.
    capture = record("arrows", "swiftshader", pretends="queues")
    label, opener = capture.run.stdout.split()
    assert label == "opener"
    pid = capture.value("SELECT pid FROM processes WHERE is_title")
    links = capture.query("""
        SELECT kind, fence_name, value, coalesce(s.name, signal_tid) AS signaller,
               coalesce(w.name, wake_tid) AS waker
        FROM fence_links LEFT JOIN gpu_work s ON s.work_id = signal_work_id
                         LEFT JOIN gpu_work w ON w.work_id = wake_work_id
        WHERE fence_kind != 'idle'""")
    assert Counter(tuple(link.values()) for link in links) == Counter([
        ("thread-queue", "gate", 1, int(opener), "gated"),
        ("queue-queue", "steps", 3, "leap", "early waiter"),
        ("queue-queue", "other", 1, "upload", "early waiter"),
        ("queue-thread", "other", 2, "early waiter", pid),
        ("queue-queue", "binary", None, "producer", "consumer"),
        ("queue-thread", "fence", None, "consumer", pid),
        ("queue-thread", "other", 3, "noted", pid)])
    assert capture.query("SELECT queue, count(*) AS n FROM gpu_work GROUP BY 1 ORDER BY 1") == [
        {"queue": "Async compute", "n": 3}, {"queue": "Graphics queue", "n": 4},
        {"queue": "Transfer queue", "n": 1}]
    assert capture.value("SELECT latency FROM gpu_work WHERE name = 'early waiter'") > 20e6
    assert capture.column("SELECT DISTINCT submit_tid FROM gpu_work") == [pid]
    assert_consistent(capture)


def test_a_thread_that_polls_a_semaphore_gets_one_arrow_for_each_value(record):
    capture = record("polls")
    links = capture.query("""SELECT kind, value, signal_work_id FROM fence_links
                             WHERE fence_name = 'steps' ORDER BY wake_time""")
    assert [tuple(link.values()) for link in links] == [
        ("queue-thread", batch % 2 + 1, batch + 1) for batch in range(6)]
    assert_consistent(capture)


def test_a_sparse_bind_is_counted_and_its_signal_is_not_given_to_a_batch(record):
    capture = record("sparse", pretends="sparse")
    assert capture.query("""SELECT s.name AS signaller, w.name AS waker FROM fence_links
                            JOIN gpu_work s ON s.work_id = signal_work_id
                            JOIN gpu_work w ON w.work_id = wake_work_id""") == [
        {"signaller": "after", "waker": "needs the batch"}]
    assert capture.column("SELECT count FROM losses WHERE source = 'sparse binds'") == [1]


@pytest.mark.parametrize("driver", ["lavapipe", "swiftshader"])
def test_each_execution_of_a_command_buffer_has_its_own_times(record, driver):
    capture = record("reuse", driver, validates=driver == "lavapipe")
    assert capture.run.stdout == ""
    events = capture.query("SELECT * FROM gpu_events ORDER BY event_id")
    tiles = [(f"Tile {number} of sky", 1) for number in range(100)]
    assert [(event["name"], event["depth"]) for event in events] == [
        *[("reused", 0)] * 3, ("recorded anew", 0), *[("pending", 0)] * 3,
        *[("caller", 0), *[("secondary", 1)] * 3] * 2,
        ("on the queue", 0), ("crossing", 1), ("first half", 2), ("second half", 2),
        ("Tiles", 0), *tiles, ("Flushed", 1)]
    fills = [event for event in events
             if event["name"] in ("reused", "recorded anew", "pending", "secondary")]
    assert all(fill["duration"] > 0 for fill in fills)
    assert all(earlier["end_time"] <= later["start"] for earlier, later in zip(fills, fills[1:]))

    named = {event["name"]: event for event in events}
    assert named["first half"]["work_id"] != named["second half"]["work_id"]
    assert named["crossing"]["end_time"] >= named["second half"]["end_time"]
    assert named["Tile 7 of sky"]["color"] == 0xff010203
    assert capture.value("""SELECT name FROM fence_links JOIN gpu_work ON work_id = signal_work_id
                            ORDER BY wake_time DESC LIMIT 1""") == "formatted"
    assert_consistent(capture)


def test_render_passes_are_timed_where_vulkan_allows(record):
    capture = record("passes", validates=True)
    assert capture.run.stdout == ""
    events = capture.query("SELECT name, kind, depth FROM gpu_events ORDER BY event_id")
    assert [tuple(event.values()) for event in events] == [
        ("Shadows", "render pass", 0), ("casters", "label", 1),
        ("Render pass", "render pass", 0), ("both eyes", "label", 1),
        ("Render pass", "render pass", 0), ("before the pause", "label", 1),
        ("after the pause", "label", 1)]
    assert_consistent(capture)


def gpu_losses(capture):
    return capture.value("SELECT total(count) FROM losses WHERE source = 'gpu'")


def test_labels_are_timed_around_suspended_passes_and_nothing_comes_between_halves(record):
    capture = record("halves", pretends="order", validates=True)
    batches = capture.run.stdout.splitlines()
    assert [re.sub("[TQ+]", "", batch) for batch in batches] == [
        own + "F" for own in ("BSRE", "FBSRE", "F", "", "BSRE", "BSRE")]
    assert all(batch.count("S") == batch.count("SR") for batch in batches)
    assert batches[1].startswith("TTTFT") and batches[2].startswith("T+TFTTQ")
    labels = capture.query("""SELECT name, truncated FROM gpu_events
                              WHERE kind = 'label' AND name != 'inside' ORDER BY event_id""")
    assert [label["name"] for label in labels] == [
        "first", "second", "frame", "upload", "no pass", "no action", "caller", "first called",
        "second called", "last called", "first", "second"]
    assert not any(label["truncated"] for label in labels)
    assert gpu_losses(capture) == 1  # "between"


def test_the_layer_knows_each_action_of_the_registry_and_its_arguments(tmp_path):
    registry = "/usr/share/vulkan/registry/vk.xml"
    vulkan.need_file(registry, "libvulkan-dev")
    header = tmp_path / "registry.h"
    subprocess.run([sys.executable, ROOT / "src/target/vulkan/list_commands.py", registry, header],
                   check=True)
    known = dict(re.findall(r"X\((\w+), (\d+)\)", header.read_text()))
    checked = 0
    for command in ElementTree.parse(registry).iterfind("commands/command[proto]"):
        name = command.findtext("proto/name")[2:]
        types = [parameter.findtext("type") for parameter in command.iterfind("param")
                 if parameter.get("api", "vulkan") == "vulkan"]
        if name in known:
            assert int(known[name]) == max(len(types) - 1, 5) and "float" not in types, name
            checked += 1
        elif command.get("renderpass") == "outside" and not re.search("[A-Z]{2}$", name):
            assert name.startswith("CmdBeginRender")
    assert checked > 50


@pytest.mark.parametrize("driver", ["lavapipe", "swiftshader"])
def test_a_clock_with_an_offset_a_period_drift_and_a_wrap_is_converted(record, driver):
    capture = record("rounds", driver, pretends="clock")
    rounds = [tuple(map(int, line.split())) for line in capture.run.stdout.splitlines()]
    work = capture.query("SELECT * FROM gpu_work ORDER BY work_id")
    assert len(work) == len(rounds) == 40
    is_calibrated = capture.value("SELECT calibrated FROM gpu_queues")
    assert is_calibrated == (driver == "lavapipe")
    # The batch cannot end before the title releases it, which Tickscope does not know. Without
    # calibration, the error is at most the quickest submit's latency.
    error_ns = 40000 if is_calibrated else 200000 + min(
        seen - before - batch["duration"] for batch, (before, _, seen) in zip(work, rounds))
    for batch, (before, release, seen) in zip(work, rounds):
        assert before <= batch["submit_time"] <= batch["start"] < batch["end_time"] <= seen
        assert batch["end_time"] >= release - error_ns
    if is_calibrated:
        assert sum(batch["latency"] == 0 for batch in work) <= 2
    assert_consistent(capture)


def test_work_that_was_complete_outlives_a_killed_title(tickscope, build, cases):
    recorder, capture = tickscope.start_recording(*QUIET, "--gpu", "--", cases, "hang",
                                                  env=vulkan.environment(build, "lavapipe"))
    pid = int(recorder.stdout.readline())
    wait_until(lambda: capture.query("SELECT * FROM gpu_work"), "the first batch")
    os.kill(pid, signal.SIGKILL)
    assert recorder.wait() == 128 + signal.SIGKILL
    assert capture.column("SELECT name FROM gpu_work") == ["unawaited"]
    assert capture.column("SELECT name FROM gpu_events") == ["unawaited"]


def test_a_queue_without_timestamps_is_warned_of_and_the_others_are_timed(record):
    capture = record("every-queue", "swiftshader", pretends="queues", validates=True)
    assert capture.run.stdout.split() == ["0"] * 12
    assert "Queue family 3 of SwiftShader" in warnings(capture)
    assert capture.column("SELECT count(*) FROM gpu_work GROUP BY queue") == [3, 3, 3]
    assert capture.column("SELECT DISTINCT queue FROM gpu_events") == [
        "Graphics queue", "Compute queue", "Transfer queue"]


def test_labels_on_a_transfer_queue_are_timed_or_counted_as_lost(record):
    capture = record("transfer", "swiftshader", pretends="queues", validates=True)
    rounds = [tuple(map(int, line.split())) for line in capture.run.stdout.splitlines()]
    events = capture.query("SELECT * FROM gpu_events ORDER BY event_id")
    assert [(event["queue"], event["name"]) for event in events] == [
        ("Transfer queue", "own"), ("Transfer queue", "called")] * 3
    for own, called, (before, after) in zip(events[::2], events[1::2], rounds, strict=True):
        assert before <= own["start"] < own["end_time"] <= called["start"]
        assert called["start"] < called["end_time"] <= after
    assert gpu_losses(capture) == 2  # "pending twice"


def test_a_lost_device_is_warned_of_and_costs_no_earlier_data(record):
    capture = record("every-queue", "swiftshader", pretends="queues,lost")
    assert capture.run.stdout.split() == ["0"] * 5 + ["-4"] * 7
    assert "lost its Vulkan device" in capture.run.stderr
    assert capture.column("SELECT queue FROM gpu_work ORDER BY submit_time") == [
        "Graphics queue", "Compute queue", "Transfer queue", "Graphics queue"]
    assert capture.column("SELECT name FROM events") == ["On the CPU"]


def test_without_a_driver_the_title_fails_as_it_would_and_the_capture_says_so(tickscope, cases):
    capture = tickscope.record(*QUIET, "--gpu", "--", cases, "reuse", status=3,
                               env=os.environ | {"VK_ICD_FILENAMES": "/nonexistent.json"})
    assert capture.run.stdout.endswith("gave -9\n")
    assert "No process used a Vulkan device" in capture.run.stderr
    assert capture.query("SELECT * FROM gpu_work") == []


def test_a_child_process_is_timed_too(tickscope, build, cases):
    capture = tickscope.record(*QUIET, "--gpu", "--", "sh", "-c", f"{cases} burst; {cases} burst",
                               env=vulkan.environment(build, "swiftshader"))
    assert capture.column("SELECT count(*) FROM gpu_work GROUP BY pid") == [8, 8]


def test_memory_has_lifetimes_stacks_contents_and_a_budget(tickscope, build, cases):
    recorder, capture = tickscope.start_recording(
        *QUIET, "--gpu-memory", "--", cases, "memory",
        env=vulkan.environment(build, "swiftshader", "budget"))
    image_bytes = int(recorder.stdout.readline())
    wait_until(lambda: capture.query("SELECT * FROM counters WHERE name LIKE '%budget%'"), "budget")
    recorder.communicate("\n")
    assert recorder.returncode == 0

    rows = capture.query("SELECT * FROM gpu_memory ORDER BY time")
    assert [(row["kind"], row["name"], row["size"], row["offset"], row["freed_at"] is not None)
            for row in rows] == [
        ("memory", None, 4 * MIB, 0, False), ("buffer", None, 4 * MIB, 0, False),
        ("memory", "Level", 3 * MIB, 0, True), ("buffer", None, 4096, 0, True),
        ("buffer", "Vertices", 8192, MIB, True), ("image", "Grass", image_bytes, 2 * MIB, True),
        ("memory", "Leak", MIB, 0, False)]
    level, first, vertices, grass, leak = rows[2:]
    assert {row["allocation_id"] for row in (first, vertices, grass)} == {level["allocation_id"]}
    assert first["freed_at"] < level["freed_at"] == vertices["freed_at"]
    for row, callers in ((level, ["new_memory", "load_level", "memory", "main"]),
                         (leak, ["new_memory", "memory", "main"])):
        assert capture.column(f"""SELECT function FROM stack_frames WHERE module = 'gpu_cases'
                                  AND stack_id = {row["stack_id"]}""")[:-1] == callers
    for source, size in (("gpu-memory", 3 * MIB), ("gpu-resources", 4096 + 8192)):
        root = capture.report("stacks", "--source", source, "--root", "load_level")[0]
        folded = tickscope.run("export", capture.path, "--to", "folded", "--source", source,
                               "-o", "-").stdout.splitlines()
        assert root["inclusive"] == size == sum(int(line.split()[-1]) for line in folded
                                                if ";load_level;" in line)

    assert capture.column("SELECT device_local FROM gpu_heaps") == [1, 0]
    values = """SELECT value FROM counters JOIN gpu_heaps ON counter_id = {}_counter_id
                WHERE device_local ORDER BY time"""
    assert capture.column(values.format("allocated")) == [0, 4, 7, 4, 5]
    assert capture.column(values.format("used")) == [48]
    assert capture.column(values.format("budget")) == [64]
    assert capture.query("SELECT * FROM gpu_work") == []


def start_serving(tickscope, cases, environment):
    title = tickscope.spawn(cases, "serve", env=environment)
    assert title.stdout.readline() == "ready\n"
    return title


def thread_names(pid):
    names = []
    for tid in os.listdir(f"/proc/{pid}/task"):
        try:
            names.append(open(f"/proc/{pid}/task/{tid}/comm").read().strip())
        except OSError:
            continue
    return names


def test_after_an_attach_too_nothing_comes_between_halves(tickscope, build, cases, tmp_path):
    environment = vulkan.environment(build, "lavapipe", "order", validates=True)
    environment["XDG_DATA_HOME"] = str(tmp_path / "data")
    tickscope.run("layer", "install", env=environment)
    printed = tmp_path / "batches"
    with printed.open("w") as output:
        title = tickscope.spawn(cases, "serve-halves", env=environment, stdout=output)
    wait_until(printed.read_text, "the first passes")
    recorder, capture = tickscope.start_recording(*QUIET, "--gpu", "--pid", title.pid)
    inner_labels = "SELECT count(*) FROM gpu_events WHERE name = 'inside'"
    wait_until(lambda: capture.value(inner_labels) > 20, "labels")
    title.communicate("", PATIENCE_S)
    assert (title.returncode, recorder.wait(PATIENCE_S)) == (0, 0)
    batches = printed.read_text().splitlines()
    assert any("T" in batch for batch in batches) and gpu_losses(capture) > 0
    assert all(batch.count("S") == batch.count("SR") for batch in batches)


def test_the_installed_layer_is_dormant_until_each_attach(tickscope, build, cases, tmp_path):
    environment = vulkan.environment(build, "lavapipe", validates=True)
    environment["XDG_DATA_HOME"] = str(tmp_path / 'da"ta')
    tickscope.run("layer", "install", env=environment)
    title = start_serving(tickscope, cases, environment)
    for _ in range(2):
        assert "tickscope-gpu" not in thread_names(title.pid)
        recorder, capture = tickscope.start_recording(*QUIET, "--gpu", "--gpu-memory", "--pid",
                                                      title.pid)
        wait_until(lambda: capture.query("SELECT * FROM gpu_events"), "a label")
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait() == 0
        assert capture.column("SELECT DISTINCT queue || name FROM gpu_events") == [
            "Main queueframe"]
        assert capture.query("SELECT name, tid FROM gpu_memory WHERE kind = 'memory'") == [
            {"name": "Scratch", "tid": None}]
        assert_consistent(capture)
        wait_until(lambda: "tickscope-gpu" not in thread_names(title.pid), "the thread to end")
    assert title.communicate("")[0] == "" and title.returncode == 0

    launched = tickscope.record(*QUIET, "--gpu", "--", cases, "burst", env=environment)
    assert launched.value("SELECT count(*) FROM gpu_work") == 8
    assert tickscope.record(*QUIET, "--", cases, "burst",
                            env=environment).query("SELECT * FROM gpu_queues") == []
    tickscope.run("layer", "remove", env=environment)
    assert list(tmp_path.glob("da*/**/*.json")) == []


def test_attaching_to_a_title_without_the_layer_says_so(tickscope, build, cases):
    title = start_serving(tickscope, cases, vulkan.environment(build, "swiftshader"))
    capture = tickscope.record(*QUIET, "--gpu", "--pid", title.pid, "--duration", "20ms")
    assert 'run "tickscope layer install"' in capture.run.stderr


def test_the_layer_exports_one_symbol_and_needs_only_the_runtime_and_libc(tickscope):
    listing = tickscope.spawn("objdump", "-p", "-T", PREFIX / "lib/libVkLayer_tickscope.so")
    lines = [line.split() for line in listing.communicate()[0].splitlines() if line]
    assert {line[1] for line in lines if line[0] == "NEEDED"} == {"libtickscope.so.1", "libc.so.6"}
    assert [line[-1] for line in lines if ".text" in line] == [
        "vkNegotiateLoaderLayerInterfaceVersion"]

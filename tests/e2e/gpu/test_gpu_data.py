"""What is made of GPU data: views, frames from presents, the kernel's jobs, and nonsense."""

import subprocess

import pytest

import vulkan
from harness import PREFIX, ROOT, need_access, need_root

QUIET = ("--sample-rate", "0", "--no-switch-stacks")


@pytest.fixture
def cases(build):
    return build("gpu_cases.c", "-O1", "-lvulkan", runtime=True)


def test_gpu_order_nests_each_queue_by_start(tickscope, build, cases):
    capture = tickscope.record(*QUIET, "--gpu", "--", cases, "reuse",
                               env=vulkan.environment(build, "lavapipe"))
    rows = [(row["depth"], row["kind"], row["name"]) for row in capture.report("gpu-order")]
    assert rows[:3] == [(0, "queue", "Graphics queue"), (1, "batch", "reused"),
                        (2, "label", "reused")]
    first = rows.index((1, "queue label", "on the queue"))
    assert rows[first + 1:first + 9] == [
        (2, "batch", "opens"), (3, "label", "crossing"), (4, "label", "first half"),
        (2, "batch", "closes"), (3, "label", "second half"),
        (1, "queue label", "Tiles"), (2, "batch", "formatted"), (3, "label", "Tile 0 of sky")]

    (queue,) = capture.report("gpu-queues")
    assert [queue["batches"], queue["busy"], queue["max_latency"]] == list(capture.query(
        "SELECT count(*), sum(duration), max(latency) FROM gpu_work")[0].values())
    tiles = next(row for row in capture.report("gpu-events") if row["format"] == "Tile %d of %s")
    assert tiles["count"] == 100
    (stats,) = capture.report("metric-stats", "--gpu-event", "Tile *")
    assert (stats["count"], stats["max"]) == (100, tiles["duration"])
    assert stats["name"].endswith(" of sky")


def test_batches_that_overlap_are_drawn_at_every_zoom(tickscope, build, cases):
    capture = tickscope.record(*QUIET, "--gpu", "--", cases, "burst",
                               env=vulkan.environment(build, "lavapipe", "clock,overlap"))
    assert capture.value("""SELECT count(*) FROM gpu_work a JOIN gpu_work b
                            ON b.work_id > a.work_id AND b.start < a.end_time""") > 0
    lane = next(row for row in capture.report("lanes") if row["track"] == "gpu-work")
    for resolution in ("1us", "100us", "10ms", "1s"):
        strips = capture.report("timeline", "--gpu-work", lane["lane"], "--resolution", resolution)
        assert max(strip["row"] for strip in strips) == lane["rows"] - 1 > 0
        # The third of a box's ten fields is the number of rows in it, less one.
        counts = [field for strip in strips for field in strip["boxes"].split(",")[2::10]]
        assert sum(int(count or 0) + 1 for count in counts) == 8


def test_presents_are_the_frames_of_a_title_without_events(tickscope, build, cases):
    capture = tickscope.record(*QUIET, "--gpu", "--", cases, "present",
                               env=vulkan.environment(build, "swiftshader"))
    before = list(map(int, capture.run.stdout.split()))
    frames = capture.query("SELECT * FROM gpu_frames")
    assert [frame["frame"] for frame in frames] == list(range(2, 11))
    for frame, earlier, later in zip(frames, before, before[1:]):
        assert earlier <= frame["start"] <= later <= frame["end_time"]
    assert capture.value("SELECT count(*) FROM gpu_events WHERE kind = 'present'") == 10

    listed = {row["name"]: row["duration"] for row in capture.report("frames")}
    assert listed == {f"Present {frame['frame']}": frame["duration"] for frame in frames}
    assert listed["Present 7"] >= 50e6
    assert capture.report("metric-stats")[0]["count"] == 9


@pytest.mark.parametrize("has_driver", [True, False])
def test_the_demo_draws_with_asynchronous_compute_or_without_vulkan(tickscope, build, has_driver):
    launcher = (PREFIX / "libexec/tickscope/demo/launcher", "--frames", "6")
    environment = vulkan.environment(build, "swiftshader", "queues", validates=True)
    if not has_driver:
        environment["VK_ICD_FILENAMES"] = "/nonexistent.json"
    capture = tickscope.record(*QUIET, "--gpu", "--title", "game", "--", *launcher, "--gpu",
                               env=environment)
    assert capture.run.stdout == subprocess.check_output(launcher, text=True)
    assert ("the minimap is left out" in capture.run.stderr) != has_driver
    assert capture.column("""SELECT value FROM fence_links WHERE signal_queue = 'Compute queue'
                             AND wake_queue = 'Graphics queue'""") == list(range(1, 8)) * has_driver


def test_nonsense_from_a_title_harms_neither_the_recorder_nor_the_views(tickscope, build):
    capture = tickscope.record(*QUIET, "--gpu", "--gpu-memory", "--",
                               build("gpu_nonsense.c", f"-I{ROOT}/src", runtime=True))
    assert capture.column("SELECT name FROM events") == ["Before and after"]
    for table in ("gpu_work", "gpu_events", "fence_links", "gpu_memory", "gpu_frames"):
        assert capture.value(f"SELECT count(*) FROM {table}") > 0
    for view in ("gpu-order", "gpu-queues", "gpu-events", "fences", "gpu-memory", "gpu-heaps",
                 "lanes", "metrics"):
        assert capture.report(view, "--limit", "1")


def test_the_kernels_tracepoints_reach_the_engine_lanes(tickscope, build, tmp_path):
    """In a mount namespace, tracefs is replaced by one that gives system calls the scheduler's
    names. tests/unit/test_gpu_driver.c has the formats of real drivers."""
    need_root("to mount tracefs")
    need_access("bpf")
    fields = "".join(f"\tfield:{field};\toffset:{offset};\tsize:{size};\tsigned:0;\n"
                     for field, offset, size in (("u64 fence_context", 24, 8),
                                                 ("u64 fence_seqno", 32, 8),
                                                 ("__data_loc char[] name", 40, 4)))
    private = ("unshare", "--mount", "sh", "-c")
    for step, call in (("queue", "splice"), ("run", "copy_file_range"), ("done", "epoll_pwait2")):
        found = subprocess.run([*private, "mount -t tracefs none /sys/kernel/tracing && "
                                f"cat /sys/kernel/tracing/events/syscalls/sys_enter_{call}/id"],
                               capture_output=True, text=True)
        if found.returncode != 0:
            pytest.skip("needs tracefs, with tracepoints for system calls")
        folder = tmp_path / f"tracing/events/gpu_scheduler/drm_sched_job_{step}"
        folder.mkdir(parents=True)
        (folder / "id").write_text(found.stdout)
        (folder / "format").write_text(f"name: {folder.name}\nID: {found.stdout}format:\n{fields}")

    capture = tickscope.record(
        *QUIET, "--gpu", "--", build("gpu_jobs.c"),
        prefix=(*private, 'mount --bind tracing /sys/kernel/tracing && exec "$@"', "sh"))
    queued, run, done, after = map(int, capture.run.stdout.split())
    (job,) = capture.query("SELECT * FROM gpu_jobs")
    assert (job["engine"], job["submit_tid"]) == ("gfx_0.0", job["pid"])
    assert queued < job["submit_time"] < run < job["start"] < done < job["end_time"] < after


@pytest.mark.heavy
def test_gpu_order_reaches_the_end_of_a_long_capture(tickscope, build, cases):
    capture = tickscope.record(*QUIET, "--gpu", "--", cases, "crowd",
                               env=vulkan.environment(build, "swiftshader"))
    start = capture.value("SELECT start - capture_start() FROM gpu_work WHERE name = 'last'")

    def names(*options):
        return {row["name"] for row in capture.report("gpu-order", *options)}

    assert "last" not in names()
    assert "last" in names("--match", "last") & names("--open-to", f"{start}ns")

"""What captures leave in a title, what is charged to it, and what a cut memory capture keeps."""

import ctypes
import os
import resource
import signal
import time
from pathlib import Path

import pytest

import vulkan
from harness import need_root, wait_until

NOT_FREED = """SELECT size, count(*) AS count FROM allocations
               WHERE freed_at IS NULL AND size IN (3000, 5000, 3 * 4096) GROUP BY size"""


@pytest.fixture
def program(build):
    return build("keeps_blocks.c", runtime=True)


def ask(title, request=""):
    """Returns the title's address space and resident size, in MiB."""
    print(request, file=title.stdin, flush=True)
    return [int(number) for number in title.stdout.readline().split()]


def not_freed(capture):
    return {row["size"]: row["count"] for row in capture.query(NOT_FREED)}


def test_many_captures_leave_little_behind(tickscope, program):
    need_root("to lock more than a few megabytes")
    title = tickscope.spawn(program)
    plain_mb, _ = ask(title)
    for _ in range(5):
        recorder, capture = tickscope.start_recording("--memory", "--sample-rate=0", "--pid",
                                                      title.pid)
        assert ask(title)[0] < plain_mb + 32
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait() == 0
        idle_mb = int(Path(f"/proc/{title.pid}/statm").read_text().split()[0]) >> 8
        assert idle_mb < plain_mb + 32
        assert capture.column("SELECT name FROM events") == ["work"]
        assert not_freed(capture)[3000] == 100
    assert max(ask(title, "lock")) < plain_mb + 32


def test_nothing_of_tickscopes_is_charged_to_the_title(tickscope, program):
    capture = tickscope.record("--memory", "--track", "pool_take", "--", program, input="\n")
    assert capture.column("SELECT name FROM events") == ["work"]
    assert capture.query("""SELECT size FROM allocations JOIN stack_frames USING (stack_id)
                            WHERE module LIKE '%tickscope%'""") == []
    (virtual,) = capture.report("memory", "--match", "virtual")
    assert 6 * 4096 < virtual["not_freed_bytes"] < 1 << 20


def test_nothing_of_the_vulkan_layers_is_charged_to_the_title(tickscope, build):
    capture = tickscope.record("--memory", "--gpu", "--",
                               build("gpu_cases.c", "-O1", "-lvulkan", runtime=True), "polls",
                               env=vulkan.environment(build, "lavapipe"))
    assert capture.value("SELECT count(*) FROM gpu_work") > 0
    in_layer = """SELECT DISTINCT function FROM allocations JOIN stack_frames USING (stack_id)
                  WHERE module LIKE '%VkLayer_tickscope%'"""
    assert "hook_CreateDevice" in capture.column(in_layer)
    assert capture.column(f"{in_layer} AND (depth = 0 OR function LIKE 'family%')") == []


def test_a_custom_allocators_blocks_have_their_callers_sites(tickscope, program):
    capture = tickscope.record("--memory", "--", program, input="\n")
    sites = capture.report("allocations", "--allocator", "custom 3")
    assert [(row["name"].split()[::3], row["bytes"]) for row in sites] == [
        (["pool_take", "load_models"], 20), (["pool_take", "load_sounds"], 10)]


def test_a_killed_recorder_keeps_the_blocks_in_use(tickscope, program):
    recorder, capture = tickscope.start_recording("--memory", "--", program)
    ask(recorder)
    wait_until(lambda: not_freed(capture), "the first blocks to be written")
    ask(recorder)
    wait_until(lambda: not_freed(capture).get(3000) == 200 and not_freed(capture)[3 * 4096] == 4,
               "the next blocks to be written")
    wait_until(lambda: "+" not in capture.report("allocations", "--which", "not-freed")[0]["name"],
               "the names to be written")
    recorder.kill()
    recorder.communicate("")
    assert not_freed(capture) == {3000: 200, 5000: 1, 3 * 4096: 4}
    assert capture.value("SELECT count(*) FROM allocations WHERE size = 5000") == 2
    (heap,) = capture.report("memory", "--match", "heap")
    assert heap["not_freed_bytes"] >= 605000
    assert capture.report("allocations", "--which", "not-freed")[0]["name"].startswith("work")


def test_a_recorder_that_is_only_busy_misses_nothing(tickscope, build):
    """Its main thread alone is held, by ptrace, for longer than a stopped recorder is awaited."""
    title = tickscope.spawn(build("memory_cases.cpp", "-fomit-frame-pointer", runtime=True),
                            "pause", "threads")
    title.stdout.readline()
    recorder, capture = tickscope.start_recording("--memory", "--pid", title.pid)
    ptrace = ctypes.CDLL(None).ptrace
    seize, interrupt, detach = 0x4206, 0x4207, 17
    assert ptrace(seize, recorder.pid, None, None) == ptrace(interrupt, recorder.pid, None,
                                                             None) == 0
    os.waitpid(recorder.pid, 0)
    print(file=title.stdin, flush=True)
    time.sleep(1.5)
    assert ptrace(detach, recorder.pid, None, None) == 0
    assert (title.wait(), recorder.wait()) == (0, 0)
    assert capture.value("SELECT count(*) FROM allocations WHERE size = 57") == 600000


def test_a_failed_write_keeps_the_blocks_in_use(tickscope, program):
    recorder, capture = tickscope.start_recording("--memory", "--kill", "--", program)
    ask(recorder)
    wait_until(lambda: not_freed(capture).get(3000) == 100, "the blocks to be written")
    limit = capture.path.stat().st_size + 100_000
    resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (limit, limit))
    print("churn", file=recorder.stdin, flush=True)
    assert recorder.wait() != 0 and "cannot write the capture" in recorder.stderr.read()
    assert not_freed(capture)[3000] in (100, 200)

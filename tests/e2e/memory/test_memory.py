"""--memory, against valgrind and what the programs are known to do."""

import os
import re
import signal
import subprocess
import time

import pytest

import vulkan
from harness import TOOL, Capture, wait_until

pytestmark = pytest.mark.heavy

PAGE = 4096
JEMALLOC = "/usr/lib/x86_64-linux-gnu/libjemalloc.so.2"


@pytest.fixture
def program(build):
    return build("memory_cases.cpp", "-fomit-frame-pointer", runtime=True)


def blocks(capture, columns, where):
    found = capture.query(f"SELECT {columns} FROM allocations WHERE {where} ORDER BY time, address")
    return [tuple(row.values()) for row in found]


def functions(capture, size):
    """Of the one block of that size: whether its stack is whole, and the stack."""
    ((stack,),) = blocks(capture, "stack_id", f"size = {size}")
    return (capture.value(f"SELECT complete FROM stacks WHERE stack_id = {stack}"),
            capture.column(f"SELECT function FROM stack_frames WHERE stack_id = {stack} "
                           "ORDER BY depth"))


def test_counts_and_leaks_agree_with_valgrind(tickscope):
    command = ["sqlite3", ":memory:", "CREATE TABLE t(a PRIMARY KEY); INSERT INTO t SELECT "
               "printf('%d', value) FROM generate_series(1, 2000); SELECT max(a || 'x') FROM t"]
    peer = subprocess.run(["valgrind", "--run-libc-freeres=no", *command], capture_output=True,
                          text=True, check=True)
    left_bytes, left, count, _, size = [int(number.replace(",", "")) for number in re.search(
        r"at exit: (\S+) bytes in (\S+) blocks\n.*usage: (\S+) allocs, (\S+) frees, (\S+) bytes",
        peer.stderr).groups()]
    capture = tickscope.record("--memory", "--", *command)
    assert capture.run.stdout == peer.stdout
    (heap,) = capture.report("memory", "--match", "heap")
    assert count > 2000
    assert (heap["allocations"], heap["bytes"], heap["not_freed"], heap["not_freed_bytes"]) == (
        count, size, left, left_bytes)
    assert capture.value("SELECT min(complete) FROM allocations JOIN stacks USING (stack_id)") == 1


@pytest.mark.parametrize("way", ["glibc", "jemalloc", "through a shell without privilege"])
def test_each_function_of_the_heap_counts_once(tickscope, program, way):
    command = {"glibc": ["--", program, "family"],
               "jemalloc": ["--", "env", f"LD_PRELOAD={JEMALLOC}", program, "family"]}.get(
        way, ["--access", "none", "--", "sh", "-c", f"exec {program} family"])
    capture = tickscope.record("--memory", *command)
    plain = command[command.index("--") + 1:]
    assert capture.run.stdout == subprocess.check_output(plain, text=True)
    assert "cannot be hooked" not in capture.run.stderr
    in_family = "stack_id IN (SELECT stack_id FROM stack_frames WHERE function = 'family')"
    assert blocks(capture, "size, freed_at IS NULL, remainder",
                  f"allocator = 'heap' AND size BETWEEN 1001 AND 1016 AND {in_family}") == [
        (size, 0, 0) for size in range(1001, 1011)] + [(1010, 1, 1), (1011, 1, 0)]


@pytest.mark.skipif(not os.path.exists("/usr/include/mimalloc.h"), reason="needs libmimalloc-dev")
def test_an_allocators_own_functions_are_seen_or_named_as_unseen(tickscope, build):
    program = build("own_allocator_calls.c", "-lmimalloc")
    capture = tickscope.record("--memory", "--", program)
    assert blocks(capture, "size, freed_at IS NULL", "size BETWEEN 2001 AND 2012") == [
        (size, size == 2012) for size in range(2001, 2013)]
    assert "missing" not in capture.run.stderr
    assert "mi_heap_destroy" in tickscope.record("--memory", "--", program, "destroy").run.stderr


def test_a_programs_own_new_is_followed_and_keeps_its_registers(tickscope, build):
    program = build("own_new.cpp", "-Wl,--export-dynamic", "-Wno-sized-deallocation")
    capture = tickscope.record("--memory", "--", program)
    assert capture.run.stdout == subprocess.check_output(program, text=True)
    assert blocks(capture, "count(*), count(freed_at)", "size = 48") == [(100, 90)]


def test_a_new_that_stands_on_malloc_counts_each_object_once(tickscope, build):
    program = build("layered_new.cpp", "-Wl,--export-dynamic", "-Wno-sized-deallocation")
    capture = tickscope.record("--memory", "--", program)
    counts = [blocks(capture, "count(*), count(*) - count(freed_at)", f"size = {size}")
              for size in (64, 64000, 777, 24)]
    assert counts == [[(3000, 3000)], [(3, 0)], [(10, 10)], [(10, 10)]]


def test_a_stack_that_was_switched_to_by_hand_is_cut_at_its_top(tickscope, program):
    capture = tickscope.record("--memory", "--", program, "switches")
    for size in (2101, 2102):
        whole, stack = functions(capture, size)
        assert not whole and stack[-1] == "call_on_other_stack"
    assert functions(capture, 2103)[0]


def test_an_allocator_that_cannot_be_hooked_gets_one_warning(tickscope, build):
    program = build("hook_obeys.c", "-fsanitize=address")
    said = tickscope.record("--memory", "--", program, input="").run.stderr
    assert said.count("cannot be hooked") == 1 and "The heap is not recorded: malloc of" in said


def test_a_static_program_is_refused_before_a_capture_is_replaced(tickscope, build):
    older = tickscope.record("--", "true").path
    before = older.read_bytes()
    run = tickscope.run("record", "--scope=tree", "--memory", "-o", older, "--",
                        build("own_new.cpp", "-static", "-Wno-sized-deallocation"), status=125)
    assert "linked statically" in run.stderr and older.read_bytes() == before


def test_virtual_memory_and_custom_allocators(tickscope, program):
    capture = tickscope.record("--memory", "--", program, "pages", "custom")
    start = int(capture.run.stdout)
    in_pages = """allocator = 'virtual' AND stack_id IN (
        SELECT stack_id FROM stack_frames WHERE function = 'pages' AND depth <= 1)"""
    found = blocks(capture, f"size / {PAGE}, freed_at IS NULL, remainder, address", in_pages)
    assert [row[:3] for row in found] == [(101, 0, 0), (40, 0, 1), (59, 1, 1), (300, 0, 0),
                                          (77, 1, 0)]
    assert [row[3] for row in found[:3]] == [start, start, start + 42 * PAGE]
    assert blocks(capture, "allocator, size, metadata, freed_at IS NULL",
                  "allocator LIKE 'custom%'") == [
        ("custom 7", 100, 11, 0), ("custom 8", 200, 12, 1), ("custom 7", 300, 13, 1)]
    assert "custom" in functions(capture, 300)[1][:2]
    (pool,) = capture.report("memory", "--match", "custom 7")
    assert (pool["peak_bytes"], pool["not_freed_bytes"]) == (400, 300)


@pytest.mark.parametrize("options", [[], ["--track", "shapes", "--track", "realigned"]])
def test_stacks_are_whole_without_frame_pointers(tickscope, program, options):
    capture = tickscope.record("--memory", *options, "--", program, "shapes")
    whole, stack = functions(capture, 2001)
    assert whole and stack.count("recurse") == 2001 and stack[-1] == "_start"
    whole, stack = functions(capture, 2002)
    assert whole and stack[:3] == ["realigned", "shapes", "main"]
    whole, stack = functions(capture, 2003)
    assert whole and "shapes" in stack and stack[-1] == "_start"
    whole, stack = functions(capture, 2004)
    assert whole and "clone" in stack[-1]
    assert functions(capture, 2005)[0]


def test_the_views_find_the_leak_the_peak_and_the_churn(tickscope, program):
    capture = tickscope.record("--memory", "--", program, "story")

    def by_name(*options):
        totals = {}
        for row in capture.report("allocations", *options):
            name = row["name"].split(" (")[0]
            count, size = totals.get(name, (0, 0))
            totals[name] = (count + row["allocations"], size + row["bytes"])
        return totals
    assert by_name("--which", "not-freed")["leak"] == (5, 15000)
    assert "story" not in by_name("--which", "not-freed")
    assert by_name("--which", "peak")["story"] == (1, 5000000)
    assert by_name("--which", "peak")["leak"] == (5, 15000)
    assert by_name("--which", "short-lived", "--shorter-than", "1h")["story"] == (51, 5002000)
    assert by_name("--by", "event")["Frame %d"] == (50, 2000)
    assert by_name("--by", "event")["Load"] == (6, 5015000)
    assert by_name("--by", "size", "--event", "Load") == {"Up to 4 KiB": (5, 15000),
                                                          "Up to 8 MiB": (1, 5000000)}
    assert list(by_name("--by", "thread", "--event", "Frame 7").values()) == [(1, 40)]
    (leak,) = capture.report("allocation-stacks", "--which=not-freed", "--flat", "--root=leak")
    assert leak["inclusive"] == 15000
    listed = capture.report("allocation-list", "--event", "Load")
    assert [row["bytes"] for row in listed] == [5000000] + [3000] * 5

    (heap,) = capture.report("memory", "--match", "heap")
    assert heap["peak_bytes"] == sum(size for _, size in by_name("--which", "peak").values())
    assert max(row["in_use"] for row in capture.report("memory-graph")) == heap["peak_bytes"]
    cells = capture.report("allocation-map")
    assert sum(cell["bytes"] for cell in cells) == heap["not_freed_bytes"]
    before_free = f"{heap['start']}ns"
    (early,) = capture.report("memory", "--match", "heap", "--to", before_free)
    assert early["not_freed_bytes"] == heap["peak_bytes"]


def test_no_block_is_lost_between_threads(tickscope, program):
    capture = tickscope.record("--memory", "--", program, "threads")
    assert capture.query("SELECT * FROM losses WHERE source = 'memory'") == []
    assert blocks(capture, "count(*), count(*) - count(freed_at), count(DISTINCT tid)",
                  "size = 57") == [(600000, 64, 4)]
    times = capture.column("SELECT time FROM allocations WHERE size != 57 ORDER BY time")
    assert times == sorted(times)


def test_by_attach_an_older_blocks_free_is_no_error_and_the_title_goes_on(tickscope, program):
    title = tickscope.spawn(program, "pause", "story", "pause", "story", "pause", "story")
    title.stdout.readline()
    for _ in range(2):
        recorder, capture = tickscope.start_recording("--memory", "--pid", title.pid)
        print(file=title.stdin, flush=True)
        title.stdout.readline()
        with open(f"/proc/{title.pid}/statm") as statm:
            with_buffer = int(statm.read().split()[1]) * PAGE
        wait_until(lambda: capture.report("memory-graph")[-1]["resident"], "the resident size")
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait() == 0
        assert blocks(capture, "size, count(*), count(freed_at)", "size = 3000") == [(3000, 5, 0)]
        assert blocks(capture, "freed_at", "size = 4001") == [(None,)]
        assert functions(capture, 4001)[0]
        assert 0 < capture.report("memory-graph")[-1]["resident"] < with_buffer / 2
    title.communicate("\n")
    assert title.returncode == 0


def test_a_flight_recording_has_the_blocks_that_are_still_in_use(tickscope, program):
    capture = Capture(tickscope, tickscope.new_path())
    recorder = tickscope.spawn(TOOL, "record", "--scope=tree", "-o", capture.path, "--memory",
                               "--ring=100ms", "--rearm=1", "--", program, "story", "pause")
    recorder.stdout.readline()
    time.sleep(0.3)
    recorder.send_signal(signal.SIGUSR1)
    wait_until(capture.path.exists, "the save")
    recorder.communicate("\n")
    assert blocks(capture, "size, count(*), count(freed_at)", "size = 3000") == [(3000, 5, 0)]
    assert blocks(capture, "size", "size = 5000000") == []
    assert "pause_with_block" in functions(capture, 4001)[1]
    listed = {which: [row["bytes"] for row in capture.report("allocation-list", "--which", which)]
              for which in ("live", "not-freed")}
    assert listed["live"].count(3000) == 5 and 3000 not in listed["not-freed"]


def test_a_stopped_recorder_does_not_hold_the_title_and_counts_what_it_missed(tickscope, program):
    title = tickscope.spawn(program, "pause", "threads", "pause")
    title.stdout.readline()
    recorder, capture = tickscope.start_recording("--memory", "--pid", title.pid)
    os.kill(recorder.pid, signal.SIGSTOP)
    print(file=title.stdin, flush=True)
    assert title.stdout.readline() == "ready\n"
    os.kill(recorder.pid, signal.SIGCONT)
    title.communicate("\n")
    assert recorder.wait() == 0 and "only seem not to be freed" in recorder.stderr.read()
    kept = capture.value("SELECT count(*) + count(freed_at) FROM allocations WHERE size = 57")
    lost = capture.value("SELECT sum(count) FROM losses WHERE source = 'memory'")
    assert 0 < lost < 1200000 and abs(kept + lost - 1200000) < 200


def test_the_views_say_what_memory_covers_and_what_records_it(tickscope, program):
    capture = tickscope.record("--memory", "--", "sh", "-c", f"{program} story; true")
    assert blocks(capture, "size", "size = 3000") == []
    text = tickscope.run("report", capture.path, "memory", "--process", "*").stdout
    assert "Memory covers the title only." in text
    plain = tickscope.record("--", "true")
    assert "record with --memory" in tickscope.run("report", plain.path, "allocations").stdout


def test_device_memory_can_be_allocated_on_a_stack_that_was_switched_to_by_hand(tickscope, build):
    capture = tickscope.record("--gpu-memory", "--", build("gpu_fiber.c", "-O1", "-lvulkan"),
                               env=vulkan.environment(build, "lavapipe"))
    assert capture.column("""SELECT function FROM stack_frames JOIN gpu_memory USING (stack_id)
                             WHERE size = 12288 ORDER BY depth""") == [
        "new_memory", "job", "call_on_other_stack"]

"""The flight recorder. Frames' numbers and times come from the title's own clock."""

import os
import resource
import signal
import time

import harness
import pytest
import vulkan
from harness import TOOL, Capture, wait_until

pytestmark = pytest.mark.heavy


class Title:
    """paced_frames.c, alone or under a recorder that shares its pipes."""

    def __init__(self, process):
        self.process = process

    def order(self, line):
        print(line, file=self.process.stdin, flush=True)
        frame, start, end = map(int, self.process.stdout.readline().split())
        return f"Frame {frame}", start, end


@pytest.fixture
def paced(build):
    return build("paced_frames.c", runtime=True)


def arm(tickscope, paced, *options):
    path = tickscope.new_path()
    recorder = tickscope.spawn(TOOL, "record", "--scope", "tree", "-o", path, *options, "--", paced)
    title = Title(recorder)
    title.order("hitch 0")
    return recorder, title, Capture(tickscope, path)


def finish(recorder):
    errors = recorder.communicate(timeout=harness.PATIENCE_S)[1]
    assert recorder.returncode == 0, errors
    return errors


def fact(capture, key):
    return capture.value(f"SELECT value FROM metadata WHERE key = '{key}'")


def length_ns(capture):
    return int(fact(capture, "end")) - int(fact(capture, "start"))


def names(capture):
    return capture.column("SELECT name FROM events WHERE format = 'Frame %d' ORDER BY start")


def test_a_hitch_is_saved_with_what_came_before_and_nothing_older(tickscope, paced):
    recorder, title, capture = arm(tickscope, paced, "--ring", "1.5s", "--trigger", "Frame *>600ms")
    time.sleep(5)  # so that the ring has dropped its first chunks
    assert not capture.path.exists()
    name, start, end = title.order("hitch 700")
    wait_until(capture.path.exists, "the save")
    title.order("hitch 0")  # it lives on
    assert f"{name} took" in finish(recorder)

    assert length_ns(capture) == 1.5e9
    (hitch,) = capture.query(f"SELECT * FROM events WHERE name = '{name}'")
    assert start <= hitch["start"] and hitch["start"] + hitch["duration"] <= end
    assert hitch["duration"] >= 700e6 and not hitch["truncated"]
    assert names(capture)[0] == name and fact(capture, "trigger").startswith(name)
    numbers = capture.column("SELECT cast(substr(name, instr(name, 'rame') + 5) AS integer) "
                             "FROM events WHERE depth = 1 ORDER BY start")
    assert numbers == list(range(numbers[0], numbers[-1] + 1)) and numbers[0] > 0
    assert capture.value("SELECT duration FROM events WHERE name = 'Session'") == 1.5e9


def test_it_rearms_and_keeps_spans_that_began_long_before(tickscope, paced):
    harness.need_access("bpf")
    recorder, title, first = arm(tickscope, paced, "--ring", "1s", "--rearm", "2",
                                 "--trigger", "Frame %d > 500 ms")
    second = Capture(tickscope, first.path.with_stem(first.path.stem + "-2"))
    hitches = []
    for capture in (first, second):
        time.sleep(2.2)
        hitches.append(title.order("hitch 550")[0])
        wait_until(capture.path.exists, "the save")
    finish(recorder)

    assert [names(first), names(second)] == [[name] for name in hitches]
    assert len(list(tickscope.folder.glob("*.tks"))) == 2
    assert second.value("SELECT duration FROM events WHERE name = 'Session'") == 1e9
    (wait,) = second.query("SELECT thread_states.* FROM thread_states JOIN threads USING "
                           "(thread_id) WHERE name = 'sleeper'")
    assert (wait["state"], wait["duration"]) == ("waiting", 1e9)
    assert "sleep_for_ever" in second.column(
        f"SELECT function FROM stack_frames WHERE stack_id = {wait['stack_id']}")


@pytest.mark.parametrize("exits", [True, False])
def test_every_hitch_is_in_a_save_while_saves_remain(tickscope, paced, exits):
    recorder, title, _ = arm(tickscope, paced, "--ring", "100ms", "--rearm", "20",
                             "--trigger", "Frame *>100ms")
    hitches = {title.order("hitch 150")[0] for _ in range(5)}
    if not exits:
        wait_until(lambda: len(list(tickscope.folder.glob("*.tks"))) >= 5, "five saves")
    finish(recorder)
    saves = [Capture(tickscope, path) for path in tickscope.folder.glob("*.tks")]
    causes = {fact(save, "trigger").split(" took")[0].split(" had")[0]: save for save in saves}
    assert all(name in causes and name in names(causes[name]) for name in hitches)


def test_a_save_has_the_gpu_memory_and_the_calls_that_go_on(tickscope, build):
    cases = build("gpu_cases.c", "-O1", "-lvulkan", runtime=True)
    capture = Capture(tickscope, tickscope.new_path())
    recorder = tickscope.spawn(
        TOOL, "record", "--scope=tree", "-o", capture.path, "--ring=1s", "--rearm=1", "--gpu",
        "--gpu-memory", "--track=serve", "--kill", "--", cases, "serve",
        env=vulkan.environment(build, "swiftshader", "budget"))
    assert recorder.stdout.readline() == "ready\n"
    time.sleep(5)  # so that the ring has dropped its first chunks
    recorder.send_signal(signal.SIGUSR1)
    wait_until(capture.path.exists, "the save")
    finish(recorder)

    assert capture.query("SELECT name, size, freed_at FROM gpu_memory WHERE kind = 'memory'") == [
        {"name": "Scratch", "size": 4 << 20, "freed_at": None}]
    heap = capture.report("gpu-heaps")[0]
    assert (heap["allocated"], heap["budget"]) == (4 << 20, 64 << 20)
    assert capture.column("SELECT DISTINCT queue || name FROM gpu_events") == ["Main queueframe"]
    assert capture.query("SELECT function, duration FROM calls") == [
        {"function": "serve", "duration": 1e9}]


def test_a_save_has_the_requests_that_are_in_flight(tickscope, build):
    harness.need_access("bpf")
    cases = build("file_cases.c", "-luring", "-Wno-unused-result")
    capture = Capture(tickscope, tickscope.new_path())
    recorder = tickscope.spawn(TOOL, "record", "--scope=tree", "-o", capture.path, "--ring=100ms",
                               "--rearm=1", "--file-io", "--", cases, "pending")
    assert recorder.stdout.readline() == "ready\n"
    time.sleep(0.3)
    recorder.send_signal(signal.SIGUSR1)
    wait_until(capture.path.exists, "the save")
    recorder.communicate("\n")
    assert capture.query("SELECT duration, result FROM ring_requests") == [
        {"duration": 100e6, "result": None}]


def test_a_late_present_fires_though_the_title_exits_at_once(tickscope, build):
    capture = tickscope.record("--ring=1min", "--gpu", "--trigger", "Present *>45ms", "--",
                               build("gpu_cases.c", "-O1", "-lvulkan", runtime=True), "present",
                               env=vulkan.environment(build, "swiftshader"))
    assert fact(capture, "trigger").startswith("Present ")


def test_an_event_that_never_ends_fires_too(tickscope, paced):
    recorder, _, capture = arm(tickscope, paced, "--ring", "5s", "--trigger", "Frame *>200ms")
    print("hang", file=recorder.stdin, flush=True)
    wait_until(capture.path.exists, "the save")
    assert "had not ended after" in finish(recorder)
    assert capture.value("SELECT max(duration) FROM events WHERE depth = 1 AND truncated") > 1e9


def test_a_signal_saves_the_ring(tickscope, paced):
    recorder, title, capture = arm(tickscope, paced, "--ring", "1min")
    name = title.order("hitch 1")[0]
    recorder.send_signal(signal.SIGUSR1)
    wait_until(capture.path.exists, "the save")
    later = title.order("hitch 1")[0]
    finish(recorder)
    assert name in names(capture) and later not in names(capture)


def test_a_trigger_alone_keeps_everything_and_stops(tickscope, paced):
    recorder, title, capture = arm(tickscope, paced, "--trigger", "Frame *>300ms", "--kill")
    name = title.order("hitch 350")[0]
    recorder.wait(harness.PATIENCE_S)
    assert names(capture)[-1] == name and len(names(capture)) == 2


def test_a_title_that_ends_first_leaves_its_last_stretch(tickscope, paced):
    recorder, title, capture = arm(tickscope, paced, "--ring", "1min", "--trigger", "Farme *>1s")
    name = title.order("hitch 1")[0]
    assert "no event had the trigger's name" in finish(recorder)
    assert names(capture)[-1] == name


def test_circular_storage_keeps_the_newest_that_fit(tickscope, paced):
    harness.need_root("for a PID namespace")
    path = tickscope.new_path()
    title = Title(tickscope.spawn(*harness.OWN_PID_NAMESPACE, paced))
    title.order(f"begin {path}")
    first = title.order("hitch 1")[0]
    for _ in range(6):
        title.order("names 70000")
        time.sleep(0.2)
    time.sleep(1.2)
    title.order("names 10")
    last = title.order("hitch 1")[0]
    title.order("end")

    capture = Capture(tickscope, path)
    assert last in names(capture) and first not in names(capture)
    assert path.stat().st_size < 3e6
    assert capture.value("SELECT count(*) FROM markers WHERE name LIKE 'name %'") >= 10
    assert capture.value("SELECT count(*) FROM markers WHERE name NOT LIKE 'name %'") == 0


@pytest.mark.parametrize("options, words", [
    (["--trigger", "Frame"], "'Frame *>20ms'"),
    (["--trigger", "Frame *<20ms"], "'Frame *>20ms'"),
    (["--trigger", "Frame>20"], "'Frame *>20ms'"),
    (["--ring", "0"], "cannot be zero"),
    (["--rearm", "2"], "add --ring"),
    (["--ring", "1s", "--type", "summary"], "timing captures"),
])
def test_a_wrong_option_is_refused_before_the_launch(tickscope, options, words):
    run = tickscope.record(*options, "--", "echo", "ran", status=125).run
    assert words in run.stderr and run.stderr.count("\n") == 1 and not run.stdout


def test_a_killed_recorder_leaves_its_ring(tickscope, paced):
    process = tickscope.spawn(paced)
    title = Title(process)
    recorder = tickscope.spawn(TOOL, "record", "--scope", "tree", "-o", "x.tks", "--ring", "1min",
                               "--rearm", "5", "--trigger", "Frame *>700ms", "--pid", process.pid,
                               start_new_session=True)
    next(line for line in recorder.stderr if "is armed" in line)
    recorder.send_signal(signal.SIGUSR1)
    next(line for line in recorder.stderr if "wrote x.tks" in line)
    name, _, _ = title.order("hitch 800")
    next(line for line in recorder.stderr if name in line)
    title.order("hitch 600")  # while the save waits for the hitch's aftermath
    os.killpg(recorder.pid, signal.SIGKILL)
    last = recorder.communicate()[1].splitlines()[-1]
    capture = Capture(tickscope, last.split("wrote ")[1].split(":")[0])
    assert capture.value(f"SELECT duration FROM events WHERE name = '{name}'") >= 800e6
    assert "cut file" not in capture.column("SELECT source FROM losses")
    assert any("recorder was killed" in row["text"] for row in capture.report("warnings"))


def test_a_killed_recorders_ring_has_the_waits_that_began_before_it(tickscope):
    harness.need_access("perf")
    process = tickscope.spawn("cat")
    recorder = tickscope.spawn(TOOL, "record", "--scope", "tree", "-o", "x.tks", "--ring", "200ms",
                               "--pid", process.pid)
    next(line for line in recorder.stderr if "is armed" in line)
    armed_ns = time.monotonic_ns()
    time.sleep(4.5)  # so that the ring has dropped its first chunks
    recorder.kill()
    recorder.communicate()
    capture = Capture(tickscope, "x.tks")
    assert int(fact(capture, "start")) > armed_ns and length_ns(capture) == 200e6
    assert capture.value("SELECT sum(duration) FROM thread_states WHERE state = 'waiting'") == 200e6


def test_a_ring_outgrows_a_limit_on_the_size_of_files(tickscope, paced):
    recorder, title, capture = arm(tickscope, paced, "--ring", "1min")
    resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    title.order("hitch 1100")
    resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    name, _, _ = title.order("hitch 1")
    finish(recorder)
    assert name in names(capture) and "damaged" not in tickscope.run("report", capture.path).stderr

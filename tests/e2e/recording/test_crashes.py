"""A title that dies of a signal is said to, with the thread and the stack that are known."""

import os
import signal

import harness
import pytest
from harness import Capture, need_access, wait_until
from viewer_client import Viewer

pytestmark = pytest.mark.heavy

SOURCE = (harness.source_path("crashes.c")).read_text().splitlines()
FAULT_LINE = next(number for number, line in enumerate(SOURCE, 1) if "/* the fault */" in line)


@pytest.fixture
def crashes(build):
    return build("crashes.c")


def told(capture, errors):
    """The lines of the crash, which stderr and the summary must both have."""
    lines = [row["text"] for row in capture.report("crash")]
    summary = capture.tool.run("report", capture.path).stdout
    assert lines and summary.startswith("== Crash ==")
    assert all(line in errors and line in summary for line in lines)
    return lines


def need_pidfd_status():
    if tuple(map(int, os.uname().release.split(".")[:2])) < (6, 15):
        pytest.skip("needs Linux 6.15, which keeps the status of a process that was collected")


@pytest.mark.parametrize("manner, number, function", [
    ("fault", signal.SIGSEGV, f"load_level (crashes.c:{FAULT_LINE})"),
    ("abort", signal.SIGABRT, "load_level"),
    ("overflow", signal.SIGSEGV, "recurse"),
    ("handled", signal.SIGSEGV, "load_level")])
def test_with_bpf_the_thread_and_the_stack_are_exact(tickscope, crashes, manner, number, function):
    need_access("bpf")
    capture = tickscope.record("--quiet", "--", crashes, manner, input="\n", status=128 + number)
    sentence, *calls = told(capture, capture.run.stderr)
    assert f"died of {number.name} " in sentence
    assert f"in thread Worker ({capture.run.stdout.strip()})" in sentence
    assert any(call.startswith(function) for call in calls[:1 if manner == "fault" else None])


@pytest.mark.parametrize("options", [
    ("--type", "summary"), ("--type", "callgraph", "--function", "run_worker"), ("--ring", "1s"),
    ("--type", "instructions", "--function", "load_level"), ("--memory",)], ids=" ".join)
def test_every_kind_of_capture_tells_of_it(tickscope, crashes, options):
    capture = tickscope.record(*options, "--", crashes, input="\n", status=139)
    sentence, *calls = told(capture, capture.run.stderr)
    assert "died of SIGSEGV" in sentence
    if harness.access_level() == "bpf":
        assert calls[0].startswith("load_level") and calls[1].startswith("run_worker")


@pytest.mark.parametrize("parent_collects", [False, True])
@pytest.mark.parametrize("access, words, function", [
    ("bpf", "in thread Worker", "load_level"),
    ("perf", "last known stack is a sample of thread Worker", "run_worker"),
    ("none", "are not known", None)])
def test_an_attach_tells_as_much_as_its_access_allows(tickscope, crashes, parent_collects, access,
                                                      words, function):
    need_access(access)
    if parent_collects and access != "bpf":
        need_pidfd_status()
    title = tickscope.spawn(crashes)
    title.stdout.readline()
    rate = 0 if access == "none" else 1000
    recorder, capture = tickscope.start_recording("--access", access, "--sample-rate", rate,
                                                  "--pid", title.pid)
    if parent_collects:
        recorder.send_signal(signal.SIGSTOP)
        title.communicate("\n")
        recorder.send_signal(signal.SIGCONT)
    else:
        print(file=title.stdin, flush=True)
    sentence, *calls = told(capture, recorder.communicate()[1])
    assert sentence.startswith(f"crashes ({title.pid}) died of SIGSEGV") and words in sentence
    assert any(call.startswith(function) for call in calls) if function else calls == []


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_signal_from_outside_shows_where_the_main_thread_was(tickscope, crashes, number):
    need_access("bpf")
    title = tickscope.spawn(crashes)
    title.stdout.readline()
    recorder, capture = tickscope.start_recording("--pid", title.pid)
    title.send_signal(number)
    sentence, *calls = told(capture, recorder.communicate()[1])
    assert number.name in sentence and f"thread crashes ({title.pid})" in sentence
    assert any(call.startswith("main ") for call in calls)


def test_a_title_behind_a_launcher_is_the_one_that_counts(tickscope, crashes):
    need_access("bpf")
    command = ("--", "sh", "-c", f"{crashes}; true")
    capture = tickscope.record("--title", "crashes", *command, input="\n")
    assert "died of SIGSEGV" in told(capture, capture.run.stderr)[0]
    assert tickscope.record(*command, input="\n").report("crash") == []


@pytest.mark.parametrize("options, words", [
    (("--delay", "1min"), "the title died of SIGSEGV"),
    (("--type", "callgraph", "--function", "on_fault"), ") died of SIGSEGV")])
def test_a_crash_before_anything_is_recorded_is_said_too(tickscope, crashes, options, words):
    capture = tickscope.record(*options, "--", crashes, input="\n", status=124)
    assert words in capture.run.stderr and not capture.path.exists()


def test_the_flight_recorder_saves_a_crash_after_its_trigger_has_fired(tickscope, build):
    recorder = tickscope.spawn(harness.TOOL, "record", "--scope", "tree", "-o", "x.tks", "--ring",
                               "1s", "--trigger", "Frame *>300ms", "--rearm", "9", "--",
                               build("paced_frames.c", runtime=True))
    print("hitch 400", file=recorder.stdin, flush=True)
    wait_until((tickscope.folder / "x.tks").exists, "the first save")
    os.kill(Capture(tickscope, "x.tks").value("SELECT pid FROM processes"), signal.SIGKILL)
    errors = recorder.communicate()[1]
    last = max(path.name for path in tickscope.folder.glob("x-*.tks"))
    assert "died of SIGKILL" in told(Capture(tickscope, last), errors)[0]


def test_an_exit_and_a_requested_end_are_no_crash(tickscope, crashes):
    survivor = tickscope.record("--", crashes, "survives", input="\n", status=139)
    killed = tickscope.record("--duration", "100ms", "--kill", "--", "sleep", "600")
    recorder, interrupted = tickscope.start_recording("--", "sleep", "600", start_new_session=True)
    os.killpg(recorder.pid, signal.SIGINT)
    errors = recorder.communicate()[1] + survivor.run.stderr + killed.run.stderr
    assert "died" not in errors
    assert [capture.report("crash") for capture in (survivor, killed, interrupted)] == [[]] * 3


@pytest.fixture
def viewer(tickscope):
    return Viewer(tickscope, "--no-browser", env=os.environ | {"TICKSCOPE_SCOPE": "tree"})


@pytest.mark.parametrize("is_capturing", [False, True])
def test_home_tells_of_it(tickscope, crashes, viewer, is_capturing):
    title = tickscope.spawn(crashes)
    title.stdout.readline()
    viewer.order("attach", pid=title.pid)
    if is_capturing:
        need_access("bpf")
        viewer.order("start")
        viewer.await_state(phase="recording")
    print(file=title.stdin, flush=True)
    crash = viewer.await_state(phase="idle", running=False)["crash"]
    assert "died of SIGSEGV" in crash and ("\nload_level" in crash) == is_capturing


def test_ending_the_title_from_home_is_no_crash(tickscope, viewer):
    viewer.order("launch", program="sleep", arguments="600")
    viewer.order("start")
    file = viewer.await_state(phase="recording")["file"]
    viewer.order("end")
    assert viewer.await_state(phase="idle", running=False)["crash"] is None
    assert Capture(tickscope, file).report("crash") == []

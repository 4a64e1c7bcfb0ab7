"""The process that stops threads for samples: it outlasts the recorder, and the title does not
notice it as a parent."""

import os
import select
import signal
from pathlib import Path

import pytest

from harness import PATIENCE_S, wait_until

NO_ACCESS = ("--access", "none")


def status(tid, key):
    lines = Path(f"/proc/{tid}/status").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(f"{key}:"))


def child_of(pid):
    (child,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return int(child)


def start(tickscope, build, way):
    """Returns the recorder, its capture, the title's id, and the process that has its streams."""
    command = (build("touchy.c", "-Wl,-z,now"), "reads")
    if way == "launch":
        recorder, capture = tickscope.start_recording(*NO_ACCESS, "--", *command)
        return recorder, capture, child_of(child_of(recorder.pid)), recorder
    title = tickscope.spawn(*command)
    return *tickscope.start_recording(*NO_ACCESS, "--pid", title.pid), title.pid, title


def freeze_during_a_stop(observer_pid, title_pid):
    """Stops the observer's process at a moment when it holds the title."""
    def is_frozen():
        tids = os.listdir(f"/proc/{observer_pid}/task")
        return all(status(tid, "State") == "T" for tid in tids)

    def try_to_catch():
        if not any(status(title_pid, "TracerPid") != "0" for _ in range(300)):
            return False
        os.kill(observer_pid, signal.SIGSTOP)
        while not is_frozen():
            os.sched_yield()
        if status(title_pid, "TracerPid") != "0":
            return True
        os.kill(observer_pid, signal.SIGCONT)
        return False

    # A stop lasts for as long as this process keeps the title from its core.
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(title_pid, {min(cores)})
    os.sched_setaffinity(0, {min(cores)})
    try:
        wait_until(try_to_catch, "a stop")
    finally:
        os.sched_setaffinity(0, cores)


@pytest.mark.parametrize("way", ["launch", "attach"])
def test_a_stop_is_finished_though_the_recorder_is_killed(tickscope, build, way):
    recorder, _, title_pid, streams = start(tickscope, build, way)
    observer_pid = child_of(recorder.pid)
    observer_fd = os.pidfd_open(observer_pid)
    freeze_during_a_stop(observer_pid, title_pid)
    recorder.kill()
    recorder.wait()
    signal.pidfd_send_signal(observer_fd, signal.SIGCONT)
    assert select.select([observer_fd], [], [], PATIENCE_S)[0], "the observer stays behind"
    os.close(observer_fd)
    streams.stdin.close()
    assert streams.stdout.read() == "whole\n"


@pytest.mark.parametrize("way", ["launch", "attach"])
def test_samples_go_on_while_the_recorder_is_stopped(tickscope, build, way):
    recorder, capture, title_pid, streams = start(tickscope, build, way)

    def stop_count():
        return int(status(title_pid, "voluntary_ctxt_switches"))

    wait_until(lambda: status(title_pid, "Name") == "touchy" and stop_count() > 10, "some samples")
    recorder.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, recorder.pid, os.WSTOPPED)
    count = stop_count()
    wait_until(lambda: stop_count() > count + 10, "more samples")
    assert os.waitid(os.P_PID, recorder.pid, os.WCONTINUED | os.WNOHANG) is None
    recorder.send_signal(signal.SIGCONT)
    streams.stdin.close()
    assert streams.stdout.readline() == "whole\n" and recorder.wait(PATIENCE_S) == 0
    assert capture.value("SELECT count(stack_id) FROM samples") >= 5


def test_the_status_is_the_titles_though_the_observer_is_killed(tickscope):
    recorder, _ = tickscope.start_recording(*NO_ACCESS, "--", "sh", "-c", "echo; read _; exit 7")
    recorder.stdout.readline()
    os.kill(child_of(recorder.pid), signal.SIGKILL)
    while "takes samples was killed" not in (line := recorder.stderr.readline()):
        assert line
    recorder.stdin.close()
    assert recorder.wait(PATIENCE_S) == 7


@pytest.mark.parametrize("script, expected", [
    ("exit 3", 3),
    ("sleep 0.1; kill -STOP $PPID; exit 6", 6),
    ("kill -USR2 $$", 128 + signal.SIGUSR2),
    ("kill -USR1 $PPID; kill -TERM $PPID; exit 4", 4),
    pytest.param("for i in $(seq 600); do (true &); done; exit 5", 5, marks=pytest.mark.heavy)])
def test_the_parent_passes_the_status_on(tickscope, script, expected):
    recorder, _ = tickscope.start_recording(*NO_ACCESS, "--", "sh", "-c", script)
    assert recorder.wait(PATIENCE_S) == expected


def test_the_title_inherits_what_it_would_without_the_parent(tickscope):
    command = ("sh", "-c", "grep -E '^(Sig[BI]|NSpgid|NSsid|Cpus_allowed:)' /proc/self/status; "
                           "ls /proc/self/fd; ulimit -n")
    plain = tickscope.spawn(*command).stdout.read()
    assert "SigBlk" in plain and tickscope.record(*NO_ACCESS, "--", *command).run.stdout == plain

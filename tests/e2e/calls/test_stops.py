"""Stopping a title's threads, to put hooks in or take them out, leaves their system calls whole."""

import contextlib
import ctypes
import os
import select
import signal
import time
from pathlib import Path

import pytest

from harness import PATIENCE_S, TOOL, need_access, wait_until

TRANSFERS = ["write", "terminal", "writev", "send", "sendmsg", "sendfile", "recv", "recvmsg"]
TIMEOUTS = ["SO_RCVTIMEO", "epoll_wait", "bare_epoll_wait", "epoll_pwait2", "sigtimedwait",
            "semtimedop", "io_getevents"]
WAIT_S = 2  # as in long_waits.c
SUMMARY = ("--type", "summary")
KINDS = [SUMMARY, ("--track", "main"), ("--memory",), ("--type", "instructions", "--function",
                                                       "main")]
SYS_IO_URING_SETUP = 425


def start(tickscope, *arguments):
    return tickscope.spawn(TOOL, "record", "--scope", "tree", "--access", "none", "-o",
                           tickscope.new_path(), *arguments)


def start_title(tickscope, build, *calls, **options):
    title = tickscope.spawn(build("long_waits.c"), *calls, **options)
    assert title.stdout.readline() == "ready\n"
    return title


def check(title, calls):
    """A timeout that started again at the stop would end a whole second late."""
    rows = [title.stdout.readline().split() for _ in calls]
    assert {name: verdict for name, verdict, _ in rows} == dict.fromkeys(calls, "right")
    assert not [(name, seconds) for name, _, seconds in rows if name not in TRANSFERS
                and not WAIT_S - 0.02 <= float(seconds) < WAIT_S + 0.9]


def check_attaches(tickscope, build, trials):
    """Each trial is a kind of capture and the calls of its title. They run side by side."""
    build("long_waits.c")
    titles = [start_title(tickscope, build, *calls) for _, calls in trials]
    time.sleep(WAIT_S / 2)
    recorders = [start(tickscope, *kind, "--timeout" if "--function" in kind else "--duration",
                       "50ms", "--pid", title.pid) for title, (kind, _) in zip(titles, trials)]
    for title, recorder, (kind, calls) in zip(titles, recorders, trials):
        check(title, calls)
        status = 124 if "--function" in kind else 0
        assert recorder.wait(PATIENCE_S) == status, recorder.stderr.read()


def test_every_kind_of_attach_leaves_transfers_whole_and_timeouts_on_time(tickscope, build):
    check_attaches(tickscope, build, [(kind, TRANSFERS + TIMEOUTS) for kind in KINDS])


def test_a_title_whose_only_thread_is_blocked_lends_it_unharmed(tickscope, build):
    calls = ["write", "recvmsg", "epoll_wait", "sigtimedwait", "SO_RCVTIMEO"]
    check_attaches(tickscope, build, [(SUMMARY, [call]) for call in calls])


@pytest.mark.parametrize("call", ["write", "recv", "sigtimedwait"])
def test_a_call_that_was_cut_short_can_be_unwound_and_cancelled(tickscope, build, call):
    need_access("perf")
    title = tickscope.spawn(build("cancelled_wait.cpp"), call)
    assert title.stdout.readline() == "ready\n"
    statuses = list(Path(f"/proc/{title.pid}/task").glob("*/status"))
    wait_until(lambda: all("(sleeping)" in status.read_text() for status in statuses), "the wait")
    tickscope.record("--access", "none", *SUMMARY, "--duration", "1ms", "--pid", title.pid)
    capture = tickscope.record("--access", "perf", "--duration", "300ms", "--pid", title.pid)
    functions = set(capture.column("""SELECT function FROM thread_states
                                      JOIN stack_frames USING (stack_id) WHERE tid != pid"""))
    assert "wait_under_lock" in functions and not {name for name in functions if "getppid" in name}
    assert title.communicate("", PATIENCE_S)[0] == "released\n"


def test_a_wait_for_io_uring_ends_on_time(tickscope, build):
    ring = ctypes.CDLL(None).syscall(SYS_IO_URING_SETUP, 1, ctypes.create_string_buffer(120))
    if ring < 0:
        pytest.skip("this machine forbids io_uring")
    os.close(ring)
    check_attaches(tickscope, build, [(SUMMARY, ["io_uring_enter"])])


def test_python_writes_a_whole_megabyte_to_a_slow_pipe(tickscope):
    title = tickscope.spawn("/usr/bin/python3", "-uc", "import sys; sys.stdout.write('x' * 10**6)")
    wait_until(lambda: "pipe_write" in open(f"/proc/{title.pid}/wchan").read(), "a full pipe")
    tickscope.record("--access", "none", "--memory", "--duration", "1ms", "--pid", title.pid)
    assert len(title.communicate("", PATIENCE_S)[0]) == 10**6


def test_the_traced_threads_calls_survive_ignored_signals_and_the_traces_end(tickscope, build):
    calls = ["write", "recv", "epoll_wait", "sigtimedwait", "SO_RCVTIMEO"]
    titles = [start_title(tickscope, build, call, env=os.environ | {"WAIT": "1"}) for call in calls]
    recorders = [start(tickscope, "--type", "instructions", "--function", "time_call", "--pid",
                       title.pid) for title in titles]
    for recorder in recorders:
        assert any("listening" in line for line in recorder.stderr)
    for title in titles:
        print(file=title.stdin, flush=True)
    time.sleep(WAIT_S / 2)
    for title in titles:
        title.send_signal(signal.SIGWINCH)
    time.sleep(WAIT_S / 8)
    for recorder in recorders:
        recorder.send_signal(signal.SIGINT)
    for title, call in zip(titles, calls):
        check(title, [call])


@pytest.mark.heavy
@pytest.mark.parametrize("obstacle, calls", [
    ("hold_loader", ["write"]), ("hold_loader", ["recv"]), ("hold_loader", ["epoll_wait"]),
    ("hold_loader", ["nanosleep"]), ("hold_loader", ["poll"]), ("vfork", TRANSFERS + TIMEOUTS)])
def test_a_recorder_that_is_killed_while_it_holds_threads_cuts_no_call(tickscope, build, obstacle,
                                                                       calls):
    """The first obstacle keeps a borrowed thread in dlopen; the second keeps all threads held."""
    title = start_title(tickscope, build, *calls, env=os.environ | {"OBSTACLE": obstacle})
    assert title.stdout.readline() == "in the way\n"
    time.sleep(WAIT_S / 2)
    if calls == ["poll"]:  # it goes on as restart_syscall
        title.send_signal(signal.SIGSTOP)
        os.waitpid(title.pid, os.WUNTRACED)
        title.send_signal(signal.SIGCONT)
    recorder = start(tickscope, *SUMMARY, "--pid", title.pid)
    threads = Path(f"/proc/{title.pid}/task")

    def is_held_up():
        if obstacle == "hold_loader":
            return "futex" in Path(f"/proc/{title.pid}/wchan").read_text()
        with contextlib.suppress(OSError):
            return sum("tracing stop" in status.read_text()
                       for status in threads.glob("*/status")) == len(calls)

    wait_until(lambda: is_held_up() or select.select([title.stdout], [], [], 0)[0], "the stop")
    recorder.kill()
    recorder.wait()
    print(file=title.stdin, flush=True)
    check(title, calls)

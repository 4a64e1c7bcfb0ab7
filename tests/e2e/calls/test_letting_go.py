"""A title is not held up by a stopped recorder, killed by its own late seccomp filter, robbed of
its privileges, or left with the memory of past traces."""

import contextlib
import ctypes
import os
import re
import select
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

import harness
from harness import PATIENCE_S, TOOL, Capture, need_root, wait_until
from hook_tools import calls_of, changed_files, plain_output, tell

SUMMARY = ("--type", "summary", "--access", "none")
TRACE = ("--type", "instructions", "--access", "none", "--function", "traced")
# Far more than the second that it takes, and less than the gate's own limit of ten.
LETTING_GO_S = 8
NOBODY = 65534
PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4206, 0x4207
WAIT_ALL = 0x40000000


@pytest.fixture
def program(build):
    return build("hard_to_hold.c")


@pytest.fixture
def title(tickscope, program):
    process = tickscope.spawn(program)
    tell(process, "work 1")
    return process


def listen(tickscope, title):
    path = tickscope.new_path()
    recorder = tickscope.spawn(TOOL, "record", "--scope", "tree", "-o", path, *TRACE, "--pid",
                               title.pid)
    assert any("listening" in line for line in recorder.stderr)
    return recorder, Capture(tickscope, path)


def status(pid, key):
    return re.search(rf"{key}:\s*(\w+)", Path(f"/proc/{pid}/status").read_text())[1]


def child_of(pid):
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())


def stop(recorder):
    recorder.send_signal(signal.SIGSTOP)
    os.waitpid(recorder.pid, os.WUNTRACED)


@contextlib.contextmanager
def frozen(recorder):
    """As by a debugger, which no signal undoes."""
    ptrace = ctypes.CDLL(None).ptrace
    tids = [int(task.name) for task in Path(f"/proc/{recorder.pid}/task").iterdir()]
    held = [tid for tid in tids if ptrace(PTRACE_SEIZE, tid, None, None) == 0]
    try:
        for tid in held:
            ptrace(PTRACE_INTERRUPT, tid, None, None)
            os.waitpid(tid, WAIT_ALL)
        yield
    finally:
        for tid in held:
            ptrace(PTRACE_DETACH, tid, None, None)


def answer_soon(title, command):
    print(command, file=title.stdin, flush=True)
    assert select.select([title.stdout], [], [], LETTING_GO_S)[0], "the title is held up"
    return title.stdout.readline()


def resume(recorder):
    wait_until(lambda: status(recorder.pid, "State") == "T", "the recorder to be stopped still")
    recorder.send_signal(signal.SIGCONT)


def finish(recorder):
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait(PATIENCE_S) == 0, recorder.stderr.read()


def warnings(capture):
    return " ".join(capture.column("SELECT value FROM metadata WHERE key = 'warning'"))


def loss_sources(capture):
    return set(capture.column("SELECT source FROM losses"))


def test_a_stopped_recorder_ends_the_trace_and_counts_the_loss(tickscope, title):
    recorder, capture = listen(tickscope, title)
    assert tell(title, "traced spin") == "spinning\n"
    stop(recorder)
    # Told sooner, the function could return before the recorder has seen that it was stopped.
    wait_until(lambda: status(title.pid, "TracerPid") == "0", "the title's release", LETTING_GO_S)
    assert answer_soon(title, "work 2") == "0\n" and title.stdout.readline() == "4\n"
    resume(recorder)
    assert recorder.wait(PATIENCE_S) == 0
    assert "the recorder was stopped" in warnings(capture)
    assert loss_sources(capture) == {"instructions"}


def test_a_stopped_recorder_holds_no_thread_at_the_gate(tickscope, title):
    recorder, capture = tickscope.start_recording(*SUMMARY, "--pid", title.pid)
    stop(recorder)
    assert answer_soon(title, "load libm.so.6") == "0\n"
    wait_until(lambda: status(recorder.pid, "State") == "T", "the recorder to be stopped still")
    assert answer_soon(title, "load libz.so.1") == "0\n"
    resume(recorder)
    finish(recorder)
    assert "the recorder was stopped" in warnings(capture) and "hooks" in loss_sources(capture)


@pytest.mark.parametrize("errand", ["load", "exec"])
def test_a_frozen_recorder_holds_a_thread_at_the_gate_once_and_briefly(tickscope, program, title,
                                                                       errand):
    recorder, capture = tickscope.start_recording(*SUMMARY, "--pid", title.pid)
    with frozen(recorder):
        if errand == "exec":
            assert answer_soon(title, f"exec {program}") == f"{os.geteuid()}\n"
        else:
            switches = int(status(title.pid, "voluntary_ctxt_switches"))
            for name in ("libm.so.6", "libz.so.1"):
                assert answer_soon(title, f"load {name}") == "0\n"
            # It naps for 20 ms at a time, so this is two seconds however busy the machine is.
            assert int(status(title.pid, "voluntary_ctxt_switches")) - switches < 100
    finish(recorder)
    assert "the recorder was frozen" in warnings(capture) and "hooks" in loss_sources(capture)


def test_a_stopped_recorder_lets_a_launcher_go_on(tickscope, program):
    launcher = 'read go; /bin/echo forked; read go; "$0" "work 1"; true'
    recorder, capture = tickscope.start_recording(*SUMMARY, "--title=hard_to_hold", "--", "sh",
                                                  "-c", launcher, program)
    stop(recorder)
    assert answer_soon(recorder, "go") == "forked\n"
    # Started sooner, the title could be hooked before the recorder has seen that it was stopped.
    wait_until(lambda: status(child_of(recorder.pid), "TracerPid") == "0", "the launcher's release",
               LETTING_GO_S)
    assert answer_soon(recorder, "go") == "2\n"
    resume(recorder)
    title_pid = child_of(child_of(recorder.pid))
    wait_until(lambda: "hard_to_hold" in changed_files(title_pid), "the hooks")
    recorder.communicate("work 1\n", PATIENCE_S)
    assert calls_of(capture)["work"] == 1 and "hooks" in loss_sources(capture)


@pytest.mark.parametrize("way", ["prctl", "seccomp"])
def test_a_late_filter_does_not_kill_at_dlopen_or_exec(tickscope, program, way):
    commands = (f"fork sandbox {way};load libm.so.6", "load libz.so.1", f"sandbox {way}",
                "load libm.so.6", f"exec {program}")
    capture = tickscope.record(*SUMMARY, "--", program, *commands, input="")
    assert capture.run.stdout == plain_output(program, *commands)
    assert "seccomp filter" in warnings(capture) and "hooks" in loss_sources(capture)


@pytest.mark.parametrize("kind", [SUMMARY, ("--memory",)], ids=["summary", "memory"])
def test_a_fork_may_install_a_filter_without_libc(tickscope, program, kind):
    commands = ("fork sandbox instruction;load libm.so.6",
                "fork sandbox instruction;exec /bin/true")
    capture = tickscope.record(*kind, "--", program, *commands, input="")
    assert capture.run.stdout == plain_output(program, *commands) == "0\n0\n"


def test_a_late_filter_does_not_kill_at_unhooking_or_a_second_attach(tickscope, title):
    recorder, _ = tickscope.start_recording(*SUMMARY, "--pid", title.pid)
    assert tell(title, "sandbox prctl") == "0\n"
    print("doze 1000", file=title.stdin, flush=True)
    wait_until(lambda: "poll" in Path(f"/proc/{title.pid}/wchan").read_text(), "the wait")
    finish(recorder)
    assert title.stdout.readline() == "0\n" and not changed_files(title.pid)
    tickscope.record(*SUMMARY, "--pid", title.pid, status=125)
    assert tell(title, "work 2") == "4\n"


@pytest.mark.parametrize("commands, status, words", [
    (("sandbox prctl", "traced work 1"), 124, "seccomp filter"),
    (("traced sandbox prctl;work 1",), 0, "the thread installed a seccomp filter"),
    (("traced thread sandbox seccomp;work 1",), 0, "")])
def test_a_late_filter_does_not_kill_a_traced_thread(tickscope, program, commands, status, words):
    capture = tickscope.record(*TRACE, "--", program, *commands, input="", status=status)
    assert capture.run.stdout == plain_output(program, *commands)
    assert words in capture.run.stderr


def test_traces_take_little_address_space_and_leave_none_behind(tickscope, title):
    before_kb = int(status(title.pid, "VmSize"))
    for _ in range(3):
        recorder, _ = listen(tickscope, title)
        assert int(status(title.pid, "VmPeak")) - before_kb < 128 * 1024
        assert tell(title, "traced work 2") == "4\n"
        assert recorder.wait(PATIENCE_S) == 0
    assert int(status(title.pid, "VmSize")) - before_kb < 1024


def test_locking_all_memory_during_a_trace_takes_little(tickscope, title):
    need_root("to lock memory without limit")
    recorder, _ = listen(tickscope, title)
    assert tell(title, "traced lock") == "0\n"
    assert recorder.wait(PATIENCE_S) == 0
    assert int(status(title.pid, "VmHWM")) < 70 * 1024
    assert int(status(title.pid, "VmRSS")) < 8 * 1024


def test_a_fiber_with_its_stack_in_a_callers_frame_is_part_of_the_call(tickscope, program):
    capture = tickscope.record(*TRACE, "--", program, "traced fiber", input="")
    functions = capture.column("SELECT function FROM instructions")
    assert "on_fiber" in functions and functions[-1] == "traced"


@pytest.fixture
def public(program):
    """A folder that another user can use, with an install, `plain` and a setuid copy `mighty`."""
    need_root("to make a setuid program, and to act as another user")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if os.statvfs(folder).f_flag & os.ST_NOSUID or status(os.getpid(), "NoNewPrivs") == "1":
            pytest.skip("setuid programs do not work here")
        for part in ("bin", "libexec"):
            shutil.copytree(harness.PREFIX / part, folder / part)
        for copy in ("plain", "mighty"):
            shutil.copy(program, folder / copy)
        os.chown(folder / "mighty", NOBODY - 1, NOBODY)
        (folder / "mighty").chmod(0o4755)
        os.chown(folder, NOBODY, NOBODY)
        yield folder


def test_a_setuid_program_keeps_its_privileges(public):
    def record(*arguments):
        return subprocess.run(["bin/tickscope", "record", "--scope", "tree", *SUMMARY, *arguments],
                              cwd=public, user=NOBODY, group=NOBODY, input="", text=True,
                              capture_output=True, timeout=PATIENCE_S)

    owner = f"{NOBODY - 1}\n"
    assert record("-o", "1.tks", "--", "./plain", "exec ./mighty").stdout == owner
    launched = record("-o", "2.tks", "--title=plain", "--", "sh", "-c", "./mighty user; ./plain")
    assert launched.stdout == owner
    refused = record("-o", "3.tks", "--", "./mighty", "user")
    assert "setuid" in refused.stderr and refused.stdout == ""


@pytest.fixture
def title_without_main(title):
    print("end-main", file=title.stdin, flush=True)
    wait_until(lambda: status(title.pid, "State") == "Z", "the main thread to exit")
    return title


def test_a_summary_joins_a_title_whose_main_thread_has_exited(tickscope, title_without_main):
    recorder, capture = tickscope.start_recording(*SUMMARY, "--pid", title_without_main.pid)
    assert tell(title_without_main, "work 2") == "4\n"
    finish(recorder)
    assert calls_of(capture)["work"] == 1


def test_a_trace_joins_a_title_whose_main_thread_has_exited(tickscope, title_without_main):
    recorder, capture = listen(tickscope, title_without_main)
    assert tell(title_without_main, "traced work 2") == "4\n"
    assert recorder.wait(PATIENCE_S) == 0, recorder.stderr.read()
    assert "work" in capture.column("SELECT function FROM instructions")


def test_memory_joins_a_title_whose_main_thread_has_exited(tickscope, title_without_main):
    recorder, capture = tickscope.start_recording("--memory", "--access", "none", "--pid",
                                                  title_without_main.pid)
    assert tell(title_without_main, "load libm.so.6") == "0\n"
    finish(recorder)
    assert capture.value("SELECT count(*) FROM allocations") > 0

"""Each real program, under each kind of capture and by each way in, against its plain run."""

import contextlib
import ctypes
import functools
import os
import shlex
import signal
from pathlib import Path

import harness
import pytest
from harness import PATIENCE_S, Capture, wait_until
from real_programs import PROGRAMS
from real_runs import attach, finish, plain_result, start
from viewer_client import Viewer

KINDS = ("timing", "unprivileged", "timing-with-all", "summary", "callgraph", "instructions")
PR_SET_CHILD_SUBREAPER = 36


def options_of(kind, program):
    patiently = ("--function", program.function, "--timeout", f"{PATIENCE_S}s")
    return {
        "timing": (),
        "unprivileged": ("--access", "none"),
        "timing-with-all": ("--memory", "--file-io", "--track", program.function,
                            *program.timing_options),
        "summary": ("--type", "summary", *program.summary_options),
        "callgraph": patiently,
        "instructions": ("--type", "instructions", *patiently),
    }[kind]


def check_capture(capture, kind, program):
    """The capture has what its kind promises, so the title was not simply left alone."""
    name = program.function
    if kind in ("timing", "unprivileged"):
        assert capture.value("SELECT count(*) FROM thread_states WHERE state = 'running'") > 0
    elif kind == "instructions":
        assert name in [row["function"] for row in capture.report("trace-functions")]
    else:
        source = "count(*) FROM calls" if kind == "timing-with-all" else \
            "sum(calls) FROM function_stats"
        count = capture.value(f"SELECT {source} WHERE function = '{name}'")
        assert count and count == (1 if kind == "callgraph" else program.call_count or count)
    if kind == "timing-with-all":
        assert capture.value("SELECT count(*) FROM allocations") > 0


@pytest.fixture(params=PROGRAMS)
def name(request):
    return request.param


@pytest.fixture(params=KINDS)
def kind(request):
    if request.param.startswith("timing"):
        harness.need_access("bpf" if request.param == "timing-with-all" else "perf")
    return request.param


@pytest.fixture
def program(tickscope, name):
    return PROGRAMS[name](tickscope)


def test_by_launch(tickscope, name, kind, program):
    capture = Capture(tickscope, tickscope.new_path())
    recorder = start(tickscope, program, harness.TOOL, "record", "--scope", "tree", "--quiet",
                     "-o", capture.path, *options_of(kind, program), "--")
    assert finish(tickscope, program, recorder) == plain_result(name)
    check_capture(capture, kind, program)


def test_by_attach(tickscope, name, kind, program):
    title = start(tickscope, program)
    recorder, capture = attach(tickscope, title, *options_of(kind, program))
    assert finish(tickscope, program, title) == plain_result(name)
    assert recorder.wait(PATIENCE_S) == 0, recorder.stderr.read()
    check_capture(capture, kind, program)


def test_after_an_attach_of_each_kind(tickscope, name, program):
    title = start(tickscope, program)
    for kind in KINDS:
        options = [word for word in options_of(kind, program) if word != "--file-io"]
        recorder, _ = attach(tickscope, title, *options)
        recorder.control.close()
        recorder.wait(PATIENCE_S)
    assert finish(tickscope, program, title) == plain_result(name)


def as_form(options):
    """Home takes the options of `record` by name: 1 for a flag, and a line for each value."""
    form = {}
    for word in options:
        if word.startswith("--"):
            values = form.setdefault(word[2:], [])
        else:
            values.append(word)
    return {name: "\n".join(values or "1") for name, values in form.items()}


def end(pidfd):
    with contextlib.suppress(ProcessLookupError):
        signal.pidfd_send_signal(pidfd, signal.SIGKILL)
    os.close(pidfd)


def test_from_home(request, tickscope, build, name, kind, program):
    # The title is no child of the viewer, so this process inherits it and gets its status.
    assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    # Home has no choice of access, and takes all that the kernel gives.
    prefix = (build("without_perf.c"),) if kind == "unprivileged" else ()
    viewer = Viewer(tickscope, "--no-browser", prefix=prefix, env=os.environ | {
        "TICKSCOPE_SCOPE": "tree", "XDG_CONFIG_HOME": str(tickscope.folder)})
    answer = viewer.order("launch", program=program.command[0], directory=tickscope.folder,
                          arguments=shlex.join(map(str, program.command[1:])),
                          environment="\n".join(map("=".join, program.variables.items())))
    assert answer.status == 200, answer.text
    (state,) = viewer.home("state")
    request.addfinalizer(functools.partial(end, os.pidfd_open(state["pid"])))
    wait_until(program.is_ready, "the program to wait")

    form = {} if prefix else as_form(options_of(kind, program))
    if tracked := form.pop("track", None):
        executable = Path(f"/proc/{state['pid']}/exe").resolve().name
        viewer.table(f"api/lists/add?executable={executable}&list=tracked", tracked)
        form["saved-lists"] = 1
    answer = viewer.order("start", **form)
    assert answer.status == 200, answer.text
    viewer.await_state(phase="listening" if "function" in form else "recording")

    answers = program.release()
    status = os.waitstatus_to_exitcode(os.waitpid(state["pid"], 0)[1])
    assert (status, Path(state["log"]).read_text().splitlines(), answers) == plain_result(name)
    state = viewer.await_state(phase="idle")
    assert not state["failed"], state["complaints"]
    (taken,) = tickscope.folder.glob("*.tks")
    check_capture(Capture(tickscope, taken), kind, program)

"""Runs a real program, plainly or under a recorder, and collects all that it gives."""

import functools
import os
import socket
import subprocess
import tempfile
from pathlib import Path

import harness
from harness import PATIENCE_S, Capture, wait_until
from real_programs import PROGRAMS


def start(tickscope, program, *prefix):
    """Starts the program, and waits until it waits. Its output goes to the file "output"."""
    path = tickscope.folder / "output"
    with open(path, "w") as output:
        process = tickscope.spawn(*prefix, *program.command, stdin=subprocess.DEVNULL,
                                  stdout=output, stderr=output, env=os.environ | program.variables)
    wait_until(lambda: process.poll() is not None or program.is_ready(), "the program to wait")
    assert process.poll() is None, f"it ended with {process.returncode}: {path.read_text()}"
    return process


def finish(tickscope, program, process):
    """Releases the program. Returns its status, its lines of output and its other answers."""
    answers = program.release()
    status = process.wait(PATIENCE_S)
    lines = (tickscope.folder / "output").read_text().splitlines()
    return status, [line for line in lines if not line.startswith("tickscope: ")], answers


@functools.cache
def plain_result(name):
    with tempfile.TemporaryDirectory() as folder:
        tickscope = harness.Tickscope(Path(folder))
        try:
            program = PROGRAMS[name](tickscope)
            result = finish(tickscope, program, start(tickscope, program))
        finally:
            tickscope.end_children()
    assert result[0] == program.status and (result[1] or result[2]), result
    return result


def attach(tickscope, title, *options):
    """Returns the recorder and its capture, once all that the options need is in the title."""
    capture = Capture(tickscope, tickscope.new_path())
    control, recorder_end = socket.socketpair()
    with recorder_end:
        recorder = tickscope.spawn(harness.TOOL, "record", "--scope", "tree", "-o", capture.path,
                                   "--pid", title.pid, "--control-fd", recorder_end.fileno(),
                                   *options, pass_fds=[recorder_end.fileno()])
    assert control.recv(1) == b"R", recorder.stderr.read()
    recorder.control = control  # the capture ends when this is closed
    return recorder, capture

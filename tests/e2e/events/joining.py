"""Drives a title of event_cases.c, and the recorders that it joins."""

import signal
from pathlib import Path

from harness import wait_until

KEPT = "SELECT count(*) FROM events"
LOST = "SELECT coalesce(sum(count), 0) FROM losses WHERE source = 'events'"
QUIET = ("--sample-rate", "0", "--no-switch-stacks")
AS_NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")


def with_own_folder(setup="true"):
    """A prefix that gives a command a /dev/shm and a network of its own, as in a container."""
    return ("unshare", "--mount", "--net", "sh", "-c",
            f'mount -t tmpfs none /dev/shm && cd /dev/shm && {setup} && exec "$@"', "sh")


def ask(process, request):
    """Has the title report that many pairs of events. Returns whether it is being captured."""
    print(request, file=process.stdin, flush=True)
    return process.stdout.readline() == "1\n"


def start_title(tickscope, *command):
    title = tickscope.spawn(*command)
    assert title.stdout.readline() == "ready\n"
    assert not ask(title, 1)
    return title


def attach(tickscope, title, *options):
    recorder, capture = tickscope.start_recording(*QUIET, *options, "--pid", title.pid)
    wait_until(lambda: ask(title, 0), "the title to join")
    return recorder, capture


def stop(recorder):
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait() == 0


def pause(recorder):
    recorder.send_signal(signal.SIGSTOP)
    status = Path(f"/proc/{recorder.pid}/status")
    wait_until(lambda: "(stopped)" in status.read_text(), "the recorder to stop")

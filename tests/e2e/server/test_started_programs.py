"""What a program inherits when Tickscope starts it: streams, signals and descriptors."""

import json
import os
import signal
import stat
from pathlib import Path

import pytest
from harness import TOOL, wait_until
from viewer_client import Viewer

# As under nohup, in a script's background job, with a descriptor of the shell's and no stdin.
ODD_SHELL = ("sh", "-c", 'trap "" HUP INT QUIT USR1; exec "$@" 7</dev/null <&-', "sh")


def launch(viewer, **options):
    answer = viewer.order("launch", **options)
    assert answer.status == 200, answer.text
    return json.loads(answer.text)["rows"][0]


def descriptors(pid):
    return {int(link.name): os.readlink(link) for link in Path(f"/proc/{pid}/fd").iterdir()}


def test_a_title_from_home_has_three_streams_and_default_signals(tickscope):
    viewer = Viewer(tickscope, "--no-browser", prefix=ODD_SHELL)
    state = launch(viewer, program="sleep", arguments="600")
    try:
        proc = Path(f"/proc/{state['pid']}")
        wait_until(lambda: "nanosleep" in (proc / "wchan").read_text(), "the title to sleep")
        assert descriptors(state["pid"]) == {0: "/dev/null", 1: state["log"], 2: state["log"]}
        status = dict(line.split(":\t") for line in (proc / "status").read_text().splitlines())
        assert int(status["SigIgn"], 16) == int(status["SigBlk"], 16) == 0
    finally:
        os.kill(state["pid"], signal.SIGKILL)


def test_a_title_from_home_prints_to_its_log_after_the_viewer_has_gone(tickscope):
    viewer = Viewer(tickscope, "--no-browser", umask=0)
    os.mkfifo(tickscope.folder / "gate")
    script = r'printf "\033[31mred\033[0m \377\n"; echo error >&2; cat gate; echo late; : >done'
    launch(viewer, program="sh", arguments=f"-c '{script}'")
    with open(tickscope.folder / "gate", "w"):
        assert [row["line"] for row in viewer.home("log")] == ["red \ufffd", "error"]
        viewer.process.kill()
        viewer.process.communicate()  # returns only if the title holds neither pipe
    wait_until((tickscope.folder / "done").exists, "the title to finish")
    (log,) = tickscope.folder.glob("sh-*.log")
    assert log.read_bytes().endswith(b"\nerror\nlate\n")
    assert stat.S_IMODE(log.stat().st_mode) == 0o600


def test_home_shows_the_end_of_a_long_log_in_whole_lines(tickscope):
    viewer = Viewer(tickscope, "--no-browser")
    launch(viewer, program="seq", arguments="100000")
    viewer.await_state(running=False)
    numbers = [int(row["line"]) for row in viewer.home("log")]
    assert 1000 < len(numbers) < 100000 and numbers == list(range(numbers[0], 100001))


def test_node_from_home_writes_a_perf_map_that_is_removed(tickscope):
    viewer = Viewer(tickscope, "--no-browser")
    state = launch(viewer, program="node",
                   arguments="""-p 'fs.existsSync(`/tmp/perf-${process.pid}.map`) + ""'""")
    viewer.await_state(running=False)
    assert [row["line"] for row in viewer.home("log")] == ["true"]
    assert not Path(f"/tmp/perf-{state['pid']}.map").exists()


def test_a_failed_launch_leaves_no_log(tickscope):
    assert Viewer(tickscope, "--no-browser").order("launch", program="/no/such").status == 400
    assert list(tickscope.folder.iterdir()) == []


def test_the_viewer_that_record_opens_has_a_stderr(tickscope):
    quiet = {name: value for name, value in os.environ.items()
             if name not in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")}
    recorder = tickscope.spawn(TOOL, "record", "--scope", "tree", "--open", "--", "true", env=quiet)
    next(line for line in recorder.stderr if line.startswith("http://"))
    (viewer,) = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text().split()
    try:
        assert descriptors(viewer)[2] == descriptors(recorder.pid)[2]
    finally:
        os.kill(int(viewer), signal.SIGKILL)


@pytest.mark.parametrize("closed", ["2>&-", "<&- >&- 2>&-"])
def test_the_helper_has_three_streams_although_record_has_not(tickscope, closed):
    sudo = tickscope.folder / "sudo"
    sudo.write_text('#!/bin/sh\n'
                    'for fd in 0 1 2; do [ -e /proc/$$/fd/$fd ] || exit; done; : >open\n')
    sudo.chmod(0o755)
    as_user = ("unshare", "--user", "--map-user=1000", "--map-group=1000")
    tickscope.record("--elevate", "--", "true", status=125,
                     prefix=(*as_user, "sh", "-c", f'exec "$@" {closed}', "sh"),
                     env=os.environ | {"PATH": f"{tickscope.folder}:{os.environ['PATH']}"})
    assert (tickscope.folder / "open").exists()

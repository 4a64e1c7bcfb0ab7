"""Which of several recorders gets a title's events, and which titles a recorder hears."""

import os
import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import OWN_PID_NAMESPACE, PREFIX, Capture, need_root, wait_until
from joining import AS_NOBODY, KEPT, QUIET, ask, attach, pause, start_title, stop, with_own_folder
from viewer_client import Viewer

UNMATCHED = "SELECT coalesce(sum(count), 0) FROM losses WHERE source = 'unmatched end'"


def child_of(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    return int(wait_until(children.read_text, "a child"))


class Machine:
    """Namespaces in which a recorder of the whole machine sees only the test's processes."""

    def __init__(self, tickscope, setup="true"):
        need_root("for namespaces")
        self.tickscope = tickscope
        holder = tickscope.spawn(*OWN_PID_NAMESPACE, "--ipc", *with_own_folder(setup), "cat")
        print(file=holder.stdin, flush=True)
        holder.stdout.readline()
        self.prefix = ("nsenter", "--target", child_of(holder), "--pid", "--mount", "--net",
                       "--ipc")

    def start_title(self, *command):
        title = start_title(self.tickscope, *self.prefix, *command)
        status = Path(f"/proc/{child_of(title)}/status").read_text()
        title.own_pid = status.split("NSpid:")[1].splitlines()[0].split()[-1]
        return title

    def record(self, *arguments):
        return self.tickscope.start_recording(*QUIET, *arguments, prefix=self.prefix)

    def record_neighbours(self):
        return self.record("--scope=machine", "--kill", "--", "cat")

    @staticmethod
    def stop(recorder):
        os.kill(child_of(recorder), signal.SIGINT)
        assert recorder.wait() == 0


@pytest.fixture
def machine(tickscope):
    return Machine(tickscope)


@pytest.mark.parametrize("is_stopped", [False, True])
def test_a_recorder_takes_its_title_from_one_of_the_whole_machine(machine, event_cases, is_stopped):
    title = machine.start_title(event_cases, "obey")
    bystander, bystanders = machine.record_neighbours()
    wait_until(lambda: ask(title, 0), "the title to join")
    ask(title, 1)
    wait_until(lambda: bystanders.value(KEPT) == 2, "the first events")
    if is_stopped:
        os.kill(child_of(bystander), signal.SIGSTOP)
    recorder, capture = machine.record("--pid", title.own_pid)
    ask(title, 3)
    machine.stop(recorder)
    assert capture.value(KEPT) == 6 and "another recorder" not in recorder.stderr.read()
    if not is_stopped:
        wait_until(lambda: ask(title, 0), "the title to go back")
        ask(title, 5)
        machine.stop(bystander)
        assert bystanders.value(KEPT) == 12


def test_descendants_go_to_the_recorder_of_their_tree(machine, event_cases):
    bystander, bystanders = machine.record_neighbours()
    recorder, capture = machine.record(
        "--", "sh", "-c", f"for i in 1 2 3 4 5 6 7 8; do env -i {event_cases} count one 1; done; "
        f"env -i {event_cases} obey")
    assert recorder.stdout.readline() == "ready\n"
    wait_until(lambda: ask(recorder, 0), "the title to join")
    ask(recorder, 3)
    recorder.communicate("")
    machine.stop(bystander)
    assert capture.value(f"{KEPT} WHERE name != 'one'") == 6
    assert bystanders.value(f"{KEPT} WHERE name != 'one'") == 0


def test_a_title_may_capture_itself_under_a_recorder_of_the_whole_machine(machine):
    bystander, _ = machine.record_neighbours()
    title = machine.tickscope.spawn(*machine.prefix, "/usr/bin/python3", "-c", f"""if True:
        import ctypes, os, time
        os.chdir("{machine.tickscope.folder}")
        runtime = ctypes.CDLL("{PREFIX}/lib/libtickscope.so.1")
        while not runtime.tickscope_capture_state():
            time.sleep(0.01)
        print(runtime.tickscope_begin_capture(1, None))
        runtime.tickscope_marker(0, b"own")
        print(runtime.tickscope_end_capture(0))""")
    assert title.communicate()[0] == "0\n0\n"
    machine.stop(bystander)
    (path,) = machine.tickscope.folder.glob("python*.tks")
    assert Capture(machine.tickscope, path).column("SELECT name FROM markers") == ["own"]


def test_a_capture_takes_its_title_from_home(tickscope, event_cases):
    viewer = Viewer(tickscope, "--no-browser", env=os.environ | {"TICKSCOPE_SCOPE": "tree"})
    title = start_title(tickscope, event_cases, "obey")
    assert viewer.order("attach", pid=title.pid).status == 200
    wait_until(lambda: ask(title, 0), "the title to join the monitor")
    recorder, capture = attach(tickscope, title)
    ask(title, 3)
    stop(recorder)
    assert capture.value(KEPT) == 6
    wait_until(lambda: ask(title, 0), "the title to go back to the monitor")


def test_root_takes_another_users_events_only_from_its_own_tree(machine, public_title):
    title = machine.start_title(*AS_NOBODY, *public_title)
    bystander, bystanders = machine.record_neighbours()
    ask(title, 1)
    machine.stop(bystander)
    recorder, capture = machine.record("--pid", title.own_pid)
    ask(title, 3)
    machine.stop(recorder)
    assert (bystanders.value(KEPT), capture.value(KEPT)) == (0, 6)


@pytest.mark.parametrize("uid, is_heard", [(65533, True), (65534, False)])
def test_a_users_recorder_hears_no_other_user(machine, tickscope, uid, is_heard):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        shutil.copytree(PREFIX / "bin", Path(folder, "bin"))
        recorder = tickscope.spawn(
            *machine.prefix, "setpriv", "--reuid=65533", "--regid=65533", "--clear-groups",
            f"{folder}/bin/tickscope", "record", "--scope=machine", "--access=none", "-o",
            f"{folder}/a.tks", "--", "sh", "-c", "echo $TICKSCOPE_RECORDER; cat")
        token = recorder.stdout.readline().strip()
        caller = tickscope.spawn(*machine.prefix, "/usr/bin/python3", "-uc", f"""if True:
            import os, socket, struct
            os.setuid({uid})
            caller = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            caller.connect("\\0tickscope-recorder-{token}")
            try:
                caller.send(struct.pack("8s4IQ", b"tikscope", 3, 1, 0, 0, 0))
                caller.recv(1)
            except OSError:
                pass
            print("hung up")
            input()""")
        assert caller.stdout.readline() == "hung up\n"
        assert ("newer libtickscope" in recorder.communicate("")[1]) == is_heard


@pytest.mark.parametrize("fill", ["mount -o remount,size=4k . && head -c 4096 /dev/zero >full",
                                  "mount -o remount,ro ."])
def test_recorders_need_no_room_in_the_shared_folder(tickscope, event_cases, fill):
    machine = Machine(tickscope, fill)
    title = machine.start_title(event_cases, "obey")
    machine.record_neighbours()
    wait_until(lambda: ask(title, 0), "the title to join")
    recorder, capture = machine.record("--pid", title.own_pid)
    machine.record_neighbours()
    ask(title, 3)
    machine.stop(recorder)
    assert capture.value(KEPT) == 6 and "are missing" not in recorder.stderr.read()


@pytest.mark.parametrize("is_full, cause", [(True, "is full"), (False, "was deleted")])
def test_a_title_that_cannot_be_rung_is_named(tickscope, event_cases, is_full, cause):
    need_root("for a mount namespace")
    fill = "mount -o remount,size=4k . && head -c 4096 /dev/zero >full" if is_full else "true"
    title = start_title(tickscope, "unshare", "--ipc", *with_own_folder(fill), event_cases, "obey")
    for doorbell in Path(f"/proc/{title.pid}/root/dev/shm").glob("tickscope-doorbell-*"):
        doorbell.unlink()
    recorder, capture = tickscope.start_recording(*QUIET, "--pid", title.pid)
    ask(title, 3)
    stop(recorder)
    assert capture.value(KEPT) == 0 and cause in recorder.stderr.read()


def test_a_backlog_may_fill_more_than_is_mapped_at_first(tickscope, event_cases):
    title = start_title(tickscope, event_cases, "obey")
    for _ in range(2):
        recorder, capture = attach(tickscope, title)
        pause(recorder)
        ask(title, 200_000)  # 8 MB
        recorder.send_signal(signal.SIGCONT)
        stop(recorder)
        assert capture.value(KEPT) == 400_000 and not ask(title, 1)
        # The title may have made a new, small buffer, to offer to the recorder of another test.
        ranges = re.findall(r"^(\w+)-(\w+) .*tickscope-events",
                            Path(f"/proc/{title.pid}/maps").read_text(), re.M)
        assert sum(int(end, 16) - int(start, 16) for start, end in ranges) <= 4 << 20


def test_events_that_were_open_at_the_attach_are_no_loss(tickscope, event_cases):
    title = start_title(tickscope, event_cases, "obey")
    for _ in range(100):
        ask(title, "begin")
    recorder, capture = attach(tickscope, title)
    for request in [1, "end", 1, *["end"] * 99, 1]:
        ask(title, request)
    stop(recorder)
    assert (capture.value(KEPT), capture.value(UNMATCHED)) == (6, 0)
    assert "unmatched" not in recorder.stderr.read()


def test_a_surplus_end_in_a_loop_is_counted_after_an_attach(tickscope, event_cases):
    title = start_title(tickscope, event_cases, "obey")
    recorder, capture = attach(tickscope, title)
    for request in [1, "end"] * 50:
        ask(title, request)
    stop(recorder)
    assert capture.value(UNMATCHED) == 50

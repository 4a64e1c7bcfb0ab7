"""How titles and recorders find each other, and how they get on when one of them fails."""

import signal
import subprocess
from pathlib import Path

import pytest

from harness import need_root, wait_until
from joining import (AS_NOBODY, KEPT, LOST, ask, attach, pause, start_title, stop,
                     with_own_folder)


def test_a_dormant_title_joins_one_capture_after_another(tickscope, event_cases):
    title = start_title(tickscope, event_cases, "name_early")
    descriptors = sorted(Path(f"/proc/{title.pid}/fd").iterdir())
    ask(title, "begin")
    for count in range(1, 7):
        recorder, capture = attach(tickscope, title)
        ask(title, count)
        ask(title, "end")
        assert sorted(Path(f"/proc/{title.pid}/fd").iterdir()) == descriptors
        assert len(list(Path(f"/proc/{title.pid}/task").iterdir())) == 1
        stop(recorder)
        assert not ask(title, 10)
        assert capture.column("SELECT depth FROM events ORDER BY start") == [0, 1] * count
    assert capture.column("SELECT name FROM threads") == ["named while dormant"]


@pytest.mark.parametrize("title_outlives_the_gap", [True, False])
def test_kept_and_lost_add_up_when_the_recorder_is_stopped(tickscope, event_cases,
                                                           title_outlives_the_gap):
    title = start_title(tickscope, event_cases, "obey")
    recorder, capture = attach(tickscope, title, "--event-memory", "1")
    ask(title, "begin")
    pause(recorder)
    ask(title, 100_000)
    ask(title, "end")
    ask(title, "begin")
    emitted = 200_002
    if not title_outlives_the_gap:
        title.kill()
    recorder.send_signal(signal.SIGCONT)
    while title_outlives_the_gap and capture.value(
            "SELECT count(*) FROM losses WHERE source = 'events'") == 0:
        ask(title, 1)
        emitted += 2
    if title_outlives_the_gap:
        ask(title, "end")
        ask(title, 1)
        emitted += 2
        title.stdin.close()
    assert recorder.wait() == 0

    assert 20_000 < capture.value(KEPT) < 100_000
    assert capture.value(KEPT) + capture.value(LOST) == emitted
    assert capture.value("SELECT truncated FROM events WHERE name = 'asked for'") == 1
    assert capture.query("SELECT * FROM losses WHERE source = 'unmatched end'") == []
    assert any("--event-memory" in row["text"] for row in capture.report("warnings")
               if row["kind"] == "lost data")
    if title_outlives_the_gap:
        assert capture.column("SELECT depth FROM events ORDER BY start DESC LIMIT 2") == [1, 0]


def test_a_killed_recorder_holds_up_neither_the_title_nor_the_next(tickscope, event_cases):
    title = start_title(tickscope, event_cases, "obey")
    killed, _ = attach(tickscope, title)
    killed.kill()
    killed.wait()
    ask(title, 10)
    killed, _ = attach(tickscope, title, "--event-memory", "1")
    killed.kill()
    killed.wait()
    wait_until(lambda: not ask(title, 100_000), "the title to go dormant by itself")
    recorder, capture = attach(tickscope, title)
    ask(title, 7)
    stop(recorder)
    assert capture.value(KEPT) == 14


def test_a_second_recorder_names_the_first_and_then_takes_over(tickscope, event_cases):
    title = start_title(tickscope, event_cases, "obey")
    first, first_capture = attach(tickscope, title)
    second, second_capture = attach(tickscope, title)
    ask(title, 3)
    stop(first)
    assert ask(title, 5)
    stop(second)
    assert (first_capture.value(KEPT), second_capture.value(KEPT)) == (6, 10)
    assert f"another recorder (pid {first.pid})" in second.stderr.read()


def test_a_stopped_recorder_of_another_title_takes_nothing(tickscope, event_cases):
    other, title = (start_title(tickscope, event_cases, "obey") for _ in range(2))
    bystander, bystander_capture = attach(tickscope, other)
    pause(bystander)
    assert not ask(title, 2)
    recorder, capture = attach(tickscope, title)
    ask(title, 3)
    bystander.send_signal(signal.SIGCONT)
    stop(bystander)
    ask(title, 4)
    stop(recorder)
    assert (capture.value(KEPT), bystander_capture.value(KEPT)) == (14, 0)


def test_a_title_without_the_launchers_environment_is_found(tickscope, event_cases):
    capture = tickscope.record("--", "env", "-i", event_cases, "obey", input="3\n")
    assert capture.value(KEPT) == 6


def test_a_title_can_opt_out(tickscope, event_cases):
    capture = tickscope.record("--", "env", "TICKSCOPE_RECORDER=off", event_cases, "obey",
                               input="3\n")
    assert capture.value(KEPT) == 0


def test_a_launched_title_needs_no_shared_folder(tickscope, event_cases):
    need_root("for a mount namespace")
    hide = ("unshare", "--mount", "sh", "-c",
            'mount -t tmpfs -o ro none /dev/shm && exec "$@"', "sh")
    assert tickscope.record("--", event_cases, "obey", input="3\n", prefix=hide).value(KEPT) == 6


def test_root_reaches_another_user_in_a_container(tickscope, public_title):
    title = start_title(tickscope, *with_own_folder(), *AS_NOBODY, *public_title)
    recorder, capture = attach(tickscope, title)
    ask(title, 3)
    stop(recorder)
    assert capture.value(KEPT) == 6
    (left,) = Path(f"/proc/{title.pid}/root/dev/shm").iterdir()
    assert (left.stat().st_uid, left.stat().st_mode & 0o777) == (65534, 0o600)


def test_false_doorbells_are_neither_mapped_nor_rung(tickscope, event_cases):
    need_root("for a mount namespace")
    contents = b"tikscope" + bytes(8)
    precious = tickscope.folder / "precious"
    precious.write_bytes(contents)
    bell = "tickscope-doorbell"
    title = start_title(tickscope, *with_own_folder(
        f"ln -s {precious} {bell}-link && mkfifo {bell}-fifo && "
        f"install -o 65534 -m 644 {precious} {bell}-theirs && "
        f"install -m 666 {precious} {bell}-open"), event_cases, "obey")
    folder = Path(f"/proc/{title.pid}/root/dev/shm")
    for name in "theirs", "open":
        (folder / f"{bell}-{name}").write_bytes(b"")
    recorder, capture = attach(tickscope, title)
    ask(title, 3)
    stop(recorder)
    assert capture.value(KEPT) == 6
    assert precious.read_bytes() == contents


@pytest.mark.parametrize("uid, is_told", [(0, True), (65534, False)])
def test_a_title_talks_only_to_its_own_user_or_root(tickscope, event_cases, uid, is_told):
    need_root("to act as another user")
    token = "0123456789abcdef"
    listener = f"""if True:
        import os, socket, subprocess
        os.seteuid({uid})
        sockets = [socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) for _ in range(2)]
        sockets[0].bind("\\0tickscope-recorder-{token}")
        sockets[1].bind("/dev/shm/tickscope-recorder-{token}" + "00000001" * 4)
        for one in sockets:
            one.listen()
            one.setblocking(False)
        os.seteuid(0)
        subprocess.run(["{event_cases}", "count", "secret", "1"],
                       env={{"TICKSCOPE_RECORDER": "{token}"}})
        for one in sockets:
            try:
                while True:
                    print(one.accept()[0].recv(8).decode(), end="")
            except BlockingIOError:
                pass"""
    heard = subprocess.check_output([*with_own_folder(), "/usr/bin/python3", "-c", listener])
    assert heard == (b"tikscope" if is_told else b"")


@pytest.mark.parametrize("version, seals, complaint", [(3, 7, "newer libtickscope"),
                                                       (1, 0, "could not share memory")])
def test_an_unusable_hello_is_named(tickscope, version, seals, complaint):
    capture = tickscope.record("--", "/usr/bin/python3", "-c", f"""if True:
        import fcntl, os, socket, struct
        memory = os.memfd_create("events", os.MFD_ALLOW_SEALING)
        os.ftruncate(memory, 1 << 20)
        fcntl.fcntl(memory, fcntl.F_ADD_SEALS, {seals})
        for message in b"", b"short", struct.pack("8s4IQ", b"tikscope", {version}, 1, 0, 0, 0):
            caller = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            caller.connect("\\0tickscope-recorder-" + os.environ["TICKSCOPE_RECORDER"])
            socket.send_fds(caller, [message], [memory, memory])""")
    assert complaint in capture.run.stderr

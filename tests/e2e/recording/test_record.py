"""The record command: how a capture starts and ends, and what bad input gives."""

import os
import pty
import signal
import socket
import stat
import subprocess
from pathlib import Path

import pytest

from harness import OWN_PID_NAMESPACE, TOOL, Capture, need_access, need_root, wait_until

COUNT_SIGINTS = "trap 'echo interrupted; exit 7' INT; echo up; while :; do sleep 0.02; done"


def assert_one_line(run, *words):
    assert run.stdout == ""
    assert run.stderr.startswith("tickscope: ") and run.stderr.count("\n") == 1, run.stderr
    assert "; " in run.stderr, "the cure is missing"
    for word in words:
        assert word in run.stderr


def length_ns(capture):
    times = dict(tuple(row.values()) for row in capture.query("SELECT key, value FROM metadata"))
    return int(times["end"]) - int(times["start"])


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 3", 3), ("kill -SEGV $$", 139)])
def test_the_titles_status_is_returned(tickscope, script, status):
    capture = tickscope.record("--", "sh", "-c", script, status=status)
    assert stat.S_IMODE(capture.path.stat().st_mode) == 0o600
    assert capture.value("SELECT value FROM metadata WHERE key = 'type'") == "timing"


def test_the_title_inherits_what_a_plain_run_would(tickscope):
    script = """cat; grep -E '^(Sig(Blk|Ign)|Umask|Cpus_allowed:|NoNewPrivs)' /proc/self/status
                ls /proc/self/fd; ulimit -a; echo "$@"
                env | grep -vE '^(TICKSCOPE_RECORDER|INTEL_LIBITTNOTIFY64|NVTX_INJECTION64_PATH)=' |
                    sort"""
    prefix = ("sh", "-c", 'ulimit -S -n 777; trap "" USR1 INT; exec "$@"', "sh")
    command = ("sh", "-c", script, "sh", "-o", "--help", "--", "two words")
    plain = subprocess.run([*prefix, *command], input="in\n", capture_output=True, text=True,
                           cwd=tickscope.folder)
    assert tickscope.record("--", *command, prefix=prefix, input="in\n").run.stdout == plain.stdout


def test_without_a_separator_the_titles_options_are_still_its_own(tickscope):
    capture = tickscope.record("echo", "-o", "save", "--", "--kill")
    assert capture.run.stdout == "-o save -- --kill\n"


@pytest.mark.parametrize("closed", ["2>&-", ">&- 2>&-", "<&- >&- 2>&-"])
def test_closed_streams_stay_closed_and_no_message_lands_in_the_capture(tickscope, closed):
    capture = tickscope.record("--access", "none", "--", "test", "!", "-e", "/proc/self/fd/2",
                               prefix=("sh", "-c", f'exec "$@" {closed}', "sh"))
    assert b"tickscope: " not in capture.path.read_bytes()
    assert capture.column("SELECT name FROM processes") == ["test"]


@pytest.mark.parametrize("arguments, status, words", [
    (("--", "no-such-program"), 127, ["no-such-program", "PATH"]),
    (("--", "/etc/passwd"), 126, ["/etc/passwd", "Permission denied"]),
    (("--pid", "4194304"), 125, ["4194304", "no such process"]),
    (("--name", "no-such-program"), 125, ["no-such-program"]),
    (("-o", "missing/x.tks", "--", "true"), 125, ["missing/x.tks", "-o"]),
    (("-o", ".", "--", "true"), 125, ["Is a directory"]),
    (("--bogus", "--", "true"), 125, ["--bogus"]),
    (("--duration", "5", "--", "true"), 125, ["--duration", "500ms"]),
    (("--delay", "-1s", "--", "true"), 125, ["--delay"]),
    (("--sample-rate", "10001", "--", "true"), 125, ["10000"]),
    (("--type", "video", "--", "true"), 125, ["timing"]),
    (("--title", "", "--", "true"), 125, ["--title"]),
    (("--pid", "12x"), 125, ["12x"]),
    (("--pid", "1", "--", "true"), 125, ["more than one"]),
    ((), 125, ["nothing"]),
    (("--delay", "1h", "--", "true"), 124, ["--delay"]),
])
def test_bad_input_gives_one_line_and_keeps_the_old_file(tickscope, arguments, status, words):
    old = tickscope.folder / "old.tks"
    old.write_text("precious")
    run = tickscope.run("record", "--scope", "tree", "-o", old, *arguments, status=status)
    assert_one_line(run, *words)
    assert list(tickscope.folder.iterdir()) == [old] and old.read_text() == "precious"


def test_an_old_file_is_replaced_without_being_written_to(tickscope):
    old, copy = tickscope.folder / "old.tks", tickscope.folder / "copy"
    old.write_text("earlier")
    os.link(old, copy)
    tickscope.run("record", "--scope", "tree", "-o", old, "--", "true")
    assert sorted(tickscope.folder.iterdir()) == [copy, old] and copy.read_text() == "earlier"
    assert Capture(tickscope, old).value("SELECT name FROM processes") == "true"


@pytest.mark.parametrize("content", [b"", b"not a capture, but long enough to be one\n"])
@pytest.mark.parametrize("command", [("report",), ("query", "SELECT 1")])
def test_a_file_that_is_no_capture_is_refused(tickscope, command, content):
    (tickscope.folder / "x.tks").write_bytes(content)
    assert_one_line(tickscope.run(command[0], "x.tks", *command[1:], status=2), "x.tks", "capture")


def test_the_default_name_has_the_titles_name(tickscope):
    for _ in range(2):
        tickscope.run("record", "--scope", "tree", "--", "/bin/true")
    assert len(list(tickscope.folder.glob("true-20*.tks"))) == 2


def test_after_its_duration_the_file_is_whole_and_the_title_goes_on(tickscope):
    recorder, capture = tickscope.start_recording("--duration", "100ms", "--", "sh", "-c",
                                                  "read line; echo $line; exit 5")
    while "waiting for sh" not in (line := recorder.stderr.readline()):
        assert line
    assert "unfinished" not in tickscope.run("report", capture.path).stdout
    assert length_ns(capture) >= 100e6
    assert recorder.communicate("alive\n")[0] == "alive\n" and recorder.returncode == 5


def test_kill_ends_the_whole_launched_tree(tickscope):
    capture = tickscope.record("--duration", "100ms", "--kill", "--", "sh", "-c",
                               "sleep 999 & wait")
    assert length_ns(capture) >= 100e6  # and the run ended, so nothing holds its pipes


def test_kill_spares_children_that_the_recorder_inherited(tickscope):
    script = 'sleep 999 >/dev/null 2>&1 & echo $!; exec "$@"'
    capture = tickscope.record("--duration", "50ms", "--kill", "--", "tail", "-f", "/dev/null",
                               prefix=("sh", "-c", script, "sh"))
    stranger = int(capture.run.stdout)
    state = Path(f"/proc/{stranger}/stat").read_text().split()[2]
    os.kill(stranger, signal.SIGKILL)
    assert state != "Z" and capture.column("SELECT name FROM processes") == ["tail"]


def test_a_delay_leaves_the_start_out(tickscope):
    need_access("perf")
    capture = tickscope.record("--delay", "1s", "--duration", "50ms", "--kill", "--",
                               "sh", "-c", "/bin/true; exec sleep 999")
    assert capture.query("SELECT name, is_title FROM processes") == [
        {"name": "sleep", "is_title": 1}]


def test_ctrl_c_reaches_the_title_and_finishes_the_file(tickscope):
    recorder, capture = tickscope.start_recording("--", "sh", "-c", COUNT_SIGINTS,
                                                  start_new_session=True)
    assert recorder.stdout.readline() == "up\n"
    os.killpg(recorder.pid, signal.SIGINT)
    assert recorder.communicate()[0] == "interrupted\n" and recorder.returncode == 7
    assert "unfinished" not in tickscope.run("report", capture.path).stdout


def test_sigterm_is_passed_on(tickscope):
    recorder, capture = tickscope.start_recording("--", "sleep", "999")
    recorder.terminate()
    assert recorder.wait() == 128 + signal.SIGTERM
    assert "unfinished" not in tickscope.run("report", capture.path).stdout


def test_an_attached_title_outlives_the_recorder(tickscope):
    title = tickscope.spawn("cat")
    recorder, _ = tickscope.start_recording("--pid", title.pid)
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait() == 0
    assert title.communicate("alive")[0] == "alive"


def test_a_killed_recorder_leaves_the_title_running_and_the_file_readable(tickscope):
    need_access("bpf")
    recorder, capture = tickscope.start_recording("--", "sh", "-c", "read line; echo $line")
    sql = """SELECT count(*) FROM thread_states JOIN stack_frames USING (stack_id)
             WHERE state = 'waiting' AND function LIKE '%read' AND duration > 400e6"""
    wait_until(lambda: capture.value(sql), "the open wait to reach the file")
    recorder.kill()
    assert recorder.communicate("alive\n")[0] == "alive\n"
    assert capture.value(sql) == 1
    assert "unfinished" in tickscope.run("report", capture.path).stdout


def test_a_full_disk_stops_the_capture_but_not_the_title(tickscope):
    need_root("to mount a small disk")
    need_access("bpf")
    script = """mkdir small; mount -t tmpfs -o size=16k none small; "$@"; status=$?
                cp small/x.tks .; exit $status"""
    work = "import os\nwhile os.statvfs('small').f_bfree: sum(range(9999))\n"
    work += "os.system('sleep .6'); print('alive')"
    run = tickscope.run("record", "--scope", "tree", "--sample-rate", 4000, "--quiet", "-o",
                        "small/x.tks", "--", "/usr/bin/python3", "-c", work,
                        prefix=("unshare", "--mount", "sh", "-c", script, "sh"), status=125)
    assert run.stdout == "alive\n"
    assert run.stderr.count("\n") == 1 and "No space left on device; free" in run.stderr
    assert Capture(tickscope,
                   "x.tks").value("SELECT name FROM processes WHERE is_title") == "python3"


@pytest.mark.parametrize("level", ["bpf", "perf", "none"])
def test_the_title_behind_a_launcher_is_found(tickscope, level):
    need_access(level)
    game = tickscope.folder / "a-game-with-a-long-name"
    game.symlink_to("/usr/bin/python3")
    script = f"({game} -c 'import time; time.sleep(1); sum(range(2000000)); exit(9)' &); exit 1"
    capture = tickscope.record("--access", level, "--title", game.name, "--", "sh", "-c", script,
                               status=9)
    assert capture.column("SELECT name FROM processes WHERE is_title") == [game.name]
    assert capture.value("SELECT count(stack_id) FROM samples") > 0


def test_a_title_that_never_appears_is_an_error_that_keeps_the_capture(tickscope):
    capture = tickscope.record("--title", "game", "--", "true", status=125)
    assert "No process named game" in capture.run.stderr
    assert capture.value("SELECT count(*) FROM processes WHERE is_title") == 0


def test_attaching_by_name_needs_one_match(tickscope):
    need_root("for a PID namespace")
    script = """for i in $(seq $COUNT); do sleep 999 & done
                until [ "$(cat /proc/*/comm 2>&1 | grep -c ^sleep)" = $COUNT ]; do :; done; "$@" """

    def attach(count, status):
        prefix = ("env", f"COUNT={count}", *OWN_PID_NAMESPACE, "sh", "-c", script, "sh")
        return tickscope.record("--name", "sleep", "--duration", "50ms", prefix=prefix,
                                status=status)

    assert attach(1, 0).column("SELECT name FROM processes") == ["sleep"]
    assert_one_line(attach(2, 125).run, "2 processes", "--pid")


def test_two_recorders_can_watch_one_title(tickscope, build):
    need_access("perf")
    title = tickscope.spawn(build("handoff.c"), 100, "gated")
    pairs = [tickscope.start_recording("--pid", title.pid) for _ in range(2)]
    title.communicate("\n")
    counts = set()
    for recorder, capture in pairs:
        assert recorder.wait() == 0
        counts.add(capture.value("""SELECT count(*) FROM thread_states
                                    WHERE state = 'running' AND tid != pid"""))
    assert len(counts) == 1 and counts.pop() > 100


def test_a_program_can_steer_a_capture(tickscope):
    ours, theirs = socket.socketpair()
    title = tickscope.spawn("cat")
    recorder, capture = tickscope.start_recording("--pid", title.pid, "--control-fd",
                                                  theirs.fileno(), pass_fds=[theirs.fileno()])
    assert ours.recv(1) == b"R"
    ours.send(b"x")
    assert ours.recv(1) == b"D"
    assert "unfinished" not in tickscope.run("report", capture.path).stdout
    assert recorder.wait() == 0


def test_a_terminal_gets_a_status_line(tickscope):
    terminal, tty = pty.openpty()
    recorder = tickscope.spawn("setsid", "--ctty", "--wait", TOOL, "record", "--scope", "tree",
                               "--",
                               "sleep", "999", stdin=tty, stderr=tty)
    shown = b""
    while b"recording: " not in shown:
        shown += os.read(terminal, 4096)
    os.write(terminal, b"\x03")
    assert recorder.wait() == 128 + signal.SIGINT
    assert recorder.stdout.read() == ""

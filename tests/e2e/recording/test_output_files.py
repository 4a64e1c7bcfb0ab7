"""The files that Tickscope writes: none is lost, left half-written, or given to another user."""

import contextlib
import json
import os
import resource
import signal
import stat
from pathlib import Path

import harness
import pytest
from harness import TOOL, Capture, wait_until
from viewer_client import Viewer

RECORD = ("record", "--scope", "tree", "--access", "none")


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def title_of(tickscope, path):
    return Capture(tickscope, path).value("SELECT name FROM processes WHERE is_title")


def arm(tickscope, path, *options, **process_options):
    recorder = tickscope.spawn(TOOL, *RECORD, "--ring", "1min", "-o", path, *options, "--", "cat",
                               **process_options)
    await_line(recorder, "is armed")
    return recorder


def await_line(recorder, words):
    return next(line for line in recorder.stderr if words in line)


def test_a_file_that_is_being_recorded_is_refused_before_the_title_runs(tickscope):
    recorder, capture = tickscope.start_recording("--access", "none", "--", "cat")
    second = tickscope.run(*RECORD, "-o", capture.path, "--", "echo", "ran", status=125)
    assert second.stdout == "" and "another process is writing it" in second.stderr
    recorder.communicate()
    assert title_of(tickscope, capture.path) == "cat"


@pytest.mark.parametrize("has_old_file", [False, True])
def test_a_file_that_appeared_during_a_recording_is_kept(tickscope, has_old_file):
    if has_old_file:
        (tickscope.folder / "x.tks").write_text("old")
    recorder = arm(tickscope, "x.tks")
    tickscope.run(*RECORD, "-o", "x.tks", "--", "true")
    assert "x-2.tks: " in recorder.communicate()[1].splitlines()[-1]
    assert names_in(tickscope.folder) == ["x-2.tks", "x.tks"]
    assert [title_of(tickscope, name) for name in ("x.tks", "x-2.tks")] == ["true", "cat"]


def test_recorders_that_start_together_all_keep_what_they_say_they_wrote(tickscope):
    (tickscope.folder / "x.tks").write_text("old")
    recorders = [tickscope.spawn(TOOL, *RECORD, "-o", "x.tks", "--", "cat", "-", f"/dev/null{tail}")
                 for tail in range(4)]
    for recorder in recorders:  # it has been refused, or its title runs
        with contextlib.suppress(BrokenPipeError):
            os.write(recorder.stdin.fileno(), b"\n")
        recorder.stdout.readline()
    said = [recorder.communicate()[1] for recorder in recorders]
    written = {text.split("wrote ")[1].split(":")[0]: tail for tail, text in enumerate(said)
               if "wrote " in text}
    assert len(written) == sum("another process is writing it" not in text for text in said) > 0
    for path, tail in written.items():
        command = Capture(tickscope, path).value("SELECT value FROM metadata WHERE key = 'command'")
        assert command.endswith(f"null{tail}")


@pytest.fixture(scope="module")
def big_trace(tmp_path_factory):
    tool = harness.Tickscope(tmp_path_factory.mktemp("big"))
    (tool.folder / "in.json").write_text(json.dumps(
        [dict(ph="X", name="work", pid=1, tid=1, ts=2 * i, dur=1) for i in range(100000)]))
    tool.run("import", "in.json", "-o", "in.tks")
    return tool.folder


@pytest.mark.parametrize("command", [("import", "in.json"), ("export", "in.tks", "--to", "chrome"),
                                     ("export", "in.tks", "--to", "sqlite")])
def test_a_killed_conversion_leaves_no_file(tickscope, big_trace, command):
    killer = ("strace", "-f", "-o", "/dev/null", "-e", "inject=write,pwrite64:signal=KILL:when=2")
    tickscope.run(command[0], big_trace / command[1], *command[2:], "-o", "out", prefix=killer,
                  status=-signal.SIGKILL)
    assert names_in(tickscope.folder) == []


def test_a_file_system_without_unnamed_files_is_written_too(tickscope, big_trace):
    out = tickscope.folder / "out"
    out.mkdir()
    as_on_nfs = ("strace", "-o", "/dev/null", "-P", out, "-e", "inject=openat:error=EOPNOTSUPP")
    for _ in ("makes the file", "replaces it"):
        tickscope.run("import", big_trace / "in.json", "-o", out / "x.tks", prefix=as_on_nfs)
        assert names_in(out) == ["x.tks"]
    assert Capture(tickscope, out / "x.tks").value("SELECT count(*) FROM events") == 100000


def test_every_file_is_its_owners_alone_whatever_the_umask(tickscope):
    tickscope.run(*RECORD, "-o", "a", "--", "true", umask=0)
    tickscope.run(*RECORD, "--ring", "1s", "-o", "b", "--", "true", umask=0)
    tickscope.run("export", "a", "--to", "sqlite", "-o", "c", umask=0)
    assert [stat.S_IMODE(path.stat().st_mode) for path in tickscope.folder.iterdir()] == [0o600] * 3


@pytest.mark.parametrize("kind", ["pipe", "link"])
def test_what_another_user_has_put_in_a_shared_folder_is_not_written_to(tickscope, kind):
    harness.need_root("to give a file to another user")
    shared, own = tickscope.folder / "shared", tickscope.folder / "own"
    shared.mkdir()
    shared.chmod(0o1777)
    own.write_text("precious")
    os.mkfifo(shared / "x.tks") if kind == "pipe" else os.symlink(own, shared / "x.tks")
    os.lchown(shared / "x.tks", 65534, 65534)
    reader = os.open(shared / "x.tks", os.O_RDONLY | os.O_NONBLOCK) if kind == "pipe" else None
    run = tickscope.run(*RECORD, "-o", shared / "x.tks", "--", "true", status=125)
    assert "another user's" in run.stderr and own.read_text() == "precious"
    if reader:
        assert os.read(reader, 1) == b""
        os.close(reader)


@pytest.mark.parametrize("has_temporary_folder", [True, False])
def test_a_save_that_its_folder_refuses_is_said_at_once(tickscope, has_temporary_folder):
    out, spare = tickscope.folder / "out", tickscope.folder / "spare"
    out.mkdir()
    if has_temporary_folder:
        spare.mkdir()
    recorder = arm(tickscope, out / "x.tks", "--rearm", "1",
                   env=os.environ | {"TMPDIR": str(spare)})
    out.rename(tickscope.folder / "moved")
    recorder.send_signal(signal.SIGUSR1)
    line = await_line(recorder, "cannot write")
    if has_temporary_folder:
        (rescued,) = spare.iterdir()
        assert str(rescued) in line and title_of(tickscope, rescued) == "cat"
    else:
        assert "is lost" in line
    out.mkdir()
    recorder.communicate()
    assert recorder.returncode == (0 if has_temporary_folder else 125)
    assert names_in(out) == ["x-2.tks"]


@pytest.fixture
def viewer(tickscope):
    (tickscope.folder / "out").mkdir()
    return Viewer(tickscope, "--no-browser", "--capture-dir", "out", env=os.environ | {
        "TICKSCOPE_SCOPE": "tree", "TMPDIR": str(tickscope.folder)})


def test_home_gives_each_save_its_own_cause_after_one_has_failed(tickscope, build, viewer):
    title = tickscope.spawn(build("paced_frames.c", runtime=True))
    viewer.order("attach", pid=title.pid)
    viewer.order("start", ring="10s", rearm=1, trigger="Frame *>900ms")
    viewer.await_state(phase="recording")
    (tickscope.folder / "out").rename(tickscope.folder / "moved")
    viewer.order("save")
    wait_until(lambda: "cannot write" in viewer.home("state")[0]["complaints"], "the complaint")
    (tickscope.folder / "out").mkdir()
    print("hitch 1000", file=title.stdin, flush=True)
    viewer.await_state(phase="idle")
    (save,) = viewer.home("taken")
    assert "Frame" in save["cause"]


@pytest.mark.parametrize("mishap, words", [("full", "File too large"), ("killed", "Killed")])
def test_home_lists_a_partial_file_and_says_why(tickscope, build, viewer, mishap, words):
    title = tickscope.spawn(build("paced_frames.c", runtime=True))
    viewer.order("attach", pid=title.pid)
    viewer.order("start")
    file = viewer.await_state(phase="recording")["file"]
    (recorder,) = [int(pid) for path in Path(f"/proc/{viewer.process.pid}/task").glob("*/children")
                   for pid in path.read_text().split()]
    if mishap == "full":
        resource.prlimit(recorder, resource.RLIMIT_FSIZE, (1, 1))
    else:
        os.kill(recorder, signal.SIGKILL)
    assert words in viewer.await_state(phase="idle", failed=True)["complaints"]
    assert [(row["name"], row["cause"][:7]) for row in viewer.home("taken")] == [(file, "Partial")]


@pytest.mark.parametrize("mishap", ["full", "killed", None])
def test_a_long_call_that_was_listened_for_keeps_its_file(tickscope, build, mishap):
    recorder = tickscope.spawn(TOOL, *RECORD, "-o", "x.tks", "--type", "callgraph", "--function",
                               "run_worker", "--", build("crashes.c"), "survives")
    wait_until((tickscope.folder / "x.tks").exists, "the file of the call in progress")
    if mishap == "full":
        resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (1, 1))
    elif mishap == "killed":
        recorder.kill()
    errors = recorder.communicate()[1]
    assert ("x.tks holds the part" in errors) == (mishap == "full")
    assert names_in(tickscope.folder) == ["x.tks"] and title_of(tickscope, "x.tks") == "crashes"

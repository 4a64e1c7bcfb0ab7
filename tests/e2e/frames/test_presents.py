"""Frames between presents, at each level of access, by launch and by attach."""

import os
import shutil
from pathlib import Path

import pytest

from harness import TOOL, Capture, need_access, wait_until


@pytest.fixture
def command(build, tmp_path):
    library = tmp_path / "libSDL3.so.0"
    library.write_bytes(build("present_library.c", "-shared", "-fPIC").read_bytes())
    return build("presents.c"), library


def first_byte(pid, address):
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), 1, address)


def await_probe(pid, address):
    """A uprobe is an int3, and a hook is a jump."""
    wait_until(lambda: first_byte(pid, address) in (b"\xcc", b"\xe9"), "the probe")


def await_uprobe(pid, library):
    """Anywhere in the library's code."""
    line = next(line for line in Path(f"/proc/{pid}/maps").read_text().splitlines()
                if str(library) in line and "r-xp" in line).split()
    start, end = (int(word, 16) for word in line[0].split("-"))
    original = library.read_bytes()[int(line[2], 16):]
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        wait_until(lambda: any(now == 0xcc != before for now, before in zip(
            os.pread(memory.fileno(), end - start, start), original)), "the uprobe")


def play(process, frame_sum=5):
    process.stdin.write("\n")
    process.stdin.flush()
    assert int(process.stdout.readline()) == 61 * frame_sum


def play_after_each_of_two_starts(recorder):
    for _ in range(2):
        await_probe(*map(int, recorder.stdout.readline().split()))
        recorder.stdin.write("\n")
        recorder.stdin.flush()
    recorder.communicate()


def check_frames(capture):
    frames = capture.query("SELECT * FROM frames WHERE NOT truncated ORDER BY duration DESC")
    assert len(frames) == 60 and {frame["source"] for frame in frames} == {"present"}
    assert frames[0]["name"] == "Present 31" and frames[0]["duration"] >= 300e6
    assert "frames, which are the times between presents: " in capture.report("findings")[0]["text"]


@pytest.mark.parametrize("access", ["bpf", "perf", "none"])
def test_nested_presents_to_two_windows_count_once(tickscope, command, access):
    need_access(access)
    recorder, capture = tickscope.start_recording(
        "--access", access, "--trigger", "Frame *>250ms", "--",
        "sh", "-c", '"$@"; true', "-", *command)
    await_probe(*map(int, recorder.stdout.readline().split()))
    play(recorder)
    recorder.communicate()
    check_frames(capture)
    trigger = capture.value("SELECT value FROM metadata WHERE key = 'trigger'")
    assert trigger.startswith("Present 31 ")


@pytest.mark.parametrize("access", ["bpf", "none"])
def test_an_attach_finds_presents_and_leaves_the_code_as_it_was(tickscope, command, access):
    need_access(access)
    title = tickscope.spawn(*command)
    pid, address = map(int, title.stdout.readline().split())
    status = Path(f"/proc/{pid}/status")
    wait_until(lambda: "sleeping" in status.read_text(), "the title to wait")
    original, switches = first_byte(pid, address), status.read_text().split("voluntary_ctxt")[1]
    recorder, capture = tickscope.start_recording("--access", access, "--pid", pid)
    await_probe(pid, address)
    if access == "bpf":
        assert status.read_text().split("voluntary_ctxt")[1] == switches, "the title was stopped"
    play(title)
    recorder.terminate()
    recorder.communicate()
    check_frames(capture)
    wait_until(lambda: first_byte(pid, address) == original, "the probe to go")
    play(title)


def test_each_copy_of_a_library_is_probed(tickscope, command):
    need_access("bpf")
    program, library = command
    (tickscope.folder / "copy").mkdir()
    copy = shutil.copy(library, tickscope.folder / "copy")
    recorder, capture = tickscope.start_recording(
        "--", "sh", "-c", 'sed -n q | "$0" "$1"; exec "$0" "$2"', program, library, copy)
    play_after_each_of_two_starts(recorder)
    check_frames(capture)


def test_presents_go_on_after_an_exec_by_a_second_thread(tickscope, build, command):
    need_access("bpf")
    recorder, capture = tickscope.start_recording("--", build("presents.c", "-DRESTARTS"),
                                                  command[1])
    play_after_each_of_two_starts(recorder)
    check_frames(capture)


def test_a_present_that_the_title_has_replaced_stays_replaced(tickscope, build, command):
    """Linux 6.1 puts a uprobe over the jump if it is asked to; 7.3 does not."""
    need_access("bpf")
    title = tickscope.spawn(build("presents.c", "-DREPLACES"), command[1])
    pid, address = map(int, title.stdout.readline().split())
    recorder, capture = tickscope.start_recording("--pid", pid)
    await_uprobe(pid, command[1])
    play(title, frame_sum=23)
    recorder.terminate()
    recorder.communicate()
    check_frames(capture)
    play(title, frame_sum=23)


def test_a_trace_ends_at_the_uprobe_of_another_recorder(tickscope, build, command):
    need_access("bpf")
    title = tickscope.spawn(build("presents.c", "-DREPLACES"), command[1])
    pid, address = map(int, title.stdout.readline().split())
    tickscope.start_recording("--pid", pid)
    await_uprobe(pid, command[1])
    trace = Capture(tickscope, tickscope.new_path())
    tracer = tickscope.spawn(TOOL, "record", "--scope", "tree", "--type", "instructions",
                             "--function", "replacement", "--pid", pid, "-o", trace.path)
    wait_until(lambda: play(title, frame_sum=23) or tracer.poll() is not None, "the trace")
    assert "it has a uprobe" in tracer.communicate()[1]
    assert set(trace.column("SELECT function FROM instructions")) == {"replacement"}
    play(title, frame_sum=23)


@pytest.mark.parametrize("attaches", [False, True], ids=["launch", "attach"])
def test_a_tracked_present_has_its_calls_and_its_frames(tickscope, build, command, attaches):
    need_access("bpf")
    command[1].write_bytes(build("present_library.c", "-shared", "-fPIC", "-O0").read_bytes())
    options = ("--track", "SDL_RenderPresent", "--track", "SDL_GL_SwapWindow")
    if attaches:
        title = tickscope.spawn(*command)
        pid, address = map(int, title.stdout.readline().split())
        recorder, capture = tickscope.start_recording(*options, "--pid", pid)
    else:
        recorder, capture = tickscope.start_recording(*options, "--", *command)
        title = recorder
        pid, address = map(int, title.stdout.readline().split())
    await_uprobe(pid, command[1])
    wait_until(lambda: first_byte(pid, address) == b"\xe9", "the hook")
    play(title)
    recorder.terminate()
    recorder.communicate()
    check_frames(capture)
    assert capture.column("SELECT count(*) FROM calls GROUP BY function") == [122, 122]


@pytest.mark.parametrize("access", ["bpf", "none"])
def test_hands_off_puts_nothing_into_the_title(tickscope, command, access):
    need_access(access)
    recorder, capture = tickscope.start_recording("--access", access, "--hands-off", "--", *command)
    pid, address = map(int, recorder.stdout.readline().split())
    play(recorder)
    assert first_byte(pid, address) not in (b"\xcc", b"\xe9")
    assert "tickscope-" not in Path(f"/proc/{pid}/maps").read_text()
    assert "--hands-off" in recorder.communicate()[1]
    assert capture.value("SELECT count(*) FROM frames WHERE source = 'present'") == 0


def test_hands_off_refuses_hooks(tickscope):
    run = tickscope.run("record", "--hands-off", "--frame", "main", "--", "true", status=None)
    assert run.returncode != 0 and "--hands-off" in run.stderr


def test_without_its_leak_check_a_sanitized_title_has_presents(tickscope, build, command):
    recorder, capture = tickscope.start_recording(
        "--access", "none", "--", "env", "ASAN_OPTIONS=detect_leaks=0",
        build("presents.c", "-fsanitize=address"), command[1])
    pid, address = map(int, recorder.stdout.readline().split())
    # The title waits inside the sanitizer, where no library can be loaded for a hook.
    wait_until(lambda: play(recorder) or first_byte(pid, address) == b"\xe9", "the hook")
    play(recorder)
    assert "LeakSanitizer" not in recorder.communicate()[1]
    assert capture.value("SELECT count(*) FROM frames WHERE source = 'present'") >= 60

"""Home's routes: launching, watching and capturing, and what happens when either side dies."""

import itertools
import json
import os
import signal
import time
from pathlib import Path

import harness
import pytest
import vulkan
from harness import Capture, wait_until
from viewer_client import Viewer


@pytest.fixture
def viewer(tickscope):
    return Viewer(tickscope, "--no-browser", env=os.environ | {"TICKSCOPE_SCOPE": "tree"})


@pytest.fixture
def title(tickscope, build, viewer):
    process = tickscope.spawn(build("paced_frames.c", runtime=True))
    assert viewer.order("attach", pid=process.pid).status == 200
    return process


def tell(title, order):
    print(order, file=title.stdin, flush=True)
    return f"Frame {title.stdout.readline().split()[0]}"


def start(viewer, **options):
    assert viewer.order("start", **options).status == 200
    return viewer.await_state(phase="listening" if "function" in options else "recording")


def event_names(capture):
    return capture.column("SELECT name FROM events")


def test_a_launch_gets_its_words_as_typed_and_no_shell(tickscope, viewer):
    script = ("import json, os, sys; json.dump([sys.argv[1:], os.getcwd(), os.environ['SAID']], "
              "open('draft', 'w')); os.rename('draft', 'seen')")
    folder = tickscope.folder / "two words"
    folder.mkdir()
    answer = viewer.order("launch", program="/usr/bin/python3", directory=folder,
                          arguments=f'-c "{script}" $HOME ; "a b" `id` * >out',
                          environment="\r\n  SAID = x=$y é\r\n")
    assert answer.status == 200, answer.text
    wait_until((folder / "seen").exists, "the program to run")
    assert json.loads((folder / "seen").read_text()) == [
        ["$HOME", ";", "a b", "`id`", "*", ">out"], str(folder), " x=$y é"]
    viewer.await_state(running=False)
    assert "has exited" in viewer.order("start").text


@pytest.mark.parametrize("options, words", [
    ({}, "no program"),
    ({"program": "/no/such"}, "No such file"),
    ({"program": "true", "directory": "/no/such"}, "/no/such"),
    ({"program": "true", "arguments": "it's"}, "not closed"),
    ({"program": "true", "environment": "DEBUG"}, "NAME=VALUE"),
])
def test_a_launch_that_cannot_work_says_why(viewer, options, words):
    answer = viewer.order("launch", **options)
    assert answer.status == 400 and words in answer.text
    assert viewer.home("state")[0]["title"] is None


def test_only_the_page_itself_may_launch(tickscope, viewer):
    path = "api/home/launch?program=touch&arguments=ran"
    own = f"http://127.0.0.1:{viewer.port}"
    assert viewer.ask(path, "").status == 403
    assert viewer.ask(path, "", Origin="http://127.0.0.1:1").status == 403
    assert viewer.ask(path, "", Origin="null").status == 403
    assert viewer.ask(f"/{'0' * 32}/{path}", "", Origin=own).status == 403
    assert viewer.ask(path, Origin=own).status == 405
    assert viewer.home("state")[0]["title"] is None and not (tickscope.folder / "ran").exists()
    assert viewer.ask(path, "", Origin=own).status == 200
    wait_until((tickscope.folder / "ran").exists, "the program to run")


def test_a_request_chooses_no_path(viewer, title):
    assert "no option" in viewer.order("start", output="/tmp/elsewhere").text
    for name in ("../a.tks", "/etc/passwd", "notes.txt", ""):
        assert "only a .tks file" in viewer.order("open", name=name).text


def test_the_monitor_shows_frames_counters_and_memory(viewer, title):
    def peaks():
        found = {}
        for row in viewer.home("monitor"):
            found[row["name"]] = max(found.get(row["name"], 0), row["peak"])
        return found

    wait_until(lambda: "Answer" in peaks(), "the title's counter")
    before = time.monotonic()
    tell(title, "hitch 300")
    longest_ns = (time.monotonic() - before) * 1e9
    seen = wait_until(lambda: {"Frame %d", "Core 0"} <= peaks().keys() and peaks(), "the frame")
    assert 300e6 <= seen["Frame %d"] <= longest_ns * 1.001
    assert seen["Answer"] == 42
    pages = int(Path(f"/proc/{title.pid}/statm").read_text().split()[1])
    assert seen["Resident"] == pytest.approx(pages * os.sysconf("SC_PAGESIZE"), rel=0.3)


def test_the_monitor_stops_no_thread(tickscope, build, viewer):
    title = tickscope.spawn(build("never_waits.c", runtime=True))
    assert viewer.order("attach", pid=title.pid).status == 200

    def count_frames():
        return sum(row["count"] for row in viewer.home("monitor") if row["graph"] == "frames")

    def count_waits():
        status = Path(f"/proc/{title.pid}/status").read_text()
        return int(status.split("voluntary_ctxt_switches:")[1].split()[0])

    first = wait_until(count_frames, "a frame")
    before = count_waits()
    wait_until(lambda: count_frames() > first + 500, "more frames")
    assert count_waits() - before < 10


def test_the_monitor_shows_the_presents_of_a_title_without_events(tickscope, build, viewer):
    harness.need_root("for the monitor's uprobes")
    harness.need_access("bpf")
    library = tickscope.folder / "libSDL3.so.0"
    library.write_bytes(build("present_library.c", "-shared", "-fPIC").read_bytes())
    title = tickscope.spawn(build("presents.c"), library)
    title.stdout.readline()
    assert viewer.order("attach", pid=title.pid).status == 200

    def shows_the_pause():
        tell(title, "")
        return any(row["name"] == "Present %d" and row["peak"] >= 300e6
                   for row in viewer.home("monitor"))

    wait_until(shows_the_pause, "a slow present")


def test_the_monitor_shows_presents_as_frames_during_a_gpu_capture(tickscope, build, viewer):
    cases = build("gpu_cases.c", "-O1", "-lvulkan", runtime=True)
    variables = vulkan.environment(build, "swiftshader").items() - os.environ.items()
    os.mkfifo(tickscope.folder / "gate")
    viewer.order("launch", program="sh", arguments=f"-c 'cat gate; STAY=1 exec {cases} present'",
                 environment="\n".join(map("=".join, variables)))
    try:
        start(viewer, gpu=1)
        (tickscope.folder / "gate").write_text("")
        wait_until(lambda: any(row["name"] == "Present %d" and row["graph"] == "frames"
                               and row["peak"] >= 50e6 for row in viewer.home("monitor")),
                   "the late present")
    finally:
        viewer.order("end")


def test_the_monitor_shows_the_engines_that_a_driver_reports(tickscope):
    harness.need_root("for PID and mount namespaces")
    folder = tickscope.folder
    (folder / "fd").mkdir()
    (folder / "fdinfo").mkdir()
    (folder / "fd/7").symlink_to("/dev/dri/renderD128")
    script = ("sleep 600 & for f in fd fdinfo; do mount --bind $f /proc/$!/$f || exit; done; "
              '"$@"; :')
    viewer = Viewer(tickscope, "--no-browser",
                    prefix=(*harness.OWN_PID_NAMESPACE, "sh", "-c", script, "sh"))
    assert viewer.order("attach", pid=2).status == 200
    readings = itertools.count()

    def shares():
        cycles = 1000 * next(readings)
        (folder / "draft").write_text(
            "drm-driver:\txe\ndrm-client-id:\t3\ndrm-pdev:\t0000:03:00.0\n"
            f"drm-cycles-rcs:\t{cycles}\ndrm-total-cycles-rcs:\t{4 * cycles}\n")
        (folder / "draft").rename(folder / "fdinfo/7")
        return [row for row in viewer.home("monitor") if row["graph"] == "gpu"]

    first = wait_until(shares, "the engine")[0]
    assert (first["name"], first["peak"]) == ("rcs, 0000:03:00.0", pytest.approx(25, abs=0.01))


def test_a_timing_capture_hooks_the_title_only_if_its_lists_name_something(tickscope, build):
    viewer = Viewer(tickscope, "--no-browser", env=os.environ | {
        "TICKSCOPE_SCOPE": "tree", "XDG_CONFIG_HOME": str(tickscope.folder)})
    title = tickscope.spawn(build("paced_frames.c", runtime=True))
    assert viewer.order("attach", pid=title.pid).status == 200

    def command(**options):
        return viewer.home("command", **{"saved-lists": 1}, **options)[0]["command"]

    assert "--saved-lists" not in command() and "--saved-lists" in command(type="summary")
    folder = tickscope.folder / "tickscope/lists/paced_frames"
    folder.mkdir(parents=True)
    (folder / "brackets.txt").write_text("main\n")
    assert command(**{"despite-seccomp": 1}).endswith("--saved-lists --despite-seccomp")


def test_a_growing_capture_opens_and_a_second_is_refused(tickscope, viewer, title):
    state = start(viewer)
    assert state["command"] == f"tickscope record --pid {title.pid} -o {state['folder']}/" \
                               f"{state['file']}"
    assert "a timing capture of paced_frames is under way" in viewer.order("start").text

    def viewer_has(name):
        assert viewer.order("open", name=state["file"]).status == 200
        return viewer.table("api/captures/0/sql", f"SELECT 1 FROM events WHERE name = '{name}'")[
            "rows"]

    for _ in range(2):
        name = tell(title, "hitch 1")
        wait_until(lambda: viewer_has(name), "the frame to be written")
    viewer.order("stop")
    viewer.await_state(phase="idle", failed=False)
    assert viewer_has(name) and viewer.table("api/captures")["rows"][0]["damage"] is None
    assert [row["name"] for row in viewer.home("taken") + viewer.home("recent")] == \
        [state["file"]] * 2


def test_a_title_that_crashes_still_gives_its_capture(tickscope, viewer, title):
    state = start(viewer)
    name = tell(title, "hitch 1")
    title.send_signal(signal.SIGSEGV)
    viewer.await_state(phase="idle", running=False, taken=1)
    assert name in event_names(Capture(tickscope, state["file"]))


def test_killing_the_viewer_leaves_the_title_and_a_whole_file(tickscope, viewer):
    state = json.loads(viewer.order("launch", program="sleep", arguments="600").text)["rows"][0]
    try:
        capture = Capture(tickscope, start(viewer)["file"])
        viewer.process.kill()
        wait_until(lambda: not tickscope.run("report", capture.path, "facts").stderr
                   and (tickscope.folder / capture.path).read_bytes().endswith(b"TKSindex"),
                   "the recorder to finish")
        assert capture.value("SELECT pid FROM processes WHERE is_title") == state["pid"]
        assert "sleeping" in Path(f"/proc/{state['pid']}/status").read_text()
    finally:
        os.kill(state["pid"], signal.SIGKILL)


def test_a_call_that_never_comes_times_out_in_words(viewer, title):
    assert start(viewer, type="callgraph", function="sleep_for_ever", timeout="1s")["limit"] == 1e9
    state = viewer.await_state(phase="idle")
    assert state["failed"] and "time ran out" in state["complaints"] and state["taken"] == 0
    tell(title, "hitch 1")


def test_the_button_saves_the_ring(tickscope, viewer, title):
    assert "not running" in viewer.order("save").text
    state = start(viewer, ring="1min")
    name = tell(title, "hitch 1")
    viewer.order("save")
    viewer.await_state(phase="idle", taken=1)
    assert name in event_names(Capture(tickscope, state["file"]))


def test_the_list_of_processes_has_all_but_the_viewers_own(tickscope):
    harness.need_root("for a PID namespace")
    viewer = Viewer(tickscope, "--no-browser",
                    prefix=(*harness.OWN_PID_NAMESPACE, "sh", "-c", 'sleep 600 & "$@"; :', "sh"))
    rows = wait_until(lambda: (rows := viewer.home("processes"))[0]["name"] == "sleep" and rows,
                      "the sleeper")
    assert [(row["name"], row["pid"]) for row in rows] == [("sleep", 2), ("sh", 1)]


@pytest.mark.parametrize("value, is_on", [("1", True), ("true", True), ("0", False),
                                          ("false", False), ("", False)])
def test_a_flag_of_a_capture_is_read_as_a_boolean(viewer, title, value, is_on):
    (row,) = viewer.home("command", gpu=value)
    assert ("--gpu" in row["command"].split()) == is_on


def test_a_bad_value_starts_no_capture(viewer, title):
    for options, words in [({"gpu": "maybe"}, "--gpu"), ({"sample_rate": 10001}, "0 to 10000"),
                           ({"duration": 2}, "a number and a unit"), ({"kill": 1}, "no option"),
                           ({"type": "summary", "ring": "1s"}, "is for timing captures")]:
        answer = viewer.order("start", **options)
        assert answer.status == 400 and words in answer.text
    assert viewer.home("state")[0]["order"] == 0


def test_each_option_of_the_form_is_one_that_record_lists_and_home_takes(tickscope, viewer, title):
    listed = tickscope.run("record", "--help").stdout
    form = viewer.home("form")
    assert {"gpu", "scope", "pmc"} <= {row["name"] for row in form}
    for row in form:
        assert f"  --{row['name']}" in listed
        value = {"switch": "1", "lines": "."}.get(row["control"], row["hint"])
        start = {} if row["type"] in ("timing", "summary") else {"function": "main"}
        (asked,) = viewer.home("command", type=row["type"], **start, **{row["name"]: value})
        assert f"--{row['name']}" in asked["command"].split()

"""Hooks go in by launch or attach, follow the title through dlopen and exec, and come out again."""

import os
import shutil
import signal
from pathlib import Path

import pytest

import harness
from harness import Capture, need_access, need_root, wait_until
from hook_tools import calls_of, changed_files, code_mappings, plain_output, tell

pytestmark = pytest.mark.heavy

SUMMARY = ("--type", "summary", "--access", "none")


@pytest.fixture
def obeys(build):
    return build("hook_obeys.c")


@pytest.fixture
def plugin(build):
    return build("hook_plugin.c", "-O2", "-shared", "-fPIC")


@pytest.fixture
def title(tickscope, obeys):
    process = tickscope.spawn(obeys)
    tell(process, "work 1")
    return process


def finish(recorder, status=0):
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait(harness.PATIENCE_S) == status, recorder.stderr.read()


def work_counts(capture):
    calls = calls_of(capture)
    return calls.get("branch"), calls.get("leaf")


def child_of(pid):
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())


def traces(pid):
    """What an attach must leave as it was."""
    status = [line for task in sorted(Path(f"/proc/{pid}/task").iterdir())
              for line in (task / "status").read_text().splitlines()
              if line.startswith(("TracerPid", "SigBlk", "SigCgt", "SigIgn"))]
    return status, sorted(os.listdir(f"/proc/{pid}/fd")), changed_files(pid)


@pytest.mark.parametrize("access", ["none", "perf", "bpf"])
def test_a_summary_is_exact_by_launch_and_by_attach(tickscope, obeys, title, access):
    need_access(access)
    options = ("--type", "summary", "--access", access)
    launched = tickscope.record(*options, "--", obeys, "work 700", "exit 5", status=5)
    assert launched.run.stdout == plain_output(obeys, "work 700")
    assert work_counts(launched) == (700, 1400) and calls_of(launched)["main"] == 1

    before = traces(title.pid)
    recorder, attached = tickscope.start_recording(*options, "--pid", title.pid)
    assert tell(title, "work 700") == launched.run.stdout
    assert "hook_obeys" in changed_files(title.pid)
    finish(recorder)
    assert work_counts(attached) == (700, 1400)
    assert traces(title.pid) == before
    assert tell(title, "work 700") == launched.run.stdout


@pytest.mark.parametrize("access", ["none", "perf", "bpf"])
def test_tracked_functions_and_brackets_by_launch_and_by_attach(tickscope, obeys, title, access):
    need_access(access)
    options = ("--track", "leaf", "--bracket", "branch", "--access", access)
    launched = tickscope.record(*options, "--", obeys, "work 30", input="")
    recorder, attached = tickscope.start_recording(*options, "--pid", title.pid)
    tell(title, "work 30")
    finish(recorder)
    for capture in (launched, attached):
        assert capture.column("SELECT function FROM calls") == ["leaf"] * 60
        assert capture.query("SELECT name, source FROM events") == [
            {"name": "branch", "source": "bracket"}] * 30


def listen(tickscope, *options):
    path = tickscope.new_path()
    recorder = tickscope.spawn(harness.TOOL, "record", "--scope", "tree", "-o", path, *options)
    assert any("listening" in line for line in recorder.stderr)
    return recorder, Capture(tickscope, path)


@pytest.mark.parametrize("access", ["none", "perf", "bpf"])
def test_a_callgraph_catches_the_slow_call_by_launch_and_by_attach(tickscope, obeys, title, access):
    need_access(access)
    options = ("--function", "frame", "--slower-than", "150ms", "--access", access)
    launched = tickscope.record(*options, "--", obeys, "frame 0", "frame 150", input="")
    recorder, attached = listen(tickscope, *options, "--pid", title.pid)
    tell(title, "frame 0")
    tell(title, "frame 150")
    assert recorder.wait(harness.PATIENCE_S) == 0
    assert not changed_files(title.pid)
    for capture in (launched, attached):
        assert capture.column("SELECT function FROM calls WHERE NOT truncated ORDER BY start") == [
            "frame", "branch", "leaf", "leaf"]
        assert capture.value("SELECT duration FROM calls WHERE function = 'frame'") >= 150e6


def test_a_title_that_is_attached_to_starts_the_capture_itself(tickscope, build):
    title = tickscope.spawn(build("hook_obeys.c", runtime=True))
    assert tell(title, "capture 1") == "-1\n"
    recorder, capture = listen(tickscope, "--on-begin-capture", "--pid", title.pid)
    tell(title, "work 5")
    assert tell(title, "capture 3") == "0\n"
    assert recorder.wait(harness.PATIENCE_S) == 0
    assert work_counts(capture) == (3, 6) and not changed_files(title.pid)


def test_counters_leave_no_descriptor_behind(tickscope, title):
    need_access("perf")
    before = traces(title.pid)
    recorder, capture = tickscope.start_recording(*SUMMARY, "--pmc", "page-faults",
                                                  "--pid", title.pid)
    tell(title, "work 1")
    finish(recorder)
    assert capture.query("SELECT * FROM function_counters") and traces(title.pid) == before


def test_a_function_that_is_not_called_in_time_leaves_no_file_and_no_hook(tickscope, title):
    capture = tickscope.record("--function", "frame", "--timeout", "50ms", "--pid", title.pid,
                               status=124)
    assert "raise --timeout" in capture.run.stderr and not capture.path.exists()
    assert not changed_files(title.pid)


def test_exclusions_and_modules_choose_the_functions(tickscope, obeys, plugin):
    command = ("--", obeys, "work 3", f"plugin {plugin}", "exit 0")
    assert work_counts(tickscope.record(*SUMMARY, "--exclude", "le*", *command)) == (3, None)
    calls = calls_of(tickscope.record(*SUMMARY, "--module", "hook_plugin", *command))
    assert calls["plugin_work"] == 3 and "branch" not in calls


def test_inlined_functions_are_stored_with_their_containers(tickscope, obeys):
    capture = tickscope.record(*SUMMARY, "--", obeys, "work 3", input="")
    rows = capture.report("inlined-functions")
    first = next(index for index, row in enumerate(rows) if row["function"] == "square")
    assert [(row["function"], row["copies"], row["weight"]) for row in rows[first:first + 2]] == [
        ("square", 2, 12), ("leaf", 2, 12)]


def test_a_library_is_hooked_before_its_constructor_at_each_load(tickscope, title, plugin):
    recorder, capture = tickscope.start_recording(*SUMMARY, "--pid", title.pid)
    answers = {tell(title, f"plugin {plugin}") for _ in range(3)}
    generated = [mapping for mapping in code_mappings(title.pid) if not mapping[3]]
    answers |= {tell(title, f"plugin {plugin}") for _ in range(17)}
    assert [mapping for mapping in code_mappings(title.pid) if not mapping[3]] == generated
    finish(recorder)
    calls = calls_of(capture)
    assert answers == {"310\n"} and (calls["plugin_start"], calls["plugin_work"]) == (20, 60)


@pytest.mark.parametrize("how", ["exec", "thread-exec"])
def test_the_title_is_hooked_again_after_exec(tickscope, obeys, how):
    capture = tickscope.record(*SUMMARY, "--", "env", "sh", "-c", 'exec "$@"', "sh", obeys,
                               "work 10", f"{how} work 200", input="")
    assert capture.run.stdout == plain_output(obeys, "work 10", "work 200")
    assert work_counts(capture) == (210, 420)


def test_an_exec_that_goes_round_libc_is_noticed_soon(tickscope, title):
    recorder, capture = tickscope.start_recording(*SUMMARY, "--pid", title.pid)
    for _ in range(10):  # some are noticed while the kernel is still loading the program
        tell(title, "raw-exec work 0")
        wait_until(lambda: "hook_obeys" in changed_files(title.pid), "the new program's hooks")
    tell(title, "work 9")
    finish(recorder)
    assert work_counts(capture) == (9, 18)


def test_a_fork_runs_on_uncounted(tickscope, obeys, plugin):
    commands = ("work 4", f"fork {plugin}", "work 4")
    capture = tickscope.record(*SUMMARY, "--", obeys, *commands, input="")
    assert capture.run.stdout == plain_output(obeys, *commands)
    assert work_counts(capture) == (8, 16)


@pytest.mark.parametrize("preload", [None, "libm.so.6"])
def test_the_title_sees_its_own_environment(tickscope, obeys, preload):
    prefix = ("env", f"LD_PRELOAD={preload}") if preload else ()
    capture = tickscope.record(*SUMMARY, "--", *prefix, obeys, "variable LD_PRELOAD", input="")
    assert capture.run.stdout == f"{preload or 'unset'} 0\n"


@pytest.mark.parametrize("access", ["none", "perf", "bpf"])
def test_a_title_behind_a_launcher_is_hooked_from_its_start(tickscope, obeys, access):
    need_access(access)
    capture = tickscope.record("--type", "summary", "--access", access, "--title=hook_obeys", "--",
                               "sh", "-c", 'date > when; "$0" "work 12"; true', obeys, input="")
    assert work_counts(capture) == (12, 24) and calls_of(capture)["main"] == 1


@pytest.mark.parametrize("access", ["none", "perf", "bpf"])
def test_a_title_with_a_slow_exec_is_hooked_from_its_start(tickscope, build, obeys, access):
    need_access(access)
    capture = tickscope.record("--type", "summary", "--access", access, "--title=hook_obeys", "--",
                               build("hook_launcher.c"), "slow", obeys, "work 12", input="")
    assert work_counts(capture) == (12, 24) and calls_of(capture)["main"] == 1


def test_a_launcher_that_cannot_be_stopped_is_let_go_when_it_can(tickscope, build, obeys):
    recorder, capture = tickscope.start_recording(*SUMMARY, "--title=hook_obeys", "--",
                                                  build("hook_launcher.c"), "vfork", obeys)
    tell(recorder, "work 3")
    (tickscope.folder / "go").touch()
    wait_until((tickscope.folder / "done").exists, "the launcher to go on")
    recorder.communicate("", harness.PATIENCE_S)
    assert work_counts(capture) == (3, 6)


def test_a_title_that_only_takes_the_name_is_hooked_too(tickscope, obeys):
    recorder, capture = tickscope.start_recording(*SUMMARY, "--title", "game", "--", obeys)
    tell(recorder, "name game")
    wait_until(lambda: "hook_obeys" in changed_files(child_of(recorder.pid)), "the hooks")
    recorder.communicate("work 6\n", harness.PATIENCE_S)
    assert work_counts(capture) == (6, 12)


def test_a_delayed_capture_counts_what_comes_after_it(tickscope, obeys):
    recorder, capture = tickscope.start_recording(*SUMMARY, "--delay", "50ms", "--", obeys)
    recorder.communicate("work 8\nexit 4\n", harness.PATIENCE_S)
    assert recorder.returncode == 4 and work_counts(capture) == (8, 16)


def test_threads_that_stand_inside_a_patch_are_moved(tickscope, title):
    tell(title, "stick")
    recorder, capture = tickscope.start_recording(*SUMMARY, "--pid", title.pid)
    assert tell(title, "release") == "84\n"
    finish(recorder)
    calls = calls_of(capture)
    assert (calls["spin_until"], calls["read_late"]) == (1, 1)


def test_a_killed_recorder_leaves_the_title_well_and_the_next_cleans_up(tickscope, title, plugin):
    expected = tell(title, "work 300000")
    recorder, _ = listen(tickscope, "--function", "frame", "--pid", title.pid)
    recorder.kill()
    recorder.wait()
    assert tell(title, "work 300000") == expected
    assert tell(title, f"plugin {plugin}") == "310\n"

    recorder, capture = tickscope.start_recording("--track", "branch", "--pid", title.pid)
    tell(title, "work 7")
    finish(recorder)
    assert capture.column("SELECT function FROM calls") == ["branch"] * 7
    assert not changed_files(title.pid)


def test_a_killed_recorders_jumps_report_nothing_to_the_next(tickscope, build):
    title = tickscope.spawn(build("hook_steady.c"))
    assert title.stdout.readline() == "ready\n"
    options = ("--track", "step", "--locks", "--memory", "--pid", title.pid)
    recorder, _ = tickscope.start_recording(*options)
    recorder.kill()
    recorder.wait()
    capture = tickscope.record("--duration", "200ms", *options)
    assert capture.column("SELECT DISTINCT depth FROM calls") == [0]
    assert capture.value("SELECT count(*) FROM calls WHERE duration = 0 AND NOT truncated") == 0


def test_a_launchs_time_limit_counts_from_when_the_hooks_are_in(tickscope, build):
    program = build("hook_slow_load.c", "-fno-plt")
    capture = tickscope.record("--function", "main", "--timeout", "2500ms", "--", program)
    assert calls_of(capture)["main"] == 1


def test_an_attach_that_execs_overtake_says_so(tickscope, build):
    title = tickscope.spawn(build("hook_execs.c"))
    for _ in range(3):
        run = tickscope.record(*SUMMARY, "--duration", "1ms", "--pid", title.pid, status=None).run
        assert run.returncode == 0 or "it calls exec again" in run.stderr, run.stderr
    assert title.communicate("", harness.PATIENCE_S)[0] == "done\n"


def test_a_second_recorder_is_refused_and_disturbs_nothing(tickscope, title):
    recorder, capture = tickscope.start_recording(*SUMMARY, "--pid", title.pid)
    second = tickscope.record(*SUMMARY, "--pid", title.pid, status=125)
    assert f"another recorder ({recorder.pid})" in second.run.stderr and not second.path.exists()
    tell(title, "work 2")
    finish(recorder)
    assert work_counts(capture) == (2, 4)


def test_a_stopped_title_stays_stopped(tickscope, title):
    title.send_signal(signal.SIGSTOP)
    os.waitpid(title.pid, os.WUNTRACED)
    tickscope.record(*SUMMARY, "--pid", title.pid, "--duration", "1ms")
    wait_until(lambda: "T (stopped)" in Path(f"/proc/{title.pid}/status").read_text(), "the stop")
    title.send_signal(signal.SIGCONT)
    assert tell(title, "work 0") == "0\n"


def test_200_attaches_harm_no_thread(tickscope, build, plugin):
    program = build("hook_storm.c")
    storms = [tickscope.spawn(program, plugin)]
    for round_number in range(200):
        # Only a first attach calls dlopen, so the storm starts afresh now and then.
        if round_number % 10 == 0:
            storms.append(tickscope.spawn(program, plugin))
            assert storms.pop(0).communicate("", harness.PATIENCE_S) == ("ready\nunharmed\n", "")
        kind = SUMMARY if round_number % 3 else ("--track", "fibonacci")
        if round_number % 25 == 0:
            kind = (*SUMMARY, "--module", "*")
        tickscope.record(*kind, "--access", "none", "--pid", storms[0].pid, "--duration",
                         "3ms").path.unlink()
    assert storms[0].communicate("", harness.PATIENCE_S) == ("ready\nunharmed\n", "")


@pytest.mark.parametrize("name, complaint", [
    ("brnach", 'did you mean branch?'), ("square", "only inlined, into leaf"),
    ("find_caller", "cannot be hooked, since")])
def test_a_bad_name_fails_before_the_title_runs_or_is_touched(tickscope, obeys, title, name,
                                                              complaint):
    for target in (("--", obeys, "work 1"), ("--pid", title.pid)):
        capture = tickscope.record("--function", name, *target, status=125, input="")
        assert complaint in capture.run.stderr
        assert capture.run.stdout == "" and not capture.path.exists()
    assert "tickscope-probe" not in Path(f"/proc/{title.pid}/maps").read_text()


def test_a_static_program_is_refused(tickscope, build):
    program = build("hook_prologues.c", harness.source_path("hook_prologues.S"), "-static")
    capture = tickscope.record(*SUMMARY, "--", program, status=125)
    assert "linked statically" in capture.run.stderr and capture.run.stdout == ""
    behind = tickscope.record(*SUMMARY, "--", "env", program)
    assert "linked statically" in behind.run.stderr and behind.run.stdout == plain_output(program)


def test_an_install_under_a_path_with_a_space_can_hook(tickscope, obeys, monkeypatch):
    moved = tickscope.folder / "my tools"
    shutil.copytree(harness.PREFIX, moved, symlinks=True, ignore=shutil.ignore_patterns("demo"))
    monkeypatch.setattr(harness, "TOOL", moved / "bin/tickscope")
    assert work_counts(tickscope.record(*SUMMARY, "--", obeys, "work 2", input="")) == (2, 4)


def test_a_title_in_a_container_is_handed_the_probe(tickscope, obeys):
    need_root("to make namespaces")
    hide = f'mount -t tmpfs none "{harness.PREFIX}" && exec "$0" "work 0"'
    outside = tickscope.spawn(*harness.OWN_PID_NAMESPACE, "sh", "-c", hide, obeys)
    outside.stdout.readline()
    recorder, capture = tickscope.start_recording(*SUMMARY, "--pid", child_of(outside.pid))
    tell(outside, "work 3")
    tell(outside, "exec work 0")
    wait_until(lambda: "hook_obeys" in changed_files(child_of(outside.pid)), "the new hooks")
    tell(outside, "work 4")
    finish(recorder)
    assert work_counts(capture) == (7, 14)
    assert outside.communicate("")[1] == ""


def test_saved_lists_apply(tickscope, obeys, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tickscope.folder))
    lists = tickscope.folder / "tickscope/lists/hook_obeys"
    lists.mkdir(parents=True)
    (lists / "tracked.txt").write_text("leaf\n")
    (lists / "brackets.txt").write_text("branch\n")
    capture = tickscope.record("--saved-lists", "--", obeys, "work 1", input="")
    assert capture.column("SELECT function FROM calls") == ["leaf"] * 2
    assert capture.column("SELECT name FROM events") == ["branch"]

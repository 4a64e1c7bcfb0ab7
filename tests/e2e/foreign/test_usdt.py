"""USDT probes, against the program's own clock and counts."""

import collections
import shutil
import subprocess

import pytest

from harness import need_access, wait_until

PAIRS = ("--usdt", "Load = game:load..game:loaded", "--usdt", "game:mix()..game:mixed()")


@pytest.fixture(autouse=True)
def needs_bpf():
    need_access("bpf")


@pytest.mark.parametrize("compiler, level", [("gcc", "-O2"), ("clang", "-O0")])
def test_a_probe_is_a_marker_with_its_arguments(tickscope, build, compiler, level):
    title = build("usdt_probes.c", level, compiler=compiler, runtime=True)
    capture = tickscope.record("--usdt", "game:numbers(d,d,d,x)", "--usdt", "*:mem*",
                               "--usdt", "game:texts(s, s, s, s)", "--", title)
    assert capture.run.stdout.startswith("semaphore 1 0\n")
    assert capture.column("SELECT name FROM markers ORDER BY time") == [
        f"game:numbers -3 {2**64 - 1} -7 0xff", "game:memory -2 -4",
        "game:texts <b>%s far (null) ?"]
    assert "USDT" not in capture.run.stderr


def test_pairs_have_true_times_and_nest_with_other_events(tickscope, build):
    title = build("usdt_probes.c", "-O2", compiler="gcc", runtime=True)
    capture = tickscope.record(*PAIRS, "--bracket", "think", "--", title)
    hits = collections.defaultdict(list)
    for probe, before, after in map(str.split, capture.run.stdout.splitlines()):
        hits[probe].append(range(int(before), int(after) + 1))
    events = {row["name"]: row for row in capture.query("SELECT * FROM events ORDER BY start")}
    assert [(name, row["depth"], row["truncated"]) for name, row in events.items()] == [
        ("Load 1", 0, 0), ("think", 1, 0), ("Think", 2, 0), ("Load 2", 0, 0), ("game:mix", 0, 0),
        ("Load 4", 0, 1)]
    for name, begin, end in (("Load 1", hits["load"][0], hits["loaded"][1]),
                             ("Load 2", hits["load"][1], hits["loaded"][2]),
                             ("game:mix", hits["mix"][0], hits["mixed"][0])):
        assert events[name]["start"] in begin
        assert events[name]["start"] + events[name]["duration"] in end
    assert capture.query("SELECT name, key, value FROM event_arguments JOIN events "
                         "USING (event_id) ORDER BY start") == [
        {"name": "Load 1", "key": "end0", "value": 10},
        {"name": "Load 2", "key": "end0", "value": 20}]
    assert "game:loaded that ended no event, since the capture has no begin for them: 1" \
        in capture.run.stderr


def test_each_copy_of_a_file_is_probed(tickscope, build):
    title = build("usdt_exec.c")
    copies = [shutil.copy(title, tickscope.folder / name) for name in ("second", "third")]
    capture = tickscope.record("--usdt", "game:begin", "--", title, *copies)
    assert capture.column("SELECT name FROM markers") == ["game:begin"] * 3


def test_probes_go_on_after_an_exec_by_a_second_thread(tickscope, build):
    title = build("usdt_exec.c", "-DTHREAD")
    capture = tickscope.record("--usdt", "game:begin", "--", title, title, title)
    assert capture.column("SELECT name FROM markers") == ["game:begin"] * 3


def test_an_exec_ends_the_open_pairs(tickscope, build):
    capture = tickscope.record("--usdt", "game:begin..game:end", "--", build("usdt_exec.c"),
                               "/usr/bin/python3", "-c", "import time; print(time.monotonic_ns())")
    [event] = capture.query("SELECT start + duration AS end, truncated FROM events")
    assert event["truncated"] and event["end"] < int(capture.run.stdout)


def test_a_killed_recorder_leaves_no_probe(tickscope, build):
    title = tickscope.spawn(build("usdt_probes.c", "-O2", compiler="gcc", runtime=True), "wait")
    recorder, _ = tickscope.start_recording("--usdt", "game:*", "--pid", title.pid)

    def is_probed():
        with open(f"/proc/{title.pid}/maps") as maps:
            start, end = (int(word, 16) for word in
                          next(line for line in maps if " r-xp " in line).split()[0].split("-"))
        with open(f"/proc/{title.pid}/mem", "rb", 0) as memory, open(title.args[0], "rb") as file:
            memory.seek(start)
            return memory.read(end - start) not in file.read()

    wait_until(is_probed, "the probes")
    recorder.kill()
    recorder.wait()
    wait_until(lambda: not is_probed(), "the probes to go")
    assert title.communicate("\n")[0].startswith("semaphore 0 0\n")
    assert title.returncode == 0


def test_the_collections_of_debians_python(tickscope):
    if b"gc__start" not in subprocess.check_output(["readelf", "-n", "/usr/bin/python3"]):
        pytest.skip("this python3 has no USDT probes")
    script = ("import gc, os, json; gc.disable(); [gc.collect(1) for _ in range(50)];"
              "print(*(g['collections'] for g in gc.get_stats()), flush=True); os._exit(0)")
    capture = tickscope.record("--usdt", "GC=python:gc__start..python:gc__done", "--usdt",
                               "python:import__find__load__start(s)", "--usdt", "python:absent",
                               "--", "/usr/bin/python3", "-c", script)
    assert [capture.value(f"SELECT count(*) FROM events WHERE name = 'GC {generation}' "
                          "AND NOT truncated") for generation in range(3)] == [
        int(count) for count in capture.run.stdout.split()]
    assert "python:import__find__load__start json" in capture.column("SELECT name FROM markers")
    assert "no USDT probe python:absent; it has python:audit, " in capture.run.stderr


@pytest.mark.parametrize("options, cause", [
    (("--usdt", "gc__start"), "PROVIDER:NAME"), (("--usdt", "a:b(q)"), "PROVIDER:NAME"),
    (("--usdt", "a:b", "--access", "perf"), "needs BPF"),
    (("--usdt", "a:b", "--hands-off"), "put code into the title")])
def test_what_cannot_work_is_refused(tickscope, options, cause):
    run = tickscope.run("record", "--scope", "tree", *options, "--", "touch", "ran", status=None)
    assert run.returncode != 0 and cause in run.stderr
    assert not (tickscope.folder / "ran").exists()


@pytest.mark.heavy
def test_begins_that_never_end_change_no_other_event(tickscope, build):
    title = build("usdt_flood.c", runtime=True)
    capture = tickscope.record("--usdt", "game:tick..game:never", "--usdt",
                               "Turn=game:turn..game:turn", "--", title)
    assert capture.column("SELECT truncated FROM events WHERE name = 'Work'") == [0] * 5000
    assert capture.query("SELECT count(*) AS count, sum(truncated) AS truncated FROM events "
                         "WHERE name = 'game:tick'") == [{"count": 5000, "truncated": 5000}]
    assert capture.column("SELECT name FROM events WHERE name LIKE 'Turn%' AND NOT truncated "
                          "ORDER BY start") == ["Turn 0", "Turn 1"]

"""Generated code has the names that its compiler gave it at the time."""

import os
from pathlib import Path

import pytest

from harness import need_access


def record(tickscope, build, mode):
    """Returns the capture, the title's pid and page, and the ms that each function ran."""
    need_access("perf")
    capture = tickscope.record("--sample-rate", 2000, "--", build("compiler.c"), mode, status=None)
    (pid, page), *spent = map(str.split, capture.run.stdout.splitlines())
    Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=mode != "map")
    return capture, pid, page, {name: int(ms) for name, ms in spent}


def counts_of(capture):
    return {row["function"]: row["n"] for row in capture.query("""SELECT function, count(*) n
        FROM samples JOIN stack_frames USING (stack_id) WHERE module = '[jit]' GROUP BY 1""")}


def assert_shares(capture, spent):
    counts = counts_of(capture)
    for name, ms in spent.items():
        assert counts.get(name, 0) / sum(counts.values()) == pytest.approx(
            ms / sum(spent.values()), abs=0.05), counts


def test_a_perf_map_names_a_reused_address_by_time_even_if_never_flushed(tickscope, build):
    capture, _, _, spent = record(tickscope, build, "map")
    assert_shares(capture, spent)


def test_a_jitdump_gives_times_moves_lines_and_unwind_rules(tickscope, build):
    capture, _, _, spent = record(tickscope, build, "dump")
    assert_shares(capture, spent)
    assert capture.query("SELECT DISTINCT file, line FROM stack_frames WHERE function = 'first'") \
        == [{"file": "first.src", "line": 42}]
    assert capture.query("""SELECT DISTINCT b.function, complete FROM stack_frames a
        JOIN stack_frames b ON b.stack_id = a.stack_id AND b.depth = a.depth + 1
        JOIN stacks ON stacks.stack_id = a.stack_id WHERE a.function = 'frameless'""") \
        == [{"function": "run", "complete": 1}]
    assert capture.query("SELECT * FROM modules WHERE path GLOB '*.dump'") == []


@pytest.mark.heavy
def test_precompiled_code_has_its_name_once_a_long_jitdump_has_been_read(tickscope, build):
    capture, *_ = record(tickscope, build, "precompiled")
    assert capture.value("""SELECT function FROM samples JOIN stack_frames USING (stack_id)
        WHERE module IN ('[jit]', 'title.dll') ORDER BY time DESC LIMIT 1""") == "precompiled"


def test_a_damaged_jitdump_keeps_the_earlier_names_and_says_so(tickscope, build):
    capture, *_ = record(tickscope, build, "cut-dump")
    assert set(counts_of(capture)) == {"first", "[jit]"}
    assert capture.value("""SELECT count(*) FROM stack_frames a JOIN stack_frames b USING (stack_id)
                            WHERE a.function = 'first' AND b.function = 'callback'""") == 0
    assert "damaged" in capture.value("SELECT problem FROM modules WHERE module = '[jit]'")


def test_a_map_written_after_the_capture_serves_symbols(tickscope, build):
    capture, pid, page, _ = record(tickscope, build, "silent")
    assert set(counts_of(capture)) == {"[jit]"}
    late = Path(f"/tmp/perf-{pid}.map")
    try:
        late.write_bytes(f"not a line\r\n0x{page} 0x20 void game.Enemy.think(int)\r\n".encode())
        os.utime(late, (0, 0))
        tickscope.run("symbols", capture.path)
        assert set(counts_of(capture)) == {"[jit]"}, "a map of an earlier process was used"
        late.touch()
        tickscope.run("symbols", capture.path)
    finally:
        late.unlink()
    assert set(counts_of(capture)) == {"game.Enemy.think"}
    assert not capture.value("SELECT problem FROM modules WHERE module = '[jit]'")


@pytest.mark.parametrize("options, words, own, expected", [
    ((), "", {}, ""),
    ((), "# mono", {}, "--jitmap disable_omit_fp"),
    ((), "# mono java", {"MONO_ENV_OPTIONS": "--jitmap", "MONO_DEBUG": "casts"},
     "--jitmap disable_omit_fp,casts"),
    (("--jit", "mono"), "", {}, "--jitmap disable_omit_fp"),
    (("--jit", "none"), "# mono", {}, ""),
    (("--hands-off",), "# mono", {}, "")])
def test_a_launch_sets_only_the_switches_that_are_called_for(tickscope, options, words, own,
                                                             expected):
    plain = {"PATH": os.environ["PATH"]}
    capture = tickscope.record(
        *options, "--", "sh", "-c",
        f"echo $MONO_ENV_OPTIONS $MONO_DEBUG $NODE_OPTIONS $JAVA_TOOL_OPTIONS {words}",
        env=plain | own)
    assert capture.run.stdout.strip() == expected
    assert capture.column("SELECT value FROM metadata WHERE key = 'jit_switch'") == [
        "MONO_ENV_OPTIONS=--jitmap", "MONO_DEBUG=disable_omit_fp"][bool(own) if expected else 2:]


def test_an_unknown_runtime_is_refused(tickscope):
    run = tickscope.run("record", "--scope", "tree", "--jit", "ruby", "--", "true", status=None)
    assert run.returncode != 0 and '"ruby"' in run.stderr

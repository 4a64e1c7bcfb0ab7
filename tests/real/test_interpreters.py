"""A default capture has the frames of Lua and Python, in the shares that the script measured."""

import os
import shutil
import subprocess
from collections import Counter

import pytest

from harness import need_access
from real_programs import INPUTS, Graphical

SCRIPTS = INPUTS / "scripts"
COMMANDS = {"luajit": ["luajit"], "luajit-interpreted": ["luajit", "-joff"], "lua5.1": ["lua5.1"],
            "lua5.4": ["lua5.4"], "linked-in": None, "python3.11": ["/usr/bin/python3.11"],
            "python3.12": ["python3.12"], "python3.13": ["python3.13"]}
HOST = """/* A title with Lua linked into it. */
#include <lauxlib.h>
#include <lualib.h>

int main(int argc, char **argv)
{
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    return argc != 2 || luaL_dofile(state, argv[1]);
}
"""


def command_of(name, folder):
    if name == "linked-in":
        subprocess.run(["gcc", "-O2", "-s", "-I/usr/include/lua5.4", "-xc", "-", "-o",
                        folder / "host", "-l:liblua5.4.a", "-lm"], input=HOST.encode(), check=True)
        return [folder / "host"]
    command = COMMANDS[name]
    if not shutil.which(command[0]) or subprocess.run([*command, "/dev/null"]).returncode:
        pytest.skip(f"{command[0]} is not installed")
    return command


def stacks_of(capture, source):
    """Each stack's rows, outermost first, with how often it occurs."""
    stacks = {}
    for row in capture.query(f"""SELECT stack_id, n, complete, function, file, line, language
            FROM (SELECT stack_id, count(*) n FROM {source} GROUP BY 1) JOIN stacks USING (stack_id)
            JOIN stack_frames USING (stack_id) ORDER BY stack_id, depth DESC"""):
        stacks.setdefault(row["stack_id"], []).append(row)
    return [(rows, rows[0]["n"]) for rows in stacks.values()]


def line_with(script, text):
    return next(n for n, line in enumerate(script.read_text().splitlines(), 1) if text in line)


@pytest.mark.parametrize("name", COMMANDS)
def test_script_frames(tickscope, name):
    need_access("bpf")
    language = "python" if "python" in name else "lua"
    script = SCRIPTS / ("shares.py" if language == "python" else "shares.lua")
    capture = tickscope.record("--scope", "tree", "--sample-rate", 3000, "--",
                               *command_of(name, tickscope.folder), script)
    spent = {phase: float(seconds) for phase, seconds in
             map(str.split, capture.run.stdout.splitlines())}
    stacks = stacks_of(capture, "samples")
    counts = Counter()
    for rows, count in stacks:
        names = [row["function"] for row in rows if row["language"] == language]
        phases = set(names) & set(spent)
        counts.update(dict.fromkeys([*phases, "all"], count))
        counts["whole"] += count * rows[0]["complete"]
        assert len(phases) <= 1, names
        if rows[0]["complete"] and "fibonacci" in names:
            assert names[names.index("fibonacci") - 1] in ("recursion", "récursion"), names
        if rows[0]["complete"] and "by_size" in names:
            place = [row["function"] for row in rows].index("by_size")
            assert names[-2].startswith("Sorter"), names
            counts["under script" if rows[place - 1]["language"] else "under native sort"] += count
        if rows[0]["complete"] and "measure" in names[:-1]:
            place = [row["function"] for row in rows].index("measure")
            counts["over script" if rows[place + 1]["language"] else "over native pcall"] += count
    found = sum(counts[phase] for phase in spent)
    assert counts["whole"] >= 0.95 * counts["all"] and found >= 0.85 * counts["all"], counts
    assert counts["under native sort"] > counts["under script"], counts
    if name.startswith(("lua5", "linked")):
        assert counts["over native pcall"] > 20 * counts["over script"], counts
    for phase, seconds in spent.items():
        assert counts[phase] / found == pytest.approx(seconds / sum(spent.values()), abs=0.05)

    waits = stacks_of(capture, "thread_states WHERE state = 'waiting'")
    places = {(row["file"], row["line"]) for rows, _ in waits for row in rows
              if row["function"] == "wait_for_child"}
    assert places == {(str(script), line_with(script, "wait_for_child():" if language == "python"
                                              else "function wait_for_child") + 1)}

    def modules(code):
        return {row["module"] for row in capture.report("stacks", "--flat", "--code", code,
                                                        "--limit", 10000)}
    assert f"[{language}]" in modules("both") - modules("native")
    inner = capture.report("stacks", "--code", "script", "--root", "fibonacci", "--group", "none")
    assert {row["name"] for row in inner} == {"fibonacci"}


@pytest.mark.parametrize("lua", ["lua5.1", "lua5.4"])
def test_iterators_and_metamethods_have_their_own_evaluator(tickscope, lua):
    need_access("bpf")
    (tickscope.folder / "calls.lua").write_text("""
        local function spin() local stop = os.clock() + 0.1 repeat until os.clock() > stop end
        local function plain() spin() end
        local function iterator() spin() end
        local function tail_called() spin() end
        local function passes_on() return tail_called() end
        local function metamethod() spin() end
        local function outer()
            plain()
            for _ in iterator do end
            for _ in passes_on do end
            local _ = setmetatable({}, {__index = metamethod}).missing
        end
        os.execute("sleep 0.1")
        outer()""")
    capture = tickscope.record("--", lua, tickscope.folder / "calls.lua")
    native_callers = {}
    for rows, count in stacks_of(capture, "samples"):
        names = [row["function"] for row in rows]
        if "spin" in names and rows[0]["complete"]:
            place = names.index("spin") - 1
            native_callers.setdefault(names[place], set()).add(not rows[place - 1]["language"])
    assert native_callers == {"plain": {False}, "iterator": {True}, "tail_called": {True},
                              "metamethod": {True}}


def test_a_function_in_reused_memory_has_its_own_name(tickscope):
    need_access("bpf")
    capture = tickscope.record("--scope", "tree", "--", "/usr/bin/python3", "-c", """if 1:
        import time
        time.sleep(0.1)
        for n in range(10, 50):
            names = {"time": time}
            exec(f"def made_{n}(): time.sleep(0.002)", names)
            names[f"made_{n}"]()
            names.clear()""")
    names = capture.column("""SELECT function FROM thread_states JOIN stack_frames USING (stack_id)
                              WHERE function GLOB 'made_*' GROUP BY 1 ORDER BY min(start)""")
    assert names == [f"made_{n}" for n in range(10, 50)]


def test_the_code_of_a_python_file_is_called_by_that_file(tickscope):
    need_access("bpf")
    (tickscope.folder / "package").mkdir()
    for name, text in {"main.py": "import package", "package/__init__.py": "from . import slow",
                       "package/slow.py": "import time\nfor _ in range(30): time.sleep(0.01)"
                       }.items():
        (tickscope.folder / name).write_text(text)
    capture = tickscope.record("--scope", "tree", "--", "/usr/bin/python3", "-B", "main.py")
    assert {"main.py:<module>", "package/__init__.py:<module>", "slow.py:<module>"} <= set(
        capture.column("SELECT DISTINCT function FROM stack_frames"))


def test_the_functions_of_stripped_bytecode_are_told_apart(tickscope):
    need_access("bpf")
    (tickscope.folder / "game.lua").write_text("\n".join(
        f"local function {name}() local stop = os.clock() + 0.2 repeat until os.clock() > stop end "
        f"{name}()" for name in ("one", "two")))
    subprocess.run(["luajit", "-b", "game.lua", "game.out"], cwd=tickscope.folder, check=True)
    capture = tickscope.record("--", "luajit", "-joff", "game.out")
    assert len(capture.column("SELECT DISTINCT function FROM stack_frames "
                              "WHERE function GLOB 'game.out:*'")) == 3


def test_nothing_inlined_into_the_evaluator_is_a_caller_of_the_script(tickscope):
    need_access("bpf")
    python = shutil.which("python3")
    version = subprocess.check_output([python, "-V"], text=True).split()[1]
    if not version.startswith(("3.11.", "3.12.", "3.13.")):
        pytest.skip(f"python3 is {version}")
    capture = tickscope.record("--", python, "-c", "for i in range(10000000): pass")
    assert capture.column("""SELECT DISTINCT caller.function FROM stack_frames script
        JOIN stack_frames caller USING (stack_id) WHERE script.function = '<string>:<module>'
        AND caller.depth = script.depth + 1""") == ["_PyEval_EvalFrameDefault"]


def test_a_loop_in_the_frames_gives_a_cut_stack_that_is_counted(tickscope):
    need_access("bpf")
    capture = tickscope.record("--scope", "tree", "--", "/usr/bin/python3.11", "-c", """if 1:
        import ctypes, sys, time
        def looped():
            frame = ctypes.c_size_t.from_address(id(sys._getframe()) + 24).value
            previous = ctypes.c_size_t.from_address(frame + 48)
            kept, previous.value = previous.value, frame
            time.sleep(0.05)
            previous.value = kept
        time.sleep(0.1)
        looped()""")
    assert capture.column("""SELECT DISTINCT complete
        FROM thread_states JOIN stacks USING (stack_id)
        JOIN stack_frames USING (stack_id) WHERE function = 'looped' AND duration > 40e6""") == [0]
    assert capture.value("SELECT sum(count) FROM losses WHERE source = 'cut stacks'") >= 1


def test_an_unknown_layout_gets_native_frames_and_a_note(tickscope):
    need_access("bpf")
    capture = tickscope.record("--scope", "tree", "--", "lua5.3", SCRIPTS / "shares.lua")
    assert "Stacks in Lua 5.3 have native frames only" in capture.run.stderr
    assert capture.value("SELECT count(*) FROM stack_frames WHERE language NOT NULL") == 0
    assert capture.value("SELECT avg(complete) FROM samples JOIN stacks USING (stack_id)") > 0.95


def test_explain_names_the_lua_function_of_a_hitch(tickscope):
    need_access("bpf")
    capture = tickscope.record("--scope", "tree", "--", "love", SCRIPTS / "hitch",
                               env=os.environ | Graphical(tickscope).variables)
    hitch = next(row for row in capture.report("hitches") if int(row["name"].split()[1]) > 30)
    assert "plan_routes" in tickscope.run("explain", capture.path, "--event",
                                          hitch["name"]).stdout

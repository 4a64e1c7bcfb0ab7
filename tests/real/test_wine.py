"""Windows programs under Debian's Wine, built by MinGW with DWARF and by clang with a PDB."""

import json
import os
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from harness import Tickscope, need_access, source_path
from stack_reader import DENSE, all_names, module_row, sampled_stacks, through

SOURCE = source_path("windows_game.c")
IMPORTS = """InitializeCriticalSection EnterCriticalSection LeaveCriticalSection CreateEventA SetEvent
    WaitForSingleObject CreateThread GetModuleHandleA GetProcAddress GetEnvironmentVariableA
    GetStdHandle WriteFile Sleep ExitProcess"""
# That of LLVM 14 gives an inlined call of a PDB the line of the next one.
SYMBOLIZER = "llvm-symbolizer-16"
NAME = "a_long_windows_game"
BUILDS = ["dwarf", "pdb"]
CHAIN = ["leaf", "saves_registers", "has_parts", "compute"]


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, text=True, stdout=subprocess.PIPE,
                          **options).stdout


def build_with_pdb(folder, *flags):
    folder.mkdir()
    (folder / "k.def").write_text("\n".join(["LIBRARY kernel32.dll", "EXPORTS", *IMPORTS.split()]))
    run("llvm-dlltool", "-m", "i386:x86-64", "-d", "k.def", "-l", "k.lib", cwd=folder)
    run("clang", "--target=x86_64-pc-windows-msvc", "-xc++", "-O2", "-g", "-gcodeview", *flags,
        "-c", SOURCE, "-o", "game.obj", cwd=folder)
    run("lld-link", "/debug", "/nodefaultlib", "/entry:main", "/subsystem:console",
        f"/out:{NAME}.exe", "game.obj", "k.lib", cwd=folder)
    return folder / f"{NAME}.exe"


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    """A prefix whose server is running, the two builds, and a capture of each."""
    need_access("bpf")
    folder = tmp_path_factory.mktemp("wine")
    variables = os.environ | {"WINEPREFIX": str(folder / "prefix"), "WINEDEBUG": "-all"}
    variables.pop("DISPLAY", None)
    programs = {"dwarf": folder / f"{NAME}.exe", "pdb": build_with_pdb(folder / "pdb")}
    run("x86_64-w64-mingw32-gcc", "-O2", "-g", SOURCE, "-o", programs["dwarf"])
    (folder / "prefix").mkdir()
    quiet = dict(env=variables, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    subprocess.run(["wineserver", "--persistent=120"], **quiet)
    try:
        subprocess.run(["wine", "wineboot", "--init"], **quiet)
        tool = Tickscope(folder)
        yield SimpleNamespace(variables=variables, programs=programs, captures={
            build: tool.record(*DENSE, "--", "wine", program, env=variables)
            for build, program in programs.items()})
    finally:
        subprocess.run(["wineserver", "--kill"], env=variables, check=False)
        subprocess.run(["wineserver", "--wait"], env=variables, check=False)
        shutil.rmtree(folder / "prefix")


def check_stacks(capture):
    stacks = sampled_stacks(capture)
    assert sum(stack.count for stack in stacks if stack.complete) >= \
        0.99 * sum(stack.count for stack in stacks)
    for index, function in enumerate(CHAIN):
        for stack in through(stacks, function):
            assert stack.complete and stack.between(function, "compute") == CHAIN[index:]
            assert stack.names[-1] == "RtlUserThreadStart"


@pytest.mark.parametrize("build", BUILDS)
def test_the_title_is_the_windows_program(wine, build):
    capture = wine.captures[build]
    assert capture.value("SELECT name FROM processes WHERE is_title") == f"{NAME}.exe"
    assert "Saver" in capture.column("SELECT name FROM threads")
    assert "[jit]" not in capture.column("SELECT DISTINCT module FROM stack_frames")


@pytest.mark.parametrize("build", BUILDS)
def test_stacks_are_whole_in_prologues_epilogues_and_chained_entries(wine, build):
    check_stacks(wine.captures[build])


@pytest.mark.parametrize("build", BUILDS)
def test_lines_and_inlined_calls_equal_llvm_symbolizers(wine, build):
    rows = wine.captures[build].query(f"""
        SELECT stack_id, address, function, file, line, inlined FROM stack_frames
        WHERE module = '{NAME}.exe' ORDER BY stack_id, depth""")
    ours, places = {}, []
    for row in rows:
        places.append((row["function"], os.path.basename(row["file"] or ""), row["line"] or 0))
        if not row["inlined"]:
            ours[row["address"]], places = places, []
    lines = run(SYMBOLIZER, "--output-style=JSON", "--relative-address", "--obj",
                wine.programs[build], *map(hex, ours)).strip()
    theirs = {int(answer["Address"], 16): [
        (place["FunctionName"], os.path.basename(place["FileName"]), place["Line"])
        for place in answer["Symbol"]] for answer in json.loads(lines)}
    # llvm-symbolizer names MinGW's entry point after a label inside it.
    theirs = {address: places for address, places in theirs.items() if places[0][0] != ".l_start"}
    assert max(map(len, theirs.values())) >= 3
    assert {address: ours[address] for address in theirs} == theirs


@pytest.mark.parametrize("build", BUILDS)
def test_explain_names_both_hitches(wine, build):
    capture = wine.captures[build]

    def explain_frame_of(function):
        frame = capture.value(f"""
            SELECT frame_id FROM frames WHERE (
                SELECT avg(time) FROM samples JOIN stack_frames USING (stack_id)
                WHERE function = '{function}') BETWEEN start AND start + duration""")
        return capture.tool.run("explain", capture.path, "--event-id", frame).stdout

    assert "find_paths" in explain_frame_of("find_paths")
    text = explain_frame_of("write_save")
    assert "Saver" in text and "write_save" in text and "run_frame" in text


def test_an_attach_finds_the_images_and_the_waits(wine, tickscope):
    title = tickscope.spawn("wine", wine.programs["pdb"], env=wine.variables | {"LINGER": "1"})
    assert title.stdout.readline() == "running\n"
    capture = tickscope.record(*DENSE, "--pid", title.pid, "--duration", "1s")
    assert capture.value("SELECT name FROM processes WHERE is_title") == f"{NAME}.exe"
    check_stacks(capture)
    assert {"Sleep", "WaitForSingleObject", "save"} <= all_names(capture)
    refusal = tickscope.run("record", "--scope", "tree", "--pid", title.pid, "--function", "leaf",
                            status=125)
    assert "Wine" in refusal.stderr and title.poll() is None


def test_hooks_are_refused_before_the_title_starts(wine, tickscope):
    refusal = tickscope.run("record", "--scope", "tree", "--function", "leaf", "--", "wine",
                            wine.programs["pdb"], env=wine.variables, status=125)
    assert "Wine" in refusal.stderr and not refusal.stdout


def test_only_the_pdb_of_the_build_gives_names(wine, tickscope):
    program = build_with_pdb(tickscope.folder / "game")
    pdb = program.with_suffix(".pdb")
    sound = pdb.read_bytes()
    shutil.copy(build_with_pdb(tickscope.folder / "other", "-O1").with_suffix(".pdb"), pdb)
    capture = tickscope.record("--", "wine", program, env=wine.variables)

    def own_names():
        return capture.column(f"SELECT function FROM stack_frames WHERE module = '{program.name}'")

    assert all(name.startswith(f"{program.name}+0x") for name in own_names())
    row = module_row(capture, program)
    assert "another build" in row["problem"] and "--symbol-path" in row["problem"]
    pdb.write_bytes(sound[:len(sound) // 2])
    assert "damaged" in tickscope.run("symbols", capture.path).stderr
    assert all("+0x" in name for name in own_names())

    store = tickscope.folder / "store" / pdb.name / row["build_id"].upper()
    store.mkdir(parents=True)
    (store / pdb.name).write_bytes(sound)
    program.unlink()
    tickscope.run("symbols", capture.path, "--symbol-path", "store")
    assert {"compute", "physics::Body<unsigned int>::step"} <= set(own_names())
    assert module_row(capture, program)["problem"] == ""


def test_one_of_wines_own_programs_has_named_stacks(wine, tickscope):
    capture = tickscope.record(*DENSE, "--title", "cmd.exe", "--", "wine", "cmd.exe", "/c",
                               "for /l %i in (1,1,3000) do @set x=%i", env=wine.variables)
    stacks = through(sampled_stacks(capture), "WCMD_for")
    assert sum(stack.count for stack in stacks if stack.complete and "wmain" in stack.names) >= \
        0.99 * sum(stack.count for stack in stacks)

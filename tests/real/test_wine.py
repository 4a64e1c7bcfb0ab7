"""Windows programs under Debian's Wine, built by MinGW with DWARF and by clang with a PDB."""

import json
import os
import shutil
import signal
import subprocess
from types import SimpleNamespace

import pytest

from harness import PREFIX, ROOT, TOOL, Capture, Tickscope, need_access, need_root, source_path, \
    wait_until
from stack_reader import DENSE, all_names, module_row, sampled_stacks, through

pytestmark = pytest.mark.xdist_group("wine")

INPUTS = ROOT / "tests/real/inputs"
SOURCE = source_path("windows_game.c")
IMPORTS = """InitializeCriticalSection EnterCriticalSection LeaveCriticalSection CreateEventA
    SetEvent WaitForSingleObject CreateThread GetModuleHandleA GetProcAddress
    GetEnvironmentVariableA GetStdHandle WriteFile Sleep ExitProcess"""
# That of LLVM 14 gives an inlined call of a PDB the line of the next one.
SYMBOLIZER = "llvm-symbolizer-19"
NAME = "a_long_windows_game"
MINGW = "x86_64-w64-mingw32-gcc"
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


def build_with_events(folder):
    """The program, beside a WinPixEventRuntime.dll of its own that records nothing."""
    folder.mkdir()
    idle = ["PIXEventsReplaceBlock", "PIXReportCounter", "PIXBeginCapture2", "PIXEndCapture",
            *(f"PIX{call}OnCommand{context}" for call in ("BeginEvent", "SetMarker", "EndEvent")
              for context in ("List", "Queue"))]
    own = "void *PIXGetThreadInfo(void) { static void *info[3]; return info; }" \
        "int PIXGetCaptureState(void) { return 77; }"
    own += "".join(f"void {f}(void) {{}}" for f in idle)
    run(MINGW, "-shared", "-xc", "-", "-o", "WinPixEventRuntime.dll", input=own, cwd=folder)
    run(MINGW, "-O2", "-g", INPUTS / "windows_events.c", "WinPixEventRuntime.dll",
        "-o", "events.exe", cwd=folder)
    return folder / "events.exe"


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    """A prefix whose server is running, the two builds, and a capture of each."""
    need_access("bpf")
    folder = tmp_path_factory.mktemp("wine")
    variables = os.environ | {"WINEPREFIX": str(folder / "prefix"), "WINEDEBUG": "-all"}
    tool = Tickscope(folder)
    screen = tool.spawn("Xvfb", "-displayfd", 1, "-noreset", "-nolisten", "unix",
                        stderr=subprocess.DEVNULL)
    variables |= {"DISPLAY": f":{screen.stdout.readline().strip()}", "HOME": str(folder),
                  "LIBGL_ALWAYS_SOFTWARE": "1", "WINEDLLOVERRIDES": "mscoree,mshtml="}
    programs = {"dwarf": folder / f"{NAME}.exe", "pdb": build_with_pdb(folder / "pdb")}
    run(MINGW, "-O2", "-g", SOURCE, "-o", programs["dwarf"])
    events = build_with_events(folder / "events")
    (folder / "prefix").mkdir()
    quiet = dict(env=variables, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    subprocess.run(["wineserver", "--persistent=120"], **quiet)
    try:
        # Wine's services outlive the recorder, and would keep its pipes open.
        subprocess.run([TOOL, "record", "--scope", "tree", "--sample-rate", "0",
                        "--no-switch-stacks", "-o", folder / "boot.tks", "--", "wine", "wineboot",
                        "--init"], **quiet)
        yield SimpleNamespace(variables=variables, programs=programs, events=events, captures={
            build: tool.record(*DENSE, "--", "wine", program, env=variables)
            for build, program in programs.items()})
    finally:
        subprocess.run(["wineserver", "--kill"], env=variables, check=False)
        subprocess.run(["wineserver", "--wait"], env=variables, check=False)
        tool.end_children()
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


def test_without_bpf_the_dispatcher_is_named_as_the_cause_of_cut_stacks(wine, tickscope):
    capture = tickscope.record("--access", "perf", "--", "wine", wine.programs["pdb"],
                               env=wine.variables)
    assert "Wine's dispatcher" in capture.run.stderr
    assert all(stack.complete for stack in through(sampled_stacks(capture), "leaf"))
    # Of the 80 calls of Sleep, none counts as a stack that was too deep to copy.
    assert capture.value("SELECT total(count) FROM losses WHERE source = 'cut stacks'") < 20


@pytest.mark.parametrize("how", ["launch", "attach"])
def test_without_privilege_the_images_have_names_and_stacks(wine, tickscope, how):
    target = ["--", "wine", wine.programs["dwarf"]]
    if how == "attach":
        title = tickscope.spawn(*target[1:], env=wine.variables | {"LINGER": "1"})
        assert title.stdout.readline() == "running\n"
        target = ["--pid", title.pid, "--duration", "2s"]
    capture = tickscope.record("--access", "none", *target, env=wine.variables)
    assert any(stack.complete and stack.names[-1] == "RtlUserThreadStart"
               for stack in through(sampled_stacks(capture), "compute"))


def test_an_agent_in_the_title_takes_none_of_its_frames(wine, tickscope):
    capture = tickscope.record(*DENSE, "--memory", "--", "wine", wine.programs["dwarf"],
                               env=wine.variables)
    check_stacks(capture)


def test_the_title_is_the_game_when_the_loader_starts_it_as_a_child(tickscope):
    """As the 32-bit loader does with a 64-bit game."""
    shutil.copy("/bin/sleep", tickscope.folder / "game.exe")
    loader = tickscope.folder / "wine"
    loader.write_text('#!/bin/sh\n"./$1" 0.2\nexit')
    loader.chmod(0o755)
    capture = tickscope.record("--", loader, "game.exe")
    assert capture.value("SELECT name FROM processes WHERE is_title") == "game.exe"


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
    capture = tickscope.record(*DENSE, "--", "wine", "cmd", "/c",
                               "for /l %i in (1,1,3000) do @set x=%i", env=wine.variables)
    stacks = through(sampled_stacks(capture), "WCMD_for")
    assert sum(stack.count for stack in stacks if stack.complete and "wmain" in stack.names) >= \
        0.99 * sum(stack.count for stack in stacks)


@pytest.mark.parametrize("form", ["2", "legacy"])
def test_pix_events_are_exact(wine, tickscope, form):
    capture = tickscope.record("--", "wine", wine.events, form, "tour", env=wine.variables)
    assert [tuple(row.values()) for row in capture.query("""
        SELECT name, depth, color, truncated FROM events WHERE tid = pid ORDER BY start""")] == [
        ("Frame 7", 0, 0xff102030, 0), ("Größe 😀 wide narrow -5", 1, 3, 0),
        ("On a context", 1, 0xff405060, 0), ("Queue", 1, 4, 0), ("Shadows!", 2, 5, 0)]
    markers = capture.column("SELECT name FROM markers ORDER BY time")
    assert markers.pop(3).startswith("x" * 480)
    assert markers == ["2.50 123456789a abc 99%", "null (null)", "100%d", "Draw", "Last words"]
    jobs = capture.column("SELECT name FROM events WHERE tid != pid ORDER BY tid, start")
    assert jobs == [f"Job {number}" for number in range(3000)] * 2
    assert capture.query("SELECT name, sum(value) AS sum FROM counters GROUP BY 1 ORDER BY 1") == [
        {"name": "Héros", "sum": 1.5}, {"name": "Jobs", "sum": 2 * sum(range(0, 3000, 7))}]
    assert capture.run.stdout.splitlines() == [
        "queue begin Queue", "list begin 1 Shadows! 9", "list marker Draw", "list end", "queue end",
        "state 1"]
    # The event holds a Sleep(50), and so all of the kernel's waits in that call.
    assert capture.column("""
        SELECT DISTINCT wait.start > event.start AND wait.end_time < event.end_time
        FROM thread_states AS wait JOIN stack_frames USING (stack_id), events AS event
        WHERE function = 'Sleep' AND event.name = 'On a context'""") == [1]
    assert capture.value("SELECT duration FROM events WHERE name = 'On a context'") >= 50e6
    assert "PIX events" not in capture.run.stderr


def test_a_recording_leaves_no_library_in_the_prefix(wine):
    system = os.listdir(f"{wine.variables['WINEPREFIX']}/drive_c/windows/system32")
    assert "kernel32.dll" in system and "winpixeventruntime.dll" not in system


def test_the_games_own_library_can_be_kept(wine, tickscope):
    command = ("--", "wine", wine.events, 2, "tour")
    assert tickscope.record("--hands-off", *command, env=wine.variables).run.stdout == "state 77\n"
    kept = tickscope.record(*command,
                            env=wine.variables | {"WINEDLLOVERRIDES": "WinPixEventRuntime=n"})
    assert kept.run.stdout == "state 77\n"
    assert "PIX events of events.exe are missing" in kept.run.stderr


def test_dropped_pix_events_are_counted_and_keep_the_nesting(wine, tickscope):
    recorder, capture = tickscope.start_recording("--event-memory", 1, "--", "wine", wine.events, 2,
                                                  "flood", env=wine.variables)
    assert recorder.stdout.readline() == "ready\n"
    recorder.send_signal(signal.SIGSTOP)
    print(file=recorder.stdin, flush=True)
    assert recorder.stdout.readline() == "flooded\n"
    recorder.send_signal(signal.SIGCONT)
    wait_until(lambda: capture.value("SELECT count(*) FROM events") > 1000, "the recorder to read")
    print(file=recorder.stdin, flush=True)
    assert recorder.wait() == 0
    lost = capture.value("SELECT sum(count) FROM losses WHERE source = 'events'")
    kept = capture.value("SELECT count(*) FROM events WHERE name = 'Flood' AND depth = 1")
    assert lost > 0 and lost + kept == 100000
    assert capture.column("SELECT name FROM events WHERE depth = 0") == ["Outer"]
    assert capture.column("SELECT name FROM markers") == ["Done"]


def test_a_windows_program_takes_a_capture_of_itself(wine, tickscope):
    library = {"WINEDLLPATH": f"{PREFIX}/lib/tickscope/wine-entry/..",
               "WINEDLLOVERRIDES": "winpixeventruntime=b,n", "TICKSCOPE_SCOPE": "tree"}
    output = run("wine", wine.events, 2, "capture", env=wine.variables | library,
                 cwd=tickscope.folder)
    assert output.splitlines() == ["begin 0", "end 0"]
    capture = Capture(tickscope, tickscope.folder / "öwn.tks")
    assert capture.column("SELECT name FROM events ORDER BY start") == \
        [f"Job {n}" for n in range(10)]
    assert capture.column("SELECT name FROM markers") == []


@pytest.mark.parametrize("renderer", ["gl", "vulkan"])
def test_direct3d_has_frames_gpu_work_and_file_stacks(wine, tickscope, renderer):
    run(MINGW, "-O2", "-g", INPUTS / "windows_direct3d.c", "-ld3d11", "-o", "d3d.exe",
        cwd=tickscope.folder)
    capture = tickscope.record("--gpu", "--file-io", "--", "wine", "d3d.exe", env=wine.variables | {
        "WINE_D3D_CONFIG": f"csmt=0,renderer={renderer}", "VKD3D_CONFIG": "dxr"})
    assert capture.run.stdout == "12345 markers debug_utils,dxr\n"
    # The first presents may come before the recorder has noticed the library.
    assert 20 <= capture.value("SELECT count(*) FROM frames WHERE source = 'present'") <= 39
    assert capture.value("SELECT count(*) FROM gpu_work") >= 39
    assert {"ReadFile", "load_level", "main"} <= set(capture.column("""
        SELECT function FROM file_io JOIN stack_frames USING (stack_id)
        WHERE bytes = 12345 AND path LIKE '%/d3d.exe'"""))


# Stand-ins for Steam's launchers. The container mounts "library" over "Game".
STEAM = {
    "reaper": 'shift 3; "$@"; exit $?',
    "_v2-entry-point": """shift 2; echo "$PRESSURE_VESSEL_FILESYSTEMS_RO"
        unshare --mount sh -c 'mount --bind library Game && "$@"' sh "$@"; exit $?""",
    "proton": 'shift; WINEDLLPATH=/proton/lib:$WINEDLLPATH wine start /wait /b /unix "$@"; exit $?'}


def steam_command(folder, *program):
    need_root("to make a mount namespace")
    for name, script in STEAM.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    return [folder / "reaper", "SteamLaunch", "AppId=1", "--", folder / "_v2-entry-point",
            "--verb=waitforexitandrun", "--", *program]


def test_the_game_is_found_behind_steams_launchers_and_unreals(wine, tickscope):
    folder = tickscope.folder
    game = "Quest/Binaries/Win64/Quest-Win64-Shipping.exe"
    home = shutil.copytree(wine.events.parent, (folder / "Game" / game).parent)
    (home / wine.events.name).rename(folder / "Game" / game)
    run(MINGW, "-xc", "-", "-o", "Game/Quest.exe", cwd=folder, input=f"""#include <process.h>
        int main(void) {{
            return _spawnl(_P_WAIT, "{folder}/Game/{game}", "Quest-Win64-Shipping.exe", "2", "tour",
                           (char *)0);
        }}""")
    (folder / "library").symlink_to("Game")
    command = steam_command(folder, folder / "proton", "waitforexitandrun",
                            folder / "Game/Quest.exe")
    capture = tickscope.record("--", *command, env=wine.variables)
    assert capture.run.stdout.startswith(f"{PREFIX}\n")
    assert capture.value("SELECT name FROM processes WHERE is_title") == "Quest-Win64-Shipping.exe"
    assert capture.value("SELECT count(*) FROM events") == 6005
    assert {"Sleep", "tour"} <= all_names(capture)


def test_a_native_game_is_found_in_steams_container(tickscope):
    folder = tickscope.folder
    (folder / "Game").mkdir()
    (folder / "library").mkdir()
    shutil.copy("/bin/sleep", folder / "library/quest")
    capture = tickscope.record("--", *steam_command(folder, folder / "Game/quest", "0.2"))
    assert capture.value("SELECT name FROM processes WHERE is_title") == "quest"

"""Frames get the names and lines that binutils gives them, or a reason; never wrong ones."""

import functools
import http.server
import os
import shutil
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

import harness
from stack_reader import DENSE, all_names, module_row, sampled_stacks, through

pytestmark = pytest.mark.heavy

OWN_NAMES = {"leaf", "middle", "in_plain"}
RENAMED = ("-Dleaf=wrong_leaf", "-Dmiddle=wrong_middle")


@pytest.fixture(autouse=True)
def sampling(monkeypatch):
    harness.need_access("perf")
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)


def run(*command, **options):
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    return subprocess.check_output(list(map(str, command)), text=True, **options)


def copy(source, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, path))


def build_id(path):
    return run("readelf", "-n", path).split("Build ID: ")[1].split()[0]


def strip(program, debug_file):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", program, debug_file)
    run("strip", program)


def file_name_and_line(text):
    path, line = text.split(" (")[0].rsplit(":", 1)
    return os.path.basename(path), int(line.replace("?", "0"))


def assert_lines_equal_addr2line(capture, module, oracle_file, oracle="addr2line"):
    rows = capture.query(f"""SELECT stack_id, depth, address, file, line, inlined FROM stack_frames
                             WHERE module = '{module}' ORDER BY stack_id, depth""")
    found, chain = {}, []
    for row in rows:
        chain.append((os.path.basename(row["file"] or "??"), row["line"] or 0))
        if not row["inlined"]:
            found[row["address"]], chain = chain, []
    expected = {}
    for line in run(oracle, "-ai", "-e", oracle_file, *map(hex, found)).splitlines():
        if line.startswith("0x"):
            chain = expected[int(line, 16)] = []
        else:
            chain.append(file_name_and_line(line))
    with_lines = {address: chain for address, chain in expected.items() if chain[-1][1]}
    assert max(map(len, with_lines.values())) > 1
    assert {address: found[address] for address in with_lines} == with_lines


@pytest.fixture
def game(build, tmp_path):
    """A copy of a program with symbols, free to be stripped or replaced."""
    return copy(build("stack_shapes.c", "-fno-builtin"), tmp_path / "game")


def record_game(tickscope, game, *options, **run_options):
    return tickscope.record(*DENSE, *options, "--", game, "plain", **run_options)


# binutils 2.40 misreads clang's DWARF 5 and the file numbers of LTO, so LLVM's tool judges those.
@pytest.mark.parametrize("compiler, flags, oracle", [
    ("g++", (), "addr2line"), ("g++", ("-gdwarf-4",), "addr2line"), ("g++", ("-gz",), "addr2line"),
    ("clang++", ("-gdwarf-4",), "addr2line"), ("clang++", (), "llvm-addr2line"),
    ("g++", ("-flto",), "llvm-addr2line")])
def test_lines_and_inlined_calls_equal_addr2line(tickscope, build, compiler, flags, oracle):
    program = build("inlined.cpp", *flags, compiler=compiler)
    capture = tickscope.record(*DENSE, "--", program)
    assert_lines_equal_addr2line(capture, "inlined", program, oracle)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp_functions_have_one_row_each_with_a_qualified_name(tickscope, build, compiler):
    capture = tickscope.record(*DENSE, "--", build("inlined.cpp", compiler=compiler))
    rows = capture.query("SELECT function, signature FROM functions WHERE module = 'inlined'")
    names = [row["function"] for row in rows]
    for name in ("physics::mix", "physics::Solver<long>::step", "physics::Solver<long>::relax",
                 "(anonymous namespace)::scale", "validate"):
        assert names.count(name) == 1, names
    assert {row["signature"] for row in rows if row["function"] == "physics::integrate"} == {
        "physics::integrate(int)", "physics::integrate(double)"}
    assert any(name.startswith("main::") and name.endswith("::operator()") for name in names)


def test_clones_and_cold_parts_count_as_their_function(tickscope, build, tmp_path):
    program = copy(build("inlined.cpp", compiler="g++"), tmp_path / "game")
    run("strip", "--strip-debug", program)
    assert all(suffix in run("nm", program) for suffix in (".cold", ".constprop", ".isra"))
    capture = tickscope.record(*DENSE, "--", program)
    assert {"validate", "(anonymous namespace)::scale",
            "physics::Solver<long>::step"} <= all_names(capture)
    row = module_row(capture, program)
    assert (row["has_symbols"], row["has_lines"]) == (1, 0) and "-g" in row["problem"]


@pytest.mark.parametrize("compiler, flags", [("g++", ()), ("g++", ("-gdwarf-4",)),
                                             ("clang++", ("-gdwarf-4",))])
def test_split_dwarf_is_read_or_its_absence_is_named(tickscope, build, tmp_path, compiler, flags):
    run(compiler, "-O2", "-g", *flags, "-gsplit-dwarf", "-c",
        harness.source_path("inlined.cpp"), cwd=tmp_path)
    run(compiler, "inlined.o", "-o", "game", cwd=tmp_path)
    same_code = build("inlined.cpp", *flags, compiler=compiler)
    assert_lines_equal_addr2line(tickscope.record(*DENSE, "--", "./game"), "game", same_code)

    (tmp_path / "inlined.dwo").rename(tmp_path / "aside")
    capture = tickscope.record(*DENSE, "--", "./game")
    assert "inlined.dwo" in module_row(capture, tmp_path / "game")["problem"]
    assert "physics::integrate" in all_names(capture)
    (tmp_path / "aside").rename(tmp_path / "inlined.dwo")
    tickscope.run("symbols", capture.path)
    assert_lines_equal_addr2line(capture, "game", same_code)


@pytest.mark.parametrize("layout", ["debuglink", "checksum", "build-id", "anywhere", "dwz"])
def test_separate_debug_files_are_found(tickscope, build, tmp_path, layout):
    original = build("inlined.cpp", *(["-Wl,--build-id=none"] * (layout == "checksum")),
                     compiler="g++")
    program = copy(original, tmp_path / "game")
    store = tmp_path / "store"
    if layout in ("debuglink", "checksum"):
        strip(program, tmp_path / ".debug/game.dbg")
        run("objcopy", f"--add-gnu-debuglink={tmp_path}/.debug/game.dbg", program)
    elif layout == "build-id":
        digits = build_id(program)
        strip(program, store / ".build-id" / digits[:2] / f"{digits[2:]}.debug")
    else:
        strip(program, store / "nightly/17")
    if layout == "dwz":
        run("dwz", "-m", store / "common", "-M", "/nowhere/common", store / "nightly/17",
            copy(store / "nightly/17", store / "twin"))
    options = ["--symbol-path", store] if store.exists() else []
    capture = tickscope.record(*DENSE, *options, "--", program)
    assert_lines_equal_addr2line(capture, "game", original)
    assert "physics::mix" in all_names(capture)
    assert module_row(capture, program)["problem"] == ""


def test_zstd_sections_are_read(tickscope, build, tmp_path):
    original = build("inlined.cpp", compiler="g++")
    run("objcopy", "--compress-debug-sections=zstd", original, tmp_path / "game")
    assert_lines_equal_addr2line(tickscope.record(*DENSE, "--", "./game"), "game", original)


@pytest.mark.parametrize("compiler, flags, packer, oracle", [
    ("g++", ("-gdwarf-4",), "dwp", "addr2line"), ("clang++", (), "llvm-dwp", "llvm-addr2line"),
    pytest.param("clang++", ("-gdwarf-4",), "llvm-dwp", "addr2line", marks=pytest.mark.heavy)])
def test_a_dwarf_package_is_read(tickscope, tmp_path, compiler, flags, packer, oracle):
    (tmp_path / "first.cpp").write_text("int first(int value) { return value * 3; }")
    run(compiler, "-O2", "-g", *flags, "-gsplit-dwarf", "-c", "first.cpp",
        harness.source_path("inlined.cpp"), cwd=tmp_path)
    run(compiler, "first.o", "inlined.o", "-o", "game", cwd=tmp_path)
    run(packer, "first.dwo", "inlined.dwo", "-o", "game.dwp", cwd=tmp_path)
    for part in tmp_path.glob("*.dwo"):
        part.unlink()
    run(compiler, "-O2", "-g", *flags, "first.cpp", harness.source_path("inlined.cpp"),
        "-o", "whole", cwd=tmp_path)
    capture = tickscope.record(*DENSE, "--", "./game")
    assert_lines_equal_addr2line(capture, "game", tmp_path / "whole", oracle)

    (tmp_path / "store").mkdir()
    (tmp_path / "game.dwp").rename(tmp_path / "store/game.dwp")
    capture = tickscope.record(*DENSE, "--", "./game")
    tickscope.run("symbols", capture.path, "--symbol-path", "store")
    assert_lines_equal_addr2line(capture, "game", tmp_path / "whole", oracle)


def test_a_compressed_symbol_table_is_read(tickscope, game, tmp_path):
    strip(game, tmp_path / "mini")
    run("strip", "--strip-debug", tmp_path / "mini")
    run("xz", tmp_path / "mini")
    run("objcopy", f"--add-section=.gnu_debugdata={tmp_path}/mini.xz", game)
    assert OWN_NAMES <= all_names(record_game(tickscope, game))


def test_stripped_functions_are_named_by_their_start(tickscope, game):
    starts = {fields[2]: int(fields[0], 16) for line in run("nm", game).splitlines()
              if len(fields := line.split()) == 3}
    run("strip", game)
    capture = record_game(tickscope, game)
    expected = [f"game+{starts[name]:#x}" for name in ("leaf", "middle", "in_plain", "main")]
    for stack in through(sampled_stacks(capture), expected[0]):
        assert stack.complete and stack.between(expected[0], expected[-1]) == expected
    row = module_row(capture, game)
    assert not row["has_symbols"] and "--symbol-path" in row["problem"]


def attach_and_release(tickscope, title, *options, **start_options):
    recorder, capture = tickscope.start_recording(*DENSE, *options, "--pid", title.pid,
                                                  **start_options)
    title.communicate("\n")
    assert recorder.wait() == 0
    return capture


@pytest.mark.parametrize("fate", ["deleted", "rebuilt"])
def test_a_program_that_is_gone_before_the_attach_keeps_its_names(tickscope, build, game, fate):
    title = tickscope.spawn(game, "wait", "plain")
    title.stdout.readline()
    game.unlink()
    if fate == "rebuilt":
        copy(build("stack_shapes.c", *RENAMED), game)
    assert OWN_NAMES <= all_names(attach_and_release(tickscope, title))


def test_a_rebuilt_library_that_cannot_be_reached_is_read_from_memory(tickscope, build, tmp_path):
    harness.need_root("to drop the capabilities that reach a deleted file")
    library = copy(build("spin_plugin.c", "-shared", "-fPIC", "-DWORK=first_work"),
                   tmp_path / "plugin.so")
    without = "-sys_admin,-checkpoint_restore"
    prefix = ("setpriv", f"--bounding-set={without}", f"--inh-caps={without}")
    title = tickscope.spawn(build("spin_plugin_host.c"), "wait", library)
    title.stdout.readline()
    library.unlink()
    copy(build("spin_plugin.c", "-shared", "-fPIC", "-DWORK=other_work"), library)
    capture = attach_and_release(tickscope, title, "--access", "perf", prefix=prefix)
    assert {"run_plugin", "other_work"} & all_names(capture) == {"run_plugin"}
    assert "replaced" in module_row(capture, library)["problem"]


def test_symbols_supplies_names_afterwards_and_only_right_ones(tickscope, build, game, tmp_path):
    original = copy(game, tmp_path / "aside/original")
    strip(game, tmp_path / "right/game.debug")
    capture = record_game(tickscope, game)
    samples = capture.query("SELECT * FROM samples")
    recorded = capture.path.read_bytes()
    shutil.copy(build("stack_shapes.c", *RENAMED), game)
    copy(game, tmp_path / "wrong/game.debug")

    refusal = tickscope.run("symbols", capture.path, "--symbol-path", "wrong")
    assert "another build id" in refusal.stderr and capture.path.read_bytes() == recorded

    tickscope.run("symbols", capture.path, "--symbol-path", "wrong", "--symbol-path", "right")
    supplied = capture.path.read_bytes()
    assert supplied.startswith(recorded) and capture.query("SELECT * FROM samples") == samples
    assert OWN_NAMES <= all_names(capture)
    assert_lines_equal_addr2line(capture, "game", original)
    assert module_row(capture, game) == {"has_symbols": 1, "has_lines": 1, "problem": "",
                                         "build_id": build_id(original)}
    tickscope.run("symbols", capture.path, "--symbol-path", "right")
    assert capture.path.read_bytes() == supplied


def test_symbols_leaves_a_running_recording_alone(tickscope, game):
    recorder, capture = tickscope.start_recording("--", game, "wait")
    assert "still being written" in tickscope.run("symbols", capture.path, status=2).stderr
    recorder.communicate("\n")


@pytest.mark.parametrize("arguments, words", [
    ((), "one capture"), (("missing.tks",), "missing.tks"), (("text",), "not a Tickscope capture"),
    (("text", "--symbol-path", "nowhere"), "nowhere")])
def test_symbols_refuses_bad_input_in_one_line(tickscope, arguments, words):
    (tickscope.folder / "text").write_text("some text that is long enough to have a header")
    (line,) = tickscope.run("symbols", *arguments, status=2).stderr.splitlines()
    assert words in line
    assert (tickscope.folder / "text").read_text().endswith("header")


class DebugServer(http.server.ThreadingHTTPServer):
    """Serves a folder in debuginfod's layout, on loopback. It stalls while `open` is not set."""

    def __init__(self, folder):
        self.folder = folder
        self.open = threading.Event()
        self.open.set()
        super().__init__(("127.0.0.1", 0), functools.partial(DebugHandler, directory=folder))
        self.environment = {"PATH": os.environ["PATH"],
                            "DEBUGINFOD_URLS": f"http://127.0.0.1:{self.server_port}",
                            "DEBUGINFOD_CACHE_PATH": str(folder.parent / "cache")}

    def file_for(self, program):
        return self.folder / "buildid" / build_id(program) / "debuginfo"


class DebugHandler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.open.wait()
        super().do_GET()


@pytest.fixture
def server(tmp_path):
    with DebugServer(tmp_path / "served") as debug_server:
        threading.Thread(target=debug_server.serve_forever, args=[0.01]).start()
        yield debug_server
        debug_server.open.set()
        debug_server.shutdown()


def test_debuginfod_is_used_once_it_is_configured(tickscope, game, server):
    strip(game, server.file_for(game))
    assert not OWN_NAMES & all_names(record_game(tickscope, game))
    assert OWN_NAMES <= all_names(record_game(tickscope, game, env=server.environment))


def test_a_wrong_file_from_debuginfod_is_refused(tickscope, build, game, server):
    copy(build("stack_shapes.c", *RENAMED), server.file_for(game))
    run("strip", game)
    capture = record_game(tickscope, game, env=server.environment)
    assert "wrong_leaf" not in all_names(capture)
    assert "another build id" in module_row(capture, game)["problem"]


def test_a_stalled_download_can_be_interrupted_and_made_up_for(tickscope, game, server):
    strip(game, server.file_for(game))
    server.open.clear()
    recorder, capture = tickscope.start_recording(*DENSE, "--", game, "plain",
                                                  env=server.environment)
    assert any("Ctrl-C" in line and "symbols" in line for line in recorder.stderr)
    recorder.send_signal(signal.SIGINT)
    recorder.wait(harness.PATIENCE_S)
    assert "interrupted" in module_row(capture, game)["problem"]
    server.open.set()
    tickscope.run("symbols", capture.path, env=server.environment)
    assert OWN_NAMES <= all_names(capture)


def test_a_flight_recorders_save_waits_for_its_names(tickscope, game, server):
    strip(game, server.file_for(game))
    server.open.clear()
    capture = harness.Capture(tickscope, tickscope.new_path())
    recorder = tickscope.spawn(harness.TOOL, "record", "--scope=tree", "-o", capture.path, *DENSE,
                               "--stacks-for-all", "--ring=60s", "--rearm=1", "--", "sh", "-c",
                               '"$0" plain >&2; echo ran; read -r line', game,
                               env=server.environment)
    assert recorder.stdout.readline() == "ran\n"
    recorder.send_signal(signal.SIGUSR1)
    time.sleep(1.5)  # by which the save would otherwise have been made
    server.open.set()
    harness.wait_until(capture.path.exists, "the save")
    recorder.communicate("\n", harness.PATIENCE_S)
    assert OWN_NAMES <= all_names(capture)

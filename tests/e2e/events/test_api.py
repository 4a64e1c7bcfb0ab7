"""pix3.h, tickscope.h and the library, as a title's build sees them."""

import os
import re
import shutil
import subprocess

import pytest

from harness import OWN_PID_NAMESPACE, PREFIX, need_root, source_path, wait_until

STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror")
LANGUAGES = {"gcc": ("-std=c99",), "clang": ("-std=c99",),
             "g++": ("-std=c++11",), "clang++": ("-std=c++11", "-Wno-deprecated")}
LIBRARY = PREFIX / "lib/libtickscope.so"
S_OK, E_NOTIMPL, E_FAIL, E_PENDING = "0", "80004001", "80004005", "8000000a"


def output(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options)


@pytest.mark.parametrize("compiler", LANGUAGES)
def test_names_are_what_printf_makes(tickscope, build, compiler):
    tour = build("api_tour.c", *STRICT, *LANGUAGES[compiler], compiler=compiler, runtime=True)
    capture = tickscope.record("--", tour)
    *names, last = capture.run.stdout.splitlines()
    assert capture.column("SELECT name FROM markers ORDER BY time") == names
    assert last == "evaluated 4"
    events = capture.query("SELECT name, format, depth, color FROM events ORDER BY start")
    assert [tuple(event.values()) for event in events[:4]] == [
        ("outer 1", "outer %d", 0, 0xFF010203), ("inner", "inner", 1, 2),
        ("scoped", "scoped", 2, 0), ("retail", "retail", 1, 0)]
    assert [(event["name"], event["depth"]) for event in events[4:]] == [
        ("scoped on commands 1", 1), ("scoped on queue", 2), ("on queue", 3),
        ("retail on commands", 3)] * ("++" in compiler)
    assert capture.query("SELECT name, value FROM counters") == [{"name": "load", "value": 1.5}]
    assert capture.query("SELECT * FROM losses WHERE source IN ('events', 'unmatched end')") == []


@pytest.mark.parametrize("compiler", LANGUAGES)
def test_when_off_it_needs_no_library_and_evaluates_arguments(build, compiler):
    tour = build("api_tour.c", *STRICT, *LANGUAGES[compiler], "-O0", f"-I{PREFIX}/include",
                 compiler=compiler)
    assert output(tour).endswith("evaluated 4\n")


@pytest.mark.parametrize("macro, is_on", [("_DEBUG", True), ("PROFILE", True), ("DBG=1", True),
                                          ("PROFILE_BUILD", True), ("DBG=0", False)])
def test_other_macros_turn_it_on(macro, is_on):
    macros = output("gcc", f"-D{macro}", "-E", "-dM", PREFIX / "include/pix3.h")
    assert ("#define USE_PIX" in macros) == is_on


def test_windows_names_can_be_left_out():
    source = "typedef char BOOL, DWORD, HRESULT;\n#include <pix3.h>\nint TRUE, S_OK;"
    for language in "c", "c++":
        output("gcc", "-x", language, "-fsyntax-only", "-DUSE_PIX", "-DTICKSCOPE_NO_WIN_TYPES",
               f"-I{PREFIX}/include", "-", input=source)


def test_the_library_needs_only_libc_and_exports_only_the_api():
    dynamic = output("readelf", "-d", LIBRARY)
    assert re.findall(r"NEEDED.*\[(.*)\]", dynamic) == ["libc.so.6"]
    assert "NODELETE" in dynamic
    header = (PREFIX / "include/tickscope.h").read_text()
    declared = re.findall(r"^TICKSCOPE_API \w+ (\w+)", header, re.MULTILINE)
    declared += ["tickscope_gate", "tickscope_gpu_bridge"]  # for the macros, and for the layer
    declared += ["tickscope_pix_thread_info"]  # for WinPixEventRuntime.dll
    exported = re.findall(r" [^A] (\S+)", output("nm", "-D", "--defined-only", LIBRARY))
    interposed = ["prctl", "syscall"]  # to see a seccomp filter before it goes in
    later = re.compile(r"tickscope_(argument|fiber|flow|frame|log|pix|scope|span)")  # than 0.1
    assert sorted(exported) == sorted(
        [f"{name}@@TICKSCOPE_{2 if later.match(name) else 1}" for name in declared] +
        interposed)


def test_a_moved_install_serves_pkg_config_and_cmake(tmp_path):
    moved = tmp_path / "moved"
    for folder in "include", "lib":
        shutil.copytree(PREFIX / folder, moved / folder, symlinks=True)
    source = source_path("api_tour.c")
    flags = output("pkg-config", "--cflags", "--libs", "tickscope",
                   env=os.environ | {"PKG_CONFIG_PATH": f"{moved}/lib/pkgconfig"})
    output("gcc", "-DUSE_PIX", source, *flags.split(), "-o", tmp_path / "tour")
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(Tour C)
        find_package(Tickscope 0.1 REQUIRED)
        add_executable(tour {source})
        target_compile_definitions(tour PRIVATE USE_PIX)
        target_link_libraries(tour Tickscope::Runtime)""")
    output("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={moved}")
    output("cmake", "--build", tmp_path / "build")
    for program in tmp_path / "tour", tmp_path / "build/tour":
        assert str(moved) in output("ldd", program)
        assert output(program).endswith("evaluated 4\n")


def test_another_language_binds_to_the_plain_calls_and_may_unload_them(tickscope):
    capture = tickscope.record("--", "/usr/bin/python3", "-c", f"""if True:
        import _ctypes, ctypes, threading
        library = ctypes.CDLL("{LIBRARY}")
        def work():
            library.tickscope_begin(5, b"100% plain")
            library.tickscope_marker(0, None)
            library.tickscope_counter(b"depth", ctypes.c_double(2.5))
            library.tickscope_end()
            _ctypes.dlclose(library._handle)
        threading.Thread(target=work).start()""")
    assert capture.query("SELECT name, color, truncated FROM events") == [
        {"name": "100% plain", "color": 5, "truncated": 0}]
    assert capture.column("SELECT name FROM markers") == ["(null)"]
    assert capture.query("SELECT name, value FROM counters") == [{"name": "depth", "value": 2.5}]


def run_capturing(tickscope, build, case, prefix=()):
    run = subprocess.run([*prefix, build("captures_itself.cpp", runtime=True), case], text=True,
                         env=os.environ | {"TICKSCOPE_SCOPE": "tree"}, cwd=tickscope.folder,
                         capture_output=True, start_new_session=True, check=True)
    assert run.stderr == ""
    return dict(line.split() for line in run.stdout.splitlines())


def markers_in(tickscope, path):
    run = tickscope.run("query", path, "SELECT name FROM markers ORDER BY time", "--format", "csv")
    return run.stdout.split()[1:], run.stderr


NO_SIDE_EFFECTS = {"new_descriptors": "0", "child_signals": "0", "has_children": "0"}


@pytest.mark.parametrize("as_init", [False, True])
def test_a_title_captures_itself_and_notices_nothing(tickscope, build, as_init):
    if as_init:
        need_root("for a PID namespace")
    results = run_capturing(tickscope, build, "twice", OWN_PID_NAMESPACE if as_init else ())
    assert results == NO_SIDE_EFFECTS | {
        "idle_end": S_OK, "begin": S_OK, "state": "1", "again": E_PENDING, "end": S_OK,
        "state_after": "0", "whole": "0", "default_begin": S_OK, "default_end": S_OK}
    assert markers_in(tickscope, "first \u00e9.tks") == (["first", "last"], "")
    (second,) = tickscope.folder.glob("captures_itself*.tks")
    assert markers_in(tickscope, second) == (["second"], "")
    options = tickscope.run("query", "seen.tks", "SELECT value FROM metadata WHERE key = 'options'")
    assert "--sample-rate 4000 --no-switch-stacks --ring-memory 4096" in options.stdout


def test_captures_that_cannot_be_had_are_refused(tickscope, build):
    assert run_capturing(tickscope, build, "refused") == NO_SIDE_EFFECTS | {
        "unwritable": E_FAIL, "gpu": E_NOTIMPL, "video": E_NOTIMPL, "callgraph": E_FAIL,
        "end": S_OK}


def test_a_capture_that_is_never_ended_is_finished_at_exit(tickscope, build):
    assert run_capturing(tickscope, build, "never_end")["begin"] == S_OK
    wait_until(lambda: tickscope.run("query", "unended.tks", "SELECT 1", status=None).stderr == "",
               "the recorder to close the file")
    assert markers_in(tickscope, "unended.tks") == (["only"], "")


def test_begin_is_pending_under_another_recorder(tickscope, build):
    capture = tickscope.record("--", build("captures_itself.cpp", runtime=True), "never_end")
    assert capture.run.stdout.startswith(f"begin {E_PENDING}\nend 1\n")
    assert capture.column("SELECT name FROM markers") == ["only"]

"""Programs that were written for Tracy or for PIX on Windows, and the collector's variables."""

import os
import subprocess

import pytest

from harness import PREFIX, RUNTIME_FLAGS, source_path

STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror")
STAND_IN = PREFIX / "include/tickscope/tracy"
VARIABLES = ("INTEL_LIBITTNOTIFY64", "NVTX_INJECTION64_PATH")
ARGUMENTS = ("SELECT name, key, value FROM event_arguments JOIN events USING (event_id) "
             "ORDER BY start, key")


def tracy_flags(*questions):
    return subprocess.check_output(
        ["pkg-config", *questions, "tickscope-tracy"], text=True,
        env=os.environ | {"PKG_CONFIG_PATH": f"{PREFIX}/lib/pkgconfig"}).split()


def rows(capture, sql):
    return [tuple(row.values()) for row in capture.query(sql)]


def test_tracy_for_cxx(tickscope, build):
    tour = build("tracy_tour.cpp", *STRICT, "-std=c++14", "-O0", "-DTRACY_ENABLE",
                 *tracy_flags("--cflags", "--libs"))
    assert subprocess.check_output(tour, text=True, env={"TICKSCOPE_RECORDER": "off"}) == "0 0 0\n"
    capture = tickscope.record("--memory", "--", tour)
    assert capture.run.stdout == "1 0 1\n"
    assert rows(capture, "SELECT name, depth, color FROM events ORDER BY start") == [
        ("physics", 0, 0), ("100% inner", 1, 0xFFFF0000), ("late name", 0, 0xFF00FF00),
        ("script", 1, 0), ("Audio", 0, 0), ("on a fiber", 0, 0), ("Wait for mutex", 0, 0),
        ("Wait for the table", 0, 0)]
    assert rows(capture, ARGUMENTS) == [("physics", "text", "three"), ("physics", "value", 3),
                                        ("100% inner", "text", "7 contacts")]
    assert capture.column("SELECT t.name FROM events e JOIN threads t USING (thread_id) "
                          "WHERE e.name LIKE 'Wait%'") == ["Waiter"] * 2
    assert capture.column("SELECT name FROM fiber_runs") == ["Loader"]
    assert capture.column("SELECT name FROM markers ORDER BY time") == ["loaded", "<b>%s"]
    assert capture.column(
        "SELECT value FROM counters WHERE name = 'Enemies' ORDER BY time") == [0, 1, 2, 3]
    assert capture.value("SELECT count(*) FROM frames WHERE NOT truncated") == 3
    assert rows(capture, "SELECT allocator = 'custom 0', size, freed_at IS NULL FROM allocations "
                "WHERE allocator LIKE 'custom%' ORDER BY size") == [(0, 20, 1), (1, 100, 0)]


@pytest.mark.parametrize("finding, target, variable, folder", [
    ("find_package(Tickscope REQUIRED)", "Tickscope::Tracy", "CMAKE_PREFIX_PATH", PREFIX),
    pytest.param("find_package(Tracy REQUIRED)", "Tracy::TracyClient", "Tracy_DIR", STAND_IN,
                 marks=pytest.mark.heavy),
    ("include(FetchContent)\nFetchContent_Declare(tracy URL absent.zip)\n"
     "FetchContent_MakeAvailable(tracy)", "TracyClient", "FETCHCONTENT_SOURCE_DIR_TRACY",
     STAND_IN)], ids=["ours", "found", "fetched"])
def test_tracy_for_c_through_cmake(tickscope, finding, target, variable, folder):
    (tickscope.folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(tour C)
        {finding}
        add_executable(tour {source_path("tracy_c_tour.c")})
        target_link_libraries(tour {target})""")
    for arguments in (["-S.", "-Bbuilt", f"-D{variable}={folder}"], ["--build", "built"]):
        subprocess.run(["cmake", *arguments], cwd=tickscope.folder, check=True)
    capture = tickscope.record("--", "built/tour")
    assert rows(capture, "SELECT name, depth, color FROM events ORDER BY start") == [
        ("main", 0, 0), ("inner", 1, 0xFF102030), ("script", 1, 0), ("Wait for queue", 0, 0)]
    assert rows(capture, ARGUMENTS) == [("main", "text", "text"), ("inner", "value", 9)]
    assert rows(capture, "SELECT name, value FROM counters") == [("Score", 12)]
    assert rows(capture, "SELECT m.name, t.name AS thread FROM markers m "
                "JOIN threads t USING (thread_id)") == [("done", "Game")]


@pytest.mark.parametrize("source, compiler", [("tracy_tour.cpp", "clang++"),
                                              ("tracy_c_tour.c", "clang")])
def test_tracy_needs_no_library_when_off(build, source, compiler):
    tour = build(source, *STRICT, "-O0", *tracy_flags("--cflags"), compiler=compiler)
    assert b"tickscope_" not in subprocess.check_output(["nm", "--undefined-only", tour])


@pytest.mark.parametrize("macro, compiler, names", [
    ("USE_PIX", "g++", ["object", "on a list", "retail", *(f"converted {n}" for n in (1, 2, 3))]),
    ("USE_PIX_RETAIL", "clang++", ["retail", "converted 2"])])
def test_pix_as_it_is_written_for_direct3d(tickscope, build, macro, compiler, names):
    flags = [flag for flag in RUNTIME_FLAGS if flag != "-DUSE_PIX"]
    title = build("pix_dialects.cpp", *STRICT, "-std=c++11", f"-D{macro}", *flags,
                  compiler=compiler)
    capture = tickscope.record("--", title)
    assert capture.column("SELECT name FROM events WHERE NOT truncated ORDER BY start") == names
    assert capture.query("SELECT * FROM losses WHERE source = 'unmatched end'") == []


def test_a_launch_names_the_collector_unless_told_otherwise(tickscope):
    def seen(*options, **variables):
        environment = {name: text for name, text in os.environ.items() if name not in VARIABLES}
        run = tickscope.record(*options, "--", "env", env=environment | variables).run
        lines = dict(line.partition("=")[::2] for line in run.stdout.splitlines())
        return [lines.get(name) for name in VARIABLES]

    collector = (PREFIX / "libexec/tickscope/libtickscope-collector.so").resolve(strict=True)
    assert seen(INTEL_LIBITTNOTIFY64="mine.so") == ["mine.so", str(collector)]
    assert seen(NVTX_INJECTION64_PATH="") == [str(collector), ""]
    assert seen("--hands-off") == [None, None]

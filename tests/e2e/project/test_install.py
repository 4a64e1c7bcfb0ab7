"""What a stranger gets: the package, the runtime alone, the manual page, completion and help."""

import os
import re
import shutil
import subprocess

import harness
import pytest
from harness import PREFIX, ROOT, TOOL

COMMANDS = sorted(path.stem for path in (ROOT / "src/cli/commands").glob("*.c"))


def output(*command, **options):
    run = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


@pytest.mark.heavy
def test_the_package_names_its_libraries_and_runs_by_itself(tickscope, tmp_path, monkeypatch):
    config = PREFIX.parent / "CPackConfig.cmake"
    if not config.exists() or not shutil.which("dpkg-shlibdeps"):
        pytest.skip("needs the build folder around the install, and dpkg-dev")
    output("cpack", "--config", config, "-B", tmp_path, "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=none")
    (package,) = tmp_path.glob("tickscope_*_amd64.deb")
    root = tmp_path / "root"
    output("dpkg-deb", "--extract", package, root)

    depends = set(re.findall(r"([\w.+-]+)(?: \(.*?\))?(?:,|$)",
                             output("dpkg-deb", "--field", package, "Depends").strip()))
    for program in ("bin/tickscope", "libexec/tickscope/tickscope-helper"):
        dynamic = output("readelf", "--dynamic", root / "usr" / program)
        assert str(ROOT) not in dynamic
        for library in re.findall(r"NEEDED.*\[(.*)\]", dynamic):
            owners = re.findall(r"^([^:]+):", output("dpkg", "--search", f"*/{library}"), re.M)
            assert depends & set(owners), library

    monkeypatch.setattr(harness, "TOOL", root / "usr/bin/tickscope")
    layout = root / "usr/libexec/tickscope/demo/layout"
    capture = tickscope.record("--function", "step", "--", layout)
    assert capture.value("SELECT count(*) FROM calls WHERE function = 'step'") == 1


@pytest.mark.heavy
def test_the_tarball_needs_only_glibc_2_31(tickscope, tmp_path, monkeypatch):
    if not (PREFIX.parent / "CMakeCache.txt").exists() or os.confstr(
            "CS_GNU_LIBC_VERSION") != "glibc 2.36":
        pytest.skip("needs the build folder around the install, and Debian 12")
    output("python3", ROOT / "packaging/tarball.py", PREFIX.parent, tmp_path / "a folder.tar.gz")
    output("tar", "xf", "a folder.tar.gz", cwd=tmp_path)
    root = tmp_path / "a folder"

    for path in root.rglob("*"):
        if path.is_file() and path.read_bytes().startswith(b"\x7fELF"):
            versions = re.findall(r"GLIBC_2\.(\d+)", output("objdump", "--private-headers", path))
            assert max(map(int, versions), default=0) <= 31, path
            for name, place in re.findall(r"(\S+) => (.*) \(", output("ldd", path)):
                assert place.startswith(str(root)) or re.match(r"lib(c|m|dl|pthread|rt)\.", name)
    licence = root / "share/doc/tickscope/licences/libglib-2.0.so.0.txt"
    assert "LGPL" in licence.read_text()

    monkeypatch.setattr(harness, "TOOL", root / "bin/tickscope")
    layout = root / "libexec/tickscope/demo/layout"
    capture = tickscope.record("--function", "step", "--", layout)
    assert capture.value("SELECT count(*) FROM calls WHERE function = 'step'") == 1


def test_fetch_content_builds_the_runtime_alone(tickscope, tmp_path):
    (tmp_path / "title.c").write_text('#include <pix3.h>\nint main() { PIXSetMarker(0, "here"); }')
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(Title C)
        include(FetchContent)
        FetchContent_Declare(Tickscope SOURCE_DIR "{ROOT}")
        FetchContent_MakeAvailable(Tickscope)
        add_executable(title title.c)
        target_compile_definitions(title PRIVATE USE_PIX)
        target_link_libraries(title Tickscope::Runtime)""")
    build = tmp_path / "build"
    output("cmake", "-S", tmp_path, "-B", build, "-DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON")
    output("cmake", "--build", build)
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (build / "CMakeCache.txt").read_text()
    capture = tickscope.record("--", build / "title")
    assert capture.column("SELECT name FROM markers") == ["here"]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_and_the_manual_page_has_every_option(command):
    text = output(TOOL, command, "--help")
    assert re.search(rf"^Examples?:\n(  .*\n)*  .*tickscope {command}\b", text, re.M)
    page = (PREFIX / "share/man/man1/tickscope.1").read_text().replace("\\-", "-")
    (section,) = re.findall(rf"^\.SH {command.upper()}\n(.*?)^\.SH", page, re.M | re.S)
    option = re.compile(r"--[a-z-]+")
    assert set(option.findall(text)) - {"--help"} <= set(option.findall(section))


def test_the_manual_page_has_the_options_of_views():
    page = (PREFIX / "share/man/man1/tickscope.1").read_text()
    assert "\n.TP\n.B \\-\\-flat\n" in page.split(".SS stacks")[1].split(".SS ")[0]


@pytest.mark.parametrize("line, offered", [
    ("re", ["record", "report"]),
    ("record --sa", ["--sample-rate", "--saved-lists"]),
    ("report game.tks stall", ["stalls"]),
    ("report game.tks stacks --inv", ["--inverted"]),
    ("record -- game --sa", []),
])
def test_bash_completes_commands_options_and_views(line, offered):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _tickscope "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    completion = PREFIX / "share/bash-completion/completions/tickscope"
    assert output("bash", "-c", script, completion, TOOL, *line.split()).split() == offered


def test_a_terminal_gets_no_colour(tickscope):
    capture = tickscope.record("--", "sleep", "0.01")
    shown = output("script", "--quiet", "--command", f"{TOOL} report {capture.path}", "/dev/null",
                   env=os.environ | {"NO_COLOR": "1", "TERM": "xterm-256color"})
    assert "sleep" in shown and "\x1b" not in shown

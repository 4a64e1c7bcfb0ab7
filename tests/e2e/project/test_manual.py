"""The manual is true: its commands run, and its links lead somewhere."""

import functools
import gzip
import json
import os
import re
import shutil

import harness
import pytest
from harness import PREFIX, ROOT, TOOL

PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "examples/README.md",
         *sorted(ROOT.glob("docs/**/*.md"))]
WALK_THROUGH = ROOT / "docs/walk-through.md"
DEMO = PREFIX / "libexec/tickscope/demo"

# Status 1 is a verdict, of the two commands that judge. The viewer is only started.
# Each attach gets a process to attach to.
PREAMBLE = f"""
tickscope() {{
    if [[ $1 == check || $* == compare*--fail-over* ]]; then {TOOL} "$@" || (($? == 1)); return; fi
    if [[ $1 != view ]]; then {TOOL} "$@"; return; fi
    read -r url < <({TOOL} "$@" --no-browser --port 0) && [[ $url == http* ]]
}}
attached() {{ read -r < <(exec "./$1" --stay "${{@:2}}"); }}
run=1
set -e
"""


def commands_of(page):
    """Indented lines that start with the tool's name, unless they are a synopsis."""
    found = re.findall(r'^ {4,}(tickscope (?:[^"\n\\]|"[^"]*"|\\\n)*)', page.read_text(), re.M)
    return [command for command in found if not re.search(r"\[[A-Z]", command)]


def with_its_process(command):
    if name := re.search(r"--name (server|game\.exe)", command):
        return f"attached {name[1]} briefly\n{command}"
    if "%command%" in command:  # as Steam fills it in; no test waits a minute
        return command.replace("%command%", "wine game.exe").replace("--delay 60s", "--delay 1ms")
    return f"attached game\n{command.replace('4121', '$!')}" if "4121" in command else command


def run_script(tickscope, commands):
    variables = {"HOME": str(tickscope.folder),
                 "PATH": f"{tickscope.folder}/bin:{os.environ['PATH']}",
                 "PKG_CONFIG_PATH": str(PREFIX / "lib/pkgconfig")}
    shell = tickscope.spawn(*harness.OWN_PID_NAMESPACE, "bash", "-xc",
                            PREAMBLE + "\n".join(commands), env=variables)
    errors = shell.communicate(timeout=harness.PATIENCE_S)[1]
    assert shell.returncode == 0, errors


@pytest.fixture(scope="module")
def stage(build, tmp_path_factory):
    """A folder with all that the commands name."""
    tool = harness.Tickscope(tmp_path_factory.mktemp("manual"))
    folder = tool.folder
    for name in ("bin", "build/symbols", "base", "old", "new", "examples"):
        (folder / name).mkdir(parents=True)
    shutil.copy(build("manual_title.cpp", "-DLIBRARY", "-shared", "-fPIC", runtime=True),
                folder / "libphysics.so")
    title = build("manual_title.cpp", f"-L{folder}", "-lphysics", f"-Wl,-rpath,{folder}",
                  runtime=True)
    for name in ("game", "game.exe", "server", "base/game", "build/game"):
        shutil.copy(title, folder / name)
    # tests/real has the real Wine.
    for name, script in {"launcher": "./game\n:", "bin/wine": 'exec "./$1"'}.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}")
        (folder / name).chmod(0o755)
    (folder / "build/examples").symlink_to(DEMO)
    (folder / "budgets.txt").write_text("Frame * < 16.6ms p99\n")
    tool.record("--title", "game", "--", DEMO / "launcher", "--frames", 380).path.rename(
        folder / "game.tks")
    tool.run("export", "game.tks", "--to", "chrome", "-o", "trace.json")
    (folder / "trace.json.gz").write_bytes(gzip.compress((folder / "trace.json").read_bytes(), 1))
    return folder


@pytest.mark.xdist_group("manual")
@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)
                                  and page != WALK_THROUGH], ids=lambda page: page.name)
def test_its_commands_run(tickscope, stage, page):
    harness.need_root("for a PID namespace")
    shutil.copytree(stage, tickscope.folder, symlinks=True, dirs_exist_ok=True)
    run_script(tickscope, map(with_its_process, commands_of(page)))


def test_the_walk_through_finds_the_hitch_and_mends_it(tickscope):
    """Its shell blocks are run and its diff is applied, in order, from the install on."""
    harness.need_root("for a PID namespace")
    harness.need_access("bpf")
    blocks = re.findall(r"^```(sh|diff)\n(.*?)^```", WALK_THROUGH.read_text(), re.M | re.S)
    run_script(tickscope, [f"patch --fuzz 0 hitch.c <<'EOF'\n{text}EOF" if kind == "diff" else text
                           for kind, text in blocks])

    # While the save holds the lock, no creature can move, however loaded the machine is.
    moves_during_saves = """SELECT count(*) AS moves FROM events move, events save
        WHERE move.name = 'Move creatures' AND save.name = 'Write save'
            AND move.start > save.start AND move.end_time < save.end_time"""
    before, after = (json.loads(tickscope.run("query", "--format", "json", name,
                                              moves_during_saves).stdout)[0]["moves"]
                     for name in ("before.tks", "after.tks"))
    assert before == 0 < after
    assert "Autosave: " in tickscope.run("report", "before.tks", "hitches").stdout


@functools.cache
def source_paths():
    """Each file and folder of the source, on a line of its own."""
    tops = ("src", "include", "examples", "scripts", "tests", "web/src", "web/tests")
    paths = [path for top in tops for path in (ROOT / top).rglob("*")]
    return "".join(f"/{path.relative_to(ROOT)}\n"
                   for path in {*paths, *(path.parent for path in paths), ROOT / "web"})


def links_of(page):
    return re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())


def test_each_page_is_linked_from_another():
    linked = {(page.parent / path).resolve() for page in PAGES for path, _ in links_of(page)}
    assert set(PAGES) - linked <= {ROOT / "README.md"}


def test_the_functions_of_sql_are_described():
    functions = re.findall(r'_function\(.*, "(\w+)"', (ROOT / "src/sql/database.c").read_text())
    page = (ROOT / "docs/sql.md").read_text()
    assert [name for name in functions if f"`{name}()`" in page] == functions != []


@pytest.mark.parametrize("root", [ROOT, PREFIX / "share/doc/tickscope"], ids=["tree", "installed"])
@pytest.mark.parametrize("name", [str(page.relative_to(ROOT)) for page in PAGES])
def test_its_links_lead_somewhere(root, name):
    page = root / name
    for path, anchor in links_of(page):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-")
                              for text in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_source_that_it_names_exists(page):
    """A name may leave out the first folders of its path. One with capitals is a placeholder."""
    names = re.findall(r"`((?:src|web|tests|scripts)/[a-z0-9_/.-]*|[a-z0-9_/-]+\.(?:[ch]|tsx?))`",
                       page.read_text())
    assert [name for name in names if f"/{name.rstrip('/')}\n" not in source_paths()] == []

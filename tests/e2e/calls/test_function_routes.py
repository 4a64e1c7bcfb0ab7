"""The viewer's routes about functions: the selector, the saved lists and the editor."""

import json
import os
import shutil
import subprocess

import pytest

import harness
from viewer_client import Viewer

TRACKED = "api/lists/{}?executable=/any/where/game&list=tracked"


@pytest.fixture
def view(tickscope):
    environment = os.environ | {"XDG_CONFIG_HOME": str(tickscope.folder), "TICKSCOPE_EDITOR": ""}
    return lambda *arguments: Viewer(tickscope, "--no-browser", *arguments, env=environment)


@pytest.fixture
def tracked_file(tickscope):
    return tickscope.folder / "tickscope/lists/game/tracked.txt"


def entries(table):
    return [row["entry"] for row in table["rows"]]


def test_the_selector_narrows_and_pages(view, build):
    viewer = view()
    query = f"api/functions?program={build('named_functions.cpp')}&visit=1"
    table = viewer.table(f"{query}&regex=physics&limit=1")
    assert (len(table["rows"]), table["total"]) == (1, 3)
    assert viewer.table(f"{query}&regex=physics&hide-templates=1")["total"] == 2
    assert viewer.ask(f"{query}&regex=(").status == 400
    assert viewer.ask("api/functions").status == 400


def test_a_list_outlives_the_viewer_and_keeps_what_was_typed_into_its_file(view, tracked_file):
    assert entries(view().table(TRACKED.format("add"), "update\nf(char*, int)\nupdate")) == [
        "update", "f(char*, int)"]
    tracked_file.write_bytes(b"\xef\xbb\xbf# physics\r\n  step \r\n" + tracked_file.read_bytes())
    viewer = view()
    viewer.table(TRACKED.format("add"), "step")
    viewer.table(TRACKED.format("remove"), "update")
    assert entries(viewer.table("api/lists?executable=game")) == ["step", "f(char*, int)"]
    assert "# physics\n" in tracked_file.read_text()
    assert entries(viewer.table("api/lists?executable=other")) == []


def test_a_list_changes_only_by_a_post_with_the_token_from_the_page(view, tracked_file):
    viewer = view()
    path = TRACKED.format("add")
    assert viewer.ask(path, "f", Origin="http://elsewhere.example").status == 403
    assert viewer.ask(f"/{'0' * 32}/{path}", "f").status == 403
    assert viewer.ask(path).status == 405
    assert viewer.ask("api/lists/add?executable=..&list=tracked", "f").status == 400
    assert viewer.ask("api/lists/add?executable=game&list=../x", "f").status == 400
    assert viewer.ask(path, b"\xff").status == 400
    assert not tracked_file.parents[2].exists()


def test_the_editor_gets_the_file_as_one_word_even_after_it_has_moved(tickscope, view):
    source = tickscope.folder / "old $(name)/src/main.cpp"
    source.parent.mkdir(parents=True)
    shutil.copy(harness.source_path("named_functions.cpp"), source)
    subprocess.run(["g++", "-O1", "-g", "-o", tickscope.folder / "game", source], check=True)
    capture = tickscope.record("--type", "summary", "--", "./game")
    (function,) = capture.report("function-stats", "--function", "update_world")
    path = f"api/captures/0/editor?file-id={function['file_id']}&line={function['line']}"
    assert "--editor" in view(capture.path).ask(path, "").text

    viewer = view(capture.path, "--editor", "sh -c 'echo \"$1\" >> opened' editor {file}:{line}")
    opened = tickscope.folder / "opened"
    opened.touch()

    def opens(body, expected):
        count = len(opened.read_text().splitlines())
        assert viewer.table(path, body)["rows"][0]["found"]
        harness.wait_until(lambda: opened.read_text().count("\n") > count, "the editor")
        assert opened.read_text().splitlines()[-1] == f"{expected}:{function['line']}"

    opens("", source)
    moved = source.parents[1].rename(tickscope.folder / "new")
    assert json.loads(viewer.ask(path, "").text)["rows"] == [{"path": str(source), "found": 0}]
    opens(str(moved), moved / "src/main.cpp")
    opens("", moved / "src/main.cpp")
    assert viewer.ask(path, "", Origin="http://elsewhere.example").status == 403

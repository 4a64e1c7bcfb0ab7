"""What was stored with a release, or built against one, works with this version."""

import json
import os
import subprocess

import pytest

from fingerprints import FIXTURES, fingerprint
from harness import PREFIX, ROOT
from viewer_client import Viewer

COMPAT = ROOT / "tests/compat"


def name_of(path):
    return str(path.relative_to(COMPAT))


@pytest.mark.parametrize("capture", FIXTURES, ids=name_of)
def test_an_old_capture_gives_the_same_answers(tickscope, capture):
    noted = json.loads(capture.with_suffix(".json").read_text())
    assert [fingerprint(capture, result["query"]) for result in noted] == noted != []
    assert tickscope.run("report", capture).stderr == ""


def test_old_lists_are_read(tickscope):
    viewer = Viewer(tickscope, "--no-browser", COMPAT / "0.1/timing.tks",
                    env=os.environ | {"XDG_CONFIG_HOME": str(COMPAT / "config")})
    rows = viewer.table("api/lists?executable=game")["rows"]
    assert [(row["list"], row["entry"]) for row in rows] == [
        ("tracked", "physics_*"), ("brackets", "render_frame"), ("excluded", "physics_init")]


@pytest.mark.parametrize("symbols", sorted(COMPAT.glob("*/symbols.txt")), ids=name_of)
def test_the_runtime_has_every_released_symbol(symbols):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", "--format=just-symbols",
                                       PREFIX / "lib/libtickscope.so.1"], text=True)
    assert set(listing.replace("@@", "@").split()) >= set(symbols.read_text().split()) != set()


def test_an_old_runtimes_handshake_and_records_are_understood(tickscope):
    capture = tickscope.record("--", "/usr/bin/python3", COMPAT / "0.1/title.py")
    assert capture.run.stdout == "True\n"
    assert capture.query("SELECT events.name, color, truncated, threads.name AS thread "
                         "FROM events JOIN threads USING (thread_id)") == [
        {"name": "Frame 71 of the past", "color": 0xFF102030, "truncated": 0,
         "thread": "Old thread"}]
    assert capture.column("SELECT name FROM markers") == ["Saved"]

"""What is inside the page of `export --to html`. web/tests/standalone.test.ts opens it."""

import base64
import json
import re
import zlib

import pytest

from harness import PREFIX, ROOT, Capture, Tickscope, need_access

MEGABYTE = 10**6


def export(capture, *options):
    """Returns the page's tables by name, its size, and what the command said."""
    said = capture.tool.run("export", capture.path, "--to", "html", "-o", "page", *options).stderr
    page = (capture.tool.folder / "page").read_text()
    tables = {name: json.loads(zlib.decompress(base64.b64decode(text)))
              for name, text in re.findall(r'data-table="([^"]*)">([^<]*)<', page)}
    return tables, len(page.encode()), said


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The game waits for a server, which waits for its autosave, near frame 150."""
    need_access("bpf")
    return Tickscope(tmp_path_factory.mktemp("html")).record(
        "--title", "game", "--stacks-for-all", "--", PREFIX / "libexec/tickscope/demo/launcher",
        "--frames", 170)


def test_hidden_processes_have_no_name_in_the_page(demo):
    # From examples/server: its threads, events and functions.
    secrets = ("server (", "Autosave", "AP1", "Lock world", "Serialise", "save_world", "world_lock")
    with_server = json.dumps(export(demo, "--process", "server")[0])
    assert [secret for secret in secrets if secret not in with_server] == []
    tables, _, said = export(demo)
    assert [secret for secret in secrets if secret in json.dumps(tables)] == []
    assert "3 other processes" in " ".join(tables["capture"]["notes"])
    assert "3 other processes" in said


def test_a_hidden_process_keeps_its_place_in_an_explanation(demo):
    def busy_threads(tables, name):
        return {row["thread_id"] for row in tables[name]["rows"]
                if row["kind"] == "running" and row["duration"] > 10**7}

    hidden, shown = export(demo)[0], export(demo, "--process", "server")[0]
    savers = set(demo.column("SELECT thread_id FROM threads WHERE name = 'Autosave'"))
    names = [name for name in shown
             if name.startswith("explain") and busy_threads(shown, name) & savers]
    assert names
    for name in names:
        assert busy_threads(hidden, name) & savers
        assert "left out" in " ".join(hidden[name]["notes"])


def test_a_range_holds_its_own_frames(demo):
    tables, _, said = export(demo, "--from", "500ms", "--to", "1s")
    rows = tables["frame-times"]["rows"]
    assert len(rows) == demo.value("""SELECT count(*) FROM frames
        WHERE end_time >= capture_start() + 5e8 AND start <= capture_start() + 1e9""")
    assert "from 0.500 s to 1.000 s" in said
    refusal = demo.tool.run("export", demo.path, "--to", "html", "-o", "none", "--from", "1000s",
                            status=None)
    assert refusal.returncode and "holds nothing" in refusal.stderr
    assert not (demo.tool.folder / "none").exists()


@pytest.mark.parametrize("shape, count", [("events", 200_000), ("threads", 1000)])
def test_a_page_keeps_to_its_size_and_says_what_that_cost(tickscope, build, shape, count):
    capture = tickscope.record("--", build("shapes.c", runtime=True), shape, count)
    tables, size, said = export(capture, "--size", 1)
    assert size <= MEGABYTE
    assert tables["lanes"]["rows"] and tables["tile 0"]["rows"] and tables["findings"]["rows"]
    assert re.search("merges what is shorter than|lacks [0-9,]+ lanes", said)
    assert all(note in said for note in tables["capture"]["notes"])


@pytest.mark.parametrize("path", sorted(ROOT.glob("tests/compat/0.1/*.tks")),
                         ids=lambda path: path.stem)
def test_each_kind_of_capture_gives_a_page(tickscope, path):
    tables, _, _ = export(Capture(tickscope, path))
    assert tables["facts"]["rows"] and tables["tiles"]["rows"]
    source = {"callgraph": "calls", "summary": "calls", "instructions": "trace",
              "memory": "allocations"}.get(path.stem)
    assert not source or tables[f"stacks {source} 0"]["rows"]

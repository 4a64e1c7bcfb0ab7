"""The manual names each stream and table that is declared, and any capture has them all."""

import re

import pytest

from fingerprints import query
from harness import ROOT

OLD = ROOT / "tests/compat/0.1"


@pytest.fixture(scope="module")
def streams():
    """By name: the number, and the name of the lanes' stream, "cores", or "" for a dictionary."""
    text = "".join(path.read_text() for path in ROOT.glob("src/store/streams/rows*.h"))
    found = re.findall(r'^(\w+)_STREAM\((\w+), (\d+), "(\w+)"(.*?)\)$', text, re.M | re.S)
    names = {kind: name for _, kind, _, name, _ in found}

    def lanes_of(shape, options):
        lanes = re.search(r"\.lanes = STREAM_(\w+)", options)
        return names[lanes[1]] if lanes else "" if shape == "DICTIONARY" else "cores"

    return {name: (int(number), lanes_of(shape, options))
            for shape, _, number, name, options in found}


@pytest.fixture(scope="module")
def tables():
    return {name for (name,) in query(OLD / "timing.tks", "SELECT name FROM sqlite_schema")}


def test_the_page_of_the_format_lists_every_stream(streams):
    (page,) = ROOT.glob("docs/**/file-format.md")
    rows = re.findall(r"^\| (\d+) \| `(\w+)` \| `?(\w*)`? ?\|$", page.read_text(), re.M)
    assert {name: (int(number), lanes) for number, name, lanes in rows} == streams != {}


def test_the_page_of_sql_lists_every_table(tables):
    cells = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs/sql.md").read_text(), re.M)
    assert set(re.findall(r"\w+", " ".join(cells))) == tables


def test_every_stream_is_a_table(streams, tables):
    assert set(streams) <= tables


def test_a_table_that_follows_from_a_declaration_has_the_streams_rows():
    assert query(OLD / "timing.tks", "SELECT DISTINCT format, color, source FROM events "
                 "EXCEPT SELECT format, color, source FROM sites") == []
    pairs = query(OLD / "timing.tks", "SELECT DISTINCT c.name, c.pid, n.name, n.pid "
                  "FROM counters c LEFT JOIN counter_names n USING (counter_id)")
    assert [row[:2] for row in pairs] == [row[2:] for row in pairs] != []


@pytest.mark.parametrize("name, architecture, has_times", [
    ("timing", "x86_64", 1), ("flight", "x86_64", 0), ("import", None, 0)])
def test_an_old_capture_tells_what_it_can_of_its_machine(name, architecture, has_times):
    rows = query(OLD / f"{name}.tks", """
        SELECT architecture, host, monotonic_time IS capture_start() AND real_time =
            1000000000 * (SELECT strftime('%s', value) FROM metadata WHERE key = 'date')
        FROM machine""")
    assert [tuple(row) for row in rows] == [(architecture, None, has_times)]

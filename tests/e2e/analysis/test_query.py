"""`query`: its tables against a title's own account, and its limits against plain SQLite."""

import os
import sqlite3
import time

import pytest

import ledger
from ledger import FRAMES, STEP_COUNT, is_duration_of, within


@pytest.fixture(scope="module")
def capture(tmp_path_factory, build):
    return ledger.record(tmp_path_factory.mktemp("ledger"), build)


@pytest.fixture(scope="module")
def plain(capture):
    """The same events in an ordinary table, where no condition is pushed down."""
    database = sqlite3.connect(":memory:")
    columns = "event_id, parent_id, tid, thread_id, start, duration, end_time, depth, name"
    database.execute(f"CREATE TABLE events({columns.replace(',', ' INTEGER,')} TEXT)")
    database.executemany(f"INSERT INTO events VALUES ({','.join('?' * 9)})",
                         [tuple(row.values())
                          for row in capture.query(f"SELECT {columns} FROM events")])
    return database


def test_times_are_on_the_titles_own_clock(capture):
    rows = capture.query("SELECT name, start, duration FROM events WHERE format = 'Frame %d'")
    assert [row["name"] for row in rows] == [f"Frame {frame}" for frame in FRAMES]
    for row, clocks in zip(rows, capture.clocks):
        assert within(row["start"], clocks.before, clocks.begun)
        assert is_duration_of(row["duration"], clocks)


def test_the_machine_row_relates_the_two_clocks(capture):
    (row,) = capture.query("SELECT * FROM machine")
    assert (row["architecture"], row["host"]) == (os.uname().machine, os.uname().nodename)
    offset = time.time_ns() - time.monotonic_ns()
    assert row["real_time"] - row["monotonic_time"] == pytest.approx(offset, abs=0.5e9)


def test_events_join_their_parents(capture):
    assert capture.query("""
        SELECT parent.name, count(*) AS steps FROM events step
        JOIN events parent ON parent.event_id = step.parent_id
        WHERE step.name LIKE 'Step % of physics' GROUP BY 1""") == [
            {"name": "Update", "steps": STEP_COUNT}]


@pytest.mark.parametrize("condition", [
    "start = {start}", "start > {start}", "start >= {start} AND start < {end}",
    "start <= {start} AND end_time > {start}", "end_time = {end}", "end_time < {end}",
    "start BETWEEN {start} - 0.5 AND {end} + 0.5", "start > '{start}'", "start < 'text'",
    "start > NULL", "start < 1e30", "start > -9223372036854775808", "event_id = {event_id}",
    "event_id IN ({event_id}, {event_id} + 2, 0)", "parent_id = {event_id}",
    "tid = {tid} AND depth = 2", "thread_id != {thread_id}", "tid = -1",
    "start < {start} OR depth = 0",
])
def test_a_pushed_down_condition_selects_what_sqlite_would(capture, plain, condition):
    names = "event_id", "tid", "thread_id", "start", "end"
    frame = plain.execute("SELECT event_id, tid, thread_id, start, end_time FROM events "
                          "WHERE name = 'Frame 8'").fetchone()
    where = condition.format(**dict(zip(names, frame)))
    sql = f"SELECT event_id, parent_id FROM events WHERE {where} ORDER BY start DESC, event_id"
    assert [tuple(row.values()) for row in capture.query(sql)] == plain.execute(sql).fetchall()


def test_sql_may_open_with_comments(capture):
    assert capture.value("-- frames\r\n-- by length\r\nSELECT 7;\r\n-- end\r\n") == 7


def test_a_table_with_nothing_recorded_is_empty(capture):
    assert capture.query("SELECT * FROM calls") == []


@pytest.mark.parametrize("sql", [
    "DELETE FROM events", "CREATE TABLE notes(text)", "ATTACH 'other.db' AS other",
    "VACUUM INTO 'other.db'", "SELECT load_extension('other')", "SELEC 1", "SELECT * FROM nothing",
])
def test_what_writes_or_is_wrong_gets_one_line_and_leaves_no_file(capture, sql):
    before = capture.path.read_bytes()
    run = capture.tool.run("query", capture.path, sql, status=2)
    assert run.stdout == "" and run.stderr.count("\n") == 1
    assert list(capture.tool.folder.iterdir()) == [capture.path]
    assert capture.path.read_bytes() == before

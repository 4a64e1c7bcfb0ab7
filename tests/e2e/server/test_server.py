"""`tickscope view`: its guards, its routes, and what it does with bad input."""

import csv
import io
import os
import shutil
import signal
import socket
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import harness
from viewer_client import Viewer

ENDLESS_SQL = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"
NOBODY = 65534


@pytest.fixture(scope="module")
def capture(build, tmp_path_factory):
    tool = harness.Tickscope(tmp_path_factory.mktemp("capture"))
    return tool.record("--", build("odd_names.c", runtime=True))


@pytest.fixture
def view(tickscope):
    return lambda *arguments, **options: Viewer(tickscope, "--no-browser", *arguments, **options)


@pytest.fixture
def viewer(view, capture):
    return view(capture.path)


def test_it_listens_on_loopback_only(viewer):
    sockets = {os.readlink(fd) for fd in Path(f"/proc/{viewer.process.pid}/fd").iterdir()}
    rows = [line.split() for table in Path("/proc/net").glob("tcp*")
            for line in table.read_text().splitlines()[1:]]
    own = {row[1] for row in rows if f"socket:[{row[9]}]" in sockets}
    assert own == {f"0100007F:{viewer.port:04X}"}


def test_nothing_is_served_without_the_token(viewer, view):
    token = viewer.root.strip("/")
    wrong = token[:-1] + ("0" if token[-1] != "0" else "1")
    for start in ["/", f"/{wrong}/", f"/{token[:-1]}/", f"/{token}x/", view().root]:
        for path in ["", "viewer.js", "api/captures", "api/captures/0/views/processes"]:
            response = viewer.ask(start + path)
            assert response.status == 403 and token not in response.text
    assert viewer.ask(f"/{token}").headers["Location"] == viewer.root


@pytest.mark.parametrize("headers, status", [
    (dict(Host="localhost:9000", Origin="http://localhost:9000"), 200),  # as through ssh -L
    (dict(Host="[::1]:9000"), 200),
    (dict(Host="site.invalid"), 403),
    (dict(Host="localhost.site.invalid"), 403),
    (dict(Host="127.0.0.1:80@site.invalid"), 403),
    (dict(Origin="http://site.invalid"), 403),
    (dict(Origin="null"), 403),
    (dict(Host="localhost:9000", Origin="http://localhost:9001"), 403),
])
def test_host_and_origin_are_checked(viewer, headers, status):
    assert viewer.ask("", **headers).status == status
    assert viewer.ask("api/captures/0/sql", b"SELECT 1", **headers).status == status


def test_every_answer_carries_the_security_policy(viewer):
    for path in ["", "viewer.js", "api/captures", "api/captures/0/views/<b>", "/"]:
        headers = viewer.ask(path).headers
        policy = headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy and headers["X-Content-Type-Options"] == "nosniff"


def test_the_browser_gets_a_url_that_works_once(tickscope, tmp_path):
    opener = tmp_path / "xdg-open"
    opener.write_text('#!/bin/sh\necho "$1" > part && mv part opened\n')
    opener.chmod(0o755)
    viewer = Viewer(tickscope, env=dict(PATH=f"{tmp_path}:/usr/bin:/bin", DISPLAY=":0"))
    harness.wait_until((tmp_path / "opened").exists, "the browser to be started")
    path = urlsplit((tmp_path / "opened").read_text().strip()).path
    assert path != viewer.root
    assert viewer.ask(path).headers["Location"] == viewer.root
    assert viewer.ask(path).status == 403


def test_under_sudo_it_becomes_the_user(view, capture):
    harness.need_root("to give root up")
    with tempfile.NamedTemporaryFile(dir="/tmp") as own:
        shutil.copyfile(capture.path, own.name)
        os.chown(own.name, NOBODY, NOBODY)
        viewer = view(own.name, own.name, env=dict(SUDO_UID=str(NOBODY), SUDO_GID=str(NOBODY)))
        assert viewer.status("Uid") == viewer.status("Gid") == [str(NOBODY)] * 4
        assert int(viewer.status("CapPrm")[0], 16) == 0
        assert viewer.table("api/captures/1/views/processes")["rows"][0]["name"] == "odd_names"


def test_views_are_those_of_report(viewer, capture):
    for name in ["processes", "threads", "events", "metrics"]:
        assert viewer.table(f"api/captures/0/views/{name}")["rows"] == capture.report(name) != []


def test_csv_holds_no_formula(viewer):
    response = viewer.ask("api/captures/0/views/metrics.csv")
    assert response.headers["Content-Type"].startswith("text/csv")
    names = [row["metric"] for row in csv.DictReader(io.StringIO(response.text))]
    assert "'=1+1,\"quoted\"; &#+" in names


@pytest.mark.parametrize("path, body, status, words", [
    ("api/captures/1/views/processes", None, 404, "no such"),
    ("api/captures/-1/views/processes", None, 404, "no such"),
    ("../viewer.js", None, 404, "no such"),
    ("api/captures/0/views/nothing", None, 400, "is not a view"),
    ("api/captures/0/views/threads?from=soon", None, 400, "soon"),
    ("api/captures/0/views/threads?source-dir=.", None, 400, "no option"),
    ("api/captures/0/sql", None, 405, "POST"),
    ("api/captures/0/sql", "SELEC 1", 400, "syntax error"),
    ("api/captures/0/sql?limit=0", "SELECT 1", 400, "limit"),
])
def test_a_bad_request_gets_one_line(viewer, path, body, status, words):
    response = viewer.ask(path, body)
    assert (response.status, response.text.count("\n")) == (status, 1)
    assert words in response.text


def test_an_oversized_body_is_refused_before_it_is_sent(viewer):
    length = {"Content-Length": str(1 << 30)}
    assert viewer.ask("api/captures/0/sql", method="POST", **length).status == 413


@pytest.mark.parametrize("limit", [3, 600_000])  # the larger answer goes through a file
def test_sql_stops_at_the_row_limit(viewer, limit):
    answer = viewer.table(f"api/captures/0/sql?limit={limit}", ENDLESS_SQL.format("i"))
    assert [row["i"] for row in answer["rows"]] == list(range(1, limit + 1))
    assert answer["notes"]


def test_work_ends_when_its_client_goes(viewer):
    clients = [viewer.send("api/captures/0/sql", ENDLESS_SQL.format("max(i)")) for _ in range(6)]
    harness.wait_until(lambda: viewer.requests_at_work() == 6, "the queries to start")
    for client in clients:
        client.close()
    harness.wait_until(lambda: viewer.requests_at_work() == 0, "the queries to end")
    assert viewer.table("api/captures/0/sql", "SELECT 6 * 7 AS n")["rows"] == [{"n": 42}]


def test_a_greedy_query_fails_and_the_server_stays_small(viewer):
    greedy = "SELECT " + ", ".join(f"max(zeroblob(6e7) || '{n}')" for n in range(20))
    clients = [viewer.send("api/captures/0/sql", greedy) for _ in range(2)]
    assert all(client.getresponse().status in (400, 507) for client in clients)
    assert int(viewer.status("VmHWM")[0]) * 1024 < 500e6
    assert viewer.table("api/captures/0/sql", "SELECT 6 * 7 AS n")["rows"] == [{"n": 42}]


def test_ctrl_c_ends_it_in_the_middle_of_a_query(viewer):
    client = viewer.send("api/captures/0/sql", ENDLESS_SQL.format("max(i)"))
    harness.wait_until(viewer.requests_at_work, "the query to start")
    viewer.process.send_signal(signal.SIGINT)
    assert viewer.process.wait(harness.PATIENCE_S) == 0
    client.close()


def test_a_file_stays_open_after_it_is_deleted(view, capture, tmp_path):
    copies = [shutil.copy(capture.path, tmp_path / f"{n}.tks") for n in range(6)]
    viewer = view(*copies)
    for copy in copies:
        copy.unlink()
    for number in range(len(copies)):
        answer = viewer.table(f"api/captures/{number}/sql", "SELECT count(*) AS n FROM events")
        assert answer["rows"] == [{"n": 40}]


def test_a_cut_capture_opens_and_says_so(view, capture, tmp_path):
    cut = tmp_path / "cut.tks"
    cut.write_bytes(capture.path.read_bytes()[:capture.path.stat().st_size // 2])
    viewer = view(capture.path, cut)
    whole, damaged = viewer.table("api/captures")["rows"]
    assert whole["damage"] is None and "The file is" in damaged["damage"]
    assert viewer.ask("api/captures/1/views/threads").headers["Tickscope-Damage"]


def test_bad_arguments_get_one_line(tickscope, tmp_path):
    (tmp_path / "notes.txt").write_text("not a capture\n" * 10)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, words in [(["missing.tks"], "missing.tks"), (["notes.txt"], "notes.txt"),
                                 (["--port", "70000"], "from 0 to 65535"),
                                 (["--port", taken.getsockname()[1]], "in use"),
                                 (["--source-dir", "nowhere"], "nowhere")]:
            run = tickscope.run("view", "--no-browser", *arguments, status=2)
            assert run.stdout == "" and run.stderr.count("\n") == 1 and words in run.stderr

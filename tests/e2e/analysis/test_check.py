"""Budgets, on a capture whose frames take 1, 2, ... 100 ms."""

import json

import pytest

from traces import event, frames, imported


@pytest.fixture
def check(tickscope):
    counters = [event("C", "Draw calls", value, args={"value": value}) for value in (10, 20, 60)]
    capture = imported(tickscope, frames({"a<b": 1000 * ms} for ms in range(1, 101)) + counters)
    return lambda *options, status: tickscope.run("check", capture.path, *options, status=status)


@pytest.mark.parametrize("budget, value, status", [
    ("Frame *<100.1ms", 100e6, 0), ("Frame *<100ms", 100e6, 1), ("Frame %d <= 100 ms", 100e6, 0),
    ("Frame *<51ms mean", 50.5e6, 0), ("Frame *<99ms p99", 99e6, 1), ("Frame 4<6ms", 5e6, 0),
    ("a<b<1s", 100e6, 0), ("Draw calls<50", 60, 1), ("Draw*>5", 10, 0)])
def test_a_budget_is_judged_by_its_statistic(check, budget, value, status):
    (row,) = json.loads(check("--budget", budget, "--format", "json", status=status).stdout)
    assert (row["value"], row["ok"]) == (value, not status)


def test_options_set_the_statistic_and_the_range(check):
    check("--budget", "Frame *<51ms", "--statistic", "median", status=0)
    check("--budget", "Frame *<11ms", "--to", "50ms", status=0)
    assert "Frame 99" in check("--budget", "Frame *<11ms", status=1).stdout


@pytest.mark.parametrize("text", [
    "\ufeff# limits\r\nFrame *<16.6ms p99\r\n\r\nDraw calls<100\r\n",
    "  Frame *\t<  16.6 ms\tP99  \n   # indented\nDraw calls < 100"])
def test_a_file_reads_the_same_however_it_was_saved(tickscope, check, text):
    def verdicts(*options):
        rows = json.loads(check(*options, "--format", "json", status=1).stdout)
        return [(row["limit"], row["statistic"], row["value"], row["ok"]) for row in rows]

    (tickscope.folder / "budgets.txt").write_bytes(text.encode())
    assert verdicts("--budgets", "budgets.txt") == [(16.6e6, "p99", 99e6, 0), (100, "max", 60, 1)]


@pytest.mark.parametrize("budget, complaint", [
    ("Nothing<1ms", "matches no event"), ("Frame *<16", "give its limit a unit"),
    ("Frame *<1s of luck", "is not a measure"), ("Frame *<1s of stall", "when threads ran"),
    ("Frame *", "is not a budget"), ("Frame *<16,6ms", "a point for decimals")])
def test_a_budget_that_cannot_be_judged_is_a_failure(check, budget, complaint):
    assert complaint in check("--budget", budget, status=2).stderr


def test_a_bad_line_is_given_by_its_number(tickscope, check):
    (tickscope.folder / "budgets.txt").write_text("# limits\nFrame *<1s\nFrame *<soon\n")
    assert "budgets.txt, line 3" in check("--budgets", "budgets.txt", status=2).stderr


@pytest.mark.parametrize("budget, value", [
    ("Send<1s of self in game", 3e6), ("Send<1s in serv* mean", 9e6), ("Send<1s  of\tSelf", 3e6)])
def test_a_budget_names_its_measure_and_its_process(tickscope, budget, value):
    capture = imported(tickscope, [
        event("M", "process_name", 0, args={"name": "game"}), event("X", "Send", 0, dur=5000),
        event("X", "Pack", 1000, dur=2000), event("X", "Send", 0, dur=9000, pid=2),
        event("M", "process_name", 0, pid=2, args={"name": "server"})])
    run = tickscope.run("check", capture.path, "--budget", budget, "--format", "json")
    assert [row["value"] for row in json.loads(run.stdout)] == [value]


def test_a_name_may_stand_in_quotes_unless_they_are_a_names_own(tickscope):
    names = ["# hash", "a\nb", " pad", "own", '"own"', '"end\\"']
    capture = imported(tickscope, [event("X", name, 10 * place, dur=place + 1)
                                   for place, name in enumerate(names)])
    patterns = ['"# hash"', r'"a\nb"', '" pad"', "own", '"own"', r'"end\"']
    (tickscope.folder / "budgets.txt").write_text("".join(f"{one} < 1s\n" for one in patterns))
    run = tickscope.run("check", capture.path, "--budgets", "budgets.txt", "--format", "json")
    assert [row["worst"] for row in json.loads(run.stdout)] == names

"""Sampling of programs that nobody prepared: whole stacks, size, and what it costs them."""

import shutil
from collections.abc import Sequence

from common import Bench, Trials, Word, interleave, slower

SQLITE_WORK = """
CREATE TABLE t(a INTEGER PRIMARY KEY, b, c);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000)
INSERT INTO t SELECT i, i * 7919 % 10007, printf('row %d', i * 31 % 997) FROM n;
CREATE INDEX by_b ON t(b, c);
SELECT count(*), sum(length(x.c)) FROM t x JOIN t y ON x.b = y.b AND y.a % 50 = 0;
SELECT count(DISTINCT upper(c)) FROM t;
DROP TABLE t;
"""

PYTHON_WORK = """
import difflib, json, re, sys
rows = [{"id": i, "name": "row %d" % (i * 31 % 997), "tags": list(range(i % 7))}
        for i in range(8000)]
for _ in range(int(sys.argv[1])):
    text = json.dumps(rows, indent=1)
    words = sorted(re.findall(r"[a-z]+ [0-9]+", text), key=lambda word: word[::-1])
    difflib.SequenceMatcher(None, text[:6000], text[3000:9000]).ratio()
    json.loads(text)
"""

# Prints the time that its command took, which leaves the recorder's start and end out.
TIMED = ("bash", "-c", 'start=$EPOCHREALTIME; "$@" >/dev/null; echo $start $EPOCHREALTIME', "bash")

PERF = ("perf", "record", "--quiet", "--no-buildid", "--no-buildid-cache", "-o", "perf.data",
        "-e", "cpu-clock", "-F", 1000)
PERF_TIMER = (*PERF, "--")
PERF_STACKS = (*PERF, "--call-graph", "dwarf", "--")


def sqlite3(rounds: int) -> Sequence[Word]:
    return ("/usr/bin/sqlite3", ":memory:", *[SQLITE_WORK] * rounds)


def python3(rounds: int) -> Sequence[Word]:
    return ("/usr/bin/python3", "-c", PYTHON_WORK, 2 * rounds)


def measure_cost(bench: Bench, name: str, command: Sequence[Word]) -> None:
    def seconds(*prefix: Word) -> float:
        start, end = bench.output(*prefix, *TIMED, *command).replace(",", ".").split()
        return float(end) - float(start)

    recorder = bench.recorder(bench.folder / "cost.tks", "--title", name)
    trials: Trials = {"bare": seconds, "recorded": lambda: seconds(*recorder),
                      "bare again": seconds}
    figures = [slower("floor: slower when run bare a second time", "bare again"),
               slower("slower when recorded", "recorded", at_most=1)]
    if shutil.which("perf"):
        trials["timer"] = lambda: seconds(*PERF_TIMER)
        trials["perf"] = lambda: seconds(*PERF_STACKS)
        figures += [slower("floor: slower under perf's timer, with no stacks", "timer"),
                    slower("peer: slower under perf", "perf")]
    else:
        bench.skip("peer: perf", "it is not installed")
    bench.compare(trials, figures)


def measure_hold(bench: Bench) -> None:
    """Whole runs vary by more than the cost. This leaves out what a sample does to the caches."""
    bench.section("How long a sample holds a thread, 20 frames deep; 10 us is 1% at 1 kHz")
    program = bench.compile("gaps.c", "gaps")

    def gap_us(*prefix: Word) -> float:
        return float(bench.output(*prefix, program))

    trials: Trials = {"recorded": lambda: gap_us(*bench.recorder(bench.folder / "gaps.tks"))}
    if shutil.which("perf"):
        trials["floor: perf's timer, with no stacks"] = lambda: gap_us(*PERF_TIMER)
        trials["peer: perf"] = lambda: gap_us(*PERF_STACKS)
    for name, gaps_us in interleave(7 if bench.quick else 41, trials).items():
        bench.show(name, min(gaps_us), "us")


def run(bench: Bench) -> None:
    measure_hold(bench)
    for work in (sqlite3, python3):
        bench.section(f"Samples of Debian's {work.__name__}, at 1 kHz")
        capture = bench.folder / "samples.tks"
        bench.output(*bench.recorder(capture), *work(20 if bench.quick else 200))
        count = bench.value(capture, "SELECT count(*) FROM samples")
        whole = bench.value(capture,
                            "SELECT total(complete) FROM samples JOIN stacks USING (stack_id)")
        bench.show("stacks that reach the root", 100 * whole / count, "%", at_least=99)
        bench.show(f"the whole file, over {count:,} samples", capture.stat().st_size / count,
                   "B/sample", at_most=None if bench.quick else 30)
        measure_cost(bench, work.__name__, work(2))

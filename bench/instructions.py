"""Instruction traces: how fast they are taken and analysed, and how much room they need."""

import json
import re
import shutil
import time
from pathlib import Path

from common import TOOL, Bench, Word

# For each kind of work, the size that takes about a hundred million instructions.
WORK = {"sort": ("qsort of random numbers", 230_000), "query": ("an sqlite3 query", 16_000)}
TRACE = ("--type", "instructions", "--function", "work")
TOTALS = ("trace-totals", "--format", "json")


def timed(bench: Bench, *command: Word) -> tuple[float, str]:
    start = time.monotonic()
    output = bench.output(*command)
    return time.monotonic() - start, output


def instruction_count(totals: str) -> int:
    return int(next(row["count"] for row in json.loads(totals) if row["fact"] == "Ran"))


def valgrind_rate(bench: Bench, program: Path, kind: str, size: int, *tool: str) -> float:
    """Millions of instructions a second, without what it takes to start."""
    def run(amount: int) -> tuple[float, int]:
        log = bench.folder / "valgrind.log"
        seconds, _ = timed(bench, "valgrind", f"--log-file={log}", *tool, program, kind, amount)
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - 4096))
            found = re.search(rb"(?:guest instrs|I +refs): +([\d,]+)", file.read())
        log.unlink()
        assert found
        return seconds, int(found[1].replace(b",", b""))

    (short_s, few), (long_s, many) = run(1), run(size)
    return (many - few) / (long_s - short_s) / 1e6


def measure_speed(bench: Bench, program: Path, kind: str) -> None:
    title, unit = WORK[kind]
    size = unit * (2 if bench.quick else 5)
    capture = bench.folder / "trace.tks"
    recorded = [timed(bench, *bench.recorder(capture, *TRACE), program, kind, size)
                for _ in range(1 if bench.quick else 2)]
    analysis_s, totals = timed(bench, TOOL, "report", capture, *TOTALS)
    millions = instruction_count(totals) / 1e6
    rate = millions / min(float(output) for _, output in recorded)

    bench.section(f"An instruction trace of {title}: {millions:,.0f} million instructions")
    bench.show("floor: untraced", millions / float(bench.output(program, kind, size)), "M/s")
    bench.show("traced, with addresses", rate, "M/s", at_least=100)
    bench.show("the same, with all of record's start and end", millions / min(recorded)[0], "M/s")
    bench.show("the whole file", capture.stat().st_size / millions / 1e6, "B/instr", at_most=1)
    steps = bench.folder / "steps"
    stepping_s = float(bench.output(program, kind, unit // 2000 if kind == "sort" else 1, steps))
    bench.show("times as fast as single-stepping",
               rate * 1e6 / (steps.stat().st_size / 8 / stepping_s), "x", at_least=1000)
    bench.show("analysed: five caches, the tree, line use", millions / analysis_s, "M/s")
    if not shutil.which("valgrind"):
        bench.skip("peers: lackey and callgrind", "valgrind is not installed")
        return
    lackey = valgrind_rate(bench, program, kind, unit // 50, "--tool=lackey", "--trace-mem=yes")
    callgrind = valgrind_rate(bench, program, kind, size // 3, "--tool=callgrind",
                              "--cache-sim=yes", "--callgrind-out-file=callgrind.out")
    bench.show("peer: lackey", lackey, "M/s")
    bench.show("times as fast as lackey", rate / lackey, "x", at_least=80)
    bench.show("peer: callgrind --cache-sim=yes", callgrind, "M/s")
    bench.show("analysis, times as fast as callgrind", millions / analysis_s / callgrind, "x",
               at_least=1)


def measure_memory(bench: Bench, program: Path) -> None:
    capture = bench.folder / "billion.tks"
    _, recorder_mb = bench.measure(*bench.recorder(capture, *TRACE), program, "sort", 2_000_000)
    _, reader_mb = bench.measure(TOOL, "report", capture)
    count = instruction_count(bench.output(TOOL, "report", capture, *TOTALS))
    bench.section("A long instruction trace")
    bench.show("its length", count / 1e9, "billion", at_least=1)
    bench.show("memory to record it", recorder_mb, "MB", at_most=1000)
    bench.show("memory to open and analyse it", reader_mb, "MB", at_most=1000)


def run(bench: Bench) -> None:
    program = bench.compile("traced_work.c", "traced_work", "-lsqlite3")
    for kind in WORK:
        measure_speed(bench, program, kind)
    if not bench.quick:
        measure_memory(bench, program)

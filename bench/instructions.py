"""Instruction traces: how fast they are taken and analysed, and how much room they need."""

import json
import re
import shutil
import time
from pathlib import Path

from common import TOOL, Bench, Figure, Trials, Word, plain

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
    record = (*bench.recorder(capture, *TRACE), program, kind, size)
    whole_s, _ = timed(bench, *record)
    millions = instruction_count(bench.output(TOOL, "report", capture, *TOTALS)) / 1e6

    def stepping_rate() -> float:
        steps = bench.folder / "steps"
        seconds = float(bench.output(program, kind, unit // 2000 if kind == "sort" else 1, steps))
        return steps.stat().st_size / 8 / seconds / 1e6

    def faster(name: str, trial: str, peer: str, at_least: float) -> Figure:
        return Figure(name, "x", lambda rates: rates[trial] / rates[peer], at_least=at_least)

    bench.section(f"An instruction trace of {title}: {millions:,.0f} million instructions")
    bench.show("traced, with all of record's start and end", millions / whole_s, "M/s")
    bench.show("the whole file", capture.stat().st_size / millions / 1e6, "B/instr", at_most=1)
    trials: Trials = {
        "bare": lambda: millions / float(bench.output(program, kind, size)),
        "traced": lambda: millions / float(bench.output(*record)),
        "analysed": lambda: millions / timed(bench, TOOL, "report", capture, *TOTALS)[0],
        "stepped": stepping_rate}
    figures = [plain("floor: untraced", "M/s", "bare"),
               Figure("traced, with addresses", "M/s", lambda rates: rates["traced"], at_least=100),
               faster("times as fast as single-stepping", "traced", "stepped", 1000),
               plain("analysed: five caches, the tree, line use", "M/s", "analysed")]
    if shutil.which("valgrind"):
        trials["lackey"] = lambda: valgrind_rate(bench, program, kind, unit // 50, "--tool=lackey",
                                                 "--trace-mem=yes")
        trials["callgrind"] = lambda: valgrind_rate(
            bench, program, kind, size // 3, "--tool=callgrind", "--cache-sim=yes",
            "--callgrind-out-file=callgrind.out")
        figures += [plain("peer: lackey", "M/s", "lackey"),
                    faster("times as fast as lackey", "traced", "lackey", 80),
                    plain("peer: callgrind --cache-sim=yes", "M/s", "callgrind"),
                    faster("analysis, times as fast as callgrind", "analysed", "callgrind", 1)]
    else:
        bench.skip("peers: lackey and callgrind", "valgrind is not installed")
    bench.compare(trials, figures)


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

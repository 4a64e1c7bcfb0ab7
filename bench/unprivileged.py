"""Sampling where perf events are refused: agreement with perf, whole stacks, and the cost."""

import json
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from common import TOOL, Bench, Trials, Word, interleave
from samples import PERF, TIMED, python3, sqlite3

GPERFTOOLS = next(Path("/usr/lib").glob("*/libprofiler.so.0"), None)
NO_ACCESS = ("--access", "none")


def peer(bench: Bench) -> Sequence[Word]:
    return ("env", f"LD_PRELOAD={GPERFTOOLS}", f"CPUPROFILE={bench.folder}/gperftools",
            "CPUPROFILE_FREQUENCY=250")


def perf_counts(bench: Bench, command: Sequence[Word]) -> Counter[str]:
    """By the innermost function outside the kernel, where Tickscope puts the kernel's time."""
    bench.output(*PERF, "-g", "--user-callchains", "--", *command)
    text = bench.output("perf", "script", "-i", "perf.data", "-F", "ip,sym", "--max-stack", 1)
    return Counter(line.split()[1].split("@")[0] for line in text.splitlines() if line.strip())


def measure_shares(bench: Bench, command: Sequence[Word]) -> None:
    capture = bench.folder / "unprivileged.tks"
    bench.output(*bench.recorder(capture, *NO_ACCESS), *command)
    count = bench.value(capture, "SELECT count(*) FROM samples")
    whole = bench.value(capture, "SELECT total(complete) FROM samples JOIN stacks USING (stack_id)")
    running_s = bench.value(capture, "SELECT total(duration) / 1e9 FROM thread_states "
                                     "WHERE state = 'running'")
    bench.show("samples for each second of running", count / running_s, "Hz")
    bench.show(f"stacks that reach the root, of {count:,}", 100 * whole / count, "%", at_least=99)
    if not shutil.which("perf"):
        bench.skip("agreement with perf", "it is not installed")
        return
    ours = json.loads(bench.output(TOOL, "query", capture, """
        SELECT function, count(*) AS n FROM samples JOIN stack_frames USING (stack_id)
        WHERE depth = 0 GROUP BY function""", "--format", "json"))
    shares = {row["function"]: row["n"] / count for row in ours}
    theirs = perf_counts(bench, command)
    gap = max(abs(shares.get(name, 0) - n / theirs.total())
              for name, n in theirs.items() if name != "[unknown]")
    bench.show("largest gap to perf in a function's share", 100 * gap, "points", at_most=3)


def measure_cost(bench: Bench, name: str, command: Sequence[Word]) -> None:
    def seconds(*prefix: Word, inner: Sequence[Word] = ()) -> float:
        start, end = bench.output(*prefix, *TIMED, *inner, *command).replace(",", ".").split()
        return float(end) - float(start)

    recorder = bench.recorder(bench.folder / "cost.tks", *NO_ACCESS, "--title", name)
    trials: Trials = {"bare": seconds, "slower when recorded": lambda: seconds(*recorder),
                      "floor: slower when run bare a second time": seconds}
    if GPERFTOOLS:
        trials["peer: slower under gperftools"] = lambda: seconds(inner=peer(bench))
    else:
        bench.skip("peer: gperftools", "it is not installed")
    times = interleave(7 if bench.quick else 41, trials)
    bare = times.pop("bare")
    for trial, taken in times.items():
        bench.show(trial, 100 * median(a / b - 1 for a, b in zip(taken, bare)), "%",
                   at_most=2 if trial == "slower when recorded" else None)


def measure_loss(bench: Bench) -> None:
    """Whole runs vary by more than the cost. This leaves out what a sample does to the caches."""
    bench.section("The share of its time that a spinning thread loses, 20 frames deep")
    program = bench.compile("lost_time.c", "lost_time")

    def lost(*prefix: Word) -> float:
        return float(bench.output(*prefix, program))

    trials: Trials = {"floor: bare": lost, "recorded with no privilege": lambda: lost(
        *bench.recorder(bench.folder / "lost.tks", *NO_ACCESS))}
    if GPERFTOOLS:
        trials["peer: gperftools"] = lambda: lost(*peer(bench))
    for name, shares in interleave(7 if bench.quick else 41, trials).items():
        bench.show(name, min(shares), "%")


def run(bench: Bench) -> None:
    measure_loss(bench)
    for work in (sqlite3, python3):
        bench.section(f"Debian's {work.__name__} with no privilege")
        measure_shares(bench, work(30 if bench.quick else 200))
        measure_cost(bench, work.__name__, work(2))

"""What the suites share. A suite is a module with `def run(bench: Bench) -> None`."""

import json
import math
import os
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from intervals import FEWEST_ROUNDS, INCONCLUSIVE, MISSED, Interval

ROOT = Path(__file__).resolve().parent.parent
PREFIX = Path(os.environ.get("TICKSCOPE_PREFIX", ROOT / "build/install"))
TOOL = PREFIX / "bin/tickscope"
BUILT = ROOT / "build/bench"  # the programs of bench/*.c
RUNTIME_FLAGS = ("-DUSE_PIX", f"-I{PREFIX}/include", f"-L{PREFIX}/lib", "-ltickscope",
                 f"-Wl,-rpath,{PREFIX}/lib")

Word = str | int | Path
Trials = dict[str, Callable[[], float]]
Round = dict[str, Any]  # what each trial returned

# How long Bench.compare goes on once it has the fewest rounds.
COMPARE_SECONDS = 120
QUICK_COMPARE_SECONDS = 5


@dataclass
class Figure:
    name: str
    unit: str
    of_round: Callable[[Round], Any]  # gives a number
    at_most: float | None = None
    at_least: float | None = None

    def interval(self, rounds: Sequence[Round]) -> Interval:
        return Interval.of_median([self.of_round(one) for one in rounds])

    def needs_more(self, rounds: Sequence[Round]) -> bool:
        interval = self.interval(rounds)
        return (interval.verdict(self.at_most, self.at_least) == INCONCLUSIVE
                and not interval.is_narrow(self.at_most or self.at_least))


def plain(name: str, unit: str, trial: str) -> Figure:
    return Figure(name, unit, lambda costs: costs[trial])


def added(name: str, unit: str, trial: str, at_most: float | None = None) -> Figure:
    """What `trial` costs beyond the trial "bare" of the same round, as in the next two."""
    return Figure(name, unit, lambda costs: costs[trial] - costs["bare"], at_most)


def slower(name: str, trial: str, at_most: float | None = None) -> Figure:
    return Figure(name, "%", lambda costs: 100 * (costs[trial] / costs["bare"] - 1), at_most)


def share_of_peer(peer: str, at_most: float) -> Figure:
    def share(costs: Round) -> float:
        peer_cost = costs[peer] - costs["bare"]
        return float((costs["recorded"] - costs["bare"]) / peer_cost if peer_cost > 0 else math.inf)

    return Figure(f"added, as a share of {peer}'s", "x", share, at_most)


def interleave(rounds: int, trials: Mapping[str, Callable[[], float]]) -> dict[str, list[float]]:
    """Runs the trials in turn, so that a noisy stretch falls on all of them alike."""
    results: dict[str, list[float]] = {name: [] for name in trials}
    for _ in range(rounds):
        for name, trial in trials.items():
            results[name].append(trial())
    return results


class Bench:
    def __init__(self, folder: Path, quick: bool) -> None:
        self.folder = folder  # scratch
        self.quick = quick  # shorter runs, and none of the long ones
        self.missed = 0
        self.inconclusive = 0

    def output(self, *command: Word, stdin: str | None = None) -> str:
        run = subprocess.run([str(word) for word in command], input=stdin, capture_output=True,
                             text=True, cwd=self.folder)
        if run.returncode != 0:
            raise RuntimeError(f"{command} exited with {run.returncode}: {run.stderr}")
        return run.stdout

    def measure(self, *command: Word) -> tuple[float, float]:
        """Returns its seconds, and its peak memory in MB, which wait4 would put at no less than
        this process's own."""
        start = time.monotonic()
        self.output("time", "--format", "%M", "--output", "peak", *command)
        return time.monotonic() - start, int((self.folder / "peak").read_text()) / 1000

    def compile(self, source: str, name: str, *flags: Word) -> Path:
        """Compiles a file of bench/programs."""
        program = self.folder / name
        self.output("g++" if source.endswith(".cpp") else "gcc", "-O2", "-g", "-pthread",
                    "-D_GNU_SOURCE", "-o", program, ROOT / "bench/programs" / source, *flags)
        return program

    def recorder(self, capture: Path, *options: Word) -> Sequence[Word]:
        """The words that go before a program to record it."""
        return (TOOL, "record", "--scope", "tree", "-o", capture, *options, "--")

    def value(self, capture: Path, sql: str) -> Any:
        (row,) = json.loads(self.output(TOOL, "query", capture, sql, "--format", "json"))
        return next(iter(row.values()))

    def section(self, title: str) -> None:
        print(f"\n{title}", flush=True)

    def compare(self, trials: Mapping[str, Callable[[], Any]], figures: Sequence[Figure],
                seconds: float = COMPARE_SECONDS) -> None:
        """Runs rounds of all trials, each starting with another, until every figure's interval
        decides its target or is narrow, or time is up. Then shows the figures."""
        deadline = time.monotonic() + (QUICK_COMPARE_SECONDS if self.quick else seconds)
        names = list(trials)
        rounds: list[Round] = []
        while len(rounds) < FEWEST_ROUNDS or (
                time.monotonic() < deadline and any(one.needs_more(rounds) for one in figures)):
            rounds.append({name: trials[name]() for name in names})
            names.append(names.pop(0))
        for figure in figures:
            self.show(figure.name, figure.interval(rounds), figure.unit, at_most=figure.at_most,
                      at_least=figure.at_least)

    def show(self, name: str, value: float | Interval, unit: str, *, at_most: float | None = None,
             at_least: float | None = None) -> None:
        interval = value if isinstance(value, Interval) else Interval(value, value, value)
        verdict = interval.verdict(at_most, at_least)
        self.missed += verdict == MISSED
        self.inconclusive += verdict == INCONCLUSIVE
        spread = f"{interval.low:,.2f} to {interval.high:,.2f}" if value is interval else ""
        limits = " and ".join(f"{words} {limit:g}" for words, limit in
                              (("at least", at_least), ("at most", at_most)) if limit is not None)
        target = f"target: {limits}, {verdict}" if verdict else ""
        print(f"  {name:<54}{interval.middle:>12,.2f} {unit:<10}{spread:<22}{target}".rstrip(),
              flush=True)

    def skip(self, name: str, reason: str) -> None:
        print(f"  {name:<54}     skipped: {reason}", flush=True)

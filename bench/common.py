"""What the suites share. A suite is a module with `def run(bench: Bench) -> None`."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PREFIX = Path(os.environ.get("TICKSCOPE_PREFIX", ROOT / "build/install"))
TOOL = PREFIX / "bin/tickscope"
BUILT = ROOT / "build/bench"  # the programs of bench/*.c
RUNTIME_FLAGS = ("-DUSE_PIX", f"-I{PREFIX}/include", f"-L{PREFIX}/lib", "-ltickscope",
                 f"-Wl,-rpath,{PREFIX}/lib")

Word = str | int | Path
Trials = dict[str, Callable[[], float]]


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

    def show(self, name: str, value: float, unit: str, *, at_most: float | None = None,
             at_least: float | None = None) -> None:
        verdict = ""
        for words, limit, sign in (("at most", at_most, 1), ("at least", at_least, -1)):
            if limit is not None:
                met = sign * value <= sign * limit
                self.missed += not met
                verdict = f"target: {words} {limit:g}, {'met' if met else 'MISSED'}"
        print(f"  {name:<54}{value:>12,.2f} {unit:<10}{verdict}".rstrip(), flush=True)

    def skip(self, name: str, reason: str) -> None:
        print(f"  {name:<54}     skipped: {reason}", flush=True)

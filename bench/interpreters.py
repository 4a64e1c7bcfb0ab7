"""What the frames of Lua and Python add to a sample, and what sampling costs Python."""

import math
import os
import shlex
import shutil
from functools import partial
from pathlib import Path
from statistics import median

from common import Bench, Figure, Round, Word, interleave
from samples import python3

FRAME_COUNT = 10


def lua(library: Path) -> str:
    """Calls the main function of gaps.c from under as many different functions."""
    return "\n".join([f'local function f1() package.loadlib("{library}", "main")() end',
                      *(f"local function f{n}() f{n - 1}() end" for n in range(2, FRAME_COUNT)),
                      f"f{FRAME_COUNT - 1}()"])


def python(library: Path) -> str:
    return "\n".join(["import ctypes", f"def f1(): ctypes.CDLL('{library}').main()",
                      *(f"def f{n}(): f{n - 1}()" for n in range(2, FRAME_COUNT)),
                      f"f{FRAME_COUNT - 1}()"])


INTERPRETERS = {"python3": (["/usr/bin/python3", "-c"], python), "luajit": (["luajit", "-e"], lua),
                "lua5.1": (["lua5.1", "-e"], lua), "lua5.4": (["lua5.4", "-e"], lua)}

# py-spy often exits with 1 when its child has ended, so its file is the proof that it has sampled.
PY_SPY = ("sh", "-c", 'rm -f py-spy.svg; py-spy record -r 1000 -o py-spy.svg -- "$@"; '
          "test -s py-spy.svg", "sh")


def measure_hold(bench: Bench) -> None:
    bench.section("How long a sample holds a thread that has ten script frames")
    sharers = f"-DSHARERS={len(INTERPRETERS) + 1}"
    library = bench.compile("gaps.c", "gaps.so", "-shared", "-fPIC", sharers)
    commands = {"native": [str(bench.compile("gaps.c", "gaps", sharers))]} | {
        name: [*words, script(library)] for name, (words, script) in INTERPRETERS.items()}
    together = "".join(f"{shlex.join(words)} >{name}.us & " for name, words in commands.items())

    def gaps_us() -> dict[str, float]:
        """All take turns on one core, so a change in the machine's speed falls on all alike."""
        bench.output(*bench.recorder(bench.folder / "gaps.tks", "--stacks-for-all"), "taskset",
                     "--cpu-list", max(os.sched_getaffinity(0)), "sh", "-c", together + "wait")
        return {name: float((bench.folder / f"{name}.us").read_text()) for name in commands}

    def over_floor(name: str, one: Round) -> float:
        return float(one["all"][name] / one["all"]["native"])

    if math.inf in gaps_us().values():
        bench.skip("all", "the machine is too busy to tell samples from other gaps")
        return
    bench.compare({"all": gaps_us}, [
        Figure("floor: with native frames only", "us", lambda one: one["all"]["native"]),
        *(Figure(f"{name}, over the floor", "x", partial(over_floor, name), at_most=1.3)
          for name in INTERPRETERS)], seconds=30)


def measure_python(bench: Bench) -> None:
    bench.section("How much slower Python runs, at 1 kHz")
    if not shutil.which("py-spy"):
        bench.skip("peer: py-spy", "it is not installed")
        return
    timed = "import sys, time; start = time.monotonic(); exec(sys.argv.pop()); " \
            "print('took', time.monotonic() - start)"
    program, _, work, rounds = python3(2)

    def seconds(*prefix: Word) -> float:
        output = bench.output(*prefix, program, "-c", timed, rounds, work)
        return float(output.partition("took ")[2].split()[0])

    times = interleave(3 if bench.quick else 7, {
        "bare": seconds,
        "recorded": partial(seconds, *bench.recorder(bench.folder / "python.tks")),
        "py-spy": partial(seconds, *PY_SPY)})
    slower = {name: 100 * median(a / b - 1 for a, b in zip(times[name], times["bare"]))
              for name in times}
    bench.show("peer: py-spy", slower["py-spy"], "%")
    bench.show("recorded", slower["recorded"], "%", at_most=slower["py-spy"])


def run(bench: Bench) -> None:
    measure_hold(bench)
    measure_python(bench)

"""What the frames of Lua and Python add to a sample, and what sampling costs Python."""

import math
import shutil
from collections.abc import Sequence
from functools import partial
from statistics import median

from common import Bench, Trials, Word, interleave
from samples import python3

# Each calls the main function of gaps.c from ten script frames deep.
LUA = """local function dive(depth)
  if depth > 0 then dive(depth - 1) else package.loadlib("%s", "main")() end
end
dive(10)"""
PYTHON = """import ctypes
def dive(depth):
    dive(depth - 1) if depth else ctypes.CDLL("%s").main()
dive(10)"""

# py-spy often exits with 1 when its child has ended, so its file is the proof that it has sampled.
PY_SPY = ("sh", "-c", 'rm -f py-spy.svg; py-spy record -r 1000 -o py-spy.svg -- "$@"; '
          "test -s py-spy.svg", "sh")


def measure_hold(bench: Bench) -> None:
    bench.section("How long a sample holds a thread that has ten script frames")
    library = bench.compile("gaps.c", "gaps.so", "-shared", "-fPIC")
    commands: dict[str, Sequence[Word]] = {
        "native": [bench.compile("gaps.c", "gaps")],
        "python3": ["/usr/bin/python3", "-c", PYTHON % library],
        "luajit": ["luajit", "-e", LUA % library],
        "lua5.4": ["lua5.4", "-e", LUA % library]}

    def gap_us(command: Sequence[Word]) -> float:
        return float(bench.output(*bench.recorder(bench.folder / "gaps.tks"), *command))

    trials: Trials = {name: partial(gap_us, command) for name, command in commands.items()}
    gaps_us = interleave(3 if bench.quick else 7, trials)
    native_us = min(gaps_us.pop("native"))
    if math.isinf(native_us):
        bench.skip("all", "the machine is too busy to tell samples from other gaps")
        return
    bench.show("floor: with native frames only", native_us, "us")
    for name, found_us in gaps_us.items():
        bench.show(f"{name}, over the floor", min(found_us) / native_us, "x", at_most=1.3)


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

"""How the readers' time and memory grow: each command at a usual size, and at ten times it."""

import resource
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from common import RUNTIME_FLAGS, TOOL, Bench, Figure, Round, Word

FACTOR = 10
# Linear work takes up to FACTOR times as long, and a little more once it outgrows the caches.
MOST_GROWTH = 15
LEAST_SECONDS = 0.01  # of a command that does next to nothing
MEMORY_MB = 300

CAPTURE = "CAPTURE"  # stands for the capture's path in a command
REPORT = ("report", CAPTURE)
COMPARE = ("compare", CAPTURE, CAPTURE)
STACKS = (*REPORT, "stacks")


def export(form: str) -> Sequence[str]:
    return ("export", CAPTURE, "--to", form, "-o", "exported")


@dataclass
class Shape:
    """A kind of capture that the program shapes.c makes, at the larger of its two sizes."""
    kind: str
    size: int
    things: str
    commands: Sequence[tuple[Sequence[str], float | None]]  # each with its target, in seconds
    options: Sequence[str] = ()
    prefix: Sequence[str] = ()


SHAPES = (
    # On one core the recorder falls behind.
    Shape("events", 50_000_000, "events", ((REPORT, 1), ((*REPORT, "event-list"), 1)),
          prefix=("taskset", "-c", "0")),
    Shape("events", 15_000_000, "events on each side", ((COMPARE, 2),)),
    Shape("names", 1_000_000, "distinct names", ((REPORT, 1), ((*REPORT, "events"), 1))),
    Shape("threads", 50_000, "short threads", ((REPORT, 2), (COMPARE, 2))),
    Shape("counters", 100_000, "counters",
          ((REPORT, 2), ((*REPORT, "counters"), 2), (COMPARE, 2))),
    Shape("depth", 7_000, "frames of recursion", ((REPORT, 2), (export("sqlite"), 3))),
    Shape("depth", 20_000, "hooked calls of recursion",
          ((REPORT, 2), ((*REPORT, "callgraph"), 2), ((*STACKS, "--source", "calls"), 2)),
          ("--type", "summary")),
    Shape("paths", 1_000_000, "paths of calls",
          ((REPORT, 3), ((*REPORT, "callgraph"), 3), ((*STACKS, "--source", "calls"), 3),
           (export("folded"), 3), (export("pprof"), 3)), ("--type", "summary")),
)


def cost(bench: Bench, command: Sequence[str], capture: Path) -> tuple[float, float]:
    """Its seconds of CPU time, which other work on the machine disturbs less, and its MB."""
    words: list[Word] = [capture if word == CAPTURE else word for word in command]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    _, peak_mb = bench.measure(TOOL, *words)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, peak_mb


def growth(costs: Round) -> float:
    return float(costs["large"][0] / max(costs["usual"][0], LEAST_SECONDS))


def measure(bench: Bench, program: Path, shape: Shape) -> None:
    size = shape.size // (FACTOR if bench.quick else 1)
    bench.section(f"Growth, from {size // FACTOR:,} to {size:,} {shape.things}")
    captures = {name: bench.folder / f"{name}.tks" for name in ("usual", "large")}
    for capture, count in zip(captures.values(), (size // FACTOR, size)):
        bench.output(*shape.prefix, *bench.recorder(capture, *shape.options), program, shape.kind,
                     count)
    for command, seconds in shape.commands:
        label = " ".join(word for word in command if word not in (CAPTURE, "-o", "exported"))
        bench.compare(
            {name: partial(cost, bench, command, capture) for name, capture in captures.items()},
            [Figure(f"{label}: CPU time", "s", lambda costs: costs["large"][0],
                    at_most=None if bench.quick else seconds),
             Figure(f"{label}: its growth", "x", growth, at_most=MOST_GROWTH),
             Figure(f"{label}: memory", "MB", lambda costs: costs["large"][1], at_most=MEMORY_MB)])


def run(bench: Bench) -> None:
    program = bench.compile("../../tests/programs/size/shapes.c", "shapes", *RUNTIME_FLAGS)
    for shape in SHAPES:
        measure(bench, program, shape)

"""What --memory adds to an allocation, beside heaptrack, and what a large capture takes to open."""

import re
import shutil
from collections.abc import Callable
from pathlib import Path
from statistics import median

from common import TOOL, Bench, Word, interleave

ALLOCATIONS = 3_000_000
MANY_ALLOCATIONS = 50_000_000


def compare(bench: Bench, program: Path) -> None:
    bench.section(f"Memory, {ALLOCATIONS:,} allocations with their frees, 20 frames deep")
    capture = bench.folder / "memory.tks"

    def cost_ns(*prefix: Word) -> float:
        printed = re.search(r"^[\d.]+$", bench.output(*prefix, program, ALLOCATIONS), re.MULTILINE)
        assert printed
        return float(printed[0])

    trials: dict[str, Callable[[], float]] = {
        "bare": cost_ns, "recorded": lambda: cost_ns(*bench.recorder(capture, "--memory"))}
    if shutil.which("heaptrack"):
        trials["heaptrack"] = lambda: cost_ns("heaptrack", "-o", "heaptrack")
    cost = {name: median(values)
            for name, values in interleave(1 if bench.quick else 5, trials).items()}

    added_ns = cost["recorded"] - cost["bare"]
    bench.show("floor: not recorded", cost["bare"], "ns")
    bench.show("added, with any wait for the recorder", added_ns, "ns")
    if "heaptrack" in cost:
        peer_ns = cost["heaptrack"] - cost["bare"]
        bench.show("peer: added by heaptrack", peer_ns, "ns")
        bench.show("added, as a share of heaptrack's", added_ns / peer_ns, "x", at_most=0.5)
    else:
        bench.skip("peer: heaptrack", "it is not installed")
    whole = bench.value(capture, """SELECT total(complete) FROM allocations
                                    JOIN stacks USING (stack_id) WHERE size < 256""")
    bench.show("recorded with a whole stack", 100 * whole / ALLOCATIONS, "%", at_least=100)
    bench.show("on disk", capture.stat().st_size / ALLOCATIONS, "B/block")


def open_many(bench: Bench, program: Path) -> None:
    count = MANY_ALLOCATIONS // 10 if bench.quick else MANY_ALLOCATIONS
    bench.section(f"Memory, a capture of {count:,} allocations")
    capture = bench.folder / "many.tks"
    bench.output(*bench.recorder(capture, "--memory"), program, count)
    most_mb = 0.0
    for view in ("memory", "memory-graph", "allocation-stacks", "allocations --which not-freed",
                 "allocations --which peak", "allocation-map"):
        seconds, peak_mb = bench.measure(TOOL, "report", capture, *view.split())
        most_mb = max(most_mb, peak_mb)
        bench.show(f"report {view}", seconds, "s")
    bench.show("the most memory that any of them took", most_mb, "MB", at_most=1000)
    capture.unlink()


def run(bench: Bench) -> None:
    program = bench.compile("allocations.c", "allocations", "-fomit-frame-pointer")
    compare(bench, program)
    open_many(bench, program)

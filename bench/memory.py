"""What --memory adds to an allocation, beside heaptrack, and what a large capture takes to open."""

import re
import shutil
from collections.abc import Callable
from pathlib import Path

from common import TOOL, Bench, Word, added, plain, share_of_peer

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
    figures = [plain("floor: not recorded", "ns", "bare"),
               added("added, with any wait for the recorder", "ns", "recorded")]
    if shutil.which("heaptrack"):
        trials["heaptrack"] = lambda: cost_ns("heaptrack", "-o", "heaptrack")
        figures += [added("peer: added by heaptrack", "ns", "heaptrack"),
                    share_of_peer("heaptrack", at_most=0.5)]
    else:
        bench.skip("peer: heaptrack", "it is not installed")
    bench.compare(trials, figures)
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

"""What --file-io adds to a call, beside strace."""

import shutil
from collections.abc import Callable

from common import Bench, Word, added, plain, share_of_peer

CALLS = 100_000
STRACED_CALLS = 10_000


def run(bench: Bench) -> None:
    bench.section(f"File I/O, {CALLS:,} cached reads of 4 KiB")
    program = bench.compile("reads.c", "reads")
    capture = bench.folder / "reads.tks"
    reads = "FROM file_io WHERE op = 'read' AND path LIKE '%/reads.dat'"

    def cost_ns(*prefix: Word, calls: int = CALLS) -> float:
        return float(bench.output(*prefix, program, calls))

    cost_ns(*bench.recorder(capture, "--file-io"))
    if bench.value(capture, "SELECT value FROM metadata WHERE key = 'access'") != "bpf":
        bench.skip("added to a call", "it needs BPF; run as root")
        return

    trials: dict[str, Callable[[], float]] = {
        "bare": cost_ns, "recorded": lambda: cost_ns(*bench.recorder(capture, "--file-io"))}
    figures = [plain("floor: a read, not recorded", "ns", "bare"),
               added("added, with its path and its stack", "ns", "recorded", at_most=2000)]
    if shutil.which("strace"):
        trials["strace"] = lambda: cost_ns("strace", "-f", "-o", "strace.log", calls=STRACED_CALLS)
        figures += [added("peer: added by strace -f", "ns", "strace"),
                    share_of_peer("strace", at_most=0.1)]
    else:
        bench.skip("peer: strace", "it is not installed")
    bench.compare(trials, figures)
    bench.show("reads recorded with a stack",
               100 * bench.value(capture, f"SELECT count(stack_id) {reads}") / CALLS, "%",
               at_least=100)
    bench.show("on disk", capture.stat().st_size / CALLS, "B/call")

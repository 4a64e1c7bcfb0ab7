"""What the recorder pays for one stack, which decides the storm that it can keep up with."""

from statistics import median

from common import BUILT, Bench


def run(bench: Bench) -> None:
    bench.section("Unwinding and interning a stack that has been seen before")
    for depth, limit_ns in ((5, 200), (50, None)):
        trials = [bench.output(BUILT / "stacks", depth).split() for _ in range(5)]
        own_ns, peer_ns = (median(map(float, column)) for column in zip(*trials))
        bench.show(f"{depth} frames", own_ns, "ns", at_most=limit_ns)
        bench.show(f"peer: libgcc's backtrace of {depth} frames", peer_ns, "ns")

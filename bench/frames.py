"""What finding frames adds to a present, by a uprobe and by a hook."""

from collections.abc import Callable
from functools import partial
from statistics import median

from common import Bench, Word, interleave

CALLS = 2000
NESTED_PRESENTS = 3  # SDL's renderer, SDL's swap, and GLX's


def run(bench: Bench) -> None:
    bench.section("Finding frames")
    library = bench.compile("presenter.c", "libSDL3.so", "-DLIBRARY", "-shared", "-fPIC")
    program = bench.compile("presenter.c", "presenter", library)

    def cost_ns(*prefix: Word) -> float:
        return float(bench.output(*prefix, program))

    trials: dict[str, Callable[[], float]] = {"bare": cost_ns}
    for access in ("bpf", "none"):
        trials[access] = partial(
            cost_ns, *bench.recorder(bench.folder / f"{access}.tks", "--access", access))
    cost = {name: median(values)
            for name, values in interleave(3 if bench.quick else 9, trials).items()}
    bench.show("floor: a present that does nothing", cost["bare"], "ns")
    for access, means in (("bpf", "uprobes"), ("none", "hooks")):
        capture = bench.folder / f"{access}.tks"
        if bench.value(capture, "SELECT value FROM metadata WHERE key = 'access'") != access:
            bench.skip(means, "they need BPF; run as root")
            continue
        bench.show(f"added to a frame of {NESTED_PRESENTS} nested presents, by {means}",
                   NESTED_PRESENTS * (cost[access] - cost["bare"]) / 1000, "µs", at_most=10)
        bench.show(f"frames found, by {means}",
                   100 * bench.value(capture, "SELECT count(*) FROM frames") / (CALLS - 1), "%",
                   at_least=100)

"""What finding frames adds to a present, by a uprobe and by a hook."""

from collections.abc import Callable
from functools import partial
from statistics import median

from common import Bench, Word, interleave

CALLS = 2000
# A uprobe's cost depends on the function's first instruction. Unoptimised code starts with a push, as
# the presents of GLX and EGL do, which the kernel emulates. It steps over SDL_RenderPresent's jump.
STARTS = {"a push": "-O0", "another instruction": "-O2"}


def measure(bench: Bench, start: str) -> None:
    library = bench.compile("presenter.c", "libSDL3.so", "-DLIBRARY", "-shared", "-fPIC",
                            STARTS[start])
    program = bench.compile("presenter.c", "presenter", library)

    def cost_ns(*prefix: Word) -> float:
        return float(bench.output(*prefix, program))

    trials: dict[str, Callable[[], float]] = {"bare": cost_ns}
    for access in ("bpf", "none"):
        trials[access] = partial(
            cost_ns, *bench.recorder(bench.folder / f"{access}.tks", "--access", access))
    cost = {name: median(values)
            for name, values in interleave(3 if bench.quick else 9, trials).items()}
    bench.section(f"Finding frames, of a present that starts with {start}")
    bench.show("floor: a present that does nothing", cost["bare"], "ns")
    for access, means in (("bpf", "a uprobe"), ("none", "a hook")):
        capture = bench.folder / f"{access}.tks"
        if bench.value(capture, "SELECT value FROM metadata WHERE key = 'access'") != access:
            bench.skip(means, "it needs BPF; run as root")
            continue
        bench.show(f"added by {means}", (cost[access] - cost["bare"]) / 1000, "µs", at_most=10)
        bench.show(f"frames found by {means}",
                   100 * bench.value(capture, "SELECT count(*) FROM frames") / (CALLS - 1), "%",
                   at_least=100)


def run(bench: Bench) -> None:
    for start in STARTS:
        measure(bench, start)

"""What finding frames adds to a present, by a uprobe and by a hook."""

from collections.abc import Callable
from functools import partial

from common import Bench, Word, added, plain

CALLS = 2000
# The kernel emulates a push or a branch under a uprobe, and steps over any other instruction. The
# presents of GLX and EGL start with a push, and those of SDL and Vulkan's loader with a check.
STARTS = {"a push": ("-O0",), "a check of its argument": ("-O2", "-DCHECKS"),
          "neither": ("-O2",)}


def measure(bench: Bench, start: str) -> None:
    library = bench.compile("presenter.c", "libSDL3.so", "-DLIBRARY", "-shared", "-fPIC",
                            *STARTS[start])
    program = bench.compile("presenter.c", "presenter", library)

    def cost_us(*prefix: Word) -> float:
        return float(bench.output(*prefix, program)) / 1000

    bench.section(f"Finding frames, of a present that starts with {start}")
    trials: dict[str, Callable[[], float]] = {"bare": cost_us}
    figures = [plain("floor: a present that does nothing", "µs", "bare")]
    for access, means in (("bpf", "a uprobe"), ("none", "a hook")):
        capture = bench.folder / f"{access}.tks"
        trial = partial(cost_us, *bench.recorder(capture, "--access", access))
        trial()
        if bench.value(capture, "SELECT value FROM metadata WHERE key = 'access'") != access:
            bench.skip(means, "it needs BPF; run as root")
            continue
        bench.show(f"frames found by {means}",
                   100 * bench.value(capture, "SELECT count(*) FROM frames") / (CALLS - 1), "%",
                   at_least=100)
        trials[access] = trial
        figures.append(added(f"added by {means}", "µs", access, at_most=10))
    bench.compare(trials, figures)


def run(bench: Bench) -> None:
    for start in STARTS:
        measure(bench, start)

"""What a hooked call costs a title, beside two readings of the TSC, uftrace and uprobes."""

import json
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from common import RUNTIME_FLAGS, Bench, Figure, Word

KINDS = {"one": "one callee", "many": "64 callees"}
CAPTURES = {"summary": (("--type", "summary", "--time-every-call"), 1.25),
            "summary that only counts": (("--type", "summary"), None),
            "callgraph": (("--function", "main"), 1.25)}
UPROBE_TYPE = Path("/sys/bus/event_source/devices/uprobe/type")
LOST = "SELECT coalesce(sum(count), 0) FROM losses WHERE source = 'calls'"

Times = dict[str, float]


def measure(bench: Bench, *command: Word) -> Times:
    return dict(json.loads(bench.output(*command)))


def over_floor(name: str, trial: str, kind: str, at_most: float | None = None) -> Figure:
    """What `trial` adds to a call of that kind, beside the trial "bare"."""
    return Figure(name, "x floor", lambda times: (times[trial][kind] - times["bare"][kind])
                  / times[trial]["floor"], at_most)


def show_peers(bench: Bench, program: Path, bare: Callable[[], Times]) -> None:
    if shutil.which("uftrace"):
        data = bench.folder / "uftrace.data"
        uftrace = partial(measure, bench, "uftrace", "record", "-d", data, "--no-libcall",
                          "--no-sched", "-P", "callee_.*", program, "bursts", 20)
        bench.compare({"bare": bare, "uftrace": uftrace},
                      [over_floor(f"uftrace, {words}", "uftrace", kind)
                       for kind, words in KINDS.items()])
        count = uftrace()["count"]
        size_bytes = sum(path.stat().st_size for path in data.glob("[0-9]*.dat"))
        bench.show("uftrace, size on disk", size_bytes / count, "B each")
        shutil.rmtree(data)
    else:
        bench.skip("uftrace", "install it")

    try:
        uprobes = partial(measure, bench, program, "uprobes", 5, UPROBE_TYPE.read_text().strip())
        bench.compare({"bare": bare, "uprobes": uprobes},
                      [over_floor("uprobes that only count, one callee", "uprobes", "one")])
    except (OSError, RuntimeError):
        bench.skip("uprobes", "needs root, and a kernel that has them")


def show_bursts(bench: Bench, program: Path) -> None:
    bench.section("What a hook adds to a call")
    bursts = 100 if bench.quick else 400
    bare = partial(measure, bench, program, "bursts", bursts)
    bench.show("floor: two rdtsc and two stores", bare()["floor"], "ns")
    capture = bench.folder / "bursts.tks"
    for name, (options, target) in CAPTURES.items():
        hooked = partial(measure, bench, *bench.recorder(capture, *options), program, "bursts",
                         bursts)
        bench.compare({"bare": bare, name: hooked},
                      [over_floor(f"{name}, {words}", name, kind, target)
                       for kind, words in KINDS.items()])
        subtracted_ns = bench.value(
            capture, "SELECT value / 1e3 FROM metadata WHERE key = 'hook_cost_ps'")
        bench.show(f"{name}, as the capture measured and subtracted", subtracted_ns, "ns")
    show_peers(bench, program, bare)


def show_floods(bench: Bench, program: Path) -> None:
    count = 5_000_000 if bench.quick else 20_000_000
    bench.section(f"{count:,} hooked calls without a break")
    capture = bench.folder / "flood.tks"
    times = measure(bench, *bench.recorder(capture, "--function", "main"), program, "flood", count)
    bench.show("callgraph, with its waits for the recorder", times["each"], "ns each", at_most=40)
    bench.show("lost", bench.value(capture, LOST), "", at_most=0)
    bench.show("size on disk", capture.stat().st_size / times["count"], "B each", at_most=4)

    times = measure(bench, *bench.recorder(capture, "--on-begin-capture"), program, "discards",
                    count)
    bench.show("captured and discarded, frame by frame", times["each"], "ns each")
    capture.unlink()


def run(bench: Bench) -> None:
    program = bench.compile("calls.c", "calls", *RUNTIME_FLAGS)
    show_bursts(bench, program)
    show_floods(bench, program)

"""What an event costs a title, beside two readings of the TSC and beside Tracy."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from common import PREFIX, ROOT, RUNTIME_FLAGS, TOOL, Bench, Figure, Word

TRACY = Path(os.environ.get("TRACY_PREFIX", ROOT / "build/tracy"))
KINDS = {"literal": "a literal", "integer": "an integer argument", "string": "a string argument",
         "buffer": "a name in a buffer"}
MOVING_KINDS = {"fiber": "a fiber's enter and leave", "span": "a span", "flow": "a flow's two ends"}
TARGETS = {"literal": 1.15, "integer": 1.5, "string": 1.4, "buffer": 1.3}
RATE_HZ = 20_000_000
LOST = "SELECT coalesce(sum(count), 0) FROM losses WHERE source = 'events'"

# Tracy's client listens, broadcasts and traces the whole system, so it is kept from all three.
TRACY_ALONE = ("unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child",
               "env", "TRACY_NO_SYS_TRACE=1", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")


def time_pairs(bench: Bench, *command: Word) -> dict[str, float]:
    return dict(json.loads(bench.output(*command, "pairs")))


def over_floor(name: str, kind: str, at_most: float | None = None) -> Figure:
    return Figure(name, "x floor", lambda times: times["pairs"][kind] / times["pairs"]["floor"],
                  at_most)


def show_tracy(bench: Bench, zones: Sequence[Word]) -> None:
    if not (TRACY / "include/tracy").exists() and shutil.which("micromamba"):
        subprocess.run(["micromamba", "create", "-qy", "-p", TRACY, "-c", "conda-forge",
                        "tracy-profiler-client=0.13"], capture_output=True)
    if not (TRACY / "include/tracy").exists():
        bench.skip("Tracy", "install micromamba, or set TRACY_PREFIX")
    elif subprocess.run([*TRACY_ALONE, "true"], capture_output=True).returncode != 0:
        bench.skip("Tracy", "needs iproute2, and a network namespace of its own")
    else:
        program = bench.compile("events.cpp", "tracy_events", "-DTRACY_ENABLE",
                                f"-I{TRACY}/include/tracy", f"-L{TRACY}/lib",
                                f"-Wl,-rpath,{TRACY}/lib", "-lTracyClient")
        bench.compare({"pairs": lambda: time_pairs(bench, *TRACY_ALONE, program),
                       "ours": lambda: time_pairs(bench, *zones)}, [
            *(over_floor(f"Tracy, with {words}", kind) for kind, words in KINDS.items()),
            Figure("ZoneScoped, over Tracy's own", "x",
                   lambda times: times["ours"]["literal"] / times["pairs"]["literal"], 1)])


def show_zones(bench: Bench) -> None:
    program = bench.compile("events.cpp", "zones", "-DTRACY_ENABLE",
                            f"-I{PREFIX}/include/tickscope/tracy/public", *RUNTIME_FLAGS)
    bench.show("ZoneScoped, dormant", time_pairs(bench, program)["literal"], "ns", at_most=2)
    recorder = bench.recorder(bench.folder / "zones.tks")
    bench.compare({"pairs": lambda: time_pairs(bench, *recorder, program)},
                  [over_floor("ZoneScoped, recorded", "literal", 1.15)])
    show_tracy(bench, (*recorder, program))


def show_pairs(bench: Bench, program: Path) -> None:
    bench.section("An event's begin and end")
    dormant = time_pairs(bench, program)
    bench.show("dormant", max(dormant[kind] for kind in KINDS), "ns", at_most=2)

    capture = bench.folder / "pairs.tks"
    bench.compare({"pairs": lambda: time_pairs(bench, *bench.recorder(capture), program)}, [
        Figure("floor: two rdtsc and two stores", "ns", lambda times: times["pairs"]["floor"]),
        *(over_floor(f"recorded, with {words}", kind, TARGETS[kind])
          for kind, words in KINDS.items()),
        *(over_floor(words, kind, 1.5) for kind, words in MOVING_KINDS.items())])
    bench.show("events lost meanwhile", bench.value(capture, LOST), "", at_most=0)
    show_zones(bench)


def show_sustained(bench: Bench, program: Path) -> None:
    seconds = 2 if bench.quick else 10
    bench.section(f"Events from one thread, for {seconds} s")
    capture = bench.folder / "sustained.tks"
    # The title paces itself, a little above the target since it can only fall short of its pace.
    result = json.loads(bench.output(*bench.recorder(capture), program, "sustain",
                                     RATE_HZ * 101 // 100, seconds))
    lost = bench.value(capture, LOST)
    bench.show("rate", result["rate_hz"] / 1e6, "million/s", at_least=RATE_HZ / 1e6)
    bench.show("stored", result["rate_hz"] * (1 - lost / result["count"]) / 1e6, "million/s")
    bench.show("lost", lost, "", at_most=0)
    bench.show("size on disk", capture.stat().st_size / (result["count"] - lost), "B each",
               at_most=4)


def show_multitude(bench: Bench, program: Path) -> None:
    bench.section("A million fibers and a million spans")
    capture = bench.folder / "multitude.tks"
    bench.output(*bench.recorder(capture), program, "multitude", 1_000_000)
    bench.show("lost", bench.value(capture, LOST), "", at_most=0)
    bench.show("lanes", bench.value(capture, "SELECT count(*) FROM lanes WHERE kind != 'thread'"),
               "", at_most=64)
    start = time.monotonic()
    for view in ("summary", "lanes", "events"):
        bench.output(TOOL, "report", capture, view)
    bench.show("the summary, the lanes and the events", time.monotonic() - start, "s", at_most=1)


def run(bench: Bench) -> None:
    program = bench.compile("events.cpp", "events", *RUNTIME_FLAGS)
    show_pairs(bench, program)
    show_sustained(bench, program)
    show_multitude(bench, program)

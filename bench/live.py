"""Watching a capture as it grows: what the server spends over an hour, and how the page keeps up.

The hour is a generated one. It is written a checkpoint at a time, and after each the server is
asked what the page would ask, so it passes in minutes."""

import json
import math
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from common import BUILT, ROOT, Bench
from viewer import MARGIN, THREADS, WIDTH_PX, fetch, serving

CHECKPOINT_S = 0.5
FOLLOWED_NS = 5 * 10**9
FRAME_RATE = 60
PARTS = 6


@dataclass
class Part:
    core_percent: float
    megabytes: float


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def resident_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def refresh(url: str, seen_ns: int, with_lanes: bool) -> int:
    """The requests of web/src/live, for a screen of all threads. Returns the capture's length."""
    def ask(path: str, **options: object) -> Any:
        return json.loads(fetch(f"{url}api/captures/0/{path}?{urlencode(options)}"))["rows"]

    (facts,) = ask("growth", after=f"{seen_ns}ns")
    assert facts["growing"] and facts["duration"] > seen_ns
    length_ns = int(facts["duration"])
    lanes = ",".join(map(str, range(1, THREADS + 1)))
    start_ns = max(0, length_ns - FOLLOWED_NS * (1 + MARGIN))
    resolution = f"{2 ** math.ceil(math.log2(FOLLOWED_NS / WIDTH_PX))}ns"
    for from_ns, tracks in ((seen_ns, {"events": lanes, "states": lanes}),
                            (start_ns, {"samples": lanes, "losses": lanes, "counters": "1"})):
        ask("views/timeline", **{"from": f"{from_ns:.0f}ns"}, to=f"{length_ns}ns",
            resolution=resolution, **tracks)
    newest = {"from": f"{seen_ns}ns", "to": f"{length_ns}ns", "newest": "1"}
    assert ask("views/frame-times", **newest, points=math.ceil(1000 * (1 - seen_ns / length_ns)))
    ask("views/hitches", **newest)
    if with_lanes:
        ask("views/lanes")
    return length_ns


def follow(bench: Bench, events_per_second: int, minutes: int) -> list[Part]:
    capture = bench.folder / "growing.tks"
    words = (BUILT / "generate_capture", "--stepped", capture, 10**15, THREADS,
             events_per_second // FRAME_RATE, FRAME_RATE)
    step_count = round(minutes * 60 / PARTS / CHECKPOINT_S)
    parts, seen_ns = [], 0
    with subprocess.Popen(list(map(str, words)), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as generator:
        assert generator.stdout
        generator.stdout.readline()
        with serving(capture) as (url, pid):
            for _ in range(PARTS):
                before = cpu_seconds(pid)
                for step in range(step_count):
                    print(file=generator.stdin, flush=True)
                    generator.stdout.readline()
                    seen_ns = refresh(url, seen_ns, with_lanes=step % 2 == 0)
                share = (cpu_seconds(pid) - before) / (step_count * CHECKPOINT_S)
                parts.append(Part(100 * share, resident_megabytes(pid)))
    capture.unlink()
    return parts


def measure_server(bench: Bench, events_per_second: int, minutes: int) -> None:
    bench.section(f"The server, following {events_per_second:,} events a second for {minutes} min")
    parts = follow(bench, events_per_second, minutes)
    bench.show("in the first sixth", parts[0].core_percent, "% of a core", at_most=10)
    bench.show("in the last sixth", parts[-1].core_percent, "% of a core", at_most=10)
    bench.show("memory after the first sixth", parts[0].megabytes, "MB")
    bench.show("memory at the end, against that", parts[-1].megabytes / parts[0].megabytes, "x",
               at_most=1.1)


def measure_page(bench: Bench) -> None:
    bench.section("The page, following the demo")
    if not shutil.which("chromium"):
        bench.skip("all of it", "chromium is not installed")
        return
    run = subprocess.run(["npm", "--prefix", ROOT / "web", "test", "--", "tests/live-speed.ts"],
                         env=os.environ | {"TICKSCOPE_WATCH_S": "15" if bench.quick else "120"},
                         check=True, stdout=subprocess.PIPE, text=True)
    (seen,) = (json.loads(line) for line in run.stdout.splitlines() if line.startswith("{"))
    bench.show("the screen is behind, median", seen["median_behind_ms"], "ms")
    bench.show("the screen is behind, at most", seen["most_behind_ms"], "ms", at_most=1000)
    bench.show("floor: an idle page", seen["idle_fps"], "frames/s")
    bench.show("following", round(seen["following_fps"]), "frames/s", at_least=60)
    bench.show("the page's main thread", seen["page_percent"], "% of a core", at_most=10)
    bench.show("all of the browser, which draws without a GPU", seen["browser_percent"],
               "% of a core")
    bench.show("the page's heap grew by", seen["heap_growth_mb"], "MB")


def run(bench: Bench) -> None:
    measure_server(bench, 100_000, 6 if bench.quick else 60)
    measure_server(bench, 1_000_000, 1 if bench.quick else 6)
    measure_page(bench)

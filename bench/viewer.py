"""The viewer on generated captures: opening, viewports, panning and memory; `report` and `query`.

The captures are in the page cache, as they are after recording. The largest takes 4 GB of disk."""

import json
import math
import os
import random
import shutil
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import quantiles
from typing import Any
from urllib.parse import urlencode

from common import BUILT, ROOT, TOOL, Bench, Word
from recorder import peak_megabytes

THREADS = 8
CORE_LIMIT = 64  # as in generate_capture.c
# The timeline of a 2560x1440 window, and the margins that it loads with each picture.
WIDTH_PX = 1820
LANES_ON_SCREEN = 12
MARGIN = 0.2
SHORTEST_VIEWPORT_NS = 10_000


@dataclass
class Speed:
    first_picture_ms: float
    viewport_ms: float


def generate(bench: Bench, events: int, threads: int) -> Path:
    capture = bench.folder / f"{events}-{threads}.tks"
    bench.output(BUILT / "generate_capture", capture, events, threads)
    return capture


@contextmanager
def serving(capture: Path) -> Iterator[tuple[str, int]]:
    """The URL and the pid of a fresh server."""
    with subprocess.Popen([TOOL, "view", "--no-browser", "--port", "0", capture], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().strip(), server.pid
        finally:
            server.terminate()


def fetch(url: str) -> bytes:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
        return bytes(response.read())


def tracks_on_screen(chance: random.Random, threads: int) -> dict[str, str]:
    """A screen of threads, with one flame chart; or, one time in four, of cores."""
    def some(lanes: range) -> str:
        first = chance.randrange(max(1, len(lanes) - LANES_ON_SCREEN))
        return ",".join(map(str, lanes[first:first + LANES_ON_SCREEN]))

    if chance.random() < 0.25:
        return dict.fromkeys(("runs", "core-events", "core-samples"),
                             some(range(min(threads, CORE_LIMIT))))
    lanes = some(range(1, threads + 1))
    flames = {"flames": lanes.split(",")[0]}
    return flames | dict.fromkeys(("events", "states", "samples", "losses"), lanes)


def viewport_times_ms(url: str, threads: int, count: int) -> list[float]:
    """Jumps to random places, zooms and lanes, so that little is in the server's cache."""
    length_ns = json.loads(fetch(f"{url}api/captures"))["rows"][0]["duration"]
    chance = random.Random(1)
    times = []
    for _ in range(count):
        span = SHORTEST_VIEWPORT_NS * (length_ns / SHORTEST_VIEWPORT_NS) ** chance.random()
        start = chance.uniform(0, length_ns - span)
        query = urlencode({"from": f"{max(0, start - span * MARGIN):.0f}ns",
                           "to": f"{min(length_ns, start + span * (1 + MARGIN)):.0f}ns",
                           "resolution": f"{2 ** math.ceil(math.log2(span / WIDTH_PX))}ns",
                           "counters": 1, **tracks_on_screen(chance, threads)})
        before = time.perf_counter()
        fetch(f"{url}api/captures/0/views/timeline?{query}")
        times.append((time.perf_counter() - before) * 1e3)
    return times


def drive_browser(capture: Path) -> dict[str, Any]:
    run = subprocess.run(["npm", "--prefix", ROOT / "web", "test", "--", "tests/speed.ts"],
                         env=os.environ | {"TICKSCOPE_DEMO": str(capture)}, check=True,
                         stdout=subprocess.PIPE, text=True)
    (line,) = (line for line in run.stdout.splitlines() if line.startswith("{"))
    return dict(json.loads(line))


def measure_viewer(bench: Bench, capture: Path, threads: int) -> Speed:
    with serving(capture) as (url, pid):
        for view in ("findings", "lanes", "events", "cpu-order", "event-list"):
            fetch(f"{url}api/captures/0/views/{view}?limit=200")
        times = viewport_times_ms(url, threads, 60 if bench.quick else 300)
        megabytes = peak_megabytes(pid)
    speed = Speed(math.nan, quantiles(times, n=20)[-1])
    bench.show("a viewport, median", quantiles(times, n=2)[0], "ms")
    bench.show("a viewport, 95th percentile", speed.viewport_ms, "ms", at_most=50)
    bench.show("the server's memory", megabytes, "MB", at_most=500)
    if not shutil.which("chromium"):
        bench.skip("the first picture, and panning", "chromium is not installed")
        return speed
    seen = drive_browser(capture)
    speed.first_picture_ms = seen["timeline_ms"]
    bench.show("from the command to the Summary's first screen", seen["summary_ms"], "ms",
               at_most=1000)
    bench.show("from the command to the timeline", seen["timeline_ms"], "ms", at_most=1000)
    bench.show("floor: an idle page", seen["idle_fps"], "frames/s")
    bench.show("panning", round(seen["panning_fps"]), "frames/s", at_least=60)
    return speed


def measure_commands(bench: Bench, capture: Path) -> None:
    def best_seconds(*arguments: Word) -> float:
        times = []
        for _ in range(3):
            before = time.perf_counter()
            bench.output(TOOL, *arguments)
            times.append(time.perf_counter() - before)
        return min(times)

    ends = "SELECT value FROM metadata WHERE key = '{}'"
    middle = sum(int(bench.value(capture, ends.format(key))) for key in ("start", "end")) // 2
    window = f"SELECT name, count(*) FROM events WHERE start BETWEEN {middle} AND {middle + 10**6}"
    bench.show("report", best_seconds("report", capture), "s", at_most=1)
    bench.show("query over 1 ms", best_seconds("query", capture, f"{window} GROUP BY 1"), "s",
               at_most=0.2)


def run(bench: Bench) -> None:
    small, medium, large = (10**6, 10**7, 2 * 10**7) if bench.quick else (10**7, 10**8, 10**9)
    speeds = []
    for events, threads in ((small, THREADS), (large, THREADS), (small, 2000)):
        bench.section(f"The viewer, on {events:,} events of {threads:,} threads")
        capture = generate(bench, events, threads)
        speeds.append(measure_viewer(bench, capture, threads))
        capture.unlink()

    bench.section(f"The viewer, on {large:,} events against {small:,}")
    bench.show("a viewport", speeds[1].viewport_ms / speeds[0].viewport_ms, "x", at_most=2)
    if shutil.which("chromium"):
        bench.show("the first picture", speeds[1].first_picture_ms / speeds[0].first_picture_ms,
                   "x", at_most=2)

    bench.section(f"Commands, on {medium:,} events")
    capture = generate(bench, medium, THREADS)
    measure_commands(bench, capture)
    capture.unlink()

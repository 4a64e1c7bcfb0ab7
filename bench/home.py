"""What the System Monitor and the flight recorder cost a title, and how soon a capture opens."""

import json
import subprocess
import time
from statistics import median
from typing import Any
from urllib.parse import urlencode, urlsplit
from urllib.request import Request, urlopen

from common import PREFIX, RUNTIME_FLAGS, TOOL, Bench, Trials, Word, slower
from recorder import measure_growth

MOMENT_S = 1


class Home:
    def __init__(self, url: str) -> None:
        self.url = url

    def ask(self, path: str, body: bytes | None = None, **options: Word) -> Any:
        request = Request(f"{self.url}api/{path}?{urlencode(options)}", body,
                          {"Origin": f"http://{urlsplit(self.url).netloc}"})
        with urlopen(request) as answer:
            return json.load(answer)["rows"]

    def order(self, verb: str, **options: Word) -> Any:
        return self.ask(f"home/{verb}", b"", **options)[0]

    def await_phase(self, phase: str) -> Any:
        while (state := self.ask("home/state")[0])["phase"] != phase:
            time.sleep(0.1)  # as the page does
        return state


def measure_cost(bench: Bench, home: Home, title: "subprocess.Popen[str]") -> None:
    def frame_ns() -> float:
        assert title.stdout
        print(150, file=title.stdin, flush=True)
        return float(title.stdout.readline())

    def connected_ns(**capture: Word) -> float:
        home.order("attach", pid=title.pid)
        if capture:
            home.order("start", scope="tree", **capture)
            home.await_phase("recording")
        time.sleep(0.3)
        measured = frame_ns()
        home.order("stop")
        home.await_phase("idle")
        home.order("disconnect")
        return measured

    trials: Trials = {"bare": frame_ns, "monitor": connected_ns, "bare again": frame_ns,
                      "flight": lambda: connected_ns(ring="10s", trigger="Frame *>1s")}
    bench.compare(trials, [slower("floor: slower when run bare a second time", "bare again"),
                           slower("slower under the monitor", "monitor", at_most=0.5),
                           slower("slower under the flight recorder", "flight", at_most=2)])


def measure_opening(bench: Bench, home: Home) -> None:
    def beyond_ms() -> float:
        before = time.monotonic()
        home.order("start", scope="tree", duration=f"{MOMENT_S}s", **{"saved-lists": 1})
        capture = home.order("open", name=home.await_phase("idle")["file"])
        home.ask(f"captures/{capture['id']}/views/findings")
        return (time.monotonic() - before - MOMENT_S) * 1000

    home.order("launch", program=PREFIX / "libexec/tickscope/demo/launcher", title="game",
               arguments="--frames 1000000")
    try:
        while not home.ask("home/state")[0]["pid"]:
            time.sleep(0.1)
        bench.show("from the click to an open capture, beyond its 1 s",
                   median(beyond_ms() for _ in range(5)), "ms", at_most=1000)
    finally:
        home.order("end")


def run(bench: Bench) -> None:
    bench.section("Home, with a title of 4 ms frames and 100 events in each; then with the demo")
    program = bench.compile("frames.c", "frames", *RUNTIME_FLAGS)
    pipe = subprocess.PIPE
    with (subprocess.Popen([TOOL, "view", "--no-browser", "--port", "0"], cwd=bench.folder,
                           stdout=pipe, stderr=subprocess.DEVNULL, text=True) as viewer,
          subprocess.Popen([program], stdin=pipe, stdout=pipe, text=True) as title):
        try:
            assert viewer.stdout
            home = Home(viewer.stdout.readline().strip())
            measure_cost(bench, home, title)
            measure_opening(bench, home)
        finally:
            viewer.terminate()
    bench.section("The flight recorder's memory, with a ring of 10 s")
    measure_growth(bench, (20, 60) if bench.quick else (120, 1200), "--ring", "10s")

"""Sampling where perf events are refused: agreement with perf, whole stacks, and the cost."""

import functools
import json
import math
import os
import re
import shutil
import signal
import subprocess
import time
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from common import TOOL, Bench, Trials, Word, added, plain, slower
from samples import PERF, TIMED, python3, sqlite3

GPERFTOOLS = next(Path("/usr/lib").glob("*/libprofiler.so.0"), None)
NO_ACCESS = ("--access", "none")

Function = tuple[str, int]  # a binary, and a place in the order of its functions

# Each of these two writes a byte or two for each small piece of work, for longer than is needed.
STEADY_SQLITE = """
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300)
SELECT count(DISTINCT upper(printf('row %d', i * 31 % 997))) > 0 FROM n;
"""
STEADY_PYTHON = """
import json, os, re
rows = [{"id": i, "name": "row %d" % (i * 31 % 997), "tags": list(range(i % 7))} for i in range(20)]
while True:
    text = json.dumps(rows, indent=1)
    sorted(re.findall(r"[a-z]+ [0-9]+", text), key=lambda word: word[::-1])
    json.loads(text)
    os.write(1, b".")
"""
SETTLE_S = 0.008
STRETCH_S = 0.024


def peer(bench: Bench) -> Sequence[Word]:
    return ("env", f"LD_PRELOAD={GPERFTOOLS}", f"CPUPROFILE={bench.folder}/gperftools",
            "CPUPROFILE_FREQUENCY=250")


@functools.cache
def read_layout(bench: Bench, path: str) -> tuple[list[int], int]:
    """Where a binary's functions start, and what makes an address of its code's file offset."""
    if not path.startswith("/"):
        return [], 0
    text = bench.output("readelf", "--wide", "--segments", "--debug-dump=frames,no-follow-links",
                        path)
    ((offset, address),) = re.findall(r"LOAD +(\w+) (\w+) .* R E ", text)
    return (sorted(int(start, 16) for start in re.findall(r" FDE .* pc=(\w+)", text)),
            int(address, 16) - int(offset, 16))


def function_at(bench: Bench, path: str, address: int) -> Function:
    """Names would not do: stripped code has none, and the two tools choose different aliases."""
    return path, bisect_right(read_layout(bench, path)[0], address)


def own_counts(bench: Bench, capture: Path) -> Counter[Function]:
    rows = json.loads(bench.output(TOOL, "query", capture, """
        SELECT (SELECT path FROM modules WHERE module_id = f.module_id) AS path, address
        FROM samples JOIN stack_frames f USING (stack_id) WHERE depth = 0""", "--format", "json"))
    return Counter(function_at(bench, row["path"] or "", row["address"]) for row in rows)


def perf_counts(bench: Bench, name: str) -> Counter[Function]:
    """By the innermost function outside the kernel, where Tickscope puts the kernel's time."""
    text = bench.output("perf", "script", "-i", "perf.data", "--comms", name, "-F", "ip,dso",
                        "--max-stack", 1)
    return Counter(function_at(bench, path, int(offset, 16) + read_layout(bench, path)[1])
                   for offset, path in re.findall(r"(\w+) \((.*)\)", text))


def measure_shares(bench: Bench, name: str, command: Sequence[Word]) -> None:
    """perf samples the same run, since the shares of two runs differ."""
    capture = bench.folder / "unprivileged.tks"
    perf = [*map(str, PERF), "-g", "--user-callchains", "--"] if shutil.which("perf") else []
    bench.output(*perf, *bench.recorder(capture, *NO_ACCESS), *command)
    stop_rate_hz = float(bench.value(capture, "SELECT value FROM metadata "
                                              "WHERE key = 'stop_rate_hz'"))
    count = bench.value(capture, "SELECT count(*) FROM samples")
    whole = bench.value(capture, "SELECT total(complete) FROM samples JOIN stacks USING (stack_id)")
    running_s = bench.value(capture, "SELECT total(duration) / 1e9 FROM thread_states "
                                     "WHERE state = 'running'")
    bench.show("samples for each second of running", count / running_s, "Hz")
    bench.show("stops for each second of running", stop_rate_hz, "Hz")
    bench.show(f"stacks that reach the root, of {count:,}", 100 * whole / count, "%", at_least=99)
    if not perf:
        bench.skip("agreement with perf", "it is not installed")
        return
    ours, theirs = own_counts(bench, capture), perf_counts(bench, name)
    gap = max(abs(ours[one] / count - theirs[one] / theirs.total()) for one in ours | theirs)
    variance = max(n / count * (1 - n / count) for n in ours.values())
    error = math.sqrt(variance * (1 / (stop_rate_hz * running_s) + 1 / theirs.total()))
    bench.show("floor: twice the standard error of such a gap", 200 * error, "points")
    bench.show("largest gap to perf in a function's share", 100 * gap, "points", at_most=3)


def measure_steady_cost(bench: Bench, command: Sequence[Word]) -> None:
    """A machine's speed may drift by more than the cost from one run to the next. So this pauses
    and continues the recorder's two processes within one run."""
    progress = bench.folder / "progress"
    capture = bench.folder / "steady.tks"
    with progress.open("wb") as output:
        title = subprocess.Popen(list(map(str, command)), stdout=output, cwd=bench.folder)
    recorder = subprocess.Popen(
        list(map(str, bench.recorder(capture, *NO_ACCESS, "--pid", title.pid)[:-1])),
        stderr=subprocess.DEVNULL)
    try:
        time.sleep(1)
        observer_pid = int(Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text())

        def seconds_per_byte(number: int) -> float:
            recorder.send_signal(number)
            os.kill(observer_pid, number)
            time.sleep(SETTLE_S)
            start, size = time.monotonic(), progress.stat().st_size
            time.sleep(STRETCH_S)
            return (time.monotonic() - start) / max(progress.stat().st_size - size, 1)

        try:
            bench.compare({"bare": lambda: seconds_per_byte(signal.SIGSTOP),
                           "recorded": lambda: seconds_per_byte(signal.SIGCONT)},
                          [slower("slower than while the recorder is paused", "recorded", 2)], 30)
        finally:
            seconds_per_byte(signal.SIGCONT)
    finally:
        title.kill()
        title.wait()
        recorder.wait()


def measure_cost(bench: Bench, name: str, command: Sequence[Word]) -> None:
    def seconds(*prefix: Word, inner: Sequence[Word] = ()) -> float:
        start, end = bench.output(*prefix, *TIMED, *inner, *command).replace(",", ".").split()
        return float(end) - float(start)

    recorder = bench.recorder(bench.folder / "cost.tks", *NO_ACCESS, "--title", name)
    trials: Trials = {"bare": seconds, "recorded": lambda: seconds(*recorder),
                      "bare again": seconds}
    figures = [slower("floor: a whole run is slower, bare a second time", "bare again"),
               slower("a whole run is slower when recorded", "recorded", at_most=2)]
    if GPERFTOOLS:
        trials["gperftools"] = lambda: seconds(inner=peer(bench))
        figures.append(slower("peer: a whole run is slower under gperftools", "gperftools"))
    else:
        bench.skip("peer: gperftools", "it is not installed")
    bench.compare(trials, figures)


def measure_loss(bench: Bench) -> None:
    """Whole runs vary by more than the cost. This leaves out what a sample does to the caches."""
    bench.section("The share of its time that a spinning thread loses, 20 frames deep")
    program = bench.compile("lost_time.c", "lost_time")

    def lost(*prefix: Word) -> float:
        return float(bench.output(*prefix, program))

    trials: Trials = {"bare": lost, "recorded": lambda: lost(
        *bench.recorder(bench.folder / "lost.tks", *NO_ACCESS))}
    figures = [plain("floor: bare", "%", "bare"), added("added by recording", "points", "recorded")]
    if GPERFTOOLS:
        trials["gperftools"] = lambda: lost(*peer(bench))
        figures.append(added("peer: added by gperftools", "points", "gperftools"))
    bench.compare(trials, figures)


def run(bench: Bench) -> None:
    measure_loss(bench)
    (bench.folder / "some.sql").write_text(STEADY_SQLITE * 1000)
    (bench.folder / "all.sql").write_text(".read some.sql\n" * 10_000)
    for work, steady in ((sqlite3, ("/usr/bin/sqlite3", ":memory:", ".read all.sql")),
                         (python3, ("/usr/bin/python3", "-c", STEADY_PYTHON))):
        bench.section(f"Debian's {work.__name__} with no privilege")
        measure_shares(bench, work.__name__, work(100 if bench.quick else 200))
        measure_steady_cost(bench, steady)
        measure_cost(bench, work.__name__, work(2))

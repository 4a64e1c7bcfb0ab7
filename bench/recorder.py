"""The recorder's own footprint: how soon the title starts, and its memory on a long run."""

import re
import subprocess
import time
from pathlib import Path
from statistics import median

from common import PREFIX, Bench, Word, interleave


def measure_start(bench: Bench) -> None:
    def milliseconds(*prefix: Word) -> float:
        before_ns = time.time_ns()
        return (int(bench.output(*prefix, "date", "+%s%N")) - before_ns) / 1e6

    recorder = bench.recorder(bench.folder / "start.tks")
    times = interleave(9, {"bare": milliseconds, "recorded": lambda: milliseconds(*recorder)})
    bench.show("floor: until a program runs", median(times["bare"]), "ms")
    bench.show("until the title runs", median(times["recorded"]), "ms", at_most=500)


def peak_megabytes(pid: int) -> float:
    """Resident memory at its highest, the mapped kernel rings and event buffers included."""
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) * 1024 / 1e6


def measure_growth(bench: Bench, seconds: tuple[int, int], *options: Word) -> None:
    early_s, late_s = seconds
    command = (*bench.recorder(bench.folder / "long.tks", "--title", "game", "--stacks-for-all",
                               "--duration", f"{late_s + 2}s", "--kill", "--quiet", *options),
               PREFIX / "libexec/tickscope/demo/launcher", "--frames", 1_000_000)
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL) as recorder:
        time.sleep(early_s)
        early = peak_megabytes(recorder.pid)
        time.sleep(late_s - early_s)
        late = peak_megabytes(recorder.pid)
    bench.show(f"memory after {early_s} s of the demo", early, "MB", at_most=300)
    bench.show(f"memory after {late_s} s", late, "MB", at_most=300)
    bench.show("growth", late / early, "x", at_most=None if bench.quick else 1.1)


def run(bench: Bench) -> None:
    bench.section("The recorder")
    measure_start(bench)
    measure_growth(bench, (6, 60) if bench.quick else (60, 600))

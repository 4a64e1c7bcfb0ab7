"""Putting hooks in: how many functions take one, in what time, and how long the title stops."""

import json
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path
from statistics import median

from common import TOOL, Bench, Trials, Word, interleave

SUMMARY = ("--type", "summary", "--quiet")
UFTRACE = ("uftrace", "record", "--no-libcall", "--no-event")
SUBJECTS = {
    "python3": (Path("/usr/bin/python3").resolve(), ("/usr/bin/python3", "-c", "pass")),
    "libsqlite3": (Path("/usr/lib/x86_64-linux-gnu/libsqlite3.so.0").resolve(),
                   ("/usr/bin/sqlite3", ":memory:", "SELECT 1")),
}


def count_uftrace_hooks(bench: Bench, module: Path, command: tuple[str, ...]) -> int:
    pattern = ".@" + module.name.split(".so")[0] if ".so" in module.name else "."
    log = subprocess.run([*UFTRACE, "-v", "-P", pattern, *command], capture_output=True, text=True,
                         cwd=bench.folder).stderr
    return max(map(int, re.findall(r"patched:\s*(\d+)", log)), default=0)


def measure_coverage(bench: Bench) -> None:
    capture = bench.folder / "coverage.tks"
    for name, (module, command) in SUBJECTS.items():
        listed = json.loads(bench.output(TOOL, "functions", command[0], "--module", module,
                                         "--format", "json"))
        bench.output(*bench.recorder(capture, *SUMMARY, "--module", module), *command)
        hooked = len(listed) - bench.value(capture, "SELECT count(*) FROM skipped_functions")
        bench.show(f"{name}: hooked, of {len(listed):,} functions", 100 * hooked / len(listed), "%",
                   at_least=98)
        if shutil.which("uftrace"):
            bench.show(f"{name}: uftrace",
                       100 * count_uftrace_hooks(bench, module, command) / len(listed), "%")
        else:
            bench.skip(f"{name}: uftrace", "not installed")


def measure_launch(bench: Bench, program: Path) -> None:
    def seconds(*prefix: Word) -> float:
        before_ns = time.monotonic_ns()
        # uftrace can fail as the threads end, long after the moment that counts.
        run = subprocess.run([*map(str, prefix), program], input=b"", capture_output=True,
                             cwd=bench.folder)
        return (int(run.stdout.split()[0]) - before_ns) / 1e9

    trials: Trials = {
        "floor": seconds,
        "tickscope": lambda: seconds(*bench.recorder(bench.folder / "launch.tks", *SUMMARY))}
    if shutil.which("uftrace"):
        trials["uftrace"] = lambda: seconds(*UFTRACE, "-P", ".")
    else:
        bench.skip("100,000 functions, until main: uftrace", "not installed")
    for name, times in interleave(1 if bench.quick else 3, trials).items():
        bench.show(f"100,000 functions, until main: {name}", median(times), "s",
                   at_most=3 if name == "tickscope" else None)


def attach_once(bench: Bench, program: Path) -> tuple[float, float]:
    """The seconds until the hooks are in, and the longest stop in milliseconds."""
    capture = bench.folder / "attach.tks"
    capture.unlink(missing_ok=True)
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as title:
        assert title.stdout and title.stdout.readline()
        start = time.monotonic()
        words = bench.recorder(capture, *SUMMARY, "--pid", title.pid)[:-1]
        with subprocess.Popen([str(word) for word in words]) as recorder:
            while not capture.exists() and recorder.poll() is None:
                time.sleep(0.005)
            seconds = time.monotonic() - start
            recorder.send_signal(signal.SIGINT)
        if recorder.returncode != 0:
            raise RuntimeError(f"{words} exited with {recorder.returncode}")
        return seconds, int(title.communicate()[0]) / 1e6


def measure_attach(bench: Bench, program: Path) -> None:
    seconds, stops = zip(*(attach_once(bench, program) for _ in range(2 if bench.quick else 5)))
    bench.show("100,000 functions, attach", median(seconds), "s", at_most=3)
    bench.show("longest stop of the title, in or out", median(stops), "ms", at_most=100)
    bench.skip("attach: uftrace", "it cannot attach")


def run(bench: Bench) -> None:
    bench.section("Hooking")
    measure_coverage(bench)
    program = bench.compile("many_functions.c", "many_functions", "-g0")
    measure_launch(bench, program)
    measure_attach(bench, program)

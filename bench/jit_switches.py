"""What each switch that a launch gives to a JIT compiler costs, without a recorder. The work is
each runtime's own compiler, which generates code for all of its few seconds: a hard case."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from common import PREFIX, ROOT, Bench, Figure, Round, Word

SECONDS_PER_RUNTIME = 120


@dataclass
class Work:
    runtime: str
    command: Sequence[Word]
    switches: Mapping[str, Sequence[str]]  # the variables that each takes


def write_classes(path: Path, count: int) -> Path:
    """The text is both C# and Java."""
    path.write_text("\n".join(
        f"class C{n} {{ int a; int f(int b) {{ for (int i = 0; i < b; i++) a += i * {n} % 7; "
        f"return a > {n} ? f(b - 1) : a; }} }}" for n in range(count)))
    return path


def works(folder: Path) -> list[Work]:
    home = Path(shutil.which("dotnet") or "dotnet").resolve().parent
    csc: list[Word] = [
        "dotnet", *list(home.glob("sdk/*/Roslyn/bincore/csc.dll"))[:1], "-target:library",
        *(f"-r:{path}" for path in list(home.glob("packs/*/*/ref/*/System.Runtime.dll"))[:1])]
    dump = {"jitdump": ["DOTNET_PerfMapEnabled=2", "DOTNET_PerfMapStubGranularity=6"]}
    node = f"LD_PRELOAD={PREFIX}/lib/libtickscope-node.so"
    (folder / "work.ts").write_text("\n".join(
        f"function f{n}(b: number) {{ return [b].map(i => i * {n}); }}" for n in range(1000)))
    return [
        Work("Mono", ["mcs", "-target:library", "-out:work.dll",
                      write_classes(folder / "mono.cs", 30000)], {
            "--jitmap": ["MONO_ENV_OPTIONS=--jitmap"],
            "disable_omit_fp": ["MONO_DEBUG=disable_omit_fp"]}),
        Work(".NET", [*csc, write_classes(folder / "dotnet.cs", 4000)], dump),
        Work("the JVM", ["javac", "-d", ".", write_classes(folder / "Work.java", 1000)], {
            "PreserveFramePointer": ["JAVA_TOOL_OPTIONS=-XX:+PreserveFramePointer"],
            "the agent": [f"JAVA_TOOL_OPTIONS=-agentpath:{PREFIX}/lib/libtickscope-jvm.so"]}),
        Work("node", ["node", ROOT / "web/node_modules/typescript/lib/tsc.js", "--noEmit",
                      folder / "work.ts"], {
            "the perf map": [node, "TICKSCOPE_V8_FLAGS=--perf-basic-prof"],
            "interpreted frames": [node, "TICKSCOPE_V8_FLAGS=--interpreted-frames-native-stack"]})]


def cpu_seconds(work: Work, folder: Path) -> dict[str, float]:
    """Runs the work bare and with each switch, all at once on one core. They take turns every few
    milliseconds, so a change in the machine's speed falls on all alike."""
    core = str(max(os.sched_getaffinity(0)))
    runs = {}
    for name, variables in [("bare", ()), *work.switches.items()]:
        (folder / name).mkdir(exist_ok=True)
        runs[name] = subprocess.Popen(
            ["taskset", "--cpu-list", core, "env", *variables, *map(str, work.command)],
            cwd=folder / name, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    seconds = {}
    for name, process in runs.items():
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds[name] = usage.ru_utime + usage.ru_stime
        for left in f"perf-{process.pid}.map", f"jit-{process.pid}.dump":
            Path("/tmp", left).unlink(missing_ok=True)
    if any(process.returncode for process in runs.values()):
        raise RuntimeError(f"{work.command} failed")
    return seconds


def percent_added(switch: str, one: Round) -> float:
    return float(100 * (one["all"][switch] / one["all"]["bare"] - 1))


def run(bench: Bench) -> None:
    for work in works(bench.folder):
        bench.section(f"CPU time that the switches of {work.runtime} add")
        if not shutil.which(str(work.command[0])):
            bench.skip(work.runtime, "it is not installed")
            continue
        bench.compare({"all": partial(cpu_seconds, work, bench.folder)},
                      [Figure("floor: the run without them", "s", lambda one: one["all"]["bare"]),
                       *(Figure(name, "%", partial(percent_added, name), at_most=3)
                         for name in work.switches)], SECONDS_PER_RUNTIME)

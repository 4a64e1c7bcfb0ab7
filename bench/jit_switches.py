"""What each switch that a launch gives to a JIT compiler costs, without a recorder. The work is
each runtime's own compiler, which generates code for all of its short life: a hard case."""

import resource
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from common import PREFIX, ROOT, Bench, Word, slower

CLASS_COUNT = 300
JAVA_CLASS_COUNT = 20  # javac is the slowest by far
SECONDS_PER_RUNTIME = 12


def write_sources(folder: Path) -> None:
    classes = [
        f"class C{n} {{ int a; int f(int b) {{ for (int i = 0; i < b; i++) a += i * {n} % 7; "
        f"return a > {n} ? f(b - 1) : a; }} }}" for n in range(CLASS_COUNT)]
    (folder / "work.cs").write_text("\n".join(classes))
    (folder / "Work.java").write_text("\n".join(classes[:JAVA_CLASS_COUNT]))
    (folder / "work.ts").write_text("\n".join(
        f"function f{n}(b: number) {{ return [b].map(i => i * {n}); }}"
        for n in range(CLASS_COUNT)))


def measure(bench: Bench, runtime: str, command: Sequence[Word],
            switches: dict[str, Sequence[str]]) -> None:
    bench.section(f"CPU time that the switches of {runtime} add")
    if not shutil.which(str(command[0])):
        bench.skip(runtime, "it is not installed")
        return

    def cpu_seconds(*variables: str) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        pid = bench.output("sh", "-c", 'echo $$; exec env "$@"', "sh", *variables,
                           *command).split()[0]
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        for name in f"perf-{pid}.map", f"jit-{pid}.dump":
            Path("/tmp", name).unlink(missing_ok=True)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    trials = {name: partial(cpu_seconds, *variables) for name, variables in switches.items()}
    bench.compare({"bare": cpu_seconds, **trials},
                  [slower(name, name, 3) for name in switches], SECONDS_PER_RUNTIME)


def run(bench: Bench) -> None:
    write_sources(bench.folder)
    measure(bench, "Mono", ["mcs", "-target:library", "work.cs"], {
        "--jitmap": ["MONO_ENV_OPTIONS=--jitmap"],
        "disable_omit_fp": ["MONO_DEBUG=disable_omit_fp"]})
    home = Path(shutil.which("dotnet") or "dotnet").resolve().parent
    measure(bench, ".NET", ["dotnet", *list(home.glob("sdk/*/Roslyn/bincore/csc.dll"))[:1],
                            "-target:library", "work.cs",
                            *(f"-r:{path}" for path in
                              list(home.glob("packs/*/*/ref/*/System.Runtime.dll"))[:1])], {
        "jitdump": ["DOTNET_PerfMapEnabled=2", "DOTNET_PerfMapStubGranularity=6"]})
    measure(bench, "the JVM", ["javac", "-d", "classes", "Work.java"], {
        "PreserveFramePointer": ["JAVA_TOOL_OPTIONS=-XX:+PreserveFramePointer"],
        "the agent": [f"JAVA_TOOL_OPTIONS=-agentpath:{PREFIX}/lib/libtickscope-jvm.so"]})
    measure(bench, "node", ["node", ROOT / "web/node_modules/typescript/lib/tsc.js", "--lib",
                            "es5", "work.ts"], {
        "the perf map": ["NODE_OPTIONS=--perf-basic-prof-only-functions "
                         f'--require="{PREFIX}/lib/tickscope-node.cjs"'],
        "interpreted frames": ["NODE_OPTIONS=--interpreted-frames-native-stack"]})

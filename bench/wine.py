"""What a sample and a PIX event cost under Wine, and what naming from a large PDB costs."""

import os
import shutil
from collections.abc import Sequence
from functools import partial

from common import PREFIX, ROOT, TOOL, Bench, Trials, Word, interleave

MINGW = ("x86_64-w64-mingw32-gcc", "-O2", "-g", "-static", "-pthread")
PROGRAMS = ROOT / "bench/programs"
FUNCTIONS_IN_MODULE = 2000
MODULES_PER_BUSY_ONE = 10


def measure_hold(bench: Bench) -> None:
    bench.section("How long a sample holds a thread under Wine")
    bench.output(*MINGW, "-DREADS_COUNTER", PROGRAMS / "gaps.c", "-o", "own_code.exe")
    bench.output(*MINGW, PROGRAMS / "gaps.c", "-o", "system_call.exe")
    commands: dict[str, Sequence[Word]] = {"native": [bench.compile("gaps.c", "gaps")],
                                           "in its own code": ["wine", "own_code.exe"],
                                           "in calls of Wine's": ["wine", "system_call.exe"]}

    def gap_us(command: Sequence[Word]) -> float:
        return float(bench.output(*bench.recorder(bench.folder / "gaps.tks"), *command))

    trials: Trials = {name: partial(gap_us, command) for name, command in commands.items()}
    gaps_us = interleave(5 if bench.quick else 41, trials)
    native_us = min(gaps_us.pop("native"))
    bench.show("floor: a native thread", native_us, "us")
    for name, found_us in gaps_us.items():
        bench.show(f"{name}, over the floor", min(found_us) / native_us, "x", at_most=1.2)


def measure_events(bench: Bench) -> None:
    bench.section("A begin and an end of a Windows program")
    (library,) = PREFIX.glob("lib/tickscope/wine/*-windows/winpixeventruntime.dll")
    shutil.copy(library, bench.folder)
    bench.output(*MINGW, PROGRAMS / "windows_pairs.c", library, "-o", "pairs.exe")
    floor_ns, pair_ns = map(float, bench.output(*bench.recorder(bench.folder / "pairs.tks"), "wine",
                                                "pairs.exe").split())
    bench.show("floor: the two clock readings that pix3.h makes", floor_ns, "ns")
    bench.show("with the DLL's part, over the floor", pair_ns / floor_ns, "x")


def module_source() -> str:
    """Functions with inlined calls, and an entry in the program's table that calls them all."""
    lines = ["static volatile unsigned sink;",
             "static inline void inner(unsigned v) { sink = v * 3; sink += v; }",
             "static inline void outer(unsigned v) { inner(v); inner(sink); }"]
    for number in range(FUNCTIONS_IN_MODULE):
        lines += [f"__attribute__((noinline)) static void a_function_of_a_game_{number}(void) {{",
                  "for (unsigned i = 0; i < 2000; i++) {", *["outer(i);"] * 3, "} }"]
    lines += ["static void run(void) {",
              *(f"a_function_of_a_game_{number}();" for number in range(FUNCTIONS_IN_MODULE)), "}",
              '__attribute__((used, section("table$b"))) static void (*const entry)(void) = run;']
    return "\n".join(lines)


def build_large_program(bench: Bench, size_mb: int) -> None:
    (bench.folder / "module.c").write_text(module_source())
    (bench.folder / "main.c").write_text(f"""
        __attribute__((section("table$a"))) void (*const first)(void) = 0;
        __attribute__((section("table$c"))) void (*const last)(void) = 0;
        int main(void) {{
            void (*const *volatile entry)(void) = &first;
            for (entry++; entry < &last; entry += {MODULES_PER_BUSY_ONE})
                (*entry)();
            return 0;
        }}""")
    bench.output("clang", "--target=x86_64-pc-windows-msvc", "-O1", "-g", "-gcodeview", "-c",
                 "main.c", "module.c")

    def link(count: int) -> int:
        copies = [bench.folder / f"copy{number}.o" for number in range(count)]
        for copy in copies:
            shutil.copy(bench.folder / "module.o", copy)
        bench.output("lld-link", "/debug", "/nodefaultlib", "/entry:main", "/subsystem:console",
                     "/out:large.exe", "main.o", *copies)
        for copy in copies:
            copy.unlink()
        return (bench.folder / "large.pdb").stat().st_size

    link(size_mb * 10**6 * 10 // link(10) + 10)


def measure_pdb(bench: Bench) -> None:
    bench.section("Naming a capture from a large PDB, of whose modules a tenth have samples")
    build_large_program(bench, 50 if bench.quick else 500)
    (bench.folder / "symbols").mkdir()
    pdb = (bench.folder / "large.pdb").rename(bench.folder / "symbols/large.pdb")
    capture = bench.folder / "large.tks"
    bench.output(*bench.recorder(capture, "--sample-rate", 10000), "wine", "large.exe")
    seconds, peak_mb = bench.measure(TOOL, "symbols", capture, "--symbol-path", "symbols")
    bench.show("the PDB", pdb.stat().st_size / 1e6, "MB")
    bench.show("addresses that were named", bench.value(capture, """
        SELECT count(DISTINCT address) FROM stack_frames WHERE function LIKE 'a_function_%'"""), "",
               at_least=100)
    bench.show("time", seconds, "s", at_most=5)
    bench.show("peak memory", peak_mb, "MB", at_most=500)


def run(bench: Bench) -> None:
    os.environ |= {"WINEPREFIX": str(bench.folder / "prefix"), "WINEDEBUG": "-all"}
    (bench.folder / "prefix").mkdir()
    # The server and its services must not hold the pipes of Bench.output.
    bench.output("sh", "-c", "(wineserver -p && DISPLAY= wine wineboot -i) >/dev/null 2>&1")
    try:
        measure_hold(bench)
        measure_events(bench)
        measure_pdb(bench)
    finally:
        bench.output("sh", "-c", "wineserver -k; wineserver -w")

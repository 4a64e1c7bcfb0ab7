"""Function Summaries of real programs and at real size: how much slower the title runs, and how
true the corrected times are, beside the plain run and uftrace."""

import json
import shutil
import subprocess
from pathlib import Path

from common import RUNTIME_FLAGS, TOOL, Bench, Figure, Word

SUMMARY = ("--type", "summary", "--quiet")
COSTLIEST_COUNT = 10
UFTRACE_LIMIT_BYTES = 1 << 30  # for each of its files

SOURCE = """#include <algorithm>
#include <map>
#include <string>
#include <vector>
int count(std::vector<std::string> words) {
    std::map<std::string, int> counts;
    std::sort(words.begin(), words.end());
    for (auto &word : words) counts[word]++;
    return counts.size();
}
"""
QUERY = """CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n
    WHERE i < 300000) SELECT i, printf('%x', i * 2654435761 % 1000003) AS word FROM n;
CREATE INDEX words ON t(word); SELECT count(*) FROM t a JOIN t b USING (word);"""

OUTERMOST = "SELECT total(inclusive) / 1e9 FROM call_paths WHERE parent_id IS NULL"
HOOKED_TIMES = """SELECT function, total(inclusive) AS weight FROM function_stats
    GROUP BY function_id ORDER BY 2 DESC"""
# Of whole stacks only, since the others lack their outer functions.
SAMPLED_TIMES = """SELECT function, total(n) AS weight FROM (SELECT DISTINCT stack_id, function, n
    FROM (SELECT stack_id, count(*) AS n FROM samples GROUP BY 1) JOIN stack_frames USING (stack_id)
    WHERE NOT inlined AND stack_id IN (SELECT stack_id FROM stack_frames
        WHERE function LIKE '__libc_start_main%')) GROUP BY 1 ORDER BY 2 DESC"""


def find_subjects(bench: Bench) -> dict[str, tuple[tuple[str, ...], tuple[Word, ...]]]:
    """The modules to hook beside the executable, and the command."""
    (bench.folder / "words.cpp").write_text(SOURCE)
    bench.output("g++", "-E", "words.cpp", "-o", "words.ii")
    (bench.folder / "small.c").write_text("#include <stdio.h>\n#include <immintrin.h>\n")
    return {
        "cc1plus": ((), (bench.output("g++", "-print-prog-name=cc1plus").strip(), "-quiet", "-O2",
                         "words.ii", "-o", "words.s")),
        "clang": (("libclang-cpp", "libLLVM"), ("clang", "-O2", "-S", "small.c")),
        "sqlite3": (("libsqlite3",), ("sqlite3", ":memory:", QUERY)),
        "GNU Go": ((), ("/usr/games/gnugo", "--quiet", "--seed", 1, "--benchmark", 4)),
        "many paths": ((), (bench.compile("many_paths.c", "many_paths"),)),
    }


def timed(bench: Bench) -> tuple[Word, ...]:
    return ("time", "--format", "%U %S", "--output", bench.folder / "seconds")


def cpu_seconds(bench: Bench) -> float:
    return sum(map(float, (bench.folder / "seconds").read_text().split()[-2:]))


def shares(bench: Bench, capture: Path, sql: str) -> dict[str, float]:
    rows = json.loads(bench.output(TOOL, "query", capture, sql, "--format", "json"))
    return {row["function"]: 100 * row["weight"] / rows[0]["weight"] for row in rows}


def show_uftrace(bench: Bench, name: str, modules: tuple[str, ...], command: tuple[Word, ...],
                 plain_s: float) -> None:
    if bench.quick or not shutil.which("uftrace"):
        bench.skip(f"{name}: uftrace", "not in a quick run" if bench.quick else "install it")
        return
    patterns = [word for module in ("", *modules) for word in ("-P", f".@{module}".rstrip("@"))]
    words = (*timed(bench), "prlimit", f"--fsize={UFTRACE_LIMIT_BYTES}", "uftrace", "record",
             "--no-libcall", "--no-event", *patterns, shutil.which(str(command[0])), *command[1:])
    run = subprocess.run([str(word) for word in words], capture_output=True, cwd=bench.folder)
    data = bench.folder / "uftrace.data"
    calls = sum(path.stat().st_size for path in data.glob("[0-9]*.dat")) // 32
    shutil.rmtree(data, ignore_errors=True)
    if run.returncode:
        bench.skip(f"{name}: uftrace", "it failed, or wrote over 1 GB")
    else:
        bench.show(f"{name}: uftrace, which saw {calls:,} calls", cpu_seconds(bench) / plain_s, "x")


def show_subject(bench: Bench, name: str, modules: tuple[str, ...],
                 command: tuple[Word, ...]) -> None:
    def plain_s() -> float:
        bench.output(*timed(bench), *command)
        return cpu_seconds(bench)

    capture = bench.folder / "summary.tks"
    bench.output(*bench.recorder(capture, "--sample-rate", 4000), *command)
    sampled = shares(bench, capture, SAMPLED_TIMES)

    program = Path(shutil.which(str(command[0])) or "").resolve().name
    choice = [word for module in (program, *modules) for word in ("--module", f"{module}*")]

    def hooked_s() -> tuple[float, float]:
        """As it ran, and as corrected."""
        bench.output(*bench.recorder(capture, *SUMMARY, *choice), *command)
        return (bench.value(capture, "SELECT count(*) / 1001.0 FROM samples"),
                bench.value(capture, OUTERMOST))

    bench.compare({"plain": plain_s, "hooked": hooked_s}, [
        Figure(f"{name}: slowdown", "x", lambda times: times["hooked"][0] / times["plain"], 4),
        Figure(f"{name}: corrected time is off the plain run's by", "%",
               lambda times: 100 * abs(times["hooked"][1] / times["plain"] - 1), 25)])
    bench.show(f"{name}: calls", bench.value(capture, "SELECT sum(calls) FROM call_paths"), "")
    show_uftrace(bench, name, modules, command, plain_s())
    # A function that ends in a tail call is on no stack meanwhile, so the samples choose.
    hooked = shares(bench, capture, HOOKED_TIMES)
    costliest = [function for function in sampled if function in hooked][:COSTLIEST_COUNT]
    bench.show(f"{name}: the ten costliest, worst share off by",
               max(abs(hooked[function] - sampled[function]) for function in costliest), "points",
               at_most=5)


def show_many_functions(bench: Bench) -> None:
    program = bench.compile("many_functions.c", "many_functions", "-g0", "-DCOUNT=400000")
    seconds, peak_mb = bench.measure(*bench.recorder(bench.folder / "many.tks", *SUMMARY), program,
                                     "call")
    bench.show("400,000 functions, each called: the recorder", seconds, "s", at_most=4)
    bench.show("its memory", peak_mb, "MB", at_most=500)


def show_crowd(bench: Bench) -> None:
    program = bench.compile("crowd.c", "crowd", *RUNTIME_FLAGS)
    capture = bench.folder / "crowd.tks"
    threads, rounds = 5000, 100
    for name, options in (("summary", SUMMARY), ("callgraph", ("--function", "main"))):
        bench.output(*bench.recorder(capture, *options), program, threads, rounds)
        calls = bench.value(capture, "SELECT total(calls) FROM call_paths "
                                     "WHERE function = 'step' OR function LIKE 'leaf%'")
        events = bench.value(capture, "SELECT count(*) FROM events")
        bench.show(f"5,000 threads, {name}: calls lost", 9 * threads * rounds - calls, "",
                   at_most=0)
        bench.show(f"5,000 threads, {name}: events lost", threads * rounds - events, "", at_most=0)


def run(bench: Bench) -> None:
    bench.section("Summaries of real programs")
    for name, (modules, command) in find_subjects(bench).items():
        if shutil.which(str(command[0])):
            show_subject(bench, name, modules, command)
        else:
            bench.skip(name, "install it")
    bench.section("Hooks at real size")
    show_many_functions(bench)
    show_crowd(bench)

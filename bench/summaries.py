"""Function Summaries of real programs and at real size: how much slower the title runs, and how
true the corrected times are, beside the plain run and uftrace."""

import json
import shutil
import statistics
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

from common import RUNTIME_FLAGS, TOOL, Bench, Figure, Word

SUMMARY = ("--type", "summary", "--quiet")
COSTLIEST_COUNT = 10
WHOLE_SHARE = 0.9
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

TOTALS = """SELECT (SELECT count(*) FROM samples) / 1001.0 AS ran, sum(calls) AS calls,
    sum(untimed_calls) AS untimed, total(exclusive) / 1e9 AS corrected FROM call_paths"""
# Paths with under a millionth of the time are most of a large tree, and little of any share.
HOOKED_PATHS = """SELECT path_id, parent_id, function, inclusive FROM call_paths
    WHERE inclusive > (SELECT total(exclusive) / 1e6 FROM call_paths) ORDER BY path_id"""
# Of whole stacks only, since the others lack their outer functions.
SAMPLED_STACKS = """SELECT n, group_concat(function, char(10)) AS functions
    FROM (SELECT stack_id, count(*) AS n FROM samples GROUP BY 1) JOIN stack_frames USING (stack_id)
    WHERE NOT inlined GROUP BY stack_id HAVING sum(function LIKE '__libc_start_main%')"""

Stacks = Counter[frozenset[str]]  # how many samples have just those functions on their stack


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


def query(bench: Bench, capture: Path, sql: str) -> list[dict[str, Any]]:
    return list(json.loads(bench.output(TOOL, "query", capture, sql, "--format", "json")))


def sampled_share(stacks: Stacks, *functions: str) -> float:
    """In percent, of the stacks that have all of them."""
    return 100 * sum(count for stack, count in stacks.items()
                     if stack.issuperset(functions)) / stacks.total()


def hooked_share(paths: list[dict[str, Any]], stacks: Stacks, function: str) -> float:
    """A hooked call holds its tail call, as the source does, but a sampled stack has only the
    callee. So a callee is left out if the samples have it, yet never with this function."""
    inside: set[int] = set()
    outermost: set[int] = set()
    callees: Counter[str] = Counter()
    time_ns = 0
    for path in paths:
        if path["parent_id"] in outermost:
            callees[path["function"]] += path["inclusive"]
        if path["parent_id"] in inside:
            inside.add(path["path_id"])
        elif path["function"] == function:
            inside.add(path["path_id"])
            outermost.add(path["path_id"])
            time_ns += path["inclusive"]
    percent_ns = sum(path["inclusive"] for path in paths if not path["parent_id"]) / 100
    time_ns -= sum(callee_ns for callee, callee_ns in callees.items()
                   if callee_ns > percent_ns and sampled_share(stacks, callee)
                   and not sampled_share(stacks, callee, function))
    return float(time_ns / percent_ns)


def show_shares(bench: Bench, name: str, stacks: Stacks, trees: list[list[dict[str, Any]]]) -> None:
    """Shares differ by several points between plain runs too, so each side is a mean of runs."""
    counts: Counter[str] = Counter()
    for stack, count in stacks.items():
        counts.update(dict.fromkeys(stack, count))
    hooked = {path["function"] for path in trees[0]}
    ranked = [function for function, _ in counts.most_common() if function in hooked]
    # Those that hold the whole run are right whatever the times are.
    inner = [function for function in ranked if counts[function] < WHOLE_SHARE * stacks.total()]
    for words, functions, at_most in (("the ten costliest", ranked, 5),
                                      ("the ten under 90%", inner, None)):
        gaps = [statistics.mean(hooked_share(paths, stacks, function) for paths in trees)
                - sampled_share(stacks, function) for function in functions[:COSTLIEST_COUNT]]
        bench.show(f"{name}: {words}, worst share off by", max(abs(gap) for gap in gaps),
                   "points", at_most=at_most)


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
    capture = bench.folder / "summary.tks"
    program = Path(shutil.which(str(command[0])) or "").resolve().name
    choice = [word for module in (program, *modules) for word in ("--module", f"{module}*")]
    stacks: Stacks = Counter()
    trees = []

    def plain_s() -> float:
        bench.output(*timed(bench), *command)
        return cpu_seconds(bench)

    def sample() -> None:
        bench.output(*bench.recorder(capture, "--sample-rate", 2000), *command)
        for row in query(bench, capture, SAMPLED_STACKS):
            stacks[frozenset(row["functions"].splitlines())] += row["n"]

    def hook() -> dict[str, Any]:
        bench.output(*bench.recorder(capture, *SUMMARY, *choice), *command)
        trees.append(query(bench, capture, HOOKED_PATHS))
        return query(bench, capture, TOTALS)[0]

    bench.compare({"plain": plain_s, "sampled": sample, "hooked": hook}, [
        Figure(f"{name}: calls", "million", lambda runs: runs["hooked"]["calls"] / 1e6),
        Figure(f"{name}: of them only counted", "%",
               lambda runs: 100 * runs["hooked"]["untimed"] / runs["hooked"]["calls"]),
        Figure(f"{name}: the plain run, for each call", "ns",
               lambda runs: 1e9 * runs["plain"] / runs["hooked"]["calls"]),
        Figure(f"{name}: slowdown", "x", lambda runs: runs["hooked"]["ran"] / runs["plain"], 4),
        Figure(f"{name}: corrected time, above the plain run's", "%",
               lambda runs: 100 * (runs["hooked"]["corrected"] / runs["plain"] - 1), 25, -25)])
    show_shares(bench, name, stacks, trees)
    show_uftrace(bench, name, modules, command, plain_s())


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

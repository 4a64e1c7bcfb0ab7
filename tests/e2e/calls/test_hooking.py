"""Hooks leave a program's behaviour as it was, and count what it really calls."""

import collections
import re
import subprocess

import pytest

from harness import source_path
from hook_tools import calls_of, plain_output, skipped_of

BUILDS = [(compiler, level) for compiler in ("gcc", "clang") for level in ("-O0", "-O2")]

# The others of hook_prologues.S may be skipped instead.
MOVABLE = {"marked_target", "short_branch", "short_jump", "calls_at_once", "calls_through_memory",
           "reads_near", "compares_near", "tiny_padded", "after_tiny", "loops_to_start",
           "branches_in_from_near", "enters_another", "has_cold_part", "has_unnamed_part"}

SQL = """CREATE TABLE t(a INTEGER PRIMARY KEY, b TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500)
INSERT INTO t SELECT i, printf('%x', i * i % 977) FROM n;
CREATE INDEX by_b ON t(b);
SELECT b, count(*), sum(a) FROM t GROUP BY b ORDER BY 2 DESC, 1 LIMIT 5;
SELECT nothing FROM nowhere;
"""

PYTHON = """
import ctypes, decimal, json, os, sqlite3, subprocess, threading, zlib
results = {}
def work(n):
    results[n] = zlib.crc32(json.dumps([str(decimal.Decimal(i) / 7) for i in range(n)]).encode())
threads = [threading.Thread(target=work, args=(n,)) for n in (100, 200, 300)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
print(sorted(results.items()), sqlite3.connect(":memory:").execute("SELECT 6 * 7").fetchall())
print(ctypes.CDLL("libm.so.6").ilogb(ctypes.c_double(1024)), subprocess.getoutput("echo child"))
print(os.wait()[1] if os.fork() else os._exit(len(json.dumps(results))))
raise SystemExit(3)
"""

GDB = ("gdb", "--batch", "-nx", "-ex", "print sizeof(long) * 6", "-ex", "print nothing", "-ex",
       "info line work", "-ex", "ptype Square", "-ex", "disassemble fold")


def summarise(tickscope, *command, modules=(), **options):
    choice = [word for module in modules for word in ("--module", module)]
    return tickscope.record("--type", "summary", "--access", "none", *choice, "--", *command,
                            **options)


@pytest.mark.parametrize("flags", [(), ("-no-pie",)], ids=["pie", "fixed"])
def test_odd_prologues_are_moved_or_skipped_with_a_reason(tickscope, build, flags):
    program = build("hook_prologues.c", source_path("hook_prologues.S"), *flags)
    capture = summarise(tickscope, program)
    assert capture.run.stdout == plain_output(program)

    calls, skipped = calls_of(capture), skipped_of(capture)
    for name in (line.split()[0] for line in capture.run.stdout.splitlines()):
        assert calls.get(name) == 10 or (name not in MOVABLE | set(calls) and skipped[name]), name
    assert calls["helper"] == 30 and MOVABLE <= set(calls)
    assert not [name for name in calls if "cold" in name.split(".")[1:] or name == "jumped_to"]


@pytest.mark.parametrize("compiler, level", BUILDS)
def test_code_that_looks_at_its_caller_sees_what_it_would(tickscope, build, compiler, level):
    program = build("hook_callers.c", level, "-rdynamic", compiler=compiler)
    plugin = build("hook_plugin.c", level, "-shared", "-fPIC", compiler=compiler)
    expected = plain_output(program, plugin)
    assert "origin of the library: 1" in expected and "caller: main" in expected
    for modules in ((), ("*",)):
        capture = summarise(tickscope, program, plugin, modules=modules)
        assert capture.run.stdout == expected
        calls = calls_of(capture)
        assert (calls["returns_twice"], calls["leap"], calls["resumes_context"]) == (2, 3, 1)
        assert "return address" in skipped_of(capture)["plugin_find_caller"]


def check_unchanged(tickscope, *command, busy_module, stdin=""):
    plain = subprocess.run(command, input=stdin, capture_output=True, text=True)
    capture = summarise(tickscope, *command, modules=["*"], input=stdin, status=plain.returncode)
    assert capture.run.stdout == plain.stdout != ""
    assert plain.stderr in capture.run.stderr
    assert capture.value("SELECT count(DISTINCT function_id) FROM function_stats "
                         f"WHERE module GLOB '*{busy_module}*'") > 100
    assert capture.query("SELECT * FROM losses") == []


def test_python_is_unchanged_with_every_function_hooked(tickscope):
    check_unchanged(tickscope, "/usr/bin/python3", "-c", PYTHON, busy_module="python3")


def test_sqlite_is_unchanged_with_every_function_hooked(tickscope):
    check_unchanged(tickscope, "/usr/bin/sqlite3", stdin=SQL, busy_module="libsqlite3")


@pytest.mark.heavy
def test_gdb_is_unchanged_with_every_function_hooked(tickscope, build):
    check_unchanged(tickscope, *GDB, build("hook_workers.cpp"), busy_module="gdb")


@pytest.mark.heavy
def test_threaded_cpp_is_unchanged_with_every_function_hooked(tickscope, build):
    check_unchanged(tickscope, build("hook_workers.cpp"), busy_module="lib")


def test_a_runtime_that_walks_its_own_stack_is_left_alone(tickscope, build):
    program = build("hook_obeys.c", "-Wl,--defsym=_ZN2v87Isolate10GetCurrentEv=frame")
    capture = summarise(tickscope, program, "work 1", input="")
    assert calls_of(capture) == {} and "V8" in skipped_of(capture)["leaf"]


def callgrind_calls(tickscope, command, module, stdin):
    """Calls of the module's functions that have symbols, by their demangled signatures."""
    path = tickscope.folder / "callgrind.out"
    subprocess.run(["valgrind", "-q", "--tool=callgrind", f"--callgrind-out-file={path}",
                    "--compress-strings=no", "--separate-recs=1", "--show-below-main=yes",
                    *command], input=stdin, capture_output=True, text=True)
    calls, last = collections.Counter(), {}
    for key, value in re.findall(r"^(\w+)=(.*)", path.read_text(), re.MULTILINE):
        last[key] = value
        if key == "calls" and module in last.pop("cob", last["ob"]):
            # A deleting destructor calls the plain one, which is one call in the source.
            is_variant = "::~" in last["cfn"] and last["cfn"] == last["fn"]
            calls[last["cfn"]] += 0 if is_variant else int(value.split()[0])
    return {name: count for name, count in calls.items() if not name.startswith("0x")}


def check_counts(tickscope, command, module, least, stdin=""):
    expected = callgrind_calls(tickscope, command, module, stdin)
    plain = subprocess.run(command, input=stdin, capture_output=True, text=True)
    capture = summarise(tickscope, *command, modules=[f"*{module}*"], input=stdin,
                        status=plain.returncode)
    counted = {row["signature"]: row["calls"] for row in capture.query(
        "SELECT signature, sum(calls) AS calls FROM function_stats JOIN functions "
        "USING (function_id) WHERE signature NOT GLOB '*+0x*' GROUP BY 1")}
    for signature in capture.column("SELECT signature FROM skipped_functions JOIN functions "
                                    "USING (function_id)"):
        expected.pop(signature, None)
    expected.pop("_start", None)  # the loader jumps to it
    assert len(expected) >= least
    assert counted == expected


def test_counts_in_sqlite_equal_those_of_callgrind(tickscope):
    check_counts(tickscope, ["/usr/bin/sqlite3"], "libsqlite3", 300, stdin=SQL)


@pytest.mark.heavy
def test_counts_in_threaded_cpp_equal_those_of_callgrind(tickscope, build):
    check_counts(tickscope, [build("hook_workers.cpp", "-O0", "-g0")], "hook_workers", 300)

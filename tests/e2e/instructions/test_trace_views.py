"""What is made of an instruction trace: the cache model against cachegrind, and the views."""

import collections
import os
import shutil
import subprocess

import pytest

from harness import ROOT, Tickscope

GEOMETRY = {"l1i": "16384,4,64", "l1d": "24576,6,64", "l2": "262144,8,64"}
EVENTS = {"l1i": ["I1mr"], "l1d": ["D1mr", "D1mw"], "l2": ["ILmr", "DLmr", "DLmw"]}
PLAIN_LIBC = ("glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-AVX2,-AVX,-ERMS,-FSRM,"
              "-AVX_Fast_Unaligned_Load,-SSSE3,-SSE4_2")
WORKERS = ["by_columns", "scattered", "unaligned", "long_code"]


def options(geometry):
    return [word for name, shape in geometry.items() for word in (f"--{name}", shape)]


OPTIONS = options(GEOMETRY)


@pytest.fixture(scope="module")
def work(build, tmp_path_factory):
    tool = Tickscope(tmp_path_factory.mktemp("work"))
    return tool.record("--type", "instructions", "--function", "work", "--", build("cache_work.c"))


def by_function(rows):
    return {row["function"]: row for row in rows}


def cachegrind(output, geometry, *command, env=None):
    """Each function's counts, by cachegrind's names. Its last level is our second."""
    if not shutil.which("valgrind"):
        pytest.skip("valgrind is not installed")
    subprocess.run(["valgrind", "--tool=cachegrind", "--cache-sim=yes", f"--I1={geometry['l1i']}",
                    f"--D1={geometry['l1d']}", f"--LL={geometry['l2']}", "--read-inline-info=no",
                    f"--cachegrind-out-file={output}", *command],
                   check=True, capture_output=True, env=env)
    counts = collections.defaultdict(collections.Counter)
    for line in output.read_text().splitlines():
        if line.startswith("events:"):
            names = line.split()[1:]
        elif line.startswith("fn="):
            function = counts[line[3:]]
        elif line[:1].isdigit():
            function.update(dict(zip(names, map(int, line.split()[1:]))))
    return counts


def test_misses_are_within_two_percent_of_cachegrinds(work, build, tmp_path):
    theirs = cachegrind(tmp_path / "out", GEOMETRY, build("cache_work.c"))
    ours = by_function(work.report("trace-functions", *OPTIONS))
    for name in WORKERS:
        assert ours[name]["instructions"] == theirs[name]["Ir"]
        for level, events in EVENTS.items():
            # The line of a return address, or one that two functions share, may fall either way.
            expected = pytest.approx(sum(theirs[name][event] for event in events), 0.02, abs=2)
            assert ours[name][f"{level}_misses"] == expected, (name, level)


def test_so_are_those_of_qsort_zlib_containers_printf_and_throw(tickscope, build, tmp_path):
    # Valgrind moves the stack and the libraries, which matters least to caches of a single set. It
    # also hides AVX-512, and counts each element of a `rep`, so libc is kept from both.
    geometry = {"l1i": "2048,32,64", "l1d": "2048,32,64", "l2": "8192,128,64"}
    program = build("traced_cases.cpp", "-lz", "-Wl,-z,lazy")

    def at_scale(scale):
        return os.environ | {"GLIBC_TUNABLES": PLAIN_LIBC, "SCALE": scale}

    def total(scale):
        counts = cachegrind(tmp_path / "out", geometry, program, "medley", env=at_scale(scale))
        return sum(counts.values(), collections.Counter())

    theirs = total("300") - total("000")
    capture = tickscope.record("--type", "instructions", "--function", "traced", "--", program,
                               "medley", env=at_scale("300"))
    rows = capture.report("trace-totals", *options(geometry))
    ours = {row["option"]: row["count"] for row in rows}
    for level, events in EVENTS.items():
        assert ours[level] == pytest.approx(sum(theirs[event] for event in events), 0.02), level


def test_line_use_splits_and_pages_follow_from_the_source(work):
    rows = by_function(work.report("trace-functions", *OPTIONS, "--tlb", "16,16"))
    # A row of the matrix is 1 KiB, so a column's lines fall into four sets, and none stays.
    assert rows["by_columns"]["used_percent"] == pytest.approx(100 * 4 / 64, abs=0.01)
    assert rows["by_columns"]["tlb_misses"] == pytest.approx(256 * 256 / 4, abs=2)
    assert rows["unaligned"]["used_percent"] == pytest.approx(100 * 8 / 14, abs=0.1)
    assert rows["unaligned"]["splits"] == sum(14 * i % 64 > 56 for i in range(16000))
    assert rows["long_code"]["integer_percent"] > 99.9
    (data,) = [row for row in work.report("cache-use", *OPTIONS) if row["data"] == "data"]
    assert (data["kind"], data["reads"], data["writes"]) == ("global", 65536 + 116000, 100000)
    findings = " ".join(row["text"] for row in work.report("trace-findings", *OPTIONS))
    assert "by_columns uses only 6%" in findings and "line" in findings


def test_the_tree_the_code_and_the_list_agree_with_sql(work):
    counts = {row["function"]: row["n"] for row in
              work.query("SELECT function, count(*) AS n FROM instructions GROUP BY function")}
    root, *callees = work.report("trace-tree")
    assert (root["function"], root["instructions"]) == ("work", sum(counts.values()))
    assert {(row["function"], row["depth"], row["calls"], row["instructions"])
            for row in callees} == {(name, 1, 1, counts[name]) for name in WORKERS}

    code = work.report("trace-code", "--function", "long_code")
    assert [row["taken_percent"] for row in code if row["taken_percent"] is not None] == [98]
    source = work.report("trace-source", "--function", "long_code", "--source-dir", ROOT)
    assert [row["instructions"] for row in source if ".rept 4000" in row["text"]] == [50 * 4000]

    last = root["instructions"] - 1
    listed = work.report("instructions", "--offset", last - 2, "--limit", 9)
    asked = work.query(f"SELECT seq, text FROM instructions WHERE seq > {last - 3}")
    assert [{"seq": row["seq"], "text": row["text"]} for row in listed] == asked
    assert asked[-1] == {"seq": last, "text": "ret"}


def test_the_picture_shows_a_stride_as_a_diagonal(work):
    span = work.query("SELECT min(seq) AS a, max(seq) AS b, min(m.address) AS low, "
                      "max(m.address) AS high FROM instructions JOIN memory_accesses m USING (seq) "
                      "WHERE function = 'unaligned' AND text != 'ret'")[0]
    rows = work.report("address-map", "--from-seq", span["a"], "--to-seq", span["b"], "--width", 10,
                       "--from-address", hex(span["low"]), "--to-address", hex(span["high"]),
                       "--height", 10)
    assert [row["picture"].index("#") for row in rows] == list(range(10))
    assert all(row["picture"].count("#") == 1 for row in rows)


def test_the_summary_says_that_misses_are_simulated(work):
    text = work.tool.run("report", work.path).stdout
    assert "a call of work" in text and "simulated misses" in text and "Longest waits" not in text


@pytest.mark.parametrize("option, value", [("--l1d", "32Q"), ("--l2", "1M,0"), ("--llc", "900G"),
                                           ("--l1i", "32K,8,128"), ("--tlb", "4,8")])
def test_a_bad_geometry_is_refused(work, option, value):
    run = work.tool.run("report", work.path, "trace-totals", option, value, status=2)
    assert f'{option} cannot be "{value}"' in run.stderr

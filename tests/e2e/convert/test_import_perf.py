"""Imports of perf.data, against what perf itself reads from the same file."""

import collections
import gzip
import json
import os
import re
import struct
import subprocess

import pytest

from harness import OWN_PID_NAMESPACE, Capture, need_access, need_root
from machine import can_sample_kernel

# Where it may not sample the kernel, perf falls back to user code, but with -g still asks for the
# kernel's frames, and may be refused.
CLOCK = ("-o", "perf.data", "-e", "cpu-clock", "-F", "999",
         *(() if can_sample_kernel() else ("--user-callchains",)))
PERF_RECORD_SAMPLE = 9
LEAVES = ("SELECT function, count(*) AS n FROM samples JOIN stack_frames USING (stack_id) "
          "WHERE depth = 0 GROUP BY 1")


@pytest.fixture
def program(build):
    need_access("perf")
    return build("perf_work.c", "-fno-omit-frame-pointer", "-O1")


def perf(tickscope, *arguments, prefix=(), **options):
    command = [*prefix, "perf", "--buildid-dir", tickscope.folder / "cache", *arguments]
    return subprocess.run(command, cwd=tickscope.folder, check=True, capture_output=True,
                          stdin=subprocess.DEVNULL, **options).stdout


def imported(tickscope, name="perf.data"):
    path = tickscope.new_path()
    return Capture(tickscope, path, tickscope.run("import", name, "-o", path))


def counts_by_symbol(tickscope, name="perf.data"):
    report = perf(tickscope, "report", "-i", name, "--stdio", "--no-children", "-g", "none",
                  "--no-inline", "-F", "sample,sym", text=True)
    counts = collections.Counter()
    for count, symbol in re.findall(r"^ *(\d+) +\[.\] (\S+)", report, re.M):
        counts[symbol] += int(count)
    return counts


@pytest.mark.parametrize("options", [(), ("-g",), ("--call-graph", "dwarf,4096"), ("-g", "-z"),
                                     ("-g", "--buildid-mmap", "-e", "page-faults")], ids=" ".join)
def test_the_counts_equal_those_of_perf_report(tickscope, program, options):
    perf(tickscope, "record", *CLOCK, *options, program)
    capture = imported(tickscope)
    script = perf(tickscope, "script", "-i", "perf.data", "-F", "event", "-G", text=True)
    assert capture.value("SELECT count(*) FROM samples") == script.count("cpu-clock") > 50
    assert ("skipped samples of other events" in capture.run.stderr) == ("page-faults" in options)
    ours = {row["function"]: row["n"] for row in capture.query(LEAVES)}
    theirs = counts_by_symbol(tickscope)
    if "page-faults" not in options:
        assert [ours["simulate"], ours["decode"]] == [theirs["simulate"], theirs["decode"]]
    if options:
        assert capture.value("SELECT count(*) FROM samples JOIN stack_frames USING (stack_id) "
                             "WHERE function = 'run_worker'") >= ours["decode"]
    assert capture.column("SELECT name FROM processes WHERE is_title") == ["perf_work"]


@pytest.mark.parametrize("address", [0, 0x3131313131313131])
def test_an_address_in_no_mapping_is_unknown(tickscope, program, address):
    perf(tickscope, "record", *CLOCK, "-g", program)
    path = tickscope.folder / "perf.data"
    # The second address after PERF_CONTEXT_USER; unlike a record's header, it ends in two zeros.
    user_context = re.escape((-512).to_bytes(8, "little", signed=True))
    path.write_bytes(re.sub(rb"(?s)(%s.{8}).{5}[^\0]\0\0" % user_context,
                            lambda chain: chain[1] + address.to_bytes(8, "little"),
                            path.read_bytes()))
    assert imported(tickscope).column(
        "SELECT DISTINCT caller.function FROM samples JOIN stack_frames leaf USING (stack_id) "
        "JOIN stack_frames caller USING (stack_id) WHERE leaf.depth = 0 AND caller.depth = 1 "
        "AND leaf.function = 'simulate'") == ["[unknown]"]


def test_samples_of_page_faults_are_counts_and_no_time(tickscope, program):
    perf(tickscope, "record", "-o", "perf.data", "-e", "page-faults:u", "-c", "1", program)
    faults = perf(tickscope, "script", "-i", "perf.data", "-F", "event").count(b"page-faults")
    capture = imported(tickscope)
    rows = json.loads(tickscope.run("compare", capture.path, capture.path, "--format",
                                    "json").stdout)
    assert max(row["left"] for row in rows) == faults > 0
    tickscope.run("export", capture.path, "--to", "pprof", "-o", "profile")
    profile = gzip.decompress((tickscope.folder / "profile").read_bytes())
    assert b"count" in profile and b"nanoseconds" not in profile
    assert {row["busy"] for row in capture.report("activity")} == {0}


def test_a_file_that_was_written_to_a_pipe(tickscope, program):
    (tickscope.folder / "piped").write_bytes(perf(tickscope, "record", *CLOCK, "-o", "-", program))
    ours = {row["function"]: row["n"] for row in imported(tickscope, "piped").query(LEAVES)}
    assert ours["simulate"] == counts_by_symbol(tickscope, "piped")["simulate"]


def test_switches_give_each_wait(tickscope, program):
    perf(tickscope, "record", *CLOCK, "--switch-events", program)
    script = perf(tickscope, "script", "-i", "perf.data", "--show-switch-events", "-F", "comm,tid",
                  text=True)
    waits = imported(tickscope).column("SELECT duration FROM thread_states JOIN threads USING "
                                       "(thread_id) WHERE name = 'worker' AND state = 'waiting'")
    assert len(waits) == len(re.findall(r"worker .*SWITCH OUT(?! preempt)", script))
    assert sum(wait >= 5_000_000 for wait in waits) >= 10


def test_the_schedulers_tracepoints_give_wakers(tickscope, program):
    need_root("to trace whole cores")
    mount = ("sh", "-c", 'mount -t tracefs none /sys/kernel/tracing; exec "$@"', "sh")
    perf(tickscope, "record", "-o", "perf.data", "-a", "-g", "-e", "sched:sched_switch", "-e",
         "sched:sched_waking", program, prefix=(*OWN_PID_NAMESPACE, *mount))
    capture = imported(tickscope)
    waits = ("FROM thread_states JOIN threads USING (thread_id) JOIN stack_frames USING (stack_id) "
             "WHERE name = 'worker' AND state = 'waiting' AND function = 'clock_nanosleep'")
    assert capture.value(f"SELECT count(*) {waits} AND duration >= 6e6") in (9, 10)
    assert capture.value(f"SELECT count(*) {waits} AND waker_kind = 'interrupt'") >= 8


@pytest.mark.parametrize("way", ["fp", "dwarf"])
def test_a_cut_file_gives_what_is_whole(tickscope, program, way):
    # perf writes one core's records after another's, so on two the cut might take the mappings.
    perf(tickscope, "record", *CLOCK, "--call-graph", way, program,
         prefix=("taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))))
    whole = imported(tickscope).value("SELECT count(*) FROM samples")
    data = (tickscope.folder / "perf.data").read_bytes()
    start, size = (int.from_bytes(data[place:place + 8], "little") for place in (40, 48))
    # Before the samples come as many records as the machine has BPF programs.
    sample_places, place = [], start
    while place < start + size:
        kind, _, length = struct.unpack_from("<IHH", data, place)
        sample_places += [place] * (kind == PERF_RECORD_SAMPLE)
        place += length
    (tickscope.folder / "cut").write_bytes(data[:sample_places[whole * 3 // 4] + 3])
    capture = imported(tickscope, "cut")
    assert "cut off" in capture.run.stderr
    assert capture.value("SELECT count(*) FROM samples") == whole * 3 // 4 > 0
    assert {"main", "run_worker"} & set(capture.column("SELECT function FROM stack_frames"))


def test_copied_stacks_of_another_processor_are_said_to_be_left_out(tickscope, program):
    perf(tickscope, "record", *CLOCK, "--call-graph", "dwarf", program)
    data = (tickscope.folder / "perf.data").read_bytes()
    (tickscope.folder / "other").write_bytes(data.replace(b"x86_64\0\0", b"aarch64\0"))
    assert "of the kind aarch64" in imported(tickscope, "other").run.stderr


@pytest.mark.parametrize("start, cause", [(b"PERFILE2", "cut off or damaged"),
                                          (b"2ELIFREP", "big-endian")])
def test_a_foreign_file_is_refused_with_the_cause(tickscope, start, cause):
    (tickscope.folder / "foreign").write_bytes(start + bytes(range(200)))
    assert cause in tickscope.run("import", "foreign", "-o", "out.tks", status=2).stderr
    assert not (tickscope.folder / "out.tks").exists()

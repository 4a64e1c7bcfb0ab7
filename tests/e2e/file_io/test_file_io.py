"""--file-io, against strace, fio, getrusage and what the programs are known to do."""

import errno
import json
import os
import re
import struct
import subprocess
from collections import Counter

import pytest

import machine
from harness import ROOT, need_access, need_root

pytestmark = pytest.mark.heavy

STRACE_OPS = {"openat": "open", "creat": "open", "read": "read", "pread64": "read",
              "write": "write", "pwrite64": "write", "fsync": "sync", "fdatasync": "sync",
              "close": "close"}


@pytest.fixture
def record(tickscope, build):
    need_access("bpf")
    return lambda *modes: tickscope.record(
        "--file-io", "--", build("file_cases.c", "-luring", "-Wno-unused-result"), *modes)


def rows(capture, columns, where, table="file_io"):
    """In order of time, with the scratch folder left off the paths."""
    columns = columns.replace("path", f"substr(path, {len(str(capture.path.parent)) + 2})")
    found = capture.query(f"SELECT {columns} FROM {table} WHERE {where} ORDER BY start")
    return [tuple(row.values()) for row in found]


def need_drive(folder):
    if os.major(folder.stat().st_dev) == 0:
        pytest.skip("needs a scratch folder that lies on a drive")


needs_io_uring = pytest.mark.skipif(machine.kernel_version() < (6, 0) or not machine.has_io_uring(),
                                    reason="needs Linux 6.0 with io_uring")


def strace_totals(command, folder):
    log = folder / "strace.log"
    subprocess.run(["strace", "-y", "-s0", "-o", log, "-e", ",".join(STRACE_OPS), *command],
                   cwd=folder, check=True, capture_output=True)
    calls, moved = Counter(), Counter()
    for line in log.read_text().splitlines():
        found = re.match(r"(\w+)\((?:\w+<(.*?)>)?.*\) += (\d+)(?:<(.*)>)?$", line)
        path = found and (found[4] or found[2])
        if path and path.startswith("/") and not path.startswith("/dev/"):
            key = (STRACE_OPS[found[1]], path)
            calls[key] += 1
            moved[key] += int(found[3]) if key[0] in ("read", "write") else 0
    return {key: (calls[key], moved[key]) for key in calls}


@pytest.mark.parametrize("command", [
    ["tar", "cf", "product", "-C", ROOT, "src/store", "docs"],
    ["sqlite3", "product", "PRAGMA cache_size = 5; CREATE TABLE t(a PRIMARY KEY); INSERT INTO t "
     "SELECT printf('%0200d', value * 7919 % 3000) FROM generate_series(1, 3000); "
     "SELECT count(*) FROM t WHERE a LIKE '%5'"]], ids=["tar", "sqlite3"])
def test_calls_and_bytes_equal_straces(tickscope, command):
    need_access("bpf")
    expected = strace_totals(command, tickscope.folder)
    (tickscope.folder / "product").unlink()
    capture = tickscope.record("--file-io", "--", *command)
    found = capture.query("""SELECT op, path, count(*) AS calls, sum(bytes) AS bytes FROM file_io
                             WHERE error = 0 AND call != 'page fault' GROUP BY op, path""")
    found = {(row["op"], row["path"]): (row["calls"], row["bytes"]) for row in found}
    assert sum(calls for calls, _ in expected.values()) > 100

    def steady(totals):
        return {key: total for key, total in totals.items() if not key[1].startswith("/proc/")}
    assert steady(found) == steady(expected)

    (row,) = capture.report("file-io", "--match", "/product", "--sort", "name", "--limit", "1")
    assert (row["writes"], row["written_bytes"]) == expected["write", row["name"]]
    for by in ("thread", "event"):
        assert sum(row["written_bytes"] for row in capture.report("file-io", "--by", by)) == sum(
            moved for (op, _), (_, moved) in found.items() if op == "write")


def test_paths_follow_descriptors_renames_and_deletion(record):
    capture = record("paths")
    assert rows(capture, "bytes, path, deleted", "op = 'write' AND bytes < 8") == [
        (1, "folder/a", 0), (2, "folder/a", 0), (3, "folder/a", 0), (4, "folder/b", 0),
        (5, "moved/b", 0), (6, "moved/b", 1), (7, "same number", 0)]
    assert rows(capture, "op, path, error", "path LIKE '%missing'") == [
        ("open", "moved/missing", errno.ENOENT)]

    (stored,) = capture.column("SELECT hex(path) FROM file_io WHERE op = 'write' AND bytes = 8")
    assert bytes.fromhex(stored).endswith(b"/caf\xc3\xa9 <b>\n\x1b[31m\xff")
    for view in ("file-io", "file-io-list"):
        text = capture.tool.run("report", capture.path, view, "--match", "café").stdout
        assert "café <b>" in text and "\x1b" not in text and "<b>\n" not in text
        assert capture.report(view, "--match", "café")


def test_each_form_has_its_offset_size_result_and_stack(record):
    capture = record("forms")
    mine = f"path LIKE '{capture.path.parent}/%' AND op != 'open'"
    assert rows(capture, "op, call, path, offset, size, result", mine) == [
        ("write", "writev", "forms", 0, 30, 30), ("write", "pwrite64", "forms", 100, 40, 40),
        ("write", "pwritev2", "forms", 30, 30, 30), ("read", "preadv", "forms", 5, 30, 30),
        ("read", "pread64", "forms", 120, 50, 20), ("write", "write", "forms", 140, 7, 7),
        ("read", "sendfile", "forms", 3, 9, 9), ("write", "sendfile", "copy", 0, 9, 9),
        ("write", "pwritev2", "forms", 147, 30, 30),
        ("sync", "fdatasync", "forms", None, 0, 0), ("read", "read", "forms", 0, 1, -errno.EBADF)]
    assert rows(capture, "op", "bytes = 77") == []
    assert capture.value(f"""SELECT count(*) FROM file_io JOIN stack_frames USING (stack_id)
                             WHERE {mine} AND function = 'main'""") == 11
    (row,) = capture.report("file-io-stacks", "--flat", "--weight", "bytes", "--match", "forms")
    assert row["inclusive"] == 30 + 40 + 30 + 30 + 20 + 7 + 9 + 9 + 30


def test_reads_tell_the_cache_from_the_disk_and_major_faults_are_reads(record, tmp_path):
    need_drive(tmp_path)
    capture = record("cache")
    assert rows(capture, "source", "call = 'pread64' AND path LIKE '%/cold'")[0] == ("disk",)
    cold = "path LIKE '%/cold'"
    assert rows(capture, "source", f"call = 'pread64' AND {cold}")[1:] == [("cache",)] * 2
    faults = rows(capture, "op, offset, bytes, source", f"call = 'page fault' AND {cold}")
    assert len(faults) == int(capture.run.stdout)
    assert faults == [("read", page * 4096, 4096, "disk") for page in range(1, 64, 8)]

    (repeat,) = capture.report("repeated-reads", "--match", "/cold")
    assert (repeat["offset"], repeat["reads"], repeat["repeated_bytes"]) == (0, 3, 2 * 4096)
    drives = capture.report("drives")
    assert sum(drive["written_bytes"] for drive in drives) > 0
    assert sum(drive["read_bytes"] for drive in drives) > 0
    assert any("queue depth" in lane["name"] for lane in capture.report("lanes") if lane["name"])


def lost(capture, source):
    return capture.value(f"SELECT total(count) FROM losses WHERE source = '{source}'")


def test_threads_that_share_a_descriptor_get_the_true_offset_or_none(record, tmp_path):
    capture = record("shared")
    log = list(struct.iter_unpack("ll", (tmp_path / "log").read_bytes()))
    assert len(log) == 1024
    for tid in {tid for tid, _ in log}:
        for op, name, truths in (
                ("read", "pieces", [offset for owner, offset in log if owner == tid]),
                ("write", "log", [16 * i for i, (owner, _) in enumerate(log) if owner == tid])):
            found = rows(capture, "offset",
                         f"tid = {tid} AND op = '{op}' AND bytes > 0 AND path LIKE '%/{name}'")
            assert [(offset, truth) for (offset,), truth in zip(found, truths, strict=True)
                    if offset not in (truth, None)] == []
    assert lost(capture, "file offsets") == capture.value(
        "SELECT count(*) FROM file_io WHERE op IN ('read', 'write') AND offset IS NULL")
    assert capture.report("repeated-reads", "--match", "/pieces") == []


def test_no_fault_is_lost_while_another_thread_maps_memory(record, tmp_path):
    need_drive(tmp_path)
    capture = record("crowded")
    assert rows(capture, "offset", "call = 'page fault' AND path LIKE '%/crowded'") == [
        (page * 4096,) for page in range(512)]


def test_read_ahead_of_a_mapped_file_is_charged_to_it(record, tmp_path):
    need_drive(tmp_path)
    capture = record("ahead")
    ((charged,),) = rows(capture, "sum(disk_bytes)", "call = 'page fault' AND path LIKE '%/ahead'")
    assert 32 << 20 <= charged <= int(capture.run.stdout)
    (row,) = capture.report("file-io", "--match", "/ahead")
    assert row["disk_bytes"] == rows(capture, "sum(disk_bytes)", "path LIKE '%/ahead'")[0][0]


@pytest.mark.skipif(machine.kernel_version() < (6, 1), reason="needs Linux 6.1, to find mappings")
def test_prefetches_and_msync_are_charged_to_their_file(record, tmp_path):
    need_drive(tmp_path)
    capture = record("prefetch")
    mine = "path LIKE '%/cold' AND (op = 'read' OR call = 'msync')"
    assert rows(capture, "op, call, offset / 4096, size / 4096, result", mine) == [
        ("read", "readahead", 0, 1, 0), ("read", "fadvise64", 8, 2, 0),
        ("read", "madvise", 17, 3, 0), ("read", "mmap", 60, 4, 0), ("sync", "msync", 16, 5, 0)]
    reads = rows(capture, "disk_bytes >= size, source", f"{mine} AND op = 'read'")
    assert reads == [(1, "disk")] * 4


def test_aio_requests_are_counted_as_lost(record):
    capture = record("aio")
    assert lost(capture, "AIO requests") == 2
    assert "2 requests by Linux AIO" in str(capture.report("warnings"))


@needs_io_uring
def test_a_polled_read_has_its_disk_bytes_or_is_counted(record):
    capture = record("polled")
    ((disk_bytes,),) = rows(capture, "disk_bytes", "op = 'read'", "ring_requests")
    assert lost(capture, "disk bytes") == (0 if disk_bytes else 1)


@needs_io_uring
def test_linked_io_uring_requests_have_their_files_and_offsets(record):
    capture = record("chains")
    assert rows(capture, "op, path, offset, bytes", "1", "ring_requests") == [
        *[row for name in ("first", "second")
          for row in (("open", name, None, 0), ("read", name, 5, 10), ("close", name, None, 0))],
        ("read", "first", 0, 200), ("read", "first", 200, 200), ("read", "first", 400, 200),
        ("write", "first", 1000, 30), ("write", "first", 1030, 30),
        ("read", "first", 7, 40), ("write", "stale", None, 40)]
    assert lost(capture, "file offsets") == 1


@needs_io_uring
@pytest.mark.skipif(machine.kernel_version() < (6, 15), reason="needs Linux 6.15, for READV_FIXED")
def test_io_uring_vectors_in_registered_buffers_are_reads_and_writes(record):
    capture = record("fixed-vectors")
    assert rows(capture, "op, call, path, offset, size, bytes", "ring_id") == [
        (op, f"io_uring {op}v_fixed", "vectors", 3, 30, 30) for op in ("write", "read")]


@needs_io_uring
def test_what_a_worker_reads_for_an_io_uring_request_is_charged_to_it(record, tmp_path):
    need_drive(tmp_path)
    capture = record("worker")
    assert rows(capture, "path, source, disk_bytes", "ring_id") == [("cold", "disk", 3 * 4096)]


@needs_io_uring
def test_io_uring_requests_have_registered_files_batches_and_depth(record, tmp_path):
    need_drive(tmp_path)
    capture = record("uring")
    reads = [("io_uring read", "cold", i * 32768, 100, source, 1, 3, i + 1)
             for source in ("disk", "cache") for i in range(3)]
    assert rows(capture, "call, path, offset, bytes, source, registered, batch_size, queue_depth",
                "1", "ring_requests") == reads + [
        ("io_uring openat", "linked", None, 0, None, 0, 2, 1),
        ("io_uring write", "linked", 0, 11, None, 1, 2, 2),
        ("io_uring nop", None, None, 0, None, 0, 1, 1)]
    assert capture.value("SELECT count(stack_id) FROM file_io WHERE ring_id = 1") == 8
    (ring,) = capture.report("rings")
    assert (ring["requests"], ring["batches"], ring["max_queue_depth"]) == (9, 4, 3)
    assert [row["queue_depth"] for row in capture.report("ring-list")[:3]] == [1, 2, 3]


@pytest.mark.parametrize("options", [["--iodepth_batch=4"], ["--registerfiles", "--sqthread_poll"]])
@needs_io_uring
def test_totals_equal_fios_own(tickscope, options):
    need_access("bpf")
    capture = tickscope.record(
        "--file-io", "--", "fio", "--name=data", "--size=4m", "--rw=randrw", "--bsrange=4k-16k",
        "--ioengine=io_uring", "--iodepth=8", "--output-format=json", *options)
    (job,) = json.loads(capture.run.stdout)["jobs"]
    for op in ("read", "write"):
        assert rows(capture, "count(*), sum(bytes)",
                    f"ring_id AND op = '{op}' AND path LIKE '%/data.0.0'") == [
            (job[op]["total_ios"], job[op]["io_bytes"])]
    assert capture.value("SELECT max(queue_depth) FROM ring_requests") <= 8


@pytest.mark.skipif(not os.access("/dev/fuse", os.W_OK), reason="needs /dev/fuse")
def test_a_read_that_waits_for_a_server_is_not_called_cached(tickscope, build):
    need_access("bpf")
    need_root("to mount a file system")
    capture = tickscope.record("--file-io", "--", build("served_file.c"))
    reads = "op = 'read' AND path LIKE '%/served/file'"
    assert rows(capture, "bytes, source", reads) == [(4, None)]


def test_a_descriptor_from_before_the_attach_has_its_path(tickscope, build):
    need_access("bpf")
    title = tickscope.spawn(build("file_cases.c", "-luring", "-Wno-unused-result"), "early")
    title.stdout.readline()
    recorder, capture = tickscope.start_recording("--file-io", "--pid", title.pid)
    title.communicate("\n")
    assert recorder.wait() == 0
    assert rows(capture, "path, bytes", "op = 'write'") == [("early", 9)]


def test_without_bpf_it_says_that_it_is_unavailable_and_why(tickscope):
    capture = tickscope.record("--file-io", "--access", "none", "--", "true")
    sentence = "File I/O is unavailable without BPF, because --access is none"
    assert sentence in capture.run.stderr
    assert sentence in capture.tool.run("report", capture.path, "file-io").stdout
    assert capture.query("SELECT * FROM file_io") == []

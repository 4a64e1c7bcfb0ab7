"""The lane, list and details of drive requests, for direct writes of a size that is ours alone."""

import os

import pytest

from harness import ROOT, need_access

SIZE = 13 * 4096
WRITERS, WRITES = 4, 10
OLD = ROOT / "tests/compat/0.1/timing.tks"


def test_direct_writes_are_spans_on_their_drives_lane(tickscope, tmp_path):
    need_access("bpf")
    if os.major(tmp_path.stat().st_dev) == 0:
        pytest.skip("needs a scratch folder that lies on a drive")
    script = (f"for n in $(seq {WRITERS}); do fallocate -l 1M {tmp_path}/$n; "
              f"dd if=/dev/zero of={tmp_path}/$n bs={SIZE} count={WRITES} oflag=direct "
              "conv=notrunc status=none & done; wait")
    capture = tickscope.record("--file-io", "--sample-rate", "0", "--", "sh", "-c", script)

    listed = capture.report("spans", "--stream", "drive_requests")
    ours = [row for row in listed if (row["name"], row["size_bytes"]) == ("write", SIZE)]
    # The kernel may split or merge a few.
    assert len(ours) >= WRITERS * WRITES // 2
    assert len(listed) == capture.value("SELECT count(*) FROM drive_requests")
    assert capture.value("""SELECT count(*) FROM drive_requests a JOIN drive_requests b
                            ON b.drive_id = a.drive_id AND b.start > a.start
                            AND b.start < a.end_time WHERE b.slot = a.slot AND a.slot < 15""") == 0

    first = ours[0]
    (lane,) = [row for row in capture.report("lanes") if row["lane_id"] == first["lane_id"]]
    on_lane = [row for row in listed if row["lane_id"] == first["lane_id"]]
    assert (lane["kind"], lane["process_id"]) == ("drive", None)
    assert lane["rows"] == max(row["slot"] for row in on_lane) + 1
    assert os.path.isdir(f"/sys/block/{lane['name']}")
    strips = capture.report("timeline", "--spans", lane["lane"], "--resolution", "1ms")
    # The third of a box's ten fields is the number of rows in it, less one.
    counts = [field for strip in strips for field in strip["boxes"].split(",")[2::10]]
    assert sum(int(count or 0) + 1 for count in counts) == len(on_lane)

    (element,) = capture.report("element", "--kind", "span", "--lane", lane["lane"],
                                "--start", f"{first['start']}ns", "--id", first["span_id"])
    assert (element["name"], element["duration"]) == ("write", first["duration"])
    assert element["process_id"] is None


def test_an_unknown_stream_is_refused_with_the_known_ones(tickscope):
    run = tickscope.run("report", OLD, "spans", "--stream", "disks", status=2)
    assert "drive_requests" in run.stderr

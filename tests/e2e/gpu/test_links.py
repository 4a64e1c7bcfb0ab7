"""The tables lanes and links, against the older tables whose contents tests/compat pins."""

import pytest

import vulkan
from harness import ROOT, Capture

LINKS = """SELECT links.kind, a.kind AS from_kind, a.name AS from_name, from_time,
                  iif(a.kind = 'queue', from_event_id, a.thread_id) AS source,
                  b.kind AS to_kind, b.name AS to_name, to_time,
                  iif(b.kind = 'queue', to_event_id, b.thread_id) AS target
           FROM links LEFT JOIN lanes a ON a.lane_id = from_lane_id
                      LEFT JOIN lanes b ON b.lane_id = to_lane_id"""
EXPECTED = """
    SELECT 'submit' AS kind, 'thread' AS from_kind, t.name AS from_name, submit_time AS from_time,
           submit_thread_id AS source, 'queue' AS to_kind, queue AS to_name, w.start AS to_time,
           work_id AS target
    FROM gpu_work w JOIN threads t ON t.thread_id = submit_thread_id
    UNION ALL
    SELECT 'fence', iif(kind LIKE 'queue-%', 'queue', 'thread'), coalesce(signal_queue, a.name),
           signal_time, coalesce(signal_work_id, signal_thread_id),
           iif(kind LIKE '%-queue', 'queue', 'thread'), coalesce(wake_queue, b.name), wake_time,
           coalesce(wake_work_id, wake_thread_id)
    FROM fence_links LEFT JOIN threads a ON a.thread_id = signal_thread_id
                     LEFT JOIN threads b ON b.thread_id = wake_thread_id"""


def check_links(capture):
    links = capture.query(LINKS)
    assert sorted(links, key=str) == sorted(capture.query(EXPECTED), key=str)
    assert {link["kind"] for link in links} == {"submit", "fence"}
    # SQLite answers OR with two scans, and merges their rows by id.
    assert capture.value("SELECT count(*) FROM links WHERE from_time > 0 OR to_time > 0") \
        == len(links)
    (process,) = capture.column("SELECT DISTINCT process_id FROM gpu_work")
    strips = capture.report("timeline", "--links", process)
    assert strips[0]["count"] == capture.value("SELECT count(*) FROM gpu_work")


def test_a_recording_has_a_link_for_each_submit_and_fence(tickscope, build):
    program = build("gpu_cases.c", "-O1", "-lvulkan", runtime=True)
    check_links(tickscope.record("--sample-rate", "0", "--gpu", "--", program, "reuse",
                                 env=vulkan.environment(build, "lavapipe")))


def test_a_capture_of_format_1_has_all_its_links(tickscope):
    check_links(Capture(tickscope, ROOT / "tests/compat/0.1/gpu-present.tks"))


@pytest.mark.parametrize("name", ["gpu-present", "timing"])
def test_a_capture_of_format_1_has_all_its_lanes(tickscope, name):
    capture = Capture(tickscope, ROOT / f"tests/compat/0.1/{name}.tks")
    expected = capture.query("""
        SELECT 'thread' AS kind, name, process_id, thread_id FROM threads
        UNION ALL SELECT 'queue', queue, process_id, NULL FROM gpu_queues
        UNION ALL SELECT 'ring', 'io_uring', process_id, NULL FROM rings
        UNION ALL SELECT DISTINCT 'drive', drive, NULL, NULL FROM drive_requests""")
    lanes = capture.query("SELECT kind, name, process_id, thread_id FROM lanes")
    assert sorted(lanes, key=str) == sorted(expected, key=str)
    assert len({lane["kind"] for lane in lanes}) > 1
    assert capture.value("SELECT count(*) FROM events WHERE lane_id IS NOT thread_id") == 0

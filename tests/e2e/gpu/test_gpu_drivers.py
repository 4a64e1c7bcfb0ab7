"""The layer under what hardware drivers offer, which gpu_test_layer.c adds to software drivers."""

import re
from pathlib import Path

import pytest

import vulkan

LOST = "SELECT total(count) FROM losses WHERE source = 'gpu'"


@pytest.fixture
def record(tickscope, build):
    def run(case, pretends, driver="lavapipe", validates=False):
        return tickscope.record(
            "--sample-rate", "0", "--access", "none", "--gpu", "--",
            build("gpu_drivers.c", "-O1", "-lvulkan", "-pthread"), case,
            env=vulkan.environment(build, driver, pretends, validates))
    return run


def events(capture):
    return [(row["name"], row["truncated"])
            for row in capture.query("SELECT * FROM gpu_events ORDER BY event_id")]


@pytest.mark.parametrize("ender", ["vkCmdEndRendering2KHR", "vkCmdEndRendering2EXT"])
def test_newer_commands_end_passes_and_only_timestamps_lie_among_the_titles(record, ender):
    capture = record(ender, "order")
    assert re.fullmatch("T+BET+BT*SRT*ET+Q+F\n", capture.run.stdout)
    assert events(capture) == [(name, 0) for name in (
        "whole", "Render pass", "first", "Render pass", "second")]


def test_a_pass_that_an_unknown_command_ends_stays_valid_and_is_counted_as_lost(record):
    capture = record("vkCmdEndRendering9TEST", "order")
    assert re.fullmatch("T+BET+BSRT*ET+Q+F\n", capture.run.stdout)
    assert all(truncated for _, truncated in events(capture))


def test_a_label_starts_ahead_of_unknown_work_or_has_no_time(record):
    capture = record("vkCmdDispatchTEST", "order")
    assert re.fullmatch("TTDFTTQ+F\n", capture.run.stdout)
    assert events(capture) == [("vkCmdDispatchTEST", 0)]
    capture = record("vkCmdMuddleTEST", "order")
    assert capture.run.stdout.startswith("TDF")
    assert (events(capture), capture.value(LOST)) == ([], 1)


def test_threads_that_share_a_queue_keep_their_own_batches(record):
    capture = record("threads", "locked")
    assert capture.column("""SELECT count(*) FROM gpu_events e JOIN gpu_work USING (work_id)
                             GROUP BY e.name, submit_tid""") == [60] * 3


def test_the_layers_command_buffers_are_not_simultaneous_nor_used_while_pending(record):
    capture = record("often", "order", validates=True)
    assert capture.run.stdout == "TTFTTQQF\n" * 60
    assert len(events(capture)) == 60


def test_a_command_buffer_that_may_run_on_two_queues_at_once_gets_no_queries(record):
    capture = record("twins", "twins,order", "swiftshader")
    assert capture.run.stdout == "T+FTQF\n" * 2
    assert (capture.value("SELECT count(*) FROM gpu_work"), capture.value(LOST)) == (2, 2)


def test_a_transfer_queue_is_timed_behind_an_unknown_feature(record):
    capture = record("chain", "queues", "swiftshader")
    assert capture.query("SELECT queue, name FROM gpu_events") == [
        {"queue": "Transfer queue", "name": "upload"}]


def test_flatpak_is_named_when_it_keeps_the_layer_out(tickscope, tmp_path):
    flatpak = tmp_path / "flatpak"
    flatpak.write_text('#!/bin/sh\nshift\nexec env -u VK_ADD_LAYER_PATH "$@"\n')
    flatpak.chmod(0o755)
    said = tickscope.record("--access", "none", "--gpu", "--", flatpak, "run", "true").run.stderr
    assert "No process used" not in said
    assert Path(re.search(r"--env=VK_ADD_LAYER_PATH=(\S+)", said)[1], "tickscope.json").exists()

"""`explain` on planted hitches. Load may add time without a core, so only the rest is asserted."""

import json
import subprocess

import pytest

import vulkan
from harness import need_access
from traces import frames, imported

MS = 1_000_000


@pytest.fixture
def plant(tickscope, build):
    need_access("bpf")
    program = build("hitches.c", runtime=True)
    return lambda cause, *options: tickscope.record(*options, "--", program, cause)


def explained(capture, pattern="Frame 7"):
    """The rows, each with the words of those above it. Checks what holds for every answer."""
    run = capture.tool.run("explain", capture.path, "--event", pattern, "--format", "json")
    rows, above = json.loads(run.stdout), []
    for row in rows:
        del above[row["depth"]:]
        row.update(path=[parent["what"] for parent in above[1:]], children=[])
        if above:
            above[-1]["children"].append(row["duration"])
        above.append(row)
    for row in rows:
        assert not row["children"] or sum(row["children"]) == row["duration"]
        assert "Decoy" not in row["what"] or row["kind"] == "core"
    assert rows[0]["duration"] == capture.value(
        f"SELECT max(duration) FROM events WHERE name GLOB '{pattern}'")
    return rows, run.stderr


def largest(rows, kind):
    return max((row for row in rows if row["kind"] == kind), key=lambda row: row["duration"])


def test_extra_work_is_named_by_its_function(plant):
    work = largest(explained(plant("work"))[0], "running")
    assert (work["function"], work["path"]) == ("find_path", [])
    assert work["duration"] > 50 * MS > 10 * work["typical"]


def test_a_sleep_is_blamed_on_the_timer(plant):
    sleep = largest(explained(plant("sleep"))[0], "timer")
    assert "back_off (hitches.c:" in sleep["what"] and sleep["duration"] > 50 * MS


def test_a_lock_leads_to_what_its_holder_did(plant):
    work = largest(explained(plant("lock"))[0], "running")
    assert (work["thread"], work["function"]) == ("Holder", "find_path")
    assert "for Holder" in work["path"][0]


def test_a_chain_is_followed_over_three_processes(plant):
    sleep = largest(explained(plant("chain", "--stacks-for-all"))[0], "timer")
    assert "in Ask server for Server" in sleep["path"][0]
    assert "in Ask store for Store" in sleep["path"][1]
    assert sleep["function"] == "back_off"


def test_too_few_cores_names_who_had_them(plant):
    rows, _ = explained(plant("cores"))
    assert largest(rows, "ready")["duration"] > largest(rows, "running")["duration"]
    assert any(row["kind"] == "core" and row["what"].startswith("Hog") for row in rows)


def test_fsync_under_a_lock_is_named_with_its_file(tickscope, plant):
    if subprocess.check_output(["stat", "-f", "-c", "%T", tickscope.folder]) == b"tmpfs\n":
        pytest.skip("needs a temporary folder on a disk, where fsync takes time")
    sync = largest(explained(plant("fsync", "--file-io"))[0], "file")
    assert f"fsync of {tickscope.folder}/world.dat in Holding, at write_save" in sync["what"]
    assert "for Holder" in sync["path"][0]


def test_a_slow_read_is_named_with_its_file(tickscope, plant):
    (tickscope.folder / "level.pak").write_bytes(b"x" * (4 << 20))
    rows, _ = explained(plant("read", "--file-io"))
    read = largest(rows, "file")
    assert read["what"].startswith(f"pread64 of {tickscope.folder}/level.pak, at read_pack")
    assert all(read["duration"] > row["duration"] for row in rows if row["kind"] == "running")


def test_a_wait_for_the_gpu_is_named_by_its_pass(tickscope, build):
    need_access("bpf")
    program = build("gpu_hitch.c", "-lvulkan", runtime=True)
    capture = tickscope.record("--gpu", "--", program, env=vulkan.environment(build, "lavapipe"))
    work = largest(explained(capture)[0], "gpu work")
    assert work["what"].startswith("running Shadows on ")
    assert "waiting for the GPU" in work["path"][0]


def test_missing_data_is_named_with_its_option(tickscope, plant):
    assert "--stacks-for-all" in explained(plant("chain"))[1]
    assert "--no-switch-stacks" in explained(plant("sleep", "--no-switch-stacks"))[1]


def test_the_slowest_frame_is_found_and_set_against_a_typical_one(tickscope):
    parts = [{"Update": 3000, "Draw": 5000} for _ in range(20)]
    parts[12]["Update"] = 56000
    capture = imported(tickscope, frames(parts))
    assert tickscope.run("explain", capture.path).stdout.splitlines()[:3] == [
        "Frame 12 took 61.0 ms; a typical one takes 8.00 ms",
        "  56.0 ms  in Update [usually 3.00 ms]",
        "  5.00 ms  in Draw [usually 5.00 ms]"]
    (hitch,) = capture.report("hitches")
    assert (hitch["name"], hitch["cause"]) == ("Frame 12", "in Update")
    assert capture.report("frames")[0]["spent_on"] == "56.0 ms in Update"
    assert "no event matches" in tickscope.run(
        "explain", capture.path, "--event", "Nothing", status=2).stderr


def test_the_critical_path_covers_its_event_without_a_gap(plant):
    capture = plant("chain")
    steps = capture.report("critical-path", "--event", "Frame 7")
    ends = [step["start"] + step["duration"] for step in steps]
    assert ends[:-1] == [step["start"] for step in steps[1:]]
    assert ends[-1] - steps[0]["start"] == capture.value(
        "SELECT duration FROM events WHERE name = 'Frame 7'")
    assert any(step["thread"].startswith("Store") and step["waits"] == 2 for step in steps)


@pytest.mark.parametrize("slow_ms, words", [
    ((98, 1, 1), "decode (in Textures), 100 ms"),
    ((53, 46, 1), "decode (in Textures and Sounds), 100 ms"),
    ((52, 25, 23), "decode, 100 ms")])
def test_a_cause_is_said_to_be_in_the_events_that_hold_it(tickscope, slow_ms, words):
    parts = [dict(zip(("Textures", "Sounds", "Meshes"),
                      (1000 * ms for ms in (slow_ms if frame == 20 else (1, 1, 1)))))
             for frame in range(40)]
    trace = {"traceEvents": frames(parts),
             "stackFrames": {"1": {"name": "main"}, "2": {"name": "decode", "parent": "1"}},
             "samples": [{"tid": 1, "ts": time, "sf": "2"} for time in range(250, 217_000, 500)]}
    assert words in tickscope.run("explain", imported(tickscope, trace).path).stdout

"""Each planted cause is named. Load adds time without a core, which is a cause of its own."""

import json
import re

import pytest

from harness import Tickscope, need_access

MS = 1_000_000
TIME = r"[\d.]+ .?s"
UNIQUE = rf", {TIME}, in no other frame"
GROWN = rf", {TIME}, up from the usual {TIME}"

CAUSES = {
    "new": [rf"^think > find_path{UNIQUE}$"],
    "shader": [rf"^render_scene > bind_material > compile_shader{UNIQUE}: a shader compile$"],
    "grown": [rf"> integrate{GROWN}$"],
    "grown whole": [rf"update_particles{GROWN}$"],
    "grown wait": [rf"> flush_log > usleep{GROWN}: waiting for a timer"],
    "two": [r"^render_scene > bake_lighting, ", r"^think > rebuild_grid, "],
    "recurs": [rf"^think > rebuild_grid, {TIME}, not seen in a typical frame$"],
    "grown and new": [rf"> integrate{GROWN}", r"> bake_lighting, .* not seen in a typical"],
    "new caller": [rf"^think > reindex_scene > hash_name{UNIQUE}"],
    "inlined": [rf"^think > blend_poses{UNIQUE}"],
    "garbage": [rf"> collect_garbage{UNIQUE}: garbage collection$"],
    "recursion": [rf"walk_tree{UNIQUE}$"],
    "library": [rf"> format_report > \w*snprintf\w*{UNIQUE}"],
    "template": [rf"> sort_sprites( > std::sort)?{UNIQUE}"],
    "faults": [rf"> grow_pool{UNIQUE}: .*page faults in the kernel"],
    "system call": [r"> seed_world > \w*getrandom, .*the system call getrandom in the kernel"],
    "sleep": [r"> wait_for_gamepad > std::this_thread::sleep_for, .*: waiting for a timer"],
    "timeout": [r"> await_reply > \w*poll, .*: waiting for a timer \(poll\)"],
    "polls": [r"> await_download > usleep, .*polls, with \d+ waits for a timer"],
    "yields": [r"> await_upload\b.*polls, in a loop of sched_yield"],
    "lock": [rf"^Holder.*inflate_asset{UNIQUE}, while .* look_up_asset"],
    "sleep under lock": [r"^Holder.*retry_save > usleep, .*a timer.*, while .* look_up_asset"],
    "job": [rf"^Worker.*skin_meshes{UNIQUE}, while "],
    "chain": [rf"^Decoder.*decode_image{UNIQUE}, while .*Loader"],
    "pipe": [rf"^Peer.*resend_state{UNIQUE}, while .* read_socket"],
    "cores": [r"ready, but "],
}


class Planted:
    def __init__(self, capture):
        self.capture = capture
        lines = (line.split(" ", 1) for line in capture.run.stdout.splitlines())
        self.frames = {name: f"Frame {number}" for number, name in lines}

    def explain(self, name, *options):
        return self.capture.tool.run("explain", self.capture.path, "--event", self.frames[name],
                                     *options).stdout

    def causes(self, name):
        """The rows of the causes, each with those of its leaves."""
        causes = []
        for row in json.loads(self.explain(name, "--format", "json"))[1:]:
            if row["depth"] == 0:
                causes.append(row | {"leaves": []})
            elif causes:
                causes[-1]["leaves"].append(row)
        return causes


@pytest.fixture(scope="module")
def planted(tmp_path_factory, build):
    need_access("bpf")
    program = build("planted_causes.cpp", "-fno-optimize-sibling-calls", runtime=True)
    planted = Planted(Tickscope(tmp_path_factory.mktemp("planted")).record("--", program))
    assert set(planted.frames) == set(CAUSES)
    return planted


@pytest.mark.parametrize("name", CAUSES)
def test_the_cause_is_named_before_any_other_work(planted, name):
    words = [cause["what"] for cause in planted.causes(name)
             if cause["kind"] != "core" or name == "cores"]
    first = words if name == "cores" else words[:len(CAUSES[name])]
    for pattern in CAUSES[name]:
        assert any(re.search(pattern, cause) for cause in first), planted.explain(name)


def test_a_path_that_fans_out_is_followed_by_its_leaves(planted):
    (cause,) = (cause for cause in planted.causes("shader") if "compile_shader" in cause["what"])
    assert 35 * MS < cause["duration"] and cause["function"] == "compile_shader"
    assert {leaf["what"] for leaf in cause["leaves"][:3]} == {"lex", "allocate_registers", "emit"}
    assert sum(leaf["duration"] for leaf in cause["leaves"]) == cause["duration"]
    assert re.search(r"^(Cause|Also): render_scene > .*\n +[\d.]+ ms  (lex|alloc|emit)",
                     planted.explain("shader"), re.M)


def test_every_view_gives_one_cause_for_one_frame(planted):
    hitches = {row["name"]: row["cause"] for row in planted.capture.report("hitches")}
    slowest = planted.capture.report("frames", "--limit", 10)
    names = {frame: name for name, frame in planted.frames.items()}
    shared = [row for row in slowest if row["name"] in hitches and row["name"] in names]
    assert shared
    for row in shared:
        line = "; also ".join(cause["what"] for cause in planted.causes(names[row["name"]])[:3])
        assert row["spent_on"] == line
        assert re.sub(rf"{TIME} ready", "ready", line).endswith(
            re.sub(rf"{TIME} ready", "ready", hitches[row["name"]]))
    findings = " ".join(row["text"] for row in planted.capture.report("findings"))
    assert slowest[0]["spent_on"].split("; also ")[0] in findings


def test_too_few_samples_give_no_claim(tickscope, build):
    need_access("bpf")
    capture = tickscope.record("--sample-rate", 5, "--", build("hitches.c", runtime=True), "work")
    explained = tickscope.run("explain", capture.path, "--event", "Frame 7").stdout
    assert "find_path" not in explained and re.search(r" ms  running( \[.*)?$", explained, re.M)


def test_a_stripped_program_with_a_named_main_is_not_just_main(tickscope, build):
    need_access("bpf")
    program = build("hitches.c", "-Wl,--export-dynamic-symbol=main", "-s", runtime=True)
    explained = tickscope.run("explain", tickscope.record("--", program, "work").path,
                              "--event", "Frame 7").stdout
    assert re.search(rf"^(Cause|Also): main > code in {program.name}\b", explained, re.M), explained


def test_an_event_without_its_like_is_explained_by_its_own_tree(tickscope, build):
    need_access("bpf")
    capture = tickscope.record("--", build("hitches.c", runtime=True), "lock")
    explained = tickscope.run("explain", capture.path, "--event", "Holding").stdout
    assert re.search(rf"hold_lock > find_path, {TIME}$", explained, re.M), explained

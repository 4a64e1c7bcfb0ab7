"""Source and disassembly with samples, against objdump, addr2line and the capture's raw rows."""

import os
import re
import shutil
import subprocess
import time
from collections import Counter

import pytest

import harness
from harness import ROOT, need_access, source_path

SOURCE = source_path("hot_lines.c")


def line_of(comment):
    (number,) = (number for number, text in enumerate(SOURCE.read_text().splitlines(), 1)
                 if f"/* {comment} */" in text)
    return number


def output(*command):
    return subprocess.check_output(list(map(str, command)), text=True)


def objdump(program, function):
    """The bytes of each instruction, by its address."""
    text = output("objdump", f"--disassemble={function}", "--insn-width=16", program)
    return {f"0x{address}": code.strip()
            for address, code in re.findall(r"^ +(\w+):\t(.*?)\t", text, re.M)}


def rows(capture, view, function, *options):
    return capture.report(view, "--function", function, *options)


def record_and_delete(tool, program):
    need_access("perf")
    copy = shutil.copy(program, tool.folder / "gone")
    capture = tool.record("--", copy)
    os.unlink(copy)
    return capture


@pytest.fixture(scope="module")
def program(build):
    return build("hot_lines.c")


@pytest.fixture(scope="module")
def capture(program, tmp_path_factory):
    return record_and_delete(harness.Tickscope(tmp_path_factory.mktemp("source")), program)


@pytest.mark.parametrize("function", ["work", "callee", "main"])
def test_the_code_of_a_deleted_program_is_objdumps(capture, program, function):
    listed = {row["address"]: row["bytes"] for row in rows(capture, "disassembly", function)}
    assert listed == objdump(program, function) != {}


def test_lines_and_inlined_calls_are_addr2lines(capture, program):
    listed = rows(capture, "disassembly", "work")
    text = output("addr2line", "-ai", "-e", program, *(row["address"] for row in listed))
    for row, answer in zip(listed, re.split(r"^0x\w+\n", text, flags=re.M)[1:], strict=True):
        *inner, outer = map(int, re.findall(r":(\d+)", answer))
        assert (row["line"], row["inlined"]) == (outer, f"mix:{inner[0]}" if inner else None)


def test_each_sample_lies_on_its_instruction(capture):
    expected = Counter(f"{address:#x}" for address in capture.column("""
        SELECT address FROM samples JOIN stack_frames USING (stack_id)
        WHERE depth = 0 AND function IN ('work', 'mix', 'callee', 'main')"""))
    listed = {row["address"]: row["exclusive"] for function in ("work", "callee", "main")
              for row in rows(capture, "disassembly", function) if row["exclusive"]}
    assert listed == expected != {}


def test_a_call_names_its_target_and_has_its_samples(capture):
    (call,) = (row for row in rows(capture, "disassembly", "work") if "<callee>" in row["text"])
    inside = sum(row["inclusive"] for row in rows(capture, "disassembly", "callee"))
    assert call["line"] == line_of("real call")
    assert call["inclusive"] - call["exclusive"] >= inside > 0


def test_lines_tell_own_inlined_and_called_time(capture):
    lines = {row["line"]: row for row in rows(capture, "source", "work", "--source-dir", ROOT)}
    own, inlined, call = (lines[line_of(name)]
                          for name in ("own line", "inlined call", "real call"))
    assert "work(int half)" in lines[min(lines)]["text"] and "own line" in own["text"]
    assert own["exclusive"] == max(row["exclusive"] for row in lines.values())
    assert inlined["inlined"] == "mix" and inlined["in_inlined"] > inlined["exclusive"]
    assert call["inlined"] is None and call["inclusive"] > call["exclusive"] + call["in_inlined"]
    assert (sum(row["exclusive"] + row["in_inlined"] for row in lines.values())
            == sum(row["exclusive"] for row in rows(capture, "disassembly", "work")))


def test_a_function_that_was_only_inlined_has_its_copies(capture):
    assert {row["inlined_into"] for row in rows(capture, "disassembly", "mix")} == {"work"}
    busiest = max(rows(capture, "source", "mix"), key=lambda row: row["exclusive"])
    assert busiest["line"] == line_of("in mix")


def test_a_range_counts_only_its_samples(capture):
    first_ns = capture.value("""
        SELECT min(time) - capture_start() FROM samples JOIN stack_frames USING (stack_id)
        WHERE function IN ('mix', 'callee')""")
    before, after = ({row["line"] for row in rows(capture, "source", "work", *limit)}
                     for limit in (("--to", f"{first_ns - 1}ns"), ("--from", f"{first_ns}ns")))
    assert line_of("own line") in before - after and line_of("real call") in after - before


def test_the_busiest_function_is_the_default_and_an_unknown_one_is_refused(capture):
    assert capture.report("disassembly") == rows(capture, "disassembly", "work")
    run = capture.tool.run("report", capture.path, "source", "--function", "nope", status=None)
    assert run.returncode != 0 and 'no function matches "nope"' in run.stderr


def test_source_that_was_saved_later_or_on_windows(capture, tmp_path):
    copy = tmp_path / SOURCE.name
    copy.write_bytes(b"\xef\xbb\xbf" + SOURCE.read_bytes().replace(b"\n", b"\r\n"))
    os.utime(copy, (time.time() + 60,) * 2)
    assert (rows(capture, "source", "work", "--source-dir", tmp_path)
            == rows(capture, "source", "work", "--source-dir", ROOT))
    run = capture.tool.run("report", capture.path, "source", "--source-dir", tmp_path)
    assert "saved after the capture" in run.stdout + run.stderr


def test_stripped_code_gets_its_lines_later(tickscope, program, capture):
    stripped, symbols = tickscope.folder / "stripped", tickscope.folder / "symbols"
    output("strip", "-o", stripped, program)
    later = record_and_delete(tickscope, stripped)
    assert {row["address"]: row["bytes"] for row in later.report("disassembly")} == objdump(
        program, "work")
    symbols.mkdir()
    shutil.copy(program, symbols / "gone")
    tickscope.run("symbols", later.path, "--symbol-path", symbols, status=None)
    found, expected = ([(row["text"], row["line"], row["inlined"])
                        for row in rows(each, "disassembly", "work")] for each in (later, capture))
    assert found == expected


def test_an_old_capture_lists_its_sampled_addresses(tickscope):
    old = harness.Capture(tickscope, ROOT / "tests/compat/0.1/timing.tks")
    listed = old.report("disassembly")
    assert {row["text"] for row in listed} == {None} and all(row["inclusive"] for row in listed)

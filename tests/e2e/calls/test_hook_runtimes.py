"""Runtimes that walk their stacks by return addresses, and programs that touch their own code."""

import shutil
import subprocess
from pathlib import Path

import pytest

from hook_tools import calls_of, plain_output, skipped_of

SUMMARY = ("--type", "summary", "--access", "none")
SCRIPT = """
const addon = {exports: {}};
process.dlopen(addon, process.argv[1]);
let total = 0;
for (let round = 0; round < 5; round++)
    total = addon.exports.apply(() => (gc(), total + new Error().stack.split("\\n").length));
console.log(total);
"""
MANAGED = """
using System;
class Program {
    delegate int Callback(int value);
    [System.Runtime.InteropServices.DllImport("./native.so")]
    static extern int apply(Callback callback, int value);
    static void Main() {
        Console.WriteLine(apply(value => new System.Diagnostics.StackTrace().FrameCount, 1));
        try { apply(value => { throw new Exception(); }, 1); }
        catch (Exception) { Console.WriteLine("caught"); }
    }
}
"""
NATIVE = """
static __attribute__((noipa)) int twice(int value) { return 2 * value; }
int apply(int (*callback)(int), int value) { return callback(twice(value)) + 1; }
"""


@pytest.mark.heavy
def test_v8_collects_garbage_under_an_addons_callback(tickscope, build):
    node = Path(shutil.which("node") or "/usr/bin/node").resolve()
    headers = node.parent.parent / "include/node"
    if not (headers / "node.h").exists():
        pytest.skip(f"needs Node.js with its headers in {headers}")
    addon = build("hook_addon.cpp", "-std=c++20", "-g0", "-shared", "-fPIC", f"-I{headers}")
    command = (node, "--expose-gc", "-e", SCRIPT, addon)
    capture = tickscope.record(*SUMMARY, "--module", addon, "--", *command)
    assert capture.run.stdout == plain_output(*command)
    assert calls_of(capture)["add_one"] == 5
    assert "V8 may call it" in skipped_of(capture)["call_script"]


def test_mono_finds_its_frames_beyond_a_native_call(tickscope):
    if not (shutil.which("mono") and shutil.which("mcs")):
        pytest.skip("needs mono-runtime and mono-mcs")
    (tickscope.folder / "managed.cs").write_text(MANAGED)
    subprocess.run(["mcs", "managed.cs"], cwd=tickscope.folder, check=True)
    subprocess.run(["gcc", "-O2", "-shared", "-fPIC", "-xc", "-", "-o", "native.so"], input=NATIVE,
                   text=True, cwd=tickscope.folder, check=True)
    capture = tickscope.record(*SUMMARY, "--", "mono", "managed.exe")
    assert capture.run.stdout == "4\ncaught\n"
    assert calls_of(capture)["twice"] == 2
    assert "Mono may call it" in skipped_of(capture)["apply"]


def test_code_that_the_program_reads_or_rewrites_is_left_alone(tickscope, build):
    program = build("hook_own_code.c")
    capture = tickscope.record(*SUMMARY, "--", program)
    assert capture.run.stdout == plain_output(program) == "2 intact\n"
    skipped = skipped_of(capture)
    assert "writable" in skipped["rewritten"] and "reads or rewrites" in skipped["checked"]

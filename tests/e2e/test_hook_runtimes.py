"""Native code under runtimes that walk their stacks by return addresses."""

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
    total = addon.exports.apply(() => { gc(); return total + new Error().stack.split("\\n").length; });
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


def test_a_program_whose_code_is_writable_is_left_alone(tickscope):
    source = """
        #include <stdio.h>
        __asm__(".section .patched, \\"awx\\"; .globl value; .type value, @function; value:"
                ".cfi_startproc; mov $1, %eax; ret; .cfi_endproc; .size value, . - value; .text");
        int value(void);
        int main(void) { ((volatile char *)value)[1] = 2; printf("%d\\n", value()); }
    """
    subprocess.run(["gcc", "-O2", "-xc", "-", "-o", "rewrites"], input=source, text=True,
                   cwd=tickscope.folder, check=True, capture_output=True)
    capture = tickscope.record(*SUMMARY, "--", "./rewrites")
    assert capture.run.stdout == "2\n" and "writable" in skipped_of(capture)["value"]

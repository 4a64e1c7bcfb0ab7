"""A capture does not give away where the kernel, or anything in it, lies."""

import re

import pytest

import capture_file
from harness import need_access

# From the start of the kernel's half with five levels of page tables, to the end of its modules.
KERNEL_ADDRESSES = range(0xFF00_0000_0000_0000, 0xFFFF_FFFF_FF00_0000)
SAMPLED_CODE = 53  # the stream's number


def kernel_addresses(contents):
    if isinstance(contents, bytes):
        in_text = [int(word, 16) for word in re.findall(rb"ff[0-9a-f]{14}", contents.lower())
                   if word.startswith(b"ffff")]
        contents = in_text + [int.from_bytes(contents[at:at + 8], "little")
                              for at in range(len(contents) - 7)]
    return [hex(value % 2**64) for value in contents if value % 2**64 in KERNEL_ADDRESSES]


@pytest.mark.parametrize("access", ["bpf", "perf"])
def test_no_column_holds_a_kernel_address(tickscope, build, access):
    need_access("bpf")  # without that privilege, no sample is taken in the kernel
    files = build("file_cases.c", "-luring", "-Wno-unused-result")
    capture = tickscope.record(
        "--access", access, "--file-io", "--stacks-for-all", "--sample-rate", 10000, "--",
        "sh", "-c", f"{files} chains; dd if=/dev/zero of=copy bs=512 count=20000")
    offsets = capture.column("SELECT address FROM stack_frames WHERE module = '[kernel]'")
    assert len(set(offsets)) > 20
    columns = list(capture_file.columns(capture.path))
    assert set(offsets) <= {value for kind, contents in columns if kind == 9 for value in contents}
    # Any backward jump looks like a kernel address, so machine code is judged by whose it is.
    assert capture.column("SELECT DISTINCT path LIKE '/%' OR path = '[vdso]' FROM sampled_code "
                          "JOIN modules USING (module_id)") == [1]
    assert [(kind, found) for kind, contents in columns
            if not (kind == SAMPLED_CODE and isinstance(contents, bytes))
            for found in kernel_addresses(contents)[:1]] == []

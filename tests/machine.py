"""What this machine allows, as the kernel itself says. Skips are decided here: a product that was
asked would excuse its own faults. As a program, this prints the level of access."""

import ctypes
import functools
import os
import re
import struct
from pathlib import Path

ACCESS_LEVELS = ["none", "perf", "bpf"]
SYS_PERF_EVENT_OPEN, SYS_BPF, SYS_IO_URING_SETUP = 298, 321, 425
PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS = 0, 1
PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK = 1, 0
EXCLUDE_KERNEL, EXCLUDE_HYPERVISOR = 1 << 5, 1 << 6


def opens(system_call, *arguments):
    """Whether the call gives a descriptor."""
    descriptor = ctypes.CDLL(None).syscall(system_call, *arguments)
    if descriptor >= 0:
        os.close(descriptor)
    return descriptor >= 0


def kernel_version():
    return tuple(map(int, re.match(r"(\d+)\.(\d+)", os.uname().release).groups()))


def can_count(kind, counter, excluded=EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR):
    attributes = struct.pack("IIQ24xQ16x", kind, 64, counter, excluded)
    return opens(SYS_PERF_EVENT_OPEN, attributes, 0, -1, -1, 0)


def can_sample_kernel():
    return can_count(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, EXCLUDE_HYPERVISOR)


def has_hardware_counters():
    return can_count(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS)


def has_io_uring():
    return opens(SYS_IO_URING_SETUP, 1, ctypes.create_string_buffer(120))


def can_load_tracing_program():
    bpf_prog_load, bpf_prog_type_raw_tracepoint = 5, 17
    return_zero = ctypes.create_string_buffer(struct.pack("QQ", 0xB7, 0x95))
    licence = ctypes.create_string_buffer(b"GPL")
    attributes = struct.pack("IIQQ", bpf_prog_type_raw_tracepoint, 2,
                             ctypes.addressof(return_zero), ctypes.addressof(licence))
    return opens(SYS_BPF, bpf_prog_load, attributes, len(attributes))


@functools.cache
def access_level():
    """The most of ACCESS_LEVELS that this machine gives to this user."""
    if not can_count(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK):
        return "none"
    has_btf = Path("/sys/kernel/btf/vmlinux").exists()
    has_bpf = kernel_version() >= (5, 15) and has_btf and can_load_tracing_program()
    return "bpf" if has_bpf else "perf"


if __name__ == "__main__":
    print(access_level())

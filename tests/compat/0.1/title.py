"""A title that does what the runtime of 0.1 does, with each number written out. Never change it."""

import fcntl
import mmap
import os
import socket
import struct
import time

BLOCK = 16384


def head(kind, number=0):
    return struct.pack("Q", (time.monotonic_ns() << 16 | number << 4 | kind) % 2**64)


def string(text):
    return struct.pack("Q", len(text) + 1) + text + bytes(-len(text) % 8)


descriptor = os.memfd_create("events", os.MFD_ALLOW_SEALING)
os.ftruncate(descriptor, 1 << 20)
fcntl.fcntl(descriptor, fcntl.F_ADD_SEALS, 7)
memory = mmap.mmap(descriptor, 1 << 20)
caller = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
caller.connect("\0tickscope-recorder-" + os.environ["TICKSCOPE_RECORDER"])
hello = struct.pack("8s4IQ", b"tikscope", 1, 1, 0, 1, time.monotonic_ns())
socket.send_fds(caller, [hello], [descriptor])

records = b"".join([
    head(7), struct.pack("Q", os.getpid()), string(b"python3"),
    head(8), string(b"Old thread"),
    head(6, 1), struct.pack("QQ", 0xFF102030, 0x81), string(b"Frame %d of %s"),
    head(3, 1), struct.pack("Q", 71), string(b"the past"),
    head(6, 0), struct.pack("QQ", 0, 0), string(b"Saved"),
    head(4, 0),
    head(2)])
memory[2 * BLOCK + 16:2 * BLOCK + 16 + len(records)] = records
struct.pack_into("I", memory, 2 * BLOCK + 4, len(records) // 8)
struct.pack_into("Q", memory, 256, 0b111)
struct.pack_into("Q", memory, 256 + 8192, 0b100)
struct.pack_into("II", memory, 16, 3, 1)

while memory[:8] == bytes(8):
    time.sleep(0.001)
print(struct.unpack_from("Q", memory)[0] == int(os.environ["TICKSCOPE_RECORDER"], 16))

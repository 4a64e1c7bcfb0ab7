"""Decodes every column of a capture, by docs/file-format.md alone."""

import ctypes
import itertools

CHUNK_MAGIC = b"TKc\x01"
HEADER_BYTES = 16
CHECK_BYTES = 4
ZSTD = ctypes.CDLL("libzstd.so.1")
ZSTD.ZSTD_getFrameContentSize.restype = ZSTD.ZSTD_decompress.restype = ctypes.c_size_t


def varints(data):
    """Yields each value, and the offset after it."""
    value = shift = 0
    for offset, byte in enumerate(data, 1):
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            yield value >> 1 ^ -(value & 1), offset
            value = shift = 0


def decompress(frame):
    size = ZSTD.ZSTD_getFrameContentSize(frame, len(frame))
    payload = ctypes.create_string_buffer(size)
    assert ZSTD.ZSTD_decompress(payload, size, frame, len(frame)) == size
    return payload.raw


def split_columns(payload):
    at, sizes = 1, []
    for _ in range(payload[0]):
        size, length = next(varints(payload[at + 1:at + 11]))
        sizes.append((chr(payload[at]), size))
        at += 1 + length
    for letter, size in sizes:
        yield letter, payload[at:at + size]
        at += size


def columns(path):
    """Yields each column's stream and contents: a list of integers, or else bytes."""
    data, at = path.read_bytes(), HEADER_BYTES
    while data.startswith(CHUNK_MAGIC, at):
        at += len(CHUNK_MAGIC) + 1
        length = data[at - 1]
        kind, _, _, _, size, *_ = [value for value, _ in varints(data[at:at + length])] + [0] * 5
        at += length + CHECK_BYTES + size
        for letter, raw in split_columns(decompress(data[at - size:at])) if size else ():
            values = [value for value, _ in varints(raw)]
            yield kind, {"i": values, "d": list(itertools.accumulate(values))}.get(letter, raw)
    assert data[at:].endswith(b"TKSindex") and len(data) - at == 16

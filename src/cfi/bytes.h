/* Takes DWARF's encodings of numbers from the front of some bytes. Past their end come zeros. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Bytes {
    const uint8_t *start;
    size_t size_bytes;
} Bytes;

static inline Bytes bytes_take(Bytes *bytes, uint64_t size_bytes)
{
    Bytes taken = {bytes->start, size_bytes < bytes->size_bytes ? size_bytes : bytes->size_bytes};
    if (taken.size_bytes)
        *bytes = (Bytes){bytes->start + taken.size_bytes, bytes->size_bytes - taken.size_bytes};
    return taken;
}

static inline uint8_t bytes_take_byte(Bytes *bytes)
{
    return bytes->size_bytes ? *bytes_take(bytes, 1).start : 0;
}

static inline uint64_t extend_sign(uint64_t value, unsigned bits)
{
    return bits < 64 ? (uint64_t)((int64_t)(value << (64 - bits)) >> (64 - bits)) : value;
}

/* A little-endian number of at most eight bytes. */
static inline uint64_t bytes_take_fixed(Bytes *bytes, unsigned size_bytes)
{
    Bytes taken = bytes_take(bytes, size_bytes);
    uint64_t value = 0;
    for (size_t i = 0; i < taken.size_bytes; i++)
        value |= (uint64_t)taken.start[i] << 8 * i;
    return value;
}

static inline uint64_t bytes_take_leb128(Bytes *bytes, bool is_signed)
{
    uint64_t value = 0, byte;
    unsigned bits = 0;
    do {
        byte = bytes_take_byte(bytes);
        value |= (byte & 0x7f) << bits;
        bits += 7;
    } while (byte & 0x80 && bits < 64);
    return is_signed ? extend_sign(value, bits) : value;
}

/* Bytes that come after their count, as a ULEB128. */
static inline Bytes bytes_take_block(Bytes *bytes)
{
    return bytes_take(bytes, bytes_take_leb128(bytes, false));
}

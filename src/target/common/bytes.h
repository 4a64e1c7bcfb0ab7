/* Reads DWARF's encodings of numbers, and moves past them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline uint64_t extend_sign(uint64_t value, unsigned bits)
{
    return bits < 64 ? (uint64_t)((int64_t)(value << (64 - bits)) >> (64 - bits)) : value;
}

static inline uint64_t read_fixed(const uint8_t **at, unsigned size_bytes, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < size_bytes; i++)
        value |= (uint64_t) * (*at)++ << 8 * i;
    return is_signed && size_bytes ? extend_sign(value, 8 * size_bytes) : value;
}

static inline uint64_t read_leb(const uint8_t **at, bool is_signed)
{
    uint64_t value = 0;
    unsigned bits = 0;
    do {
        value |= (uint64_t)(**at & 0x7f) << bits % 64;
        bits += 7;
    } while (*(*at)++ & 0x80);
    return is_signed ? extend_sign(value, bits) : value;
}

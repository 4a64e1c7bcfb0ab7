/* Signed integers in one to ten bytes: zigzag, then seven bits a byte, lowest first. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define VARINT_LIMIT_BYTES 10

static inline uint8_t *varint_put(uint8_t *at, int64_t value)
{
    uint64_t bits = ((uint64_t)value << 1) ^ (uint64_t)(value >> 63);
    for (; bits >= 0x80; bits >>= 7)
        *at++ = (uint8_t)(bits | 0x80);
    *at++ = (uint8_t)bits;
    return at;
}

static inline int64_t varint_unzigzag(uint64_t bits)
{
    return (int64_t)((bits >> 1) ^ -(bits & 1));
}

/* The value whose bytes are the low ones of `bits`; the others are zero. */
static inline int64_t varint_of_word(uint64_t bits)
{
    bits = (bits & 0x007f007f007f007f) | (bits & 0x7f007f007f007f00) >> 1;
    bits = (bits & 0x00003fff00003fff) | (bits & 0x3fff00003fff0000) >> 2;
    bits = (bits & 0x000000000fffffff) | (bits & 0x0fffffff00000000) >> 4;
    return varint_unzigzag(bits);
}

/* Reads nothing at or past `end`, where the value is 0. */
static inline int64_t varint_take(const uint8_t **at, const uint8_t *end)
{
    uint64_t bits = 0;
    /* Up to eight bytes at once, since a branch on each is often mispredicted. */
    if (end - *at >= (ptrdiff_t)sizeof bits) {
        memcpy(&bits, *at, sizeof bits);
        uint64_t stops = ~bits & 0x8080808080808080;
        if (stops) {
            *at += __builtin_ctzll(stops) / 8 + 1;
            return varint_of_word(bits & (stops ^ (stops - 1)));
        }
        bits = 0;
    }
    for (unsigned shift = 0; *at < end && shift < 64; shift += 7) {
        uint8_t byte = *(*at)++;
        bits |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return varint_unzigzag(bits);
}

/* Signed integers in one to ten bytes: zigzag, then seven bits a byte, lowest first. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define VARINT_LIMIT_BYTES 10

static inline uint8_t *varint_put(uint8_t *at, int64_t value)
{
    uint64_t bits = ((uint64_t)value << 1) ^ (uint64_t)(value >> 63);
    for (; bits >= 0x80; bits >>= 7)
        *at++ = (uint8_t)(bits | 0x80);
    *at++ = (uint8_t)bits;
    return at;
}

/* Reads nothing at or past `end`, where the value is 0. */
static inline int64_t varint_take(const uint8_t **at, const uint8_t *end)
{
    uint64_t bits = 0;
    for (unsigned shift = 0; *at < end && shift < 64; shift += 7) {
        uint8_t byte = *(*at)++;
        bits |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return (int64_t)((bits >> 1) ^ -(bits & 1));
}

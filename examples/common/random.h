/* Numbers that look random and are the same in every run. */
#pragma once

#include <stdint.h>

static inline uint32_t hash(uint32_t value)
{
    value = (value ^ (value >> 16)) * 0x9E3779B1U;
    value = (value ^ (value >> 13)) * 0x85EBCA77U;
    return value ^ (value >> 16);
}

/* From 0 up to, but not including, 1. */
static inline float random_unit(uint32_t *state)
{
    return (float)(hash(++*state) >> 8) / (float)(1 << 24);
}

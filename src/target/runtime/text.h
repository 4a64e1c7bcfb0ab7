/* Copies a title's strings as UTF-8, reading no more of them than printf would. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tickscope.h"

typedef struct Text {
    const void *units; /* may be NULL */
    unsigned encoding;
    uint32_t unit_limit;
    uint32_t size_bytes; /* the limit before text_measure, and the size after */
} Text;

static inline Text text_of(const void *units, unsigned encoding, uint32_t limit_bytes)
{
    return (Text){units, encoding, UINT32_MAX, limit_bytes};
}

void text_measure(Text *text);

/* Writes at most the measured size, even if the string has grown since. Adds no terminator. */
void text_copy(const Text *text, char *destination);

/* Writes a string as protocol/title_memory.h has it, and returns the word after it. */
uint64_t *text_write(const Text *text, uint64_t *words);

static inline unsigned argument_type(uint64_t types, int index)
{
    return types >> 4 * index & 15;
}

/* The number of arguments, which a zero ends. */
int argument_count(uint64_t types);

static inline bool any_argument_is_string(uint64_t types)
{
    return types & 0x8888888888888888;
}

/* The strings among an event's arguments. */
typedef struct Strings {
    uint64_t types; /* a string that no %s takes has become a pointer */
    bool are_whole; /* the format changed nothing, and so need not be read again */
    Text texts[TICKSCOPE_ARGUMENT_LIMIT];
} Strings;

/* Measures them, and returns the size in words of all the arguments. With a NULL `format`, each
 * is taken whole. */
size_t strings_measure(Strings *strings, const Text *format, uint64_t types,
                       const uint64_t *values);

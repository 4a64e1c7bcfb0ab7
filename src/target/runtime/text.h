/* Copies a title's strings as UTF-8, reading no more of them than printf would. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "protocol/title_memory.h"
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

/* A measured text of UTF-8, which ends at its first zero or after `size_bytes`. */
static inline Text text_of_utf8(const char *bytes, size_t size_bytes, uint32_t limit_bytes)
{
    size_t size = bytes ? strnlen(bytes, size_bytes < limit_bytes ? size_bytes : limit_bytes) : 0;
    bool is_cut = __builtin_expect(size == limit_bytes, 0) && size_bytes > limit_bytes;
    while (is_cut && size > limit_bytes - 3 && (bytes[size] & 0xc0) == 0x80)
        size--;
    return text_of(bytes, TICKSCOPE_UTF8, size);
}

/* As text_write, for such a text. Most are short, and are copied in two moves that overlap. */
static inline uint64_t *text_write_utf8(const Text *text, uint64_t *words)
{
    size_t size = text->size_bytes;
    const char *from = text->units;
    char *to = (char *)&words[1];
    words[0] = from ? size + 1 : 0;
    if (size > 32) {
        memcpy(to, from, size);
    } else if (size >= 16) {
        memcpy(to, from, 16);
        memcpy(to + size - 16, from + size - 16, 16);
    } else if (size >= 8) {
        memcpy(to, from, 8);
        memcpy(to + size - 8, from + size - 8, 8);
    } else if (size >= 4) {
        memcpy(to, from, 4);
        memcpy(to + size - 4, from + size - 4, 4);
    } else if (size > 0) {
        to[0] = from[0];
        to[size / 2] = from[size / 2];
        to[size - 1] = from[size - 1];
    }
    return words + title_string_words(size);
}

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

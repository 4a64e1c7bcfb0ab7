/* What pix3.h compiles into a Windows program: the words in which the program writes an event, and
 * the struct that says where. Headers from 2023 on write version 2, and older ones the legacy form.
 *
 *   version 2   | ticks 44 | metadata 8 | type 5 | size 7 |  [colour] [context] format  arguments
 *   legacy      | ticks 44 |     type 10     |   zero 10  |  [colour] [context] string  arguments
 *
 * A format is text up to a zero, padded to whole words. A string is a word of PIX_STRING fields,
 * or 0 for a null, and then such text. Any other argument is one word. */
#pragma once

#include <stdint.h>

typedef struct PixThreadInfo {
    void *block;
    uint64_t *limit; /* an event may begin below this; NULL turns events off */
    uint64_t *destination;
} PixThreadInfo;

/* How far past `limit` a program may write. It cuts an event that would be longer. */
#define PIX_OVERRUN_WORDS 64

/* A program stores this word after each event, at the new `destination`. */
#define PIX_END_MARKER UINT64_C(0xfff80)

#define PIX_SIZE_MASK 0x7f
#define PIX_TYPE_SHIFT 7
#define PIX_TYPE_MASK 0x1f
#define PIX_METADATA_SHIFT 12
#define PIX_TICKS_SHIFT 20

typedef enum PixType {
    PIX_END,
    PIX_BEGIN,
    PIX_MARKER,
    PIX_UNKNOWN
} PixType;

#define PIX_HAS_CONTEXT 0x01
#define PIX_IS_NARROW 0x02 /* UTF-8 and not UTF-16 */
#define PIX_HAS_COLOR 0xf0 /* any other value of these bits is an index of the palette */

#define PIX_LEGACY_TYPE_SHIFT 10
#define PIX_LEGACY_TYPE_MASK 0x3ff

typedef enum PixLegacyType {
    PIX_LEGACY_END,
    PIX_LEGACY_BEGIN,
    PIX_LEGACY_PLAIN_BEGIN, /* without arguments */
    PIX_LEGACY_MARKER = 7,
    PIX_LEGACY_PLAIN_MARKER,
    PIX_LEGACY_HAS_CONTEXT = 0x10
} PixLegacyType;

#define PIX_STRING_ZERO_MASK ((UINT64_C(1) << 53) - 1)
#define PIX_STRING_NARROW_SHIFT 54
#define PIX_STRING_CHUNK_SHIFT 55 /* 5 bits: the text is padded to a multiple of 8 or 16 bytes */
#define PIX_STRING_SKIP_SHIFT 60  /* 4 bits: the bytes before the text */

/* The type of an event in either form, from its first word. */
static inline PixType pix_type_of(uint64_t word)
{
    uint32_t type = word >> PIX_TYPE_SHIFT & PIX_TYPE_MASK;
    if (word & PIX_SIZE_MASK)
        return type < PIX_UNKNOWN ? (PixType)type : PIX_UNKNOWN;
    switch (word >> PIX_LEGACY_TYPE_SHIFT & PIX_LEGACY_TYPE_MASK & ~PIX_LEGACY_HAS_CONTEXT) {
    case PIX_LEGACY_END:
        return PIX_END;
    case PIX_LEGACY_BEGIN:
    case PIX_LEGACY_PLAIN_BEGIN:
        return PIX_BEGIN;
    case PIX_LEGACY_MARKER:
    case PIX_LEGACY_PLAIN_MARKER:
        return PIX_MARKER;
    default:
        return PIX_UNKNOWN;
    }
}

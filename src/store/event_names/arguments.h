/* The stored form of an event's arguments; docs/file-format-arguments.md describes it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "store/streams/rows.h"

#define ARGUMENT_LIMIT 16
#define ARGUMENT_TEXT_LIMIT_BYTES 1024
#define VARINT_LIMIT_BYTES 10

/* The letters of SiteRow.argument_types. */
typedef enum ArgumentType {
    ARGUMENT_INT32 = 'i',
    ARGUMENT_UINT32 = 'u',
    ARGUMENT_INT64 = 'l',
    ARGUMENT_UINT64 = 'q',
    ARGUMENT_POINTER = 'p',
    ARGUMENT_DOUBLE = 'd',
    ARGUMENT_STRING = 's',
    ARGUMENT_WIDE_STRING = 'w' /* stored as UTF-8; a precision counts its characters */
} ArgumentType;

typedef struct Argument {
    ArgumentType type;
    uint64_t bits;    /* an integer, extended to 64 bits, or a double */
    const char *text; /* not terminated; NULL for a null pointer */
    size_t text_size;
} Argument;

static inline bool argument_type_is_string(ArgumentType type)
{
    return type == ARGUMENT_STRING || type == ARGUMENT_WIDE_STRING;
}

/* Collects the arguments of one event. */
typedef struct ArgumentPack {
    int64_t first_argument;
    bool has_first;
    size_t size_bytes;
    uint8_t blob[sizeof(Blob) + ARGUMENT_LIMIT * (ARGUMENT_TEXT_LIMIT_BYTES + VARINT_LIMIT_BYTES)];
} ArgumentPack;

void argument_pack_reset(ArgumentPack *pack);

/* Takes up to ARGUMENT_LIMIT arguments. Text past the limit is cut. */
void argument_pack_add(ArgumentPack *pack, const Argument *argument);

/* What goes with `first_argument`; NULL if that says it all. Valid until the next reset. */
const Blob *argument_pack_blob(ArgumentPack *pack);

/* Fills `arguments`, whose text points into the blob, and returns how many were whole. */
int arguments_unpack(const char *types, int64_t first_argument, const Blob *more_arguments,
                     Argument arguments[ARGUMENT_LIMIT]);

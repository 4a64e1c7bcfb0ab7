/* Parses printf conversions, in C99's, POSIX's and Microsoft's spellings. The runtime uses it to
 * learn how much of a string it may read, and store/event_names/name.h to print; so the two always
 * agree. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CONVERSION_NONE (-1)
#define CONVERSION_NUMBER_LIMIT 1000000

/* A place in a format that ends with a zero. */
typedef struct FormatCursor {
    const void *units;
    unsigned unit_shift; /* a unit has 1 << unit_shift bytes */
    size_t position;
    int next_argument;
} FormatCursor;

#define CONVERSION_FLAGS "-+ #0'"

typedef struct Conversion {
    unsigned flags; /* bit N stands for CONVERSION_FLAGS[N] */
    int width;      /* this and the next four may be CONVERSION_NONE */
    int precision;
    int width_argument;
    int precision_argument;
    int argument;
    int integer_bits;
    char letter;
} Conversion;

static inline uint32_t text_unit(const void *units, unsigned unit_shift, size_t position)
{
    if (unit_shift == 0)
        return ((const uint8_t *)units)[position];
    return unit_shift == 1 ? ((const uint16_t *)units)[position]
                           : ((const uint32_t *)units)[position];
}

static inline uint32_t format_peek(const FormatCursor *cursor)
{
    return text_unit(cursor->units, cursor->unit_shift, cursor->position);
}

/* Passes over `word` if it comes next. */
static inline bool format_take(FormatCursor *cursor, const char *word)
{
    size_t position = cursor->position;
    for (; *word; word++, position++) {
        if (text_unit(cursor->units, cursor->unit_shift, position) != (uint8_t)*word)
            return false;
    }
    cursor->position = position;
    return true;
}

/* Passes over the next unit if it is in `set`, and returns its index there. */
static inline int format_take_one_of(FormatCursor *cursor, const char *set)
{
    uint32_t unit = format_peek(cursor);
    for (int index = 0; set[index]; index++) {
        if (unit == (uint8_t)set[index]) {
            cursor->position++;
            return index;
        }
    }
    return CONVERSION_NONE;
}

static inline int format_take_number(FormatCursor *cursor)
{
    int number = CONVERSION_NONE;
    for (uint32_t digit; (digit = format_peek(cursor) - '0') < 10; cursor->position++) {
        number = (number < 0 ? 0 : number * 10) + (int)digit;
        if (number > CONVERSION_NUMBER_LIMIT)
            number = CONVERSION_NUMBER_LIMIT;
    }
    return number;
}

/* Passes over "N$" if it comes next, and returns the index of that argument. */
static inline int format_take_position(FormatCursor *cursor)
{
    size_t start = cursor->position;
    int number = format_take_number(cursor);
    if (number > 0 && format_take(cursor, "$"))
        return number - 1;
    cursor->position = start;
    return CONVERSION_NONE;
}

/* As format_take_position, for "*" or "*N$". */
static inline int format_take_star(FormatCursor *cursor)
{
    if (!format_take(cursor, "*"))
        return CONVERSION_NONE;
    int argument = format_take_position(cursor);
    return argument == CONVERSION_NONE ? cursor->next_argument++ : argument;
}

static inline int format_take_length(FormatCursor *cursor)
{
    static const struct {
        char word[4];
        int bits;
    } lengths[] = {{"hh", 8}, {"h", 16}, {"ll", 64}, {"l", 64}, {"I64", 64}, {"I32", 32}, {"I", 64},
                   {"z", 64}, {"j", 64}, {"t", 64},  {"L", 64}, {"q", 64},   {"w", 32}};
    uint32_t unit = format_peek(cursor);
    if (unit == 'd' || unit == 's' || unit == 'u') /* the usual cases */
        return 32;
    for (size_t index = 0; index < sizeof lengths / sizeof *lengths; index++) {
        if (format_take(cursor, lengths[index].word))
            return lengths[index].bits;
    }
    return 32;
}

/* Reads what follows a percent sign. Returns false, and takes no argument, if that is invalid. */
static inline bool conversion_parse(FormatCursor *cursor, Conversion *conversion)
{
    static const char letters[] = "sduxfpigcXoeEFGaACSbBn%";
    int first_argument = cursor->next_argument;
    *conversion = (Conversion){.width = CONVERSION_NONE,
                               .precision = CONVERSION_NONE,
                               .precision_argument = CONVERSION_NONE,
                               .argument = format_take_position(cursor)};
    for (int flag; (flag = format_take_one_of(cursor, CONVERSION_FLAGS)) != CONVERSION_NONE;)
        conversion->flags |= 1U << flag;
    conversion->width_argument = format_take_star(cursor);
    if (conversion->width_argument == CONVERSION_NONE)
        conversion->width = format_take_number(cursor);
    if (format_take(cursor, ".")) {
        conversion->precision_argument = format_take_star(cursor);
        int precision = format_take_number(cursor);
        conversion->precision = precision == CONVERSION_NONE ? 0 : precision;
    }
    conversion->integer_bits = format_take_length(cursor);

    int letter = format_take_one_of(cursor, letters);
    if (letter == CONVERSION_NONE) {
        cursor->next_argument = first_argument;
        return false;
    }
    conversion->letter = letters[letter];
    if (conversion->letter == '%')
        conversion->argument = CONVERSION_NONE;
    else if (conversion->argument == CONVERSION_NONE)
        conversion->argument = cursor->next_argument++;
    return true;
}

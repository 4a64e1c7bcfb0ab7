#include "store/event_names/name.h"

#include <locale.h>
#include <stdio.h>

#include "protocol/title_format.h"
#include "store/event_names/arguments.h"

#define NAME_LIMIT_BYTES 16384
#define PADDING_LIMIT 1024 /* on a width, and on the precision of a number */
#define FLAG_LEFT 1U       /* the first of CONVERSION_FLAGS */

/* Has printf convert one number. `length` is the modifier that fits the value that follows. */
static void append_printed(GString *name, const Conversion *conversion, const char *length, ...)
{
    char specification[48] = "%";
    size_t used = 1;
    for (int flag = 0; CONVERSION_FLAGS[flag]; flag++) {
        if (conversion->flags & 1U << flag)
            specification[used++] = CONVERSION_FLAGS[flag];
    }
    if (conversion->width > 0)
        used += sprintf(specification + used, "%d", conversion->width);
    if (conversion->precision >= 0)
        used += sprintf(specification + used, ".%d", MIN(conversion->precision, PADDING_LIMIT));
    sprintf(specification + used, "%s%c", length, conversion->letter);

    /* A name is the same text in every locale. glibc's C locale is not allocated. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    locale_t usual = uselocale(plain);
    char text[PADDING_LIMIT + DBL_MAX_10_EXP + 16];
    va_list value;
    va_start(value, length);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    int size = vsnprintf(text, sizeof text, specification, value);
#pragma GCC diagnostic pop
    va_end(value);
    uselocale(usual);
    freelocale(plain);
    g_string_append_len(name, text, CLAMP(size, 0, (int)sizeof text - 1));
}

static void append_padded(GString *name, const Conversion *conversion, const char *text,
                          size_t size)
{
    size = strnlen(text, size);
    bool left = conversion->flags & FLAG_LEFT;
    if (left)
        g_string_append_len(name, text, (gssize)size);
    for (int column = (int)size; column < conversion->width; column++)
        g_string_append_c(name, ' ');
    if (!left)
        g_string_append_len(name, text, (gssize)size);
}

static void append_string(GString *name, const Conversion *conversion, const Argument *argument)
{
    static const char null_text[] = "(null)";
    size_t precision = conversion->precision < 0 ? SIZE_MAX : (size_t)conversion->precision;
    if (!argument->text) {
        append_padded(name, conversion, null_text, precision < strlen(null_text) ? 0 : precision);
        return;
    }
    size_t size = MIN(argument->text_size, precision);
    if (argument->type == ARGUMENT_WIDE_STRING) {
        size_t characters = 0;
        for (size = 0; size < argument->text_size; size++) {
            if ((argument->text[size] & 0xc0) != 0x80 && characters++ == precision)
                break;
        }
    }
    append_padded(name, conversion, argument->text, size);
}

/* A negative value is a byte of UTF-8 that came in a signed char. */
static void append_character(GString *name, const Conversion *conversion, int32_t value)
{
    char text[6] = {(char)value};
    size_t size = value > 0 && g_unichar_validate(value) ? g_unichar_to_utf8(value, text) : 1;
    append_padded(name, conversion, text, size);
}

static void append_decimal(GString *name, uint64_t magnitude, bool negative)
{
    char text[24];
    char *first = text + sizeof text;
    do
        *--first = (char)('0' + magnitude % 10);
    while (magnitude /= 10);
    if (negative)
        *--first = '-';
    g_string_append_len(name, first, text + sizeof text - first);
}

static void append_integer(GString *name, const Conversion *conversion, const Argument *argument)
{
    /* Code from Windows, where long has 32 bits, gives 32-bit values to %ld and %lx. */
    bool narrow = argument->type == ARGUMENT_INT32 || argument->type == ARGUMENT_UINT32;
    int unused_bits = 64 - MIN(conversion->integer_bits, narrow ? 32 : 64);
    bool is_signed = conversion->letter == 'd' || conversion->letter == 'i';
    uint64_t shifted = argument->bits << unused_bits;
    uint64_t value =
        is_signed ? (uint64_t)((int64_t)shifted >> unused_bits) : shifted >> unused_bits;
    if (is_signed && argument->type == ARGUMENT_UINT32 && conversion->integer_bits == 64)
        value = argument->bits;

    bool plain = !conversion->flags && conversion->width <= 0 && conversion->precision < 0;
    bool negative = is_signed && (int64_t)value < 0;
    if (plain && (is_signed || conversion->letter == 'u'))
        append_decimal(name, negative ? -value : value, negative);
    else
        append_printed(name, conversion, "ll", (unsigned long long)value);
}

static double real_value(const Argument *argument)
{
    double value;
    memcpy(&value, &argument->bits, sizeof value);
    if (argument->type == ARGUMENT_DOUBLE)
        return value;
    return argument->type == ARGUMENT_UINT64 ? (double)argument->bits
                                             : (double)(int64_t)argument->bits;
}

/* Where the conversion does not fit the argument, the argument's type decides. */
static void append_argument(GString *name, Conversion *conversion, const Argument *argument)
{
    bool wants_string = conversion->letter == 's' || conversion->letter == 'S';
    bool wants_real = strchr("fFeEgGaA", conversion->letter);
    bool is_pointer = argument->type == ARGUMENT_POINTER;
    if (argument_type_is_string(argument->type) ||
        (wants_string && is_pointer && !argument->bits)) {
        append_string(name, conversion, argument);
    } else if (wants_real || argument->type == ARGUMENT_DOUBLE) {
        conversion->letter = wants_real ? conversion->letter : 'g';
        append_printed(name, conversion, "", real_value(argument));
    } else if (conversion->letter == 'p' || (wants_string && is_pointer)) {
        conversion->letter = 'X'; /* with all its digits, as on Windows */
        conversion->precision = 2 * sizeof argument->bits;
        append_printed(name, conversion, "ll", (unsigned long long)argument->bits);
    } else if (conversion->letter == 'c' || conversion->letter == 'C') {
        append_character(name, conversion, (int32_t)argument->bits);
    } else {
        if (wants_string) {
            conversion->letter = argument->type == ARGUMENT_UINT64 ? 'u' : 'd';
            conversion->integer_bits = 64;
        }
        append_integer(name, conversion, argument);
    }
}

/* Returns false if the conversion needs an argument that is not there. */
static bool append_conversion(GString *name, Conversion *conversion, const Argument *arguments,
                              int count)
{
    if (conversion->argument >= count || conversion->width_argument >= count ||
        conversion->precision_argument >= count)
        return false;
    int64_t width = conversion->width;
    if (conversion->width_argument != CONVERSION_NONE) {
        width = (int32_t)arguments[conversion->width_argument].bits;
        conversion->flags |= width < 0 ? FLAG_LEFT : 0;
        width = ABS(width);
    }
    conversion->width = MIN(width, PADDING_LIMIT);
    if (conversion->precision_argument != CONVERSION_NONE)
        conversion->precision = (int32_t)arguments[conversion->precision_argument].bits;

    if (conversion->letter == '%')
        g_string_append_c(name, '%');
    else if (conversion->letter != 'n')
        append_argument(name, conversion, &arguments[conversion->argument]);
    return true;
}

void name_format(GString *name, const SiteRow *site, int64_t first_argument,
                 const Blob *more_arguments)
{
    const char *format = site->format;
    g_string_truncate(name, 0);
    if (!site->argument_types || !site->argument_types[0]) {
        g_string_append_len(name, format, (gssize)strnlen(format, NAME_LIMIT_BYTES));
        return;
    }

    Argument arguments[ARGUMENT_LIMIT];
    int count = arguments_unpack(site->argument_types, first_argument, more_arguments, arguments);
    FormatCursor cursor = {.units = format};
    while (format[cursor.position] && cursor.position < NAME_LIMIT_BYTES &&
           name->len < NAME_LIMIT_BYTES) {
        size_t start = cursor.position++;
        Conversion conversion;
        if (format[start] != '%')
            g_string_append_c(name, format[start]);
        else if (!conversion_parse(&cursor, &conversion) ||
                 !append_conversion(name, &conversion, arguments, count))
            g_string_append_len(name, format + start, (gssize)(cursor.position - start));
    }
    g_string_truncate(name, NAME_LIMIT_BYTES);
}

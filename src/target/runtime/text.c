#include "target/runtime/text.h"

#include <string.h>

#include "protocol/title_format.h"
#include "protocol/title_memory.h"

#define REPLACEMENT_CHARACTER 0xfffd

static uint32_t take_character(const Text *text, size_t *position)
{
    uint32_t code = text_unit(text->units, text->encoding, (*position)++);
    if (text->encoding == TICKSCOPE_UTF16 && code >> 10 == 0x36 && *position < text->unit_limit) {
        uint32_t low = text_unit(text->units, text->encoding, *position);
        if (low >> 10 == 0x37) {
            ++*position;
            return 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
        }
    }
    return code > 0x10ffff || code >> 11 == 0x1b ? REPLACEMENT_CHARACTER : code;
}

/* Returns the size; with a NULL `destination` it only measures. */
static uint32_t convert_wide(const Text *text, char *destination)
{
    static const uint8_t lead_bits[] = {0, 0xc0, 0xe0, 0xf0};
    uint32_t size = 0;
    for (size_t position = 0; position < text->unit_limit && size < text->size_bytes;) {
        uint32_t code = take_character(text, &position);
        uint32_t more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        if (code == 0 || size + more >= text->size_bytes)
            break;
        if (destination) {
            destination[size] = (char)(lead_bits[more] | code >> 6 * more);
            for (uint32_t index = 1; index <= more; index++)
                destination[size + index] = (char)(0x80 | (code >> 6 * (more - index) & 0x3f));
        }
        size += more + 1;
    }
    return size;
}

void text_measure(Text *text)
{
    const uint8_t *bytes = text->units;
    if (!bytes) {
        text->size_bytes = 0;
    } else if (text->encoding != TICKSCOPE_UTF8) {
        text->size_bytes = convert_wide(text, NULL);
    } else if (text->unit_limit <= text->size_bytes) {
        text->size_bytes = strnlen(text->units, text->unit_limit);
    } else {
        uint32_t limit = text->size_bytes;
        uint32_t size = strnlen(text->units, limit);
        bool is_cut = size == limit;
        while (is_cut && size > limit - 3 && (bytes[size] & 0xc0) == 0x80)
            size--;
        text->size_bytes = size;
    }
}

void text_copy(const Text *text, char *destination)
{
    if (text->size_bytes == 0)
        return;
    if (text->encoding == TICKSCOPE_UTF8)
        memcpy(destination, text->units, text->size_bytes);
    else
        convert_wide(text, destination);
}

uint64_t *text_write(const Text *text, uint64_t *words)
{
    words[0] = text->units ? text->size_bytes + 1 : 0;
    text_copy(text, (char *)&words[1]);
    return words + title_string_words(text->size_bytes);
}

int argument_count(uint64_t types)
{
    int count = 0;
    for (; types & 15; types >>= 4)
        count++;
    return count;
}

static bool is_string(unsigned type)
{
    return type >= TICKSCOPE_TYPE_UTF8 && type <= TICKSCOPE_TYPE_UTF32;
}

/* Raises each entry of `precisions`, from -1, to the most that a %s reads of that argument. Returns
 * whether any %s has a precision. */
static bool read_precisions(const Text *format, const uint64_t *values, int count,
                            int64_t *precisions)
{
    bool any = false;
    FormatCursor cursor = {.units = format->units, .unit_shift = format->encoding};
    for (uint32_t unit; (unit = format_peek(&cursor));) {
        cursor.position++;
        Conversion conversion;
        if (unit != '%' || !conversion_parse(&cursor, &conversion) ||
            (conversion.letter != 's' && conversion.letter != 'S') ||
            conversion.argument >= count || conversion.precision_argument >= count)
            continue;
        any |= conversion.precision != CONVERSION_NONE;
        int64_t precision = conversion.precision_argument == CONVERSION_NONE
                                ? conversion.precision
                                : (int32_t)values[conversion.precision_argument];
        precision = precision < 0 ? UINT32_MAX : precision;
        if (precision > precisions[conversion.argument])
            precisions[conversion.argument] = precision;
    }
    return any;
}

size_t strings_measure(Strings *strings, const Text *format, uint64_t types, const uint64_t *values)
{
    int count = argument_count(types);
    int64_t precisions[TICKSCOPE_ARGUMENT_LIMIT];
    for (int index = 0; index < count; index++)
        precisions[index] = format ? -1 : (int64_t)UINT32_MAX;
    strings->are_whole = !format || !read_precisions(format, values, count, precisions);
    strings->types = 0;

    size_t words = 0;
    for (int index = 0; index < count; index++) {
        uint64_t type = argument_type(types, index);
        if (type >= TICKSCOPE_TYPE_UTF8 && (!is_string(type) || precisions[index] < 0)) {
            type = TICKSCOPE_TYPE_POINTER;
            strings->are_whole = false;
        }
        strings->types |= type << 4 * index;
        Text *text = &strings->texts[index];
        *text = (Text){0};
        if (is_string(type)) {
            *text = (Text){(const void *)values[index], type - TICKSCOPE_TYPE_UTF8,
                           precisions[index], TITLE_STRING_LIMIT_BYTES};
            /* In a narrow format, the precision of a wide string counts the bytes that it makes. */
            if (format && format->encoding == TICKSCOPE_UTF8 && text->unit_limit < text->size_bytes)
                text->size_bytes = text->unit_limit;
            text_measure(text);
        }
        words += title_string_words(text->size_bytes);
    }
    return words;
}

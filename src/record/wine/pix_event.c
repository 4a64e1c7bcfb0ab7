#include "record/wine/pix_event.h"

#include <glib.h>

#include "protocol/title_format.h"
#include "tickscope.h"

#define REPLACEMENT_CHARACTER 0xfffd

/* What is left of an event. Reading past its end gives zeros. */
typedef struct Rest {
    const uint64_t *word;
    const uint64_t *end;
} Rest;

static uint64_t take_word(Rest *rest)
{
    return rest->word < rest->end ? *rest->word++ : 0;
}

static void put_word(PixLabel *label, uint64_t word)
{
    label->words[label->word_count++] = word;
}

/* Both take at most `size_bytes`, stop at a zero, and say how many bytes they used with it. */
static size_t copy_narrow(const char *from, size_t size_bytes, char *to, size_t *used_bytes)
{
    size_t length = strnlen(from, size_bytes);
    memcpy(to, from, length);
    *used_bytes = length + 1;
    return length;
}

static size_t copy_wide(const char *from, size_t size_bytes, char *to, size_t *used_bytes)
{
    uint16_t units[TITLE_PIX_ROOM_WORDS * sizeof(uint64_t) / 2 + 1];
    memcpy(units, from, size_bytes);
    units[size_bytes / 2] = 0;
    size_t at = 0;
    size_t length = 0;
    while (units[at]) {
        gunichar point = units[at++];
        if (point >> 10 == 0xd800 >> 10 && units[at] >> 10 == 0xdc00 >> 10)
            point = 0x10000 + ((point & 0x3ff) << 10 | (units[at++] & 0x3ff));
        else if (point >> 11 == 0xd800 >> 11)
            point = REPLACEMENT_CHARACTER;
        length += g_unichar_to_utf8(point, to + length);
    }
    *used_bytes = 2 * (at + 1);
    return length;
}

/* Adds a string as title_memory.h has it, with a zero after it, and returns its text. */
static const char *move_text(Rest *rest, bool is_narrow, size_t skip_bytes, size_t chunk_bytes,
                             PixLabel *label)
{
    size_t left_bytes = (rest->end - rest->word) * sizeof *rest->word;
    skip_bytes = MIN(skip_bytes, left_bytes);
    char *text = (char *)&label->words[label->word_count + 1];
    size_t used_bytes;
    size_t length = (is_narrow ? copy_narrow : copy_wide)(
        (const char *)rest->word + skip_bytes, left_bytes - skip_bytes, text, &used_bytes);
    memset(text + length, 0, sizeof(uint64_t));
    label->words[label->word_count] = length + 1;
    label->word_count += title_string_words(length);
    size_t padded_bytes = (skip_bytes + used_bytes + chunk_bytes - 1) / chunk_bytes * chunk_bytes;
    rest->word += MIN(padded_bytes, left_bytes) / sizeof *rest->word;
    return text;
}

/* Returns NULL, and takes and adds nothing, unless the next word opens a string. */
static const char *move_string(Rest *rest, PixLabel *label)
{
    uint64_t word = rest->word < rest->end ? *rest->word : 0;
    size_t chunk_bytes = word >> PIX_STRING_CHUNK_SHIFT & 31;
    if (word & PIX_STRING_ZERO_MASK || (chunk_bytes != 8 && chunk_bytes != 16))
        return NULL;
    rest->word++;
    return move_text(rest, word >> PIX_STRING_NARROW_SHIFT & 1, word >> PIX_STRING_SKIP_SHIFT,
                     chunk_bytes, label);
}

/* The words do not say what an argument is, so its conversion has to. A long has 32 bits. */
static uint64_t type_of_conversion(const Conversion *conversion, const char *letter)
{
    bool is_long = letter[-1] == 'l' && letter[-2] != 'l';
    bool has_64_bits = conversion->integer_bits == 64 && !is_long;
    if (strchr("sS", *letter))
        return TICKSCOPE_TYPE_UTF8;
    if (strchr("feEFgGaA", *letter))
        return TICKSCOPE_TYPE_DOUBLE;
    if (strchr("pn", *letter))
        return TICKSCOPE_TYPE_POINTER;
    if (strchr("dicC", *letter))
        return has_64_bits ? TICKSCOPE_TYPE_INT64 : TICKSCOPE_TYPE_INT32;
    return has_64_bits ? TICKSCOPE_TYPE_UINT64 : TICKSCOPE_TYPE_UINT32;
}

/* Returns how many arguments the format asks for, up to the limit. */
static int read_types(const char *format, uint64_t types[TICKSCOPE_ARGUMENT_LIMIT])
{
    FormatCursor cursor = {.units = format};
    int count = 0;
    for (const char *sign; (sign = strchr(format + cursor.position, '%'));) {
        cursor.position = sign + 1 - format;
        Conversion conversion;
        if (!conversion_parse(&cursor, &conversion) || conversion.letter == '%')
            continue;
        while (count < MIN(cursor.next_argument, TICKSCOPE_ARGUMENT_LIMIT))
            types[count++] = TICKSCOPE_TYPE_INT32; /* as the stars are */
        if (conversion.argument < count)
            types[conversion.argument] =
                type_of_conversion(&conversion, format + cursor.position - 1);
    }
    return count;
}

/* Returns the type that the argument turned out to have. */
static uint64_t move_argument(Rest *rest, uint64_t type, PixLabel *label)
{
    if (type == TICKSCOPE_TYPE_UTF8 && move_string(rest, label))
        return type;
    uint64_t value = take_word(rest);
    put_word(label, type == TICKSCOPE_TYPE_INT32    ? (uint64_t)(int32_t)value
                    : type == TICKSCOPE_TYPE_UINT32 ? (uint32_t)value
                                                    : value);
    return type == TICKSCOPE_TYPE_UTF8 && value ? TICKSCOPE_TYPE_POINTER : type;
}

static uint64_t legacy_metadata(uint64_t first_word)
{
    bool has_context = first_word >> PIX_LEGACY_TYPE_SHIFT & PIX_LEGACY_HAS_CONTEXT;
    return PIX_HAS_COLOR | (has_context ? PIX_HAS_CONTEXT : 0);
}

size_t pix_event_size(const uint64_t *words, size_t room_words)
{
    size_t last = room_words - 1;
    while (last > 0 && !words[last])
        last--;
    return words[0] && words[last] == PIX_END_MARKER ? last : 0;
}

TitleRecordKind pix_event_decode(const uint64_t *words, size_t word_count, PixLabel *label)
{
    PixType type = pix_type_of(words[0]);
    if (type == PIX_END || type == PIX_UNKNOWN)
        return type == PIX_END ? TITLE_END : TITLE_UNWRITTEN;
    bool is_legacy = !(words[0] & PIX_SIZE_MASK);
    uint8_t metadata = is_legacy ? legacy_metadata(words[0]) : words[0] >> PIX_METADATA_SHIFT;
    Rest rest = {words + 1, words + word_count};

    label->word_count = 0;
    put_word(label, 0);
    put_word(label, (metadata & PIX_HAS_COLOR) == PIX_HAS_COLOR ? take_word(&rest) : metadata >> 4);
    uint64_t *site_types = &label->words[label->word_count];
    put_word(label, 0);
    if (metadata & PIX_HAS_CONTEXT)
        take_word(&rest);
    const char *format = is_legacy ? move_string(&rest, label)
                                   : move_text(&rest, metadata & PIX_IS_NARROW, 0, 8, label);
    if (!format)
        put_word(label, 0);
    uint64_t types[TICKSCOPE_ARGUMENT_LIMIT];
    int count = format && rest.word < rest.end ? read_types(format, types) : 0;

    put_word(label, 0);
    for (int index = 0; index < count && rest.word < rest.end; index++)
        *site_types |= move_argument(&rest, types[index], label) << 4 * index;
    return type == PIX_BEGIN ? TITLE_BEGIN : TITLE_MARKER;
}

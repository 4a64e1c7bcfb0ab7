/* The decoder of a Windows program's events. The input is the words of one event. */
#include "record/wine/pix_event.h"
#include "record/events/reader.h"
#include "store/event_names/name.h"
#include "target.h"

static bool run(Input input)
{
    size_t count = MIN(input.size_bytes / sizeof(uint64_t), TITLE_PIX_ROOM_WORDS - 1);
    if (count == 0)
        return false;
    g_autofree uint64_t *words = g_memdup2(input.bytes, count * sizeof *words);
    g_assert_cmpuint(pix_event_size(words, count), <, count);
    g_autofree PixLabel *label = g_new(PixLabel, 1);
    if (pix_event_decode(words, count, label) <= TITLE_END)
        return false;

    TitleReader *reader = title_reader_new(NULL, 0);
    TitleRecord record;
    g_assert_true(title_reader_read_label(reader, label->words, label->word_count, &record));
    g_autoptr(GString) name = g_string_new(NULL);
    SiteRow site = {.format = record.site->format, .argument_types = record.site->argument_types};
    name_format(name, &site, record.first_argument, record.more_arguments);
    title_reader_free(reader);
    return true;
}

static void add_seeds(GPtrArray *seeds)
{
    static const struct {
        uint64_t head, color, context;
        char format[24];
        uint64_t numbers[3], string;
        uint16_t text[8];
    } current = {0xf308c, 1, 2, "%ld %f %.*s", {3, 4, 5}, UINT64_C(8) << 55, u"wide 😀"};
    static const struct {
        uint64_t head, color, string;
        uint16_t format[8];
        uint64_t argument;
        char text[8];
        uint64_t null, marker;
    } legacy = {0x101c00, 1,      UINT64_C(16) << 55, u"%s %s", UINT64_C(17) << 54, "narrow",
                0,        0xfff80};
    g_ptr_array_add(seeds, g_bytes_new(&current, sizeof current));
    g_ptr_array_add(seeds, g_bytes_new(&legacy, sizeof legacy));

    /* The most UTF-8 that an event can come to. */
    uint64_t longest[TITLE_PIX_ROOM_WORDS];
    memset(longest, 0x4e, sizeof longest);
    longest[0] = 0x81;
    g_ptr_array_add(seeds, g_bytes_new(longest, sizeof longest));
}

const FuzzTarget pix_event_target = {"pix_event", add_seeds, run, 10000};

/* The decoder of a title's shared memory. The input is a block's header and its last words, which
 * end at a guard page; and it is read once more as a label of the Vulkan layer. */
#include <sys/mman.h>

#include "record/events/reader.h"
#include "store/event_names/name.h"
#include "target.h"
#include "tickscope.h"

#define MEMORY_BYTES (1 << 20)
#define GUARD_BYTES 65536
#define LAST_BLOCK (MEMORY_BYTES / TITLE_BLOCK_BYTES - 1)

static void name_record(const TitleRecord *record)
{
    g_autoptr(GString) name = g_string_new(NULL);
    SiteRow site = {.format = record->site->format, .argument_types = record->site->argument_types};
    name_format(name, &site, record->first_argument, record->more_arguments);
}

static bool read_stream(TitleStream *stream)
{
    TitleLimit limit = {.ticks = 1000, .now_ns = 1, .is_final = true};
    TitleRecord record;
    bool has_event = false;
    for (int count = 0; title_stream_read_simple(stream, limit.ticks, &record) ||
                        title_stream_read(stream, &limit, &record) == TITLE_READ;
         count++) {
        g_assert_cmpint(count, <, 2 * TITLE_BLOCK_WORDS);
        if (record.kind == TITLE_BEGIN || record.kind == TITLE_MARKER) {
            name_record(&record);
            has_event = true;
        }
        if (record.kind == TITLE_GPU)
            g_free(g_memdup2(record.words, record.word_count * sizeof *record.words));
    }
    return has_event;
}

static void lay_out(TitleHeader *header, Input input)
{
    TitleBlock *block = title_block(header, LAST_BLOCK);
    block->next = input_take(&input, 4);
    block->used_words = TITLE_BLOCK_WORDS - input_take(&input, 4);
    uint64_t *word =
        mempcpy(block->words, (uint64_t[]){title_head(TITLE_THREAD, 0, 1), 7, 2, 't'}, 32);
    size_t word_count = MIN(input.size_bytes / sizeof *word, TITLE_MESSAGE_LIMIT_WORDS);
    while (word < block->words + TITLE_BLOCK_WORDS - word_count)
        *word++ = title_head(TITLE_END, 0, 1);
    input_fill(&input, word, word_count * sizeof *word);
    header->used[0] = header->started[0] = UINT64_C(1) << LAST_BLOCK;
    header->started_count = 1;
}

static bool run(Input input)
{
    void *memory =
        mmap(NULL, MEMORY_BYTES + GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    g_assert_cmpint(mprotect(memory, MEMORY_BYTES, PROT_READ | PROT_WRITE), ==, 0);
    TitleReader *reader = title_reader_new(memory, MEMORY_BYTES);
    lay_out(memory, input);
    GPtrArray *streams = g_ptr_array_new_with_free_func((GDestroyNotify)title_stream_free);
    title_reader_take_streams(reader, streams);
    bool has_event = read_stream(streams->pdata[0]);
    g_ptr_array_unref(streams);

    input_take(&input, sizeof(uint64_t));
    g_autofree uint64_t *words = g_memdup2(input.bytes, input.size_bytes);
    TitleRecord record;
    if (words && title_reader_read_label(reader, words, input.size_bytes / sizeof *words, &record))
        name_record(&record);
    title_reader_free(reader);
    munmap(memory, MEMORY_BYTES + GUARD_BYTES);
    return has_event;
}

static void add_seeds(GPtrArray *seeds)
{
    const uint64_t seed[] = {TITLE_NEXT_EXITED,
                             title_head(TITLE_SITE, 0, 2),
                             9,
                             TICKSCOPE_TYPE_UTF8,
                             3,
                             '%' | 's' << 8,
                             title_head(TITLE_BEGIN, 0, 3),
                             3,
                             'h' | 'i' << 8,
                             title_head(TITLE_SITE, 1, 4),
                             9,
                             TICKSCOPE_TYPE_INT32,
                             3,
                             '%' | 'd' << 8,
                             title_head(TITLE_MARKER, 1, 5),
                             42,
                             title_head(TITLE_COUNTER, 1, 6),
                             42,
                             title_head(TITLE_NAME, 0, 7),
                             2,
                             'n',
                             title_head(TITLE_GAP, 0, 8),
                             7,
                             3,
                             1,
                             1,
                             title_head(TITLE_GPU, 3, 9),
                             1,
                             2,
                             title_head(TITLE_PENDING, 2, 0),
                             0,
                             title_head(TITLE_END, 0, 10)};
    for (size_t count = 9; count <= G_N_ELEMENTS(seed); count++)
        g_ptr_array_add(seeds, g_bytes_new(seed, count * sizeof *seed));

    /* A settled PIX event, and one whose record is open. */
    const uint64_t pix[4 + TITLE_PIX_ROOM_WORDS] = {
        TITLE_NEXT_EXITED, title_head(TITLE_PIX, 3, 2), 0x2082, 'a', title_head(TITLE_PIX, 0, 3), 1,
        PIX_END_MARKER};
    g_ptr_array_add(seeds, g_bytes_new(pix, sizeof pix));
}

const FuzzTarget title_memory_target = {"title_memory", add_seeds, run, 2000};

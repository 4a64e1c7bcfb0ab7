/* The decoder of a title's memory, on records laid out by hand and on noise; and the clock. */
#include "support/unit.h"

#include <sys/mman.h>

#include "base/duration.h"
#include "record/events/clock.h"
#include "record/events/reader.h"
#include "tickscope.h"

#define MEMORY_BYTES (1 << 20)
#define GUARD_BYTES 65536
#define FIRST_BLOCK 2
#define HIGH_TICKS (UINT64_C(5) << 48) /* the bits that a head has no room for */

typedef struct Bench {
    TitleHeader *header;
    TitleReader *reader;
    GPtrArray *streams;
    uint64_t *cursor;
    TitleLimit limit;
    TitleRecord record;
} Bench;

#define PUT(bench, ...) put(bench, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

static uint64_t *put(Bench *bench, const uint64_t *words, size_t size_bytes)
{
    uint64_t *record = memcpy(bench->cursor, words, size_bytes);
    bench->cursor += size_bytes / sizeof *words;
    return record;
}

/* Starts thread 77, which defines site 1 as "%d" and site 2 as "%s!". */
static void open_bench(Bench *bench)
{
    char *memory =
        mmap(NULL, MEMORY_BYTES + GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(mprotect(memory, MEMORY_BYTES, PROT_READ | PROT_WRITE), 0);
    *bench = (Bench){.header = (TitleHeader *)memory,
                     .reader = title_reader_new(memory, MEMORY_BYTES),
                     .streams = g_ptr_array_new_with_free_func((GDestroyNotify)title_stream_free),
                     .limit = {.ticks = HIGH_TICKS + 1000, .now_ns = 1}};
    bench->cursor = title_block(bench->header, FIRST_BLOCK)->words;
    PUT(bench, title_head(TITLE_THREAD, 0, 1), 77, 2, 't');
    PUT(bench, title_head(TITLE_SITE, 1, 2), 9, TICKSCOPE_TYPE_INT32, 3, '%' | 'd' << 8);
    PUT(bench, title_head(TITLE_SITE, 2, 2), 9, TICKSCOPE_TYPE_UTF8, 4, '%' | 's' << 8 | '!' << 16);
    bench->header->used[0] = 15;
    bench->header->started[0] = 1 << FIRST_BLOCK;
    bench->header->started_count = 1;
    title_reader_take_streams(bench->reader, bench->streams);
    assert_int_equal(bench->streams->len, 1);
}

static void close_bench(Bench *bench)
{
    g_ptr_array_unref(bench->streams);
    title_reader_free(bench->reader);
    munmap(bench->header, MEMORY_BYTES + GUARD_BYTES);
}

static void seal(Bench *bench, uint32_t index, uint32_t next)
{
    TitleBlock *block = title_block(bench->header, index);
    block->used_words = bench->cursor - block->words;
    block->next = next;
    bench->cursor = title_block(bench->header, next)->words;
}

static TitleStatus next(Bench *bench)
{
    if (title_stream_read_simple(bench->streams->pdata[0], bench->limit.ticks, &bench->record))
        return TITLE_READ;
    return title_stream_read(bench->streams->pdata[0], &bench->limit, &bench->record);
}

static void expect_record(Bench *bench, TitleRecordKind kind)
{
    assert_int_equal(next(bench), TITLE_READ);
    assert_int_equal(bench->record.kind, kind);
}

static void records_are_read_up_to_the_limit_and_blocks_are_freed(void **state)
{
    (void)state;
    Bench bench;
    open_bench(&bench);
    PUT(&bench, title_head(TITLE_BEGIN, 1, -5), -3);
    seal(&bench, FIRST_BLOCK, 3);
    PUT(&bench, title_head(TITLE_MARKER, 2, 1000), 3, 'h' | 'i' << 8);
    PUT(&bench, title_head(TITLE_END, 0, 1001));

    expect_record(&bench, TITLE_THREAD);
    assert_int_equal(bench.record.first_argument, 77);
    assert_string_equal(bench.record.name, "t");
    expect_record(&bench, TITLE_BEGIN);
    assert_int_equal(bench.record.ticks, HIGH_TICKS - 5);
    assert_int_equal(bench.record.first_argument, -3);
    assert_string_equal(bench.record.site->format, "%d");
    expect_record(&bench, TITLE_MARKER);
    assert_memory_equal(bench.record.more_arguments, "\3\0\3hi", 5);
    assert_int_equal(bench.header->used[0], 11);
    assert_memory_equal(title_block(bench.header, FIRST_BLOCK), title_block(bench.header, 9),
                        TITLE_BLOCK_BYTES);

    assert_int_equal(next(&bench), TITLE_WAITING);
    bench.limit.ticks++;
    expect_record(&bench, TITLE_END);
    assert_int_equal(next(&bench), TITLE_WAITING);
    seal(&bench, 3, TITLE_NEXT_EXITED);
    assert_int_equal(next(&bench), TITLE_EXITED);
    assert_int_equal(bench.header->used[0], 3);
    close_bench(&bench);
}

static void an_interrupted_record_is_awaited(void **state)
{
    (void)state;
    Bench bench;
    open_bench(&bench);
    uint64_t *interrupted = PUT(&bench, title_head(TITLE_PENDING, 2, 0), 42);
    PUT(&bench, title_head(TITLE_END, 0, 20));
    seal(&bench, FIRST_BLOCK, 3);
    expect_record(&bench, TITLE_THREAD);
    assert_int_equal(next(&bench), TITLE_WAITING);
    *interrupted = title_head(TITLE_BEGIN, 1, 10);
    expect_record(&bench, TITLE_BEGIN);
    assert_int_equal(bench.record.first_argument, 42);
    expect_record(&bench, TITLE_END);
    close_bench(&bench);
}

static void an_abandoned_record_is_counted_and_its_block_is_kept(void **state)
{
    (void)state;
    for (int got_its_size = 0; got_its_size < 2; got_its_size++) {
        Bench bench;
        open_bench(&bench);
        PUT(&bench, got_its_size ? title_head(TITLE_PENDING, 2, 0) : 0, got_its_size * TITLE_END);
        PUT(&bench, title_head(TITLE_MARKER, 1, 20), 8);
        seal(&bench, FIRST_BLOCK, 3);
        PUT(&bench, title_head(TITLE_END, 0, 30));
        PUT(&bench, title_head(TITLE_PENDING, 2, 0), TITLE_END);
        expect_record(&bench, TITLE_THREAD);
        assert_int_equal(next(&bench), TITLE_WAITING);
        bench.limit.now_ns += 10 * SECOND_NS;
        expect_record(&bench, TITLE_GAP);
        assert_int_equal(bench.record.gap.lost_count, 1);
        expect_record(&bench, TITLE_MARKER);
        expect_record(&bench, TITLE_END);
        assert_int_equal(bench.header->used[0], 15);
        bench.limit.is_final = true; /* the last call never returned, so nothing is missing */
        assert_int_equal(next(&bench), TITLE_WAITING);
        close_bench(&bench);
    }
}

static uint64_t plausible_noise(GRand *random)
{
    uint64_t small = g_rand_int_range(random, 0, 4);
    switch (g_rand_int_range(random, 0, 40)) {
    case 0:
        return (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    case 1:
        return g_rand_int_range(random, 0, 3000);
    case 2:
        return title_head(g_rand_int_range(random, 0, 16), small, 5);
    case 3:
        return 0;
    default:
        return title_head(g_rand_int_range(random, TITLE_END, TITLE_SITE), 1 + small / 3, 0);
    }
}

/* The last block ends at a guard page, and the sanitizers watch the rest. */
static void noise_is_read_within_bounds(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    uint32_t last_block = MEMORY_BYTES / TITLE_BLOCK_BYTES - 1;
    int endings[TITLE_DAMAGED + 1] = {0};
    for (int round = 0; round < 5000; round++) {
        Bench bench;
        open_bench(&bench);
        seal(&bench, FIRST_BLOCK, last_block);
        TitleBlock *block = title_block(bench.header, last_block);
        for (int index = 0; index < TITLE_BLOCK_WORDS; index++)
            block->words[index] = index < TITLE_BLOCK_WORDS - round % 40
                                      ? title_head(TITLE_END, 0, 0)
                                      : plausible_noise(random);
        block->used_words = TITLE_BLOCK_WORDS - g_rand_int_range(random, -1, 8);
        block->next = g_rand_int_range(random, 0, round % 2 ? 4 : (int)last_block + 9);
        bench.limit.is_final = round % 3;

        TitleStatus status;
        for (int count = 0; (status = next(&bench)) == TITLE_READ; count++)
            assert_true(count < 3 * TITLE_BLOCK_WORDS);
        endings[status]++;
        close_bench(&bench);
    }
    assert_true(endings[TITLE_WAITING] && endings[TITLE_EXITED] && endings[TITLE_DAMAGED]);
}

/* A 3 GHz counter, against a clock whose slew changes every second by up to 500 ppm. */
static void ticks_follow_a_slewed_clock(void **state)
{
    (void)state;
    enum {
        PAIR_COUNT = 20000,
        STEP_TICKS = 30000000
    };
    g_autoptr(TitleClock) clock = title_clock_new();
    g_autofree int64_t *times_ns = g_new0(int64_t, PAIR_COUNT);
    for (int64_t index = 1; index < PAIR_COUNT; index++) {
        times_ns[index] = times_ns[index - 1] + 10 * MILLISECOND_NS + (index / 100 % 11 - 5) * 1000;
        title_clock_add_pair(clock, index * STEP_TICKS, times_ns[index]);
    }
    ClockSegment segment = {0};
    for (int64_t index = 1; index + 1 < PAIR_COUNT; index++) {
        int64_t expected_ns = (times_ns[index] + times_ns[index + 1]) / 2;
        uint64_t ticks = index * STEP_TICKS + STEP_TICKS / 2;
        /* Old pairs are thinned out; a recorder is never that far behind. */
        int64_t slack_ns = index > PAIR_COUNT - 2000 ? 1 : 20 * MILLISECOND_NS;
        assert_true(ABS(title_clock_ns(clock, &segment, ticks) - expected_ns) <= slack_ns);
        assert_true(ABS((int64_t)(title_clock_ticks(clock, expected_ns) - ticks)) <= 3 * slack_ns);
    }
    assert_int_equal(title_clock_ns(clock, &segment, 0), times_ns[1]);
    assert_int_equal(title_clock_ns(clock, &segment, UINT64_MAX), times_ns[PAIR_COUNT - 1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_are_read_up_to_the_limit_and_blocks_are_freed),
        cmocka_unit_test(an_interrupted_record_is_awaited),
        cmocka_unit_test(an_abandoned_record_is_counted_and_its_block_is_kept),
        cmocka_unit_test(noise_is_read_within_bounds),
        cmocka_unit_test(ticks_follow_a_slewed_clock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

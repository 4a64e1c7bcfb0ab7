/* The store against a plain array of the same random events. */
#include "support/unit.h"

#include <fcntl.h>
#include <unistd.h>

#include "store/read/catalog.h"
#include "store/read/scan.h"
#include "store/write/event_lane.h"
#include "store/write/trim.h"

#define LANE_COUNT 70
#define STEP_COUNT 700000
#define DEEPEST 6
#define ORIGIN_NS INT64_C(5000000000000)

typedef struct Fixture {
    char *path;
    Capture *capture;
    GArray *events; /* of EventRow; an event's id is its index plus one */
    int64_t end_ns;
} Fixture;

static Writer *new_writer(const char *path)
{
    return writer_new(open(path, O_RDWR | O_CLOEXEC));
}

static Capture *open_capture(const char *path)
{
    Capture *capture = capture_open(path, NULL);
    assert_non_null(capture);
    return capture;
}

typedef struct ModelLane {
    EventLane *lane;
    size_t open[DEEPEST];
    int depth;
} ModelLane;

static void end_in_model(GArray *events, ModelLane *model, int64_t now_ns, bool truncated)
{
    EventRow *event = &g_array_index(events, EventRow, model->open[--model->depth]);
    event->span.duration_ns = now_ns - event->span.start_ns;
    event->truncated = truncated;
    if (model->depth > 0)
        g_array_index(events, EventRow, model->open[model->depth - 1]).children_ns +=
            event->span.duration_ns;
}

/* Lane 1 is busy, lane 2 has bursts, and the others are quiet, with long events. */
static int write_random_events(void **state)
{
    Fixture *fixture = *state = g_new0(Fixture, 1);
    fixture->path = scratch_path();
    fixture->events = g_array_new(FALSE, FALSE, sizeof(EventRow));
    g_autoptr(Writer) writer = new_writer(fixture->path);
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    ModelLane lanes[LANE_COUNT + 1] = {0};
    for (int lane = 1; lane <= LANE_COUNT; lane++)
        lanes[lane].lane = event_lane_new(writer, lane);

    int64_t now_ns = ORIGIN_NS;
    for (int step = 0; step < STEP_COUNT; step++) {
        int roll = g_rand_int_range(random, 0, 100);
        int lane = roll < 2 ? g_rand_int_range(random, 2, LANE_COUNT + 1)
                            : 1 + (roll < 30 && step / 50000 % 2);
        ModelLane *model = &lanes[lane];
        now_ns += g_rand_int_range(random, 0, 400);
        if (model->depth == 0 || (model->depth < DEEPEST && g_rand_boolean(random))) {
            EventRow event = {{lane, now_ns, 0},
                              fixture->events->len + 1,
                              model->depth,
                              .site_id = 1 + step % 3,
                              .first_argument = step};
            assert_true(event_lane_begin(model->lane, now_ns, 0, event.site_id, step, NULL));
            model->open[model->depth++] = fixture->events->len;
            g_array_append_val(fixture->events, event);
        } else {
            assert_true(event_lane_end(model->lane, now_ns, 0, false));
            end_in_model(fixture->events, model, now_ns, false);
        }
        if (step % 8000 == 0 && step > STEP_COUNT / 3)
            assert_true(writer_checkpoint(writer, NULL));
    }
    for (int lane = 1; lane <= LANE_COUNT; lane++) {
        event_lane_finish(lanes[lane].lane, now_ns, 0);
        while (lanes[lane].depth > 0)
            end_in_model(fixture->events, &lanes[lane], now_ns, true);
    }
    assert_true(writer_close(writer, NULL));
    fixture->end_ns = now_ns;
    fixture->capture = open_capture(fixture->path);
    return 0;
}

static int free_fixture(void **state)
{
    Fixture *fixture = *state;
    capture_free(fixture->capture);
    g_array_unref(fixture->events);
    g_free(fixture->path);
    g_free(fixture);
    return 0;
}

static const int64_t some_lanes[] = {1, 2, 33, 70};

static Selection nth_selection(const Fixture *fixture, int n)
{
    int64_t length_ns = fixture->end_ns - ORIGIN_NS;
    Selection selection = selection_of_all(STREAM_EVENTS);
    if (n > 0) {
        selection.from_ns = ORIGIN_NS + length_ns * n / 13;
        selection.to_ns = selection.from_ns + (length_ns >> (3 * n - 3));
        selection.lanes = n % 2 ? some_lanes + n % 3 : NULL;
        selection.lane_count = n % 2 ? G_N_ELEMENTS(some_lanes) - n % 3 : 0;
    }
    return selection;
}

static bool is_selected(const Selection *selection, const Span *span)
{
    bool in_lane = !selection->lanes;
    for (size_t i = 0; selection->lanes && i < selection->lane_count; i++)
        in_lane |= selection->lanes[i] == span->lane;
    return in_lane && span->start_ns <= selection->to_ns && span_end_ns(span) >= selection->from_ns;
}

static void scans_give_the_rows_that_touch_a_range_in_order(void **state)
{
    Fixture *fixture = *state;
    assert_null(capture_damage(fixture->capture));
    assert_int_equal(capture_row_count(fixture->capture, STREAM_EVENTS), fixture->events->len);
    for (int n = 0; n < 12; n++) {
        Selection selection = nth_selection(fixture, n);
        g_autoptr(Scan) scan = scan_new(fixture->capture, &selection);
        for (size_t i = 0; i < fixture->events->len; i++) {
            const EventRow *expected = &g_array_index(fixture->events, EventRow, i);
            if (!is_selected(&selection, &expected->span))
                continue;
            const EventRow *row = scan_next(scan);
            assert_true(row && memcmp(row, expected, sizeof *row) == 0);
        }
        assert_null(scan_next(scan));
    }
}

static void an_event_is_found_by_its_id(void **state)
{
    Fixture *fixture = *state;
    for (size_t i = 0; i < fixture->events->len; i += 997) {
        Selection selection = selection_of_all(STREAM_EVENTS);
        selection.id = i + 1;
        g_autoptr(Scan) scan = scan_new(fixture->capture, &selection);
        assert_memory_equal(scan_next(scan), &g_array_index(fixture->events, EventRow, i),
                            sizeof(EventRow));
        assert_null(scan_next(scan));
    }
}

typedef struct Sums {
    int64_t visits;
    int64_t count;
    int64_t duration_ns;
    int64_t longest_ns;
    int64_t resolution_ns;
} Sums;

static Sums sum_model(const Fixture *fixture, const Selection *selection)
{
    Sums sums = {0};
    for (size_t i = 0; i < fixture->events->len; i++) {
        const Span *span = &g_array_index(fixture->events, EventRow, i).span;
        if (is_selected(selection, span)) {
            sums.count++;
            sums.duration_ns += span->duration_ns;
            sums.longest_ns = MAX(sums.longest_ns, span->duration_ns);
        }
    }
    return sums;
}

static bool add_summary(const Summary *summary, const void *longest, void *context)
{
    Sums *sums = context;
    sums->visits++;
    sums->count += summary->count;
    sums->duration_ns += summary->busy_ns;
    sums->longest_ns = MAX(sums->longest_ns, ((const Span *)longest)->duration_ns);
    assert_true(summary->count == 1 || summary->span.duration_ns <= 2 * sums->resolution_ns);
    return true;
}

static void summaries_cover_each_row_once_with_little_work(void **state)
{
    Fixture *fixture = *state;
    Selection all = selection_of_all(STREAM_EVENTS);
    Sums expected = sum_model(fixture, &all);
    for (int64_t resolution_ns = 1; resolution_ns < 1 << 30; resolution_ns *= 9) {
        Sums sums = {.resolution_ns = resolution_ns};
        scan_summaries(fixture->capture, &all, resolution_ns, add_summary, &sums);
        assert_int_equal(sums.count, expected.count);
        assert_int_equal(sums.duration_ns, expected.duration_ns);
        assert_int_equal(sums.longest_ns, expected.longest_ns);
        assert_true(resolution_ns < 1000000 || sums.visits < expected.count / 8);
    }
}

static bool add_total(const EventTotal *total, void *context)
{
    Sums *sums = context;
    sums->visits++;
    sums->count += total->count;
    sums->duration_ns += total->duration_ns;
    sums->longest_ns = MAX(sums->longest_ns, total->longest.span.duration_ns);
    assert_true(total->longest.span.duration_ns * 4 <= total->shortest_ns * 5);
    return true;
}

static void totals_are_exact_for_any_range(void **state)
{
    Fixture *fixture = *state;
    for (int n = 0; n < 6; n++) {
        Selection selection = nth_selection(fixture, n);
        Sums expected = sum_model(fixture, &selection);
        Sums sums = {0};
        scan_event_totals(fixture->capture, &selection, add_total, &sums);
        assert_int_equal(sums.count, expected.count);
        assert_int_equal(sums.duration_ns, expected.duration_ns);
        assert_int_equal(sums.longest_ns, expected.longest_ns);
        assert_true(n > 0 || sums.visits < expected.count / 8);
    }
}

/* Returns how many events the bytes still give, and checks that none of them is wrong. */
static size_t count_true_events(const Fixture *fixture, const char *bytes, size_t size_bytes)
{
    g_autofree char *path = scratch_path();
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    assert_int_equal(write(fd, bytes, size_bytes), size_bytes);
    g_autoptr(Capture) capture = open_capture(path);
    Selection all = selection_of_all(STREAM_EVENTS);
    g_autoptr(Scan) scan = scan_new(capture, &all);
    size_t count = 0;
    for (const EventRow *row; (row = scan_next(scan)); count++) {
        const EventRow *expected = &g_array_index(fixture->events, EventRow, row->id - 1);
        assert_true(row->truncated || memcmp(row, expected, sizeof *row) == 0);
    }
    assert_true(count == fixture->events->len || capture_damage(capture));
    close(fd);
    return count;
}

static void a_cut_or_damaged_file_gives_what_is_left(void **state)
{
    Fixture *fixture = *state;
    g_autofree char *bytes = NULL;
    size_t size_bytes;
    assert_true(g_file_get_contents(fixture->path, &bytes, &size_bytes, NULL));
    size_t total = fixture->events->len;
    assert_int_equal(count_true_events(fixture, bytes, size_bytes - 1), total);
    assert_in_range(count_true_events(fixture, bytes, size_bytes / 2), total / 3, total * 2 / 3);
    assert_int_equal(count_true_events(fixture, bytes, 40), 0);

    bytes[20] ^= 1;
    for (size_t at = 5000; at < size_bytes; at += size_bytes / 3)
        bytes[at] ^= 16;
    assert_in_range(count_true_events(fixture, bytes, size_bytes), total / 2, total - 1);
    assert_in_range(count_true_events(fixture, bytes, size_bytes - 1), total / 2, total - 1);
}

static void a_trimmed_capture_has_just_its_stretch(void **state)
{
    Fixture *fixture = *state;
    Selection stretch = nth_selection(fixture, 2);
    g_autofree char *path = scratch_path();
    assert_true(capture_trim(fixture->capture, stretch.from_ns, stretch.to_ns,
                             open(path, O_WRONLY | O_CLOEXEC), NULL));
    g_autoptr(Capture) capture = open_capture(path);
    assert_int_equal(capture_start_ns(capture), stretch.from_ns);
    assert_int_equal(capture_end_ns(capture), stretch.to_ns);

    Selection all = selection_of_all(STREAM_EVENTS);
    g_autoptr(Scan) scan = scan_new(capture, &all);
    for (size_t i = 0; i < fixture->events->len; i++) {
        const Span *span = &g_array_index(fixture->events, EventRow, i).span;
        int64_t inside_ns =
            MIN(span_end_ns(span), stretch.to_ns) - MAX(span->start_ns, stretch.from_ns);
        if (inside_ns < 0 || (inside_ns == 0 && span->duration_ns > 0))
            continue;
        const EventRow *row = scan_next(scan);
        assert_true(row->id == (int64_t)i + 1 && row->span.duration_ns == inside_ns);
        assert_int_equal(row->truncated, inside_ns < span->duration_ns);
    }
    assert_null(scan_next(scan));
}

static void spans_that_were_open_survive_the_writers_death(void **state)
{
    (void)state;
    g_autofree char *path = scratch_path();
    g_autoptr(Writer) writer = new_writer(path);
    EventLane *lane = event_lane_new(writer, 1);
    event_lane_begin(lane, 100, 0, 1, 0, (const Blob *)"\2\0hi");
    event_lane_begin(lane, 200, 0, 2, 0, NULL);
    assert_true(writer_checkpoint(writer, NULL));
    event_lane_end(lane, 900, 300, false);
    assert_true(writer_checkpoint(writer, NULL));

    g_autoptr(Capture) capture = open_capture(path);
    assert_non_null(strstr(capture_damage(capture), "unfinished"));
    Selection all = selection_of_all(STREAM_EVENTS);
    g_autoptr(Scan) scan = scan_new(capture, &all);
    const EventRow *outer = scan_next(scan);
    assert_true(outer->truncated && outer->span.duration_ns == 800);
    assert_memory_equal(outer->more_arguments, "\2\0hi", 4);
    const EventRow *inner = scan_next(scan);
    assert_true(!inner->truncated && inner->span.duration_ns == 700 && inner->stall_ns == 300);
    assert_null(scan_next(scan));
    event_lane_finish(lane, 1000, 0);
}

#define FRAME_NS 100
#define FRAME_COUNT 15
#define CHECKPOINT_FRAMES 5

/* Frames follow each other, and each checkpoint falls in the middle of one. Returns the bytes. */
static char *write_even_frames(size_t *size_bytes)
{
    g_autofree char *path = scratch_path();
    g_autoptr(Writer) writer = new_writer(path);
    writer_add_metadata(writer, "start", "0");
    EventLane *lane = event_lane_new(writer, 1);
    for (int64_t frame = 0; frame < FRAME_COUNT; frame++) {
        int64_t start_ns = frame * FRAME_NS;
        event_lane_begin(lane, start_ns, 0, 1, 0, NULL);
        writer_add(writer, STREAM_MARKERS, &(MarkerRow){.span = {1, start_ns, 0}});
        if (frame % CHECKPOINT_FRAMES == CHECKPOINT_FRAMES - 1)
            assert_true(writer_checkpoint_until(writer, start_ns + FRAME_NS / 2, NULL));
        event_lane_end(lane, start_ns + FRAME_NS, 0, false);
    }
    event_lane_finish(lane, 0, 0);
    char *bytes;
    assert_true(g_file_get_contents(path, &bytes, size_bytes, NULL));
    return bytes;
}

/* The start of the loss at its end, or else its end. */
static int64_t whole_until_ns(Capture *capture)
{
    Selection all = selection_of_all(STREAM_LOSSES);
    g_autoptr(Scan) scan = scan_new(capture, &all);
    const Span *loss = scan_next(scan);
    assert_true(!loss || span_end_ns(loss) == capture_end_ns(capture));
    return loss ? loss->start_ns : capture_end_ns(capture);
}

static void a_cut_stretches_no_span_and_what_is_missing_is_a_loss(void **state)
{
    (void)state;
    size_t size_bytes;
    g_autofree char *bytes = write_even_frames(&size_bytes);
    g_autofree char *path = scratch_path();
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    assert_int_equal(write(fd, bytes, size_bytes), size_bytes);
    for (size_t cut = size_bytes; cut > 16; cut--) {
        assert_int_equal(ftruncate(fd, (off_t)cut), 0);
        g_autoptr(Capture) capture = open_capture(path);
        int64_t until_ns = whole_until_ns(capture);
        assert_true(cut < size_bytes || until_ns == FRAME_COUNT * FRAME_NS - FRAME_NS / 2);
        int64_t covered_ns = 0;
        Selection all = selection_of_all(STREAM_EVENTS);
        g_autoptr(Scan) scan = scan_new(capture, &all);
        for (const EventRow *row; (row = scan_next(scan));) {
            assert_int_equal(row->span.duration_ns, row->truncated ? FRAME_NS / 2 : FRAME_NS);
            covered_ns += CLAMP(until_ns - row->span.start_ns, 0, row->span.duration_ns);
        }
        assert_int_equal(covered_ns, until_ns);
    }
    close(fd);
}

static void later_dictionary_rows_replace_earlier_ones(void **state)
{
    (void)state;
    g_autofree char *path = scratch_path();
    g_autoptr(Writer) writer = new_writer(path);
    for (int i = 1; i <= 70000; i++) {
        g_autofree char *text = g_strdup_printf("name %d", i);
        writer_add(writer, STREAM_SITES,
                   &(SiteRow){writer_new_id(writer, STREAM_SITES), .format = text});
        if (i <= 3)
            writer_add(writer, STREAM_FILES, &(FileRow){writer_new_id(writer, STREAM_FILES), text});
    }
    assert_true(writer_close(writer, NULL));
    g_autoptr(Writer) extension = writer_extend(path, NULL);
    assert_int_equal(writer_new_id(extension, STREAM_FILES), 4);
    writer_add(extension, STREAM_FILES, &(FileRow){2, "new"});
    assert_true(writer_close(extension, NULL));

    g_autoptr(Capture) capture = open_capture(path);
    assert_null(capture_damage(capture));
    assert_string_equal(capture_file(capture, 1)->path, "name 1");
    assert_string_equal(capture_file(capture, 2)->path, "new");
    assert_string_equal(capture_file(capture, 9)->path, "");
    assert_string_equal(capture_site(capture, 69999)->format, "name 69999");
    assert_string_equal(capture_site(capture, 5)->argument_types, "");
    assert_null(capture_find(capture, STREAM_SITES, 70001));
}

static void count_observed_events(const WrittenChunk *chunk, void *count)
{
    if (chunk->kind == STREAM_EVENTS && !chunk->is_unfinished)
        *(size_t *)count += chunk->row_count;
}

/* Gives a lane one run of random steps, the way that the recorder does. */
static void take_random_run(Fixture *fixture, ModelLane *model, GRand *random)
{
    EventStep steps[300];
    size_t count = g_rand_int_range(random, 1, G_N_ELEMENTS(steps));
    for (size_t i = 0; i < count; i++) {
        int64_t now_ns = fixture->end_ns += g_rand_int_range(random, 0, 400);
        steps[i] = (EventStep){.time_ns = now_ns};
        if (model->depth == DEEPEST || (model->depth > 0 && g_rand_boolean(random))) {
            end_in_model(fixture->events, model, now_ns, false);
            continue;
        }
        steps[i] = (EventStep){now_ns, g_rand_int_range(random, 1, 4), (int64_t)i};
        EventRow event = {{1, now_ns, 0},
                          fixture->events->len + 1,
                          model->depth,
                          steps[i].site_id,
                          .first_argument = steps[i].first_argument};
        model->open[model->depth++] = fixture->events->len;
        g_array_append_val(fixture->events, event);
    }
    for (size_t i = 0; i < count; i++) {
        i += event_lane_take_steps(model->lane, steps + i, count - i, 0);
        if (i < count && steps[i].site_id)
            assert_true(event_lane_begin(model->lane, steps[i].time_ns, 0, steps[i].site_id,
                                         steps[i].first_argument, NULL));
        else if (i < count)
            assert_true(event_lane_end(model->lane, steps[i].time_ns, 0, false));
    }
}

static void runs_of_steps_are_stored_whole_at_any_pace(void **state)
{
    (void)state;
    Fixture *fixture = g_new(Fixture, 1);
    *fixture = (Fixture){.path = scratch_path(),
                         .events = g_array_new(FALSE, FALSE, sizeof(EventRow)),
                         .end_ns = ORIGIN_NS};
    g_autoptr(Writer) writer = new_writer(fixture->path);
    g_autoptr(GRand) random = g_rand_new_with_seed(11);
    size_t observed_count = 0;
    writer_observe(writer, count_observed_events, &observed_count);
    ModelLane model = {.lane = event_lane_new(writer, 1)};
    for (int run = 0; run < 8000; run++) {
        writer_share_work(writer, run % 2000 < 1500);
        writer_hurry(writer, run % 1700 > 1000);
        take_random_run(fixture, &model, random);
        if (run % 2900 == 0) {
            assert_true(writer_checkpoint(writer, NULL));
            assert_int_equal(observed_count, fixture->events->len - model.depth);
        }
    }
    event_lane_finish(model.lane, fixture->end_ns, 0);
    while (model.depth > 0)
        end_in_model(fixture->events, &model, fixture->end_ns, true);
    assert_true(writer_close(writer, NULL));
    assert_int_equal(observed_count, fixture->events->len);

    fixture->capture = open_capture(fixture->path);
    Selection all = selection_of_all(STREAM_EVENTS);
    Scan *scan = scan_new(fixture->capture, &all);
    for (guint i = 0; i < fixture->events->len; i++)
        assert_memory_equal(scan_next(scan), &g_array_index(fixture->events, EventRow, i),
                            sizeof(EventRow));
    assert_null(scan_next(scan));
    scan_free(scan);

    Sums expected = sum_model(fixture, &all);
    Sums totals = {0};
    scan_event_totals(fixture->capture, &all, add_total, &totals);
    assert_int_equal(totals.count, expected.count);
    assert_int_equal(totals.duration_ns, expected.duration_ns);
    assert_in_range(totals.visits, 1, expected.count / 8);
    free_fixture((void **)&fixture);
}

static bool note_cached_bytes(const Summary *summary, const void *longest, void *context)
{
    (void)summary;
    (void)longest;
    Catalog *catalog = context;
    assert_in_range(catalog->cached_bytes, 0, 100 << 20);
    return true;
}

static void chunks_that_swell_are_not_all_held_at_once(void **state)
{
    (void)state;
    g_autofree char *path = scratch_path();
    g_autofree Blob *zeros = g_malloc0(sizeof(Blob) + 30000);
    zeros->size_bytes = 30000;
    MarkerRow markers[32];
    for (size_t i = 0; i < G_N_ELEMENTS(markers); i++)
        markers[i] = (MarkerRow){.span = {1, ORIGIN_NS, 0}, .more_arguments = zeros};
    RowBuffer rows = {(Field *)markers, sizeof *markers / sizeof(Field),
                      .count = G_N_ELEMENTS(markers)};
    Container container;
    container_create(&container, open(path, O_WRONLY | O_CLOEXEC));
    for (int i = 0; i < 256; i++)
        g_bytes_unref(container_append(&container,
                                       &(ChunkEntry){.kind = STREAM_MARKERS, .series = 1}, &rows));
    container_append_index(&container);
    container_clear(&container);

    g_autoptr(Capture) capture = open_capture(path);
    Selection all = selection_of_all(STREAM_MARKERS);
    assert_int_equal(scan_summaries_cost(capture, &all, 1), 256 * G_N_ELEMENTS(markers));
    scan_summaries(capture, &all, 1, note_cached_bytes, capture_catalog(capture));
    assert_int_equal(capture_catalog(capture)->damaged_count, 0);
}

static void a_full_disk_is_reported(void **state)
{
    (void)state;
    g_autoptr(Writer) writer = new_writer("/dev/full");
    g_autoptr(GError) error = NULL;
    assert_false(writer_checkpoint(writer, &error));
    assert_non_null(strstr(error->message, "No space left"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scans_give_the_rows_that_touch_a_range_in_order),
        cmocka_unit_test(an_event_is_found_by_its_id),
        cmocka_unit_test(summaries_cover_each_row_once_with_little_work),
        cmocka_unit_test(totals_are_exact_for_any_range),
        cmocka_unit_test(a_cut_or_damaged_file_gives_what_is_left),
        cmocka_unit_test(a_trimmed_capture_has_just_its_stretch),
        cmocka_unit_test(spans_that_were_open_survive_the_writers_death),
        cmocka_unit_test(a_cut_stretches_no_span_and_what_is_missing_is_a_loss),
        cmocka_unit_test(later_dictionary_rows_replace_earlier_ones),
        cmocka_unit_test(runs_of_steps_are_stored_whole_at_any_pace),
        cmocka_unit_test(chunks_that_swell_are_not_all_held_at_once),
        cmocka_unit_test(a_full_disk_is_reported),
    };
    return cmocka_run_group_tests(tests, write_random_events, free_fixture);
}

/* Messages that follow each other are one message with their lists joined, so the profile is
 * written a piece at a time, and never held whole. */
#include <zlib.h>

#include "analysis/query/id_map.h"
#include "analysis/query/label.h"
#include "analysis/timeline/track.h"
#include "convert/export.h"
#include "pprof.pb-c.h"

#define GZIP_WINDOW_BITS (15 + 16)
#define INLINE_LIMIT 256
#define VARINT_LIMIT_BYTES 10
#define STACK_REST_BYTES 256 /* room for a packed stack's weights, tags and lengths */
#define PENDING_BYTES 65536
#define RECENT_FRAME_COUNT 4096

typedef struct Pprof {
    ProtobufCBuffer buffer;
    FILE *out;
    z_stream gzip;
    const Filter *filter;
    GHashTable *texts;   /* their indexes */
    GHashTable *numbers; /* for each stream, a map from the capture's ids to pprof's */
    size_t weight_count;
    GByteArray *pending; /* not yet compressed: each call of zlib costs as much as many bytes */
    GArray *frame_ids;   /* of the stack that is being written */
    struct RecentFrame {
        int64_t id;
        uint64_t number;
    } recent_frames[RECENT_FRAME_COUNT];
    int64_t tagged_thread_id; /* whose the tags are; -1 at first */
    Pprof__Tag tags[2];
} Pprof;

static void compress_pending(Pprof *pprof, int flush)
{
    uint8_t packed[16384];
    pprof->gzip.next_in = pprof->pending->data;
    pprof->gzip.avail_in = pprof->pending->len;
    do {
        pprof->gzip.next_out = packed;
        pprof->gzip.avail_out = sizeof packed;
        deflate(&pprof->gzip, flush);
        fwrite(packed, 1, sizeof packed - pprof->gzip.avail_out, pprof->out);
    } while (pprof->gzip.avail_out == 0);
    g_byte_array_set_size(pprof->pending, 0);
}

static void append(ProtobufCBuffer *buffer, size_t size_bytes, const uint8_t *bytes)
{
    Pprof *pprof = (Pprof *)buffer;
    if (g_byte_array_append(pprof->pending, bytes, size_bytes)->len >= PENDING_BYTES)
        compress_pending(pprof, Z_NO_FLUSH);
}

/* Writes a profile whose list `field` holds just `item`. */
#define WRITE_ITEM(pprof, field, item)                                                             \
    do {                                                                                           \
        Pprof__Profile piece = PPROF__PROFILE__INIT;                                               \
        piece.n_##field = 1;                                                                       \
        piece.field = (__typeof__(item)[]){item};                                                  \
        pprof__profile__pack_to_buffer(&piece, &(pprof)->buffer);                                  \
    } while (false)

static int64_t text_index(Pprof *pprof, const char *text)
{
    void *index;
    if (g_hash_table_lookup_extended(pprof->texts, text, NULL, &index))
        return GPOINTER_TO_SIZE(index);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    WRITE_ITEM(pprof, texts, valid);
    gsize count = g_hash_table_size(pprof->texts);
    g_hash_table_insert(pprof->texts, g_strdup(text), GSIZE_TO_POINTER(count));
    return count;
}

/* Gives a row its id in the profile, and returns whether that is new. Some readers take these ids
 * for indexes, so they count from 1 in the order of writing. */
static bool number_row(Pprof *pprof, StreamKind kind, int64_t id, uint64_t *number)
{
    GHashTable *numbers = id_map_inner(pprof->numbers, id_key(0, kind));
    *number = GPOINTER_TO_SIZE(g_hash_table_lookup(numbers, id_key(0, id)));
    if (*number)
        return false;
    *number = g_hash_table_size(numbers) + 1;
    return g_hash_table_insert(numbers, id_key(0, id), GSIZE_TO_POINTER(*number));
}

static uint64_t write_module(Pprof *pprof, int64_t id)
{
    const ModuleRow *row = capture_module(pprof->filter->capture, id);
    Pprof__Module module = PPROF__MODULE__INIT;
    if (row->id && number_row(pprof, STREAM_MODULES, row->id, &module.id)) {
        module.path = text_index(pprof, row->path);
        module.build_id = text_index(pprof, row->build_id);
        module.has_functions = true;
        WRITE_ITEM(pprof, modules, &module);
    }
    return module.id;
}

static uint64_t write_function(Pprof *pprof, const LocationRow *location)
{
    Capture *capture = pprof->filter->capture;
    const FunctionRow *row = capture_function(capture, location->function_id);
    Pprof__Function function = PPROF__FUNCTION__INIT;
    if (row->id && number_row(pprof, STREAM_FUNCTIONS, row->id, &function.id)) {
        function.name = text_index(pprof, row->name);
        function.file = text_index(
            pprof, capture_file(capture, row->file_id ? row->file_id : location->file_id)->path);
        function.line = row->line;
        WRITE_ITEM(pprof, functions, &function);
    }
    return function.id;
}

/* `entries` are those of one frame, innermost first. */
static uint64_t write_frame(Pprof *pprof, const StackEntry *entries, size_t count)
{
    Pprof__Line lines[INLINE_LIMIT];
    Pprof__Line *pointers[INLINE_LIMIT];
    Pprof__Frame frame = PPROF__FRAME__INIT;
    if (!number_row(pprof, STREAM_FRAMES, entries->frame->id, &frame.id))
        return frame.id;
    frame.module_id = write_module(pprof, entries->frame->module_id);
    frame.address = entries->frame->address;
    frame.lines = pointers;
    for (size_t i = 0; i < MIN(count, INLINE_LIMIT); i++) {
        pprof__line__init(&lines[i]);
        lines[i].function_id = write_function(pprof, entries[i].location);
        lines[i].number = entries[i].location->line;
        if (lines[i].function_id)
            pointers[frame.n_lines++] = &lines[i];
    }
    WRITE_ITEM(pprof, frames, &frame);
    return frame.id;
}

static void tag_with_thread(Pprof *pprof, int64_t thread_id)
{
    const Filter *filter = pprof->filter;
    Pprof__Tag *tags = pprof->tags;
    pprof->tagged_thread_id = thread_id;
    tags[0].key = text_index(pprof, "thread");
    tags[0].text = text_index(pprof, label_thread(filter, thread_id));
    tags[1].key = text_index(pprof, "process");
    tags[1].text = text_index(
        pprof, label_process(filter, capture_thread(filter->capture, thread_id)->process_id));
}

static void write_stack(const WeightedStack *seen, const GArray *entries, void *context)
{
    Pprof *pprof = context;
    Pprof__Stack stack = PPROF__STACK__INIT;
    stack.frame_ids = (uint64_t *)g_array_set_size(pprof->frame_ids, entries->len)->data;
    for (guint first = 0, i = 0; i < entries->len; i++) {
        if (g_array_index(entries, StackEntry, i).inlined)
            continue;
        const StackEntry *entry = &g_array_index(entries, StackEntry, first);
        struct RecentFrame *recent =
            &pprof->recent_frames[(uint64_t)entry->frame->id % RECENT_FRAME_COUNT];
        if (!recent->number || recent->id != entry->frame->id)
            *recent =
                (struct RecentFrame){entry->frame->id, write_frame(pprof, entry, i - first + 1)};
        stack.frame_ids[stack.n_frame_ids++] = recent->number;
        first = i + 1;
    }

    if (seen->thread_id != pprof->tagged_thread_id)
        tag_with_thread(pprof, seen->thread_id);
    stack.n_values = pprof->weight_count;
    stack.values = (int64_t *)seen->weights;
    stack.n_tags = G_N_ELEMENTS(pprof->tags);
    stack.tags = (Pprof__Tag *[]){&pprof->tags[0], &pprof->tags[1]};

    /* Packing into memory passes over the frames fewer times than WRITE_ITEM would. */
    Pprof__Profile piece = PPROF__PROFILE__INIT;
    piece.n_stacks = 1;
    piece.stacks = (Pprof__Stack *[]){&stack};
    guint start = pprof->pending->len;
    g_byte_array_set_size(pprof->pending,
                          start + STACK_REST_BYTES + VARINT_LIMIT_BYTES * stack.n_frame_ids);
    g_byte_array_set_size(pprof->pending,
                          start + pprof__profile__pack(&piece, pprof->pending->data + start));
    if (pprof->pending->len >= PENDING_BYTES)
        compress_pending(pprof, Z_NO_FLUSH);
}

/* pprof takes the first module for the program. */
static void write_executable(Pprof *pprof)
{
    Capture *capture = pprof->filter->capture;
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_MAPPINGS); id++) {
        const MappingRow *mapping = capture_get(capture, STREAM_MAPPINGS, id);
        const ProcessRow *process = capture_process(capture, mapping->process_id);
        if (process->is_title &&
            g_str_equal(process->name, label_module(capture, mapping->module_id)))
            write_module(pprof, mapping->module_id);
    }
}

static void write_heading(Pprof *pprof, const StackQuery *query)
{
    static const char *const unit_names[] = {
        [COLUMN_COUNT] = "count", [COLUMN_DURATION] = "nanoseconds", [COLUMN_BYTES] = "bytes"};
    const Weight *weights = query->source->weights;
    Pprof__Unit unit = PPROF__UNIT__INIT;
    text_index(pprof, "");
    for (size_t i = 0; i < WEIGHT_LIMIT && weights[i].name; i = ++pprof->weight_count) {
        unit.quantity = text_index(pprof, weights[i].pprof_type);
        unit.name = text_index(pprof, unit_names[weights[i].kind]);
        WRITE_ITEM(pprof, units, &unit);
    }
    Pprof__Profile heading = PPROF__PROFILE__INIT;
    heading.duration_ns = filter_length_ns(pprof->filter);
    heading.period_unit = &unit;
    Capture *capture = pprof->filter->capture;
    bool is_clocked = query->source->stream == STREAM_SAMPLES && samples_stand_for_time(capture);
    heading.period = is_clocked ? sample_period_ns(capture) : 1;
    if (filter_text(pprof->filter, "weight"))
        heading.first_shown_quantity = text_index(pprof, weights[query->weight].pprof_type);
    pprof__profile__pack_to_buffer(&heading, &pprof->buffer);
}

bool export_pprof(const Filter *filter, FILE *out, GError **error)
{
    g_auto(StackQuery) query = {0};
    if (!stack_query_choose(&query, filter, error))
        return false;
    g_autoptr(GHashTable) texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) numbers = id_map_new((GDestroyNotify)g_hash_table_unref);
    g_autoptr(GByteArray) pending = g_byte_array_new();
    g_autoptr(GArray) frame_ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    Pprof pprof = {.buffer = {append},
                   .out = out,
                   .filter = filter,
                   .texts = texts,
                   .numbers = numbers,
                   .pending = pending,
                   .frame_ids = frame_ids,
                   .tagged_thread_id = -1,
                   .tags = {PPROF__TAG__INIT, PPROF__TAG__INIT}};
    deflateInit2(&pprof.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, 8, Z_DEFAULT_STRATEGY);

    write_heading(&pprof, &query);
    write_executable(&pprof);
    bool is_read = stack_query_visit(&query, write_stack, &pprof, error);
    if (is_read)
        compress_pending(&pprof, Z_FINISH);
    deflateEnd(&pprof.gzip);
    return is_read;
}

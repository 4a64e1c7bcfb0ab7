/* Messages that follow each other are one message with their lists joined, so the profile is
 * written a piece at a time, and never held whole. */
#include <zlib.h>

#include "analysis/query/id_map.h"
#include "analysis/query/label.h"
#include "analysis/stacks/profile.h"
#include "analysis/timeline/track.h"
#include "convert/export.h"
#include "pprof.pb-c.h"

#define GZIP_WINDOW_BITS (15 + 16)
#define INLINE_LIMIT 256

typedef struct Pprof {
    ProtobufCBuffer buffer;
    FILE *out;
    z_stream gzip;
    const Filter *filter;
    GHashTable *texts;   /* their indexes */
    GHashTable *written; /* by stream kind and id */
} Pprof;

static void compress_bytes(Pprof *pprof, const uint8_t *bytes, size_t size_bytes, int flush)
{
    uint8_t packed[16384];
    pprof->gzip.next_in = (uint8_t *)bytes;
    pprof->gzip.avail_in = size_bytes;
    do {
        pprof->gzip.next_out = packed;
        pprof->gzip.avail_out = sizeof packed;
        deflate(&pprof->gzip, flush);
        fwrite(packed, 1, sizeof packed - pprof->gzip.avail_out, pprof->out);
    } while (pprof->gzip.avail_out == 0);
}

static void append(ProtobufCBuffer *buffer, size_t size_bytes, const uint8_t *bytes)
{
    compress_bytes((Pprof *)buffer, bytes, size_bytes, Z_NO_FLUSH);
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

static bool is_new(Pprof *pprof, StreamKind kind, int64_t id)
{
    return id && g_hash_table_add(pprof->written, id_key(kind, id));
}

static int64_t write_module(Pprof *pprof, int64_t id)
{
    const ModuleRow *row = capture_module(pprof->filter->capture, id);
    if (is_new(pprof, STREAM_MODULES, row->id)) {
        Pprof__Module module = PPROF__MODULE__INIT;
        module.id = row->id;
        module.path = text_index(pprof, row->path);
        module.build_id = text_index(pprof, row->build_id);
        module.has_functions = true;
        WRITE_ITEM(pprof, modules, &module);
    }
    return row->id;
}

static int64_t write_function(Pprof *pprof, const LocationRow *location)
{
    Capture *capture = pprof->filter->capture;
    const FunctionRow *row = capture_function(capture, location->function_id);
    if (is_new(pprof, STREAM_FUNCTIONS, row->id)) {
        Pprof__Function function = PPROF__FUNCTION__INIT;
        function.id = row->id;
        function.name = text_index(pprof, row->name);
        function.file = text_index(
            pprof, capture_file(capture, row->file_id ? row->file_id : location->file_id)->path);
        function.line = row->line;
        WRITE_ITEM(pprof, functions, &function);
    }
    return row->id;
}

/* `entries` are those of one frame, innermost first. */
static void write_frame(Pprof *pprof, const StackEntry *entries, size_t count)
{
    Pprof__Line lines[INLINE_LIMIT];
    Pprof__Line *pointers[INLINE_LIMIT];
    Pprof__Frame frame = PPROF__FRAME__INIT;
    frame.id = entries->frame->id;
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
}

static void write_stack(const ProfileStack *seen, void *context)
{
    Pprof *pprof = context;
    const Filter *filter = pprof->filter;
    const GArray *entries = seen->entries;
    g_autoptr(GArray) frame_ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (guint first = 0, i = 0; i < entries->len; i++) {
        const StackEntry *entry = &g_array_index(entries, StackEntry, i);
        if (entry->inlined)
            continue;
        if (is_new(pprof, STREAM_FRAMES, entry->frame->id))
            write_frame(pprof, entry - (i - first), i - first + 1);
        if (entry->frame->id)
            g_array_append_val(frame_ids, entry->frame->id);
        first = i + 1;
    }

    Pprof__Tag tags[] = {PPROF__TAG__INIT, PPROF__TAG__INIT};
    tags[0].key = text_index(pprof, "thread");
    tags[0].text = text_index(pprof, label_thread(filter, seen->thread_id));
    tags[1].key = text_index(pprof, "process");
    tags[1].text = text_index(
        pprof, label_process(filter, capture_thread(filter->capture, seen->thread_id)->process_id));
    Pprof__Stack stack = PPROF__STACK__INIT;
    stack.n_frame_ids = frame_ids->len;
    stack.frame_ids = (uint64_t *)frame_ids->data;
    stack.n_values = stack.n_tags = 2;
    stack.values = (int64_t[]){seen->count, seen->self_ns};
    stack.tags = (Pprof__Tag *[]){&tags[0], &tags[1]};
    WRITE_ITEM(pprof, stacks, &stack);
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

static void write_heading(Pprof *pprof)
{
    bool of_calls = profile_is_of_calls(pprof->filter->capture);
    Pprof__Unit units[] = {PPROF__UNIT__INIT, PPROF__UNIT__INIT};
    text_index(pprof, "");
    units[0].quantity = text_index(pprof, of_calls ? "calls" : "samples");
    units[0].name = text_index(pprof, "count");
    units[1].quantity = text_index(pprof, of_calls ? "wall" : "cpu");
    units[1].name = text_index(pprof, "nanoseconds");
    Pprof__Profile heading = PPROF__PROFILE__INIT;
    heading.n_units = G_N_ELEMENTS(units);
    heading.units = (Pprof__Unit *[]){&units[0], &units[1]};
    heading.duration_ns = filter_length_ns(pprof->filter);
    heading.period_unit = &units[1];
    heading.period = of_calls ? 1 : sample_period_ns(pprof->filter->capture);
    pprof__profile__pack_to_buffer(&heading, &pprof->buffer);
}

bool export_pprof(const Filter *filter, FILE *out, GError **error)
{
    if (!profile_check(filter, error))
        return false;
    g_autoptr(GHashTable) texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) written = id_map_new(NULL);
    Pprof pprof = {
        .buffer = {append}, .out = out, .filter = filter, .texts = texts, .written = written};
    deflateInit2(&pprof.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, 8,
                 Z_DEFAULT_STRATEGY);

    write_heading(&pprof);
    write_executable(&pprof);
    profile_visit(filter, write_stack, &pprof);
    compress_bytes(&pprof, NULL, 0, Z_FINISH);
    deflateEnd(&pprof.gzip);
    return true;
}

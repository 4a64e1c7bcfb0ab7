#include "store/read/conceal.h"

#include "base/each.h"
#include "store/read/catalog.h"
#include "store/read/follow.h"
#include "store/read/lanes.h"
#include "store/streams/rows_frames.h"
#include "store/streams/rows_locks.h"

#define CONCEALMENT_KEY "concealment"

typedef struct Concealment {
    Capture *capture;
    GStringChunk *texts;
    size_t shown_count;
    int64_t shown_ids[];
} Concealment;

/* Process 0 stands for the whole machine. */
static bool hides_process(const Concealment *concealment, int64_t id)
{
    size_t place = PARTITION_POINT(i, concealment->shown_count, concealment->shown_ids[i] < id);
    return id && (place == concealment->shown_count || concealment->shown_ids[place] != id);
}

/* The column of a dictionary that names a row's process, or -1. */
static int owner_column(StreamKind dictionary)
{
    return dictionary == STREAM_PROCESSES ? 0
                                          : schema_find_field(schema_of(dictionary), "process_id");
}

static bool hides_lane(const Concealment *concealment, StreamKind dictionary, int64_t lane)
{
    if (dictionary == STREAM_LANES)
        return hides_process(concealment, capture_lane(concealment->capture, lane).process_id);
    int owner = dictionary ? owner_column(dictionary) : -1;
    const Field *row = owner < 0 ? NULL : capture_get(concealment->capture, dictionary, lane);
    return row && hides_process(concealment, row[owner].integer);
}

/* The streams that say who waited for whom, without which a frame's explanation would be false. */
static bool is_kept(StreamKind kind)
{
    return kind == STREAM_THREAD_STATES || kind == STREAM_LOCK_WAITS || kind == STREAM_LOCK_HOLDS;
}

static void erase_row(const Schema *schema, Field *row)
{
    for (size_t column = 0; column < schema->width; column++) {
        if (schema->codings[column] == CODING_TEXT)
            row[column].text = "";
        else if (schema->fields[column].target == STREAM_STACKS)
            row[column].integer = 0;
    }
}

static void edit_chunk(Chunk *chunk, const ChunkEntry *entry, void *context)
{
    const Concealment *concealment = context;
    const Schema *schema = schema_of(entry->kind);
    /* The title's frames may be those of a child, as of a launcher's game. */
    if (!schema->timed || entry->kind == STREAM_TITLE_FRAMES)
        return;
    /* The columns of a thread that need not be of the lane's process, and of its stack. */
    const int guests[][2] = {
        {schema_find_field(schema, "waker_thread_id"), schema_find_field(schema, "waker_stack_id")},
        {schema_find_field(schema, "thread_id"), schema_find_field(schema, "stack_id")}};
    RowBuffer *rows = &chunk->rows;
    size_t kept_count = 0;
    int64_t lane = 0;
    bool is_hidden = false;
    for (size_t i = 0; i < rows->count; i++) {
        Span *span = row_buffer_at(rows, i);
        if (span->lane != lane)
            is_hidden = hides_lane(concealment, schema->lanes, lane = span->lane);
        if (is_hidden && !is_kept(entry->kind))
            continue;
        Field *row = entry->role == ROLE_SUMMARIES ? (Field *)((Summary *)span + 1) : (Field *)span;
        if (is_hidden)
            erase_row(schema, row);
        for (size_t guest = 0; guest < G_N_ELEMENTS(guests); guest++) {
            int thread = guests[guest][0], stack = guests[guest][1];
            if (thread >= 0 && stack >= 0 &&
                hides_lane(concealment, STREAM_THREADS, row[thread].integer))
                row[stack].integer = 0;
        }
        int64_t *reach_ns = &chunk->reach_ns[kept_count / REACH_ROWS];
        *reach_ns = MAX(*reach_ns, span_end_ns(span));
        memmove(row_buffer_at(rows, kept_count++), span, rows->width * sizeof(Field));
    }
    rows->count = kept_count;
}

/* A dictionary keeps its rows once they are read, so they can be changed in place. */
static void erase_dictionary(const Concealment *concealment, StreamKind kind)
{
    int owner = owner_column(kind);
    for (int64_t id = 1; owner >= 0 && id <= capture_last_id(concealment->capture, kind); id++) {
        Field *row = (Field *)capture_find(concealment->capture, kind, id);
        if (row && hides_process(concealment, row[owner].integer))
            erase_row(schema_of(kind), row);
    }
}

static bool is_name_shown(const Concealment *concealment, const char *name)
{
    for (size_t i = 0; i < concealment->shown_count; i++) {
        if (g_str_equal(capture_process(concealment->capture, concealment->shown_ids[i])->name,
                        name))
            return true;
    }
    return false;
}

/* The recorder's warnings name processes in their sentences. */
static void erase_from_warnings(const Concealment *concealment, const char *name)
{
    for (int64_t id = 1; id <= capture_last_id(concealment->capture, STREAM_METADATA); id++) {
        MetadataRow *row = (MetadataRow *)capture_find(concealment->capture, STREAM_METADATA, id);
        if (!row || !(g_str_equal(row->key, "warning") || g_str_equal(row->key, "unavailable")) ||
            !strstr(row->value, name))
            continue;
        g_autofree char *escaped = g_regex_escape_string(name, -1);
        g_autofree char *pattern = g_strdup_printf("(?<![\\w-])%s(?![\\w-])", escaped);
        g_autoptr(GRegex) word = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
        g_autofree char *text =
            word ? g_regex_replace_literal(word, row->value, -1, 0, "another process", 0, NULL)
                 : NULL;
        row->value = text ? g_string_chunk_insert(concealment->texts, text) : "";
    }
}

static void concealment_free(void *concealment)
{
    g_string_chunk_free(((Concealment *)concealment)->texts);
    g_free(concealment);
}

bool capture_conceals(Capture *capture, int64_t process_id)
{
    const Concealment *concealment = g_dataset_get_data(capture, CONCEALMENT_KEY);
    return concealment && hides_process(concealment, process_id);
}

Capture *capture_open_concealed(Capture *original, const GArray *process_ids, GError **error)
{
    g_autofree char *path =
        g_strdup_printf("/proc/self/fd/%d", capture_catalog(original)->container.fd);
    Capture *capture = capture_follow(path, error);
    if (!capture)
        return NULL;
    size_t size_bytes = process_ids->len * sizeof(int64_t);
    Concealment *concealment = g_malloc(sizeof *concealment + size_bytes);
    *concealment = (Concealment){capture, g_string_chunk_new(256), process_ids->len};
    memcpy(concealment->shown_ids, process_ids->data, size_bytes);
    g_dataset_set_data_full(capture, CONCEALMENT_KEY, concealment, concealment_free);
    catalog_set_editor(capture_catalog(capture), edit_chunk, concealment);
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_PROCESSES); id++) {
        const char *name = capture_process(capture, id)->name;
        if (*name && !is_name_shown(concealment, name))
            erase_from_warnings(concealment, name);
    }
    for (StreamKind kind = 0; (kind = stream_next(kind));) {
        if (!schema_of(kind)->timed)
            erase_dictionary(concealment, kind);
    }
    return capture;
}

#include "store/read/capture.h"

#include "store/read/dictionary.h"
#include "store/read/follow.h"
#include "store/read/migrate.h"
#include "store/read/recover.h"

struct Capture {
    Catalog catalog;
    Dictionary dictionaries[STREAM_KIND_COUNT];
    int64_t start_ns;
    int64_t end_ns;
    OpenSpans *open_spans; /* NULL unless it is growing */
};

static int64_t metadata_time_ns(Capture *capture, const char *key, int64_t otherwise_ns)
{
    const char *text = capture_metadata(capture, key);
    gint64 time_ns = otherwise_ns;
    if (text)
        g_ascii_string_to_signed(text, 10, 0, TIME_LIMIT_NS, &time_ns, NULL);
    return time_ns;
}

static void find_extent(Capture *capture)
{
    const Catalog *catalog = &capture->catalog;
    capture->start_ns = metadata_time_ns(capture, "start", MIN(catalog->start_ns, catalog->end_ns));
    capture->end_ns = metadata_time_ns(capture, "end", 0);
    /* Busy lanes write chunks between checkpoints, and so run ahead of the others. */
    capture->end_ns = capture->open_spans ? recover_whole_until_ns(capture, capture->end_ns)
                                          : MAX(capture->end_ns, catalog->end_ns);
    capture->end_ns = MAX(capture->end_ns, capture->start_ns);
}

static bool read_growth(Capture *capture)
{
    if (!catalog_grow(&capture->catalog))
        return false;
    for (StreamKind kind = 0; (kind = stream_next(kind));) {
        if (!schema_of(kind)->timed)
            dictionary_grow(&capture->dictionaries[kind]);
    }
    return true;
}

static Capture *open_file(const char *path, bool follows, GError **error)
{
    g_autoptr(Capture) capture = g_new0(Capture, 1);
    Catalog *catalog = &capture->catalog;
    if (!catalog_open(catalog, path, error))
        return NULL;
    for (StreamKind kind = 0; (kind = stream_next(kind));) {
        if (!schema_of(kind)->timed)
            dictionary_init(&capture->dictionaries[kind], catalog, kind);
    }

    if (follows && !catalog->finished && container_is_being_written(catalog->container.fd))
        capture->open_spans = open_spans_new();
    /* The recorder may have finished the file, and let go of it, since it was read. */
    else if (follows && !catalog->finished)
        read_growth(capture);
    find_extent(capture);
    if (capture->open_spans) {
        recover_growing(capture, capture->open_spans);
        return g_steal_pointer(&capture);
    }
    if (!catalog->finished)
        recover_unfinished(capture);
    migrate_plan(capture);
    return g_steal_pointer(&capture);
}

Capture *capture_open(const char *path, GError **error)
{
    return open_file(path, false, error);
}

Capture *capture_follow(const char *path, GError **error)
{
    return open_file(path, true, error);
}

bool capture_is_growing(const Capture *capture)
{
    return capture->open_spans;
}

bool capture_catch_up(Capture *capture)
{
    if (!container_is_being_written(capture->catalog.container.fd))
        return false;
    if (read_growth(capture)) {
        find_extent(capture);
        recover_growing(capture, capture->open_spans);
    }
    return true;
}

void capture_free(Capture *capture)
{
    if (!capture)
        return;
    /* Views keep answers with a capture as its GLib dataset. */
    g_dataset_destroy(capture);
    for (StreamKind kind = 0; (kind = stream_next(kind));)
        dictionary_clear(&capture->dictionaries[kind]);
    open_spans_free(capture->open_spans);
    catalog_clear(&capture->catalog);
    g_free(capture);
}

Catalog *capture_catalog(Capture *capture)
{
    return &capture->catalog;
}

int64_t capture_start_ns(const Capture *capture)
{
    return capture->start_ns;
}

int64_t capture_end_ns(const Capture *capture)
{
    return capture->end_ns;
}

int64_t capture_size_bytes(const Capture *capture)
{
    return capture->catalog.container.size_bytes;
}

const char *capture_damage(const Capture *capture)
{
    const Catalog *catalog = &capture->catalog;
    if (catalog->damaged_count > 0 || catalog->container.skipped_bytes)
        return "The file is damaged: parts of it were skipped, so counts and totals may be too "
               "low. Copy it again from where it was recorded.";
    if (!catalog->finished && !capture->open_spans)
        return "The file is unfinished: it is still being recorded, the recorder was killed, or "
               "the file was cut short. What was written is shown.";
    return NULL;
}

int64_t capture_row_count(const Capture *capture, StreamKind kind)
{
    return capture->catalog.streams[kind].row_count;
}

const char *capture_metadata(Capture *capture, const char *key)
{
    for (int64_t id = capture_last_id(capture, STREAM_METADATA); id > 0; id--) {
        const MetadataRow *row = capture_find(capture, STREAM_METADATA, id);
        if (row && g_str_equal(row->key, key))
            return row->value;
    }
    return NULL;
}

MachineRow capture_machine(Capture *capture)
{
    MachineRow machine = *(const MachineRow *)capture_get(capture, STREAM_MACHINE, 1);
    if (machine.id)
        return machine;
    /* Release 0.1 recorded only on x86-64. An imported capture names no kernel. */
    machine.architecture = capture_metadata(capture, "kernel") ? "x86_64" : "";
    /* It wrote "start" two rows after "date". Trimming drops that row, and adds another start. */
    for (int64_t id = 3; id <= capture_last_id(capture, STREAM_METADATA); id++) {
        const MetadataRow *date = capture_get(capture, STREAM_METADATA, id - 2);
        const MetadataRow *start = capture_get(capture, STREAM_METADATA, id);
        if (!g_str_equal(date->key, "date") || !g_str_equal(start->key, "start"))
            continue;
        g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(date->value, NULL);
        machine.monotonic_time_ns = time ? capture->start_ns : 0;
        machine.real_time_ns = time ? (uint64_t)g_date_time_to_unix(time) * 1000000000 : 0;
    }
    return machine;
}

const char *capture_unavailable(Capture *capture, Feature feature)
{
    const char *name = "";
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_METADATA); id++) {
        const MetadataRow *row = capture_get(capture, STREAM_METADATA, id);
        /* Release 0.1 stored only the sentences, and told file I/O's by its opening. */
        if (!*name && g_str_has_prefix(row->value, "File I/O is"))
            name = feature_name(FEATURE_FILE_IO);
        if (g_str_equal(row->key, "unavailable") && g_str_equal(name, feature_name(feature)))
            return row->value;
        name = g_str_equal(row->key, "unavailable_feature") ? row->value : "";
    }
    return NULL;
}

int64_t capture_first_id(const Capture *capture, StreamKind kind)
{
    return MAX(capture->dictionaries[kind].first_id, 1);
}

int64_t capture_last_id(const Capture *capture, StreamKind kind)
{
    return capture->dictionaries[kind].last_id;
}

const void *capture_find(Capture *capture, StreamKind kind, int64_t id)
{
    return dictionary_find(&capture->dictionaries[kind], id);
}

const void *capture_get(Capture *capture, StreamKind kind, int64_t id)
{
    const void *row = capture_find(capture, kind, id);
    return row ? row : capture->dictionaries[kind].missing;
}

void capture_expand_stack(Capture *capture, int64_t stack_id, GArray *entries)
{
    g_array_set_size(entries, 0);
    const StackRow *node = capture_find(capture, STREAM_STACKS, stack_id);
    while (node && entries->len < STACK_ENTRY_LIMIT) {
        StackEntry entry = {.frame = capture_frame(capture, node->frame_id)};
        int64_t location_id = entry.frame->location_id;
        do {
            entry.location = capture_location(capture, location_id);
            location_id = entry.location->caller_id;
            entry.inlined = location_id > 0 && location_id < entry.location->id;
            g_array_append_val(entries, entry);
        } while (entry.inlined && entries->len < STACK_ENTRY_LIMIT);
        node = node->caller_distance > 0
                   ? capture_find(capture, STREAM_STACKS, node->id - node->caller_distance)
                   : NULL;
    }
}

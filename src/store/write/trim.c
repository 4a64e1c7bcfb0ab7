#include "store/write/trim.h"

#include "store/read/scan.h"
#include "store/write/cut_spans.h"
#include "store/write/levels.h"
#include "store/write/writer.h"

static bool is_dropped(const Schema *schema, const Field *row, int64_t from_ns)
{
    for (size_t i = 0; i < schema->width; i++) {
        if (schema->fields[i].clip == CLIP_DROPS && row[i].integer < from_ns)
            return true;
    }
    return false;
}

static void copy_dictionary(Capture *capture, StreamKind kind, int64_t from_ns, Writer *writer)
{
    for (int64_t id = capture_first_id(capture, kind); id <= capture_last_id(capture, kind); id++) {
        const void *row = capture_find(capture, kind, id);
        const char *key = row && kind == STREAM_METADATA ? ((const MetadataRow *)row)->key : "";
        writer_new_id(writer, kind);
        if (row && is_dropped(schema_of(kind), row, from_ns))
            continue;
        if (row && !g_str_equal(key, "start") && !g_str_equal(key, "end"))
            writer_add(writer, kind, row);
    }
}

/* Some fields count from one end of the span, or are a part of it. */
static void clip_fields(const Schema *schema, Field *row, const Span *whole)
{
    const Span *span = (const Span *)row;
    int64_t head_ns = span->start_ns - whole->start_ns;
    int64_t tail_ns = span_end_ns(whole) - span_end_ns(span);
    for (size_t i = 0; i < schema->width; i++) {
        ClipRule rule = schema->fields[i].clip;
        if (rule == CLIP_SETS || (rule == CLIP_SETS_AT_END && tail_ns))
            row[i].integer = true;
        else if (rule == CLIP_LEAD)
            row[i].integer += head_ns;
        else if (rule == CLIP_UNTIL_END)
            row[i].integer = MAX(row[i].integer, tail_ns) - tail_ns;
        else if (rule == CLIP_PART)
            row[i].integer = MIN(row[i].integer, span->duration_ns);
    }
    if (schema->clip)
        schema->clip(row, head_ns, tail_ns);
}

/* A counter keeps its value until the next, so the stretch starts with the last one before it. */
static void carry_counters(Capture *capture, int64_t from_ns, Writer *writer)
{
    g_autoptr(GHashTable) levels = levels_new();
    g_autoptr(Scan) scan = scan_new(capture, &(Selection){STREAM_COUNTERS, .to_ns = from_ns});
    for (const CounterRow *row; (row = scan_next(scan));)
        levels_offer(levels, row);
    g_autoptr(GList) rows = g_hash_table_get_values(levels);
    for (const GList *link = rows; link; link = link->next) {
        const CounterRow *row = link->data;
        int64_t process_id = capture_counter_name(capture, row->span.lane)->process_id;
        int64_t exit_ns = capture_process(capture, process_id)->end_ns;
        if (row->span.start_ns < from_ns && (!exit_ns || exit_ns > from_ns))
            writer_add(writer, STREAM_COUNTERS,
                       &(CounterRow){{row->span.lane, from_ns, 0}, row->value});
    }
}

static Span cut_to(const Selection *selection, const Span *whole)
{
    int64_t start_ns = MAX(whole->start_ns, selection->from_ns);
    return (Span){whole->lane, start_ns, MIN(span_end_ns(whole), selection->to_ns) - start_ns};
}

/* Returns what is left of each event that an end of the stretch cuts, as an EventRow by its id. */
static GHashTable *measure_cut_events(Capture *capture, const Selection *selection)
{
    GHashTable *by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    if (!stream_nests(selection->kind))
        return by_id;
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    const int64_t ends_ns[] = {selection->from_ns, selection->to_ns};
    for (size_t i = 0; i < G_N_ELEMENTS(ends_ns); i++) {
        Selection at_end = {.kind = selection->kind, .from_ns = ends_ns[i], .to_ns = ends_ns[i]};
        g_autoptr(Scan) scan = scan_new(capture, &at_end);
        for (const EventRow *row; (row = scan_next(scan));) {
            if (g_hash_table_contains(by_id, &row->id))
                continue;
            EventRow *rest = g_memdup2(row, sizeof *row);
            rest->span = cut_to(selection, &row->span);
            g_hash_table_insert(by_id, &rest->id, rest);
            g_ptr_array_add(rows, rest);
        }
    }
    cut_spans_measure(capture, selection->kind, rows);
    return by_id;
}

static void copy_stretch(Capture *capture, const Selection *selection, Writer *writer)
{
    g_autoptr(GHashTable) measured = measure_cut_events(capture, selection);
    g_autoptr(Scan) scan = scan_new(capture, selection);
    for (const Span *row; (row = scan_next(scan));) {
        Field cells[COLUMN_LIMIT];
        Span *copy = memcpy(cells, row, schema_of(selection->kind)->width * sizeof(Field));
        *copy = cut_to(selection, row);
        bool is_cut = copy->duration_ns < row->duration_ns;
        if (is_cut)
            clip_fields(schema_of(selection->kind), cells, row);
        if (is_cut && stream_nests(selection->kind)) {
            EventRow *event = (EventRow *)copy;
            const EventRow *rest = g_hash_table_lookup(measured, &event->id);
            event->stall_ns = rest ? rest->stall_ns : 0;
            event->children_ns = rest ? rest->children_ns : 0;
        }
        if (copy->duration_ns > 0 || row->duration_ns == 0)
            writer_add(writer, selection->kind, copy);
    }
}

bool capture_trim(Capture *capture, int64_t from_ns, int64_t to_ns, int fd, GError **error)
{
    g_autoptr(Writer) writer = writer_new(fd);
    for (StreamKind kind = 0; (kind = stream_next(kind));) {
        if (schema_of(kind)->is_retired)
            continue;
        if (kind == STREAM_COUNTERS)
            carry_counters(capture, from_ns, writer);
        if (schema_of(kind)->timed)
            copy_stretch(capture, &(Selection){.kind = kind, .from_ns = from_ns, .to_ns = to_ns},
                         writer);
        else
            copy_dictionary(capture, kind, from_ns, writer);
    }
    writer_add_metadata(writer, "start", "%ld", from_ns);
    writer_add_metadata(writer, "end", "%ld", to_ns);
    return writer_close(writer, error);
}

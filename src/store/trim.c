#include "store/trim.h"

#include "store/rows_memory.h"
#include "store/rows_trace.h"
#include "store/scan.h"
#include "store/schema.h"
#include "store/writer.h"

static void copy_dictionary(Capture *capture, StreamKind kind, int64_t from_ns, Writer *writer)
{
    for (int64_t id = capture_first_id(capture, kind); id <= capture_last_id(capture, kind); id++) {
        const void *row = capture_find(capture, kind, id);
        const char *key = row && kind == STREAM_METADATA ? ((const MetadataRow *)row)->key : "";
        writer_new_id(writer, kind);
        if (row && kind == STREAM_PIECES && ((const PieceRow *)row)->time_ns < from_ns)
            continue;
        if (row && !g_str_equal(key, "start") && !g_str_equal(key, "end"))
            writer_add(writer, kind, row);
    }
}

static void mark_as_cut(StreamKind kind, void *row, const Span *whole)
{
    if (kind == STREAM_ALLOCATIONS) {
        AllocationRow *block = row;
        block->flags |= (block->span.start_ns > whole->start_ns ? ALLOCATION_REMAINDER : 0) |
                        (span_end_ns(&block->span) < span_end_ns(whole) ? ALLOCATION_NOT_FREED : 0);
    }
    if (kind == STREAM_THREAD_STATES)
        ((ThreadStateRow *)row)->truncated = true;
    /* Rows with ids are events, or have their shape. */
    if (schema_of(kind)->id_column) {
        EventRow *event = row;
        event->truncated = true;
        event->children_ns = MIN(event->children_ns, event->span.duration_ns);
        event->stall_ns = MIN(event->stall_ns, event->span.duration_ns);
    }
}

static void copy_stretch(Capture *capture, const Selection *selection, Writer *writer)
{
    g_autoptr(Scan) scan = scan_new(capture, selection);
    for (const Span *row; (row = scan_next(scan));) {
        Cell cells[COLUMN_LIMIT];
        Span *copy = memcpy(cells, row, schema_of(selection->kind)->width * sizeof(Cell));
        copy->start_ns = MAX(row->start_ns, selection->from_ns);
        copy->duration_ns = MIN(span_end_ns(row), selection->to_ns) - copy->start_ns;
        if (copy->duration_ns < row->duration_ns)
            mark_as_cut(selection->kind, copy, row);
        if (copy->duration_ns > 0 || row->duration_ns == 0)
            writer_add(writer, selection->kind, copy);
    }
}

bool capture_trim(Capture *capture, int64_t from_ns, int64_t to_ns, int fd, GError **error)
{
    g_autoptr(Writer) writer = writer_new(fd);
    for (StreamKind kind = 1; kind < STREAM_KIND_COUNT; kind++) {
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

/* File I/O added up by file, thread or enclosing event. */
#include "analysis/file_io/file_io.h"

#include "analysis/events/event_cursor.h"
#include "analysis/events/event_pattern.h"
#include "analysis/query/label.h"
#include "analysis/query/tally.h"
#include "analysis/query/view.h"

/* In the order of the choices of "by". */
enum {
    BY_FILE,
    BY_THREAD,
    BY_EVENT
};

static const Column columns[] = {
    {"name", "Name", COLUMN_TEXT, COLUMN_SHOWN},
    {"time", "Time", COLUMN_DURATION, COLUMN_SHOWN},
    {"reads", "Reads", COLUMN_COUNT, COLUMN_SHOWN},
    {"read_bytes", "Read", COLUMN_BYTES, COLUMN_SHOWN},
    {"disk_reads", "From disk", COLUMN_COUNT, COLUMN_SHOWN},
    {"disk_bytes", "Asked of the drive", COLUMN_BYTES, COLUMN_SHOWN},
    {"writes", "Writes", COLUMN_COUNT, COLUMN_SHOWN},
    {"written_bytes", "Written", COLUMN_BYTES, COLUMN_SHOWN},
    {"opens", "Opens", COLUMN_COUNT, COLUMN_SHOWN},
    {"syncs", "Syncs", COLUMN_COUNT, COLUMN_SHOWN},
    {"closes", "Closes", COLUMN_COUNT, COLUMN_EXTRA},
    {"errors", "Errors", COLUMN_COUNT, COLUMN_SHOWN},
    {"duration", "Longest", COLUMN_DURATION, COLUMN_SHOWN},
    {"start", "Longest at", COLUMN_TIME, COLUMN_EXTRA},
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK},
};

#define GROUP_LIMIT 1000000

typedef struct Group {
    int64_t time_ns;
    int64_t counts[FILE_OP_COUNT];
    int64_t bytes[FILE_OP_COUNT];
    int64_t disk_reads;
    int64_t disk_bytes;
    int64_t errors;
    Span longest;
} Group;

static void add_to(Group *group, const FileIoRow *row)
{
    int64_t op = row->op > 0 && row->op < FILE_OP_COUNT ? row->op : 0;
    group->time_ns = sum_of(group->time_ns, row->span.duration_ns);
    group->counts[op]++;
    group->bytes[op] = sum_of(group->bytes[op], file_io_bytes(row));
    group->disk_reads += !!(row->flags & FILE_IO_FROM_DISK);
    group->disk_bytes = sum_of(group->disk_bytes, row->disk_bytes);
    group->errors += row->result < 0;
    if (row->span.duration_ns >= group->longest.duration_ns)
        group->longest = row->span;
}

static Group *group_named(GHashTable *groups, const char *name)
{
    Group *group = g_hash_table_lookup(groups, name);
    if (!group && g_hash_table_size(groups) >= GROUP_LIMIT)
        group = g_hash_table_lookup(groups, name = "[others]");
    if (!group)
        g_hash_table_insert(groups, g_strdup(name), group = g_new0(Group, 1));
    return group;
}

static Table *tabulate(const Filter *filter, GHashTable *groups)
{
    static const char *const titles[] = {"File", "Thread", "Event"};
    Table *table = TABLE_NEW(columns);
    table->columns[0].title = titles[filter_number(filter, "by")];
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, groups);
    for (void *name, *value; g_hash_table_iter_next(&iterator, &name, &value);) {
        const Group *group = value;
        const int64_t *counts = group->counts;
        TABLE_ADD(table, cell_text(name), cell_integer(group->time_ns),
                  cell_integer(counts[FILE_OP_READ]), cell_integer(group->bytes[FILE_OP_READ]),
                  cell_integer(group->disk_reads), cell_integer(group->disk_bytes),
                  cell_integer(counts[FILE_OP_WRITE]), cell_integer(group->bytes[FILE_OP_WRITE]),
                  cell_integer(counts[FILE_OP_OPEN]), cell_integer(counts[FILE_OP_SYNC]),
                  cell_integer(counts[FILE_OP_CLOSE]), cell_integer(group->errors),
                  cell_integer(group->longest.duration_ns),
                  cell_time(filter, group->longest.start_ns), cell_integer(group->longest.lane));
    }
    table_sort(table, "-time", NULL);
    return table;
}

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(EventScope) scope = NULL;
    if (!event_scope_choose(filter, &scope, error))
        return NULL;
    int64_t by = filter_number(filter, "by");
    g_autoptr(EventCursor) events = event_cursor_new(filter->capture);
    g_autoptr(GHashTable) groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(Scan) scan = filter_scan(filter, STREAM_FILE_IO);
    for (const FileIoRow *row; !filter_cancelled(filter) && (row = scan_next(scan));) {
        Span start = {row->span.lane, row->span.start_ns, 0};
        if (!file_io_counts(filter, row) || !event_scope_holds(scope, &start))
            continue;
        const char *name = by == BY_FILE ? file_io_path(row)
                           : by == BY_THREAD
                               ? label_thread(filter, start.lane)
                               : event_cursor_format(events, start.lane, start.start_ns);
        add_to(group_named(groups, name), row);
    }
    return view_explain_absence(filter, STREAM_FILE_IO, tabulate(filter, groups));
}

static const Parameter parameters[] = {
    {"by", PARAMETER_CHOICE, "What to add up by", "file", "file|thread|event"},
    EVENT_SCOPE_PARAMETERS,
    {0}};

const View file_io_view = {.name = "file-io",
                           .summary = "File I/O by file, thread or event",
                           .parameters = parameters,
                           .text_row_limit = 50,
                           .run = run};

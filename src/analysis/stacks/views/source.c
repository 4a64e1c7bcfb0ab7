/* A source file with the samples on each line. Without the file, just the lines that have some. */
#include <string.h>

#include "analysis/query/source_files.h"
#include "analysis/query/view.h"
#include "base/error.h"

#define LINE_LIMIT 200000

static const Column columns[] = {
    {"line", "Line", COLUMN_ID, COLUMN_SHOWN},
    {"exclusive", "Exclusive", COLUMN_COUNT, COLUMN_SHOWN},
    {"inclusive", "Inclusive", COLUMN_COUNT, COLUMN_SHOWN},
    {"text", "Source", COLUMN_TEXT, COLUMN_SHOWN},
};

static const Parameter parameters[] = {
    {"file-id", PARAMETER_INTEGER, "The file's file_id", NULL, NULL}, {0}};

typedef struct Line {
    int64_t exclusive;
    int64_t inclusive;
    int64_t latest_stack_id; /* so that recursion counts once */
} Line;

/* From each sampled stack's id to its number of samples. */
static GHashTable *count_stacks(const Filter *filter)
{
    GHashTable *counts = g_hash_table_new(NULL, NULL);
    Selection selection = filter_selection(filter, STREAM_SAMPLES);
    g_autoptr(Scan) scan = scan_new(filter->capture, &selection);
    for (const SampleRow *sample; !filter_cancelled(filter) && (sample = scan_next(scan));) {
        void *key = GSIZE_TO_POINTER(sample->stack_id);
        gsize count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, key));
        g_hash_table_insert(counts, key, GSIZE_TO_POINTER(count + 1));
    }
    return counts;
}

/* Returns an array of Line, by line number. */
static GArray *count_lines(const Filter *filter, int64_t file_id)
{
    GArray *lines = g_array_new(FALSE, TRUE, sizeof(Line));
    g_autoptr(GHashTable) counts = count_stacks(filter);
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(StackEntry));
    GHashTableIter stacks;
    void *key, *count;
    g_hash_table_iter_init(&stacks, counts);
    while (g_hash_table_iter_next(&stacks, &key, &count) && !filter_cancelled(filter)) {
        int64_t stack_id = (int64_t)GPOINTER_TO_SIZE(key);
        capture_expand_stack(filter->capture, stack_id, entries);
        for (guint i = 0; i < entries->len; i++) {
            const LocationRow *location = g_array_index(entries, StackEntry, i).location;
            if (location->file_id != file_id || location->line < 1 || location->line > LINE_LIMIT)
                continue;
            g_array_set_size(lines, MAX(lines->len, location->line + 1));
            Line *line = &g_array_index(lines, Line, location->line);
            line->exclusive += i == 0 ? GPOINTER_TO_SIZE(count) : 0;
            line->inclusive += line->latest_stack_id != stack_id ? GPOINTER_TO_SIZE(count) : 0;
            line->latest_stack_id = stack_id;
        }
    }
    return lines;
}

static Table *run(const Filter *filter, GError **error)
{
    const FileRow *file = capture_file(filter->capture, filter_number(filter, "file-id"));
    if (!file->id) {
        error_set(error, "no source file has that id; the view \"call-stack\" gives file ids");
        return NULL;
    }
    Table *table = TABLE_NEW(columns);
    g_autoptr(GError) unreadable = NULL;
    g_autofree char *contents = source_files_read(file->path, &unreadable);
    if (unreadable)
        table_note(table, "%s", unreadable->message);

    g_autoptr(GArray) lines = count_lines(filter, file->id);
    char *rest = contents;
    for (guint number = 1; number <= LINE_LIMIT && ((rest && *rest) || number < lines->len);
         number++) {
        char *text = rest && *rest ? g_strchomp(strsep(&rest, "\n")) : NULL;
        Line line = number < lines->len ? g_array_index(lines, Line, number) : (Line){0};
        if (text || line.inclusive)
            TABLE_ADD(table, cell_integer(number), cell_integer(line.exclusive),
                      cell_integer(line.inclusive), cell_text(text));
    }
    return table;
}

const View source_view = {.name = "source",
                          .summary = "A source file, with samples for each line",
                          .parameters = parameters,
                          .run = run,
                          .unlisted = true};

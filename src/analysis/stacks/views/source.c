/* A source file with the samples on each line. Without the file, just the lines that have some. */
#include <string.h>

#include "analysis/query/source_files.h"
#include "analysis/query/view.h"
#include "analysis/stacks/sources.h"
#include "base/error.h"

#define LINE_LIMIT 200000

static const Column columns[] = {
    {"line", "Line", COLUMN_ID, COLUMN_SHOWN},
    {"exclusive", "Exclusive", COLUMN_COUNT, COLUMN_SHOWN},
    {"inclusive", "Inclusive", COLUMN_COUNT, COLUMN_SHOWN},
    {"text", "Source", COLUMN_TEXT, COLUMN_SHOWN},
};

static const Parameter parameters[] = {{"file-id", PARAMETER_INTEGER, "The file's file_id"}, {0}};

typedef struct Line {
    int64_t exclusive;
    int64_t inclusive;
    int64_t latest_stack_id; /* so that recursion counts once */
} Line;

/* Returns an array of Line, by line number. */
static GArray *count_lines(const Filter *filter, int64_t file_id)
{
    GArray *lines = g_array_new(FALSE, TRUE, sizeof(Line));
    g_autoptr(GArray) stacks = sampled_stacks(filter, NULL);
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(StackEntry));
    for (guint number = 0; number < stacks->len && !filter_cancelled(filter); number++) {
        const WeightedStack *stack = &g_array_index(stacks, WeightedStack, number);
        int64_t stack_id = stack->stack_id, count = stack->weights[COUNT_WEIGHT];
        capture_expand_stack(filter->capture, stack_id, entries);
        for (guint i = 0; i < entries->len; i++) {
            const LocationRow *location = g_array_index(entries, StackEntry, i).location;
            if (location->file_id != file_id || location->line < 1 || location->line > LINE_LIMIT)
                continue;
            g_array_set_size(lines, MAX(lines->len, location->line + 1));
            Line *line = &g_array_index(lines, Line, location->line);
            line->exclusive += i == 0 ? count : 0;
            line->inclusive += line->latest_stack_id != stack_id ? count : 0;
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

/* One call stack, innermost call first. */
#include "analysis/query/label.h"
#include "analysis/query/view.h"

static const Column columns[] = {
    {"function", "Function", COLUMN_TEXT, COLUMN_SHOWN},
    {"module", "Module", COLUMN_TEXT, COLUMN_SHOWN},
    {"file", "File", COLUMN_TEXT, COLUMN_SHOWN},
    {"line", "Line", COLUMN_ID, COLUMN_SHOWN},
    {"inlined", "Inlined", COLUMN_FLAG, COLUMN_SHOWN},
    {"kernel", "Kernel", COLUMN_FLAG, COLUMN_EXTRA},
    {"function_id", "Function id", COLUMN_ID, COLUMN_LINK},
    {"file_id", "File id", COLUMN_ID, COLUMN_LINK},
};

static const Parameter parameters[] = {{"stack-id", PARAMETER_INTEGER, "The stack's stack_id"},
                                       {0}};

static Table *run(const Filter *filter, GError **error G_GNUC_UNUSED)
{
    Capture *capture = filter->capture;
    int64_t stack_id = filter_number(filter, "stack-id");
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(StackEntry));
    capture_expand_stack(capture, stack_id, entries);

    Table *table = TABLE_NEW(columns);
    for (guint i = 0; i < entries->len; i++) {
        const StackEntry *entry = &g_array_index(entries, StackEntry, i);
        const FileRow *file = capture_file(capture, entry->location->file_id);
        int64_t module_id = entry->frame->module_id;
        TABLE_ADD(table, cell_text(label_stack_entry(filter, entry)),
                  cell_text(label_module(capture, module_id)),
                  cell_if(file->id, cell_text(file->path)), cell_id(entry->location->line),
                  cell_integer(entry->inlined),
                  cell_integer(capture_module(capture, module_id)->kind == MODULE_KERNEL),
                  cell_id(entry->location->function_id), cell_id(file->id));
    }
    if (!capture_stack(capture, stack_id)->complete)
        table_note(table, "The stack ends before the thread's root.");
    return table;
}

const View call_stack_view = {.name = "call-stack",
                              .summary = "One call stack",
                              .parameters = parameters,
                              .run = run,
                              .unlisted = true};

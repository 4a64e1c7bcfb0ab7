/* The source of a function, or a whole file, with the samples on each line. Without the text, just
 * the lines that have some. */
#include "analysis/code/function_code.h"
#include "analysis/query/view.h"
#include "base/each.h"
#include "base/error.h"

#define LINE_LIMIT 200000

static const Column columns[] = {
    {"line", "Line", COLUMN_ID, COLUMN_SHOWN},
    {"exclusive", "Exclusive", COLUMN_COUNT, COLUMN_SHOWN},
    {"in_inlined", "In inlined", COLUMN_COUNT, COLUMN_SHOWN},
    {"inclusive", "Inclusive", COLUMN_COUNT, COLUMN_SHOWN},
    {"inlined", "Inlined calls", COLUMN_TEXT, COLUMN_SHOWN},
    {"text", "Source", COLUMN_TEXT, COLUMN_SHOWN},
};

typedef struct Line {
    CodeSamples samples;
    int64_t in_inlined;
    int64_t latest_inlined_stack_id;
    GArray *inlined_ids; /* an id set of the functions that were inlined here; or NULL */
} Line;

typedef struct Listing {
    const Filter *filter;
    const FileRow *file;
    int64_t function_id; /* 0 for the whole file */
    GArray *lines;       /* of Line, by number */
    int64_t first_number;
    int64_t declared_number; /* the function's first line, if it is declared in this file; or 0 */
    int64_t unplaced_count;  /* of the function's exclusive samples on no line of the file */
} Listing;

static void line_clear(void *line)
{
    g_clear_pointer(&((Line *)line)->inlined_ids, g_array_unref);
}

/* NULL if the location is not listed. */
static Line *line_at(Listing *listing, const LocationRow *location)
{
    if (location->file_id != listing->file->id || location->line < 1 ||
        location->line > LINE_LIMIT ||
        (listing->function_id && location->function_id != listing->function_id))
        return NULL;
    listing->first_number = MIN(listing->first_number, location->line);
    g_array_set_size(listing->lines, MAX(listing->lines->len, location->line + 1));
    return &g_array_index(listing->lines, Line, location->line);
}

static void mark_inlined(Line *line, const LocationRow *callee)
{
    line->inlined_ids = line->inlined_ids ? line->inlined_ids : id_set_new();
    id_set_add(line->inlined_ids, callee->function_id);
}

static void count_stack(Listing *listing, const WeightedStack *stack, const GArray *entries)
{
    const StackEntry *all = (const StackEntry *)entries->data;
    bool is_innermost_frame = true;
    for (guint i = 0; i < entries->len; i++) {
        bool holds_inlined = i > 0 && all[i - 1].inlined;
        is_innermost_frame &= i == 0 || holds_inlined;
        Line *line = line_at(listing, all[i].location);
        if (!line) {
            if (i == 0 && all[i].location->function_id == listing->function_id)
                listing->unplaced_count += stack->weights[COUNT_WEIGHT];
            continue;
        }
        code_samples_add(&line->samples, stack, i == 0);
        if (holds_inlined)
            mark_inlined(line, all[i - 1].location);
        if (holds_inlined && is_innermost_frame &&
            line->latest_inlined_stack_id != stack->stack_id) {
            line->in_inlined += stack->weights[COUNT_WEIGHT];
            line->latest_inlined_stack_id = stack->stack_id;
        }
    }
}

/* The capture's locations tell where a function ends, and of inlined calls without samples. */
static void add_known_lines(Listing *listing)
{
    Capture *capture = listing->filter->capture;
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_LOCATIONS); id++) {
        const LocationRow *location = capture_location(capture, id);
        const LocationRow *call = code_inlining_location(capture, location);
        line_at(listing, location);
        Line *line = call ? line_at(listing, call) : NULL;
        if (line)
            mark_inlined(line, location);
    }
}

static const char *inlined_names(const Filter *filter, const Line *line)
{
    const char *names = NULL;
    for (guint i = 0; line->inlined_ids && i < line->inlined_ids->len; i++) {
        const char *name = label_function(filter, id_set_at(line->inlined_ids, i));
        names = names ? label_printf(filter, "%s, %s", names, name) : name;
    }
    return names;
}

static void add_rows(const Listing *listing, Table *table)
{
    g_autoptr(GPtrArray) texts = code_read_lines(listing->filter->capture, listing->file, table);
    int64_t end = listing->lines->len;
    if (!listing->function_id)
        end = MAX(end, MIN(texts->len, LINE_LIMIT) + 1);
    bool has_inlined = false;
    for (int64_t number = listing->first_number; number < end; number++) {
        Line line =
            number < listing->lines->len ? g_array_index(listing->lines, Line, number) : (Line){0};
        const char *text = code_line_text(texts, number);
        /* A compiler can give the function a stray line of another that it inlined there. */
        if ((!text || number < listing->declared_number) && !line.samples.inclusive)
            continue;
        has_inlined |= line.inlined_ids != NULL;
        TABLE_ADD(table, cell_integer(number), cell_integer(line.samples.exclusive),
                  cell_integer(line.in_inlined), cell_integer(line.samples.inclusive),
                  cell_text(inlined_names(listing->filter, &line)), cell_text(text));
    }
    table_show_if(table, "in_inlined", has_inlined);
    table_show_if(table, "inlined", has_inlined);
}

/* Code in assembly has lines, though its function has no declaration. */
static const FileRow *file_of(Capture *capture, const FunctionRow *function)
{
    int64_t file_id = function->file_id;
    for (int64_t id = capture_last_id(capture, STREAM_LOCATIONS); id > 0; id--) {
        const LocationRow *location = capture_location(capture, id);
        if (location->function_id != function->id || !location->file_id)
            continue;
        file_id = location->file_id;
        if (file_id == function->file_id)
            break;
    }
    return capture_file(capture, file_id);
}

static bool choose(Listing *listing, const GArray *stacks, Table *table, GError **error)
{
    const Filter *filter = listing->filter;
    Capture *capture = filter->capture;
    if (filter_text(filter, "file-id")) {
        listing->file = capture_file(capture, filter_number(filter, "file-id"));
        listing->first_number = 1;
        return listing->file->id ||
               error_set(error,
                         "no source file has that id; the view \"call-stack\" gives file ids");
    }
    const FunctionRow *function = code_choose_function(filter, stacks, error);
    if (!function)
        return false;
    listing->function_id = function->id;
    listing->file = function->id ? file_of(capture, function) : capture_file(capture, 0);
    bool is_declared_here = function->line > 0 && function->file_id == listing->file->id;
    listing->declared_number = is_declared_here ? function->line : 0;
    listing->first_number = is_declared_here ? function->line : LINE_LIMIT;
    const char *problem = capture_module(capture, function->module_id)->problem;
    if (listing->file->id && !filter_text(filter, "function-id"))
        table_note(table, "%s, in %s.", function->signature, listing->file->path);
    else if (!listing->file->id && function->id)
        table_note(table, "%s has no source lines%s%s. The view \"disassembly\" has its samples.",
                   function->name, *problem ? ": its module has " : "", problem);
    return true;
}

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(GArray) stacks = code_sampled_stacks(filter, error);
    g_autoptr(Table) table = TABLE_NEW(columns);
    g_autoptr(GArray) lines = g_array_new(FALSE, TRUE, sizeof(Line));
    g_array_set_clear_func(lines, line_clear);
    Listing listing = {.filter = filter, .lines = lines};
    if (!stacks || !choose(&listing, stacks, table, error))
        return NULL;
    if (!listing.file->id)
        return listing.function_id
                   ? g_steal_pointer(&table)
                   : view_explain_absence(filter, STREAM_SAMPLES, g_steal_pointer(&table));

    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(StackEntry));
    for (guint i = 0; i < stacks->len && !filter_cancelled(filter); i++) {
        const WeightedStack *stack = &g_array_index(stacks, WeightedStack, i);
        capture_expand_stack(filter->capture, stack->stack_id, entries);
        count_stack(&listing, stack, entries);
    }
    add_known_lines(&listing);
    add_rows(&listing, table);
    if (listing.function_id && listing.unplaced_count)
        table_note(table, "The compiler gave no line of this file to the code of %s.",
                   label_count(filter, listing.unplaced_count, "sample", "samples"));
    return g_steal_pointer(&table);
}

const View source_view = {
    .name = "source",
    .summary = "A function's source, with the samples of each line",
    .parameters = PARAMETERS(CODE_PARAMETERS,
                             {"file-id", PARAMETER_INTEGER, "A whole file instead, by file_id"}),
    .run = run};

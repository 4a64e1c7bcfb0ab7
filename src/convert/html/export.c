/* Chooses what goes into the page of `export --to html`, most telling first, until it is full. */
#include "convert/export.h"

#include <inttypes.h>

#include "analysis/query/label.h"
#include "analysis/query/view.h"
#include "base/duration.h"
#include "base/each.h"
#include "base/error.h"
#include "convert/html/tiles.h"
#include "store/read/conceal.h"

#define BYTES_PER_MEGABYTE 1000000
/* For the last table, which has the notes. */
#define RESERVED_BYTES 8000
#define FOCUS_COUNT 10
/* A frame is shown with at least this much before and after it. */
#define SURROUNDINGS_NS (50 * MILLISECOND_NS)
#define NODE_LIMIT "4000"
#define FRAME_NODE_LIMIT "500"

const Parameter html_parameters[] = {{"size", PARAMETER_INTEGER, "For html: at most this many MB",
                                      "10", .value_name = "MB", .least = 1, .most = 500},
                                     {0}};

/* The views that web/src/summary and the timeline's overview ask for, with their options. */
static const char *const summary_views[][6] = {{"findings"},
                                               {"facts"},
                                               {"warnings"},
                                               {"crash"},
                                               {"frame-times", "points", "1000"},
                                               {"activity", "points", "1000"},
                                               {"stalls", "limit", "8", "in-frames", "1"},
                                               {"functions", "limit", "200"},
                                               {"events", "limit", "10", "sort", "-self"},
                                               {"gpu-queues"},
                                               {"gpu-events", "limit", "8"},
                                               {"threads", "limit", "200"},
                                               {"cores"}};

static const Column capture_columns[] = {
    {"name", "Name", COLUMN_TEXT},
    {"duration", "Duration", COLUMN_DURATION},
    {"origin", "Start on CLOCK_MONOTONIC", COLUMN_TEXT},
    {"damage", "Damage", COLUMN_TEXT},
    {"from", "From", COLUMN_TIME},
    {"to", "To", COLUMN_TIME},
};

typedef struct Export {
    Page page;
    const Filter *filter; /* of the concealed capture */
    int64_t limit_bytes;
    int refused_count; /* of tables, for lack of room */
    Table *capture;    /* its notes say what is left out */
} Export;

/* The file's size once `percent` of the room that is left has been used. */
static int64_t share_bytes(const Export *export, int percent)
{
    return export->page.size_bytes +
           (export->limit_bytes - export->page.size_bytes) * percent / 100;
}

/* The options that choose the filter's range and processes. */
static GHashTable *options_of(const Filter *filter, const Span *range)
{
    GHashTable *options = options_new();
    g_autoptr(GString) ids = g_string_new(NULL);
    FOR_EACH (const int64_t, id, filter->process_ids)
        g_string_append_printf(ids, "%s%" PRId64, ids->len ? "," : "", *id);
    options_set(options, "process-id", ids->str);
    options_set(options, "from", filter_text(filter, "from"));
    options_set(options, "to", filter_text(filter, "to"));
    if (range) {
        int64_t from_ns = MAX(range->start_ns - filter->origin_ns, 0);
        options_set(options, "from", label_printf(filter, "%" PRId64 "ns", from_ns));
        options_set(options, "to",
                    label_printf(filter, "%" PRId64 "ns", from_ns + range->duration_ns));
    }
    return options;
}

/* `words` are the view's name, and then names and values of options. `range` may be NULL. */
static Table *run_view(const Filter *filter, const char *const *words, const Span *range,
                       GError **error)
{
    g_autoptr(GHashTable) options = options_of(filter, range);
    for (const char *const *word = words + 1; *word; word += 2)
        options_set(options, word[0], word[1]);
    return view_run(view_find(words[0], NULL), filter->capture, options, filter->cancel, error);
}
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void add_table(Export *export, const char *name, const Table *table, int64_t limit_bytes)
{
    export->refused_count += table && !page_add(&export->page, name, table, limit_bytes);
}

static bool add_summary(Export *export, GError **error)
{
    int64_t limit_bytes = share_bytes(export, 50);
    for (size_t i = 0; i < G_N_ELEMENTS(summary_views); i++) {
        g_autoptr(Table) table = run_view(export->filter, summary_views[i], NULL, error);
        if (!table)
            return false;
        add_table(export, summary_views[i][0], table, limit_bytes);
    }
    /* Where the capture allows no prediction, a table without columns says why. */
    g_autoptr(GError) refusal = NULL;
    g_autoptr(Table) speedups =
        run_view(export->filter, WORDS("speedups", "limit", "8"), NULL, &refusal);
    if (refusal) {
        speedups = table_new(NULL, 0);
        table_note(speedups, "%s", refusal->message);
    }
    add_table(export, "speedups", speedups, limit_bytes);
    return true;
}

/* Adds "stacks SOURCE ID" for each source that has stacks there. Event 0 is the whole range. */
static void add_flame_graphs(Export *export, int64_t event_id, const Span *event,
                             int64_t limit_bytes)
{
    const Filter *filter = export->filter;
    for (int kind = 0; kind <= (event ? STACKS_OF_WAITS : STACKS_OF_FILE_IO); kind++) {
        const StackSource *source = &stack_sources[kind];
        if (!stack_source_check(source, filter->capture, NULL))
            continue;
        /* It fails for a range of a source that has no times. */
        g_autoptr(Table) stacks = run_view(
            filter,
            WORDS("stacks", "source", source->name, "limit", event ? FRAME_NODE_LIMIT : NODE_LIMIT),
            event, NULL);
        if (stacks && stacks->row_count > 0)
            add_table(export, label_printf(filter, "stacks %s %" PRId64, source->name, event_id),
                      stacks, limit_bytes);
    }
}

static Span span_at(const Filter *filter, const Table *frames, int row)
{
    return (Span){0, filter->origin_ns + table_cell(frames, row, "start").integer,
                  table_cell(frames, row, "duration").integer};
}

static void add_explanations(Export *export, const Table *frames, GArray *explained_ids,
                             int64_t limit_bytes)
{
    const Filter *filter = export->filter;
    for (int row = 0; row < frames->row_count && !filter_cancelled(filter); row++) {
        int64_t id = table_cell(frames, row, "event_id").integer;
        if (id_set_has(explained_ids, id))
            continue;
        id_set_add(explained_ids, id);
        Span frame = span_at(filter, frames, row);
        g_autoptr(Table) causes = run_view(
            filter, WORDS("explain", "event-id", label_printf(filter, "%" PRId64, id)), NULL, NULL);
        g_autoptr(Table) path = tiles_draw_path(filter, id, &frame);
        add_table(export, label_printf(filter, "explain %" PRId64, id), causes, limit_bytes);
        add_table(export, label_printf(filter, "path %" PRId64, id), path, limit_bytes);
        add_flame_graphs(export, id, &frame, limit_bytes);
    }
}

static bool has_range(const Filter *filter)
{
    return filter_text(filter, "from") || filter_text(filter, "to");
}

static void finish_timeline(Export *export, Tiles *tiles, const Table *hitches, const Table *frames)
{
    const Filter *filter = export->filter;
    const Table *worst = hitches->row_count ? hitches : frames;
    int count = has_range(filter) ? 0 : MIN(worst->row_count, FOCUS_COUNT);
    g_autoptr(GArray) focus = g_array_new(FALSE, FALSE, sizeof(Span));
    for (int row = 0; row < count; row++) {
        Span span = span_at(filter, worst, row);
        int64_t margin_ns = MAX(span.duration_ns / 2, SURROUNDINGS_NS);
        span = (Span){0, span.start_ns - margin_ns, span.duration_ns + 2 * margin_ns};
        g_array_append_val(focus, span);
    }
    if (count == 0)
        g_array_append_vals(focus, &(Span){0, filter->from_ns, filter_length_ns(filter)}, 1);
    const char *words = count == 0        ? NULL
                        : worst == frames ? "the slowest frames"
                        : count == 1      ? "the hitch"
                                          : label_printf(filter, "the %d worst hitches", count);
    tiles_finish(tiles, focus, words, export->limit_bytes, export->limit_bytes / 2,
                 export->capture);
}

static void note_scope(Export *export, const Table *hitches)
{
    const Filter *filter = export->filter;
    if (has_range(filter))
        table_note(export->capture, "Only the range from %s to %s is here.",
                   label_time(filter, filter->from_ns),
                   label_time(filter, filter->from_ns + filter_length_ns(filter)));
    int64_t hidden_count =
        capture_last_id(filter->capture, STREAM_PROCESSES) - filter->process_ids->len;
    if (hidden_count > 0)
        table_note(
            export->capture,
            "Of %s, there are only numbers, and times of running and waiting that explain a frame.",
            label_count(filter, hidden_count, "other process", "other processes"));
    if (hitches->row_count > 0 && hitches->notes->len > 0)
        table_note(export->capture, "Only the %d worst hitches are listed.", hitches->row_count);
}

static void add_capture(Export *export)
{
    const Filter *filter = export->filter;
    if (export->refused_count)
        table_note(export->capture, "There was no room for %s of explanations and flame graphs.",
                   label_count(filter, export->refused_count, "table", "tables"));
    table_note(export->capture,
               "The lanes of cores, lists of events, arguments, single call stacks, source code, "
               "metrics, memory, locks and SQL need the capture itself.");
    const char *name = "Capture";
    FOR_EACH (const int64_t, id, filter->process_ids) {
        if (capture_process(filter->capture, *id)->is_title)
            name = label_process(filter, *id);
    }
    TABLE_ADD(export->capture, cell_text(name), cell_time(filter, capture_end_ns(filter->capture)),
              cell_text(label_printf(filter, "%" PRId64, filter->origin_ns)),
              cell_text(capture_damage(filter->capture)), cell_time(filter, filter->from_ns),
              cell_time(filter, filter->from_ns + filter_length_ns(filter)));
    page_add(&export->page, "capture", export->capture, INT64_MAX);
}

/* A cause in a process that is left out has no name in the page, which its sender should know. */
static void advise_on_causes(const Filter *filter, const Table *hitches)
{
    g_autoptr(GArray) process_ids = id_set_new();
    for (int row = 0; row < hitches->row_count; row++) {
        int64_t thread_id = table_cell(hitches, row, "cause_thread_id").integer;
        const ProcessRow *process = capture_process(
            filter->capture, capture_thread(filter->capture, thread_id)->process_id);
        if (!process->id || filter_has_process(filter, process->id) ||
            id_set_has(process_ids, process->id))
            continue;
        id_set_add(process_ids, process->id);
        say("the cause of a hitch lies in %s, which the page does not name; --process %" PRId64
            " adds it",
            label_process(filter, process->id), process->pid);
    }
}

static bool write_page(const Filter *original, FILE *out, bool tells, GError **error)
{
    if (has_range(original) && filter_length_ns(original) == 0)
        return error_set(
            error, "the range holds nothing of the capture, which is %s long",
            duration_format(capture_end_ns(original->capture) - original->origin_ns).text);
    g_autoptr(Capture) capture =
        capture_open_concealed(original->capture, original->process_ids, error);
    g_autoptr(GHashTable) options = options_of(original, NULL);
    g_autoptr(Filter) filter =
        capture ? filter_new(capture, NULL, options, original->cancel, error) : NULL;
    g_autoptr(Table) hitches = filter ? run_view(filter, WORDS("hitches"), NULL, error) : NULL;
    g_autoptr(Table) frames =
        hitches ? run_view(filter, WORDS("frames", "limit", "8"), NULL, error) : NULL;
    if (!frames)
        return false;

    g_autoptr(Table) facts = TABLE_NEW(capture_columns);
    Export export = {page_start(out), filter,
                     filter_number(original, "size") * BYTES_PER_MEGABYTE - RESERVED_BYTES,
                     .capture = facts};
    add_table(&export, "hitches", hitches, export.limit_bytes);
    add_table(&export, "frames", frames, export.limit_bytes);
    g_autoptr(Tiles) tiles =
        add_summary(&export, error)
            ? tiles_start(&export.page, filter, share_bytes(&export, 35), error)
            : NULL;
    if (!tiles)
        return false;
    add_flame_graphs(&export, 0, NULL, share_bytes(&export, 30));
    g_autoptr(GArray) explained_ids = id_set_new();
    int64_t limit_bytes = share_bytes(&export, 50);
    add_explanations(&export, hitches, explained_ids, limit_bytes);
    add_explanations(&export, frames, explained_ids, limit_bytes);
    note_scope(&export, hitches);
    finish_timeline(&export, tiles, hitches, frames);
    add_capture(&export);
    for (guint i = 0; tells && i < facts->notes->len; i++)
        say("%s", (const char *)facts->notes->pdata[i]);
    if (tells)
        advise_on_causes(original, hitches);
    return true;
}

bool export_html(const Filter *filter, FILE *out, GError **error)
{
    return write_page(filter, out, false, error);
}

bool export_html_aloud(const Filter *filter, FILE *out, GError **error)
{
    return write_page(filter, out, true, error);
}

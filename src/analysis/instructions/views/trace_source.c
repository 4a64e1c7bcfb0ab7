/* The source of one function in a trace, with the costs of each line. Without the file, just the
 * lines that ran. */
#include "analysis/instructions/cost_columns.h"
#include "analysis/query/source_files.h"

#define LINE_LIMIT 1000000

/* Lines that did not run are shown up to this far from one that did. */
#define CONTEXT_LINES 12

static const Column columns[] = {
    {"line", "Line", COLUMN_ID, COLUMN_SHOWN},
    {"taken_percent", "Taken", COLUMN_PERCENT, COLUMN_SHOWN},
    {"text", "Source", COLUMN_TEXT, COLUMN_SHOWN},
};

static int64_t busiest_file(Capture *capture, const GPtrArray *sites)
{
    int64_t file_id = 0, most = 0;
    for (guint i = 0; i < sites->len; i++) {
        const TraceSite *site = sites->pdata[i];
        const LocationRow *location = site_own_location(capture, site);
        if (location->file_id && site->costs.of[COST_INSTRUCTIONS] > most) {
            most = site->costs.of[COST_INSTRUCTIONS];
            file_id = location->file_id;
        }
    }
    return file_id;
}

/* From a line's number to its TraceCosts. */
static GHashTable *cost_lines(Capture *capture, const GPtrArray *sites, int64_t file_id, int *last)
{
    GHashTable *lines = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < sites->len; i++) {
        const TraceSite *site = sites->pdata[i];
        const LocationRow *location = site_own_location(capture, site);
        if (location->file_id != file_id || location->line < 1 || location->line > LINE_LIMIT)
            continue;
        void *key = GINT_TO_POINTER(location->line);
        if (!g_hash_table_contains(lines, key))
            g_hash_table_insert(lines, key, g_new0(TraceCosts, 1));
        trace_costs_add(g_hash_table_lookup(lines, key), &site->costs, 1);
        *last = MAX(*last, (int)location->line);
    }
    return lines;
}

static bool is_near_one_that_ran(GHashTable *lines, int number)
{
    for (int other = number - CONTEXT_LINES; other <= number + CONTEXT_LINES; other++)
        if (g_hash_table_contains(lines, GINT_TO_POINTER(other)))
            return true;
    return false;
}

static Table *run(const Filter *filter, GError **error)
{
    Capture *capture = filter->capture;
    g_autoptr(TraceProfile) profile = trace_profile_get(filter, error);
    g_autoptr(GPtrArray) sites = profile ? trace_chosen_sites(filter, profile, error) : NULL;
    if (!sites)
        return NULL;
    Table *table = trace_table_new(columns, G_N_ELEMENTS(columns), 2,
                                   " instructions l1d_misses l2_misses used_percent ");
    const FileRow *file = capture_file(capture, busiest_file(capture, sites));
    if (!file->id) {
        if (trace_is_present(filter, table))
            table_note(table, "This function has no source lines; build it with -g.");
        return table;
    }
    g_autoptr(GError) unreadable = NULL;
    g_autofree char *contents = source_files_read(file->path, &unreadable);
    table_note(table, "%s.", unreadable ? unreadable->message : file->path);

    int last = 0;
    g_autoptr(GHashTable) lines = cost_lines(capture, sites, file->id, &last);
    char *rest = contents;
    for (int number = 1; number <= last + CONTEXT_LINES; number++) {
        char *text = rest && *rest ? g_strchomp(strsep(&rest, "\n")) : NULL;
        const TraceCosts *costs = g_hash_table_lookup(lines, GINT_TO_POINTER(number));
        if (costs || (text && is_near_one_that_ran(lines, number)))
            TRACE_TABLE_ADD(
                table, TABLE_ROOT, costs, profile, cell_integer(number),
                costs ? cell_percent(costs->of[COST_TAKEN], costs->of[COST_MIX + CLASS_BRANCH])
                      : cell_null(),
                cell_text(text));
    }
    return trace_table_finish(filter, table);
}

const View trace_source_view = {
    .name = "trace-source",
    .summary = "A traced function's source, with the costs of each line",
    .parameters = PARAMETERS(TRACE_FUNCTION_PARAMETERS, GEOMETRY_PARAMETERS),
    .run = run};

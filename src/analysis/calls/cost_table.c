#include "analysis/calls/cost_table.h"

#include "analysis/query/label.h"
#include "base/error.h"

static const Column name_column = {"function", "Function", COLUMN_TEXT, COLUMN_SHOWN};

static const Column time_columns[] = {
    {"calls", "Calls", COLUMN_COUNT, COLUMN_SHOWN},
    {"inclusive", "Inclusive", COLUMN_DURATION, COLUMN_SHOWN},
    {"inclusive_percent", "Inclusive %", COLUMN_PERCENT, COLUMN_SHOWN},
    {"exclusive", "Exclusive", COLUMN_DURATION, COLUMN_SHOWN},
    {"exclusive_percent", "Exclusive %", COLUMN_PERCENT, COLUMN_SHOWN},
    {"mean", "Each call", COLUMN_DURATION, COLUMN_SHOWN},
    {"longest", "Longest", COLUMN_DURATION, COLUMN_EXTRA},
    {"raw_inclusive", "Raw inclusive", COLUMN_DURATION, COLUMN_EXTRA},
    {"raw_exclusive", "Raw exclusive", COLUMN_DURATION, COLUMN_EXTRA},
    {"untimed_calls", "Only counted", COLUMN_COUNT, COLUMN_EXTRA},
    {"thread", "Thread", COLUMN_TEXT, COLUMN_EXTRA},
    {"cpu", "Core", COLUMN_ID, COLUMN_EXTRA},
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK},
};

static const Column function_columns[] = {FUNCTION_COLUMNS(COLUMN_EXTRA)};

static bool add_ratio(CostTable *costs, const Composite *composite, bool is_needed, GError **error)
{
    Ratio ratio = {.composite = composite};
    if (composite_find_counters(composite, costs->profile, &ratio.above, &ratio.below))
        costs->ratios[costs->ratio_count++] = ratio;
    else if (is_needed)
        return error_set(error, "the capture lacks the counters of %s; record with --pmc %s,%s",
                         composite->key, composite->above[0], composite->below[0]);
    return true;
}

static bool choose_ratios(CostTable *costs, GError **error)
{
    const char *list = filter_text(costs->filter, "composite");
    g_auto(GStrv) names = g_strsplit(list ? list : "", ",", 0);
    g_autoptr(GString) keys = g_string_new("all");
    guint known_count = g_strv_contains((const char *const *)names, "all");
    bool wants_all = known_count;
    for (const Composite *composite = composites; composite < composites + COMPOSITE_COUNT;
         composite++) {
        bool is_named = g_strv_contains((const char *const *)names, composite->key);
        known_count += is_named;
        g_string_append_printf(keys, ", %s", composite->key);
        if ((is_named || wants_all) && !add_ratio(costs, composite, is_named, error))
            return false;
    }
    return known_count == g_strv_length(names) ||
           error_set(error, "\"%s\" is not a list of composite counters; choose from %s", list,
                     keys->str);
}

static void add_column_pair(GArray *columns, const Filter *filter, Column column,
                            ColumnUse exclusive_use)
{
    Column pair[] = {
        {label_printf(filter, "%s_inclusive", column.key), column.title, column.kind, COLUMN_SHOWN},
        {label_printf(filter, "%s_exclusive", column.key),
         label_printf(filter, "%s, exclusive", column.title), column.kind, exclusive_use}};
    g_array_append_vals(columns, pair, G_N_ELEMENTS(pair));
}

CostTable *cost_table_new(const Filter *filter, const Column *own, int own_count, GError **error)
{
    g_autoptr(CostTable) costs = g_new0(CostTable, 1);
    costs->filter = filter;
    const CallProfile *profile = costs->profile =
        call_profile_new(filter->capture, filter->thread_ids);
    costs->whole_ns = profile->total_ns;
    if (!choose_ratios(costs, error))
        return NULL;

    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(Column));
    g_array_append_val(columns, name_column);
    g_array_append_vals(columns, own, own_count);
    g_array_append_vals(columns, time_columns, G_N_ELEMENTS(time_columns));
    for (int i = 0; i < profile->counter_count; i++)
        add_column_pair(columns, filter,
                        (Column){profile->counters[i], profile->counters[i], COLUMN_COUNT, 0},
                        COLUMN_SHOWN);
    for (int i = 0; i < costs->ratio_count; i++) {
        const Composite *composite = costs->ratios[i].composite;
        add_column_pair(columns, filter,
                        (Column){composite->key, composite->title, composite->kind, 0},
                        COLUMN_EXTRA);
    }
    g_array_append_vals(columns, function_columns, G_N_ELEMENTS(function_columns));
    costs->table = table_new((const Column *)columns->data, (int)columns->len);
    return g_steal_pointer(&costs);
}

void cost_table_free(CostTable *costs)
{
    if (!costs)
        return;
    call_profile_free(costs->profile);
    table_free(costs->table);
    g_free(costs);
}

static Cell ratio_cell(const Ratio *ratio, int64_t above, int64_t below)
{
    if (ratio->composite->kind == COLUMN_PERCENT)
        return cell_percent(above, below);
    return below > 0 ? cell_real((double)above / below) : cell_null();
}

int cost_table_add(CostTable *costs, int parent, const CallGroup *group, const Cell *own,
                   int own_count)
{
    const Filter *filter = costs->filter;
    Table *table = costs->table;
    int row = TABLE_ADD_CHILD(table, parent, cell_text(label_function(filter, group->function_id)));
    int column = 1;
    for (int i = 0; i < own_count; i++)
        table_set(table, row, column++, own[i]);
    const Cell times[G_N_ELEMENTS(time_columns)] = {
        cell_integer(group->calls),
        cell_integer(group->inclusive_ns),
        cell_percent(group->inclusive_ns, costs->whole_ns),
        cell_integer(group->exclusive_ns),
        cell_percent(group->exclusive_ns, costs->whole_ns),
        group->calls > 0 ? cell_integer(group->inclusive_ns / group->calls) : cell_null(),
        cell_id(group->longest_ns),
        cell_integer(group->raw_inclusive_ns),
        cell_integer(group->raw_exclusive_ns),
        cell_integer(group->untimed_calls),
        cell_text(group->has_many_threads ? "several" : label_thread(filter, group->thread_id)),
        cell_if(!group->has_many_cores && group->cpu >= 0, cell_integer(group->cpu)),
        cell_if(!group->has_many_threads, cell_id(group->thread_id))};
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
        table_set(table, row, column++, times[i]);
    for (int i = 0; i < costs->profile->counter_count; i++) {
        table_set(table, row, column++,
                  cell_if(group->is_counted, cell_integer(group->counts[i].inclusive)));
        table_set(table, row, column++,
                  cell_if(group->is_counted, cell_integer(group->counts[i].exclusive)));
    }
    for (const Ratio *ratio = costs->ratios; ratio < costs->ratios + costs->ratio_count; ratio++) {
        const CallCount *above = &group->counts[ratio->above];
        const CallCount *below = &group->counts[ratio->below];
        table_set(table, row, column++, ratio_cell(ratio, above->inclusive, below->inclusive));
        table_set(table, row, column++, ratio_cell(ratio, above->exclusive, below->exclusive));
    }
    function_fill_row(filter, table, row, group->function_id);
    return row;
}

Table *calls_explain_absence(const Filter *filter, Table *table)
{
    const char *type = capture_metadata(filter->capture, "type");
    if (table->row_count > 0)
        return table;
    if (capture_row_count(filter->capture, STREAM_CALL_NODES) > 0)
        table_note(table, "No such call was made on these threads.");
    else if (!g_strcmp0(type, "summary") || !g_strcmp0(type, "callgraph"))
        table_note(
            table,
            "No hooked function was called; check --module and --exclude, or record for longer.");
    else
        table_note(
            table,
            "This capture has no call tree; record with --type summary, or with --function NAME.");
    return table;
}

Table *cost_table_finish(CostTable *costs)
{
    const Filter *filter = costs->filter;
    if (costs->table->row_count > 0 && (filter_text(filter, "from") || filter_text(filter, "to")))
        table_note(costs->table, "These sums cover the whole capture, and not only the range.");
    if (costs->table->row_count > 0 && costs->profile->untimed_calls > 0)
        table_note(costs->table,
                   "%s only counted, and samples tell their time; --time-every-call times them.",
                   label_count(filter, costs->profile->untimed_calls, "very short call was",
                               "very short calls were"));
    return calls_explain_absence(filter, g_steal_pointer(&costs->table));
}

#include "analysis/calls/function_choice.h"

#include <inttypes.h>

#include "analysis/query/label.h"
#include "analysis/query/pattern.h"
#include "analysis/query/tally.h"
#include "base/error.h"
#include "instrument/plan/advice.h"

#define OVERLOAD_LIMIT 8

void function_fill_row(const Filter *filter, Table *table, int row, int64_t function_id)
{
    const FunctionRow *function = capture_function(filter->capture, function_id);
    const FileRow *file = capture_file(filter->capture, function->file_id);
    const Cell cells[] = {cell_text(label_module(filter->capture, function->module_id)),
                          cell_text(function->signature),
                          cell_if(file->id, cell_text(file->path)),
                          cell_id(function->line),
                          cell_id(file->id),
                          cell_id(function_id)};
    int first = table->column_count - (int)G_N_ELEMENTS(cells);
    for (int i = 0; i < (int)G_N_ELEMENTS(cells); i++)
        table_set(table, row, first + i, cells[i]);
}

bool function_search(const Filter *filter, const char *pattern, int64_t given_id, const char *view,
                     GArray **ids, GError **error)
{
    *ids = given_id || pattern ? id_set_new() : NULL;
    if (given_id)
        id_set_add(*ids, given_id);
    if (given_id || !pattern)
        return true;
    g_auto(PatternSearch) search = pattern_search_start(pattern);
    for (int64_t id = 1; id <= capture_last_id(filter->capture, STREAM_FUNCTIONS); id++) {
        const FunctionRow *function = capture_function(filter->capture, id);
        pattern_search_offer(
            &search, g_str_equal(pattern, function->signature) ? pattern : function->name, id);
    }
    g_array_append_vals(*ids, search.ids->data, search.ids->len);
    return search.ids->len > 0 ||
           error_set(error, "no function matches \"%s\"; the view \"%s\" lists them", pattern,
                     view);
}

bool function_choose_all(const Filter *filter, GArray **ids, GError **error)
{
    return function_search(filter, filter_text(filter, "function"),
                           filter_number(filter, "function-id"), "function-stats", ids, error);
}

/* By function id: its exclusive time plus one, if it was called. */
typedef struct Weights {
    int64_t last_id;
    int64_t *of_function;
} Weights;

static void add_weight(Weights *weights, int64_t function_id, int64_t time_ns)
{
    if (function_id > 0 && function_id <= weights->last_id)
        weights->of_function[function_id] =
            sum_of(MAX(1, weights->of_function[function_id]), MAX(0, time_ns));
}

static bool add_total(const EventTotal *total, void *context)
{
    add_weight(context, total->longest.site_id, total->duration_ns);
    return true;
}

static void weigh(const Filter *filter, Weights *weights)
{
    int64_t node_count = capture_last_id(filter->capture, STREAM_CALL_NODES);
    for (int64_t id = 1; id <= node_count; id++) {
        const CallNodeRow *node = capture_call_node(filter->capture, id);
        if (filter_has_thread(filter, node->thread_id))
            add_weight(weights, node->function_id,
                       node->is_trigger ? INT64_MAX : node->exclusive_ns);
    }
    Selection selection = filter_selection(filter, STREAM_CALLS);
    if (!node_count)
        scan_event_totals(filter->capture, &selection, add_total, weights);
}

int64_t function_choose_one(const Filter *filter, GError **error)
{
    g_autoptr(GArray) ids = NULL;
    if (!function_choose_all(filter, &ids, error))
        return 0;
    if (ids && ids->len == 1)
        return id_set_at(ids, 0);
    int64_t last_id = capture_last_id(filter->capture, STREAM_FUNCTIONS);
    g_autofree int64_t *weight = g_new0(int64_t, last_id + 1);
    weigh(filter, &(Weights){last_id, weight});

    g_autoptr(GPtrArray) called = g_ptr_array_new();
    int64_t heaviest = 0;
    for (int64_t id = 1; id <= last_id; id++) {
        if (!weight[id] || (ids && !id_set_has(ids, id)))
            continue;
        heaviest = weight[id] > weight[heaviest] ? id : heaviest;
        if (ids)
            g_ptr_array_add(
                called, (void *)label_printf(filter, "%s (id %" PRId64 ")",
                                             capture_function(filter->capture, id)->signature, id));
    }
    if (called->len <= 1)
        return heaviest ? heaviest : -1;
    g_autofree char *list = advice_join(called, OVERLOAD_LIMIT, "and");
    error_set(error, "\"%s\" fits %s; give one signature, or --function-id",
              filter_text(filter, "function"), list);
    return 0;
}

#include "analysis/instructions/cost_columns.h"

#include "base/error.h"

typedef enum Measure {
    AS_COUNT,
    OF_TRACE,        /* a share of the whole trace's */
    OF_INSTRUCTIONS, /* of the row's own */
    OF_FETCHED_BYTES,
    AS_WASTED_BYTES
} Measure;

static const struct {
    const char *key;
    const char *title;
    int cost;
    Measure measure;
} cost_columns[] = {
    {"instructions", "Instructions", COST_INSTRUCTIONS, AS_COUNT},
    {"percent", "Share", COST_INSTRUCTIONS, OF_TRACE},
    {"reads", "Reads", COST_READS, AS_COUNT},
    {"writes", "Writes", COST_WRITES, AS_COUNT},
    {"l1i_misses", "L1I misses", COST_MISSES + CACHE_L1I, AS_COUNT},
    {"l1d_misses", "L1D misses", COST_MISSES + CACHE_L1D, AS_COUNT},
    {"l2_misses", "L2 misses", COST_MISSES + CACHE_L2, AS_COUNT},
    {"llc_misses", "LLC misses", COST_MISSES + CACHE_LLC, AS_COUNT},
    {"tlb_misses", "TLB misses", COST_MISSES + CACHE_TLB, AS_COUNT},
    {"used_percent", "Line use", COST_USED_BYTES, OF_FETCHED_BYTES},
    {"wasted_bytes", "Unused", COST_USED_BYTES, AS_WASTED_BYTES},
    {"splits", "Splits", COST_SPLITS, AS_COUNT},
    {"move_percent", "Moves", COST_MIX + CLASS_MOVE, OF_INSTRUCTIONS},
    {"integer_percent", "Integer", COST_MIX + CLASS_INTEGER, OF_INSTRUCTIONS},
    {"float_percent", "Float", COST_MIX + CLASS_FLOAT, OF_INSTRUCTIONS},
    {"vector_percent", "Vector", COST_MIX + CLASS_VECTOR, OF_INSTRUCTIONS},
    {"branch_percent", "Branches", COST_MIX + CLASS_BRANCH, OF_INSTRUCTIONS},
    {"call_percent", "Calls, jumps", COST_MIX + CLASS_CALL, OF_INSTRUCTIONS},
    {"other_percent", "Other", COST_MIX + CLASS_OTHER, OF_INSTRUCTIONS},
};

#define COST_COLUMN_COUNT ((int)G_N_ELEMENTS(cost_columns))

Table *trace_table_new(const Column *own, int own_count, int trailing_count, const char *shown)
{
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(Column));
    g_array_append_vals(columns, own, own_count);
    for (int i = 0; i < COST_COLUMN_COUNT; i++) {
        g_autofree char *word = g_strconcat(" ", cost_columns[i].key, " ", NULL);
        Measure measure = cost_columns[i].measure;
        Column column = {cost_columns[i].key, cost_columns[i].title,
                         measure == AS_COUNT          ? COLUMN_COUNT
                         : measure == AS_WASTED_BYTES ? COLUMN_BYTES
                                                      : COLUMN_PERCENT,
                         strstr(shown, word) ? COLUMN_SHOWN : COLUMN_EXTRA};
        g_array_insert_val(columns, own_count - trailing_count + i, column);
    }
    return table_new((Column *)columns->data, (int)columns->len);
}

static Cell cost_cell(int column, const TraceCosts *costs, const TraceProfile *profile)
{
    int cost = cost_columns[column].cost;
    int64_t fetched_bytes = costs->of[COST_L1D_MISSES] * CACHE_LINE_BYTES;
    switch (cost_columns[column].measure) {
    case OF_TRACE:
        return cell_percent(costs->of[cost], profile->total.of[cost]);
    case OF_INSTRUCTIONS:
        return cell_percent(costs->of[cost], costs->of[COST_INSTRUCTIONS]);
    /* A line that is fetched has a used byte, so a row with none does not count them. */
    case OF_FETCHED_BYTES:
        return cell_if(costs->of[cost], cell_percent(costs->of[cost], fetched_bytes));
    case AS_WASTED_BYTES:
        return cell_if(costs->of[cost], cell_integer(wasted_bytes(costs)));
    default:
        return cell_integer(costs->of[cost]);
    }
}

int trace_table_add(Table *table, int parent, const Cell *own, const TraceCosts *costs,
                    const TraceProfile *profile)
{
    int first = table_find_column(table, cost_columns[0].key);
    Cell *cells = g_newa(Cell, table->column_count);
    for (int i = 0; i < table->column_count; i++)
        cells[i] = i < first                        ? own[i]
                   : i >= first + COST_COLUMN_COUNT ? own[i - COST_COLUMN_COUNT]
                   : costs                          ? cost_cell(i - first, costs, profile)
                                                    : cell_null();
    return table_add_row(table, parent, cells, table->column_count);
}

bool trace_is_present(const Filter *filter, Table *table)
{
    if (!trace_of(filter->capture)->id)
        table_note(table, "This capture has no instruction trace; record with --type instructions "
                          "and --function NAME.");
    return trace_of(filter->capture)->id;
}

Table *trace_table_finish(const Filter *filter, Table *table)
{
    if (trace_is_present(filter, table))
        table_note(table, "Misses and line use are simulated, with caches that start empty.");
    return table;
}

const char *address_label(const Filter *filter, uint64_t address)
{
    return label_printf(filter, "0x%lx", address);
}

const char *location_label(const Filter *filter, const LocationRow *location)
{
    const char *path = capture_file(filter->capture, location->file_id)->path;
    return *path && location->line ? label_printf(filter, "%s:%ld", basename(path), location->line)
                                   : NULL;
}

InstructionText site_text(Capture *capture, const TraceSite *site)
{
    CodeRow code = *site_code(capture, site);
    code.address = capture_frame(capture, code.frame_id)->address;
    return code_text(&code);
}

static int compare_sites(const void *first, const void *second, void *capture)
{
    uint64_t a = site_code(capture, *(const TraceSite *const *)first)->address;
    uint64_t b = site_code(capture, *(const TraceSite *const *)second)->address;
    return COMPARE(a, b);
}

GPtrArray *trace_chosen_sites(const Filter *filter, const TraceProfile *profile, GError **error)
{
    const char *name = filter_text(filter, "function"), *id = filter_text(filter, "function-id");
    g_autoptr(GArray) functions = trace_profile_functions(profile);
    const TraceFunction *chosen = NULL;
    for (guint i = 0; i < functions->len; i++) {
        const TraceFunction *function = &g_array_index(functions, TraceFunction, i);
        const FunctionRow *row = capture_function(filter->capture, function->function_id);
        bool fits = id ? function->function_id == filter_number(filter, "function-id")
                       : !name || g_str_equal(name, row->name) || g_str_equal(name, row->signature);
        if (fits && (!chosen ||
                     function->costs.of[COST_INSTRUCTIONS] > chosen->costs.of[COST_INSTRUCTIONS]))
            chosen = function;
    }
    if (!chosen && (id || name)) {
        error_set(error,
                  "the function \"%s\" did not run in this trace; see the view trace-functions",
                  id ? id : name);
        return NULL;
    }
    GPtrArray *sites = g_ptr_array_new();
    for (guint i = 0; chosen && i < profile->sites->len; i++)
        if (((const TraceSite *)profile->sites->pdata[i])->function_id == chosen->function_id)
            g_ptr_array_add(sites, profile->sites->pdata[i]);
    g_ptr_array_sort_with_data(sites, compare_sites, filter->capture);
    return sites;
}

const LocationRow *site_own_location(Capture *capture, const TraceSite *site)
{
    const CodeRow *code = site_code(capture, site);
    const LocationRow *outer = code_outer_location(capture, code);
    const LocationRow *location = code_location(capture, code);
    while (location->file_id != outer->file_id)
        location = capture_location(capture, location->caller_id);
    return location;
}

/* The functions that were inlined into hooked ones, and so have no calls of their own. */
#include "analysis/calls/cost_table.h"
#include "analysis/query/id_map.h"
#include "analysis/query/tally.h"

static const Parameter parameters[] = {{"flat", PARAMETER_FLAG, "Leave out the containers"}, {0}};

static const Column columns[] = {
    {"function", "Function", COLUMN_TEXT, COLUMN_SHOWN},
    {"weight", "Weight", COLUMN_COUNT, COLUMN_SHOWN},
    {"copies", "Times inlined", COLUMN_COUNT, COLUMN_SHOWN},
    {"container_calls", "Calls of containers", COLUMN_COUNT, COLUMN_SHOWN},
    {"size", "Code size", COLUMN_BYTES, COLUMN_SHOWN},
    FUNCTION_COLUMNS(COLUMN_EXTRA),
};

/* An inlined function, or its copies in one container. */
typedef struct Copies {
    int64_t function_id; /* the one that its row names */
    int64_t inlined_id;
    int64_t count;
    int64_t container_calls;
    int64_t size_bytes;
    int row;
} Copies;

static int add_row(Table *table, const Filter *filter, int parent, const Copies *copies)
{
    int64_t weight;
    if (__builtin_mul_overflow(copies->count, copies->container_calls, &weight))
        weight = INT64_MAX;
    int row =
        TABLE_ADD_CHILD(table, parent, cell_text(label_function(filter, copies->function_id)),
                        cell_integer(weight), cell_integer(copies->count),
                        cell_integer(copies->container_calls), cell_integer(copies->size_bytes));
    function_fill_row(filter, table, row, copies->function_id);
    return row;
}

static void add_copies(Copies *sum, const InlinedFunctionRow *row, int64_t function_id,
                       int64_t calls)
{
    *sum = (Copies){function_id, row->function_id, sum_of(sum->count, row->copy_count),
                    sum_of(sum->container_calls, calls),
                    .size_bytes = sum_of(sum->size_bytes, row->size_bytes)};
}

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(CallProfile) profile = call_profile_new(filter->capture, filter->thread_ids);
    call_profile_flatten(profile, SPLIT_NOT);
    g_autoptr(GHashTable) numbers = id_map_new(NULL);
    g_autoptr(GArray) all = g_array_new(FALSE, TRUE, sizeof(Copies));
    for (int64_t id = 1; id <= capture_last_id(filter->capture, STREAM_INLINED_FUNCTIONS); id++) {
        const InlinedFunctionRow *row = capture_find(filter->capture, STREAM_INLINED_FUNCTIONS, id);
        const CallGroup *container =
            row ? call_profile_find(profile, id_key(row->container_id, 0)) : NULL;
        /* The others ran outside the captured window, or on other threads than the chosen ones. */
        if (!container)
            continue;
        /* Each clone of a container has a row, and they share its calls. */
        void *pair = id_key(row->function_id, row->container_id);
        int64_t calls = g_hash_table_contains(numbers, pair) ? 0 : container->calls;
        add_copies(id_map_element(numbers, all, id_key(row->function_id, 0)), row, row->function_id,
                   calls);
        add_copies(id_map_element(numbers, all, pair), row, row->container_id, calls);
    }

    Table *table = TABLE_NEW(columns);
    table->is_tree = !filter_number(filter, "flat");
    for (guint i = 0; i < all->len; i++) {
        Copies *copies = &g_array_index(all, Copies, i);
        const Copies *head = id_map_element(numbers, all, id_key(copies->inlined_id, 0));
        if (copies == head || table->is_tree)
            copies->row = add_row(table, filter, copies == head ? TABLE_ROOT : head->row, copies);
    }
    table_sort(table, "-weight", error);
    if (table->row_count > 0 || !profile->groups->len)
        return calls_explain_absence(filter, table);
    table_note(
        table,
        "No inlined function is known. They come from DWARF, so build with -g and -O1 or more.");
    return table;
}

const View inlined_functions_view = {.name = "inlined-functions",
                                     .summary =
                                         "What was inlined into the hooked functions that ran",
                                     .parameters = parameters,
                                     .text_row_limit = 60,
                                     .run = run};

/* Allocations added up by the function that made them, by thread, by size or by enclosing event. */
#include "analysis/memory/allocations.h"

#include "analysis/events/event_cursor.h"
#include "analysis/query/id_map.h"
#include "analysis/query/label.h"
#include "analysis/query/tally.h"
#include "analysis/query/view.h"

/* In the order of the choices of "by". */
typedef enum Split {
    BY_SITE,
    BY_THREAD,
    BY_SIZE,
    BY_EVENT
} Split;

static const Column columns[] = {
    {"name", "Name", COLUMN_TEXT, COLUMN_SHOWN},
    {"bytes", "Size", COLUMN_BYTES, COLUMN_SHOWN},
    {"percent", "Share", COLUMN_PERCENT, COLUMN_SHOWN},
    {"allocations", "Allocations", COLUMN_COUNT, COLUMN_SHOWN},
    {"largest", "Largest", COLUMN_BYTES, COLUMN_SHOWN},
    {"mean_lifetime", "Mean lifetime", COLUMN_DURATION, COLUMN_SHOWN},
    {"start", "Largest at", COLUMN_TIME, COLUMN_EXTRA},
    {"stack_id", "Stack id", COLUMN_ID, COLUMN_LINK},
};

typedef struct Group {
    uint64_t key;
    int64_t count;
    int64_t size_bytes;
    double lifetimes_ns;
    AllocationRow largest;
} Group;

static void merge(Group *group, const Group *more)
{
    if (group->count == 0 || more->largest.size_bytes > group->largest.size_bytes)
        group->largest = more->largest;
    group->key = more->key;
    group->count += more->count;
    group->size_bytes = sum_of(group->size_bytes, more->size_bytes);
    group->lifetimes_ns += more->lifetimes_ns;
}

static uint64_t key_of(Split by, const AllocationRow *row, EventCursor *events)
{
    if (by == BY_SIZE)
        return row->size_bytes > 1 ? g_bit_storage(row->size_bytes - 1) : 0;
    if (by == BY_EVENT)
        return (uintptr_t)event_cursor_format(events, row->span.lane, row->span.start_ns);
    return by == BY_THREAD ? row->span.lane : row->stack_id;
}

static const char *name_size(const Filter *filter, unsigned bits)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    return label_printf(filter, "Up to %d %s", 1 << bits % 10, units[bits / 10]);
}

static const char *name_of(const Filter *filter, Split by, uint64_t key)
{
    if (by == BY_SITE)
        return allocation_site(filter, key);
    if (by == BY_SIZE)
        return name_size(filter, key);
    return by == BY_THREAD ? label_thread(filter, key) : (const char *)key;
}

/* Many stacks end at one site. */
static Table *tabulate(const Filter *filter, Split by, const GArray *groups)
{
    static const char *const titles[] = {"Site", "Thread", "Block size", "Event"};
    g_autoptr(GHashTable) named = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    int64_t total_bytes = 0;
    for (const Group *group = (Group *)groups->data; group < (Group *)groups->data + groups->len;
         group++) {
        const char *name = name_of(filter, by, group->key);
        if (!g_hash_table_contains(named, name))
            g_hash_table_insert(named, (void *)name, g_new0(Group, 1));
        merge(g_hash_table_lookup(named, name), group);
        total_bytes = sum_of(total_bytes, group->size_bytes);
    }

    Table *table = TABLE_NEW(columns);
    table->columns[0].title = titles[by];
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, named);
    for (void *name, *value; g_hash_table_iter_next(&iterator, &name, &value);) {
        const Group *group = value;
        TABLE_ADD(table, cell_text(name), cell_integer(group->size_bytes),
                  cell_percent(group->size_bytes, total_bytes), cell_integer(group->count),
                  cell_integer(group->largest.size_bytes),
                  cell_integer(group->lifetimes_ns / group->count),
                  cell_time(filter, group->largest.span.start_ns),
                  cell_id(group->largest.stack_id));
    }
    bool of_churn = filter_number(filter, "which") == WHICH_SHORT_LIVED;
    table_sort(table, by == BY_SIZE ? "largest" : of_churn ? "-allocations" : "-bytes", NULL);
    return table;
}

static Table *run(const Filter *filter, GError **error)
{
    g_auto(AllocationChoice) choice;
    if (!allocation_choice_init(&choice, filter, error))
        return NULL;
    Split by = filter_number(filter, "by");
    g_autoptr(EventCursor) events = event_cursor_new(filter->capture);
    g_autoptr(GHashTable) places = id_map_new(NULL);
    g_autoptr(GArray) groups = g_array_new(FALSE, TRUE, sizeof(Group));
    g_autoptr(Scan) scan = scan_new(filter->capture, &choice.selection);
    for (const AllocationRow *row; (row = allocation_next(&choice, scan));) {
        Group one = {key_of(by, row, events), 1, row->size_bytes, row->span.duration_ns, *row};
        merge(id_map_element(places, groups, GSIZE_TO_POINTER(one.key)), &one);
    }
    return memory_explain(filter, tabulate(filter, by, groups));
}

static const Parameter parameters[] = {
    {"by", PARAMETER_CHOICE, "What to add up by", "site", "site|thread|size|event"},
    ALLOCATION_PARAMETERS("all"),
    {0}};

const View allocations_view = {.name = "allocations",
                               .summary =
                                   "Allocations, leaks or churn by site, thread, size or event",
                               .parameters = parameters,
                               .text_row_limit = 30,
                               .run = run};

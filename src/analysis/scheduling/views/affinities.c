/* Where each thread may run, and on which cores its hooked calls ran. */
#include <inttypes.h>

#include "analysis/calls/cost_table.h"
#include "analysis/query/id_map.h"
#include "analysis/query/label.h"
#include "analysis/query/tally.h"

#define SHOWN_CORE_LIMIT 8

static const Column columns[] = {
    {"thread", "Thread", COLUMN_TEXT, COLUMN_SHOWN},
    {"calls", "Calls", COLUMN_COUNT, COLUMN_SHOWN},
    {"time", "In hooked functions", COLUMN_DURATION, COLUMN_SHOWN},
    {"affinity", "Affinity", COLUMN_TEXT, COLUMN_SHOWN},
    {"cores", "Calls by core", COLUMN_TEXT, COLUMN_SHOWN},
    {"tid", "tid", COLUMN_ID, COLUMN_EXTRA},
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK},
};

/* Each thread's cores together, the busiest first. */
static int compare_groups(const void *left, const void *right)
{
    const CallGroup *a = left, *b = right;
    return COMPARE(a->thread_id, b->thread_id) ?: COMPARE(b->calls, a->calls);
}

static void add_thread(Table *table, const Filter *filter, const CallProfile *profile, int first,
                       int end)
{
    int64_t calls = 0, time_ns = 0;
    for (int i = first; i < end; i++) {
        calls = sum_of(calls, call_profile_group(profile, i)->calls);
        time_ns = sum_of(time_ns, call_profile_group(profile, i)->exclusive_ns);
    }
    g_autoptr(GString) cores = g_string_new(NULL);
    for (int i = first; i < MIN(end, first + SHOWN_CORE_LIMIT); i++) {
        const CallGroup *group = call_profile_group(profile, i);
        if (group->cpu >= 0 && group->calls > 0 && calls > 0)
            g_string_append_printf(cores, "%s%.0f%% on %" PRId64, cores->len ? ", " : "",
                                   100.0 * (double)group->calls / (double)calls, group->cpu);
    }
    if (end - first > SHOWN_CORE_LIMIT)
        g_string_append_printf(cores, ", and %d more", end - first - SHOWN_CORE_LIMIT);
    const ThreadRow *thread =
        capture_thread(filter->capture, call_profile_group(profile, first)->thread_id);
    TABLE_ADD(table, cell_text(label_thread(filter, thread->id)), cell_integer(calls),
              cell_integer(time_ns), cell_if(*thread->affinity, cell_text(thread->affinity)),
              cell_text(cores->str), cell_id(thread->tid), cell_id(thread->id));
}

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(CallProfile) profile = call_profile_new(filter->capture, filter->thread_ids);
    for (int64_t id = 1; id <= profile->node_count; id++) {
        const CallNodeRow *node = call_profile_node(profile, id);
        if (node)
            call_profile_add(profile, id_key(node->thread_id, node->cpu), node, true);
    }
    g_array_sort(profile->groups, compare_groups);
    Table *table = TABLE_NEW(columns);
    for (int first = 0, end = 0; first < (int)profile->groups->len; first = end) {
        while (end < (int)profile->groups->len && call_profile_group(profile, end)->thread_id ==
                                                      call_profile_group(profile, first)->thread_id)
            end++;
        add_thread(table, filter, profile, first, end);
    }
    table_sort(table, "-calls", error);
    return calls_explain_absence(filter, table);
}

const View affinities_view = {.name = "affinities",
                              .summary = "Each thread's affinity, and its hooked calls by core",
                              .text_row_limit = 100,
                              .run = run};

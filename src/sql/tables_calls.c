#include "sql/tables_calls.h"

#include "analysis/calls/profile.h"
#include "sql/columns.h"

typedef struct FunctionCounter {
    int64_t function_id;
    int64_t thread_id;
    const char *counter;
    CallCount count;
} FunctionCounter;

// clang-format off
#define COST_COLUMNS(Row, inclusive_help) \
    FUNCTION_ID_COLUMNS(AT(Row, function_id)), \
    THREAD_COLUMNS(AT(Row, thread_id), 0, 0), \
    {"cpu", SQL_INTEGER, get_core_or_null, AT(Row, cpu), 0, "The core on which the calls began"}, \
    {"calls", SQL_INTEGER, NULL, AT(Row, calls), 0, NULL}, \
    {"inclusive", SQL_INTEGER, NULL, AT(Row, inclusive_ns), 0, inclusive_help}, \
    {"exclusive", SQL_INTEGER, NULL, AT(Row, exclusive_ns), 0, "ns outside hooked callees"}, \
    {"raw_inclusive", SQL_INTEGER, NULL, AT(Row, raw_inclusive_ns), 0, "With the hooks' own cost"}, \
    {"raw_exclusive", SQL_INTEGER, NULL, AT(Row, raw_exclusive_ns), 0, "With the hooks' own cost"}, \
    {"longest", SQL_INTEGER, get_id_or_null, AT(Row, longest_ns), 0, "Raw ns of one finished call"}

const SqlColumn calls_columns[] = {
    LANE_THREAD_COLUMNS,
    SPAN_COLUMNS,
    {"depth", SQL_INTEGER, NULL, AT(CallRow, depth), 0, "0 is outermost"},
    FUNCTION_ID_COLUMNS(AT(CallRow, function_id)),
    {"truncated", SQL_INTEGER, get_flag, AT(CallRow, truncated), 0, "1 if only a part was seen"},
    {"call_id", SQL_INTEGER, NULL, AT(CallRow, id), 0, NULL},
    {"self", SQL_INTEGER, get_event_self, 0, 0, "ns outside hooked callees"},
    {"execution", SQL_INTEGER, get_event_execution, 0, 0, "ns on a core; NULL if not recorded"},
    {"stall", SQL_INTEGER, get_event_stall, 0, 0, "ns off a core; NULL if not recorded"},
    {"paused", SQL_INTEGER, NULL, AT(CallRow, paused_ns), 0, "ns spent waiting for the recorder"},
    {0}};

const SqlColumn function_stats_columns[] = {
    COST_COLUMNS(CallGroup, "ns; recursion counts once"),
    {0}};

const SqlColumn call_paths_columns[] = {
    {"path_id", SQL_INTEGER, NULL, AT(CallNodeRow, id), ROLE_ID, "One chain of calls, thread and core"},
    {"parent_id", SQL_INTEGER, get_id_or_null, AT(CallNodeRow, parent_id), 0, "The caller's path_id"},
    COST_COLUMNS(CallNodeRow, "ns"),
    {"recursive", SQL_INTEGER, get_flag, AT(CallNodeRow, is_recursive), 0, "1 inside a call of itself"},
    {0}};

const SqlColumn function_counters_columns[] = {
    FUNCTION_ID_COLUMNS(AT(FunctionCounter, function_id)),
    THREAD_COLUMNS(AT(FunctionCounter, thread_id), 0, 0),
    {"counter", SQL_TEXT, NULL, AT(FunctionCounter, counter), 0, "As given to --pmc"},
    {"inclusive", SQL_INTEGER, NULL, AT(FunctionCounter, count.inclusive), 0, "Recursion counts once"},
    {"exclusive", SQL_INTEGER, NULL, AT(FunctionCounter, count.exclusive), 0, "Outside hooked callees"},
    {0}};

const SqlColumn skipped_functions_columns[] = {
    FUNCTION_ID_COLUMNS(AT(SkippedFunctionRow, function_id)),
    {"reason", SQL_TEXT, NULL, AT(SkippedFunctionRow, reason), 0, "Why it could not be hooked"},
    {0}};
// clang-format on

GArray *list_function_stats(Capture *capture)
{
    g_autoptr(CallProfile) profile = call_profile_new(capture, NULL);
    call_profile_flatten(profile, SPLIT_BY_THREAD_AND_CORE);
    return g_array_copy(profile->groups);
}

GArray *list_function_counters(Capture *capture)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(FunctionCounter));
    g_autoptr(CallProfile) profile = call_profile_new(capture, NULL);
    call_profile_flatten(profile, SPLIT_BY_THREAD);
    for (int number = 0; number < (int)profile->groups->len; number++) {
        const CallGroup *group = call_profile_group(profile, number);
        for (int i = 0; i < profile->counter_count && group->is_counted; i++) {
            FunctionCounter row = {group->function_id, group->thread_id, profile->counters[i],
                                   group->counts[i]};
            g_array_append_val(rows, row);
        }
    }
    return rows;
}

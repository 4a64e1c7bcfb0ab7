/* Each stretch that a thread spent running, ready or waiting, in order of time. */
#include "analysis/query/label.h"
#include "analysis/query/listing.h"
#include "analysis/scheduling/wait.h"

static const Column columns[] = {
    {"thread", "Thread", COLUMN_TEXT, COLUMN_SHOWN},
    {"state", "State", COLUMN_TEXT, COLUMN_SHOWN},
    {"start", "Start", COLUMN_TIME, COLUMN_SHOWN},
    {"duration", "Duration", COLUMN_DURATION, COLUMN_SHOWN},
    {"cpu", "Core", COLUMN_ID, COLUMN_SHOWN},
    {"reason", "Reason", COLUMN_TEXT, COLUMN_SHOWN},
    {"function", "Left the core in", COLUMN_TEXT, COLUMN_SHOWN},
    {"woken_by", "Readied by", COLUMN_TEXT, COLUMN_SHOWN},
    {"system_call", "System call", COLUMN_TEXT, COLUMN_EXTRA},
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK},
    {"function_id", "Function id", COLUMN_ID, COLUMN_LINK},
};

static void add(Table *table, const Filter *filter, const void *row)
{
    const ThreadStateRow *state = row;
    int64_t function_id;
    const char *function = wait_function(filter, state->stack_id, &function_id);
    TABLE_ADD(table, cell_text(label_thread(filter, state->span.lane)),
              cell_text(label_thread_state(state->state)), cell_time(filter, state->span.start_ns),
              cell_integer(state->span.duration_ns),
              cell_if(state->cpu >= 0, cell_integer(state->cpu)),
              cell_text(wait_reason_name(state)), cell_text(function),
              cell_text(wait_waker(filter, state)), cell_text(wait_system_call(filter, state)),
              cell_integer(state->span.lane), cell_id(function_id));
}

LISTING_VIEW(state_list_view, "state-list",
             "Each stretch between context switches, in order of time", STREAM_THREAD_STATES,
             columns, add);

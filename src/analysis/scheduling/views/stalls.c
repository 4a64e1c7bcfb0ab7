/* The longest times that threads spent off a core: where, why, and who ended each wait. */
#include "analysis/events/event.h"
#include "analysis/events/frame_set.h"
#include "analysis/locks/lock.h"
#include "analysis/query/label.h"
#include "analysis/query/tally.h"
#include "analysis/query/view.h"
#include "analysis/scheduling/wait.h"

static const Column columns[] = {
    {"thread", "Thread", COLUMN_TEXT, COLUMN_SHOWN},
    {"start", "Start", COLUMN_TIME, COLUMN_SHOWN},
    {"duration", "Duration", COLUMN_DURATION, COLUMN_SHOWN},
    {"state", "State", COLUMN_TEXT, COLUMN_EXTRA},
    {"reason", "Reason", COLUMN_TEXT, COLUMN_SHOWN},
    {"function", "Waited in", COLUMN_TEXT, COLUMN_SHOWN},
    {"event", "Event", COLUMN_TEXT, COLUMN_SHOWN},
    {"woken_by", "Readied by", COLUMN_TEXT, COLUMN_SHOWN},
    {"waker_function", "From", COLUMN_TEXT, COLUMN_SHOWN},
    {"system_call", "System call", COLUMN_TEXT, COLUMN_EXTRA},
    {"tid", "tid", COLUMN_ID, COLUMN_EXTRA},
    {"waker_tid", "Waker tid", COLUMN_ID, COLUMN_EXTRA},
    {"truncated", "Unfinished", COLUMN_FLAG, COLUMN_EXTRA},
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK},
    {"function_id", "Function id", COLUMN_ID, COLUMN_LINK},
    {"stack_id", "Stack id", COLUMN_ID, COLUMN_LINK},
    {"waker_thread_id", "Waker id", COLUMN_ID, COLUMN_LINK},
    {"lock", "Lock", COLUMN_TEXT, COLUMN_SHOWN},
    {"holder", "Holder", COLUMN_TEXT, COLUMN_SHOWN},
    {"idle", "Idle", COLUMN_FLAG, COLUMN_EXTRA},
};

static void add_stall(Table *table, const Filter *filter, const ThreadStateRow *row, bool idle)
{
    Capture *capture = filter->capture;
    g_autoptr(GString) event = g_string_new(NULL);
    int64_t function_id, waker_function_id;
    const char *function = wait_function(filter, row->stack_id, &function_id);
    TABLE_ADD(
        table, cell_text(label_thread(filter, row->span.lane)),
        cell_time(filter, row->span.start_ns), cell_integer(row->span.duration_ns),
        cell_text(label_thread_state(row->state)), cell_text(wait_reason_name(row)),
        cell_text(function), cell_text(event_name_around(capture, &row->span, event)),
        cell_text(wait_waker(filter, row)),
        cell_text(wait_function(filter, row->waker_stack_id, &waker_function_id)),
        cell_text(wait_system_call(filter, row)),
        cell_id(capture_thread(capture, row->span.lane)->tid),
        cell_id(capture_thread(capture, row->waker_thread_id)->tid),
        cell_integer(row->truncated != 0), cell_integer(row->span.lane), cell_id(function_id),
        cell_id(row->stack_id), cell_id(row->waker_thread_id),
        cell_text(lock_name(filter, row->lock_id)),
        cell_if(row->holder_thread_id, cell_text(label_thread(filter, row->holder_thread_id))),
        cell_integer(idle));
}

/* The threads whose waits hold up the program: those that have its frames, or else the first of
 * each process. */
static GArray *leading_threads_new(const Filter *filter)
{
    GArray *leaders = id_set_new();
    FrameSet frames = frame_set_choose(filter, NULL);
    for (guint i = 0; i < filter->thread_ids->len; i++) {
        const ThreadRow *thread = capture_thread(filter->capture, id_set_at(filter->thread_ids, i));
        bool is_first = thread->tid == capture_process(filter->capture, thread->process_id)->pid;
        if (frames.thread_id ? thread->id == frames.thread_id : is_first)
            id_set_add(leaders, thread->id);
    }
    return leaders;
}

/* Whether the thread waits only because it has nothing to do. */
static bool is_idle(const ThreadStateRow *row, const GArray *leaders)
{
    switch (wait_reason(row)) {
    case REASON_CORE:
    case REASON_DISK:
    case REASON_LOCK:
    case REASON_WRITE:
    case REASON_KERNEL:
    case REASON_STOPPED:
    case REASON_OTHER:
        return false;
    case REASON_JOIN:
        return true;
    default:
        return !id_set_has(leaders, row->span.lane);
    }
}

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(EventScope) scope = NULL;
    if (!event_scope_choose(filter, &scope, error))
        return NULL;
    FrameSet frames = {0};
    if (!scope && filter_number(filter, "in-frames"))
        frames = frame_set_choose(filter, NULL);
    Selection selection = frame_set_selection(&frames, filter);
    if (frames.pattern)
        scope = event_scope_new(filter, &selection, frames.pattern);
    selection.kind = STREAM_THREAD_STATES;

    int64_t wanted_state = filter_number(filter, "state");
    Longest longest = longest_start(filter, sizeof(ThreadStateRow));
    g_autoptr(GArray) rows = longest.rows;
    Longest longest_idle = longest_start(filter, sizeof(ThreadStateRow));
    g_autoptr(GArray) idle_rows = longest_idle.rows;
    g_autoptr(GArray) leaders = scope ? NULL : leading_threads_new(filter);
    g_autoptr(Scan) scan = scan_new(filter->capture, &selection);
    for (const ThreadStateRow *row; !filter_cancelled(filter) && (row = scan_next(scan));) {
        if (row->state != THREAD_RUNNING && (!wanted_state || row->state == wanted_state) &&
            event_scope_holds(scope, &row->span))
            longest_offer(leaders && is_idle(row, leaders) ? &longest_idle : &longest, row);
    }
    longest_finish(&longest);
    longest_finish(&longest_idle);
    guint stall_count = rows->len;
    g_array_append_vals(rows, idle_rows->data, MIN(idle_rows->len, longest.wanted - stall_count));
    longest.offered += longest_idle.offered;

    Table *table = TABLE_NEW(columns);
    for (guint i = 0; i < rows->len && !filter_cancelled(filter); i++)
        add_stall(table, filter, &g_array_index(rows, ThreadStateRow, i), i >= stall_count);
    bool has_locks = capture_row_count(filter->capture, STREAM_LOCKS) > 0;
    table_show_if(table, "lock", has_locks);
    table_show_if(table, "holder", has_locks);
    if (stall_count < rows->len)
        table_note(table, "The waits of idle threads come last.");
    table_show_if(table, "event", capture_row_count(filter->capture, STREAM_EVENTS) > 0);
    longest_explain(&longest, filter, table, "stalls");
    return view_explain_absence(filter, STREAM_THREAD_STATES, table);
}

static const Parameter parameters[] = {
    EVENT_SCOPE_PARAMETERS,
    {"in-frames", PARAMETER_FLAG, "If the title has frames, only stalls inside them"},
    /* In the order of ThreadState. */
    {"state", PARAMETER_CHOICE, "Only stalls of this kind", "any", "any|ready|waiting"},
    {0}};

const View stalls_view = {
    .name = "stalls",
    .summary = "The longest waits, with the function waited in and the readying thread",
    .parameters = parameters,
    .text_row_limit = 20,
    .run = run};

/* Each lock, with how long threads waited for it and who held it meanwhile; or for one lock, its
 * waiters and its holders by stack. */
#include <inttypes.h>

#include "analysis/locks/holders.h"
#include "analysis/query/id_map.h"
#include "analysis/query/label.h"
#include "analysis/query/tally.h"
#include "analysis/query/view.h"
#include "analysis/scheduling/wait.h"
#include "base/each.h"
#include "base/error.h"

static const Column columns[] = {
    {"name", "Lock", COLUMN_TEXT, COLUMN_SHOWN},
    {"kind", "Kind", COLUMN_TEXT, COLUMN_SHOWN},
    {"waits", "Waits", COLUMN_COUNT, COLUMN_SHOWN},
    {"waited", "Waited", COLUMN_DURATION, COLUMN_SHOWN},
    {"longest_wait", "Longest wait", COLUMN_DURATION, COLUMN_SHOWN},
    {"holder", "Mostly held by", COLUMN_TEXT, COLUMN_SHOWN},
    {"blocked_others", "Kept others waiting", COLUMN_DURATION, COLUMN_SHOWN},
    {"holds", "Holds", COLUMN_COUNT, COLUMN_SHOWN},
    {"held", "Held", COLUMN_DURATION, COLUMN_SHOWN},
    {"longest_hold", "Longest hold", COLUMN_DURATION, COLUMN_SHOWN},
    {"function", "At", COLUMN_TEXT, COLUMN_SHOWN},
    {"address", "Address", COLUMN_TEXT, COLUMN_EXTRA},
    {"process", "Process", COLUMN_TEXT, COLUMN_EXTRA},
    /* Of the longest wait, or failing that of the longest hold. */
    {"start", "Longest at", COLUMN_TIME, COLUMN_EXTRA},
    {"duration", "Longest", COLUMN_DURATION, COLUMN_LINK},
    {"lock_id", "Lock id", COLUMN_ID, COLUMN_EXTRA},
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK},
    {"function_id", "Function id", COLUMN_ID, COLUMN_LINK},
    {"stack_id", "Stack id", COLUMN_ID, COLUMN_LINK},
};

typedef struct Sum {
    int64_t count;
    int64_t total_ns;
    Span longest;
} Sum;

/* What one thread did with a lock at one stack; or all threads at all stacks. */
typedef struct Use {
    int64_t thread_id;
    int64_t stack_id;
    Sum waits;
    Sum holds;
    Sum blocks; /* the parts of others' waits in which it held the lock */
} Use;

typedef struct LockUses {
    int64_t lock_id;
    Use all;
    GHashTable *places;
    GArray *uses;
} LockUses;

typedef struct Survey {
    const Filter *filter;
    GHashTable *places;
    GArray *locks; /* of LockUses */
} Survey;

static void lock_uses_clear(void *uses)
{
    g_hash_table_unref(((LockUses *)uses)->places);
    g_array_unref(((LockUses *)uses)->uses);
}

static LockUses *uses_of(Survey *survey, int64_t lock_id)
{
    LockUses *lock = id_map_element(survey->places, survey->locks, id_key(0, lock_id));
    if (!lock->uses)
        *lock = (LockUses){lock_id, .places = id_map_new(NULL),
                           .uses = g_array_new(FALSE, TRUE, sizeof(Use))};
    return lock;
}

static Use *use_of(LockUses *lock, int64_t thread_id, int64_t stack_id)
{
    Use *use = id_map_element(lock->places, lock->uses, id_key(thread_id, stack_id));
    use->thread_id = thread_id;
    use->stack_id = stack_id;
    return use;
}

static void add_to(Sum *sum, const Filter *filter, const Span *span)
{
    sum->count++;
    sum->total_ns = sum_of(sum->total_ns, filter_overlap_ns(filter, span));
    if (span->duration_ns >= sum->longest.duration_ns)
        sum->longest = *span;
}

static void add_wait(Survey *survey, const LockWaitRow *row)
{
    const Filter *filter = survey->filter;
    ThreadStateRow wait = lock_wait_as_state(filter->capture, row);
    LockUses *lock = uses_of(survey, wait.lock_id);
    add_to(&lock->all.waits, filter, &wait.span);
    add_to(&use_of(lock, row->thread_id, row->stack_id)->waits, filter, &wait.span);
    g_autoptr(GArray) holders = lock_holders_new(filter->capture, &wait);
    FOR_EACH (const LockHolder, holder, holders) {
        if (!holder->span.lane)
            continue;
        add_to(&lock->all.blocks, filter, &holder->span);
        add_to(&use_of(lock, holder->span.lane, holder->stack_id)->blocks, filter, &holder->span);
    }
}

static void survey_locks(Survey *survey, const GArray *lock_ids)
{
    const Filter *filter = survey->filter;
    Selection selection = filter_lane_selection(filter, STREAM_LOCK_WAITS, lock_ids);
    g_autoptr(Scan) waits = scan_new(filter->capture, &selection);
    for (const LockWaitRow *row; !filter_cancelled(filter) && (row = scan_next(waits));) {
        if (filter_has_thread(filter, row->thread_id))
            add_wait(survey, row);
    }
    selection.kind = STREAM_LOCK_HOLDS;
    g_autoptr(Scan) holds = scan_new(filter->capture, &selection);
    for (const LockHoldRow *row; !filter_cancelled(filter) && (row = scan_next(holds));) {
        if (!filter_has_thread(filter, row->thread_id))
            continue;
        LockUses *lock = uses_of(survey, row->span.lane);
        Span span = {row->thread_id, row->span.start_ns, row->span.duration_ns};
        add_to(&lock->all.holds, filter, &span);
        add_to(&use_of(lock, row->thread_id, row->stack_id)->holds, filter, &span);
    }
}

static int compare_uses(const void *first, const void *second)
{
    const Use *a = first, *b = second;
    return COMPARE(MAX(b->waits.total_ns, b->blocks.total_ns),
                   MAX(a->waits.total_ns, a->blocks.total_ns))
               ?: COMPARE(b->holds.total_ns, a->holds.total_ns);
}

static int compare_locks(const void *first, const void *second)
{
    return compare_uses(&((const LockUses *)first)->all, &((const LockUses *)second)->all);
}

/* The thread that kept others waiting longest, or else held the lock longest; or 0. */
static int64_t main_holder(const LockUses *lock)
{
    g_autoptr(GHashTable) places = id_map_new(NULL);
    g_autoptr(GArray) totals_ns = g_array_new(FALSE, TRUE, sizeof(int64_t));
    int64_t thread_id = 0, most_ns = 0;
    FOR_EACH (const Use, use, lock->uses) {
        int64_t *total_ns = id_map_element(places, totals_ns, id_key(0, use->thread_id));
        *total_ns = sum_of(*total_ns, (lock->all.waits.count ? use->blocks : use->holds).total_ns);
        if (*total_ns > most_ns) {
            most_ns = *total_ns;
            thread_id = use->thread_id;
        }
    }
    return thread_id;
}

static Cell cell_of(const Sum *sum, int64_t value)
{
    return cell_if(sum->count, cell_integer(value));
}

static void add_use(Table *table, const Filter *filter, const LockUses *lock, const Use *use)
{
    const LockRow *row = capture_lock(filter->capture, lock->lock_id);
    bool is_whole = use == &lock->all;
    const Span *longest = use->waits.count    ? &use->waits.longest
                          : use->blocks.count ? &use->blocks.longest
                                              : &use->holds.longest;
    int64_t stack_id = is_whole ? row->stack_id : use->stack_id;
    int64_t holder_id = is_whole ? main_holder(lock) : 0, function_id;
    wait_function(filter, stack_id, &function_id);
    TABLE_ADD(
        table,
        cell_text(is_whole ? lock_name(filter, row->id) : label_thread(filter, use->thread_id)),
        cell_text(lock_kind_name(row->kind)), cell_integer(use->waits.count),
        cell_integer(use->waits.total_ns), cell_of(&use->waits, use->waits.longest.duration_ns),
        cell_text(holder_id ? label_thread(filter, holder_id) : NULL),
        cell_of(&use->blocks, use->blocks.total_ns), cell_of(&use->holds, use->holds.count),
        cell_of(&use->holds, use->holds.total_ns),
        cell_of(&use->holds, use->holds.longest.duration_ns),
        cell_text(wait_place(filter, stack_id)),
        cell_text(label_printf(filter, "%#" PRIx64, row->address)),
        cell_text(label_process(filter, row->process_id)), cell_time(filter, longest->start_ns),
        cell_integer(longest->duration_ns), cell_integer(row->id), cell_id(longest->lane),
        cell_id(function_id), cell_id(stack_id));
}

/* The visible locks, or those of them that the options name. */
static GArray *choose_locks(const Filter *filter)
{
    const char *name = filter_text(filter, "lock");
    int64_t wanted_id = filter_number(filter, "lock-id");
    const GArray *visible = filter_visible_rows(filter, STREAM_LOCKS);
    GArray *chosen = id_set_new();
    for (guint i = 0; i < visible->len; i++) {
        int64_t id = id_set_at(visible, i);
        if ((!wanted_id || id == wanted_id) && (!name || g_str_equal(name, lock_name(filter, id))))
            id_set_add(chosen, id);
    }
    return chosen;
}

static Table *run(const Filter *filter, GError **error)
{
    const char *name = filter_text(filter, "lock");
    bool lists_uses = name || filter_number(filter, "lock-id");
    g_autoptr(GArray) chosen = choose_locks(filter);
    if (name && chosen->len == 0) {
        error_set(error, "no lock is named \"%s\"; the view \"locks\" lists them", name);
        return NULL;
    }
    g_autoptr(GHashTable) places = id_map_new(NULL);
    g_autoptr(GArray) locks = g_array_new(FALSE, TRUE, sizeof(LockUses));
    g_array_set_clear_func(locks, lock_uses_clear);
    if (chosen->len > 0)
        survey_locks(&(Survey){filter, places, locks}, chosen);
    g_array_sort(locks, compare_locks);

    Table *table = TABLE_NEW(columns);
    table->columns[0].title = lists_uses ? "Thread" : "Lock";
    FOR_EACH (LockUses, lock, locks) {
        if (!lists_uses) {
            add_use(table, filter, lock, &lock->all);
            continue;
        }
        g_array_sort(lock->uses, compare_uses);
        FOR_EACH (const Use, use, lock->uses)
            add_use(table, filter, lock, use);
    }
    bool is_exact = has_exact_holds(filter->capture);
    table_show_if(table, "kind", !lists_uses);
    table_show_if(table, "holder", !lists_uses);
    table_show_if(table, "function", lists_uses);
    table_show_if(table, "holds", is_exact);
    table_show_if(table, "held", is_exact);
    table_show_if(table, "longest_hold", is_exact);
    if (!is_exact && locks->len > 0)
        table_note(table, "Record with --locks for every hold, spin locks, and the readers of "
                          "read-write locks.");
    return view_explain_absence(filter, STREAM_LOCK_WAITS, table);
}

const View locks_view = {
    .name = "locks",
    .summary = "Each lock, with its waits and holders",
    .parameters =
        PARAMETERS({"lock", PARAMETER_TEXT, "List the waiters and holders of this lock, by stack"},
                   {"lock-id", PARAMETER_INTEGER, "The same, by its id"}),
    .text_row_limit = 20,
    .run = run};

/* From the outermost call of one thread, the chain of the costliest callees. */
#include "analysis/calls/cost_table.h"
#include "analysis/query/label.h"
#include "analysis/query/views.h"

/* The path ends where the time has spread out this far. */
#define LEAST_PERCENT 5

static const Parameter parameters[] = {COST_PARAMETERS, {0}};

static const Column columns[] = {{"step", "Step", COLUMN_COUNT, COLUMN_EXTRA}};

/* A thread that only waits spends as long in its functions as one that works, so of the outermost
 * calls the one whose thread ran the most leads. Without that data, the main thread's does. */
static int64_t thread_merit(const Filter *filter, const Table *threads, int64_t thread_id)
{
    for (int row = 0; row < threads->row_count; row++) {
        Cell running = table_cell(threads, row, "running");
        if (table_cell(threads, row, "thread_id").integer == thread_id && running.type != CELL_NULL)
            return running.integer;
    }
    const ThreadRow *thread = capture_thread(filter->capture, thread_id);
    return thread->tid == capture_process(filter->capture, thread->process_id)->pid;
}

static int choose_root(const Filter *filter, const CallProfile *profile, const Table *threads)
{
    int best = TABLE_ROOT;
    int64_t best_merit = -1;
    for (int i = 0; i < (int)profile->groups->len; i++) {
        const CallGroup *group = call_profile_group(profile, i);
        if (group->parent != TABLE_ROOT)
            continue;
        int64_t merit =
            group->is_trigger ? INT64_MAX : thread_merit(filter, threads, group->thread_id);
        if (best == TABLE_ROOT || merit > best_merit ||
            (merit == best_merit &&
             group->inclusive_ns > call_profile_group(profile, best)->inclusive_ns)) {
            best = i;
            best_merit = merit;
        }
    }
    return best;
}

static void add_path(CostTable *costs, int root)
{
    const CallProfile *profile = costs->profile;
    g_autofree int *heaviest_callee = g_new0(int, profile->groups->len); /* 0 for none */
    for (int i = 0; i < (int)profile->groups->len; i++) {
        const CallGroup *group = call_profile_group(profile, i);
        int *rival = group->parent == TABLE_ROOT ? NULL : &heaviest_callee[group->parent];
        if (rival &&
            (!*rival || group->inclusive_ns > call_profile_group(profile, *rival)->inclusive_ns))
            *rival = i;
    }
    costs->whole_ns = call_profile_group(profile, root)->inclusive_ns;
    for (int number = root;; number = heaviest_callee[number]) {
        const CallGroup *group = call_profile_group(profile, number);
        cost_table_add(costs, TABLE_ROOT, group, (Cell[]){cell_integer(costs->table->row_count)},
                       1);
        int64_t callee_ns = call_profile_group(profile, heaviest_callee[number])->inclusive_ns;
        if (!heaviest_callee[number] || callee_ns < costs->whole_ns / 100 * LEAST_PERCENT)
            return;
    }
}

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(CostTable) costs = cost_table_new(filter, columns, G_N_ELEMENTS(columns), error);
    if (!costs)
        return NULL;
    call_profile_merge_paths(costs->profile, true);
    if (!costs->profile->groups->len)
        return cost_table_finish(costs);
    g_autoptr(Table) threads =
        view_run_within(filter, (ViewCall){&threads_view, .limit = 64}, error);
    if (!threads)
        return NULL;
    int root = choose_root(filter, costs->profile, threads);
    add_path(costs, root);
    table_note(costs->table, "On %s. Each function calls the next.",
               label_thread(filter, call_profile_group(costs->profile, root)->thread_id));
    return cost_table_finish(costs);
}

const View hot_path_view = {.name = "hot-path",
                            .summary = "The costliest chain of hooked calls",
                            .parameters = parameters,
                            .text_row_limit = 100,
                            .run = run};

/* One hooked function, between its callers and its callees. */
#include "analysis/calls/cost_table.h"
#include "analysis/query/id_map.h"

static const Column columns[] = {{"role", "Role", COLUMN_TEXT, COLUMN_SHOWN},
                                 {"wing", "Wing", COLUMN_ID, COLUMN_LINK}};

typedef enum Wing {
    WING_CALLER,
    WING_CENTRE,
    WING_CALLEE,
    WING_COUNT
} Wing;

static const char *const wing_names[WING_COUNT] = {"caller", "function", "callee"};

/* Whether the same caller called the same function further out, which recursion can do. */
static bool repeats_call(const CallProfile *profile, const CallNodeRow *node,
                         const CallNodeRow *caller)
{
    const CallNodeRow *outer = node->is_recursive ? caller : NULL;
    for (const CallNodeRow *above; outer && (above = call_profile_parent(profile, outer));
         outer = above) {
        if (outer->function_id == node->function_id && above->function_id == caller->function_id)
            return true;
    }
    return false;
}

/* A caller's row has the figures of the calls that it made to the centre. */
static void add_to_wing(CallProfile *profile, GByteArray *wings, Wing wing, int64_t function_id,
                        const CallNodeRow *node, bool is_nested)
{
    int number = call_profile_add(profile, id_key(wing, function_id), node, is_nested);
    call_profile_group(profile, number)->function_id = function_id;
    if (wings->len < profile->groups->len)
        g_byte_array_append(wings, &(guint8){wing}, 1);
}

static Table *run(const Filter *filter, GError **error)
{
    int64_t centre = function_choose_one(filter, error);
    g_autoptr(CostTable) costs =
        centre ? cost_table_new(filter, columns, G_N_ELEMENTS(columns), error) : NULL;
    if (!costs)
        return NULL;
    CallProfile *profile = costs->profile;
    g_autoptr(GByteArray) wings = g_byte_array_new();
    costs->whole_ns = 0;
    for (int64_t id = 1; id <= profile->node_count && !filter_cancelled(filter); id++) {
        const CallNodeRow *node = call_profile_node(profile, id);
        const CallNodeRow *caller = node ? call_profile_parent(profile, node) : NULL;
        if (node && node->function_id == centre)
            add_to_wing(profile, wings, WING_CENTRE, centre, node, node->is_recursive);
        if (caller && node->function_id == centre)
            add_to_wing(profile, wings, WING_CALLER, caller->function_id, node,
                        repeats_call(profile, node, caller));
        if (caller && caller->function_id == centre)
            add_to_wing(profile, wings, WING_CALLEE, node->function_id, node,
                        repeats_call(profile, node, caller));
    }
    for (guint i = 0; i < wings->len; i++) {
        if (wings->data[i] == WING_CENTRE)
            costs->whole_ns = call_profile_group(profile, (int)i)->inclusive_ns;
    }
    for (guint i = 0; i < wings->len; i++)
        cost_table_add(
            costs, TABLE_ROOT, call_profile_group(profile, (int)i),
            (Cell[]){cell_text(wing_names[wings->data[i]]), cell_integer(wings->data[i])}, 2);
    table_sort(costs->table, "-inclusive", error);
    table_sort(costs->table, "wing", error);
    return cost_table_finish(costs);
}

const View butterfly_view = {.name = "butterfly",
                             .summary = "The callers and the callees of a hooked function",
                             .parameters = PARAMETERS(FUNCTION_PARAMETERS, COST_PARAMETERS),
                             .run = run};

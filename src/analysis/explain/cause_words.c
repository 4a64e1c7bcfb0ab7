/* Puts causes into words. */
#include "analysis/explain/cause.h"
#include "analysis/explain/path_words.h"
#include "analysis/query/label.h"
#include "base/duration.h"
#include "base/each.h"
#include "store/read/conceal.h"

/* What a cause did is mentioned from this share of its excess, and a leaf is listed from that. */
#define ACTIVITY_SHARE 0.25
#define LEAF_SHARE 0.05
#define LEAF_LIMIT 6
/* A cause is said to be in the events that have this share of its time. */
#define IN_EVENTS_SHARE 0.95

/* Stretches that have the same words. */
typedef struct Group {
    Leaf leaf;
    const Stretch *largest;
} Group;

/* Returns NULL for a stretch that belongs to no group. */
typedef const char *GroupKey(const ExcessTree *tree, const Cause *cause, const Stretch *stretch);

static int compare_groups(const void *first, const void *second, void *tree)
{
    return COMPARE(excess_of(tree, &((const Group *)second)->leaf.amount),
                   excess_of(tree, &((const Group *)first)->leaf.amount));
}

/* The groups that have `share` of the cause's excess and enough samples, the largest first. */
static GArray *group_by(const ExcessTree *tree, const Cause *cause, GroupKey *key_of, double share)
{
    GArray *groups = g_array_new(FALSE, FALSE, sizeof(Group));
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH_POINTER (const Stretch, stretch, cause->stretches) {
        const char *key = key_of(tree, cause, stretch);
        if (!key)
            continue;
        if (!g_hash_table_contains(numbers, key)) {
            g_hash_table_insert(numbers, (void *)key, GUINT_TO_POINTER(groups->len));
            g_array_append_vals(groups, &(Group){{key}, stretch}, 1);
        }
        Group *group =
            &g_array_index(groups, Group, GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key)));
        amount_add(&group->leaf.amount, &stretch->amount, 1);
        if (excess_of(tree, &stretch->amount) > excess_of(tree, &group->largest->amount))
            group->largest = stretch;
    }
    for (guint i = groups->len; i-- > 0;) {
        const Amount *amount = &g_array_index(groups, Group, i).leaf.amount;
        if (excess_of(tree, amount) < share * excess_of(tree, &cause->amount) ||
            !excess_is_sure(tree, amount))
            g_array_remove_index_fast(groups, i);
    }
    g_array_sort_with_data(groups, compare_groups, (void *)tree);
    return groups;
}

static const char *known_work(const ExcessTree *tree, const Cause *cause G_GNUC_UNUSED,
                              const Stretch *stretch)
{
    return code_signs_words(excess_tree_branch(tree, stretch->node)->signs);
}

static bool is_wait(const Stretch *stretch)
{
    return !part_is_sampled(stretch->part) && !stretch->yields;
}

/* For a wait, this is only its kind. */
static const char *activity(const ExcessTree *tree G_GNUC_UNUSED, const Cause *cause G_GNUC_UNUSED,
                            const Stretch *stretch)
{
    if (is_wait(stretch))
        return step_kind_name(stretch->part->longest.kind);
    return stretch->yields ? POLLS_BY_YIELDING : stretch->kernel_work;
}

static const char *leaf_words(const ExcessTree *tree, const Cause *cause, const Stretch *stretch)
{
    const char *path = path_words(tree, cause->node, stretch->node);
    const char *doing = is_wait(stretch) ? "waiting" : activity(tree, cause, stretch);
    return label_printf(tree->filter, "%s%s%s", *path ? path : "its own code", doing ? ": " : "",
                        doing ? doing : "");
}

GArray *cause_leaves(const Causes *causes, const Cause *cause)
{
    GArray *leaves = g_array_new(FALSE, FALSE, sizeof(Leaf));
    if (!cause_has_path(causes, cause))
        return leaves;
    g_autoptr(GArray) groups = group_by(causes->tree, cause, leaf_words, LEAF_SHARE);
    bool says_more = false;
    FOR_EACH (const Group, group, groups)
        says_more |= *path_words(causes->tree, cause->node, group->largest->node);
    if (!says_more ||
        (groups->len == 1 && excess_tree_branch(causes->tree, cause->node)->rank == CODE_RUNTIME))
        return leaves;
    Leaf rest = {"all else", cause->amount};
    for (guint i = 0; i < MIN(groups->len, LEAF_LIMIT); i++) {
        const Leaf *leaf = &g_array_index(groups, Group, i).leaf;
        g_array_append_vals(leaves, leaf, 1);
        amount_add(&rest.amount, &leaf->amount, -1);
    }
    if (leaves->len > 0 && rest.amount.duration_ns > 0)
        g_array_append_val(leaves, rest);
    return leaves;
}

/* Whether some function on the path was seen in this event alone, in the way that it took time. */
static bool is_unique(const Causes *causes, const Cause *cause, Sightings *sightings)
{
    const Explanation *explanation = causes->explanation;
    StreamKind stream = part_is_sampled(cause->part) ? STREAM_SAMPLES : STREAM_THREAD_STATES;
    /* A function deep in a library may be unique while the call that the words name is not. */
    for (int node = path_best_node(causes->tree, cause->node); node != TABLE_ROOT;
         node = excess_tree_parent(causes->tree, node)) {
        const CallNode *call = call_tree_node(causes->tree->calls, node);
        if (call->kind == NODE_FUNCTION &&
            sightings_only_in(sightings, stream, call->id, &explanation->typical.room,
                              &explanation->typical.extent))
            return true;
    }
    return false;
}

/* Says whether the work is new or has grown, after a comma; "" if there is nothing to go by. */
static const char *against_typical(const Causes *causes, const Cause *cause, Sightings *sightings)
{
    const Filter *filter = causes->tree->filter;
    const Typical *typical = &causes->explanation->typical;
    const Amount *amount = &cause->amount;
    if (!typical->count)
        return "";
    if (amount->typical_ns == 0)
        return is_unique(causes, cause, sightings) ? ", in no other frame"
                                                   : ", not seen in a typical frame";
    double sample_count = amount->typical_sample_count * typical->count;
    if (sample_count > 0 && sample_count < FEWEST_SAMPLES - 0.5 && part_is_sampled(cause->part))
        return ", seldom seen in a typical frame";
    return label_printf(filter, causes->tree->subtracts ? ", up from the usual %s" : ", usually %s",
                        duration_format(amount->typical_ns).text);
}

static void append_activities(GString *text, const Causes *causes, const Cause *cause)
{
    const ExcessTree *tree = causes->tree;
    g_autoptr(GArray) groups = group_by(tree, cause, known_work, 0.5);
    g_autoptr(GArray) more = group_by(tree, cause, activity, ACTIVITY_SHARE);
    guint known_count = groups->len;
    g_array_append_vals(groups, more->data, more->len);
    for (guint i = 0; i < groups->len; i++) {
        const Group *group = &g_array_index(groups, Group, i);
        const Amount *amount = &group->leaf.amount;
        g_string_append(text, i ? ", and " : ": ");
        if (amount->duration_ns < (1 - ACTIVITY_SHARE) * cause->amount.duration_ns)
            g_string_append_printf(text, "for %s ", duration_format(amount->duration_ns).text);
        g_string_append(text, i >= known_count && is_wait(group->largest)
                                  ? explanation_describe(tree->filter, causes->explanation,
                                                         group->largest->part)
                                  : group->leaf.words);
    }
}

static const char *event_words(const ExcessTree *tree, const Cause *cause G_GNUC_UNUSED,
                               const Stretch *stretch)
{
    return part_event_name(tree->filter, tree->explanation, stretch->part);
}

/* " (in Load textures and Load sounds)"; nothing if two events do not hold the cause. */
static void append_events(GString *text, const Causes *causes, const Cause *cause)
{
    g_autoptr(GArray) groups = group_by(causes->tree, cause, event_words, 0);
    const Group *events = (const Group *)groups->data;
    int64_t held_ns = 0;
    for (guint i = 0; i < MIN(groups->len, 2); i++) {
        held_ns += events[i].leaf.amount.duration_ns;
        if (held_ns >= IN_EVENTS_SHARE * cause->amount.duration_ns) {
            g_string_append_printf(text, " (in %s%s%s)", events[0].leaf.words, i ? " and " : "",
                                   i ? events[i].leaf.words : "");
            return;
        }
    }
}

static bool is_on_several_threads(const Cause *cause)
{
    int64_t elsewhere_ns = 0;
    FOR_EACH_POINTER (const Stretch, stretch, cause->stretches) {
        if (stretch->part->longest.span.lane != cause->part->longest.span.lane)
            elsewhere_ns += stretch->amount.duration_ns;
    }
    return elsewhere_ns > ACTIVITY_SHARE * cause->amount.duration_ns;
}

/* "ready, but Hog had the core". */
static const char *describe_ready(const Causes *causes, const Part *ready)
{
    const Filter *filter = causes->tree->filter;
    const Explanation *explanation = causes->explanation;
    int holder = explanation_worst_child(explanation, ready - explanation_part(explanation, 0));
    if (holder < 0 || part_is_throttled(ready))
        return explanation_describe(filter, explanation, ready);
    return label_printf(
        filter, "ready, but %s",
        explanation_describe(filter, explanation, explanation_part(explanation, holder)));
}

const char *cause_describe(const Causes *causes, const Cause *cause, Sightings *sightings,
                           bool with_time)
{
    const Filter *filter = causes->tree->filter;
    const Explanation *explanation = causes->explanation;
    const Part *part = cause->part, *wait = part;
    const Part *queued = NULL;
    while (wait->parent != TABLE_ROOT) {
        wait = explanation_part(explanation, wait->parent);
        queued = wait->longest.kind == STEP_QUEUED ? wait : queued;
    }
    int64_t lane = part->longest.span.lane;
    g_autoptr(GString) text = g_string_new(NULL);
    if (lane != explanation->event.span.lane)
        g_string_printf(text, "%s%s: ", lane ? label_thread(filter, lane) : "GPU",
                        is_on_several_threads(cause) ? " and others" : "");
    if (with_time && !cause_has_path(causes, cause))
        g_string_append_printf(text, "%s ", duration_format(cause->amount.duration_ns).text);

    if (cause_has_path(causes, cause)) {
        g_string_append(text, path_words(causes->tree, TABLE_ROOT, cause->node));
        if (part_is_sampled(part))
            append_events(text, causes, cause);
        g_string_append_printf(text, ", %s%s", duration_format(cause->amount.duration_ns).text,
                               against_typical(causes, cause, sightings));
        append_activities(text, causes, cause);
    } else if (part->longest.kind == STEP_READY) {
        g_string_append(text, describe_ready(causes, part));
    } else {
        /* The part's samples, if it has any, are not this cause's. */
        Part unsampled = *part;
        unsampled.sample_count = 0;
        g_string_append(text, explanation_describe(filter, explanation, &unsampled));
        if (part->longest.kind == STEP_RUNNING &&
            !capture_conceals(filter->capture, capture_thread(filter->capture, lane)->process_id) &&
            capture_row_count(filter->capture, STREAM_SAMPLES) > 0)
            g_string_append(text, cause->amount.sample_count < FEWEST_SAMPLES
                                      ? ", with too few samples to say where"
                                      : ", in no one function");
    }
    if (wait != part && wait->longest.kind != STEP_FOR_GPU && part->longest.kind != STEP_READY)
        g_string_append_printf(text, ", while %s was %s",
                               label_thread(filter, explanation->event.span.lane),
                               explanation_describe(filter, explanation, wait));
    if (queued)
        g_string_append_printf(text, "; %s", explanation_describe(filter, explanation, queued));
    return label_printf(filter, "%s", text->str);
}

int64_t cause_function_id(const Causes *causes, const Cause *cause)
{
    const CallNode *call =
        call_tree_node(causes->tree->calls, path_best_node(causes->tree, cause->node));
    return call->kind == NODE_FUNCTION ? call->id : 0;
}

const char *causes_describe(const Causes *causes, Sightings *sightings, bool with_time)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < MIN(causes->list->len, CAUSES_IN_A_LINE); i++) {
        const Cause *cause = &g_array_index(causes->list, Cause, i);
        g_string_append(text, i ? "; also " : "");
        g_string_append(text, cause_describe(causes, cause, sightings, i || with_time));
    }
    return text->len ? label_printf(causes->tree->filter, "%s", text->str) : NULL;
}

#include "analysis/events/event_groups.h"

#include "analysis/events/fiber.h"
#include "analysis/events/recursion.h"
#include "analysis/query/id_map.h"
#include "analysis/query/tally.h"

#define FORMAT_LIMIT 100000
#define ROUGH_STEP_COUNT 32

typedef struct Grouper {
    Capture *capture;
    StreamKind kind;
    const EventRow *within;
    EventGroupFlags flags;
    GHashTable *formats; /* a number for each distinct format */
    GHashTable *sites;   /* that number, by site */
    GHashTable *places;  /* in `groups`, by owner and that number */
    GArray *groups;
    Recursion *recursion;
} Grouper;

/* Returns 0 past the limit. A call's site is its function, whose id serves as it is. */
static int number_format(int64_t site_id, void *context)
{
    Grouper *grouper = context;
    if (grouper->kind == STREAM_CALLS)
        return (int)site_id;
    void *number = g_hash_table_lookup(grouper->sites, id_key(0, site_id));
    if (number)
        return GPOINTER_TO_INT(number);
    const char *format = capture_site(grouper->capture, site_id)->format;
    number = g_hash_table_lookup(grouper->formats, format);
    if (!number && g_hash_table_size(grouper->formats) < FORMAT_LIMIT) {
        number = GINT_TO_POINTER(g_hash_table_size(grouper->formats) + 1);
        g_hash_table_insert(grouper->formats, (void *)format, number);
    }
    if (number)
        g_hash_table_insert(grouper->sites, id_key(0, site_id), number);
    return GPOINTER_TO_INT(number);
}

static bool is_descendant(const EventTotal *total, const EventRow *ancestor)
{
    return total->longest.depth > ancestor->depth &&
           total->span.start_ns >= ancestor->span.start_ns &&
           span_end_ns(&total->span) <= span_end_ns(&ancestor->span);
}

static int64_t owner_of(const Grouper *grouper, int64_t lane)
{
    if (grouper->flags & EVENT_GROUPS_BY_THREAD)
        return lane;
    if (grouper->kind == STREAM_CALLS)
        return 0;
    return capture_lane(grouper->capture, stream_lane_id(grouper->kind, lane)).process_id;
}

static bool add_total(const EventTotal *total, void *context)
{
    Grouper *grouper = context;
    if (total->count <= 0 || (grouper->within && !is_descendant(total, grouper->within)))
        return true;
    int64_t owner_id = owner_of(grouper, total->span.lane);
    int number = number_format(total->longest.site_id, grouper);
    if (!grouper->within)
        recursion_note(grouper->recursion, total, number);
    EventGroup *group = id_map_element(grouper->places, grouper->groups, id_key(owner_id, number));
    if (group->count == 0) {
        group->format = number && grouper->kind != STREAM_CALLS
                            ? capture_site(grouper->capture, total->longest.site_id)->format
                            : NULL;
        group->owner_id = owner_id;
        group->shortest_ns = total->shortest_ns;
    }
    if (group->count == 0 || total->longest.span.duration_ns > group->longest.span.duration_ns) {
        group->longest = total->longest;
        group->longest.more_arguments = NULL;
    }
    int64_t duration_ns = MAX(total->duration_ns, 0);
    group->count = sum_of(group->count, total->count);
    group->duration_ns = sum_of(group->duration_ns, duration_ns);
    group->self_ns =
        sum_of(group->self_ns, duration_ns - CLAMP(total->children_ns, 0, duration_ns));
    group->stall_ns = sum_of(group->stall_ns, CLAMP(total->stall_ns, 0, duration_ns));
    group->lacks_stalls |=
        grouper->kind == STREAM_EVENTS && !lane_has_stalls(grouper->capture, total->span.lane);
    group->shortest_ns = MIN(group->shortest_ns, total->shortest_ns);
    if (grouper->flags & EVENT_GROUPS_WITH_DISTRIBUTION)
        distribution_add(&group->durations, total);
    return true;
}

static bool add_summary(const Summary *summary, const void *longest, void *context)
{
    return add_total(&(EventTotal){.span = summary->span,
                                   .count = summary->count,
                                   .duration_ns = summary->busy_ns,
                                   .longest = *(const EventRow *)longest},
                     context);
}

static void take_out_inner(const InnerTime *inner, void *context)
{
    Grouper *grouper = context;
    EventGroup *group = id_map_element(grouper->places, grouper->groups,
                                       id_key(owner_of(grouper, inner->lane), inner->kind));
    group->duration_ns -= MIN(inner->duration_ns, group->duration_ns);
    group->stall_ns -= MIN(inner->stall_ns, group->stall_ns);
}

static void clear_group(void *group)
{
    distribution_clear(&((EventGroup *)group)->durations);
}

GArray *event_groups_new(const Filter *filter, StreamKind kind, const EventRow *within,
                         EventGroupFlags flags)
{
    Selection selection =
        within ? selection_of_span(kind, &within->span) : filter_selection(filter, kind);
    g_autoptr(GHashTable) formats = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) sites = id_map_new(NULL);
    g_autoptr(GHashTable) places = id_map_new(NULL);
    GArray *groups = g_array_new(FALSE, TRUE, sizeof(EventGroup));
    g_array_set_clear_func(groups, clear_group);
    g_autoptr(Recursion) recursion = recursion_new();
    Grouper grouper = {filter->capture, kind,   within, flags,    formats,
                       sites,           places, groups, recursion};
    if (flags & EVENT_GROUPS_ROUGHLY)
        scan_summaries(filter->capture, &selection, filter_length_ns(filter) / ROUGH_STEP_COUNT + 1,
                       add_summary, &grouper);
    else
        tally_events(filter, &selection, add_total, &grouper);
    for (guint i = 0; i < groups->len; i++) {
        EventGroup *group = &g_array_index(groups, EventGroup, i);
        group->mean_ns = group->duration_ns / group->count;
    }
    recursion_visit(recursion, filter, &selection, number_format, take_out_inner, &grouper);
    return groups;
}

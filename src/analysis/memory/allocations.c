#include "analysis/memory/allocations.h"

#include <inttypes.h>

#include "analysis/query/gauge.h"
#include "analysis/query/label.h"
#include "analysis/query/pattern.h"
#include "analysis/query/view.h"
#include "analysis/stacks/standard_library.h"
#include "base/error.h"

#define LANE_ALLOCATOR_LIMIT 16

/* A capture may end a little after its blocks that were not freed do. */
#define END_SLACK_NS 100000000

static bool outlives(const AllocationRow *row, int64_t time_ns)
{
    return row->flags & ALLOCATION_NOT_FREED || span_end_ns(&row->span) > time_ns;
}

bool allocation_is(const Filter *filter, const AllocationRow *row, Which which, int64_t short_ns)
{
    /* A capture that was cut from a longer one starts with the remainders of older blocks. */
    bool is_older = row->span.start_ns < filter->from_ns ||
                    (row->flags & ALLOCATION_REMAINDER &&
                     row->span.start_ns <= capture_start_ns(filter->capture));
    if (which != WHICH_LIVE && is_older)
        return false;
    if (which == WHICH_LIVE || which == WHICH_NOT_FREED)
        return outlives(row, filter->to_ns);
    if (which == WHICH_SHORT_LIVED)
        return !row->flags && row->span.duration_ns < short_ns;
    return !(row->flags & ALLOCATION_REMAINDER);
}

GArray *allocators_chosen(const Filter *filter, GError **error)
{
    const char *pattern = filter_text(filter, "allocator");
    g_auto(PatternSearch) search = pattern_search_start(pattern);
    int64_t last_id = capture_last_id(filter->capture, STREAM_ALLOCATORS);
    for (int64_t id = 1; id <= last_id; id++) {
        const AllocatorRow *allocator = capture_get(filter->capture, STREAM_ALLOCATORS, id);
        pattern_search_offer(&search, allocator->name, id);
    }
    if (search.ids->len > 0 || last_id == 0 || g_str_equal(pattern, "heap"))
        return g_array_ref(search.ids);
    error_set(error, "no allocator matches \"%s\"; the view \"memory\" lists them", pattern);
    return NULL;
}

bool allocation_choose(AllocationChoice *choice, const Filter *filter, Which which, GError **error)
{
    *choice = (AllocationChoice){filter,
                                 filter_selection(filter, STREAM_ALLOCATIONS),
                                 which,
                                 filter_number(filter, "shorter-than"),
                                 g_array_new(FALSE, TRUE, sizeof(int64_t)),
                                 NULL};
    g_autoptr(GArray) ids = allocators_chosen(filter, error);
    if (!ids)
        return false;

    Selection *selection = &choice->selection;
    if (choice->which == WHICH_LIVE || choice->which == WHICH_NOT_FREED)
        selection->from_ns = MIN(filter->to_ns, capture_end_ns(filter->capture) - END_SLACK_NS);
    g_array_set_size(choice->peaks_ns, capture_last_id(filter->capture, STREAM_ALLOCATORS) + 1);
    for (guint i = 0; i < ids->len; i++) {
        const AllocatorRow *allocator =
            capture_get(filter->capture, STREAM_ALLOCATORS, id_set_at(ids, i));
        int64_t peak_ns = choice->which == WHICH_PEAK
                              ? gauge_peak(filter, allocator->use_counter_id).span.start_ns
                              : 1;
        g_array_index(choice->peaks_ns, int64_t, id_set_at(ids, i)) = peak_ns;
        if (choice->which == WHICH_PEAK && ids->len == 1)
            selection->from_ns = selection->to_ns = peak_ns;
    }
    return true;
}

bool allocation_choice_init(AllocationChoice *choice, const Filter *filter, GError **error)
{
    return allocation_choose(choice, filter, filter_number(filter, "which"), error) &&
           event_scope_choose(filter, &choice->scope, error);
}

void allocation_choice_clear(AllocationChoice *choice)
{
    g_clear_pointer(&choice->peaks_ns, g_array_unref);
    event_scope_free(choice->scope);
}

bool allocation_is_chosen(const void *item, const void *context)
{
    const AllocationRow *row = item;
    const AllocationChoice *choice = context;
    int64_t peak_ns = (uint64_t)row->allocator_id < choice->peaks_ns->len
                          ? g_array_index(choice->peaks_ns, int64_t, row->allocator_id)
                          : 0;
    bool fits = choice->which == WHICH_PEAK
                    ? row->span.start_ns <= peak_ns && outlives(row, peak_ns)
                    : allocation_is(choice->filter, row, choice->which, choice->short_ns);
    return peak_ns && fits &&
           (!choice->scope ||
            event_scope_holds(choice->scope, &(Span){row->span.lane, row->span.start_ns, 0}));
}

const AllocationRow *allocation_next(const AllocationChoice *choice, Scan *scan)
{
    for (const AllocationRow *row; !filter_cancelled(choice->filter) && (row = scan_next(scan));) {
        if (allocation_is_chosen(row, choice))
            return row;
    }
    return NULL;
}

Table *memory_explain(const Filter *filter, Table *table)
{
    if (!table)
        return NULL;
    bool has_any = capture_row_count(filter->capture, STREAM_ALLOCATIONS) > 0;
    if (has_any && table->total_row_count == 0 && !filter_text(filter, "match")) {
        g_ptr_array_set_size(table->notes, 0);
        table_note(table,
                   "No allocation is of that kind; widen the range, or choose another allocator.");
    }
    view_explain_absence(filter, STREAM_ALLOCATIONS, table);
    if (has_any && filter->process_ids->len > 1)
        table_note(table, "Memory covers the title only.");
    return table;
}

Cell cell_address(GString *text, uint64_t address)
{
    g_string_printf(text, "0x%012" PRIx64, address);
    return cell_text(text->str);
}

/* The first entry from `depth` on that is the user's own code; or the array's length. */
static guint skip_standard_library(const Filter *filter, const GArray *entries, guint depth)
{
    while (depth < entries->len && entry_is_in_standard_library(
                                       filter->capture, &g_array_index(entries, StackEntry, depth)))
        depth++;
    return depth;
}

static const char *label_line(const Filter *filter, const GArray *entries, guint depth)
{
    const StackEntry *entry = &g_array_index(entries, StackEntry, depth);
    const char *path = capture_file(filter->capture, entry->location->file_id)->path;
    if (!*path)
        return label_stack_entry(filter, entry);
    return label_printf(filter, "%s (%s:%" PRId64 ")", label_stack_entry(filter, entry),
                        basename(path), entry->location->line);
}

const char *allocation_site(const Filter *filter, int64_t stack_id)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(StackEntry));
    capture_expand_stack(filter->capture, stack_id, entries);
    if (entries->len == 0)
        return "[no stack]";
    int64_t innermost_id = g_array_index(entries, StackEntry, 0).location->function_id;
    bool is_custom = g_str_has_prefix(capture_function(filter->capture, innermost_id)->name,
                                      "PIXRecordMemoryAllocationEvent");
    guint depth = skip_standard_library(filter, entries, is_custom);
    const char *site = label_line(filter, entries, depth < entries->len ? depth : 0);
    /* What reports a custom block is usually the allocator, which is the same for all of them. */
    guint caller = skip_standard_library(filter, entries, depth + 1);
    if (!is_custom || caller >= entries->len)
        return site;
    return label_printf(filter, "%s from %s", site, label_line(filter, entries, caller));
}

int64_t memory_gauge_id(const Filter *filter, const char *key)
{
    const char *text = capture_metadata(filter->capture, key);
    return text ? g_ascii_strtoll(text, NULL, 10) : 0;
}

void memory_add_lanes(Table *lanes, const Filter *filter)
{
    Capture *capture = filter->capture;
    int64_t title_id = 0;
    for (guint i = 0; i < filter->process_ids->len; i++) {
        const ProcessRow *process = capture_process(capture, id_set_at(filter->process_ids, i));
        title_id = process->is_title ? process->id : title_id;
    }
    for (int64_t id = 1;
         id <= MIN(capture_last_id(capture, STREAM_ALLOCATORS), LANE_ALLOCATOR_LIMIT); id++) {
        const AllocatorRow *allocator = capture_get(capture, STREAM_ALLOCATORS, id);
        lanes_add_gauge(lanes, filter, allocator->use_counter_id, title_id);
        lanes_add_gauge(lanes, filter, allocator->rate_counter_id, title_id);
    }
    if (capture_last_id(capture, STREAM_ALLOCATORS) > 0) {
        lanes_add_gauge(lanes, filter, memory_gauge_id(filter, RESIDENT_COUNTER_KEY), title_id);
        lanes_add_gauge(lanes, filter, memory_gauge_id(filter, FAULTS_COUNTER_KEY), title_id);
    }
}

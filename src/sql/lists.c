#include "sql/lists.h"

#include "analysis/calls/profile.h"
#include "analysis/events/frame_set.h"
#include "analysis/query/id_set.h"

GArray *list_frames(Capture *capture)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(ListedFrame));
    g_autoptr(Filter) filter = filter_new(capture, NULL, NULL, NULL, NULL);
    FrameSet frames = filter ? frame_set_choose(filter, NULL) : (FrameSet){0};
    if (!frames.pattern)
        return rows;
    g_autoptr(EventPattern) pattern = event_pattern_new(capture, frames.pattern);
    Selection selection = frame_set_selection(&frames, filter);
    g_autoptr(Scan) scan = scan_new(capture, &selection);
    for (const EventRow *event; (event = scan_next(scan));) {
        if (!event_pattern_matches(pattern, event))
            continue;
        ListedFrame row = {*event, selection.kind, frames.source};
        row.event.more_arguments = NULL;
        g_array_append_val(rows, row);
    }
    return rows;
}

bool frame_is_between_presents(const void *row, const void *capture)
{
    const SiteRow *site = capture_site((Capture *)capture, ((const EventRow *)row)->site_id);
    return frame_source_of(site) == FRAMES_FROM_PRESENT;
}

GArray *list_machine(Capture *capture)
{
    MachineRow machine = capture_machine(capture);
    return g_array_append_val(g_array_new(FALSE, FALSE, sizeof machine), machine);
}

GArray *list_modules(Capture *capture)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(MappedModule));
    g_autoptr(GArray) mapped = id_set_new();
    g_autoptr(GHashTable) pairs = g_hash_table_new(NULL, NULL);
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_MAPPINGS); id++) {
        const MappingRow *mapping = capture_find(capture, STREAM_MAPPINGS, id);
        if (!mapping)
            continue;
        MappedModule row = {*capture_module(capture, mapping->module_id), mapping->process_id};
        uint64_t pair = (uint64_t)mapping->process_id << 32 ^ mapping->module_id;
        if (g_hash_table_add(pairs, GSIZE_TO_POINTER(pair)))
            g_array_append_val(rows, row);
        id_set_add(mapped, mapping->module_id);
    }
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_MODULES); id++) {
        MappedModule row = {.module = *capture_module(capture, id)};
        if (row.module.id && !id_set_has(mapped, id))
            g_array_append_val(rows, row);
    }
    return rows;
}

GArray *list_function_stats(Capture *capture)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(CallNodeRow));
    g_autoptr(CallProfile) profile = call_profile_new(capture, NULL);
    call_profile_flatten(profile, SPLIT_BY_THREAD_AND_CORE);
    for (int number = 0; number < (int)profile->groups->len; number++) {
        const CallGroup *group = call_profile_group(profile, number);
        CallNodeRow row = {.thread_id = group->thread_id,
                           .cpu = group->cpu,
                           .function_id = group->function_id,
                           .calls = group->calls,
                           .inclusive_ns = group->inclusive_ns,
                           .exclusive_ns = group->exclusive_ns,
                           .raw_inclusive_ns = group->raw_inclusive_ns,
                           .raw_exclusive_ns = group->raw_exclusive_ns,
                           .longest_ns = group->longest_ns,
                           .untimed_calls = group->untimed_calls};
        g_array_append_val(rows, row);
    }
    return rows;
}

GArray *list_function_counters(Capture *capture)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(FunctionCounter));
    g_autoptr(CallProfile) profile = call_profile_new(capture, NULL);
    call_profile_flatten(profile, SPLIT_BY_THREAD);
    for (int number = 0; number < (int)profile->groups->len; number++) {
        const CallGroup *group = call_profile_group(profile, number);
        for (int i = 0; i < profile->counter_count && group->is_counted; i++) {
            FunctionCounter row = {{.inclusive = group->counts[i].inclusive,
                                    .exclusive = group->counts[i].exclusive,
                                    .counter = profile->counters[i]},
                                   group->function_id,
                                   group->thread_id};
            g_array_append_val(rows, row);
        }
    }
    return rows;
}

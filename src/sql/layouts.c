#include "sql/layouts.h"

#include <sqlite3.h>
#include <string.h>

#include "analysis/gpu/gpu.h"
#include "sql/lists.h"
#include "store/streams/rows_events.h"
#include "store/streams/rows_gpu.h"
#include "store/streams/rows_io.h"
#include "store/streams/rows_memory.h"
#include "store/streams/rows_trace.h"

// clang-format off
#define PROCESS(field) "pid=" field ".pid? process_id=" field " "
#define THREAD(field) \
    "pid=" field ".process_id.pid? tid=" field ".tid? process_id=" field ".process_id " \
    "thread_id=" field " "
#define ANY_LANE "pid=lane.process_id.pid? tid=lane.thread_id.tid? process_id=lane.process_id " \
    "thread_id=lane.thread_id "
#define SPAN "start duration end_time "
#define FUNCTION "function=function_id.name? function_id module=function_id.module_id.module "
#define COSTS FUNCTION THREAD("thread_id") \
    "cpu calls inclusive exclusive raw_inclusive raw_exclusive longest "
#define OPERATION SPAN "op path offset=known_offset bytes error stack_id call size " \
    "result=known_result source disk_bytes deleted "
#define QUEUE PROCESS("lane.process_id") "queue=lane.name? queue_id=lane "
#define FENCE_END(end) end "_work_id " end "_queue=" end "_queue_id.name? " \
    end "_tid=" end "_thread_id.tid? " end "_thread_id "

/* Released names and meanings never change. */
const SqlTable sql_layouts[] = {
    {"metadata", STREAM_METADATA, 3, .layout = "key value "},
    {"machine", STREAM_MACHINE, 1, "", SOURCE_LIST, .list = list_machine},
    {"processes", STREAM_PROCESSES, 8,
     .layout = "pid ppid=parent_pid name is_title process_id=id command start end_time=end "},
    {"threads", STREAM_THREADS, 8, .layout = "tid " PROCESS("process_id")
     "name thread_id=id priority affinity start end_time=end "},
    {"modules", STREAM_MODULES, 7, PROCESS("process_id")
     "path build_id has_symbols has_lines module module_id=id problem ",
     SOURCE_LIST, .list = list_modules},
    {"mappings", STREAM_MAPPINGS, 6,
     .layout = PROCESS("process_id") "module=module_id.module module_id time address size "},
    {"functions", STREAM_FUNCTIONS, 6, .layout = "function_id=id function=name signature "
     "module=module_id.module file=file_id.path line module_id "},
    {"events", STREAM_EVENTS, 11, .layout = "event_id=id parent_id " ANY_LANE SPAN
     "depth name format=site_id.format color=site_id.color source=site_id.source truncated self "
     "execution stall=known_stall lane_id=lane "},
    {"frames", STREAM_TITLE_FRAMES, 11, "frame_id=id " THREAD("lane") SPAN
     "name=listed_name source=listed_source truncated ", SOURCE_LIST, .list = list_frames},
    {"lanes", STREAM_LANES, 5, "lane_id=id kind name process_id thread_id ", SOURCE_LIST,
     .list = capture_lanes},
    {"links", STREAM_LINKS, 14, .layout = "kind from_lane_id from_time=start from_event_id=from_event "
     "to_lane_id to_time=end_time to_event_id=to_event "},
    {"event_arguments", STREAM_EVENT_ARGUMENTS, 9,
     .layout = "event_id key value lane_id=lane time=start marker_rank "},
    {"markers", STREAM_MARKERS, 8,
     .layout = THREAD("lane") "time=start name color=site_id.color format=site_id.format "
     "level=known_level "},
    {"counters", STREAM_COUNTERS, 4,
     .layout = PROCESS("lane.process_id") "time=start name=lane.name value counter_id=lane "},
    {"samples", STREAM_SAMPLES, 5, .layout = THREAD("lane") "time=start cpu stack_id lane_id=work_lane "},
    {"stacks", STREAM_STACKS, 4, .layout = "stack_id=id complete "},
    {"stack_frames", STREAM_STACKS, 4, "stack_id=id depth function "
     "function_id=entry_location.function_id module=entry_frame.module_id.module "
     "file=entry_location.file_id.path line=entry_location.line inlined "
     "module_id=entry_frame.module_id address=entry_frame.address "
     "in_kernel=entry_frame.module_id.in_kernel language=entry_frame.module_id.language ", .source = SOURCE_STACK_ENTRIES},
    {"thread_states", STREAM_THREAD_STATES, 12, .layout = THREAD("lane") SPAN
     "state cpu stack_id waker_kind=waker_class waker_tid=waker_thread_id.tid? waker_stack_id "
     "waker_thread_id waker_detail=waker_kind reason system_call=system_call_name truncated "
     "lane_id=work_lane lock_id holder_tid=holder_thread_id.tid? holder_thread_id "},
    {"locks", STREAM_LOCKS, 6,
     .layout = "lock_id=id " PROCESS("process_id") "address name kind variable stack_id "},
    {"core_runs", STREAM_CORE_RUNS, 5, .layout = "cpu=lane " THREAD("thread_id") SPAN},
    {"losses", STREAM_LOSSES, 5, .layout = "source " THREAD("lane") SPAN "count "},

    {"calls", STREAM_CALLS, 11, .layout = THREAD("lane") SPAN "depth " FUNCTION
     "truncated call_id=id self execution stall=known_stall paused "},
    {"function_stats", STREAM_CALL_NODES, 13, COSTS "untimed_calls ", SOURCE_LIST,
     .list = list_function_stats},
    {"function_counters", STREAM_CALL_COUNTERS, 5,
     FUNCTION THREAD("thread_id") "counter inclusive exclusive ",
     SOURCE_LIST, .list = list_function_counters},
    {"call_paths", STREAM_CALL_NODES, 13, .layout = "path_id=id parent_id " COSTS "recursive "},
    {"skipped_functions", STREAM_SKIPPED_FUNCTIONS, 3, .layout = FUNCTION "reason "},

    {"instructions", STREAM_TRACES, 6, "seq address=code_address function=function_id.name? "
     "function_id text module=function_id.module_id.module file=location_id.file_id.path "
     "line=location_id.line ", .source = SOURCE_INSTRUCTIONS},
    {"memory_accesses", STREAM_TRACES, 6, "seq address size is_write ", .source = SOURCE_ACCESSES},

    {"file_io", STREAM_FILE_IO, 18, .layout = THREAD("lane") OPERATION "ring_id "},
    {"ring_requests", STREAM_RING_REQUESTS, 18, .layout = "ring_id=lane " THREAD("thread_id")
     OPERATION "registered batch_id batch_size queue_depth "},
    {"drive_requests", STREAM_DRIVE_REQUESTS, 6,
     .layout = "drive=lane.name drive_id=lane " SPAN "op bytes=size queue_depth "},
    {"allocations", STREAM_ALLOCATIONS, 9, .layout = THREAD("lane")
     "time=start address size freed_at allocator=allocator_id.name metadata stack_id remainder "},

    {"gpu_queues", STREAM_GPU_QUEUES, 8, .layout = "queue_id=id " PROCESS("process_id")
     "queue=name kind family queue_index=index device calibrated "},
    {"gpu_work", STREAM_GPU_WORK, 14, .layout = "work_id=id " QUEUE
     "submit_tid=submit_thread_id.tid? submit_thread_id submit_time " SPAN
     "latency name command_buffers=command_buffer_count "},
    {"gpu_events", STREAM_GPU_EVENTS, 15, .layout = "event_id=id work_id " QUEUE SPAN
     "depth name format=site_id.format kind parent_id color=site_id.color self truncated "},
    {"gpu_frames", STREAM_TITLE_FRAMES, 11, .layout = "frame " THREAD("lane") SPAN,
     .keeps = frame_is_between_presents},
    {"fence_links", STREAM_LINKS, .layout = "kind=ends fence=handle value=timeline_value "
     "signal_time=start " FENCE_END("signal") "wake_time " FENCE_END("wake")
     "wait_time fence_kind fence_name=name link_id=id " PROCESS("lane"), .keeps = link_is_fence},
    {"gpu_heaps", STREAM_GPU_HEAPS, 10, .layout = "heap_id=id " PROCESS("process_id")
     "heap=name device size device_local allocated_counter_id used_counter_id=usage_counter_id "
     "budget_counter_id "},
    {"gpu_memory", STREAM_GPU_MEMORY, 14, .layout = "kind allocation_id " PROCESS("lane.process_id")
     "tid=thread_id.tid? thread_id time=start freed_at size offset name handle heap=lane.name "
     "heap_id=lane device_local=lane.device_local memory_type properties stack_id "},
    {"gpu_jobs", STREAM_GPU_JOBS, 7, .layout = "engine=lane.name device=lane.device engine_id=lane "
     PROCESS("process_id") "submit_tid=thread_id.tid? submit_time " SPAN "busy polled=lane.polled "},
    {"gpu_paging", STREAM_GPU_MOVES, 6,
     .layout = PROCESS("lane") "time=start size source=from destination=to "},
    {0}};

/* The columns that spell a reference out. "@" is the field. "*" is the start of the field's name,
 * such as the "waker_" of waker_thread_id. */
static const char *const reference_layouts[STREAM_KIND_COUNT] = {
    [STREAM_PROCESSES] = "*pid=@.pid? ",
    [STREAM_THREADS] = "*pid=@.process_id.pid? *tid=@.tid? *process_id=@.process_id ",
    [STREAM_FUNCTIONS] = "*function=@.name? ",
    [STREAM_SITES] = "*format=@.format *color=@.color "};

#define EVENT_LAYOUT "event_id=id depth name format=site_id.format color=site_id.color self truncated "
// clang-format on

static void append_reference(GString *layout, const FieldInfo *field, bool is_lane)
{
    const Schema *target = schema_of(field->target);
    const char *noun = target->fields[target->key_column].noun;
    g_autofree char *key = g_strconcat(noun, "_id", NULL);
    const char *name = is_lane ? key : field->name;
    g_autoptr(GString) more = g_string_new(reference_layouts[field->target]);
    if (is_lane && !more->len && schema_find_field(target, "process_id") >= 0)
        g_string_append(more, PROCESS("@.process_id"));
    if (is_lane && !reference_layouts[field->target] && schema_find_field(target, "name") >= 0)
        g_string_append_printf(more, "%s=@.name ", noun);
    bool ends_in_key = g_str_has_suffix(name, key);
    g_autofree char *prefix = g_strndup(name, strlen(name) - strlen(ends_in_key ? key : "id"));
    g_string_replace(more, "*", prefix, 0);
    g_string_replace(more, "@", field->name, 0);
    g_string_append_printf(layout, "%s%s=%s ", more->str, name, field->name);
}

void layout_append_fields(GString *layout, const Schema *schema, size_t first_column)
{
    size_t column = first_column;
    if (column == 0 && schema->timed) {
        if (schema->lanes)
            append_reference(layout, &schema->fields[0], true);
        g_string_append_printf(layout, "%s" SPAN "%s", schema->lanes ? "" : "cpu=lane ",
                               schema->nests ? EVENT_LAYOUT : "");
        column = (schema->nests ? sizeof(EventRow) : sizeof(Span)) / sizeof(Field);
    }
    for (; column < schema->width; column++) {
        const FieldInfo *field = &schema->fields[column];
        int length = strlen(field->name) - (g_str_has_suffix(field->name, "_ns")      ? 3
                                            : g_str_has_suffix(field->name, "_bytes") ? 6
                                                                                      : 0);
        if (sqlite3_keyword_check(field->name, length))
            length = strlen(field->name);
        if (field->type == FIELD_ID)
            g_string_append_printf(layout, "%s_id=%s ", field->noun, field->name);
        else if (field->type == FIELD_REFERENCE)
            append_reference(layout, field, false);
        else
            g_string_append_printf(layout, "%.*s=%s ", length, field->name, field->name);
    }
}

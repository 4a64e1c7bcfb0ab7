/* Every SQL table and its columns. Released names and meanings never change. */
#include "sql/columns.h"
#include "sql/tables_calls.h"
#include "sql/tables_gpu.h"
#include "sql/tables_io.h"
#include "sql/tables_memory.h"
#include "sql/tables_trace.h"
#include "store/streams/rows_gpu.h"
#include "store/streams/rows_io.h"
#include "store/streams/rows_memory.h"
#include "store/streams/rows_trace.h"

// clang-format off
#define LIFE_COLUMNS(Row) \
    {"start", SQL_INTEGER, get_id_or_null, AT(Row, start_ns), 0, "NULL if before the capture"}, \
    {"end_time", SQL_INTEGER, get_id_or_null, AT(Row, end_ns), 0, "NULL if after the capture"}

static const SqlColumn metadata[] = {
    {"key", SQL_TEXT, NULL, AT(MetadataRow, key), 0, "type, scope, options, machine, unavailable..."},
    {"value", SQL_TEXT, NULL, AT(MetadataRow, value), 0, NULL},
    {0}};

static const SqlColumn processes[] = {
    {"pid", SQL_INTEGER, NULL, AT(ProcessRow, pid), 0, "As the recorder saw it"},
    {"ppid", SQL_INTEGER, NULL, AT(ProcessRow, parent_pid), 0, "The parent's pid"},
    {"name", SQL_TEXT, NULL, AT(ProcessRow, name), 0, "Of the executable; empty if unknown"},
    {"is_title", SQL_INTEGER, get_flag, AT(ProcessRow, is_title), 0, "1 for the title"},
    {"process_id", SQL_INTEGER, NULL, AT(ProcessRow, id), ROLE_ID, "Survives a pid's reuse"},
    {"command", SQL_TEXT, NULL, AT(ProcessRow, command), 0, "The command line"},
    LIFE_COLUMNS(ProcessRow),
    {0}};

static const SqlColumn threads[] = {
    {"tid", SQL_INTEGER, NULL, AT(ThreadRow, tid), 0, "As the recorder saw it"},
    PROCESS_COLUMNS(AT(ThreadRow, process_id)),
    {"name", SQL_TEXT, NULL, AT(ThreadRow, name), 0, "Its last name"},
    {"thread_id", SQL_INTEGER, NULL, AT(ThreadRow, id), ROLE_ID, "Survives a tid's reuse"},
    {"priority", SQL_INTEGER, NULL, AT(ThreadRow, priority), 0, "20 + nice; negative for real time"},
    {"affinity", SQL_TEXT, NULL, AT(ThreadRow, affinity), 0, "The cores that it may use: 0-3,6"},
    LIFE_COLUMNS(ThreadRow),
    {0}};

#define MODULE AT(MappingRow, module_id)
static const SqlColumn modules[] = {
    PROCESS_COLUMNS(AT(MappingRow, process_id)),
    {"path", SQL_TEXT, get_module_path, MODULE, 0, NULL},
    {"build_id", SQL_TEXT, get_module_build_id, MODULE, 0, "In hexadecimal"},
    {"has_symbols", SQL_INTEGER, get_module_has_symbols, MODULE, 0, "1 if its functions have names"},
    {"has_lines", SQL_INTEGER, get_module_has_lines, MODULE, 0, "1 if it has source lines"},
    {"module", SQL_TEXT, get_module_name, MODULE, 0, "The last part of the path"},
    {"module_id", SQL_INTEGER, NULL, MODULE, 0, "The same in every process"},
    {"problem", SQL_TEXT, get_module_problem, MODULE, 0, "Why names or lines are missing"},
    {0}};

static const SqlColumn mappings[] = {
    PROCESS_COLUMNS(AT(MappingRow, process_id)),
    {"module", SQL_TEXT, get_module_name, MODULE, 0, "The last part of the path"},
    {"module_id", SQL_INTEGER, NULL, MODULE, 0, NULL},
    {"time", SQL_INTEGER, NULL, AT(MappingRow, time_ns), 0, "When the code was mapped"},
    {"address", SQL_INTEGER, NULL, AT(MappingRow, address), 0, "In the process"},
    {"size", SQL_INTEGER, NULL, AT(MappingRow, size_bytes), 0, "Bytes"},
    {0}};

static const SqlColumn functions[] = {
    {"function_id", SQL_INTEGER, NULL, AT(FunctionRow, id), ROLE_ID, "Tells overloads apart"},
    {"function", SQL_TEXT, NULL, AT(FunctionRow, name), 0, "Demangled, without parameters"},
    {"signature", SQL_TEXT, NULL, AT(FunctionRow, signature), 0, "With parameters"},
    {"module", SQL_TEXT, get_module_name, AT(FunctionRow, module_id), 0, "The last part of the path"},
    {"file", SQL_TEXT, get_file_path, AT(FunctionRow, file_id), 0, NULL},
    {"line", SQL_INTEGER, get_id_or_null, AT(FunctionRow, line), 0, "Where it is declared"},
    {"module_id", SQL_INTEGER, get_id_or_null, AT(FunctionRow, module_id), 0, NULL},
    {0}};

static const SqlColumn events[] = {
    {"event_id", SQL_INTEGER, NULL, AT(EventRow, id), ROLE_ID, NULL},
    {"parent_id", SQL_INTEGER, get_event_parent_id, 0, ROLE_PARENT, "NULL at depth 0"},
    LANE_THREAD_COLUMNS,
    SPAN_COLUMNS,
    {"depth", SQL_INTEGER, NULL, AT(EventRow, depth), 0, "0 is outermost"},
    {"name", SQL_TEXT, get_event_name, AT(EventRow, site_id), 0, "Frame 71"},
    {"format", SQL_TEXT, get_site_format, AT(EventRow, site_id), 0, "Frame %d"},
    {"color", SQL_INTEGER, get_site_color, AT(EventRow, site_id), 0, "0xFFrrggbb, or an index"},
    {"source", SQL_TEXT, get_site_source, AT(EventRow, site_id), 0, "'api' or 'bracket'"},
    {"truncated", SQL_INTEGER, get_flag, AT(EventRow, truncated), 0, "1 if it never ended"},
    {"self", SQL_INTEGER, get_event_self, 0, 0, "ns outside its children"},
    {"execution", SQL_INTEGER, get_event_execution, 0, 0, "ns on a core; NULL if not recorded"},
    {"stall", SQL_INTEGER, get_event_stall, 0, 0, "ns off a core; NULL if not recorded"},
    {0}};

static const SqlColumn markers[] = {
    LANE_THREAD_COLUMNS,
    TIME_COLUMN,
    {"name", SQL_TEXT, get_marker_name, AT(MarkerRow, site_id), 0, NULL},
    {"color", SQL_INTEGER, get_site_color, AT(MarkerRow, site_id), 0, "0xFFrrggbb, or an index"},
    {"format", SQL_TEXT, get_site_format, AT(MarkerRow, site_id), 0, NULL},
    {0}};

static const SqlColumn counters[] = {
    {"pid", SQL_INTEGER, get_counter_pid, LANE, ROLE_OF_LANE, "As the recorder saw it"},
    {"process_id", SQL_INTEGER, get_counter_process_id, LANE, ROLE_OF_LANE, "Survives a pid's reuse"},
    TIME_COLUMN,
    {"name", SQL_TEXT, get_counter_name, LANE, ROLE_OF_LANE, NULL},
    {"value", SQL_REAL, NULL, AT(CounterRow, value), 0, NULL},
    {"counter_id", SQL_INTEGER, NULL, LANE, ROLE_LANE, "One name in one process"},
    {0}};

static const SqlColumn samples[] = {
    LANE_THREAD_COLUMNS,
    TIME_COLUMN,
    {"cpu", SQL_INTEGER, get_core_or_null, AT(SampleRow, cpu), 0, NULL},
    {"stack_id", SQL_INTEGER, get_id_or_null, AT(SampleRow, stack_id), 0, "NULL if none was taken"},
    {0}};

static const SqlColumn stacks[] = {
    {"stack_id", SQL_INTEGER, NULL, AT(StackRow, id), ROLE_ID, NULL},
    {"complete", SQL_INTEGER, get_flag, AT(StackRow, complete), 0, "1 if it reaches the thread's root"},
    {0}};

static const SqlColumn stack_frames[] = {
    {"stack_id", SQL_INTEGER, NULL, AT(StackRow, id), ROLE_ID, NULL},
    {"depth", SQL_INTEGER, get_entry_depth, 0, ROLE_DEPTH, "0 is innermost"},
    {"function", SQL_TEXT, get_entry_function, 0, 0, "Demangled, without parameters"},
    {"function_id", SQL_INTEGER, get_entry_function_id, 0, 0, "Tells overloads apart"},
    {"module", SQL_TEXT, get_entry_module, 0, 0, "The last part of the path"},
    {"file", SQL_TEXT, get_entry_file, 0, 0, NULL},
    {"line", SQL_INTEGER, get_entry_line, 0, 0, NULL},
    {"inlined", SQL_INTEGER, get_entry_inlined, 0, 0, "1 if inlined into the next frame"},
    {"module_id", SQL_INTEGER, get_entry_module_id, 0, 0, NULL},
    {"address", SQL_INTEGER, get_entry_address, 0, 0, "In the module, as addr2line takes it; in the kernel, the offset in the function"},
    {"in_kernel", SQL_INTEGER, get_entry_in_kernel, 0, 0, "1 for a kernel frame"},
    {0}};

#define STATE(field) AT(ThreadStateRow, field)
static const SqlColumn thread_states[] = {
    LANE_THREAD_COLUMNS,
    SPAN_COLUMNS,
    {"state", SQL_TEXT, get_state_name, STATE(state), 0, "'running', 'ready' or 'waiting'"},
    {"cpu", SQL_INTEGER, get_core_or_null, STATE(cpu), 0, "The core that it runs on, or last left"},
    {"stack_id", SQL_INTEGER, get_id_or_null, STATE(stack_id), 0, "At which it left the core"},
    {"waker_kind", SQL_TEXT, get_waker_kind, STATE(waker_kind), 0, "'thread' or 'interrupt'"},
    {"waker_tid", SQL_INTEGER, get_thread_tid, STATE(waker_thread_id), 0, "The readying thread"},
    {"waker_stack_id", SQL_INTEGER, get_id_or_null, STATE(waker_stack_id), 0, "Its stack"},
    {"waker_thread_id", SQL_INTEGER, get_id_or_null, STATE(waker_thread_id), 0, NULL},
    {"waker_detail", SQL_TEXT, get_waker_detail, STATE(waker_kind), 0, "'thread', 'timer' or 'interrupt'"},
    {"reason", SQL_TEXT, get_wait_reason, 0, 0, "'lock', 'sleep', 'disk', 'poll', 'core'..."},
    {"system_call", SQL_TEXT, get_system_call, 0, 0, "The one that it waits in"},
    {"truncated", SQL_INTEGER, get_flag, STATE(truncated), 0, "1 if the capture ended first"},
    {0}};

static const SqlColumn core_runs[] = {
    {"cpu", SQL_INTEGER, NULL, LANE, ROLE_LANE, NULL},
    THREAD_COLUMNS(AT(CoreRunRow, thread_id), 0, 0),
    SPAN_COLUMNS,
    {0}};

static const SqlColumn losses[] = {
    {"source", SQL_TEXT, NULL, AT(LossRow, source), 0, "What was dropped"},
    LANE_THREAD_COLUMNS,
    SPAN_COLUMNS,
    {"count", SQL_INTEGER, NULL, AT(LossRow, count), 0, NULL},
    {0}};
// clang-format on

/* One mapping for each module of each process, and one without a process for any other module. */
static GArray *list_modules(Capture *capture)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(MappingRow));
    g_autoptr(GArray) mapped = id_set_new();
    g_autoptr(GHashTable) pairs = g_hash_table_new(NULL, NULL);
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_MAPPINGS); id++) {
        const MappingRow *mapping = capture_find(capture, STREAM_MAPPINGS, id);
        if (!mapping)
            continue;
        uint64_t pair = (uint64_t)mapping->process_id << 32 ^ mapping->module_id;
        if (g_hash_table_add(pairs, GSIZE_TO_POINTER(pair)))
            g_array_append_vals(rows, mapping, 1);
        id_set_add(mapped, mapping->module_id);
    }
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_MODULES); id++) {
        if (capture_module(capture, id)->id && !id_set_has(mapped, id))
            g_array_append_vals(rows, &(MappingRow){.module_id = id}, 1);
    }
    return rows;
}

// clang-format off
const SqlTable sql_tables[] = {
    {"metadata", SOURCE_DICTIONARY, STREAM_METADATA, 0, NULL, metadata},
    {"processes", SOURCE_DICTIONARY, STREAM_PROCESSES, 0, NULL, processes},
    {"threads", SOURCE_DICTIONARY, STREAM_THREADS, 0, NULL, threads},
    {"modules", SOURCE_LIST, STREAM_MAPPINGS, 0, list_modules, modules},
    {"mappings", SOURCE_DICTIONARY, STREAM_MAPPINGS, 0, NULL, mappings},
    {"functions", SOURCE_DICTIONARY, STREAM_FUNCTIONS, 0, NULL, functions},
    {"events", SOURCE_TIMED, STREAM_EVENTS, STREAM_THREADS, NULL, events},
    {"markers", SOURCE_TIMED, STREAM_MARKERS, STREAM_THREADS, NULL, markers},
    {"counters", SOURCE_TIMED, STREAM_COUNTERS, STREAM_COUNTER_NAMES, NULL, counters},
    {"samples", SOURCE_TIMED, STREAM_SAMPLES, STREAM_THREADS, NULL, samples},
    {"stacks", SOURCE_DICTIONARY, STREAM_STACKS, 0, NULL, stacks},
    {"stack_frames", SOURCE_STACK_ENTRIES, STREAM_STACKS, 0, NULL, stack_frames},
    {"thread_states", SOURCE_TIMED, STREAM_THREAD_STATES, STREAM_THREADS, NULL, thread_states},
    {"core_runs", SOURCE_TIMED, STREAM_CORE_RUNS, 0, NULL, core_runs},
    {"losses", SOURCE_TIMED, STREAM_LOSSES, STREAM_THREADS, NULL, losses},
    {"calls", SOURCE_TIMED, STREAM_CALLS, STREAM_THREADS, NULL, calls_columns},
    {"function_stats", SOURCE_LIST, STREAM_CALL_NODES, 0, list_function_stats, function_stats_columns},
    {"function_counters", SOURCE_LIST, STREAM_CALL_COUNTERS, 0, list_function_counters, function_counters_columns},
    {"call_paths", SOURCE_DICTIONARY, STREAM_CALL_NODES, 0, NULL, call_paths_columns},
    {"skipped_functions", SOURCE_DICTIONARY, STREAM_SKIPPED_FUNCTIONS, 0, NULL, skipped_functions_columns},
    {"instructions", SOURCE_INSTRUCTIONS, STREAM_TRACES, 0, NULL, instructions_columns},
    {"memory_accesses", SOURCE_ACCESSES, STREAM_TRACES, 0, NULL, memory_accesses_columns},
    {"file_io", SOURCE_TIMED, STREAM_FILE_IO, STREAM_THREADS, NULL, file_io_columns},
    {"ring_requests", SOURCE_TIMED, STREAM_RING_REQUESTS, STREAM_RINGS, NULL, ring_requests_columns},
    {"drive_requests", SOURCE_TIMED, STREAM_DRIVE_REQUESTS, STREAM_DRIVES, NULL, drive_requests_columns},
    {"allocations", SOURCE_TIMED, STREAM_ALLOCATIONS, STREAM_THREADS, NULL, allocations_columns},
    {"gpu_queues", SOURCE_DICTIONARY, STREAM_GPU_QUEUES, 0, NULL, gpu_queues_columns},
    {"gpu_work", SOURCE_TIMED, STREAM_GPU_WORK, STREAM_GPU_QUEUES, NULL, gpu_work_columns},
    {"gpu_events", SOURCE_TIMED, STREAM_GPU_EVENTS, STREAM_GPU_QUEUES, NULL, gpu_events_columns},
    {"gpu_frames", SOURCE_TIMED, STREAM_GPU_FRAMES, STREAM_THREADS, NULL, gpu_frames_columns},
    {"fence_links", SOURCE_TIMED, STREAM_FENCE_LINKS, STREAM_PROCESSES, NULL, fence_links_columns},
    {"gpu_heaps", SOURCE_DICTIONARY, STREAM_GPU_HEAPS, 0, NULL, gpu_heaps_columns},
    {"gpu_memory", SOURCE_TIMED, STREAM_GPU_MEMORY, STREAM_GPU_HEAPS, NULL, gpu_memory_columns},
    {"gpu_jobs", SOURCE_TIMED, STREAM_GPU_JOBS, STREAM_GPU_ENGINES, NULL, gpu_jobs_columns},
    {"gpu_paging", SOURCE_TIMED, STREAM_GPU_MOVES, STREAM_PROCESSES, NULL, gpu_paging_columns},
    {0}};
// clang-format on

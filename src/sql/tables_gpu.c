#include "sql/tables_gpu.h"

#include "analysis/gpu/gpu.h"
#include "sql/columns.h"

/* The value may use `field`, `row` and `capture`. */
#define GETTER(name, value)                                                                        \
    static Cell name(const SqlRow *row, int64_t field)                                             \
    {                                                                                              \
        Capture *capture = row->filter->capture;                                                   \
        (void)capture, (void)field;                                                                \
        return value;                                                                              \
    }
#define ROW(Row) ((const Row *)row->row)
#define BEFORE(time_ns, length_ns) cell_integer((int64_t)((uint64_t)(time_ns) - (length_ns)))

GETTER(get_queue_name, cell_if(field, cell_text(capture_gpu_queue(capture, field)->name)))
GETTER(get_queue_process_id, cell_id(capture_gpu_queue(capture, field)->process_id))
GETTER(get_queue_pid, get_process_pid(row, capture_gpu_queue(capture, field)->process_id))
GETTER(get_queue_kind, cell_text(gpu_queue_kind_name(field)))
GETTER(get_submit_time, BEFORE(ROW(Span)->start_ns, field))
GETTER(get_queued_time, cell_if(ROW(GpuJobRow)->thread_id, BEFORE(ROW(Span)->start_ns, field)))
GETTER(get_event_kind, cell_text(gpu_event_kind_name(field)))
GETTER(get_link_kind, cell_text(fence_link_kind_name(field)))
GETTER(get_fence_kind, cell_text(fence_kind_name(field)))
GETTER(get_fence_name, cell_if(*ROW(FenceLinkRow)->name, cell_text(ROW(FenceLinkRow)->name)))
GETTER(get_fence_value,
       cell_if(ROW(FenceLinkRow)->fence_kind == FENCE_TIMELINE_SEMAPHORE, cell_integer(field)))
GETTER(get_wait_time, cell_if(field, BEFORE(span_end_ns(row->row), field)))
GETTER(get_heap_name, cell_text(capture_gpu_heap(capture, field)->name))
GETTER(get_heap_process_id, cell_id(capture_gpu_heap(capture, field)->process_id))
GETTER(get_heap_pid, get_process_pid(row, capture_gpu_heap(capture, field)->process_id))
GETTER(get_heap_is_local, cell_integer(!!capture_gpu_heap(capture, field)->is_device_local))
GETTER(get_memory_kind, cell_text(gpu_memory_kind_name(field)))
GETTER(get_memory_name, cell_if(*ROW(GpuMemoryRow)->name, cell_text(ROW(GpuMemoryRow)->name)))
GETTER(get_properties, cell_text(gpu_memory_properties(field, row->text)))
GETTER(get_freed_at, cell_if(!field, cell_integer(span_end_ns(row->row))))
GETTER(get_engine_name, cell_text(capture_gpu_engine(capture, field)->name))
GETTER(get_engine_device, cell_text(capture_gpu_engine(capture, field)->device))
GETTER(get_engine_is_polled, cell_integer(!!capture_gpu_engine(capture, field)->is_polled))

// clang-format off
#define QUEUE_COLUMNS \
    {"pid", SQL_INTEGER, get_queue_pid, LANE, ROLE_OF_LANE, "As the recorder saw it"}, \
    {"process_id", SQL_INTEGER, get_queue_process_id, LANE, ROLE_OF_LANE, "Survives a pid's reuse"}, \
    {"queue", SQL_TEXT, get_queue_name, LANE, ROLE_OF_LANE, "Its name"}, \
    {"queue_id", SQL_INTEGER, NULL, LANE, ROLE_LANE, NULL}
#define NAME_COLUMNS \
    {"name", SQL_TEXT, get_event_name, AT(EventRow, site_id), 0, "Cascade 2"}, \
    {"format", SQL_TEXT, get_site_format, AT(EventRow, site_id), 0, "Cascade %d"}

const SqlColumn gpu_queues_columns[] = {
    {"queue_id", SQL_INTEGER, NULL, AT(GpuQueueRow, id), ROLE_ID, NULL},
    PROCESS_COLUMNS(AT(GpuQueueRow, process_id)),
    {"queue", SQL_TEXT, NULL, AT(GpuQueueRow, name), 0, "The title's name for it, or one by its kind"},
    {"kind", SQL_TEXT, get_queue_kind, AT(GpuQueueRow, kind), 0, "'graphics', 'compute', 'transfer' or 'other'"},
    {"family", SQL_INTEGER, NULL, AT(GpuQueueRow, family), 0, NULL},
    {"queue_index", SQL_INTEGER, NULL, AT(GpuQueueRow, index), 0, "In its family"},
    {"device", SQL_TEXT, NULL, AT(GpuQueueRow, device), 0, NULL},
    {"calibrated", SQL_INTEGER, get_flag, AT(GpuQueueRow, is_calibrated), 0, "0 if its clock's offset is estimated"},
    {0}};

#define WORK(field) AT(GpuWorkRow, field)
const SqlColumn gpu_work_columns[] = {
    {"work_id", SQL_INTEGER, NULL, AT(EventRow, id), ROLE_ID, "One submitted batch"},
    QUEUE_COLUMNS,
    {"submit_tid", SQL_INTEGER, get_thread_tid, WORK(submit_thread_id), 0, NULL},
    {"submit_thread_id", SQL_INTEGER, get_id_or_null, WORK(submit_thread_id), 0, NULL},
    {"submit_time", SQL_INTEGER, get_submit_time, WORK(latency_ns), 0, "ns on CLOCK_MONOTONIC"},
    SPAN_COLUMNS,
    {"latency", SQL_INTEGER, NULL, WORK(latency_ns), 0, "start - submit_time"},
    {"name", SQL_TEXT, get_event_name, AT(EventRow, site_id), 0, "Of its first command buffer, or 'Batch 7'"},
    {"command_buffers", SQL_INTEGER, NULL, WORK(command_buffer_count), 0, NULL},
    {0}};

#define EVENT(field) AT(GpuEventRow, field)
const SqlColumn gpu_events_columns[] = {
    {"event_id", SQL_INTEGER, NULL, AT(EventRow, id), ROLE_ID, "Apart from those of events"},
    {"work_id", SQL_INTEGER, get_id_or_null, EVENT(work_id), 0, "The batch in which it began"},
    QUEUE_COLUMNS,
    SPAN_COLUMNS,
    {"depth", SQL_INTEGER, NULL, AT(EventRow, depth), 0, "0 is outermost"},
    NAME_COLUMNS,
    {"kind", SQL_TEXT, get_event_kind, EVENT(kind), 0, "'label', 'queue label', 'render pass', 'marker' or 'present'"},
    {"parent_id", SQL_INTEGER, get_id_or_null, EVENT(parent_id), 0, "NULL at depth 0"},
    {"color", SQL_INTEGER, get_site_color, AT(EventRow, site_id), 0, "0xFFrrggbb, or an index"},
    {"self", SQL_INTEGER, get_event_self, 0, 0, "ns outside its children"},
    {"truncated", SQL_INTEGER, get_flag, AT(EventRow, truncated), 0, "1 if its end was not timed"},
    {0}};

const SqlColumn gpu_frames_columns[] = {
    {"frame", SQL_INTEGER, NULL, AT(EventRow, first_argument), 0, "The number of the present that ends it"},
    LANE_THREAD_COLUMNS,
    SPAN_COLUMNS,
    {0}};

#define LINK(field) AT(FenceLinkRow, field)
#define END_COLUMNS(end) \
    {#end "_work_id", SQL_INTEGER, get_id_or_null, LINK(end##_work_id), 0, "NULL for a thread"}, \
    {#end "_queue", SQL_TEXT, get_queue_name, LINK(end##_queue_id), 0, NULL}, \
    {#end "_tid", SQL_INTEGER, get_thread_tid, LINK(end##_thread_id), 0, "NULL for a queue"}, \
    {#end "_thread_id", SQL_INTEGER, get_id_or_null, LINK(end##_thread_id), 0, NULL}
const SqlColumn fence_links_columns[] = {
    {"kind", SQL_TEXT, get_link_kind, LINK(kind), 0, "'queue-queue', 'queue-thread' or 'thread-queue'"},
    {"fence", SQL_INTEGER, NULL, LINK(handle), 0, "The Vulkan handle"},
    {"value", SQL_INTEGER, get_fence_value, LINK(value), 0, "Waited for; NULL unless a timeline"},
    {"signal_time", SQL_INTEGER, NULL, AT(Span, start_ns), ROLE_START, "ns on CLOCK_MONOTONIC"},
    END_COLUMNS(signal),
    {"wake_time", SQL_INTEGER, get_span_end, 0, ROLE_END_TIME, "The batch started, or the wait returned"},
    END_COLUMNS(wake),
    {"wait_time", SQL_INTEGER, get_wait_time, LINK(wait_ns), 0, "The submit, or the wait's call; NULL for a poll"},
    {"fence_kind", SQL_TEXT, get_fence_kind, LINK(fence_kind), 0, "'fence', 'semaphore', 'timeline' or 'idle'"},
    {"fence_name", SQL_TEXT, get_fence_name, 0, 0, NULL},
    {"link_id", SQL_INTEGER, NULL, LINK(id), 0, NULL},
    {"pid", SQL_INTEGER, get_process_pid, LANE, ROLE_OF_LANE, "As the recorder saw it"},
    {"process_id", SQL_INTEGER, NULL, LANE, ROLE_LANE, "Survives a pid's reuse"},
    {0}};

#define HEAP(field) AT(GpuHeapRow, field)
const SqlColumn gpu_heaps_columns[] = {
    {"heap_id", SQL_INTEGER, NULL, HEAP(id), ROLE_ID, NULL},
    PROCESS_COLUMNS(HEAP(process_id)),
    {"heap", SQL_TEXT, NULL, HEAP(name), 0, NULL},
    {"device", SQL_TEXT, NULL, HEAP(device), 0, NULL},
    {"size", SQL_INTEGER, NULL, HEAP(size_bytes), 0, "Bytes"},
    {"device_local", SQL_INTEGER, get_flag, HEAP(is_device_local), 0, "0 for the host's memory"},
    {"allocated_counter_id", SQL_INTEGER, get_id_or_null, HEAP(allocated_counter_id), 0, "MiB, in counters"},
    {"used_counter_id", SQL_INTEGER, get_id_or_null, HEAP(usage_counter_id), 0, "By the driver's account"},
    {"budget_counter_id", SQL_INTEGER, get_id_or_null, HEAP(budget_counter_id), 0, "NULL if it reports none"},
    {0}};

#define MEMORY(field) AT(GpuMemoryRow, field)
const SqlColumn gpu_memory_columns[] = {
    {"kind", SQL_TEXT, get_memory_kind, MEMORY(kind), 0, "'memory', or a 'buffer' or 'image' in one"},
    {"allocation_id", SQL_INTEGER, NULL, MEMORY(allocation_id), 0, "Its own, or that which it lies in"},
    {"pid", SQL_INTEGER, get_heap_pid, LANE, ROLE_OF_LANE, "As the recorder saw it"},
    {"process_id", SQL_INTEGER, get_heap_process_id, LANE, ROLE_OF_LANE, "Survives a pid's reuse"},
    {"tid", SQL_INTEGER, get_thread_tid, MEMORY(thread_id), 0, "NULL if older than the capture"},
    {"thread_id", SQL_INTEGER, get_id_or_null, MEMORY(thread_id), 0, NULL},
    TIME_COLUMN,
    {"freed_at", SQL_INTEGER, get_freed_at, MEMORY(truncated), 0, "NULL if it never was"},
    {"size", SQL_INTEGER, NULL, MEMORY(size_bytes), 0, "Bytes"},
    {"offset", SQL_INTEGER, NULL, MEMORY(offset_bytes), 0, "In its allocation"},
    {"name", SQL_TEXT, get_memory_name, 0, 0, "The title's"},
    {"handle", SQL_INTEGER, NULL, MEMORY(handle), 0, NULL},
    {"heap", SQL_TEXT, get_heap_name, LANE, ROLE_OF_LANE, NULL},
    {"heap_id", SQL_INTEGER, NULL, LANE, ROLE_LANE, NULL},
    {"device_local", SQL_INTEGER, get_heap_is_local, LANE, ROLE_OF_LANE, "0 for the host's memory"},
    {"memory_type", SQL_INTEGER, NULL, MEMORY(memory_type), 0, NULL},
    {"properties", SQL_TEXT, get_properties, MEMORY(property_flags), 0, "'device-local, host-visible'"},
    {"stack_id", SQL_INTEGER, get_id_or_null, MEMORY(stack_id), 0, "Of the allocation or the binding"},
    {0}};

#define JOB(field) AT(GpuJobRow, field)
const SqlColumn gpu_jobs_columns[] = {
    {"engine", SQL_TEXT, get_engine_name, LANE, ROLE_OF_LANE, "'gfx_0.0.0'"},
    {"device", SQL_TEXT, get_engine_device, LANE, ROLE_OF_LANE, NULL},
    {"engine_id", SQL_INTEGER, NULL, LANE, ROLE_LANE, NULL},
    PROCESS_COLUMNS(JOB(process_id)),
    {"submit_tid", SQL_INTEGER, get_thread_tid, JOB(thread_id), 0, "That gave it to the kernel"},
    {"submit_time", SQL_INTEGER, get_queued_time, JOB(latency_ns), 0, NULL},
    SPAN_COLUMNS,
    {"busy", SQL_INTEGER, NULL, JOB(busy_ns), 0, "ns; the duration, unless polled"},
    {"polled", SQL_INTEGER, get_engine_is_polled, LANE, ROLE_OF_LANE, "1 if the row is a period and not a job"},
    {0}};

const SqlColumn gpu_paging_columns[] = {
    {"pid", SQL_INTEGER, get_process_pid, LANE, ROLE_OF_LANE, "In whose call the kernel moved it"},
    {"process_id", SQL_INTEGER, NULL, LANE, ROLE_LANE, "Survives a pid's reuse"},
    TIME_COLUMN,
    {"size", SQL_INTEGER, NULL, AT(GpuMoveRow, size_bytes), 0, "Bytes"},
    {"source", SQL_TEXT, NULL, AT(GpuMoveRow, from), 0, "'vram', 'gtt', 'system'..."},
    {"destination", SQL_TEXT, NULL, AT(GpuMoveRow, to), 0, NULL},
    {0}};
// clang-format on

#include "sql/computed.h"

#include "analysis/events/argument.h"
#include "analysis/events/event.h"
#include "analysis/events/fiber.h"
#include "analysis/file_io/file_io.h"
#include "analysis/gpu/gpu.h"
#include "analysis/instructions/walk.h"
#include "analysis/locks/lock.h"
#include "analysis/query/label.h"
#include "analysis/scheduling/wait.h"
#include "analysis/stacks/language.h"
#include "sql/lists.h"
#include "store/streams/rows_memory.h"

/* Any timed stream has the fields of this one, and any that nests has those of STREAM_EVENTS. */
#define STREAM_TIMED 0

static Cell time_before(int64_t time_ns, int64_t length_ns)
{
    return cell_integer((int64_t)((uint64_t)time_ns - length_ns));
}

/* The stream, the type of `row`, the field's type, name, role and help, and then its Cell. That
 * may also use `capture`, and `at`, the SqlRow. */
// clang-format off
#define LINK_END(X, end, fence_end, time_ns) \
    X(LINKS, LinkRow, OPTIONAL(INTEGER), end##_event, 0, \
      "The innermost of events then; on a queue, a work_id of gpu_work", \
      cell_integer(row->end##_event_id ?: event_id_at(capture, row->end##_lane_id, time_ns))) \
    X(LINKS, LinkRow, ID_OF(GPU_WORK), fence_end##_work_id, 0, "NULL for a thread", \
      cell_integer(row->end##_event_id)) \
    X(LINKS, LinkRow, ID_OF(GPU_QUEUES), fence_end##_queue_id, 0, "NULL for a thread", \
      cell_integer(lane_row_id(STREAM_GPU_QUEUES, row->end##_lane_id))) \
    X(LINKS, LinkRow, ID_OF(THREADS), fence_end##_thread_id, 0, "NULL for a queue", \
      cell_integer(lane_row_id(STREAM_THREADS, row->end##_lane_id)))
#define COMPUTED_FIELDS(X) \
    X(TIMED, Span, TIME, end_time, ROLE_END_TIME, "start + duration, with an index", \
      cell_integer(span_end_ns(row))) \
    X(MODULES, ModuleRow, OPTIONAL(TEXT), module, 0, "The last part of the path", \
      cell_text(label_module(capture, row->id))) \
    X(MODULES, ModuleRow, FLAG, in_kernel, 0, "1 for the kernel's code", \
      cell_integer(row->kind == MODULE_KERNEL)) \
    X(MODULES, ModuleRow, OPTIONAL(TEXT), language, 0, "lua, python or jit; NULL for native code", \
      cell_text(module_language(row))) \
    X(MODULES, MappedModule, ID_OF(PROCESSES), process_id, 0, "", cell_integer(row->process_id)) \
    \
    X(EVENTS, EventRow, ID_OF(EVENTS), parent_id, ROLE_PARENT, "NULL at depth 0", \
      cell_integer(at->parent_id)) \
    X(EVENTS, EventRow, TEXT, name, 0, "With its arguments filled in: Frame 71", \
      cell_text(event_name(capture, row, at->text))) \
    X(EVENTS, EventRow, DURATION, self, 0, "ns outside its children", \
      cell_integer(event_self_ns(row))) \
    X(EVENTS, EventRow, DURATION, execution, 0, "ns on a core; NULL if not recorded", \
      cell_if(lane_has_stalls(capture, row->span.lane), cell_integer(event_execution_ns(row)))) \
    X(EVENTS, EventRow, DURATION, known_stall, 0, "ns off a core; NULL if not recorded", \
      cell_if(lane_has_stalls(capture, row->span.lane), cell_integer(event_stall_ns(row)))) \
    X(EVENT_ARGUMENTS, EventArgumentRow, BLOB, value, 0, "An integer, a real or a text", \
      argument_cell(row)) \
    X(TIMED, Span, ID_OF(LANES), work_lane, 0, "Of the fiber that the thread ran then, or its own", \
      cell_integer(lane_at(capture, row->lane, row->start_ns))) \
    X(MARKERS, MarkerRow, INTEGER, known_level, 0, "Of a log: 0 is trace, 5 fatal; else NULL", \
      cell_if(row->is_log, cell_integer(row->level))) \
    X(MARKERS, MarkerRow, TEXT, name, 0, "", cell_text(marker_name(capture, row, at->text))) \
    \
    X(STACKS, StackRow, INTEGER, depth, ROLE_DEPTH, "0 is innermost", cell_integer(at->depth)) \
    X(STACKS, StackRow, TEXT, function, 0, "Demangled, without parameters", \
      cell_text(label_stack_entry(at->filter, at->entry))) \
    X(STACKS, StackRow, FLAG, inlined, 0, "1 if inlined into the next frame", \
      cell_integer(at->entry->inlined)) \
    X(STACKS, StackRow, ID_OF(FRAMES), entry_frame, 0, "", cell_integer(at->entry->frame->id)) \
    X(STACKS, StackRow, ID_OF(LOCATIONS), entry_location, 0, "", \
      cell_integer(at->entry->location->id)) \
    \
    X(THREAD_STATES, ThreadStateRow, ENUM("", "thread", "interrupt"), waker_class, 0, "", \
      cell_integer(row->waker_kind == WAKER_TIMER ? WAKER_INTERRUPT : row->waker_kind)) \
    X(THREAD_STATES, ThreadStateRow, TEXT, reason, 0, "'lock', 'condition', 'sleep', 'core'...", \
      cell_text(wait_reason_name(row))) \
    X(LOCKS, LockRow, TEXT, name, 0, "Its variable, else where it was made or first met", \
      cell_text(lock_name(at->filter, row->id))) \
    X(THREAD_STATES, ThreadStateRow, TEXT, system_call_name, 0, "The one that it waits in", \
      cell_text(wait_system_call(at->filter, row))) \
    \
    X(CALL_COUNTERS, FunctionCounter, ID_OF(FUNCTIONS), function_id, 0, "", \
      cell_integer(row->function_id)) \
    X(CALL_COUNTERS, FunctionCounter, ID_OF(THREADS), thread_id, 0, "", \
      cell_integer(row->thread_id)) \
    \
    X(TRACES, Walk, INTEGER, seq, ROLE_START, "The instruction's place in the trace, from 0", \
      cell_integer(row->seq)) \
    X(TRACES, Walk, ADDRESS, code_address, 0, "In the process", cell_integer(row->code->address)) \
    X(TRACES, Walk, ID_OF(FUNCTIONS), function_id, 0, "That its bytes lie in", \
      cell_integer(code_outer_location(capture, row->code)->function_id)) \
    X(TRACES, Walk, ID_OF(LOCATIONS), location_id, 0, "Of its source, which may have been inlined", \
      cell_integer(code_location(capture, row->code)->id)) \
    X(TRACES, Walk, TEXT, text, 0, "Disassembled, in Intel's syntax", \
      cell_text(g_string_assign(at->text, code_text(row->code).text)->str)) \
    X(TRACES, Walk, ADDRESS, address, 0, "Of the lowest byte", cell_integer(row->access.address)) \
    X(TRACES, Walk, BYTES, size, 0, "Bytes; a whole string for rep", \
      cell_integer(row->access.size_bytes)) \
    X(TRACES, Walk, FLAG, is_write, 0, "An update is a read and then a write", \
      cell_integer(row->is_write)) \
    \
    X(FILE_IO, FileIoRow, INTEGER, known_offset, 0, "Where in the file it began", \
      file_io_offset_cell(row)) \
    X(FILE_IO, FileIoRow, BYTES, bytes, 0, "Read or written", cell_integer(file_io_bytes(row))) \
    X(FILE_IO, FileIoRow, INTEGER, error, 0, "An errno; 0 if it did not fail", \
      cell_integer(row->result < 0 ? -(uint64_t)row->result : 0)) \
    X(FILE_IO, FileIoRow, INTEGER, known_result, 0, "As the kernel returned it; NULL if not seen", \
      cell_if(!(row->flags & FILE_IO_NO_RESULT), cell_integer(row->result))) \
    X(FILE_IO, FileIoRow, TEXT, source, 0, "Of a read: 'cache' or 'disk'", \
      cell_text(file_io_source(row))) \
    X(FILE_IO, FileIoRow, FLAG, deleted, 0, "1 if the file had lost that path", \
      cell_integer(row->flags & FILE_IO_DELETED)) \
    X(FILE_IO, FileIoRow, FLAG, registered, 0, "1 if it used a registered file", \
      cell_integer(row->flags & FILE_IO_REGISTERED)) \
    \
    X(ALLOCATIONS, AllocationRow, TIME, freed_at, 0, "NULL if it was not freed", \
      cell_if(!(row->flags & ALLOCATION_NOT_FREED), cell_integer(span_end_ns(&row->span)))) \
    X(ALLOCATIONS, AllocationRow, FLAG, remainder, 0, "1 for what is left of an earlier block", \
      cell_integer(row->flags & ALLOCATION_REMAINDER)) \
    \
    X(GPU_WORK, GpuWorkRow, TIME, submit_time, 0, "", cell_integer(gpu_work_submit_ns(row))) \
    X(TITLE_FRAMES, ListedFrame, TEXT, listed_name, 0, "Frame 71, Present 71 or Turn 71", \
      cell_text(event_full_name(at->filter, row->stream, &row->event))) \
    X(TITLE_FRAMES, ListedFrame, ENUM("", "loop", "present", "event", "mark", "function"), \
      listed_source, 0, "", cell_integer(row->source)) \
    X(TITLE_FRAMES, EventRow, INTEGER, frame, 0, "The number of the present that ends it", \
      cell_integer(row->first_argument)) \
    X(LINKS, LinkRow, INTEGER, timeline_value, 0, "Waited for; NULL unless a timeline", \
      cell_if(row->fence_kind == FENCE_TIMELINE_SEMAPHORE, cell_integer(row->value))) \
    X(LINKS, Span, TIME, wake_time, ROLE_END_TIME, "The batch started, or the wait returned", \
      cell_integer(span_end_ns(row))) \
    X(LINKS, LinkRow, TIME, wait_time, 0, "The submit, or the wait's call; NULL for a poll", \
      cell_if(row->wait_ns, time_before(span_end_ns(&row->span), row->wait_ns))) \
    X(LINKS, LinkRow, TEXT, ends, 0, "'queue-queue', 'queue-thread' or 'thread-queue'", \
      cell_text(fence_link_ends(row))) \
    LINK_END(X, from, signal, row->span.start_ns) \
    LINK_END(X, to, wake, span_end_ns(&row->span)) \
    X(GPU_MEMORY, GpuMemoryRow, TIME, freed_at, 0, "NULL if it never was", \
      cell_if(!row->truncated, cell_integer(span_end_ns(&row->span)))) \
    X(GPU_MEMORY, GpuMemoryRow, TEXT, properties, 0, "'device-local, host-visible'", \
      cell_text(gpu_memory_properties(row->property_flags, at->text))) \
    X(GPU_JOBS, GpuJobRow, TIME, submit_time, 0, "", \
      cell_if(row->thread_id, time_before(row->span.start_ns, row->latency_ns)))

#define AS_FUNCTION(kind, Row, type, field, role, words, cell) \
    static Cell compute_##kind##_##field(const SqlRow *at) \
    { \
        G_GNUC_UNUSED Capture *capture = at->filter->capture; \
        G_GNUC_UNUSED const Row *row = at->row; \
        return cell; \
    }
#define AS_ENTRY(kind, Row, type, field, role, words, cell) \
    {STREAM_##kind, {.name = #field, INFO_##type, .help = (words)}, compute_##kind##_##field, role},

COMPUTED_FIELDS(AS_FUNCTION)

static const struct {
    StreamKind kind;
    FieldInfo info;
    Cell (*compute)(const SqlRow *row);
    SqlRole role;
} fields[] = {COMPUTED_FIELDS(AS_ENTRY)};
// clang-format on

SqlField computed_field_find(StreamKind kind, const char *name)
{
    const Schema *schema = schema_of(kind);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        StreamKind owner = fields[i].kind;
        bool applies = owner == kind || (owner == STREAM_TIMED && schema->timed) ||
                       (owner == STREAM_EVENTS && schema->nests) ||
                       (owner == STREAM_FILE_IO && kind == STREAM_RING_REQUESTS);
        if (applies && g_str_equal(fields[i].info.name, name))
            return (SqlField){&fields[i].info, 0, fields[i].compute, fields[i].role};
    }
    return (SqlField){0};
}

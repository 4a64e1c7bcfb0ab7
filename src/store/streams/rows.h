/* The streams that any capture may have; store/streams/descriptor.h explains the declarations.
 *
 * Every field is one column and eight bytes wide. A column that an older file lacks reads as zero
 * or empty. Ids start at 1, and 0 means none. Text is never NULL when read, but may be any bytes.
 */
#pragma once

#include "store/streams/descriptor.h"

/* Bytes of any value. NULL stands for none. */
typedef struct __attribute__((packed)) Blob {
    uint16_t size_bytes;
    uint8_t bytes[];
} Blob;

/* Where a timed row lies. Times are on CLOCK_MONOTONIC; an instant has no duration. */
// clang-format off
#define SPAN_FIELDS(X) \
    X(DELTA(CPU), lane, "") /* or an id, if the stream's declaration has `lanes` */ \
    X(DELTA(TIME), start_ns, "") \
    X(DURATION, duration_ns, "")
typedef struct Span { SPAN_FIELDS(AS_MEMBER) } Span;

static inline int64_t span_end_ns(const Span *span)
{
    return span->start_ns + span->duration_ns;
}

/* Keys: type, scope, options, command, machine, kernel, cpu_count, version, date, access ("bpf",
 * "perf" or "none"), sample_period_ns, start and end; and, as often as needed, "unavailable" and
 * "warning", each with a sentence that ends in the cure. "unavailable_feature", just before the
 * first, has a name from protocol/features.h. With hooks: hook_cost_ps, which a hooked
 * call adds to its caller's inclusive time, and hook_inner_cost_ps, the part that lies inside the
 * call. store/read/crash.h has the keys of a crash. */
#define METADATA_FIELDS(X) \
    X(DELTA(ID("metadata")), id, "") \
    X(TEXT, key, "type, scope, options, machine, unavailable...") \
    X(TEXT, value, "")
DICTIONARY_STREAM(METADATA, 1, "metadata", MetadataRow, METADATA_FIELDS)

/* A capture has one at most; capture_machine gives what is known if it has none. */
#define MACHINE_FIELDS(X) \
    X(DELTA(ID("machine")), id, "") \
    X(OPTIONAL(TEXT), architecture, "As uname -m prints it") \
    X(OPTIONAL(TEXT), host, "As uname -n prints it") \
    X(OPTIONAL(TIME), monotonic_time_ns, "One instant, in ns on CLOCK_MONOTONIC") \
    X(OPTIONAL(INTEGER), real_time_ns, "The same instant, in ns since 1970 in UTC")
DICTIONARY_STREAM(MACHINE, 50, "machine", MachineRow, MACHINE_FIELDS)

#define PROCESS_FIELDS(X) \
    X(DELTA(ID("process")), id, "Survives a pid's reuse") \
    X(DELTA(INTEGER), pid, "As the recorder saw it") \
    X(DELTA(INTEGER), parent_pid, "The parent's pid") \
    X(FLAG, is_title, "1 for the title") \
    X(DELTA(OPTIONAL(TIME)), start_ns, "NULL if before the capture") \
    X(DELTA(OPTIONAL(TIME)), end_ns, "NULL if after the capture") \
    X(TEXT, name, "Of the executable; empty if unknown") \
    X(TEXT, command, "The command line")
DICTIONARY_STREAM(PROCESSES, 2, "processes", ProcessRow, PROCESS_FIELDS)

#define THREAD_FIELDS(X) \
    X(DELTA(ID("thread")), id, "Survives a tid's reuse") \
    X(DELTA(ID_OF(PROCESSES)), process_id, "") \
    X(DELTA(INTEGER), tid, "As the recorder saw it") \
    X(DELTA(OPTIONAL(TIME)), start_ns, "NULL if before the capture") \
    X(DELTA(OPTIONAL(TIME)), end_ns, "NULL if after the capture") \
    X(INTEGER, priority, "20 + nice; negative for real time") \
    X(TEXT, name, "Its last name") \
    X(TEXT, affinity, "The cores that it may use: 0-3,6; empty if unknown")
DICTIONARY_STREAM(THREADS, 3, "threads", ThreadRow, THREAD_FIELDS)

/* A lane of a kind that has no dictionary of its own. `.lanes = STREAM_LANES` and ID_OF(LANES)
 * stand for a lane id, of whichever dictionary: see rows_lanes.h. */
#define LANE_FIELDS(X) \
    X(DELTA(ID("lane")), id, "For a thread, the same as its thread_id") \
    X(TEXT, kind, "'thread', 'queue', 'ring', 'engine', 'drive'...") \
    X(TEXT, name, "") \
    X(ID_OF(PROCESSES), process_id, "NULL for a lane of the whole machine") \
    X(ID_OF(THREADS), thread_id, "NULL unless it belongs to one thread")
DICTIONARY_STREAM(LANES, 51, "lanes", LaneRow, LANE_FIELDS)

typedef enum ModuleKind {
    MODULE_ELF,
    MODULE_KERNEL,
    MODULE_ANONYMOUS, /* code without a file, such as a JIT compiler's */
    MODULE_UNREAD, /* its file could not be read: its frames' addresses are offsets in the file */
    MODULE_PE /* a Windows image: its frames' addresses count from its base */
} ModuleKind;

/* The path of the module, and the name of the function, of an address that lay in no mapping. */
#define UNKNOWN_PATH "[unknown]"

/* One binary, however many processes map it. */
#define MODULE_FIELDS(X) \
    X(DELTA(ID("module")), id, "The same in every process") \
    X(ENUM("elf", "kernel", "anonymous", "unread", "pe"), kind, "") \
    X(FLAG, has_symbols, "1 if its functions have names") \
    X(FLAG, has_lines, "1 if it has source lines") \
    X(TEXT, path, "") \
    X(OPTIONAL(TEXT), build_id, "In hexadecimal") \
    X(OPTIONAL(TEXT), problem, "Why names or lines are missing, and the cure")
DICTIONARY_STREAM(MODULES, 4, "modules", ModuleRow, MODULE_FIELDS)

/* A module's code in one process. */
#define MAPPING_FIELDS(X) \
    X(DELTA(ID("mapping")), id, "") \
    X(DELTA(ID_OF(PROCESSES)), process_id, "") \
    X(ID_OF(MODULES), module_id, "") \
    X(DELTA(TIME), time_ns, "When the code was mapped") \
    X(DELTA(ADDRESS), address, "In the process") \
    X(BYTES, size_bytes, "")
DICTIONARY_STREAM(MAPPINGS, 5, "mappings", MappingRow, MAPPING_FIELDS)

#define FILE_FIELDS(X) \
    X(DELTA(ID("file")), id, "") \
    X(OPTIONAL(TEXT), path, "")
DICTIONARY_STREAM(FILES, 6, "source_files", FileRow, FILE_FIELDS)

/* Inlined and out-of-line copies of a function share one row. */
#define FUNCTION_FIELDS(X) \
    X(DELTA(ID("function")), id, "Tells overloads apart") \
    X(ID_OF(MODULES), module_id, "") \
    X(ID_OF(FILES), file_id, "") \
    X(OPTIONAL(INTEGER), line, "Where it is declared") \
    X(TEXT, name, "Demangled, without parameters; module+0x1234 in stripped code") \
    X(TEXT, signature, "With parameters")
DICTIONARY_STREAM(FUNCTIONS, 7, "functions", FunctionRow, FUNCTION_FIELDS)

/* A line of a function. If it was inlined, `caller_id` is the location of the call: a lower id. */
#define LOCATION_FIELDS(X) \
    X(DELTA(ID("location")), id, "") \
    X(ID_OF(FUNCTIONS), function_id, "") \
    X(ID_OF(FILES), file_id, "") \
    X(OPTIONAL(INTEGER), line, "") \
    X(ID_OF(LOCATIONS), caller_id, "Where it was inlined; a lower id")
DICTIONARY_STREAM(LOCATIONS, 8, "source_locations", LocationRow, LOCATION_FIELDS)

/* An address in a module's own (link-time) numbering. For a caller it lies inside the call. */
#define FRAME_FIELDS(X) \
    X(DELTA(ID("address")), id, "") \
    X(ID_OF(MODULES), module_id, "") \
    X(ADDRESS, address, "In the module, as addr2line takes it; in the kernel, the offset in the function") \
    X(DELTA(ID_OF(LOCATIONS)), location_id, "The innermost; NULL until it has been symbolised")
DICTIONARY_STREAM(FRAMES, 9, "code_addresses", FrameRow, FRAME_FIELDS)

#define COUNTER_NAME_FIELDS(X) \
    X(DELTA(ID("counter")), id, "One name in one process") \
    X(ID_OF(PROCESSES), process_id, "") \
    X(TEXT, name, "")
DICTIONARY_STREAM(COUNTER_NAMES, 10, "counter_names", CounterNameRow, COUNTER_NAME_FIELDS)

/* A node in the tree of all stacks. A stack's id is that of its innermost node. */
#define STACK_FIELDS(X) \
    X(DELTA(ID("stack")), id, "") \
    X(INTEGER, caller_distance, "Its id minus the caller's; 0 for an outermost node") \
    X(ID_OF(FRAMES), frame_id, "") \
    X(FLAG, complete, "1 if it reaches the thread's root")
DICTIONARY_STREAM(STACKS, 11, "stacks", StackRow, STACK_FIELDS, .by_epoch = true)

typedef enum SiteSource {
    SITE_API,
    SITE_BRACKET,
    SITE_MARK, /* this and the next three are of frames: see rows_frames.h */
    SITE_PRESENT,
    SITE_FUNCTION,
    SITE_LOOP,
    SITE_SOURCE_COUNT
} SiteSource;

/* What the events or markers from one place in a title share. store/event_names/name.h makes names
 * of it. */
#define SITE_FIELDS(X) \
    X(DELTA(ID("site")), id, "") \
    X(INTEGER, color, "0xFFrrggbb, or an index below 256") \
    X(ENUM("api", "bracket", "mark", "present", "function", "loop"), source, "") \
    X(TEXT, format, "Frame %d") \
    X(TEXT, argument_types, "One letter each; empty if the format is plain text")
DICTIONARY_STREAM(SITES, 12, "sites", SiteRow, SITE_FIELDS, .by_epoch = true)

#define EVENT_FIELDS(X) \
    X(DELTA(ID("event")), id, "") \
    X(INTEGER, depth, "0 is outermost") \
    X(ID_OF(SITES), site_id, "") \
    X(DURATION, children_ns, "ns in the events directly inside it") \
    X(DURATION, stall_ns, "ns off a core; 0 if the capture has no scheduling data") \
    X(FLAG, truncated, "1 if its end was not seen", .clip = CLIP_SETS) \
    X(DELTA(INTEGER), first_argument, "") \
    X(BLOB, more_arguments, "")
TIMED_STREAM(EVENTS, 13, "events", EventRow, EVENT_FIELDS, .lanes = STREAM_LANES, .nests = true,
    .track = "depth", .things = "events", .cure = "a title reports them with PIXScopedEvent, when built with USE_PIX")
#define WHOLE_EVENT_FIELDS(X) SPAN_FIELDS(X) EVENT_FIELDS(X)
_Static_assert(sizeof(EventRow) == 11 * 8, "stored totals and nested rows hold an EventRow");

#define MARKER_FIELDS(X) \
    X(ID_OF(SITES), site_id, "") \
    X(DELTA(INTEGER), first_argument, "") \
    X(BLOB, more_arguments, "") \
    X(FLAG, is_log, "1 if it has a level") \
    X(INTEGER, level, "")
TIMED_STREAM(MARKERS, 14, "markers", MarkerRow, MARKER_FIELDS, .lanes = STREAM_THREADS,
    .things = "markers", .cure = "a title reports them with PIXSetMarker")

#define COUNTER_FIELDS(X) \
    X(REAL, value, "", .is_graphed = true)
TIMED_STREAM(COUNTERS, 15, "counters", CounterRow, COUNTER_FIELDS, .lanes = STREAM_COUNTER_NAMES,
    .things = "counters", .cure = "a title reports them with PIXReportCounter")

#define SAMPLE_FIELDS(X) \
    X(CPU, cpu, "") \
    X(ID_OF(STACKS), stack_id, "NULL if none was taken")
TIMED_STREAM(SAMPLES, 16, "samples", SampleRow, SAMPLE_FIELDS, .lanes = STREAM_THREADS,
    .track = "cpu", .things = "samples",
    .cure = "record for longer or with a higher --sample-rate, and see \"tickscope doctor\"")

typedef enum ThreadState {
    THREAD_RUNNING,
    THREAD_READY,
    THREAD_WAITING
} ThreadState;

typedef enum WakerKind {
    WAKER_UNKNOWN,
    WAKER_THREAD, /* waker_thread_id is 0 if that thread is out of scope */
    WAKER_INTERRUPT,
    WAKER_TIMER /* an interrupt too */
} WakerKind;

typedef enum WaitFlags {
    WAIT_UNINTERRUPTIBLE = 1,
    WAIT_FOR_DISK = 2,
    WAIT_STOPPED = 4 /* by a signal or a debugger */
} WaitFlags;

typedef enum LockKind {
    LOCK_NONE,
    LOCK_MUTEX,
    LOCK_RWLOCK,
    LOCK_SPIN,
    LOCK_PLAIN, /* one holder at a time, whom it does not record: malloc's, GLib's, Rust's */
    LOCK_CONDITION,
    LOCK_SEMAPHORE,
    LOCK_BARRIER,
    LOCK_JOIN,  /* only of a wait, which has no lock then */
    LOCK_FUTEX, /* of unknown use */
    LOCK_KIND_COUNT
} LockKind;

#define LOCK_WORDS \
    "", "mutex", "rwlock", "spin", "lock", "condition", "semaphore", "barrier", "join", "futex"

/* Whatever threads wait on or hold. rows_locks.h has the waits and the holds. */
#define LOCK_FIELDS(X) \
    X(ID("lock"), id, "") \
    X(ID_OF(PROCESSES), process_id, "") \
    X(ADDRESS, address, "In the process") \
    X(ENUM(LOCK_WORDS), kind, "") \
    X(OPTIONAL(TEXT), variable, "That it is, or lies in") \
    X(ID_OF(STACKS), stack_id, "At which it was made or first met")
DICTIONARY_STREAM(LOCKS, 64, "locks", LockRow, LOCK_FIELDS)

#define SCHEDULING_CURE "\"tickscope doctor\" says what this machine needs to record it"

/* A thread's rows follow each other without gaps, except where data was lost. */
#define THREAD_STATE_FIELDS(X) \
    X(ENUM("running", "ready", "waiting"), state, "") \
    X(CPU, cpu, "The core that it runs on, or last left") \
    X(ID_OF(STACKS), stack_id, "At which it left the core") \
    X(ENUM("", "thread", "interrupt", "timer"), waker_kind, "") \
    X(ID_OF(THREADS), waker_thread_id, "The readying thread") \
    X(ID_OF(STACKS), waker_stack_id, "The readying thread's stack") \
    X(INTEGER, system_call, "") /* a SystemCallId, of store/streams/system_calls.h */ \
    X(INTEGER, wait_flags, "") \
    X(FLAG, truncated, "1 if the capture ended first", .clip = CLIP_SETS) \
    X(ENUM(LOCK_WORDS), lock_kind, "What a wait on a futex is for") \
    X(ID_OF(LOCKS), lock_id, "The lock, condition, semaphore or barrier") \
    X(ID_OF(THREADS), holder_thread_id, "As the wait began, if the lock records its holder")
TIMED_STREAM(THREAD_STATES, 17, "thread_states", ThreadStateRow, THREAD_STATE_FIELDS,
    .lanes = STREAM_THREADS,
    .track = "state", .things = "scheduling data", .cure = SCHEDULING_CURE)

/* A running row again, on the lane of its core. */
#define CORE_RUN_FIELDS(X) \
    X(ID_OF(THREADS), thread_id, "") \
    X(ID_OF(PROCESSES), process_id, "")
TIMED_STREAM(CORE_RUNS, 18, "core_runs", CoreRunRow, CORE_RUN_FIELDS,
    .track = "process_id", .things = "scheduling data",
    .cure = SCHEDULING_CURE)

/* Sources: "events", "scheduling", "samples", "mappings", "stacks" (shed under load), "cut stacks"
 * (deeper than the copy), "unmatched end" (API misuse), "calls" (of hooked functions), and
 * "cut file" (the end of an unfinished one, which its reader adds). The lane is 0 if no one
 * thread lost it. */
#define LOSS_FIELDS(X) \
    X(INTEGER, count, "") \
    X(TEXT, source, "What was dropped")
TIMED_STREAM(LOSSES, 19, "losses", LossRow, LOSS_FIELDS, .lanes = STREAM_THREADS,
    .lane_is_optional = true)

/* One call of a hooked function, in a callgraph or of a tracked function. It has EventRow's shape,
 * with a function for the site, so whatever reads events reads calls. Its times are raw. */
#define CALL_FIELDS(X) \
    X(DELTA(ID("call")), id, "") \
    X(INTEGER, depth, "0 is outermost") \
    X(ID_OF(FUNCTIONS), function_id, "") \
    X(DURATION, children_ns, "ns in hooked callees") \
    X(DURATION, stall_ns, "ns off a core") \
    X(FLAG, truncated, "1 if an end of the capture or a fiber's switch cut it", .clip = CLIP_SETS) \
    X(DURATION, paused_ns, "ns waiting for the recorder, or in slow hooks", .clip = CLIP_PART) \
    X(BLOB, unused, "")
TIMED_STREAM(CALLS, 20, "calls", CallRow, CALL_FIELDS, .lanes = STREAM_THREADS, .nests = true,
    .track = "depth", .things = "single calls", .cure = "record with --track NAME, or with --function NAME")

/* A node in the calling-context tree of a summary or a callgraph: all calls of one function, by one
 * path, on one thread, that began on one core. Siblings may differ in nothing but the core. No time
 * here includes pauses, or the time that a fiber was suspended. */
#define CALL_NODE_FIELDS(X) \
    X(DELTA(ID("path")), id, "One chain of calls, thread and core") \
    X(DELTA(ID_OF(CALL_NODES)), parent_id, "The caller's path_id: a lower id, of the same thread") \
    X(DELTA(ID_OF(THREADS)), thread_id, "") \
    X(CPU, cpu, "The core on which the calls began") \
    X(ID_OF(FUNCTIONS), function_id, "") \
    X(INTEGER, calls, "0 if it was only resumed here, or was open when the capture began") \
    X(DURATION, inclusive_ns, "ns, less the hooks' own cost") \
    X(DURATION, exclusive_ns, "ns outside hooked callees, less the hooks' own cost") \
    X(DURATION, raw_inclusive_ns, "With the hooks' own cost") \
    X(DURATION, raw_exclusive_ns, "With the hooks' own cost") \
    X(OPTIONAL(DURATION), longest_ns, "Raw ns of one finished call") \
    X(FLAG, is_recursive, "1 inside a call of itself; leave it out of inclusive sums") \
    X(FLAG, is_trigger, "1 for the call that --function captured") \
    X(INTEGER, untimed_calls, "Very short calls that were only counted; their time is estimated")
DICTIONARY_STREAM(CALL_NODES, 21, "call_paths", CallNodeRow, CALL_NODE_FIELDS, .is_revised = true)

/* What one performance counter counted in one node. */
#define CALL_COUNTER_FIELDS(X) \
    X(DELTA(ID("count")), id, "") \
    X(DELTA(ID_OF(CALL_NODES)), node_id, "A path_id of call_paths") \
    X(INTEGER, inclusive, "With hooked callees") \
    X(INTEGER, exclusive, "Outside hooked callees") \
    X(TEXT, counter, "As given to --pmc")
DICTIONARY_STREAM(CALL_COUNTERS, 22, "call_path_counters", CallCounterRow, CALL_COUNTER_FIELDS,
    .is_revised = true)

/* One bar of a function's histogram on one thread: the finished calls whose raw duration was at
 * least `from_ns` and under `to_ns`. There are four bars to each doubling, the same for all of a
 * program's functions, and empty ones are left out. */
#define CALL_TIME_FIELDS(X) \
    X(DELTA(ID("bar")), id, "") \
    X(DELTA(ID_OF(FUNCTIONS)), function_id, "") \
    X(DELTA(ID_OF(THREADS)), thread_id, "") \
    X(DURATION, from_ns, "The calls took at least this many ns") \
    X(DURATION, to_ns, "And fewer than this many") \
    X(INTEGER, calls, "")
DICTIONARY_STREAM(CALL_TIMES, 23, "call_times", CallTimeRow, CALL_TIME_FIELDS, .is_revised = true)

/* A function that was chosen, but not hooked. */
#define SKIPPED_FUNCTION_FIELDS(X) \
    X(DELTA(ID("skipped")), id, "") \
    X(DELTA(ID_OF(FUNCTIONS)), function_id, "") \
    X(TEXT, reason, "Why it could not be hooked")
DICTIONARY_STREAM(SKIPPED_FUNCTIONS, 24, "skipped_functions", SkippedFunctionRow, SKIPPED_FUNCTION_FIELDS)

/* All copies of one function that were inlined into another. */
#define INLINED_FUNCTION_FIELDS(X) \
    X(DELTA(ID("inlined")), id, "") \
    X(ID_OF(FUNCTIONS), function_id, "") \
    X(DELTA(ID_OF(FUNCTIONS)), container_id, "The function that it was inlined into") \
    X(INTEGER, copy_count, "") \
    X(BYTES, size_bytes, "Of all those copies")
DICTIONARY_STREAM(INLINED_FUNCTIONS, 25, "inlined_functions", InlinedFunctionRow, INLINED_FUNCTION_FIELDS)
// clang-format on

/* The rows of each stream in a capture. docs/file-format.md describes them on disk.
 *
 * Every field is one column and eight bytes wide. Released captures fix the order of the fields and
 * the values of the enums: add at the end only. A column that an older file lacks reads as zero or
 * empty. Ids start at 1, and 0 means none. Text is never NULL when read, but may be any bytes. */
#pragma once

#include <stdint.h>

typedef enum StreamKind {
    /* Dictionaries, whose rows start with an id. A later row replaces an earlier one of its id. */
    STREAM_METADATA = 1,
    STREAM_PROCESSES,
    STREAM_THREADS,
    STREAM_MODULES,
    STREAM_MAPPINGS,
    STREAM_FILES,
    STREAM_FUNCTIONS,
    STREAM_LOCATIONS,
    STREAM_FRAMES,
    STREAM_COUNTER_NAMES,
    /* Dictionaries of one epoch: ids only rise, and a new epoch defines what it needs anew. */
    STREAM_STACKS,
    STREAM_SITES,
    /* Timed streams, whose rows start with a Span. */
    STREAM_EVENTS,
    STREAM_MARKERS,
    STREAM_COUNTERS,
    STREAM_SAMPLES,
    STREAM_THREAD_STATES,
    STREAM_CORE_RUNS,
    STREAM_LOSSES,
    /* Hooked functions: one timed stream, then dictionaries. */
    STREAM_CALLS,
    STREAM_CALL_NODES,
    STREAM_CALL_COUNTERS,
    STREAM_CALL_TIMES,
    STREAM_SKIPPED_FUNCTIONS,
    STREAM_INLINED_FUNCTIONS,
    /* rows_io.h: three timed streams, then dictionaries. */
    STREAM_FILE_IO,
    STREAM_RING_REQUESTS,
    STREAM_DRIVE_REQUESTS,
    STREAM_RINGS,
    STREAM_DRIVES,
    /* rows_gpu.h: seven timed streams, then dictionaries. */
    STREAM_GPU_WORK,
    STREAM_GPU_EVENTS,
    STREAM_GPU_FRAMES,
    STREAM_FENCE_LINKS,
    STREAM_GPU_MEMORY,
    STREAM_GPU_JOBS,
    STREAM_GPU_MOVES,
    STREAM_GPU_QUEUES,
    STREAM_GPU_HEAPS,
    STREAM_GPU_ENGINES,
    /* rows_trace.h: dictionaries. */
    STREAM_TRACES,
    STREAM_CODE,
    STREAM_OPERANDS,
    STREAM_BLOCKS,
    STREAM_SEGMENTS,
    STREAM_PIECES,
    STREAM_DATA,
    /* rows_memory.h: a timed stream, and a dictionary. */
    STREAM_ALLOCATIONS,
    STREAM_ALLOCATORS,
    STREAM_KIND_COUNT
} StreamKind;

/* Bytes of any value. NULL stands for none. */
typedef struct __attribute__((packed)) Blob {
    uint16_t size_bytes;
    uint8_t bytes[];
} Blob;

/* Where a timed row lies. Times are on CLOCK_MONOTONIC; an instant has no duration. */
typedef struct Span {
    int64_t lane; /* a thread id, unless the row's type says otherwise */
    int64_t start_ns;
    int64_t duration_ns;
} Span;

static inline int64_t span_end_ns(const Span *span)
{
    return span->start_ns + span->duration_ns;
}

/* Keys: type, scope, options, command, machine, kernel, cpu_count, version, date, access ("bpf",
 * "perf" or "none"), sample_period_ns, start and end; and, as often as needed, "unavailable" and
 * "warning", each with a sentence that ends in the cure. With hooks: hook_cost_ps, which a hooked
 * call adds to its caller's inclusive time, and hook_inner_cost_ps, the part that lies inside the
 * call. store/read/crash.h has the keys of a crash. */
typedef struct MetadataRow {
    int64_t id;
    const char *key;
    const char *value;
} MetadataRow;

typedef struct ProcessRow {
    int64_t id;
    int64_t pid;
    int64_t parent_pid;
    int64_t is_title;
    int64_t start_ns; /* 0 if it began before the capture */
    int64_t end_ns;   /* 0 if it outlived the capture */
    const char *name; /* of the executable; empty if unknown */
    const char *command;
} ProcessRow;

typedef struct ThreadRow {
    int64_t id;
    int64_t process_id;
    int64_t tid;
    int64_t start_ns; /* 0 as for a process */
    int64_t end_ns;
    int64_t priority; /* as /proc has it: 20 + nice, or negative for real time */
    const char *name;
    const char *affinity; /* such as "0-3,6"; empty if unknown */
} ThreadRow;

typedef enum ModuleKind {
    MODULE_ELF,
    MODULE_KERNEL,
    MODULE_ANONYMOUS, /* code without a file, such as a JIT compiler's */
    MODULE_UNREAD /* its file could not be read: its frames' addresses are offsets in the file */
} ModuleKind;

/* One binary, however many processes map it. */
typedef struct ModuleRow {
    int64_t id;
    int64_t kind;
    int64_t has_symbols;
    int64_t has_lines;
    const char *path;
    const char *build_id; /* in hexadecimal */
    const char *problem;  /* why names or lines are missing, and the cure; empty if none */
} ModuleRow;

/* A module's code in one process. */
typedef struct MappingRow {
    int64_t id;
    int64_t process_id;
    int64_t module_id;
    int64_t time_ns;
    int64_t address;
    int64_t size_bytes;
} MappingRow;

typedef struct FileRow {
    int64_t id;
    const char *path;
} FileRow;

/* Inlined and out-of-line copies of a function share one row. */
typedef struct FunctionRow {
    int64_t id;
    int64_t module_id;
    int64_t file_id;
    int64_t line;
    const char *name; /* demangled, without parameters; "module+0x1234" in stripped code */
    const char *signature;
} FunctionRow;

/* A line of a function. If it was inlined, `caller_id` is the location of the call: a lower id. */
typedef struct LocationRow {
    int64_t id;
    int64_t function_id;
    int64_t file_id;
    int64_t line;
    int64_t caller_id;
} LocationRow;

/* An address in a module's own (link-time) numbering. For a caller it lies inside the call.
 * In the kernel it is the offset in the function. */
typedef struct FrameRow {
    int64_t id;
    int64_t module_id;
    int64_t address;
    int64_t location_id; /* the innermost; 0 until it has been symbolised */
} FrameRow;

typedef struct CounterNameRow {
    int64_t id;
    int64_t process_id;
    const char *name;
} CounterNameRow;

/* A node in the tree of all stacks. A stack's id is that of its innermost node. */
typedef struct StackRow {
    int64_t id;
    int64_t caller_distance; /* id minus the caller's id; 0 for an outermost node */
    int64_t frame_id;
    int64_t complete; /* the outermost node is the thread's root */
} StackRow;

typedef enum SiteSource {
    SITE_API,
    SITE_BRACKET
} SiteSource;

/* What the events or markers from one place in a title share. store/event_names/name.h makes names
 * of it. */
typedef struct SiteRow {
    int64_t id;
    int64_t color; /* as the title gave it: 0xFFrrggbb, or an index below 256 */
    int64_t source;
    const char *format;
    const char *argument_types; /* one letter each; empty if the format is plain text */
} SiteRow;

typedef struct EventRow {
    Span span;
    int64_t id;
    int64_t depth;
    int64_t site_id;
    int64_t children_ns; /* spent in the events directly inside it */
    int64_t stall_ns;    /* spent off a core; 0 if the capture has no scheduling data */
    int64_t truncated;   /* the thread or the capture ended first */
    int64_t first_argument;
    const Blob *more_arguments;
} EventRow;

typedef struct MarkerRow {
    Span span;
    int64_t site_id;
    int64_t first_argument;
    const Blob *more_arguments;
} MarkerRow;

typedef struct CounterRow {
    Span span; /* the lane is the id of a CounterNameRow */
    double value;
} CounterRow;

typedef struct SampleRow {
    Span span;
    int64_t cpu;
    int64_t stack_id;
} SampleRow;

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

/* A thread's rows follow each other without gaps, except where data was lost. */
typedef struct ThreadStateRow {
    Span span;
    int64_t state;
    int64_t cpu;      /* the core that it runs on, or last left; -1 if unknown */
    int64_t stack_id; /* at which it left the core; none while running */
    int64_t waker_kind;
    int64_t waker_thread_id;
    int64_t waker_stack_id;
    int64_t system_call; /* a SystemCallId, of store/streams/system_calls.h */
    int64_t wait_flags;
    int64_t truncated; /* the capture ended first */
} ThreadStateRow;

/* A running row again, on the lane of its core. */
typedef struct CoreRunRow {
    Span span; /* the lane is the core's number */
    int64_t thread_id;
    int64_t process_id;
} CoreRunRow;

/* Sources: "events", "scheduling", "samples", "mappings", "stacks" (shed under load), "cut stacks"
 * (deeper than the copy), "unmatched end" (API misuse), "calls" (of hooked functions), and
 * "cut file" (the end of an unfinished one, which its reader adds). */
typedef struct LossRow {
    Span span; /* the lane is 0 if no one thread lost it */
    int64_t count;
    const char *source;
} LossRow;

/* One call of a hooked function, in a callgraph or of a tracked function. It has EventRow's shape,
 * with a function for the site, so whatever reads events reads calls. Its times are raw. */
typedef struct CallRow {
    Span span;
    int64_t id;
    int64_t depth;
    int64_t function_id;
    int64_t children_ns;
    int64_t stall_ns;
    int64_t truncated; /* it began before the capture, outlived it, or its fiber was suspended */
    int64_t paused_ns; /* of its duration, waiting for the recorder or in the hooks' slow paths */
    const Blob *unused;
} CallRow;

/* A node in the calling-context tree of a summary or a callgraph: all calls of one function, by one
 * path, on one thread, that began on one core. Siblings may differ in nothing but the core. No time
 * here includes pauses, or the time that a fiber was suspended. */
typedef struct CallNodeRow {
    int64_t id;
    int64_t parent_id; /* a lower id, of the same thread; 0 for an outermost call */
    int64_t thread_id;
    int64_t cpu;
    int64_t function_id;
    int64_t calls;        /* 0 if it was only resumed here, or was open when the capture began */
    int64_t inclusive_ns; /* these two are less the hooks' own cost */
    int64_t exclusive_ns;
    int64_t raw_inclusive_ns;
    int64_t raw_exclusive_ns;
    int64_t longest_ns;   /* raw, of one finished call */
    int64_t is_recursive; /* an ancestor has this function: leave it out of inclusive sums */
    int64_t is_trigger;   /* this is the call that --function captured */
} CallNodeRow;

/* What one performance counter counted in one node. */
typedef struct CallCounterRow {
    int64_t id;
    int64_t node_id;
    int64_t inclusive;
    int64_t exclusive;
    const char *counter; /* as typed after --pmc */
} CallCounterRow;

/* One bar of a function's histogram on one thread: the finished calls whose raw duration was at
 * least `from_ns` and under `to_ns`. There are four bars to each doubling, the same for all of a
 * program's functions, and empty ones are left out. */
typedef struct CallTimeRow {
    int64_t id;
    int64_t function_id;
    int64_t thread_id;
    int64_t from_ns;
    int64_t to_ns;
    int64_t calls;
} CallTimeRow;

/* A function that was chosen, but not hooked. */
typedef struct SkippedFunctionRow {
    int64_t id;
    int64_t function_id;
    const char *reason;
} SkippedFunctionRow;

/* All copies of one function that were inlined into another. */
typedef struct InlinedFunctionRow {
    int64_t id;
    int64_t function_id;
    int64_t container_id; /* a function too */
    int64_t copy_count;
    int64_t size_bytes; /* of all those copies */
} InlinedFunctionRow;

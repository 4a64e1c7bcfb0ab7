#include "store/streams/schema.h"

#include "store/file/chunk.h"
#include "store/read/scan.h"
#include "store/streams/rows_gpu.h"
#include "store/streams/rows_io.h"
#include "store/streams/rows_memory.h"
#include "store/streams/rows_trace.h"

#define COLUMN(Row, field) (offsetof(Row, field) / sizeof(Field))

/* Fails to compile unless there is one letter for each field. */
#define COLUMNS(Row, letters)                                                                      \
    .codings = (letters),                                                                          \
    .width = sizeof(                                                                               \
        char[sizeof(Row) == (sizeof(letters) - 1) * sizeof(Field) ? (int)sizeof(letters) - 1       \
                                                                  : -1])

#define SPAN "ddi"
#define TIMED(Row, letters) COLUMNS(Row, SPAN letters), .timed = true

static const Schema schemas[STREAM_KIND_COUNT] = {
    [STREAM_METADATA] = {COLUMNS(MetadataRow, "dtt")},
    [STREAM_PROCESSES] = {COLUMNS(ProcessRow, "dddiddtt")},
    [STREAM_THREADS] = {COLUMNS(ThreadRow, "ddddditt")},
    [STREAM_MODULES] = {COLUMNS(ModuleRow, "diiittt")},
    [STREAM_MAPPINGS] = {COLUMNS(MappingRow, "ddiddi")},
    [STREAM_FILES] = {COLUMNS(FileRow, "dt")},
    [STREAM_FUNCTIONS] = {COLUMNS(FunctionRow, "diiitt")},
    [STREAM_LOCATIONS] = {COLUMNS(LocationRow, "diiii")},
    [STREAM_FRAMES] = {COLUMNS(FrameRow, "diid")},
    [STREAM_COUNTER_NAMES] = {COLUMNS(CounterNameRow, "dit")},
    [STREAM_STACKS] = {COLUMNS(StackRow, "diii"), .by_epoch = true},
    [STREAM_SITES] = {COLUMNS(SiteRow, "diitt"), .by_epoch = true},
    [STREAM_EVENTS] = {TIMED(EventRow, "diiiiidb"), .id_column = COLUMN(EventRow, id),
                       .track_column = COLUMN(EventRow, depth)},
    [STREAM_MARKERS] = {TIMED(MarkerRow, "idb")},
    [STREAM_COUNTERS] = {TIMED(CounterRow, "r"), .value_column = COLUMN(CounterRow, value)},
    [STREAM_SAMPLES] = {TIMED(SampleRow, "ii"), .track_column = COLUMN(SampleRow, cpu)},
    [STREAM_THREAD_STATES] = {TIMED(ThreadStateRow, "iiiiiiiii"),
                              .track_column = COLUMN(ThreadStateRow, state)},
    [STREAM_CORE_RUNS] = {TIMED(CoreRunRow, "ii"), .track_column = COLUMN(CoreRunRow, process_id)},
    [STREAM_LOSSES] = {TIMED(LossRow, "it")},
    [STREAM_CALLS] = {TIMED(CallRow, "diiiiiib"), .id_column = COLUMN(CallRow, id),
                      .track_column = COLUMN(CallRow, depth)},
    [STREAM_CALL_NODES] = {COLUMNS(CallNodeRow, "dddiiiiiiiiii"), .is_revised = true},
    [STREAM_CALL_COUNTERS] = {COLUMNS(CallCounterRow, "ddiit"), .is_revised = true},
    [STREAM_CALL_TIMES] = {COLUMNS(CallTimeRow, "dddiii"), .is_revised = true},
    [STREAM_SKIPPED_FUNCTIONS] = {COLUMNS(SkippedFunctionRow, "ddt")},
    [STREAM_INLINED_FUNCTIONS] = {COLUMNS(InlinedFunctionRow, "didii")},
    [STREAM_FILE_IO] = {TIMED(FileIoRow, "idiiiiiiiidiitt"),
                        .track_column = COLUMN(FileIoRow, ring_id)},
    [STREAM_RING_REQUESTS] = {TIMED(FileIoRow, "idiiiiiiiidiitt"),
                              .track_column = COLUMN(FileIoRow, slot)},
    [STREAM_DRIVE_REQUESTS] = {TIMED(DriveRequestRow, "iii")},
    [STREAM_RINGS] = {COLUMNS(RingRow, "diii")},
    [STREAM_DRIVES] = {COLUMNS(DriveRow, "diiit")},
    [STREAM_GPU_WORK] = {TIMED(GpuWorkRow, "diiiiidbiii"), .id_column = COLUMN(EventRow, id),
                         .track_column = COLUMN(EventRow, depth)},
    [STREAM_GPU_EVENTS] = {TIMED(GpuEventRow, "diiiiidbddii"), .id_column = COLUMN(EventRow, id),
                           .track_column = COLUMN(GpuEventRow, row)},
    [STREAM_GPU_FRAMES] = {TIMED(EventRow, "diiiiidb"), .id_column = COLUMN(EventRow, id)},
    [STREAM_FENCE_LINKS] = {TIMED(FenceLinkRow, "diidddiidiiit")},
    [STREAM_GPU_MEMORY] = {TIMED(GpuMemoryRow, "iddiiiiiiit")},
    [STREAM_GPU_JOBS] = {TIMED(GpuJobRow, "iiii"), .track_column = COLUMN(GpuJobRow, process_id)},
    [STREAM_GPU_MOVES] = {TIMED(GpuMoveRow, "itt")},
    [STREAM_GPU_QUEUES] = {COLUMNS(GpuQueueRow, "diiiiitt")},
    [STREAM_GPU_HEAPS] = {COLUMNS(GpuHeapRow, "diiiiiiitt")},
    [STREAM_GPU_ENGINES] = {COLUMNS(GpuEngineRow, "ditt")},
    [STREAM_TRACES] = {COLUMNS(TraceRow, "diiitt")},
    [STREAM_CODE] = {COLUMNS(CodeRow, "dddb")},
    [STREAM_OPERANDS] = {COLUMNS(OperandRow, "diiiiiiiiiii")},
    [STREAM_BLOCKS] = {COLUMNS(BlockRow, "ddidiiiii")},
    [STREAM_SEGMENTS] = {COLUMNS(SegmentRow, "dddi")},
    [STREAM_PIECES] = {COLUMNS(PieceRow, "ddb"), .by_epoch = true, .is_bulky = true},
    [STREAM_DATA] = {COLUMNS(DataRow, "didit")},
    [STREAM_ALLOCATIONS] = {TIMED(AllocationRow, "idiiii")},
    [STREAM_ALLOCATORS] = {COLUMNS(AllocatorRow, "diit")},
};

/* The columns that come before a stream's own. */
static const Schema prefixes[ROLE_COUNT] = {
    [ROLE_SUMMARIES] = {COLUMNS(Summary, SPAN "iirr")},
    [ROLE_TOTALS] = {.codings = SPAN "iiiii", .width = COLUMN(EventTotal, longest)},
    [ROLE_INDEX] = {COLUMNS(ChunkEntry, "diiiiidddddidi")},
};

const Schema *schema_of(int64_t kind)
{
    return kind > 0 && kind < STREAM_KIND_COUNT ? &schemas[kind] : NULL;
}

Codings schema_codings(StreamKind kind, ChunkRole role)
{
    const Schema *parts[] = {&prefixes[role], &schemas[kind]};
    Codings codings = {.inner_span_column = kind ? prefixes[role].width : 0};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        for (size_t column = 0; column < parts[i]->width; column++)
            codings.letters[codings.width++] = parts[i]->codings[column];
    }
    if (role == ROLE_TOTALS && stream_nests(kind)) {
        codings.width = sizeof(EventTotal) / sizeof(Field);
        codings.letters[codings.width] = '\0';
    }
    return codings;
}

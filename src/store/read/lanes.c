#include "store/read/lanes.h"

LaneRow capture_lane(Capture *capture, int64_t lane_id)
{
    StreamKind dictionary = lane_dictionary(lane_id);
    const void *row = capture_find(capture, dictionary, lane_row_id(dictionary, lane_id));
    const ThreadRow *thread = row;
    const LaneRow *lane = row;
    const GpuQueueRow *queue = row;
    switch (row ? dictionary : 0) {
    case STREAM_THREADS:
        return (LaneRow){lane_id, "thread", thread->name, thread->process_id, thread->id};
    case STREAM_LANES:
        return (LaneRow){lane_id, lane->kind, lane->name, lane->process_id, lane->thread_id};
    case STREAM_GPU_QUEUES:
        return (LaneRow){lane_id, "queue", queue->name, queue->process_id, 0};
    case STREAM_RINGS:
        return (LaneRow){lane_id, "ring", "io_uring", ((const RingRow *)row)->process_id, 0};
    case STREAM_GPU_ENGINES:
        return (LaneRow){lane_id, "engine", ((const GpuEngineRow *)row)->name, 0, 0};
    case STREAM_DRIVES:
        return (LaneRow){lane_id, "drive", ((const DriveRow *)row)->name, 0, 0};
    case STREAM_LOCKS:
        return (LaneRow){lane_id, "lock", ((const LockRow *)row)->variable,
                         ((const LockRow *)row)->process_id, 0};
    default:
        return (LaneRow){.kind = "", .name = ""};
    }
}

GArray *capture_lanes(Capture *capture)
{
    GArray *lanes = g_array_new(FALSE, FALSE, sizeof(LaneRow));
    for (int64_t base = 0; lane_dictionary(base); base += LANE_IDS_PER_DICTIONARY) {
        for (int64_t id = 1; id <= capture_last_id(capture, lane_dictionary(base)); id++) {
            LaneRow lane = capture_lane(capture, base + id);
            if (lane.id)
                g_array_append_val(lanes, lane);
        }
    }
    return lanes;
}

#include "convert/perfetto/packets.h"

#include "analysis/query/label.h"

#define SEQUENCE_STARTS 1
#define SEQUENCE_GOES_ON 2

void packets_write(Packets *packets, Perfetto__Packet *packet)
{
    packet->sequence_id = 1;
    packet->sequence_flags = packets->has_begun ? SEQUENCE_GOES_ON : SEQUENCE_STARTS;
    packets->has_begun = true;
    perfetto__trace__pack_to_buffer(MESSAGE(Trace, trace, .packet = packet), &packets->buffer);
}

char *packets_text(const Packets *packets, const char *text)
{
    if (g_utf8_validate(text, -1, NULL))
        return (char *)text;
    g_autofree char *mended = g_utf8_make_valid(text, -1);
    return (char *)label_printf(packets->filter, "%s", mended);
}

uint64_t packets_process_track(Packets *packets, int64_t process_id)
{
    const ProcessRow *process = capture_process(packets->capture, process_id);
    Perfetto__Track *track =
        MESSAGE(Track, track, .id = declared_id(DECLARED_PROCESS, process_id),
                .process = MESSAGE(Process, process, .pid = (int32_t)process->pid));
    if (!packets_is_new(packets, track->id))
        return track->id;
    track->process->name = packets_text(packets, process->name);
    if (!process->id) {
        track->process = NULL;
        track->name = "Machine";
    }
    PACKETS_WRITE(packets, .track = track);
    return track->id;
}

uint64_t packets_lane_track(Packets *packets, int64_t lane_id)
{
    uint64_t id = declared_id(DECLARED_LANE, lane_id);
    if (!packets_is_new(packets, id))
        return id;
    LaneRow lane = capture_lane(packets->capture, lane_id);
    uint64_t parent_id = packets_process_track(packets, lane.process_id);
    char *name = packets_text(packets, lane.name);
    if (lane_dictionary(lane_id) == STREAM_THREADS)
        PACKETS_WRITE(
            packets,
            .track =
                MESSAGE(Track, track, .id = id,
                        .thread = MESSAGE(
                            Thread, thread,
                            .pid = (int32_t)capture_process(packets->capture, lane.process_id)->pid,
                            .tid = capture_thread(packets->capture, lane_id)->tid, .name = name)));
    else
        PACKETS_WRITE(packets, .track = MESSAGE(Track, track, .id = id, .name = name,
                                                .has_parent_id = true, .parent_id = parent_id));
    return id;
}

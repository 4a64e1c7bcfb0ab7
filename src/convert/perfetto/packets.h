/* What the parts of the Perfetto export share: the stream of packets. */
#pragma once

#include <stdio.h>

#include "analysis/query/filter.h"
#include "perfetto.pb-c.h"

typedef struct Packets {
    ProtobufCBuffer buffer;
    const Filter *filter;
    Capture *capture;
    FILE *out;
    bool has_begun;
    GHashTable *declared;
} Packets;

/* What a file declares once, before its first use. Each kind has ids of its own. */
typedef enum Declared {
    DECLARED_PROCESS = 1,
    DECLARED_LANE,
    DECLARED_COUNTER,
    DECLARED_MODULE,
    DECLARED_FUNCTION,
    DECLARED_FRAME,
    DECLARED_STACK,
    DECLARED_ROW_OF_STREAM /* plus a StreamKind */
} Declared;

/* An id that is unique in the file, and is never 0. */
static inline uint64_t declared_id(Declared kind, int64_t id)
{
    return (uint64_t)id << 8 | kind;
}

/* Returns true only the first time for an id. */
static inline bool packets_is_new(Packets *packets, uint64_t id)
{
    return g_hash_table_add(packets->declared, GSIZE_TO_POINTER(id));
}

/* MESSAGE(Track, track, .id = 1) points to a Perfetto__Track, until the end of the block. */
#define MESSAGE(Type, type, ...)                                                                   \
    (&(Perfetto__##Type){.base = PROTOBUF_C_MESSAGE_INIT(&perfetto__##type##__descriptor),         \
                         __VA_ARGS__})

void packets_write(Packets *packets, Perfetto__Packet *packet);
#define PACKETS_WRITE(packets, ...) packets_write(packets, MESSAGE(Packet, packet, __VA_ARGS__))

/* Valid UTF-8, as the format demands. It lasts as long as the filter, or as `text`. */
char *packets_text(const Packets *packets, const char *text);

/* Declares the track of a lane, with that of its process, and returns its id. */
uint64_t packets_lane_track(Packets *packets, int64_t lane_id);
uint64_t packets_process_track(Packets *packets, int64_t process_id);

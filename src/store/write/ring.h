/* Keeps the last stretch of a capture in memory, as the chunks that its writer makes. */
#pragma once

#include "store/write/shared_queue.h"
#include "store/write/writer.h"

typedef struct Ring Ring;

/* Chunk observers a writer that has no file and no rows yet. Dictionaries that belong to no epoch
 * are kept whole, and do not count towards `limit_bytes`. Free it once the writer has made its last
 * chunk.
 */
Ring *ring_new(Writer *writer, int64_t length_ns, size_t limit_bytes);
void ring_free(Ring *ring);

void ring_set_length(Ring *ring, int64_t length_ns);

/* Whether it can grow for a while before it drops rows for want of memory. */
bool ring_has_room(const Ring *ring);

/* The time since which it has every row; 0 if it has dropped none. */
int64_t ring_whole_since_ns(const Ring *ring);

/* Whoever keeps spans to itself until they end lends them to each snapshot. */
typedef struct OpenSpans {
    /* Adds them to `writer` as if the capture ended at `end_ns`, and goes on keeping them. */
    void (*lend)(void *context, Writer *writer, int64_t end_ns);
    void *context;
} OpenSpans;

/* The GBytes of the chunks that it has now, for any thread to save. `span_providers` are OpenSpans.
 */
GPtrArray *ring_snapshot(const Ring *ring, const GList *span_providers, int64_t end_ns);

/* Adds the row, or replaces the one that has its id. */
void ring_snapshot_set_metadata(GPtrArray *snapshot, const MetadataRow *row);

typedef enum RingPart {
    RING_DICTIONARIES,
    RING_EPOCHS, /* the dictionaries that belong to an epoch */
    RING_TIMED,
    RING_SEAL, /* what a snapshot would add: where the data ends, and each counter's level */
    RING_PART_COUNT
} RingPart;

/* The chunks of a ring, in memory that outlasts its process. */
typedef struct SharedRing {
    SharedQueue *parts[RING_PART_COUNT];
    _Atomic int64_t whole_since_ns;
    _Atomic int64_t sealed_ns; /* up to when it has every row; 0 if it cannot be saved */
} SharedRing;

/* After a failure too, it is to be cleared. */
bool shared_ring_init(SharedRing *shared);
void shared_ring_clear(SharedRing *shared);

/* Moves the ring's chunks to `shared`, and keeps later ones there. Allocations stay behind, since
 * they would be misread without the blocks in use, which only a provider of open spans has. */
void ring_share(Ring *ring, SharedRing *shared);

/* After a checkpoint, makes the shared ring a capture up to `end_ns`, which has this warning. */
void ring_seal(Ring *ring, int64_t end_ns, const char *warning);

/* As ring_snapshot, for another process, once the ring's own has died. */
GPtrArray *shared_ring_snapshot(SharedRing *shared);

/* Writes one stretch of a snapshot, as a whole capture, into the empty file `fd`. */
bool ring_save(const GPtrArray *snapshot, int64_t from_ns, int64_t to_ns, int fd, GError **error);

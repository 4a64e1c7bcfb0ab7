/* Reads one perf_event buffer as a feed of the merge. Its event has protocol/perf.h's attributes.
 */
#pragma once

#include "protocol/perf.h"
#include "record/kernel/merge.h"

#define PERF_RING_LEAST_BYTES (16 << 10)

typedef struct PerfRing PerfRing;

/* `body` follows the header, and in a sample also the origin. */
typedef void PerfHandler(void *context, const struct perf_event_header *header,
                         const PerfOrigin *origin, const void *body);

/* Maps the buffer and joins the merge; NULL if the kernel will not lock that much memory. What the
 * buffer drops is counted under `loss_source`, and reaches the handler as PERF_RECORD_LOST. */
PerfRing *perf_ring_new(Session *session, int fd, size_t size_bytes, const char *loss_source,
                        PerfHandler *handle, void *context);
void perf_ring_free(PerfRing *ring);

/* Sets the error for when not even the smallest rings can be mapped, and returns false. */
bool perf_ring_refused(GError **error);

/* A PerfHandler that applies a mapping, or an exec's emptying of the address space. */
void perf_follow_code(void *builder, const struct perf_event_header *header,
                      const PerfOrigin *origin, const void *body);

/* Keeps the last stretch of a capture in memory, as the chunks that its writer makes. */
#pragma once

#include "store/writer.h"

typedef struct Ring Ring;

/* Taps a writer that has no file and no rows yet. Dictionaries that belong to no epoch are kept
 * whole, and do not count towards `limit_bytes`. Free it once the writer has made its last chunk.
 */
Ring *ring_new(Writer *writer, int64_t length_ns, size_t limit_bytes);
void ring_free(Ring *ring);

/* The time since which it has every row; 0 if it has dropped none. */
int64_t ring_whole_since_ns(const Ring *ring);

/* The GBytes of the chunks that it has now, for any thread to save. */
GPtrArray *ring_snapshot(const Ring *ring);

/* Writes one stretch of a snapshot, as a whole capture, into the empty file `fd`. */
bool ring_save(const GPtrArray *snapshot, int64_t from_ns, int64_t to_ns, int fd, GError **error);

/* Turns readings of one process's DRM fdinfo into each engine's busy time, and into counters of
 * what is resident in each region of memory. */
#pragma once

#include "record/gpu/engines.h"

typedef struct Usage Usage;

/* `wants` holds GpuWants. */
Usage *usage_new(Writer *writer, Engines *engines, int64_t process_id, uint64_t wants);
void usage_free(Usage *usage);

/* `texts` has the fdinfo of each of its DRM descriptors, and ends with NULL. */
void usage_take(Usage *usage, int64_t time_ns, const char *const *texts);

/* What the rest of the runtime uses of events. */
#pragma once

#include "protocol/gpu_bridge.h"

/* As GpuBridge.encode: a site's record and a begin's, which stand alone and have no time. */
size_t label_encode(const GpuLabel *label, uint64_t *words, size_t free_words);

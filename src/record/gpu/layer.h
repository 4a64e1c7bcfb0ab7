/* Gets the Vulkan layer into a launched title, and says why a capture has nothing from it. */
#pragma once

#include "record/session.h"

/* The layer's manifest in this install. */
char *gpu_layer_manifest_path(void);

/* Takes the environment, and returns it with the layer loaded, but dormant until a capture. */
char **gpu_layer_offer(char **environment);

/* The GpuWants of a recording. */
uint64_t gpu_wants(const RecordOptions *options);
bool gpu_is_wanted(const Session *session);

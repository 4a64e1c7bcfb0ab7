/* Gets the Vulkan layer into a launched title, and says why a capture has nothing from it. */
#pragma once

#include "record/session.h"

/* The layer's manifest in this install. */
char *gpu_layer_manifest_path(void);

/* Takes the environment, and returns it with the layer loaded, but dormant until a capture. */
char **gpu_layer_offer(char **environment);

/* Takes the environment, and returns it with the layer turned on if the options ask for it. */
char **gpu_layer_environment(const RecordOptions *options, char **environment);

/* Add it after the title's source, since it looks at what that has stored. */
Source *gpu_layer_source_new(Session *session);

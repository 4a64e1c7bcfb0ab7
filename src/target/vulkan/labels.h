/* Labels on command buffers and queues, from debug utils or from PIX events; and objects' names. */
#pragma once

#include "target/vulkan/layer.h"

/* As GpuHooks.mark. */
void labels_mark(void *context, GpuMarkKind kind, const GpuLabel *label);

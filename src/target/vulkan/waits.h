/* What threads do with fences and semaphores. Complete work is always reported before the wait that
 * it ended, and a signal before the driver sees it. */
#pragma once

#include "target/vulkan/layer.h"

/* As GpuHooks.woke. */
void waits_note_wake(GpuObjectKind kind, uint64_t handle, uint64_t value);

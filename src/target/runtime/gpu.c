/* The calls about GPU work and fences, and the Vulkan layer's way to the recorder. */
#include <stdlib.h>
#include <string.h>

#include "target/runtime/events.h"
#include "target/runtime/thread.h"

static const GpuHooks *layer;
static uint64_t launcher_wants;

/* A launched title goes by its environment until the recorder has claimed its memory. */
static uint64_t state(void)
{
    const Thread *thread = thread_prepare();
    if (!thread)
        return 0;
    bool is_claimed = __atomic_load_n(&thread->header->claim.owner, __ATOMIC_RELAXED);
    uint64_t wants = __atomic_load_n(&thread->header->wants, __ATOMIC_RELAXED);
    wants = is_claimed && wants & TITLE_WANTS_KNOWN ? wants : launcher_wants;
    return wants & GPU_STATE_WANTS ? thread->epoch << 8 | (wants & GPU_STATE_WANTS) : 0;
}

static void send(const void *head, size_t head_bytes, const void *tail, size_t tail_bytes)
{
    size_t words = 1 + (head_bytes + tail_bytes + 7) / 8;
    for (Thread *thread; words <= TITLE_MESSAGE_LIMIT_WORDS && (thread = thread_prepare());) {
        uint64_t *record = thread_cursor(thread);
        if (!thread_has_room(thread, record, words)) {
            if (!thread_make_room(thread, TITLE_GPU))
                return;
            continue;
        }
        uint64_t ticks = title_ticks(session.clock);
        if (!thread_reserve(thread, record, words))
            continue;
        record_open(record, words);
        memcpy(record + 1, head, head_bytes);
        if (tail_bytes > 0)
            memcpy((char *)(record + 1) + head_bytes, tail, tail_bytes);
        record_store(record, title_head(TITLE_GPU, words, ticks));
        return;
    }
}

const GpuBridge *tickscope_gpu_bridge(const GpuHooks *hooks)
{
    static const GpuBridge bridge = {sizeof bridge, state, send, label_encode};
    const char *wants = secure_getenv(GPU_VARIABLE);
    launcher_wants = wants && *wants ? (uint64_t)(*wants - '0') & 7 : 0;
    if (hooks)
        __atomic_store_n(&layer, hooks, __ATOMIC_RELEASE);
    return &bridge;
}

/* Not behind the gate: a command buffer that was begun in a capture must get all of its ends. */
static void mark(void *context, GpuMarkKind kind, const GpuLabel *label)
{
    const GpuHooks *hooks = __atomic_load_n(&layer, __ATOMIC_ACQUIRE);
    if (hooks && context)
        hooks->mark(context, kind, label);
}

void tickscope_gpu_begin(void *context, TickscopeModule *module, uint32_t flags, uint32_t color,
                         const void *format, uint64_t types, const uint64_t *values)
{
    if (tickscope_may_record() && !(flags & TICKSCOPE_GPU_ONLY))
        tickscope_begin_format(module, flags, color, format, types, values);
    mark(context, GPU_MARK_BEGIN, &(GpuLabel){flags, color, format, types, values});
}

void tickscope_gpu_marker(void *context, TickscopeModule *module, uint32_t flags, uint32_t color,
                          const void *format, uint64_t types, const uint64_t *values)
{
    if (tickscope_may_record())
        tickscope_marker_format(module, flags, color, format, types, values);
    mark(context, GPU_MARK_INSTANT, &(GpuLabel){flags, color, format, types, values});
}

void tickscope_gpu_end(void *context, uint32_t flags)
{
    mark(context, GPU_MARK_END, &(GpuLabel){.flags = flags});
    if (tickscope_may_record() && !(flags & TICKSCOPE_GPU_ONLY))
        tickscope_end();
}

void tickscope_woke_from_fence(uint32_t fence_kind, uint64_t handle, uint64_t value)
{
    static_assert((int)TICKSCOPE_FENCE_VK_FENCE == GPU_OBJECT_FENCE &&
                      (int)TICKSCOPE_FENCE_VK_SEMAPHORE == GPU_OBJECT_SEMAPHORE,
                  "the same numbers");
    const GpuHooks *hooks = __atomic_load_n(&layer, __ATOMIC_ACQUIRE);
    if (hooks && fence_kind <= TICKSCOPE_FENCE_VK_SEMAPHORE)
        hooks->woke(fence_kind, handle, value);
}

/* Tracy's macros and functions for C, as of its release 0.13. docs/from-tracy.md is the manual.
 * SPDX-License-Identifier: MIT
 *
 * Without TRACY_ENABLE the macros are empty. Each brings its own semicolon, as programs expect. A
 * `depth` asks for a stack, and is ignored, as `secure` is. */
#ifndef TICKSCOPE_TRACY_C_H
#define TICKSCOPE_TRACY_C_H

#include "../common/TickscopeTracy.h"

enum TracyPlotFormatEnum {
    TracyPlotFormatNumber,
    TracyPlotFormatMemory,
    TracyPlotFormatPercentage,
    TracyPlotFormatWatt
};

#ifndef TRACY_ENABLE

typedef const void *TracyCZoneCtx;
typedef const void *TracyCLockCtx;

#else

#ifdef __cplusplus
extern "C" {
#endif

struct ___tracy_source_location_data {
    const char *name;
    const char *function;
    const char *file;
    uint32_t line;
    uint32_t color;
};

/* The halves of a scope. The low one is made odd, so that it is 0 only for no scope. */
typedef struct ___tracy_c_zone_context {
    uint32_t id;
    int32_t active;
} TracyCZoneCtx;

typedef struct __tracy_lockable_context_data *TracyCLockCtx;

TICKSCOPE_INLINE TracyCZoneCtx tickscope_tracy_zone(
    TickscopeModule *module, const struct ___tracy_source_location_data *site, int active)
{
    TracyCZoneCtx zone = {0, 0};
    if (active && tickscope_may_record()) {
        uint64_t scope =
            tickscope_tracy_begin(module, site->name ? site->name : site->function, site->color);
        zone.id = TICKSCOPE_TRACY_CAST(uint32_t, scope >> 32);
        zone.active = TICKSCOPE_TRACY_CAST(int32_t, scope | (scope != 0));
    }
    return zone;
}

TICKSCOPE_INLINE uint64_t tickscope_tracy_scope(TracyCZoneCtx zone)
{
    return zone.active ? TICKSCOPE_TRACY_CAST(uint64_t, zone.id) << 32 |
                             TICKSCOPE_TRACY_CAST(uint32_t, zone.active & ~1)
                       : 0;
}

TICKSCOPE_INLINE void tickscope_tracy_zone_end(TracyCZoneCtx zone)
{
    if (__builtin_expect(zone.active != 0, 0)) {
        uint64_t scope = tickscope_tracy_scope(zone);
        tickscope_scope_end(&scope);
    }
}

/* ---- libtickscope-tracy.so, for wrappers and for other languages ---- */

#pragma GCC visibility push(default)

void ___tracy_startup_profiler(void);
void ___tracy_shutdown_profiler(void);
int32_t ___tracy_profiler_started(void);
int32_t ___tracy_connected(void);
void ___tracy_set_thread_name(const char *name);

/* A site for one begin, which frees it. */
uint64_t ___tracy_alloc_srcloc(uint32_t line, const char *file, size_t file_bytes,
                               const char *function, size_t function_bytes, uint32_t color);
uint64_t ___tracy_alloc_srcloc_name(uint32_t line, const char *file, size_t file_bytes,
                                    const char *function, size_t function_bytes, const char *name,
                                    size_t name_bytes, uint32_t color);

TracyCZoneCtx ___tracy_emit_zone_begin(const struct ___tracy_source_location_data *site,
                                       int32_t active);
TracyCZoneCtx ___tracy_emit_zone_begin_callstack(const struct ___tracy_source_location_data *site,
                                                 int32_t depth, int32_t active);
TracyCZoneCtx ___tracy_emit_zone_begin_alloc(uint64_t site, int32_t active);
TracyCZoneCtx ___tracy_emit_zone_begin_alloc_callstack(uint64_t site, int32_t depth,
                                                       int32_t active);
void ___tracy_emit_zone_end(TracyCZoneCtx zone);
void ___tracy_emit_zone_text(TracyCZoneCtx zone, const char *text, size_t size_bytes);
void ___tracy_emit_zone_name(TracyCZoneCtx zone, const char *name, size_t size_bytes);
void ___tracy_emit_zone_color(TracyCZoneCtx zone, uint32_t color);
void ___tracy_emit_zone_value(TracyCZoneCtx zone, uint64_t value);

void ___tracy_emit_frame_mark(const char *name);
void ___tracy_emit_frame_mark_start(const char *name);
void ___tracy_emit_frame_mark_end(const char *name);
void ___tracy_emit_plot(const char *name, double value);
void ___tracy_emit_plot_float(const char *name, float value);
void ___tracy_emit_plot_int(const char *name, int64_t value);
void ___tracy_emit_message(const char *text, size_t size_bytes, int32_t depth);
void ___tracy_emit_messageL(const char *text, int32_t depth);
void ___tracy_emit_messageC(const char *text, size_t size_bytes, uint32_t color, int32_t depth);
void ___tracy_emit_messageLC(const char *text, uint32_t color, int32_t depth);
void ___tracy_emit_message_appinfo(const char *text, size_t size_bytes);
void ___tracy_fiber_enter(const char *name);
void ___tracy_fiber_leave(void);

void ___tracy_emit_memory_alloc(const void *block, size_t size_bytes, int32_t secure);
void ___tracy_emit_memory_alloc_callstack(const void *block, size_t size_bytes, int32_t depth,
                                          int32_t secure);
void ___tracy_emit_memory_alloc_named(const void *block, size_t size_bytes, int32_t secure,
                                      const char *pool);
void ___tracy_emit_memory_alloc_callstack_named(const void *block, size_t size_bytes, int32_t depth,
                                                int32_t secure, const char *pool);
void ___tracy_emit_memory_free(const void *block, int32_t secure);
void ___tracy_emit_memory_free_callstack(const void *block, int32_t depth, int32_t secure);
void ___tracy_emit_memory_free_named(const void *block, int32_t secure, const char *pool);
void ___tracy_emit_memory_free_callstack_named(const void *block, int32_t depth, int32_t secure,
                                               const char *pool);

TracyCLockCtx ___tracy_announce_lockable_ctx(const struct ___tracy_source_location_data *site);
void ___tracy_terminate_lockable_ctx(TracyCLockCtx lock);
int32_t ___tracy_before_lock_lockable_ctx(TracyCLockCtx lock);
void ___tracy_after_lock_lockable_ctx(TracyCLockCtx lock);
void ___tracy_after_try_lock_lockable_ctx(TracyCLockCtx lock, int32_t acquired);
void ___tracy_after_unlock_lockable_ctx(TracyCLockCtx lock);
void ___tracy_custom_name_lockable_ctx(TracyCLockCtx lock, const char *name, size_t size_bytes);

/* These record nothing. */
void ___tracy_mark_lockable_ctx(TracyCLockCtx lock,
                                const struct ___tracy_source_location_data *site);
void ___tracy_emit_frame_image(const void *image, uint16_t width, uint16_t height, uint8_t offset,
                               int32_t flip);
void ___tracy_emit_plot_config(const char *name, int32_t format, int32_t step, int32_t fill,
                               uint32_t color);
void ___tracy_emit_memory_discard(const char *pool, int32_t secure);
void ___tracy_emit_memory_discard_callstack(const char *pool, int32_t secure, int32_t depth);
int ___tracy_begin_sampling_profiler(void);
void ___tracy_end_sampling_profiler(void);
int ___tracy_begin_sampling_profiling(void); /* Tracy declares the two above, and defines these */
void ___tracy_end_sampling_profiling(void);

/* Nor do those of GPU zones. Each X is a function, which also has a twin ending in _serial, and the
 * struct that both take. */
/* clang-format off */
struct ___tracy_gpu_zone_begin_data { uint64_t srcloc; uint16_t queryId; uint8_t context; };
struct ___tracy_gpu_zone_begin_callstack_data { uint64_t srcloc; int32_t depth; uint16_t queryId; uint8_t context; };
struct ___tracy_gpu_zone_end_data { uint16_t queryId; uint8_t context; };
struct ___tracy_gpu_time_data { int64_t gpuTime; uint16_t queryId; uint8_t context; };
struct ___tracy_gpu_new_context_data { int64_t gpuTime; float period; uint8_t context, flags, type; };
struct ___tracy_gpu_context_name_data { uint8_t context; const char *name; uint16_t len; };
struct ___tracy_gpu_calibration_data { int64_t gpuTime, cpuDelta; uint8_t context; };
struct ___tracy_gpu_time_sync_data { int64_t gpuTime; uint8_t context; };
#define TICKSCOPE_TRACY_GPU_CALLS(X)                                                               \
    X(zone_begin, zone_begin) X(zone_begin_callstack, zone_begin_callstack) X(zone_end, zone_end)  \
    X(time, time) X(new_context, new_context) X(context_name, context_name)                        \
    X(calibration, calibration) X(time_sync, time_sync)
#define TICKSCOPE_TRACY_GPU_CALLS_THAT_FREE(X)                                                     \
    X(zone_begin_alloc, zone_begin) X(zone_begin_alloc_callstack, zone_begin_callstack)
#define TICKSCOPE_TRACY_DECLARE(call, kind)                                                        \
    void ___tracy_emit_gpu_##call(struct ___tracy_gpu_##kind##_data);                              \
    void ___tracy_emit_gpu_##call##_serial(struct ___tracy_gpu_##kind##_data);
TICKSCOPE_TRACY_GPU_CALLS(TICKSCOPE_TRACY_DECLARE)
TICKSCOPE_TRACY_GPU_CALLS_THAT_FREE(TICKSCOPE_TRACY_DECLARE)
/* clang-format on */

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif

/* clang-format off */
#define TICKSCOPE_TRACY_DO(...) TICKSCOPE_TRACY_IF(__VA_ARGS__;)

#define TracyCZoneNC(zone, name, color, active) TICKSCOPE_TRACY_DO(                                \
    static const struct ___tracy_source_location_data TICKSCOPE_TRACY_SITE(zone) =                 \
        {name, __func__, TracyFile, TracyLine, color};                                             \
    TracyCZoneCtx zone = tickscope_tracy_zone(&tickscope_this_module, &TICKSCOPE_TRACY_SITE(zone), active))
#define TracyCZone(zone, active) TracyCZoneNC(zone, TICKSCOPE_TRACY_NULL, 0, active)
#define TracyCZoneN(zone, name, active) TracyCZoneNC(zone, name, 0, active)
#define TracyCZoneC(zone, color, active) TracyCZoneNC(zone, TICKSCOPE_TRACY_NULL, color, active)
#define TracyCZoneS(zone, depth, active) TracyCZone(zone, active)
#define TracyCZoneNS(zone, name, depth, active) TracyCZoneN(zone, name, active)
#define TracyCZoneCS(zone, color, depth, active) TracyCZoneC(zone, color, active)
#define TracyCZoneNCS(zone, name, color, depth, active) TracyCZoneNC(zone, name, color, active)
#define TracyCZoneEnd(zone) TICKSCOPE_TRACY_DO(tickscope_tracy_zone_end(zone))
#define TracyCZoneText(zone, text, size) TICKSCOPE_TRACY_DO(___tracy_emit_zone_text(zone, text, size))
#define TracyCZoneName(zone, name, size) TICKSCOPE_TRACY_DO(___tracy_emit_zone_name(zone, name, size))
#define TracyCZoneColor(zone, color) TICKSCOPE_TRACY_DO(___tracy_emit_zone_color(zone, color))
#define TracyCZoneValue(zone, value) TICKSCOPE_TRACY_DO(___tracy_emit_zone_value(zone, value))

#define TracyCFrameMark TracyCFrameMarkNamed(TICKSCOPE_TRACY_NULL)
#define TracyCFrameMarkNamed(name) TICKSCOPE_TRACY_DO(tickscope_frame(name))
#define TracyCFrameMarkStart(name) TICKSCOPE_TRACY_DO(tickscope_tracy_frame_start(name))
#define TracyCFrameMarkEnd(name) TICKSCOPE_TRACY_DO(tickscope_tracy_frame_end(name))

#define TracyCPlot(name, value) TICKSCOPE_TRACY_DO(tickscope_tracy_plot(name, value))
#define TracyCPlotF(name, value) TICKSCOPE_TRACY_DO(___tracy_emit_plot_float(name, value))
#define TracyCPlotI(name, value) TICKSCOPE_TRACY_DO(___tracy_emit_plot_int(name, value))

#define TracyCMessageC(text, size, color) TICKSCOPE_TRACY_DO(tickscope_tracy_message(text, size, color))
#define TracyCMessage(text, size) TracyCMessageC(text, size, 0)
#define TracyCMessageL(text) TracyCMessageC(text, TICKSCOPE_TERMINATED, 0)
#define TracyCMessageLC(text, color) TracyCMessageC(text, TICKSCOPE_TERMINATED, color)
#define TracyCMessageS(text, size, depth) TracyCMessage(text, size)
#define TracyCMessageLS(text, depth) TracyCMessageL(text)
#define TracyCMessageCS(text, size, color, depth) TracyCMessageC(text, size, color)
#define TracyCMessageLCS(text, color, depth) TracyCMessageLC(text, color)
#define TracyCAppInfo(text, size) TracyCMessage(text, size)

#define TracyCSetThreadName(name) TICKSCOPE_TRACY_DO(tickscope_name_thread(name))
#define TracyCFiberEnter(fiber) TICKSCOPE_TRACY_DO(tickscope_tracy_fiber_enter(fiber))
#define TracyCFiberLeave TICKSCOPE_TRACY_DO(tickscope_fiber_leave())
#define TracyCIsConnected TICKSCOPE_TRACY_ASK(tickscope_tracy_is_connected())
#define TracyCIsStarted TICKSCOPE_TRACY_ASK(1)

#define TracyCAllocN(block, size, pool)                                                            \
    TICKSCOPE_TRACY_DO(tickscope_tracy_allocated(tickscope_tracy_block(block), size, pool))
#define TracyCFreeN(block, pool) TICKSCOPE_TRACY_DO(tickscope_tracy_freed(tickscope_tracy_block(block), pool))
#define TracyCAlloc(block, size) TracyCAllocN(block, size, TICKSCOPE_TRACY_NULL)
#define TracyCFree(block) TracyCFreeN(block, TICKSCOPE_TRACY_NULL)
#define TracyCAllocS(block, size, depth) TracyCAlloc(block, size)
#define TracyCFreeS(block, depth) TracyCFree(block)
#define TracyCAllocNS(block, size, depth, pool) TracyCAllocN(block, size, pool)
#define TracyCFreeNS(block, depth, pool) TracyCFreeN(block, pool)
#define TracyCSecureAlloc TracyCAlloc
#define TracyCSecureFree TracyCFree
#define TracyCSecureAllocN TracyCAllocN
#define TracyCSecureFreeN TracyCFreeN
#define TracyCSecureAllocS TracyCAllocS
#define TracyCSecureFreeS TracyCFreeS
#define TracyCSecureAllocNS TracyCAllocNS
#define TracyCSecureFreeNS TracyCFreeNS

#define TracyCLockAnnounce(lock) TICKSCOPE_TRACY_DO(                                               \
    static const struct ___tracy_source_location_data TracyConcat(tickscope_lock_, TracyLine) =    \
        {#lock, __func__, TracyFile, TracyLine, 0};                                                \
    lock = ___tracy_announce_lockable_ctx(&TracyConcat(tickscope_lock_, TracyLine)))
#define TracyCLockTerminate(lock) TICKSCOPE_TRACY_DO(___tracy_terminate_lockable_ctx(lock))
#define TracyCLockBeforeLock(lock) TICKSCOPE_TRACY_DO(___tracy_before_lock_lockable_ctx(lock))
#define TracyCLockAfterLock(lock) TICKSCOPE_TRACY_DO(___tracy_after_lock_lockable_ctx(lock))
#define TracyCLockAfterUnlock(lock) TICKSCOPE_TRACY_DO(___tracy_after_unlock_lockable_ctx(lock))
#define TracyCLockAfterTryLock(lock, acquired) TICKSCOPE_TRACY_DO(___tracy_after_try_lock_lockable_ctx(lock, acquired))
#define TracyCLockCustomName(lock, name, size) TICKSCOPE_TRACY_DO(___tracy_custom_name_lockable_ctx(lock, name, size))

/* These record nothing. */
#define TracyCLockMark(lock) TICKSCOPE_TRACY_DO((void)(lock))
#define TracyCFrameImage(image, width, height, offset, flip)                                       \
    TICKSCOPE_TRACY_DO(___tracy_emit_frame_image(image, width, height, offset, flip))
#define TracyCPlotConfig(name, format, step, fill, color)                                          \
    TICKSCOPE_TRACY_DO(___tracy_emit_plot_config(name, format, step, fill, color))
#define TracyCMemoryDiscard(pool) TICKSCOPE_TRACY_DO(___tracy_emit_memory_discard(pool, 0))
#define TracyCMemoryDiscardS(pool, depth) TracyCMemoryDiscard(pool)
#define TracyCSecureMemoryDiscard TracyCMemoryDiscard
#define TracyCSecureMemoryDiscardS TracyCMemoryDiscardS
#define TracyCBeginSamplingProfiling() TICKSCOPE_TRACY_ASK(___tracy_begin_sampling_profiler())
#define TracyCEndSamplingProfiling() TICKSCOPE_TRACY_IF(___tracy_end_sampling_profiler())
/* clang-format on */

#endif

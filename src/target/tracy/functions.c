/* Tracy's C functions, for programs that do not go through its macros, such as those in Rust. */
#include <stdlib.h>

#include "TracyC.h"

// NOLINTBEGIN(misc-unused-parameters): the functions have the parameters that Tracy gives them
#pragma GCC diagnostic ignored "-Wunused-parameter"

typedef struct ___tracy_source_location_data Site;

/* Stands for each lock for which there was no memory. */
static TickscopeTracyLock nameless_lock = {.name = "a lock"};

/* Returns 0 while nothing records. */
static uint64_t allocate_site(const char *name, size_t size_bytes, uint32_t color)
{
    Site *site = tickscope_may_record() ? malloc(sizeof *site + size_bytes + 1) : NULL;
    if (site) {
        *site = (Site){.name = (char *)(site + 1), .color = color};
        tickscope_tracy_copy((char *)(site + 1), size_bytes + 1, name, size_bytes);
    }
    return (uintptr_t)site;
}

/* With no module, the executable's literals are the ones that are sent only once. */
static inline TracyCZoneCtx begin(const Site *site, int32_t active)
{
    return tickscope_tracy_zone(NULL, site, active);
}

static TracyCZoneCtx begin_allocated(uint64_t site, int32_t active)
{
    TracyCZoneCtx zone = begin((const Site *)site, site && active);
    free((void *)site);
    return zone;
}

void ___tracy_startup_profiler(void)
{
}

void ___tracy_shutdown_profiler(void)
{
}

int32_t ___tracy_profiler_started(void)
{
    return 1;
}

int32_t ___tracy_connected(void)
{
    return tickscope_tracy_is_connected();
}

void ___tracy_set_thread_name(const char *name)
{
    tickscope_name_thread(name);
}

uint64_t ___tracy_alloc_srcloc(uint32_t line, const char *file, size_t file_bytes,
                               const char *function, size_t function_bytes, uint32_t color)
{
    return allocate_site(function, function_bytes, color);
}

uint64_t ___tracy_alloc_srcloc_name(uint32_t line, const char *file, size_t file_bytes,
                                    const char *function, size_t function_bytes, const char *name,
                                    size_t name_bytes, uint32_t color)
{
    return name_bytes ? allocate_site(name, name_bytes, color)
                      : allocate_site(function, function_bytes, color);
}

TracyCZoneCtx ___tracy_emit_zone_begin(const Site *site, int32_t active)
{
    return begin(site, active);
}

TracyCZoneCtx ___tracy_emit_zone_begin_callstack(const Site *site, int32_t depth, int32_t active)
{
    return begin(site, active);
}

TracyCZoneCtx ___tracy_emit_zone_begin_alloc(uint64_t site, int32_t active)
{
    return begin_allocated(site, active);
}

TracyCZoneCtx ___tracy_emit_zone_begin_alloc_callstack(uint64_t site, int32_t depth, int32_t active)
{
    return begin_allocated(site, active);
}

void ___tracy_emit_zone_end(TracyCZoneCtx zone)
{
    tickscope_tracy_zone_end(zone);
}

void ___tracy_emit_zone_text(TracyCZoneCtx zone, const char *text, size_t size_bytes)
{
    tickscope_scope_text(tickscope_tracy_scope(zone), "text", text, size_bytes);
}

void ___tracy_emit_zone_name(TracyCZoneCtx zone, const char *name, size_t size_bytes)
{
    tickscope_scope_name(tickscope_tracy_scope(zone), name, size_bytes);
}

void ___tracy_emit_zone_color(TracyCZoneCtx zone, uint32_t color)
{
    tickscope_scope_color(tickscope_tracy_scope(zone), tickscope_tracy_color(color));
}

void ___tracy_emit_zone_value(TracyCZoneCtx zone, uint64_t value)
{
    tickscope_scope_number(tickscope_tracy_scope(zone), "value", TICKSCOPE_TYPE_UINT64, value);
}

void ___tracy_emit_frame_mark(const char *name)
{
    tickscope_frame(name);
}

void ___tracy_emit_frame_mark_start(const char *name)
{
    tickscope_tracy_frame_start(name);
}

void ___tracy_emit_frame_mark_end(const char *name)
{
    tickscope_tracy_frame_end(name);
}

void ___tracy_emit_plot(const char *name, double value)
{
    tickscope_counter(name, value);
}

void ___tracy_emit_plot_float(const char *name, float value)
{
    tickscope_counter(name, value);
}

void ___tracy_emit_plot_int(const char *name, int64_t value)
{
    tickscope_counter(name, (double)value);
}

void ___tracy_emit_message(const char *text, size_t size_bytes, int32_t depth)
{
    tickscope_tracy_message(text, size_bytes, 0);
}

void ___tracy_emit_messageL(const char *text, int32_t depth)
{
    tickscope_tracy_message(text, TICKSCOPE_TERMINATED, 0);
}

void ___tracy_emit_messageC(const char *text, size_t size_bytes, uint32_t color, int32_t depth)
{
    tickscope_tracy_message(text, size_bytes, color);
}

void ___tracy_emit_messageLC(const char *text, uint32_t color, int32_t depth)
{
    tickscope_tracy_message(text, TICKSCOPE_TERMINATED, color);
}

void ___tracy_emit_message_appinfo(const char *text, size_t size_bytes)
{
    tickscope_tracy_message(text, size_bytes, 0);
}

void ___tracy_fiber_enter(const char *name)
{
    tickscope_tracy_fiber_enter(name);
}

void ___tracy_fiber_leave(void)
{
    tickscope_fiber_leave();
}

void ___tracy_emit_memory_alloc(const void *block, size_t size_bytes, int32_t secure)
{
    tickscope_memory_allocated(tickscope_tracy_allocator(NULL), (uintptr_t)block, size_bytes, 0);
}

void ___tracy_emit_memory_alloc_callstack(const void *block, size_t size_bytes, int32_t depth,
                                          int32_t secure)
{
    tickscope_memory_allocated(tickscope_tracy_allocator(NULL), (uintptr_t)block, size_bytes, 0);
}

void ___tracy_emit_memory_alloc_named(const void *block, size_t size_bytes, int32_t secure,
                                      const char *pool)
{
    tickscope_memory_allocated(tickscope_tracy_allocator(pool), (uintptr_t)block, size_bytes, 0);
}

void ___tracy_emit_memory_alloc_callstack_named(const void *block, size_t size_bytes, int32_t depth,
                                                int32_t secure, const char *pool)
{
    tickscope_memory_allocated(tickscope_tracy_allocator(pool), (uintptr_t)block, size_bytes, 0);
}

void ___tracy_emit_memory_free(const void *block, int32_t secure)
{
    tickscope_tracy_freed((uintptr_t)block, NULL);
}

void ___tracy_emit_memory_free_callstack(const void *block, int32_t depth, int32_t secure)
{
    tickscope_tracy_freed((uintptr_t)block, NULL);
}

void ___tracy_emit_memory_free_named(const void *block, int32_t secure, const char *pool)
{
    tickscope_tracy_freed((uintptr_t)block, pool);
}

void ___tracy_emit_memory_free_callstack_named(const void *block, int32_t depth, int32_t secure,
                                               const char *pool)
{
    tickscope_tracy_freed((uintptr_t)block, pool);
}

TracyCLockCtx ___tracy_announce_lockable_ctx(const Site *site)
{
    TracyCLockCtx lock = calloc(1, sizeof *lock);
    if (!lock)
        return &nameless_lock;
    lock->name = site->name ? site->name : site->function;
    return lock;
}

void ___tracy_terminate_lockable_ctx(TracyCLockCtx lock)
{
    if (lock != &nameless_lock)
        free(lock);
}

int32_t ___tracy_before_lock_lockable_ctx(TracyCLockCtx lock)
{
    tickscope_tracy_before_lock(lock);
    return 1;
}

void ___tracy_after_lock_lockable_ctx(TracyCLockCtx lock)
{
    tickscope_tracy_after_lock();
}

void ___tracy_after_try_lock_lockable_ctx(TracyCLockCtx lock, int32_t acquired)
{
    tickscope_tracy_after_try_lock(lock, acquired);
}

void ___tracy_after_unlock_lockable_ctx(TracyCLockCtx lock)
{
    tickscope_tracy_after_unlock(lock);
}

void ___tracy_custom_name_lockable_ctx(TracyCLockCtx lock, const char *name, size_t size_bytes)
{
    tickscope_tracy_copy(lock->custom_name, sizeof lock->custom_name, name, size_bytes);
}

void ___tracy_mark_lockable_ctx(TracyCLockCtx lock, const Site *site)
{
}

void ___tracy_emit_frame_image(const void *image, uint16_t width, uint16_t height, uint8_t offset,
                               int32_t flip)
{
}

void ___tracy_emit_plot_config(const char *name, int32_t format, int32_t step, int32_t fill,
                               uint32_t color)
{
}

void ___tracy_emit_memory_discard(const char *pool, int32_t secure)
{
}

void ___tracy_emit_memory_discard_callstack(const char *pool, int32_t secure, int32_t depth)
{
}

int ___tracy_begin_sampling_profiler(void)
{
    return 0;
}

void ___tracy_end_sampling_profiler(void)
{
}

int ___tracy_begin_sampling_profiling(void)
{
    return 0;
}

void ___tracy_end_sampling_profiling(void)
{
}

// clang-format off
#define DEFINE_TWINS(call, kind, body) \
    void ___tracy_emit_gpu_##call(struct ___tracy_gpu_##kind##_data data) { body; } \
    void ___tracy_emit_gpu_##call##_serial(struct ___tracy_gpu_##kind##_data data) { body; }
#define DEFINE_EMPTY(call, kind) DEFINE_TWINS(call, kind, )
#define DEFINE_FREEING(call, kind) DEFINE_TWINS(call, kind, free((void *)data.srcloc))
TICKSCOPE_TRACY_GPU_CALLS(DEFINE_EMPTY)
TICKSCOPE_TRACY_GPU_CALLS_THAT_FREE(DEFINE_FREEING)
// clang-format on
// NOLINTEND(misc-unused-parameters)

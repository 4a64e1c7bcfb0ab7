/* What Tracy's macros for C and for C++ have in common, on top of tickscope.h.
 * docs/from-tracy.md is the manual. SPDX-License-Identifier: MIT */
#ifndef TICKSCOPE_TRACY_COMMON_H
#define TICKSCOPE_TRACY_COMMON_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifndef TracyFunction
#define TracyFunction __func__
#endif
#ifndef TracyFile
#define TracyFile __FILE__
#endif
#ifndef TracyLine
#define TracyLine __LINE__
#endif
#ifndef TracyConcat
#define TracyConcatIndirect(a, b) a##b
#define TracyConcat(a, b) TracyConcatIndirect(a, b)
#endif
#define TICKSCOPE_TRACY_SITE(zone) TracyConcat(TracyConcat(tickscope_site_, zone), TracyLine)
#ifndef TRACY_CALLSTACK
#define TRACY_CALLSTACK 0
#endif

#ifndef TRACY_ENABLE

/* The arguments of a macro are then not even compiled. */
#define TICKSCOPE_TRACY_IF(...)
#define TICKSCOPE_TRACY_ASK(question) 0

#else

#include "../../../../tickscope.h"

#define TICKSCOPE_TRACY_IF(...) __VA_ARGS__
#define TICKSCOPE_TRACY_ASK(question) (question)

#ifdef __cplusplus
#define TICKSCOPE_TRACY_CAST(type, value) static_cast<type>(value)
#define TICKSCOPE_TRACY_ADDRESS(pointer) reinterpret_cast<uintptr_t>(pointer)
#define TICKSCOPE_TRACY_NULL nullptr
#else
#define TICKSCOPE_TRACY_CAST(type, value) ((type)(value))
#define TICKSCOPE_TRACY_ADDRESS(pointer) ((uintptr_t)(pointer))
#define TICKSCOPE_TRACY_NULL NULL
#endif

/* Tracy's colour is 0xrrggbb, and 0 for none. */
TICKSCOPE_INLINE uint32_t tickscope_tracy_color(uint32_t color)
{
    return color ? color | 0xFF000000U : 0U;
}

TICKSCOPE_INLINE int tickscope_tracy_is_connected(void)
{
    return tickscope_may_record() && tickscope_capture_state() != 0;
}

TICKSCOPE_INLINE uint64_t tickscope_tracy_begin(TickscopeModule *module, const char *name,
                                                uint32_t color)
{
    return tickscope_scope_begin(module, TICKSCOPE_UTF8, tickscope_tracy_color(color), name, 0,
                                 TICKSCOPE_TRACY_NULL);
}

/* Ends the copy with a zero, and never inside a character. */
TICKSCOPE_INLINE void tickscope_tracy_copy(char *copy, size_t room_bytes, const char *text,
                                           size_t size_bytes)
{
    size_t kept = size_bytes < room_bytes ? size_bytes : room_bytes - 1;
    while (kept > 0 && kept < size_bytes && (text[kept] & 0xC0) == 0x80)
        kept--;
    if (kept > 0)
        memcpy(copy, text, kept);
    copy[kept] = 0;
}

TICKSCOPE_INLINE void tickscope_tracy_message(const char *text, size_t size_bytes, uint32_t color)
{
    if (tickscope_may_record())
        tickscope_log_sized(TICKSCOPE_LOG_INFO, tickscope_tracy_color(color), text, size_bytes);
}

TICKSCOPE_INLINE void tickscope_tracy_plot(const char *name, double value)
{
    if (tickscope_may_record())
        tickscope_counter_encoded(&tickscope_this_module, TICKSCOPE_UTF8, name, value);
}

/* To Tracy, the address of a name is the identity of a fiber, or of a frame that has gaps. */
TICKSCOPE_INLINE void tickscope_tracy_frame_start(const char *name)
{
    tickscope_span_begin(TICKSCOPE_TRACY_ADDRESS(name), 0, name);
}

TICKSCOPE_INLINE void tickscope_tracy_frame_end(const char *name)
{
    tickscope_span_end(TICKSCOPE_TRACY_ADDRESS(name));
}

TICKSCOPE_INLINE void tickscope_tracy_fiber_enter(const char *name)
{
    tickscope_fiber_enter(TICKSCOPE_TRACY_ADDRESS(name), name);
}

/* The allocator's number is 0 for the pool without a name, and otherwise a hash of the name. */
TICKSCOPE_INLINE uint16_t tickscope_tracy_allocator(const char *pool)
{
    uint32_t hash = 0;
    if (!pool)
        return 0;
    for (; *pool; pool++)
        hash = 131 * hash + TICKSCOPE_TRACY_CAST(unsigned char, *pool);
    return TICKSCOPE_TRACY_CAST(uint16_t, 1 + hash % 65521);
}

/* By address, since gcc takes a const pointer to new memory for a read of it. */
TICKSCOPE_INLINE void tickscope_tracy_allocated(uintptr_t address, size_t size_bytes,
                                                const char *pool)
{
    tickscope_memory_allocated(tickscope_tracy_allocator(pool), address, size_bytes, 0);
    __asm__ volatile(""); /* a tail call would take the caller off the block's stack */
}

TICKSCOPE_INLINE void tickscope_tracy_freed(uintptr_t address, const char *pool)
{
    tickscope_memory_freed(tickscope_tracy_allocator(pool), address, 0, 0);
}

TICKSCOPE_INLINE uintptr_t tickscope_tracy_block(const volatile void *block)
{
    return TICKSCOPE_TRACY_ADDRESS(block);
}

/* ---- Locks. A wait for one is an event. ---- */

typedef struct __tracy_lockable_context_data {
    const char *name;
    uint32_t user_count; /* threads that hold it or wait for it, where the title reports those */
    char custom_name[64];
} TickscopeTracyLock;

/* The scope of the calling thread's wait. */
extern __thread uint64_t tickscope_tracy_wait;
__attribute__((__weak__)) __thread uint64_t tickscope_tracy_wait;

TICKSCOPE_INLINE uint64_t tickscope_tracy_begin_wait(const TickscopeTracyLock *lock)
{
    uint64_t name = TICKSCOPE_TRACY_ADDRESS(*lock->custom_name ? lock->custom_name : lock->name);
    return tickscope_scope_begin(&tickscope_this_module, TICKSCOPE_UTF8, 0, "Wait for %s",
                                 TICKSCOPE_TYPE_UTF8, &name);
}

TICKSCOPE_INLINE void tickscope_tracy_before_lock(TickscopeTracyLock *lock)
{
    if (__atomic_fetch_add(&lock->user_count, 1, __ATOMIC_RELAXED) > 0 && tickscope_may_record())
        tickscope_tracy_wait = tickscope_tracy_begin_wait(lock);
}

TICKSCOPE_INLINE void tickscope_tracy_after_lock(void)
{
    uint64_t scope = tickscope_tracy_wait;
    tickscope_tracy_wait = 0;
    if (scope)
        tickscope_scope_end(&scope);
}

TICKSCOPE_INLINE void tickscope_tracy_after_try_lock(TickscopeTracyLock *lock, int acquired)
{
    __atomic_fetch_add(&lock->user_count, acquired != 0, __ATOMIC_RELAXED);
}

TICKSCOPE_INLINE void tickscope_tracy_after_unlock(TickscopeTracyLock *lock)
{
    __atomic_fetch_sub(&lock->user_count, 1, __ATOMIC_RELAXED);
}

#endif
#endif

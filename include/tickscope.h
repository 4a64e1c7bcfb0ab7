/* Tickscope's C API: how a program reports events, markers and counters, and starts captures.
 * docs/api.md is the manual. Link with -ltickscope. SPDX-License-Identifier: MIT
 *
 * No call prints, exits or changes errno. All but the capture calls are safe in signal handlers. */
#ifndef TICKSCOPE_H
#define TICKSCOPE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TICKSCOPE_API __attribute__((__visibility__("default"), __nothrow__))

/* ---- Plain calls. Text is UTF-8. A colour is 0xFFrrggbb, or a palette index below 256. ---- */

TICKSCOPE_API void tickscope_begin(uint32_t color, const char *name);
TICKSCOPE_API void tickscope_end(void);
TICKSCOPE_API void tickscope_marker(uint32_t color, const char *name);
TICKSCOPE_API void tickscope_counter(const char *name, double value);

/* Ends a frame and begins the next, on any thread. Null is the main series. */
TICKSCOPE_API void tickscope_frame(const char *series);

/* Names the calling thread, in this capture and in later ones. 63 bytes are kept. */
TICKSCOPE_API void tickscope_name_thread(const char *name);

/* ---- Work that moves. An id is any number that no other open one of its kind has. ---- */

/* From the enter to the leave, the calling thread's events belong to the fiber. Leave before
 * another thread can enter it; an enter also leaves the fiber that the thread was in. */
TICKSCOPE_API void tickscope_fiber_enter(uint64_t fiber, const char *name);
TICKSCOPE_API void tickscope_fiber_leave(void);

/* An event that may end on any thread, in any order. */
TICKSCOPE_API void tickscope_span_begin(uint64_t span, uint32_t color, const char *name);
TICKSCOPE_API void tickscope_span_end(uint64_t span);

/* An arrow from the innermost event at the first call to the innermost at the second. */
TICKSCOPE_API void tickscope_flow_out(uint64_t flow);
TICKSCOPE_API void tickscope_flow_in(uint64_t flow);

/* ---- Arguments of the innermost event, and logs. ---- */

TICKSCOPE_API void tickscope_argument_integer(const char *key, int64_t value);
TICKSCOPE_API void tickscope_argument_real(const char *key, double value);
TICKSCOPE_API void tickscope_argument_text(const char *key, const char *value);

enum {
    TICKSCOPE_LOG_TRACE = 0,
    TICKSCOPE_LOG_DEBUG = 1,
    TICKSCOPE_LOG_INFO = 2,
    TICKSCOPE_LOG_WARNING = 3,
    TICKSCOPE_LOG_ERROR = 4,
    TICKSCOPE_LOG_FATAL = 5
};

/* For a `size_bytes`: the text ends at its first zero. */
#define TICKSCOPE_TERMINATED SIZE_MAX

/* A marker with a level. */
TICKSCOPE_API void tickscope_log(int level, const char *text);
TICKSCOPE_API void tickscope_log_sized(int level, uint32_t color, const char *text,
                                       size_t size_bytes);

/* ---- Calls with a printf format, which is applied when the capture is read. ---- */

#define TICKSCOPE_ARGUMENT_LIMIT 16

/* In `types`, argument N has bits 4N to 4N+3, and zero ends the list. In `values` an integer is
 * extended to 64 bits, a double is its bits, and a string is its address. */
enum {
    TICKSCOPE_TYPE_INT32 = 1,
    TICKSCOPE_TYPE_UINT32 = 2,
    TICKSCOPE_TYPE_INT64 = 3,
    TICKSCOPE_TYPE_UINT64 = 4,
    TICKSCOPE_TYPE_DOUBLE = 5,
    TICKSCOPE_TYPE_POINTER = 6,
    TICKSCOPE_TYPE_UTF8 = 8,
    TICKSCOPE_TYPE_UTF16 = 9,
    TICKSCOPE_TYPE_UTF32 = 10
};

/* For `flags`. One of the first three says how the format, name or path is encoded. */
enum {
    TICKSCOPE_UTF8 = 0,
    TICKSCOPE_UTF16 = 1,
    TICKSCOPE_UTF32 = 2,
    TICKSCOPE_ON_QUEUE = 4, /* the GPU context is a VkQueue and not a VkCommandBuffer */
    TICKSCOPE_RETAIL = 8,
    TICKSCOPE_GPU_ONLY = 16 /* the caller reports the event on the CPU by itself */
};

/* Stands for the executable or library that makes a call. Text in its read-only data is sent once
 * and not at each call. Pass &tickscope_this_module, or null. */
typedef struct TickscopeModule {
    const void *image;    /* its ELF header */
    uint64_t reserved[3]; /* the runtime's own; zero at first */
} TickscopeModule;

TICKSCOPE_API void tickscope_begin_format(TickscopeModule *module, uint32_t flags, uint32_t color,
                                          const void *format, uint64_t types,
                                          const uint64_t *values);
TICKSCOPE_API void tickscope_marker_format(TickscopeModule *module, uint32_t flags, uint32_t color,
                                           const void *format, uint64_t types,
                                           const uint64_t *values);
TICKSCOPE_API void tickscope_counter_encoded(TickscopeModule *module, uint32_t flags,
                                             const void *name, double value);

/* ---- Scopes: events whose ends name their begins, and so may come in any order and on any thread.
 * A scope is 0 if its begin was not recorded; the other calls then do nothing. ---- */

TICKSCOPE_API uint64_t tickscope_scope_begin(TickscopeModule *module, uint32_t flags,
                                             uint32_t color, const void *format, uint64_t types,
                                             const uint64_t *values);

/* Pass the scope where it has been kept: one outside the thread's stack can have been suspended. */
TICKSCOPE_API void tickscope_scope_end(const uint64_t *scope);

/* The next four amend an open event. This stands for the calling thread's innermost. */
#define TICKSCOPE_INNERMOST 1U

TICKSCOPE_API void tickscope_scope_name(uint64_t scope, const char *name, size_t size_bytes);
TICKSCOPE_API void tickscope_scope_color(uint64_t scope, uint32_t color);

/* These add an argument. `type` and `value` are as for a format's, and not of a string. */
TICKSCOPE_API void tickscope_scope_number(uint64_t scope, const char *key, uint32_t type,
                                          uint64_t value);
TICKSCOPE_API void tickscope_scope_text(uint64_t scope, const char *key, const char *text,
                                        size_t size_bytes);

/* ---- GPU work, memory and fences. Call these whether or not a capture is running. ---- */

TICKSCOPE_API void tickscope_gpu_begin(void *context, TickscopeModule *module, uint32_t flags,
                                       uint32_t color, const void *format, uint64_t types,
                                       const uint64_t *values);
TICKSCOPE_API void tickscope_gpu_marker(void *context, TickscopeModule *module, uint32_t flags,
                                        uint32_t color, const void *format, uint64_t types,
                                        const uint64_t *values);
TICKSCOPE_API void tickscope_gpu_end(void *context, uint32_t flags);

TICKSCOPE_API void tickscope_memory_allocated(uint16_t allocator, uint64_t address,
                                              uint64_t size_bytes, uint64_t metadata);
TICKSCOPE_API void tickscope_memory_freed(uint16_t allocator, uint64_t address, uint64_t size_bytes,
                                          uint64_t metadata);

enum {
    TICKSCOPE_FENCE_UNKNOWN = 0, /* either of the next two */
    TICKSCOPE_FENCE_VK_FENCE = 1,
    TICKSCOPE_FENCE_VK_SEMAPHORE = 2
};

/* Says that the calling thread has woken because `handle` was signalled. `value` is a timeline
 * semaphore's, or 0. */
TICKSCOPE_API void tickscope_woke_from_fence(uint32_t fence_kind, uint64_t handle, uint64_t value);

/* ---- Captures that the program starts itself. ---- */

enum {
    TICKSCOPE_CAPTURE_TIMING = 1 << 0,
    TICKSCOPE_CAPTURE_FUNCTION_SUMMARY = 1 << 2,
    TICKSCOPE_CAPTURE_FUNCTION_DETAILS = 1 << 3,
    TICKSCOPE_CAPTURE_CALLGRAPH = 1 << 4,
    TICKSCOPE_CAPTURE_INSTRUCTION_TRACE = 1 << 5
};

/* What a timing capture holds besides events and scheduling. */
enum {
    TICKSCOPE_WITH_SAMPLES = 1 << 0,
    TICKSCOPE_WITH_SWITCH_STACKS = 1 << 1,
    TICKSCOPE_WITH_GPU = 1 << 2,
    TICKSCOPE_WITH_FILE_IO = 1 << 3,
    TICKSCOPE_WITH_MAPPINGS = 1 << 4,
    TICKSCOPE_WITH_HEAP = 1 << 5,
    TICKSCOPE_WITH_CUSTOM_ALLOCATORS = 1 << 6,
    TICKSCOPE_WITH_PAGE_FAULTS = 1 << 7
};

enum {
    TICKSCOPE_STORAGE_LINEAR = 0,
    TICKSCOPE_STORAGE_MEMORY_RING = 1,
    TICKSCOPE_STORAGE_FILE_RING = 2
};

typedef struct TickscopeCaptureOptions {
    uint32_t size_bytes; /* of this struct, which later versions extend */
    uint32_t flags;      /* the encoding of `path` */
    const void *path;    /* null for the program's name and the time */
    uint32_t with;
    uint32_t storage;
    uint32_t sample_rate_hz;  /* 0 for the default */
    uint32_t event_memory_mb; /* 0 for the default */
} TickscopeCaptureOptions;

enum {
    TICKSCOPE_OK = 0,
    TICKSCOPE_BUSY = 1,        /* another capture is running */
    TICKSCOPE_UNSUPPORTED = 2, /* Tickscope has no capture of that kind */
    TICKSCOPE_NO_LISTENER = 3, /* that kind needs a recorder that is waiting for it */
    TICKSCOPE_INVALID = 4,
    TICKSCOPE_FAILED = 5 /* the recorder could not be started, or could not write the file */
};

/* Returns once recording has begun. With null `options` it takes samples and switch stacks. */
TICKSCOPE_API int tickscope_begin_capture(uint32_t kind, const TickscopeCaptureOptions *options);

/* Returns once the file is whole. Does nothing unless this process began a capture. */
TICKSCOPE_API int tickscope_end_capture(int discard);

/* The kinds of capture that are recording this process, whoever started them. */
TICKSCOPE_API uint32_t tickscope_capture_state(void);

/* ---- The inline layer, which makes a call cost one comparison while nothing records. ---- */

typedef struct TickscopeGate {
    const uint64_t *word;
    uint64_t closed; /* while *word equals this, events, markers and counters go nowhere */
} TickscopeGate;

extern __attribute__((__visibility__("default"))) TickscopeGate tickscope_gate;

#ifdef __cplusplus
#define TICKSCOPE_INLINE inline __attribute__((__always_inline__, __no_instrument_function__))
#else
/* Not static, so that a C99 inline function may call it. */
#define TICKSCOPE_INLINE                                                                           \
    extern __inline __attribute__((__gnu_inline__, __always_inline__, __no_instrument_function__))
#endif

/* Zero if reporting can be skipped, together with any work that only serves it. */
TICKSCOPE_INLINE int tickscope_may_record(void)
{
    const uint64_t *word = __atomic_load_n(&tickscope_gate.word, __ATOMIC_RELAXED);
    return __builtin_expect(__atomic_load_n(word, __ATOMIC_RELAXED) !=
                                __atomic_load_n(&tickscope_gate.closed, __ATOMIC_RELAXED),
                            0) != 0;
}

/* The linker supplies the first, and keeps one of the second for each executable or library. */
extern const char tickscope_this_image[] __asm__("__ehdr_start")
    __attribute__((__weak__, __visibility__("hidden")));
extern __attribute__((__visibility__("hidden"))) TickscopeModule tickscope_this_module;
__attribute__((__weak__)) TickscopeModule tickscope_this_module = {tickscope_this_image, {0, 0, 0}};

#ifdef __cplusplus
}
#endif

#endif

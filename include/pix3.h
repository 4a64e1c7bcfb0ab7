/* The instrumentation API of PIX, on top of tickscope.h, for C99 and C++11 with gcc or clang.
 * docs/api.md is the manual. SPDX-License-Identifier: MIT
 *
 * Define USE_PIX and link with -ltickscope. Without it each call only evaluates its arguments. */
#ifndef TICKSCOPE_PIX3_H
#define TICKSCOPE_PIX3_H
#define _PIX3_H_ /* by which other headers know that this one is there */

#include <stddef.h>
#include <stdint.h>

#include "tickscope.h"

#if !defined(USE_PIX) && (defined(_DEBUG) || defined(PROFILE) || defined(PROFILE_BUILD))
#define USE_PIX
#endif
#if !defined(USE_PIX) && defined(DBG)
#if DBG + 0
#define USE_PIX
#endif
#endif

#ifdef __cplusplus
#define PIX_DETAIL_CAST(type, value) static_cast<type>(value)
#define PIX_DETAIL_ADDRESS(pointer) reinterpret_cast<uintptr_t>(pointer)
#else
#define PIX_DETAIL_CAST(type, value) ((type)(value))
#define PIX_DETAIL_ADDRESS(pointer) ((uintptr_t)(pointer))
#endif

/* Each call into the library goes through one of these. When off, it is checked but not made. */
#ifdef USE_PIX
#define PIX_DETAIL_CALL(call) (call)
#define PIX_DETAIL_ASK(call) (call)
#define PIX_DETAIL_REPORT(call) (tickscope_may_record() ? (call) : (void)0)
#define PIX_DETAIL_SCOPE(call) (tickscope_may_record() ? (call) : 0U)
#else
#define PIX_DETAIL_CALL(call) ((void)sizeof((call), 0))
#define PIX_DETAIL_ASK(call) (PIX_DETAIL_CALL(call), 0)
#define PIX_DETAIL_REPORT(call) PIX_DETAIL_CALL(call)
#define PIX_DETAIL_SCOPE(call) (PIX_DETAIL_CALL(call), 0U)
#endif

/* The same for a call that is a retail one if `retail` is set. USE_PIX_RETAIL turns only those on.
 */
#if defined(USE_PIX_RETAIL) && !defined(USE_PIX)
#define PIX_DETAIL_CALL_AS(retail, call) ((retail) ? (call) : (void)0)
#define PIX_DETAIL_REPORT_AS(retail, call) ((retail) && tickscope_may_record() ? (call) : (void)0)
#define PIX_DETAIL_SCOPE_AS(retail, call) ((retail) && tickscope_may_record() ? (call) : 0U)
#else
#define PIX_DETAIL_CALL_AS(retail, call) PIX_DETAIL_CALL(call)
#define PIX_DETAIL_REPORT_AS(retail, call) PIX_DETAIL_REPORT(call)
#define PIX_DETAIL_SCOPE_AS(retail, call) PIX_DETAIL_SCOPE(call)
#endif

#if defined(USE_PIX) || defined(USE_PIX_RETAIL)
#define PIX_EVENTS_ARE_TURNED_ON
#endif

/* The encoding of text whose characters have this size. wchar_t has 2 under -fshort-wchar. */
#define PIX_DETAIL_ENCODING(size) ((size) == 1 ? 0U : (size) == 2 ? 1U : 2U)
#define PIX_DETAIL_PASTE(a, b) a##b
#define PIX_DETAIL_JOIN(a, b) PIX_DETAIL_PASTE(a, b)

/* ---- Windows' names ---- */

#define PIX_DETAIL_E_NOTIMPL PIX_DETAIL_CAST(int32_t, 0x80004001U)
#define PIX_DETAIL_E_FAIL PIX_DETAIL_CAST(int32_t, 0x80004005U)
#define PIX_DETAIL_E_PENDING PIX_DETAIL_CAST(int32_t, 0x8000000AU)
#define PIX_DETAIL_E_INVALIDARG PIX_DETAIL_CAST(int32_t, 0x80070057U)

#ifndef TICKSCOPE_NO_WIN_TYPES
typedef int32_t HRESULT;
typedef int32_t BOOL;
typedef int32_t INT;
typedef uint8_t BYTE;
typedef uint8_t UINT8;
typedef uint16_t USHORT;
typedef uint16_t UINT16;
typedef uint32_t DWORD;
typedef uint32_t UINT;
typedef uint32_t UINT32;
typedef uint64_t UINT64;
typedef void *HANDLE;
typedef wchar_t WCHAR;
typedef const char *PCSTR;
typedef wchar_t *PWSTR;
typedef const wchar_t *PCWSTR;
#ifndef TRUE
#define TRUE 1
#endif
#ifndef FALSE
#define FALSE 0
#endif
#ifndef SUCCEEDED
#define SUCCEEDED(result) (PIX_DETAIL_CAST(int32_t, result) >= 0)
#endif
#ifndef FAILED
#define FAILED(result) (PIX_DETAIL_CAST(int32_t, result) < 0)
#endif
#ifndef S_OK
#define S_OK 0
#define S_FALSE 1
#define E_NOTIMPL PIX_DETAIL_E_NOTIMPL
#define E_FAIL PIX_DETAIL_E_FAIL
#define E_PENDING PIX_DETAIL_E_PENDING
#define E_INVALIDARG PIX_DETAIL_E_INVALIDARG
#endif
#endif

/* ---- Colours ---- */

#ifdef __cplusplus
extern "C++" {
template <typename Index> constexpr uint32_t PIX_COLOR_INDEX(Index index)
{
    return 0xFFU & static_cast<uint32_t>(index);
}

template <typename Red, typename Green, typename Blue>
constexpr uint32_t PIX_COLOR(Red red, Green green, Blue blue)
{
    return 0xFF000000U | PIX_COLOR_INDEX(red) << 16 | PIX_COLOR_INDEX(green) << 8 |
           PIX_COLOR_INDEX(blue);
}
}

constexpr uint32_t PIX_COLOR_DEFAULT = 0;
#else
#define PIX_COLOR_INDEX(index) (0xFFU & (uint32_t)(index))
#define PIX_DETAIL_COLOR(r, g, b)                                                                  \
    (0xFF000000U | PIX_COLOR_INDEX(r) << 16 | PIX_COLOR_INDEX(g) << 8 | PIX_COLOR_INDEX(b))
#define PIX_COLOR(...) PIX_DETAIL_COLOR(__VA_ARGS__)
#define PIX_COLOR_DEFAULT 0U
#endif

/* ---- Captures ---- */

#define PIX_CAPTURE_TIMING (1U << 0)
#define PIX_CAPTURE_GPU (1U << 1)
#define PIX_CAPTURE_FUNCTION_SUMMARY (1U << 2)
#define PIX_CAPTURE_FUNCTION_DETAILS (1U << 3)
#define PIX_CAPTURE_CALLGRAPH (1U << 4)
#define PIX_CAPTURE_INSTRUCTION_TRACE (1U << 5)
#define PIX_CAPTURE_SYSTEM_MONITOR_COUNTERS (1U << 6)
#define PIX_CAPTURE_VIDEO (1U << 7)
#define PIX_CAPTURE_AUDIO (1U << 8)
#define PIX_CAPTURE_GPU_TRACE (1U << 9)

#ifndef __cplusplus
typedef enum PIXCaptureStorage {
    PIXCaptureStorage_Memory,
    PIXCaptureStorage_MemoryCircular,
    PIXCaptureStorage_FileCircular
} PIXCaptureStorage;
#endif

typedef union PIXCaptureParameters {
#ifdef __cplusplus
    enum PIXCaptureStorage {
        Memory,
        MemoryCircular,
        FileCircular
    };
#endif
    /* First, so that `= {}` and `= {0}` clear the whole union. */
    struct {
        const wchar_t *FileName;
        uint32_t MaximumToolingMemorySizeMb;
        PIXCaptureStorage CaptureStorage;
        int32_t CaptureGpuTiming;
        int32_t CaptureCallstacks;
        int32_t CaptureCpuSamples;
        uint32_t CpuSamplesPerSecond;
        int32_t CaptureFileIO;
        int32_t CaptureVirtualAllocEvents;
        int32_t CaptureHeapAllocEvents;
        int32_t CaptureXMemEvents;
        int32_t CapturePixMemEvents;
        int32_t CapturePageFaultEvents;
        int32_t CaptureVideoFrames;
    } TimingCaptureParameters;
    struct {
        const wchar_t *FileName;
    } GpuCaptureParameters;
} PIXCaptureParameters, *PPIXCaptureParameters;

#ifdef __cplusplus
#include "tickscope/pix3_cxx.h"
#else
#include "tickscope/pix3_c.h"
#endif
#include "tickscope/pix3_absent.h"

#ifdef __cplusplus
inline namespace PIX_DETAIL_NAMESPACE
{
#endif

TICKSCOPE_INLINE int32_t pix_detail_result(int status)
{
    switch (status) {
    case TICKSCOPE_OK:
        return 0;
    case TICKSCOPE_BUSY:
        return PIX_DETAIL_E_PENDING;
    case TICKSCOPE_UNSUPPORTED:
        return PIX_DETAIL_E_NOTIMPL;
    case TICKSCOPE_INVALID:
        return PIX_DETAIL_E_INVALIDARG;
    default:
        return PIX_DETAIL_E_FAIL;
    }
}

TICKSCOPE_INLINE TickscopeCaptureOptions
pix_detail_capture_options(uint32_t flags, const PIXCaptureParameters *parameters)
{
    TickscopeCaptureOptions options;
    __builtin_memset(&options, 0, sizeof options);
    options.size_bytes = sizeof options;
    options.flags = PIX_DETAIL_ENCODING(sizeof(wchar_t));
    options.with = TICKSCOPE_WITH_SAMPLES | TICKSCOPE_WITH_SWITCH_STACKS;
    if (parameters && (flags & PIX_CAPTURE_TIMING)) {
#define PIX_DETAIL_WITH(field, bit)                                                                \
    (parameters->TimingCaptureParameters.field ? PIX_DETAIL_CAST(uint32_t, bit) : 0U)
        options.with = PIX_DETAIL_WITH(CaptureCpuSamples, TICKSCOPE_WITH_SAMPLES) |
                       PIX_DETAIL_WITH(CaptureCallstacks, TICKSCOPE_WITH_SWITCH_STACKS) |
                       PIX_DETAIL_WITH(CaptureGpuTiming, TICKSCOPE_WITH_GPU) |
                       PIX_DETAIL_WITH(CaptureFileIO, TICKSCOPE_WITH_FILE_IO) |
                       PIX_DETAIL_WITH(CaptureVirtualAllocEvents, TICKSCOPE_WITH_MAPPINGS) |
                       PIX_DETAIL_WITH(CaptureHeapAllocEvents, TICKSCOPE_WITH_HEAP) |
                       PIX_DETAIL_WITH(CapturePixMemEvents, TICKSCOPE_WITH_CUSTOM_ALLOCATORS) |
                       PIX_DETAIL_WITH(CapturePageFaultEvents, TICKSCOPE_WITH_PAGE_FAULTS);
#undef PIX_DETAIL_WITH
        options.path = parameters->TimingCaptureParameters.FileName;
        options.storage = parameters->TimingCaptureParameters.CaptureStorage;
        options.sample_rate_hz = parameters->TimingCaptureParameters.CpuSamplesPerSecond;
        options.event_memory_mb = parameters->TimingCaptureParameters.MaximumToolingMemorySizeMb;
    }
    return options;
}

TICKSCOPE_INLINE int32_t PIXBeginCapture(uint32_t flags, const PIXCaptureParameters *parameters)
{
    TickscopeCaptureOptions options = pix_detail_capture_options(flags, parameters);
    return pix_detail_result(PIX_DETAIL_ASK(tickscope_begin_capture(flags, &options)));
}

TICKSCOPE_INLINE int32_t PIXBeginCapture2(uint32_t flags, const PIXCaptureParameters *parameters)
{
    return PIXBeginCapture(flags, parameters);
}

TICKSCOPE_INLINE int32_t PIXEndCapture(int32_t discard)
{
    return pix_detail_result(PIX_DETAIL_ASK(tickscope_end_capture(discard)));
}

TICKSCOPE_INLINE uint32_t PIXGetCaptureState(void)
{
    return PIX_DETAIL_ASK(tickscope_capture_state());
}

/* ---- The calls that are the same in both languages ---- */

TICKSCOPE_INLINE void PIXEndEvent(void)
{
    PIX_DETAIL_REPORT(tickscope_end());
}

TICKSCOPE_INLINE void PIXEndRetailEvent(void)
{
    PIX_DETAIL_REPORT_AS(1, tickscope_end());
}

TICKSCOPE_INLINE void PIXReportCounter(const wchar_t *name, float value)
{
    PIX_DETAIL_REPORT(tickscope_counter_encoded(&tickscope_this_module,
                                                PIX_DETAIL_ENCODING(sizeof *name), name,
                                                PIX_DETAIL_CAST(double, value)));
}

TICKSCOPE_INLINE void PIXRecordMemoryAllocationEvent(uint16_t allocator, void *address,
                                                     size_t size_bytes, uint64_t metadata)
{
    PIX_DETAIL_CALL(
        tickscope_memory_allocated(allocator, PIX_DETAIL_ADDRESS(address), size_bytes, metadata));
    __asm__ volatile(""); /* a tail call would take the caller off the block's stack */
}

TICKSCOPE_INLINE void PIXRecordMemoryFreeEvent(uint16_t allocator, void *address, size_t size_bytes,
                                               uint64_t metadata)
{
    PIX_DETAIL_CALL(
        tickscope_memory_freed(allocator, PIX_DETAIL_ADDRESS(address), size_bytes, metadata));
}

/* `handle` is a VkFence or a VkSemaphore. */
TICKSCOPE_INLINE void PIXNotifyWakeFromFenceSignal(void *handle)
{
    PIX_DETAIL_CALL(
        tickscope_woke_from_fence(TICKSCOPE_FENCE_UNKNOWN, PIX_DETAIL_ADDRESS(handle), 0));
}

#ifdef __cplusplus
}
#endif

#endif

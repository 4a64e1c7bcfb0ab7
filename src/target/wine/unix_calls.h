/* How the Windows half of WinPixEventRuntime.dll calls its Linux half, through Wine's dispatcher.
 * Each call takes a pointer to one struct, which has the same layout on both sides. */
#pragma once

#include "protocol/pix_events.h"

typedef enum UnixCall {
    UNIX_THREAD_INFO,   /* PixThreadInfo *, which is set */
    UNIX_COUNTER,       /* UnixCounter */
    UNIX_MEMORY,        /* UnixMemory */
    UNIX_BEGIN_CAPTURE, /* UnixCapture; returns an HRESULT */
    UNIX_END_CAPTURE,   /* int32_t, whether to discard; returns an HRESULT */
    UNIX_CAPTURE_STATE, /* uint32_t, which is set */
    UNIX_CALL_COUNT
} UnixCall;

typedef struct UnixCounter {
    const uint16_t *name;
    double value;
} UnixCounter;

typedef struct UnixMemory {
    uint64_t address;
    uint64_t size_bytes;
    uint64_t metadata;
    uint16_t allocator;
    uint16_t is_freed;
} UnixMemory;

typedef struct UnixCapture {
    uint32_t flags;
    const void *parameters; /* a PIXCaptureParameters, or NULL */
    const char *path;       /* its FileName as Linux knows that file, or NULL */
} UnixCapture;

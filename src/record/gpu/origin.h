/* The types that the interface of a GpuTitle shares with its parts. */
#pragma once

#include <stdint.h>

typedef struct GpuTitle GpuTitle;

/* Who sent a message, and when. */
typedef struct GpuOrigin {
    int64_t time_ns;
    int64_t thread_id;
    int64_t off_core_ns; /* the thread's running total */
} GpuOrigin;

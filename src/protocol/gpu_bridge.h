/* How the Vulkan layer and the runtime call each other. A title may bring a runtime that is older
 * than the layer, so both structs only ever grow at their ends. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "protocol/title_gpu.h"

/* A name, with the fields that tickscope_begin_format takes. */
typedef struct GpuLabel {
    uint32_t flags;
    uint32_t color;
    const void *format;
    uint64_t types;
    const uint64_t *values;
} GpuLabel;

/* The layer's side. The contexts and handles are whatever the title passed. */
typedef struct GpuHooks {
    size_t size_bytes;
    void (*mark)(void *context, GpuMarkKind kind, const GpuLabel *label);
    void (*woke)(GpuObjectKind kind, uint64_t handle, uint64_t value);
} GpuHooks;

#define GPU_STATE_WANTS 0xffU

/* The runtime's side. */
typedef struct GpuBridge {
    size_t size_bytes;
    /* 0 while nothing wants GPU data. Otherwise GpuWants, under a number for the capture. */
    uint64_t (*state)(void);
    /* Sends one message in two parts. The first is a whole number of words. */
    void (*send)(const void *head, size_t head_bytes, const void *tail, size_t tail_bytes);
    /* Returns the label's size in words, and writes the label if that many words are free. */
    size_t (*encode)(const GpuLabel *label, uint64_t *words, size_t free_words);
} GpuBridge;

/* `hooks` must last as long as the process. The OpenGL timer has none, and passes NULL. */
__attribute__((visibility("default"))) const GpuBridge *tickscope_gpu_bridge(const GpuHooks *hooks);

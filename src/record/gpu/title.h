/* Turns the messages of one title's Vulkan layer (protocol/title_gpu.h) into rows. */
#pragma once

#include "record/events/names.h"
#include "record/gpu/origin.h"
#include "record/model/registry.h"

/* All of these must outlive it. */
GpuTitle *gpu_title_new(Builder *builder, uint64_t wants, Process *process, TitleNames *names,
                        TitleReader *reader);

/* Copies a message. The threads of a title are read one after the other, so it has to wait. */
void gpu_title_add(GpuTitle *title, const GpuOrigin *origin, const uint64_t *words, size_t count);

/* Acts on the messages in order of time, unless some thread `is_behind` the watermark. */
void gpu_title_drain(GpuTitle *title, int64_t watermark_ns, bool is_behind);

/* Acts on the rest, ends what is open, and frees. */
void gpu_title_finish(GpuTitle *title, int64_t end_ns);

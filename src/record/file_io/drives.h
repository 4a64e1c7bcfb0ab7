/* Pairs the requests that drives are given with their completions. */
#pragma once

#include "builder/builder.h"
#include "protocol/kernel_io.h"

typedef struct Drives Drives;

Drives *drives_new(Builder *builder);
void drives_handle(Drives *drives, const struct KernelDriveRequest *request);
void drives_drain(Drives *drives, int64_t watermark_ns);
void drives_finish(Drives *drives, int64_t end_ns);

/* Pairs the requests that drives are given with their completions. */
#pragma once

#include "protocol/kernel_io.h"
#include "record/session.h"

typedef struct Drives Drives;

Drives *drives_new(Session *session);
void drives_handle(Drives *drives, const struct KernelDriveRequest *request);
void drives_drain(Drives *drives, int64_t watermark_ns);
void drives_finish(Drives *drives, int64_t end_ns);

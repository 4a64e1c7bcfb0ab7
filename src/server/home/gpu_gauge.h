/* Reads a title's share of each GPU engine as the recorder does, from what the driver reports. */
#pragma once

#include <sys/types.h>

#include "server/home/history.h"

typedef struct GpuGauge GpuGauge;

GpuGauge *gpu_gauge_new(pid_t pid);
void gpu_gauge_free(GpuGauge *gauge);

/* Adds, at `time_ns`, the shares since the last call of each engine that has ever been busy. */
void gpu_gauge_read(GpuGauge *gauge, History *history, int64_t time_ns);

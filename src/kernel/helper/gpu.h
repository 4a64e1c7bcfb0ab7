/* Opens the tracepoints of --gpu and --gpu-memory that this kernel's drivers have. */
#pragma once

#include "kernel/helper/file_io.h"

/* Sends, for each, a HELPER_GPU_FORMAT and then a HELPER_GPU_EVENT for each core that is online.
 * `wants` holds GpuWants. */
void gpu_open_tracepoints(unsigned long wants, int cpu_count, HelperSender *send);

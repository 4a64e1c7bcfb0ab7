/* Reads what the kernel counts anyway: each core's load, and a title's CPU, GPU, memory and I/O. */
#pragma once

#include <sys/types.h>

#include "server/home/history.h"

typedef struct Gauges Gauges;

Gauges *gauges_new(pid_t pid);
void gauges_free(Gauges *gauges);

/* Adds the levels now, and the rates since the last call. */
void gauges_read(Gauges *gauges, History *history, int64_t now_ns);

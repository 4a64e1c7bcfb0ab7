/* The kernel's tracepoints about GPUs, which the helper opens and the recorder decodes. */
#pragma once

typedef enum GpuTraceKind {
    GPU_TRACE_QUEUED, /* by the submitting thread */
    GPU_TRACE_RUN,    /* given to the hardware's ring, behind any job that is still there */
    GPU_TRACE_DONE,
    GPU_TRACE_MOVE
} GpuTraceKind;

typedef struct GpuTracepoint {
    const char *system;
    const char *name;
    GpuTraceKind kind;
} GpuTracepoint;

/* A kernel has either the first three tracepoints, which are stable, or the older rest. */
static const GpuTracepoint gpu_tracepoints[] = {
    {"gpu_scheduler", "drm_sched_job_queue", GPU_TRACE_QUEUED},
    {"gpu_scheduler", "drm_sched_job_run", GPU_TRACE_RUN},
    {"gpu_scheduler", "drm_sched_job_done", GPU_TRACE_DONE},
    {"gpu_scheduler", "drm_sched_job", GPU_TRACE_QUEUED},
    {"gpu_scheduler", "drm_run_job", GPU_TRACE_RUN},
    {"gpu_scheduler", "drm_sched_process_job", GPU_TRACE_DONE},
    {"amdgpu", "amdgpu_bo_move", GPU_TRACE_MOVE},
    {"xe", "xe_bo_move", GPU_TRACE_MOVE}};

#define GPU_TRACEPOINT_COUNT (sizeof gpu_tracepoints / sizeof *gpu_tracepoints)

/* The machine's GPUs, and what their kernel drivers can tell of single jobs. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define DRM_CLASS_FOLDER "/sys/class/drm"

typedef enum JobReports {
    JOBS_NONE,     /* the driver does not use the DRM scheduler, as NVIDIA's and i915 */
    JOBS_BY_QUEUE, /* xe: firmware runs the queues' jobs, at times that the kernel does not see */
    JOBS_BY_ENGINE
} JobReports;

typedef struct GpuCard {
    char address[64]; /* as fdinfo and the tracepoints give it */
    char driver[32];
    JobReports reports;
} GpuCard;

/* An array of GpuCard. */
GArray *gpu_cards_read(const char *class_folder);

/* The address of the card whose engine ran a job, or "" if sysfs shows no such card. `address` is
 * NULL before Linux 6.17, whose tracepoints name no device. Returns NULL if that leaves several
 * cards, or if the card reports jobs by queue. */
const char *gpu_cards_find_engine_owner(const GArray *cards, const char *address);

typedef struct JobTracing {
    bool is_privileged;
    bool has_tracepoints;
    bool names_devices;
} JobTracing;

/* Why single jobs will be missing, for g_free; or NULL if they will not. */
char *gpu_cards_explain(const GArray *cards, JobTracing tracing);

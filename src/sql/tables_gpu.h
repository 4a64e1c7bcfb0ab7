/* The columns of the SQL tables of GPUs. */
#pragma once

#include "sql/schema.h"

extern const SqlColumn gpu_queues_columns[], gpu_work_columns[], gpu_events_columns[],
    gpu_frames_columns[], fence_links_columns[], gpu_heaps_columns[], gpu_memory_columns[],
    gpu_jobs_columns[], gpu_paging_columns[];

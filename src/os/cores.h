/* The classes of a hybrid processor's cores. Each class has a performance monitoring unit (PMU) of
 * its own, which counts only while a thread is on one of its cores. */
#pragma once

#include <stdint.h>

#define PMU_FOLDER "/sys/bus/event_source/devices"
#define CORE_CLASS_LIMIT 3

typedef struct CoreClass {
    const char *name;
    uint32_t pmu_type;
    char cores[256]; /* a list such as "0-7,16" */
} CoreClass;

/* Returns how many there are: 0 unless the processor is hybrid. */
unsigned core_classes_read(const char *pmu_folder, CoreClass classes[CORE_CLASS_LIMIT]);

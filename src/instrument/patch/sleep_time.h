/* Finds when a thread fell asleep, which the kernel does not report when it interrupts a wait. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

typedef struct SleepTime {
    int64_t start_ns;     /* 0 if it is not known. It is never earlier than the true time */
    int64_t switch_count; /* the thread's voluntary switches, this sleep included */
} SleepTime;

/* For a thread that is asleep. It does not disturb the thread. */
SleepTime sleep_time_read(pid_t tid);

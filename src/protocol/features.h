/* What a capture may be unable to have. A capture stores the name, so a name never changes. */
#pragma once

#define FEATURES(X)                                                                                \
    X(KERNEL_DATA, "samples and scheduling")                                                       \
    X(WAIT_STACKS, "stacks and wakers of waits")                                                   \
    X(32_BIT_STACKS, "stacks of 32-bit code")                                                      \
    X(COUNTERS, "processor counters")                                                              \
    X(FILE_IO, "file I/O")                                                                         \
    X(FILE_FAULTS, "page faults on files")                                                         \
    X(RING_REQUESTS, "io_uring requests")                                                          \
    X(DRIVE_REQUESTS, "requests to drives")                                                        \
    X(PRESENTS, "presents")                                                                        \
    X(GPU, "GPU data")                                                                             \
    X(GPU_TIMESTAMPS, "GPU timestamps")                                                            \
    X(GPU_JOBS, "GPU jobs and paging")

#define FEATURE_CONSTANT(constant, name) FEATURE_##constant,
#define FEATURE_NAME(constant, name) name,

typedef enum Feature {
    FEATURE_NONE,
    FEATURES(FEATURE_CONSTANT) FEATURE_COUNT
} Feature;

static inline const char *feature_name(Feature feature)
{
    static const char *const names[] = {"", FEATURES(FEATURE_NAME)};
    return names[feature];
}

/* What the user asked of a recording. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef enum Scope {
    SCOPE_MACHINE,
    SCOPE_TREE
} Scope;

/* What the kernel lets the recorder see, least first. */
typedef enum Access {
    ACCESS_NONE,
    ACCESS_PERF,
    ACCESS_BPF
} Access;

typedef enum CaptureType {
    CAPTURE_TIMING,
    CAPTURE_SUMMARY,
    CAPTURE_CALLGRAPH,
    CAPTURE_INSTRUCTIONS
} CaptureType;

/* By CaptureType, and then NULL. */
#define CAPTURE_TYPE_NAMES                                                                         \
    ((const char *const[]){"timing", "summary", "callgraph", "instructions", NULL})

#define LISTENING_TIMEOUT_NS INT64_C(30000000000)

/* The length of a ring that only its memory limits. */
#define ENDLESS_RING_NS (INT64_C(1) << 60)

typedef struct RecordOptions {
    CaptureType type;
    char **command; /* to launch; NULL to attach */
    pid_t pid;      /* to attach to */
    const char *title_name;
    const char *output_path;  /* NULL for the title's name and the time */
    const char *command_line; /* the recorder's own, for the metadata */
    char **symbol_paths;
    int64_t delay_ns;
    int64_t duration_ns; /* 0 for no limit */
    int64_t
        event_memory_bytes; /* shared with each process that reports events; 0 for the default */
    int sample_rate_hz;
    int control_fd;  /* of the program that started the recorder, or -1; see docs/recording.md */
    int feed_fd;     /* to a viewer, or -1; see protocol/feed.h */
    int helper_fd;   /* to a standing helper, or -1; see protocol/helper.h */
    int64_t ring_ns; /* 0 to keep the whole capture */
    int64_t ring_memory_bytes;
    int rearm_count;
    Scope scope;
    Access most_access;
    bool elevate;
    bool kill;
    bool quiet;
    bool switch_stacks;
    bool stacks_for_all;
    bool file_io;
    bool memory;
    bool gpu;
    bool gpu_memory;
    bool saved_lists;
    bool despite_seccomp;
    bool on_begin_capture;
    bool
        is_monitor; /* it only feeds the System Monitor, so a capture may take its title's events */
    const char *function;
    int64_t slower_than_ns;
    int64_t timeout_ns;
    int64_t instruction_limit;
    /* Lists as typed, each ending in NULL; or NULL. */
    char **triggers;
    char **tracked;
    char **brackets;
    char **excluded;
    char **modules;
    char **counters;
} RecordOptions;

static inline bool hooks_functions(const RecordOptions *options)
{
    return options->type != CAPTURE_TIMING || options->tracked || options->brackets ||
           options->saved_lists;
}

/* Whether only a window of the recording is kept, which the title's own calls decide. */
static inline bool listens(const RecordOptions *options)
{
    return options->function || options->on_begin_capture;
}

/* A thousandth off the round figure, so that samples drift across work that repeats on a timer. */
static inline int64_t sample_period_ns(const RecordOptions *options)
{
    return options->sample_rate_hz ? INT64_C(999000000) / options->sample_rate_hz : 0;
}

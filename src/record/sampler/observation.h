/* What the observer and the recorder's loop tell each other. */
#pragma once

#include "base/duration.h"
#include "builder/stacks.h"
#include "os/maps.h"
#include "os/task_files.h"

/* The time between two looks at a thread. */
#define ROUND_NS (4 * MILLISECOND_NS)

#define STACK_COPY_BYTES (256 << 10)

/* A thread's scheduling at one instant. */
typedef struct Reading {
    int64_t time_ns;
    int64_t previous_ns; /* when it was last looked at, whether or not that was reported */
    TaskTimes times;
    int64_t wait_count; /* without the stops for samples */
    bool is_waiting;
    bool is_exact; /* it has just left its core, so `times` do not lag */
} Reading;

typedef enum ObservationKind {
    OBSERVED_THREAD,
    OBSERVED_EXIT,
    OBSERVED_CODE,       /* a process has a new mapping */
    OBSERVED_REFUSAL,    /* ptrace is not allowed on a process */
    OBSERVED_REAL_TIME,  /* a real-time thread of a process is not sampled */
    OBSERVED_LEAK_CHECK, /* a process is not sampled, since that would break its leak check */
    OBSERVED_32_BIT      /* a process is not sampled, being a 32-bit one */
} ObservationKind;

/* In a channel, the bytes of `stack`, `other_stack` and `region.path` follow it. */
typedef struct Observation {
    size_t size_bytes; /* with those */
    ObservationKind kind;
    pid_t pid;
    pid_t tid;
    bool is_newborn;  /* all the thread's time lies in the capture */
    Region region;    /* for OBSERVED_CODE */
    bool is_followed; /* by another region of the same listing */
    Reading reading;
    char name[TASK_NAME_BYTES];
    char state;
    int32_t system_call; /* in which it waits; or -1 */
    int sample_count;    /* that the stack stands for; if 0, the stack is the wait's */
    int missed_count;    /* of samples that the thread was owed, and that no stack stands for */
    int core;
    bool has_registers;
    bool is_32_bit;
    struct GoStacks go;
    MemoryCopy other_stack; /* of those two */
    bool is_shed;           /* its stack was dropped, since the loop is far behind */
    uint64_t registers[REGISTER_COUNT];
    MemoryCopy stack;
} Observation;

typedef struct ObserverOptions {
    int64_t period_ns; /* of samples; at least ROUND_NS */
    bool reports_all;  /* states, exits and mappings; otherwise only the waits' stacks */
    bool stops_threads;
    bool copies_waits;
    bool from_launch;
} ObserverOptions;

/* What the loop has learnt from unwinding a thread's stacks. */
typedef struct StackHint {
    uint64_t top; /* 0 if it is not known */
    bool runs_go;
} StackHint;

typedef enum OrderKind {
    ORDER_START,
    ORDER_WATCH, /* adds a process, or changes whether its stacks are taken, until it exits */
    ORDER_HINT
} OrderKind;

typedef struct Order {
    OrderKind kind;
    ObserverOptions options; /* for ORDER_START */
    pid_t pid;
    bool wants_stacks; /* for ORDER_WATCH */
    pid_t tid;         /* for ORDER_HINT */
    StackHint hint;
} Order;

/* What the observer's thread hands to the recorder's loop. */
#pragma once

#include <stdatomic.h>

#include "base/duration.h"
#include "builder/stacks.h"
#include "os/maps.h"
#include "os/task_files.h"

/* The time between two looks at a thread. A stop takes a thread some tens of microseconds, so with
 * one in each round it loses about 1%. */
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

/* The part of a thread's totals that its rows cover. */
typedef struct Account {
    int64_t until_ns; /* 0 before the first reading */
    int64_t running_ns;
    int64_t ready_ns;
    int64_t wait_count;
    bool is_waiting;
} Account;

/* The observer makes one for each thread. The loop frees it at OBSERVED_EXIT. */
typedef struct Subject {
    pid_t pid;
    pid_t tid;
    bool is_newborn; /* all its time lies in the capture */
    /* Where its last stack ended, which the loop tells the observer; 0 if that is not known. */
    _Atomic uint64_t stack_top;
    _Atomic bool runs_go; /* which the loop tells it too */
    /* These are the loop's alone. */
    struct Thread *thread; /* counted; NULL until its first observation */
    Account account;
    int64_t sampled_ns;
} Subject;

typedef enum ObservationKind {
    OBSERVED_THREAD,
    OBSERVED_EXIT,
    OBSERVED_CODE,       /* a process has new mappings */
    OBSERVED_REFUSAL,    /* ptrace is not allowed on a process */
    OBSERVED_REAL_TIME,  /* a real-time thread of a process is not sampled */
    OBSERVED_LEAK_CHECK, /* a process is not sampled, since that would break its leak check */
    OBSERVED_32_BIT      /* a process is not sampled, being a 32-bit one */
} ObservationKind;

typedef struct Observation {
    ObservationKind kind;
    pid_t pid;
    Subject *subject;
    GArray *regions; /* of Region, for OBSERVED_CODE */
    Reading reading;
    char name[TASK_NAME_BYTES];
    char state;
    int32_t system_call; /* in which it waits; or -1 */
    int sample_count;    /* that the stack stands for; if 0, the stack is the wait's */
    int core;
    bool has_registers;
    bool is_32_bit;
    struct GoStacks go;
    MemoryCopy other_stack; /* of those two; owned */
    bool is_shed;           /* its stack was dropped, since the loop is far behind */
    uint64_t registers[REGISTER_COUNT];
    MemoryCopy stack; /* its bytes are owned */
} Observation;

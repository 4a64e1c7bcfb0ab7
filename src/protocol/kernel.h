/* What the kernel programs and the recorder say to each other. Both come from one build. */
#pragma once

#include <linux/types.h>

#include "arch/kernel.h"
#include "protocol/futex.h"
#include "protocol/go_stacks.h"
#include "protocol/kernel_scripts.h"
#include "protocol/usdt.h"

#define KERNEL_RING_LIMIT 64
#define KERNEL_NAME_BYTES 16
#define KERNEL_AFFINITY_WORDS 16
#define KERNEL_FRAME_LIMIT 64
#define KERNEL_TOP_COUNT 8192

/* How much of a stack is copied at most. A switch copies with the run queue locked. */
#define SAMPLE_STACK_LIMIT_BYTES (256 << 10)
#define SWITCH_STACK_LIMIT_BYTES (128 << 10)

enum KernelRecordType {
    KERNEL_TASK_SEEN, /* for the first time, or with a new priority or affinity */
    KERNEL_TASK_BORN,
    KERNEL_TASK_RENAMED,
    KERNEL_TASK_EXEC,
    KERNEL_SWITCH,
    KERNEL_WAKE,
    KERNEL_SAMPLE,
    KERNEL_LATE_ARRIVAL,
    KERNEL_PRESENT,
    KERNEL_USDT_TEXT,
    KERNEL_USDT_HIT,
    KERNEL_SCRIPTS,      /* see protocol/kernel_scripts.h */
    KERNEL_FATAL_SIGNAL, /* this task takes the signal in `detail`, which ends its process */
    KERNEL_KILLED        /* the task dies with its process, of the signal in `detail` */
};

/* Why a task is off its core. With no flag set, the task is ready. */
enum KernelStateFlags {
    KERNEL_WAITING = 1,
    KERNEL_UNINTERRUPTIBLE = 2,
    KERNEL_FOR_DISK = 4,
    KERNEL_STOPPED = 8,
    KERNEL_DEAD = 16,
    KERNEL_ON_CORE = 32 /* in a snapshot */
};

enum KernelWaker {
    KERNEL_BY_THREAD = 1,
    KERNEL_BY_INTERRUPT,
    KERNEL_BY_TIMER
};

/* In the system call of a wait: the low 16 bits are in the numbering of 32-bit programs, and the
 * low byte of the call's first argument lies above them. */
#define KERNEL_CALL_COMPAT (1 << 29)
#define KERNEL_CALL_ARGUMENT_SHIFT 16

/* The head of every record. A task is named by a serial number that is never reused; 0 is a task
 * out of scope. Each task counts its switches in and out, so that the recorder can tell where it
 * lost one. */
struct KernelRecord {
    __u64 time_ns;
    __u8 type;
    __u8 detail; /* KernelStateFlags of a switch, or the KernelWaker of a wake */
    __u16 cpu;
    __u32 task;  /* switched out, woken or sampled */
    __u32 other; /* switched in, or the waker */
    __u32 task_switches;
    __u32 other_switches;
    __s32 system_call; /* -1 for none */
};

/* A task was found on a core, with no switch to it seen. The times count from its last switch
 * out. */
struct KernelLateArrival {
    struct KernelRecord record;
    __u64 ready_ns; /* 0 if the kernel keeps no such account */
    __u64 ran_ns;   /* may lack the time since the last tick */
};

/* The task has called a present function. protocol/presents.h explains the key. */
struct KernelPresent {
    struct KernelRecord record;
    __u64 key;
};

/* The task has hit a USDT probe. `task_switches` counts its hits, so that a lost one shows. */
struct KernelUsdtHit {
    struct KernelRecord record;
    __u64 address; /* of the probe */
    __u32 site;
    __u8 is_read[USDT_ARGUMENT_LIMIT];
    __u64 values[USDT_ARGUMENT_LIMIT];
};

/* The string of argument `detail` of the hit that follows. The record ends with the string. */
struct KernelUsdtText {
    struct KernelRecord record;
    char text[USDT_TEXT_BYTES];
};

struct KernelTask {
    struct KernelRecord record;
    __u64 process_birth_ns; /* tells apart the processes that had one pid */
    __u32 tid;
    __u32 pid;
    __u32 parent_pid;
    __u32 own_tid; /* in its own PID namespace */
    __s32 priority;
    __u32 in_tree;
    char name[KERNEL_NAME_BYTES];
    __u64 affinity[KERNEL_AFFINITY_WORDS];
};

/* A switch of a task that sleeps on a futex. With a stack, it goes on as a KernelStack. */
struct KernelFutexSwitch {
    struct KernelRecord record;
    struct FutexCall futex;
};

/* A switch, wake or sample with a stack. Kernel addresses follow, then the two copies. */
struct KernelStack {
    struct KernelRecord record;
    struct FutexCall futex; /* only as in a KernelFutexSwitch */
    struct GoStacks go;     /* if it is set, the second copy is of the other of those stacks */
    __u64 interrupted_address;
    __u32 kernel_bytes;
    __u32 memory_bytes; /* from the red zone up; 0 if the task has no user side */
    __u32 interrupted_bytes;
    __u32 top_was_learnt;
    struct KernelRegisters registers; /* `cs` is 0 if the task has no user side */
};

#define KERNEL_RECORD_LIMIT_BYTES                                                                  \
    (sizeof(struct KernelStack) + KERNEL_FRAME_LIMIT * 8 + SAMPLE_STACK_LIMIT_BYTES)

/* What the task iterator gives for each task in scope. `detail` has its KernelStateFlags. */
struct KernelSnapshot {
    struct KernelTask task;
    struct KernelRegisters registers; /* zero if the task has no user side */
};

enum KernelStackScope {
    KERNEL_STACKS_OF_TITLE,
    KERNEL_STACKS_OF_TREE,
    KERNEL_STACKS_OF_ALL
};

enum KernelLossKind {
    KERNEL_LOST_SCHEDULING,
    KERNEL_LOST_SAMPLES,
    KERNEL_LOST_STACKS,
    KERNEL_LOST_FILE_IO,
    KERNEL_LOST_USDT,
    KERNEL_LOSS_KINDS
};

struct KernelLoss {
    __u64 count;
    __u64 first_ns; /* of the first loss since the recorder last cleared the count */
    __u64 last_ns;
};

/* Where the stack that holds one page ends, as learnt by unwinding it. */
struct KernelTop {
    __u64 key;
    __u64 address;
};

static inline __u64 kernel_top_key(__u32 pid, __u64 stack_pointer)
{
    return stack_pointer >> 12 ^ (__u64)pid << 40;
}

static inline __u32 kernel_top_index(__u64 key)
{
    return (key * 0x9e3779b97f4a7c15 >> 40) % KERNEL_TOP_COUNT;
}

/* Mapped by the recorder, which needs no privilege for that. */
struct KernelControl {
    __u32 recording;
    __u32 pid_namespace; /* the inode of the recorder's */
    __u32 whole_machine;
    __u32 root_pid;
    __u32 adopter_pid; /* whose children belong to the tree too; or 0 */
    __u32 title_pid;
    __u32 stack_scope;
    __u32 switch_stacks;
    __u32 last_serial;
    struct KernelLoss losses[KERNEL_LOSS_KINDS];
    struct KernelTop tops[KERNEL_TOP_COUNT];
    struct UsdtOperands usdt_sites[USDT_SITE_LIMIT];
    struct ScriptControl scripts;
};

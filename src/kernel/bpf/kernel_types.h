/* The few kernel fields that the programs read. The loader finds their offsets in the running
 * kernel's BTF, so the build needs no kernel headers. */
#pragma once

#include "arch/wine.h"
#include <linux/bpf.h>
#include <stdbool.h>

#include "arch/kernel.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED_OR_TRACED 0xc
#define TASK_DEAD 0x80
#define TASK_NOLOAD 0x400
#define PF_EXITING 0x4
#define PF_IO_WORKER 0x10
#define PF_KTHREAD 0x200000
#define SIGKILL 9
#define EXIT_SIGNAL_MASK 0x7f
/* The signals whose default action ends no process: SIGCHLD to SIGURG, and SIGWINCH. */
#define HARMLESS_SIGNALS (0x7fU << 17 | 1U << 28)
#define TIMER_SOFTIRQ 1
#define NET_RX_SOFTIRQ 3
#define HRTIMER_SOFTIRQ 8

struct seq_file;

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct mm_struct {
    unsigned long start_stack;
};

struct thread_struct {
    unsigned long THREAD_POINTER_FIELD;
    unsigned long TEB_POINTER_FIELD;
};

struct cpumask {
    unsigned long bits[1];
};

struct sched_entity {
    __u64 sum_exec_runtime;
};

struct sched_info {
    unsigned long long run_delay;
};

struct thread_info {
    __u32 status;
};

struct signal_struct {
    int group_exit_code;
};

struct sigaction {
    void *sa_handler;
};

struct k_sigaction {
    struct sigaction sa;
};

struct task_struct {
    struct thread_info thread_info;
    unsigned int __state;
    unsigned int flags;
    int on_cpu;
    int normal_prio;
    int nr_cpus_allowed;
    struct cpumask cpus_mask;
    struct sched_entity se;
    struct sched_info sched_info;
    struct mm_struct *mm;
    int exit_state;
    int exit_signal;
    unsigned in_execve : 1;
    unsigned in_iowait : 1;
    int pid;
    struct task_struct *real_parent;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    __u64 start_time;
    char comm[16];
    struct signal_struct *signal;
    unsigned long sas_ss_sp;
    unsigned long sas_ss_size;
    struct thread_struct thread;
};

struct bpf_iter_meta {
    struct seq_file *seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};

#pragma clang attribute pop

/* Keeps the compiler from proving a bound that the verifier needs to see checked. */
#define OPAQUE(variable) asm volatile("" : "+r"(variable))

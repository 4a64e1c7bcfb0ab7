/* Decides once for each task whether it is in scope, and describes it to the recorder. */
#pragma once

#include "kernel/bpf/output.h"

#define TASK_LIMIT 65536
#define NAMESPACE_DEPTH_LIMIT 33
#define ANCESTOR_LIMIT 128

struct Tracked {
    __u32 serial; /* 0 if out of scope */
    __u32 tid;
    __u32 pid;
    __u32 own_tid;
    __u32 switches;
    __u32 usdt_hits;
    bool in_tree;
    bool newborn;   /* since the recording began */
    bool described; /* the recorder has been told of the task */
    bool left_core; /* and has not been seen to return */
    __u64 policy;   /* changes with the task's priority and affinity */
    __u64 ready_ns; /* the scheduler's sums, when the task left its core */
    __u64 ran_ns;
};

/* The map is preallocated, because entries are added while the scheduler's locks are held. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, TASK_LIMIT);
    __type(key, __u64);
    __type(value, struct Tracked);
} tracked_tasks SEC(".maps");

/* The verifier lets a pointer become a number only through a copy. */
static __always_inline __u64 address_of(const void *pointer)
{
    __u64 address = 0;
    bpf_probe_read_kernel(&address, sizeof address, &pointer);
    return address;
}

static __always_inline struct upid *pid_at_level(struct pid *pid, __u32 level)
{
    return (void *)pid + __builtin_preserve_field_info(pid->numbers, BPF_FIELD_BYTE_OFFSET) +
           (__u64)level * bpf_core_type_size(struct upid);
}

/* A task's tid in a namespace, or 0 if that does not show it. Functions with loops are global, and
 * so take only numbers, because the verifier then checks each of them once. */
__noinline int tid_in_namespace(__u64 task, __u32 pid_namespace)
{
    struct pid *pid = BPF_CORE_READ((struct task_struct *)task, thread_pid);
    __u32 deepest = BPF_CORE_READ(pid, level);
    for (__u32 level = 0; level < NAMESPACE_DEPTH_LIMIT && level <= deepest; level++) {
        struct upid *number = pid_at_level(pid, level);
        if (BPF_CORE_READ(number, ns, ns.inum) == pid_namespace)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

static __always_inline __u32 pid_of(const struct KernelControl *control, struct task_struct *task)
{
    return tid_in_namespace((__u64)BPF_CORE_READ(task, group_leader), control->pid_namespace);
}

__noinline int descends_from_root(__u64 address)
{
    struct KernelControl *control = recording_control();
    struct task_struct *task = (struct task_struct *)address;
    for (int generation = 0; control && generation < ANCESTOR_LIMIT; generation++) {
        /* Each orphan has an exit signal, and the recorder's standby has none. */
        bool may_be_orphan = BPF_CORE_READ(task, exit_signal) != 0;
        task = BPF_CORE_READ(task, real_parent);
        __u32 pid = pid_of(control, task);
        if (pid == 0)
            break;
        if (pid == control->root_pid || (pid == control->adopter_pid && may_be_orphan))
            return true;
    }
    return false;
}

static __always_inline __u64 policy_of(struct task_struct *task)
{
    return task->cpus_mask.bits[0] * 0x9e3779b97f4a7c15 + ((__u64)task->nr_cpus_allowed << 8) +
           task->normal_prio;
}

static __always_inline void read_ids(const struct KernelControl *control, struct task_struct *task,
                                     struct Tracked *tracked)
{
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    struct upid *own_number = pid_at_level(pid, BPF_CORE_READ(pid, level));
    tracked->tid = tid_in_namespace(address_of(task), control->pid_namespace);
    tracked->pid = pid_of(control, task);
    tracked->own_tid = BPF_CORE_READ(own_number, nr);
}

/* Fills a zeroed description. */
static __always_inline void describe(const struct KernelControl *control, struct task_struct *task,
                                     const struct Tracked *tracked, struct KernelTask *description)
{
    description->record.task = tracked->serial;
    description->record.task_switches = tracked->switches;
    description->process_birth_ns = BPF_CORE_READ(task, group_leader, start_time);
    description->tid = tracked->tid;
    description->pid = tracked->pid;
    description->parent_pid = pid_of(control, BPF_CORE_READ(task, real_parent));
    description->own_tid = tracked->own_tid;
    description->priority = task->normal_prio - 100;
    description->in_tree = tracked->in_tree;
    bpf_core_read_str(description->name, sizeof description->name, &task->comm);
    __u32 mask_bytes = bpf_core_field_size(task->cpus_mask);
    if (mask_bytes > sizeof description->affinity)
        mask_bytes = sizeof description->affinity;
    bpf_core_read(description->affinity, mask_bytes, &task->cpus_mask);
}

/* `new_name` is kernel memory, or NULL. */
static __noinline void announce(struct KernelControl *control, struct task_struct *task,
                                struct Tracked *tracked, enum KernelRecordType type,
                                const char *new_name)
{
    struct KernelTask description = {.record = new_record(type)};
    describe(control, task, tracked, &description);
    if (new_name)
        bpf_probe_read_kernel_str(description.name, sizeof description.name, new_name);
    tracked->policy = policy_of(task);
    tracked->described = send(control, KERNEL_LOST_SCHEDULING, &description, sizeof description);
}

/* Starts to track a task. `parent` is NULL for a task that is older than the recording. */
static __noinline struct Tracked *admit(struct KernelControl *control, struct task_struct *task,
                                        const struct Tracked *parent)
{
    __u64 key = (__u64)task;
    struct Tracked fresh = {.newborn = parent != NULL};
    read_ids(control, task, &fresh);
    fresh.in_tree = parent ? parent->in_tree
                           : fresh.pid == control->root_pid || descends_from_root(address_of(task));
    if (fresh.tid && (fresh.in_tree || control->whole_machine))
        fresh.serial = __sync_fetch_and_add(&control->last_serial, 1) + 1;

    /* A newborn may have the address of a task whose end went unseen. */
    bpf_map_update_elem(&tracked_tasks, &key, &fresh, parent ? BPF_ANY : BPF_NOEXIST);
    struct Tracked *tracked = bpf_map_lookup_elem(&tracked_tasks, &key);
    if (!tracked && fresh.serial)
        count_loss(control, KERNEL_LOST_SCHEDULING);
    return tracked;
}

static __always_inline struct Tracked *find_or_admit(struct KernelControl *control,
                                                     struct task_struct *task)
{
    __u64 key = (__u64)task;
    struct Tracked *tracked = bpf_map_lookup_elem(&tracked_tasks, &key);
    return tracked ? tracked : admit(control, task, NULL);
}

/* Returns the task's entry if it is in scope, having told the recorder of it. */
static __always_inline struct Tracked *in_scope(struct KernelControl *control,
                                                struct task_struct *task)
{
    struct Tracked *tracked = task->pid ? find_or_admit(control, task) : NULL;
    if (!tracked || !tracked->serial)
        return NULL;
    if (!tracked->described)
        announce(control, task, tracked, KERNEL_TASK_SEEN, NULL);
    return tracked;
}

/* The kernel's side of a timing capture: switches, wakes, samples, and the lives of tasks. */
#include "kernel/bpf/interrupts.h"
#include "kernel/bpf/scripts.h"
#include "kernel/bpf/stack_copy.h"
#include "kernel/bpf/usdt.h"
#include "protocol/presents.h"

#include <asm/unistd.h>
#include <linux/bpf_perf_event.h>

char program_license[] SEC("license") = "Dual MIT/GPL";

static __always_inline __u8 state_flags(struct task_struct *task)
{
    unsigned state = task->__state;
    if (state == 0 || state & TASK_DEAD)
        return state ? KERNEL_DEAD : 0;
    bool uninterruptible = (state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE;
    return KERNEL_WAITING | (uninterruptible ? KERNEL_UNINTERRUPTIBLE : 0) |
           (state & TASK_STOPPED_OR_TRACED ? KERNEL_STOPPED : 0) |
           (BPF_CORE_READ_BITFIELD(task, in_iowait) ? KERNEL_FOR_DISK : 0);
}

static __always_inline __s32 system_call_of(struct task_struct *task)
{
    __s32 number = -1;
    const struct KernelRegisters *registers = (void *)bpf_task_pt_regs(task);
    if (!(task->flags & (PF_IO_WORKER | PF_KTHREAD)))
        bpf_probe_read_kernel(&number, sizeof number, &registers->CALL_NUMBER);
    if (number < 0 || !IS_IN_COMPAT_CALL(task))
        return number;
    __u8 first_argument = 0;
    bpf_probe_read_kernel(&first_argument, sizeof first_argument, &registers->COMPAT_ARGUMENT1);
    return KERNEL_CALL_COMPAT | first_argument << KERNEL_CALL_ARGUMENT_SHIFT | (__u16)number;
}

/* `current` is the running task's entry, or NULL. */
static __always_inline void send_scheduling(struct KernelControl *control,
                                            struct KernelRecord *record,
                                            const struct Tracked *current)
{
    if (current && control->switch_stacks && wants_stack(control, current))
        send_with_stack(control, record, current->pid, 0);
    else
        send(control, KERNEL_LOST_SCHEDULING, record, sizeof *record);
}

/* The words around the futex tell what kind of lock it is, and who holds it. */
static __noinline void send_futex_switch(struct KernelControl *control, struct KernelRecord *record,
                                         const struct Tracked *current)
{
    struct Scratch *scratch = core_scratch();
    if (!scratch)
        return;
    const struct pt_regs___call *call = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
    struct FutexCall *futex = &scratch->stack.futex;
    futex->address = call->CALL_ARGUMENT1;
    futex->operation = call->CALL_ARGUMENT2;
    futex->value = call->CALL_ARGUMENT3;
    bpf_probe_read_user(futex->words, sizeof futex->words, (void *)(futex->address & ~7ULL));
    if (control->switch_stacks && wants_stack(control, current)) {
        send_with_stack(control, record, current->pid, 0);
        return;
    }
    scratch->stack.record = *record;
    send(control, KERNEL_LOST_SCHEDULING, &scratch->stack, sizeof(struct KernelFutexSwitch));
}

static __always_inline __u64 total_ready_ns(struct task_struct *task)
{
    return bpf_core_field_exists(task->sched_info.run_delay) ? task->sched_info.run_delay : 0;
}

/* Some kernels run no program for some switches. A task that is on a core although it was last seen
 * leaving one has come by such a switch, and the scheduler's own accounts tell when. */
static __noinline void notice_arrival(struct KernelControl *control, struct task_struct *task,
                                      struct Tracked *tracked)
{
    if (!tracked->left_core)
        return;
    tracked->left_core = false;
    struct KernelLateArrival arrival = {new_record(KERNEL_LATE_ARRIVAL),
                                        total_ready_ns(task) - tracked->ready_ns,
                                        task->se.sum_exec_runtime - tracked->ran_ns};
    arrival.record.task = tracked->serial;
    arrival.record.task_switches = ++tracked->switches;
    send(control, KERNEL_LOST_SCHEDULING, &arrival, sizeof arrival);
}

SEC("tp_btf/sched_switch")
int on_switch(const __u64 *arguments)
{
    bool preempted = arguments[0];
    struct task_struct *previous = (void *)arguments[1];
    struct task_struct *next = (void *)arguments[2];
    struct KernelControl *control = recording_control();
    struct CoreContext *core = core_context();
    if (!control || !core)
        return 0;
    *core = (struct CoreContext){0};

    struct Tracked *out = in_scope(control, previous);
    struct Tracked *in = in_scope(control, next);
    __u8 state = preempted ? 0 : state_flags(previous);
    if (out)
        notice_arrival(control, previous, out);
    if (out && out->policy != policy_of(previous))
        announce(control, previous, out, KERNEL_TASK_SEEN, NULL);
    if (out || in) {
        struct KernelRecord record = new_record(KERNEL_SWITCH);
        if (out) {
            record.task = out->serial;
            record.task_switches = ++out->switches;
            record.detail = state;
            record.system_call = system_call_of(previous);
            out->left_core = true;
            out->ready_ns = total_ready_ns(previous);
            out->ran_ns = previous->se.sum_exec_runtime;
        }
        if (in) {
            record.other = in->serial;
            record.other_switches = ++in->switches;
            in->left_core = false;
        }
        if (out && state != KERNEL_DEAD && control->switch_stacks && wants_stack(control, out))
            send_scripts(control, &record, out->pid);
        if (out && state & KERNEL_WAITING && record.system_call == __NR_futex)
            send_futex_switch(control, &record, out);
        else
            send_scheduling(control, &record, state == KERNEL_DEAD ? NULL : out);
    }
    if (state == KERNEL_DEAD) {
        __u64 key = (__u64)previous;
        bpf_map_delete_elem(&tracked_tasks, &key);
    }
    return 0;
}

SEC("tp_btf/sched_waking")
int on_waking(const __u64 *arguments)
{
    struct task_struct *task = (void *)arguments[0];
    struct task_struct *current = bpf_get_current_task_btf();
    struct KernelControl *control = recording_control();
    const struct Tracked *woken = control ? in_scope(control, task) : NULL;
    if (!woken)
        return 0;

    enum KernelWaker kind = current_waker(current);
    const struct Tracked *waker = kind == KERNEL_BY_THREAD ? in_scope(control, current) : NULL;
    struct KernelRecord record = new_record(KERNEL_WAKE);
    record.detail = kind;
    record.task = woken->serial;
    record.other = waker ? waker->serial : 0;
    send_scheduling(control, &record, waker);
    return 0;
}

SEC("perf_event")
int on_sample(struct bpf_perf_event_data *event)
{
    struct KernelControl *control = recording_control();
    struct Scratch *scratch = core_scratch();
    struct task_struct *task = bpf_get_current_task_btf();
    struct Tracked *tracked = control ? in_scope(control, task) : NULL;
    if (!tracked || !scratch)
        return 0;
    notice_arrival(control, task, tracked);

    struct KernelRecord record = new_record(KERNEL_SAMPLE);
    record.task = tracked->serial;
    if (!wants_stack(control, tracked)) {
        send(control, KERNEL_LOST_SAMPLES, &record, sizeof record);
        return 0;
    }
    send_scripts(control, &record, tracked->pid);
    long kernel_bytes = 0;
    if ((long)PT_REGS_IP(&event->regs) < 0)
        kernel_bytes = bpf_get_stack(event, scratch->bytes, KERNEL_FRAME_LIMIT * sizeof(__u64), 0);
    send_with_stack(control, &record, tracked->pid, kernel_bytes > 0 ? kernel_bytes : 0);
    return 0;
}

SEC("uprobe")
int on_present(void *registers)
{
    struct KernelControl *control = recording_control();
    const struct Tracked *tracked = control ? in_scope(control, bpf_get_current_task_btf()) : NULL;
    if (!tracked)
        return 0;
    __u64 cookie = bpf_get_attach_cookie(registers);
    __u64 window = register_at(address_of(registers), cookie >> PRESENT_PLACE_SHIFT);
    struct KernelPresent present = {new_record(KERNEL_PRESENT),
                                    present_key(cookie, window, window)};
    present.record.task = tracked->serial;
    send(control, KERNEL_LOST_SCHEDULING, &present, sizeof present);
    return 0;
}

SEC("uprobe")
int on_usdt(void *registers)
{
    struct KernelControl *control = recording_control();
    struct Tracked *tracked = control ? in_scope(control, bpf_get_current_task_btf()) : NULL;
    if (!tracked)
        return 0;
    __u32 site = bpf_get_attach_cookie(registers), hit_count = ++tracked->usdt_hits;
    __u64 count = control->usdt_sites[site % USDT_SITE_LIMIT].count;
    for (__u32 i = 0; i < USDT_ARGUMENT_LIMIT && i < count; i++)
        send_usdt_text(address_of(registers), tracked->serial, hit_count, site, i);
    send_usdt_hit(address_of(registers), tracked->serial, hit_count, site);
    return 0;
}

SEC("tp_btf/sched_process_fork")
int on_fork(const __u64 *arguments)
{
    struct task_struct *parent = (void *)arguments[0];
    struct task_struct *child = (void *)arguments[1];
    struct KernelControl *control = recording_control();
    if (!control)
        return 0;
    const struct Tracked outsider = {0};
    const struct Tracked *maker = in_scope(control, parent);
    struct Tracked *born = admit(control, child, maker ? maker : &outsider);
    if (born && born->serial)
        announce(control, child, born, KERNEL_TASK_BORN, NULL);
    return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(const __u64 *arguments)
{
    struct task_struct *task = (void *)arguments[0];
    struct KernelControl *control = recording_control();
    struct Tracked *tracked = control ? in_scope(control, task) : NULL;
    if (!tracked)
        return 0;
    /* In exec, a thread other than the main thread takes over the main thread's tid. */
    read_ids(control, task, tracked);
    announce(control, task, tracked, KERNEL_TASK_EXEC, NULL);
    return 0;
}

SEC("tp_btf/task_rename")
int on_rename(const __u64 *arguments)
{
    struct task_struct *task = (void *)arguments[0];
    struct KernelControl *control = recording_control();
    struct Tracked *tracked = control ? in_scope(control, task) : NULL;
    if (tracked)
        announce(control, task, tracked, KERNEL_TASK_RENAMED, (const char *)arguments[1]);
    return 0;
}

/* Runs in the thread that takes the signal, with interrupts off. When a process ends, for whatever
 * reason, the kernel stops its remaining threads with SIGKILL, and the exit code has the reason. */
SEC("tp_btf/signal_deliver")
int on_signal(const __u64 *arguments)
{
    __u32 delivered = arguments[0];
    struct k_sigaction *action = (void *)arguments[2];
    if (BPF_CORE_READ(action, sa.sa_handler) ||
        (delivered < 32 && HARMLESS_SIGNALS >> delivered & 1))
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    struct KernelControl *control = recording_control();
    const struct Tracked *tracked = control ? in_scope(control, task) : NULL;
    if (!tracked || !wants_stack(control, tracked))
        return 0;

    struct KernelRecord record =
        new_record(delivered == SIGKILL ? KERNEL_KILLED : KERNEL_FATAL_SIGNAL);
    record.task = tracked->serial;
    record.detail =
        delivered == SIGKILL ? task->signal->group_exit_code & EXIT_SIGNAL_MASK : delivered;
    if (record.detail)
        send_with_stack(control, &record, tracked->pid, 0);
    return 0;
}

/* The two halves of a KernelSnapshot. Together they would not fit on the 512 bytes of stack. */
static __noinline void write_task(struct seq_file *out, const struct KernelControl *control,
                                  struct task_struct *task, const struct Tracked *tracked)
{
    struct KernelTask description = {.record = new_record(KERNEL_TASK_SEEN)};
    description.record.detail =
        BPF_CORE_READ_BITFIELD(task, on_cpu) ? KERNEL_ON_CORE : state_flags(task);
    description.record.system_call = system_call_of(task);
    describe(control, task, tracked, &description);
    bpf_seq_write(out, &description, sizeof description);
}

static __noinline void write_registers(struct seq_file *out, struct task_struct *task)
{
    struct KernelRegisters registers = {0};
    read_user_registers(task, &registers);
    bpf_seq_write(out, &registers, sizeof registers);
}

/* Run once at the start, so that threads which never run are known too. */
SEC("iter/task")
int snapshot(struct bpf_iter__task *iterator)
{
    struct task_struct *task = iterator->task;
    struct KernelControl *control = recording_control();
    if (!control || !task || task->exit_state)
        return 0;
    const struct Tracked *tracked = find_or_admit(control, task);
    if (!tracked || !tracked->serial || tracked->newborn)
        return 0;

    write_task(iterator->meta->seq, control, task, tracked);
    write_registers(iterator->meta->seq, task);
    return 0;
}

/* Sends a record with the live part of the current task's stack, for the recorder to unwind. */
#pragma once

#include "kernel/bpf/tasks.h"
#include "kernel/bpf/wine_stacks.h"

#define GO_READ(source, address, into)                                                             \
    ((void)(source), bpf_probe_read_user(into, sizeof *(into), (void *)(address)) == 0)
#include "protocol/goroutine.h"

/* How much is copied of a stack whose end is not known yet, such as a new fiber's. */
#define GUESSED_STACK_BYTES (32 << 10)
#define THREAD_STACK_LIMIT_BYTES (64 << 20)

/* The kernel's signal frame lies this close to the top of an alternate stack, under the saved
 * vector registers. */
#define SIGNAL_FRAME_SEARCH_BYTES (12 << 10)

#define COPY_LIMIT_BYTES (KERNEL_RECORD_LIMIT_BYTES - sizeof(struct KernelStack))

/* A buffer for each core, used only with interrupts off, and so by one program at a time. The
 * verifier adds the largest offset to the largest size, hence the spare page. */
struct Scratch {
    struct KernelStack stack;
    __u8 bytes[COPY_LIMIT_BYTES + PAGE_BYTES];
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct Scratch));
} scratches SEC(".maps");

static __always_inline struct Scratch *core_scratch(void)
{
    __u32 cpu = bpf_get_smp_processor_id();
    return bpf_map_lookup_elem(&scratches, &cpu);
}

static __always_inline bool wants_stack(const struct KernelControl *control,
                                        const struct Tracked *tracked)
{
    return tracked->pid == control->title_pid || control->stack_scope == KERNEL_STACKS_OF_ALL ||
           (control->stack_scope == KERNEL_STACKS_OF_TREE && tracked->in_tree);
}

/* During an exec the registers belong to a program that is gone. */
static __always_inline bool read_user_registers(struct task_struct *task,
                                                struct KernelRegisters *registers)
{
    if (task->flags & (PF_EXITING | PF_IO_WORKER | PF_KTHREAD) ||
        BPF_CORE_READ_BITFIELD(task, in_execve))
        return false;
    return bpf_probe_read_kernel(registers, sizeof *registers, (void *)bpf_task_pt_regs(task)) == 0;
}

/* Copies up to the end of one page, and returns the bytes; negated if the page was absent. */
__noinline int copy_page(__u64 address, __u64 offset, __u64 limit_bytes)
{
    struct Scratch *scratch = core_scratch();
    __u64 size_bytes = PAGE_BYTES - address % PAGE_BYTES;
    if (size_bytes > limit_bytes)
        size_bytes = limit_bytes;
    OPAQUE(size_bytes);
    if (!scratch || offset > COPY_LIMIT_BYTES || size_bytes > PAGE_BYTES)
        return 0;
    bool failed = bpf_probe_read_user(scratch->bytes + offset, size_bytes, (void *)address);
    return failed ? -(int)size_bytes : (int)size_bytes;
}

/* A page that was never touched, as in a large local, is a hole in a stack whose end is known, and
 * otherwise the end. The red zone may always lie in a hole. Returns the bytes copied. */
__noinline int copy_pages(__u64 address, __u64 offset, __u64 size_bytes, __u64 end_is_known)
{
    __u64 done = 0;
    for (int page = 0; page <= SAMPLE_STACK_LIMIT_BYTES / PAGE_BYTES && done < size_bytes; page++) {
        int step = copy_page(address + done, offset + done, size_bytes - done);
        if (step <= 0 && !end_is_known && done >= RED_ZONE_BYTES)
            break;
        done += step < 0 ? -step : step;
    }
    return done;
}

/* Returns how far below `top` the stack_t of the outermost signal frame is, or 0. */
__noinline int find_signal_frame(__u64 base, __u64 top)
{
    for (int depth = 16; depth < SIGNAL_FRAME_SEARCH_BYTES; depth += 16) {
        __u64 words[3] = {0};
        bpf_probe_read_user(words, sizeof words, (void *)(top - depth));
        if (words[0] == base && (base + words[2]) >> 4 == top >> 4)
            return depth;
    }
    return 0;
}

/* The main thread's stack ends where the kernel began it, and another's at its thread pointer. */
static __always_inline __u64 usual_stack_top(struct task_struct *task, __u64 pointer)
{
    __u64 top = task->thread.THREAD_POINTER_FIELD;
    if (top - pointer < THREAD_STACK_LIMIT_BYTES && task != task->group_leader)
        return top;
    top = task->mm->start_stack + sizeof(__u64);
    return top - pointer < THREAD_STACK_LIMIT_BYTES ? top : 0;
}

static __always_inline __u32 copy_stack(__u64 pointer, __u64 top, __u32 offset, __u32 limit_bytes)
{
    __u64 address = pointer - RED_ZONE_BYTES;
    __u64 size_bytes = top ? top - address : GUESSED_STACK_BYTES;
    return copy_pages(address, offset, size_bytes < limit_bytes ? size_bytes : limit_bytes, top);
}

/* Fills the scratch's GoStacks, and sets the address of the second copy if one is needed. */
__noinline int find_go_stacks(__u64 thread_pointer)
{
    struct Scratch *scratch = core_scratch();
    if (!scratch)
        return 0;
    struct KernelStack *stack = &scratch->stack;
    stack->interrupted_address = go_stacks_find(0, thread_pointer, stack->registers.sp,
                                                stack->registers.FRAME_POINTER_FIELD, &stack->go);
    return 0;
}

static __always_inline void copy_go_stacks(struct task_struct *task, struct KernelStack *stack,
                                           __u32 limit_bytes)
{
    __u64 pointer = stack->registers.sp, other = stack->interrupted_address;
    bool is_on_goroutine = go_is_on_goroutine(&stack->go, pointer);
    __u64 system_pointer = is_on_goroutine ? other : pointer;
    __u64 system_top =
        go_system_top(&stack->go, system_pointer, usual_stack_top(task, system_pointer));
    stack->memory_bytes =
        copy_stack(pointer, is_on_goroutine ? stack->go.goroutine_high : system_top,
                   stack->kernel_bytes, other ? limit_bytes / 2 : limit_bytes);
    if (!other)
        return;
    stack->interrupted_address = other - RED_ZONE_BYTES;
    stack->interrupted_bytes =
        copy_stack(other, is_on_goroutine ? system_top : stack->go.goroutine_high,
                   stack->kernel_bytes + stack->memory_bytes, limit_bytes / 2);
}

static __always_inline void copy_user_side(struct KernelControl *control, struct task_struct *task,
                                           __u32 pid, struct KernelStack *stack, __u32 limit_bytes)
{
    __u64 pointer = stack->registers.sp;
    struct WineStacks wine;
    if (find_wine_stacks(task, pointer, &wine)) {
        __u32 used_bytes =
            copy_stack(pointer, wine.top, stack->kernel_bytes, limit_bytes - PAGE_BYTES);
        stack->memory_bytes = used_bytes;
        stack->interrupted_address = wine.other_pointer - RED_ZONE_BYTES;
        if (wine.other_pointer)
            stack->interrupted_bytes =
                copy_stack(wine.other_pointer, wine.other_top, stack->kernel_bytes + used_bytes,
                           limit_bytes - used_bytes);
        return;
    }
    __u64 signal_base = task->sas_ss_sp;
    __u64 signal_top = signal_base + task->sas_ss_size;
    if (pointer <= signal_base || pointer > signal_top) {
        if (task->sas_ss_size == GO_SIGNAL_STACK_BYTES && RUNS_64_BIT_CODE(&stack->registers))
            find_go_stacks(task->thread.THREAD_POINTER_FIELD);
        if (stack->go.system_sp) {
            copy_go_stacks(task, stack, limit_bytes);
            return;
        }
        __u64 key = kernel_top_key(pid, pointer);
        const struct KernelTop *learnt = &control->tops[kernel_top_index(key)];
        __u64 top = learnt->address;
        stack->top_was_learnt = learnt->key == key && top > pointer;
        if (!stack->top_was_learnt)
            top = usual_stack_top(task, pointer);
        stack->memory_bytes = copy_stack(pointer, top, stack->kernel_bytes, limit_bytes);
        return;
    }

    stack->memory_bytes = copy_stack(pointer, signal_top, stack->kernel_bytes, limit_bytes / 2);
    signal_top &= ~15ULL;
    __u64 depth = (__u32)find_signal_frame(signal_base, signal_top);
    void *saved = (void *)(signal_top - depth + SAVED_STACK_POINTER_OFFSET);
    if (!depth || bpf_probe_read_user(&pointer, sizeof pointer, saved) != 0)
        return;
    stack->interrupted_address = pointer - RED_ZONE_BYTES;
    stack->interrupted_bytes =
        copy_stack(pointer, usual_stack_top(task, pointer),
                   stack->kernel_bytes + stack->memory_bytes, limit_bytes / 2);
}

/* Stacks are shed while the ring's last quarter is still free for plain records. */
static __always_inline bool has_room_for_stacks(void *ring)
{
    return bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) < ring_bytes / 4 * 3;
}

/* Sends the record with the current task's stack, after `kernel_bytes` that are in the scratch
 * already. */
static __noinline void send_with_stack(struct KernelControl *control, struct KernelRecord *record,
                                       __u32 pid, __u32 kernel_bytes)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct Scratch *scratch = core_scratch();
    void *ring = core_ring();
    bool sample = record->type == KERNEL_SAMPLE;
    if (scratch && ring && has_room_for_stacks(ring)) {
        struct KernelStack *stack = &scratch->stack;
        stack->record = *record;
        stack->kernel_bytes = kernel_bytes;
        stack->memory_bytes = stack->interrupted_bytes = stack->top_was_learnt = 0;
        stack->go = (struct GoStacks){0};
        FORGET_CODE_MODE(&stack->registers);
        if (read_user_registers(task, &stack->registers) &&
            (RUNS_64_BIT_CODE(&stack->registers) || RUNS_32_BIT_CODE(&stack->registers)))
            copy_user_side(control, task, pid, stack,
                           sample ? SAMPLE_STACK_LIMIT_BYTES : SWITCH_STACK_LIMIT_BYTES);

        __u64 size_bytes =
            sizeof *stack + stack->kernel_bytes + stack->memory_bytes + stack->interrupted_bytes;
        OPAQUE(size_bytes);
        if (size_bytes <= KERNEL_RECORD_LIMIT_BYTES &&
            bpf_ringbuf_output(ring, stack, size_bytes, BPF_RB_NO_WAKEUP) == 0)
            return;
    }
    bool sent = sample ? send(control, KERNEL_LOST_SAMPLES, record, sizeof *record)
                       : send(control, KERNEL_LOST_SCHEDULING, record, sizeof *record);
    if (sent)
        count_loss(control, KERNEL_LOST_STACKS);
}

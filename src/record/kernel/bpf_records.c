#include "record/kernel/bpf_records.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/system_calls.h"
#include "arch/windows.h"
#include "builder/futex.h"
#include "builder/schedule.h"
#include "record/crash.h"
#include "record/file_io/file_io.h"
#include "record/frames/series.h"
#include "record/usdt/hits.h"
#include "store/streams/system_calls.h"
#include "symbols/binary/address_space.h"

Thread *bpf_records_thread(const BpfRecords *records, uint32_t serial)
{
    return serial ? g_hash_table_lookup(records->threads, GUINT_TO_POINTER(serial)) : NULL;
}

/* Tells the kernel how much of this stack to copy from now on. */
static void learn_top(BpfRecords *records, pid_t pid, const struct KernelStack *copy,
                      const StoredStack *stored)
{
    uint64_t key = kernel_top_key(pid, copy->registers.sp);
    struct KernelTop *top = &records->control->tops[kernel_top_index(key)];
    uint64_t address =
        stored->complete ? stored->top : copy->registers.sp + SAMPLE_STACK_LIMIT_BYTES;
    if (stored->complete ? top->key != key || top->address != address : stored->ran_out)
        *top = (struct KernelTop){key, address};
}

/* Script frames wait for the record that follows them on their core. */
static void keep_scripts(BpfRecords *records, const struct KernelRecord *record, size_t size_bytes)
{
    g_hash_table_insert(records->scripts, GUINT_TO_POINTER(record->cpu),
                        g_bytes_new(record, size_bytes));
}

static ScriptCopy scripts_of(BpfRecords *records, const struct KernelRecord *record)
{
    GBytes *kept = g_hash_table_lookup(records->scripts, GUINT_TO_POINTER(record->cpu));
    size_t size_bytes;
    const struct KernelRecord *head = kept ? g_bytes_get_data(kept, &size_bytes) : NULL;
    if (!head || head->time_ns != record->time_ns || head->task != record->task)
        return (ScriptCopy){0};
    return (ScriptCopy){(const uint8_t *)(head + 1), size_bytes - sizeof *head, head->detail};
}

/* The snapshot points into `copy` and `registers`. */
static StackSnapshot snapshot_of(const struct KernelStack *copy, uint64_t *registers)
{
    const uint8_t *memory = (const uint8_t *)(copy + 1) + copy->kernel_bytes;
    registers_in_dwarf_order(&copy->registers, registers);
    return (StackSnapshot){
        .registers = copy->memory_bytes ? registers : NULL,
        .memory = {copy->registers.sp - RED_ZONE_BYTES, memory, copy->memory_bytes},
        .interrupted = {copy->interrupted_address, memory + copy->memory_bytes,
                        copy->interrupted_bytes},
        .go = copy->go,
        .is_32_bit = RUNS_32_BIT_CODE(&copy->registers),
        .kernel_addresses = (const uint64_t *)(copy + 1),
        .kernel_address_count = copy->kernel_bytes / sizeof(uint64_t),
        .time_ns = copy->record.time_ns};
}

int64_t bpf_records_store_stack(BpfRecords *records, const Thread *thread,
                                const struct KernelRecord *record, size_t size_bytes)
{
    if (size_bytes < sizeof(struct KernelStack) ||
        !registry_wants_stacks(records->builder->registry, thread->process))
        return 0;
    const struct KernelStack *copy = (const void *)record;
    if (!copy->memory_bytes && !copy->kernel_bytes)
        return 0;

    uint64_t registers[REGISTER_COUNT];
    StackSnapshot snapshot = snapshot_of(copy, registers);
    snapshot.scripts = scripts_of(records, record);
    if (snapshot.is_32_bit && records->file_io && !records->has_met_32_bit) {
        records->has_met_32_bit = true;
        builder_warn(records->builder,
                     "The file I/O of 32-bit code is not recorded; use a 64-bit build.");
    }
    StoredStack stored = process_code_store_stack(thread->process->code, &snapshot);
    if (copy->memory_bytes && !copy->interrupted_bytes && !copy->go.system_sp)
        learn_top(records, thread->process->row.pid, copy, &stored);
    if (stored.ran_out || stored.lacks_scripts)
        tally_loss(&records->cut_stacks, record->time_ns);
    return stored.id;
}

static Thread *add_thread(BpfRecords *records, const struct KernelTask *task)
{
    Registry *registry = records->builder->registry;
    int64_t born_ns = task->record.type == KERNEL_TASK_BORN ? task->record.time_ns : 0;
    Process *process = registry_live_process(registry, task->pid);
    if (!process || process->birth != task->process_birth_ns) {
        ProcStat first;
        bool is_first = task->tid == task->pid;
        bool ask_proc = !is_first && procfs_stat(task->pid, task->pid, &first);
        ProcessFacts facts = {.pid = task->pid,
                              .parent_pid = task->parent_pid,
                              .born_ns = is_first ? born_ns : 0,
                              .name = ask_proc ? first.name : task->name,
                              .in_tree = task->in_tree};
        process = registry_add_process(registry, &facts);
        process->birth = task->process_birth_ns;
    }
    Thread *thread = registry_add_thread(registry, process, task->tid, task->own_tid, born_ns);
    g_hash_table_insert(records->threads, GUINT_TO_POINTER(task->record.task),
                        g_rc_box_acquire(thread));
    return thread;
}

static Thread *handle_task(BpfRecords *records, const struct KernelTask *task)
{
    Builder *builder = records->builder;
    const struct KernelRecord *record = &task->record;
    Thread *thread = bpf_records_thread(records, record->task);
    if (!thread)
        thread = add_thread(records, task);
    if (thread->row.end_ns)
        return thread;

    if (record->type == KERNEL_TASK_EXEC)
        registry_exec(builder->registry, thread, task->own_tid, task->name, record->time_ns);
    else if (record->type != KERNEL_TASK_SEEN || !thread->row.name)
        registry_rename_thread(builder->registry, thread, task->name);
    if (record->type == KERNEL_TASK_EXEC && records->session->usdt)
        usdt_hits_note_exec(records->session->usdt, thread, (int64_t)record->time_ns);
    registry_set_policy(builder->registry, thread, task->priority, (const uint64_t *)task->affinity,
                        KERNEL_AFFINITY_WORDS);

    bool born = record->type == KERNEL_TASK_BORN;
    if (!thread->schedule.known && (born || record->type == KERNEL_TASK_EXEC))
        schedule_enter(builder, thread,
                       &(ThreadStateRow){.span.start_ns = record->time_ns,
                                         .state = born ? THREAD_READY : THREAD_RUNNING,
                                         .cpu = born ? -1 : record->cpu});
    return thread;
}

/* The state of a task that is not on a core. */
static ThreadStateRow state_off_core(const struct KernelRecord *record)
{
    ThreadStateRow state = {
        .span.start_ns = record->time_ns, .state = THREAD_READY, .cpu = record->cpu};
    if (record->detail & KERNEL_WAITING) {
        state.state = THREAD_WAITING;
        state.system_call = system_call_id(record->system_call);
        state.lock_kind = state.system_call == SYSTEM_CALL_futex ? LOCK_FUTEX : LOCK_NONE;
        state.wait_flags = (record->detail & KERNEL_UNINTERRUPTIBLE ? WAIT_UNINTERRUPTIBLE : 0) |
                           (record->detail & KERNEL_FOR_DISK ? WAIT_FOR_DISK : 0) |
                           (record->detail & KERNEL_STOPPED ? WAIT_STOPPED : 0);
    }
    return state;
}

/* The first record of a thread that was there before tells what it had been doing since the start.
 */
static void assume_since_start(Builder *builder, Thread *thread, ThreadState state, int cpu)
{
    if (!thread->schedule.known && thread->schedule.switch_count == 0)
        schedule_enter(
            builder, thread,
            &(ThreadStateRow){.span.start_ns = MAX(builder->start_ns, thread->row.start_ns),
                              .state = state,
                              .cpu = cpu});
}

static void count_switch(Builder *builder, Thread *thread, uint32_t count, ThreadState before,
                         int cpu)
{
    if (count != thread->schedule.switch_count + 1)
        schedule_forget(thread);
    else
        assume_since_start(builder, thread, before, cpu);
    thread->schedule.switch_count = count;
    if (before == THREAD_RUNNING)
        thread->schedule.open.cpu = cpu;
}

static void identify_futex(Builder *builder, Thread *thread, const struct KernelRecord *record,
                           ThreadStateRow *wait)
{
    uint64_t registers[REGISTER_COUNT];
    StackSnapshot snapshot = {0};
    if (wait->stack_id)
        snapshot = snapshot_of((const void *)record, registers);
    futexes_identify(builder->futexes, thread, &((const struct KernelFutexSwitch *)record)->futex,
                     &snapshot, wait);
}

static void handle_switch(BpfRecords *records, const struct KernelRecord *record, size_t size_bytes)
{
    Builder *builder = records->builder;
    Thread *out = bpf_records_thread(records, record->task);
    if (out && records->file_io)
        file_io_note_switch(records->file_io, record);
    if (out)
        count_switch(builder, out, record->task_switches, THREAD_RUNNING, record->cpu);
    if (out && record->detail & KERNEL_DEAD) {
        registry_end_thread(builder->registry, out, record->time_ns);
        g_hash_table_remove(records->threads, GUINT_TO_POINTER(record->task));
    } else if (out) {
        ThreadStateRow state = state_off_core(record);
        state.stack_id = bpf_records_store_stack(records, out, record, size_bytes);
        if (state.lock_kind && record->system_call == SYS_futex &&
            size_bytes >= sizeof(struct KernelFutexSwitch))
            identify_futex(builder, out, record, &state);
        schedule_enter(builder, out, &state);
    }

    Thread *in = bpf_records_thread(records, record->other);
    if (!in)
        return;
    count_switch(builder, in, record->other_switches, THREAD_READY, -1);
    schedule_enter(builder, in,
                   &(ThreadStateRow){.span.start_ns = record->time_ns,
                                     .state = THREAD_RUNNING,
                                     .cpu = record->cpu});
}

static void handle_late_arrival(BpfRecords *records, const struct KernelLateArrival *arrival)
{
    Builder *builder = records->builder;
    const struct KernelRecord *record = &arrival->record;
    Thread *thread = bpf_records_thread(records, record->task);
    if (!thread)
        return;
    count_switch(builder, thread, record->task_switches, THREAD_READY, -1);
    const ThreadStateRow *open = &thread->schedule.open;
    int64_t time_ns = record->time_ns - arrival->ran_ns;
    if (thread->schedule.known && open->state == THREAD_WAITING)
        schedule_wake(builder, thread,
                      &(ThreadStateRow){.span.start_ns = time_ns - arrival->ready_ns});
    else if (thread->schedule.known && arrival->ready_ns)
        time_ns = MIN(time_ns, open->span.start_ns + (int64_t)arrival->ready_ns);
    schedule_enter(
        builder, thread,
        &(ThreadStateRow){.span.start_ns = time_ns, .state = THREAD_RUNNING, .cpu = record->cpu});
}

static void handle_wake(BpfRecords *records, const struct KernelRecord *record, size_t size_bytes)
{
    static const WakerKind kinds[] = {[KERNEL_BY_THREAD] = WAKER_THREAD,
                                      [KERNEL_BY_INTERRUPT] = WAKER_INTERRUPT,
                                      [KERNEL_BY_TIMER] = WAKER_TIMER};
    Thread *thread = bpf_records_thread(records, record->task);
    const Thread *waker = bpf_records_thread(records, record->other);
    if (!thread)
        return;
    assume_since_start(records->builder, thread, THREAD_WAITING, -1);
    ThreadStateRow wake = {
        .span.start_ns = record->time_ns,
        .waker_kind = kinds[record->detail],
        .waker_thread_id = waker ? waker->row.id : 0,
        .waker_stack_id = waker ? bpf_records_store_stack(records, waker, record, size_bytes) : 0};
    schedule_wake(records->builder, thread, &wake);
}

static void handle_sample(BpfRecords *records, const struct KernelRecord *record, size_t size_bytes)
{
    Thread *thread = bpf_records_thread(records, record->task);
    if (!thread)
        return;
    if (thread->schedule.known && thread->schedule.open.cpu < 0)
        thread->schedule.open.cpu = record->cpu;
    schedule_sample(records->builder, thread, record->time_ns, record->cpu,
                    bpf_records_store_stack(records, thread, record, size_bytes));
}

static void handle_signal(BpfRecords *records, const struct KernelRecord *record, size_t size_bytes)
{
    const Thread *thread = bpf_records_thread(records, record->task);
    if (thread)
        crash_note_signal(records->builder, thread, record->detail,
                          record->type == KERNEL_FATAL_SIGNAL,
                          bpf_records_store_stack(records, thread, record, size_bytes));
}

static void handle_present(BpfRecords *records, const struct KernelPresent *present)
{
    Thread *thread = bpf_records_thread(records, present->record.task);
    if (thread)
        frames_present(records->frames, thread, present->record.time_ns, present->key);
}

static void handle_usdt(BpfRecords *records, const struct KernelRecord *record, size_t size_bytes)
{
    Thread *thread = bpf_records_thread(records, record->task);
    if (thread && records->session->usdt)
        usdt_hits_take(records->session->usdt, thread, record, size_bytes);
}

void bpf_records_handle(void *records, const struct KernelRecord *record, size_t size_bytes)
{
    if (record->type == KERNEL_SWITCH)
        handle_switch(records, record, size_bytes);
    else if (record->type == KERNEL_WAKE)
        handle_wake(records, record, size_bytes);
    else if (record->type == KERNEL_SAMPLE)
        handle_sample(records, record, size_bytes);
    else if (record->type == KERNEL_SCRIPTS)
        keep_scripts(records, record, size_bytes);
    else if (record->type == KERNEL_PRESENT)
        handle_present(records, (const void *)record);
    else if (record->type == KERNEL_USDT_TEXT || record->type == KERNEL_USDT_HIT)
        handle_usdt(records, record, size_bytes);
    else if (record->type == KERNEL_LATE_ARRIVAL)
        handle_late_arrival(records, (const void *)record);
    else if (record->type == KERNEL_FATAL_SIGNAL || record->type == KERNEL_KILLED)
        handle_signal(records, record, size_bytes);
    else if (record->type >= KERNEL_IO_PATH)
        file_io_handle(((BpfRecords *)records)->file_io, record, size_bytes);
    else
        handle_task(records, (const void *)record);
}

/* A thread that is off its core holds still, so its stack can be read without stopping it. */
static void read_resting_stack(Builder *builder, Thread *thread, const struct KernelRegisters *from,
                               int given_fd, ThreadStateRow *state)
{
    const Process *process = thread->process;
    g_autofree char *path = g_strdup_printf("/proc/%ld/mem", process->row.pid);
    g_autofree uint8_t *bytes = g_malloc(SAMPLE_STACK_LIMIT_BYTES);
    int fd = given_fd >= 0 ? dup(given_fd) : open(path, O_RDONLY | O_CLOEXEC);
    uint64_t address = from->sp - RED_ZONE_BYTES;
    ssize_t size_bytes = pread(fd, bytes, SAMPLE_STACK_LIMIT_BYTES, address);
    struct FutexCall futex = {
        from->CALL_ARGUMENT1, from->CALL_ARGUMENT2, from->CALL_ARGUMENT3, {0}};
    bool has_futex = state->lock_kind &&
                     pread(fd, futex.words, sizeof futex.words, futex.address & ~UINT64_C(7)) > 0;
    MemoryCopy windows = {0};
    g_autofree uint8_t *windows_bytes = NULL;
    if (size_bytes > 0 && process_code_space(process->code)->wine &&
        (windows.address = wine_find_windows_stack(bytes, size_bytes, address))) {
        windows.bytes = windows_bytes = g_malloc(SAMPLE_STACK_LIMIT_BYTES);
        ssize_t read_bytes = pread(fd, windows_bytes, SAMPLE_STACK_LIMIT_BYTES, windows.address);
        windows.size_bytes = MAX(read_bytes, 0);
    }
    close(fd);
    if (fd < 0 && process->row.is_title)
        builder_warn(builder,
                     "Threads that were already waiting have no stack for that wait, since "
                     "the title's memory is closed to this user; run with sudo.");
    if (size_bytes <= 0)
        return;

    uint64_t registers[REGISTER_COUNT];
    registers_in_dwarf_order(from, registers);
    StackSnapshot snapshot = {.registers = registers,
                              .memory = {address, bytes, size_bytes},
                              .interrupted = windows,
                              .is_32_bit = RUNS_32_BIT_CODE(from),
                              .time_ns = builder->start_ns};
    state->stack_id = process_code_store_stack(process->code, &snapshot).id;
    if (has_futex)
        futexes_identify(builder->futexes, thread, &futex, &snapshot, state);
}

void bpf_records_read_snapshot(BpfRecords *records, int snapshot_fd, int title_memory_fd)
{
    Builder *builder = records->builder;
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct KernelSnapshot));
    FILE *snapshots = fdopen(dup(snapshot_fd), "r");
    for (struct KernelSnapshot taken;
         snapshots && fread(&taken, sizeof taken, 1, snapshots) == 1;) {
        handle_task(records, &taken.task);
        g_array_append_val(all, taken);
    }
    /* Only now is every thread known that a lock may name as its holder. */
    for (guint i = 0; i < all->len; i++) {
        struct KernelSnapshot taken = g_array_index(all, struct KernelSnapshot, i);
        const struct KernelRecord *record = &taken.task.record;
        Thread *thread = bpf_records_thread(records, record->task);
        if (record->task_switches > 0)
            continue;

        ThreadStateRow state = state_off_core(record);
        state.span.start_ns = builder->start_ns;
        state.cpu = -1;
        if (record->detail & KERNEL_ON_CORE)
            state.state = THREAD_RUNNING;
        else if (taken.registers.sp && records->options->switch_stacks &&
                 registry_wants_stacks(builder->registry, thread->process))
            read_resting_stack(
                builder, thread, &taken.registers,
                thread->process->row.pid == records->options->pid ? title_memory_fd : -1, &state);
        schedule_enter(builder, thread, &state);
    }
    if (snapshots)
        fclose(snapshots);
}

#include "record/kernel/perf_records.h"

#include "builder/schedule.h"
#include "record/crash.h"

typedef struct PerfBirth {
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t tid;
    uint32_t parent_tid;
} PerfBirth;

typedef struct PerfName {
    uint32_t pid;
    uint32_t tid;
    char name[];
} PerfName;

static void enter(Builder *builder, Thread *thread, const PerfOrigin *origin, ThreadState state)
{
    ThreadStateRow row = {.span.start_ns = origin->time_ns, .state = state, .cpu = origin->cpu};
    schedule_enter(builder, thread, &row);
}

static void handle_birth(PerfRecords *records, const PerfOrigin *origin, const PerfBirth *birth)
{
    Registry *registry = records->builder->registry;
    const Thread *maker = registry_live_thread(registry, birth->parent_tid);
    Thread *known = registry_live_thread(registry, birth->tid);
    if (!maker || (known && !known->row.start_ns && !known->process->polled))
        return; /* it was born during the attach, and has been listed */

    Process *process = maker->process;
    if (birth->pid != birth->parent_pid)
        process = registry_add_process(registry, &(ProcessFacts){.pid = birth->pid,
                                                                 .parent_pid = birth->parent_pid,
                                                                 .born_ns = origin->time_ns,
                                                                 .name = "",
                                                                 .in_tree = true});
    /* This level is not told a thread's number in a nested namespace; claims look it up. */
    Thread *thread =
        registry_add_thread(registry, process, birth->tid, birth->tid, origin->time_ns);
    registry_rename_thread(registry, thread, maker->row.name);
    thread->row.priority = maker->row.priority;
    thread->row.affinity = g_strdup(maker->row.affinity);
    enter(records->builder, thread, origin, THREAD_READY);
}

static void handle_name(Builder *builder, const struct perf_event_header *header,
                        const PerfOrigin *origin, const PerfName *name)
{
    Registry *registry = builder->registry;
    Thread *thread = registry_live_thread(registry, name->tid);
    if (!(header->misc & PERF_RECORD_MISC_COMM_EXEC)) {
        if (thread)
            registry_rename_thread(registry, thread, name->name);
        return;
    }

    /* If the first thread has exited, the one that survives the exec has taken its number. */
    Process *process = registry_live_process(registry, name->pid);
    GHashTableIter siblings;
    if (!thread && process)
        g_hash_table_iter_init(&siblings, process->threads);
    for (void *sibling; !thread && process && g_hash_table_iter_next(&siblings, NULL, &sibling);)
        thread = ((Thread *)sibling)->row.end_ns ? NULL : sibling;
    if (!thread)
        return;
    registry_exec(registry, thread, name->tid, name->name, origin->time_ns);
    if (!thread->schedule.known)
        enter(builder, thread, origin, THREAD_RUNNING);
}

static void handle_switch(Builder *builder, Thread *thread, const struct perf_event_header *header,
                          const PerfOrigin *origin)
{
    bool leaves = header->misc & PERF_RECORD_MISC_SWITCH_OUT;
    bool preempted = header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    ThreadSchedule *schedule = &thread->schedule;
    bool first = schedule->switch_count++ == 0;
    if (schedule->known && (schedule->open.state == THREAD_RUNNING) != leaves) {
        /* What /proc said at the start was out of date; later on, a record was lost. */
        if (first)
            schedule->open.state = leaves ? THREAD_RUNNING : THREAD_READY;
        else
            schedule_forget(thread);
    }
    if (leaves)
        schedule->open.cpu = origin->cpu;
    enter(builder, thread, origin,
          !leaves     ? THREAD_RUNNING
          : preempted ? THREAD_READY
                      : THREAD_WAITING);
}

/* The fields follow each other in the order of PERF_STACK_SAMPLE. */
static int64_t store_stack(PerfRecords *records, const Thread *thread, const PerfOrigin *origin,
                           const uint64_t *field)
{
    StackSnapshot snapshot = {.time_ns = origin->time_ns};
    uint64_t chain_length = *field++;
    uint64_t user_start = 0;
    while (user_start < chain_length && field[user_start] != (uint64_t)PERF_CONTEXT_USER)
        user_start++;
    if (user_start > 1 && *field == (uint64_t)PERF_CONTEXT_KERNEL) {
        snapshot.kernel_addresses = field + 1;
        snapshot.kernel_address_count = user_start - 1;
    }
    const uint64_t *user_chain = field + user_start + 1;
    field += chain_length;

    uint64_t registers[REGISTER_COUNT];
    uint64_t abi = *field++;
    if (abi != PERF_SAMPLE_REGS_ABI_NONE) {
        perf_registers_in_dwarf_order(field, registers);
        snapshot.is_32_bit = abi == PERF_SAMPLE_REGS_ABI_32;
        field += REGISTER_COUNT;
        uint64_t room_bytes = *field++;
        uint64_t copied_bytes = room_bytes ? field[room_bytes / sizeof *field] : 0;
        snapshot.memory =
            (MemoryCopy){registers[REGISTER_STACK], (const uint8_t *)field, copied_bytes};
        /* In the kernel with no stack to copy, it is exiting or in the middle of an exec. */
        snapshot.registers = copied_bytes || !snapshot.kernel_address_count ? registers : NULL;
    }
    if (snapshot.registers && user_start < chain_length) {
        snapshot.user_addresses = user_chain;
        snapshot.user_address_count = chain_length - user_start - 1;
    }
    if (!snapshot.registers && !snapshot.kernel_address_count)
        return 0;
    StoredStack stored = process_code_store_stack(thread->process->code, &snapshot);
    if (snapshot.registers)
        crash_note_sample(records->builder, thread, origin->time_ns, stored.id);
    if (stored.ran_out)
        tally_loss(&records->cut_stacks, origin->time_ns);
    return stored.id;
}

void perf_records_handle(void *context, const struct perf_event_header *header,
                         const PerfOrigin *origin, const void *body)
{
    PerfRecords *records = context;
    Builder *builder = records->builder;
    Thread *thread = registry_live_thread(builder->registry, origin->tid);
    switch (header->type) {
    case PERF_RECORD_SAMPLE:
        if (thread)
            schedule_sample(builder, thread, origin->time_ns, origin->cpu,
                            registry_wants_stacks(builder->registry, thread->process)
                                ? store_stack(records, thread, origin, body)
                                : 0);
        break;
    case PERF_RECORD_SWITCH:
        if (thread)
            handle_switch(builder, thread, header, origin);
        break;
    case PERF_RECORD_FORK:
        handle_birth(records, origin, body);
        break;
    case PERF_RECORD_EXIT:
        if (thread)
            registry_end_thread(builder->registry, thread, origin->time_ns);
        break;
    case PERF_RECORD_COMM:
        handle_name(builder, header, origin, body);
        perf_follow_code(builder, header, origin, body);
        break;
    default:
        perf_follow_code(builder, header, origin, body);
    }
}

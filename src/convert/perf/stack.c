#include "convert/perf/stack.h"

#include "arch/kernel.h"

#define CHAIN_LIMIT 1024

typedef struct Chain {
    uint64_t addresses[CHAIN_LIMIT];
    size_t count;
} Chain;

/* A call chain is a series of parts, each of which starts with the name of its context. */
static void split_chain(const PerfRecord *sample, Chain *kernel, Chain *user)
{
    kernel->count = user->count = 0;
    Chain *part = NULL;
    for (PerfBytes words = sample->call_chain; words.size_bytes > 0;) {
        uint64_t word = perf_take_number(&words, sizeof word);
        if (word >= PERF_CONTEXT_MAX)
            part = word == PERF_CONTEXT_KERNEL ? kernel : word == PERF_CONTEXT_USER ? user : NULL;
        else if (part && part->count < CHAIN_LIMIT)
            part->addresses[part->count++] = word;
    }
    uint16_t mode = sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    part = mode == PERF_RECORD_MISC_KERNEL ? kernel : mode == PERF_RECORD_MISC_USER ? user : NULL;
    if (part && part->count == 0 && sample->address)
        part->addresses[part->count++] = sample->address;
}

/* perf takes more registers than the unwinder needs, in the order of their bits. */
static bool take_registers(const PerfRecord *sample, uint64_t *registers)
{
    uint64_t mask = sample->event->sample_regs_user, wanted[REGISTER_COUNT], *next = wanted;
    if (sample->register_abi == PERF_SAMPLE_REGS_ABI_NONE ||
        (mask & PERF_REGISTER_MASK) != PERF_REGISTER_MASK)
        return false;
    for (PerfBytes words = sample->registers; mask; mask &= mask - 1) {
        uint64_t value = perf_take_number(&words, sizeof value);
        if (mask & -mask & PERF_REGISTER_MASK)
            *next++ = value;
    }
    perf_registers_in_dwarf_order(wanted, registers);
    return true;
}

int64_t perf_store_stack(const Process *process, const PerfRecord *sample, bool may_unwind,
                         LossRow *cut_stacks)
{
    Chain kernel, user;
    split_chain(sample, &kernel, &user);
    StackSnapshot snapshot = {.kernel_addresses = kernel.addresses,
                              .kernel_address_count = kernel.count,
                              .user_addresses = user.addresses,
                              .user_address_count = user.count,
                              .time_ns = sample->time_ns};
    uint64_t registers[REGISTER_COUNT];
    if (may_unwind && sample->stack.size_bytes > 0 && take_registers(sample, registers)) {
        snapshot.registers = registers;
        snapshot.is_32_bit = sample->register_abi == PERF_SAMPLE_REGS_ABI_32;
        snapshot.memory =
            (MemoryCopy){registers[REGISTER_STACK], sample->stack.start, sample->stack.size_bytes};
    }
    StoredStack stored =
        process_code_store_stack(process->code ? process->code : process->last_code, &snapshot);
    if (stored.ran_out)
        tally_loss(cut_stacks, sample->time_ns);
    return stored.id;
}

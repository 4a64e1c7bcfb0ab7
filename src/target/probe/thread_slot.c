/* Gives each thread a thread slot in the capture's memory. */
#include "target/probe/steps.h"

/* Of the loader. glibc has had the last two since 2.35. */
extern void *__libc_stack_end;
extern const ptrdiff_t __rseq_offset __attribute__((weak));
extern const unsigned __rseq_size __attribute__((weak));
#define RSEQ_CPU_OFFSET 4

/* In glibc's struct pthread, which is longer than the stretch that is searched. */
#define CONTROL_BLOCK_TID_OFFSET 0x2d0
#define SEARCH_START_OFFSET 0x510
#define SEARCH_END_OFFSET 0x800
#define LARGEST_STACK_BYTES (UINT64_C(1) << 40)
#define CONTROL_BLOCK_REACH_BYTES 0x10000

/* Growing a pool needs the recorder's answer, and thousands of busy threads leave the recorder no
 * core. So address space is set aside for each thread as it joins: for a ring's first three sizes
 * or 64 histograms, and for 256 paths. */
#define WORD_BYTES_PER_THREAD (96 << 10)
#define NODE_BYTES_PER_THREAD (16 << 10)

__thread ProbeThread probe_thread
    __attribute__((tls_model("initial-exec"))) = {.capture_number = UINT64_MAX};
Live probe_live;

FAST_CODE uint64_t clock_ticks(void)
{
    if (probe_live.memory->uses_tsc)
        return counter_ticks();
    struct timespec now = {0};
    if (probe_live.read_clock)
        probe_live.read_clock(CLOCK_MONOTONIC, &now);
    else
        SYSTEM_CALL(clock_gettime, CLOCK_MONOTONIC, (long)&now);
    return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

bool capture_is_on(void)
{
    return LOAD(probe_live.capture_number) && LOAD(probe_live.memory->form) &&
           !recorder_has_died(probe_live.memory);
}

/* Returns NULL if all are taken. */
static ProbeThreadSlot *take_thread_slot(ProbeMemory *memory, uint32_t tid)
{
    for (uint32_t index = PROBE_FIRST_THREAD_SLOT; index < PROBE_THREAD_SLOT_LIMIT; index++) {
        uint32_t none = 0;
        if (LOAD(memory->thread_slot_tids[index]) ||
            !__atomic_compare_exchange_n(&memory->thread_slot_tids[index], &none, tid, false,
                                         __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
            continue;
        uint32_t last = LOAD(memory->last_thread_slot);
        while (last < index &&
               !__atomic_compare_exchange_n(&memory->last_thread_slot, &last, index, true,
                                            __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
            continue;
        return &memory->thread_slots[index];
    }
    return NULL;
}

/* glibc puts the control block of any thread but the main one at the top of its stack, and notes in
 * it the stack's start and then its size, at an offset that differs between versions. */
static bool find_thread_stack(const uint64_t *control_block, Stack *stack)
{
    uint64_t top = (uint64_t)control_block;
    for (int word = SEARCH_START_OFFSET / 8; word < SEARCH_END_OFFSET / 8; word++) {
        uint64_t start = control_block[word];
        uint64_t end = start + control_block[word + 1];
        if (start >= PAGE_BYTES && start < top && top - start < LARGEST_STACK_BYTES &&
            end - top - 1 < CONTROL_BLOCK_REACH_BYTES) {
            *stack = (Stack){start, top - start};
            return true;
        }
    }
    return false;
}

/* Returns the thread's id. The main thread's control block has an old one after a bare clone. */
static uint32_t study_thread(void)
{
    static const uint32_t unknown_cpu = PROBE_UNKNOWN_CPU;
    ProbeThread *thread = &probe_thread;
    char *control_block = __builtin_thread_pointer();
    bool has_rseq = &__rseq_size && __rseq_size > 0;
    thread->cpu_address =
        has_rseq ? (uint32_t *)(control_block + __rseq_offset + RSEQ_CPU_OFFSET) : &unknown_cpu;
    if (find_thread_stack((uint64_t *)control_block, &thread->own_stack))
        return *(uint32_t *)(control_block + CONTROL_BLOCK_TID_OFFSET);
    uint64_t size_bytes = probe_live.main_stack_bytes;
    thread->own_stack = (Stack){(uint64_t)__libc_stack_end - size_bytes, size_bytes};
    return probe_live.pid;
}

/* A thread that is not recorded gets the first thread slot, which admits to no fast path. */
static void set_thread_slot(ProbeThreadSlot *thread_slot, ProbeLoss absence,
                            uint64_t capture_number)
{
    probe_thread.absence = absence;
    STORE(probe_thread.thread_slot, absence ? probe_live.memory->thread_slots : thread_slot);
    STORE(probe_thread.capture_number, capture_number);
}

void thread_slot_give_up(ProbeLoss absence)
{
    set_thread_slot(NULL, absence, LOAD(probe_live.capture_number));
}

/* Does what is slow, and leaves the thread's own state alone: a signal handler may join meanwhile.
 */
static ProbeLoss furnish(ProbeThreadSlot *thread_slot)
{
    ProbeMemory *memory = probe_live.memory;
    ProbeForm form = LOAD(memory->form);
    /* From here on the recorder answers the thread's requests. */
    STORE(thread_slot->joined_ticks, clock_ticks());
    uint64_t thread_count = thread_slot - memory->thread_slots;
    pool_reserve(thread_slot, PROBE_WORDS, thread_count * WORD_BYTES_PER_THREAD);
    if (form == PROBE_TREE)
        pool_reserve(thread_slot, PROBE_NODES, thread_count * NODE_BYTES_PER_THREAD);
    thread_slot->cpu = PROBE_UNKNOWN_CPU;
    thread_slot->root = form == PROBE_TREE ? tree_add_root(thread_slot) : 0;
    if (!room_take(thread_slot, form))
        return PROBE_LOSS_MEMORY;
    counters_open(thread_slot);
    thread_slot->fast_form =
        memory->uses_tsc && !memory->counter_count ? LOAD(memory->form) : PROBE_OFF;
    return PROBE_LOSS_NONE;
}

void thread_slot_take_up(ProbeThreadSlot *thread_slot)
{
    uint64_t capture_number = LOAD(probe_live.capture_number);
    study_thread();
    ProbeLoss absence = furnish(thread_slot);
    section_begin(&probe_thread.moving_frame);
    if (!thread_has_joined()) {
        room_use(thread_slot);
        set_thread_slot(thread_slot, absence, capture_number);
    }
    section_end(&probe_thread.moving_frame);
}

static void join(void)
{
    ProbeThreadSlot *thread_slot =
        probe_live.lacks_clock ? NULL : take_thread_slot(probe_live.memory, study_thread());
    if (thread_slot)
        thread_slot_take_up(thread_slot);
    else if (!thread_has_joined())
        thread_slot_give_up(probe_live.lacks_clock ? PROBE_LOSS_CLOCK : PROBE_LOSS_THREAD_SLOT);
}

/* A child of vfork has its parent's memory, and must not open counters in the parent's place. */
static void join_with_counters(void)
{
    if (SYSTEM_CALL(getpid, 0) != probe_live.pid)
        return;
    uint64_t mask = signals_block();
    if (!__atomic_exchange_n(&probe_live.is_measured, true, __ATOMIC_RELAXED))
        cost_measure(probe_live.memory);
    if (!thread_has_joined())
        join();
    signals_restore(mask);
}

FAST_CODE ProbeThreadSlot *thread_slot_find(void)
{
    if (!capture_is_on() || section_is_interrupted(&probe_thread.moving_frame))
        return NULL;
    if (!thread_has_joined() && probe_live.memory->counter_count && system_calls_begin()) {
        join_with_counters();
        system_calls_end();
    } else if (!thread_has_joined()) {
        join();
    }
    return thread_has_joined() && !probe_thread.absence ? probe_thread.thread_slot : NULL;
}

void thread_slot_count_loss(ProbeThreadSlot *thread_slot, ProbeLoss loss)
{
    if (!thread_slot && probe_thread.moving_frame)
        loss = PROBE_LOSS_SIGNAL;
    else if (!thread_slot)
        loss = thread_has_joined() ? probe_thread.absence : PROBE_LOSS_NONE;
    if (loss == PROBE_LOSS_RING)
        ADD_TO(thread_slot->lost_count, 1);
    else if (loss)
        __atomic_fetch_add(&probe_live.memory->lost_counts[loss], 1, __ATOMIC_RELAXED);
}

/* Gives each thread a seat in the capture's memory, and waits for the recorder. */
#include <sys/mman.h>
#include <time.h>

#include "probe/steps.h"

/* A recorder that makes no room for ten seconds or so is taken to be stopped. */
#define NAP_NS 200000
#define PATIENCE_NAPS 40000

/* Of the loader. glibc has had the last two since 2.35. */
extern void *__libc_stack_end;
extern const ptrdiff_t __rseq_offset __attribute__((weak));
extern const unsigned __rseq_size __attribute__((weak));
#define RSEQ_CPU_OFFSET 4

__thread ProbeThread probe_thread __attribute__((tls_model("initial-exec")));
Live probe_live;

uint64_t clock_ticks(void)
{
    if (probe_live.memory->uses_tsc)
        return tsc_ticks();
    struct timespec now = {0};
    SYSTEM_CALL(clock_gettime, CLOCK_MONOTONIC, (long)&now);
    return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

void capture_drop(ProbeMemory *memory)
{
    STORE(memory->form, PROBE_OFF);
    SYSTEM_CALL(madvise, (long)memory, sizeof *memory, MADV_REMOVE);
}

bool capture_is_on(void)
{
    if (!LOAD(probe_live.size_bytes))
        return false;
    ProbeMemory *memory = probe_live.memory;
    if (LOAD(memory->form) && recorder_has_died(memory))
        capture_drop(memory);
    return LOAD(memory->form);
}

bool await_recorder(unsigned *round)
{
    ProbeMemory *memory = probe_live.memory;
    if (++*round > PATIENCE_NAPS)
        STORE(memory->waits, false);
    if (!capture_is_on() || !LOAD(memory->waits))
        return false;
    struct timespec nap = {.tv_nsec = NAP_NS};
    SYSTEM_CALL(nanosleep, (long)&nap);
    return true;
}

/* Returns 0 if all are taken. */
static uint32_t take_seat(ProbeMemory *memory, uint32_t tid)
{
    for (uint32_t index = PROBE_FIRST_SEAT; index < PROBE_SEAT_LIMIT; index++) {
        uint32_t none = 0;
        if (LOAD(memory->seat_tids[index]) ||
            !__atomic_compare_exchange_n(&memory->seat_tids[index], &none, tid, false,
                                         __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
            continue;
        uint32_t last = LOAD(memory->last_seat);
        while (last < index && !__atomic_compare_exchange_n(&memory->last_seat, &last, index, true,
                                                            __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
            continue;
        return index;
    }
    return 0;
}

static bool has_dead_thread(const ProbeMemory *memory)
{
    for (uint32_t index = PROBE_FIRST_SEAT; index < PROBE_SEAT_LIMIT; index++) {
        if (SYSTEM_CALL(tgkill, probe_live.pid, LOAD(memory->seat_tids[index]), 0) != 0)
            return true;
    }
    return false;
}

static void study_thread(bool is_main)
{
    static const uint32_t unknown_cpu = PROBE_UNKNOWN_CPU;
    ProbeThread *thread = &probe_thread;
    char *control_block = __builtin_thread_pointer();
    bool has_rseq = &__rseq_size && __rseq_size > 0;
    thread->cpu_address =
        has_rseq ? (uint32_t *)(control_block + __rseq_offset + RSEQ_CPU_OFFSET) : &unknown_cpu;
    /* glibc puts any other thread's control block at the top of its stack. */
    thread->stack_top = (uint64_t)(is_main ? __libc_stack_end : control_block);
    thread->stack_floor = thread->stack_top & -(uint64_t)PAGE_BYTES;
}

void seat_take_up(ProbeSeat *seat)
{
    ProbeMemory *memory = probe_live.memory;
    study_thread(SYSTEM_CALL(gettid, 0) == probe_live.pid);
    counters_open(seat);
    seat->cpu = PROBE_UNKNOWN_CPU;
    seat->calls[0].slot = 1;
    seat->calls[0].node = memory->form == PROBE_TREE ? tree_add_root() : 0;
    seat->fast_form = memory->uses_tsc && !memory->counter_count ? memory->form : PROBE_OFF;
    STORE(seat->joined_ticks, clock_ticks());
    probe_thread.seat = seat;
}

/* A thread that finds no seat gets the first, on which nothing is recorded. */
static void join(ProbeMemory *memory)
{
    uint32_t tid = SYSTEM_CALL(gettid, 0);
    for (unsigned round = 0; !seat_is_live(probe_thread.seat);) {
        uint64_t mask = signals_block();
        /* Not at the start, when every system call of the thread stops for the recorder. */
        if (!__atomic_exchange_n(&probe_live.is_measured, true, __ATOMIC_RELAXED))
            cost_measure(memory);
        uint32_t index = seat_is_live(probe_thread.seat) ? 0 : take_seat(memory, tid);
        if (index)
            seat_take_up(&memory->seats[index]);
        signals_restore(mask);
        if (!seat_is_live(probe_thread.seat) &&
            !(has_dead_thread(memory) && await_recorder(&round)))
            probe_thread.seat = memory->seats;
    }
}

ProbeSeat *seat_find(void)
{
    if (!capture_is_on())
        return NULL;
    ProbeMemory *memory = probe_live.memory;
    /* A child of vfork has its parent's memory, and must not take a seat in its own name. */
    if (!seat_is_live(probe_thread.seat) && SYSTEM_CALL(getpid, 0) == probe_live.pid)
        join(memory);
    ProbeSeat *seat = probe_thread.seat;
    return seat_is_live(seat) && seat->joined_ticks ? seat : NULL;
}

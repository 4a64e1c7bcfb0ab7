/* Offers the thread that reaches a hook to the recorder, and answers PIXBeginCapture for it. */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>
#include <time.h>

#include "protocol/gate.h"
#include "protocol/probe.h"
#include "protocol/tracer.h"
#include "target/common/system.h"
#include "tickscope.h"

__attribute__((visibility("default"))) int tickscope_tracer_open(void);
__attribute__((visibility("default"))) void tickscope_tracer_close(void);
void tracer_on_hook(TracerFrame *frame);
void tracer_return(void);

/* The first page is replaced and never unmapped, since any thread may be looking at it. */
static TracerMemory *current;
static long parts_address;
static long owner_pid; /* a fork shares the memory, but is not the title */

typedef struct Part {
    long offset;
    long size_bytes;
    int access;
} Part;

#define FIRST_PAGE_BYTES offsetof(TracerMemory, slots)
#define LOG_BYTES (TRACER_LOG_BYTES + TRACER_LOG_SLACK_BYTES)
#define PART_COUNT 4

static const Part parts[PART_COUNT] = {
    {FIRST_PAGE_BYTES, sizeof(TracerMemory) - FIRST_PAGE_BYTES, PROT_READ | PROT_WRITE},
    {TRACER_LOG_OFFSET(0), LOG_BYTES, PROT_READ | PROT_WRITE},
    {TRACER_LOG_OFFSET(1), LOG_BYTES, PROT_READ | PROT_WRITE},
    {TRACER_CODE_OFFSET, TRACER_MEMORY_BYTES - TRACER_CODE_OFFSET, PROT_READ | PROT_EXEC}};

/* Returns the address that their offsets count from, or minus an errno. */
static long map_parts(long fd)
{
    long room_bytes = TRACER_MEMORY_BYTES + TRACER_LAP_BYTES;
    long room = SYSTEM_CALL(mmap, 0, room_bytes, PROT_NONE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    if (room < 0)
        return room;
    long start = (room + TRACER_LAP_BYTES - 1) & -TRACER_LAP_BYTES;
    for (const Part *part = parts; part < parts + PART_COUNT; part++) {
        long result = SYSTEM_CALL(mmap, start + part->offset, part->size_bytes, part->access,
                                  MAP_SHARED | MAP_FIXED, fd, part->offset);
        if (result < 0) {
            SYSTEM_CALL(munmap, room, room_bytes);
            return result;
        }
    }
    SYSTEM_CALL(madvise, start, TRACER_MEMORY_BYTES, MADV_DONTDUMP);
    long gap = room;
    for (const Part *part = parts; part < parts + PART_COUNT; part++) {
        SYSTEM_CALL(munmap, gap, start + part->offset - gap);
        gap = start + part->offset + part->size_bytes;
    }
    SYSTEM_CALL(munmap, gap, room + room_bytes - gap);
    return start;
}

void tickscope_tracer_close(void)
{
    if (parts_address && !current->has_thread) {
        for (const Part *part = parts; part < parts + PART_COUNT; part++)
            SYSTEM_CALL(munmap, parts_address + part->offset, part->size_bytes);
    }
    parts_address = 0;
}

int tickscope_tracer_open(void)
{
    tickscope_tracer_close();
    long fd = SYSTEM_CALL(memfd_create, (long)"tickscope-tracer", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return (int)fd;
    long result = SYSTEM_CALL(ftruncate, fd, TRACER_MEMORY_BYTES);
    if (result >= 0)
        result = SYSTEM_CALL(fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
    if (result >= 0)
        result = SYSTEM_CALL(mmap, (long)current, FIRST_PAGE_BYTES, PROT_READ | PROT_WRITE,
                             MAP_SHARED | (current ? MAP_FIXED : 0), fd);
    if (result >= 0) {
        __atomic_store_n(&current, (TracerMemory *)result, __ATOMIC_RELEASE);
        result = map_parts(fd);
    }
    if (result < 0) {
        SYSTEM_CALL(close, fd);
        return (int)result;
    }
    current->address = parts_address = result;
    current->first_page_address = (uint64_t)current;
    owner_pid = SYSTEM_CALL(getpid, 0);
    return (int)fd;
}

static uint32_t phase_of(const TracerMemory *memory)
{
    return __atomic_load_n(&memory->phase, __ATOMIC_ACQUIRE);
}

static bool change_phase(TracerMemory *memory, uint32_t from, uint32_t to)
{
    return __atomic_compare_exchange_n(&memory->phase, &from, to, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
}

/* The gate's address is read once, since the first page may be replaced by an empty one. */
static volatile uint32_t *gate_word(uint64_t gate_address, int offset)
{
    return (uint32_t *)(gate_address + offset);
}

static bool recorder_lives(uint64_t gate_address)
{
    return gate_address && *gate_word(gate_address, GATE_LOCK) & FUTEX_TID_MASK;
}

static uint32_t gate_flags(uint64_t gate_address)
{
    uint32_t *flags = *(uint32_t *volatile *)(gate_address + GATE_FLAGS_ADDRESS);
    return flags ? __atomic_load_n(flags, __ATOMIC_RELAXED) : 0;
}

static void count_miss(uint64_t gate_address)
{
    __atomic_fetch_add(gate_word(gate_address, GATE_MISSED_COUNT), 1, __ATOMIC_RELAXED);
}

/* Gives up on a recorder that has died or is stopped, as a thread at the gate does. */
static void wait_while(TracerMemory *memory, uint32_t phase)
{
    const struct timespec nap = {0, GATE_NAP_NS};
    uint64_t gate_address = __atomic_load_n(&memory->gate_address, __ATOMIC_RELAXED);
    for (int naps_left = GATE_NAP_LIMIT; phase_of(memory) == phase;) {
        if (naps_left == 0 || !recorder_lives(gate_address)) {
            change_phase(memory, phase, TRACER_OFF);
        } else if (*gate_word(gate_address, GATE_IS_UNATTENDED)) {
            if (change_phase(memory, phase, TRACER_ARMED))
                count_miss(gate_address);
        } else if (SYSTEM_CALL(futex, (long)&memory->phase, FUTEX_WAIT, phase, (long)&nap) ==
                   -ETIMEDOUT) {
            naps_left--;
        }
    }
}

/* Returns only if the recorder does not take the thread. */
static void offer_thread(TracerMemory *memory, const TracerFrame *frame)
{
    if (!change_phase(memory, TRACER_ARMED, TRACER_CLAIMED))
        return;
    memory->tid = (int32_t)SYSTEM_CALL(gettid, 0);
    memory->frame_address = (uint64_t)frame;
    if (change_phase(memory, TRACER_CLAIMED, TRACER_ASKING))
        wait_while(memory, TRACER_ASKING);
}

static void answer(TracerFrame *frame, uint32_t result)
{
    frame->result = result;
    frame->next = (uint64_t)tracer_return;
}

static bool is_busy(const TracerMemory *memory)
{
    return phase_of(memory) > TRACER_ARMED;
}

/* The traced thread's own End never gets here: the recorder sees it coming. */
static void end_from_another_thread(TracerMemory *memory, TracerFrame *frame)
{
    uint32_t verdict = (uint32_t)frame->argument1 ? TRACER_DISCARDED : TRACER_ENDED;
    if (!change_phase(memory, TRACER_TRACING, verdict))
        return;
    wait_while(memory, verdict);
    answer(frame, TICKSCOPE_OK);
}

void tracer_on_hook(TracerFrame *frame)
{
    TracerMemory *memory = __atomic_load_n(&current, __ATOMIC_ACQUIRE);
    if (!memory || phase_of(memory) == TRACER_OFF)
        return;
    uint64_t gate_address = __atomic_load_n(&memory->gate_address, __ATOMIC_RELAXED);
    if (!recorder_lives(gate_address))
        return;
    uint32_t flags = gate_flags(gate_address);
    if (flags & GATE_FLAG_SANDBOX)
        count_miss(gate_address);
    if (flags != GATE_FLAG_TITLE || SYSTEM_CALL(getpid, 0) != owner_pid)
        return;
    switch (((const ProbeHook *)frame->hook)->role) {
    case PROBE_ROLE_NONE:
        offer_thread(memory, frame);
        break;
    case PROBE_ROLE_BEGIN_CAPTURE:
        if ((uint32_t)frame->argument1 == TICKSCOPE_CAPTURE_INSTRUCTION_TRACE)
            offer_thread(memory, frame);
        if (is_busy(memory))
            answer(frame, TICKSCOPE_BUSY);
        break;
    case PROBE_ROLE_END_CAPTURE:
        end_from_another_thread(memory, frame);
        break;
    case PROBE_ROLE_CAPTURE_STATE:
        if (is_busy(memory))
            answer(frame, TICKSCOPE_CAPTURE_INSTRUCTION_TRACE);
        break;
    default:
        break;
    }
}

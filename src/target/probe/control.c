/* What the recorder calls to start a capture, on any thread and at any instruction of the title. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "target/probe/steps.h"

EXPORTED long tickscope_probe_create(uint64_t stamp);
EXPORTED long tickscope_probe_start(long fd);
EXPORTED long tickscope_probe_stop(void);
EXPORTED long tickscope_probe_unmap(void);

/* The linker's. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));
extern const char __start_probe_fast[] __attribute__((visibility("hidden")));
extern const char __stop_probe_fast[] __attribute__((visibility("hidden")));

long tickscope_probe_create(uint64_t stamp)
{
    if (stamp != PROBE_STAMP)
        return -EPROTO;
    /* Past this limit, ftruncate would kill the title. */
    struct rlimit limit = {0};
    SYSTEM_CALL(getrlimit, RLIMIT_FSIZE, (long)&limit);
    if (limit.rlim_cur < sizeof(ProbeMemory))
        return -EFBIG;
    long fd = SYSTEM_CALL(memfd_create, (long)PROBE_FILE_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return fd;
    long result = SYSTEM_CALL(ftruncate, fd, sizeof(ProbeMemory));
    if (result == 0)
        result = SYSTEM_CALL(fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
    if (result < 0)
        SYSTEM_CALL(close, fd);
    return result < 0 ? result : fd;
}

static uint64_t main_stack_bytes(void)
{
    struct rlimit limit = {0};
    SYSTEM_CALL(getrlimit, RLIMIT_STACK, (long)&limit);
    return limit.rlim_cur < STACK_LIMIT_BYTES ? limit.rlim_cur : STACK_LIMIT_BYTES;
}

long tickscope_probe_start(long fd)
{
    static uint64_t capture_count;
    STORE(probe_live.capture_number, 0);
    long address = pools_map(fd);
    SYSTEM_CALL(close, fd);
    if (address < 0)
        return address;
    long result = SYSTEM_CALL(madvise, (long)&probe_live, sizeof probe_live, MADV_WIPEONFORK);
    if (result < 0)
        return result;

    ProbeMemory *memory = (ProbeMemory *)address;
    fast_choose(memory->form);
    probe_live.memory = memory;
    probe_live.nodes = memory->nodes;
    probe_live.words = memory->words;
    probe_live.recorder_lock = memory->recorder_lock;
    probe_live.pid = SYSTEM_CALL(getpid, 0);
    probe_live.main_stack_bytes = main_stack_bytes();
    probe_live.read_clock = (ClockReader *)memory->clock_address;
    probe_live.has_parked = false;
    probe_live.lacks_clock = false;
    probe_live.is_reserving = false;
    probe_live.is_measured = !memory->counter_count;
    counters_close_descriptors();

    for (uint32_t number = 0; number < PROBE_LANDING_LIMIT; number++) {
        if (LOAD(probe_return_addresses[number]))
            memory->return_addresses[number] = probe_return_addresses[number];
    }
    if (memory->form == PROBE_TREE)
        SYSTEM_CALL(madvise, (long)memory->buckets, sizeof memory->buckets, MADV_POPULATE_WRITE);
    memory->code_start = (uint64_t)__ehdr_start;
    memory->code_end = (uint64_t)__etext;
    memory->fast_code_start = (uint64_t)__start_probe_fast;
    memory->fast_code_end = (uint64_t)__stop_probe_fast;
    memory->landing_origin = landing_origin();
    STORE(probe_live.capture_number, ++capture_count);
    /* Reading counters takes system calls, each of which stops for the recorder just now. */
    if (probe_live.is_measured)
        cost_measure(memory);
    return 0;
}

long tickscope_probe_stop(void)
{
    STORE(probe_live.capture_number, 0);
    counters_close_descriptors();
    return 0;
}

long tickscope_probe_unmap(void)
{
    pools_unmap();
    return 0;
}

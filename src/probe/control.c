/* What the recorder calls to start a capture, on any thread and at any instruction of the title. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "probe/steps.h"

/* Far from the libraries, beside which the thunks need room, and where every sanitizer lets a
 * program have memory. Later captures go below it. */
#define FIRST_ADDRESS UINT64_C(0x550000000000)

EXPORTED long tickscope_probe_create(uint64_t stamp);
EXPORTED long tickscope_probe_start(long fd);
EXPORTED long tickscope_probe_stop(void);

/* The linker's. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

long tickscope_probe_create(uint64_t stamp)
{
    if (stamp != PROBE_STAMP)
        return -EPROTO;
    /* Past this limit, ftruncate would kill the title. */
    struct rlimit limit = {0};
    SYSTEM_CALL(getrlimit, RLIMIT_FSIZE, (long)&limit);
    if (limit.rlim_cur < sizeof(ProbeMemory))
        return -EFBIG;
    long fd = SYSTEM_CALL(memfd_create, (long)"tickscope-probe", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return fd;
    long result = SYSTEM_CALL(ftruncate, fd, sizeof(ProbeMemory));
    if (result == 0)
        result = SYSTEM_CALL(fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
    if (result < 0)
        SYSTEM_CALL(close, fd);
    return result < 0 ? result : fd;
}

/* Mapped without access at first, since after mlockall all of it would be filled. */
static long map_memory(long fd)
{
    long hint = probe_live.memory ? (long)(probe_live.memory - 1) : (long)FIRST_ADDRESS;
    long address = SYSTEM_CALL(mmap, hint, sizeof(ProbeMemory), PROT_NONE, MAP_SHARED, fd, 0);
    if (address < 0)
        return address;
    SYSTEM_CALL(munlock, address, sizeof(ProbeMemory));
    SYSTEM_CALL(madvise, address, sizeof(ProbeMemory), MADV_DONTDUMP);
    long result = SYSTEM_CALL(mprotect, address, sizeof(ProbeMemory), PROT_READ | PROT_WRITE);
    return result < 0 ? result : address;
}

long tickscope_probe_start(long fd)
{
    long address = map_memory(fd);
    SYSTEM_CALL(close, fd);
    if (address < 0)
        return address;
    long result = SYSTEM_CALL(madvise, (long)&probe_live, sizeof probe_live, MADV_WIPEONFORK);
    if (result < 0)
        return result;

    ProbeMemory *memory = (ProbeMemory *)address;
    ProbeMemory *earlier = probe_live.memory;
    fast_choose(memory->form);
    probe_live.pid = SYSTEM_CALL(getpid, 0);
    probe_live.has_parked = false;
    probe_live.is_measured = false;
    STORE(probe_live.memory, memory);
    STORE(probe_live.size_bytes, sizeof *memory);
    if (earlier)
        capture_drop(earlier);
    counters_close_descriptors();

    for (uint32_t number = 0; number < PROBE_LANDING_LIMIT; number++) {
        if (LOAD(probe_return_addresses[number]))
            memory->return_addresses[number] = probe_return_addresses[number];
    }
    if (memory->form == PROBE_TREE)
        SYSTEM_CALL(madvise, (long)memory->buckets, sizeof memory->buckets, MADV_POPULATE_WRITE);
    memory->code_start = (uint64_t)__ehdr_start;
    memory->code_end = (uint64_t)__etext;
    memory->landing_origin = landing_origin();
    return 0;
}

long tickscope_probe_stop(void)
{
    counters_close_descriptors();
    return 0;
}

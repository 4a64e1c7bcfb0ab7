/* Notes the time of each call of a present function, with no lock and no system call. */
#include "protocol/presents.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

#include "protocol/seccomp.h"
#include "target/common/system.h"

/* In a page that a fork gets as zeros, so that only this process reports. */
static PresentRing **ring_place;

/* Over `old`, unless that is NULL: a thread may still be writing there. */
static long map_ring(long fd, PresentRing *old)
{
    long result = SYSTEM_CALL(ftruncate, fd, sizeof(PresentRing));
    if (result == 0)
        result = SYSTEM_CALL(fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
    if (result == 0)
        result = SYSTEM_CALL(mmap, (long)old, sizeof(PresentRing), PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_POPULATE | (old ? MAP_FIXED : 0), fd, 0);
    return result;
}

__attribute__((visibility("default"))) long tickscope_presents_open_1(void);
long tickscope_presents_open_1(void)
{
    /* A file over this limit would bring a signal. */
    uint64_t file_limits[2] = {0};
    SYSTEM_CALL(getrlimit, RLIMIT_FSIZE, (long)file_limits);
    if (file_limits[0] < sizeof(PresentRing))
        return -EFBIG;
    if (!ring_place) {
        long page = SYSTEM_CALL(mmap, 0, PAGE_BYTES, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (page < 0)
            return page;
        SYSTEM_CALL(madvise, page, PAGE_BYTES, MADV_WIPEONFORK);
        ring_place = (PresentRing **)page;
    }
    long fd =
        SYSTEM_CALL(memfd_create, (long)"tickscope-presents", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    long ring = fd < 0 ? fd : map_ring(fd, *ring_place);
    if (ring < 0) {
        SYSTEM_CALL(close, fd);
        return ring;
    }
    STORE(*ring_place, (PresentRing *)ring);
    return fd;
}

void presents_note(uint64_t first_argument, uint64_t second_argument, uint64_t cookie);
void presents_note(uint64_t first_argument, uint64_t second_argument, uint64_t cookie)
{
    PresentRing *ring = LOAD(*ring_place);
    if (!ring)
        return;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t earlier_count = __atomic_fetch_add(&ring->call_count, 1, __ATOMIC_RELAXED);
    PresentSlot *slot = &ring->slots[earlier_count % PRESENT_SLOT_COUNT];
    STORE(slot->number, 0);
    STORE(slot->time_ns, now.tv_sec * UINT64_C(1000000000) + now.tv_nsec);
    STORE(slot->key, present_key(cookie, first_argument, second_argument));
    STORE(slot->tid, tid_without_system_call());
    STORE(slot->number, earlier_count + 1);
}

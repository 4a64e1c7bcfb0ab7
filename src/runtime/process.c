#include "runtime/process.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* The kernel clears this in a child, so not even a raw clone inherits a held lock. */
static struct {
    pthread_mutex_t lock;
    pid_t pid;
    bool knows_itself;
} * unforked;

void shelter_enter(Shelter *shelter)
{
    sigset_t all;
    shelter->error = errno;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &shelter->signals);
}

void shelter_leave(const Shelter *shelter)
{
    pthread_sigmask(SIG_SETMASK, &shelter->signals, NULL);
    errno = shelter->error;
}

bool process_lock(Shelter *shelter)
{
    if (!unforked)
        return false;
    pid_t pid = getpid();
    pid_t known = 0;
    if (!__atomic_compare_exchange_n(&unforked->pid, &known, pid, false, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED) &&
        known != pid)
        return false;
    shelter_enter(shelter);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &shelter->cancel_state);
    pthread_mutex_lock(&unforked->lock);
    return true;
}

void process_unlock(const Shelter *shelter)
{
    pthread_mutex_unlock(&unforked->lock);
    pthread_setcancelstate(shelter->cancel_state, NULL);
    shelter_leave(shelter);
}

bool process_take_forked(void)
{
    bool forked = !unforked->knows_itself;
    unforked->knows_itself = true;
    return forked;
}

void *process_map_unforked(size_t size_bytes)
{
    void *memory =
        mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    if (madvise(memory, size_bytes, MADV_WIPEONFORK) == 0)
        return memory;
    munmap(memory, size_bytes);
    return NULL;
}

bool process_may_size_file(size_t size_bytes)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size_bytes <= limit.rlim_cur;
}

/* Otherwise a child whose first event came from a vfork of its own would take that pid for its. */
static void note_pid(void)
{
    unforked->pid = getpid();
}

bool process_start(void)
{
    unforked = process_map_unforked(sizeof *unforked);
    if (!unforked)
        return false;
    note_pid();
    unforked->knows_itself = true;
    pthread_atfork(NULL, NULL, note_pid);
    return true;
}

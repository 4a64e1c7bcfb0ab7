#include "target/runtime/process.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/primitives.h"

#define SPIN_LIMIT (1 << 20)
#define SHELTER_PATIENCE_MS 500

/* The kernel clears this in a child, so not even a raw clone inherits a held lock. */
static struct {
    pthread_mutex_t lock;
    pid_t pid;
    int shelter_count; /* of those that are not sandboxed */
    bool knows_itself;
} * unforked;

static bool is_sandboxed;
static THREAD_LOCAL bool is_in_sandboxed_shelter;

bool process_is_sandboxed(void)
{
    return __atomic_load_n(&is_sandboxed, __ATOMIC_SEQ_CST);
}

static void count_shelter(int change)
{
    if (unforked)
        __atomic_fetch_add(&unforked->shelter_count, change, __ATOMIC_SEQ_CST);
}

void shelter_enter(Shelter *shelter)
{
    shelter->error = errno;
    count_shelter(1);
    shelter->is_sandboxed = process_is_sandboxed();
    if (shelter->is_sandboxed) {
        count_shelter(-1);
        shelter->was_sheltered = is_in_sandboxed_shelter;
        is_in_sandboxed_shelter = true;
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        return;
    }
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &shelter->signals);
}

void shelter_leave(const Shelter *shelter)
{
    if (shelter->is_sandboxed) {
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        is_in_sandboxed_shelter = shelter->was_sheltered;
    } else {
        pthread_sigmask(SIG_SETMASK, &shelter->signals, NULL);
        count_shelter(-1);
    }
    errno = shelter->error;
}

bool shelter_is_interrupted(void)
{
    return is_in_sandboxed_shelter;
}

static bool is_child_of_vfork(void)
{
    pid_t pid = getpid();
    pid_t known = 0;
    return !__atomic_compare_exchange_n(&unforked->pid, &known, pid, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED) &&
           known != pid;
}

/* Without futex. It gives up in time, since the holder may have a lower priority. */
static bool spin_for_lock(void)
{
    for (int left = SPIN_LIMIT; left > 0; left--) {
        if (pthread_mutex_trylock(&unforked->lock) == 0)
            return true;
        SPIN_PAUSE();
    }
    return false;
}

bool process_lock(Shelter *shelter)
{
    if (!unforked || shelter_is_interrupted())
        return false;
    shelter_enter(shelter);
    if (shelter->is_sandboxed ? !spin_for_lock() : is_child_of_vfork()) {
        shelter_leave(shelter);
        return false;
    }
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &shelter->cancel_state);
    if (!shelter->is_sandboxed)
        pthread_mutex_lock(&unforked->lock);
    return true;
}

void process_unlock(const Shelter *shelter)
{
    pthread_mutex_unlock(&unforked->lock);
    pthread_setcancelstate(shelter->cancel_state, NULL);
    shelter_leave(shelter);
}

pid_t process_own_pid(void)
{
    return unforked->pid;
}

void process_enter_sandbox(void)
{
    __atomic_store_n(&is_sandboxed, true, __ATOMIC_SEQ_CST);
}

/* Not for ever: a signal handler may jump away just before a shelter is counted as left. */
void process_await_shelters(void)
{
    for (int left = SHELTER_PATIENCE_MS;
         left > 0 && __atomic_load_n(&unforked->shelter_count, __ATOMIC_SEQ_CST) > 0; left--)
        usleep(1000);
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
    if (!process_is_sandboxed())
        unforked->pid = getpid();
}

bool process_stat(int folder_fd, const char *path, struct stat *status, int flags)
{
    return syscall(SYS_newfstatat, folder_fd, path, status, flags) == 0;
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

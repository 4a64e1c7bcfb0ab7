#include "instrument/patch/gate.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/registers.h"
#include "base/duration.h"
#include "base/error.h"
#include "instrument/patch/injector.h"
#include "os/sealed_memory.h"
#include "protocol/gate.h"
#include "protocol/seccomp.h"

#define WAIT_NS (10 * MILLISECOND_NS)

/* Only the first page is shared. The lock's word ends it, and the pointers that libc keeps in the
 * rest of the lock lie where the title cannot reach them. */
typedef struct GatePages {
    uint32_t pid;
    uint32_t request;
    uint32_t is_unattended;
    uint32_t missed_count;
    uint64_t flags_address;
    uint32_t beat;
    uint32_t silent_beat;
    uint32_t unanswered_count;
    uint8_t unused[GATE_LOCK - GATE_UNANSWERED_COUNT - sizeof(uint32_t)];
    pthread_mutex_t lock;
} GatePages;

G_STATIC_ASSERT(offsetof(GatePages, request) == GATE_REQUEST);
G_STATIC_ASSERT(offsetof(GatePages, is_unattended) == GATE_IS_UNATTENDED);
G_STATIC_ASSERT(offsetof(GatePages, missed_count) == GATE_MISSED_COUNT);
G_STATIC_ASSERT(offsetof(GatePages, flags_address) == GATE_FLAGS_ADDRESS);
G_STATIC_ASSERT(offsetof(GatePages, beat) == GATE_BEAT);
G_STATIC_ASSERT(offsetof(GatePages, silent_beat) == GATE_SILENT_BEAT);
G_STATIC_ASSERT(offsetof(GatePages, unanswered_count) == GATE_UNANSWERED_COUNT);
G_STATIC_ASSERT(offsetof(GatePages, lock.__data.__lock) == GATE_LOCK);
G_STATIC_ASSERT(offsetof(GatePages, lock.__data.__owner) == PAGE_BYTES);

struct Gate {
    GatePages *pages;
    uint64_t address; /* these two in the title */
    uint64_t flags_address;
    GThread *beater;
    GAsyncQueue *ending; /* anything in it ends that thread */
};

extern const uint8_t gate_code[], gate_code_end[];

uint64_t gate_find_page(const Target *target)
{
    FOR_EACH (const Region, region, target->regions) {
        if (g_str_has_prefix(region->path, "/memfd:" GATE_PAGE_NAME))
            return region->range.start;
    }
    return 0;
}

/* A fork has its parent's page, which is no claim on the fork. */
static bool check_unclaimed(const Target *target, uint64_t address, pid_t own_pid, GError **error)
{
    uint32_t pid = 0;
    uint32_t lock = 0;
    target_read(target, address + GATE_PID, &pid, sizeof pid);
    target_read(target, address + GATE_LOCK, &lock, sizeof lock);
    if (pid != (uint32_t)own_pid || !(lock & FUTEX_TID_MASK))
        return true;
    return error_set(error, "cannot hook %d: another recorder (%ld) has hooked it; end that first",
                     target->pid, thread_status(lock & FUTEX_TID_MASK, "Tgid"));
}

/* Replaces the page at `*address`, unless that is 0. Returns a descriptor, or minus an errno. */
static int make_page(Remote *remote, uint64_t *address)
{
    uint64_t name = remote_push(remote, GATE_PAGE_NAME, sizeof GATE_PAGE_NAME);
    int64_t fd =
        remote_syscall(remote, SYS_memfd_create, ARGUMENTS(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (fd < 0)
        return (int)fd;
    int64_t result = remote_syscall(remote, SYS_ftruncate, ARGUMENTS(fd, PAGE_BYTES));
    if (result == 0)
        result = remote_syscall(remote, SYS_mmap,
                                ARGUMENTS(*address, PAGE_BYTES, PROT_READ | PROT_WRITE,
                                          MAP_SHARED | (*address ? MAP_FIXED : 0), fd));
    *address = result;
    int own_fd = remote_take_file(remote, (int)fd);
    if (result < 0)
        close(own_fd);
    return result < 0 ? (int)result : own_fd < 0 ? -EACCES : own_fd;
}

/* Resets the flags of the page at `page_address`, or maps new ones. Returns their address, or minus
 * an errno. */
static int64_t make_flags(Remote *remote, uint64_t page_address)
{
    int64_t address = 0;
    if (page_address)
        target_read(remote->target, page_address + GATE_FLAGS_ADDRESS, &address, WORD_BYTES);
    const uint32_t flags = GATE_FLAG_TITLE;
    if (address && target_write(remote->target, address, &flags, sizeof flags))
        return address;
    address = remote_syscall(
        remote, SYS_mmap,
        ARGUMENTS(0, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1));
    if (address > 0) {
        remote_syscall(remote, SYS_madvise, ARGUMENTS(address, PAGE_BYTES, MADV_WIPEONFORK));
        target_write(remote->target, address, &flags, sizeof flags);
    }
    return address;
}

/* Takes `fd`. */
static GatePages *map_pages(int fd, uint64_t flags_address)
{
    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK);
    GatePages *pages = sealed_memory_map(fd, PAGE_BYTES, sizeof *pages - PAGE_BYTES, 0);
    if (!pages)
        return NULL;
    pages->flags_address = flags_address;
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&pages->lock, &kind);
    return pthread_mutex_trylock(&pages->lock) == 0 ? pages : NULL;
}

/* On a thread of its own, since the injector may be busy with one large library for seconds. */
static void *keep_beating(void *context)
{
    Gate *gate = context;
    while (!g_async_queue_timeout_pop(gate->ending, GATE_BEAT_NS / 1000))
        __atomic_fetch_add(&gate->pages->beat, 1, __ATOMIC_RELAXED);
    return NULL;
}

Gate *gate_open(Remote *remote, GError **error)
{
    const Target *target = remote->target;
    pid_t own_pid = thread_status(target->pid, "NStgid");
    Gate gate = {.address = gate_find_page(target)};
    if (gate.address && !check_unclaimed(target, gate.address, own_pid, error))
        return NULL;
    int64_t flags_address = make_flags(remote, gate.address);
    int fd = flags_address < 0 ? (int)flags_address : make_page(remote, &gate.address);
    gate.flags_address = flags_address;
    if (fd < 0 || !(gate.pages = map_pages(fd, flags_address))) {
        error_set(error,
                  "cannot hook %d: it cannot share memory with the recorder (%s); raise its "
                  "\"ulimit -n\", or check that its sandbox allows memfd_create",
                  target->pid, g_strerror(fd < 0 ? -fd : errno));
        return NULL;
    }
    gate.pages->pid = own_pid;
    gate.pages->beat = 1;
    gate.ending = g_async_queue_new();
    Gate *opened = g_memdup2(&gate, sizeof gate);
    opened->beater = g_thread_new("tickscope-gate", keep_beating, opened);
    return opened;
}

static void wake_threads(Gate *gate)
{
    syscall(SYS_futex, &gate->pages->request, FUTEX_WAKE, INT_MAX);
}

void gate_free(Gate *gate)
{
    g_async_queue_push(gate->ending, gate);
    g_thread_join(gate->beater);
    g_async_queue_unref(gate->ending);
    /* If the title has spoilt the lock, libc still has it on a list. */
    bool is_unlocked = pthread_mutex_unlock(&gate->pages->lock) == 0;
    wake_threads(gate);
    if (is_unlocked)
        munmap(gate->pages, sizeof *gate->pages);
    g_free(gate);
}

void gate_set_open(Gate *gate, bool is_open)
{
    g_atomic_int_set(&gate->pages->request, is_open ? GATE_OPEN : 0);
    wake_threads(gate);
}

void gate_set_unattended(Gate *gate, bool is_unattended)
{
    g_atomic_int_set(&gate->pages->is_unattended, is_unattended);
    wake_threads(gate);
}

uint32_t gate_take_missed_count(Gate *gate)
{
    return __atomic_exchange_n(&gate->pages->missed_count, 0, __ATOMIC_RELAXED);
}

uint32_t gate_take_unanswered_count(Gate *gate)
{
    return __atomic_exchange_n(&gate->pages->unanswered_count, 0, __ATOMIC_RELAXED);
}

static void tell_libraries_of_filter(const Target *target)
{
    FOR_EACH_POINTER (const Library, library, target->libraries) {
        uint64_t address =
            library_is_agent(library) ? library_export(library, UNREAD_FILTER_SYMBOL).start : 0;
        if (address)
            target_write(target, address, &(bool){true}, sizeof(bool));
    }
}

bool gate_notice_sandbox(Gate *gate, const Target *target)
{
    uint32_t flags = 0;
    target_read(target, gate->flags_address, &flags, sizeof flags);
    /* A filter may also go in without libc's functions. */
    if (flags == GATE_FLAG_TITLE && !target->despite_seccomp &&
        thread_is_sandboxed(target->live_tid)) {
        flags |= GATE_FLAG_SANDBOX;
        target_write(target, gate->flags_address, &flags, sizeof flags);
        tell_libraries_of_filter(target);
    }
    return flags & GATE_FLAG_SANDBOX;
}

DetourSet *gate_detours(const Gate *gate, const Target *target, const Library *library)
{
    bool is_loader = library == target_loader(target);
    if (!is_loader && library != target_libc(target))
        return NULL;
    size_t size_bytes = (uintptr_t)gate_code_end - (uintptr_t)gate_code;
    uint8_t *code = g_memdup2(gate_code, size_bytes);
    memcpy(code + size_bytes - WORD_BYTES, &gate->address, WORD_BYTES);
    DetourSet *set = detour_set_new(library, 0);
    set->handler_code = g_bytes_new_take(code, size_bytes);
    if (is_loader) {
        detour_set_add_export(set, "_dl_debug_state", GATE_ERRAND_LOAD);
    } else {
        detour_set_add_export(set, "execve", GATE_ERRAND_EXEC);
        detour_set_add_export(set, "execveat", GATE_ERRAND_EXEC);
        detour_set_add_export(set, "fexecve", GATE_ERRAND_EXEC);
    }
    if (!is_loader && !target->despite_seccomp) {
        detour_set_add_export(set, "prctl", GATE_ERRAND_PRCTL);
        detour_set_add_export(set, "syscall", GATE_ERRAND_SYSCALL);
    }
    return set;
}

bool gate_wait(Gate *gate, GateRequest *request)
{
    uint32_t *word = &gate->pages->request;
    syscall(SYS_futex, word, FUTEX_WAIT, 0, &(struct timespec){0, WAIT_NS});
    request->word = __atomic_load_n(word, __ATOMIC_ACQUIRE);
    request->is_exec = request->word & GATE_ERRAND_EXEC;
    return request->word;
}

pid_t gate_find_thread(const GateRequest *request, pid_t pid)
{
    g_autoptr(GArray) tids = procfs_threads(pid);
    FOR_EACH (const pid_t, tid, tids) {
        if (thread_status(*tid, "NSpid") == (request->word & ~GATE_ERRAND_EXEC))
            return *tid;
    }
    return 0;
}

void gate_let_pass(Gate *gate, const GateRequest *request)
{
    g_atomic_int_compare_and_exchange(&gate->pages->request, request->word, 0);
    wake_threads(gate);
}

#include "builder/futex.h"

#include <linux/futex.h>
#include <pthread.h>

#include "builder/locks.h"
#include "protocol/locks.h"
#include "symbols/binary/address_space.h"
#include "symbols/binary/id_table.h"

#define CACHE_BITS 18
/* A function that names the kind of wait is among this many innermost ones. */
#define CALLER_LIMIT 6

/* Places in FutexCall.words, and in bytes from the start, of glibc's types on 64-bit machines. */
#define MUTEX_OWNER_WORD 2
#define MUTEX_USERS_WORD 3
#define MUTEX_KIND_WORD 4
#define MUTEX_KIND_BITS 0xfff803f3
#define RWLOCK_FUTEXES_BYTES 8
#define RWLOCK_PADDING_WORD 2 /* and the next */
#define RWLOCK_WRITER_WORD 4
#define CONDITION_FUTEXES_BYTES offsetof(pthread_cond_t, __data.__g_signals)
#define SEMAPHORE_WAITERS_WORD 1
#define SEMAPHORE_SHARING_WORD 2

/* The value of a plain lock's futex when it is held and has waiters. */
#define CONTENDED 2

/* What the functions on a stack say of its wait. The first few are LockKinds, for glibc's types. */
typedef enum Site {
    SITE_UNNAMED = LOCK_KIND_COUNT, /* glibc's or a static program's, or there is no stack */
    SITE_FOREIGN,                   /* it calls `syscall`, so it is not glibc's */
    SITE_COUNTER,                   /* unknown, but seen with a value that no plain lock has */
    SITE_FOREIGN_KINDS              /* plus a LockKind: of another library, in another layout */
} Site;

#define FOREIGN(kind) (SITE_FOREIGN_KINDS + (kind))

/* Parts of mangled names. The first that fits the innermost function that any fits counts. */
static const struct {
    const char *part;
    int site;
} known_functions[] = {{"pthread_cond_signal", FOREIGN(LOCK_PLAIN)},
                       {"pthread_cond_broadcast", FOREIGN(LOCK_PLAIN)},
                       {"lll_lock_wait_private", FOREIGN(LOCK_PLAIN)},
                       {"pthread_mutex_", LOCK_MUTEX},
                       {"pthread_rwlock_", LOCK_RWLOCK},
                       {"pthread_cond_", LOCK_CONDITION},
                       {"pthread_barrier_", LOCK_BARRIER},
                       {"pthread_join", LOCK_JOIN},
                       {"pthread_clockjoin", LOCK_JOIN},
                       {"pthread_timedjoin", LOCK_JOIN},
                       {"sem_wait", LOCK_SEMAPHORE},
                       {"sem_timedwait", LOCK_SEMAPHORE},
                       {"sem_clockwait", LOCK_SEMAPHORE},
                       {"__cxa_guard_acquire", FOREIGN(LOCK_PLAIN)},
                       {"g_mutex_lock", FOREIGN(LOCK_PLAIN)},
                       {"5Mutex14lock_contended", FOREIGN(LOCK_PLAIN)}, /* Rust */
                       {"QBasicMutex12lockInternal", FOREIGN(LOCK_PLAIN)},
                       {"6RwLock14read_contended", FOREIGN(LOCK_RWLOCK)},
                       {"6RwLock15write_contended", FOREIGN(LOCK_RWLOCK)},
                       {"g_cond_wait", FOREIGN(LOCK_CONDITION)},
                       {"7Condvar", FOREIGN(LOCK_CONDITION)},
                       {"7CondVar", FOREIGN(LOCK_CONDITION)},
                       {"__atomic_futex_unsigned", FOREIGN(LOCK_CONDITION)}, /* std::future */
                       {"3std6thread4park", FOREIGN(LOCK_CONDITION)},
                       {"runtime.notesleep", FOREIGN(LOCK_CONDITION)}, /* Go */
                       {"runtime.notetsleep", FOREIGN(LOCK_CONDITION)},
                       {"__atomic_semaphore", FOREIGN(LOCK_SEMAPHORE)},
                       {"counting_semaphore", FOREIGN(LOCK_SEMAPHORE)},
                       {"10QSemaphore", FOREIGN(LOCK_SEMAPHORE)},
                       {"__tree_barrier", FOREIGN(LOCK_BARRIER)},
                       {"St5latch", FOREIGN(LOCK_BARRIER)},
                       {"gomp_barrier", FOREIGN(LOCK_BARRIER)},
                       {"gomp_team_barrier", FOREIGN(LOCK_BARRIER)}};

struct Futexes {
    Builder *builder;
    IdTable sites_of_stacks; /* by stack id */
    IdTable sites_of_code;   /* by the version of an address space, and an address in it */
};

Futexes *futexes_new(Builder *builder)
{
    Futexes *futexes = g_new(Futexes, 1);
    futexes->builder = builder;
    id_table_init(&futexes->sites_of_stacks, CACHE_BITS);
    id_table_init(&futexes->sites_of_code, CACHE_BITS);
    return futexes;
}

void futexes_free(Futexes *futexes)
{
    id_table_destroy(&futexes->sites_of_stacks);
    id_table_destroy(&futexes->sites_of_code);
    g_free(futexes);
}

static int site_of_name(const char *name)
{
    for (size_t i = 0; name && i < G_N_ELEMENTS(known_functions); i++) {
        if (strstr(name, known_functions[i].part))
            return known_functions[i].site;
    }
    return g_strcmp0(name, "syscall") == 0 ? SITE_FOREIGN : SITE_UNNAMED;
}

static int site_of_code(Futexes *futexes, const Process *process, uint64_t address)
{
    uint64_t version = process_code_space(process->code)->version;
    int site = id_table_get(&futexes->sites_of_code, version, address);
    if (!site) {
        site = site_of_name(locks_symbol_at(futexes->builder->locks, process, address));
        id_table_set(&futexes->sites_of_code, version, address, site);
    }
    return site;
}

static int site_of_stack(Futexes *futexes, const Process *process, const StackSnapshot *snapshot)
{
    uint64_t callers[CALLER_LIMIT];
    size_t count = process_code_find_callers(process->code, snapshot, callers, CALLER_LIMIT);
    int site = SITE_UNNAMED;
    for (size_t i = 0; i < count; i++) {
        int named = site_of_code(futexes, process, callers[i] - 1);
        if (named == SITE_FOREIGN)
            site = named;
        else if (named != SITE_UNNAMED)
            return site == SITE_FOREIGN && named < LOCK_KIND_COUNT ? FOREIGN(named) : named;
    }
    return site;
}

static int command_of(const struct FutexCall *call)
{
    return call->operation & FUTEX_CMD_MASK;
}

/* The live thread that a lock names. One that processes share may name another's. */
static Thread *thread_named(const Futexes *futexes, const Thread *waiter,
                            const struct FutexCall *call, uint32_t own_tid)
{
    Thread *thread = g_hash_table_lookup(waiter->process->threads, GUINT_TO_POINTER(own_tid));
    if (!thread && !(call->operation & FUTEX_PRIVATE_FLAG) && waiter->own_tid == waiter->row.tid)
        thread = registry_live_thread(futexes->builder->registry, own_tid);
    return own_tid ? thread : NULL;
}

/* For a wait in functions without names. Returns SITE_UNNAMED unless it is in one of glibc's types.
 */
static int site_of_layout(const Futexes *futexes, const Thread *thread,
                          const struct FutexCall *call)
{
    const uint32_t *words = call->words;
    bool is_aligned = call->address % 8 == 0;
    /* The kernel clears a thread's tid when it ends, and wakes that futex as a shared one. */
    if (command_of(call) == FUTEX_WAIT_BITSET && !(call->operation & FUTEX_PRIVATE_FLAG) &&
        g_hash_table_contains(thread->process->threads, GUINT_TO_POINTER(call->value)))
        return LOCK_JOIN;
    bool is_contended = call->value == CONTENDED || call->value & FUTEX_WAITERS;
    if (is_aligned && is_contended && words[MUTEX_USERS_WORD] &&
        !(words[MUTEX_KIND_WORD] & ~MUTEX_KIND_BITS) &&
        thread_named(futexes, thread, call, words[MUTEX_OWNER_WORD]))
        return LOCK_MUTEX;
    if (command_of(call) != FUTEX_WAIT_BITSET)
        return SITE_UNNAMED;
    if (call->value >> 1 == 1 && !words[RWLOCK_PADDING_WORD] && !words[RWLOCK_PADDING_WORD + 1])
        return LOCK_RWLOCK;
    if (call->value != 0)
        return SITE_UNNAMED;
    bool is_semaphore = is_aligned && words[SEMAPHORE_WAITERS_WORD] &&
                        !(words[SEMAPHORE_SHARING_WORD] & ~FUTEX_PRIVATE_FLAG);
    return is_semaphore ? LOCK_SEMAPHORE : LOCK_CONDITION;
}

static int find_site(Futexes *futexes, const Thread *thread, const struct FutexCall *call,
                     const StackSnapshot *snapshot, int64_t stack_id)
{
    int site = stack_id ? id_table_get(&futexes->sites_of_stacks, stack_id, 0) : SITE_UNNAMED;
    if (!site) {
        site = snapshot ? site_of_stack(futexes, thread->process, snapshot) : SITE_UNNAMED;
        id_table_set(&futexes->sites_of_stacks, stack_id, 0, site);
    }
    if (site == SITE_UNNAMED)
        site = site_of_layout(futexes, thread, call);
    if (site != SITE_UNNAMED && site != SITE_FOREIGN)
        return site;
    if (call->value == CONTENDED)
        return FOREIGN(LOCK_PLAIN);
    if (stack_id && site == SITE_FOREIGN)
        id_table_set(&futexes->sites_of_stacks, stack_id, 0, SITE_COUNTER);
    return SITE_COUNTER;
}

/* Where the object that holds the futex begins. */
static uint64_t object_address(int site, const struct FutexCall *call)
{
    uint64_t aligned = call->address & ~UINT64_C(7);
    /* A reader that gives way to writers sleeps on the count of readers, at the start. */
    if (site == LOCK_RWLOCK && call->value <= CONTENDED + 1)
        return aligned - RWLOCK_FUTEXES_BYTES;
    if (site == LOCK_CONDITION)
        return aligned - CONDITION_FUTEXES_BYTES;
    return site == LOCK_BARRIER ? call->address - sizeof(uint32_t) : call->address;
}

static uint32_t holder_tid(int site, const struct FutexCall *call, bool inherits_priority)
{
    if (inherits_priority)
        return call->words[call->address % 8 / sizeof(uint32_t)] & FUTEX_TID_MASK;
    if (site == LOCK_MUTEX)
        return call->words[MUTEX_OWNER_WORD];
    return site == LOCK_RWLOCK && call->value <= CONTENDED + 1 ? call->words[RWLOCK_WRITER_WORD]
                                                               : 0;
}

static bool passes_hook(const Process *process, const StackSnapshot *snapshot)
{
    uint64_t callers[CALLER_LIMIT];
    size_t count = process_code_find_callers(process->code, snapshot, callers, CALLER_LIMIT);
    for (size_t i = 0; i < count; i++) {
        const Mapping *mapping = address_space_find(process_code_space(process->code), callers[i]);
        if (mapping && mapping->binary && strstr(mapping->binary->path, LOCKS_LIBRARY_NAME))
            return true;
    }
    return false;
}

/* Whether a hook reports this wait. A call that began before the hooks went in may sleep again. */
static bool is_hooked(Locks *locks, Thread *thread, Lock *lock, const StackSnapshot *snapshot,
                      int64_t time_ns)
{
    Lock **unhooked = &thread->schedule.unhooked_lock;
    bool has_hook = locks_are_hooked(locks, thread->process, time_ns) &&
                    (lock != *unhooked || !snapshot || passes_hook(thread->process, snapshot));
    *unhooked = has_hook ? NULL : lock;
    return has_hook;
}

void futexes_identify(Futexes *futexes, Thread *thread, const struct FutexCall *call,
                      const StackSnapshot *snapshot, ThreadStateRow *wait)
{
    int command = command_of(call);
    bool inherits_priority = command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2;
    wait->lock_kind = LOCK_FUTEX;
    if (!thread->process->code ||
        (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET && !inherits_priority))
        return;
    int site = find_site(futexes, thread, call, snapshot, wait->stack_id);
    /* On its way out, a wait on a condition takes its mutex again, past any hook. */
    bool takes_again = site == LOCK_CONDITION && command != FUTEX_WAIT_BITSET;
    site = takes_again || inherits_priority ? LOCK_MUTEX : site;
    wait->lock_kind = site < LOCK_KIND_COUNT ? site
                      : site == SITE_COUNTER ? LOCK_FUTEX
                                             : site - SITE_FOREIGN_KINDS;
    if (wait->lock_kind == LOCK_JOIN)
        return;

    Locks *locks = futexes->builder->locks;
    uint64_t address = object_address(site, call);
    const Lock *known =
        wait->lock_kind == LOCK_PLAIN ? locks_find(locks, thread->process, address) : NULL;
    /* A mutex has no owner for an instant, and a counter passes through the value of a lock. */
    if (known && (known->kind == LOCK_MUTEX || known->kind == LOCK_FUTEX))
        wait->lock_kind = known->kind;
    Lock *lock = locks_meet(locks, thread->process, address, wait->lock_kind, wait->stack_id, 0);
    const Thread *holder =
        thread_named(futexes, thread, call, holder_tid(site, call, inherits_priority));
    wait->lock_id = lock ? lock->id : 0;
    wait->holder_thread_id = holder ? holder->row.id : 0;

    bool has_hook = !takes_again && (wait->lock_kind == LOCK_MUTEX || site == LOCK_RWLOCK) &&
                    is_hooked(locks, thread, lock, snapshot, wait->span.start_ns);
    thread->schedule.next_lock = lock_kind_is_held(wait->lock_kind) && !has_hook ? lock : NULL;
}

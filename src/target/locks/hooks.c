/* Reports each call of libc's lock functions. Every call goes on to its own function with its own
 * arguments. Nothing here waits, takes a lock, allocates or changes errno. */
#include "protocol/locks.h"
#include "protocol/seccomp_filter.h"
#include "protocol/title_memory.h"
#include "target/common/readable.h"
#include "target/common/sandbox.h"
#include "target/common/share.h"
#include "target/common/walk.h"

/* A hold of this many ticks, some 10 to 30 µs, is worth a stack. */
#define LONG_HOLD_TICKS 32768
#define HELD_SLOTS 16

/* Of glibc's types. */
#define MUTEX_TYPE_BITS 3
#define MUTEX_ROBUST_OR_INHERITING 0x30
#define MUTEX_INCONSISTENT INT32_MAX /* in place of the owner */
#define RWLOCK_WRITE_PHASE 1u
#define RWLOCK_WRITE_LOCKED 2u

#define INLINE __attribute__((always_inline)) static inline

typedef struct Hooked {
    int (*body)(uint64_t, uint64_t, uint64_t, uint64_t);
    uint64_t hook;
} Hooked;

/* As locks_entry.S pushes it. */
typedef struct Caller {
    uint64_t base, fp, return_address;
} Caller;

typedef struct Capture {
    LocksShared *shared;
    LocksShared *former; /* of a capture whose recorder was killed; or NULL */
    uint32_t number;
} Capture;

static Capture *capture;
static uint32_t capture_count;

static THREAD_LOCAL struct {
    LockBlock *block;
    uint32_t word_count; /* that the block has; the title's other threads can change no bound */
    uint32_t capture_number;
    uint32_t tid;
    bool is_writing; /* a signal handler may take a lock too */
    uint32_t taken_ticks[HELD_SLOTS];
} thread;

/* A thread may be inside a record when its capture ends, so the next capture takes over the
 * address. If the last is still open, the one before it gives its own. */
__attribute__((visibility("default"))) long tickscope_locks_open_1(void);
long tickscope_locks_open_1(void)
{
    long page = capture ? (long)capture : share_private_page();
    if (page < 0)
        return page;
    capture = (Capture *)page;
    LocksShared *last = capture->shared;
    bool is_last_open = last && last->is_open;
    void *shared = is_last_open ? capture->former : last;
    long fd = share_memory("tickscope-locks", sizeof(LocksShared), &shared);
    if (fd < 0)
        return fd;
    if (is_last_open) {
        last->is_open = false;
        capture->former = last;
    }
    capture->number = ++capture_count;
    STORE(capture->shared, (LocksShared *)shared);
    return fd;
}

void locks_before_system_call(const SandboxCall *call);
void locks_before_system_call(const SandboxCall *call)
{
    SeccompRequest request = sandbox_request(call);
    LocksShared *shared = LOAD(capture->shared);
    if (request.mode == SECCOMP_MODE_STRICT && shared) {
        shared->has_given_up = true;
        STORE(capture->shared, NULL);
    }
    if (request.mode == SECCOMP_MODE_FILTER &&
        !filter_spares(request.filter, SYS_rt_sigprocmask, locks_before_system_call, false))
        readable_stop_asking();
}

/* NULL unless a capture is open. A call may outlast the capture that it began in. */
INLINE LocksShared *open_capture(void)
{
    LocksShared *shared = LOAD(capture->shared);
    if (!shared || !shared->is_open || thread.is_writing)
        return NULL;
    if (__builtin_expect(thread.capture_number != capture->number, false)) {
        thread.capture_number = capture->number;
        thread.tid = tid_without_system_call();
        thread.block = NULL;
        thread.word_count = LOCK_BLOCK_WORDS;
    }
    return shared;
}

__attribute__((noinline)) static bool claim_block(LocksShared *shared)
{
    uint64_t count = LOAD(shared->claimed_count);
    while (count < LOAD(shared->supplied_count)) {
        uint16_t number = LOAD(shared->supply[count % LOCK_BLOCK_COUNT]);
        if (!__atomic_compare_exchange_n(&shared->claimed_count, &count, count + 1, true,
                                         __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            continue;
        thread.block = &shared->blocks[number % LOCK_BLOCK_COUNT];
        thread.word_count = 0;
        STORE(thread.block->tid, thread.tid);
        return true;
    }
    if (thread.block)
        STORE(thread.block->is_cut, true);
    thread.block = NULL;
    thread.word_count = LOCK_BLOCK_WORDS;
    __atomic_fetch_add(&shared->lost_count, 1, __ATOMIC_RELAXED);
    return false;
}

__attribute__((noinline)) static Walk write_stack(LocksShared *shared, const Caller *caller,
                                                  uint64_t *words)
{
    const uint64_t registers[] = {[FRAME_SP] = (uintptr_t)(caller + 1),
                                  [FRAME_FP] = caller->fp,
                                  [FRAME_BASE] = caller->base,
                                  [FRAME_PC] = caller->return_address};
    return walk_into((WalkCache){shared->rules, shared->generation}, registers,
                     (WalkOutput){words, UINT64_MAX, 0}, LOCK_DEPTH_LIMIT);
}

typedef struct Subject {
    uint64_t address;
    LockType type;
    const Caller *caller;
} Subject;

/* `asked_ticks` is only for RECORD_TAKEN, which has no stack. */
INLINE void report(LocksShared *shared, Subject lock, LockRecordKind kind, uint64_t ticks,
                   uint64_t asked_ticks, bool with_stack)
{
    thread.is_writing = true;
    in_order();
    uint32_t count = LOCK_RECORD_WORDS + (kind == RECORD_TAKEN);
    if (thread.word_count + count + (with_stack ? LOCK_DEPTH_LIMIT : 0) <= LOCK_BLOCK_WORDS ||
        claim_block(shared)) {
        uint64_t *words = thread.block->words + thread.word_count;
        Walk walk = with_stack ? write_stack(shared, lock.caller, words + count) : (Walk){0};
        words[0] = (LockHeader){.kind = kind,
                                .type = lock.type,
                                .is_complete = walk.end == STACK_COMPLETE,
                                .depth = walk.depth,
                                .caller = lock.caller->return_address}
                       .word;
        words[1] = lock.address;
        words[2] = ticks;
        if (kind == RECORD_TAKEN)
            words[3] = asked_ticks;
        thread.word_count += count + walk.depth;
        STORE(thread.block->word_count, thread.word_count);
    }
    in_order();
    thread.is_writing = false;
}

INLINE uint64_t slot_of(uint64_t address, uint64_t slot_count)
{
    return (address * 0x9e3779b97f4a7c15 >> 40) % slot_count;
}

/* Whether the call is about to wait. The recorder has the last word, from the holds. */
INLINE bool looks_busy(Subject lock)
{
    const pthread_mutex_t *mutex = (const void *)lock.address;
    uint32_t word = LOAD(*(const uint32_t *)lock.address);
    switch (lock.type) {
    case TYPE_MUTEX:
        return word && (uint32_t)LOAD(mutex->__data.__owner) != thread.tid;
    case TYPE_SPIN:
        return word != FREE_SPIN_LOCK;
    default:
        return word & (lock.type == TYPE_WRITER ? ~RWLOCK_WRITE_PHASE : RWLOCK_WRITE_LOCKED);
    }
}

/* A mutex that checks its owner refuses anyone else's unlock. */
INLINE bool may_unlock(Subject lock)
{
    const pthread_mutex_t *mutex = (const void *)lock.address;
    if (lock.type != TYPE_MUTEX || (uint32_t)LOAD(mutex->__data.__owner) == thread.tid)
        return true;
    int kind = mutex->__data.__kind, type = kind & MUTEX_TYPE_BITS;
    return mutex->__data.__owner == MUTEX_INCONSISTENT ||
           !(kind & MUTEX_ROBUST_OR_INHERITING || type == PTHREAD_MUTEX_RECURSIVE ||
             type == PTHREAD_MUTEX_ERRORCHECK);
}

/* Returns the ticks at which the call began. Stacks are walked here, outside the lock. */
INLINE uint64_t before_lock(LocksShared *shared, Subject lock, bool waits, bool *has_asked)
{
    uint64_t ticks = title_ticks(shared->clock);
    uint64_t *met = &shared->met_locks[slot_of(lock.address, LOCK_MET_SLOTS)];
    bool is_new = LOAD(*met) != lock.address;
    *has_asked = waits && looks_busy(lock);
    if (__builtin_expect(is_new || *has_asked, false))
        report(shared, lock, *has_asked ? RECORD_ASKED : RECORD_MET, ticks, 0, true);
    if (is_new)
        STORE(*met, lock.address);
    return ticks;
}

/* With 0 for `asked_ticks`, the call is not one that waits. */
INLINE void after_lock(Subject lock, uint64_t asked_ticks, bool is_taken, bool has_asked,
                       int result)
{
    LocksShared *shared = open_capture();
    if (!shared || !(is_taken || has_asked))
        return;
    uint64_t ticks = title_ticks(shared->clock);
    if (result == EOWNERDEAD)
        report(shared, lock, RECORD_ORPHANED, ticks, 0, false);
    if (is_taken) {
        thread.taken_ticks[slot_of(lock.address, HELD_SLOTS)] = ticks;
        report(shared, lock, RECORD_TAKEN, ticks, asked_ticks ?: ticks, false);
    } else {
        report(shared, lock, result == ETIMEDOUT ? RECORD_REFUSED : RECORD_FAILED, ticks, 0, false);
    }
}

INLINE void before_unlock(LocksShared *shared, Subject lock)
{
    uint64_t ticks = title_ticks(shared->clock);
    uint32_t held_ticks = ticks - thread.taken_ticks[slot_of(lock.address, HELD_SLOTS)];
    report(shared, lock, RECORD_RELEASED, ticks, 0, held_ticks >= LONG_HOLD_TICKS);
}

INLINE int handle(uint64_t first, uint64_t second, uint64_t third, uint64_t fourth,
                  const Hooked *hooked, const Caller *caller, uint64_t hook)
{
    LockAction action = hook >> 2;
    Subject lock = {action == ACTION_CONDITION ? second : first, hook & 3, caller};
    LocksShared *shared = open_capture();
    bool locks = shared && (action == ACTION_LOCK || action == ACTION_TRY), has_asked = false;
    bool unlocks =
        shared && (action == ACTION_UNLOCK || action == ACTION_CONDITION) && may_unlock(lock);
    uint64_t asked_ticks = locks ? before_lock(shared, lock, action == ACTION_LOCK, &has_asked) : 0;
    if (unlocks)
        before_unlock(shared, lock);
    if (shared && action == ACTION_INIT)
        report(shared, lock, RECORD_MADE, title_ticks(shared->clock), 0, true);

    int result = hooked->body(first, second, third, fourth);
    /* locks_entry.S relies on the body's returning here. */
    OPAQUE(result);
    if (locks)
        after_lock(lock, action == ACTION_LOCK ? asked_ticks : 0, !result || result == EOWNERDEAD,
                   has_asked, result);
    else if (unlocks && action == ACTION_CONDITION)
        after_lock(lock, 0, result != ENOTRECOVERABLE, false, result);
    return result;
}

int locks_handle(uint64_t first, uint64_t second, uint64_t third, uint64_t fourth,
                 const Hooked *hooked, const Caller *caller);
int locks_handle(uint64_t first, uint64_t second, uint64_t third, uint64_t fourth,
                 const Hooked *hooked, const Caller *caller)
{
    /* The two commonest calls each get a copy without the other cases. */
    if (hooked->hook == LOCK_HOOK(ACTION_LOCK, TYPE_MUTEX))
        return handle(first, second, third, fourth, hooked, caller,
                      LOCK_HOOK(ACTION_LOCK, TYPE_MUTEX));
    if (hooked->hook == LOCK_HOOK(ACTION_UNLOCK, TYPE_MUTEX))
        return handle(first, 0, 0, 0, hooked, caller, LOCK_HOOK(ACTION_UNLOCK, TYPE_MUTEX));
    return handle(first, second, third, fourth, hooked, caller, hooked->hook);
}

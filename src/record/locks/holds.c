#include "record/locks/holds.h"

#include "symbols/binary/address_space.h"

#define CALLER_CACHE_BITS 16

/* It is in two lists, newest first: its lock's and its thread's. */
typedef struct OpenHold {
    struct OpenHold *next_of_lock;
    struct OpenHold *next_of_locker;
    Lock *lock;
    Locker *locker;
    LockHoldRow row;
    uint64_t caller;
    uint32_t depth; /* of a recursive mutex, or of a reader's repeated locks */
    uint32_t noted_round;
} OpenHold;

void holds_init(Holds *holds, Builder *builder, Process *process)
{
    *holds = (Holds){.builder = builder, .process = process};
    id_table_init(&holds->caller_stacks, CALLER_CACHE_BITS);
}

void holds_clear(Holds *holds)
{
    id_table_destroy(&holds->caller_stacks);
}

static ProcessCode *code_of(const Holds *holds)
{
    return holds->process->code ?: holds->process->last_code;
}

static int64_t store_stack(const Holds *holds, const LockRecord *record)
{
    if (!record->header.depth || !code_of(holds))
        return 0;
    return process_code_store_returns(code_of(holds), record->stack, record->header.depth,
                                      record->header.is_complete);
}

static int64_t store_caller(Holds *holds, uint64_t caller)
{
    if (!code_of(holds))
        return 0;
    uint64_t version =
        process_code_space(code_of(holds))->version << 32 ^ writer_epoch(holds->builder->writer);
    int64_t id = id_table_get(&holds->caller_stacks, caller, version);
    if (!id) {
        id = process_code_store_returns(code_of(holds), &caller, 1, false);
        id_table_set(&holds->caller_stacks, caller, version, id);
    }
    return id;
}

static Lock *meet(Holds *holds, const LockRecord *record, int64_t stack_id)
{
    static const LockKind kinds[] = {[TYPE_MUTEX] = LOCK_MUTEX,
                                     [TYPE_SPIN] = LOCK_SPIN,
                                     [TYPE_WRITER] = LOCK_RWLOCK,
                                     [TYPE_READER] = LOCK_RWLOCK};
    Locks *locks = holds->builder->locks;
    LockKind kind = kinds[record->header.type];
    Lock *lock = locks_find(locks, holds->process, record->address);
    bool is_made = record->header.kind == RECORD_MADE;
    if (lock && lock->kind == kind && !is_made && !locks_want_stack(locks, lock))
        return lock;
    /* One helper may make all of a program's locks, so its callers tell makers apart too. */
    uint64_t maker = is_made;
    for (int i = 0; is_made && i < MIN(record->header.depth, 3); i++)
        maker = maker * 31 + record->stack[i];
    return locks_meet(locks, holds->process, record->address, kind,
                      stack_id ?: store_caller(holds, record->header.caller), maker);
}

static void write_hold(Holds *holds, OpenHold *hold, RowAdder *add)
{
    hold->row.stack_id = hold->row.stack_id ?: store_caller(holds, hold->caller);
    locks_add_hold(holds->builder->locks, hold->lock, &hold->row, add);
}

static void drop_hold(OpenHold *hold)
{
    OpenHold **link = &hold->lock->open_holds;
    while (*link != hold)
        link = &(*link)->next_of_lock;
    *link = hold->next_of_lock;
    for (link = &hold->locker->holds; *link != hold;)
        link = &(*link)->next_of_locker;
    *link = hold->next_of_locker;
    g_free(hold);
}

static void note_release(Lock *lock, LockMode mode, int64_t time_ns, int64_t thread_id)
{
    lock->released_ns[mode] = MAX(lock->released_ns[mode], time_ns);
    lock->releaser_ids[mode] = thread_id;
}

/* The mode whose latest release a hold of this mode had to wait for. */
static LockMode obstacle_to(const Lock *lock, LockMode mode)
{
    return mode == LOCK_EXCLUSIVE && lock->released_ns[LOCK_SHARED] > lock->released_ns[mode]
               ? LOCK_SHARED
               : LOCK_EXCLUSIVE;
}

static void end_hold(Holds *holds, OpenHold *hold, int64_t end_ns)
{
    Span *span = &hold->row.span;
    /* A processor may read the clock a little before it has the lock. */
    int64_t free_ns = hold->lock->released_ns[obstacle_to(hold->lock, hold->row.mode)];
    span->start_ns = MAX(span->start_ns, MIN(free_ns, end_ns));
    span->duration_ns = MAX(end_ns - span->start_ns, 0);
    write_hold(holds, hold, writer_add);
    note_release(hold->lock, hold->row.mode, end_ns, hold->row.thread_id);
    drop_hold(hold);
}

static OpenHold *find_own_hold(const Lock *lock, const Locker *locker)
{
    OpenHold *hold = lock->open_holds;
    while (hold && hold->locker != locker)
        hold = hold->next_of_lock;
    return hold;
}

/* Of the threads that keep a hold of this mode from starting, the one that came first; or 0. */
static int64_t holder_against(const Lock *lock, const Locker *locker, LockMode mode)
{
    int64_t thread_id = 0;
    for (const OpenHold *hold = lock->open_holds; hold; hold = hold->next_of_lock) {
        if (hold->locker != locker && (mode == LOCK_EXCLUSIVE || hold->row.mode != mode))
            thread_id = hold->row.thread_id;
    }
    return thread_id;
}

static LockMode mode_of(const LockRecord *record)
{
    return record->header.type == TYPE_READER ? LOCK_SHARED : LOCK_EXCLUSIVE;
}

static void begin_call(Locker *locker, Lock *lock, int64_t time_ns, int64_t stack_id)
{
    locker->asked = lock;
    locker->is_waiting = false;
    locker->noted_round = 0;
    locker->wait = (LockWaitRow){.span.start_ns = time_ns,
                                 .thread_id = locker->thread->row.id,
                                 .stack_id = stack_id,
                                 .source = LOCK_WAIT_OF_HOOK};
}

static void end_wait(Holds *holds, Locker *locker, int64_t end_ns)
{
    Span *span = &locker->wait.span;
    span->start_ns = MAX(span->start_ns, holds->builder->start_ns);
    span->duration_ns = MAX(end_ns - span->start_ns, 0);
    locks_add_wait(holds->builder->locks, locker->asked, &locker->wait, writer_add);
}

/* The call has waited if another thread stood in its way since it began. */
static void take(Holds *holds, Locker *locker, Lock *lock, const LockRecord *record)
{
    LockMode mode = mode_of(record), obstacle = obstacle_to(lock, mode);
    int64_t thread_id = locker->thread->row.id;
    if (locker->asked != lock)
        begin_call(locker, lock, record->asked_ns, 0);
    OpenHold *hold = find_own_hold(lock, locker);
    int64_t stack_id = locker->wait.stack_id;
    bool has_waited =
        lock->released_ns[obstacle] > record->asked_ns && lock->releaser_ids[obstacle] != thread_id;
    if (!hold && has_waited && record->asked_ns < record->time_ns) {
        locker->wait.span.start_ns = record->asked_ns;
        locker->wait.stack_id = stack_id ?: store_caller(holds, record->header.caller);
        end_wait(holds, locker, record->time_ns);
    }
    locker->asked = NULL;
    if (hold) {
        hold->depth++;
        return;
    }
    hold = g_new(OpenHold, 1);
    *hold = (OpenHold){lock->open_holds,
                       locker->holds,
                       lock,
                       locker,
                       {{0, record->time_ns, 0}, thread_id, mode, stack_id, 0, false},
                       record->header.caller,
                       .depth = 1};
    lock->open_holds = locker->holds = hold;
}

/* A plain mutex or a spin lock may be released by a thread that did not take it. */
static void release(Holds *holds, Locker *locker, const LockRecord *record)
{
    Lock *lock = locks_find(holds->builder->locks, holds->process, record->address);
    if (!lock)
        return;
    OpenHold *hold = find_own_hold(lock, locker);
    if (!hold && lock->kind != LOCK_RWLOCK)
        hold = lock->open_holds;
    if (!hold) {
        note_release(lock, lock->open_holds ? LOCK_SHARED : LOCK_EXCLUSIVE, record->time_ns,
                     locker->thread->row.id);
    } else if (--hold->depth == 0) {
        hold->row.stack_id = hold->row.stack_id ?: store_stack(holds, record);
        end_hold(holds, hold, record->time_ns);
    }
}

void holds_handle(Holds *holds, Locker *locker, const LockRecord *record)
{
    LockRecordKind kind = record->header.kind;
    if (kind == RECORD_RELEASED) {
        release(holds, locker, record);
        return;
    }
    int64_t stack_id = store_stack(holds, record);
    Lock *lock = meet(holds, record, stack_id);
    if (lock && kind == RECORD_TAKEN) {
        take(holds, locker, lock, record);
    } else if (lock && kind == RECORD_ORPHANED) {
        if (lock->open_holds)
            end_hold(holds, lock->open_holds, record->time_ns);
    } else if (lock && (kind == RECORD_MET || kind == RECORD_ASKED)) {
        begin_call(locker, lock, record->time_ns, stack_id);
        locker->is_waiting = kind == RECORD_ASKED;
        locker->wait.holder_thread_id = holder_against(lock, locker, mode_of(record));
    } else {
        if (lock && kind == RECORD_REFUSED && locker->asked == lock)
            end_wait(holds, locker, record->time_ns);
        locker->asked = NULL;
    }
}

void holds_note_unfinished(Holds *holds, Locker *locker)
{
    uint32_t round = writer_note_round(holds->builder->writer);
    for (OpenHold *hold = locker->holds; hold; hold = hold->next_of_locker) {
        OpenHold copy = *hold;
        copy.row.truncated = true;
        if (hold->noted_round != round)
            write_hold(holds, &copy, writer_add_unfinished);
        hold->noted_round = round;
    }
    LockWaitRow wait = locker->wait;
    wait.truncated = true;
    if (locker->asked && locker->is_waiting && locker->noted_round != round)
        locks_add_wait(holds->builder->locks, locker->asked, &wait, writer_add_unfinished);
    locker->noted_round = round;
}

void holds_end(Holds *holds, Locker *locker, int64_t end_ns, bool truncated)
{
    while (locker->holds) {
        OpenHold *hold = locker->holds;
        hold->row.span.duration_ns = MAX(end_ns - hold->row.span.start_ns, 0);
        hold->row.truncated = truncated;
        write_hold(holds, hold, writer_add);
        note_release(hold->lock, hold->row.mode, end_ns, hold->row.thread_id);
        drop_hold(hold);
    }
    locker->wait.truncated = truncated;
    if (locker->asked && locker->is_waiting)
        end_wait(holds, locker, end_ns);
    locker->asked = NULL;
}

void holds_forget(Locker *locker)
{
    while (locker->holds)
        drop_hold(locker->holds);
    locker->asked = NULL;
}

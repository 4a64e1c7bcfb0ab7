#include "target/runtime/thread.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "protocol/seccomp.h"
#include "protocol/title_actions.h"
#include "target/runtime/text.h"

#define DROPS_BETWEEN_CHECKS 1024
#define CHECK_PERIOD_NS 1000000000
#define SPARE_COUNT 128
#define EXIT_ROUNDS 3 /* of the four that glibc gives to destructors; sanitizers want the last */

THREAD_LOCAL Thread *this_thread;
static THREAD_LOCAL char own_name[TITLE_NAME_LIMIT_BYTES + 1];
static pthread_key_t exit_key;
static uintptr_t main_stack_top;
static pthread_t main_thread; /* 0 if another thread loaded the library */
static uint64_t last_scope_base;

/* For the threads that start to report in a sandbox. The process's lock guards them. */
static struct {
    Thread *untouched;
    int untouched_count;
    Thread *returned;
} spares;

void thread_map_spares(void)
{
    spares.untouched = process_map_unforked(SPARE_COUNT * sizeof(Thread));
    spares.untouched_count = spares.untouched ? SPARE_COUNT : 0;
}

static Thread *thread_new(void)
{
    if (!process_is_sandboxed())
        return process_map_unforked(sizeof(Thread));
    Thread *thread = spares.returned;
    if (!thread)
        return spares.untouched_count > 0 ? &spares.untouched[--spares.untouched_count] : NULL;
    spares.returned = thread->next_spare;
    return memset(thread, 0, sizeof *thread);
}

static void thread_free(Thread *thread)
{
    Shelter shelter;
    if (!process_lock(&shelter))
        return;
    buffer_remove_thread(thread->header);
    if (process_is_sandboxed()) {
        thread->next_spare = spares.returned;
        spares.returned = thread;
    } else {
        munmap(thread, sizeof *thread);
    }
    process_unlock(&shelter);
}

static bool is_on_main_stack(void)
{
    return main_stack_top - stack_pointer() < OWN_STACK_BYTES;
}

static void attach(Thread *thread)
{
    /* A thread that libc made has its descriptor at the top of its stack. */
    bool is_main = pthread_self() == main_thread || is_on_main_stack();
    thread->stack_top = is_main ? main_stack_top : (uintptr_t)pthread_self();
    buffer_remove_thread(thread->header);
    buffer_add_thread();
    thread->cursor = thread->limit = NULL;
    thread->block = NULL;
    thread->pix.record = NULL;
    thread->gap = (Gap){0};
    thread->header = session.header;
    thread->block_count = session.block_count;
    thread->mapping = buffer_mapping();
    thread->epoch = session.epoch;
    sites_clear(&thread->sites);
}

Thread *thread_prepare(void)
{
    if (thread_is_current(this_thread))
        return this_thread;
    Shelter shelter;
    if (!tickscope_may_record() || !process_lock(&shelter))
        return NULL;
    session_update(false);
    if (session.header && !this_thread) {
        this_thread = thread_new();
        pthread_setspecific(exit_key, this_thread);
        if (!this_thread)
            __atomic_fetch_add(&session.header->lost_count, 1, __ATOMIC_RELAXED);
    }
    Thread *thread = session.header ? this_thread : NULL;
    if (thread && thread->epoch != session.epoch)
        attach(thread);
    process_unlock(&shelter);
    return thread;
}

static bool is_full(const Thread *thread)
{
    return __atomic_load_n(&thread->header->used_count, __ATOMIC_RELAXED) >= thread->block_count;
}

/* Takes the lowest free block, whose pages are the likeliest to be there already. 0 if none is. */
static uint32_t take_block(const Thread *thread)
{
    TitleHeader *header = thread->header;
    __atomic_fetch_add(&header->used_count, 1, __ATOMIC_RELAXED);
    for (uint32_t word = 0; word < thread->mapping.block_count / 64; word++) {
        uint64_t used = __atomic_load_n(&header->used[word], __ATOMIC_RELAXED);
        while (~used) {
            uint32_t bit = __builtin_ctzll(~used);
            used = __atomic_fetch_or(&header->used[word], UINT64_C(1) << bit, __ATOMIC_ACQUIRE);
            if (!(used >> bit & 1) && word * 64 + bit >= TITLE_HEADER_BLOCKS)
                return word * 64 + bit;
            used |= UINT64_C(1) << bit;
        }
    }
    __atomic_fetch_sub(&header->used_count, 1, __ATOMIC_RELAXED);
    return 0;
}

static void seal_block(Thread *thread, uint32_t next)
{
    thread->block->used_words = thread->cursor - thread->block->words;
    __atomic_store_n(&thread->block->next, next, __ATOMIC_RELEASE);
}

/* Writes a record of some words and perhaps a string. In a shelter, and there is room. */
static void put_record(Thread *thread, TitleRecordKind kind, const void *words, size_t size_bytes,
                       const char *string)
{
    Text text = text_of(string, TICKSCOPE_UTF8, TITLE_NAME_LIMIT_BYTES);
    text_measure(&text);
    uint64_t *record = thread->cursor;
    uint64_t *after_words = record + 1 + size_bytes / sizeof *record;
    thread->cursor = after_words + (string ? title_string_words(text.size_bytes) : 0);
    record_open(record, thread->cursor - record);
    memcpy(record + 1, words, size_bytes);
    if (string)
        text_write(&text, after_words);
    uint32_t number = kind == TITLE_ACTION ? thread->cursor - record : 0;
    record_store(record, title_head(kind, number, title_ticks(session.clock)));
}

static void announce(Thread *thread, uint32_t index)
{
    bool may_ask_kernel = !process_is_sandboxed();
    uint64_t tid = may_ask_kernel ? (uint32_t)gettid() : tid_without_system_call();
    char kernel_name[16] = "";
    if (may_ask_kernel)
        prctl(PR_GET_NAME, kernel_name);
    put_record(thread, TITLE_THREAD, &tid, sizeof tid, kernel_name);
    uint64_t base = __atomic_add_fetch(&last_scope_base, TITLE_SCOPE_STEP, __ATOMIC_RELAXED);
    thread->scope_bias = base - (uintptr_t)thread->block;
    const uint64_t action[] = {title_action_word(ACTION_SCOPE_BASE, 0), base};
    put_record(thread, TITLE_ACTION, action, sizeof action, NULL);
    __atomic_fetch_or(&thread->header->started[index / 64], UINT64_C(1) << index % 64,
                      __ATOMIC_RELEASE);
    __atomic_fetch_add(&thread->header->started_count, 1, __ATOMIC_RELEASE);
}

/* In a shelter. */
static bool switch_block(Thread *thread)
{
    uint32_t index = is_full(thread) ? 0 : take_block(thread);
    if (!index)
        return false;
    bool was_dropping = !thread_close(thread);
    bool is_first = !thread->block;
    if (!is_first)
        seal_block(thread, index);
    TitleBlock *block = title_block(thread->mapping.start, index);
    thread->scope_bias += (uintptr_t)thread->block + TITLE_BLOCK_BYTES - (uintptr_t)block;
    thread->block = block;
    thread->cursor = thread->block->words;
    if (is_first)
        announce(thread, index);
    if (was_dropping && own_name[0])
        put_record(thread, TITLE_NAME, "", 0, own_name);
    if (thread->gap.lost_count || thread->gap.closed_count || thread->gap.opened_count)
        put_record(thread, TITLE_GAP, &thread->gap, sizeof thread->gap, NULL);
    thread->gap = (Gap){0};
    if (thread->sites.overflow_count > SITE_SLOTS)
        sites_clear(&thread->sites);
    thread_reopen(thread, thread->block->words + TITLE_BLOCK_WORDS);
    return true;
}

void thread_count_drop(Thread *thread, TitleRecordKind kind)
{
    Gap *gap = &thread->gap;
    if (!gap->from_ticks) {
        gap->from_ticks = title_ticks(session.clock);
        __atomic_store_n(&thread->header->lost_ticks, gap->from_ticks, __ATOMIC_RELAXED);
    }
    if (kind == TITLE_END && gap->opened_count > 0) {
        ADD_TO(gap->opened_count, -1);
    } else if (kind == TITLE_END) {
        ADD_TO(gap->closed_count, 1);
    } else if (kind != TITLE_NAME && kind != TITLE_PIX) {
        ADD_TO(gap->opened_count, kind == TITLE_BEGIN);
        ADD_TO(gap->lost_count, 1);
        __atomic_fetch_add(&thread->header->lost_count, 1, __ATOMIC_RELAXED);
    }
    __atomic_store_n(&thread->limit, NULL, __ATOMIC_RELEASE);
}

/* A recorder that has died says nothing; the memory just stays full. */
static bool should_check_recorder(Thread *thread)
{
    uint64_t now_ns = title_ticks(TITLE_CLOCK_MONOTONIC);
    if (now_ns - thread->checked_ns < CHECK_PERIOD_NS)
        return false;
    thread->checked_ns = now_ns;
    return true;
}

/* Returns true if the thread may have more blocks to take from. */
static bool map_more(Thread *thread)
{
    Shelter shelter;
    if (thread->mapping.block_count == thread->block_count || !process_lock(&shelter))
        return false;
    if (thread->epoch == session.epoch) {
        thread->mapping = buffer_map_whole();
        thread->block_count = thread->mapping.block_count;
    }
    process_unlock(&shelter);
    return true;
}

static __attribute__((noinline)) bool find_room(Thread *thread)
{
    Shelter shelter;
    if ((session_is_spent(thread->header) || (is_full(thread) && should_check_recorder(thread))) &&
        process_lock(&shelter)) {
        session_update(true);
        process_unlock(&shelter);
    }
    if (thread->epoch != __atomic_load_n(&session.epoch, __ATOMIC_RELAXED))
        return true;
    shelter_enter(&shelter);
    bool has_room = switch_block(thread);
    shelter_leave(&shelter);
    return has_room || map_more(thread);
}

bool thread_make_room(Thread *thread, TitleRecordKind kind)
{
    if (!thread->header) /* a signal handler has forked */
        return true;
    if (shelter_is_interrupted()) {
        __atomic_fetch_add(&thread->header->lost_count, kind != TITLE_END, __ATOMIC_RELAXED);
        return false;
    }
    /* A title that outruns its recorder should not be slowed further for that. */
    if ((!is_full(thread) || thread->drop_count++ % DROPS_BETWEEN_CHECKS == 0) && find_room(thread))
        return true;
    thread_count_drop(thread, kind);
    return false;
}

/* Returns false if there is no room. */
static bool put_name(Thread *thread)
{
    Shelter shelter;
    shelter_enter(&shelter);
    uint64_t *limit = thread_close(thread);
    bool has_room =
        limit && (size_t)(limit - thread->cursor) > title_string_words(strlen(own_name));
    if (has_room)
        put_record(thread, TITLE_NAME, "", 0, own_name);
    thread_reopen(thread, limit);
    shelter_leave(&shelter);
    return has_room;
}

void tickscope_name_thread(const char *name)
{
    Shelter shelter;
    shelter_enter(&shelter);
    Text text = text_of(name, TICKSCOPE_UTF8, TITLE_NAME_LIMIT_BYTES);
    text_measure(&text);
    text_copy(&text, own_name);
    own_name[text.size_bytes] = '\0';
    shelter_leave(&shelter);
    for (Thread *thread; (thread = thread_prepare());) {
        if (put_name(thread) || !thread_make_room(thread, TITLE_NAME))
            break;
    }
}

static void thread_exit(void *value)
{
    Thread *thread = value;
    /* Goes last, since the title's own destructors may report events. */
    if (++thread->exit_rounds < EXIT_ROUNDS && pthread_setspecific(exit_key, thread) == 0)
        return;
    Shelter shelter;
    shelter_enter(&shelter);
    if (thread->epoch == __atomic_load_n(&session.epoch, __ATOMIC_RELAXED)) {
        if (!thread->limit)
            switch_block(thread);
        thread_close(thread);
        if (thread->block) {
            thread->block->exit_ticks = title_ticks(session.clock);
            seal_block(thread, TITLE_NEXT_EXITED);
        }
    }
    this_thread = NULL;
    shelter_leave(&shelter);
    thread_free(thread);
}

/* Until this has run, the gate is closed. */
__attribute__((constructor)) static void start_runtime(void)
{
    int error = errno;
    main_stack_top = getauxval(AT_RANDOM); /* the kernel puts those bytes above the first frame */
    main_thread = is_on_main_stack() ? pthread_self() : 0;
    if (process_start() && pthread_key_create(&exit_key, thread_exit) == 0)
        session_start();
    errno = error;
}

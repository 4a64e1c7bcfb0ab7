#include "record/locks/reader.h"

#include <sys/mman.h>

#include "record/locks/holds.h"
#include "record/model/registry.h"

#define BATCH_RECORDS 32768
#define NEVER_NS INT64_MAX

#define READ(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)

/* The records of one thread. */
typedef struct Log {
    Locker locker;
    uint32_t tid;
    GQueue blocks;     /* of LockBlock, oldest first */
    uint64_t position; /* in the oldest */
    int64_t next_ns;   /* of the record there; NEVER_NS if there is none yet */
    int64_t latest_ns;
} Log;

struct LockReader {
    Session *session;
    LocksShared *shared;
    TitleClock *clock;
    ClockSegment segment;
    Holds holds;
    GHashTable *logs;   /* by tid */
    GArray *own_code;   /* of AddressRange */
    GPtrArray *unowned; /* blocks that are claimed, but have no tid yet */
    uint16_t supply[LOCK_BLOCK_COUNT];
    uint64_t supplied_count;
    uint64_t claimed_count;
    uint64_t lost_count;
    int64_t whole_ns; /* when nothing more had been lost */
};

LockReader *lock_reader_new(Session *session, const LocksMessage *message, TitleClock *clock)
{
    Process *process = registry_claim_process(session, message->pid, message->time_ns);
    if (!process)
        return NULL;
    LockReader *reader = g_new(LockReader, 1);
    *reader = (LockReader){.session = session,
                           .shared = message->shared,
                           .clock = clock,
                           .logs = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                           .own_code = g_array_new(FALSE, FALSE, sizeof(AddressRange)),
                           .unowned = g_ptr_array_new(),
                           .supplied_count = LOCK_BLOCK_COUNT,
                           .whole_ns = message->time_ns};
    for (int i = 0; i < LOCK_BLOCK_COUNT; i++)
        reader->supply[i] = i;
    holds_init(&reader->holds, session->builder, process);
    return reader;
}

void lock_reader_add_own_code(LockReader *reader, AddressRange code)
{
    g_array_append_val(reader->own_code, code);
}

static void give_to_logs(LockReader *reader)
{
    uint64_t claimed_count = MIN(READ(reader->shared->claimed_count), reader->supplied_count);
    for (; reader->claimed_count < claimed_count; reader->claimed_count++) {
        uint16_t number = reader->supply[reader->claimed_count % LOCK_BLOCK_COUNT];
        g_ptr_array_add(reader->unowned, &reader->shared->blocks[number]);
    }
    guint kept = 0;
    for (guint i = 0; i < reader->unowned->len; i++) {
        LockBlock *block = reader->unowned->pdata[i];
        uint32_t tid = READ(block->tid);
        if (!tid) {
            reader->unowned->pdata[kept++] = block;
            continue;
        }
        Log *log = g_hash_table_lookup(reader->logs, GUINT_TO_POINTER(tid));
        if (!log) {
            log = g_new0(Log, 1);
            log->tid = tid;
            g_hash_table_insert(reader->logs, GUINT_TO_POINTER(tid), log);
        }
        g_queue_push_tail(&log->blocks, block);
    }
    g_ptr_array_set_size(reader->unowned, kept);
}

static void recycle_oldest(LockReader *reader, Log *log)
{
    LockBlock *block = g_queue_pop_head(&log->blocks);
    block->tid = block->is_cut = block->word_count = log->position = 0;
    size_t place = reader->supplied_count++ % LOCK_BLOCK_COUNT;
    reader->shared->supply[place] = reader->supply[place] = block - reader->shared->blocks;
    __atomic_store_n(&reader->shared->supplied_count, reader->supplied_count, __ATOMIC_RELEASE);
}

/* Sets `next_ns`, and gives back the blocks that have been read. */
static void look_ahead(LockReader *reader, Log *log)
{
    log->next_ns = NEVER_NS;
    while (log->blocks.head) {
        const LockBlock *block = log->blocks.head->data;
        bool is_cut = READ(block->is_cut);
        uint64_t word_count = READ(block->word_count);
        if (log->position + LOCK_RECORD_WORDS <= MIN(word_count, LOCK_BLOCK_WORDS)) {
            int64_t time_ns =
                title_clock_ns(reader->clock, &reader->segment, block->words[log->position + 2]);
            log->next_ns = MAX(time_ns, log->latest_ns);
            return;
        }
        if (!is_cut && log->blocks.length == 1)
            return;
        if (is_cut)
            holds_forget(&log->locker);
        recycle_oldest(reader, log);
    }
}

static void end_thread(LockReader *reader, Log *log, int64_t end_ns)
{
    Thread *thread = log->locker.thread;
    if (!thread)
        return;
    holds_end(&reader->holds, &log->locker, MIN(thread->row.end_ns ?: end_ns, end_ns),
              !thread->row.end_ns);
    registry_release_thread(reader->session->builder->registry, thread, 0);
    log->locker.thread = NULL;
}

static bool is_own_code(const LockReader *reader, uint64_t address)
{
    FOR_EACH (const AddressRange, range, reader->own_code) {
        if (address >= range->start && address < range->end)
            return true;
    }
    return false;
}

static void read_record(LockReader *reader, Log *log)
{
    const uint64_t *words = ((const LockBlock *)log->blocks.head->data)->words + log->position;
    LockRecord record;
    record.header.word = READ(words[0]);
    record.address = words[1];
    record.time_ns = log->latest_ns = log->next_ns;
    size_t head_words = LOCK_RECORD_WORDS + (record.header.kind == RECORD_TAKEN);
    log->position += head_words + record.header.depth;
    if (log->position > LOCK_BLOCK_WORDS || record.header.depth > LOCK_DEPTH_LIMIT ||
        is_own_code(reader, record.header.caller))
        return;
    if (record.header.depth)
        memcpy(record.stack, words + head_words, record.header.depth * sizeof *words);
    if (record.header.kind == RECORD_TAKEN)
        record.asked_ns = title_clock_ns(reader->clock, &reader->segment, words[3]);

    const Thread *thread = log->locker.thread;
    if (!thread || (thread->row.end_ns && thread->row.end_ns < record.time_ns)) {
        end_thread(reader, log, record.time_ns);
        log->locker.thread = registry_claim_thread(reader->session, reader->holds.process, log->tid,
                                                   record.time_ns, NULL);
    }
    holds_handle(&reader->holds, &log->locker, &record);
}

/* Reads the log that is furthest behind, until it passes another. Returns how many records. */
static int read_earliest(LockReader *reader, GPtrArray *ready, int64_t until_ns, int limit)
{
    guint first = 0;
    int64_t second_ns = until_ns;
    for (guint i = 1; i < ready->len; i++) {
        int64_t time_ns = ((Log *)ready->pdata[i])->next_ns;
        int64_t first_ns = ((Log *)ready->pdata[first])->next_ns;
        second_ns = MIN(second_ns, MAX(time_ns, first_ns));
        first = time_ns < first_ns ? i : first;
    }
    Log *log = ready->pdata[first];
    int count = 0;
    for (; log->next_ns <= second_ns && count < limit; count++) {
        read_record(reader, log);
        look_ahead(reader, log);
    }
    if (log->next_ns > until_ns)
        g_ptr_array_remove_index_fast(ready, first);
    return count;
}

static void report_losses(LockReader *reader, int64_t time_ns)
{
    Builder *builder = reader->session->builder;
    uint64_t lost_count = READ(reader->shared->lost_count);
    if (lost_count > reader->lost_count && lost_count <= UINT64_C(1) << 48) {
        builder_lose(builder, "locks", 0, reader->whole_ns, time_ns,
                     lost_count - reader->lost_count);
        builder_warn(builder, "The title took locks faster than the recorder could store them, so "
                              "some holds and waits are missing; the view \"losses\" says when.");
        reader->lost_count = lost_count;
    }
    reader->whole_ns = MAX(reader->whole_ns, time_ns);
}

/* A thread that has ended leaves its last block, and maybe a hold. */
static gboolean retire_log(G_GNUC_UNUSED void *tid, void *value, void *reader)
{
    Log *log = value;
    const Thread *thread = log->locker.thread;
    if (log->next_ns != NEVER_NS || !thread || !thread->row.end_ns ||
        (log->blocks.head && !log->position))
        return false;
    end_thread(reader, log, thread->row.end_ns);
    if (log->blocks.head)
        recycle_oldest(reader, log);
    return true;
}

bool lock_reader_read(LockReader *reader, int64_t until_ns)
{
    give_to_logs(reader);
    g_autoptr(GPtrArray) ready = g_ptr_array_new();
    FOR_EACH_VALUE (Log, log, reader->logs) {
        look_ahead(reader, log);
        if (log->next_ns <= until_ns)
            g_ptr_array_add(ready, log);
    }
    for (int left = BATCH_RECORDS; left > 0 && ready->len > 0;)
        left -= read_earliest(reader, ready, until_ns, left);
    g_hash_table_foreach_remove(reader->logs, retire_log, reader);
    report_losses(reader, until_ns);
    return ready->len > 0;
}

void lock_reader_note_unfinished(LockReader *reader)
{
    FOR_EACH_VALUE (Log, log, reader->logs)
        holds_note_unfinished(&reader->holds, &log->locker);
}

void lock_reader_finish(LockReader *reader, int64_t end_ns)
{
    reader->shared->is_open = false;
    /* The bound is for a title that goes on writing, and lies about the time. */
    int batch_limit = LOCK_BLOCK_COUNT * LOCK_BLOCK_WORDS / LOCK_RECORD_WORDS / BATCH_RECORDS + 1;
    while (batch_limit-- > 0 && lock_reader_read(reader, end_ns))
        continue;
    FOR_EACH_VALUE (Log, log, reader->logs) {
        end_thread(reader, log, end_ns);
        g_queue_clear(&log->blocks);
    }
    if (reader->shared->has_given_up)
        builder_warn(reader->session->builder,
                     "The title entered seccomp's strict mode, which forbids reading a clock, so "
                     "its later holds of locks are missing.");
    process_unref(reader->holds.process);
    holds_clear(&reader->holds);
    g_hash_table_unref(reader->logs);
    g_array_unref(reader->own_code);
    g_ptr_array_unref(reader->unowned);
    /* The title keeps its mapping, but not the pages. */
    madvise(reader->shared, sizeof *reader->shared, MADV_REMOVE);
    munmap(reader->shared, sizeof *reader->shared);
    g_free(reader);
}

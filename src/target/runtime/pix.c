#include "target/runtime/pix.h"

#include "target/runtime/thread.h"

static TitleRecordKind kind_of(uint64_t first_word)
{
    PixType type = pix_type_of(first_word);
    return type == PIX_END ? TITLE_END : type == PIX_BEGIN ? TITLE_BEGIN : TITLE_MARKER;
}

/* Gives back the room that the last event left, unless another record has followed it. */
static void close_record(Thread *thread)
{
    PixThread *pix = &thread->pix;
    uint64_t *record = pix->record;
    pix->record = NULL;
    size_t size_words = ((uintptr_t)pix->info.destination - (uintptr_t)record) / sizeof *record;
    if (!record || size_words - 1 >= TITLE_PIX_ROOM_WORDS - 1)
        return;
    if (record == pix->scratch) {
        if (size_words > 1)
            thread_count_drop(thread, kind_of(record[1]));
    } else if (thread_scope_at(thread, thread->cursor) == pix->end_scope) {
        record_store(record, *record | title_head(0, size_words, 0));
        record_store(record + size_words, 0); /* the end marker */
        thread->cursor = record + size_words;
    }
}

static uint64_t *open_record(Thread *thread)
{
    uint64_t *record = thread_cursor(thread);
    if (!thread_has_room(thread, record, TITLE_PIX_ROOM_WORDS))
        return thread_make_room(thread, TITLE_PIX) ? NULL : thread->pix.scratch;
    thread->pix.end_scope = thread_scope_at(thread, record + TITLE_PIX_ROOM_WORDS);
    uint64_t head = title_head(TITLE_PIX, 0, title_ticks(session.clock));
    if (!thread_reserve(thread, record, TITLE_PIX_ROOM_WORDS))
        return NULL;
    record_store(record, head);
    return record;
}

PixThreadInfo *tickscope_pix_thread_info(void)
{
    for (Thread *thread; (thread = thread_prepare());) {
        close_record(thread);
        uint64_t *record = thread->pix.record = open_record(thread);
        if (record) {
            /* Any event passes the limit, so even a program that keeps the struct comes back. */
            thread->pix.info = (PixThreadInfo){record, record + 2, record + 1};
            return &thread->pix.info;
        }
    }
    return NULL;
}

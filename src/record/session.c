#include "record/session.h"

#include "base/error.h"

void session_lose(Session *session, const char *source, int64_t thread_id, int64_t from_ns,
                  int64_t to_ns, int64_t count)
{
    from_ns = MAX(from_ns, session->start_ns);
    LossRow row = {{thread_id, from_ns, MAX(to_ns - from_ns, 0)}, count, source};
    writer_add(session->writer, STREAM_LOSSES, &row);

    const char *key = g_intern_string(source);
    gsize total = GPOINTER_TO_SIZE(g_hash_table_lookup(session->losses, key)) + count;
    g_hash_table_insert(session->losses, (void *)key, GSIZE_TO_POINTER(total));
    session->lost_count += count;
}

void session_lose_tally(Session *session, LossRow *tally)
{
    if (tally->count > 0)
        session_lose(session, tally->source, tally->span.lane, tally->span.start_ns,
                     span_end_ns(&tally->span), tally->count);
    tally->count = 0;
}

/* Takes the sentence. Returns false if it has been stored before. */
static bool store_once(Session *session, const char *key, char *sentence)
{
    bool is_new = g_hash_table_add(session->sentences, sentence);
    if (is_new)
        writer_add_metadata(session->writer, key, "%s", sentence);
    return is_new;
}

void session_warn(Session *session, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *sentence = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (store_once(session, "warning", sentence))
        g_queue_push_tail(&session->unsaid, g_strdup(sentence));
}

void session_lack(Session *session, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *sentence = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (store_once(session, "unavailable", sentence))
        g_queue_push_tail(&session->unsaid, g_strdup(sentence));
}

void session_say_warnings(Session *session)
{
    for (char *sentence; (sentence = g_queue_pop_head(&session->unsaid)); g_free(sentence))
        say("%s", sentence);
}

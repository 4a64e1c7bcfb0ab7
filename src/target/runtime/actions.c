/* Fibers, spans, flows, arguments and logs: the calls that write records of title_actions.h. */
#include "target/runtime/actions.h"

#include <string.h>

#include "target/runtime/text.h"
#include "target/runtime/thread.h"

#define FAST static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)

typedef struct Action {
    TitleActionKind kind;
    uint32_t detail;
    uint64_t subject;
    uint64_t value;
    int text_count;
    Text texts[2]; /* measured */
} Action;

FAST size_t action_words(const Action *action)
{
    size_t words = action->text_count ? TITLE_ACTION_FIXED_WORDS : TITLE_ACTION_FIXED_WORDS - 1;
    for (int index = 0; index < action->text_count; index++)
        words += title_string_words(action->texts[index].size_bytes);
    return words;
}

/* Returns false if there is no room, or a signal handler wrote first. */
FAST bool try_action(Thread *thread, const Action *action, TitleClockKind clock)
{
    size_t words = action_words(action);
    uint64_t *record = thread_cursor(thread);
    if (!LIKELY(thread_has_room(thread, record, words)))
        return false;
    uint64_t head = title_head(TITLE_ACTION, words, title_ticks(clock));
    if (!LIKELY(thread_reserve(thread, record, words)))
        return false;
    record_open(record, words);
    record[1] = title_action_word(action->kind, action->detail);
    record[2] = action->subject;
    if (action->text_count)
        record[3] = action->value;
    uint64_t *word = record + TITLE_ACTION_FIXED_WORDS;
    for (int index = 0; index < action->text_count; index++)
        word = text_write_utf8(&action->texts[index], word);
    record_store(record, head);
    return true;
}

static __attribute__((noinline)) void act_slowly(const Action *action)
{
    TitleRecordKind kind = action->kind == ACTION_SCOPE_END ? TITLE_END : TITLE_ACTION;
    for (Thread *thread; (thread = thread_prepare());) {
        if (thread_has_room(thread, thread_cursor(thread), action_words(action))
                ? try_action(thread, action, session.clock)
                : !thread_make_room(thread, kind))
            return;
    }
}

FAST void act(Action action)
{
    Thread *thread = this_thread;
    if (LIKELY(thread_is_current(thread) && session.clock == TITLE_CLOCK_TSC &&
               try_action(thread, &action, TITLE_CLOCK_TSC)) ||
        !tickscope_may_record())
        return;
    Action copy = action; /* so that the other stays in registers */
    act_slowly(&copy);
}

FAST void act_with_name(TitleActionKind kind, uint32_t detail, uint64_t subject, const char *name,
                        size_t size_bytes, uint32_t limit_bytes)
{
    if (tickscope_may_record())
        act((Action){kind, detail, subject, 0, 1, {text_of_utf8(name, size_bytes, limit_bytes)}});
}

void action_end_scope(uint64_t scope, bool is_off_stack)
{
    act((Action){.kind = ACTION_SCOPE_END, .detail = is_off_stack, .subject = scope});
}

void tickscope_fiber_enter(uint64_t fiber, const char *name)
{
    act_with_name(ACTION_FIBER_ENTER, 0, fiber, name, TICKSCOPE_TERMINATED, TITLE_NAME_LIMIT_BYTES);
}

void tickscope_fiber_leave(void)
{
    act((Action){.kind = ACTION_FIBER_LEAVE});
}

void tickscope_span_begin(uint64_t span, uint32_t color, const char *name)
{
    act_with_name(ACTION_SPAN_BEGIN, color, span, name, TICKSCOPE_TERMINATED,
                  TITLE_FORMAT_LIMIT_BYTES);
}

void tickscope_span_end(uint64_t span)
{
    act((Action){.kind = ACTION_SPAN_END, .subject = span});
}

void tickscope_flow_out(uint64_t flow)
{
    act((Action){.kind = ACTION_FLOW_OUT, .subject = flow});
}

void tickscope_flow_in(uint64_t flow)
{
    act((Action){.kind = ACTION_FLOW_IN, .subject = flow});
}

void tickscope_log_sized(int level, uint32_t color, const char *text, size_t size_bytes)
{
    if (tickscope_may_record())
        act((Action){ACTION_LOG,
                     (uint32_t)level,
                     0,
                     color,
                     1,
                     {text_of_utf8(text, size_bytes, TITLE_FORMAT_LIMIT_BYTES)}});
}

void tickscope_log(int level, const char *text)
{
    tickscope_log_sized(level, 0, text, TICKSCOPE_TERMINATED);
}

void tickscope_scope_name(uint64_t scope, const char *name, size_t size_bytes)
{
    if (scope)
        act_with_name(ACTION_NAME, 0, scope, name, size_bytes, TITLE_FORMAT_LIMIT_BYTES);
}

void tickscope_scope_color(uint64_t scope, uint32_t color)
{
    if (scope)
        act((Action){.kind = ACTION_COLOR, .detail = color, .subject = scope});
}

void tickscope_scope_number(uint64_t scope, const char *key, uint32_t type, uint64_t value)
{
    if (scope && tickscope_may_record())
        act((Action){ACTION_ARGUMENT,
                     type,
                     scope,
                     value,
                     1,
                     {text_of_utf8(key, TICKSCOPE_TERMINATED, TITLE_STRING_LIMIT_BYTES)}});
}

void tickscope_scope_text(uint64_t scope, const char *key, const char *text, size_t size_bytes)
{
    if (scope && tickscope_may_record())
        act((Action){ACTION_ARGUMENT,
                     TICKSCOPE_TYPE_UTF8,
                     scope,
                     0,
                     2,
                     {text_of_utf8(key, TICKSCOPE_TERMINATED, TITLE_STRING_LIMIT_BYTES),
                      text_of_utf8(text, size_bytes, TITLE_FORMAT_LIMIT_BYTES)}});
}

void tickscope_argument_integer(const char *key, int64_t value)
{
    tickscope_scope_number(TICKSCOPE_INNERMOST, key, TICKSCOPE_TYPE_INT64, (uint64_t)value);
}

void tickscope_argument_real(const char *key, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    tickscope_scope_number(TICKSCOPE_INNERMOST, key, TICKSCOPE_TYPE_DOUBLE, bits);
}

void tickscope_argument_text(const char *key, const char *value)
{
    tickscope_scope_text(TICKSCOPE_INNERMOST, key, value, TICKSCOPE_TERMINATED);
}

/* Fibers, spans, flows, arguments and logs: the calls that write records of title_actions.h. */
#include "target/runtime/actions.h"

#include <string.h>

#include "target/runtime/text.h"
#include "target/runtime/thread.h"

#define FAST static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)

bool title_announces_fibers;

/* Measured UTF-8. */
typedef struct Bytes {
    const char *start; /* may be NULL */
    size_t size;
} Bytes;

/* Its fields stay in registers, since only the slow path has one in memory. */
typedef struct Action {
    TitleActionKind kind;
    uint32_t detail;
    uint64_t subject;
    uint64_t value;
    size_t text_count; /* 1 for the name alone, 2 for both */
    Bytes name;
    Bytes text;
} Action;

FAST Bytes measure(const char *start, size_t size_bytes, uint32_t limit_bytes)
{
    return (Bytes){start, text_of_utf8(start, size_bytes, limit_bytes).size_bytes};
}

FAST size_t action_words(Action action)
{
    if (action.text_count == 0)
        return TITLE_ACTION_FIXED_WORDS - 1;
    return TITLE_ACTION_FIXED_WORDS + title_string_words(action.name.size) +
           (action.text_count == 2 ? title_string_words(action.text.size) : 0);
}

FAST uint64_t *write_bytes(Bytes bytes, uint64_t *words)
{
    Text text = text_of(bytes.start, TICKSCOPE_UTF8, bytes.size);
    return text_write_utf8(&text, words);
}

/* Returns false if there is no room, or a signal handler wrote first. */
FAST bool try_action(Thread *thread, Action action, TitleClockKind clock)
{
    size_t words = action_words(action);
    uint64_t *record = thread_cursor(thread);
    if (!LIKELY(thread_has_room(thread, record, words)))
        return false;
    uint64_t head = title_head(TITLE_ACTION, words, title_ticks(clock));
    if (!LIKELY(thread_reserve(thread, record, words)))
        return false;
    record_open(record, words);
    record[1] = title_action_word(action.kind, action.detail);
    record[2] = action.subject;
    if (action.text_count > 0) {
        record[3] = action.value;
        uint64_t *after_name = write_bytes(action.name, record + TITLE_ACTION_FIXED_WORDS);
        if (action.text_count == 2)
            write_bytes(action.text, after_name);
    }
    record_store(record, head);
    return true;
}

static __attribute__((noinline)) void act_slowly(TitleActionKind kind, uint32_t detail,
                                                 uint64_t subject, uint64_t value,
                                                 size_t text_count, Bytes name, Bytes text)
{
    Action action = {kind, detail, subject, value, text_count, name, text};
    TitleRecordKind dropped_as = kind == ACTION_SCOPE_END ? TITLE_END : TITLE_ACTION;
    for (Thread *thread; (thread = thread_prepare());) {
        if (thread_has_room(thread, thread_cursor(thread), action_words(action))
                ? try_action(thread, action, session.clock)
                : !thread_make_room(thread, dropped_as))
            return;
    }
}

FAST void act(Action action)
{
    Thread *thread = this_thread;
    if (!LIKELY(thread_is_current(thread) && session.clock == TITLE_CLOCK_TSC &&
                try_action(thread, action, TITLE_CLOCK_TSC)) &&
        tickscope_may_record())
        act_slowly(action.kind, action.detail, action.subject, action.value, action.text_count,
                   action.name, action.text);
}

FAST void act_with_name(TitleActionKind kind, uint32_t detail, uint64_t subject, const char *name,
                        size_t size_bytes, uint32_t limit_bytes)
{
    if (tickscope_may_record())
        act((Action){kind, detail, subject, 0, 1, measure(name, size_bytes, limit_bytes), {0}});
}

void action_end_scope(uint64_t scope, bool is_off_stack)
{
    act((Action){.kind = ACTION_SCOPE_END, .detail = is_off_stack, .subject = scope});
}

void action_on_stack(TitleActionKind kind, uint64_t scope, uintptr_t stack_address)
{
    act((Action){.kind = kind, .detail = stack_address / TITLE_STACK_UNIT_BYTES, .subject = scope});
}

void tickscope_fiber_enter(uint64_t fiber, const char *name)
{
    if (!LIKELY(__atomic_load_n(&title_announces_fibers, __ATOMIC_RELAXED)))
        __atomic_store_n(&title_announces_fibers, true, __ATOMIC_RELAXED);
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
                     measure(text, size_bytes, TITLE_FORMAT_LIMIT_BYTES),
                     {0}});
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
                     measure(key, TICKSCOPE_TERMINATED, TITLE_STRING_LIMIT_BYTES),
                     {0}});
}

void tickscope_scope_text(uint64_t scope, const char *key, const char *text, size_t size_bytes)
{
    if (scope && tickscope_may_record())
        act((Action){ACTION_ARGUMENT, TICKSCOPE_TYPE_UTF8, scope, 0, 2,
                     measure(key, TICKSCOPE_TERMINATED, TITLE_STRING_LIMIT_BYTES),
                     measure(text, size_bytes, TITLE_FORMAT_LIMIT_BYTES)});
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

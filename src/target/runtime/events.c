/* Events, markers and counters: the entry points, their fast paths, and the general path. */
#include "target/runtime/events.h"

#include <string.h>

#include "target/runtime/actions.h"
#include "target/runtime/process.h"
#include "target/runtime/text.h"
#include "target/runtime/thread.h"

#define FAST static inline __attribute__((always_inline))
#define SLOW static __attribute__((noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)

/* A site record without its string: the head, the colour and the types. */
#define SITE_FIXED_WORDS 3

static_assert(SITE_LIMIT < TITLE_NUMBER_LIMIT, "a site's number fits in a head");
static_assert(8 * (SITE_FIXED_WORDS + 2 + TICKSCOPE_ARGUMENT_LIMIT + 32) +
                      TITLE_FORMAT_LIMIT_BYTES +
                      TICKSCOPE_ARGUMENT_LIMIT * TITLE_STRING_LIMIT_BYTES <=
                  8 * TITLE_BLOCK_WORDS,
              "the longest event fits in a block, after the records that may open one");

/* Stands in for the module of a caller that gave none. */
static TickscopeModule no_module;

typedef struct Call {
    TitleRecordKind kind;
    TickscopeModule *module;
    uint32_t flags;
    uint32_t color;
    const void *format;
    uint64_t types;
    const uint64_t *values;
} Call;

/* A call, measured. */
typedef struct Layout {
    Text format;
    Strings strings;
    size_t site_words; /* 0 if the recorder has the site already */
    size_t event_words;
    uint16_t site_number;
    SitePlan plan;
    uint64_t scope; /* of the event, once it is written */
} Layout;

static void measure(Layout *layout, const Call *call, const Site *known)
{
    layout->format = text_of(call->format, call->flags & ENCODING_MASK, TITLE_FORMAT_LIMIT_BYTES);
    layout->site_number = known ? known->number : TITLE_SCRATCH_SITE;
    layout->site_words = 0;
    if (!known) {
        text_measure(&layout->format);
        layout->site_words = SITE_FIXED_WORDS + title_string_words(layout->format.size_bytes);
    }
    if (call->types && any_argument_is_string(call->types)) {
        bool whole = known && known->plan == SITE_WHOLE_STRINGS;
        layout->event_words = 1 + strings_measure(&layout->strings, whole ? NULL : &layout->format,
                                                  call->types, call->values);
        layout->plan = layout->strings.are_whole ? SITE_WHOLE_STRINGS : SITE_PARSED_STRINGS;
    } else {
        layout->strings.types = call->types;
        layout->event_words = 1 + argument_count(call->types);
        layout->plan = SITE_NUMBERS;
    }
}

/* The site and the event appear together, when the first head is stored. */
static void write_call(uint64_t *record, const Layout *layout, const Call *call, uint64_t ticks)
{
    record_open(record, layout->site_words + layout->event_words);
    uint64_t *event = record + layout->site_words;
    uint64_t *word = event + 1;
    for (int index = 0; word < event + layout->event_words; index++) {
        if (argument_type(layout->strings.types, index) >= TICKSCOPE_TYPE_UTF8)
            word = text_write(&layout->strings.texts[index], word);
        else
            *word++ = call->values[index];
    }
    record_store(event, title_head(call->kind, layout->site_number, ticks));
    if (layout->site_words) {
        record[1] = call->color;
        record[2] = layout->strings.types;
        text_write(&layout->format, record + SITE_FIXED_WORDS);
        record_store(record, title_head(TITLE_SITE, layout->site_number, ticks));
    }
}

size_t label_encode(const GpuLabel *label, uint64_t *words, size_t free_words)
{
    Call call = {.kind = TITLE_BEGIN,
                 .flags = label->format ? label->flags : TICKSCOPE_UTF8,
                 .color = label->color,
                 .format = label->format ? label->format : "(null)",
                 .types = label->types,
                 .values = label->values};
    Layout layout;
    measure(&layout, &call, NULL);
    if (layout.site_words + layout.event_words <= free_words)
        write_call(words, &layout, &call, 0);
    return layout.site_words + layout.event_words;
}

static bool reserve_and_write(Thread *thread, uint64_t *cursor, Layout *layout, const Call *call)
{
    layout->scope = thread_scope_at(thread, cursor + layout->site_words);
    uint64_t ticks = title_ticks(session.clock);
    if (!thread_reserve(thread, cursor, layout->site_words + layout->event_words))
        return false;
    write_call(cursor, layout, call, ticks);
    return true;
}

/* The same for the first call of a site. No handler may see the table and the stream disagree. */
static bool write_and_remember(Thread *thread, uint64_t *cursor, Layout *layout, const Call *call,
                               Site *slot, uint64_t key)
{
    Shelter shelter;
    shelter_enter(&shelter);
    uint64_t *limit = thread_close(thread);
    layout->site_number = thread->sites.count + 1;
    bool unchanged = thread->cursor == cursor;
    if (unchanged) {
        thread->sites.count++;
        *slot = (Site){.format = call->format,
                       .types = call->types,
                       .key = key,
                       .number = layout->site_number,
                       .argument_count = argument_count(call->types),
                       .plan = layout->plan};
        reserve_and_write(thread, cursor, layout, call);
    }
    thread_reopen(thread, limit);
    shelter_leave(&shelter);
    return unchanged;
}

/* Returns false if it must be tried again. Otherwise sets `*scope`, unless the call is dropped. */
static bool try_call(Thread *thread, const Call *call, uint64_t *scope)
{
    uint64_t *cursor = thread_cursor(thread);
    if (!thread->limit)
        return !thread_make_room(thread, call->kind);

    Site *slot = NULL;
    uint64_t key = 0;
    if (module_holds_constant(call->module, call->format)) {
        key = site_key(call->module, call->flags, call->color);
        slot = sites_find(&thread->sites, call->format, call->types, key);
    }
    bool is_new = slot && slot->plan == SITE_EMPTY;
    Layout layout;
    measure(&layout, call, is_new ? NULL : slot);
    if (!thread_has_room(thread, cursor, layout.site_words + layout.event_words))
        return !thread_make_room(thread, call->kind);
    bool remembers = is_new && thread->sites.count < SITE_LIMIT;
    thread->sites.overflow_count += is_new && !remembers;
    if (!(remembers ? write_and_remember(thread, cursor, &layout, call, slot, key)
                    : reserve_and_write(thread, cursor, &layout, call)))
        return false;
    *scope = layout.scope;
    return true;
}

/* The kind rides above the flags, so that a fast path can jump here with its registers intact. */
#define KIND_SHIFT 16

/* This and the other functions that report return the record's scope, or 0 if they wrote none. */
SLOW uint64_t report_slowly(TickscopeModule *module, uint32_t flags_and_kind, uint32_t color,
                            const void *format, uint64_t types, const uint64_t *values)
{
    Call call = {.kind = flags_and_kind >> KIND_SHIFT,
                 .module = module,
                 .flags = format ? flags_and_kind : TICKSCOPE_UTF8,
                 .color = color,
                 .format = format ? format : "(null)",
                 .types = types,
                 .values = values};
    uint64_t scope = 0;
    for (Thread *thread; (thread = thread_prepare()) && !try_call(thread, &call, &scope);)
        continue;
    return scope;
}

/* A known site whose arguments are all numbers, on a machine that keeps time with the TSC. */
FAST bool report_quickly(TitleRecordKind kind, const TickscopeModule *module, uint32_t flags,
                         uint32_t color, const void *format, uint64_t types, const uint64_t *values,
                         uint64_t *scope)
{
    Thread *thread = this_thread;
    if (!LIKELY(thread_is_current(thread) && session.clock == TITLE_CLOCK_TSC))
        return false;
    uint64_t *cursor = thread_cursor(thread);
    uint64_t key = site_key(module, flags, color);
    const Site *site = sites_first_slot(&thread->sites, format, key);
    size_t count = site->argument_count;
    if (!LIKELY(site_matches(site, format, types, key) && site->plan == SITE_NUMBERS &&
                thread_has_room(thread, cursor, 1 + count)))
        return false;
    if (kind == TITLE_SCOPE)
        *scope = thread_scope_at(thread, cursor);
    uint64_t head = title_head(kind, site->number, title_ticks(TITLE_CLOCK_TSC));
    if (!LIKELY(thread_reserve(thread, cursor, 1 + count)))
        return false;
    if (count > 0) {
        record_open(cursor, 1 + count);
        for (size_t index = 0; index < count; index++)
            record_store(&cursor[1 + index], values[index]);
    }
    record_store(cursor, head);
    return true;
}

/* Writes a record of one string, after the site's record if it is a name that has no site. */
FAST uint64_t write_text_quickly(Thread *thread, uint64_t *cursor, TitleRecordKind kind,
                                 const Site *site, uint32_t color, Text text)
{
    size_t fixed_words = site ? 1 : SITE_FIXED_WORDS + 1;
    size_t words = fixed_words + title_string_words(text.size_bytes);
    uint64_t *event = site ? cursor : cursor + words - 1;
    uint64_t scope = thread_scope_at(thread, event);
    if (!LIKELY(thread_has_room(thread, cursor, words)))
        return 0;
    uint64_t ticks = title_ticks(TITLE_CLOCK_TSC);
    uint32_t number = site ? site->number : TITLE_SCRATCH_SITE;
    if (!LIKELY(thread_reserve(thread, cursor, words)))
        return 0;
    record_open(cursor, words);
    text_write_utf8(&text, cursor + (site ? 1 : SITE_FIXED_WORDS));
    record_store(event, title_head(kind, number, ticks));
    if (!site) {
        cursor[1] = color;
        cursor[2] = 0;
        record_store(cursor, title_head(TITLE_SITE, TITLE_SCRATCH_SITE, ticks));
    }
    return scope;
}

/* The next most usual calls: a name in a buffer, and a known site with one whole string. */
SLOW uint64_t report_text(TickscopeModule *module, uint32_t flags_and_kind, uint32_t color,
                          const void *format, uint64_t types, const uint64_t *values)
{
    Thread *thread = this_thread;
    TitleRecordKind kind = flags_and_kind >> KIND_SHIFT;
    uint64_t scope = 0;
    if (LIKELY(thread_is_current(thread) && session.clock == TITLE_CLOCK_TSC && format)) {
        uint64_t *cursor = thread_cursor(thread);
        uint64_t key = site_key(module, flags_and_kind, color);
        const Site *site = sites_first_slot(&thread->sites, format, key);
        if (types == TICKSCOPE_TYPE_UTF8 && site_matches(site, format, types, key) &&
            site->plan == SITE_WHOLE_STRINGS)
            scope = write_text_quickly(thread, cursor, kind, site, color,
                                       text_of_utf8((const char *)*values, TICKSCOPE_TERMINATED,
                                                    TITLE_STRING_LIMIT_BYTES));
        else if (types == 0 && (flags_and_kind & ENCODING_MASK) == TICKSCOPE_UTF8 &&
                 module_lacks_constant(module, format))
            scope = write_text_quickly(
                thread, cursor, kind, NULL, color,
                text_of_utf8(format, TICKSCOPE_TERMINATED, TITLE_FORMAT_LIMIT_BYTES));
    }
    return scope ? scope : report_slowly(module, flags_and_kind, color, format, types, values);
}

FAST uint64_t report(TitleRecordKind kind, TickscopeModule *module, uint32_t flags, uint32_t color,
                     const void *format, uint64_t types, const uint64_t *values)
{
    module = LIKELY(module) ? module : &no_module;
    flags &= ENCODING_MASK;
    uint64_t scope = 0;
    if (LIKELY(report_quickly(kind, module, flags, color, format, types, values, &scope)))
        return scope;
    return report_text(module, flags | kind << KIND_SHIFT, color, format, types, values);
}

FAST bool try_end(Thread *thread, uint64_t *cursor, uint32_t number, TitleClockKind clock)
{
    uint64_t head = title_head(TITLE_END, number, title_ticks(clock));
    if (!LIKELY(thread_reserve(thread, cursor, 1)))
        return false;
    record_store(cursor, head);
    return true;
}

/* Whether the caller is on a fiber of which the recorder knows nothing. */
FAST bool is_on_unknown_stack(const Thread *thread)
{
    return !LIKELY(thread_stack_holds(thread, (const void *)stack_pointer())) &&
           !__atomic_load_n(&title_announces_fibers, __ATOMIC_RELAXED);
}

SLOW void begin_slowly(TickscopeModule *module, uint32_t flags, uint32_t color, const void *format,
                       uint64_t types, const uint64_t *values)
{
    const Thread *thread = thread_prepare();
    if (thread && !is_on_unknown_stack(thread)) {
        report(TITLE_BEGIN, module, flags, color, format, types, values);
    } else if (thread) {
        uint64_t scope = report(TITLE_SCOPE, module, flags, color, format, types, values);
        if (scope)
            action_on_stack(ACTION_BEGUN_ON_STACK, scope, stack_pointer());
    }
}

FAST void begin(TickscopeModule *module, uint32_t flags, uint32_t color, const void *format,
                uint64_t types, const uint64_t *values)
{
    const Thread *thread = this_thread;
    if (LIKELY(thread && !is_on_unknown_stack(thread)))
        report(TITLE_BEGIN, module, flags, color, format, types, values);
    else
        begin_slowly(module, flags, color, format, types, values);
}

SLOW void end_slowly(void)
{
    for (Thread *thread; (thread = thread_prepare());) {
        if (is_on_unknown_stack(thread)) {
            action_on_stack(ACTION_END_ON_STACK, 0, stack_pointer());
            return;
        }
        uint64_t *cursor = thread_cursor(thread);
        if (thread_has_room(thread, cursor, 1) ? try_end(thread, cursor, 0, session.clock)
                                               : !thread_make_room(thread, TITLE_END))
            return;
    }
}

void tickscope_end(void)
{
    Thread *thread = this_thread;
    if (LIKELY(thread_is_current(thread) && session.clock == TITLE_CLOCK_TSC &&
               !is_on_unknown_stack(thread))) {
        uint64_t *cursor = thread_cursor(thread);
        if (LIKELY(thread_has_room(thread, cursor, 1) &&
                   try_end(thread, cursor, 0, TITLE_CLOCK_TSC)))
            return;
    }
    end_slowly();
}

SLOW void end_scope_slowly(const uint64_t *scope)
{
    const Thread *thread = *scope ? thread_prepare() : NULL;
    if (thread)
        action_end_scope(*scope, !thread_stack_holds(thread, scope));
}

/* The end says how far back its begin lies, and the recorder sees whether that is the innermost. */
void tickscope_scope_end(const uint64_t *scope)
{
    Thread *thread = this_thread;
    if (LIKELY(thread_is_current(thread) && session.clock == TITLE_CLOCK_TSC)) {
        uint64_t *cursor = thread_cursor(thread);
        uint64_t distance = (thread_scope_at(thread, cursor) - *scope) / sizeof *cursor;
        uint32_t off_stack = thread_stack_holds(thread, scope) ? 0 : TITLE_END_OFF_STACK;
        if (LIKELY(distance - 1 < TITLE_END_OFF_STACK - 1 && thread_has_room(thread, cursor, 1) &&
                   try_end(thread, cursor, distance | off_stack, TITLE_CLOCK_TSC)))
            return;
    }
    end_scope_slowly(scope);
}

uint64_t tickscope_scope_begin(TickscopeModule *module, uint32_t flags, uint32_t color,
                               const void *format, uint64_t types, const uint64_t *values)
{
    return report(TITLE_SCOPE, module, flags, color, format, types, values);
}

void tickscope_begin_format(TickscopeModule *module, uint32_t flags, uint32_t color,
                            const void *format, uint64_t types, const uint64_t *values)
{
    begin(module, flags, color, format, types, values);
}

void tickscope_marker_format(TickscopeModule *module, uint32_t flags, uint32_t color,
                             const void *format, uint64_t types, const uint64_t *values)
{
    report(TITLE_MARKER, module, flags, color, format, types, values);
}

void tickscope_counter_encoded(TickscopeModule *module, uint32_t flags, const void *name,
                               double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    report(TITLE_COUNTER, module, flags, 0, name, TICKSCOPE_TYPE_DOUBLE, &bits);
}

void tickscope_begin(uint32_t color, const char *name)
{
    begin(NULL, TICKSCOPE_UTF8, color, name, 0, NULL);
}

void tickscope_marker(uint32_t color, const char *name)
{
    report(TITLE_MARKER, NULL, TICKSCOPE_UTF8, color, name, 0, NULL);
}

void tickscope_frame(const char *series)
{
    report(TITLE_MARKER, NULL, TICKSCOPE_UTF8, TITLE_FRAME_MARK_COLOR, series ? series : "", 0,
           NULL);
}

void tickscope_counter(const char *name, double value)
{
    tickscope_counter_encoded(NULL, TICKSCOPE_UTF8, name, value);
}

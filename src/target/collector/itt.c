/* Intel's ITT. Each library of a title has its own copy of ITT's loader, which loads the collector
 * at its first call and has it fill a table of functions. The structs are that loader's, and it
 * makes the handles that are asked for before then. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "protocol/title_actions.h"
#include "target/collector/collector.h"

#define COUNTER_NAME_BYTES 512

typedef struct Domain {
    int is_enabled; /* the title's macros skip a call unless this is set */
    const char *name;
    void *reserved[4];
} Domain;

typedef struct String {
    const char *text;
    void *reserved[4];
} String;

typedef enum NumberType {
    NUMBER_UNKNOWN,
    NUMBER_U64,
    NUMBER_S64,
    NUMBER_U32,
    NUMBER_S32,
    NUMBER_U16,
    NUMBER_S16,
    NUMBER_FLOAT,
    NUMBER_DOUBLE
} NumberType;

typedef struct Counter {
    const char *name;
    void *wide_name;
    const char *domain_name; /* only in the counters that the loader made */
    void *wide_domain_name;
    NumberType type;
    long value; /* a field that the loader clears, and leaves to the collector */
    void *reserved[3];
    const void *domain; /* only in the counters that the collector made */
} Counter;

typedef struct Id {
    uint64_t parts[3];
} Id;

typedef void Function(void);

typedef struct Slot {
    const char *name;
    Function **pointer;
    Function *first_call;
    Function *absent; /* what the pointer holds when there is no collector */
    int group;
} Slot;

typedef struct Loader {
    char magic[8];
    long versions_and_states[6];
    pthread_mutex_t mutex;
    void *library_and_paths[3];
    Slot *slots; /* ended by one without a name */
} Loader;

static const char *text_of(const String *string)
{
    return string && string->text ? string->text : "(no name)";
}

static void fill_domain(void *domain, const char *name, int unused __attribute__((unused)))
{
    *(Domain *)domain = (Domain){.is_enabled = 1, .name = name};
}

/* Titles read a domain's flag without a check, so there is always one. */
static Domain *domain_create(const char *name)
{
    static Domain disabled;
    return handle_find(HANDLE_ITT_DOMAIN, name, sizeof(Domain), fill_domain, 0) ?: &disabled;
}

static void fill_string(void *string, const char *text, int unused __attribute__((unused)))
{
    ((String *)string)->text = text;
}

static String *string_handle_create(const char *text)
{
    return handle_find(HANDLE_ITT_STRING, text, sizeof(String), fill_string, 0);
}

// NOLINTBEGIN(misc-unused-parameters): the functions have the parameters that ITT gives them
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* ---- Tasks, regions, frames and markers ---- */

static void task_begin(const Domain *domain, Id id, Id parent, const String *name)
{
    range_push(domain, tickscope_may_record()
                           ? tickscope_scope_begin(NULL, 0, 0, text_of(name), 0, NULL)
                           : 0);
}

static void task_begin_fn(const Domain *domain, Id id, Id parent, uint64_t function)
{
    range_push(domain, tickscope_may_record()
                           ? tickscope_scope_begin(&tickscope_this_module, 0, 0, "Task at %p",
                                                   TICKSCOPE_TYPE_POINTER, &function)
                           : 0);
}

static void task_end(const Domain *domain)
{
    range_pop(domain);
}

/* One id may be open as each of these at once. */
typedef enum SpanKind {
    SPAN_TASK,
    SPAN_REGION,
    SPAN_FRAME
} SpanKind;

static uint64_t span_of(SpanKind kind, const Domain *domain, const Id *id)
{
    uint64_t hash = (uintptr_t)domain + kind;
    for (int part = 0; part < 3; part++) {
        hash = (hash ^ (id ? id->parts[part] : 0)) * 0x9E3779B97F4A7C15;
        hash ^= hash >> 32;
    }
    return TITLE_ITT_SPAN_PREFIX << TITLE_ITT_SPAN_BITS | hash >> (64 - TITLE_ITT_SPAN_BITS);
}

static void task_begin_overlapped(const Domain *domain, Id id, Id parent, const String *name)
{
    tickscope_span_begin(span_of(SPAN_TASK, domain, &id), 0, text_of(name));
}

static void task_end_overlapped(const Domain *domain, Id id)
{
    tickscope_span_end(span_of(SPAN_TASK, domain, &id));
}

/* TBB gives its regions no name. */
static void region_begin(const Domain *domain, Id id, Id parent, const String *name)
{
    tickscope_span_begin(span_of(SPAN_REGION, domain, &id), 0, name ? text_of(name) : domain->name);
}

static void region_end(const Domain *domain, Id id)
{
    tickscope_span_end(span_of(SPAN_REGION, domain, &id));
}

static void frame_begin_v3(const Domain *domain, const Id *id)
{
    tickscope_frame(domain->name);
    tickscope_span_begin(span_of(SPAN_FRAME, domain, id), 0, domain->name);
}

static void frame_end_v3(const Domain *domain, const Id *id)
{
    tickscope_span_end(span_of(SPAN_FRAME, domain, id));
}

static void marker(const Domain *domain, Id id, const String *name, int scope)
{
    tickscope_marker(0, text_of(name));
}

static void thread_set_name(const char *name)
{
    tickscope_name_thread(name);
}

/* ---- Metadata and counters ---- */

static int64_t integer_at(NumberType type, const void *numbers, size_t index)
{
    switch (type) {
    case NUMBER_U32:
        return ((const uint32_t *)numbers)[index];
    case NUMBER_S32:
        return ((const int32_t *)numbers)[index];
    case NUMBER_U16:
        return ((const uint16_t *)numbers)[index];
    case NUMBER_S16:
        return ((const int16_t *)numbers)[index];
    default:
        return ((const int64_t *)numbers)[index];
    }
}

static double real_at(NumberType type, const void *numbers, size_t index)
{
    return type == NUMBER_FLOAT    ? ((const float *)numbers)[index]
           : type == NUMBER_DOUBLE ? ((const double *)numbers)[index]
           : type == NUMBER_U64    ? (double)((const uint64_t *)numbers)[index]
                                   : (double)integer_at(type, numbers, index);
}

/* Metadata without an id is of the innermost task. */
static uint64_t scope_of(const Domain *domain, Id id)
{
    return id.parts[0] | id.parts[1] | id.parts[2] ? 0 : range_scope(domain);
}

static void metadata_add(const Domain *domain, Id id, const String *key, NumberType type,
                         size_t count, const void *numbers)
{
    uint64_t scope =
        numbers && type >= NUMBER_U64 && type <= NUMBER_DOUBLE ? scope_of(domain, id) : 0;
    for (size_t index = 0; scope && index < count; index++) {
        union {
            double real;
            uint64_t bits;
        } value = {real_at(type, numbers, index)};
        if (type >= NUMBER_FLOAT)
            tickscope_scope_number(scope, text_of(key), TICKSCOPE_TYPE_DOUBLE, value.bits);
        else
            tickscope_scope_number(scope, text_of(key),
                                   type == NUMBER_U64 ? TICKSCOPE_TYPE_UINT64
                                                      : TICKSCOPE_TYPE_INT64,
                                   integer_at(type, numbers, index));
    }
}

static void metadata_str_add(const Domain *domain, Id id, const String *key, const char *text,
                             size_t size_bytes)
{
    tickscope_scope_text(scope_of(domain, id), text_of(key), text,
                         size_bytes ? size_bytes : TICKSCOPE_TERMINATED);
}

static void fill_counter(void *counter, const char *name, int type)
{
    *(Counter *)counter = (Counter){.name = name, .type = type};
}

/* A name is the first domain's that uses it. In any other domain, it is "NAME (DOMAIN)". */
static Counter *counter_create_typed(const char *name, const char *domain, NumberType type)
{
    const Domain *own = domain_create(domain ? domain : "");
    Counter *counter = handle_find(HANDLE_ITT_COUNTER, name, sizeof(Counter), fill_counter, type);
    const void *first = NULL;
    if (!counter ||
        __atomic_compare_exchange_n(&counter->domain, &first, own, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED) ||
        first == own)
        return counter;
    char longer[COUNTER_NAME_BYTES];
    snprintf(longer, sizeof longer, "%s (%s)", name, domain ? domain : "");
    return handle_find(HANDLE_ITT_COUNTER, longer, sizeof(Counter), fill_counter, type);
}

static Counter *counter_create(const char *name, const char *domain)
{
    return counter_create_typed(name, domain, NUMBER_U64);
}

static Counter *counter_create_v3(const Domain *domain, const char *name, NumberType type)
{
    return counter_create_typed(name, domain ? domain->name : NULL, type);
}

static void report(const Counter *counter, double value)
{
    if (!tickscope_may_record())
        return;
    if (counter->domain_name)
        counter =
            counter_create_typed(counter->name, counter->domain_name, counter->type) ?: counter;
    tickscope_counter(counter->name, value);
}

static void counter_set_value(Counter *counter, const void *value)
{
    if (!counter || !value)
        return;
    if (counter->type < NUMBER_FLOAT)
        __atomic_store_n(&counter->value, integer_at(counter->type, value, 0), __ATOMIC_RELAXED);
    report(counter, real_at(counter->type, value, 0));
}

static void counter_set_value_v3(Counter *counter, const void *value)
{
    counter_set_value(counter, value);
}

static void counter_inc_delta(Counter *counter, uint64_t step)
{
    if (counter)
        report(counter, __atomic_add_fetch(&counter->value, step, __ATOMIC_RELAXED));
}

static void counter_dec_delta(Counter *counter, uint64_t step)
{
    counter_inc_delta(counter, -step);
}

static void counter_inc(Counter *counter)
{
    counter_inc_delta(counter, 1);
}

static void counter_dec(Counter *counter)
{
    counter_dec_delta(counter, 1);
}

static void counter_inc_delta_v3(const Domain *domain, const String *name, uint64_t step)
{
    counter_inc_delta(counter_create_v3(domain, text_of(name), NUMBER_U64), step);
}

static void counter_dec_delta_v3(const Domain *domain, const String *name, uint64_t step)
{
    counter_inc_delta_v3(domain, name, -step);
}

static void counter_inc_v3(const Domain *domain, const String *name)
{
    counter_inc_delta_v3(domain, name, 1);
}

static void counter_dec_v3(const Domain *domain, const String *name)
{
    counter_dec_delta_v3(domain, name, 1);
}

// clang-format off
#define CALL(name) {"__itt_" #name, (Function *)(name)}
static const struct {
    const char *name;
    Function *function;
} calls[] = {
    CALL(domain_create), CALL(string_handle_create), CALL(thread_set_name), CALL(marker),
    CALL(task_begin), CALL(task_begin_fn), CALL(task_end),
    CALL(task_begin_overlapped), CALL(task_end_overlapped), CALL(region_begin), CALL(region_end),
    CALL(frame_begin_v3), CALL(frame_end_v3), CALL(metadata_add), CALL(metadata_str_add),
    CALL(counter_create), CALL(counter_create_typed), CALL(counter_create_v3),
    CALL(counter_set_value), CALL(counter_set_value_v3),
    CALL(counter_inc), CALL(counter_inc_delta), CALL(counter_inc_v3), CALL(counter_inc_delta_v3),
    CALL(counter_dec), CALL(counter_dec_delta), CALL(counter_dec_v3), CALL(counter_dec_delta_v3)};
// clang-format on

EXPORTED void __itt_api_init(Loader *loader, int groups);

void __itt_api_init(Loader *loader, int groups)
{
    for (const Slot *slot = loader->slots; slot->name; slot++) {
        Function *function = slot->absent;
        for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
            function = strcmp(calls[i].name, slot->name) == 0 ? calls[i].function : function;
        *slot->pointer = function;
    }
}
// NOLINTEND(misc-unused-parameters)

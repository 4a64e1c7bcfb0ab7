/* NVIDIA's NVTX, version 3. Each library of a title loads the collector at its first call, and has
 * it fill tables of functions. A function that is left out does nothing. */
#include <string.h>
#include <unistd.h>

#include "target/collector/collector.h"

#define TEXT_ROOM_BYTES 2048
#define CALLBACKS_EXPORT 1
#define MODULE_CORE 1
#define MODULE_DOMAINS 5
#define COLOR_ARGB 1

/* Keeps the ids of ranges apart from those that a title gives to its own spans. */
#define FIRST_RANGE_ID 0x4E56000000000000

typedef enum MessageType {
    MESSAGE_NARROW = 1,
    MESSAGE_WIDE,
    MESSAGE_REGISTERED
} MessageType;

typedef enum PayloadType {
    PAYLOAD_U64 = 1,
    PAYLOAD_S64,
    PAYLOAD_DOUBLE,
    PAYLOAD_U32,
    PAYLOAD_S32,
    PAYLOAD_FLOAT
} PayloadType;

typedef union Payload {
    uint64_t bits;
    double real;
    uint32_t u32;
    int32_t s32;
    float single;
} Payload;

typedef struct Attributes {
    uint16_t version;
    uint16_t size_bytes;
    uint32_t category;
    int32_t color_type;
    uint32_t color;
    PayloadType payload_type;
    int32_t reserved;
    Payload payload;
    MessageType message_type;
    const void *message;
} Attributes;

#define NARROW(text)                                                                               \
    (&(Attributes){                                                                                \
        .size_bytes = sizeof(Attributes), .message_type = MESSAGE_NARROW, .message = (text)})
#define WIDE(text)                                                                                 \
    (&(Attributes){                                                                                \
        .size_bytes = sizeof(Attributes), .message_type = MESSAGE_WIDE, .message = (text)})

typedef void Function(void);

typedef struct Callbacks {
    size_t size_bytes;
    int (*get_table)(int module, Function ****table, unsigned *count);
} Callbacks;

/* The title's locale may know no UTF-8, so libc cannot do this. */
static const char *to_utf8(const wchar_t *text, char room[static TEXT_ROOM_BYTES])
{
    char *at = room;
    for (; text && *text && at + 4 < room + TEXT_ROOM_BYTES; text++) {
        uint32_t code = (uint32_t)*text <= 0x10FFFF ? (uint32_t)*text : 0xFFFD;
        int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        *at++ = (more ? 0xFF80 >> more : 0) | code >> 6 * more;
        while (more-- > 0)
            *at++ = 0x80 | (code >> 6 * more & 0x3F);
    }
    *at = '\0';
    return room;
}

static const Attributes *checked(const Attributes *event)
{
    static const Attributes none;
    return event && event->size_bytes >= sizeof *event ? event : &none;
}

static const char *name_of(const Attributes *event, char room[static TEXT_ROOM_BYTES])
{
    switch (event->message ? event->message_type : 0) {
    case MESSAGE_NARROW:
        return event->message;
    case MESSAGE_WIDE:
        return to_utf8(event->message, room);
    case MESSAGE_REGISTERED:
        return *(const char *const *)event->message;
    default:
        return "(no name)";
    }
}

static uint32_t color_of(const Attributes *event)
{
    return event->color_type == COLOR_ARGB ? event->color | 0xFF000000 : 0;
}

static void add_payload(uint64_t scope, const Attributes *event)
{
    Payload payload = event->payload;
    PayloadType type = event->payload_type;
    if (type == PAYLOAD_FLOAT)
        payload.real = event->payload.single;
    else if (type == PAYLOAD_U32 || type == PAYLOAD_S32)
        payload.bits = type == PAYLOAD_U32 ? (int64_t)event->payload.u32 : event->payload.s32;
    if (type >= PAYLOAD_U64 && type <= PAYLOAD_FLOAT)
        tickscope_scope_number(scope, "payload",
                               type == PAYLOAD_FLOAT || type == PAYLOAD_DOUBLE
                                   ? TICKSCOPE_TYPE_DOUBLE
                               : type == PAYLOAD_U64 ? TICKSCOPE_TYPE_UINT64
                                                     : TICKSCOPE_TYPE_INT64,
                               payload.bits);
}

// NOLINTBEGIN(misc-unused-parameters): the functions have the parameters that NVTX gives them
#pragma GCC diagnostic ignored "-Wunused-parameter"

static void domain_mark(const void *domain, const Attributes *event)
{
    char room[TEXT_ROOM_BYTES];
    event = checked(event);
    if (tickscope_may_record())
        tickscope_marker(color_of(event), name_of(event, room));
}

static uint64_t domain_start(const void *domain, const Attributes *event)
{
    static uint64_t last_id = FIRST_RANGE_ID;
    char room[TEXT_ROOM_BYTES];
    event = checked(event);
    uint64_t id = __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED);
    if (tickscope_may_record())
        tickscope_span_begin(id, color_of(event), name_of(event, room));
    return id;
}

static void domain_end(const void *domain, uint64_t id)
{
    tickscope_span_end(id);
}

static int domain_push(const void *domain, const Attributes *event)
{
    char room[TEXT_ROOM_BYTES];
    uint64_t scope = 0;
    event = checked(event);
    if (tickscope_may_record()) {
        scope = tickscope_scope_begin(NULL, TICKSCOPE_UTF8, color_of(event), name_of(event, room),
                                      0, NULL);
        add_payload(scope, event);
    }
    return range_push(domain, scope);
}

static void fill_text(void *handle, const char *text, int unused)
{
    *(const char **)handle = text;
}

/* The handle of a domain, or of a registered string, points to its text. */
static void *find_text(const char *text)
{
    return handle_find(HANDLE_NVTX_TEXT, text, sizeof text, fill_text, 0);
}

static void *find_wide_text(const wchar_t *text)
{
    char room[TEXT_ROOM_BYTES];
    return find_text(to_utf8(text, room));
}

static void name_thread(uint32_t tid, const char *name)
{
    if (tid == (uint32_t)gettid())
        tickscope_name_thread(name);
}

static void name_thread_wide(uint32_t tid, const wchar_t *name)
{
    char room[TEXT_ROOM_BYTES];
    name_thread(tid, to_utf8(name, room));
}

// clang-format off
static void *register_text(const void *domain, const char *text) { return find_text(text); }
static void *register_wide(const void *domain, const wchar_t *text) { return find_wide_text(text); }
static void mark(const Attributes *event) { domain_mark(NULL, event); }
static void mark_narrow(const char *text) { mark(NARROW(text)); }
static void mark_wide(const wchar_t *text) { mark(WIDE(text)); }
static uint64_t start(const Attributes *event) { return domain_start(NULL, event); }
static uint64_t start_narrow(const char *text) { return start(NARROW(text)); }
static uint64_t start_wide(const wchar_t *text) { return start(WIDE(text)); }
static int push(const Attributes *event) { return domain_push(NULL, event); }
static int push_narrow(const char *text) { return push(NARROW(text)); }
static int push_wide(const wchar_t *text) { return push(WIDE(text)); }
static int pop(void) { return range_pop(NULL); }

/* By the numbers that NVTX gives to its calls. */
#define CALL(number, function) [number] = (Function *)(function)
static Function *const core_calls[] = {
    CALL(1, mark), CALL(2, mark_narrow), CALL(3, mark_wide),
    CALL(4, start), CALL(5, start_narrow), CALL(6, start_wide), CALL(7, tickscope_span_end),
    CALL(8, push), CALL(9, push_narrow), CALL(10, push_wide), CALL(11, pop),
    CALL(14, name_thread), CALL(15, name_thread_wide)};
static Function *const domain_calls[] = {
    CALL(1, domain_mark), CALL(2, domain_start), CALL(3, domain_end),
    CALL(4, domain_push), CALL(5, range_pop), CALL(10, register_text), CALL(11, register_wide),
    CALL(12, find_text), CALL(13, find_wide_text)};
// clang-format on

static void fill_table(const Callbacks *callbacks, int module, Function *const *calls,
                       size_t call_count)
{
    Function ***table;
    unsigned count;
    if (!callbacks->get_table(module, &table, &count))
        return;
    for (size_t i = 0; i < call_count && i <= count; i++) {
        if (calls[i] && table[i])
            *table[i] = calls[i];
    }
}

EXPORTED int InitializeInjectionNvtx2(const void *(*get_export)(uint32_t number));

int InitializeInjectionNvtx2(const void *(*get_export)(uint32_t number))
{
    const Callbacks *callbacks = get_export(CALLBACKS_EXPORT);
    if (!callbacks || callbacks->size_bytes < sizeof *callbacks)
        return 0;
    fill_table(callbacks, MODULE_CORE, core_calls, sizeof core_calls / sizeof *core_calls);
    fill_table(callbacks, MODULE_DOMAINS, domain_calls, sizeof domain_calls / sizeof *domain_calls);
    return 1;
}
// NOLINTEND(misc-unused-parameters)

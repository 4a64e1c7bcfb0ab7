#include "convert/perf/record.h"

#include <string.h>

#include "store/read/scan.h"

#define WORD_BYTES sizeof(uint64_t)

/* The words at the end of a record that is no sample, in their order. */
#define TRAILER_FIELDS                                                                             \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |                 \
     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

/* Later than the headers of some systems that build this. */
#define FORMAT_LOST (1U << 4)
#define BRANCH_HARDWARE_INDEX (1U << 17)
#define BRANCH_COUNTERS (1U << 19)

PerfBytes perf_take(PerfBytes *bytes, uint64_t size_bytes)
{
    if (size_bytes > bytes->size_bytes) {
        *bytes = (PerfBytes){.is_short = true};
        return *bytes;
    }
    PerfBytes taken = {bytes->start, size_bytes, false};
    if (size_bytes > 0)
        bytes->start += size_bytes;
    bytes->size_bytes -= size_bytes;
    return taken;
}

uint64_t perf_take_number(PerfBytes *bytes, size_t size_bytes)
{
    uint64_t number = 0;
    PerfBytes taken = perf_take(bytes, size_bytes);
    if (taken.size_bytes > 0)
        memcpy(&number, taken.start, taken.size_bytes);
    return number;
}

char *perf_text(PerfBytes bytes)
{
    return bytes.size_bytes ? g_strndup((const char *)bytes.start, bytes.size_bytes) : g_strdup("");
}

static PerfBytes take_words(PerfBytes *bytes, uint64_t count)
{
    return perf_take(bytes, MIN(count, UINT32_MAX) * WORD_BYTES);
}

static uint64_t take_if(PerfBytes *bytes, uint64_t is_there)
{
    return is_there ? perf_take_number(bytes, WORD_BYTES) : 0;
}

static PerfBytes trailer_of(PerfBytes body, const PerfEvent *event)
{
    size_t size_bytes = __builtin_popcountll(event->sample_type & TRAILER_FIELDS) * WORD_BYTES;
    perf_take(&body, body.size_bytes - size_bytes);
    return body;
}

uint64_t perf_record_event_id(const PerfRecord *record, const PerfEvent *any)
{
    uint64_t fields = any->sample_type;
    bool is_sample = record->header.type == PERF_RECORD_SAMPLE;
    if (!(fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) ||
        (!is_sample && !any->sample_id_all))
        return 0;
    PerfBytes bytes = is_sample ? record->body : trailer_of(record->body, any);
    uint64_t before = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    if (fields & PERF_SAMPLE_IDENTIFIER)
        before = is_sample ? 0 : TRAILER_FIELDS & ~PERF_SAMPLE_IDENTIFIER;
    else if (is_sample)
        before |= PERF_SAMPLE_IP | PERF_SAMPLE_ADDR;
    take_words(&bytes, __builtin_popcountll(fields & before));
    return perf_take_number(&bytes, WORD_BYTES);
}

/* A sample and a trailer have these in the same order; only a sample has a data address. */
static void take_origin(PerfRecord *record, PerfBytes *bytes, uint64_t fields)
{
    uint64_t ids = take_if(bytes, fields & PERF_SAMPLE_TID);
    record->pid = (int32_t)ids;
    record->tid = (int32_t)(ids >> 32);
    record->time_ns = (int64_t)(take_if(bytes, fields & PERF_SAMPLE_TIME) % TIME_LIMIT_NS);
    take_words(bytes, __builtin_popcountll(
                          fields & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
    if (fields & PERF_SAMPLE_CPU)
        record->cpu = (uint16_t)perf_take_number(bytes, WORD_BYTES);
}

static void skip_counter_values(PerfBytes *bytes, uint64_t format)
{
    uint64_t count = format & PERF_FORMAT_GROUP ? (uint32_t)perf_take_number(bytes, WORD_BYTES) : 1;
    take_words(bytes, __builtin_popcountll(format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                     PERF_FORMAT_TOTAL_TIME_RUNNING)));
    take_words(bytes, count * (1 + __builtin_popcountll(format & (PERF_FORMAT_ID | FORMAT_LOST))));
}

static void skip_branches(PerfBytes *bytes, uint64_t kinds)
{
    uint64_t count = (uint32_t)perf_take_number(bytes, WORD_BYTES);
    take_if(bytes, kinds & BRANCH_HARDWARE_INDEX);
    take_words(bytes, count * (kinds & BRANCH_COUNTERS ? 4 : 3));
}

static bool decode_sample(PerfRecord *record)
{
    const PerfEvent *event = record->event;
    uint64_t fields = event->sample_type;
    PerfBytes bytes = record->body;
    take_if(&bytes, fields & PERF_SAMPLE_IDENTIFIER);
    record->address = take_if(&bytes, fields & PERF_SAMPLE_IP);
    take_origin(record, &bytes, fields);
    take_if(&bytes, fields & PERF_SAMPLE_PERIOD);
    if (fields & PERF_SAMPLE_READ)
        skip_counter_values(&bytes, event->read_format);
    record->call_chain = take_words(&bytes, take_if(&bytes, fields & PERF_SAMPLE_CALLCHAIN));
    if (fields & PERF_SAMPLE_RAW)
        record->raw = perf_take(&bytes, perf_take_number(&bytes, sizeof(uint32_t)));
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(&bytes, event->branch_sample_type);
    record->register_abi = take_if(&bytes, fields & PERF_SAMPLE_REGS_USER);
    if (record->register_abi != PERF_SAMPLE_REGS_ABI_NONE)
        record->registers = take_words(&bytes, __builtin_popcountll(event->sample_regs_user));
    PerfBytes room = perf_take(&bytes, take_if(&bytes, fields & PERF_SAMPLE_STACK_USER));
    record->stack = perf_take(&room, take_if(&bytes, room.size_bytes));
    return !bytes.is_short;
}

bool perf_record_decode(PerfRecord *record)
{
    record->cpu = -1;
    if (record->header.type == PERF_RECORD_SAMPLE)
        return decode_sample(record);
    if (!record->event->sample_id_all)
        return true;
    PerfBytes trailer = trailer_of(record->body, record->event);
    take_origin(record, &trailer, record->event->sample_type & TRAILER_FIELDS);
    return !trailer.is_short;
}

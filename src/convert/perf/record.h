/* Decodes one record of perf_event_open(2), whose layout depends on its event's attributes. */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

/* What is left to read. A read past the end gives zeros, and sets `is_short`. */
typedef struct PerfBytes {
    const uint8_t *start;
    size_t size_bytes;
    bool is_short;
} PerfBytes;

PerfBytes perf_take(PerfBytes *bytes, uint64_t size_bytes);
uint64_t perf_take_number(PerfBytes *bytes, size_t size_bytes);

/* The text up to the first NUL, for g_free. */
char *perf_text(PerfBytes bytes);

typedef struct perf_event_attr PerfEvent;

typedef struct PerfRecord {
    struct perf_event_header header;
    const PerfEvent *event;
    PerfBytes body; /* for a sample, it is read into the fields below */
    int32_t pid;    /* of the thread that was running */
    int32_t tid;
    int64_t time_ns; /* 0 if perf made the record up, for what was there before it began */
    int cpu;         /* -1 if unknown */

    uint64_t address;
    PerfBytes call_chain;
    PerfBytes raw; /* a tracepoint's fields */
    uint64_t register_abi;
    PerfBytes registers;
    PerfBytes stack;
} PerfRecord;

/* The id of the record's event. All events of a file keep that in the same place as `any` does. */
uint64_t perf_record_event_id(const PerfRecord *record, const PerfEvent *any);

/* Fills the rest from `header`, `event` and `body`. Returns false if the record is too short. */
bool perf_record_decode(PerfRecord *record);

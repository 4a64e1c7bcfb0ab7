/* Turns the records of protocol/gpu_tracepoints.h into jobs on hardware engines, and paging. */
#pragma once

#include "record/gpu/devices.h"
#include "store/write/writer.h"

typedef struct Engines Engines;

/* Takes `cards`, an array of GpuCard. */
Engines *engines_new(Writer *writer, GArray *cards);
void engines_free(Engines *engines);

/* Takes the text of a tracepoint's "format" file. */
void engines_add_format(Engines *engines, const char *text);

/* As gpu_cards_explain, given the formats so far. */
char *engines_explain(const Engines *engines, bool is_privileged);

/* Who was running. The ids are 0 for a thread outside the capture. */
typedef struct EngineCaller {
    int64_t time_ns;
    int64_t process_id;
    int64_t thread_id;
} EngineCaller;

/* Records come in order of time. */
void engines_take_record(Engines *engines, const EngineCaller *caller, const void *bytes,
                         size_t size_bytes);

/* The id of an engine that is known only by polling; 0 if that device's jobs are traced, or if
 * there are too many. */
int64_t engines_polled_id(Engines *engines, const char *device, const char *name);

/* Streams the events of a file in Chrome's trace JSON, plain or gzipped. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define TRACE_NESTING_LIMIT 256
#define TRACE_STRING_LIMIT_BYTES (16 << 20)
#define TRACE_TEXT_KEPT_BYTES 4096 /* of a name, or of any other field */
#define TRACE_ARGUMENTS_KEPT 64

typedef enum TraceField {
    TRACE_FIELD_PHASE,
    TRACE_FIELD_NAME,
    TRACE_FIELD_CATEGORY,
    TRACE_FIELD_TIME,
    TRACE_FIELD_DURATION,
    TRACE_FIELD_PID,
    TRACE_FIELD_TID,
    TRACE_FIELD_ID,
    TRACE_FIELD_GLOBAL_ID,
    TRACE_FIELD_SCOPE,
    TRACE_FIELD_COUNT
} TraceField;

/* Tools write one value as a string or as a number, so both are given as text. */
typedef struct TraceEvent {
    char fields[TRACE_FIELD_COUNT][TRACE_TEXT_KEPT_BYTES + 1]; /* empty if absent */
    bool is_cut;                                               /* a field was longer */
    size_t argument_count;
    /* For counters and metadata, or if wanted for all: the first keys of "args", each followed by
     * its value (empty unless it is a string or a number), and all ended by zero bytes. */
    GString *arguments;
} TraceEvent;

typedef struct TraceVisitor {
    bool (*take_event)(const TraceEvent *event, void *context, GError **error);
    void (*skip)(const char *things, void *context);
    void *context;
    bool wants_all_arguments;
} TraceVisitor;

/* The file may end between two events, without its closing brackets. */
bool trace_read(const char *path, const TraceVisitor *visitor, GError **error);

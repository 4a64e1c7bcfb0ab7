/* Streams the events of a file in Chrome's trace JSON or in JSON Lines, plain or gzipped. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define TRACE_NESTING_LIMIT 256
#define TRACE_STRING_LIMIT_BYTES (16 << 20)
#define TRACE_TEXT_KEPT_BYTES 4096 /* of a name, or of any other field */
#define TRACE_ARGUMENTS_KEPT 1024
#define TRACE_PROFILE_KEPT_BYTES (64 << 20) /* of the arguments of phase P, however many */
#define TRACE_KEY_KEPT_BYTES 256

typedef enum TraceField {
    TRACE_FIELD_PHASE,
    TRACE_FIELD_NAME,
    TRACE_FIELD_CATEGORY,
    TRACE_FIELD_TIME,
    TRACE_FIELD_DURATION,
    TRACE_FIELD_PID,
    TRACE_FIELD_TID,
    TRACE_FIELD_ID,
    TRACE_FIELD_LOCAL_ID, /* one that holds only within the process */
    TRACE_FIELD_BINDING_POINT,
    TRACE_FIELD_BIND_ID,
    TRACE_FIELD_FLOW_IN,
    TRACE_FIELD_FLOW_OUT,
    TRACE_FIELD_SCOPE,
    TRACE_FIELD_STACK_FRAME,
    TRACE_FIELD_WEIGHT,
    TRACE_FIELD_PARENT, /* of an entry of "stackFrames", whose key is its id */
    TRACE_FIELD_COUNT
} TraceField;

/* Tools write one value as a string or as a number, so both are given as text. */
typedef struct TraceEvent {
    char fields[TRACE_FIELD_COUNT][TRACE_TEXT_KEPT_BYTES + 1]; /* empty if absent */
    bool is_cut;                                               /* a field was longer */
    size_t argument_count;
    bool lacks_arguments; /* it had more than are kept */
    GString *arguments;   /* the first values in "args", for trace_next_argument */
} TraceEvent;

/* A value inside an object or an array has a path for its key: "data.sizes[0]". */
typedef struct TraceArgument {
    const char *key;
    const char *value;
    bool is_number;
} TraceArgument;

/* Each argument is a byte for `is_number`, and then the key and the value, both ended by zero. */
static inline TraceArgument trace_next_argument(const char **at)
{
    TraceArgument argument = {*at + 1, strchr(*at + 1, 0) + 1, **at};
    *at = strchr(argument.value, 0) + 1;
    return argument;
}

typedef struct TraceVisitor {
    /* An entry of "samples" comes as an event of the phase P. */
    bool (*take_event)(const TraceEvent *event, void *context, GError **error);
    void (*take_stack_frame)(const TraceEvent *frame, void *context);
    void (*skip)(const char *things, void *context);
    void *context;
} TraceVisitor;

/* The file may end between two events, without its closing brackets. */
bool trace_read(const char *path, const TraceVisitor *visitor, GError **error);

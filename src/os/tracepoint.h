/* Reads a tracepoint's raw records by the description in its "format" file. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct TraceFormat {
    char *name;
    uint16_t id; /* which each of its records starts with */
    GHashTable *fields;
} TraceFormat;

/* NULL if the text has no name or id. */
TraceFormat *trace_format_new(const char *text);
void trace_format_free(TraceFormat *format);

typedef struct TraceRecord {
    const TraceFormat *format;
    const uint8_t *bytes;
    size_t size_bytes;
} TraceRecord;

/* 0 if it has no such field. */
uint64_t trace_number(const TraceRecord *record, const char *name);

/* For g_free; NULL unless it has that field, and as text. */
char *trace_text(const TraceRecord *record, const char *name);

/* Decodes the memory of protocol/title_memory.h. The title may write anything there at any time:
 * each word is read once and checked, and text is copied. Knows nothing of sockets or the store. */
#pragma once

#include <glib.h>

#include "format/arguments.h"
#include "protocol/title_memory.h"

typedef struct TitleReader TitleReader;

/* The records of one thread. */
typedef struct TitleStream TitleStream;

typedef struct TitleSite {
    /* For the caller to cache what it has stored; zero after each definition. */
    int64_t stored_id;
    int64_t counter_id;
    uint32_t stored_epoch;

    uint32_t color;
    uint16_t format_size;
    uint8_t argument_count;
    bool is_simple; /* it has no argument, or one integer */
    char argument_types[ARGUMENT_LIMIT + 1];
    char format[];
} TitleSite;

typedef struct TitleGap {
    uint64_t from_ticks;
    uint32_t closed_count; /* open events that ended in the gap */
    uint32_t opened_count; /* dropped events whose ends are yet to come */
    int64_t lost_count;
} TitleGap;

/* Valid until the next read of any stream of the reader. */
typedef struct TitleRecord {
    TitleRecordKind kind; /* TITLE_END or later, but not TITLE_SITE */
    uint64_t ticks;
    TitleSite *site;
    int64_t first_argument; /* for a thread, its own tid */
    const Blob *more_arguments;
    double value;     /* of a counter */
    const char *name; /* of a thread */
    TitleGap gap;
} TitleRecord;

typedef enum TitleStatus {
    TITLE_READ,
    TITLE_WAITING, /* for the thread to write more, or for time to pass */
    TITLE_EXITED,  /* `ticks` says when */
    TITLE_DAMAGED
} TitleStatus;

typedef struct TitleLimit {
    uint64_t ticks; /* later records are left */
    int64_t now_ns; /* on any clock; tells how long a record has stayed half written */
    bool is_final;  /* do not wait for such a record */
} TitleLimit;

/* `size_bytes` is a whole number of megabytes up to the limit. The memory stays the caller's. */
TitleReader *title_reader_new(void *memory, size_t size_bytes);

/* Free its streams first. */
void title_reader_free(TitleReader *reader);

/* Appends the threads that have started since the last call, earliest first. */
void title_reader_take_streams(TitleReader *reader, GPtrArray *streams);

/* All that the title has dropped. `*from_ticks` gets when a thread last began to. */
int64_t title_reader_lost_count(const TitleReader *reader, uint64_t *from_ticks);

/* The part of that which has been read in gaps. A thread that is killed reports no last gap. */
int64_t title_reader_reported_count(const TitleReader *reader);

/* A stream's first record, and no other, is a TITLE_THREAD. Do not read on after its end. */
TitleStatus title_stream_read(TitleStream *stream, const TitleLimit *limit, TitleRecord *record);
void title_stream_free(TitleStream *stream);

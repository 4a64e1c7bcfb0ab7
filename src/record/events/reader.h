/* Decodes the memory of protocol/title_memory.h. The title may write anything there at any time:
 * each word is read once and checked, and text is copied. Knows nothing of sockets or the store. */
#pragma once

#include <glib.h>

#include "protocol/title_actions.h"
#include "store/event_names/arguments.h"

typedef struct TitleReader TitleReader;

typedef struct TitleSite {
    /* For the caller to cache what it has stored; zero after each definition. */
    int64_t stored_id;
    int64_t counter_id;
    uint32_t stored_epoch;

    uint32_t color;
    uint16_t format_size;
    uint8_t argument_count;
    bool is_simple;       /* it has no argument, or one integer */
    bool may_be_numbered; /* it is plain text that was composed at run time, and ends in a digit */
    bool is_a_string;     /* see title_strings.h */
    char argument_types[ARGUMENT_LIMIT + 1];
    char format[];
} TitleSite;

/* The records of one thread. The fields are here only for the inline functions below. */
typedef struct TitleStream {
    TitleReader *reader;
    const uint64_t *word;
    const uint64_t *end; /* of the block */
    TitleSite **sites;
    uint32_t site_capacity;
    uint32_t block_index;
    bool has_started;
    bool block_has_hole; /* whose writer may yet come back; so the block is never freed */
    bool has_read_pix;   /* the event of the TITLE_PIX at `word`, whose size is not settled yet */
    int64_t waiting_since_ns;
    uint64_t first_head;
    uint64_t scope_bias; /* added to an address in the block, it gives that place as a scope */
    uint64_t scope_base;
} TitleStream;

typedef struct TitleGap {
    uint64_t from_ticks;
    uint32_t closed_count; /* open events that ended in the gap */
    uint32_t opened_count; /* dropped events whose ends are yet to come */
    int64_t lost_count;
} TitleGap;

/* The parts that its record lacks are 0 or NULL. */
typedef struct TitleAction {
    TitleActionKind kind;
    uint32_t detail;
    uint64_t subject;
    uint64_t value;
    const char *name;
    const char *text;
} TitleAction;

/* Valid until the next read of any stream of the reader. */
typedef struct TitleRecord {
    TitleRecordKind
        kind; /* TITLE_END or later, but not TITLE_SITE; a TITLE_SCOPE is a TITLE_BEGIN */
    uint64_t ticks;
    uint64_t scope;    /* of a begin or an end; 0 for a bare one */
    bool is_off_stack; /* of an end; see TITLE_END_OFF_STACK */
    TitleSite *site;
    int64_t first_argument; /* for a thread, its own tid */
    const Blob *more_arguments;
    double value;     /* of a counter */
    const char *name; /* of a thread */
    TitleGap gap;
    TitleAction action;    /* an ACTION_SCOPE_END comes as a TITLE_END */
    const uint64_t *words; /* of a message */
    size_t word_count;
} TitleRecord;

typedef enum TitleStatus {
    TITLE_READ,
    TITLE_WAITING, /* for the thread to write more, or for time to pass */
    TITLE_HELD,    /* for other threads, at an action whose time is in `ticks` */
    TITLE_EXITED,  /* `ticks` says when */
    TITLE_DAMAGED
} TitleStatus;

typedef struct TitleLimit {
    uint64_t ticks; /* later records are left */
    int64_t now_ns; /* on any clock; tells how long a record has stayed half written */
    bool is_final;  /* do not wait for such a record */
    /* An action that concerns other threads is held if it lies less than this before `ticks`. */
    uint64_t held_ticks;
} TitleLimit;

/* `size_bytes` is a whole number of megabytes up to the limit. The memory stays the caller's. */
TitleReader *title_reader_new(void *memory, size_t size_bytes);

/* Free its streams first. */
void title_reader_free(TitleReader *reader);

/* Appends the threads that have started since the last call, earliest first. */
void title_reader_take_streams(TitleReader *reader, GPtrArray *streams);

/* Whether words of the header that no runtime writes have changed; its counts then mean nothing. */
bool title_reader_is_overwritten(const TitleReader *reader);

/* Whether more than a quarter of the memory is in use. */
bool title_reader_is_filling(const TitleReader *reader);

/* All that the title has dropped. `*from_ticks` gets when a thread last began to. */
int64_t title_reader_lost_count(const TitleReader *reader, uint64_t *from_ticks);

/* The part of that which has been read in gaps. A thread that is killed reports no last gap. */
int64_t title_reader_reported_count(const TitleReader *reader);

/* Decodes a copy of a site's record and a begin's, as a label of the Vulkan layer has them. */
bool title_reader_read_label(TitleReader *reader, const uint64_t *words, size_t word_count,
                             TitleRecord *record);

/* A stream's first record, and no other, is a TITLE_THREAD. Do not read on after its end. */
TitleStatus title_stream_read(TitleStream *stream, const TitleLimit *limit, TitleRecord *record);
void title_stream_free(TitleStream *stream);

static inline TitleSite *title_stream_site(const TitleStream *stream, uint64_t head)
{
    uint32_t number = title_head_number(head);
    return number < stream->site_capacity ? stream->sites[number] : NULL;
}

static inline uint64_t title_stream_scope_at(const TitleStream *stream, const uint64_t *word)
{
    return stream->scope_bias + (uintptr_t)word;
}

/* For a TITLE_END at `word`. */
static inline void title_stream_decode_end(const TitleStream *stream, const uint64_t *word,
                                           uint64_t head, TitleRecord *record)
{
    uint32_t distance = title_head_number(head) % TITLE_END_OFF_STACK;
    record->scope = distance ? title_stream_scope_at(stream, word) - distance * sizeof *word : 0;
    record->is_off_stack = title_head_number(head) & TITLE_END_OFF_STACK;
}

/* The same for a TITLE_BEGIN or a TITLE_SCOPE. Only damaged memory has a scope below the first. */
static inline void title_stream_decode_begin(const TitleStream *stream, const uint64_t *word,
                                             TitleRecord *record)
{
    record->scope = record->kind == TITLE_SCOPE
                        ? MAX(title_stream_scope_at(stream, word), TITLE_SCOPE_STEP)
                        : 0;
    record->kind = TITLE_BEGIN;
}

/* The bulk of a busy stream is ends, and begins with one integer at most. If one of those is next
 * and is due, this reads it as title_stream_read would, at a fraction of the cost. */
static inline bool title_stream_read_simple(TitleStream *stream, uint64_t limit_ticks,
                                            TitleRecord *record)
{
    const uint64_t *word = stream->word;
    if (G_UNLIKELY(word + 2 > stream->end || !stream->has_started))
        return false;
    __builtin_prefetch(word + 64, 1); /* it was written on another core, and will be zeroed here */
    uint64_t head = __atomic_load_n(word, __ATOMIC_ACQUIRE);
    int64_t later = title_head_ticks_after(head, limit_ticks);
    record->kind = title_head_kind(head);
    record->ticks = limit_ticks + later;
    if (G_UNLIKELY(later > 0))
        return false;
    if (record->kind == TITLE_END) {
        title_stream_decode_end(stream, word, head, record);
        stream->word = word + 1;
        return true;
    }
    record->site = title_stream_site(stream, head);
    if (G_UNLIKELY((record->kind != TITLE_SCOPE && record->kind != TITLE_BEGIN) || !record->site ||
                   !record->site->is_simple))
        return false;
    title_stream_decode_begin(stream, word, record);
    record->first_argument = 0;
    record->more_arguments = NULL;
    if (record->site->argument_count)
        record->first_argument = (int64_t)__atomic_load_n(++word, __ATOMIC_RELAXED);
    stream->word = word + 1;
    return true;
}

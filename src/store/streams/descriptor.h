/* What a stream is, and the macros that declare one. A declaration gives the stream's number, its
 * row type, its coding in the file, its SQL table, and the way that trimming clips it:
 *
 *     #define MOVE_FIELDS(X) \
 *         X(BYTES, size_bytes, "Help, for those who write SQL") \
 *         X(DURATION, latency_ns, "From the request to the start", .clip = CLIP_LEAD)
 *     TIMED_STREAM(MOVES, 60, "moves", MoveRow, MOVE_FIELDS, .lanes = STREAM_THREADS)
 *
 * schema.c includes each header of declarations. Released captures fix the numbers, the order of
 * the fields and the values of enums, so add at the end only. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The number of a stream, such as STREAM_EVENTS. Not every number is in use. */
typedef unsigned StreamKind;
#define STREAM_KIND_COUNT 128

#define COLUMN_LIMIT 64

typedef enum FieldType {
    FIELD_INTEGER,
    FIELD_FLAG,
    FIELD_TIME,     /* in nanoseconds on CLOCK_MONOTONIC */
    FIELD_DURATION, /* in nanoseconds */
    FIELD_BYTES,
    FIELD_ADDRESS,
    FIELD_CPU, /* a core's number; -1 if unknown */
    FIELD_ID,  /* the row's own */
    FIELD_REFERENCE,
    FIELD_ENUM,
    FIELD_REAL,
    FIELD_TEXT,
    FIELD_BLOB
} FieldType;

/* What becomes of a field when trimming cuts its row's span. */
typedef enum ClipRule {
    CLIP_KEEPS,
    CLIP_SETS,        /* a flag that says that the row was cut */
    CLIP_SETS_AT_END, /* the same, only if the span's end was cut */
    CLIP_LEAD,        /* a duration that counts back from the span's start */
    CLIP_UNTIL_END,   /* a duration that counts back from the span's end */
    CLIP_PART,        /* a duration that lies inside the span */
    CLIP_DROPS        /* a time in a dictionary: a row from before the kept stretch is dropped */
} ClipRule;

typedef struct FieldInfo {
    const char *name;
    const char *help;
    FieldType type;
    StreamKind target;        /* the stream whose id a reference holds */
    const char *noun;         /* for an id: what one row is called, such as "thread" */
    const char *const *words; /* an enum's, by value; ends with NULL */
    bool is_delta;            /* stored as the difference from the row before */
    bool is_optional;         /* zero, or empty text, means none */
    bool is_graphed;          /* summaries keep its lowest and highest value */
    ClipRule clip;
} FieldInfo;

typedef struct Schema {
    const char *name;
    FieldInfo *fields; /* one for each column, those of the Span or the EventRow included */
    size_t width;      /* in columns */
    bool timed;
    bool is_retired; /* only old captures have it, and only a migration reads it */

    /* Options of a dictionary. */
    bool by_epoch;   /* ids only rise, and a new epoch defines what it needs anew */
    bool is_bulky;   /* a row that was found lasts only until the next is looked for */
    bool is_revised; /* a row is replaced often, and deleted by one that has nothing but its id */

    /* Options of a timed stream. */
    StreamKind lanes;      /* the dictionary whose ids the lanes are; 0 if the lanes are cores */
    bool lane_is_optional; /* lane 0 has the rows that belong to no lane */
    const char *track;     /* summaries merge only rows that agree in the field of this name */
    bool nests;            /* rows start like an EventRow, and have totals */
    bool is_unordered;     /* rows are in order only within a chunk, and have no summaries */
    /* For what no ClipRule says. The span has lost `head_ns` and `tail_ns` at its two ends. */
    void (*clip)(void *row, int64_t head_ns, int64_t tail_ns);
    const char *things; /* these two complete "This capture has no THINGS; CURE." */
    const char *cure;
    /* Gives a stream on lanes of its own the standard lane, list and details of spans.h. */
    bool is_shown;
    const char *label; /* the field that names and colours such a span, unless the stream nests */
    const char *label_ending; /* follows that name; may be NULL */

    /* These follow from the fields. A column's number is 0 if a timed row has no such column. */
    char codings[COLUMN_LIMIT + 1];
    size_t key_column; /* the row's id */
    size_t id_column;  /* the same, if ids rise along a lane, so that a scan can search for one */
    size_t track_column;
    size_t value_column;
} Schema;

/* Each type of a declaration, as a member of the row and as a part of a FieldInfo. */
// clang-format off
#define MEMBER_INTEGER        int64_t
#define MEMBER_FLAG           int64_t
#define MEMBER_TIME           int64_t
#define MEMBER_DURATION       int64_t
#define MEMBER_BYTES          int64_t
#define MEMBER_ADDRESS        int64_t
#define MEMBER_CPU            int64_t
#define MEMBER_ID(word)       int64_t
#define MEMBER_ID_OF(kind)    int64_t
#define MEMBER_ENUM(...)      int64_t
#define MEMBER_REAL           double
#define MEMBER_TEXT           const char *
#define MEMBER_BLOB           const Blob *
#define MEMBER_DELTA(type)    MEMBER_##type
#define MEMBER_OPTIONAL(type) MEMBER_##type
#define INFO_INTEGER          .type = FIELD_INTEGER
#define INFO_FLAG             .type = FIELD_FLAG
#define INFO_TIME             .type = FIELD_TIME
#define INFO_DURATION         .type = FIELD_DURATION
#define INFO_BYTES            .type = FIELD_BYTES
#define INFO_ADDRESS          .type = FIELD_ADDRESS
#define INFO_CPU              .type = FIELD_CPU
#define INFO_ID(word)         .type = FIELD_ID, .noun = word
#define INFO_ID_OF(kind)      .type = FIELD_REFERENCE, .target = STREAM_##kind
#define INFO_ENUM(...)        .type = FIELD_ENUM, .words = (const char *const[]){__VA_ARGS__, NULL}
#define INFO_REAL             .type = FIELD_REAL
#define INFO_TEXT             .type = FIELD_TEXT
#define INFO_BLOB             .type = FIELD_BLOB
#define INFO_DELTA(type)      INFO_##type, .is_delta = true
#define INFO_OPTIONAL(type)   INFO_##type, .is_optional = true

#define AS_MEMBER(type, field, ...) MEMBER_##type field;
#define AS_INFO(type, field, ...) {.name = #field, INFO_##type, .help = __VA_ARGS__},
#define NO_FIELDS(X)

/* A row starts with its id. A later row replaces an earlier one of that id. */
#define DICTIONARY_STREAM(kind, number, table, Row, FIELDS, ...) \
    typedef struct Row { FIELDS(AS_MEMBER) } Row; \
    STREAM(kind, number, Row, NO_FIELDS, FIELDS, .name = table, __VA_ARGS__)

/* A row starts with `Span span`. */
#define TIMED_STREAM(kind, number, table, Row, FIELDS, ...) \
    typedef struct Row { Span span; FIELDS(AS_MEMBER) } Row; \
    ANOTHER_TIMED_STREAM(kind, number, table, Row, FIELDS, __VA_ARGS__)

/* For a row type that TIMED_STREAM has already defined. */
#define ANOTHER_TIMED_STREAM(kind, number, table, Row, FIELDS, ...) \
    STREAM(kind, number, Row, SPAN_FIELDS, FIELDS, .name = table, .timed = true, __VA_ARGS__)

/* A row starts with `EventRow event`. */
#define NESTED_STREAM(kind, number, table, Row, FIELDS, ...) \
    typedef struct Row { EventRow event; FIELDS(AS_MEMBER) } Row; \
    STREAM(kind, number, Row, WHOLE_EVENT_FIELDS, FIELDS, .name = table, .timed = true, \
           .nests = true, __VA_ARGS__)

#ifndef DEFINE_SCHEMAS
#define STREAM(kind, number, ...) enum { STREAM_##kind = number };
#else
static void schema_register(StreamKind kind, Schema *schema);

/* The names hold the number, so that two streams of one number do not compile. */
#define STREAM(kind, number, Row, HEAD, FIELDS, ...) \
    enum { STREAM_##kind = number }; \
    static FieldInfo fields_##number[] = {HEAD(AS_INFO) FIELDS(AS_INFO)}; \
    static Schema schema_##number = {.fields = fields_##number, .width = sizeof(Row) / 8, __VA_ARGS__}; \
    _Static_assert(number < STREAM_KIND_COUNT, "the stream's number is too high"); \
    __attribute__((constructor)) static void register_##number(void) \
    { \
        schema_register(number, &schema_##number); \
    }
#endif
// clang-format on

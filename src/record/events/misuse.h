/* Counts the ids of spans, flows, fibers and scopes that a title does not pair, and names a few. */
#pragma once

#include "record/events/context.h"

typedef enum MisuseKind {
    MISUSE_SPAN_BEGUN_TWICE,
    MISUSE_SPAN_ENDED_TWICE,
    MISUSE_SPAN_NEVER_BEGUN,
    MISUSE_SPAN_NEVER_ENDED,
    MISUSE_FLOW_BEGUN_TWICE,
    MISUSE_FLOW_ENDED_TWICE,
    MISUSE_FLOW_NEVER_BEGUN,
    MISUSE_FLOW_NEVER_ENDED,
    MISUSE_FIBER_ENTERED_TWICE,
    MISUSE_FIBER_NEVER_ENTERED,
    MISUSE_EVENT_NEVER_ENDED,
    MISUSE_ARGUMENT_WITHOUT_EVENT,
    MISUSE_KIND_COUNT
} MisuseKind;

typedef struct Misuse {
    const TitleContext *context;
    bool has_gap; /* records were dropped, so a missing half may not be the title's fault */
    bool has_unmatched_end; /* so its bare events may move between threads */
    LossRow tallies[MISUSE_KIND_COUNT];
    int named_counts[MISUSE_KIND_COUNT];
} Misuse;

void misuse_note(Misuse *misuse, MisuseKind kind, uint64_t id, int64_t time_ns);

/* Whether every begin of the title is in the capture, so that an end without one is its fault. */
static inline bool misuse_has_seen_all(const Misuse *misuse)
{
    return misuse->context->has_whole_program && !misuse->has_gap;
}

/* Stores the counts so far as losses. */
void misuse_store(Misuse *misuse);

static inline guint id_hash(const void *id)
{
    return *(const uint64_t *)id * 0x9e3779b97f4a7c15 >> 32;
}

/* For keys that point to ids, which may differ in any of their 64 bits. */
static inline GHashTable *id_hash_table_new(void)
{
    return g_hash_table_new(id_hash, g_int64_equal);
}

/* Some of the ids that ended last, by which a second end is told from one without a begin. */
#define ENDED_ID_BITS 10
typedef struct EndedIds {
    uint64_t complements[1 << ENDED_ID_BITS]; /* so that zeros do not stand for the id 0 */
} EndedIds;

static inline uint64_t *ended_ids_slot(EndedIds *ended, uint64_t id)
{
    return &ended->complements[id * 0x9e3779b97f4a7c15 >> (64 - ENDED_ID_BITS)];
}

static inline void ended_ids_add(EndedIds *ended, uint64_t id)
{
    *ended_ids_slot(ended, id) = ~id;
}

static inline bool ended_ids_have(EndedIds *ended, uint64_t id)
{
    return *ended_ids_slot(ended, id) == ~id;
}

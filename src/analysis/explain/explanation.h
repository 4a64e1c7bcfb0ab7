/* Adds up an event's critical path into a tree of parts, with the typical time of each. */
#pragma once

#include "analysis/explain/critical_path.h"
#include "analysis/explain/subject.h"

/* Steps of one kind, thread, event format and place in the code. */
typedef struct Part {
    int parent; /* an earlier part, or TABLE_ROOT */
    PathStep longest;
    int64_t duration_ns; /* 0 if only typical instances have the part */
    int64_t typical_ns;  /* the part's mean over the typical instances */
    int64_t step_count;
    bool has_one_name; /* the part's events all have the same name */
    int64_t sample_count;
    GHashTable *samples; /* SampledFunction by function id, while running */
} Part;

/* Whether an event's row holds all of its arguments. */
static inline bool argument_types_are_plain(const char *types)
{
    return strlen(types) <= 1 && strchr("iulqp", *types);
}

typedef struct SampledFunction {
    int64_t count;
    int64_t stack_id; /* of one of the function's samples */
} SampledFunction;

typedef struct Explanation {
    EventRow event;
    Typical typical;
    GArray *parts;
} Explanation;

Explanation *explanation_new(const Filter *filter, const EventRow *event, const Typical *typical);
void explanation_free(Explanation *explanation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Explanation, explanation_free)

static inline const Part *explanation_part(const Explanation *explanation, int number)
{
    return &g_array_index(explanation->parts, Part, number);
}

/* The child of `parent` that exceeds the typical by the most, or -1. */
int explanation_worst_child(const Explanation *explanation, int parent);

/* "waiting in Net::Receive for AP1, server (4152)". The text lasts as long as the filter. */
const char *explanation_describe(const Filter *filter, const Explanation *explanation,
                                 const Part *part);

/* The function that the part waited in, or mostly ran; NULL if none is known. */
const char *part_function(const Filter *filter, const Part *part, int64_t *function_id);

/* Adds a note for each kind of data that would have said more, with the option that supplies it. */
void explanation_note_gaps(const Filter *filter, const Explanation *explanation, Table *table);

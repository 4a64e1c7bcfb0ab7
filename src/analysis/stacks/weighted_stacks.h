/* Reads call stacks with their weights from any source, for trees, comparisons and exports. */
#pragma once

#include "analysis/events/event_pattern.h"

#define WEIGHT_LIMIT 4
#define COUNT_WEIGHT 0 /* every source's first weight counts its samples, calls or other items */

typedef struct WeightedStack {
    int64_t stack_id;  /* 0 if none was recorded, and for a path of calls */
    int64_t thread_id; /* 0 unless grouped by threads */
    int64_t cpu;       /* -1 unless grouped by cores */
    int64_t weights[WEIGHT_LIMIT];
} WeightedStack;

typedef struct Weight {
    const char *name; /* as --weight takes it */
    ColumnKind kind;
    const char *pprof_type;
} Weight;

typedef struct StackReader StackReader;

typedef struct StackSource {
    const char *name; /* as --source takes it */
    StreamKind stream;
    const char *cure; /* how to record the stream */
    /* The source has paths of functions that are summed over the whole capture, and no times. */
    bool has_paths;
    int usual_weight;
    Weight weights[WEIGHT_LIMIT]; /* the unused ones have no name */
    /* Passes the filter's rows to stack_reader_add, or its paths to stack_reader_visit_path. */
    bool (*read)(StackReader *reader, const Filter *filter, GError **error);
} StackSource;

typedef struct StackQuery {
    const Filter *filter;
    const StackSource *source;
    int weight; /* an index of the source's weights */
    Grouping grouping;
    EventScope *scope; /* may be NULL; the query owns it */
    /* Stretches of time that replace the filter's range; may be NULL. A span's lane is a thread, or
     * 0 for the filter's threads. A span includes its start and not its end. */
    const Span *spans;
    size_t span_count;
} StackQuery;

static inline void stack_query_clear(StackQuery *query)
{
    event_scope_free(query->scope);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StackQuery, stack_query_clear)

/* `entries` is an array of StackEntry, innermost first, which lasts for the call. In a path, a
 * frame and its location have the id of their function. */
typedef void StackVisitor(const WeightedStack *stack, const GArray *entries, void *context);

/* Visits each distinct stack of each group. Equal paths may come several times. */
bool stack_query_visit(const StackQuery *query, StackVisitor *visit, void *context, GError **error);

/* Returns the stacks of a source without paths as an array of WeightedStack, or NULL on failure. */
GArray *stack_query_list(const StackQuery *query, GError **error);

/* Counts `stack` if `when`, whose lane is the thread, lies in the query's spans and scope. */
void stack_reader_add(StackReader *reader, const Span *when, const WeightedStack *stack);

/* A path is given as its functions, innermost first, and then its weights. Past STACK_ENTRY_LIMIT
 * functions, the first returns false. */
bool stack_reader_add_caller(StackReader *reader, int64_t function_id);
void stack_reader_visit_path(StackReader *reader, const WeightedStack *stack);

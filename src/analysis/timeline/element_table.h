/* The table that describes a selected element. Each row is something that can be selected in turn,
 * by its kind, lane, start and id. Its role says what it is to the element. */
#pragma once

#include "analysis/query/filter.h"

Table *element_table_new(void);

void element_add_event(Table *table, const Filter *filter, const char *role, const EventRow *event);
void element_add_call(Table *table, const Filter *filter, const char *role, const EventRow *call);
void element_describe_marker(Table *table, const Filter *filter, const void *row);
void element_describe_counter(Table *table, const Filter *filter, const void *row);
void element_describe_sample(Table *table, const Filter *filter, const void *row);
void element_add_state(Table *table, const Filter *filter, const char *role,
                       const ThreadStateRow *state);

/* Adds the element itself, which lies on a thread and has nothing but a name and a colour. */
void element_add_plain(Table *table, const Filter *filter, const char *kind, const char *name,
                       const Span *span, int64_t color);

/* Each takes a FileIoRow. */
void element_describe_file(Table *table, const Filter *filter, const void *row);
void element_describe_request(Table *table, const Filter *filter, const void *row);

/* Adds a row that lies on no thread. */
void element_add_other(Table *table, const Filter *filter, const char *role, const char *kind,
                       const char *name, const Span *span, int64_t process_id);

/* Sets a cell of the last row. */
void element_set(Table *table, const char *key, Cell cell);

/* Gives the last row another call stack. */
void element_set_stack(Table *table, int64_t stack_id);

/* Describes a stretch of a thread's time, and what led to its end or, if it ran, to its start. */
void element_explain_state(Table *table, const Filter *filter, const ThreadStateRow *state);

/* Describes the context switch with which a ThreadStateRow begins. */
void element_describe_switch(Table *table, const Filter *filter, const void *row);

/* Adds the events of a thread that hold the whole of `span`, outermost first, down to a depth. */
void element_add_parents(Table *table, const Filter *filter, const Span *span, int64_t depth_limit);

/* The same for the hooked calls around one. */
void element_add_callers(Table *table, const Filter *filter, const EventRow *call);

/* Counts how often each stack was seen, on each thread and core. */
#pragma once

#include "analysis/events/event_pattern.h"
#include "analysis/table/table.h"

typedef struct StackCount {
    int64_t stack_id;
    int64_t thread_id; /* 0 unless grouped by threads */
    int64_t cpu;       /* -1 unless grouped by cores */
    int64_t weight;    /* samples, or nanoseconds off a core */
} StackCount;

/* Returns an array of StackCount. `selection` is of samples, or of thread states for the stacks
 * that threads left their cores at. `scope` may be NULL. */
GArray *stack_counts_new(const Filter *filter, const Selection *selection, Grouping grouping,
                         EventScope *scope);

typedef struct ModuleSamples {
    int64_t inclusive;
    int64_t exclusive;
} ModuleSamples;

/* Returns an array to index by module id. */
ModuleSamples *stack_counts_by_module(Capture *capture, const GArray *counts);

/* Notes the likely cause if other processes are shown, and much of `counts` has no stack. */
void stack_counts_explain_lack(const Filter *filter, const GArray *counts, Table *table);

/* What things are called, the same in every view. Labels last as long as their filter. */
#pragma once

#include "analysis/query/filter.h"

/* "game (412)", or "Process 412" when its name is unknown. */
const char *label_process(const Filter *filter, int64_t process_id);

/* "Main", or "Thread 415" when its name is unknown, or "Worker #415" when another thread of its
 * process has that name. When several processes are visible, or its own is not, its process
 * follows: "AP1, server (415)". */
const char *label_thread(const Filter *filter, int64_t thread_id);

const char *label_function(const Filter *filter, int64_t function_id);

/* A thread's label; or another lane's name, likewise with its process. */
const char *label_lane(const Filter *filter, int64_t lane_id);

/* The function's name, or else the module and the address. */
const char *label_stack_entry(const Filter *filter, const StackEntry *entry);

/* The last part of the module's path. It lasts as long as the capture. */
const char *label_module(Capture *capture, int64_t module_id);

/* "running", "ready" or "waiting". */
const char *label_thread_state(int64_t state);

/* "1 thread", "1,024 threads". */
const char *label_count(const Filter *filter, int64_t count, const char *one, const char *many);

/* An absolute time as "1.204 s", since the capture's start. */
const char *label_time(const Filter *filter, int64_t time_ns);

/* Any other text that should last as long as the filter. */
const char *label_printf(const Filter *filter, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The filter's store of labels. */
typedef struct Labels Labels;
Labels *labels_new(void);
void labels_free(Labels *labels);

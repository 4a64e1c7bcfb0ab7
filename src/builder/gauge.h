/* What the recorder itself measures over time, stored as counters that belong to no process. */
#pragma once

#include "store/write/writer.h"

/* Returns the new counter's id. */
int64_t gauge_new(Writer *writer, const char *format, ...) G_GNUC_PRINTF(2, 3);

void gauge_set(Writer *writer, int64_t gauge_id, int64_t time_ns, double value);

/* Turns amounts into an amount a second, in steps of some milliseconds. */
typedef struct Rate {
    int64_t gauge_id;
    int64_t step_start_ns;
    double amount; /* in this step */
} Rate;

/* Times do not go back by much. Add 0 now and then, to finish the last step. */
void rate_add(Writer *writer, Rate *rate, int64_t time_ns, double amount);

/* Writes the last step, and nothing at a later time. */
void rate_finish(Writer *writer, const Rate *rate);

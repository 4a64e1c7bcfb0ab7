/* The clock of every capture, and lengths of time as people type and read them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define MICROSECOND_NS INT64_C(1000)
#define MILLISECOND_NS INT64_C(1000000)
#define SECOND_NS INT64_C(1000000000)

/* CLOCK_MONOTONIC. */
int64_t clock_now_ns(void);

/* For how long the calling thread has run. */
int64_t thread_cpu_time_ns(void);

/* Reads "500ms", "16.6 ms", "2s" or "1h". Only zero may go without a unit. */
bool duration_parse(const char *text, int64_t *duration_ns, GError **error);

typedef struct DurationText {
    char text[32];
} DurationText;

/* Three significant digits and a unit: "41.2 ms". */
DurationText duration_format(int64_t duration_ns);

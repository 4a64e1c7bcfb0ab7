/* One thread's recent absences from a core, from which each of its events gets its stall. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Absence {
    int64_t start_ns;
    int64_t end_ns;    /* INT64_MAX while it lasts */
    int64_t before_ns; /* the total of all earlier ones */
} Absence;

typedef struct OffCore {
    Absence *absences;
    uint32_t count;
    uint32_t capacity;
    uint32_t cursor; /* where the last question was answered */
} OffCore;

/* `wanted` says that events are being read for this thread, so that more history is worth keeping.
 */
void off_core_leave(OffCore *history, int64_t time_ns, bool wanted);

/* Ends the present absence, if there is one. */
void off_core_return(OffCore *history, int64_t time_ns);

/* As thread_off_core_ns. */
int64_t off_core_total_ns(OffCore *history, int64_t time_ns, int64_t *valid_until_ns);

void off_core_clear(OffCore *history);

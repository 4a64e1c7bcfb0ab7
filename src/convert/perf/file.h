/* The container that "perf record" writes: its events, its facts, and its records in order of time.
 * Nothing in the file is trusted. */
#pragma once

#include "convert/perf/record.h"

typedef struct PerfFile {
    const char *path;
    GMappedFile *mapped;
    PerfBytes data;
    GPtrArray *events;        /* of PerfEvent */
    GHashTable *events_by_id; /* the ids are pointer-sized keys */
    GHashTable *build_ids;    /* GBytes, by the binary's path */
    GPtrArray *formats;       /* of TraceFormat, for the scheduler's tracepoints */
    char *host;               /* each of these three may be NULL */
    char *kernel_release;
    char *architecture;
    uint32_t cpu_count;
    bool is_machine_wide; /* some event followed cores, and not threads */
    bool is_cut;          /* the file ends early, or a record is damaged */
} PerfFile;

PerfFile *perf_file_open(const char *path, GError **error);
void perf_file_free(PerfFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfFile, perf_file_free)

typedef void PerfVisitor(const PerfRecord *record, void *context);

/* Visits the kernel's records, in the file's order or sorted by time. A file that was written to a
 * pipe has its events and facts among the records, so those are known only after one pass. */
void perf_file_read(PerfFile *file, bool is_sorted, PerfVisitor *visit, void *context);

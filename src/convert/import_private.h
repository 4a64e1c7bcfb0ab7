/* What the steps of an import share:
 *
 *     JSON ─> import.c ─┬─ begins and ends, by time ─> import_pair.c ─┬─> the capture
 *                       │                                             v
 *                       └─ all else, by lane and time ─────────> import_nest.c ─> the capture
 *
 * Begins and ends go straight to the capture on a thread that has nothing else to nest them with.
 */
#pragma once

#include "convert/sorter.h"
#include "store/write/event_lane.h"

#define LANE_LIMIT 200000 /* threads, and counters */

typedef struct ImportedProcess {
    ProcessRow row;
    int64_t event_count;
    struct ImportedThread *async; /* NULL until it has an async event */
} ImportedProcess;

typedef struct ImportedThread {
    ThreadRow row;
    ImportedProcess *process;
    bool is_async;
    bool has_spans; /* that came whole, and not as a begin and an end */
} ImportedThread;

typedef struct Import {
    Writer *writer;
    const char *name_key;
    Sorter *edges;
    Sorter *items;
    int64_t first_ns;
    int64_t last_ns;
    int64_t shift_ns;    /* added to every time, if some are negative */
    GHashTable *skipped; /* counts, by constant text */
    GPtrArray *processes;
    GPtrArray *threads; /* by id, less one */
    struct ImportNames *names;
} Import;

void import_skip(Import *import, const char *things);

static inline ImportedThread *import_thread(const Import *import, int64_t id)
{
    return import->threads->pdata[id - 1];
}

/* import_names.c: the dictionaries. */
void import_names_start(Import *import);
void import_names_write(Import *import);
void import_names_clear(Import *import);
ImportedProcess *import_find_process(Import *import, const char *pid);
ImportedThread *import_find_thread(Import *import, const char *pid, const char *tid);
ImportedThread *import_add_thread(Import *import, ImportedProcess *process, int64_t tid,
                                  const char *name);
int64_t import_find_counter(Import *import, const ImportedProcess *process, const char *name);
void import_name_item(Import *import, const char *name, Item *item);
const char *import_keep_text(Import *import, const char *text);

bool import_pair(Import *import, GError **error);
bool import_nest(Import *import, GError **error);

/* Gives ids to a trace's processes, threads, counters and names, and counts what is skipped. */
#include <math.h>

#include "convert/import_private.h"
#include "convert/trace_reader.h"
#include "store/event_names/numbered.h"

/* Past this, the names start anew in another epoch. */
#define SITE_BUDGET_BYTES (32 << 20)
#define SITE_OVERHEAD_BYTES 64

/* A pid or a tid that is a word gets a number from here on, above any that Linux gives. */
#define FIRST_MADE_ID 10000000

typedef struct ImportNames {
    GHashTable *tasks; /* by "pid", and by "pid\ntid" */
    GHashTable *counters;
    GHashTable *sites[2]; /* without and with a number */
    size_t site_bytes;
    int64_t made_id_count;
    GStringChunk *texts;
    GString *key;
} ImportNames;

static GHashTable *text_map_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void free_thread(void *thread)
{
    g_clear_pointer(&((ImportedThread *)thread)->open_names, g_array_unref);
    g_free(thread);
}

void import_names_start(Import *import)
{
    import->processes = g_ptr_array_new_with_free_func(g_free);
    import->threads = g_ptr_array_new_with_free_func(free_thread);
    import->names = g_new(ImportNames, 1);
    *import->names = (ImportNames){.tasks = text_map_new(),
                                   .counters = text_map_new(),
                                   .sites = {text_map_new(), text_map_new()},
                                   .texts = g_string_chunk_new(4096),
                                   .key = g_string_new(NULL)};
}

void import_names_clear(Import *import)
{
    ImportNames *names = import->names;
    g_hash_table_unref(names->tasks);
    g_hash_table_unref(names->counters);
    g_hash_table_unref(names->sites[0]);
    g_hash_table_unref(names->sites[1]);
    g_string_chunk_free(names->texts);
    g_string_free(names->key, TRUE);
    g_free(names);
    g_ptr_array_unref(import->processes);
    g_ptr_array_unref(import->threads);
}

void import_skip(Import *import, const char *things)
{
    gsize count = GPOINTER_TO_SIZE(g_hash_table_lookup(import->skipped, things));
    g_hash_table_insert(import->skipped, (void *)things, GSIZE_TO_POINTER(count + 1));
}

const char *import_keep_text(Import *import, const char *text)
{
    return g_string_chunk_insert_const(import->names->texts, text);
}

/* Returns the name that a word gives it. */
static const char *read_task_id(Import *import, const char *text, int64_t *number)
{
    if (!*text || g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, number, NULL))
        return "";
    char *end;
    double real = g_ascii_strtod(text, &end);
    *number = !*end && fabs(real) < INT32_MAX ? (int64_t)real : 0;
    if (!*end && *number == real)
        return "";
    *number = FIRST_MADE_ID + import->names->made_id_count++;
    return import_keep_text(import, text);
}

ImportedProcess *import_find_process(Import *import, const char *pid)
{
    g_autofree char *key = g_strdelimit(g_strdup(pid), "\n", ' ');
    ImportedProcess *process = g_hash_table_lookup(import->names->tasks, key);
    if (process)
        return process;
    process = g_new0(ImportedProcess, 1);
    process->row.id = writer_new_id(import->writer, STREAM_PROCESSES);
    process->row.name = read_task_id(import, pid, &process->row.pid);
    g_ptr_array_add(import->processes, process);
    g_hash_table_insert(import->names->tasks, g_steal_pointer(&key), process);
    return process;
}

ImportedThread *import_add_thread(Import *import, ImportedProcess *process, int64_t tid,
                                  const char *name)
{
    ImportedThread *thread = g_new(ImportedThread, 1);
    *thread = (ImportedThread){.row = {.id = writer_new_id(import->writer, STREAM_THREADS),
                                       .process_id = process->row.id,
                                       .tid = tid,
                                       .name = import_keep_text(import, name)},
                               .process = process,
                               .latest_edge_ns = INT64_MIN};
    g_ptr_array_add(import->threads, thread);
    return thread;
}

ImportedThread *import_find_thread(Import *import, const char *pid, const char *tid)
{
    char key[2 * TRACE_TEXT_KEPT_BYTES + 2];
    stpcpy(stpcpy(stpcpy(key, pid), "\n"), tid);
    ImportedThread *thread = g_hash_table_lookup(import->names->tasks, key);
    if (thread)
        return thread;
    ImportedProcess *process = import_find_process(import, pid);
    int64_t number = process->row.pid;
    const char *name = read_task_id(import, tid, &number);
    thread = import_add_thread(import, process, number, name);
    g_hash_table_insert(import->names->tasks, g_strdup(key), thread);
    return thread;
}

int64_t import_find_counter(Import *import, const ImportedProcess *process, const char *name)
{
    GString *key = import->names->key;
    g_string_printf(key, "%ld %s", process->row.id, name);
    int64_t id = GPOINTER_TO_SIZE(g_hash_table_lookup(import->names->counters, key->str));
    if (id)
        return id;
    id = writer_new_id(import->writer, STREAM_COUNTER_NAMES);
    writer_add(import->writer, STREAM_COUNTER_NAMES, &(CounterNameRow){id, process->row.id, name});
    g_hash_table_insert(import->names->counters, g_strdup(key->str), GSIZE_TO_POINTER(id));
    return id;
}

void import_name_item(Import *import, const char *name, Item *item)
{
    ImportNames *names = import->names;
    bool is_numbered = numbered_name_split(g_string_assign(names->key, name), &item->number);
    name = names->key->str;
    GHashTable *sites = names->sites[is_numbered];
    item->site_id = GPOINTER_TO_SIZE(g_hash_table_lookup(sites, name));
    if (item->site_id)
        return;
    if (names->site_bytes > SITE_BUDGET_BYTES) {
        g_hash_table_remove_all(names->sites[0]);
        g_hash_table_remove_all(names->sites[1]);
        names->site_bytes = 0;
        writer_next_epoch(import->writer);
    }
    item->site_id = writer_new_id(import->writer, STREAM_SITES);
    writer_add(import->writer, STREAM_SITES,
               &(SiteRow){item->site_id, 0, SITE_API, name, is_numbered ? "i" : ""});
    g_hash_table_insert(sites, g_strdup(name), GSIZE_TO_POINTER(item->site_id));
    names->site_bytes += strlen(name) + SITE_OVERHEAD_BYTES;
}

void import_names_write(Import *import)
{
    ImportedProcess *busiest = import->processes->pdata[0];
    for (guint i = 1; i < import->processes->len; i++) {
        ImportedProcess *process = import->processes->pdata[i];
        busiest = process->event_count > busiest->event_count ? process : busiest;
    }
    busiest->row.is_title = true;
    for (guint i = 0; i < import->processes->len; i++)
        writer_add(import->writer, STREAM_PROCESSES, import->processes->pdata[i]);
    for (guint i = 0; i < import->threads->len; i++)
        writer_add(import->writer, STREAM_THREADS, import->threads->pdata[i]);
}

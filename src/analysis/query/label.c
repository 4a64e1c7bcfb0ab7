#include "analysis/query/label.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/locks/lock.h"
#include "analysis/table/writer.h"
#include "base/duration.h"

struct Labels {
    GStringChunk *texts;
    GHashTable *threads;     /* each thread's label, by its id */
    GHashTable *name_counts; /* from name_key to the number of threads; made when first needed */
};

Labels *labels_new(void)
{
    Labels *labels = g_new0(Labels, 1);
    labels->texts = g_string_chunk_new(1024);
    labels->threads = g_hash_table_new(NULL, NULL);
    return labels;
}

void labels_free(Labels *labels)
{
    g_string_chunk_free(labels->texts);
    g_hash_table_unref(labels->threads);
    g_clear_pointer(&labels->name_counts, g_hash_table_unref);
    g_free(labels);
}

const char *label_printf(const Filter *filter, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert_const(filter->labels->texts, text);
}

const char *label_process(const Filter *filter, int64_t process_id)
{
    const ProcessRow *process = capture_process(filter->capture, process_id);
    if (!process->id)
        return "Unknown process";
    return *process->name ? label_printf(filter, "%s (%" PRId64 ")", process->name, process->pid)
                          : label_printf(filter, "Process %" PRId64, process->pid);
}

/* Equal labels have one address, so the address is the key. */
static void *name_key(const Filter *filter, const ThreadRow *thread)
{
    return (void *)label_printf(filter, "%" PRId64 " %s", thread->process_id, thread->name);
}

static bool has_namesake(const Filter *filter, const ThreadRow *thread)
{
    GHashTable *counts = filter->labels->name_counts;
    if (!counts) {
        counts = filter->labels->name_counts = g_hash_table_new(NULL, NULL);
        for (int64_t id = 1; id <= capture_last_id(filter->capture, STREAM_THREADS); id++) {
            void *key = name_key(filter, capture_thread(filter->capture, id));
            int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, key));
            g_hash_table_insert(counts, key, GINT_TO_POINTER(count + 1));
        }
    }
    return GPOINTER_TO_INT(g_hash_table_lookup(counts, name_key(filter, thread))) > 1;
}

static const char *with_process(const Filter *filter, const char *name, int64_t process_id)
{
    if (filter->process_ids->len == 1 && filter_has_process(filter, process_id))
        return name;
    return label_printf(filter, "%s, %s", name, label_process(filter, process_id));
}

const char *label_lane(const Filter *filter, int64_t lane_id)
{
    if (lane_dictionary(lane_id) == STREAM_THREADS)
        return label_thread(filter, lane_id);
    LaneRow lane = capture_lane(filter->capture, lane_id);
    lane.name = lock_name(filter, lane_row_id(STREAM_LOCKS, lane_id)) ?: lane.name;
    return lane.process_id ? with_process(filter, lane.name, lane.process_id) : lane.name;
}

static const char *make_thread_label(const Filter *filter, int64_t thread_id)
{
    const ThreadRow *thread = capture_thread(filter->capture, thread_id);
    if (!thread->id)
        return lane_dictionary(thread_id) == STREAM_LANES ? label_lane(filter, thread_id)
                                                          : "Unknown thread";
    const char *name = thread->name;
    if (!*name)
        name = label_printf(filter, "Thread %" PRId64, thread->tid);
    else if (has_namesake(filter, thread))
        name = label_printf(filter, "%s #%" PRId64, name, thread->tid);
    return with_process(filter, name, thread->process_id);
}

const char *label_thread(const Filter *filter, int64_t thread_id)
{
    GHashTable *known = filter->labels->threads;
    const char *label = g_hash_table_lookup(known, GSIZE_TO_POINTER(thread_id));
    if (!label) {
        label = make_thread_label(filter, thread_id);
        g_hash_table_insert(known, GSIZE_TO_POINTER(thread_id), (void *)label);
    }
    return label;
}

const char *label_module(Capture *capture, int64_t module_id)
{
    return basename(capture_module(capture, module_id)->path);
}

const char *label_function(const Filter *filter, int64_t function_id)
{
    const char *name = capture_function(filter->capture, function_id)->name;
    if (*name)
        return name;
    return function_id ? label_printf(filter, "Function %" PRId64, function_id)
                       : "Code without a name";
}

const char *label_stack_entry(const Filter *filter, const StackEntry *entry)
{
    if (entry->location->function_id || !entry->frame->id)
        return label_function(filter, entry->location->function_id);
    const char *module = label_module(filter->capture, entry->frame->module_id);
    return label_printf(filter, "%s%s0x%" PRIx64, module, *module ? "+" : "",
                        (uint64_t)entry->frame->address);
}

const char *label_thread_state(int64_t state)
{
    return STREAM_WORD(STREAM_THREAD_STATES, ThreadStateRow, state, state);
}

const char *label_count(const Filter *filter, int64_t count, const char *one, const char *many)
{
    g_autofree char *number = cell_format(cell_integer(count), COLUMN_COUNT);
    return label_printf(filter, "%s %s", number, count == 1 ? one : many);
}

const char *label_time(const Filter *filter, int64_t time_ns)
{
    return label_printf(filter, "%.3f s", (double)(time_ns - filter->origin_ns) / SECOND_NS);
}

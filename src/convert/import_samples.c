/* Reads a trace's samples: V8's profiles, which come in chunks, and those with an "sf". */
#include <math.h>
#include <xxhash.h>

#include "base/duration.h"
#include "builder/builder.h"
#include "convert/import_private.h"
#include "store/read/scan.h"

#define GAP_LIMIT 65536 /* those between the first samples give the period */
#define PAUSE_FACTOR 4  /* a gap of this many times the median is a pause, and no period */

typedef struct Profile {
    uint64_t key;
    ImportedThread *thread;
    bool has_start;
    int64_t time_ns; /* its start, and then the time of its latest sample */
} Profile;

typedef struct Chunk {
    Profile *profile;
    int64_t time_ns;
    uint32_t steps; /* their place in the spill */
} Chunk;

typedef struct Step {
    uint64_t node_key;
    int64_t delay_ns; /* since the sample before; may be negative */
} Step;

typedef struct ImportSamples {
    GHashTable *profiles;
    GArray *chunks;
    GHashTable *loose_numbers; /* by the tid of samples that have no pid */
    GPtrArray *loose_threads;  /* by that number, less one */
    GArray *gaps_ns;
    Span latest;
} ImportSamples;

void import_samples_start(Import *import)
{
    import->samples = g_new(ImportSamples, 1);
    *import->samples = (ImportSamples){
        .profiles = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
        .chunks = g_array_new(FALSE, FALSE, sizeof(Chunk)),
        .loose_numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .loose_threads = g_ptr_array_new(),
        .gaps_ns = g_array_new(FALSE, FALSE, sizeof(int64_t))};
}

void import_samples_clear(Import *import)
{
    g_hash_table_unref(import->samples->profiles);
    g_array_unref(import->samples->chunks);
    g_hash_table_unref(import->samples->loose_numbers);
    g_ptr_array_unref(import->samples->loose_threads);
    g_array_unref(import->samples->gaps_ns);
    g_free(import->samples);
    import_stacks_clear(import);
}

/* Never 0. The nodes of "stackFrames" are of the profile 0. */
static uint64_t key_of(uint64_t profile_key, const char *id)
{
    return XXH64(id, strlen(id), profile_key) ?: 1;
}

void import_read_stack_frame(Import *import, const TraceEvent *frame)
{
    const char *category = frame->fields[TRACE_FIELD_CATEGORY];
    uint64_t key = key_of(0, frame->fields[TRACE_FIELD_ID]);
    import_describe_node(import, key,
                         &(ImportedFunction){.name = frame->fields[TRACE_FIELD_NAME],
                                             .module = *category ? category : "[trace]",
                                             .file = ""});
    if (*frame->fields[TRACE_FIELD_PARENT])
        import_link_node(import, key, key_of(0, frame->fields[TRACE_FIELD_PARENT]));
}

/* ---- V8's profiles ---- */

/* For a key such as "PREFIX7].rest": sets the index, and returns ".rest". Otherwise NULL. */
static const char *match_element(const char *key, const char *prefix, guint *index)
{
    if (!g_str_has_prefix(key, prefix))
        return NULL;
    char *end;
    *index = g_ascii_strtoull(key + strlen(prefix), &end, 10);
    return *end == ']' ? end + 1 : NULL;
}

/* `*at` is at a node's first argument, and is left after its last. V8 counts lines from 0. */
static void read_node(Import *import, uint64_t profile_key, const char **at, const char *end,
                      guint index)
{
    ImportedFunction function = {.name = "(anonymous)", .module = "[JavaScript]", .file = ""};
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    const char *id = "", *parent = NULL;
    for (const char *next = *at; next < end; *at = next) {
        TraceArgument argument = trace_next_argument(&next);
        guint number;
        const char *key = match_element(argument.key, "data.cpuProfile.nodes[", &number);
        if (!key || number != index)
            break;
        if (g_str_equal(key, ".id"))
            id = argument.value;
        else if (g_str_equal(key, ".parent"))
            parent = argument.value;
        else if (g_str_has_prefix(key, ".children["))
            g_ptr_array_add(children, (char *)argument.value);
        else if (g_str_equal(key, ".callFrame.functionName") && *argument.value)
            function.name = argument.value;
        else if (g_str_equal(key, ".callFrame.url"))
            function.file = argument.value + (g_str_has_prefix(argument.value, "file://") ? 7 : 0);
        else if (g_str_equal(key, ".callFrame.lineNumber"))
            function.line = CLAMP(g_ascii_strtoll(argument.value, NULL, 10), -1, INT32_MAX) + 1;
        else if (g_str_equal(key, ".callFrame.columnNumber"))
            function.column = g_ascii_strtoll(argument.value, NULL, 10);
    }
    uint64_t key = key_of(profile_key, id);
    import_describe_node(import, key, &function);
    if (parent)
        import_link_node(import, key, key_of(profile_key, parent));
    FOR_EACH_POINTER (const char, child, children)
        import_link_node(import, key_of(profile_key, child), key);
}

/* From microseconds; 0 for anything that is no time. */
static int64_t read_rough_time(const char *text)
{
    double time_ns = 1000 * g_ascii_strtod(text, NULL);
    return fabs(time_ns) < TIME_LIMIT_NS ? llround(time_ns) : 0;
}

static void read_chunk(Import *import, const TraceEvent *event, Profile *profile, int64_t time_ns)
{
    g_autoptr(GArray) steps = g_array_new(FALSE, TRUE, sizeof(Step));
    guint sample_count = 0, delay_count = 0, index;
    const char *end = event->arguments->str + event->arguments->len;
    for (const char *at = event->arguments->str; at < end;) {
        const char *start = at;
        TraceArgument argument = trace_next_argument(&at);
        if (steps->len == MAX(sample_count, delay_count))
            g_array_set_size(steps, steps->len + 1);
        if (match_element(argument.key, "data.cpuProfile.nodes[", &index)) {
            at = start;
            read_node(import, profile->key, &at, end, index);
        } else if (match_element(argument.key, "data.cpuProfile.samples[", &index)) {
            g_array_index(steps, Step, sample_count++).node_key =
                key_of(profile->key, argument.value);
        } else if (match_element(argument.key, "data.timeDeltas[", &index)) {
            g_array_index(steps, Step, delay_count++).delay_ns = read_rough_time(argument.value);
        } else if (g_str_equal(argument.key, "data.startTime")) {
            profile->time_ns = read_rough_time(argument.value) ?: profile->time_ns;
        }
    }
    for (guint untimed = delay_count; untimed < sample_count; untimed++)
        import_skip(import, "samples without a time");
    uint32_t size_bytes = MIN(sample_count, delay_count) * sizeof(Step);
    if (size_bytes > 0)
        g_array_append_vals(
            import->samples->chunks,
            &(Chunk){profile, time_ns, spill_add(import->details, steps->data, size_bytes)}, 1);
}

/* The chunks are written by another thread than the one that "Profile" is on, which they are of. */
static void read_profile(Import *import, const TraceEvent *event, int64_t time_ns, bool is_start)
{
    const char *id =
        event->fields[*event->fields[TRACE_FIELD_ID] ? TRACE_FIELD_ID : TRACE_FIELD_LOCAL_ID];
    uint64_t key = key_of(key_of(0, event->fields[TRACE_FIELD_PID]), id);
    GHashTable *profiles = import->samples->profiles;
    Profile *profile = g_hash_table_lookup(profiles, &key);
    if (!profile && g_hash_table_size(profiles) == LANE_LIMIT) {
        import_skip(import, "profiles past the 200,000th");
        return;
    }
    if (!profile) {
        profile = g_memdup2(&(Profile){.key = key}, sizeof *profile);
        g_hash_table_insert(profiles, &profile->key, profile);
    }
    if (is_start)
        *profile = (Profile){key,
                             import_find_thread(import, event->fields[TRACE_FIELD_PID],
                                                event->fields[TRACE_FIELD_TID]),
                             true, time_ns};
    read_chunk(import, event, profile, time_ns);
}

/* ---- Both kinds ---- */

void import_read_sample(Import *import, const TraceEvent *event, Item *item)
{
    const char *name = event->fields[TRACE_FIELD_NAME], *tid = event->fields[TRACE_FIELD_TID];
    const char *weight = event->fields[TRACE_FIELD_WEIGHT];
    GHashTable *numbers = import->samples->loose_numbers;
    if (g_str_equal(name, "Profile") || g_str_equal(name, "ProfileChunk")) {
        read_profile(import, event, item->time_ns, g_str_equal(name, "Profile"));
        return;
    }
    if (*weight && g_ascii_strtod(weight, NULL) != 1)
        import_skip(import, "the weights of samples");
    if (*event->fields[TRACE_FIELD_PID]) {
        item->lane = import_find_thread(import, event->fields[TRACE_FIELD_PID], tid)->row.id;
    } else {
        if (!g_hash_table_contains(numbers, tid) && g_hash_table_size(numbers) < LANE_LIMIT)
            g_hash_table_insert(numbers, g_strdup(tid),
                                GUINT_TO_POINTER(g_hash_table_size(numbers) + 1));
        item->kind = ITEM_LOOSE_SAMPLE;
        item->lane = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, tid));
    }
    item->node_key = key_of(0, event->fields[TRACE_FIELD_STACK_FRAME]);
    if (item->lane)
        sorter_add(import->items, item);
    else
        import_skip(import, "samples of threads past the 200,000th");
}

static void add_chunk(Import *import, const Chunk *chunk)
{
    Profile *profile = chunk->profile;
    uint32_t size_bytes;
    const Step *steps = spill_at(import->details, chunk->steps, &size_bytes);
    for (const Step *step = steps; step < steps + size_bytes / sizeof *step; step++) {
        if (!profile->has_start || llabs(profile->time_ns + step->delay_ns) >= TIME_LIMIT_NS) {
            import_skip(import, "samples without a time");
            continue;
        }
        profile->time_ns += step->delay_ns;
        import->first_ns = MIN(import->first_ns, profile->time_ns);
        import->last_ns = MAX(import->last_ns, profile->time_ns);
        sorter_add(import->items, &(Item){.time_ns = profile->time_ns,
                                          .node_key = step->node_key,
                                          .lane = profile->thread->row.id,
                                          .kind = ITEM_SAMPLE});
    }
}

static int compare_chunks(const void *first, const void *second)
{
    return COMPARE(((const Chunk *)first)->time_ns, ((const Chunk *)second)->time_ns);
}

/* A sample without a pid is of the first thread that has its tid. */
static void find_loose_threads(Import *import)
{
    ImportSamples *samples = import->samples;
    g_ptr_array_set_size(samples->loose_threads, (int)g_hash_table_size(samples->loose_numbers));
    ImportedThread **threads = (ImportedThread **)samples->loose_threads->pdata;
    FOR_EACH_POINTER (ImportedThread, thread, import->threads) {
        char tid[sizeof "-9223372036854775808"];
        g_snprintf(tid, sizeof tid, "%ld", thread->row.tid);
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(samples->loose_numbers, tid));
        if (number && !threads[number - 1] && !thread->is_async)
            threads[number - 1] = thread;
    }
    FOR_EACH_ENTRY (tid, number, samples->loose_numbers) {
        ImportedThread **thread = &threads[GPOINTER_TO_UINT(number) - 1];
        *thread = *thread ?: import_find_thread(import, "", tid);
    }
}

void import_gather_samples(Import *import)
{
    g_array_sort(import->samples->chunks, compare_chunks);
    FOR_EACH (const Chunk, chunk, import->samples->chunks)
        add_chunk(import, chunk);
    find_loose_threads(import);
}

void import_write_sample(Import *import, const Item *item)
{
    ImportSamples *samples = import->samples;
    const ImportedThread *thread = item->kind == ITEM_LOOSE_SAMPLE
                                       ? samples->loose_threads->pdata[item->lane - 1]
                                       : import_thread(import, item->lane);
    Span instant = {thread->row.id, item->time_ns + import->shift_ns, 0};
    int64_t gap_ns = instant.start_ns - samples->latest.start_ns;
    if (instant.lane == samples->latest.lane && gap_ns > 0 && samples->gaps_ns->len < GAP_LIMIT)
        g_array_append_val(samples->gaps_ns, gap_ns);
    samples->latest = instant;
    int64_t stack_id = import_store_stack(import, item->node_key);
    if (stack_id == IMPORT_IDLE)
        return;
    thread->process->event_count++;
    writer_add(import->writer, STREAM_SAMPLES, &(SampleRow){instant, -1, stack_id});
}

static int compare_gaps(const void *first, const void *second)
{
    return COMPARE(*(const int64_t *)first, *(const int64_t *)second);
}

void import_write_sample_period(const Import *import)
{
    GArray *gaps_ns = import->samples->gaps_ns;
    g_array_sort(gaps_ns, compare_gaps);
    int64_t sum_ns = 0, count = 0;
    FOR_EACH (const int64_t, gap_ns, gaps_ns) {
        if (*gap_ns > SECOND_NS ||
            *gap_ns / PAUSE_FACTOR > g_array_index(gaps_ns, int64_t, gaps_ns->len / 2))
            break;
        sum_ns += *gap_ns;
        count++;
    }
    if (count > 0)
        writer_add_metadata(import->writer, "sample_period_ns", "%ld", sum_ns / count);
}

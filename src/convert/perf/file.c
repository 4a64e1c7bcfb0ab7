#include "convert/perf/file.h"

#include <string.h>
#include <zstd.h>

#include "base/compare.h"
#include "base/each.h"
#include "base/error.h"
#include "os/tracepoint.h"

#define PIPE_HEADER_BYTES 16
#define FEATURE_WORDS 4
#define EVENT_LIMIT 4096
#define EVENT_ID_LIMIT (1 << 20)
#define FORMAT_LIMIT_BYTES 4096
#define BUILD_ID_BYTES 20
#define BUILD_ID_HAS_SIZE (1 << 15)

/* Past this, records are passed on without waiting for the end of perf's round. */
#define UNSORTED_LIMIT_BYTES (128 << 20)

/* The records that perf adds to the kernel's. */
enum {
    RECORD_ATTRIBUTES = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_ID_INDEX = 69,
    RECORD_HARDWARE_TRACE = 71,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED_WITH_SIZE = 83
};

enum {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_IDS,
    FEATURE_HOST,
    FEATURE_KERNEL_RELEASE,
    FEATURE_ARCHITECTURE = 6,
    FEATURE_CPU_COUNT
};

typedef struct Unsorted {
    int64_t time_ns;
    uint64_t serial;
    struct perf_event_header header;
    void *body;
} Unsorted;

typedef struct Pass {
    PerfFile *file;
    PerfVisitor *visit;
    void *context;
    GArray *unsorted; /* NULL unless the pass sorts */
    size_t unsorted_bytes;
    uint64_t serial;
    int64_t latest_ns;
    int64_t last_round_ns;
    ZSTD_DCtx *decompressor;
    GByteArray *decompressed; /* it may end inside a record */
} Pass;

static PerfBytes contents_of(const PerfFile *file)
{
    return (PerfBytes){(const uint8_t *)g_mapped_file_get_contents(file->mapped),
                       g_mapped_file_get_length(file->mapped), false};
}

/* Follows an offset and a size. A section that the file's end has cut is given as far as it goes.
 */
static PerfBytes take_section(PerfFile *file, PerfBytes *bytes)
{
    PerfBytes section = contents_of(file);
    perf_take(&section, perf_take_number(bytes, 8));
    uint64_t size_bytes = perf_take_number(bytes, 8);
    file->is_cut |= bytes->is_short || size_bytes > section.size_bytes;
    return perf_take(&section, MIN(size_bytes, section.size_bytes));
}

/* Returns false at the end, or at a record that is not whole. */
static bool take_record(PerfBytes *bytes, PerfRecord *record)
{
    *record = (PerfRecord){0};
    if (bytes->size_bytes < sizeof record->header)
        return false;
    memcpy(&record->header, bytes->start, sizeof record->header);
    if (record->header.size < sizeof record->header || record->header.size > bytes->size_bytes)
        return false;
    record->body = perf_take(bytes, record->header.size);
    perf_take(&record->body, sizeof record->header);
    return true;
}

static void add_event(PerfFile *file, PerfBytes attributes, PerfBytes ids)
{
    if (attributes.size_bytes < PERF_ATTR_SIZE_VER0 || file->events->len == EVENT_LIMIT)
        return;
    PerfEvent *event = g_new0(PerfEvent, 1);
    memcpy(event, attributes.start, MIN(attributes.size_bytes, sizeof *event));
    g_ptr_array_add(file->events, event);
    for (size_t count = MIN(ids.size_bytes / 8, EVENT_ID_LIMIT); count > 0; count--)
        g_hash_table_insert(file->events_by_id, GSIZE_TO_POINTER(perf_take_number(&ids, 8)), event);
}

static void add_build_id(PerfFile *file, const PerfRecord *record)
{
    PerfBytes body = record->body;
    perf_take(&body, sizeof(pid_t));
    PerfBytes id = perf_take(&body, BUILD_ID_BYTES);
    size_t size_bytes = (uint8_t)perf_take_number(&body, 4);
    if (!(record->header.misc & BUILD_ID_HAS_SIZE))
        size_bytes = BUILD_ID_BYTES;
    if (!body.is_short)
        g_hash_table_insert(file->build_ids, perf_text(body),
                            g_bytes_new(id.start, MIN(size_bytes, BUILD_ID_BYTES)));
}

/* The tracing data holds the text of each tracepoint's "format" file. */
static void add_formats(PerfFile *file, PerfBytes data)
{
    static const char *const starts[] = {"name: sched_switch\n", "name: sched_waking\n",
                                         "name: sched_wakeup\n"};
    for (size_t index = 0; data.size_bytes > 0 && index < G_N_ELEMENTS(starts); index++) {
        const char *start =
            memmem(data.start, data.size_bytes, starts[index], strlen(starts[index]));
        if (!start)
            continue;
        size_t left_bytes = data.size_bytes - (start - (const char *)data.start);
        g_autofree char *text = g_strndup(start, MIN(left_bytes, FORMAT_LIMIT_BYTES));
        char *end = strstr(text, "print fmt:");
        if (end)
            *end = '\0';
        TraceFormat *format = trace_format_new(text);
        if (format)
            g_ptr_array_add(file->formats, format);
    }
}

static void add_feature(PerfFile *file, uint64_t feature, PerfBytes bytes)
{
    char **text = feature == FEATURE_HOST             ? &file->host
                  : feature == FEATURE_KERNEL_RELEASE ? &file->kernel_release
                  : feature == FEATURE_ARCHITECTURE   ? &file->architecture
                                                      : NULL;
    if (text && !*text && bytes.size_bytes > 4)
        *text = perf_text(perf_take(&bytes, perf_take_number(&bytes, 4)));
    if (feature == FEATURE_CPU_COUNT)
        file->cpu_count = (uint16_t)perf_take_number(&bytes, 4);
    if (feature == FEATURE_TRACING_DATA)
        add_formats(file, bytes);
    for (PerfRecord record; feature == FEATURE_BUILD_IDS && take_record(&bytes, &record);)
        add_build_id(file, &record);
}

static void read_header(PerfFile *file, PerfBytes header)
{
    uint64_t entry_bytes = perf_take_number(&header, 8);
    PerfBytes entries = take_section(file, &header);
    while (entry_bytes > 16 && entry_bytes <= entries.size_bytes) {
        PerfBytes attributes = perf_take(&entries, entry_bytes - 16);
        add_event(file, attributes, take_section(file, &entries));
    }

    PerfBytes rest = contents_of(file);
    perf_take(&rest, perf_take_number(&header, 8));
    uint64_t data_bytes = perf_take_number(&header, 8);
    /* perf fills in the size last, so it is 0 if perf was killed. */
    file->is_cut |= data_bytes == 0 || data_bytes > rest.size_bytes;
    file->data = perf_take(&rest, data_bytes ? MIN(data_bytes, rest.size_bytes) : rest.size_bytes);

    perf_take(&header, 16);
    for (uint64_t word = 0; word < FEATURE_WORDS; word++) {
        for (uint64_t bits = perf_take_number(&header, 8); bits; bits &= bits - 1)
            add_feature(file, word * 64 + __builtin_ctzll(bits), take_section(file, &rest));
    }
}

PerfFile *perf_file_open(const char *path, GError **error)
{
    GMappedFile *mapped = g_mapped_file_new(path, false, error);
    if (!mapped)
        return NULL;
    PerfFile *file = g_new(PerfFile, 1);
    *file =
        (PerfFile){.path = path,
                   .mapped = mapped,
                   .events = g_ptr_array_new_with_free_func(g_free),
                   .events_by_id = g_hash_table_new(NULL, NULL),
                   .build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                      (GDestroyNotify)g_bytes_unref),
                   .formats = g_ptr_array_new_with_free_func((GDestroyNotify)trace_format_free)};
    PerfBytes header = contents_of(file);
    perf_take(&header, 8);
    if (perf_take_number(&header, 8) == PIPE_HEADER_BYTES)
        file->data = header;
    else
        read_header(file, header);
    return file;
}

void perf_file_free(PerfFile *file)
{
    g_mapped_file_unref(file->mapped);
    g_ptr_array_unref(file->events);
    g_hash_table_unref(file->events_by_id);
    g_hash_table_unref(file->build_ids);
    g_ptr_array_unref(file->formats);
    g_free(file->host);
    g_free(file->kernel_release);
    g_free(file->architecture);
    g_free(file);
}

static bool decode(const PerfFile *file, PerfRecord *record)
{
    if (file->events->len == 0)
        return false;
    const PerfEvent *first = g_ptr_array_index(file->events, 0);
    record->event = g_hash_table_lookup(file->events_by_id,
                                        GSIZE_TO_POINTER(perf_record_event_id(record, first)));
    record->event = record->event ? record->event : first;
    return perf_record_decode(record);
}

static int compare_unsorted(const void *left, const void *right)
{
    const Unsorted *a = left, *b = right;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
                                    : COMPARE(a->serial, b->serial);
}

static void pass_on(Pass *pass, int64_t until_ns)
{
    g_array_sort(pass->unsorted, compare_unsorted);
    guint count = 0;
    FOR_EACH (Unsorted, item, pass->unsorted) {
        if (item->time_ns > until_ns && pass->unsorted_bytes < UNSORTED_LIMIT_BYTES / 2)
            break;
        PerfRecord record = {item->header,
                             .body = {item->body, item->header.size - sizeof item->header, false}};
        if (decode(pass->file, &record))
            pass->visit(&record, pass->context);
        pass->unsorted_bytes -= sizeof *item + item->header.size;
        g_free(item->body);
        count++;
    }
    g_array_remove_range(pass->unsorted, 0, count);
}

static void take_kernel_record(Pass *pass, PerfRecord *record)
{
    if (!decode(pass->file, record)) {
        pass->file->is_cut = true;
    } else if (!pass->unsorted) {
        pass->visit(record, pass->context);
    } else {
        Unsorted item = {record->time_ns, pass->serial++, record->header,
                         g_memdup2(record->body.start, record->body.size_bytes)};
        g_array_append_val(pass->unsorted, item);
        pass->latest_ns = MAX(pass->latest_ns, record->time_ns);
        pass->unsorted_bytes += sizeof item + record->header.size;
        if (pass->unsorted_bytes > UNSORTED_LIMIT_BYTES)
            pass_on(pass, 0);
    }
}

/* perf reads every core's buffer once in a round, so what is older than the round before is final.
 */
static void finish_round(Pass *pass)
{
    if (pass->unsorted)
        pass_on(pass, pass->last_round_ns);
    pass->last_round_ns = pass->latest_ns;
}

/* The records of all compressed blocks form one zstd stream. */
static void decompress(Pass *pass, PerfBytes block)
{
    ZSTD_inBuffer input = {block.start, block.size_bytes, 0};
    for (bool is_full = true; input.pos < input.size || is_full;) {
        guint kept_bytes = pass->decompressed->len;
        g_byte_array_set_size(pass->decompressed, kept_bytes + ZSTD_DStreamOutSize());
        ZSTD_outBuffer output = {pass->decompressed->data, pass->decompressed->len, kept_bytes};
        if (ZSTD_isError(ZSTD_decompressStream(pass->decompressor, &output, &input)) ||
            kept_bytes > UINT16_MAX) {
            pass->file->is_cut = true;
            g_byte_array_set_size(pass->decompressed, 0);
            return;
        }
        is_full = output.pos == output.size;
        PerfBytes bytes = {output.dst, output.pos, false};
        for (PerfRecord record; take_record(&bytes, &record);) {
            if (record.header.type < RECORD_ATTRIBUTES)
                take_kernel_record(pass, &record);
        }
        memmove(pass->decompressed->data, bytes.start, bytes.size_bytes);
        g_byte_array_set_size(pass->decompressed, bytes.size_bytes);
    }
}

/* An entry is an id, an index, a core and a thread. */
static void read_id_index(PerfFile *file, PerfBytes body)
{
    for (uint64_t count = perf_take_number(&body, 8); count > 0 && !body.is_short; count--) {
        perf_take(&body, 24);
        file->is_machine_wide |= (int32_t)perf_take_number(&body, 8) == -1;
    }
}

static void take_fact(PerfFile *file, const PerfRecord *record, PerfBytes payload)
{
    PerfBytes body = record->body, start = body;
    switch (record->header.type) {
    case RECORD_ATTRIBUTES: {
        PerfBytes attributes = perf_take(&body, perf_take_number(&start, 8) >> 32);
        add_event(file, attributes, body);
        break;
    }
    case RECORD_TRACING_DATA:
        add_formats(file, payload);
        break;
    case RECORD_BUILD_ID:
        add_build_id(file, record);
        break;
    case RECORD_ID_INDEX:
        read_id_index(file, body);
        break;
    case RECORD_FEATURE: {
        uint64_t feature = perf_take_number(&body, 8);
        add_feature(file, feature, body);
        break;
    }
    default:
        break;
    }
}

void perf_file_read(PerfFile *file, bool is_sorted, PerfVisitor *visit, void *context)
{
    g_autoptr(GArray) unsorted = is_sorted ? g_array_new(false, false, sizeof(Unsorted)) : NULL;
    g_autoptr(GByteArray) decompressed = g_byte_array_new();
    Pass pass = {file,
                 visit,
                 context,
                 unsorted,
                 .decompressor = ZSTD_createDCtx(),
                 .decompressed = decompressed};
    PerfBytes bytes = file->data;
    for (PerfRecord record; take_record(&bytes, &record);) {
        uint32_t type = record.header.type;
        PerfBytes body = record.body;
        /* These two are followed by data that their own size leaves out. */
        size_t size_width = type == RECORD_TRACING_DATA ? 4 : type == RECORD_HARDWARE_TRACE ? 8 : 0;
        PerfBytes payload = perf_take(&bytes, perf_take_number(&body, size_width));
        if (type < RECORD_ATTRIBUTES)
            take_kernel_record(&pass, &record);
        else if (type == RECORD_FINISHED_ROUND)
            finish_round(&pass);
        else if (type == RECORD_COMPRESSED)
            decompress(&pass, body);
        else if (type == RECORD_COMPRESSED_WITH_SIZE)
            decompress(&pass, perf_take(&body, perf_take_number(&body, 8)));
        else if (!is_sorted)
            take_fact(file, &record, payload);
    }
    file->is_cut |= bytes.is_short || bytes.size_bytes > 0 || decompressed->len > 0;
    if (is_sorted)
        pass_on(&pass, INT64_MAX);
    ZSTD_freeDCtx(pass.decompressor);
}

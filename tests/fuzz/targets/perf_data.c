/* The importer of perf.data. Whatever it accepts must give a capture that opens. */
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <unistd.h>

#include "convert/perf/import.h"
#include "store/read/capture.h"
#include "target.h"

static bool run(Input input)
{
    int fd = memfd_create("imported", MFD_CLOEXEC);
    g_autoptr(GError) error = NULL;
    g_autoptr(Writer) writer = writer_new(fd);
    g_autoptr(Builder) builder =
        import_perf(fuzz_file(input.bytes, input.size_bytes), writer, &error);
    if (builder) {
        g_assert_true(writer_close(writer, NULL));
        g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
        g_autoptr(Capture) capture = capture_open(path, NULL);
        g_assert_nonnull(capture);
    } else {
        fuzz_check_error(error);
    }
    close(fd);
    return builder != NULL;
}

static void add_record(GByteArray *file, uint32_t type, uint16_t misc, const void *body,
                       size_t size_bytes)
{
    struct perf_event_header header = {type, misc, sizeof header + size_bytes};
    g_byte_array_append(file, (const uint8_t *)&header, sizeof header);
    g_byte_array_append(file, body, size_bytes);
}

#define ADD_WORDS(file, type, misc, ...)                                                           \
    add_record(file, type, misc, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

/* A file in the form for pipes, with one record of each kind. */
static void add_seeds(GPtrArray *seeds)
{
    enum {
        RECORD_ATTRIBUTES = 64,
        RECORD_FINISHED_ROUND = 68
    };
    const uint64_t first = UINT64_C(7) << 32 | 7, second = UINT64_C(8) << 32 | 7;
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof event,
                                    .sample_period = 1000,
                                    .sample_id_all = 1,
                                    .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                                   PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN};
    GByteArray *file =
        g_byte_array_append(g_byte_array_new(), (const uint8_t *)"PERFILE2\20\0\0\0\0\0\0", 16);
    add_record(file, RECORD_ATTRIBUTES, 0, &event, sizeof event);
    ADD_WORDS(file, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, first, 'a', first, 100);
    ADD_WORDS(file, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, first, 0x1000, 0x1000, 0, 0, 0, 0, 0,
              '[', first, 110);
    ADD_WORDS(file, PERF_RECORD_FORK, 0, first, UINT64_C(7) << 32 | 8, 120, first, 120);
    ADD_WORDS(file, PERF_RECORD_SWITCH, 0, second, 130);
    ADD_WORDS(file, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 0x1010, second, 150, 3,
              PERF_CONTEXT_USER, 0x1010, 0x1020);
    ADD_WORDS(file, RECORD_FINISHED_ROUND, 0, 0);
    ADD_WORDS(file, PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, first, 140);
    ADD_WORDS(file, PERF_RECORD_LOST, 0, 0, 5, first, 160);
    ADD_WORDS(file, PERF_RECORD_EXIT, 0, first, UINT64_C(7) << 32 | 8, 170, second, 170);
    g_ptr_array_add(seeds, g_byte_array_free_to_bytes(file));
}

const FuzzTarget perf_data_target = {"perf_data", add_seeds, run, 300};

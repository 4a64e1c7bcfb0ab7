/* The importer. Whatever it accepts must give a whole capture. */
#include <sys/mman.h>
#include <unistd.h>

#include "convert/export.h"
#include "convert/import.h"
#include "target.h"

#define SEED_LIMIT_BYTES 3000

static void check_capture(int fd, Writer *writer)
{
    g_assert_true(writer_close(writer, NULL));
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autoptr(Capture) capture = capture_open(path, NULL);
    g_assert_nonnull(capture);
    for (StreamKind kind = STREAM_EVENTS; kind <= STREAM_COUNTERS; kind++) {
        int64_t count = 0;
        Selection all = selection_of_all(kind);
        g_autoptr(Scan) scan = scan_new(capture, &all);
        while (scan_next(scan))
            count++;
        g_assert_cmpint(count, ==, writer_row_count(writer, kind));
    }
    g_assert_null(capture_damage(capture));
}

static bool run(Input input)
{
    int fd = memfd_create("imported", MFD_CLOEXEC);
    g_autoptr(GError) error = NULL;
    g_autoptr(Writer) writer = writer_new(fd);
    g_autoptr(Builder) builder = builder_new(writer, &(BuilderOptions){0}, -1);
    bool is_imported =
        import_chrome(fuzz_file(input.bytes, input.size_bytes), "id", builder, &error);
    if (is_imported)
        check_capture(fd, writer);
    else
        fuzz_check_error(error);
    close(fd);
    return is_imported;
}

static void add_export(GPtrArray *seeds, const char *path)
{
    g_autoptr(Capture) capture = capture_open(path, NULL);
    g_autoptr(Filter) filter = filter_new(capture, NULL, NULL, NULL, NULL);
    char *text;
    size_t size_bytes;
    FILE *out = open_memstream(&text, &size_bytes);
    export_chrome(filter, out, NULL);
    fclose(out);
    g_ptr_array_add(seeds, g_bytes_new_take(text, MIN(size_bytes, SEED_LIMIT_BYTES)));
}

static void add_seeds(GPtrArray *seeds)
{
    for (char **path = fuzz_fixture_paths(); *path; path++)
        add_export(seeds, *path);
    /* An export has few of the phases. */
    GString *text = g_string_new("[");
    for (const char *phase = "BXEbneSTFiICMRsf"; *phase; phase++)
        g_string_append_printf(
            text,
            "%s{\"ph\":\"%c\",\"name\":\"thread_name\",\"cat\":\"c\",\"id\":7,\"pid\":1,"
            "\"tid\":2,\"ts\":%zu.5e1,\"dur\":9000,\"args\":{\"name\":\"a\",\"id\":3}}",
            text->len > 1 ? "," : "", *phase, text->len);
    g_ptr_array_add(seeds, g_string_free_to_bytes(g_string_append_c(text, ']')));
    static const char samples[] =
        "{\"traceEvents\":[{\"ph\":\"P\",\"name\":\"Profile\",\"ts\":1,\"args\":{\"data\":{"
        "\"cpuProfile\":{\"nodes\":[{\"id\":1,\"children\":[2]},{\"id\":2,\"parent\":1}],"
        "\"samples\":[2,1]},\"timeDeltas\":[5,-1]}}}],\"samples\":[{\"tid\":1,\"ts\":2,\"sf\":1}],"
        "\"stackFrames\":{\"1\":{\"name\":\"a\",\"parent\":2},\"2\":{\"name\":\"b\"}}}";
    g_ptr_array_add(seeds, g_bytes_new_static(samples, strlen(samples)));
}

const FuzzTarget import_target = {"import", add_seeds, run, 300};

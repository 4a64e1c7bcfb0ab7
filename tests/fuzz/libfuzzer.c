/* libFuzzer's entry points. FUZZ_TARGET names the target, and its seeds go into FUZZ_CORPUS. */
#include <stdlib.h>

#include "target.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes);

static const FuzzTarget *target;

static void write_seeds(const char *folder)
{
    g_autoptr(GPtrArray) seeds = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    target->add_seeds(seeds);
    for (guint i = 0; i < seeds->len; i++) {
        g_autofree char *path = g_strdup_printf("%s/seed-%u", folder, i);
        size_t size_bytes;
        const char *bytes = g_bytes_get_data(seeds->pdata[i], &size_bytes);
        g_assert_true(g_file_set_contents_full(path, bytes, (gssize)size_bytes, 0, 0644, NULL));
    }
}

int LLVMFuzzerInitialize(int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
    for (const FuzzTarget *const *each = fuzz_targets; *each; each++) {
        if (g_strcmp0((*each)->name, getenv("FUZZ_TARGET")) == 0)
            target = *each;
    }
    if (!target)
        g_error("set FUZZ_TARGET to the name of a file in tests/fuzz/targets, without its .c");
    if (getenv("FUZZ_CORPUS"))
        write_seeds(getenv("FUZZ_CORPUS"));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
    target->run((Input){bytes, size_bytes});
    return 0;
}

#include "convert/spill.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"

/* The file is of 64-bit words: a size in bytes, and then those bytes. A place counts words. */
struct Spill {
    FILE *file;
    uint64_t word_count;
    GMappedFile *mapped;
};

Spill *spill_new(GError **error)
{
    g_autofree char *path = NULL;
    int fd = g_file_open_tmp("tickscope-XXXXXX", &path, error);
    if (fd < 0)
        return NULL;
    unlink(path);
    return g_memdup2(&(Spill){.file = fdopen(fd, "w")}, sizeof(Spill));
}

void spill_free(Spill *spill)
{
    g_clear_pointer(&spill->mapped, g_mapped_file_unref);
    fclose(spill->file);
    g_free(spill);
}

uint32_t spill_add(Spill *spill, const void *bytes, uint32_t size_bytes)
{
    uint64_t place = spill->word_count + 1;
    fwrite_unlocked(&(uint64_t){size_bytes}, sizeof(uint64_t), 1, spill->file);
    fwrite_unlocked(bytes, 1, size_bytes, spill->file);
    fwrite_unlocked(&(uint64_t){0}, 1, -size_bytes % sizeof(uint64_t), spill->file);
    spill->word_count = place + (size_bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    return place;
}

bool spill_seal(Spill *spill, GError **error)
{
    if (spill->word_count > UINT32_MAX)
        return error_set(error,
                         "there are over 32 GiB of arguments, which is the limit; split the trace");
    if (fflush(spill->file) != 0 || ferror(spill->file))
        return error_set(error, "cannot keep arguments in %s: %s; point TMPDIR at a disk with room",
                         g_get_tmp_dir(), g_strerror(errno));
    return (spill->mapped = g_mapped_file_new_from_fd(fileno(spill->file), FALSE, error));
}

const void *spill_at(const Spill *spill, uint32_t place, uint32_t *size_bytes)
{
    const uint64_t *words = (const uint64_t *)g_mapped_file_get_contents(spill->mapped) + place;
    if (size_bytes)
        *size_bytes = words[-1];
    return words;
}

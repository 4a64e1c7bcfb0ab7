#include "target/runtime/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "target/runtime/process.h"

#define HEADER_BYTES ((size_t)TITLE_HEADER_BLOCKS * TITLE_BLOCK_BYTES)
#define FIRST_MAPPING_BYTES (4 << 20)
#define PRIVATE_MEMORY (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

typedef struct Buffer {
    BufferMapping first; /* all threads use the header in this one */
    BufferMapping whole; /* empty until it is needed */
    uint32_t block_count;
    uint32_t thread_count;
} Buffer;

/* Takes the place of a retired buffer's header. */
typedef struct Retired Retired;
struct Retired {
    TitleHeader header;
    Retired *next;
    Buffer buffer;
    uint64_t kept[TITLE_BLOCK_LIMIT / 64]; /* the blocks that are still mapped */
};
static_assert(sizeof(Retired) <= HEADER_BYTES, "fits");

static Retired *retired_list;
static Buffer latest; /* empty once it is retired */

/* As mmap, and over `address` unless that is NULL. It grows from one unlocked page, or else a title
 * that has called mlockall would stall to fill it all, and use up its allowance. */
static void *map_unlocked(void *address, size_t size_bytes, int flags, int fd)
{
    void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, flags, fd, 0);
    if (page == MAP_FAILED)
        return NULL;
    munlock(page, 1);
    address = mremap(page, 1, size_bytes, MREMAP_MAYMOVE | (address ? MREMAP_FIXED : 0), address);
    if (address != MAP_FAILED)
        return address;
    munmap(page, 1);
    return NULL;
}

int buffer_create(size_t size_bytes, TitleHeader **header)
{
    if (!process_may_size_file(size_bytes)) {
        errno = EFBIG;
        return -1;
    }
    int fd = memfd_create("tickscope-events", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return -1;
    size_t first_bytes = size_bytes < FIRST_MAPPING_BYTES ? size_bytes : FIRST_MAPPING_BYTES;
    if (ftruncate(fd, (off_t)size_bytes) == 0 &&
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0 &&
        (*header = map_unlocked(NULL, first_bytes, MAP_SHARED, fd))) {
        madvise(*header, first_bytes, MADV_DONTDUMP);
        (*header)->used[0] = (1U << TITLE_HEADER_BLOCKS) - 1;
        (*header)->used_count = TITLE_HEADER_BLOCKS;
        latest = (Buffer){.first = {*header, first_bytes / TITLE_BLOCK_BYTES},
                          .block_count = size_bytes / TITLE_BLOCK_BYTES};
        return fd;
    }
    int error = errno;
    close(fd);
    errno = error;
    return -1;
}

BufferMapping buffer_mapping(void)
{
    return latest.whole.block_count ? latest.whole : latest.first;
}

BufferMapping buffer_map_whole(void)
{
    if (buffer_mapping().block_count == latest.block_count || process_is_sandboxed())
        return buffer_mapping();
    /* With an old size of 0, mremap maps the same file again, locked if the old mapping is. */
    munlock(latest.first.start, 1);
    void *start = mremap(latest.first.start, 0, (size_t)latest.block_count * TITLE_BLOCK_BYTES,
                         MREMAP_MAYMOVE);
    if (start != MAP_FAILED) {
        munmap(start, HEADER_BYTES);
        latest.whole.start = start;
        __atomic_store_n(&latest.whole.block_count, latest.block_count, __ATOMIC_RELEASE);
    }
    return buffer_mapping();
}

static bool has_bit(const uint64_t *bits, uint32_t index)
{
    return bits[index / 64] >> index % 64 & 1;
}

/* Calls `change` for each series of mapped blocks, past the header, whose bits are all `value`. */
static void each_series(const Buffer *buffer, const uint64_t *bits, bool value,
                        int (*change)(void *address, size_t size_bytes))
{
    const BufferMapping mappings[] = {buffer->first, buffer->whole};
    for (const BufferMapping *mapping = mappings; mapping < mappings + 2; mapping++) {
        for (uint32_t first = TITLE_HEADER_BLOCKS, end; first < mapping->block_count;
             first = end + 1) {
            for (end = first; end < mapping->block_count && has_bit(bits, end) == value;)
                end++;
            if (end > first)
                change(title_block(mapping->start, first),
                       (size_t)(end - first) * TITLE_BLOCK_BYTES);
        }
    }
}

static int make_private(void *address, size_t size_bytes)
{
    return map_unlocked(address, size_bytes, PRIVATE_MEMORY, -1) ? 0 : -1;
}

static void unmap_abandoned(bool has_lost_threads)
{
    for (Retired **link = &retired_list, *retired; (retired = *link);) {
        if (retired->buffer.thread_count > 0 && !has_lost_threads) {
            link = &retired->next;
            continue;
        }
        *link = retired->next;
        each_series(&retired->buffer, retired->kept, true, munmap);
        munmap(retired, HEADER_BYTES);
    }
}

void buffer_retire(bool is_parents)
{
    unmap_abandoned(is_parents);
    Buffer buffer = latest;
    latest = (Buffer){0};
    TitleHeader *header = buffer.first.start;
    uint32_t block_count = buffer.block_count;

    /* No thread can take a block that is marked as used. The recorder frees none that has an
     * unfinished record, so a thread may write only to those that were used already. */
    static uint64_t kept[TITLE_BLOCK_LIMIT / 64];
    for (uint32_t word = 0; word < block_count / 64; word++)
        kept[word] = is_parents
                         ? __atomic_load_n(&header->used[word], __ATOMIC_RELAXED)
                         : __atomic_exchange_n(&header->used[word], UINT64_MAX, __ATOMIC_ACQ_REL);
    each_series(&buffer, kept, false, munmap);
    each_series(&buffer, kept, true, make_private);

    Retired *retired = map_unlocked(NULL, HEADER_BYTES, PRIVATE_MEMORY, -1);
    if (!retired)
        return;
    retired->header.claim.owner = TITLE_OWNER_CLOSED;
    memset(retired->header.used, 0xff, block_count / 8);
    memcpy(retired->kept, kept, block_count / 8);
    retired->next = retired_list;
    retired->buffer = buffer;
    retired->buffer.thread_count = is_parents ? 0 : buffer.thread_count;
    if (mremap(retired, HEADER_BYTES, HEADER_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, header) ==
        header)
        retired_list = (Retired *)header;
    else
        munmap(retired, HEADER_BYTES);
}

void buffer_add_thread(void)
{
    latest.thread_count++;
}

void buffer_remove_thread(const TitleHeader *header)
{
    if (header && header == latest.first.start)
        latest.thread_count--;
    for (Retired *retired = retired_list; retired; retired = retired->next)
        retired->buffer.thread_count -= &retired->header == header;
}

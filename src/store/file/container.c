#include "store/file/container.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

#define FORMAT_VERSION 1
#define FILE_MAGIC "\x89TKS\r\n\x1a\n"
#define FOOTER_MAGIC "TKSindex"
#define MAGIC_BYTES 8
#define SEARCH_WINDOW_BYTES 65536

/* No chunk takes less room, which bounds the entries that an honest index can have. */
#define SMALLEST_CHUNK_BYTES 32

typedef struct FileHeader {
    char magic[MAGIC_BYTES];
    uint32_t version;
    uint32_t reserved;
} FileHeader;

typedef struct FileFooter {
    int64_t index_offset;
    char magic[MAGIC_BYTES];
} FileFooter;

_Static_assert(sizeof(FileHeader) == 16 && sizeof(FileFooter) == 16, "the file's layout is fixed");

static void init(Container *container, int fd)
{
    *container = (Container){.fd = fd,
                             .entries = g_array_new(FALSE, FALSE, sizeof(ChunkEntry)),
                             .observers = g_array_new(FALSE, FALSE, sizeof(ContainerObserver)),
                             .codec = chunk_codec_new()};
}

void container_clear(Container *container)
{
    g_clear_pointer(&container->entries, g_array_unref);
    g_clear_pointer(&container->observers, g_array_unref);
    g_clear_pointer(&container->codec, chunk_codec_free);
}

void container_append_bytes(Container *container, const void *bytes, size_t size_bytes)
{
    if (container->fd < 0) {
        container->size_bytes += size_bytes;
        return;
    }
    for (size_t done = 0; done < size_bytes && !container->write_errno;) {
        ssize_t written = write(container->fd, (const char *)bytes + done, size_bytes - done);
        if (written < 0 && errno != EINTR)
            container->write_errno = errno;
        done += MAX(written, 0);
        container->size_bytes += MAX(written, 0);
    }
}

void container_create(Container *container, int fd)
{
    init(container, fd);
    FileHeader header = {.version = FORMAT_VERSION};
    memcpy(header.magic, FILE_MAGIC, sizeof header.magic);
    container_append_bytes(container, &header, sizeof header);
}

void container_call_observers(const Container *container, const ChunkEntry *entry,
                              const RowBuffer *rows, GBytes *bytes)
{
    WrittenChunk chunk = {.kind = entry->kind,
                          .is_unfinished = entry->role == ROLE_UNFINISHED,
                          .is_shared = entry->series < 0,
                          .epoch = entry->epoch,
                          .rows = rows->cells,
                          .row_count = rows->count,
                          .bytes = bytes};
    for (size_t i = 0; i < container->observers->len; i++) {
        const ContainerObserver *observer =
            &g_array_index(container->observers, ContainerObserver, i);
        observer->call(&chunk, observer->context);
    }
}

GBytes *container_append(Container *container, ChunkEntry *entry, const RowBuffer *rows)
{
    entry->offset = container->size_bytes;
    GBytes *bytes = chunk_encode(container->codec, entry, rows);
    container_append_bytes(container, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    if (entry->role != ROLE_INDEX && container->fd >= 0)
        g_array_append_val(container->entries, *entry);
    return bytes;
}

void container_append_index(Container *container)
{
    FileFooter footer = {.index_offset = container->size_bytes};
    memcpy(footer.magic, FOOTER_MAGIC, sizeof footer.magic);
    for (size_t first = 0; first < container->entries->len; first += CHUNK_ROWS) {
        RowBuffer rows = {.cells = (Field *)&g_array_index(container->entries, ChunkEntry, first),
                          .width = sizeof(ChunkEntry) / sizeof(Field),
                          .count = MIN(CHUNK_ROWS, container->entries->len - first)};
        g_bytes_unref(container_append(container, &(ChunkEntry){.role = ROLE_INDEX}, &rows));
    }
    container_append_bytes(container, &footer, sizeof footer);
}

Chunk *container_read(Container *container, const ChunkEntry *entry)
{
    size_t size_bytes = CHUNK_HEADER_LIMIT_BYTES + entry->payload_bytes;
    g_autofree uint8_t *bytes = g_malloc(size_bytes);
    ssize_t read_bytes = pread(container->fd, bytes, size_bytes, entry->offset);
    return read_bytes > 0 ? chunk_decode(container->codec, entry, bytes, read_bytes) : NULL;
}

/* Returns the offset after the chunk at `offset`, or 0 if no whole chunk is there. */
static int64_t read_entry(const Container *container, int64_t offset, ChunkEntry *entry)
{
    uint8_t bytes[CHUNK_HEADER_LIMIT_BYTES];
    ssize_t read_bytes = pread(container->fd, bytes, sizeof bytes, offset);
    entry->offset = offset;
    int64_t header_bytes = chunk_parse_header(bytes, MAX(read_bytes, 0), entry);
    if (!header_bytes || entry->payload_bytes > container->size_bytes - offset - header_bytes)
        return 0;
    return offset + header_bytes + entry->payload_bytes;
}

static bool read_footer(const Container *container, int64_t offset, FileFooter *footer)
{
    return pread(container->fd, footer, sizeof *footer, offset) == sizeof *footer &&
           memcmp(footer->magic, FOOTER_MAGIC, MAGIC_BYTES) == 0;
}

static bool read_index(Container *container)
{
    FileFooter footer;
    int64_t end = container->size_bytes - (int64_t)sizeof footer;
    if (!read_footer(container, end, &footer) || footer.index_offset >= end)
        return false;

    for (int64_t offset = footer.index_offset; offset != end;) {
        ChunkEntry entry;
        offset = read_entry(container, offset, &entry);
        if (!offset || entry.role != ROLE_INDEX || !chunk_entry_is_readable(&entry) ||
            container->entries->len + entry.row_count > end / SMALLEST_CHUNK_BYTES)
            return false;
        g_autoptr(Chunk) chunk = container_read(container, &entry);
        if (!chunk)
            return false;
        g_array_append_vals(container->entries, chunk->rows.cells, chunk->rows.count);
    }
    return true;
}

/* Returns the offset of the next thing that looks like a chunk, or the end of the file. */
static int64_t search_for_chunk(const Container *container, int64_t offset)
{
    g_autofree char *window = g_malloc(SEARCH_WINDOW_BYTES);
    for (;; offset += SEARCH_WINDOW_BYTES - CHUNK_MAGIC_BYTES) {
        ssize_t read_bytes = pread(container->fd, window, SEARCH_WINDOW_BYTES, offset);
        if (read_bytes <= 0)
            return container->size_bytes;
        const char *found = memmem(window, read_bytes, CHUNK_MAGIC, CHUNK_MAGIC_BYTES);
        if (found)
            return offset + (found - window);
    }
}

static void walk(Container *container)
{
    for (int64_t offset = container->walked_bytes; offset < container->size_bytes;) {
        ChunkEntry entry;
        FileFooter footer;
        int64_t next = read_entry(container, offset, &entry);
        if (next && entry.role != ROLE_INDEX)
            g_array_append_val(container->entries, entry);
        if (!next && read_footer(container, offset, &footer))
            next = offset + (int64_t)sizeof footer;
        if (next) {
            container->walked_bytes = next;
        } else {
            next = search_for_chunk(container, offset + 1);
            /* The bytes of a chunk that is cut off may hold the magic by chance. */
            container->skipped_bytes |= read_entry(container, next, &entry) != 0;
        }
        offset = next;
    }
}

void container_walk_on(Container *container)
{
    struct stat status;
    if (fstat(container->fd, &status) != 0 || status.st_size <= container->size_bytes)
        return;
    container->size_bytes = status.st_size;
    walk(container);
}

bool container_is_being_written(int fd)
{
    if (flock(fd, LOCK_SH | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    flock(fd, LOCK_UN);
    return false;
}

static bool check_header(Container *container, const char *path, GError **error)
{
    struct stat status;
    if (fstat(container->fd, &status) != 0 || !S_ISREG(status.st_mode))
        return error_set(error, "%s is not a regular file; name a .tks file", path);
    container->size_bytes = status.st_size;

    FileHeader header;
    if (pread(container->fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.magic, FILE_MAGIC, MAGIC_BYTES) != 0)
        return error_set(error, "%s is %s a Tickscope capture; make one with \"tickscope record\"",
                         path, status.st_size ? "not" : "empty, and not");
    if (header.version != FORMAT_VERSION)
        return error_set(error,
                         "%s has format version %u, and this Tickscope reads version %d; "
                         "open it with a newer one",
                         path, header.version, FORMAT_VERSION);
    return true;
}

bool container_open(Container *container, const char *path, int flags, GError **error)
{
    /* Without O_NONBLOCK, a named pipe would hang here. */
    int fd = open(path, flags | O_CLOEXEC | O_NONBLOCK);
    int open_errno = errno;
    init(container, fd);
    if (fd < 0)
        return error_set(error, "cannot open %s: %s; check the path and its permissions", path,
                         g_strerror(open_errno));
    if (flags != O_RDONLY && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return error_set(error, "%s is still being written; wait until its recording has ended",
                         path);
    if (!check_header(container, path, error))
        return false;
    if (read_index(container))
        return true;
    g_array_set_size(container->entries, 0);
    container->walked_bytes = sizeof(FileHeader);
    walk(container);
    return true;
}

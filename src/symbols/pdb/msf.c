#include "symbols/pdb/msf.h"

#include <sys/stat.h>
#include <unistd.h>

#define MAGIC "Microsoft C/C++ MSF 7.00\r\n\032DS\0\0"
#define BLOCK_LIMIT_BYTES (64 << 10)
#define DIRECTORY_LIMIT_BYTES (64 << 20)
#define TEXT_LIMIT_BYTES 4096
#define ABSENT_STREAM UINT32_MAX

typedef struct SuperBlock {
    char magic[32];
    uint32_t block_bytes;
    uint32_t free_map_block;
    uint32_t block_count;
    uint32_t directory_bytes;
    uint32_t unused;
    uint32_t map_blocks[32]; /* which list the directory's blocks */
} SuperBlock;

typedef struct Stream {
    uint32_t size_bytes;
    const uint32_t *blocks;
} Stream;

struct Msf {
    int fd;
    uint32_t block_bytes;
    uint32_t *directory;
    Stream *streams;
    uint32_t stream_count;
    int64_t cached_block; /* or -1 */
    uint8_t *cache;
};

static size_t blocks_for(const Msf *msf, uint64_t size_bytes)
{
    return (size_bytes + msf->block_bytes - 1) / msf->block_bytes;
}

static bool read_stream(Msf *msf, const Stream *stream, uint64_t offset, uint8_t *into,
                        size_t size_bytes)
{
    if (offset > stream->size_bytes || size_bytes > stream->size_bytes - offset)
        return false;
    while (size_bytes) {
        int64_t block = stream->blocks[offset / msf->block_bytes];
        if (block != msf->cached_block) {
            bool is_read = pread(msf->fd, msf->cache, msf->block_bytes, block * msf->block_bytes) ==
                           msf->block_bytes;
            msf->cached_block = is_read ? block : -1;
            if (!is_read)
                return false;
        }
        size_t within = offset % msf->block_bytes;
        size_t part_bytes = MIN(size_bytes, msf->block_bytes - within);
        into = mempcpy(into, msf->cache + within, part_bytes);
        offset += part_bytes;
        size_bytes -= part_bytes;
    }
    return true;
}

/* The directory is the count of streams, their sizes, and then the blocks of each. */
static bool read_directory(Msf *msf, const SuperBlock *super)
{
    size_t word_count = super->directory_bytes / sizeof(uint32_t);
    Stream map = {blocks_for(msf, super->directory_bytes) * sizeof(uint32_t), super->map_blocks};
    if (!word_count || blocks_for(msf, map.size_bytes) > G_N_ELEMENTS(super->map_blocks))
        return false;
    g_autofree uint32_t *blocks = g_malloc(map.size_bytes);
    uint32_t *words = msf->directory = g_malloc0(super->directory_bytes);
    if (!read_stream(msf, &map, 0, (uint8_t *)blocks, map.size_bytes) ||
        !read_stream(msf, &(Stream){super->directory_bytes, blocks}, 0, (uint8_t *)words,
                     super->directory_bytes) ||
        words[0] >= word_count)
        return false;

    msf->stream_count = words[0];
    msf->streams = g_new(Stream, msf->stream_count);
    size_t next = 1 + msf->stream_count;
    for (uint32_t i = 0; i < msf->stream_count; i++) {
        msf->streams[i] = (Stream){words[1 + i] == ABSENT_STREAM ? 0 : words[1 + i], words + next};
        size_t block_count = blocks_for(msf, msf->streams[i].size_bytes);
        next += block_count;
        if (next > word_count || block_count > super->block_count)
            return false;
    }
    return true;
}

Msf *msf_new(int fd)
{
    SuperBlock super;
    struct stat status;
    if (pread(fd, &super, sizeof super, 0) != sizeof super || fstat(fd, &status) != 0 ||
        memcmp(super.magic, MAGIC, sizeof super.magic) != 0 || super.block_bytes < sizeof super ||
        super.block_bytes > BLOCK_LIMIT_BYTES ||
        super.directory_bytes > MIN(DIRECTORY_LIMIT_BYTES, status.st_size) ||
        (int64_t)super.block_count * super.block_bytes > status.st_size)
        return NULL;
    Msf *msf = g_new(Msf, 1);
    *msf = (Msf){fd, super.block_bytes, .cached_block = -1, .cache = g_malloc(super.block_bytes)};
    if (!read_directory(msf, &super))
        g_clear_pointer(&msf, msf_free);
    return msf;
}

void msf_free(Msf *msf)
{
    g_free(msf->directory);
    g_free(msf->streams);
    g_free(msf->cache);
    g_free(msf);
}

uint32_t msf_stream_bytes(const Msf *msf, uint32_t stream)
{
    return stream < msf->stream_count ? msf->streams[stream].size_bytes : 0;
}

bool msf_read(Msf *msf, uint32_t stream, uint64_t offset, void *into, size_t size_bytes)
{
    return stream < msf->stream_count &&
           read_stream(msf, &msf->streams[stream], offset, into, size_bytes);
}

uint8_t *msf_read_new(Msf *msf, uint32_t stream, uint64_t offset, uint64_t size_bytes)
{
    if (size_bytes > msf_stream_bytes(msf, stream))
        return NULL;
    g_autofree uint8_t *bytes = g_malloc(size_bytes + 1);
    bytes[size_bytes] = 0;
    return msf_read(msf, stream, offset, bytes, size_bytes) ? g_steal_pointer(&bytes) : NULL;
}

char *msf_read_text(Msf *msf, uint32_t stream, uint64_t offset)
{
    char text[TEXT_LIMIT_BYTES];
    for (size_t length = 0; length < sizeof text; length++) {
        if (!msf_read(msf, stream, offset + length, &text[length], 1))
            break;
        if (!text[length])
            return length ? g_utf8_make_valid(text, -1) : NULL;
    }
    return NULL;
}

const char *bytes_take_text(Bytes *bytes)
{
    const uint8_t *end = bytes->size_bytes ? memchr(bytes->start, 0, bytes->size_bytes) : NULL;
    return end ? (const char *)bytes_take(bytes, end + 1 - bytes->start).start : NULL;
}

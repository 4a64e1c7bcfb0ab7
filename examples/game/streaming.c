#include "game/streaming.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/colors.h"
#include "common/system.h"

#define BLOCK_SIZE_BYTES (64 * 1024)
#define THUMBNAIL_SIDE (TEXTURE_SIDE / 2)
#define LOAD_THAT_CHECKS_PACK 5

static void read_texture(int pack, int texture, uint8_t *bytes)
{
    for (int done = 0; done < TEXTURE_SIZE_BYTES; done += BLOCK_SIZE_BYTES) {
        PIXBeginEvent(COLOR_STREAMING, "Read block");
        off_t offset = (off_t)texture * TEXTURE_SIZE_BYTES + done;
        require(pread(pack, bytes + done, BLOCK_SIZE_BYTES, offset) == BLOCK_SIZE_BYTES,
                "cannot read the asset pack");
        PIXEndEvent();
    }
}

static void decode_texture(uint8_t *texels)
{
    PIXBeginEvent(COLOR_STREAMING, "Decode");
    for (int i = 1; i < TEXTURE_SIZE_BYTES; i++)
        texels[i] += texels[i - 1];
    PIXEndEvent();
}

/* Nothing frees the thumbnail that this one replaces. */
static void make_thumbnail(Streaming *streaming, const uint8_t *texels)
{
    uint8_t *thumbnail = malloc((size_t)THUMBNAIL_SIDE * THUMBNAIL_SIDE);
    require(thumbnail, "cannot make a thumbnail");
    for (int y = 0; y < THUMBNAIL_SIDE; y++) {
        for (int x = 0; x < THUMBNAIL_SIDE; x++)
            thumbnail[y * THUMBNAIL_SIDE + x] = texels[2 * y * TEXTURE_SIDE + 2 * x];
    }
    streaming->thumbnail = thumbnail;
}

/* Reads all of it in one call, from the disk and not from the page cache. */
static void check_pack(int pack)
{
    PIXBeginEvent(COLOR_STREAMING, "Check pack");
    ssize_t size_bytes = (ssize_t)PACK_TEXTURE_COUNT * TEXTURE_SIZE_BYTES;
    uint8_t *bytes = malloc(size_bytes);
    posix_fadvise(pack, 0, 0, POSIX_FADV_DONTNEED);
    require(bytes && pread(pack, bytes, size_bytes, 0) == size_bytes,
            "the asset pack is cut short");
    free(bytes);
    PIXEndEvent();
}

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0) {
        /* A signal interrupted the wait. */
    }
}

static void *streaming_run(void *argument)
{
    Streaming *streaming = argument;
    for (int count = 0; !streaming->stopping; count++) {
        int texture = count % PACK_TEXTURE_COUNT;
        PIXBeginEvent(COLOR_STREAMING, "Load ground_%02d", texture);
        read_texture(streaming->pack, texture, streaming->textures[count % 2]);
        decode_texture(streaming->textures[count % 2]);
        make_thumbnail(streaming, streaming->textures[count % 2]);
        PIXEndEvent();
        PIXReportCounter(L"Streamed MiB", (count + 1.0F) * TEXTURE_SIZE_BYTES / (1 << 20));
        sem_post(&streaming->loaded);
        if (count == LOAD_THAT_CHECKS_PACK)
            check_pack(streaming->pack);
        wait_for(&streaming->requested);
    }
    return NULL;
}

void streaming_start(Streaming *streaming, int pack)
{
    streaming->pack = pack;
    sem_init(&streaming->requested, 0, 0);
    sem_init(&streaming->loaded, 0, 0);
    streaming->thread = thread_start("Streaming", streaming_run, streaming);
}

void streaming_stop(Streaming *streaming)
{
    streaming->stopping = true;
    sem_post(&streaming->requested);
    pthread_join(streaming->thread, NULL);
    free(streaming->thumbnail);
}

const uint8_t *streaming_take_texture(Streaming *streaming)
{
    PIXBeginEvent(COLOR_STREAMING, "Swap ground texture");
    wait_for(&streaming->loaded);
    sem_post(&streaming->requested);
    PIXEndEvent();
    return streaming->textures[streaming->taken_count++ % 2];
}

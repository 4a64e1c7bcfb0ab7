#include "game/streaming.h"

#include <unistd.h>

#include "common/colors.h"
#include "common/system.h"

#define BLOCK_SIZE_BYTES (64 * 1024)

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
        PIXEndEvent();
        PIXReportCounter(L"Streamed MiB", (count + 1.0F) * TEXTURE_SIZE_BYTES / (1 << 20));
        sem_post(&streaming->loaded);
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
}

const uint8_t *streaming_take_texture(Streaming *streaming)
{
    PIXBeginEvent(COLOR_STREAMING, "Swap ground texture");
    wait_for(&streaming->loaded);
    sem_post(&streaming->requested);
    PIXEndEvent();
    return streaming->textures[streaming->taken_count++ % 2];
}

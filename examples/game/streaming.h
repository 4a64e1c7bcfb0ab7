/* Loads the next ground texture from the pack on a thread of its own, while this one is in use. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>

#include "common/pack.h"

typedef struct Streaming {
    int pack;
    uint8_t textures[2][TEXTURE_SIZE_BYTES]; /* even textures go in one, odd in the other */
    int taken_count;
    sem_t requested;
    sem_t loaded;
    atomic_bool stopping;
    pthread_t thread;
    uint8_t *thumbnail; /* of the latest texture */
} Streaming;

void streaming_start(Streaming *streaming, int pack);
void streaming_stop(Streaming *streaming);

/* Returns the next texture, which lasts until the next call. Waits if it has not arrived. */
const uint8_t *streaming_take_texture(Streaming *streaming);

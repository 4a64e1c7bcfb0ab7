/* A thread that writes the world to disk when asked. */
#pragma once

#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>

#include "server/world.h"

typedef struct Autosave {
    World *world;
    FILE *file;
    sem_t requests;
    atomic_bool stopping;
    pthread_t thread;
} Autosave;

void autosave_start(Autosave *autosave, World *world);
void autosave_request(Autosave *autosave);
void autosave_stop(Autosave *autosave);

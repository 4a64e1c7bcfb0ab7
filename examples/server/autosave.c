#include "server/autosave.h"

#include <unistd.h>

#include "common/colors.h"
#include "common/system.h"

static void serialise_world(const World *world, FILE *file)
{
    rewind(file);
    for (int i = 0; i < CREATURE_COUNT; i++) {
        const Creature *creature = &world->creatures[i];
        fprintf(file, "creature %d at %.9g %.9g speed %.9g stamina %.9g\n", i, creature->x,
                creature->z, creature->speed, creature->stamina);
    }
}

/* This is the demo's performance bug. The save has its own thread so that play can go on, but it
 * holds the world's lock throughout. The cure is to copy the creatures, unlock, and then write. */
static void save_world(World *world, FILE *file)
{
    world_lock(world);

    PIXBeginEvent(COLOR_SAVE, "Serialise %d creatures", CREATURE_COUNT);
    serialise_world(world, file);
    PIXEndEvent();

    PIXBeginEvent(COLOR_SAVE, "Flush to disk");
    require(fflush(file) == 0 && fsync(fileno(file)) == 0, "cannot save the world");
    PIXEndEvent();

    world_unlock(world);
}

static void *autosave_run(void *argument)
{
    Autosave *autosave = argument;
    while (!autosave->stopping) {
        if (sem_wait(&autosave->requests) != 0 || autosave->stopping)
            continue;
        PIXBeginEvent(COLOR_SAVE, "Autosave");
        save_world(autosave->world, autosave->file);
        PIXEndEvent();
    }
    return NULL;
}

void autosave_start(Autosave *autosave, World *world)
{
    *autosave = (Autosave){.world = world, .file = fdopen(scratch_file_open("world.save"), "w")};
    require(autosave->file != NULL, "cannot open the save file");
    sem_init(&autosave->requests, 0, 0);
    autosave->thread = thread_start("Autosave", autosave_run, autosave);
}

void autosave_request(Autosave *autosave)
{
    sem_post(&autosave->requests);
}

void autosave_stop(Autosave *autosave)
{
    autosave->stopping = true;
    sem_post(&autosave->requests);
    pthread_join(autosave->thread, NULL);
    fclose(autosave->file);
}

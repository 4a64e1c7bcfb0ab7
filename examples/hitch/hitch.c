/* The program of docs/walk-through.md: a game loop that hitches whenever its world is saved. */
#include <pix3.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

#define CREATURE_COUNT 100000
#define SAVE_COUNT 3
#define FRAMES_PER_SAVE 60
#define PAUSE_BETWEEN_FRAMES_US 7000

typedef struct World {
    double position[CREATURE_COUNT];
    double speed[CREATURE_COUNT];
} World;

static World world;
static pthread_mutex_t world_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t save_requests;

static void write_world(const World *saved, FILE *file)
{
    PIXScopedEvent(PIX_COLOR(220, 95, 40), "Write save");
    rewind(file);
    for (int i = 0; i < CREATURE_COUNT; i++)
        fprintf(file, "%.17g %.17g\n", saved->position[i], saved->speed[i]);
}

static void save_world(FILE *file)
{
    pthread_mutex_lock(&world_lock);
    write_world(&world, file);
    pthread_mutex_unlock(&world_lock);
}

static void *run_autosave(void *file)
{
    tickscope_name_thread("Autosave");
    for (int save = 0; save < SAVE_COUNT; save++) {
        sem_wait(&save_requests);
        save_world(file);
    }
    return NULL;
}

/* Each creature swings about a home of its own. */
static void move_creatures(void)
{
    PIXScopedEvent(PIX_COLOR(45, 160, 130), "Move creatures");
    for (int step = 0; step < 20; step++) {
        for (int i = 0; i < CREATURE_COUNT; i++) {
            world.speed[i] += 0.001 * (i - world.position[i]);
            world.position[i] += 0.001 * world.speed[i];
        }
    }
}

static void run_frame(int number)
{
    PIXScopedEvent(PIX_COLOR(90, 125, 190), "Frame %d", number);
    pthread_mutex_lock(&world_lock);
    move_creatures();
    pthread_mutex_unlock(&world_lock);
}

int main(void)
{
    pthread_t autosave;
    FILE *file = tmpfile();
    sem_init(&save_requests, 0, 0);
    if (!file || pthread_create(&autosave, NULL, run_autosave, file) != 0) {
        fputs("hitch: cannot start the autosave\n", stderr);
        return 1;
    }

    tickscope_name_thread("Main");
    for (int frame = 1; frame <= SAVE_COUNT * FRAMES_PER_SAVE; frame++) {
        run_frame(frame);
        if (frame % FRAMES_PER_SAVE == FRAMES_PER_SAVE / 2)
            sem_post(&save_requests);
        usleep(PAUSE_BETWEEN_FRAMES_US);
    }
    pthread_join(autosave, NULL);
    return 0;
}

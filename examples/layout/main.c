/* Moves the same particles twice: as an array of structures, and as a structure of arrays. Both do
 * the same arithmetic and get the same answer. An instruction trace of `step` shows why one is
 * faster.
 *
 *     tickscope record --type instructions --function step -o layout.tks -- layout */
#include <stdio.h>
#include <time.h>

#define COUNT 200000
#define STEP_COUNT 20
#define STEP_SECONDS 0.01f

/* A step needs eight of these 128 bytes, but a cache line brings 64. */
typedef struct Particle {
    float height;
    float speed;
    float color[4];
    float orientation[4];
    char name[88];
} Particle;

typedef struct Particles {
    float height[COUNT];
    float speed[COUNT];
    float color[COUNT][4];
    float orientation[COUNT][4];
    char name[COUNT][88];
} Particles;

static _Alignas(64) Particle array_of_structures[COUNT];
static _Alignas(64) Particles structure_of_arrays;

__attribute__((noinline)) static void move_structures(void)
{
    for (int i = 0; i < COUNT; i++)
        array_of_structures[i].height += array_of_structures[i].speed * STEP_SECONDS;
}

__attribute__((noinline)) static void move_arrays(void)
{
    for (int i = 0; i < COUNT; i++)
        structure_of_arrays.height[i] += structure_of_arrays.speed[i] * STEP_SECONDS;
}

__attribute__((noinline)) static void step(void)
{
    move_structures();
    move_arrays();
}

static double milliseconds_for(void (*move)(void))
{
    clock_t start = clock();
    for (int i = 0; i < STEP_COUNT; i++)
        move();
    return 1000.0 * (double)(clock() - start) / CLOCKS_PER_SEC / STEP_COUNT;
}

int main(void)
{
    for (int i = 0; i < COUNT; i++)
        array_of_structures[i].speed = structure_of_arrays.speed[i] = (float)(i % 100);
    step();

    printf("array of structures: %.3f ms a step\n", milliseconds_for(move_structures));
    printf("structure of arrays: %.3f ms a step\n", milliseconds_for(move_arrays));
    for (int i = 0; i < COUNT; i++)
        if (array_of_structures[i].height != structure_of_arrays.height[i])
            return 1;
    return 0;
}

#include "game/physics.h"

#include <math.h>
#include <string.h>

#include "common/colors.h"
#include "common/random.h"
#include "game/jobs.h"

#define SUBSTEP_COUNT 2
#define BALLS_PER_JOB (BALL_COUNT / PHYSICS_JOB_COUNT)
#define GRAVITY 9.81F
#define STIFFNESS 4000.0F
#define DAMPING 12.0F
#define BOUNCE 0.6F
#define BLAST_RADIUS 7.0F
#define BLAST_SPEED 14.0F

void physics_init(Physics *physics)
{
    uint32_t seed = 0;
    for (int i = 0; i < BALL_COUNT; i++) {
        Vector *position = &physics->balls[i].position;
        position->x = 1 + random_unit(&seed) * (ARENA_SIDE - 2);
        position->y = 1 + random_unit(&seed) * (ARENA_SIDE - 2);
        position->z = 1 + random_unit(&seed) * (ARENA_SIDE - 2);
    }
}

static void sort_into_cells(Physics *physics)
{
    memset(physics->first_in_cell, 0xFF, sizeof physics->first_in_cell);
    for (int i = 0; i < BALL_COUNT; i++) {
        Vector at = physics->balls[i].position;
        int *first = &physics->first_in_cell[(int)at.x][(int)at.y][(int)at.z];
        physics->balls[i].next_in_cell = *first;
        *first = i;
    }
}

/* A contact is a damped spring. Only `ball` is pushed: the other one finds the contact itself. */
static int push_apart(Ball *ball, const Ball *other)
{
    Vector offset = vector_subtract(ball->position, other->position);
    float distance_squared = vector_dot(offset, offset);
    if (distance_squared >= 4 * BALL_RADIUS * BALL_RADIUS || distance_squared == 0)
        return 0;
    float distance = sqrtf(distance_squared);
    Vector normal = vector_scale(offset, 1 / distance);
    float parting_speed = vector_dot(vector_subtract(ball->velocity, other->velocity), normal);
    float push = STIFFNESS * (2 * BALL_RADIUS - distance) - DAMPING * parting_speed;
    ball->acceleration = vector_add(ball->acceleration, vector_scale(normal, push));
    return 1;
}

static int collide_with_cell(const Physics *physics, Ball *ball, unsigned x, unsigned y, unsigned z)
{
    if (x >= ARENA_SIDE || y >= ARENA_SIDE || z >= ARENA_SIDE)
        return 0;
    int contacts = 0;
    for (int i = physics->first_in_cell[x][y][z]; i >= 0; i = physics->balls[i].next_in_cell)
        contacts += push_apart(ball, &physics->balls[i]);
    return contacts;
}

static int collide_ball(const Physics *physics, Ball *ball)
{
    Vector at = ball->position;
    int contacts = 0;
    ball->acceleration = vector_add(physics->wind, (Vector){.y = -GRAVITY});
    for (int x = (int)at.x - 1; x <= (int)at.x + 1; x++) {
        for (int y = (int)at.y - 1; y <= (int)at.y + 1; y++) {
            for (int z = (int)at.z - 1; z <= (int)at.z + 1; z++)
                contacts += collide_with_cell(physics, ball, x, y, z);
        }
    }
    return contacts;
}

static void collide_job(void *context, int job)
{
    PIXBeginEvent(COLOR_PHYSICS_JOB, "Collide group %d", job);
    Physics *physics = context;
    int contacts = 0;
    for (int i = job * BALLS_PER_JOB; i < (job + 1) * BALLS_PER_JOB; i++)
        contacts += collide_ball(physics, &physics->balls[i]);
    physics->contacts_of_job[job] = contacts;
    PIXEndEvent();
}

static void bounce_off_walls(float *position, float *velocity)
{
    float inside = fminf(fmaxf(*position, BALL_RADIUS), ARENA_SIDE - BALL_RADIUS);
    if (inside != *position)
        *velocity *= -BOUNCE;
    *position = inside;
}

static void integrate(Physics *physics, float seconds)
{
    for (int i = 0; i < BALL_COUNT; i++) {
        Ball *ball = &physics->balls[i];
        ball->velocity = vector_add(ball->velocity, vector_scale(ball->acceleration, seconds));
        ball->position = vector_add(ball->position, vector_scale(ball->velocity, seconds));
        bounce_off_walls(&ball->position.x, &ball->velocity.x);
        bounce_off_walls(&ball->position.y, &ball->velocity.y);
        bounce_off_walls(&ball->position.z, &ball->velocity.z);
    }
}

static void substep(Physics *physics, float seconds)
{
    PIXBeginEvent(COLOR_PHYSICS_JOB, "Broad phase");
    sort_into_cells(physics);
    PIXEndEvent();

    jobs_run(collide_job, physics, PHYSICS_JOB_COUNT);

    PIXBeginEvent(COLOR_PHYSICS_JOB, "Integrate");
    integrate(physics, seconds);
    PIXEndEvent();
}

void physics_step(Physics *physics, float seconds)
{
    PIXBeginEvent(COLOR_PHYSICS, "Physics");
    for (int i = 0; i < SUBSTEP_COUNT; i++) {
        PIXBeginEvent(COLOR_PHYSICS, "Substep %d", i);
        substep(physics, seconds / SUBSTEP_COUNT);
        PIXEndEvent();
    }
    PIXEndEvent();

    int contacts = 0;
    for (int job = 0; job < PHYSICS_JOB_COUNT; job++)
        contacts += physics->contacts_of_job[job];
    /* Both balls of a contact have counted it. */
    PIXReportCounter(L"Contacts", (float)contacts / 2);
}

void physics_explode(Physics *physics, float x, float z)
{
    PIXSetMarker(COLOR_PHYSICS, "Explosion at %.1f, %.1f", x, z);
    for (int i = 0; i < BALL_COUNT; i++) {
        Ball *ball = &physics->balls[i];
        Vector offset = vector_subtract(ball->position, (Vector){x, 0, z});
        ball->velocity.y +=
            BLAST_SPEED * fmaxf(0, 1 - sqrtf(vector_dot(offset, offset)) / BLAST_RADIUS);
    }
}

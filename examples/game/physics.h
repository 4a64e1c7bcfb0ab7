/* Balls that fall, roll and collide in a cubic arena. */
#pragma once

#include "game/vector.h"

#define BALL_COUNT 2000
#define BALL_RADIUS 0.5F
#define ARENA_SIDE 24 /* in ball widths, which is also the width of a cell of the grid */
#define PHYSICS_JOB_COUNT 8

typedef struct Ball {
    Vector position;
    Vector velocity;
    Vector acceleration;
    int next_in_cell; /* -1 at the end */
} Ball;

typedef struct Physics {
    Ball balls[BALL_COUNT];
    int first_in_cell[ARENA_SIDE][ARENA_SIDE][ARENA_SIDE];
    int contacts_of_job[PHYSICS_JOB_COUNT];
    Vector wind;
} Physics;

void physics_init(Physics *physics);
void physics_step(Physics *physics, float seconds);

/* Throws the balls near a point of the floor upward. */
void physics_explode(Physics *physics, float x, float z);

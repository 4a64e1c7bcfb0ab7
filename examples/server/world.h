/* One zone of the world: a maze of cells, and creatures that hunt the player through it. */
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "common/messages.h"

#define CREATURE_COUNT 36000
#define ZONE_SIDE 96

typedef struct Creature {
    float x;
    float z;
    float speed;
    float stamina;
} Creature;

typedef struct World {
    pthread_mutex_t lock; /* guards all that follows */
    uint8_t is_wall[ZONE_SIDE * ZONE_SIDE];
    uint16_t steps_to_player[ZONE_SIDE * ZONE_SIDE];
    Creature creatures[CREATURE_COUNT];
} World;

void world_init(World *world, uint32_t seed);
void world_lock(World *world);
void world_unlock(World *world);

/* The caller holds the lock. */
Reply world_tick(World *world, const Request *request);

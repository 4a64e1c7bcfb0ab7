#include "server/world.h"

#include <math.h>
#include <string.h>

#include "common/colors.h"
#include "common/random.h"

#define CELL_COUNT (ZONE_SIDE * ZONE_SIDE)
#define UNREACHED UINT16_MAX
#define NEAR_STEPS 12
/* Creatures take turns to move, which spreads their cost over this many ticks. */
#define SHIFT_COUNT 8

typedef struct Direction {
    int x;
    int z;
} Direction;

static const Direction directions[] = {{1, 0}, {-1, 0}, {0, 1}, {0, -1}};
#define DIRECTION_COUNT (sizeof directions / sizeof *directions)

/* The zone wraps around at its edges. */
static int cell_at(int x, int z)
{
    return (z + ZONE_SIDE) % ZONE_SIDE * ZONE_SIDE + (x + ZONE_SIDE) % ZONE_SIDE;
}

static int cell_beside(int cell, Direction direction)
{
    return cell_at(cell % ZONE_SIDE + direction.x, cell / ZONE_SIDE + direction.z);
}

void world_init(World *world, uint32_t seed)
{
    pthread_mutex_init(&world->lock, NULL);
    for (int cell = 0; cell < CELL_COUNT; cell++)
        world->is_wall[cell] = random_unit(&seed) < 0.2F;
    for (int i = 0; i < CREATURE_COUNT; i++) {
        Creature *creature = &world->creatures[i];
        creature->x = random_unit(&seed) * ZONE_SIDE;
        creature->z = random_unit(&seed) * ZONE_SIDE;
        creature->speed = 0.1F + 0.4F * random_unit(&seed);
        creature->stamina = 1;
    }
}

void world_lock(World *world)
{
    PIXBeginEvent(COLOR_WAIT, "Lock world");
    pthread_mutex_lock(&world->lock);
    PIXEndEvent();
}

void world_unlock(World *world)
{
    pthread_mutex_unlock(&world->lock);
}

/* A breadth-first search outward from the player. */
static void find_paths(World *world, int player_cell)
{
    uint16_t queue[CELL_COUNT] = {player_cell};
    int queued = 1;
    memset(world->steps_to_player, 0xFF, sizeof world->steps_to_player);
    world->steps_to_player[player_cell] = 0;
    for (int next = 0; next < queued; next++) {
        for (size_t i = 0; i < DIRECTION_COUNT; i++) {
            int cell = cell_beside(queue[next], directions[i]);
            if (world->is_wall[cell] || world->steps_to_player[cell] != UNREACHED)
                continue;
            world->steps_to_player[cell] = world->steps_to_player[queue[next]] + 1;
            queue[queued++] = cell;
        }
    }
}

/* Returns how many steps from the player the creature is. */
static int move_creature(const World *world, Creature *creature)
{
    int cell = cell_at((int)creature->x, (int)creature->z);
    int fewest_steps = world->steps_to_player[cell];
    Direction best = {0, 0};
    for (size_t i = 0; i < DIRECTION_COUNT; i++) {
        int steps = world->steps_to_player[cell_beside(cell, directions[i])];
        if (steps < fewest_steps) {
            fewest_steps = steps;
            best = directions[i];
        }
    }
    float stride = creature->speed * creature->stamina;
    creature->x = fmodf(creature->x + best.x * stride + ZONE_SIDE, ZONE_SIDE);
    creature->z = fmodf(creature->z + best.z * stride + ZONE_SIDE, ZONE_SIDE);
    creature->stamina = 0.99F * creature->stamina + 0.005F;
    return fewest_steps;
}

Reply world_tick(World *world, const Request *request)
{
    PIXBeginEvent(COLOR_WORLD, "Find paths");
    find_paths(world,
               cell_at((int)(request->player_x * ZONE_SIDE), (int)(request->player_z * ZONE_SIDE)));
    PIXEndEvent();

    PIXBeginEvent(COLOR_WORLD, "Move creatures");
    Reply reply = {0};
    for (int i = request->frame % SHIFT_COUNT; i < CREATURE_COUNT; i += SHIFT_COUNT)
        reply.creatures_near += move_creature(world, &world->creatures[i]) < NEAR_STEPS;
    reply.wind = sinf(0.02F * request->frame + 0.001F * reply.creatures_near);
    PIXEndEvent();
    return reply;
}

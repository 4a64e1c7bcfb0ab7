/* What the game and a server say to each other: one request and one reply in each frame. */
#pragma once

#include <stdint.h>

#define SERVER_COUNT 2

typedef struct Request {
    int32_t frame;
    float player_x; /* both from 0 to 1, across the zone */
    float player_z;
} Request;

typedef struct Reply {
    int32_t creatures_near;
    float wind;
} Reply;

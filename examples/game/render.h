/* Draws the arena in shades of grey, on the CPU, into a picture that nobody sees. */
#pragma once

#include <stdint.h>

#include "game/physics.h"

#define SCREEN_WIDTH 320
#define SCREEN_HEIGHT 192

/* A ball as it lies on the screen, in pixels. */
typedef struct Disc {
    float x;
    float y;
    float radius;
    float depth;
} Disc;

typedef struct Renderer {
    Vector camera; /* it looks along +z */
    const uint8_t *ground;
    Disc discs[BALL_COUNT];
    int disc_count;
    float light[SCREEN_HEIGHT][SCREEN_WIDTH];
    float depth[SCREEN_HEIGHT][SCREEN_WIDTH];
    uint8_t picture[SCREEN_HEIGHT][SCREEN_WIDTH];
} Renderer;

void render_frame(Renderer *renderer, const Physics *physics);

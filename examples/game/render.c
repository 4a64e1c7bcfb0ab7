#include "game/render.h"

#include <math.h>
#include <stdlib.h>

#include "common/colors.h"
#include "common/pack.h"
#include "game/jobs.h"

#define BAND_COUNT (SCREEN_HEIGHT / BAND_HEIGHT)
#define BAND_HEIGHT 24
#define CENTER_X (0.5F * SCREEN_WIDTH)
#define HORIZON_Y (0.3F * SCREEN_HEIGHT)
#define FOCAL_LENGTH 170.0F
#define NEAREST_DEPTH 2.0F
#define TEXELS_PER_UNIT 16

static const Vector sun = {0.48F, 0.64F, -0.6F};

static void cull_balls(Renderer *renderer, const Physics *physics)
{
    renderer->disc_count = 0;
    for (int i = 0; i < BALL_COUNT; i++) {
        Vector seen = vector_subtract(physics->balls[i].position, renderer->camera);
        if (seen.z < NEAREST_DEPTH)
            continue;
        float scale = FOCAL_LENGTH / seen.z;
        Disc disc = {CENTER_X + seen.x * scale, HORIZON_Y - seen.y * scale, BALL_RADIUS * scale,
                     seen.z};
        if (fabsf(disc.x - CENTER_X) < CENTER_X + disc.radius && disc.y + disc.radius > 0 &&
            disc.y - disc.radius < SCREEN_HEIGHT)
            renderer->discs[renderer->disc_count++] = disc;
    }
}

static int compare_depths(const void *a, const void *b)
{
    float difference = ((const Disc *)a)->depth - ((const Disc *)b)->depth;
    return (difference > 0) - (difference < 0);
}

static float sample_ground(const uint8_t *texture, float x, float z)
{
    unsigned column = (unsigned)(int)(x * TEXELS_PER_UNIT) % TEXTURE_SIDE;
    unsigned row = (unsigned)(int)(z * TEXELS_PER_UNIT) % TEXTURE_SIDE;
    return texture[row * TEXTURE_SIDE + column] / 255.0F;
}

static void draw_background_row(Renderer *renderer, int y)
{
    Vector camera = renderer->camera;
    float depth = y > HORIZON_Y ? FOCAL_LENGTH * camera.y / (y - HORIZON_Y) : INFINITY;
    for (int x = 0; x < SCREEN_WIDTH; x++) {
        renderer->depth[y][x] = depth;
        renderer->light[y][x] =
            isinf(depth)
                ? 1 + y / HORIZON_Y
                : sample_ground(renderer->ground, camera.x + (x - CENTER_X) * depth / FOCAL_LENGTH,
                                camera.z + depth);
    }
}

static float shade(Vector normal)
{
    float diffuse = fmaxf(0, vector_dot(normal, sun));
    return 0.1F + diffuse + 2 * powf(diffuse, 24);
}

static void draw_disc(Renderer *renderer, const Disc *disc, int top, int bottom)
{
    int left = (int)fmaxf(0, disc->x - disc->radius);
    int right = (int)fminf(SCREEN_WIDTH, disc->x + disc->radius + 1);
    int last_y = (int)fminf(bottom, disc->y + disc->radius + 1);
    for (int y = (int)fmaxf(top, disc->y - disc->radius); y < last_y; y++) {
        for (int x = left; x < right; x++) {
            Vector normal = {(x - disc->x) / disc->radius, (disc->y - y) / disc->radius, 0};
            float height_squared = 1 - vector_dot(normal, normal);
            if (height_squared <= 0 || disc->depth >= renderer->depth[y][x])
                continue;
            normal.z = -sqrtf(height_squared);
            renderer->depth[y][x] = disc->depth;
            renderer->light[y][x] = shade(normal);
        }
    }
}

static void rasterise_job(void *context, int band)
{
    PIXBeginEvent(COLOR_RENDER_JOB, "Rasterise band %d", band);
    Renderer *renderer = context;
    int top = band * BAND_HEIGHT;
    for (int y = top; y < top + BAND_HEIGHT; y++)
        draw_background_row(renderer, y);
    for (int i = 0; i < renderer->disc_count; i++) {
        const Disc *disc = &renderer->discs[i];
        if (disc->y + disc->radius > top && disc->y - disc->radius < top + BAND_HEIGHT)
            draw_disc(renderer, disc, top, top + BAND_HEIGHT);
    }
    PIXEndEvent();
}

static uint8_t tone_map(float light)
{
    return (uint8_t)(255 * sqrtf(light / (1 + light)));
}

static void post_process_job(void *context, int band)
{
    PIXBeginEvent(COLOR_RENDER_JOB, "Tone map band %d", band);
    Renderer *renderer = context;
    for (int y = band * BAND_HEIGHT; y < (band + 1) * BAND_HEIGHT; y++) {
        float glow = 0;
        for (int x = 0; x < SCREEN_WIDTH; x++) {
            glow += 0.2F * (renderer->light[y][x] - glow);
            renderer->picture[y][x] = tone_map(renderer->light[y][x] + 0.3F * glow);
        }
    }
    PIXEndEvent();
}

void render_frame(Renderer *renderer, const Physics *physics)
{
    PIXBeginEvent(COLOR_RENDER, "Render");

    PIXBeginEvent(COLOR_RENDER, "Cull and sort");
    cull_balls(renderer, physics);
    /* Nearest first, so that hidden pixels are never shaded. */
    qsort(renderer->discs, renderer->disc_count, sizeof(Disc), compare_depths);
    PIXEndEvent();

    PIXBeginEvent(COLOR_RENDER, "Draw %d balls", renderer->disc_count);
    jobs_run(rasterise_job, renderer, BAND_COUNT);
    PIXEndEvent();

    PIXBeginEvent(COLOR_RENDER, "Post-process");
    jobs_run(post_process_job, renderer, BAND_COUNT);
    PIXEndEvent();

    PIXEndEvent();
    PIXReportCounter(L"Visible balls", (float)renderer->disc_count);
}

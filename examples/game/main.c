/* The game's frame loop: ask the servers, simulate, take their replies, draw. */
#include <err.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "common/colors.h"
#include "common/messages.h"
#include "common/system.h"
#include "game/jobs.h"
#include "game/minimap.h"
#include "game/render.h"
#include "game/streaming.h"

#define FRAMES_PER_SECOND 120
#define FRAMES_PER_TEXTURE 20
#define FRAMES_PER_EXPLOSION 90

typedef struct Game {
    int servers[SERVER_COUNT];
    Physics physics;
    Renderer renderer;
    Minimap *minimap; /* NULL without Vulkan */
    Streaming streaming;
    uint64_t checksum;
} Game;

static void send_requests(const Game *game, const Request *request)
{
    PIXBeginEvent(COLOR_NETWORK, "Send input");
    for (int i = 0; i < SERVER_COUNT; i++)
        require(send(game->servers[i], request, sizeof *request, MSG_NOSIGNAL) == sizeof *request,
                "cannot reach a server");
    PIXEndEvent();
}

static Reply receive_reply(const Game *game, int zone)
{
    PIXBeginEvent(COLOR_NETWORK, "Receive zone %d", zone);
    Reply reply;
    if (recv(game->servers[zone], &reply, sizeof reply, 0) != sizeof reply)
        errx(EXIT_FAILURE, "the server of zone %d has gone", zone);
    PIXEndEvent();
    return reply;
}

static void sync_with_servers(Game *game)
{
    PIXBeginEvent(COLOR_NETWORK, "Sync with servers");
    game->physics.wind.x = 3 * receive_reply(game, 0).wind;
    game->physics.wind.z = 3 * receive_reply(game, 1).wind;
    PIXEndEvent();
}

static void update(Game *game, int frame)
{
    PIXBeginEvent(COLOR_FRAME, "Update");
    /* Nobody is at the controls, so the player walks in a circle. */
    float angle = (float)frame / FRAMES_PER_SECOND;
    Request request = {frame, 0.5F + 0.4F * cosf(angle), 0.5F + 0.4F * sinf(angle)};
    float x = request.player_x * ARENA_SIDE;
    float z = request.player_z * ARENA_SIDE;
    game->renderer.camera = (Vector){x, 9, z - ARENA_SIDE};

    send_requests(game, &request);
    if (frame % FRAMES_PER_TEXTURE == 0)
        game->renderer.ground = streaming_take_texture(&game->streaming);
    if (frame % FRAMES_PER_EXPLOSION == FRAMES_PER_EXPLOSION - 1)
        physics_explode(&game->physics, x, z);
    physics_step(&game->physics, 1.0F / FRAMES_PER_SECOND);
    sync_with_servers(game);
    PIXEndEvent();
}

/* There is no screen, so the picture goes into a checksum. */
static void present(Game *game)
{
    PIXBeginEvent(COLOR_FRAME, "Present");
    for (int y = 0; y < SCREEN_HEIGHT; y++) {
        for (int x = 0; x < SCREEN_WIDTH; x += sizeof(uint64_t)) {
            uint64_t pixels;
            memcpy(&pixels, &game->renderer.picture[y][x], sizeof pixels);
            game->checksum = game->checksum * 1000003 + (game->checksum >> 32) + pixels;
        }
    }
    PIXEndEvent();
}

static void run_frame(Game *game, int frame)
{
    PIXBeginEvent(COLOR_FRAME, "Frame %d", frame);
    update(game, frame);
    if (game->minimap)
        minimap_draw(game->minimap, &game->physics, (float)frame / FRAMES_PER_SECOND);
    render_frame(&game->renderer, &game->physics);
    present(game);
    PIXEndEvent();
}

/* A timer stands in for the display's refresh. */
static int display_open(void)
{
    struct timespec period = {.tv_nsec = 1000000000 / FRAMES_PER_SECOND};
    int display = timerfd_create(CLOCK_MONOTONIC, 0);
    require(display >= 0 &&
                timerfd_settime(display, 0, &(struct itimerspec){period, period}, NULL) == 0,
            "cannot make a timer");
    return display;
}

static void wait_for_refresh(int display)
{
    uint64_t refreshes;
    require(read(display, &refreshes, sizeof refreshes) > 0, "cannot read the timer");
    if (refreshes > 1)
        PIXSetMarker(COLOR_SAVE, "Missed %d refreshes", (int)refreshes - 1);
}

int main(int argc, char **argv)
{
    if (argc != 4 + SERVER_COUNT)
        errx(EXIT_FAILURE, "the launcher starts this program; run that instead");
    static Game game;
    int frame_count = parse_number(argv[1]);
    for (int i = 0; i < SERVER_COUNT; i++)
        game.servers[i] = parse_number(argv[3 + i]);

    pthread_setname_np(pthread_self(), "Main");
    streaming_start(&game.streaming, parse_number(argv[2]));
    jobs_start();
    physics_init(&game.physics);
    if (parse_number(argv[3 + SERVER_COUNT]) && !(game.minimap = minimap_open(&game.physics)))
        warnx("there is no Vulkan driver, so the minimap is left out");

    int display = display_open();
    for (int frame = 0; frame < frame_count; frame++) {
        wait_for_refresh(display);
        run_frame(&game, frame);
    }

    if (game.minimap)
        minimap_finish(game.minimap);
    jobs_stop();
    streaming_stop(&game.streaming);
    printf("%d frames, checksum %016" PRIx64 "\n", frame_count, game.checksum);
    return EXIT_SUCCESS;
}

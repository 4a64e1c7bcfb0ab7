/* Serves one zone: thread AP1 answers the game once a frame, until the game closes the socket. */
#include <err.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "common/colors.h"
#include "common/system.h"
#include "server/autosave.h"

/* The zones take turns to save. */
#define FIRST_SAVE_FRAME 149
#define FRAMES_BETWEEN_SAVES 250

typedef struct Server {
    int zone;
    int socket;
    World world;
    Autosave autosave;
} Server;

static bool is_time_to_save(int zone, int frame)
{
    return frame % (SERVER_COUNT * FRAMES_BETWEEN_SAVES) ==
           FIRST_SAVE_FRAME + zone * FRAMES_BETWEEN_SAVES;
}

static void answer_request(Server *server, const Request *request)
{
    PIXBeginEvent(COLOR_NETWORK, "Tick %d", request->frame);
    world_lock(&server->world);
    Reply reply = world_tick(&server->world, request);
    world_unlock(&server->world);
    /* If the game has gone, the next receive says so. */
    send(server->socket, &reply, sizeof reply, MSG_NOSIGNAL);
    PIXEndEvent();

    PIXReportCounter(L"Creatures near the player", (float)reply.creatures_near);
    if (is_time_to_save(server->zone, request->frame)) {
        PIXSetMarker(COLOR_SAVE, "Autosave due");
        autosave_request(&server->autosave);
    }
}

static void *serve_game(void *argument)
{
    Server *server = argument;
    Request request;
    while (recv(server->socket, &request, sizeof request, 0) == sizeof request)
        answer_request(server, &request);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(EXIT_FAILURE, "the launcher starts this program; run that instead");
    static Server server;
    server.zone = parse_number(argv[1]);
    server.socket = parse_number(argv[2]);

    PIXBeginEvent(COLOR_WORLD, "Load zone %d", server.zone);
    world_init(&server.world, (uint32_t)server.zone << 24);
    PIXEndEvent();

    autosave_start(&server.autosave, &server.world);
    pthread_join(thread_start("AP1", serve_game, &server), NULL);
    autosave_stop(&server.autosave);
    return EXIT_SUCCESS;
}

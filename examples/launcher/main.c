/* Starts two servers and the game, joined by sockets, and waits for all three. */
#include <err.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/messages.h"
#include "common/system.h"
#include "launcher/bake.h"

#define DEFAULT_FRAME_COUNT 600

typedef struct NumberText {
    char text[16];
} NumberText;

static NumberText number_text(int number)
{
    NumberText result;
    snprintf(result.text, sizeof result.text, "%d", number);
    return result;
}

/* Starts the program `arguments[0]` from the launcher's own folder. It dies with the launcher. */
static void start(char *const arguments[])
{
    char own_path[PATH_MAX] = "";
    require(readlink("/proc/self/exe", own_path, sizeof own_path - 1) > 0, "/proc/self/exe");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", dirname(own_path), arguments[0]);

    pid_t launcher = getpid();
    pid_t child = fork();
    require(child >= 0, "cannot start a process");
    if (child > 0)
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != launcher)
        _exit(EXIT_FAILURE);
    execv(path, arguments);
    err(EXIT_FAILURE, "%s", path);
}

/* Returns the game's end of the server's socket. The server leaves when that end is closed, so no
 * other server may inherit it. */
static int start_server(int zone)
{
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0, "cannot make a socket");
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    start((char *[]){"server", number_text(zone).text, number_text(ends[1]).text, NULL});
    close(ends[1]);
    return ends[0];
}

static void start_game(int frame_count, bool uses_gpu, const int sockets[SERVER_COUNT])
{
    int pack = bake_pack();
    for (int i = 0; i < SERVER_COUNT; i++)
        fcntl(sockets[i], F_SETFD, 0);
    start((char *[]){"game", number_text(frame_count).text, number_text(pack).text,
                     number_text(sockets[0]).text, number_text(sockets[1]).text,
                     number_text(uses_gpu).text, NULL});
    for (int i = 0; i < SERVER_COUNT; i++)
        close(sockets[i]);
    close(pack);
}

int main(int argc, char **argv)
{
    int frame_count = DEFAULT_FRAME_COUNT;
    bool uses_gpu = false;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--frames") == 0 && i + 1 < argc)
            frame_count = parse_number(argv[++i]);
        else if (strcmp(argv[i], "--gpu") == 0)
            uses_gpu = true;
        else
            errx(EXIT_FAILURE, "usage: launcher [--frames N] [--gpu]");
    }

    int sockets[SERVER_COUNT];
    for (int zone = 0; zone < SERVER_COUNT; zone++)
        sockets[zone] = start_server(zone);
    start_game(frame_count, uses_gpu, sockets);

    int result = EXIT_SUCCESS;
    int status;
    while (wait(&status) > 0) {
        if (status != 0)
            result = EXIT_FAILURE;
    }
    return result;
}

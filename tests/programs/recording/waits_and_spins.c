/* For any architecture. Waits in several system calls, in this order, and then spins. */
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../spin.h"

OUT_OF_LINE void hot(void)
{
    SPIN_FOR_MS(150);
}

int main(void)
{
    int ends[2];
    char byte;
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0 ||
        setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 20000},
                   sizeof(struct timeval)) != 0 ||
        read(ends[0], &byte, 1) >= 0 || recv(ends[0], &byte, 1, 0) >= 0)
        return 1;
    poll(NULL, 0, 20);
    usleep(20000);
    hot();
    return 0;
}

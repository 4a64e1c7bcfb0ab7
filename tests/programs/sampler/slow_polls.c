/* Polls so many descriptors that stops often find it on its way into the wait. */
#include <poll.h>
#include <unistd.h>

int main(void)
{
    static struct pollfd polled[1000];
    int ends[2];
    if (pipe(ends) != 0)
        return 1;
    for (int i = 0; i < 1000; i++)
        polled[i] = (struct pollfd){ends[0], POLLIN, 0};
    for (int turn = 0; turn < 300; turn++) {
        for (int i = 0; i < 20; i++)
            poll(polled, 1000, 0);
        poll(polled, 1000, 5);
    }
    return 0;
}

/* Turns a main loop, and spends 0.2 s of one turn in system calls. */
#include <poll.h>
#include <sys/random.h>
#include <time.h>

int main(void)
{
    static char bytes[4 << 20];
    for (int turn = 0; turn < 60; turn++) {
        poll(NULL, 0, 5);
        for (clock_t start = clock(); turn == 40 && clock() - start < CLOCKS_PER_SEC / 5;) {
            if (getrandom(bytes, sizeof bytes, 0) < 0)
                return 1;
        }
    }
    return 0;
}

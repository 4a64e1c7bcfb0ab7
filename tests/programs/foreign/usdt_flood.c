/* Hits one USDT probe three times, and another before each of 5,000 events. */
#include <sys/sdt.h>
#include <unistd.h>

#include <pix3.h>

int main(void)
{
    for (int turn = 0; turn < 3; turn++)
        DTRACE_PROBE1(game, turn, turn);
    for (int count = 0; count < 5000; count++) {
        DTRACE_PROBE(game, tick);
        usleep(20);
        {
            PIXScopedEvent(0, "Work");
        }
        usleep(20);
    }
    return 0;
}

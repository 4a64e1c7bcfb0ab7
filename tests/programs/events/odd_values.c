/* Reports what is hard to show: a white event, a name that is not UTF-8, and counters of extreme
 * sizes. Its many threads each report once, and fill more than a screen. */
#include <pix3.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define THREAD_COUNT 30

static void *report(void *name)
{
    tickscope_name_thread(name);
    PIXBeginEvent(PIX_COLOR_DEFAULT, "On %s", (char *)name);
    usleep(100);
    PIXEndEvent();
    return NULL;
}

int main(void)
{
    for (int i = 1; i <= 9; i++) {
        PIXBeginEvent(PIX_COLOR(255, 255, 255), "White");
        usleep(1000);
        PIXEndEvent();
        PIXBeginEvent(PIX_COLOR_DEFAULT, "bad\xff\xfe");
        PIXEndEvent();
        PIXReportCounter(L"huge", 1e30F * (float)i);
        PIXReportCounter(L"tiny", -1e-9F * (float)i);
        PIXReportCounter(L"small", -1e-4F * (float)i);
    }
    for (int i = 0; i < THREAD_COUNT; i++) {
        char name[16];
        snprintf(name, sizeof name, "T%d", i);
        pthread_t thread;
        if (pthread_create(&thread, NULL, report, name) != 0)
            return 1;
        pthread_join(thread, NULL);
        wchar_t counter[] = {L'C', (wchar_t)(L'A' + i), 0};
        PIXReportCounter(counter, 1);
    }
    return 0;
}

/* Reports a frame every 2 ms inside one endless event, until stdin closes. Each line there is an
 * order: "hitch MS" makes the next frame that long, "hang" makes it last until the next line,
 * "names N" reports N distinct names, and "begin PATH" and "end" steer a circular capture.
 * It answers each with the frame's number, and its start and end. */
#include <pix3.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void *sleep_for_ever(void *unused)
{
    pthread_setname_np(pthread_self(), "sleeper");
    pause();
    return unused;
}

static void begin_capture(const char *path)
{
    wchar_t wide[512];
    mbstowcs(wide, path, 512);
    PIXCaptureParameters parameters = {0};
    parameters.TimingCaptureParameters.FileName = wide;
    parameters.TimingCaptureParameters.CaptureStorage = PIXCaptureStorage_MemoryCircular;
    parameters.TimingCaptureParameters.MaximumToolingMemorySizeMb = 1;
    if (PIXBeginCapture(PIX_CAPTURE_TIMING, &parameters) != S_OK)
        exit(1);
}

static void report_names(long count)
{
    static unsigned long long state = 1;
    for (long i = 0; i < count; i++) {
        char name[40];
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        snprintf(name, sizeof name, "name %llx", state);
        PIXSetMarker(0, name);
    }
}

static void obey(char *order)
{
    order[strcspn(order, "\n")] = '\0';
    char *argument = order + strcspn(order, " ");
    if (strncmp(order, "hitch", 5) == 0)
        usleep(1000 * strtol(argument, NULL, 10));
    else if (strncmp(order, "names", 5) == 0)
        report_names(strtol(argument, NULL, 10));
    else if (strncmp(order, "begin", 5) == 0)
        begin_capture(argument + 1);
    else if (strcmp(order, "end") == 0)
        PIXEndCapture(FALSE);
    else if (strcmp(order, "hang") == 0)
        poll(&(struct pollfd){0, POLLIN, 0}, 1, -1);
}

int main(void)
{
    setvbuf(stdin, NULL, _IONBF, 0);
    pthread_create(&(pthread_t){0}, NULL, sleep_for_ever, NULL);
    PIXBeginEvent(0, "Session");
    for (int frame = 0;; frame++) {
        char order[600] = "";
        if (poll(&(struct pollfd){0, POLLIN, 0}, 1, 2) > 0 && !fgets(order, sizeof order, stdin))
            return 0;
        long long start_ns = now_ns();
        PIXBeginEvent(0, *order ? "Frame %d" : "Quiet frame %d", frame);
        PIXReportCounter(L"Answer", 42);
        obey(order);
        PIXEndEvent();
        if (*order)
            printf("%d %lld %lld\n", frame, start_ns, now_ns());
        fflush(stdout);
    }
}

/* Asks for three instruction traces, on a second thread. It throws the first two away, one from
 * each thread, while the main thread runs code that must not be in any. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include <pix3.h>

static atomic_int stage;
static volatile int sink;

#define WORK(name)                                                                                 \
    __attribute__((noipa)) static void name(void)                                                  \
    {                                                                                              \
        sink += __LINE__;                                                                          \
    }
WORK(discarded)
WORK(kept)
WORK(bystander)
WORK(after_the_end)

static int begin(void)
{
    return PIXBeginCapture(PIX_CAPTURE_INSTRUCTION_TRACE, NULL) == S_OK;
}

static void *run(void *unused)
{
    int right = FAILED(PIXBeginCapture(PIX_CAPTURE_CALLGRAPH, NULL)) && begin();
    discarded();
    PIXEndCapture(TRUE);
    right &= begin();
    for (stage = 1; stage == 1;)
        discarded();
    right &= begin();
    for (int i = 0; i < 10; i++)
        kept();
    right &= PIXGetCaptureState() == PIX_CAPTURE_INSTRUCTION_TRACE &&
             PIXBeginCapture(PIX_CAPTURE_INSTRUCTION_TRACE, NULL) == E_PENDING;
    PIXEndCapture(FALSE);
    after_the_end();
    puts(right && !begin() ? "right" : "wrong");
    stage = 3;
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, run, NULL);
    while (stage != 3) {
        bystander();
        if (stage == 1) {
            PIXEndCapture(TRUE);
            stage = 2;
        }
    }
    return pthread_join(thread, NULL);
}

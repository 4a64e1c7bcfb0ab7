/* Uses Tracy's macros for C, and the functions that other languages call. */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "TracyC.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_int arrival_count;
__attribute__((unused)) static TracyCLockCtx queue;

static void *take_turn(void *pause)
{
    TracyCLockBeforeLock(queue);
    arrival_count++;
    pthread_mutex_lock(&mutex);
    TracyCLockAfterLock(queue);
    pthread_t other;
    if (pause && pthread_create(&other, NULL, take_turn, NULL) == 0) {
        while (arrival_count < 2)
            usleep(1000);
    }
    pthread_mutex_unlock(&mutex);
    TracyCLockAfterUnlock(queue);
    if (pause)
        pthread_join(other, NULL);
    return NULL;
}

int main(void)
{
    TracyCSetThreadName("Game");
    TracyCZone(outer, 1);
    TracyCZoneNC(inner, "inner", 0x102030, 1);
    TracyCZoneN(skipped, "inactive", 0);
    TracyCZoneText(outer, "text of outer", 4);
    TracyCZoneValue(inner, 9);
    TracyCZoneValue(skipped, 1);
    TracyCZoneEnd(skipped);
    TracyCZoneEnd(inner);
#ifdef TRACY_ENABLE
    uint64_t site = ___tracy_alloc_srcloc_name(1, "a.lua", 5, "f", 1, "scripted", 6, 0);
    ___tracy_emit_zone_end(___tracy_emit_zone_begin_alloc(site, 1));
#endif
    TracyCZoneEnd(outer);
    TracyCPlotI("Score", 12);
    TracyCMessageL("done");
    TracyCLockAnnounce(queue);
    take_turn(&mutex);
    TracyCLockTerminate(queue);
    return 0;
}

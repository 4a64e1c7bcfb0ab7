#include "server/watch.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/error.h"

#define MEMORY_CHECK_MS 25

static bool is_short_of_memory(void)
{
    g_autofree char *sizes = NULL;
    if (!g_file_get_contents("/proc/self/statm", &sizes, NULL, NULL))
        return false;
    int64_t resident_pages = g_ascii_strtoll(sizes + strcspn(sizes, " "), NULL, 10);
    return resident_pages * getpagesize() > MEMORY_LIMIT_MB * INT64_C(1000000);
}

/* Caches go before any work does. */
static bool find_memory(Pool *pool)
{
    if (!is_short_of_memory())
        return true;
    pool_trim(pool);
    malloc_trim(0);
    return !is_short_of_memory();
}

static void *keep_watch(void *context)
{
    Watch *watch = context;
    struct pollfd sources[] = {{watch->stop_event, POLLIN, 0}, {watch->client, POLLRDHUP, 0}};
    while (!watch->out_of_memory && poll(sources, G_N_ELEMENTS(sources), MEMORY_CHECK_MS) <= 0)
        watch->out_of_memory = !find_memory(watch->pool);
    atomic_store(&watch->cancel, true);
    return NULL;
}

bool watch_start(Watch *watch, Pool *pool, int client, GError **error)
{
    *watch = (Watch){.pool = pool, .client = client, .stop_event = eventfd(0, EFD_CLOEXEC)};
    if (watch->stop_event < 0)
        return error_set(error, "cannot serve the request: %s; raise \"ulimit -n\"",
                         g_strerror(errno));
    watch->thread = g_thread_try_new("watch", keep_watch, watch, error);
    if (!watch->thread)
        close(watch->stop_event);
    return watch->thread;
}

void watch_stop(Watch *watch)
{
    eventfd_write(watch->stop_event, 1);
    g_thread_join(watch->thread);
    close(watch->stop_event);
    if (watch->out_of_memory)
        malloc_trim(0);
}

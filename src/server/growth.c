/* The route by which the page follows a capture that is being recorded. */
#include <malloc.h>

#include "base/duration.h"
#include "server/routes.h"
#include "store/read/follow.h"

#define LOOK_EVERY_US (15 * G_TIME_SPAN_MILLISECOND)
/* The request holds one of the pool's captures, so it does not wait for a stopped recorder. */
#define PATIENCE_US (600 * G_TIME_SPAN_MILLISECOND)

#define TRIM_EVERY_NS (10 * SECOND_NS)

static bool is_longer(const Capture *capture, int64_t length_ns)
{
    return capture_end_ns(capture) - capture_start_ns(capture) > length_ns;
}

/* Waits a moment for the capture to grow beyond "after", and gives its row of "captures". */
static Table *await_growth(const RouteCall *call, G_GNUC_UNUSED GError **error)
{
    Capture *capture = call->capture;
    int64_t after_ns = options_number(&call->options, "after");
    int64_t deadline_us = g_get_monotonic_time() + PATIENCE_US;
    while (capture_is_growing(capture) && !is_longer(capture, after_ns) &&
           g_get_monotonic_time() < deadline_us && !atomic_load(call->cancel)) {
        g_usleep(LOOK_EVERY_US);
        if (!capture_catch_up(capture))
            break;
    }
    /* Chunks that have left the cache leave holes in the heap. */
    if (is_longer(capture, (after_ns / TRIM_EVERY_NS + 1) * TRIM_EVERY_NS))
        malloc_trim(0);
    return pool_describe(call->pool, call->file_id, capture);
}

static const Parameter parameters[] = {{"after", PARAMETER_DURATION}, {0}};

const Route growth_route = {"GET", "growth", true, await_growth, {parameters}};

/* The Linux half of WinPixEventRuntime.dll, which passes each call on to the runtime. */
#define USE_PIX
#include "pix3.h"
#include "target/runtime/pix.h"
#include "target/wine/unix_calls.h"

static int32_t get_thread_info(void *info)
{
    *(PixThreadInfo **)info = tickscope_pix_thread_info();
    return 0;
}

static int32_t report_counter(void *arguments)
{
    const UnixCounter *counter = arguments;
    if (tickscope_may_record())
        tickscope_counter_encoded(NULL, TICKSCOPE_UTF16, counter->name, counter->value);
    return 0;
}

static int32_t report_memory(void *arguments)
{
    const UnixMemory *block = arguments;
    (block->is_freed ? tickscope_memory_freed : tickscope_memory_allocated)(
        block->allocator, block->address, block->size_bytes, block->metadata);
    return 0;
}

static int32_t begin_capture(void *arguments)
{
    const UnixCapture *capture = arguments;
    TickscopeCaptureOptions options =
        pix_detail_capture_options(capture->flags, capture->parameters);
    options.flags = TICKSCOPE_UTF8;
    options.path = capture->path;
    return pix_detail_result(tickscope_begin_capture(capture->flags, &options));
}

static int32_t end_capture(void *discard)
{
    return PIXEndCapture(*(int32_t *)discard);
}

static int32_t get_capture_state(void *state)
{
    *(uint32_t *)state = PIXGetCaptureState();
    return 0;
}

/* Wine looks for this name. */
__attribute__((visibility("default"))) int32_t (*const __wine_unix_call_funcs[])(void *) = {
    [UNIX_THREAD_INFO] = get_thread_info, [UNIX_COUNTER] = report_counter,
    [UNIX_MEMORY] = report_memory,        [UNIX_BEGIN_CAPTURE] = begin_capture,
    [UNIX_END_CAPTURE] = end_capture,     [UNIX_CAPTURE_STATE] = get_capture_state};

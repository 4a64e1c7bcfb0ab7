/* The Windows half of WinPixEventRuntime.dll. It has no C runtime, and needs no SDK. If Wine does
 * not supply the Linux half, every call succeeds and records nothing. */
#include <stddef.h>

#include "target/wine/unix_calls.h"

#define EXPORT __declspec(dllexport)
#define IMPORT __declspec(dllimport)

#define PROCESS_ATTACH 1
#define THIS_PROCESS ((void *)-1)
#define QUERY_UNIX_LIBRARY 1000 /* Wine's own class of NtQueryVirtualMemory */
#define E_FAIL ((int32_t)0x80004005)
#define E_INVALIDARG ((int32_t)0x80070057)
#define CAPTURE_TIMING 1
#define D3D12_NARROW_STRING 1 /* says what the data of a marker is */

/* Where SetMarker is in an interface's table. BeginEvent and EndEvent follow it. */
#define COMMAND_LIST_METHODS 56
#define COMMAND_QUEUE_METHODS 11
#define VIDEO_LIST_METHODS 18

IMPORT void *GetModuleHandleA(const char *name);
IMPORT void *GetProcAddress(void *module, const char *name);
IMPORT void *GetProcessHeap(void);
IMPORT int HeapFree(void *heap, uint32_t flags, void *block);

typedef int32_t UnixDispatcher(uint64_t library, uint32_t call, void *arguments);
typedef int32_t QueryMemory(void *process, void *address, int kind, void *answer, size_t size_bytes,
                            size_t *used_bytes);
typedef char *FindUnixPath(const uint16_t *path);
typedef void MarkMethod(void *context, uint32_t kind, const void *data, uint32_t size_bytes);
typedef void EndMethod(void *context);

/* The compiler refers to this in a file that uses floating point. */
int _fltused;

static UnixDispatcher *dispatcher;
static uint64_t unix_library;

static int32_t call_unix(UnixCall call, void *arguments)
{
    return dispatcher ? dispatcher(unix_library, call, arguments) : E_FAIL;
}

int start_library(void *module, uint32_t reason, void *reserved)
{
    (void)reserved;
    if (reason != PROCESS_ATTACH)
        return 1;
    void *ntdll = GetModuleHandleA("ntdll.dll");
    QueryMemory *query = GetProcAddress(ntdll, "NtQueryVirtualMemory");
    UnixDispatcher **variable = GetProcAddress(ntdll, "__wine_unix_call_dispatcher");
    if (variable &&
        query(THIS_PROCESS, module, QUERY_UNIX_LIBRARY, &unix_library, sizeof unix_library, 0) == 0)
        dispatcher = *variable;
    return 1;
}

/* ---- For the code that pix3.h puts into a program ---- */

EXPORT PixThreadInfo *PIXGetThreadInfo(void)
{
    static PixThreadInfo turned_off;
    PixThreadInfo *info = NULL;
    call_unix(UNIX_THREAD_INFO, &info);
    return info ? info : &turned_off;
}

/* Headers differ in the parameters. The result is the event's time, which goes unused; or 0. */
EXPORT uint64_t PIXEventsReplaceBlock(void)
{
    return PIXGetThreadInfo()->limit != NULL;
}

EXPORT void PIXReportCounter(const uint16_t *name, float value)
{
    call_unix(UNIX_COUNTER, &(UnixCounter){name, value});
}

EXPORT void PIXRecordMemoryAllocationEvent(uint16_t allocator, uint64_t address, size_t size_bytes,
                                           uint64_t metadata)
{
    call_unix(UNIX_MEMORY, &(UnixMemory){address, size_bytes, metadata, allocator, 0});
}

EXPORT void PIXRecordMemoryFreeEvent(uint16_t allocator, uint64_t address, size_t size_bytes,
                                     uint64_t metadata)
{
    call_unix(UNIX_MEMORY, &(UnixMemory){address, size_bytes, metadata, allocator, 1});
}

/* The handle is a Windows event's, which names no Vulkan fence. */
EXPORT void PIXNotifyWakeFromFenceSignal(void *event)
{
    (void)event;
}

/* ---- Captures ---- */

/* The parameters begin with the name of the file. */
EXPORT int32_t PIXBeginCapture2(uint32_t flags, const uint16_t *const *parameters)
{
    FindUnixPath *find_path =
        GetProcAddress(GetModuleHandleA("kernel32.dll"), "wine_get_unix_file_name");
    const uint16_t *name = parameters && flags & CAPTURE_TIMING ? *parameters : NULL;
    char *path = NULL;
    if (find_path && name && *name && !(path = find_path(name)))
        return E_INVALIDARG;
    int32_t result = call_unix(UNIX_BEGIN_CAPTURE, &(UnixCapture){flags, parameters, path});
    HeapFree(GetProcessHeap(), 0, path);
    return result;
}

/* Older headers call these two, with parameters of other layouts. */
EXPORT int32_t PIXBeginCapture1(uint32_t flags)
{
    return PIXBeginCapture2(flags, NULL);
}

EXPORT int32_t PIXBeginCapture(uint32_t flags)
{
    return PIXBeginCapture2(flags, NULL);
}

EXPORT int32_t PIXEndCapture(int32_t discard)
{
    return call_unix(UNIX_END_CAPTURE, &discard);
}

EXPORT uint32_t PIXGetCaptureState(void)
{
    uint32_t state = 0;
    call_unix(UNIX_CAPTURE_STATE, &state);
    return state;
}

/* ---- For programs that do without pix3.h ---- */

static uint32_t size_of(const char *name)
{
    uint32_t size_bytes = 1;
    while (*name++)
        size_bytes++;
    return size_bytes;
}

/* The room is zeros, or is not read. The size that the first word gives only marks version 2. */
static void write_event(PixType type, uint64_t color, const char *name)
{
    PixThreadInfo *info = PIXGetThreadInfo();
    if (!info->limit)
        return;
    volatile uint64_t *word = info->destination;
    *word++ = 1 | type << PIX_TYPE_SHIFT | (PIX_HAS_COLOR | PIX_IS_NARROW) << PIX_METADATA_SHIFT;
    if (type != PIX_END) {
        *word++ = color;
        size_t size_bytes = 0;
        for (; name && name[size_bytes] && size_bytes < (PIX_OVERRUN_WORDS - 4) * 8; size_bytes++)
            ((volatile char *)word)[size_bytes] = name[size_bytes];
        word += size_bytes / 8 + 1;
    }
    *word = PIX_END_MARKER;
    info->destination = (uint64_t *)word;
}

static void mark_context(void *context, int methods, PixType type, uint64_t color, const char *name)
{
    write_event(type, color, name);
    void *const *table = *(void *const **)context + methods;
    name = name ? name : "";
    if (type == PIX_END)
        ((EndMethod *)table[2])(context);
    else
        ((MarkMethod *)table[type == PIX_BEGIN])(context, D3D12_NARROW_STRING, name, size_of(name));
}

EXPORT void PIXBeginEventOnThread(uint32_t color, const char *name)
{
    write_event(PIX_BEGIN, color, name);
}

EXPORT void PIXSetMarkerOnThread(uint32_t color, const char *name)
{
    write_event(PIX_MARKER, color, name);
}

EXPORT void PIXEndEventOnThread(void)
{
    write_event(PIX_END, 0, NULL);
}

#define CALLS_ON(interface, methods)                                                               \
    EXPORT void PIXBeginEventOn##interface(void *context, uint64_t color, const char *name)        \
    {                                                                                              \
        mark_context(context, methods, PIX_BEGIN, color, name);                                    \
    }                                                                                              \
    EXPORT void PIXSetMarkerOn##interface(void *context, uint64_t color, const char *name)         \
    {                                                                                              \
        mark_context(context, methods, PIX_MARKER, color, name);                                   \
    }                                                                                              \
    EXPORT void PIXEndEventOn##interface(void *context)                                            \
    {                                                                                              \
        mark_context(context, methods, PIX_END, 0, NULL);                                          \
    }

CALLS_ON(CommandList, COMMAND_LIST_METHODS)
CALLS_ON(CommandQueue, COMMAND_QUEUE_METHODS)
CALLS_ON(VideoDecodeCommandList, VIDEO_LIST_METHODS)
CALLS_ON(VideoEncodeCommandList, VIDEO_LIST_METHODS)
CALLS_ON(VideoProcessCommandList, VIDEO_LIST_METHODS)

/* A Windows program that reports to WinPixEventRuntime.dll as pix3.h's inline code does, in version
 * 2 or in the legacy form. Its arguments are the form and a scene. */
#include <stdint.h>
#include <stdio.h>
#include <windows.h>

#include <d3d12.h>

typedef struct {
    void *block;
    uint64_t *limit, *at;
} Info;

#define IMPORT __declspec(dllimport)
IMPORT Info *PIXGetThreadInfo(void);
IMPORT uint64_t PIXEventsReplaceBlock(Info *, char);
IMPORT void PIXReportCounter(const wchar_t *, float);
IMPORT HRESULT PIXBeginCapture2(DWORD, const void *);
IMPORT HRESULT PIXEndCapture(BOOL);
IMPORT DWORD PIXGetCaptureState(void);
IMPORT void PIXBeginEventOnCommandList(void *, uint64_t, const char *);
IMPORT void PIXSetMarkerOnCommandList(void *, uint64_t, const char *);
IMPORT void PIXEndEventOnCommandList(void *);
IMPORT void PIXBeginEventOnCommandQueue(void *, uint64_t, const char *);
IMPORT void PIXEndEventOnCommandQueue(void *);

enum {
    END,
    BEGIN,
    MARKER
};

static int is_legacy;
static Info *kept_info; /* by a program that asks only once */

static uint64_t *put_text(uint64_t *at, const uint64_t *limit, const void *text, int wide, int bare)
{
    if (!bare)
        *at++ = text ? (is_legacy ? 16ULL : 8ULL) << 55 | (uint64_t)!wide << 54 : 0;
    if (!text)
        return at;
    size_t size = wide ? 2 * (wcslen(text) + 1) : strlen(text) + 1;
    size_t words = is_legacy ? (size + 15) / 16 * 2 : (size + 7) / 8;
    words = min(words, (size_t)(limit - at));
    memset(at, '#', 8 * words); /* the fast copy takes along what follows a string */
    memcpy(at, text, min(size, 8 * words));
    return at + words;
}

/* `shape` has a letter for the format and for each argument: s, w, i or f. With a "c" before them,
 * the event is on a context. A colour below 8 is an index. */
static void report(int type, uint64_t color, const char *shape, ...)
{
    Info *info = kept_info ? kept_info : PIXGetThreadInfo();
    LARGE_INTEGER time;
    QueryPerformanceCounter(&time);
    if (!info->limit ||
        (info->at >= info->limit && !(time.QuadPart = PIXEventsReplaceBlock(info, 0))))
        return;
    uint64_t *at = info->at + 1, *limit = info->limit + 62;
    int on_context = *shape == 'c';
    shape += on_context;
    uint64_t metadata = on_context | (*shape == 's') << 1 | (color < 8 ? color << 4 : 0xf0);
    if (type != END && (is_legacy || color >= 8))
        *at++ = color;
    if (on_context)
        *at++ = 0xc0ffee;
    va_list values;
    va_start(values, shape);
    for (const char *letter = shape; *letter && at < limit; letter++) {
        if (*letter == 's' || *letter == 'w')
            at = put_text(at, limit, va_arg(values, void *), *letter == 'w',
                          letter == shape && !is_legacy);
        else
            *at++ = va_arg(values, uint64_t); /* a double's bits too */
    }
    va_end(values);
    *at = 0xfff80;
    uint64_t legacy_type = type == END ? 0 : (type == BEGIN ? 1 : 7) + !shape[1];
    *info->at =
        (uint64_t)time.QuadPart << 20 | (is_legacy ? (legacy_type | on_context << 4) << 10
                                                   : metadata << 12 | type << 7 | (at - info->at));
    info->at = at;
}

static void STDMETHODCALLTYPE list_begin(ID3D12GraphicsCommandList *list, UINT kind,
                                         const void *data, UINT size)
{
    printf("list begin %u %s %u\n", kind, (const char *)data, size);
}

static void STDMETHODCALLTYPE list_mark(ID3D12GraphicsCommandList *list, UINT kind,
                                        const void *data, UINT size)
{
    printf("list marker %s\n", (const char *)data);
}

static void STDMETHODCALLTYPE list_end(ID3D12GraphicsCommandList *list)
{
    puts("list end");
}

static void STDMETHODCALLTYPE queue_begin(ID3D12CommandQueue *queue, UINT kind, const void *data,
                                          UINT size)
{
    printf("queue begin %s\n", (const char *)data);
}

static void STDMETHODCALLTYPE queue_end(ID3D12CommandQueue *queue)
{
    puts("queue end");
}

static DWORD WINAPI work(void *count)
{
    for (int64_t i = 0; i < (intptr_t)count; i++) {
        report(BEGIN, 1, "si", "Job %d", i);
        if (i % 7 == 0)
            PIXReportCounter(L"Jobs", i);
        report(END, 0, "");
    }
    return 0;
}

static void tour(void)
{
    static char long_name[1000];
    report(BEGIN, 0xff102030, "si", "Frame %d", 7LL);
    report(BEGIN, 3, "wwsi", L"Größe 😀 %s %hs %ld", L"wide", "narrow", 0xfffffffbLL);
    report(MARKER, 2, "sfiisi", "%.2f %llx %.*s %u%%", 2.5, 0x123456789aLL, 3LL, "abcdef", 99LL);
    report(MARKER, 2, "ss", "null %s", NULL);
    report(MARKER, 2, "s", "100%d");
    report(MARKER, 2, "s", memset(long_name, 'x', sizeof long_name - 1));
    report(END, 0, "");
    report(BEGIN, 0xff405060, "css", "%s", "On a context");
    Sleep(50);
    report(END, 0, "c");
    PIXReportCounter(L"Héros", 1.5f);

    ID3D12GraphicsCommandList list = {&(ID3D12GraphicsCommandListVtbl){
        .BeginEvent = list_begin, .SetMarker = list_mark, .EndEvent = list_end}};
    ID3D12CommandQueue queue = {
        &(ID3D12CommandQueueVtbl){.BeginEvent = queue_begin, .EndEvent = queue_end}};
    PIXBeginEventOnCommandQueue(&queue, 4, "Queue");
    PIXBeginEventOnCommandList(&list, 5, "Shadows!");
    PIXSetMarkerOnCommandList(&list, 2, "Draw");
    PIXEndEventOnCommandList(&list);
    PIXEndEventOnCommandQueue(&queue);

    HANDLE workers[] = {CreateThread(0, 0, work, (void *)3000, 0, 0),
                        CreateThread(0, 0, work, (void *)3000, 0, 0)};
    WaitForMultipleObjects(2, workers, TRUE, INFINITE);
    kept_info = PIXGetThreadInfo();
    report(END, 0, "");
    report(MARKER, 2, "s", "Last words");
    printf("state %lu\n", PIXGetCaptureState());
    fflush(stdout);
    TerminateProcess(GetCurrentProcess(), 0);
}

static void capture(void)
{
    struct {
        const wchar_t *file;
        DWORD memory_mb, storage, gpu, stacks, samples, rest[8];
    } parameters = {L"öwn.tks", .stacks = 1, .samples = 1};
    report(MARKER, 1, "s", "Before");
    printf("begin %lx\n", PIXBeginCapture2(1, &parameters));
    work((void *)10);
    printf("end %lx\n", PIXEndCapture(FALSE));
    report(MARKER, 1, "s", "After");
}

/* Fills the memory while the test has the recorder stopped. */
static void flood(void)
{
    report(BEGIN, 1, "s", "Outer");
    puts("ready");
    fflush(stdout);
    getchar();
    for (int i = 0; i < 100000; i++) {
        report(BEGIN, 1, "s", "Flood");
        report(END, 0, "");
    }
    puts("flooded");
    fflush(stdout);
    getchar();
    report(END, 0, "");
    report(MARKER, 1, "s", "Done");
}

int main(int count, char **arguments)
{
    is_legacy = strcmp(arguments[1], "legacy") == 0;
    (arguments[2][0] == 't' ? tour : arguments[2][0] == 'c' ? capture : flood)();
    return 0;
}

/* Uses every call of pix3.h. It compiles as C99 and as C++11, with the API on or off, and prints
 * the name that printf gives to each marker, then how many arguments were evaluated. */
#include <pix3.h>
#include <stdio.h>
#include <string.h>

#define BOTH(...) (PIXSetMarker(PIX_COLOR_INDEX(3), __VA_ARGS__), printf(__VA_ARGS__), puts(""))
#define EXPECT(name, ...) (PIXSetMarker(PIX_COLOR_DEFAULT, __VA_ARGS__), puts(name))

enum Fruit {
    APPLE = 7
};

struct Fields {
    unsigned small : 3;
    int negative : 5;
};

static int evaluated;

static int count(void)
{
    return ++evaluated;
}

static void numbers(void)
{
    struct Fields fields = {5, -3};
    short little = -12;
    unsigned char byte = 200;
    BOTH("%d %u %x %c", -5, 4000000000U, 255U, 'q');
    BOTH("%lld %llu %zu", -9000000000LL, 18000000000000000000ULL, sizeof(int));
    BOTH("%hd %hhu %d %d %d", little, byte, APPLE, fields.small, fields.negative);
    BOTH("%.2f %e %g %.1Lf", 1.5F, 12345.678, 0.0001, 2.25L);
    BOTH("%*d|%-*d|%.*f|100%%", 5, 1, 4, 2, 3, 3.14159);
    BOTH("%d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %s", 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12,
         13, 14, 15, "sixteen");
    EXPECT("18446744073709551615 -1 8", "%I64u %I32d %Iu", UINT64_MAX, -1, sizeof(double));
    EXPECT("100% literal %d", "100% literal %d");
}

static void strings(void)
{
    char buffer[16];
    const char *nothing = NULL;
    int untouched = 42;
    memcpy(buffer, "on stack", 9);
    BOTH("%s|%8s|%-8s|%.2s|%.*s", buffer, "r", "l", "cut", 3, "shorter");
    EXPECT("00000000CAFEF00D 0000000000000000", "%p %p", (void *)0xcafef00d, (void *)0);
    EXPECT("(null)", "%s", nothing);
    EXPECT("wide \xc3\xa9\xf0\x9f\x98\x80 7", L"wide \u00e9\U0001F600 %d", 7);
    EXPECT("a b c d", "%S %hs %ls %s", L"a", "b", L"c", L"d");
    EXPECT("a b \xc3\xa9", L"%S %s %.1s", "a", L"b", L"\u00e9\u00e9");
    EXPECT("before after", "before %nafter", &untouched);
    evaluated += untouched - 42;
}

#ifdef __cplusplus
enum class Level : unsigned char {
    High = 9
};

template <typename... Arguments> static void forward(const char *format, Arguments... arguments)
{
    ::PIXSetMarker(0, format, arguments...);
}

static void overloads()
{
    VkCommandBuffer_T *commands = nullptr;
    VkQueue_T *queue = nullptr;
    PIXScopedEvent(commands, 0, "scoped on commands %d", 1);
    PIXScopedRetailEvent(queue, 0, L"scoped on queue");
    PIXBeginEvent(queue, 0, "on queue");
    PIXEndEvent(queue);
    PIXBeginRetailEvent(commands, 0, "retail on commands");
    PIXEndRetailEvent(commands);
    PIXSetMarker(commands, 0, "%d %d %p", Level::High, true, nullptr);
    puts("9 1 0000000000000000");
    PIXSetRetailMarker(queue, 0, u"utf-16 %s", U"and 32");
    puts("utf-16 and 32");
    forward("%s %d", "forwarded", 2);
    puts("forwarded 2");
}
#endif

int main(void)
{
    PIXCaptureParameters parameters;
    PIXScopedEvent(PIX_COLOR(1, 2, 3), "outer %d", count());
    PIXBeginEvent(PIX_COLOR_INDEX(count()), "inner");
    {
        PIXScopedEvent(0, L"scoped");
        numbers();
        strings();
    }
    PIXEndEvent();
    PIXBeginRetailEvent(0, "retail");
    PIXEndRetailEvent();
#ifdef __cplusplus
    overloads();
#endif
    PIXReportCounter(L"load", (float)count() / 2);
    PIXRecordMemoryAllocationEvent(1, &parameters, sizeof parameters, (UINT64)count());
    PIXRecordMemoryFreeEvent(1, &parameters, sizeof parameters, 0);
    PIXNotifyWakeFromFenceSignal(&parameters);

    memset(&parameters, 0, sizeof parameters);
    parameters.GpuCaptureParameters.FileName = L"frame";
    (void)PIXBeginCapture2(PIX_CAPTURE_GPU, &parameters);
    (void)PIXGetCaptureState();
    printf("evaluated %d\n", evaluated);
    return SUCCEEDED(PIXEndCapture(FALSE)) ? 0 : 1;
}

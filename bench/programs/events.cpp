/* Times a begin and an end, for bench/events.py. With -DTRACY_ENABLE it times Tracy's macros
 * instead, with Tracy's headers or with Tickscope's.
 *
 *   events pairs                 prints the least time of each kind of pair, in ns, as JSON
 *   events multitude COUNT       reports that many fibers, and as many spans
 *   events sustain RATE SECONDS  reports events at that rate, and prints how many and how fast */
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <x86intrin.h>

#ifdef TRACY_ENABLE
#include <tracy/Tracy.hpp>
#define LITERAL_EVENT() ZoneScopedN("Update")
#define FORMATTED_EVENT(...)                                                                       \
    ZoneScoped;                                                                                    \
    ZoneNameF(__VA_ARGS__)
#define BUFFER_EVENT(name) ZoneTransientN(zone, name, true)
#else
#include <pix3.h>
#define LITERAL_EVENT() PIXScopedEvent(PIX_COLOR(0, 128, 255), "Update")
#define FORMATTED_EVENT(...) PIXScopedEvent(PIX_COLOR(0, 128, 255), __VA_ARGS__)
#define BUFFER_EVENT(name) PIXScopedEvent(PIX_COLOR(0, 128, 255), name)
#endif

#ifndef TICKSCOPE_H
#include <arpa/inet.h>
#include <common/TracyProtocol.hpp>
#include <unistd.h>

/* Stands in for Tracy's server, without which the client's queue only grows. */
static void discard_what_tracy_sends()
{
    sockaddr_in address = {AF_INET, htons(8086), {htonl(INADDR_LOOPBACK)}, {}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    while (connect(fd, reinterpret_cast<sockaddr *>(&address), sizeof address) != 0)
        usleep(10000);
    uint32_t version = tracy::ProtocolVersion;
    send(fd, tracy::HandshakeShibboleth, tracy::HandshakeShibbolethSize, 0);
    send(fd, &version, sizeof version, 0);
    static char bytes[1 << 20];
    while (recv(fd, bytes, sizeof bytes, 0) > 0)
        continue;
}

static void prepare()
{
    std::thread(discard_what_tracy_sends).detach();
    while (!TracyIsConnected)
        usleep(10000);
}
#else
static void prepare()
{
}
#endif

/* A round fills many blocks, so that its time includes moving from one to the next. */
static const int ROUND_PAIRS = 20000;
static const int ROUNDS = 150;

static char buffer[] = "meshes/rock.bin";

static double now_ns()
{
    using namespace std::chrono;
    return duration<double, std::nano>(steady_clock::now().time_since_epoch()).count();
}

static void floor_pair(int number)
{
    static volatile uint64_t log[2048];
    log[2 * number & 2047] = __rdtsc();
    log[(2 * number + 1) & 2047] = __rdtsc();
}

/* The empty asm stands for the work inside an event, which the compiler cannot see through. */
static void literal_pair(int)
{
    LITERAL_EVENT();
    asm volatile("" ::: "memory");
}

static void integer_pair(int number)
{
    FORMATTED_EVENT("Job %d", number);
    asm volatile("" ::: "memory");
}

static void string_pair(int)
{
    FORMATTED_EVENT("Load %s", buffer);
    asm volatile("" ::: "memory");
}

static void buffer_pair(int)
{
    BUFFER_EVENT(buffer);
    asm volatile("" ::: "memory");
}

#ifndef TRACY_ENABLE
static void fiber_pair(int number)
{
    tickscope_fiber_enter(number % 16, "Job fiber");
    tickscope_fiber_leave();
}

static void span_pair(int number)
{
    tickscope_span_begin(number, 0, "Download");
    tickscope_span_end(number);
}

static void flow_pair(int number)
{
    tickscope_flow_out(number);
    tickscope_flow_in(number);
}

static void report_multitude(int count)
{
    for (int number = 0; number < count; number++) {
        tickscope_fiber_enter(number, "Job fiber");
        literal_pair(number);
        tickscope_fiber_leave();
        span_pair(number);
        if (number % 1000 == 0)
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}
#endif

template <void pair(int)> __attribute__((noinline, flatten)) static double time_round()
{
    double start_ns = now_ns();
    for (int number = 0; number < ROUND_PAIRS; number++)
        pair(number);
    return (now_ns() - start_ns) / ROUND_PAIRS;
}

static void time_pairs()
{
    struct {
        const char *name;
        double (*time)();
        double least_ns;
    } kinds[] = {
        {"floor", time_round<floor_pair>, 1e9},     {"literal", time_round<literal_pair>, 1e9},
        {"integer", time_round<integer_pair>, 1e9}, {"string", time_round<string_pair>, 1e9},
#ifndef TRACY_ENABLE
        {"fiber", time_round<fiber_pair>, 1e9},     {"span", time_round<span_pair>, 1e9},
        {"flow", time_round<flow_pair>, 1e9},
#endif
        {"buffer", time_round<buffer_pair>, 1e9}};
    for (int round = 0; round < ROUNDS; round++) {
        for (auto &kind : kinds) {
            kind.least_ns = std::min(kind.least_ns, kind.time());
            /* Dropping is cheaper than recording, so the recorder must not fall behind. */
            std::this_thread::sleep_for(std::chrono::milliseconds(8));
        }
    }
    const char *separator = "{";
    for (const auto &kind : kinds) {
        std::printf("%s\"%s\": %.2f", separator, kind.name, kind.least_ns);
        separator = ", ";
    }
    std::puts("}");
}

static void sustain(double rate_hz, double seconds)
{
    const int batch = 1000;
    long count = 0;
    double start_ns = now_ns();
    for (; count < rate_hz * seconds; count += batch) {
        double early_ns = start_ns + count * 1e9 / rate_hz - now_ns();
        if (early_ns > 1e6)
            std::this_thread::sleep_for(std::chrono::duration<double, std::nano>(early_ns));
        FORMATTED_EVENT("Batch %ld", count / batch);
        for (int number = 1; number < batch; number++)
            literal_pair(number);
    }
    std::printf("{\"count\": %ld, \"rate_hz\": %.0f}\n", count,
                count * 1e9 / (now_ns() - start_ns));
}

int main(int argc, char **argv)
{
    prepare();
    if (argc == 4 && std::strcmp(argv[1], "sustain") == 0)
        sustain(std::atof(argv[2]), std::atof(argv[3]));
#ifndef TRACY_ENABLE
    else if (argc == 3 && std::strcmp(argv[1], "multitude") == 0)
        report_multitude(std::atoi(argv[2]));
#endif
    else
        time_pairs();
    std::fflush(stdout);
    std::_Exit(0); /* Tracy's client would wait for its server to ask for names */
}

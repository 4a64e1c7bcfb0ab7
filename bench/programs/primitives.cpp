/* Programs that wait with other primitives than scalable.c. It prints its mean pass in ns.
 *
 *     primitives SHAPE PASSES [frames] [events] [unlocked] [FUNCTION=PERCENT_SAVED]...
 *
 * `frames` reports each pass as an event, and `events` each piece of work. */
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <tickscope.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <deque>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>
#include <vector>

#include "burn.h"

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::milliseconds;
using Guard = std::unique_lock<std::mutex>;

static std::map<std::string, double> g_options;
static int g_pass_count;
static std::mutex g_table;
static std::shared_mutex g_scene;

static double option(const char *name)
{
    auto found = g_options.find(name);
    return found == g_options.end() ? 0 : found->second;
}

#define WORK(name, event)                                                                          \
    __attribute__((noipa)) static void name(double milliseconds)                                   \
    {                                                                                              \
        if (option("events") != 0)                                                                 \
            tickscope_begin(0, event);                                                             \
        burn(milliseconds *(1 - option(#name) / 100));                                             \
        if (option("events") != 0)                                                                 \
            tickscope_end();                                                                       \
    }
WORK(physics, "Physics")
WORK(render, "Render")
WORK(decode, "Decode")
WORK(encode, "Encode")

template <typename Pass> static void loop(Pass pass)
{
    for (int i = 0; i < g_pass_count; i++) {
        if (option("frames") != 0)
            tickscope_begin(0, "Frame");
        pass(i);
        if (option("frames") != 0)
            tickscope_end();
    }
}

template <typename Pass> static std::jthread repeat(Pass pass)
{
    return std::jthread([pass] {
        for (int i = 0; i < g_pass_count; i++)
            pass();
    });
}

class Queue
{
    std::mutex mutex;
    std::condition_variable has_room, has_item;
    std::deque<int> items;
    size_t capacity;

  public:
    explicit Queue(size_t capacity = SIZE_MAX) : capacity(capacity)
    {
    }

    void push(int item = 0)
    {
        Guard guard(mutex);
        has_room.wait(guard, [&] { return items.size() < capacity; });
        items.push_back(item);
        has_item.notify_one();
    }

    int pop()
    {
        Guard guard(mutex);
        has_item.wait(guard, [&] { return !items.empty(); });
        int item = items.front();
        items.pop_front();
        has_room.notify_one();
        return item;
    }
};

static void transfer(ssize_t size_bytes)
{
    if (size_bytes <= 0)
        _exit(1);
}

static void barriers()
{
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, nullptr, 2);
    auto worker = repeat([&] {
        decode(4);
        pthread_barrier_wait(&barrier);
        encode(1.5);
        pthread_barrier_wait(&barrier);
    });
    loop([&](int) {
        physics(2.5);
        pthread_barrier_wait(&barrier);
        render(3);
        pthread_barrier_wait(&barrier);
    });
}

/* The main thread produces. */
static void fast_consumer()
{
    Queue queue(4);
    auto consumer = repeat([&] {
        queue.pop();
        encode(3);
    });
    loop([&](int) {
        physics(5);
        queue.push();
    });
}

/* The main thread consumes. */
static void fast_producer()
{
    Queue queue(3);
    auto producer = repeat([&] {
        decode(3);
        queue.push();
    });
    loop([&](int) {
        queue.pop();
        render(5);
    });
}

static void three_stages()
{
    Queue decoded(2), moved(2);
    auto first = repeat([&] {
        decode(1);
        decoded.push();
    });
    auto second = repeat([&] {
        decoded.pop();
        physics(5);
        moved.push();
    });
    loop([&](int) {
        moved.pop();
        render(2);
    });
}

/* The pipe holds all that is written, so the writer never blocks. */
static void slow_writer()
{
    int ends[2];
    char byte = 0;
    transfer(pipe(ends) + 1);
    if (fork() == 0) {
        for (int i = 0; i < g_pass_count; i++) {
            decode(5);
            transfer(write(ends[1], &byte, 1));
        }
        _exit(0);
    }
    loop([&](int) {
        transfer(read(ends[0], &byte, 1));
        encode(3);
    });
    wait(nullptr);
}

static void futures()
{
    loop([](int) {
        auto assets = std::async(std::launch::async, [] { decode(3); });
        physics(5);
        assets.get();
        render(2);
    });
}

static void openmp()
{
    loop([](int) {
        physics(2);
#pragma omp parallel for num_threads(2) schedule(static)
        for (int i = 0; i < 8; i++) {
            if (i < 4)
                render(0.6);
            else
                decode(1);
        }
    });
}

static void event_loop()
{
    int sockets[2], poller = epoll_create1(0), done = eventfd(0, 0);
    socketpair(AF_UNIX, SOCK_STREAM, 0, sockets);
    epoll_event interest = {EPOLLIN, {}};
    epoll_ctl(poller, EPOLL_CTL_ADD, sockets[1], &interest);
    auto server = repeat([&] {
        epoll_event event;
        char byte;
        while (epoll_wait(poller, &event, 1, -1) != 1) {
        }
        transfer(read(sockets[1], &byte, 1));
        decode(4);
        eventfd_write(done, 1);
    });
    loop([&](int) {
        eventfd_t count;
        transfer(write(sockets[0], "", 1));
        physics(2);
        eventfd_read(done, &count);
        render(2);
    });
}

static void readers_and_writer()
{
    auto writer = repeat([] {
        decode(2);
        std::unique_lock guard(g_scene, std::defer_lock);
        if (option("unlocked") == 0)
            guard.lock();
        encode(2);
    });
    loop([](int) {
        physics(1);
        std::shared_lock guard(g_scene, std::defer_lock);
        if (option("unlocked") == 0)
            guard.lock();
        render(4);
    });
}

static void short_holds()
{
    auto pass = [] {
        for (int i = 0; i < 10; i++) {
            physics(0.1);
            Guard guard(g_table, std::defer_lock);
            if (option("unlocked") == 0)
                guard.lock();
            encode(0.25);
        }
    };
    auto other = repeat(pass);
    loop([&](int) { pass(); });
}

/* Each thread takes the next job as it comes free. Every fourth job is a long one. */
static void job_pool()
{
    constexpr int THREAD_COUNT = 6, JOB_COUNT = 16;
    Queue jobs, done;
    std::atomic<int> left;
    std::vector<std::jthread> threads;
    for (int i = 0; i < THREAD_COUNT; i++)
        threads.emplace_back([&] {
            for (int job; (job = jobs.pop()) >= 0;) {
                if (job % 4 == 0)
                    decode(1.5);
                else
                    encode(0.4);
                if (--left == 0)
                    done.push();
            }
        });
    loop([&](int) {
        left = JOB_COUNT;
        for (int job = 0; job < JOB_COUNT; job++)
            jobs.push(job);
        done.pop();
        render(2);
    });
    for (int i = 0; i < THREAD_COUNT; i++)
        jobs.push(-1);
}

/* One long job goes to one thread, and the other takes most of the short ones. */
static void uneven_pool()
{
    Queue start, done;
    std::atomic<int> next;
    auto take_jobs = [&] {
        for (int job; (job = next++) < 13;)
            job == 0 ? decode(5) : encode(0.5);
    };
    auto worker = repeat([&] {
        start.pop();
        take_jobs();
        done.push();
    });
    loop([&](int) {
        next = 0;
        start.push();
        take_jobs();
        done.pop();
        render(1);
    });
}

static void absolute_limiter()
{
    auto deadline = Clock::now();
    loop([&](int pass) {
        physics(pass % 3 == 0 ? 9 : 4);
        render(1);
        deadline = std::max(deadline + 8ms, Clock::now());
        std::this_thread::sleep_until(deadline);
    });
}

/* It sleeps for the whole milliseconds that are left. */
static void relative_limiter()
{
    loop([](int pass) {
        auto start = Clock::now();
        physics(pass % 4 == 0 ? 9 : 4);
        render(1.5);
        std::this_thread::sleep_for(8ms - std::chrono::floor<Milliseconds>(Clock::now() - start));
    });
}

static void double_buffer()
{
    Queue filled, drawn;
    drawn.push();
    auto renderer = repeat([&] {
        filled.pop();
        render(6);
        drawn.push();
    });
    loop([&](int) {
        physics(4);
        drawn.pop();
        filled.push();
    });
}

/* The worker is done long before the frame ends. Only the first form waits for it. */
static void early_worker(bool is_joined)
{
    Queue start, done;
    auto worker = repeat([&] {
        start.pop();
        decode(3);
        done.push();
    });
    loop([&](int) {
        start.push();
        physics(6);
        if (is_joined)
            done.pop();
        render(1);
    });
}

static void await(std::atomic<int> &value, int old)
{
    auto end = Clock::now() + 300us;
    while (value == old && Clock::now() < end)
        for (int i = 0; i < 200 && value == old; i++)
            __builtin_ia32_pause();
    value.wait(old);
}

static void spin_then_block()
{
    std::atomic<int> started = 0, finished = 0;
    auto worker = repeat([&] {
        await(started, finished);
        decode(5);
        finished++;
        finished.notify_one();
    });
    loop([&](int pass) {
        started++;
        started.notify_one();
        physics(3);
        await(finished, pass);
        render(2);
    });
}

static void polled_join()
{
    Queue start;
    std::atomic<int> finished = 0;
    auto worker = repeat([&] {
        start.pop();
        decode(5);
        finished++;
    });
    loop([&](int pass) {
        start.push();
        physics(2);
        while (finished == pass)
            std::this_thread::sleep_for(100us);
        render(1);
    });
}

/* No loop: a serial part, two uneven threads, and a serial part. */
static void batch()
{
    physics(g_pass_count);
    {
        std::jthread first([] { decode(4.0 * g_pass_count); });
        std::jthread second([] { encode(2.5 * g_pass_count); });
    }
    render(g_pass_count);
}

static const std::map<std::string, std::function<void()>> shapes = {
    {"barriers", barriers},
    {"fast-consumer", fast_consumer},
    {"fast-producer", fast_producer},
    {"three-stages", three_stages},
    {"pipe", slow_writer},
    {"futures", futures},
    {"openmp", openmp},
    {"event-loop", event_loop},
    {"rwlock", readers_and_writer},
    {"short-holds", short_holds},
    {"job-pool", job_pool},
    {"uneven-pool", uneven_pool},
    {"absolute-limiter", absolute_limiter},
    {"relative-limiter", relative_limiter},
    {"double-buffer", double_buffer},
    {"early-worker", [] { early_worker(true); }},
    {"unjoined-worker", [] { early_worker(false); }},
    {"spin-then-block", spin_then_block},
    {"polled-join", polled_join},
    {"batch", batch}};

int main(int argc, char **argv)
{
    if (argc < 3 || !shapes.contains(argv[1]))
        return 2;
    g_pass_count = std::stoi(argv[2]);
    for (int i = 3; i < argc; i++) {
        std::string word = argv[i];
        size_t equals = word.find('=');
        g_options[word.substr(0, equals)] =
            equals == std::string::npos ? 1 : std::stod(word.substr(equals + 1));
    }
    auto start = Clock::now();
    shapes.at(argv[1])();
    printf("%lld\n", (long long)((Clock::now() - start) / 1ns / g_pass_count));
    return 0;
}

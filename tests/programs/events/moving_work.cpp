// Work that moves between threads, and ends out of order. The first argument names a case.
// Each Timed prints its name, and the clock just before and after both its begin and its end.
#include <pix3.h>

#include <coroutine>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <functional>
#include <map>
#include <semaphore>
#include <string>
#include <thread>
#include <ucontext.h>
#include <unistd.h>
#include <vector>

static long now()
{
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

struct Outside {
    const char *name;
    int number;
    long times[4] = {now()};
    ~Outside()
    {
        printf("%s %d,%ld,%ld,%ld,%ld\n", name, number, times[0], times[1], times[2], now());
    }
};

struct Inside {
    long *times;
    Inside(Outside &outside) : times(outside.times)
    {
        times[1] = now();
    }
    ~Inside()
    {
        times[2] = now();
    }
};

#define TIMED(name, number)                                                                        \
    Outside outside{name, number};                                                                 \
    PIXScopedEvent(0, name " %d", number);                                                         \
    Inside inside(outside)

struct Task {
    struct promise_type {
        Task get_return_object()
        {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        std::suspend_never initial_suspend()
        {
            return {};
        }
        std::suspend_never final_suspend() noexcept
        {
            return {};
        }
        void return_void()
        {
        }
        void unhandled_exception()
        {
        }
    };
    std::coroutine_handle<> handle;
};

static Task request(int number)
{
    TIMED("Request", number);
    co_await std::suspend_always{};
}

// More are suspended at once than events can nest. They end in every order, and on other threads.
static void coroutines()
{
    std::vector<Task> tasks;
    int started = 0;
    for (int frame = 0; frame < 20; frame++) {
        TIMED("Frame", frame);
        for (int left = frame == 10 ? 5000 : 5; left > 0; left--)
            tasks.push_back(request(started++));
        {
            TIMED("Update", frame);
            for (int left = frame == 12 ? 4000 : 3; left > 0; left--) {
                std::swap(tasks[rand() % tasks.size()], tasks.back());
                tasks.back().handle.resume();
                tasks.pop_back();
            }
        }
        std::thread([&] { tasks.push_back(request(started++)); }).join();
    }
    std::thread([&] {
        for (Task task : tasks)
            task.handle.resume();
    }).join();
}

struct Fiber {
    ucontext_t context, *home;
    std::function<void()> body;
    std::vector<char> stack = std::vector<char>(64 << 10);

    explicit Fiber(std::function<void()> work) : body(work)
    {
        getcontext(&context);
        context.uc_stack = {stack.data(), 0, stack.size()};
        makecontext(&context, (void (*)())run, 1, this);
    }
    static void run(Fiber *fiber)
    {
        fiber->body();
        fiber->yield();
    }
    void resume()
    {
        ucontext_t here;
        home = &here;
        swapcontext(&here, &context);
    }
    void yield()
    {
        swapcontext(&context, home);
    }
};

// Runs `first(round)` on one thread and then `second(round)` on another, `count` times.
static void relay(int count, std::function<void(int)> first, std::function<void(int)> second)
{
    std::binary_semaphore first_turn(1), second_turn(0);
    auto work = [count](const char *name, auto &own, auto &other, auto step) {
        tickscope_name_thread(name);
        PIXBeginEvent(0, "Worker loop");
        for (int round = 0; round < count; round++) {
            own.acquire();
            step(round);
            other.release();
        }
        PIXEndEvent();
    };
    std::jthread a([&] { work("First", first_turn, second_turn, first); });
    std::jthread b([&] { work("Second", second_turn, first_turn, second); });
}

// No call tells of these fibers. Each thread starts three, and they end oldest first on the other.
static void unannounced(bool is_bare)
{
    std::deque<Fiber> fibers;
    relay(
        20,
        [&](int round) {
            for (int number = 3 * round; number < 3 * round + 3; number++) {
                fibers.emplace_back([&, number] {
                    Fiber &self = fibers.back();
                    if (!is_bare) {
                        TIMED("Job", number);
                        self.yield();
                        return;
                    }
                    Outside outside{"Job", number};
                    PIXBeginEvent(0, "Job %d", number);
                    outside.times[1] = now();
                    self.yield();
                    outside.times[2] = now();
                    PIXEndEvent();
                });
                fibers.back().resume();
            }
            TIMED("Mix", round);
        },
        [&](int round) {
            TIMED("Drain", round);
            for (; !fibers.empty(); fibers.pop_front())
                fibers.front().resume();
        });
}

extern "C" __attribute__((noinline)) void burn_in_fiber()
{
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 100;) {
        for (int left = 10000; left > 0; left--)
            __asm__ volatile("");
    }
}

static void announced()
{
    Fiber *fiber = nullptr;
    auto run = [&](int round) {
        tickscope_fiber_enter(100 + round, ("Loader " + std::to_string(round)).c_str());
        fiber->resume();
        tickscope_fiber_leave();
    };
    relay(
        3,
        [&](int round) {
            fiber = new Fiber([&, round] {
                TIMED("Load", round);
                PIXBeginEvent(0, "Decode");
                burn_in_fiber();
                fiber->yield();
                usleep(3000);
                PIXEndEvent();
            });
            run(round);
            TIMED("Mix", round);
            usleep(5000);
        },
        run);
}

static void spans_and_flows()
{
    static Outside *open[2];
    relay(
        200,
        [](int round) {
            PIXScopedEvent(0, "Submit %d", round);
            Outside *span = open[round % 2] = new Outside{"Download", round};
            tickscope_span_begin(round, 0xFF102030, ("Download " + std::to_string(round)).c_str());
            span->times[1] = now();
            tickscope_flow_out(uint64_t(round) << 32);
        },
        [](int round) {
            PIXScopedEvent(0, "Run %d", round);
            tickscope_flow_in(uint64_t(round) << 32);
            for (int span = round; round % 2 && span >= round - 1; span--) {
                open[span % 2]->times[2] = now();
                tickscope_span_end(span);
                delete open[span % 2];
            }
        });
}

static void amendments()
{
    uint64_t outer = tickscope_scope_begin(&tickscope_this_module, 0, 7, "Unnamed", 0, nullptr);
    {
        PIXScopedEvent(0, "Load %s", "map");
        tickscope_argument_integer("bytes", -5000000000);
        tickscope_argument_real("ratio", 0.25);
        tickscope_argument_text("path", "<b>100%s</b> \"caf\xc3\xa9\"");
        tickscope_argument_text("digits", "007");
        tickscope_scope_color(TICKSCOPE_INNERMOST, 0xFF00FF00);
        tickscope_scope_name(outer, "Renamed, but not this far", 7);
        tickscope_scope_text(outer, "part", "abcdef", 3);
    }
    tickscope_scope_end(&outer);
    tickscope_marker(0, "Plain");
    tickscope_log(TICKSCOPE_LOG_TRACE, "Starting 1");
    tickscope_log(TICKSCOPE_LOG_ERROR, "No %s here");
}

static void misuse()
{
    TIMED("Bystander", 0);
    tickscope_span_begin(41, 0, "Twice");
    tickscope_span_end(41);
    tickscope_span_end(41);
    tickscope_span_end(42);
    tickscope_span_begin(43, 0, "Endless");
    tickscope_flow_out(51);
    tickscope_flow_in(51);
    tickscope_flow_in(51);
    tickscope_flow_in(52);
    tickscope_flow_out(53);
    tickscope_fiber_leave();
    PIXEndEvent();
    usleep(1000);
}

static void multitude(int count)
{
    for (int number = 0; number < count; number++) {
        tickscope_fiber_enter(number, nullptr);
        tickscope_begin(0, "Step");
        tickscope_end();
        tickscope_fiber_leave();
        tickscope_span_begin(number, 0, "Span");
        if (number >= 3)
            tickscope_span_end(number - 3);
    }
}

static bool main_thread_sleeps()
{
    std::string status;
    std::getline(std::ifstream("/proc/self/stat"), status);
    return status.find(") S ") != std::string::npos;
}

// While the frame waits, its job stands in the queue for 30 ms behind another, and then runs for 10
// ms.
static void queued_job()
{
    std::counting_semaphore<> queued(0), done(0);
    std::jthread worker([&] {
        tickscope_name_thread("Worker");
        queued.acquire();
        {
            PIXScopedEvent(0, "Bake");
            while (!main_thread_sleeps())
                usleep(1000);
            usleep(30000);
        }
        tickscope_fiber_enter(1, "Job fiber");
        {
            PIXScopedEvent(0, "Physics");
            tickscope_flow_in(1);
            burn_in_fiber();
            done.release();
        }
        tickscope_fiber_leave();
    });
    PIXScopedEvent(0, "Frame %d", 0);
    tickscope_flow_out(1);
    queued.release();
    done.acquire();
}

int main(int count, char **arguments)
{
    std::map<std::string, std::function<void()>> cases = {
        {"coroutines", coroutines},
        {"scoped_fibers", [] { unannounced(false); }},
        {"bare_fibers", [] { unannounced(true); }},
        {"announced", announced},
        {"spans_and_flows", spans_and_flows},
        {"amendments", amendments},
        {"misuse", misuse},
        {"multitude", [&] { multitude(atoi(arguments[count - 1])); }},
        {"queued_job", queued_job}};
    cases.at(arguments[1])();
}

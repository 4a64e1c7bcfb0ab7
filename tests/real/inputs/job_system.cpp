// A job system on Boost.Context: jobs yield inside their events, and go on on any worker.
// With the argument "announce" it makes the fiber and flow calls. For each event it prints the
// name, and the clock just before and after both the begin and the end.
#include <pix3.h>

#include <boost/context/fiber.hpp>
#include <chrono>
#include <cstdio>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

namespace context = boost::context;

static const int JOB_COUNT = 3000;
static const int JOBS_AT_ONCE = 48;
static const int WORKER_COUNT = 4;

static long now()
{
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

static void work()
{
    for (long start = now(); now() - start < 10000;)
        continue;
}

static context::fiber run_job(int number, context::fiber worker, bool announces)
{
    long job[4] = {now()}, step[4];
    {
        PIXScopedEvent(0, "Job %d", number);
        job[1] = now();
        if (announces)
            tickscope_flow_in(number);
        worker = std::move(worker).resume();
        step[0] = now();
        PIXBeginEvent(0, "Step %d", number);
        step[1] = now();
        for (int left = 1 + number % 3; left > 0; left--) {
            work();
            worker = std::move(worker).resume();
        }
        step[2] = now();
        PIXEndEvent();
        job[2] = step[3] = now();
    }
    job[3] = now();
    std::printf("Job %d,%ld,%ld,%ld,%ld\nStep %d,%ld,%ld,%ld,%ld\n", number, job[0], job[1], job[2],
                job[3], number, step[0], step[1], step[2], step[3]);
    return worker;
}

struct Job {
    int number;
    context::fiber fiber;
};

int main(int argument_count, char **)
{
    bool announces = argument_count > 1;
    std::mutex mutex;
    std::deque<Job> queue;
    int next_number = 0;
    auto submit = [&] {
        int number = next_number++;
        if (announces)
            tickscope_flow_out(number);
        queue.push_back({number, context::fiber([=](context::fiber &&worker) {
                             return run_job(number, std::move(worker), announces);
                         })});
    };
    while (next_number < JOBS_AT_ONCE)
        submit();

    std::vector<std::thread> workers;
    for (int left = WORKER_COUNT; left > 0; left--) {
        workers.emplace_back([&] {
            PIXScopedEvent(0, "Worker");
            for (std::unique_lock lock(mutex); !queue.empty();) {
                Job job = std::move(queue.front());
                queue.pop_front();
                lock.unlock();
                if (announces)
                    tickscope_fiber_enter(job.number, "Job");
                job.fiber = std::move(job.fiber).resume();
                if (announces)
                    tickscope_fiber_leave();
                lock.lock();
                if (job.fiber)
                    queue.push_back(std::move(job));
                else if (next_number < JOB_COUNT)
                    submit();
            }
        });
    }
    for (std::thread &worker : workers)
        worker.join();
}

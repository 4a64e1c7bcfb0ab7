/* Uses each of Tracy's macros for C++, or one that it is made of. */
#include <atomic>
#include <cstdio>
#include <fstream>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>
#include <unistd.h>

#include <tracy/Tracy.hpp>

namespace
{

struct Queue {
    TracyLockable(std::mutex, mutex);
    TracySharedLockableN(std::shared_timed_mutex, table, "the table");
} queue;

void physics()
{
    ZoneScoped;
    ZoneText("three bodies", 5);
    ZoneValue(3);
    {
        ZoneScopedNC("100% inner", tracy::Color::Red);
        ZoneTextF("%d contacts", 7);
    }
    ZoneNamedN(skipped, "inactive", false);
    ZoneValueV(skipped, 4);
    printf("%d %d %d\n", ZoneIsActive, ZoneIsActiveV(skipped), TracyIsConnected);
}

void named_late()
{
    ZoneScopedNS("early", 8);
    ZoneNameF("late %s", "name");
    ZoneColor(0x00FF00);
    std::string script = "script";
    ZoneTransientN(transient, script.c_str(), true);
}

bool is_asleep(pid_t tid)
{
    std::string status;
    std::getline(std::ifstream("/proc/self/task/" + std::to_string(tid) + "/stat"), status);
    return status.find(") S ") != std::string::npos;
}

template <typename Guard, typename Mutex> void contend(Mutex &mutex)
{
    std::unique_lock<Mutex> held(mutex);
    LockMark(mutex);
    std::atomic<pid_t> waiter_tid{0};
    std::thread waiter([&] {
        tracy::SetThreadName("Waiter");
        waiter_tid = gettid();
        Guard guard(mutex);
    });
    while (!is_asleep(waiter_tid))
        usleep(1000);
    held.unlock();
    waiter.join();
}

void run_on_fiber()
{
    __attribute__((unused)) static const char *const fiber = "Loader";
    TracyFiberEnter(fiber);
    {
        ZoneScopedN("on a fiber");
    }
    TracyFiberLeave;
}

} // namespace

int main()
{
    __attribute__((unused)) static char blocks[3];
    __attribute__((unused)) static const char *const audio = "Audio";
    TracyNoop;
    TracySetProgramName("tour");
    TracyPlotConfig("Enemies", tracy::PlotFormatType::Number, true, false, 0);
    TracyParameterSetup(0, "speed", false, 1);
    FrameImage(blocks, 4, 4, 0, false);
    for (int64_t frame = 0; frame < 4; frame++) {
        TracyPlot("Enemies", frame);
        FrameMark;
    }
    physics();
    named_late();
    FrameMarkStart(audio);
    FrameMarkEnd(audio);
    run_on_fiber();
    TracyMessage("loaded level", 6);
    TracyMessageLC("<b>%s", 0x0000FF);
    TracyAlloc(blocks, 100);
    TracySecureAllocN(blocks + 1, 20, audio);
    TracyFree(blocks);
    contend<std::lock_guard<LockableBase(std::mutex)>>(queue.mutex);
    contend<std::shared_lock<SharedLockableBase(std::shared_timed_mutex)>>(queue.table);
}

// Stands in for the programs that the manual's commands name. It runs 100 frames, of which one in
// 71 is slow; with --benchmark, for over 2 s; with --stay, until soon after a capture has begun.
#include <cstring>
#include <mutex>
#include <pix3.h>
#include <thread>
#include <unistd.h>

#define OUT_OF_LINE __attribute__((noipa))

#ifdef LIBRARY
extern "C" OUT_OF_LINE void physics_step()
{
    usleep(200);
}
#else
extern "C" void physics_step();

struct World {
    void update();
};

OUT_OF_LINE void World::update()
{
    physics_step();
    asm("");
}

std::mutex g_world;

// Another thread waits for the lock meanwhile.
extern "C" OUT_OF_LINE void load()
{
    g_world.lock();
    std::thread reader([] { std::lock_guard<std::mutex> hold(g_world); });
    usleep(25000);
    g_world.unlock();
    reader.join();
}

extern "C" OUT_OF_LINE void update(int frame)
{
    World().update();
    if (frame % 71 == 0)
        load();
    asm("");
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    bool stays = std::strcmp(mode, "--stay") == 0;
    int left = std::strcmp(mode, "--benchmark") == 0 ? 1200 : 100;
    if (stays && write(1, "\n", 1) != 1)
        return 1;
    for (int frame = 1; left > 0; frame++) {
        usleep(1700);
        PIXScopedEvent(0, "Frame %d", frame);
        update(frame);
        left -= !stays || (argc > 2 && PIXGetCaptureState());
    }
}
#endif

// Runs ordinary frames, and between them one slow frame for each planted cause. It prints the
// number and the name of each such frame. Only the frames are marked.
#include <fcntl.h>
#include <pix3.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <functional>
#include <future>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "../spin.h"

#define FUNCTION extern "C" __attribute__((noipa)) void
#define BUSY_FUNCTION(name, duration_ms)                                                           \
    FUNCTION name()                                                                                \
    {                                                                                              \
        SPIN_FOR_MS(duration_ms);                                                                  \
    }
#define WHILE_UNDER_MS(duration_ms)                                                                \
    for (double end_ms = cpu_ms() + (duration_ms); cpu_ms() < end_ms;)

constexpr int HITCH_MS = 30;
constexpr int FRAMES_BETWEEN = 5;

static const char *planted = "";
static std::mutex world;
static std::atomic<bool> is_set;

static bool is(const char *name)
{
    return strcmp(planted, name) == 0;
}

static void require(bool holds)
{
    if (!holds)
        abort();
}

static std::thread start(const char *name, std::function<void()> run)
{
    return std::thread([=] {
        pthread_setname_np(pthread_self(), name);
        run();
    });
}

BUSY_FUNCTION(find_path, HITCH_MS)
BUSY_FUNCTION(bake_lighting, HITCH_MS)
BUSY_FUNCTION(rebuild_grid, HITCH_MS * 2 / 3.0)
BUSY_FUNCTION(lex, HITCH_MS / 2.0)
BUSY_FUNCTION(allocate_registers, HITCH_MS / 2.0)
BUSY_FUNCTION(emit, HITCH_MS / 2.0)
BUSY_FUNCTION(mark_objects, HITCH_MS / 2.0)
BUSY_FUNCTION(sweep_objects, HITCH_MS / 2.0)
BUSY_FUNCTION(inflate_asset, HITCH_MS)
BUSY_FUNCTION(skin_meshes, HITCH_MS)
BUSY_FUNCTION(decode_image, HITCH_MS)
BUSY_FUNCTION(resend_state, HITCH_MS)
BUSY_FUNCTION(integrate, is("grown") || is("grown and new") ? HITCH_MS : 0.5)
BUSY_FUNCTION(move_particles, is("grown whole") ? HITCH_MS : 0.4)
BUSY_FUNCTION(fade_particles, is("grown whole") ? HITCH_MS : 0.4)
BUSY_FUNCTION(hash_name, *planted ? HITCH_MS : 0.3)

FUNCTION compile_shader()
{
    lex();
    allocate_registers();
    emit();
}

FUNCTION bind_material()
{
    if (is("shader"))
        compile_shader();
}

FUNCTION render_scene()
{
    SPIN_FOR_MS(0.3);
    bind_material();
    if (is("two") || is("grown and new"))
        bake_lighting();
}

FUNCTION update_particles()
{
    move_particles();
    fade_particles();
}

FUNCTION collect_garbage()
{
    mark_objects();
    sweep_objects();
}

FUNCTION reindex_scene()
{
    hash_name();
}

FUNCTION walk_tree(int depth)
{
    if (depth == 0)
        SPIN_FOR_MS(HITCH_MS / 16.0);
    for (int side = 0; depth > 0 && side < 2; side++)
        walk_tree(depth - 1);
}

static inline __attribute__((always_inline)) void blend_poses()
{
    SPIN_FOR_MS(HITCH_MS);
}

FUNCTION format_report()
{
    char line[64];
    WHILE_UNDER_MS(HITCH_MS)
    for (int i = 0; i < 2000; i++)
        spin_sink = snprintf(line, sizeof line, "%d %f", i, i * 0.1);
}

FUNCTION sort_sprites()
{
    std::vector<unsigned> depths(20000);
    WHILE_UNDER_MS(HITCH_MS)
    {
        for (unsigned &depth : depths)
            depth = spin_sink = spin_sink * 1664525 + 1013904223;
        std::sort(depths.begin(), depths.end());
    }
}

FUNCTION grow_pool()
{
    constexpr size_t BYTES = 4 << 20;
    WHILE_UNDER_MS(HITCH_MS)
    {
        auto *pool = static_cast<volatile char *>(
            mmap(nullptr, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        madvise(const_cast<char *>(pool), BYTES, MADV_NOHUGEPAGE);
        for (size_t at = 0; at < BYTES; at += 4096)
            pool[at] = 1;
    }
}

FUNCTION seed_world()
{
    static char seed[1 << 16];
    WHILE_UNDER_MS(HITCH_MS)
    require(getrandom(seed, sizeof seed, 0) > 0);
}

FUNCTION wait_for_gamepad()
{
    std::this_thread::sleep_for(std::chrono::milliseconds(HITCH_MS));
}

FUNCTION await_download()
{
    for (int i = 0; i < HITCH_MS; i++)
        usleep(1000);
}

FUNCTION await_upload()
{
    WHILE_UNDER_MS(HITCH_MS / 3.0)
    for (int i = 0; i < 20; i++)
        sched_yield();
}

FUNCTION await_reply()
{
    poll(nullptr, 0, HITCH_MS);
}

FUNCTION flush_log()
{
    usleep(is("grown wait") ? HITCH_MS * 1000 : 100);
}

FUNCTION look_up_asset()
{
    std::lock_guard<std::mutex> guard(world);
}

FUNCTION retry_save()
{
    usleep(HITCH_MS * 1000);
}

// The holder starts its work only when the main thread is about to wait.
static void wait_for_holder(void (*work)())
{
    std::promise<void> is_held;
    is_set = false;
    std::thread holder = start("Holder", [&] {
        std::lock_guard<std::mutex> guard(world);
        is_held.set_value();
        while (!is_set)
            usleep(100);
        usleep(1000);
        work();
    });
    is_held.get_future().wait();
    is_set = true;
    look_up_asset();
    holder.join();
}

static void wait_for_worker(const char *name, void (*work)())
{
    std::promise<void> is_done;
    std::thread worker = start(name, [&] {
        work();
        is_done.set_value();
    });
    is_done.get_future().wait();
    worker.join();
}

FUNCTION read_socket()
{
    int ends[2];
    char byte = 0;
    require(pipe(ends) == 0);
    std::thread peer = start("Peer", [&] {
        resend_state();
        require(write(ends[1], "x", 1) == 1);
    });
    require(read(ends[0], &byte, 1) == 1);
    peer.join();
}

FUNCTION crowd_the_core()
{
    cpu_set_t all, one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    require(sched_getaffinity(0, sizeof all, &all) == 0);
    require(sched_setaffinity(0, sizeof one, &one) == 0);
    is_set = false;
    std::vector<std::thread> hogs;
    for (int i = 0; i < 4; i++)
        hogs.push_back(start("Hog", [] {
            while (!is_set)
                ;
        }));
    SPIN_FOR_MS(12);
    is_set = true;
    for (std::thread &hog : hogs)
        hog.detach();
    require(sched_setaffinity(0, sizeof all, &all) == 0);
}

FUNCTION think()
{
    if (is("new"))
        find_path();
    if (is("two") || is("recurs"))
        rebuild_grid();
    if (is("inlined"))
        blend_poses();
    if (is("new caller"))
        reindex_scene();
    if (!*planted)
        hash_name();
}

static const struct {
    const char *name;
    void (*plant)();
} causes[] = {
    {"new"},
    {"shader"},
    {"grown"},
    {"grown whole"},
    {"grown wait"},
    {"two"},
    {"recurs"},
    {"grown and new"},
    {"new caller"},
    {"inlined"},
    {"garbage", collect_garbage},
    {"recursion", [] { walk_tree(4); }},
    {"library", format_report},
    {"template", sort_sprites},
    {"faults", grow_pool},
    {"system call", seed_world},
    {"sleep", wait_for_gamepad},
    {"timeout", await_reply},
    {"polls", await_download},
    {"yields", await_upload},
    {"lock", [] { wait_for_holder(inflate_asset); }},
    {"sleep under lock", [] { wait_for_holder(retry_save); }},
    {"job", [] { wait_for_worker("Worker", skin_meshes); }},
    {"chain", [] { wait_for_worker("Loader", [] { wait_for_worker("Decoder", decode_image); }); }},
    {"pipe", read_socket},
    {"cores", crowd_the_core}};

FUNCTION run_frame(void (*plant)())
{
    static int number;
    PIXScopedEvent(0, "Frame %d", number);
    if (*planted)
        printf("%d %s\n", number, planted);
    number++;
    think();
    integrate();
    update_particles();
    render_scene();
    flush_log();
    if (plant)
        plant();
}

int main()
{
    for (const auto &cause : causes) {
        for (int i = 0; i <= 2 * FRAMES_BETWEEN; i++) {
            planted = i == FRAMES_BETWEEN ? cause.name : "";
            run_frame(*planted ? cause.plant : nullptr);
        }
    }
}

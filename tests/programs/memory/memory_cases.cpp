// Allocates in many ways, one for each mode. Each step has its own size.
#include <malloc.h>
#include <pix3.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <thread>
#include <vector>

#include "../other_stack.h"

#define APART __attribute__((noinline))

static void *volatile kept;
static volatile size_t too_much = SIZE_MAX / 2;
static const size_t page = 4096;

static void *keep(void *block)
{
    return kept = block;
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc,clang-analyzer-cplusplus.NewDeleteLeaks,bugprone-signal-handler)
APART static void family()
{
    free(keep(malloc(1001)));
    free(keep(calloc(2, 501)));
    free(keep(realloc(keep(malloc(1003)), 1004)));
    free(keep(reallocarray(nullptr, 5, 201)));
    free(keep(memalign(64, 1006)));
    void *aligned = nullptr;
    if (posix_memalign(&aligned, 64, 1007) == 0)
        free(keep(aligned));
    delete[] static_cast<char *>(keep(new char[1008]));
    operator delete(keep(operator new(1009, std::align_val_t(1))), std::align_val_t(1));
    errno = 0;
    keep(realloc(keep(malloc(1010)), too_much));
    int failure = errno;
    try {
        keep(operator new(too_much));
    } catch (const std::bad_alloc &) {
        keep(malloc(1011));
    }
    if (fork() == 0)
        _exit(!keep(malloc(1012)));
    wait(nullptr);
    printf("%d\n", failure);
}

APART static void pages()
{
    char *start = static_cast<char *>(
        mmap(nullptr, 101 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    munmap(start + 40 * page, 2 * page);
    munmap(mremap(start, 40 * page, 300 * page, MREMAP_MAYMOVE), 300 * page);
    keep(sbrk(77 * page));
    printf("%zu\n", reinterpret_cast<size_t>(start));
}

APART static void custom()
{
    static char pool[2];
    PIXRecordMemoryFreeEvent(7, pool, 1, 0);
    PIXRecordMemoryAllocationEvent(7, pool, 100, 11);
    PIXRecordMemoryAllocationEvent(8, pool, 200, 12);
    PIXRecordMemoryAllocationEvent(7, pool + 1, 300, 13);
    PIXRecordMemoryFreeEvent(7, pool, 100, 0);
    kept = nullptr;
}

APART static void recurse(int depth)
{
    depth ? recurse(depth - 1) : free(keep(malloc(2001)));
    kept = nullptr;
}

APART static void realigned(size_t size)
{
    alignas(128) volatile char wide[128] = {1};
    keep(alloca(size + wide[0]));
    free(keep(malloc(2002)));
}

APART static void shapes()
{
    recurse(2000);
    realigned(too_much % 100);
    signal(SIGUSR1, [](int) { free(keep(malloc(2003))); });
    raise(SIGUSR1);
    std::thread([] { free(keep(malloc(2004))); }).join();
    static ucontext_t fiber, back;
    static char stack[1 << 16];
    getcontext(&fiber);
    fiber.uc_stack = {stack, 0, sizeof stack};
    fiber.uc_link = &back;
    makecontext(
        &fiber, [] { free(keep(malloc(2005))); }, 0);
    swapcontext(&back, &fiber);
    kept = nullptr;
}

APART static void switches()
{
    call_on_other_stack([] { free(keep(malloc(2101))); });
    std::thread([] {
        call_on_other_stack([] { free(keep(malloc(2102))); });
        free(keep(malloc(2103)));
    }).join();
}

APART static void leak()
{
    for (int i = 0; i < 5; i++)
        keep(malloc(3000));
}

// Its peak is in "Load", and its churn in "Frame".
APART static void story()
{
    PIXBeginEvent(0, "Load");
    void *level = keep(malloc(5000000));
    leak();
    free(level);
    PIXEndEvent();
    for (int frame = 0; frame < 50; frame++) {
        PIXScopedEvent(0, "Frame %d", frame);
        free(keep(malloc(40)));
    }
}

// Blocks are handed from thread to thread, and fill the ring several times over.
static void threads()
{
    static std::atomic<void *> handed[64];
    std::vector<std::thread> all;
    all.reserve(4);
    for (int number = 0; number < 4; number++) {
        all.emplace_back([] {
            for (int i = 0; i < 150000; i++)
                free(handed[i % 64].exchange(malloc(57)));
        });
    }
    for (std::thread &thread : all)
        thread.join();
}

// Frees a block that it had before it was told to go on.
static void pause_with_block()
{
    void *old = keep(malloc(4001));
    puts("ready");
    fflush(stdout);
    getchar();
    free(old);
}
// NOLINTEND(clang-analyzer-unix.Malloc,clang-analyzer-cplusplus.NewDeleteLeaks,bugprone-signal-handler)

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)();
    } modes[] = {{"family", family},          {"pages", pages},      {"custom", custom},
                 {"shapes", shapes},          {"story", story},      {"threads", threads},
                 {"pause", pause_with_block}, {"switches", switches}};
    for (int argument = 1; argument < argc; argument++) {
        for (const auto &mode : modes) {
            if (strcmp(argv[argument], mode.name) == 0)
                mode.run();
        }
    }
    return 0;
}

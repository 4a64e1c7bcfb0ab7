/* traced_cases CASE [STEPS_FILE]: calls `traced`, which runs the case, and prints its result. */
#include <atomic>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <map>
#include <stdexcept>
#include <string>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <thread>
#include <ucontext.h>
#include <unordered_map>
#include <vector>
#include <zlib.h>

#include "../stepper.h"

#define APART __attribute__((noinline))

static volatile int scale = 1;

static uint32_t next_random()
{
    static thread_local uint32_t state = 1;
    return state = state * 1664525 + 1013904223;
}

static int compare(const void *a, const void *b)
{
    return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

static long sort()
{
    std::vector<int> numbers(100 * scale);
    for (int &number : numbers)
        number = (int)(next_random() >> 8);
    qsort(numbers.data(), numbers.size(), sizeof(int), compare);
    return numbers[numbers.size() / 2];
}

static long print()
{
    char text[200];
    snprintf(text, sizeof text, "%s %d %#x %.9g %10.3Lf", "tick", -17, 255, 2.0 / 3, 1.5L);
    return strtol(strchr(text, '-'), nullptr, 10) + (long)strlen(text) + (time(nullptr) > 0);
}

static long compress_text()
{
    std::vector<unsigned char> text(120 * scale), packed(text.size() + 100);
    for (unsigned char &letter : text)
        letter = 'a' + (next_random() >> 30);
    z_stream stream = {};
    deflateInit2(&stream, 6, Z_DEFLATED, scale > 1 ? 15 : 9, scale > 1 ? 8 : 1, 0);
    stream.next_in = text.data();
    stream.avail_in = text.size();
    stream.next_out = packed.data();
    stream.avail_out = packed.size();
    deflate(&stream, Z_FINISH);
    deflateEnd(&stream);
    return (long)crc32(0, packed.data(), stream.total_out);
}

static long containers()
{
    std::map<std::string, int> ordered;
    std::unordered_map<int, std::string> hashed;
    for (int i = 0; i < 12 * scale; i++) {
        hashed[i] = std::to_string(next_random()) + " and enough to leave the small buffer";
        ordered[hashed[i]] = i;
    }
    return ordered.begin()->second;
}

APART static void thrower()
{
    std::string cleaned_up(40, 'x');
    if (scale)
        throw std::runtime_error(cleaned_up);
}

static long catch_one()
{
    try {
        thrower();
    } catch (const std::exception &error) {
        return (long)strlen(error.what());
    }
    return 0;
}

/* It leaves at once, so that a tool which sees the whole program sees little else. */
static long medley()
{
    long sum = scale ? sort() + compress_text() + containers() : 0;
    for (int i = 0; i < 2 * scale; i++)
        sum += print() + catch_one();
    _exit(sum < 0);
}

static sigjmp_buf landing;

APART static void jump_back(int value)
{
    siglongjmp(landing, value);
}

static long long_jump()
{
    if (sigsetjmp(landing, 1))
        return 7;
    jump_back(1);
    return 0;
}

static volatile long handled;

static void count_signal(int)
{
    handled = handled + 1;
}

static long signals()
{
    signal(SIGUSR1, count_signal);
    signal(SIGUSR2, jump_back);
    raise(SIGUSR1);
    raise(SIGWINCH);
    if (!sigsetjmp(landing, 1))
        raise(SIGUSR2);
    return handled;
}

extern "C" char faulting_store[], faulting_trap[];
static char guarded[4096] __attribute__((aligned(4096)));

/* Checks what a garbage collector or an emulator would rely on. */
static void mend_fault(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    char *pc = (char *)registers[REG_RIP];
    if (number == SIGSEGV) {
        handled = handled + (pc == faulting_store && registers[REG_RDI] == 77);
        mprotect(guarded, sizeof guarded, PROT_READ | PROT_WRITE);
    } else {
        handled = handled + 10L * (pc == faulting_trap && info->si_addr == pc);
        registers[REG_RIP] += 2;
    }
}

static long faults()
{
    struct sigaction action = {};
    action.sa_sigaction = mend_fault;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &action, nullptr);
    sigaction(SIGILL, &action, nullptr);
    mprotect(guarded, sizeof guarded, PROT_NONE);
    __asm__ volatile("faulting_store: movb $100, %0; faulting_trap: ud2"
                     : "=m"(guarded[0])
                     : "D"(77L));
    return handled + guarded[0];
}

static long switches()
{
    long sum = 0;
    for (int i = 0; i < 50; i++) {
        // clang-format off
        switch (next_random() >> 29) {
        case 0: sum += 3; break;
        case 1: sum *= 5; break;
        case 2: sum ^= i; break;
        case 3: sum -= scale; break;
        case 4: sum >>= 1; break;
        case 5: sum += next_random(); break;
        default: sum %= 1009;
        }
        // clang-format on
    }
    long count = 5;
    __asm__("1: inc %0; loop 1b; jrcxz 2f; xor %0, %0; 2:" : "+r"(sum), "+c"(count));
    return sum;
}

static long generated_code()
{
    auto *code = (unsigned char *)mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    long sum = 0;
    for (unsigned char i = 1; i < 6; i++) {
        const unsigned char returns_i[] = {0xb8, i, 0, 0, 0, 0xc3};
        memcpy(code, returns_i, sizeof returns_i);
        sum = sum * 10 + ((int (*)())code)();
    }
    return sum;
}

static long children()
{
    std::atomic<long> sum(0);
    std::thread([&] { sum += sort(); }).join();
    int status = 0;
    if (fork() == 0)
        _exit((int)print());
    wait(&status);
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return sum + WEXITSTATUS(status) + system("exit 3");
}

static long load_and_unload()
{
    long sum = 0;
    for (const char *name : {"libresolv.so.2", "libutil.so.1", "libresolv.so.2"}) {
        void *library = dlopen(name, RTLD_NOW);
        auto get16 = (unsigned (*)(const char *))dlsym(library, "ns_get16");
        sum += get16 ? get16("ab") : 1;
        dlclose(library);
    }
    return sum;
}

/* Signals land all over code that copies strings and uses every kind of operand. */
static long signal_storm()
{
    static char from[1 << 16], to[1 << 16];
    struct sigaction action = {};
    action.sa_handler = count_signal;
    sigaction(SIGALRM, &action, nullptr);
    long wrong = 0, expected = 0;
    for (int round = 0; handled < 600; round++) {
        itimerval once = {{0, 0}, {0, 30 + round % 200}};
        long before = handled;
        setitimer(ITIMER_REAL, &once, nullptr);
        while (handled == before) {
            char text[40], *source = from, *target = to;
            size_t size = sizeof from / (round % 8 ? 256 : 1);
            from[size - 1] = (char)++expected;
            __asm__ volatile("rep movsb" : "+S"(source), "+D"(target), "+c"(size) : : "memory");
            snprintf(text, sizeof text, "%ld", expected);
            wrong += strtol(text, nullptr, 10) != expected || target[-1] != (char)expected;
        }
    }
    fprintf(stderr, "rounds %ld signals %ld\n", expected, handled);
    return wrong;
}

static long sleep_for_ever()
{
    epoll_event event;
    int poll = epoll_create1(0);
    event.events = EPOLLIN;
    epoll_ctl(poll, EPOLL_CTL_ADD, 0, &event);
    puts("waiting");
    fflush(stdout);
    return epoll_wait(poll, &event, 1, -1);
}

/* Runs until a byte comes, with no system call of its own. */
static long spin()
{
    static std::atomic<bool> is_over;
    std::thread reader([] { is_over = getchar() != 0; });
    puts("spinning");
    fflush(stdout);
    long wrong = 0;
    for (long i = 0; !is_over; i++)
        wrong += std::stol(std::to_string(i)) != i;
    reader.join();
    return wrong;
}

static ucontext_t outside, fiber;

static void yield_three_times()
{
    for (int i = 0; i < 3; i++) {
        handled = handled + 1;
        swapcontext(&fiber, &outside);
    }
}

static char *stack_in_main;

/* The signal's stack lies above the traced call, as the stack of a caller would. */
static long other_stacks()
{
    static char fiber_stack[1 << 16];
    getcontext(&fiber);
    fiber.uc_stack = {fiber_stack, 0, sizeof fiber_stack};
    fiber.uc_link = &outside;
    makecontext(&fiber, yield_three_times, 0);
    for (int i = 0; i < 4; i++)
        swapcontext(&outside, &fiber);
    stack_t stack = {stack_in_main, 0, 1 << 16};
    struct sigaction action = {};
    action.sa_handler = count_signal;
    action.sa_flags = SA_ONSTACK;
    sigaltstack(&stack, nullptr);
    sigaction(SIGUSR1, &action, nullptr);
    raise(SIGUSR1);
    return handled;
}

static long restartable()
{
    __asm__ volatile(".pushsection __rseq_cs, \"aw\"; .balign 32; .quad 0, 1f, 2f - 1f, 2f;"
                     ".popsection; nop; 1: nop; 2:");
    return 4;
}

static long far_return()
{
    __asm__ volatile("sub $128, %%rsp; mov %%cs, %%eax; push %%rax; lea 1f(%%rip), %%rax;"
                     "push %%rax; lretq; 1: add $128, %%rsp"
                     :
                     :
                     : "rax", "memory");
    return 5;
}

static long throw_out()
{
    thrower();
    return 0;
}

static long quit()
{
    exit(9);
}

static long crash()
{
    abort();
}

static long replace_program()
{
    return execl("/bin/echo", "echo", "replaced", nullptr);
}

#define CASE(name)                                                                                 \
    {                                                                                              \
#name, name                                                                                \
    }
static const std::map<std::string, long (*)()> cases = {
    CASE(sort),         CASE(print),          CASE(compress_text),  CASE(containers),
    CASE(catch_one),    CASE(long_jump),      CASE(signals),        CASE(faults),
    CASE(switches),     CASE(generated_code), CASE(children),       CASE(load_and_unload),
    CASE(signal_storm), CASE(sleep_for_ever), CASE(spin),           CASE(medley),
    CASE(far_return),   CASE(other_stacks),   CASE(restartable),    CASE(throw_out),
    CASE(quit),         CASE(crash),          CASE(replace_program)};

static long (*volatile chosen)();

extern "C" APART long traced()
{
    return chosen() + 1;
}

int main(int argc, char **argv)
{
    alignas(4096) char spare_stack[1 << 16]; /* the calls below are then aligned alike in any run */
    stack_in_main = spare_stack;
    chosen = cases.at(argv[1]);
    if (const char *text = getenv("SCALE"))
        scale = atoi(text);
    if (getenv("WAIT"))
        getchar();
    try {
        bool is_fork = argc > 2 && fork_and_step(chosen, argv[2]);
        long result = traced() - 1;
        if (is_fork)
            _exit(0);
        printf("%ld\n", result);
    } catch (const std::exception &) {
        puts("caught outside");
    }
    stack_in_main = nullptr;
}

/* A Windows program that needs no SDK, as C for MinGW and as C++ for clang and lld-link. Frame 20
 * computes for long, and frame 40 waits for the thread that saves. With LINGER set it goes on. */
#ifdef __cplusplus
#define IMPORT extern "C" __declspec(dllimport)
#define EXTERNAL extern "C"
#else
#define IMPORT __declspec(dllimport)
#define EXTERNAL
#endif
#define NAMED __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))
#define FOREVER 0xffffffff

IMPORT void InitializeCriticalSection(void *);
IMPORT void EnterCriticalSection(void *);
IMPORT void LeaveCriticalSection(void *);
IMPORT void *CreateEventA(void *, int, int, const char *);
IMPORT int SetEvent(void *);
IMPORT unsigned WaitForSingleObject(void *, unsigned);
IMPORT void *CreateThread(void *, __SIZE_TYPE__, unsigned (*)(void *), void *, unsigned, void *);
IMPORT void *GetModuleHandleA(const char *);
IMPORT void *GetProcAddress(void *, const char *);
IMPORT unsigned GetEnvironmentVariableA(const char *, char *, unsigned);
IMPORT void *GetStdHandle(int);
IMPORT int WriteFile(void *, const void *, unsigned, unsigned *, void *);
IMPORT void Sleep(unsigned);
IMPORT void ExitProcess(unsigned);

static volatile unsigned sink;
static void *world_lock[5];
static void *save_wanted, *save_begun;

INLINED unsigned scramble(unsigned value)
{
    sink = value;
    return value * 2654435761u + sink;
}

#ifdef __cplusplus
namespace physics
{
template <typename Number> struct Body {
    __attribute__((always_inline)) Number step(Number value)
    {
        sink = value / 7;
        return scramble(value) ^ sink;
    }
};
} // namespace physics
#define STEP physics::Body<unsigned>().step
#else
#define STEP scramble
#endif

INLINED unsigned mix(unsigned value)
{
    value = STEP(value);
    sink = value % 13;
    return scramble(value + 1);
}

EXTERNAL NAMED unsigned leaf(unsigned value)
{
    return mix(value);
}

/* Nearly all prologue and epilogue. */
EXTERNAL NAMED unsigned saves_registers(unsigned value)
{
    __asm__ volatile("nop" ::: "rbx", "rbp", "rsi", "rdi", "r12", "r13", "r14", "r15");
    return leaf(value) + 1;
}

#ifdef __clang__
/* As MSVC does it: rbp points into the frame, and a chained entry saves a register late. */
EXTERNAL unsigned has_parts(unsigned value);
__asm__(
    ".text; .def has_parts; .scl 2; .type 32; .endef; .globl has_parts; .p2align 4\n"
    "has_parts: .seh_proc has_parts\n"
    "push %rbp; .seh_pushreg %rbp; sub $0x60, %rsp; .seh_stackalloc 0x60\n"
    "lea 0x30(%rsp), %rbp; .seh_setframe %rbp, 0x30; .seh_endprologue\n"
    "sub $0x40, %rsp; jmp .Lpart; .seh_endproc\n"
    ".Lpart: mov %rbx, 0x10(%rbp); call saves_registers; mov 0x10(%rbp), %rbx\n"
    "lea 0x30(%rbp), %rsp; pop %rbp; ret; .Lend:\n"
    ".section .xdata; .Lchained: .byte 0x21, 4, 2, 0x35, 4, 0x34, 8, 0; .rva has_parts, .Lpart, .Lfirst\n"
    ".Lfirst: .byte 1, 10, 3, 0x35, 10, 3, 5, 0xb2, 1, 0x50, 0, 0\n"
    ".section .pdata; .rva .Lpart, .Lend, .Lchained; .text");
#else
NAMED unsigned has_parts(unsigned value)
{
    volatile char *scratch = __builtin_alloca(16 + sink % 64);
    *scratch = 0;
    return saves_registers(value) + *scratch;
}
#endif

EXTERNAL NAMED void compute(unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        sink = has_parts(i);
}

EXTERNAL NAMED void find_paths(void)
{
    compute(20000000);
    sink = 0;
}

EXTERNAL NAMED void write_save(void)
{
    compute(20000000);
    sink = 1;
}

static unsigned save(void *unused)
{
    typedef int Describe(void *, const void *);
    void *describe = GetProcAddress(GetModuleHandleA("kernel32"), "SetThreadDescription");
    ((Describe *)describe)((void *)-2, L"Saver");
    WaitForSingleObject(save_wanted, FOREVER);
    EnterCriticalSection(world_lock);
    SetEvent(save_begun);
    write_save();
    LeaveCriticalSection(world_lock);
    return unused != 0;
}

EXTERNAL NAMED void run_frame(int frame)
{
    if (frame == 20)
        find_paths();
    if (frame == 40) {
        SetEvent(save_wanted);
        WaitForSingleObject(save_begun, FOREVER);
    }
    EnterCriticalSection(world_lock);
    compute(100000);
    LeaveCriticalSection(world_lock);
    sink = 2;
}

int main(void)
{
    InitializeCriticalSection(world_lock);
    save_wanted = CreateEventA(0, 0, 0, 0);
    save_begun = CreateEventA(0, 0, 0, 0);
    CreateThread(0, 0, save, 0, 0, 0);
    unsigned lingers = GetEnvironmentVariableA("LINGER", 0, 0), written;
    for (int frame = 0; frame < 80 || lingers; frame++) {
        run_frame(lingers ? 0 : frame);
        Sleep(3);
        if (frame == 10)
            WriteFile(GetStdHandle(-11), "running\n", 8, &written, 0);
    }
    ExitProcess(0);
}

/* Generates code, and names it as a JIT compiler does. It prints its pid first, and then the CPU
 * time of each function. The argument is "map", "dump", "cut-dump", "precompiled" or
 * "silent". */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const char framed[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
/* sub $24,%rsp; call *%rsi; add $24,%rsp; ret */
static const char frameless[] = "\x48\x83\xec\x18\xff\xd6\x48\x83\xc4\x18\xc3";
/* A CIE, and an FDE that says what the above does to the stack, 16 bytes after its start. */
static const char eh_frame[] =
    "\x14\0\0\0\0\0\0\0\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0"
    "\x14\0\0\0\x1c\0\0\0\xd0\xff\xff\xff\x0b\0\0\0\0\x44\x0e\x20\x46\x0e\x08";

static char *page;
static FILE *file;

static uint64_t now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static __attribute__((noinline)) void callback(long count)
{
    for (volatile long i = 0; i < count; i++)
        continue;
}

static __attribute__((noinline)) void run(const char *name, const char *code, uint64_t for_ms)
{
    uint64_t start_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
    while (now_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns < for_ms * 1000000)
        ((void (*)(long, void (*)(long)))code)(200000, callback);
    dprintf(1, "%s %lu\n", name, for_ms);
}

static void put_record(uint32_t kind, const void *fields, size_t size, const void *rest,
                       size_t rest_size)
{
    uint64_t header[] = {kind | (16 + size + rest_size) << 32, now_ns(CLOCK_MONOTONIC)};
    fwrite(header, sizeof header, 1, file);
    fwrite(fields, size, 1, file);
    fwrite(rest, rest_size, 1, file);
}

static void put_load(const char *name, const char *code)
{
    uint64_t fields[] = {0, (uintptr_t)code, (uintptr_t)code, sizeof framed - 1, 0};
    put_record(0, fields, sizeof fields, name, strlen(name) + 1);
}

/* Leaves the last name in the buffer, and dies. */
static void write_map(void)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    file = fopen(path, "w");
    fprintf(file, "%lx %zx first\n", (long)page, sizeof framed);
    fflush(file);
    run("first", page, 100);
    fprintf(file, "%lx %zx second\n", (long)page, sizeof framed);
    fflush(file);
    run("second", page, 200);
    fprintf(file, "%lx %zx unflushed\n", (long)page, sizeof framed);
    run("unflushed", page, 200);
    raise(SIGKILL);
}

static void start_dump(void)
{
    char path[64];
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    file = fopen(path, "w+");
    setbuf(file, NULL);
    fwrite((uint32_t[10]){0x4a695444, 1, 40, 62}, 40, 1, file);
    (void)!mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0);
}

/* As .NET does, runs code from a file that is no ELF file. Its name comes after 8 MB of others. */
static void run_precompiled(void)
{
    FILE *assembly = fopen("title.dll", "w+");
    fwrite(page, 4096, 1, assembly);
    fflush(assembly);
    char *code = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(assembly), 0);
    start_dump();
    static char padding[4096];
    for (int i = 0; i < 2048; i++)
        put_record(99, padding, sizeof padding, "", 0);
    put_load("precompiled", code);
    run("precompiled", code, 600);
}

static void write_dump(int is_cut)
{
    start_dump();
    put_record(2, (uint64_t[]){(uintptr_t)page, 1, (uintptr_t)page, 42}, 32, "first.src", 10);
    put_load("first", page);
    run("first", page, 100);
    if (is_cut)
        fwrite((uint64_t[2]){0}, 16, 1, file);
    put_load("second", page);
    char *moved = memcpy(page + 64, framed, sizeof framed);
    put_record(1, (uint64_t[]){0, 0, (uintptr_t)page, (uintptr_t)moved, 11, 0}, 48, "", 0);
    run("second", moved, 200);
    memcpy(page, frameless, sizeof frameless);
    put_record(4, (uint64_t[]){sizeof eh_frame, 0, 0}, 24, eh_frame, sizeof eh_frame);
    put_load("frameless", page);
    run("frameless", page, 100);
}

int main(int count, char **arguments)
{
    page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, framed, sizeof framed);
    dprintf(1, "%d %lx\n", getpid(), (long)page);
    if (count < 2 || strcmp(arguments[1], "silent") == 0)
        run("silent", page, 50);
    else if (strcmp(arguments[1], "map") == 0)
        write_map();
    else if (strcmp(arguments[1], "precompiled") == 0)
        run_precompiled();
    else
        write_dump(strcmp(arguments[1], "cut-dump") == 0);
    return 0;
}

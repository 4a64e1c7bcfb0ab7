/* Has 100,000 functions of about 130 bytes, and eight sleeping threads. It prints the time at which
 * it starts, and when stdin ends, the longest that it was held up, in nanoseconds. With an
 * argument it only calls each function once. */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#ifndef COUNT
#define COUNT 100000
#endif
#define QUOTED(word) #word
#define TEXT(macro) QUOTED(macro)

extern long (*const functions[COUNT])(long, long);

__asm__(".macro function\n"
        ".p2align 4; .type function\\@, @function\n"
        "function\\@: .cfi_startproc\n"
        "push %rbx; .cfi_adjust_cfa_offset 8; mov %rdi, %rbx\n"
        ".rept 8; imul $1234567, %rbx; test %ebx, %ebx; js .+5; add %rsi, %rbx; .endr\n"
        "mov %rbx, %rax; pop %rbx; .cfi_adjust_cfa_offset -8; ret\n"
        ".cfi_endproc; .size function\\@, . - function\\@\n"
        ".pushsection .data.rel.ro; .quad function\\@; .popsection\n"
        ".endm\n"
        ".section .data.rel.ro; .p2align 3; functions:\n"
        ".text; .rept " TEXT(COUNT) "; function; .endr\n");

static long now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void *sleep_on(void *unused)
{
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        for (int i = 0; i < COUNT; i++)
            functions[i](i, *argv[1]);
        return 0;
    }
    printf("%ld\n", now_ns());
    fflush(stdout);
    for (int i = 0; i < 8; i++)
        pthread_create(&(pthread_t){0}, NULL, sleep_on, NULL);
    long longest_ns = 0;
    for (long then_ns = now_ns(); poll(&(struct pollfd){0, POLLIN, 0}, 1, 1) == 0;) {
        long gap_ns = now_ns() - then_ns;
        longest_ns = gap_ns > longest_ns ? gap_ns : longest_ns;
        then_ns += gap_ns;
    }
    printf("%ld\n", longest_ns);
}

/* The oracle for instruction traces: single-steps a call in a fork of this process, which has the
 * very same memory, and writes the address of each instruction to a file. */
#pragma once

#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static uint64_t steps[1 << 20];

/* Returns true in the fork, which is to call `work` and exit. Here it returns when that call has.
 * It neither allocates nor uses stdio, so that the same call then takes the same path here. */
static inline bool fork_and_step(long (*work)(void), const char *path)
{
    pid_t child = fork();
    if (child == 0) {
        syscall(SYS_ptrace, PTRACE_TRACEME, 0, 0, 0);
        __asm__ volatile("int3");
        return true;
    }
    size_t count = 0;
    uint64_t first_sp = 0;
    for (int status; waitpid(child, &status, 0) == child && WIFSTOPPED(status);) {
        struct user_regs_struct registers;
        ptrace(PTRACE_GETREGS, child, NULL, &registers);
        if (!first_sp && registers.rip == (uint64_t)work)
            first_sp = registers.rsp;
        if (first_sp && registers.rsp > first_sp)
            break;
        /* The instruction that a handler comes before has not run; `rep` stops at each element. */
        long signal_number = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
        if (signal_number && signal_number != SIGWINCH)
            count--;
        else if (first_sp && (!count || steps[count - 1] != registers.rip))
            steps[count++] = registers.rip;
        ptrace(PTRACE_SINGLESTEP, child, NULL, signal_number);
    }
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (write(fd, steps, count * sizeof *steps) < 0)
        _exit(1);
    close(fd);
    return false;
}

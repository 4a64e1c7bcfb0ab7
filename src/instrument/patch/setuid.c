#include "instrument/patch/setuid.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "arch/snippets.h"
#include "os/procfs.h"

#define EXEC_REST_US 500
#define OWN_PROGRAM "/proc/self/exe"

/* It replaces the first instructions of the program that is being abandoned. */
static const struct {
    uint8_t code[sizeof((uint8_t[])EXEC_CODE)];
    char own_program[sizeof OWN_PROGRAM];
} exec_again = {EXEC_CODE, OWN_PROGRAM};

bool setuid_forbids_tracing(const char *path)
{
    struct stat status;
    struct statvfs mount;
    if (geteuid() == 0 || stat(path, &status) != 0 || statvfs(path, &mount) != 0 ||
        mount.f_flag & ST_NOSUID || thread_status(getpid(), "NoNewPrivs") == 1)
        return false;
    return (status.st_mode & S_ISUID && status.st_uid != geteuid()) ||
           (status.st_mode & S_ISGID && status.st_mode & S_IXGRP && status.st_gid != getegid()) ||
           getxattr(path, "security.capability", NULL, 0) > 0;
}

/* The address of the name that exec was given, if that still leads to the program; or 0. */
static uint64_t find_exec_name(pid_t tid, int memory_fd, const char *program)
{
    size_t size_bytes = 0;
    g_autofree Elf64_auxv_t *entries = (void *)procfs_read(tid, "auxv", &size_bytes);
    for (size_t i = 0; i < size_bytes / sizeof *entries; i++) {
        char name[PATH_MAX] = "";
        uint64_t address = entries[i].a_un.a_val;
        if (entries[i].a_type != AT_EXECFN ||
            pread(memory_fd, name, sizeof name - 1, (off_t)address) <= 0)
            continue;
        g_autofree char *path =
            g_strdup_printf("/proc/%d/%s/%s", tid, name[0] == '/' ? "root" : "cwd", name);
        struct stat named;
        struct stat running;
        if (!g_str_has_prefix(name, "/dev/fd/") && stat(path, &named) == 0 &&
            stat(program, &running) == 0 && named.st_dev == running.st_dev &&
            named.st_ino == running.st_ino)
            return address;
    }
    return 0;
}

static bool prepare_exec(Tracee *tracee, int memory_fd, const char *program)
{
    ThreadRegisters *registers = &tracee->registers;
    uint64_t argument_count;
    if (pread(memory_fd, &argument_count, WORD_BYTES, (off_t)registers->sp) != WORD_BYTES ||
        !RUNS_64_BIT_CODE(&registers->kernel) ||
        pwrite(memory_fd, &exec_again, sizeof exec_again, (off_t)registers->pc) !=
            sizeof exec_again)
        return false;
    uint64_t name_address = find_exec_name(tracee->tid, memory_fd, program);
    registers->argument1 = name_address ? name_address : registers->pc + sizeof exec_again.code;
    registers->argument2 = registers->sp + WORD_BYTES;
    registers->argument3 = registers->argument2 + (argument_count + 1) * WORD_BYTES;
    tracee_store_registers(tracee);
    return true;
}

bool setuid_start_again(Tracee *tracee)
{
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", tracee->tid);
    if (!setuid_forbids_tracing(program))
        return false;
    g_autofree char *memory_path = g_strdup_printf("/proc/%d/mem", tracee->tid);
    int memory_fd = open(memory_path, O_RDWR | O_CLOEXEC);
    bool is_prepared = prepare_exec(tracee, memory_fd, program);
    if (is_prepared) {
        tracee_release(tracee);
        /* Memory that is gone reads as an empty file. */
        int64_t deadline_ns = clock_now_ns() + EXEC_PATIENCE_NS;
        while (pread(memory_fd, &(char){0}, 1, 0) != 0 && clock_now_ns() < deadline_ns)
            g_usleep(EXEC_REST_US);
    }
    close(memory_fd);
    return is_prepared;
}

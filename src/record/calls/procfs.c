/* Looks at the title in /proc, to decide what the probe may map and which system calls it may make.
 */
#include <dlfcn.h>
#include <linux/seccomp.h>
#include <sys/auxv.h>

#include "arch/registers.h"
#include "os/maps.h"
#include "record/calls/memory.h"

/* Of the regions whose paths start with `prefix`. */
static uint64_t mapped_bytes(pid_t pid, const char *prefix)
{
    uint64_t size_bytes = 0;
    g_autoptr(GArray) regions = maps_read(pid);
    FOR_EACH (const Region, region, regions) {
        if (g_str_has_prefix(region->path, prefix))
            size_bytes += region->range.end - region->range.start;
    }
    return size_bytes;
}

uint64_t hooks_memory_mapped_bytes(pid_t pid)
{
    return mapped_bytes(pid, "/memfd:" PROBE_FILE_NAME " (deleted)");
}

bool hooks_memory_has_grown(pid_t pid)
{
    return hooks_memory_mapped_bytes(pid) > PROBE_FIRST_BYTES + PAGE_BYTES;
}

/* prlimit would need the title's own user. */
static uint64_t address_space_limit_bytes(pid_t pid)
{
    static const char label[] = "Max address space";
    g_autofree char *text = procfs_read(pid, "limits", NULL);
    const char *line = strstr(text, label);
    uint64_t limit_bytes = line ? strtoull(line + strlen(label), NULL, 10) : 0;
    return limit_bytes ? limit_bytes : UINT64_MAX;
}

/* The title keeps at least as much free as the probe has in all. */
bool hooks_memory_fits(pid_t pid, uint64_t size_bytes)
{
    uint64_t limit_bytes = address_space_limit_bytes(pid);
    return limit_bytes == UINT64_MAX ||
           mapped_bytes(pid, "") + hooks_memory_mapped_bytes(pid) + 2 * size_bytes <= limit_bytes;
}

/* All 64-bit processes have the same vDSO. */
uint64_t hooks_clock_address(pid_t pid)
{
    void *vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    uint64_t own_address = vdso ? (uint64_t)dlsym(vdso, "__vdso_clock_gettime") : 0;
    g_autoptr(GArray) regions = maps_read(pid);
    const Region *theirs = maps_find(regions, "[vdso]");
    return own_address && theirs ? theirs->range.start + own_address - getauxval(AT_SYSINFO_EHDR)
                                 : 0;
}

int64_t hooks_sandbox_level(pid_t tid)
{
    int64_t mode = thread_status(tid, "Seccomp");
    if (mode == SECCOMP_MODE_FILTER)
        return 2 + thread_status(tid, "Seccomp_filters");
    return mode == SECCOMP_MODE_DISABLED ? 0 : INT64_MAX;
}

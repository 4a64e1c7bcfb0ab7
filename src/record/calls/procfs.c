/* Looks at the title in /proc, to decide what the probe may map and which system calls it may make.
 */
#include <dlfcn.h>
#include <linux/seccomp.h>
#include <sys/auxv.h>

#include "arch/x86_64/registers.h"
#include "instrument/patch/tracee.h"
#include "record/calls/memory.h"

#define PROBE_MAPPING_NAME "/memfd:" PROBE_FILE_NAME " (deleted)"

typedef struct Mapped {
    uint64_t all_bytes;
    uint64_t named_bytes;
    uint64_t named_address;
} Mapped;

static Mapped measure_mappings(pid_t pid, const char *name)
{
    Mapped mapped = {0};
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
    g_autofree char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;) {
        char *dash;
        uint64_t start = strtoull(line, &dash, 16);
        uint64_t size_bytes = strtoull(dash + 1, NULL, 16) - start;
        mapped.all_bytes += size_bytes;
        if (g_str_has_suffix(line, name)) {
            mapped.named_bytes += size_bytes;
            mapped.named_address = start;
        }
    }
    return mapped;
}

uint64_t hooks_memory_mapped_bytes(pid_t pid)
{
    return measure_mappings(pid, PROBE_MAPPING_NAME).named_bytes;
}

bool hooks_memory_has_grown(pid_t pid)
{
    return hooks_memory_mapped_bytes(pid) > PROBE_FIRST_BYTES + PAGE_BYTES;
}

/* prlimit would need the title's own user. */
static uint64_t address_space_limit_bytes(pid_t pid)
{
    static const char label[] = "Max address space";
    g_autofree char *path = g_strdup_printf("/proc/%d/limits", pid);
    g_autofree char *text = NULL;
    const char *line = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, label) : NULL;
    uint64_t limit_bytes = line ? strtoull(line + strlen(label), NULL, 10) : 0;
    return limit_bytes ? limit_bytes : UINT64_MAX;
}

/* The title keeps at least as much free as the probe has in all. */
bool hooks_memory_fits(pid_t pid, uint64_t size_bytes)
{
    uint64_t limit_bytes = address_space_limit_bytes(pid);
    if (limit_bytes == UINT64_MAX)
        return true;
    Mapped mapped = measure_mappings(pid, PROBE_MAPPING_NAME);
    return mapped.all_bytes + mapped.named_bytes + 2 * size_bytes <= limit_bytes;
}

/* All 64-bit processes have the same vDSO. */
uint64_t hooks_clock_address(pid_t pid)
{
    void *vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    uint64_t own_address = vdso ? (uint64_t)dlsym(vdso, "__vdso_clock_gettime") : 0;
    uint64_t start = measure_mappings(pid, " [vdso]").named_address;
    return own_address && start ? start + own_address - getauxval(AT_SYSINFO_EHDR) : 0;
}

int64_t hooks_sandbox_level(pid_t tid)
{
    int64_t mode = thread_status(tid, "Seccomp");
    if (mode == SECCOMP_MODE_FILTER)
        return 2 + thread_status(tid, "Seccomp_filters");
    return mode == SECCOMP_MODE_DISABLED ? 0 : INT64_MAX;
}

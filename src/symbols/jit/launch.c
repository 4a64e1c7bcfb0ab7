#include "symbols/jit/launch.h"

#include <fcntl.h>
#include <unistd.h>

#include "os/procfs.h"
#include "protocol/jit_switches.h"
#include "protocol/jitdump.h"
#include "symbols/jit/file.h"

/* Regular expressions for a runtime whose file has no mark. */
static const struct {
    const char *ours;
    const char *any;
} switches[JIT_RUNTIME_COUNT] = {
    [JIT_MONO] = {MONO_MAP_PREFIX MONO_MAP_FLAG, MONO_NAMES_CODE},
    [JIT_DOTNET] = {DOTNET_NAMES_CODE DOTNET_DUMP_PREFIX DOTNET_DUMP_VALUE, DOTNET_NAMES_CODE}};

static char *read_lines(pid_t pid, const char *name)
{
    size_t size_bytes = 0;
    char *text = procfs_read(pid, name, &size_bytes);
    for (size_t i = 0; i < size_bytes; i++)
        text[i] = text[i] ?: '\n';
    return text;
}

static unsigned count_matches(const char *pattern, const char *text)
{
    g_auto(GStrv) parts = g_regex_split_simple(pattern, text, G_REGEX_RAW, 0);
    return g_strv_length(parts) - 1;
}

static bool has_only_our_switch(const JitLaunch *launch, pid_t pid, JitRuntimeId id, bool had)
{
    g_autofree char *words = read_lines(pid, "cmdline");
    g_autofree char *variables = read_lines(pid, "environ");
    if (!*words || !*variables)
        return had || (pid == launch->pid && launch->runtimes_launched >> id & 1);
    g_autofree char *given = g_strconcat(words, variables, NULL);
    unsigned our_count = count_matches(switches[id].ours, variables);
    return our_count && our_count == count_matches(switches[id].any, given);
}

void jit_launch_claim(const JitLaunch *launch, pid_t pid, unsigned runtimes, unsigned *claimed)
{
    for (int id = 0; id < JIT_RUNTIME_COUNT; id++) {
        if (!((launch->runtimes_with_files & runtimes) >> id & 1))
            continue;
        bool is_ours =
            !switches[id].ours || has_only_our_switch(launch, pid, id, *claimed >> id & 1);
        *claimed = (*claimed & ~(1U << id)) | is_ours << id;
    }
}

void jit_launch_remove_files(const JitLaunch *launch, int folder_fd, pid_t pid, unsigned claimed)
{
    const char *folder = folder_fd < 0 ? "/tmp/" : "";
    for (int id = 0; id < JIT_RUNTIME_COUNT; id++) {
        if (!((launch->runtimes_with_files & claimed) >> id & 1))
            continue;
        g_autofree char *path = id == JIT_DOTNET || id == JIT_JAVA
                                    ? g_strdup_printf("%s" JITDUMP_NAME_FORMAT, folder, pid)
                                    : g_strdup_printf("%s" PERF_MAP_NAME_FORMAT, folder, pid);
        JitOwner owner = {.user = getuid(), .started_real_ns = launch->real_time_ns};
        struct stat status;
        if (fstatat(folder_fd, path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            jit_owner_wrote(&owner, &status) &&
            (switches[id].ours || (status.st_mode & ALLPERMS) == JIT_FILE_MODE))
            unlinkat(folder_fd, path, 0);
    }
}

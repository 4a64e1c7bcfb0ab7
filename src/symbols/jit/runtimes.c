#include "symbols/jit/runtimes.h"

#include <fnmatch.h>
#include <string.h>

#include "base/each.h"
#include "os/maps.h"

#define NEEDS_ROOM "must be able to write to /tmp, with no \"ulimit -f\""
#define NEEDS_LIBRARY                                                                              \
    "must keep LD_PRELOAD, be able to read Tickscope's lib folder and to write to /tmp"

const JitRuntime jit_runtimes[JIT_RUNTIME_COUNT] = {
    [JIT_MONO] = {"mono", "Mono", "mono mono-sgen mono-boehm", "mono mono-sgen mono-boehm",
                  "start it with MONO_ENV_OPTIONS=--jitmap and MONO_DEBUG=disable_omit_fp",
                  NEEDS_ROOM},
    [JIT_DOTNET] = {"dotnet", ".NET", "dotnet", "libcoreclr.so",
                    "start it with DOTNET_PerfMapEnabled=2 and DOTNET_PerfMapStubGranularity=6",
                    NEEDS_ROOM},
    [JIT_JAVA] = {"java", "The JVM", "java", "libjvm.so",
                  "run \"jcmd PID Compiler.perfmap\" and then \"tickscope symbols FILE\"; for "
                  "whole stacks, start it with -XX:+PreserveFramePointer",
                  NEEDS_LIBRARY ", and must not write an archive of classes"},
    [JIT_NODE] = {"node", "node", "node nodejs", "node nodejs",
                  "start it with --perf-basic-prof and --interpreted-frames-native-stack",
                  NEEDS_LIBRARY ", and must not use a snapshot"},
};

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool list_has(const char *list, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = list; length && (at = strstr(at, word)); at++) {
        if ((at == list || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    }
    return false;
}

unsigned jit_runtimes_of_program(const char *path)
{
    unsigned found = 0;
    for (int id = 0; id < JIT_RUNTIME_COUNT; id++)
        found |= list_has(jit_runtimes[id].programs, base_name(path)) << id;
    return found;
}

unsigned jit_runtimes_of_binary(const char *path)
{
    unsigned found = 0;
    for (int id = 0; id < JIT_RUNTIME_COUNT; id++)
        found |= list_has(jit_runtimes[id].binaries, base_name(path)) << id;
    return found;
}

unsigned jit_runtimes_of_process(pid_t pid)
{
    unsigned found = 0;
    g_autoptr(GArray) regions = maps_read(pid);
    FOR_EACH (const Region, region, regions)
        found |= region->is_code ? jit_runtimes_of_binary(region->path) : 0;
    return found;
}

bool path_is_jitdump(const char *path)
{
    const char *name = base_name(path);
    return name != path &&
           (!fnmatch("jit-[0-9]*.dump", name, 0) || !fnmatch("jit-[0-9]*.dump (deleted)", name, 0));
}

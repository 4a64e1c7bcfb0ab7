/* A library that is loaded late, and that looks at who calls it. */
#include <dlfcn.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static volatile long total;

KEPT long plugin_work(long value)
{
    return total += value;
}

KEPT __attribute__((constructor)) void plugin_start(void)
{
    total = 100;
}

/* The loader finds the meaning of $ORIGIN and of RTLD_NEXT from its return address. */
KEPT void *plugin_open(const char *path)
{
    return dlopen(path, RTLD_NOW);
}

KEPT int plugin_finds_itself(void)
{
    return plugin_open("$ORIGIN/hook_plugin") != NULL;
}

KEPT void *plugin_find_next(const char *name)
{
    return dlsym(RTLD_NEXT, name);
}

KEPT void *plugin_find_next_indirectly(const char *name)
{
    total++;
    return plugin_find_next(name);
}

KEPT const char *plugin_find_caller(void)
{
    Dl_info caller;
    return dladdr(__builtin_return_address(0), &caller) ? caller.dli_sname : "nobody";
}

/* Tail calls, by a pointer and by way of another module, to functions that look at their caller.
 * With -DLIBRARY it is that module. The program finds "libfound.so" by its own RUNPATH. */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#define KEPT __attribute__((noipa))

#ifdef LIBRARY

void *library_load(const char *name)
{
    return dlopen(name, RTLD_NOW);
}

void *library_caller(void)
{
    return __builtin_return_address(0);
}

#else

void *library_load(const char *name);
void *library_caller(void);

typedef void *Function(const void *, const void *, const void *);

KEPT void *by_pointer(const void *first, const void *second, const void *third, void *function)
{
    return ((Function *)function)(first, second, third);
}

KEPT void *load_by_library(const char *name)
{
    return library_load(name);
}

KEPT void *caller_by_library(void)
{
    return library_caller();
}

KEPT void *own_caller(void)
{
    return __builtin_return_address(0);
}

static void show_library(const char *way, void *handle)
{
    printf("%s: %s\n", way, handle ? "loaded" : dlerror());
    if (handle)
        dlclose(handle);
}

static void show_place(const char *way, void *address)
{
    Dl_info info = {0};
    dladdr(address, &info);
    printf("%s: %s in %s\n", way, info.dli_sname ? info.dli_sname : "nothing",
           info.dli_fname ? basename(info.dli_fname) : "nothing");
}

int main(void)
{
    const char *name = "libfound.so";
    show_library("dlopen", by_pointer(name, (void *)RTLD_NOW, NULL, dlopen));
    show_library("dlmopen", by_pointer((void *)LM_ID_BASE, name, (void *)RTLD_NOW, dlmopen));
    show_library("another module", load_by_library(name));
    show_place("dlsym", by_pointer(RTLD_NEXT, "own_caller", NULL, dlsym));
    show_place("dlsym", by_pointer(RTLD_NEXT, "library_load", NULL, dlsym));
    show_place("dlvsym", by_pointer(RTLD_NEXT, "library_load", "libtail.so", dlvsym));
    show_place("own function", by_pointer(NULL, NULL, NULL, own_caller));
    show_place("library's function", caller_by_library());
}

#endif

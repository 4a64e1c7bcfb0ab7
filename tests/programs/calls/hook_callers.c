/* Code that looks at its caller, or returns twice. The argument is the path of hook_plugin.c. */
#include <dlfcn.h>
#include <setjmp.h>
#include <stdio.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static jmp_buf place;
static volatile int round_count;

KEPT void leap(void)
{
    longjmp(place, 1);
}

KEPT int returns_twice(void)
{
    setjmp(place);
    if (++round_count < 4)
        leap();
    return round_count;
}

KEPT int resumes_context(void)
{
    ucontext_t context;
    getcontext(&context);
    if (++round_count < 8)
        setcontext(&context);
    return round_count;
}

KEPT void run_in_child(void)
{
    execl("/bin/sh", "sh", "-c", "exit 7", NULL);
    _exit(1);
}

KEPT int shares_stack_with_child(void)
{
    int status;
    pid_t child = vfork();
    if (child == 0)
        run_in_child(); // NOLINT(clang-analyzer-unix.Vfork): the very thing under test
    waitpid(child, &status, 0);
    return WEXITSTATUS(status);
}

KEPT void *open_here(const char *path)
{
    return dlopen(path, RTLD_NOW);
}

KEPT void *find_next_here(const char *name)
{
    return dlsym(RTLD_NEXT, name);
}

static const char *owner_of(void *address)
{
    Dl_info owner;
    return dladdr(address, &owner) ? owner.dli_fname : "nothing";
}

int main(int count, char **arguments)
{
    void *plugin = count > 1 ? open_here(arguments[1]) : NULL;
    int (*finds_itself)(void) = dlsym(plugin, "plugin_finds_itself");
    void *(*find_next)(const char *) = dlsym(plugin, "plugin_find_next_indirectly");
    const char *(*find_caller)(void) = dlsym(plugin, "plugin_find_caller");
    printf("origin of the program: %d\n", open_here("$ORIGIN/hook_plugin") != NULL);
    printf("origin of the library: %d\n", finds_itself());
    printf("next after the program: %s\n", owner_of(find_next_here("getpid")));
    printf("next after the library: %s\n", owner_of(find_next("getpid")));
    printf("caller: %s\n", find_caller());
    printf("setjmp: %d\n", returns_twice());
    printf("getcontext: %d\n", resumes_context());
    printf("vfork: %d\n", shares_stack_with_child());
    printf("setjmp again: %d\n", returns_twice());
}

/* Takes locks in code that is gone a moment later. The program loads each argument in turn, calls
 * its `work`, and unloads it. At the argument "exec", it takes a lock and starts itself again with
 * the rest. With WORKER defined as a name, this is such a plugin. */
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define HOLD_COUNT 10

#ifdef WORKER
__attribute__((noipa)) static int WORKER(pthread_mutex_t *mutex)
{
    return pthread_mutex_lock(mutex) || pthread_mutex_unlock(mutex);
}

int work(pthread_mutex_t *mutex)
{
    int failures = 0;
    for (int i = 0; i < HOLD_COUNT; i++)
        failures += WORKER(mutex);
    return failures;
}
#else
static pthread_mutex_t g_lent = PTHREAD_MUTEX_INITIALIZER, g_last = PTHREAD_MUTEX_INITIALIZER;

int main(int count, char **arguments)
{
    for (int i = 1; i < count; i++) {
        if (strcmp(arguments[i], "exec") == 0) {
            pthread_mutex_lock(&g_last);
            pthread_mutex_unlock(&g_last);
            arguments[i] = arguments[0];
            return execv(arguments[0], arguments + i);
        }
        void *plugin = dlopen(arguments[i], RTLD_NOW);
        if (((int (*)(pthread_mutex_t *))dlsym(plugin, "work"))(&g_lent) || dlclose(plugin))
            return 1;
    }
}
#endif

#include "target/opengl/contexts.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

typedef struct Context {
    struct Context *next;
    LookUp *vendor;
    uintptr_t handle;
    int reference_count; /* from the list, and from a thread */
    bool is_examined;
    bool is_suspended;
    Timer *timer; /* may be NULL */
} Context;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Context *contexts;
static _Thread_local Context *current;

static Context **find(LookUp *vendor, uintptr_t handle)
{
    Context **link = &contexts;
    while (*link && ((*link)->vendor != vendor || (*link)->handle != handle))
        link = &(*link)->next;
    return link;
}

static void release(Context *context)
{
    if (context && __atomic_sub_fetch(&context->reference_count, 1, __ATOMIC_ACQ_REL) == 0) {
        timer_free(context->timer);
        free(context);
    }
}

bool contexts_has_current(LookUp *vendor)
{
    return current && current->vendor == vendor;
}

bool contexts_is_current(LookUp *vendor, uintptr_t handle)
{
    return contexts_has_current(vendor) &&
           __atomic_load_n(&current->handle, __ATOMIC_RELAXED) == handle;
}

void contexts_make_current(LookUp *vendor, uintptr_t handle)
{
    if (contexts_is_current(vendor, handle))
        return;
    release(current);
    current = NULL;
    if (!handle)
        return;
    pthread_mutex_lock(&lock);
    Context **link = find(vendor, handle);
    if (!*link && (*link = malloc(sizeof **link)))
        **link = (Context){.vendor = vendor, .handle = handle, .reference_count = 1};
    current = *link;
    if (current)
        __atomic_add_fetch(&current->reference_count, 1, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&lock);
}

void contexts_forget(LookUp *vendor, uintptr_t handle)
{
    pthread_mutex_lock(&lock);
    Context **link = find(vendor, handle);
    Context *context = *link;
    if (context) {
        *link = context->next;
        /* The handle may name another context next. */
        __atomic_store_n(&context->handle, UINTPTR_MAX, __ATOMIC_RELAXED);
    }
    pthread_mutex_unlock(&lock);
    release(context);
}

Timer *contexts_timer(bool may_start)
{
    if (current && may_start && !current->is_examined) {
        int title_errno = errno;
        current->is_examined = true;
        current->timer = timer_new(current->vendor);
        contexts_suspend(current->is_suspended);
        errno = title_errno;
    }
    return current ? current->timer : NULL;
}

void contexts_suspend(bool is_suspended)
{
    if (!current)
        return;
    current->is_suspended = is_suspended;
    if (current->timer)
        timer_suspend(current->timer, is_suspended);
}

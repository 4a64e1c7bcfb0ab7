/* Stands between libglvnd and each vendor's driver. libglvnd gets every function of a driver from
 * one lookup function, so replacing that catches a call however the title found the function, and
 * leaves the title's own dlsym and GetProcAddress alone. */
#include <dlfcn.h>
#include <string.h>

#include "target/opengl/contexts.h"
#include "target/runtime/imports.h"

/* Every function below takes at most six integers or pointers, and returns one at most. */
typedef uintptr_t Word;
typedef Word Function(Word, Word, Word, Word, Word, Word);

/* `index` is the argument that has the context or the query. */
typedef Word Handler(LookUp *vendor, Function *real, const Word *arguments, int index);

// clang-format off
#define HOOKS(X, vendor) \
    X(vendor, glXCreateContext, create, 0) \
    X(vendor, glXCreateNewContext, create, 0) \
    X(vendor, glXCreateContextAttribsARB, create, 0) \
    X(vendor, glXCreateContextWithConfigSGIX, create, 0) \
    X(vendor, eglCreateContext, create, 0) \
    X(vendor, glXDestroyContext, destroy, 1) \
    X(vendor, eglDestroyContext, destroy, 1) \
    X(vendor, glXMakeCurrent, make_current, 2) \
    X(vendor, glXMakeContextCurrent, make_current, 3) \
    X(vendor, eglMakeCurrent, make_current, 3) \
    X(vendor, eglReleaseThread, release_thread, 0) \
    X(vendor, eglTerminate, terminate, 0) \
    X(vendor, glXSwapBuffers, swap, 0) \
    X(vendor, glXSwapBuffersMscOML, swap, 0) \
    X(vendor, eglSwapBuffers, swap, 0) \
    X(vendor, eglSwapBuffersWithDamageKHR, swap, 0) \
    X(vendor, eglSwapBuffersWithDamageEXT, swap, 0) \
    X(vendor, glPushDebugGroup, push_group, 0) \
    X(vendor, glPushDebugGroupKHR, push_group, 0) \
    X(vendor, glPopDebugGroup, pop_group, 0) \
    X(vendor, glPopDebugGroupKHR, pop_group, 0) \
    X(vendor, glFinish, finish, 0) \
    X(vendor, glNewList, begin_list, 0) \
    X(vendor, glEndList, end_list, 0) \
    X(vendor, glBeginQuery, use_query, 1) \
    X(vendor, glBeginQueryARB, use_query, 1) \
    X(vendor, glBeginQueryEXT, use_query, 1) \
    X(vendor, glBeginQueryIndexed, use_query, 2) \
    X(vendor, glQueryCounter, use_query, 0) \
    X(vendor, glQueryCounterEXT, use_query, 0) \
    X(vendor, glDeleteQueries, delete_queries, 0) \
    X(vendor, glDeleteQueriesARB, delete_queries, 0) \
    X(vendor, glDeleteQueriesEXT, delete_queries, 0) \
    X(vendor, glIsQuery, is_query, 0) \
    X(vendor, glIsQueryARB, is_query, 0) \
    X(vendor, glIsQueryEXT, is_query, 0)

/* GLX and EGL each have their own vendors, such as Mesa and NVIDIA. Any further one is not timed. */
#define VENDORS(X) X(0) X(1) X(2) X(3) X(4) X(5)
#define VENDOR_LIMIT 6

#define AS_NUMBER(vendor, name, handler, index) HOOK_##name,
#define AS_NAME(vendor, name, handler, index) #name,
enum { HOOKS(AS_NUMBER, ) HOOK_COUNT };
static const char *const hook_names[] = {HOOKS(AS_NAME, )};
// clang-format on

typedef struct Vendor {
    LookUp *look_up; /* its own; NULL in a free place */
    Function *functions[HOOK_COUNT];
} Vendor;

static Vendor vendors[VENDOR_LIMIT];

#define HANDLER(name)                                                                              \
    static Word name(__attribute__((unused)) LookUp *vendor, Function *real,                       \
                     const Word *arguments, __attribute__((unused)) int index)
#define CALL_REAL()                                                                                \
    real(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5])

static void collect(void)
{
    Timer *timer = contexts_timer(false);
    if (timer)
        timer_collect(timer);
}

/* Closing a display destroys its contexts without a call for each. */
HANDLER(create)
{
    Word context = CALL_REAL();
    contexts_forget(vendor, context);
    return context;
}

HANDLER(destroy)
{
    if (contexts_is_current(vendor, arguments[index]))
        collect();
    contexts_forget(vendor, arguments[index]);
    return CALL_REAL();
}

HANDLER(make_current)
{
    if (!contexts_is_current(vendor, arguments[index]))
        collect();
    Word result = CALL_REAL();
    if ((uint32_t)result)
        contexts_make_current(vendor, arguments[index]);
    return result;
}

HANDLER(release_thread)
{
    if (contexts_has_current(vendor)) {
        collect();
        contexts_make_current(vendor, 0);
    }
    return CALL_REAL();
}

HANDLER(terminate)
{
    collect();
    return CALL_REAL();
}

HANDLER(swap)
{
    Timer *timer = contexts_timer(true);
    if (timer)
        timer_end_frame(timer);
    Word result = CALL_REAL();
    if (timer)
        timer_begin_frame(timer);
    return result;
}

HANDLER(push_group)
{
    Timer *timer = contexts_timer(true);
    if (timer)
        timer_push_group(timer, arguments[0], (int32_t)arguments[2], (const char *)arguments[3]);
    return CALL_REAL();
}

HANDLER(pop_group)
{
    Timer *timer = contexts_timer(false);
    if (timer)
        timer_pop_group(timer);
    return CALL_REAL();
}

HANDLER(finish)
{
    Word result = CALL_REAL();
    collect();
    return result;
}

HANDLER(begin_list)
{
    contexts_suspend(true);
    return CALL_REAL();
}

HANDLER(end_list)
{
    contexts_suspend(false);
    return CALL_REAL();
}

HANDLER(use_query)
{
    Timer *timer = contexts_timer(false);
    if (timer)
        timer_yield_query(timer, arguments[index]);
    return CALL_REAL();
}

HANDLER(delete_queries)
{
    Timer *timer = contexts_timer(false);
    const uint32_t *queries = (const uint32_t *)arguments[1];
    for (int32_t i = 0; timer && queries && i < (int32_t)arguments[0]; i++)
        timer_yield_query(timer, queries[i]);
    return CALL_REAL();
}

HANDLER(is_query)
{
    const Timer *timer = contexts_timer(false);
    return timer && timer_owns_query(timer, arguments[0]) ? 0 : CALL_REAL();
}

/* A function that the driver lacks stays missing. */
static void *look_up_hooked(Vendor *vendor, Function *const *hooks, const char *name)
{
    void *real = vendor->look_up(name);
    for (int hook = 0; real && hook < HOOK_COUNT; hook++) {
        if (strcmp(name, hook_names[hook]) == 0) {
            vendor->functions[hook] = real;
            return hooks[hook];
        }
    }
    return real;
}

// clang-format off
#define DEFINE_HOOK(vendor, name, handler, index) \
    static Word tickscope_##name##_##vendor(Word a, Word b, Word c, Word d, Word e, Word f) \
    { \
        return handler(vendors[vendor].look_up, vendors[vendor].functions[HOOK_##name], \
                       (const Word[]){a, b, c, d, e, f}, index); \
    }
#define AS_HOOK(vendor, name, handler, index) tickscope_##name##_##vendor,
#define DEFINE_VENDOR(vendor) \
    HOOKS(DEFINE_HOOK, vendor) \
    static void *look_up_##vendor(const char *name) \
    { \
        static Function *const hooks[] = {HOOKS(AS_HOOK, vendor)}; \
        return look_up_hooked(&vendors[vendor], hooks, name); \
    }
#define AS_LOOK_UP(vendor) look_up_##vendor,
VENDORS(DEFINE_VENDOR)
static LookUp *const hooked_look_ups[VENDOR_LIMIT] = {VENDORS(AS_LOOK_UP)};
// clang-format on

/* A vendor's entry point fills in `imports`, a table of its functions. libglvnd's libglxabi.h and
 * libeglabi.h give the major versions, and the place of getProcAddress in each table. */
typedef uint32_t VendorMain(uint32_t version, const void *exports, void *vendor, LookUp **imports);
#define GLX_MAJOR_VERSION 1
#define GLX_LOOK_UP_PLACE 1
#define EGL_MAJOR_VERSION 0
#define EGL_LOOK_UP_PLACE 3

/* libglvnd calls an entry point as soon as it has looked it up. */
static _Thread_local VendorMain *found_main;

static void take_vendor(LookUp **import)
{
    for (int number = 0; *import && number < VENDOR_LIMIT; number++) {
        LookUp *owner = NULL;
        if (__atomic_compare_exchange_n(&vendors[number].look_up, &owner, *import, false,
                                        __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE) ||
            owner == *import) {
            *import = hooked_look_ups[number];
            return;
        }
    }
}

static uint32_t glx_main(uint32_t version, const void *exports, void *vendor, LookUp **imports)
{
    uint32_t is_loaded = found_main(version, exports, vendor, imports);
    if (is_loaded && version >> 16 == GLX_MAJOR_VERSION)
        take_vendor(&imports[GLX_LOOK_UP_PLACE]);
    return is_loaded;
}

static uint32_t egl_main(uint32_t version, const void *exports, void *vendor, LookUp **imports)
{
    uint32_t is_loaded = found_main(version, exports, vendor, imports);
    if (is_loaded && version >> 16 == EGL_MAJOR_VERSION)
        take_vendor(&imports[EGL_LOOK_UP_PLACE]);
    return is_loaded;
}

static void *dlsym_for_glvnd(void *library, const char *name)
{
    void *found = dlsym(library, name);
    VendorMain *own = strcmp(name, "__glx_Main") == 0   ? glx_main
                      : strcmp(name, "__egl_Main") == 0 ? egl_main
                                                        : NULL;
    if (!found || !own)
        return found;
    found_main = found;
    return own;
}

/* libGLX and libEGL each call this function of libGLdispatch from their constructors, before they
 * load a vendor. It is the only symbol that the timer adds to the title. */
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): libglvnd's name
__attribute__((visibility("default"))) void __glDispatchInit(void);

void __glDispatchInit(void)
{
    Dl_info caller;
    if (dladdr(__builtin_return_address(0), &caller))
        imports_redirect_in(caller.dli_fname, "dlsym", dlsym_for_glvnd);
    /* The title may have loaded it privately, and so out of the reach of RTLD_NEXT. */
    void *dispatch = dlopen("libGLdispatch.so.0", RTLD_LAZY | RTLD_NOLOAD);
    void (*real)(void) = dlsym(dispatch ? dispatch : RTLD_NEXT, "__glDispatchInit");
    if (real)
        real();
    if (dispatch)
        dlclose(dispatch);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

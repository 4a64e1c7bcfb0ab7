#include "target/opengl/driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Api {
    LookUp *look_up;
    const char *(*GetString)(uint32_t name);
    void (*GetIntegerv)(uint32_t name, int32_t *value);
    int version; /* 33 for 3.3 */
} Api;

static int read_version(const char *text)
{
    char *rest = NULL;
    long major = strtol(text + strcspn(text, "0123456789"), &rest, 10);
    return (int)(10 * major + (*rest == '.' ? strtol(rest + 1, NULL, 10) : 0));
}

/* A core profile refuses to give its extensions as one string. */
static bool has_extension(const Api *api, const char *name)
{
    if (api->version >= 30) {
        const char *(*GetStringi)(uint32_t, uint32_t) = api->look_up("glGetStringi");
        int32_t count = 0;
        api->GetIntegerv(GL_NUM_EXTENSIONS, &count);
        for (int32_t i = 0; GetStringi && i < count; i++) {
            const char *listed = GetStringi(GL_EXTENSIONS, i);
            if (listed && strcmp(listed, name) == 0)
                return true;
        }
        return false;
    }
    size_t length = strlen(name);
    for (const char *at = api->GetString(GL_EXTENSIONS); at && (at = strstr(at, name));) {
        at += length;
        if (*at == ' ' || !*at)
            return true;
    }
    return false;
}

/* OpenGL ES has timestamps only as an extension. */
static void *timer_function(const Api *api, const Driver *driver, const char *name)
{
    char full_name[64];
    snprintf(full_name, sizeof full_name, "%s%s", name, driver->is_es ? "EXT" : "");
    return api->look_up(full_name);
}

static void find_timers(const Api *api, Driver *driver)
{
    if (driver->is_es ? !has_extension(api, "GL_EXT_disjoint_timer_query")
                      : api->version < 33 && !has_extension(api, "GL_ARB_timer_query"))
        return;
    driver->GenQueries = timer_function(api, driver, "glGenQueries");
    driver->DeleteQueries = timer_function(api, driver, "glDeleteQueries");
    driver->QueryCounter = timer_function(api, driver, "glQueryCounter");
    driver->GetQueryObjectuiv = timer_function(api, driver, "glGetQueryObjectuiv");
    driver->GetQueryObjectui64v = timer_function(api, driver, "glGetQueryObjectui64v");
    void (*GetQueryiv)(uint32_t, uint32_t, int32_t *) = timer_function(api, driver, "glGetQueryiv");
    if (GetQueryiv && driver->GenQueries && driver->DeleteQueries && driver->QueryCounter &&
        driver->GetQueryObjectuiv && driver->GetQueryObjectui64v)
        GetQueryiv(GL_TIMESTAMP, GL_QUERY_COUNTER_BITS, &driver->timestamp_bits);
    if (api->version >= (driver->is_es ? 30 : 32))
        driver->GetInteger64v = api->look_up("glGetInteger64v");
}

Driver driver_describe(LookUp *look_up)
{
    Api api = {look_up, look_up("glGetString"), look_up("glGetIntegerv"), 0};
    const char *version = api.GetString && api.GetIntegerv ? api.GetString(GL_VERSION) : NULL;
    const char *renderer = version ? api.GetString(GL_RENDERER) : NULL;
    if (!renderer)
        return (Driver){.renderer = ""};
    api.version = read_version(version);
    Driver driver = {.renderer = renderer,
                     .is_es = strstr(version, "OpenGL ES") == version,
                     .needs_flush = strstr(renderer, "llvmpipe") == renderer,
                     .Flush = look_up("glFlush"),
                     .GetIntegerv = api.GetIntegerv,
                     .BindBuffer = look_up("glBindBuffer"),
                     .IsBuffer = look_up("glIsBuffer")};
    find_timers(&api, &driver);
    driver.has_query_buffer =
        !driver.is_es && (api.version >= 44 || has_extension(&api, "GL_ARB_query_buffer_object") ||
                          has_extension(&api, "GL_AMD_query_buffer_object"));
    if (api.version >= (driver.is_es ? 32 : 43) || has_extension(&api, "GL_KHR_debug")) {
        api.GetIntegerv(GL_MAX_DEBUG_GROUP_STACK_DEPTH, &driver.group_limit);
        api.GetIntegerv(GL_MAX_DEBUG_MESSAGE_LENGTH, &driver.message_limit_bytes);
        driver.group_limit--; /* the default group takes one place */
    }
    return driver;
}

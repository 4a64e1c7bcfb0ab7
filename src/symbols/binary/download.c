#include "symbols/binary/download.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

struct Downloader {
    const atomic_bool *cancel;
    void *library;
    debuginfod_client *client;
    const char *lasting_failure; /* the servers are not asked again */
};

#define CALL(library, function) ((__typeof__(function) *)dlsym(library, #function))

/* The progress callback gets only the client, whose user data can be read only through the library.
 */
static _Thread_local const atomic_bool *current_cancel;

static int is_cancelled(debuginfod_client *client G_GNUC_UNUSED, long done G_GNUC_UNUSED,
                        long total G_GNUC_UNUSED)
{
    return *current_cancel;
}

Downloader *downloader_new(const atomic_bool *cancel)
{
    const char *servers = g_getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (!servers || !servers[strspn(servers, " ")])
        return NULL;
    Downloader *downloader = g_new0(Downloader, 1);
    downloader->cancel = cancel;
    return downloader;
}

void downloader_free(Downloader *downloader)
{
    if (downloader && downloader->client)
        CALL(downloader->library, debuginfod_end)(downloader->client);
    g_free(downloader);
}

static void connect_client(Downloader *downloader)
{
    downloader->library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
    if (downloader->library)
        downloader->client = CALL(downloader->library, debuginfod_begin)();
    if (downloader->client)
        CALL(downloader->library, debuginfod_set_progressfn)(downloader->client, is_cancelled);
    else
        downloader->lasting_failure = DEBUGINFOD_SONAME " is not installed";
}

/* The library takes a cancelled download for a miss, and remembers that by an empty file. */
static void forget_miss(const char *build_id, bool wants_code)
{
    g_autofree char *usual = g_build_filename(g_get_user_cache_dir(), "debuginfod_client", NULL);
    const char *chosen = g_getenv(DEBUGINFOD_CACHE_PATH_ENV_VAR);
    g_autofree char *path = g_build_filename(chosen ? chosen : usual, build_id,
                                             wants_code ? "executable" : "debuginfo", NULL);
    struct stat status;
    if (stat(path, &status) == 0 && status.st_size == 0)
        unlink(path);
}

char *downloader_fetch(Downloader *downloader, const char *build_id, bool wants_code,
                       const char **failure)
{
    if (!downloader->client && !downloader->lasting_failure)
        connect_client(downloader);
    *failure = *downloader->cancel ? "interrupted" : downloader->lasting_failure;
    if (*failure)
        return NULL;

    current_cancel = downloader->cancel;
    char *path = NULL;
    int fd = (wants_code ? CALL(downloader->library, debuginfod_find_executable)
                         : CALL(downloader->library, debuginfod_find_debuginfo))(
        downloader->client, (const unsigned char *)build_id, 0, &path);
    if (fd >= 0) {
        close(fd);
        return path;
    }
    if (*downloader->cancel)
        forget_miss(build_id, wants_code);
    *failure = *downloader->cancel ? "interrupted" : fd == -ENOENT ? "not found" : g_strerror(-fd);
    /* Each further module would wait as long again. */
    if (fd == -ETIME || fd == -ETIMEDOUT || fd == -EHOSTUNREACH || fd == -ECONNREFUSED)
        downloader->lasting_failure = *failure;
    return NULL;
}

#include "record/events/obstacle.h"

#include <sys/statvfs.h>
#include <unistd.h>

#include "os/maps.h"
#include "protocol/title_handshake.h"

static bool folder_takes_files(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/root" TITLE_FOLDER, pid);
    struct statvfs folder;
    return statvfs(path, &folder) == 0 && !(folder.f_flag & ST_RDONLY) &&
           (folder.f_bavail > 0 || folder.f_blocks == 0) &&
           (folder.f_favail > 0 || folder.f_files == 0);
}

/* Each line of the map has a first uid inside, a first uid outside, and a count. */
static bool maps_own_user(pid_t pid)
{
    g_autofree char *map = procfs_read(pid, "uid_map", NULL);
    g_autofree char *own_map = procfs_read(getpid(), "uid_map", NULL);
    bool is_mapped = g_str_equal(map, own_map);
    for (char *at = map; !is_mapped && strchr(at, '\n'); at = strchr(at, '\n') + 1) {
        char *field = at;
        g_ascii_strtoull(field, &field, 10);
        uint64_t first = g_ascii_strtoull(field, &field, 10);
        is_mapped = geteuid() - first < g_ascii_strtoull(field, NULL, 10);
    }
    return is_mapped;
}

const char *title_find_obstacle(pid_t pid)
{
    g_autoptr(GArray) maps = maps_read(pid);
    if (!maps_find(maps, "/libtickscope.so"))
        return NULL;
    if (maps_find(maps, "/memfd:" TITLE_SANDBOX_MARK))
        return "its seccomp filter could kill it for joining a capture; launch it with "
               "\"tickscope record\"";
    if (!maps_own_user(pid))
        return "its user namespace does not map the recorder's user; record as the title's user";
    const Region *doorbell = maps_find(maps, "/" TITLE_DOORBELL_PREFIX);
    if (doorbell && g_str_has_suffix(doorbell->path, " (deleted)"))
        return "its doorbell in " TITLE_FOLDER " was deleted; restart it";
    if (!folder_takes_files(pid))
        return "its " TITLE_FOLDER " is full or cannot be written; make room there and restart it, "
               "or launch it with \"tickscope record\"";
    return NULL;
}

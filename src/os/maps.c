#include "os/maps.h"

#include <inttypes.h>
#include <stdio.h>

static void clear_region(void *region)
{
    g_free(((Region *)region)->path);
}

GArray *maps_read(pid_t pid)
{
    GArray *regions = g_array_new(FALSE, FALSE, sizeof(Region));
    g_array_set_clear_func(regions, clear_region);
    g_autofree char *text = procfs_read(pid, "maps", NULL);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        Region region = {0};
        char access[5];
        int path_at = 0;
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
                   &region.range.start, &region.range.end, access, &region.file_offset,
                   &region.inode, &path_at) != 5)
            continue;
        region.is_code = access[2] == 'x';
        region.is_writable = access[1] == 'w';
        region.is_private_code = access[2] == 'x' && access[3] == 'p';
        region.path = g_strdup(line + path_at);
        g_array_append_val(regions, region);
    }
    return regions;
}

const Region *maps_find(const GArray *regions, const char *text)
{
    FOR_EACH (Region, region, regions) {
        if (strstr(region->path, text))
            return region;
    }
    return NULL;
}

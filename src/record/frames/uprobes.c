#include "record/frames/uprobes.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/duration.h"
#include "instrument/patch/edits.h"
#include "protocol/presents.h"
#include "protocol/title_gpu.h"
#include "record/frames/uprobe_place.h"

/* A function, by its link-time address. */
typedef struct Covered {
    const Binary *binary;
    uint64_t address;
} Covered;

/* An export of an SDL that has yet to fill its slots. */
typedef struct PendingJump {
    const Binary *binary;
    uint64_t bias;
    ExportJump jump;
} PendingJump;

struct Uprobes {
    UprobeLinks *links;
    BinarySet *binaries;
    pid_t pid;
    int given_memory_fd;
    bool may_be_hooked;
    GArray *covered; /* a uprobe outlasts an exec, and an unloading of its library */
    uint64_t function_count;
    VulkanLoader loader;
    uint64_t loader_address;
    GArray *device_functions; /* their addresses in the process, at the last look */
    GArray *jumps;
};

Uprobes *uprobes_new(int program_fd, BinarySet *binaries, pid_t pid, int memory_fd,
                     bool may_be_hooked)
{
    Uprobes *uprobes = g_new(Uprobes, 1);
    *uprobes = (Uprobes){uprobe_links_new(program_fd, pid),
                         binaries,
                         pid,
                         memory_fd,
                         may_be_hooked,
                         .covered = g_array_new(FALSE, FALSE, sizeof(Covered)),
                         .jumps = g_array_new(FALSE, FALSE, sizeof(PendingJump)),
                         .device_functions = g_array_new(FALSE, FALSE, sizeof(uint64_t))};
    return uprobes;
}

void uprobes_free(Uprobes *uprobes)
{
    uprobe_links_free(uprobes->links);
    g_array_unref(uprobes->covered);
    g_array_unref(uprobes->device_functions);
    g_array_unref(uprobes->jumps);
    g_free(uprobes);
}

void uprobes_free_now(Uprobes *uprobes)
{
    uprobe_links_clear(uprobes->links);
    uprobes_free(uprobes);
}

/* Returns whether it was new. */
static bool note_covered(Uprobes *uprobes, Covered covered)
{
    FOR_EACH (const Covered, other, uprobes->covered) {
        if (other->binary == covered.binary && other->address == covered.address)
            return false;
    }
    g_array_append_val(uprobes->covered, covered);
    return true;
}

/* -1 if that is refused. */
static int open_memory(const Uprobes *uprobes)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", uprobes->pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 ? fd : fcntl(uprobes->given_memory_fd, F_DUPFD_CLOEXEC, 0);
}

static int attach(Uprobes *uprobes, const Binary *binary, uint64_t bias,
                  const PresentFunction *functions, size_t function_count)
{
    g_autofree UprobePlace *places = g_new(UprobePlace, function_count);
    uint32_t count = 0;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&edits_mutex);
    const ProbedLibrary library = {binary, bias, open_memory(uprobes), uprobes->may_be_hooked};
    for (const PresentFunction *next = functions; next < functions + function_count; next++) {
        if (!note_covered(uprobes, (Covered){binary, next->range.start}) ||
            !present_uprobe_place(&library, next, &places[count]))
            continue;
        places[count++].cookie |= ++uprobes->function_count << PRESENT_WINDOW_BITS;
    }
    close(library.memory_fd);
    return count ? uprobe_links_add(uprobes->links, binary->fd, places, count) : 0;
}

/* NULL unless it is code of a file that can be read. */
static const Binary *open_region(const Uprobes *uprobes, const Region *region)
{
    MappedFile file = {region->range, clock_now_ns(), region->inode, "", region->path};
    const Binary *binary =
        region->is_code ? binary_set_open(uprobes->binaries, uprobes->pid, &file) : NULL;
    return binary && binary->fd >= 0 ? binary : NULL;
}

int uprobes_cover_libraries(Uprobes *uprobes, bool trusts_layer)
{
    g_autoptr(GArray) regions = maps_read(uprobes->pid);
    g_array_set_size(uprobes->jumps, 0);
    FOR_EACH (const Region, region, regions) {
        const Binary *binary = path_may_present(region->path) ? open_region(uprobes, region) : NULL;
        if (!binary)
            continue;
        uint64_t bias = region->range.start - binary_address_at(binary, region->file_offset);
        bool is_loader = path_is_vulkan_loader(region->path);
        if (is_loader && uprobes->loader_address != region->range.start) {
            uprobes->loader_address = region->range.start;
            uprobes->loader = vulkan_loader_at(binary, bias);
        }
        /* The layer is loaded later. Without it, the devices' functions cover the loader's, which
         * has no room for both a hook and a uprobe. */
        if (is_loader && (trusts_layer || uprobes->may_be_hooked))
            continue;
        g_autoptr(GArray) functions = present_functions_of(binary);
        for (guint i = functions->len; i-- > 0;) {
            PendingJump pending = {.binary = binary, .bias = bias};
            if (present_export_jump(binary, &g_array_index(functions, PresentFunction, i),
                                    &pending.jump)) {
                g_array_append_val(uprobes->jumps, pending);
                g_array_remove_index(functions, i);
            }
        }
        int failure =
            attach(uprobes, binary, bias, (PresentFunction *)functions->data, functions->len);
        if (failure)
            return failure;
    }
    return 0;
}

static int cover_address(Uprobes *uprobes, const GArray *regions, uint64_t address,
                         int window_argument)
{
    FOR_EACH (const Region, region, regions) {
        const Binary *binary =
            range_holds(&region->range, address) ? open_region(uprobes, region) : NULL;
        if (!binary)
            continue;
        PresentFunction function = present_function_at(
            binary_address_at(binary, address - region->range.start + region->file_offset),
            window_argument);
        return attach(uprobes, binary, address - function.range.start, &function, 1);
    }
    return 0;
}

int uprobes_cover_jumps(Uprobes *uprobes)
{
    int failure = 0;
    for (guint i = uprobes->jumps->len; !failure && i-- > 0;) {
        const PendingJump *pending = &g_array_index(uprobes->jumps, PendingJump, i);
        const ExportJump *jump = &pending->jump;
        uint64_t target = 0;
        int memory_fd = open_memory(uprobes);
        bool is_read = pread(memory_fd, &target, sizeof target,
                             (off_t)(pending->bias + jump->slot_address)) == sizeof target;
        close(memory_fd);
        /* The loader may be yet to map the slot's page, or to relocate it. */
        if (memory_fd >= 0 && (!is_read || !target || target == jump->first_target ||
                               target == pending->bias + jump->first_target))
            continue;
        g_autoptr(GArray) regions = maps_read(uprobes->pid);
        const Region *home = ranges_find(regions, target);
        if (is_read && !(home && home->is_code))
            continue;
        failure = is_read ? cover_address(uprobes, regions, target, jump->export.window_argument)
                          : attach(uprobes, pending->binary, pending->bias, &jump->export, 1);
        g_array_remove_index(uprobes->jumps, i);
    }
    return failure;
}

int uprobes_cover_devices(Uprobes *uprobes, bool trusts_layer)
{
    if (!vulkan_loader_is_due(&uprobes->loader))
        return 0;
    int memory_fd = open_memory(uprobes);
    g_autoptr(GArray) former = uprobes->device_functions;
    GArray *found = uprobes->device_functions = vulkan_loader_look(&uprobes->loader, memory_fd);
    close(memory_fd);
    if (found->len == 0 || (found->len == former->len &&
                            memcmp(found->data, former->data, found->len * sizeof(uint64_t)) == 0))
        return 0;
    g_autoptr(GArray) regions = maps_read(uprobes->pid);
    if (trusts_layer && maps_find(regions, "/" GPU_LAYER_LIBRARY))
        return 0;
    int failure = 0;
    FOR_EACH (const uint64_t, address, found)
        failure = failure ?: cover_address(uprobes, regions, *address, 0);
    return failure;
}

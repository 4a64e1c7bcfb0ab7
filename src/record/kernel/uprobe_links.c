#include "record/kernel/uprobe_links.h"

#include <errno.h>
#include <linux/bpf.h>

#include "base/each.h"
#include "protocol/helper.h"
#include "protocol/perf.h"

/* Where the configuration of a uprobe's perf event has the offset of its semaphore. */
#define SEMAPHORE_SHIFT 32

struct UprobeLinks {
    int program_fd;
    pid_t pid;
    GArray *fds; /* each keeps some uprobes in place */
};

/* The part of `union bpf_attr` for a link of UPROBE_ATTACH_TYPE. */
typedef struct LinkRequest {
    uint32_t program_fd;
    uint32_t target_fd;
    uint32_t attach_type;
    uint32_t flags;
    const char *path;
    const uint64_t *file_offsets;
    const uint64_t *semaphore_offsets;
    const uint64_t *cookies;
    uint32_t count;
    uint32_t uprobe_flags;
    uint32_t pid;
    uint32_t unused;
} LinkRequest;

UprobeLinks *uprobe_links_new(int program_fd, pid_t pid)
{
    UprobeLinks *links = g_new(UprobeLinks, 1);
    *links = (UprobeLinks){program_fd, pid, g_array_new(FALSE, FALSE, sizeof(int))};
    return links;
}

static void *close_descriptor(void *fd)
{
    close(GPOINTER_TO_INT(fd));
    return NULL;
}

void uprobe_links_free(UprobeLinks *links)
{
    /* Each close waits for a grace period of the kernel's, which the recorder's loop must not. */
    FOR_EACH (const int, fd, links->fds) {
        GThread *closer = g_thread_try_new("uprobe", close_descriptor, GINT_TO_POINTER(*fd), NULL);
        if (closer)
            g_thread_unref(closer);
        else
            close(*fd);
    }
    g_array_unref(links->fds);
    g_free(links);
}

void uprobe_links_clear(UprobeLinks *links)
{
    FOR_EACH (const int, fd, links->fds)
        close(*fd);
    g_array_set_size(links->fds, 0);
}

/* Before Linux 6.6 a uprobe is a perf event, which only a recorder that is root may open. */
static int attach_event(UprobeLinks *links, const char *path, const UprobePlace *place)
{
    g_autofree char *type = NULL;
    if (!g_file_get_contents("/sys/bus/event_source/devices/uprobe/type", &type, NULL, NULL))
        return ENOSYS;
    struct perf_event_attr attributes = {.type = atoi(type),
                                         .size = sizeof attributes,
                                         .config = place->semaphore_offset << SEMAPHORE_SHIFT,
                                         .uprobe_path = (uintptr_t)path,
                                         .probe_offset = place->file_offset};
    int event_fd = perf_open(&attributes, links->pid, -1);
    if (event_fd < 0)
        return errno;
    union bpf_attr request;
    memset(&request, 0, sizeof request);
    request.link_create.prog_fd = links->program_fd;
    request.link_create.target_fd = event_fd;
    request.link_create.attach_type = BPF_PERF_EVENT;
    request.link_create.perf_event.bpf_cookie = place->cookie;
    int fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof request);
    int failure = fd < 0 ? errno : 0;
    close(event_fd);
    if (fd >= 0)
        g_array_append_val(links->fds, fd);
    return failure;
}

int uprobe_links_add(UprobeLinks *links, int file_fd, const UprobePlace *places, uint32_t count)
{
    g_autofree uint64_t *offsets = g_new(uint64_t, count);
    g_autofree uint64_t *semaphores = g_new(uint64_t, count);
    g_autofree uint64_t *cookies = g_new(uint64_t, count);
    for (uint32_t i = 0; i < count; i++) {
        offsets[i] = places[i].file_offset;
        semaphores[i] = places[i].semaphore_offset;
        cookies[i] = places[i].cookie;
    }
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file_fd);
    LinkRequest request = {.program_fd = links->program_fd,
                           .attach_type = UPROBE_ATTACH_TYPE,
                           .path = path,
                           .file_offsets = offsets,
                           .semaphore_offsets = semaphores,
                           .cookies = cookies,
                           .count = count,
                           .pid = links->pid};
    int fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof request);
    if (fd >= 0)
        g_array_append_val(links->fds, fd);
    int failure = 0;
    for (uint32_t i = 0; fd < 0 && !failure && i < count; i++)
        failure = attach_event(links, path, &places[i]);
    return failure == ESRCH ? 0 : failure;
}

#include "record/kernel/perf_ring.h"

#include <sys/epoll.h>
#include <sys/mman.h>

#include "base/error.h"
#include "builder/tasks.h"

struct PerfRing {
    MergeInput input;
    Session *session;
    struct perf_event_mmap_page *page;
    size_t size_bytes;
    const char *loss_source;
    PerfHandler *handle;
    void *context;
    const struct perf_event_header *next;
    int64_t latest_ns;
    uint64_t full_at; /* the head when the buffer last had no room for the record before; or 0 */
    uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)]; /* a record that wraps around the end */
};

typedef struct PerfMapping {
    uint32_t pid;
    uint32_t tid;
    uint64_t address;
    uint64_t size_bytes;
    uint64_t file_offset;
    union {
        struct {
            uint32_t major;
            uint32_t minor;
            uint64_t inode;
            uint64_t generation;
        };
        struct {
            uint8_t build_id_size;
            uint8_t reserved[3];
            uint8_t build_id[20];
        };
    };
    uint32_t protection;
    uint32_t flags;
    char path[];
} PerfMapping;

static const PerfOrigin *origin_of(const struct perf_event_header *header)
{
    return header->type == PERF_RECORD_SAMPLE
               ? (const PerfOrigin *)(header + 1)
               : (const PerfOrigin *)((const char *)header + header->size) - 1;
}

static int64_t peek(MergeInput *input)
{
    PerfRing *ring = (PerfRing *)input;
    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = ring->page->data_tail;
    if (tail == head)
        return MERGE_INPUT_EMPTY;

    const char *data = (const char *)ring->page + ring->page->data_offset;
    size_t offset = tail % ring->size_bytes;
    size_t to_end_bytes = ring->size_bytes - offset;
    ring->next = (const void *)(data + offset);
    size_t record_bytes = ring->next->size;
    if (record_bytes > to_end_bytes) {
        memcpy(mempcpy(ring->joined, ring->next, to_end_bytes), data, record_bytes - to_end_bytes);
        ring->next = (const void *)ring->joined;
    }
    if (head - tail + 2 * record_bytes > ring->size_bytes)
        ring->full_at = head;
    return origin_of(ring->next)->time_ns;
}

static void deliver(MergeInput *input)
{
    PerfRing *ring = (PerfRing *)input;
    const struct perf_event_header *header = ring->next;
    const PerfOrigin *origin = origin_of(header);
    const uint64_t *body = header->type == PERF_RECORD_SAMPLE ? (const void *)(origin + 1)
                                                              : (const void *)(header + 1);
    if (header->type == PERF_RECORD_LOST)
        builder_lose(ring->session->builder, ring->loss_source, 0, ring->latest_ns, origin->time_ns,
                     body[1]);
    ring->handle(ring->context, header, origin, body);
    ring->latest_ns = origin->time_ns;
    __atomic_store_n(&ring->page->data_tail, ring->page->data_tail + header->size,
                     __ATOMIC_RELEASE);
}

PerfRing *perf_ring_new(Session *session, int fd, size_t size_bytes, const char *loss_source,
                        PerfHandler *handle, void *context)
{
    void *page = mmap(NULL, getpagesize() + size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (page == MAP_FAILED)
        return NULL;
    PerfRing *ring = g_new0(PerfRing, 1);
    ring->input = (MergeInput){peek, deliver};
    ring->session = session;
    ring->page = page;
    ring->size_bytes = size_bytes;
    ring->loss_source = loss_source;
    ring->handle = handle;
    ring->context = context;
    merge_add(session->merge, &ring->input);

    /* By edge, since an event whose thread has exited is readable for ever. */
    epoll_ctl(session->wake_fd, EPOLL_CTL_ADD, fd,
              &(struct epoll_event){.events = EPOLLIN | EPOLLET});
    return ring;
}

void perf_ring_free(PerfRing *ring)
{
    /* The kernel reports a loss only with the next record, and here none came. */
    if (ring->full_at && ring->full_at == ring->page->data_head) {
        builder_lose(ring->session->builder, ring->loss_source, 0, ring->latest_ns, ring->latest_ns,
                     1);
        builder_warn(ring->session->builder,
                     "A kernel buffer was still full at the end, so more %s were "
                     "lost than is counted; give the recorder a free core.",
                     ring->loss_source);
    }
    merge_remove(ring->session->merge, &ring->input);
    munmap(ring->page, getpagesize() + ring->size_bytes);
    g_free(ring);
}

bool perf_ring_refused(GError **error)
{
    return error_set(error, "cannot lock memory for the kernel's buffers; raise \"ulimit -l\" or "
                            "kernel.perf_event_mlock_kb, or end your other recorders");
}

static void announce_new_code(const Builder *builder, const Process *process, int64_t time_ns)
{
    if (builder->before_new_code)
        builder->before_new_code(builder->code_context, process, time_ns);
}

void perf_follow_code(void *builder, const struct perf_event_header *header,
                      const PerfOrigin *origin, const void *body)
{
    Process *process = registry_live_process(((Builder *)builder)->registry, origin->pid);
    if (!process)
        return;
    if (header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC) {
        announce_new_code(builder, process, origin->time_ns);
        process_code_exec(process->code);
    }
    if (header->type != PERF_RECORD_MMAP2)
        return;

    const PerfMapping *mapping = body;
    bool has_build_id = header->misc & PERF_RECORD_MISC_MMAP_BUILD_ID;
    MappingReport report = {.time_ns = origin->time_ns,
                            .address = mapping->address,
                            .size_bytes = mapping->size_bytes,
                            .file_offset = mapping->file_offset,
                            .path = mapping->path,
                            .build_id = mapping->build_id,
                            .build_id_size = has_build_id ? mapping->build_id_size : 0,
                            .inode = has_build_id ? 0 : mapping->inode};
    if (!g_str_equal(report.path, "//anon"))
        announce_new_code(builder, process, origin->time_ns);
    process_code_map(process->code, &report);
}

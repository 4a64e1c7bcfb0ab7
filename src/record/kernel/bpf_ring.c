#include "record/kernel/bpf_ring.h"

#include <linux/bpf.h>
#include <sys/mman.h>
#include <unistd.h>

/* The positions are shared with the producing core, so they are read and written sparingly. */
#define RELEASE_BYTES (64 << 10)
#define PREFETCH_BYTES 2048

struct BpfRing {
    MergeInput input;
    Merge *merge;
    uint64_t *consumer;
    const uint64_t *producer;
    const uint8_t *data;
    size_t size_bytes;
    uint64_t position;
    uint64_t released;
    uint64_t produced;
    BpfHandler *handle;
    void *context;
};

/* The kernel repeats the data after itself, so a record that wraps needs only that much more. */
static size_t mapped_bytes(const BpfRing *ring)
{
    return getpagesize() + ring->size_bytes + MIN(ring->size_bytes, 2 * SAMPLE_STACK_LIMIT_BYTES);
}

static const uint32_t *next_header(const BpfRing *ring)
{
    return (const void *)(ring->data + (ring->position & (ring->size_bytes - 1)));
}

static const struct KernelRecord *record_after(const uint32_t *header)
{
    return (const void *)((const uint8_t *)header + BPF_RINGBUF_HDR_SZ);
}

static int64_t peek(MergeInput *input)
{
    BpfRing *ring = (BpfRing *)input;
    if (ring->position == ring->produced || ring->position - ring->released >= RELEASE_BYTES) {
        ring->released = ring->position;
        __atomic_store_n(ring->consumer, ring->position, __ATOMIC_RELEASE);
        ring->produced = __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE);
    }
    const uint32_t *header = next_header(ring);
    if (ring->position == ring->produced ||
        __atomic_load_n(header, __ATOMIC_ACQUIRE) & BPF_RINGBUF_BUSY_BIT)
        return MERGE_INPUT_EMPTY;
    return record_after(header)->time_ns;
}

static void deliver(MergeInput *input)
{
    BpfRing *ring = (BpfRing *)input;
    const uint32_t *header = next_header(ring);
    size_t step_bytes = (BPF_RINGBUF_HDR_SZ + *header + 7) & ~(size_t)7;
    for (size_t ahead = 0; ahead < MIN(step_bytes, PREFETCH_BYTES); ahead += 64)
        __builtin_prefetch((const uint8_t *)header + step_bytes + ahead);
    ring->handle(ring->context, record_after(header), *header);
    ring->position += step_bytes;
}

BpfRing *bpf_ring_new(Merge *merge, int fd, size_t size_bytes, BpfHandler *handle, void *context)
{
    BpfRing *ring = g_new(BpfRing, 1);
    *ring = (BpfRing){.input = {peek, deliver},
                      .merge = merge,
                      .size_bytes = size_bytes,
                      .handle = handle,
                      .context = context};
    ring->consumer = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    ring->producer = mmap(NULL, mapped_bytes(ring), PROT_READ, MAP_SHARED, fd, getpagesize());
    if (ring->consumer == MAP_FAILED || ring->producer == MAP_FAILED) {
        bpf_ring_free(ring);
        return NULL;
    }
    ring->data = (const uint8_t *)ring->producer + getpagesize();
    merge_add(merge, &ring->input);
    return ring;
}

void bpf_ring_free(BpfRing *ring)
{
    merge_remove(ring->merge, &ring->input);
    if (ring->consumer != MAP_FAILED)
        munmap(ring->consumer, getpagesize());
    if (ring->producer != MAP_FAILED)
        munmap((void *)ring->producer, mapped_bytes(ring));
    g_free(ring);
}

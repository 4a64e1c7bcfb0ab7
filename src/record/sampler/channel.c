#include "record/sampler/channel.h"

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"

#define RING_BYTES (16 * (size_t)STACK_COPY_BYTES)

typedef struct ObservationRing {
    _Atomic uint64_t put_bytes;
    _Atomic uint64_t taken_bytes;
    _Atomic int64_t horizon_ns;
    uint8_t bytes[RING_BYTES];
} ObservationRing;

bool channel_open(Channel *channel, GError **error)
{
    int ends[2];
    void *ring = mmap(NULL, sizeof *channel->ring, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (ring == MAP_FAILED)
        return error_set(error, "cannot map memory for samples: %s; raise \"ulimit -v\"",
                         g_strerror(errno));
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) != 0) {
        error_set(error, "cannot open a socket for samples: %s; raise \"ulimit -n\"",
                  g_strerror(errno));
        munmap(ring, sizeof *channel->ring);
        return false;
    }
    *channel = (Channel){ends[0], ends[1], ring};
    return true;
}

void channel_close(Channel *channel)
{
    close(channel->loop_fd);
    close(channel->observer_fd);
    munmap(channel->ring, sizeof *channel->ring);
}

static uint8_t *append(uint8_t *at, const void *bytes, size_t size_bytes)
{
    return size_bytes ? mempcpy(at, bytes, size_bytes) : at;
}

Observation *observation_pack(const Observation *observation)
{
    const MemoryCopy *stack = &observation->stack, *other = &observation->other_stack;
    size_t path_bytes = observation->region.path ? strlen(observation->region.path) + 1 : 0;
    size_t size_bytes = sizeof *observation + stack->size_bytes + other->size_bytes + path_bytes;
    Observation *packed = g_malloc(size_bytes);
    *packed = *observation;
    packed->size_bytes = size_bytes;
    uint8_t *at = append((uint8_t *)(packed + 1), stack->bytes, stack->size_bytes);
    at = append(at, other->bytes, other->size_bytes);
    append(at, observation->region.path, path_bytes);
    return packed;
}

bool channel_put(Channel *channel, const Observation *packed)
{
    ObservationRing *ring = channel->ring;
    size_t size_bytes = packed->size_bytes;
    if (ring->put_bytes - ring->taken_bytes + size_bytes > RING_BYTES)
        return false;
    size_t offset = ring->put_bytes % RING_BYTES;
    size_t first_bytes = MIN(size_bytes, RING_BYTES - offset);
    memcpy(ring->bytes + offset, packed, first_bytes);
    memcpy(ring->bytes, (const uint8_t *)packed + first_bytes, size_bytes - first_bytes);
    ring->put_bytes += size_bytes;
    return true;
}

void channel_set_horizon(Channel *channel, int64_t horizon_ns)
{
    channel->ring->horizon_ns = horizon_ns;
}

static void copy_next(const ObservationRing *ring, void *into, size_t size_bytes)
{
    size_t offset = ring->taken_bytes % RING_BYTES;
    size_t first_bytes = MIN(size_bytes, RING_BYTES - offset);
    memcpy(mempcpy(into, ring->bytes + offset, first_bytes), ring->bytes, size_bytes - first_bytes);
}

int64_t channel_take(Channel *channel, GQueue *queue)
{
    ObservationRing *ring = channel->ring;
    int64_t horizon_ns = ring->horizon_ns;
    for (uint64_t end = ring->put_bytes; ring->taken_bytes < end;) {
        size_t size_bytes;
        copy_next(ring, &size_bytes, sizeof size_bytes);
        Observation *observation = g_malloc(size_bytes);
        copy_next(ring, observation, size_bytes);
        ring->taken_bytes += size_bytes;
        MemoryCopy *stack = &observation->stack, *other = &observation->other_stack;
        stack->bytes = (uint8_t *)(observation + 1);
        other->bytes = stack->bytes + stack->size_bytes;
        if (observation->region.path)
            observation->region.path = (char *)other->bytes + other->size_bytes;
        g_queue_push_tail(queue, observation);
    }
    return horizon_ns;
}

bool channel_order(Channel *channel, const Order *order)
{
    return send(channel->loop_fd, order, sizeof *order, MSG_NOSIGNAL) > 0;
}

bool channel_has_ended(const Channel *channel, int timeout_ms)
{
    return poll(&(struct pollfd){channel->loop_fd, POLLIN, 0}, 1, timeout_ms) > 0;
}

#include "target/vulkan/report.h"

#include <stdlib.h>
#include <string.h>

typedef struct Fact {
    size_t size_bytes;
    GpuObject message[];
} Fact;

const GpuBridge *bridge;

/* No other lock is taken under this one. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Map facts;
static uint64_t informed_state;

/* What can be known of each kind of object, besides its name. */
static const GpuMessageType fact_types[GPU_OBJECT_KIND_COUNT] = {
    [GPU_OBJECT_DEVICE] = GPU_DEVICE,      [GPU_OBJECT_QUEUE] = GPU_QUEUE,
    [GPU_OBJECT_SEMAPHORE] = GPU_TIMELINE, [GPU_OBJECT_MEMORY] = GPU_ALLOCATION,
    [GPU_OBJECT_BUFFER] = GPU_RESOURCE,    [GPU_OBJECT_IMAGE] = GPU_RESOURCE};

static uint64_t key_of(GpuMessageType type, GpuObjectKind kind)
{
    return type << 8 | kind;
}

static bool is_wanted(GpuObjectKind kind, uint64_t state)
{
    if (kind == GPU_OBJECT_DEVICE)
        return state != 0;
    bool is_memory = fact_types[kind] == GPU_ALLOCATION || fact_types[kind] == GPU_RESOURCE;
    return state & (is_memory ? GPU_WANTS_MEMORY : GPU_WANTS_TIMING);
}

static void send_facts(uint64_t state)
{
    for (GpuMessageType type = GPU_DEVICE; type <= GPU_NAME; type++) {
        for (size_t index = 0; index < facts.slot_count; index++) {
            const Fact *fact = facts.slots[index].value;
            if (fact && fact->message->type == type && is_wanted(fact->message->kind, state))
                bridge->send(fact->message, fact->size_bytes, NULL, 0);
        }
    }
}

uint64_t report_state_slowly(void)
{
    uint64_t state = bridge->state();
    if (!state || state == __atomic_load_n(&informed_state, __ATOMIC_ACQUIRE))
        return state;
    pthread_mutex_lock(&lock);
    state = bridge->state();
    if (state && state != informed_state) {
        send_facts(state);
        __atomic_store_n(&informed_state, state, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&lock);
    return state;
}

void report_fact(const GpuObject *fact, size_t size_bytes, const void *tail, size_t tail_bytes)
{
    Fact *kept = malloc(sizeof *kept + size_bytes);
    if (kept) {
        kept->size_bytes = size_bytes;
        memcpy(kept->message, fact, size_bytes);
        kept->message->is_replayed = true;
    }
    uint64_t key = key_of(fact->type, fact->kind);
    report_state();
    pthread_mutex_lock(&lock);
    free(map_remove(&facts, key, fact->handle));
    if (kept && !map_add(&facts, key, fact->handle, kept))
        free(kept);
    if (tickscope_may_record() && is_wanted(fact->kind, informed_state))
        bridge->send(fact, size_bytes, tail, tail_bytes);
    pthread_mutex_unlock(&lock);
}

void report_gone(GpuObjectKind kind, uint64_t handle)
{
    if (!handle)
        return;
    report_state();
    pthread_mutex_lock(&lock);
    Fact *name = map_remove(&facts, key_of(GPU_NAME, kind), handle);
    Fact *fact = map_remove(&facts, key_of(fact_types[kind], kind), handle);
    bool is_known = name || fact || kind == GPU_OBJECT_FENCE || kind == GPU_OBJECT_SEMAPHORE;
    GpuObject message = about(GPU_FORGET, kind, handle);
    if (is_known && tickscope_may_record() && is_wanted(kind, informed_state))
        REPORT(message);
    pthread_mutex_unlock(&lock);
    free(name);
    free(fact);
}

void report_trouble(const Device *device, GpuTroubleKind kind)
{
    GpuTrouble message = {about(GPU_TROUBLE, GPU_OBJECT_DEVICE, HANDLE(device->handle)), kind};
    if (report_state())
        REPORT(message);
}

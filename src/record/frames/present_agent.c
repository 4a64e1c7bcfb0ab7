#include "record/frames/present_agent.h"

#include <sys/mman.h>

#include "base/duration.h"
#include "base/error.h"
#include "os/message_queue.h"
#include "os/sealed_memory.h"
#include "protocol/presents.h"
#include "protocol/title_gpu.h"
#include "record/frames/present_functions.h"
#include "record/frames/series.h"
#include "record/frames/vulkan_devices.h"
#include "record/model/registry.h"

/* From the injector's thread: a new program's ring, or why there are no presents. */
typedef struct Message {
    PresentRing *ring;
    pid_t pid;
    char cause[512];
} Message;

struct PresentAgent {
    Agent agent;
    Session *session;
    MessageQueue *messages;

    /* The injector's. */
    uint64_t entry_address; /* 0 if the program has no ring */
    VulkanLoader loader;
    GHashTable *hooked; /* addresses in the process */

    /* The loop's. */
    PresentRing *ring;
    Process *process;
    uint64_t read_count;
};

void present_agent_fail(GError *error, G_GNUC_UNUSED bool is_first, void *agent)
{
    Message message = {0};
    g_strlcpy(message.cause, error->message, sizeof message.cause);
    g_error_free(error);
    message_queue_push(((PresentAgent *)agent)->messages, &message, sizeof message, 0);
}

/* It never fails, since other agents would fail with it. */
static bool enter(Agent *base, Remote *remote, const Library *own, G_GNUC_UNUSED GError **error)
{
    PresentAgent *agent = (PresentAgent *)base;
    uint64_t open_address = library_export(own, PRESENTS_OPEN_SYMBOL).start;
    int64_t title_fd = open_address ? remote_call(remote, open_address, ARGUMENTS(0)) : -1;
    Message message = {.pid = remote->target->pid, .cause = "no buffer could be shared with it"};
    if (title_fd >= 0)
        message.ring =
            sealed_memory_map(remote_take_file(remote, title_fd), sizeof(PresentRing), 0, 0);
    message_queue_push(agent->messages, &message, sizeof message, 0);
    agent->entry_address = message.ring ? library_export(own, PRESENTS_ENTRY_SYMBOL).start : 0;
    agent->loader = (VulkanLoader){0};
    g_hash_table_remove_all(agent->hooked);
    return true;
}

static void hook(const PresentAgent *agent, ProcessImage *process_image, const Library *library,
                 const PresentFunction *functions, size_t count)
{
    DetourSet *set = detour_set_new(library, agent->entry_address);
    for (const PresentFunction *function = functions; function < functions + count; function++) {
        uint64_t address = library->bias + function->range.start;
        detour_set_add_range(set, (AddressRange){address, library->bias + function->range.end},
                             address << PRESENT_WINDOW_BITS | function->window_argument);
    }
    process_image_add_detours(process_image, set);
}

static void on_library(Agent *base, ProcessImage *process_image, const Library *library)
{
    PresentAgent *agent = (PresentAgent *)base;
    if (!agent->entry_address)
        return;
    if (path_is_vulkan_loader(library->file.path)) {
        agent->loader = vulkan_loader_at(library->binary, library->bias);
        if (agent->session->options->gpu)
            return;
    }
    g_autoptr(GArray) functions = present_functions_of(library->binary);
    if (functions->len > 0)
        hook(agent, process_image, library, (PresentFunction *)functions->data, functions->len);
}

static bool is_look_due(const Agent *base)
{
    return vulkan_loader_is_due(&((const PresentAgent *)base)->loader);
}

static bool hook_devices(Agent *base, ProcessImage *process_image, GError **error)
{
    PresentAgent *agent = (PresentAgent *)base;
    Target *target = process_image->target;
    g_autoptr(GArray) addresses = vulkan_loader_look(&agent->loader, target->memory_fd);
    if (agent->session->options->gpu && target_library_named(target, GPU_LAYER_LIBRARY))
        return true;
    FOR_EACH (const uint64_t, address, addresses) {
        const Library *library = target_library_at(target, *address);
        void *key = GSIZE_TO_POINTER(*address);
        if (!library ||
            g_hash_table_lookup(agent->hooked, key) == GSIZE_TO_POINTER(library->serial))
            continue;
        g_hash_table_insert(agent->hooked, key, GSIZE_TO_POINTER(library->serial));
        PresentFunction function = present_function_at(*address - library->bias, 0);
        hook(agent, process_image, library, &function, 1);
    }
    return process_image->waiting->len == 0 || process_image_patch(process_image, error);
}

static void free_agent(Agent *base)
{
    PresentAgent *agent = (PresentAgent *)base;
    message_queue_free(agent->messages);
    g_hash_table_unref(agent->hooked);
    g_free(agent);
}

PresentAgent *present_agent_new(Session *session)
{
    PresentAgent *agent = g_new(PresentAgent, 1);
    *agent = (PresentAgent){.agent = {.library_name = PRESENTS_LIBRARY_NAME,
                                      .enter = enter,
                                      .on_library = on_library,
                                      .free = free_agent,
                                      .is_calling = is_look_due,
                                      .serve = hook_devices},
                            .session = session,
                            .messages = message_queue_new(g_free, -1),
                            .hooked = g_hash_table_new(NULL, NULL)};
    injector_add_agent(session->injector, &agent->agent);
    return agent;
}

/* The title may write anything to the ring at any time. */
static void read_ring(PresentAgent *agent, int64_t until_ns)
{
    Session *session = agent->session;
    for (int left = PRESENT_SLOT_COUNT; agent->process && left > 0; left--) {
        PresentSlot *shared = &agent->ring->slots[agent->read_count % PRESENT_SLOT_COUNT];
        uint64_t number = __atomic_load_n(&shared->number, __ATOMIC_ACQUIRE);
        PresentSlot slot = *shared;
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (number <= agent->read_count || slot.time_ns > (uint64_t)until_ns ||
            number != __atomic_load_n(&shared->number, __ATOMIC_RELAXED))
            return;
        int64_t time_ns = MAX((int64_t)slot.time_ns, session->builder->start_ns);
        if (number > agent->read_count + 1)
            builder_lose(session->builder, "presents", 0, time_ns, time_ns,
                         MIN(number - agent->read_count - 1, INT32_MAX));
        agent->read_count = number;
        Thread *thread =
            registry_claim_thread(session, agent->process, slot.tid & INT32_MAX, time_ns, NULL);
        frames_present(session->frames, thread, time_ns, slot.key | 1);
        registry_release_thread(session->builder->registry, thread, 0);
    }
}

static void close_ring(PresentAgent *agent)
{
    if (agent->ring)
        munmap(g_steal_pointer(&agent->ring), sizeof(PresentRing));
    process_unref(g_steal_pointer(&agent->process));
    agent->read_count = 0;
}

void present_agent_drain(PresentAgent *agent, int64_t watermark_ns)
{
    read_ring(agent, watermark_ns);
    for (Message *message; (message = message_queue_pop(agent->messages, 0)); g_free(message)) {
        if (!message->ring) {
            builder_unavailable(agent->session->builder, FEATURE_PRESENTS,
                                "Presents are not recorded: %s.", message->cause);
            continue;
        }
        close_ring(agent);
        agent->ring = message->ring;
        agent->process = registry_claim_process(agent->session, message->pid, clock_now_ns());
        read_ring(agent, watermark_ns);
    }
}

void present_agent_stop(PresentAgent *agent, int64_t end_ns)
{
    present_agent_drain(agent, end_ns);
    close_ring(agent);
}

#include "target/vulkan/collector.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "target/vulkan/batch_timers.h"
#include "target/vulkan/report.h"

#define PERIOD_NS 10000000
#define PERIODS_PER_BUDGET 10

/* These change under the lock of the devices. */
static bool is_running;
static bool is_exiting;
static pid_t owner_pid;

static void report_budget(const Device *device)
{
    VkPhysicalDeviceMemoryBudgetPropertiesEXT budget = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    VkPhysicalDeviceMemoryProperties2 properties = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2, .pNext = &budget};
    device->instance->GetPhysicalDeviceMemoryProperties2KHR(device->physical, &properties);
    GpuBudget message = {.device = about(GPU_BUDGET, GPU_OBJECT_DEVICE, HANDLE(device->handle))};
    for (int heap = 0; heap < GPU_HEAP_LIMIT; heap++) {
        message.usage_bytes[heap] = budget.heapUsage[heap];
        message.budget_bytes[heap] = budget.heapBudget[heap];
    }
    REPORT(message);
}

/* Returns false once there is nothing more to do. */
static bool visit_devices(bool budget_is_due)
{
    pthread_mutex_lock(&devices_lock);
    uint64_t state = is_exiting ? 0 : report_state();
    bool goes_on = false;
    for (const DispatchEntry *entry = devices; entry && state; entry = entry->next) {
        Device *device = entry->value;
        if (!device)
            continue;
        batch_timers_collect(device);
        if (budget_is_due && device->has_budget && state & GPU_WANTS_MEMORY)
            report_budget(device);
        goes_on = true;
    }
    __atomic_store_n(&is_running, goes_on, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&devices_lock);
    return goes_on;
}

static void *run(void *unused)
{
    pthread_setname_np(pthread_self(), "tickscope-gpu");
    for (unsigned period = 0; visit_devices(period % PERIODS_PER_BUDGET == 0); period++)
        nanosleep(&(struct timespec){.tv_nsec = PERIOD_NS}, NULL);
    return unused;
}

/* The child of a fork has no use of the devices, and may have been given a lock that is held. */
static void finish(void)
{
    if (getpid() != owner_pid)
        return;
    pthread_mutex_lock(&devices_lock);
    is_exiting = true;
    for (const DispatchEntry *entry = devices; entry; entry = entry->next) {
        if (entry->value)
            batch_timers_collect_at_exit(entry->value);
    }
    pthread_mutex_unlock(&devices_lock);
}

static void start_thread(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void collector_start(void)
{
    if (__atomic_load_n(&is_running, __ATOMIC_RELAXED))
        return;
    pthread_mutex_lock(&devices_lock);
    if (!owner_pid)
        atexit(finish);
    owner_pid = getpid();
    /* If that fails, it is not tried again: waits and submits collect too. */
    if (!is_running && !is_exiting)
        start_thread();
    __atomic_store_n(&is_running, true, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&devices_lock);
}

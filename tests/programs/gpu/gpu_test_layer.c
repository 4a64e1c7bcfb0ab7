/* A Vulkan layer, just above a software driver, that makes it look like hardware. It serves one
 * device. GPU_TEST holds the words for what it should do:
 *
 * - queues: SwiftShader gets four families, with distinct queues: graphics, compute, transfer, and
 *   one without timestamps
 * - clock: ticks of 52.08 ns, 100 ppm fast, with 36 valid bits that wrap 0.3 s after the start;
 *   GPU_TEST_SHADER names gpu_test_clock.comp, compiled
 * - overlap: with clock, the first timestamp of each copy is 20 ms early
 * - budget: VK_EXT_memory_budget, with 48 MiB used of 64, and a second heap on the host
 * - lost: the device is lost at its sixth submit
 * - order: each submit prints a letter for each of its commands: T for a timestamp, Q for a copy of
 *   queries, F for a fill, B or R where a pass begins or resumes, and E or S where it ends or is
 *   suspended; and a + ahead of a command buffer that is for simultaneous use
 * - locked: a queue is internally synchronised; a submit aborts if its batch changes meanwhile
 * - twins: SwiftShader's one family has two queues
 *
 * It also has commands that are newer than the drivers: vkCmdEndRendering2KHR and EXT, and three of
 * a vendor that no registry has.
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define VK_NO_PROTOTYPES
#include <vulkan/vk_layer.h>

#define TICK_NS 52.08
#define VALID_BITS 36
#define INFO(Struct, TYPE, ...) (&(Struct){.sType = VK_STRUCTURE_TYPE_##TYPE, __VA_ARGS__})

// clang-format off
#define OF_INSTANCE(X) X(GetPhysicalDeviceProperties) X(GetPhysicalDeviceQueueFamilyProperties) \
    X(GetPhysicalDeviceMemoryProperties) X(GetPhysicalDeviceMemoryProperties2KHR) \
    X(GetPhysicalDeviceQueueFamilyProperties2) X(EnumerateDeviceExtensionProperties)
#define OF_DEVICE(X) X(GetDeviceQueue) X(QueueSubmit) X(CreateBuffer) X(CmdCopyQueryPoolResults) \
    X(GetCalibratedTimestampsEXT) X(CmdWriteTimestamp) X(CmdFillBuffer) X(CmdBeginRendering) \
    X(CmdEndRendering) X(CmdExecuteCommands) X(BeginCommandBuffer) X(QueueBindSparse)
// clang-format on
#define POINTER(name) PFN_vk##name name;
#define NEXT(name) ((PFN_vk##name)next.GetDeviceProcAddr(device, "vk" #name))

static struct {
    PFN_vkGetInstanceProcAddr GetInstanceProcAddr;
    PFN_vkGetDeviceProcAddr GetDeviceProcAddr;
    OF_INSTANCE(POINTER)
    OF_DEVICE(POINTER)
} next;

static VkInstance instance;
static VkDevice device;
static uint32_t queue_places[16]; /* by family */
static VkDescriptorSetLayout set_layout;
static VkPipelineLayout layout;
static VkPipeline pipeline;

static struct Clock {
    uint64_t offset;
    uint32_t factor;
    uint32_t high_mask;
    uint32_t first;
    uint32_t first_early_ticks;
} fake;

static bool does(const char *word)
{
    return getenv("GPU_TEST") && strstr(getenv("GPU_TEST"), word);
}

static struct Order {
    VkCommandBuffer commands;
    char letters[256];
    bool suspends;
} orders[1 << 17];

static struct Order *order_of(VkCommandBuffer commands)
{
    struct Order *order = orders;
    while (does("order") && order->commands && order->commands != commands)
        order++;
    order->commands = commands;
    return order;
}

static void note(VkCommandBuffer commands, const char *letters)
{
    char *all = order_of(commands)->letters;
    if (does("order"))
        snprintf(all + strlen(all), sizeof orders->letters - strlen(all), "%s", letters);
}

static VkResult BeginCommandBuffer(VkCommandBuffer commands, const VkCommandBufferBeginInfo *info)
{
    order_of(commands)->letters[0] = '\0';
    if (info->flags & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT)
        note(commands, "+");
    return next.BeginCommandBuffer(commands, info);
}

static void CmdWriteTimestamp(VkCommandBuffer commands, VkPipelineStageFlagBits stage,
                              VkQueryPool pool, uint32_t query)
{
    note(commands, "T");
    next.CmdWriteTimestamp(commands, stage, pool, query);
}

static void CmdFillBuffer(VkCommandBuffer commands, VkBuffer buffer, VkDeviceSize offset,
                          VkDeviceSize size, uint32_t word)
{
    note(commands, "F");
    next.CmdFillBuffer(commands, buffer, offset, size, word);
}

static void CmdBeginRendering(VkCommandBuffer commands, const VkRenderingInfo *info)
{
    note(commands, info->flags & VK_RENDERING_RESUMING_BIT ? "R" : "B");
    order_of(commands)->suspends = info->flags & VK_RENDERING_SUSPENDING_BIT;
    next.CmdBeginRendering(commands, info);
}

static void CmdEndRendering(VkCommandBuffer commands)
{
    note(commands, order_of(commands)->suspends ? "S" : "E");
    next.CmdEndRendering(commands);
}

static void CmdEndRendering2KHR(VkCommandBuffer commands, const void *info)
{
    (void)info;
    CmdEndRendering(commands);
}

#define CmdEndRendering2EXT CmdEndRendering2KHR
#define CmdEndRendering9TEST CmdEndRendering2KHR
#define CmdMuddleTEST CmdDispatchTEST

/* It has arguments in both kinds of register, and on the stack. */
static void CmdDispatchTEST(VkCommandBuffer commands, long a, long b, long c, long d, long e,
                            long f, float g)
{
    note(commands, a == 1 && b == 2 && c == 3 && d == 4 && e == 5 && f == 6 && g == 7 ? "D" : "?");
}

static void CmdExecuteCommands(VkCommandBuffer commands, uint32_t count,
                               const VkCommandBuffer *secondaries)
{
    for (uint32_t index = 0; index < count; index++)
        note(commands, order_of(secondaries[index])->letters);
    next.CmdExecuteCommands(commands, count, secondaries);
}

static uint64_t fake_ticks(uint64_t time_ns)
{
    return ((uint64_t)((unsigned __int128)time_ns * fake.factor >> 32) + fake.offset) %
           (UINT64_C(1) << VALID_BITS);
}

static void start_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    fake = (struct Clock){.factor = (uint32_t)(0x1p32 * 1.0001 / TICK_NS),
                          .high_mask = (1 << (VALID_BITS - 32)) - 1,
                          .first_early_ticks = does("overlap") ? (uint32_t)(20e6 / TICK_NS) : 0};
    fake.offset = -fake_ticks(now.tv_sec * UINT64_C(1000000000) + now.tv_nsec + 300000000);

    static uint32_t words[4096];
    FILE *file = fopen(getenv("GPU_TEST_SHADER"), "rb");
    size_t size_bytes = fread(words, 1, sizeof words, file);
    fclose(file);
    VkShaderModule shader;
    VkDescriptorSetLayoutBinding binding = {0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                            VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    VkPushConstantRange constants = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof fake};
    VkShaderModuleCreateInfo *code = INFO(VkShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO,
                                          .codeSize = size_bytes, .pCode = words);
    NEXT(CreateShaderModule)(device, code, NULL, &shader);
    VkDescriptorSetLayoutCreateInfo *set =
        INFO(VkDescriptorSetLayoutCreateInfo, DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 1,
             .pBindings = &binding);
    NEXT(CreateDescriptorSetLayout)(device, set, NULL, &set_layout);
    VkPipelineLayoutCreateInfo *inputs = INFO(
        VkPipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1,
        .pSetLayouts = &set_layout, .pushConstantRangeCount = 1, .pPushConstantRanges = &constants);
    NEXT(CreatePipelineLayout)(device, inputs, NULL, &layout);
    VkComputePipelineCreateInfo *program = INFO(
        VkComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO, .layout = layout,
        .stage = *INFO(VkPipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO,
                       .stage = VK_SHADER_STAGE_COMPUTE_BIT, .module = shader, .pName = "main"));
    NEXT(CreateComputePipelines)(device, NULL, 1, program, NULL, &pipeline);
}

static VkDescriptorSet describe_buffer(VkBuffer buffer)
{
    VkDescriptorPool pool;
    VkDescriptorSet set;
    VkDescriptorPoolCreateInfo *size = INFO(
        VkDescriptorPoolCreateInfo, DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1, .poolSizeCount = 1,
        .pPoolSizes = &(VkDescriptorPoolSize){VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1});
    NEXT(CreateDescriptorPool)(device, size, NULL, &pool);
    VkDescriptorSetAllocateInfo *request =
        INFO(VkDescriptorSetAllocateInfo, DESCRIPTOR_SET_ALLOCATE_INFO, .descriptorPool = pool,
             .descriptorSetCount = 1, .pSetLayouts = &set_layout);
    NEXT(AllocateDescriptorSets)(device, request, &set);
    VkWriteDescriptorSet *write =
        INFO(VkWriteDescriptorSet, WRITE_DESCRIPTOR_SET, .dstSet = set, .descriptorCount = 1,
             .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
             .pBufferInfo = &(VkDescriptorBufferInfo){buffer, 0, VK_WHOLE_SIZE});
    NEXT(UpdateDescriptorSets)(device, 1, write, 0, NULL);
    return set;
}

static void wait_for_all(VkCommandBuffer commands)
{
    VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    VkMemoryBarrier *barrier =
        INFO(VkMemoryBarrier, MEMORY_BARRIER, .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
             .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT);
    NEXT(CmdPipelineBarrier)(commands, all, all, 0, 1, barrier, 0, NULL, 0, NULL);
}

static void CmdCopyQueryPoolResults(VkCommandBuffer commands, VkQueryPool pool, uint32_t first,
                                    uint32_t count, VkBuffer buffer, VkDeviceSize offset,
                                    VkDeviceSize stride, VkQueryResultFlags flags)
{
    note(commands, "Q");
    next.CmdCopyQueryPoolResults(commands, pool, first, count, buffer, offset, stride, flags);
    if (!pipeline)
        return;
    VkPipelineBindPoint point = VK_PIPELINE_BIND_POINT_COMPUTE;
    VkDescriptorSet set = describe_buffer(buffer);
    struct Clock constants = fake;
    constants.first = offset / sizeof(uint64_t);
    wait_for_all(commands);
    NEXT(CmdBindPipeline)(commands, point, pipeline);
    NEXT(CmdBindDescriptorSets)(commands, point, layout, 0, 1, &set, 0, NULL);
    NEXT(CmdPushConstants)
    (commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof fake, &constants);
    NEXT(CmdDispatch)(commands, count, 1, 1);
    wait_for_all(commands);
}

static VkResult CreateBuffer(VkDevice handle, const VkBufferCreateInfo *given,
                             const VkAllocationCallbacks *allocator, VkBuffer *buffer)
{
    VkBufferCreateInfo info = *given;
    info.usage |= VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
    return next.CreateBuffer(handle, &info, allocator, buffer);
}

static VkResult GetCalibratedTimestampsEXT(VkDevice handle, uint32_t count,
                                           const VkCalibratedTimestampInfoEXT *domains,
                                           uint64_t *times, uint64_t *deviation_ns)
{
    VkResult result = next.GetCalibratedTimestampsEXT(handle, count, domains, times, deviation_ns);
    for (uint32_t index = 0; pipeline && index < count; index++) {
        if (domains[index].timeDomain == VK_TIME_DOMAIN_DEVICE_EXT)
            times[index] = fake_ticks(times[index]);
    }
    return result;
}

static void GetPhysicalDeviceProperties(VkPhysicalDevice physical,
                                        VkPhysicalDeviceProperties *properties)
{
    next.GetPhysicalDeviceProperties(physical, properties);
    if (does("clock"))
        properties->limits.timestampPeriod = TICK_NS;
}

static void GetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice physical, uint32_t *count,
                                                   VkQueueFamilyProperties *families)
{
    VkQueueFamilyProperties all[4];
    next.GetPhysicalDeviceQueueFamilyProperties(physical, &(uint32_t){1}, all);
    all[0].timestampValidBits = does("clock") ? VALID_BITS : all[0].timestampValidBits;
    all[0].queueCount = does("twins") ? 2 : all[0].queueCount;
    all[1] = all[2] = all[3] = all[0];
    all[1].queueFlags = VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT;
    all[2].queueFlags = VK_QUEUE_TRANSFER_BIT;
    all[3].timestampValidBits = 0;
    uint32_t total = does("queues") ? 4 : 1;
    *count = families && *count < total ? *count : total;
    if (families)
        memcpy(families, all, *count * sizeof *all);
}

static void GetPhysicalDeviceQueueFamilyProperties2(VkPhysicalDevice physical, uint32_t *count,
                                                    VkQueueFamilyProperties2 *families)
{
    VkQueueFamilyProperties all[4];
    GetPhysicalDeviceQueueFamilyProperties(physical, count, families ? all : NULL);
    for (uint32_t index = 0; families && index < *count; index++)
        families[index].queueFamilyProperties = all[index];
}

/* SwiftShader makes a queue for each one requested, but looks them up by index alone. */
static void GetDeviceQueue(VkDevice handle, uint32_t family, uint32_t index, VkQueue *queue)
{
    bool is_moved = does("queues");
    next.GetDeviceQueue(handle, is_moved ? 0 : family, is_moved ? queue_places[family] : index,
                        queue);
}

static VkResult submit_locked(VkQueue queue, const VkSubmitInfo *info, VkFence fence)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    VkCommandBuffer given[16];
    for (uint32_t index = 0; index < info->commandBufferCount; index++)
        given[index] = info->pCommandBuffers[index];
    pthread_mutex_lock(&lock);
    nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    for (uint32_t index = 0; index < info->commandBufferCount; index++) {
        if (given[index] != info->pCommandBuffers[index])
            abort();
    }
    VkResult result = next.QueueSubmit(queue, 1, info, fence);
    pthread_mutex_unlock(&lock);
    return result;
}

static VkResult QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *infos, VkFence fence)
{
    static int submit_count;
    if (does("locked"))
        return submit_locked(queue, infos, fence);
    for (uint32_t index = 0; does("order") && index < infos->commandBufferCount; index++)
        printf("%s%s", order_of(infos->pCommandBuffers[index])->letters,
               index + 1 == infos->commandBufferCount ? "\n" : "");
    return does("lost") && ++submit_count >= 6 ? VK_ERROR_DEVICE_LOST
                                               : next.QueueSubmit(queue, count, infos, fence);
}

/* The drivers have no sparse memory, so a bind only waits and signals. */
static VkResult QueueBindSparse(VkQueue queue, uint32_t count, const VkBindSparseInfo *info,
                                VkFence fence)
{
    VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    return next.QueueSubmit(queue, count,
                            INFO(VkSubmitInfo, SUBMIT_INFO, .pNext = info->pNext,
                                 .waitSemaphoreCount = info->waitSemaphoreCount,
                                 .pWaitSemaphores = info->pWaitSemaphores,
                                 .pWaitDstStageMask = &stage,
                                 .signalSemaphoreCount = info->signalSemaphoreCount,
                                 .pSignalSemaphores = info->pSignalSemaphores),
                            fence);
}

static void GetPhysicalDeviceMemoryProperties(VkPhysicalDevice physical,
                                              VkPhysicalDeviceMemoryProperties *memory)
{
    next.GetPhysicalDeviceMemoryProperties(physical, memory);
    if (does("budget"))
        memory->memoryHeaps[memory->memoryHeapCount++] = (VkMemoryHeap){.size = 1 << 30};
}

static void GetPhysicalDeviceMemoryProperties2KHR(VkPhysicalDevice physical,
                                                  VkPhysicalDeviceMemoryProperties2 *memory)
{
    VkPhysicalDeviceMemoryBudgetPropertiesEXT *budget = memory->pNext;
    GetPhysicalDeviceMemoryProperties(physical, &memory->memoryProperties);
    if (budget && does("budget")) {
        budget->heapUsage[0] = 48 << 20;
        budget->heapBudget[0] = 64 << 20;
    }
}

/* The loader keeps from the driver any extension that it does not have. */
static VkResult EnumerateDeviceExtensionProperties(VkPhysicalDevice physical, const char *layer,
                                                   uint32_t *count, VkExtensionProperties *list)
{
    uint32_t room = *count;
    VkResult result = next.EnumerateDeviceExtensionProperties(physical, layer, count, list);
    if (!does("budget") || layer || (list && *count >= room))
        return result;
    if (list)
        list[*count] = (VkExtensionProperties){VK_EXT_MEMORY_BUDGET_EXTENSION_NAME, 1};
    ++*count;
    return result;
}

/* The loader's two kinds of link start alike. */
static void *find_link(const void *chain, VkStructureType type)
{
    const VkLayerDeviceCreateInfo *link = chain;
    while (link->sType != type || link->function != VK_LAYER_LINK_INFO)
        link = link->pNext;
    return (void *)link;
}

static VkResult CreateInstance(const VkInstanceCreateInfo *info,
                               const VkAllocationCallbacks *allocator, VkInstance *created)
{
    VkLayerInstanceCreateInfo *link =
        find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    next.GetInstanceProcAddr = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    VkResult result = ((PFN_vkCreateInstance)next.GetInstanceProcAddr(NULL, "vkCreateInstance"))(
        info, allocator, created);
    if (result != VK_SUCCESS)
        return result;
    instance = *created;
#define FROM_INSTANCE(name)                                                                        \
    next.name = (PFN_vk##name)next.GetInstanceProcAddr(instance, "vk" #name);
    OF_INSTANCE(FROM_INSTANCE)
    return VK_SUCCESS;
}

static VkResult CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                             const VkAllocationCallbacks *allocator, VkDevice *created)
{
    VkLayerDeviceCreateInfo *link =
        find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    next.GetDeviceProcAddr = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    VkResult result = ((PFN_vkCreateDevice)next.GetInstanceProcAddr(instance, "vkCreateDevice"))(
        physical, info, allocator, created);
    if (result != VK_SUCCESS)
        return result;
    device = *created;
    for (uint32_t index = 0; index < info->queueCreateInfoCount; index++)
        queue_places[info->pQueueCreateInfos[index].queueFamilyIndex] = index;
#define FROM_DEVICE(name) next.name = NEXT(name);
    OF_DEVICE(FROM_DEVICE)
    if (does("clock"))
        start_clock();
    return VK_SUCCESS;
}

#define OFFER(own)                                                                                 \
    if (strcmp(name, "vk" #own) == 0)                                                              \
        return (PFN_vkVoidFunction)(own);

#define OFFER_IF_BELOW(own)                                                                        \
    if (next.own)                                                                                  \
    OFFER(own)

static PFN_vkVoidFunction GetDeviceProcAddr(VkDevice handle, const char *name)
{
    OFFER(GetDeviceProcAddr)
    OF_DEVICE(OFFER_IF_BELOW)
    OFFER(CmdEndRendering2KHR)
    OFFER(CmdEndRendering2EXT)
    OFFER(CmdEndRendering9TEST)
    OFFER(CmdDispatchTEST)
    OFFER(CmdMuddleTEST)
    return next.GetDeviceProcAddr(handle, name);
}

static PFN_vkVoidFunction GetInstanceProcAddr(VkInstance handle, const char *name)
{
    OFFER(GetInstanceProcAddr)
    OFFER(CreateInstance)
    OFFER(CreateDevice)
    OF_INSTANCE(OFFER)
    return next.GetInstanceProcAddr ? next.GetInstanceProcAddr(handle, name) : NULL;
}

VkResult vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *pVersionStruct)
{
    pVersionStruct->pfnGetInstanceProcAddr = GetInstanceProcAddr;
    pVersionStruct->pfnGetDeviceProcAddr = GetDeviceProcAddr;
    return VK_SUCCESS;
}

#include "record/frames/vulkan_devices.h"

#include <unistd.h>

#include "arch/dispatch.h"
#include "base/duration.h"
#include "instrument/patch/target.h"
#include "symbols/binary/elf_file.h"

/* The second word of an instance, and the first of a device. */
#define INSTANCE_MAGIC UINT64_C(0x10ADED010110ADED)
#define DEVICE_MAGIC UINT64_C(0x10ADED040410ADED)

/* A dispatch table starts with the 121 functions of Vulkan 1.0. */
#define LEAST_PRESENT_OFFSET (INT64_C(121) * 8)
#define MOST_PRESENT_OFFSET (INT64_C(1024) * 8)
#define TRAMPOLINE_LIMIT_BYTES 256

/* An instance's and a driver's links to others lie within this many words of its start. */
#define INSTANCE_WORDS 48
#define DRIVER_WORDS 192
#define VARIABLE_WORD_LIMIT 8192
#define NODE_LIMIT 64

#define EAGER_NS (20 * SECOND_NS)
#define REST_NS (250 * MILLISECOND_NS)

bool path_is_vulkan_loader(const char *path)
{
    return strstr(path, "/libvulkan.so");
}

static int64_t read_present_offset(const Binary *binary)
{
    AddressRange range = library_export(&(Library){.binary = binary}, "vkQueuePresentKHR");
    uint8_t code[TRAMPOLINE_LIMIT_BYTES];
    size_t size_bytes = 0;
    for (CodeWindow window; size_bytes < MIN(range.end - range.start, sizeof code) &&
                            binary_read_code(binary, range.start + size_bytes, &window);
         size_bytes += CODE_AFTER_BYTES)
        memcpy(code + size_bytes, window.after, CODE_AFTER_BYTES);
    return code_dispatch_offset(code, size_bytes, LEAST_PRESENT_OFFSET, MOST_PRESENT_OFFSET);
}

VulkanLoader vulkan_loader_at(const Binary *binary, uint64_t bias)
{
    g_autoptr(Elf) elf = binary->fd < 0 ? NULL : elf_file_read(binary->fd);
    VulkanLoader loader = {.loaded_ns = clock_now_ns()};
    GElf_Phdr segment;
    for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
        /* They start as zeros, and so lie past what the file holds. */
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_W &&
            segment.p_memsz > segment.p_filesz)
            loader.variables = (AddressRange){(bias + segment.p_vaddr + segment.p_filesz) / 8 * 8,
                                              bias + segment.p_vaddr + segment.p_memsz};
    }
    loader.present_offset = elf ? read_present_offset(binary) : 0;
    return loader;
}

bool vulkan_loader_is_due(const VulkanLoader *loader)
{
    return loader->present_offset && clock_now_ns() >= loader->next_look_ns;
}

static uint64_t read_word(int memory_fd, uint64_t address)
{
    uint64_t word = 0;
    return pread(memory_fd, &word, sizeof word, (off_t)address) == sizeof word ? word : 0;
}

static bool holds(const GArray *addresses, uint64_t address)
{
    FOR_EACH (const uint64_t, other, addresses) {
        if (*other == address)
            return true;
    }
    return false;
}

/* Adds what those words point to, if its second word is `mark`. */
static void follow_links(int memory_fd, uint64_t address, size_t word_count, uint64_t mark,
                         GArray *nodes)
{
    g_autofree uint64_t *words = g_new(uint64_t, word_count + 1);
    ssize_t size_bytes = pread(memory_fd, words, word_count * sizeof *words, (off_t)address);
    for (ssize_t i = 0; i < size_bytes / 8 && nodes->len < NODE_LIMIT; i++) {
        if (words[i] > UINT16_MAX && words[i] % 8 == 0 && !holds(nodes, words[i]) &&
            read_word(memory_fd, words[i] + 8) == mark)
            g_array_append_val(nodes, words[i]);
    }
}

/* A driver's second word is its instance, and its third the newest of its devices. */
static void add_functions(const VulkanLoader *loader, int memory_fd, uint64_t instance,
                          GArray *functions)
{
    g_autoptr(GArray) drivers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    follow_links(memory_fd, instance, INSTANCE_WORDS, instance, drivers);
    for (guint i = 0; i < drivers->len; i++) {
        uint64_t driver = g_array_index(drivers, uint64_t, i);
        follow_links(memory_fd, driver, DRIVER_WORDS, instance, drivers);
        uint64_t device = read_word(memory_fd, driver + 16);
        uint64_t function = read_word(memory_fd, device + loader->present_offset);
        if (function && read_word(memory_fd, device) == DEVICE_MAGIC && !holds(functions, function))
            g_array_append_val(functions, function);
    }
}

GArray *vulkan_loader_look(VulkanLoader *loader, int memory_fd)
{
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) instances = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    follow_links(memory_fd, loader->variables.start,
                 MIN((loader->variables.end - loader->variables.start) / 8, VARIABLE_WORD_LIMIT),
                 INSTANCE_MAGIC, instances);
    for (guint i = 0; i < instances->len; i++) {
        uint64_t instance = g_array_index(instances, uint64_t, i);
        follow_links(memory_fd, instance, INSTANCE_WORDS, INSTANCE_MAGIC, instances);
        add_functions(loader, memory_fd, instance, functions);
    }
    int64_t now_ns = clock_now_ns();
    loader->has_device = functions->len > 0;
    if (loader->has_device || now_ns - loader->loaded_ns > EAGER_NS)
        loader->next_look_ns = now_ns + REST_NS;
    return functions;
}

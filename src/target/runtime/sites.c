#include "target/runtime/sites.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "arch/abi.h"

#define SERIAL_STEP (UINT64_C(1) << 34)

TickscopeModule executable_module;

Site *sites_find(Sites *sites, const void *format, uint64_t types, uint64_t key)
{
    Site *site = sites_first_slot(sites, format, key);
    while (site->plan != SITE_EMPTY && !site_matches(site, format, types, key))
        site = site + 1 == sites->slots + SITE_SLOTS ? sites->slots : site + 1;
    return site;
}

void sites_clear(Sites *sites)
{
    if (sites->count > 0)
        memset(sites, 0, sizeof *sites);
}

/* Linkers put the headers, the code and the read-only data first, in pages that touch. */
static uint64_t measure_constants(const ElfW(Ehdr) * image)
{
    if (!image)
        return 0;
    const ElfW(Phdr) *segments = (const void *)((const char *)image + image->e_phoff);
    uint64_t start = 0;
    uint64_t end = 0;
    for (int index = 0; index < image->e_phnum; index++) {
        const ElfW(Phdr) *segment = &segments[index];
        if (segment->p_type != PT_LOAD)
            continue;
        if (end == 0)
            start = end = segment->p_vaddr - segment->p_offset;
        if (segment->p_flags & PF_W ||
            segment->p_vaddr / PAGE_BYTES > (end + PAGE_BYTES - 1) / PAGE_BYTES)
            break;
        end = segment->p_vaddr + segment->p_memsz;
    }
    return end - start;
}

bool module_holds_constant(TickscopeModule *module, const void *text)
{
    static uint64_t last_serial;
    if (!__atomic_load_n(&module->reserved[MODULE_SERIAL], __ATOMIC_ACQUIRE)) {
        __atomic_store_n(&module->reserved[MODULE_CONSTANT_SIZE], measure_constants(module->image),
                         __ATOMIC_RELAXED);
        __atomic_store_n(&module->reserved[MODULE_SERIAL],
                         __atomic_add_fetch(&last_serial, SERIAL_STEP, __ATOMIC_RELAXED),
                         __ATOMIC_RELEASE);
    }
    return module_contains(module, text) || module_contains(&executable_module, text);
}

__attribute__((constructor)) static void measure_executable(void)
{
    const ElfW(Ehdr) *image = (const ElfW(Ehdr) *)getauxval(AT_PHDR) - 1;
    if ((uintptr_t)image % PAGE_BYTES == 0 && memcmp(image->e_ident, ELFMAG, SELFMAG) == 0) {
        executable_module.image = image;
        executable_module.reserved[MODULE_CONSTANT_SIZE] = measure_constants(image);
    }
}

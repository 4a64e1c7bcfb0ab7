#include "target/runtime/imports.h"

#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

#include "arch/abi.h"

typedef struct Redirection {
    const char *path; /* NULL for all modules */
    const char *name;
    void *function;
} Redirection;

typedef struct Module {
    uintptr_t bias;
    uintptr_t read_only_start; /* the pages that the loader protects after relocation */
    uintptr_t read_only_end;
    uintptr_t tags[DT_NUM];
} Module;

static uintptr_t page_of(uintptr_t address)
{
    return address - address % PAGE_BYTES;
}

static void read_module(Module *module, const struct dl_phdr_info *info)
{
    *module = (Module){.bias = info->dlpi_addr};
    for (int index = 0; index < info->dlpi_phnum; index++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[index];
        uintptr_t start = module->bias + segment->p_vaddr;
        if (segment->p_type == PT_GNU_RELRO) {
            module->read_only_start = page_of(start);
            module->read_only_end = page_of(start + segment->p_memsz);
        }
        if (segment->p_type != PT_DYNAMIC)
            continue;
        for (const ElfW(Dyn) *entry = (const void *)start; entry->d_tag != DT_NULL; entry++) {
            if (entry->d_tag > 0 && entry->d_tag < DT_NUM)
                module->tags[entry->d_tag] = entry->d_un.d_val;
        }
    }
}

/* The loader adds the bias to these only where the dynamic section is writable. */
static const void *table_at(const Module *module, int tag)
{
    uintptr_t address = module->tags[tag];
    return (const void *)(address < module->bias ? address + module->bias : address);
}

static void write_slot(const Module *module, uintptr_t slot, void *function)
{
    bool is_read_only = slot >= module->read_only_start && slot < module->read_only_end;
    if (is_read_only && mprotect((void *)page_of(slot), PAGE_BYTES, PROT_READ | PROT_WRITE) != 0)
        return;
    __atomic_store_n((void **)slot, function, __ATOMIC_RELEASE);
    if (is_read_only)
        mprotect((void *)page_of(slot), PAGE_BYTES, PROT_READ);
}

static void redirect_in_table(const Module *module, const ElfW(Rela) * relocations,
                              size_t size_bytes, const Redirection *redirection)
{
    const ElfW(Sym) *symbols = table_at(module, DT_SYMTAB);
    const char *names = table_at(module, DT_STRTAB);
    for (size_t index = 0; index < size_bytes / sizeof *relocations; index++) {
        uint64_t info = relocations[index].r_info;
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(info)];
        if ((ELF64_R_TYPE(info) == RELOCATION_JUMP_SLOT ||
             ELF64_R_TYPE(info) == RELOCATION_GLOB_DAT) &&
            symbol->st_shndx == SHN_UNDEF &&
            strcmp(names + symbol->st_name, redirection->name) == 0)
            write_slot(module, module->bias + relocations[index].r_offset, redirection->function);
    }
}

static int redirect_in_module(struct dl_phdr_info *info, size_t size, void *redirection)
{
    (void)size;
    const char *path = ((const Redirection *)redirection)->path;
    if (path && strcmp(path, info->dlpi_name) != 0)
        return 0;
    Module module;
    read_module(&module, info);
    redirect_in_table(&module, table_at(&module, DT_JMPREL), module.tags[DT_PLTRELSZ], redirection);
    redirect_in_table(&module, table_at(&module, DT_RELA), module.tags[DT_RELASZ], redirection);
    return 0;
}

void imports_redirect(const char *name, void *function)
{
    imports_redirect_in(NULL, name, function);
}

void imports_redirect_in(const char *path, const char *name, void *function)
{
    dl_iterate_phdr(redirect_in_module, &(Redirection){path, name, function});
}

#include "symbols/binary/symbol_search.h"

#include "symbols/binary/elf_file.h"

struct SymbolSearch {
    Elf *elf;
    const Elf64_Sym *symbols;
    size_t count;
    size_t names_section;
    uint64_t end;       /* of the loaded image */
    FoundSymbol latest; /* an array of locks is asked about once for each */
};

SymbolSearch *symbol_search_new(const Binary *binary)
{
    SymbolSearch *search = g_new0(SymbolSearch, 1);
    Elf *elf = search->elf = binary->fd < 0 ? NULL : elf_file_map(binary->fd);
    ElfSection section;
    if (!elf || gelf_getclass(elf) != ELFCLASS64 ||
        !(elf_file_find_section(elf, ".symtab", &section) ||
          elf_file_find_section(elf, ".dynsym", &section)))
        return search;
    const Elf_Data *data = elf_getdata(section.handle, NULL);
    if (data && data->d_buf && data->d_type == ELF_T_SYM) {
        search->symbols = data->d_buf;
        search->count = data->d_size / sizeof(Elf64_Sym);
        search->names_section = section.header.sh_link;
    }
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        search->end = MAX(search->end, segment.p_vaddr + segment.p_memsz);
    return search;
}

void symbol_search_free(SymbolSearch *search)
{
    elf_end(search->elf);
    g_free(search);
}

FoundSymbol symbol_search_find(SymbolSearch *search, uint64_t address)
{
    if (address >= search->end)
        return (FoundSymbol){0};
    if (address >= search->latest.range.start && address < search->latest.range.end)
        return search->latest;
    FoundSymbol found = {0};
    for (size_t i = 0; i < search->count && !found.name; i++) {
        const Elf64_Sym *symbol = &search->symbols[i];
        int type = ELF64_ST_TYPE(symbol->st_info);
        if (address - symbol->st_value < symbol->st_size && symbol->st_shndx != SHN_UNDEF &&
            (type == STT_FUNC || type == STT_OBJECT))
            found = (FoundSymbol){{symbol->st_value, symbol->st_value + symbol->st_size},
                                  elf_strptr(search->elf, search->names_section, symbol->st_name)};
    }
    return search->latest = found;
}

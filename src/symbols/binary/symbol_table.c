#include "symbols/binary/symbol_table.h"

#include "symbols/binary/elf_file.h"
#include "symbols/names/demangle.h"

struct SymbolTable {
    GArray *symbols;
    GArray *aliases;
    bool is_sorted;
    uint32_t unit_count;
    GHashTable *shared_names; /* names that several local functions have; made on first use */
};

SymbolTable *symbol_table_new(void)
{
    SymbolTable *table = g_new0(SymbolTable, 1);
    table->symbols = g_array_new(FALSE, FALSE, sizeof(Symbol));
    table->aliases = g_array_new(FALSE, FALSE, sizeof(Symbol));
    return table;
}

void symbol_table_free(SymbolTable *table)
{
    g_array_unref(table->symbols);
    g_array_unref(table->aliases);
    g_clear_pointer(&table->shared_names, g_hash_table_unref);
    g_free(table);
}

void symbol_table_add(SymbolTable *table, const Symbol *symbol)
{
    g_array_append_vals(table->symbols, symbol, 1);
    table->is_sorted = false;
}

/* Assembly often leaves its functions without a type or a size. */
static bool read_code_range(Elf *elf, const GElf_Sym *entry, AddressRange *range)
{
    int type = GELF_ST_TYPE(entry->st_info);
    GElf_Shdr section;
    if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
        !gelf_getshdr(elf_getscn(elf, entry->st_shndx), &section) ||
        !(section.sh_flags & SHF_EXECINSTR))
        return false;
    range->start = entry->st_value;
    range->end =
        entry->st_size ? entry->st_value + entry->st_size : section.sh_addr + section.sh_size;
    return range->start >= section.sh_addr && range->start < range->end;
}

void symbol_table_add_file(SymbolTable *table, Elf *elf)
{
    ElfSection section;
    bool is_whole = elf_file_find_section(elf, ".symtab", &section);
    if (!is_whole && !elf_file_find_section(elf, ".dynsym", &section))
        return;
    Elf_Data *data = elf_getdata(section.handle, NULL);
    GElf_Sym entry;
    table->unit_count++;
    for (int i = 0; gelf_getsym(data, i, &entry); i++) {
        table->unit_count += GELF_ST_TYPE(entry.st_info) == STT_FILE;
        int binding = GELF_ST_BIND(entry.st_info);
        Symbol symbol = {.unit = binding == STB_LOCAL ? table->unit_count : 0,
                         .is_weak = binding == STB_WEAK,
                         .is_sized = entry.st_size != 0,
                         .is_resolver = GELF_ST_TYPE(entry.st_info) == STT_GNU_IFUNC};
        /* With only exported symbols, the next symbol may be many functions away. */
        if (!(is_whole || symbol.is_sized) || !read_code_range(elf, &entry, &symbol.range))
            continue;
        symbol.name = elf_strptr(elf, section.header.sh_link, entry.st_name);
        if (symbol.name && *symbol.name)
            symbol_table_add(table, &symbol);
    }
}

/* Puts the best of several names for one address first: `malloc` before `__libc_malloc`. */
static int compare_symbols(const void *left, const void *right)
{
    const Symbol *a = left;
    const Symbol *b = right;
    if (a->range.start != b->range.start)
        return a->range.start < b->range.start ? -1 : 1;
    ssize_t demerits[] = {
        b->is_stub - a->is_stub,
        b->is_sized - a->is_sized,
        (a->unit != 0) - (b->unit != 0),
        (ssize_t)strspn(a->name, "_") - (ssize_t)strspn(b->name, "_"),
        a->is_weak - b->is_weak,
        (ssize_t)strcspn(a->name, "@") - (ssize_t)strcspn(b->name, "@"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(demerits); i++) {
        if (demerits[i])
            return demerits[i] < 0 ? -1 : 1;
    }
    return strcmp(a->name, b->name);
}

/* Keeps one symbol for each address, and sets aside labels inside a function. */
static void sort(SymbolTable *table)
{
    g_array_sort(table->symbols, compare_symbols);
    Symbol *symbols = (Symbol *)table->symbols->data;
    guint count = 0;
    for (guint i = 0; i < table->symbols->len; i++) {
        const Symbol *last = count ? &symbols[count - 1] : NULL;
        bool is_inside = last && last->is_sized && symbols[i].range.start < last->range.end &&
                         (!symbols[i].is_sized || symbols[i].range.end <= last->range.end);
        if (!is_inside && !(last && last->range.start == symbols[i].range.start))
            symbols[count++] = symbols[i];
        else
            g_array_append_val(table->aliases, symbols[i]);
    }
    g_array_set_size(table->symbols, count);
    table->is_sorted = true;
}

GArray *symbol_table_symbols(SymbolTable *table)
{
    if (!table->is_sorted)
        sort(table);
    return table->symbols;
}

GArray *symbol_table_aliases(SymbolTable *table)
{
    symbol_table_symbols(table);
    return table->aliases;
}

const Symbol *symbol_table_find(SymbolTable *table, uint64_t address)
{
    return ranges_find(symbol_table_symbols(table), address);
}

/* A slot is bound by name, or by calling a resolver, which has the function's name itself. */
static const char *relocation_name(SymbolTable *table, Elf *elf, const ElfSection *section,
                                   const GElf_Rela *relocation)
{
    if (!GELF_R_SYM(relocation->r_info)) {
        const Symbol *resolver = symbol_table_find(table, relocation->r_addend);
        return resolver ? resolver->name : NULL;
    }
    Elf_Scn *symbols = elf_getscn(elf, section->header.sh_link);
    GElf_Shdr header;
    GElf_Sym entry;
    if (!gelf_getshdr(symbols, &header) ||
        !gelf_getsym(elf_getdata(symbols, NULL), GELF_R_SYM(relocation->r_info), &entry))
        return NULL;
    return elf_strptr(elf, header.sh_link, entry.st_name);
}

/* Adds the nameless stubs of one section to `stubs`, under the addresses of their GOT slots. */
static void find_stubs(const Binary *binary, const ElfSection *section, uint64_t got_address,
                       GHashTable *stubs)
{
    uint64_t end = section->header.sh_addr + section->header.sh_size;
    uint64_t size_bytes = 0;
    CodeWindow code;
    for (uint64_t address = section->header.sh_addr;
         address < end && binary_read_code(binary, address, &code); address += size_bytes) {
        size_bytes = code_plt_stub_size(&code);
        int64_t distance;
        bool is_stub = code_is_plt_stub(&code, &distance);
        uint64_t slot_address = address + distance;
        if (binary->is_32_bit ? !code_is_32_bit_plt_stub(&code, got_address, &slot_address)
                              : !is_stub)
            continue;
        Symbol stub = {{address, address + size_bytes}, .is_sized = true, .is_stub = true};
        g_hash_table_insert(stubs, GSIZE_TO_POINTER(slot_address), g_memdup2(&stub, sizeof stub));
    }
}

/* The relocations of 32-bit code have no addend. */
static bool read_relocation(Elf_Data *data, int index, GElf_Rela *relocation)
{
    GElf_Rel plain;
    if (!gelf_getrel(data, index, &plain))
        return gelf_getrela(data, index, relocation);
    *relocation = (GElf_Rela){plain.r_offset, plain.r_info, 0};
    return true;
}

void symbol_table_add_stubs(SymbolTable *table, const Binary *binary, Elf *elf)
{
    ElfSection got;
    bool has_got =
        elf_file_find_section(elf, ".got.plt", &got) || elf_file_find_section(elf, ".got", &got);
    g_autoptr(GHashTable) stubs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (ElfSection section = {0}; elf_file_next_section(elf, &section);) {
        if (elf_section_is_plt(&section))
            find_stubs(binary, &section, has_got ? got.header.sh_addr : 0, stubs);
    }
    g_autoptr(GArray) named = g_array_new(FALSE, FALSE, sizeof(Symbol));
    for (ElfSection section = {0}; elf_file_next_section(elf, &section);) {
        if ((section.header.sh_type != SHT_RELA && section.header.sh_type != SHT_REL) ||
            !(section.header.sh_flags & SHF_ALLOC))
            continue;
        Elf_Data *data = elf_getdata(section.handle, NULL);
        GElf_Rela relocation;
        for (int i = 0; read_relocation(data, i, &relocation); i++) {
            Symbol *stub = g_hash_table_lookup(stubs, GSIZE_TO_POINTER(relocation.r_offset));
            if (stub && (stub->name = relocation_name(table, elf, &section, &relocation)))
                g_array_append_vals(named, stub, 1);
        }
    }
    FOR_EACH (Symbol, symbol, named)
        symbol_table_add(table, symbol);
}

void symbol_table_follow_jumps(SymbolTable *table, const Binary *binary, GArray *functions)
{
    sort(table);
    g_autoptr(GArray) jumpers = g_array_copy(table->symbols);
    for (guint i = 0; i < jumpers->len; i++) {
        Symbol symbol = g_array_index(jumpers, Symbol, i);
        CodeWindow code;
        int64_t distance;
        if (!binary_read_code(binary, symbol.range.start, &code) ||
            !code_only_jumps(&code, &distance))
            continue;
        const AddressRange *target = ranges_find(functions, symbol.range.start + distance);
        if (target && !symbol_table_find(table, target->start)) {
            symbol.range = *target;
            symbol_table_add(table, &symbol);
        }
    }
}

static bool name_is_shared(SymbolTable *table, const Symbol *symbol)
{
    if (!table->shared_names) {
        g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
        table->shared_names = g_hash_table_new(g_str_hash, g_str_equal);
        FOR_EACH (const Symbol, other, table->symbols) {
            if (other->unit && !g_hash_table_add(seen, (void *)other->name))
                g_hash_table_add(table->shared_names, (void *)other->name);
        }
    }
    g_autofree char *base = g_strndup(symbol->name, symbol_base_length(symbol->name));
    return g_hash_table_contains(table->shared_names, base);
}

void symbol_table_describe(SymbolTable *table, const Symbol *symbol, const char *file, int64_t line,
                           CodeLocations *places)
{
    FunctionName function = function_name_from_symbol(symbol->name);
    const char *suffix = symbol->is_stub ? "@plt" : "";
    g_autofree char *name = g_strconcat(function.name, suffix, NULL);
    g_autofree char *signature = g_strconcat(function.signature, suffix, NULL);
    function_name_clear(&function);
    uint64_t variant = symbol->unit && name_is_shared(table, symbol) ? symbol->unit : 0;
    code_locations_add(
        places, &(CodeLocation){name, signature, .variant = variant, .file = file, .line = line});
}

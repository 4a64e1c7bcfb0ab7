#include "symbols/unwind/table.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include "symbols/binary/elf_file.h"
#include "symbols/binary/function_ranges.h"
#include "symbols/dwarf/debug_sections.h"
#include "symbols/go/go_unwind.h"

struct UnwindTable {
    const Binary *binary;
    Elf *elf;
    Dwarf_CFI *eh_frame;
    Dwarf *dwarf; /* of .debug_frame alone; opened when .eh_frame first lacks an address */
    bool tried_dwarf;
    DebugSearch *search;
    Binary *debug_file; /* if that has the .debug_frame */
    Elf *debug_elf;
    GPtrArray *inflated;
    GoTable *go;
    GArray *stub_ranges;
    GArray *function_ranges;   /* NULL until they are needed */
    GHashTable *general_rules; /* by the end of the addresses that each covers */
};

static void general_rule_free(void *data)
{
    GeneralRule *rule = data;
    g_free(rule->cfa.operations);
    for (int number = 0; number < REGISTER_COUNT; number++)
        g_free(rule->registers[number].operations);
    g_free(rule);
}

/* libdw uses .eh_frame_hdr only if that section's header comes before .eh_frame's, and otherwise
 * parses every entry. gold writes them in the other order, so they change places in memory. */
static void put_index_first(Elf *elf)
{
    ElfSection entries = {0}, index = {0};
    if (elf_file_find_section(elf, ".eh_frame", &entries) &&
        elf_file_find_section(elf, ".eh_frame_hdr", &index) &&
        elf_ndxscn(entries.handle) < elf_ndxscn(index.handle)) {
        gelf_update_shdr(entries.handle, &index.header);
        gelf_update_shdr(index.handle, &entries.header);
    }
}

UnwindTable *unwind_table_new(const Binary *binary, DebugSearch *search)
{
    UnwindTable *table = g_new0(UnwindTable, 1);
    table->binary = binary;
    table->search = search;
    table->inflated = g_ptr_array_new_with_free_func(g_free);
    table->stub_ranges = g_array_new(FALSE, FALSE, sizeof(AddressRange));
    table->general_rules = g_hash_table_new_full(NULL, NULL, NULL, general_rule_free);
    if (!binary_is_intact(binary) || !(table->elf = elf_file_read(binary->fd)))
        return table;

    put_index_first(table->elf);
    table->eh_frame = dwarf_getcfi_elf(table->elf);
    table->go = go_table_new(table->elf);
    for (ElfSection section = {0}; elf_file_next_section(table->elf, &section);) {
        AddressRange range = {section.header.sh_addr,
                              section.header.sh_addr + section.header.sh_size};
        if (elf_section_is_plt(&section))
            g_array_append_val(table->stub_ranges, range);
    }
    ranges_sort(table->stub_ranges);
    return table;
}

uint64_t unwind_table_function(UnwindTable *table, uint64_t address)
{
    if (!table->function_ranges)
        table->function_ranges = function_ranges_read(table->elf);
    const AddressRange *range = ranges_find(table->function_ranges, address);
    return range ? range->start : 0;
}

void unwind_table_free(UnwindTable *table)
{
    g_clear_pointer(&table->function_ranges, g_array_unref);
    g_hash_table_unref(table->general_rules);
    g_array_unref(table->stub_ranges);
    dwarf_end(table->dwarf);
    dwarf_cfi_end(table->eh_frame);
    go_table_free(table->go);
    elf_end(table->debug_elf);
    binary_free(table->debug_file);
    elf_end(table->elf);
    g_ptr_array_unref(table->inflated);
    g_free(table);
}

static void open_debug_frame(UnwindTable *table)
{
    Elf *elf = table->elf;
    if (!elf_file_has_dwarf_section(elf, "frame") && table->search) {
        FileQuery query = {NEED_DEBUG, table->binary->build_id, table->binary->path, NULL, 0};
        query.link_name = dwelf_elf_gnu_debuglink(elf, &query.link_checksum);
        g_autoptr(GString) remarks = g_string_new(NULL);
        g_autoptr(Binary) file = debug_search_find(table->search, &query, remarks);
        g_autoptr(Elf) debug_elf = file ? elf_file_read(file->fd) : NULL;
        if (!debug_elf || !elf_file_has_dwarf_section(debug_elf, "frame"))
            return;
        table->debug_file = g_steal_pointer(&file);
        elf = table->debug_elf = g_steal_pointer(&debug_elf);
    }
    elf_file_keep_dwarf_sections(elf, (const char *[]){"frame", NULL});
    debug_sections_inflate_zstd(elf, table->inflated);
    table->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
}

/* Returns what the caller frees, or NULL. */
static Dwarf_Frame *find_frame(UnwindTable *table, uint64_t address)
{
    Dwarf_Frame *frame = NULL;
    if (dwarf_cfi_addrframe(table->eh_frame, address, &frame) == 0)
        return frame;
    if (!table->tried_dwarf && table->elf && binary_is_intact(table->binary)) {
        table->tried_dwarf = true;
        open_debug_frame(table);
    }
    return dwarf_cfi_addrframe(dwarf_getcfi(table->dwarf), address, &frame) == 0 ? frame : NULL;
}

/* The rules of an address, in a binary of either width. */
typedef struct Row {
    Dwarf_Frame *frame;
    bool is_32_bit;
} Row;

static uint64_t register_of(Row row, uint64_t dwarf_number)
{
    if (!row.is_32_bit)
        return dwarf_number;
    return dwarf_number < COMPAT_REGISTER_COUNT ? compat_registers[dwarf_number] : REGISTER_COUNT;
}

/* A register that 32-bit code lacks gets a number that has no rule. */
static int dwarf_number_of(Row row, int number)
{
    const uint8_t *place = memchr(compat_registers, number, COMPAT_REGISTER_COUNT);
    return !row.is_32_bit ? number : place ? (int)(place - compat_registers) : INT16_MAX;
}

/* libdw builds short expressions in its caller's memory. */
typedef struct RegisterRule {
    UnwindExpression expression;
    Dwarf_Op storage[3];
} RegisterRule;

/* An undefined register comes back empty too, and is taken to keep its value: libdw's defaults
 * wrongly have rbx as undefined. */
static bool read_register_rule(Row row, int number, RegisterRule *rule)
{
    return dwarf_frame_register(row.frame, dwarf_number_of(row, number), rule->storage,
                                &rule->expression.operations, &rule->expression.count) == 0;
}

static bool is_saved_in_slot(Row row, const UnwindExpression *expression, int8_t *slot)
{
    const Dwarf_Op *operations = expression->operations;
    if (expression->count != 2 || operations[0].atom != DW_OP_call_frame_cfa ||
        operations[1].atom != DW_OP_plus_uconst)
        return false;
    int64_t offset = (int64_t)operations[1].number;
    int64_t word_bytes = row.is_32_bit ? COMPAT_WORD_BYTES : WORD_BYTES;
    *slot = (int8_t)(offset / word_bytes);
    return offset < 0 && offset == *slot * word_bytes;
}

static bool compile_simple(Row row, const UnwindExpression *cfa, UnwindRule *rule)
{
    const Dwarf_Op *base = cfa->operations;
    if (cfa->count != 1 || base->atom != DW_OP_bregx ||
        register_of(row, base->number) >= REGISTER_COUNT ||
        (int64_t)base->number2 != (int32_t)base->number2)
        return false;
    *rule = (UnwindRule){RULE_SIMPLE, register_of(row, base->number),
                         .cfa_offset = (int32_t)base->number2};

    RegisterRule found;
    int8_t slot;
    if (!read_register_rule(row, REGISTER_PC, &found) ||
        !is_saved_in_slot(row, &found.expression, &slot) || slot != -1)
        return false;
    /* By default the caller's stack pointer is the frame's address: two operations. */
    if (!read_register_rule(row, REGISTER_STACK, &found) || found.expression.count != 2 ||
        found.expression.operations[1].atom != DW_OP_stack_value)
        return false;
    const uint8_t *preserved = preserved_registers_of(row.is_32_bit);
    for (int i = 0; i < PRESERVED_REGISTER_COUNT; i++) {
        if (!read_register_rule(row, preserved[i], &found))
            return false;
        if (!found.expression.count)
            continue;
        if (!is_saved_in_slot(row, &found.expression, &slot))
            return false;
        rule->saved[rule->saved_count++] = (SavedRegister){preserved[i], slot};
    }
    return true;
}

static UnwindExpression copy_expression(Row row, const UnwindExpression *expression)
{
    Dwarf_Op *copy = g_memdup2(expression->operations, expression->count * sizeof(Dwarf_Op));
    for (size_t i = 0; i < expression->count; i++) {
        Dwarf_Op *operation = &copy[i];
        if (operation->atom >= DW_OP_breg0 && operation->atom <= DW_OP_breg31)
            operation->atom = DW_OP_breg0 + register_of(row, operation->atom - DW_OP_breg0);
        else if (operation->atom == DW_OP_bregx || operation->atom == DW_OP_regx)
            operation->number = register_of(row, operation->number);
    }
    return (UnwindExpression){copy, expression->count};
}

static GeneralRule *compile_general(Row row, const UnwindExpression *cfa)
{
    GeneralRule *rule = g_new0(GeneralRule, 1);
    dwarf_frame_info(row.frame, NULL, NULL, &rule->is_signal_frame);
    rule->cfa = copy_expression(row, cfa);
    for (int number = 0; number < REGISTER_COUNT; number++) {
        RegisterRule found;
        if (read_register_rule(row, number, &found))
            rule->registers[number] = copy_expression(row, &found.expression);
    }
    return rule;
}

static UnwindRule compile(UnwindTable *table, Row row)
{
    Dwarf_Addr end;
    bool is_signal_frame;
    RegisterRule return_address;
    if (dwarf_frame_info(row.frame, NULL, &end, &is_signal_frame) !=
            dwarf_number_of(row, REGISTER_PC) ||
        !read_register_rule(row, REGISTER_PC, &return_address))
        return (UnwindRule){.kind = RULE_NONE};
    /* Empty, libdw's expression is NULL for "same value" and not NULL for "undefined". */
    if (!return_address.expression.count)
        return (UnwindRule){.kind = return_address.expression.operations ? RULE_ROOT : RULE_NONE};

    UnwindExpression cfa;
    UnwindRule rule;
    if (dwarf_frame_cfa(row.frame, &cfa.operations, &cfa.count) != 0)
        return (UnwindRule){.kind = RULE_NONE};
    if (!is_signal_frame && compile_simple(row, &cfa, &rule))
        return rule;

    GeneralRule *general = g_hash_table_lookup(table->general_rules, GSIZE_TO_POINTER(end));
    if (!general) {
        general = compile_general(row, &cfa);
        g_hash_table_insert(table->general_rules, GSIZE_TO_POINTER(end), general);
    }
    return (UnwindRule){.kind = RULE_GENERAL, .general = general};
}

static bool is_in_bare_entry_point(UnwindTable *table, uint64_t address)
{
    uint64_t entry = table->binary->entry_address;
    CodeWindow code;
    if (address - entry >= ENTRY_CODE_BYTES || !binary_read_code(table->binary, entry, &code))
        return false;
    g_autofree Dwarf_Frame *frame = find_frame(table, entry);
    return !frame && code_starts_process(&code);
}

UnwindRule unwind_table_find(UnwindTable *table, uint64_t address)
{
    UnwindRule rule;
    if (table->go && go_rule_find(table->go, address, &rule))
        return rule;
    g_autofree Dwarf_Frame *frame = find_frame(table, address);
    if (frame)
        return compile(table, (Row){frame, table->binary->is_32_bit});
    if (ranges_find(table->stub_ranges, address))
        return (UnwindRule){.kind = RULE_STUB};
    return (UnwindRule){.kind = is_in_bare_entry_point(table, address) ? RULE_ROOT : RULE_NONE};
}

#include "symbols/go/go_table.h"

#include "arch/abi.h"
#include "base/each.h"
#include "symbols/binary/elf_file.h"

#define INLINING_DEPTH_LIMIT 256

/* Places in the runtime's `_func`. The flags, and the count of its data, end its fixed part. */
#define FUNCTION_NAME 4
#define FUNCTION_FRAME_SIZES 16
#define FUNCTION_FILES 20
#define FUNCTION_LINES 24
#define FUNCTION_TABLE_COUNT 28
#define FUNCTION_UNIT 32
#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2
#define TABLE_OF_INLINING 2
#define DATA_OF_INLINING 3

/* Words of the runtime's `moduledata`. */
#define MODULE_NAMES 1
#define MODULE_TEXT 22

/* What differs between versions. */
typedef struct Layout {
    uint32_t magic;
    unsigned function_bytes;       /* the fixed part of `_func` */
    unsigned function_line;        /* in `_func`; 0 if it has none */
    unsigned module_function_data; /* the word `gofunc` of `moduledata` */
    unsigned call_bytes;           /* the size of `inlinedCall`, and places in it */
    unsigned call_name;
    unsigned call_parent;
    unsigned call_line; /* 0 if it has none */
} Layout;

static const Layout layouts[] = {{0xfffffff0, 40, 0, 38, 20, 12, 16, 0},  /* Go 1.18 and 1.19 */
                                 {0xfffffff1, 44, 36, 40, 16, 4, 8, 12}}; /* from Go 1.20 */

struct GoTable {
    const Layout *layout;
    uint64_t text_address;
    size_t function_count;
    Bytes names;
    Bytes units; /* for each, offsets in `files` */
    Bytes files;
    Bytes values;    /* tables of a value for each address */
    Bytes functions; /* pairs of an offset in the code and one in here; then the `_func` records */
    Bytes function_data;
};

static Bytes from(Bytes bytes, uint64_t offset)
{
    bytes_take(&bytes, offset);
    return bytes;
}

static uint64_t number_at(Bytes bytes, uint64_t offset, unsigned size_bytes)
{
    bytes_take(&bytes, offset);
    return bytes_take_fixed(&bytes, size_bytes);
}

static const char *text_at(Bytes bytes, uint64_t offset)
{
    bytes_take(&bytes, offset);
    return bytes.size_bytes && memchr(bytes.start, '\0', bytes.size_bytes)
               ? (const char *)bytes.start
               : NULL;
}

/* The header is a magic number, two zeros, the sizes of an instruction and of a word, and words. */
static const Layout *layout_of(Bytes table)
{
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
        if (number_at(table, 0, 6) == layouts[i].magic && number_at(table, 6, 1) == 1 &&
            (number_at(table, 7, 1) == 4 || number_at(table, 7, 1) == 8))
            return &layouts[i];
    }
    return NULL;
}

static uint64_t header_word(Bytes table, unsigned place)
{
    unsigned word_bytes = number_at(table, 7, 1);
    return number_at(table, 8 + place * word_bytes, word_bytes);
}

GoTable *go_table_new_from(Bytes table, uint64_t text_address, Bytes function_data)
{
    const Layout *layout = layout_of(table);
    if (!layout)
        return NULL;
    GoTable found = {layout,
                     text_address,
                     header_word(table, 0),
                     from(table, header_word(table, 3)),
                     from(table, header_word(table, 4)),
                     from(table, header_word(table, 5)),
                     from(table, header_word(table, 6)),
                     from(table, header_word(table, 7)),
                     function_data};
    return found.function_count < found.functions.size_bytes / 8 ? g_memdup2(&found, sizeof found)
                                                                 : NULL;
}

void go_table_free(GoTable *table)
{
    g_free(table);
}

static Bytes contents_of(const ElfSection *section)
{
    const Elf_Data *data = elf_rawdata(section->handle, NULL);
    return data && data->d_buf ? (Bytes){data->d_buf, data->d_size} : (Bytes){0};
}

/* From a link-time address to the end of its section. */
static Bytes bytes_at(Elf *elf, uint64_t address)
{
    for (ElfSection section = {0}; elf_file_next_section(elf, &section);) {
        if (section.header.sh_flags & SHF_ALLOC &&
            address - section.header.sh_addr < section.header.sh_size)
            return from(contents_of(&section), address - section.header.sh_addr);
    }
    return (Bytes){0};
}

/* Finds the relocation of a place, or with 0 for the place the first one to a target. */
static bool find_relocation(Elf *elf, uint64_t place, uint64_t target, GElf_Rela *found)
{
    for (ElfSection section = {0}; elf_file_next_section(elf, &section);) {
        Elf_Data *data =
            section.header.sh_type == SHT_RELA ? elf_getdata(section.handle, NULL) : NULL;
        for (int i = 0; gelf_getrela(data, i, found); i++) {
            if (GELF_R_TYPE(found->r_info) == RELOCATION_RELATIVE &&
                (place ? found->r_offset == place : (uint64_t)found->r_addend == target))
                return true;
        }
    }
    return false;
}

/* Some linkers leave a pointer's place empty, and give its value only in a relocation. */
static uint64_t pointer_at(Elf *elf, uint64_t address, unsigned word_bytes)
{
    uint64_t value = number_at(bytes_at(elf, address), 0, word_bytes);
    GElf_Rela relocation;
    return !value && find_relocation(elf, address, 0, &relocation) ? (uint64_t)relocation.r_addend
                                                                   : value;
}

/* `moduledata` starts with pointers to the table and to its names. Returns its address, or 0. */
static uint64_t find_module(Elf *elf, uint64_t table_address, Bytes table)
{
    unsigned word_bytes = number_at(table, 7, 1);
    uint64_t names_address = table_address + header_word(table, 3);
    uint8_t pointers[2 * sizeof table_address];
    memcpy(pointers, &table_address, word_bytes);
    memcpy(pointers + word_bytes, &names_address, word_bytes);
    for (ElfSection section = {0}; elf_file_next_section(elf, &section);) {
        Bytes bytes = section.header.sh_flags & SHF_WRITE ? contents_of(&section) : (Bytes){0};
        const uint8_t *found = bytes.size_bytes
                                   ? memmem(bytes.start, bytes.size_bytes, pointers, 2 * word_bytes)
                                   : NULL;
        if (found)
            return section.header.sh_addr + (found - bytes.start);
    }
    GElf_Rela relocation;
    return find_relocation(elf, 0, names_address, &relocation)
               ? relocation.r_offset - MODULE_NAMES * word_bytes
               : 0;
}

static GoTable *open_at(Elf *elf, uint64_t address, Bytes table)
{
    const Layout *layout = layout_of(table);
    uint64_t module = layout ? find_module(elf, address, table) : 0;
    if (!module)
        return NULL;
    uint64_t word_bytes = number_at(table, 7, 1);
    uint64_t data = pointer_at(elf, module + layout->module_function_data * word_bytes, word_bytes);
    return go_table_new_from(table, pointer_at(elf, module + MODULE_TEXT * word_bytes, word_bytes),
                             bytes_at(elf, data));
}

/* In position-independent code, the table may have no section of its own. */
GoTable *go_table_new(Elf *elf)
{
    ElfSection section;
    if (!elf ||
        !(elf_file_has_section(elf, ".go.buildinfo") || elf_file_has_section(elf, ".gopclntab")))
        return NULL;
    if (elf_file_find_section(elf, ".gopclntab", &section) ||
        elf_file_find_section(elf, ".data.rel.ro.gopclntab", &section))
        return open_at(elf, section.header.sh_addr, contents_of(&section));
    Bytes bytes =
        elf_file_find_section(elf, ".data.rel.ro", &section) ? contents_of(&section) : (Bytes){0};
    GoTable *table = NULL;
    for (size_t offset = 0; !table && offset < bytes.size_bytes; offset += sizeof(uint32_t))
        table = open_at(elf, section.header.sh_addr + offset, from(bytes, offset));
    return table;
}

static uint64_t function_start(const GoTable *table, size_t index)
{
    return table->text_address + number_at(table->functions, index * 8, 4);
}

bool go_table_find(const GoTable *table, uint64_t address, GoFunction *function)
{
    size_t next =
        PARTITION_POINT(index, table->function_count + 1, function_start(table, index) <= address);
    if (next == 0 || next > table->function_count)
        return false;
    Bytes record = from(table->functions, number_at(table->functions, next * 8 - 4, 4));
    unsigned flags = number_at(record, table->layout->function_bytes - 3, 1);
    *function = (GoFunction){{function_start(table, next - 1), function_start(table, next)},
                             text_at(table->names, number_at(record, FUNCTION_NAME, 4)),
                             flags & FLAG_TOP_FRAME,
                             flags & FLAG_WRITES_SP,
                             record};
    /* The table spans C code that Go's own linker has placed, but has no lines for that code. */
    return function->name && number_at(record, FUNCTION_LINES, 4);
}

/* A table is pairs of a change of the value, with its sign in the lowest bit, and the bytes of code
 * that have this value. `place` is where the function's record has the table's offset. */
static int64_t value_at(const GoTable *table, const GoFunction *function, unsigned place,
                        uint64_t address)
{
    uint64_t offset = number_at(function->record, place, 4);
    Bytes pairs = offset ? from(table->values, offset) : (Bytes){0};
    uint32_t value = -1;
    for (uint64_t end = function->range.start; pairs.size_bytes;) {
        uint32_t change = bytes_take_leb128(&pairs, false);
        if (!change && end != function->range.start)
            break;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        end += bytes_take_leb128(&pairs, false);
        if (address < end)
            return (int32_t)value;
    }
    return -1;
}

int64_t go_table_frame_bytes(const GoTable *table, const GoFunction *function, uint64_t address)
{
    return value_at(table, function, FUNCTION_FRAME_SIZES, address);
}

static const char *file_at(const GoTable *table, const GoFunction *function, uint64_t address)
{
    int64_t number = value_at(table, function, FUNCTION_FILES, address);
    uint64_t place = number_at(function->record, FUNCTION_UNIT, 4) + number;
    return number < 0 ? NULL : text_at(table->files, number_at(table->units, place * 4, 4));
}

/* The runtime's `inlinedCall` for the innermost call that holds the address; empty if none does. */
static Bytes inlined_call_at(const GoTable *table, const GoFunction *function, uint64_t address)
{
    const Layout *layout = table->layout;
    uint64_t table_count = number_at(function->record, FUNCTION_TABLE_COUNT, 4);
    if (table_count <= TABLE_OF_INLINING ||
        number_at(function->record, layout->function_bytes - 1, 1) <= DATA_OF_INLINING)
        return (Bytes){0};
    int64_t index =
        value_at(table, function, layout->function_bytes + TABLE_OF_INLINING * 4, address);
    uint64_t calls = number_at(function->record,
                               layout->function_bytes + (table_count + DATA_OF_INLINING) * 4, 4);
    return index < 0 ? (Bytes){0} : from(table->function_data, calls + index * layout->call_bytes);
}

static void add_place(const GoTable *table, const GoFunction *function, uint64_t address,
                      const char *name, int64_t function_line, CodeLocations *places)
{
    const char *file = file_at(table, function, address);
    int64_t line = value_at(table, function, FUNCTION_LINES, address);
    code_locations_add(places, &(CodeLocation){name, name, file, function_line, .file = file,
                                               .line = MAX(line, 0)});
}

bool go_table_describe(const GoTable *table, uint64_t address, CodeLocations *places)
{
    const Layout *layout = table->layout;
    GoFunction function;
    if (!go_table_find(table, address, &function))
        return false;
    for (int depth = 0; depth < INLINING_DEPTH_LIMIT; depth++) {
        Bytes call = inlined_call_at(table, &function, address);
        const char *name =
            call.size_bytes ? text_at(table->names, number_at(call, layout->call_name, 4)) : NULL;
        if (!name)
            break;
        add_place(table, &function, address, name,
                  layout->call_line ? number_at(call, layout->call_line, 4) : 0, places);
        address = function.range.start + number_at(call, layout->call_parent, 4);
    }
    add_place(table, &function, address, function.name,
              layout->function_line ? number_at(function.record, layout->function_line, 4) : 0,
              places);
    return true;
}

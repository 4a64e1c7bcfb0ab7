#include "instrument/translate/archive.h"

#include "symbols/binary/elf_file.h"
#include "symbols/names/demangle.h"

static void clear_origin(void *origin)
{
    g_free(((CodeOrigin *)origin)->region.path);
}

void code_origin_release(CodeOrigin *origin)
{
    if (origin)
        g_rc_box_release_full(origin, clear_origin);
}

static void clear_code(void *code)
{
    code_origin_release(((ArchivedCode *)code)->origin);
}

Archive *archive_new(SegmentSink *sink, void *context)
{
    Archive *archive = g_new(Archive, 1);
    *archive = (Archive){.code = g_array_new(FALSE, FALSE, sizeof(ArchivedCode)),
                         .operands = g_array_new(FALSE, FALSE, sizeof(OperandRow)),
                         .blocks = g_array_new(FALSE, FALSE, sizeof(BlockRow)),
                         .data = g_array_new(FALSE, FALSE, sizeof(DataRow)),
                         .names = g_string_chunk_new(1 << 16),
                         .sink = sink,
                         .context = context};
    g_array_set_clear_func(archive->code, clear_code);
    segment_writer_init(&archive->segment);
    return archive;
}

void archive_free(Archive *archive)
{
    if (!archive)
        return;
    g_array_unref(archive->code);
    g_array_unref(archive->operands);
    g_array_unref(archive->blocks);
    g_array_unref(archive->data);
    g_string_chunk_free(archive->names);
    segment_writer_clear(&archive->segment);
    g_free(archive);
}

void archive_add_code(Archive *archive, Translation *translation, CodeOrigin *origin)
{
    BlockRow *row = &translation->row;
    row->first_code_id = archive->code->len + 1;
    row->first_operand_id = archive->operands->len + 1;
    for (int64_t i = 0; i < row->instruction_count; i++) {
        unsigned start = translation->starts[i];
        ArchivedCode code = {.address = translation->address + start,
                             .origin = g_rc_box_acquire(origin),
                             .size_bytes = translation->starts[i + 1] - start};
        memcpy(code.bytes, translation->bytes + start, code.size_bytes);
        g_array_append_val(archive->code, code);
    }
    for (int64_t i = 0; i < row->operand_count; i++) {
        translation->operands[i].id = row->first_operand_id + i;
        g_array_append_val(archive->operands, translation->operands[i]);
    }
}

int64_t archive_add_block(Archive *archive, BlockRow row)
{
    row.id = archive->blocks->len + 1;
    g_array_append_val(archive->blocks, row);
    return row.id;
}

void archive_end_segment(Archive *archive)
{
    if (archive->segment.steps_end > archive->segment.steps)
        archive->sink(segment_writer_finish(&archive->segment), archive->segment_seq,
                      archive->context);
    archive->segment_seq = archive->instruction_count;
}

static void add_data(Archive *archive, DataKind kind, uint64_t address, uint64_t size_bytes,
                     const char *name)
{
    DataRow row = {archive->data->len + 1, kind, (int64_t)address, (int64_t)size_bytes,
                   g_string_chunk_insert(archive->names, name)};
    g_array_append_val(archive->data, row);
}

static void add_variables(Archive *archive, Elf *elf, uint64_t bias)
{
    ElfSection section = {0};
    if (!elf_file_find_section(elf, ".symtab", &section) &&
        !elf_file_find_section(elf, ".dynsym", &section))
        return;
    Elf_Data *symbols = elf_getdata(section.handle, NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
        const char *name = elf_strptr(elf, section.header.sh_link, symbol.st_name);
        if (!name || GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || !symbol.st_size ||
            symbol.st_shndx == SHN_UNDEF)
            continue;
        FunctionName demangled = function_name_from_symbol(name);
        add_data(archive, DATA_VARIABLE, bias + symbol.st_value, symbol.st_size,
                 demangled.signature);
        function_name_clear(&demangled);
    }
}

static void add_library(Archive *archive, const Library *library)
{
    g_autoptr(Elf) elf = elf_file_read(library->binary->fd);
    GElf_Phdr header;
    for (int i = 0; elf && gelf_getphdr(elf, i, &header); i++)
        if (header.p_type == PT_LOAD)
            add_data(archive, DATA_MODULE, library->bias + header.p_vaddr, header.p_memsz,
                     library->file.path);
    if (elf)
        add_variables(archive, elf, library->bias);
}

static bool is_of_library(const Target *target, const Region *region)
{
    for (guint i = 0; i < target->libraries->len; i++)
        if (((const Library *)target->libraries->pdata[i])->file.inode == region->inode)
            return true;
    return false;
}

void archive_add_data(Archive *archive, const Target *target, uint64_t stack_pointer)
{
    FOR_EACH (const Region, region, target->regions) {
        uint64_t size_bytes = region->range.end - region->range.start;
        /* A fiber's stack may be a small part of the heap, or of a variable. */
        bool is_stack = g_str_equal(region->path, "[stack]") ||
                        (!*region->path && range_holds(&region->range, stack_pointer));
        if (is_stack)
            add_data(archive, DATA_STACK, region->range.start, size_bytes, "");
        else if (region->inode && !is_of_library(target, region))
            add_data(archive, DATA_FILE, region->range.start, size_bytes, region->path);
    }
    for (guint i = 0; i < target->libraries->len; i++)
        add_library(archive, target->libraries->pdata[i]);
}

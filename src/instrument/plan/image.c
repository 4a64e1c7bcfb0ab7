#include "instrument/plan/image.h"

#include "arch/registers.h"
#include "symbols/binary/elf_file.h"

static void read_dynamic(Image *image, Bytes dynamic)
{
    Elf64_Dyn entry;
    for (size_t at = 0; at + sizeof entry <= dynamic.size_bytes; at += sizeof entry) {
        memcpy(&entry, dynamic.start + at, sizeof entry);
        if (entry.d_tag == DT_NULL)
            break;
        image->names_auditor |= entry.d_tag == DT_AUDIT || entry.d_tag == DT_DEPAUDIT;
        image->has_text_relocations |=
            entry.d_tag == DT_TEXTREL || (entry.d_tag == DT_FLAGS && entry.d_un.d_val & DF_TEXTREL);
    }
}

static void read_segments(Image *image)
{
    size_t file_bytes = 0;
    const uint8_t *file = (const uint8_t *)elf_rawfile(image->elf, &file_bytes);
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(image->elf, i, &header); i++) {
        AddressRange range = {header.p_vaddr, header.p_vaddr + header.p_filesz};
        if (header.p_offset > file_bytes || header.p_filesz > file_bytes - header.p_offset ||
            range.end <= range.start)
            continue;
        ImageSegment segment = {range, file + header.p_offset, header.p_flags & PF_X,
                                header.p_flags & PF_W};
        if (header.p_type == PT_DYNAMIC)
            read_dynamic(image, (Bytes){segment.bytes, header.p_filesz});
        if (header.p_type != PT_LOAD)
            continue;
        g_array_append_val(image->segments, segment);
        if (segment.is_code)
            image->code =
                (AddressRange){image->code.end ? MIN(image->code.start, range.start) : range.start,
                               MAX(image->code.end, range.end)};
    }
    ranges_sort(image->segments);
}

static void add_pointer(Image *image, uint64_t address)
{
    if (range_holds(&image->code, address))
        g_array_append_val(image->pointers, address);
}

static void add_pointer_at(Image *image, uint64_t slot)
{
    Bytes bytes = image_bytes(image, slot);
    uint64_t word;
    if (bytes.size_bytes < sizeof word)
        return;
    memcpy(&word, bytes.start, sizeof word);
    add_pointer(image, word);
}

static void read_relocations(Image *image, const ElfSection *section)
{
    Elf_Scn *table = elf_getscn(image->elf, section->header.sh_link);
    GElf_Shdr table_header = {0};
    gelf_getshdr(table, &table_header);
    Elf_Data *symbols = elf_getdata(table, NULL);
    Elf_Data *data = elf_getdata(section->handle, NULL);
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
        GElf_Sym symbol = {0};
        if (GELF_R_SYM(relocation.r_info) &&
            gelf_getsym(symbols, GELF_R_SYM(relocation.r_info), &symbol))
            g_hash_table_insert(image->slot_names, GSIZE_TO_POINTER(relocation.r_offset),
                                elf_strptr(image->elf, table_header.sh_link, symbol.st_name));
        uint64_t address = symbol.st_value + relocation.r_addend;
        unsigned type = GELF_R_TYPE(relocation.r_info);
        if (type == RELOCATION_IRELATIVE)
            g_array_append_val(image->resolvers, address);
        else if (type == RELOCATION_RELATIVE ||
                 (type == RELOCATION_ABSOLUTE && symbol.st_shndx != SHN_UNDEF))
            add_pointer(image, address);
    }
}

/* An even word is the address of a slot. An odd one is a bitmap of the 63 slots that come next. */
static void read_packed_relocations(Image *image, const ElfSection *section)
{
    Bytes bytes = image_bytes(image, section->header.sh_addr);
    uint64_t next_slot = 0;
    for (size_t at = 0; at + WORD_BYTES <= MIN(bytes.size_bytes, section->header.sh_size);
         at += WORD_BYTES) {
        uint64_t word;
        memcpy(&word, bytes.start + at, sizeof word);
        if (word % 2 == 0) {
            add_pointer_at(image, word);
            next_slot = word + WORD_BYTES;
            continue;
        }
        for (int bit = 1; bit < 64; bit++, next_slot += WORD_BYTES) {
            if (word >> bit & 1)
                add_pointer_at(image, next_slot);
        }
    }
}

/* Nothing marks the pointers of a fixed image, so any word that could be one counts. */
static void read_words(Image *image, const ElfSection *section)
{
    Bytes bytes = image_bytes(image, section->header.sh_addr);
    size_t size_bytes = MIN(bytes.size_bytes, section->header.sh_size);
    for (size_t at = -section->header.sh_addr % WORD_BYTES; at + WORD_BYTES <= size_bytes;
         at += WORD_BYTES) {
        uint64_t word;
        memcpy(&word, bytes.start + at, sizeof word);
        add_pointer(image, word);
    }
}

static void read_section(Image *image, const ElfSection *section)
{
    const GElf_Shdr *header = &section->header;
    AddressRange range = {header->sh_addr, header->sh_addr + header->sh_size};
    if (elf_section_is_plt(section))
        g_array_append_val(image->stub_ranges, range);
    else if (header->sh_flags & SHF_EXECINSTR)
        g_array_append_val(image->code_ranges, range);
    else if (header->sh_type == SHT_RELA)
        read_relocations(image, section);
    else if (header->sh_type == SHT_RELR)
        read_packed_relocations(image, section);
    else if (image->is_fixed && header->sh_type != SHT_DYNSYM &&
             !g_str_has_prefix(section->name, ".eh_frame"))
        read_words(image, section);
}

Image *image_new(Elf *elf)
{
    Image *image = g_new0(Image, 1);
    image->elf = elf;
    image->segments = g_array_new(FALSE, FALSE, sizeof(ImageSegment));
    image->stub_ranges = g_array_new(FALSE, FALSE, sizeof(AddressRange));
    image->code_ranges = g_array_new(FALSE, FALSE, sizeof(AddressRange));
    image->pointers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    image->resolvers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    image->slot_names = g_hash_table_new(NULL, NULL);
    GElf_Ehdr header;
    image->is_fixed = gelf_getehdr(elf, &header) && header.e_type == ET_EXEC;
    read_segments(image);
    for (ElfSection section = {0}; elf_file_next_section(elf, &section);) {
        if (section.header.sh_flags & SHF_ALLOC)
            read_section(image, &section);
    }
    ranges_sort(image->stub_ranges);
    ranges_sort(image->code_ranges);
    return image;
}

void image_free(Image *image)
{
    if (!image)
        return;
    g_array_unref(image->segments);
    g_array_unref(image->stub_ranges);
    g_array_unref(image->code_ranges);
    g_array_unref(image->pointers);
    g_array_unref(image->resolvers);
    g_hash_table_unref(image->slot_names);
    g_free(image);
}

Bytes image_bytes(const Image *image, uint64_t address)
{
    const ImageSegment *segment = ranges_find(image->segments, address);
    if (!segment)
        return (Bytes){0};
    return (Bytes){segment->bytes + (address - segment->range.start), segment->range.end - address};
}

bool image_holds_code(const Image *image, uint64_t address)
{
    const ImageSegment *segment = ranges_find(image->segments, address);
    return segment && segment->is_code;
}

bool image_is_writable(const Image *image, uint64_t address)
{
    const ImageSegment *segment = ranges_find(image->segments, address);
    return segment && segment->is_writable;
}

const char *image_stub_name(const Image *image, uint64_t address)
{
    Bytes bytes =
        ranges_find(image->stub_ranges, address) ? image_bytes(image, address) : (Bytes){0};
    if (!bytes.start)
        return NULL;
    CodeWindow code = {0};
    memcpy(code.after, bytes.start, MIN(bytes.size_bytes, sizeof code.after));
    int64_t distance;
    if (!code_is_plt_stub(&code, &distance))
        return NULL;
    return g_hash_table_lookup(image->slot_names, GSIZE_TO_POINTER(address + distance));
}

bool image_imports(const Image *image, const char *const *symbols)
{
    FOR_EACH_VALUE (const char, name, image->slot_names) {
        if (name && g_strv_contains(symbols, name))
            return true;
    }
    return false;
}

bool image_imports_any(const Image *image, const char *prefix)
{
    FOR_EACH_VALUE (const char, name, image->slot_names) {
        if (name && g_str_has_prefix(name, prefix))
            return true;
    }
    return false;
}

bool image_holds_text(const Image *image, const char *text)
{
    FOR_EACH (const ImageSegment, segment, image->segments) {
        if (memmem(segment->bytes, segment->range.end - segment->range.start, text, strlen(text)))
            return true;
    }
    return false;
}

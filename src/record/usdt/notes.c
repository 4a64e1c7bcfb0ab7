#include "record/usdt/notes.h"

#include <unistd.h>

#include "arch/usdt.h"
#include "symbols/binary/elf_file.h"

#define NOTE_TYPE 3
#define NOTE_OWNER "stapsdt"

/* Three strings follow: the provider, the name, and the arguments. */
typedef struct NoteHead {
    uint64_t address;
    uint64_t base; /* where .stapsdt.base was when the other two were computed */
    uint64_t semaphore;
} NoteHead;

/* 0 unless a segment with those flags, of PF_W and PF_X, has the address in the file. */
static uint64_t file_offset_of(Elf *elf, uint64_t address, unsigned wanted, unsigned unwanted)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && (segment.p_flags & (wanted | unwanted)) == wanted &&
            address - segment.p_vaddr < segment.p_filesz)
            return address - segment.p_vaddr + segment.p_offset;
    }
    return 0;
}

/* 0 if no symbol has the name, or if several differ. */
static uint64_t find_symbol(Elf *elf, const char *name)
{
    uint64_t address = 0;
    for (ElfSection table = {0}; elf_file_next_section(elf, &table);) {
        bool has_symbols = table.header.sh_type == SHT_SYMTAB || table.header.sh_type == SHT_DYNSYM;
        Elf_Data *data = has_symbols ? elf_getdata(table.handle, NULL) : NULL;
        GElf_Sym symbol;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            if (symbol.st_shndx == SHN_UNDEF ||
                g_strcmp0(elf_strptr(elf, table.header.sh_link, symbol.st_name), name) != 0)
                continue;
            if (address && address != symbol.st_value)
                return 0;
            address = symbol.st_value;
        }
    }
    return address;
}

/* "SIZE@OPERAND", where the size is negative for a signed number, and ends in f for a real one. */
static void add_argument(Elf *elf, UsdtNote *note, const char *text)
{
    char *rest;
    long size_bytes = strtol(text, &rest, 10);
    note->kinds[note->operands.count] = *rest == 'f'     ? USDT_REAL
                                        : size_bytes < 0 ? USDT_SIGNED
                                                         : USDT_UNSIGNED;
    rest += *rest == 'f';
    struct UsdtOperand *operand = &note->operands.list[note->operands.count++];
    g_autofree char *symbol = NULL;
    bool is_known = *rest == '@' && size_bytes && size_bytes >= -8 && size_bytes <= 8 &&
                    usdt_operand_parse(rest + 1, operand, &symbol);
    uint64_t address = is_known && symbol ? find_symbol(elf, symbol) : 0;
    if (address)
        operand->displacement = (int64_t)(address - note->address + operand->displacement);
    if (is_known && (address || !symbol))
        operand->size_bytes = labs(size_bytes);
    else
        *operand = (struct UsdtOperand){.size_bytes = 8, .flags = USDT_UNKNOWN};
}

static void add_note(GArray *notes, Elf *elf, int fd, const char *bytes, size_t size_bytes)
{
    NoteHead head;
    if (size_bytes <= sizeof head)
        return;
    memcpy(&head, bytes, sizeof head);
    g_autofree char *provider = g_malloc0(size_bytes); /* with zeros for missing strings */
    memcpy(provider, bytes + sizeof head, size_bytes - sizeof head);
    const char *name = strchr(provider, 0) + 1;

    ElfSection base = {0};
    uint64_t shift = head.base && elf_file_find_section(elf, ".stapsdt.base", &base)
                         ? base.header.sh_addr - head.base
                         : 0;
    UsdtNote note = {.address = head.address + shift};
    note.file_offset = file_offset_of(elf, note.address, PF_X, PF_W);
    note.semaphore_offset =
        head.semaphore ? file_offset_of(elf, head.semaphore + shift, PF_W, 0) : 0;
    uint8_t code[USDT_SITE_BYTES];
    if (!note.file_offset || pread(fd, code, sizeof code, (off_t)note.file_offset) != sizeof code ||
        !usdt_code_is_site(code))
        return;
    g_auto(GStrv) arguments = g_strsplit(strchr(name, 0) + 1, " ", -1);
    for (char **next = arguments; *next && note.operands.count < USDT_ARGUMENT_LIMIT; next++)
        add_argument(elf, &note, *next);
    note.name = g_strconcat(provider, ":", name, NULL);
    g_array_append_val(notes, note);
}

static void clear_note(void *note)
{
    g_free(((UsdtNote *)note)->name);
}

GArray *usdt_notes_read(int fd)
{
    GArray *notes = g_array_new(FALSE, FALSE, sizeof(UsdtNote));
    g_array_set_clear_func(notes, clear_note);
    g_autoptr(Elf) elf = elf_file_read(fd);
    ElfSection section = {0};
    Elf_Data *data = elf && elf_file_find_section(elf, ".note.stapsdt", &section)
                         ? elf_getdata(section.handle, NULL)
                         : NULL;
    GElf_Nhdr header;
    size_t owner, contents;
    for (size_t at = 0; data && (at = gelf_getnote(data, at, &header, &owner, &contents));) {
        const char *bytes = data->d_buf;
        if (header.n_type == NOTE_TYPE && header.n_namesz == sizeof NOTE_OWNER &&
            memcmp(bytes + owner, NOTE_OWNER, sizeof NOTE_OWNER) == 0)
            add_note(notes, elf, fd, bytes + contents, header.n_descsz);
    }
    return notes;
}

bool usdt_read_constant(int fd, uint64_t address, char text[static USDT_TEXT_BYTES])
{
    g_autoptr(Elf) elf = elf_file_read(fd);
    uint64_t offset = elf ? file_offset_of(elf, address, 0, PF_W) : 0;
    ssize_t size_bytes = offset ? pread(fd, text, USDT_TEXT_BYTES - 1, (off_t)offset) : 0;
    text[MAX(size_bytes, 0)] = '\0';
    return size_bytes > 0;
}

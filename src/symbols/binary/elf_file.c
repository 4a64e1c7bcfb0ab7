#include "symbols/binary/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "arch/registers.h"

static struct sigaction earlier_bus_action;

int regular_file_open(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = EINVAL;
        return -1;
    }
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static void set_version(void)
{
    elf_version(EV_CURRENT);
}

static void start_libelf(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_version);
}

static Elf *begin(int fd, Elf_Cmd command)
{
    start_libelf();
    g_autoptr(Elf) elf = elf_begin(fd, command, NULL);
    return elf_kind(elf) == ELF_K_ELF ? g_steal_pointer(&elf) : NULL;
}

Elf *elf_file_read(int fd)
{
    return begin(fd, ELF_C_READ);
}

/* A build that copies over a library truncates it first, which must not end a recording. */
static void read_zeros_past_end(int signal_number, siginfo_t *info, void *context G_GNUC_UNUSED)
{
    char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % PAGE_BYTES;
    if (info->si_code == BUS_ADRERR &&
        mmap(page, PAGE_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page)
        return;
    sigaction(signal_number, &earlier_bus_action, NULL);
    raise(signal_number);
}

static void catch_bus_errors(void)
{
    struct sigaction action = {.sa_sigaction = read_zeros_past_end, .sa_flags = SA_SIGINFO};
    struct sigaction earlier;
    if (sigaction(SIGBUS, &action, &earlier) == 0 && earlier.sa_sigaction != read_zeros_past_end)
        earlier_bus_action = earlier;
}

Elf *elf_file_map(int fd)
{
    catch_bus_errors();
    return begin(fd, ELF_C_READ_MMAP);
}

Elf *elf_file_from_mapping(char *bytes, size_t size_bytes)
{
    catch_bus_errors();
    start_libelf();
    return elf_memory(bytes, size_bytes);
}

void elf_file_release_pages(Elf *elf)
{
    size_t size_bytes = 0;
    char *image = elf_rawfile(elf, &size_bytes);
    /* Where mmap fails, libelf reads the file into the heap instead, which is not page-aligned. */
    if (image && (uintptr_t)image % PAGE_BYTES == 0)
        madvise(image, size_bytes, MADV_DONTNEED);
}

char *build_id_format(const uint8_t *bytes, size_t size_bytes)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < size_bytes; i++)
        g_string_append_printf(text, "%02x", bytes[i]);
    return g_string_free(text, FALSE);
}

char *elf_file_build_id(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t size_bytes = dwelf_elf_gnu_build_id(elf, &bytes);
    return build_id_format(bytes, size_bytes > 0 ? size_bytes : 0);
}

bool elf_file_next_section(Elf *elf, ElfSection *section)
{
    size_t names_index;
    if (elf_getshdrstrndx(elf, &names_index) != 0)
        return false;
    while ((section->handle = elf_nextscn(elf, section->handle))) {
        if (!gelf_getshdr(section->handle, &section->header))
            continue;
        section->name = elf_strptr(elf, names_index, section->header.sh_name);
        if (section->name && section->header.sh_type != SHT_NOBITS && section->header.sh_size)
            return true;
    }
    return false;
}

bool elf_file_find_section(Elf *elf, const char *name, ElfSection *section)
{
    for (*section = (ElfSection){0}; elf_file_next_section(elf, section);) {
        if (g_str_equal(section->name, name))
            return true;
    }
    return false;
}

bool elf_file_find_symbol(Elf *elf, const char *table, const char *name, uint64_t *address)
{
    ElfSection section;
    Elf_Data *data =
        elf_file_find_section(elf, table, &section) ? elf_getdata(section.handle, NULL) : NULL;
    Elf_Data *names = data ? elf_getdata(elf_getscn(elf, section.header.sh_link), NULL) : NULL;
    if (!names || !names->d_buf || !memmem(names->d_buf, names->d_size, name, strlen(name)))
        return false;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        if (symbol.st_shndx != SHN_UNDEF &&
            g_strcmp0(elf_strptr(elf, section.header.sh_link, symbol.st_name), name) == 0) {
            *address = symbol.st_value;
            return true;
        }
    }
    return false;
}

bool elf_file_has_section(Elf *elf, const char *name)
{
    ElfSection section;
    return elf_file_find_section(elf, name, &section);
}

bool elf_section_is_plt(const ElfSection *section)
{
    return g_str_has_prefix(section->name, ".plt") || g_str_equal(section->name, ".iplt");
}

/* For ".debug_info" and ".zdebug_info", "info"; NULL if it is no DWARF section. */
static const char *elf_section_dwarf_name(const ElfSection *section)
{
    if (g_str_has_prefix(section->name, ".debug_") || g_str_has_prefix(section->name, ".zdebug_"))
        return strchr(section->name, '_') + 1;
    return NULL;
}

bool elf_file_has_dwarf_section(Elf *elf, const char *dwarf_name)
{
    for (ElfSection section = {0}; elf_file_next_section(elf, &section);) {
        if (g_strcmp0(elf_section_dwarf_name(&section), dwarf_name) == 0)
            return true;
    }
    return false;
}

void elf_file_keep_dwarf_sections(Elf *elf, const char *const *kept)
{
    for (ElfSection section = {0}; elf_file_next_section(elf, &section);) {
        const char *name = elf_section_dwarf_name(&section);
        if (name && !g_strv_contains(kept, name)) {
            section.header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section.handle, &section.header);
        }
    }
}

/* Opens ELF files for libelf, and finds their sections. A handle is for one thread. */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

/* Returns a descriptor, or -1 for anything but a readable regular file: no device is opened. */
int regular_file_open(const char *path);

/* A handle that copies what it is asked for; NULL if this is no ELF file. `fd` must outlive it. */
Elf *elf_file_read(int fd);

/* A handle that maps the file. Should the file shrink, this thread reads zeros past its end. */
Elf *elf_file_map(int fd);

/* The same for a file that the caller has mapped. */
Elf *elf_file_from_mapping(char *bytes, size_t size_bytes);

/* Takes the pages of a mapped file out of this process's resident memory. They return on use. */
void elf_file_release_pages(Elf *elf);

/* The build id in hexadecimal; empty if the file has none. */
char *elf_file_build_id(Elf *elf);
char *build_id_format(const uint8_t *bytes, size_t size_bytes);

/* Steps through the sections that have contents. Start with a zeroed struct. */
typedef struct ElfSection {
    Elf_Scn *handle;
    GElf_Shdr header;
    const char *name;
} ElfSection;

bool elf_file_next_section(Elf *elf, ElfSection *section);
bool elf_file_find_section(Elf *elf, const char *name, ElfSection *section);
bool elf_file_has_section(Elf *elf, const char *name);
bool elf_section_is_plt(const ElfSection *section);

/* Looks for a defined symbol in ".dynsym" or ".symtab". */
bool elf_file_find_symbol(Elf *elf, const char *table, const char *name, uint64_t *address);

bool elf_file_has_dwarf_section(Elf *elf, const char *dwarf_name);

/* libdw loads and inflates every DWARF section that it sees. This hides, from this handle alone,
 * the sections whose DWARF names are not in `kept`. */
void elf_file_keep_dwarf_sections(Elf *elf, const char *const *kept);

#include "instrument/patch/leak_check.h"

#include <unistd.h>

#include "symbols/binary/elf_file.h"

static bool names_sanitizer(Elf *elf, const char *table_name)
{
    ElfSection table = {0};
    const Elf_Data *names =
        elf_file_find_section(elf, table_name, &table) ? elf_getdata(table.handle, NULL) : NULL;
    return names && names->d_buf &&
           (memmem(names->d_buf, names->d_size, "__asan_init", sizeof "__asan_init") ||
            memmem(names->d_buf, names->d_size, "__lsan_init", sizeof "__lsan_init"));
}

/* A sanitizer starts from .preinit_array, which few other programs have. */
static bool program_is_sanitized(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", pid);
    int fd = regular_file_open(path);
    if (fd < 0)
        return false;
    Elf *elf = elf_file_read(fd);
    bool is_sanitized = elf && elf_file_has_section(elf, ".preinit_array") &&
                        (names_sanitizer(elf, ".dynstr") || names_sanitizer(elf, ".strtab"));
    elf_end(elf);
    close(fd);
    return is_sanitized;
}

static bool is_turned_off(pid_t pid)
{
    size_t size_bytes = 0;
    g_autofree char *variables = procfs_read(pid, "environ", &size_bytes);
    bool is_off = false;
    for (const char *next = variables; next < variables + size_bytes; next += strlen(next) + 1) {
        if (!g_str_has_prefix(next, "ASAN_OPTIONS=") && !g_str_has_prefix(next, "LSAN_OPTIONS="))
            continue;
        const char *last = g_strrstr(next, "detect_leaks=");
        const char *value = last ? last + strlen("detect_leaks=") : NULL;
        if (value && *value != '0' && !g_str_has_prefix(value, "false"))
            return false;
        is_off |= value != NULL;
    }
    return is_off;
}

bool process_checks_leaks(pid_t pid, const GArray *regions)
{
    return (maps_find(regions, "/libasan.so") || maps_find(regions, "/liblsan.so") ||
            maps_find(regions, "/libclang_rt.asan") || program_is_sanitized(pid)) &&
           !is_turned_off(pid);
}

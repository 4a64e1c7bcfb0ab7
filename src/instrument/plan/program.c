#include "instrument/plan/program.h"

#include <errno.h>
#include <fnmatch.h>

#include "base/duration.h"
#include "base/error.h"
#include "instrument/plan/image.h"
#include "os/maps.h"
#include "symbols/binary/binary_set.h"
#include "symbols/binary/elf_file.h"

static Program *program_new(void)
{
    Program *program = g_new0(Program, 1);
    program->modules = g_ptr_array_new_with_free_func((GDestroyNotify)hook_module_free);
    program->binaries = g_ptr_array_new_with_free_func((GDestroyNotify)binary_free);
    return program;
}

void program_free(Program *program)
{
    g_ptr_array_unref(program->modules);
    g_ptr_array_unref(program->binaries);
    binary_set_free(program->mapped);
    g_free(program);
}

/* A process shows a file under its real path, so that is its name here too. */
static bool add_file(Program *program, const char *path, char **symbol_paths)
{
    g_autofree char *real_path = realpath(path, NULL);
    Binary *binary = real_path ? binary_open(real_path) : NULL;
    if (!binary)
        return false;
    g_ptr_array_add(program->binaries, binary);
    g_ptr_array_add(program->modules, hook_module_new(binary, symbol_paths));
    return true;
}

/* The system's own loader knows where libraries are, and when it lists them it runs nothing but an
 * auditor. */
static bool add_libraries(Program *program, char **symbol_paths)
{
    const Binary *executable = program->binaries->pdata[0];
    g_autoptr(Elf) elf = elf_file_map(executable->fd);
    if (!elf_file_has_section(elf, ".interp") && !elf_file_has_section(elf, ".gnu.version_r"))
        return true;
    g_autoptr(Image) image = image_new(elf);
    if (image->names_auditor)
        return false;
    g_autofree char *list = NULL;
    int status;
    if (!g_spawn_sync(NULL, (char *[]){SYSTEM_LOADER, "--list", executable->path, NULL}, NULL,
                      G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &list, NULL, &status, NULL))
        return false;
    g_autoptr(GRegex) line = g_regex_new("^\\t(?:.*? => )?(.*/.*) \\(0x\\w+\\)$",
                                         G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(line, list, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *path = g_match_info_fetch(match, 1);
        add_file(program, path, symbol_paths);
    }
    return status == 0;
}

Program *program_open(const char *name, char **symbol_paths, GError **error)
{
    g_autoptr(Program) program = program_new();
    g_autofree char *found = g_find_program_in_path(name);
    const char *path = found ? found : name;
    if (add_file(program, path, symbol_paths)) {
        program->is_whole = add_libraries(program, symbol_paths);
        return g_steal_pointer(&program);
    }
    if (access(path, R_OK) != 0)
        error_set(error, "cannot read %s: %s; check the path", name, g_strerror(errno));
    else
        error_set(error,
                  "%s is not an " ARCHITECTURE_NAME
                  " ELF file; name the binary itself, not a script",
                  name);
    return NULL;
}

static void add_mapping(Program *program, pid_t pid, const Region *region, const char *executable,
                        char **symbol_paths)
{
    MappedFile file = {region->range, clock_now_ns(), region->inode, "", region->path};
    const Binary *binary = region->is_code ? binary_set_open(program->mapped, pid, &file) : NULL;
    for (guint i = 0; binary && i < program->modules->len; i++) {
        if (hook_module_binary(program->modules->pdata[i]) == binary)
            return;
    }
    if (binary)
        g_ptr_array_insert(program->modules, g_strcmp0(file.path, executable) ? -1 : 0,
                           hook_module_new(binary, symbol_paths));
}

Program *program_of_process(pid_t pid, char **symbol_paths, GError **error)
{
    g_autofree char *link_path = g_strdup_printf("/proc/%d/exe", pid);
    g_autofree char *executable = g_file_read_link(link_path, NULL);
    g_autoptr(GArray) regions = maps_read(pid);
    if (!executable || regions->len == 0) {
        error_set(
            error,
            "cannot read the modules of process %d; check that it is running, and that it is yours",
            pid);
        return NULL;
    }
    Program *program = program_new();
    program->mapped = binary_set_new();
    program->is_whole = true;
    FOR_EACH (Region, region, regions)
        add_mapping(program, pid, region, executable, symbol_paths);
    return program;
}

bool module_is_system(const char *path)
{
    const char *folder = g_str_has_prefix(path, "/usr/") ? path + strlen("/usr") : path;
    return g_str_has_prefix(folder, "/lib/") || g_str_has_prefix(folder, "/lib64/");
}

bool module_is_off_limits(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    return g_str_equal(path, VDSO_PATH) || g_str_has_prefix(name, "ld-linux") ||
           g_str_has_prefix(name, "ld-musl") || g_str_has_prefix(name, "libtickscope");
}

bool module_fits(const char *pattern, const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *versioned = g_strconcat(pattern, strstr(pattern, ".so") ? ".*" : ".so*", NULL);
    g_autofree char *real_path = strchr(pattern, '/') ? realpath(pattern, NULL) : NULL;
    return g_str_equal(pattern, name) || g_strcmp0(real_path, path) == 0 ||
           fnmatch(pattern, name, 0) == 0 || fnmatch(versioned, name, 0) == 0 ||
           (strchr(pattern, '/') && fnmatch(pattern, path, 0) == 0);
}

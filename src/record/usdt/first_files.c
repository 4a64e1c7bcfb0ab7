#include "record/usdt/first_files.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "symbols/binary/elf_file.h"

/* The interpreter of a script, and otherwise the file itself; or NULL. */
static char *find_executable(const char *program)
{
    g_autofree char *path = g_find_program_in_path(program);
    char line[256] = "";
    int fd = path ? regular_file_open(path) : -1;
    bool is_script = read(fd, line, sizeof line - 1) > 0 && g_str_has_prefix(line, "#!");
    close(fd);
    if (!is_script)
        return g_steal_pointer(&path);
    char *rest;
    const char *word = strtok_r(line + 2, " \t\n", &rest);
    if (word && g_str_has_suffix(word, "/env"))
        word = strtok_r(NULL, " \t\n", &rest);
    return word ? g_find_program_in_path(word) : NULL;
}

char **command_first_files(const char *program)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    g_autofree char *executable = find_executable(program);
    g_autofree char *listing = NULL;
    /* The loader of this process lists the libraries, and runs none of their code. */
    Dl_info loader = {0};
    dladdr((void *)getauxval(AT_BASE), &loader);
    const char *command[] = {loader.dli_fname, "--list", executable, NULL};
    if (executable)
        g_strv_builder_add(paths, executable);
    if (executable && command[0])
        g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &listing,
                     NULL, NULL, NULL);
    g_autoptr(GRegex) entry =
        g_regex_new("(?:^\\t| => )(/.*) \\(0x", G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(entry, listing ?: "", 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *path = g_match_info_fetch(match, 1);
        g_strv_builder_add(paths, path);
    }
    return g_strv_builder_end(paths);
}

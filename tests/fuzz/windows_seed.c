#include "windows_seed.h"

#include <glib/gstdio.h>

static const char script[] =
    "clang --target=x86_64-pc-windows-msvc -xc++ -O2 -g -gcodeview -fdebug-compilation-dir=. "
    "-c \"$0\" -o seed.obj && lld-link /debug /brepro /nodefaultlib /force:unresolved /entry:main "
    "/subsystem:console /export:leaf /pdbsourcepath:/ /pdbaltpath:seed.pdb seed.obj && "
    "lld-link /debug:symtab /brepro /nodefaultlib /force:unresolved /entry:main "
    "/subsystem:console /export:leaf /out:seed.symbols seed.obj";

GBytes *windows_seed_new(const char *extension)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    const char *source = FIXTURE_FOLDER "/../programs/stacks/windows_game.c";
    const char *command[] = {"/bin/sh", "-c", script, source, NULL};
    g_spawn_sync(folder, (char **)command, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, NULL, NULL,
                 NULL, NULL);
    g_autofree char *path = g_strdup_printf("%s/seed.%s", folder, extension);
    char *bytes;
    size_t size_bytes;
    if (!g_file_get_contents(path, &bytes, &size_bytes, NULL))
        g_error("cannot make %s; install clang and lld", path);

    g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(files));) {
        g_autofree char *file = g_build_filename(folder, name, NULL);
        g_unlink(file);
    }
    g_rmdir(folder);
    return g_bytes_new_take(bytes, size_bytes);
}

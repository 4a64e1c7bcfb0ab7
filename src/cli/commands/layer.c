/* tickscope layer: makes the Vulkan layer an implicit one for this user, or stops it being one. */
#include <errno.h>
#include <glib/gstdio.h>
#include <stdio.h>

#include "cli/command.h"
#include "record/gpu/layer.h"

static const char examples[] =
    "\"record --gpu\" needs this only to attach. Once installed, the layer is loaded into each of\n"
    "your Vulkan programs, and is dormant until a capture asks for GPU data. TICKSCOPE_NO_LAYER=1\n"
    "keeps it out of one.\n\n"
    "Example:\n  tickscope layer install\n";

/* The install's manifest names the library by a relative path, which a copy cannot. */
static char *read_manifest(GError **error)
{
    g_autofree char *path = gpu_layer_manifest_path();
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return NULL;
    g_autofree char *folder = g_canonicalize_filename("../../../../lib", path);
    g_autoptr(GString) library = g_string_new(NULL);
    for (const char *letter = folder; *letter; letter++) {
        if (*letter == '"' || *letter == '\\' || (guchar)*letter < ' ')
            g_string_append_printf(library, "\\u%04x", *letter);
        else
            g_string_append_c(library, *letter);
    }
    GString *manifest = g_string_new(text);
    g_string_replace(manifest, "../../../lib", library->str, 1);
    return g_string_free(manifest, FALSE);
}

static bool install(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *manifest = read_manifest(error);
    g_mkdir_with_parents(folder, 0755);
    if (!manifest || !g_file_set_contents(path, manifest, -1, error))
        return false;
    printf("Wrote %s; Vulkan programs that start from now on can be attached to.\n", path);
    return true;
}

static bool uninstall(const char *path, GError **error)
{
    if (g_unlink(path) == 0)
        printf("Removed %s.\n", path);
    else if (errno == ENOENT)
        puts("The layer was not installed.");
    else
        return error_set(error, "%s: %s", path, g_strerror(errno));
    return true;
}

static int run(const Invocation *call)
{
    bool installs = call->operand_count == 1 && g_str_equal(call->operands[0], "install");
    if (!installs && !(call->operand_count == 1 && g_str_equal(call->operands[0], "remove")))
        return COMMAND_FAIL(
            "layer takes one word: \"tickscope layer install\" or \"tickscope layer remove\"");
    g_autofree char *path =
        g_build_filename(g_get_user_data_dir(), "vulkan/implicit_layer.d/tickscope.json", NULL);
    g_autoptr(GError) error = NULL;
    if (installs ? install(path, &error) : uninstall(path, &error))
        return 0;
    return COMMAND_FAIL("cannot %s the layer: %s; check that folder, or set XDG_DATA_HOME",
                        call->operands[0], error->message);
}

const Command layer_command = {.name = "layer",
                               .summary = "Install the Vulkan layer, to attach with --gpu",
                               .usage = "install|remove",
                               .examples = examples,
                               .run = run};

#include "record/gpu/layer.h"

#include "builder/tasks.h"
#include "os/environment.h"
#include "os/maps.h"
#include "protocol/title_gpu.h"
#include "record/model/registry.h"
#include "record/source.h"
#include "store/streams/rows_gpu.h"

uint64_t gpu_wants(const RecordOptions *options)
{
    return (options->gpu ? GPU_WANTS_TIMING : 0) | (options->gpu_memory ? GPU_WANTS_MEMORY : 0);
}

bool gpu_is_wanted(const Session *session)
{
    return gpu_wants(session->options);
}

char *gpu_layer_manifest_path(void)
{
    g_autofree char *helper = privileges_helper_path();
    return g_canonicalize_filename("../../../share/tickscope/vulkan/tickscope.json", helper);
}

/* The layer goes nearest to the title, where handles are still the title's own and a validation
 * layer checks what it adds. VK_LAYER_PATH makes the loader ignore VK_ADD_LAYER_PATH. */
char **gpu_layer_offer(char **environment)
{
    g_autofree char *manifest = gpu_layer_manifest_path();
    g_autofree char *folder = g_path_get_dirname(manifest);
    bool is_replaced = g_environ_getenv(environment, "VK_LAYER_PATH");
    environment = environment_put_first(
        environment, is_replaced ? "VK_LAYER_PATH" : "VK_ADD_LAYER_PATH", ":", folder);
    return environment_put_first(environment, "VK_INSTANCE_LAYERS", ":", GPU_LAYER_NAME);
}

/* A vendor that patches libglvnd's entry points would get its calls past the timer. */
static char **preload_opengl_timer(char **environment)
{
    g_autofree char *helper = privileges_helper_path();
    g_autofree char *path = g_canonicalize_filename("../../../lib/" GPU_OPENGL_LIBRARY, helper);
    environment = environment_preload(environment, path);
    return g_environ_setenv(environment, "__GLVND_DISALLOW_PATCHING", "1", TRUE);
}

static char **turn_layer_on(const RecordOptions *options, char **environment)
{
    g_autofree char *wants = g_strdup_printf("%lu", gpu_wants(options));
    if (options->gpu)
        environment = preload_opengl_timer(environment);
    return g_environ_setenv(gpu_layer_offer(environment), GPU_VARIABLE, wants, TRUE);
}

/* "flatpak run" becomes bwrap, and a script may have started it. */
static bool uses_flatpak(const Session *session)
{
    char **command = session->options->command;
    g_autofree char *program = command ? g_path_get_basename(command[0]) : NULL;
    bool uses = g_strcmp0(program, "flatpak") == 0 || (command && strstr(*command, "/flatpak/"));
    FOR_EACH_VALUE (const Process, process, session->builder->registry->processes)
        uses |= process->in_tree && (g_strcmp0(process->row.name, "flatpak") == 0 ||
                                     g_strcmp0(process->row.name, "bwrap") == 0);
    return uses;
}

static void explain_flatpak(Session *session)
{
    g_autofree char *manifest = gpu_layer_manifest_path();
    g_autofree char *folder = g_path_get_dirname(manifest);
    g_autofree char *prefix = g_canonicalize_filename("../../..", folder);
    builder_unavailable(session->builder, FEATURE_GPU,
                        "There is no GPU data, since a sandbox such as Flatpak's keeps Tickscope's "
                        "Vulkan layer out; with Tickscope outside /usr, give \"flatpak run\" "
                        "--filesystem=%s:ro --env=VK_ADD_LAYER_PATH=%s",
                        prefix, folder);
}

static void finish(Session *session)
{
    if (session->builder->is_unavailable[FEATURE_GPU] ||
        writer_row_count(session->builder->writer, STREAM_GPU_QUEUES) > 0 ||
        writer_row_count(session->builder->writer, STREAM_GPU_HEAPS) > 0)
        return;
    if (uses_flatpak(session)) {
        explain_flatpak(session);
        return;
    }
    builder_unavailable(
        session->builder, FEATURE_GPU,
        "No process used a Vulkan device%s, so there is no GPU data; check that the title "
        "renders with Vulkan%s, and that \"vulkaninfo\" finds a driver.",
        session->options->command ? "" : " through Tickscope's layer",
        !session->options->gpu      ? ""
        : session->options->command ? " or with 64-bit OpenGL"
                                    : " (OpenGL is timed only by a launch)");
}

static bool start(void *state G_GNUC_UNUSED, Session *session, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GArray) maps = maps_read(session->root_pid);
    if (!session->options->command && maps_find(maps, "/libvulkan.so") &&
        !maps_find(maps, "/" GPU_LAYER_LIBRARY))
        builder_unavailable(
            session->builder, FEATURE_GPU,
            "Process %d started Vulkan without Tickscope's layer, so its GPU data is "
            "missing; run \"tickscope layer install\" and restart it, or launch it with "
            "\"tickscope record\".",
            session->root_pid);
    return true;
}

const Source gpu_layer_source = {
    .is_wanted = gpu_is_wanted, .environment = turn_layer_on, .start = start, .finish = finish};

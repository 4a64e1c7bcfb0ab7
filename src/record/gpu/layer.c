#include "record/gpu/layer.h"

#include "os/maps.h"
#include "protocol/title_gpu.h"
#include "record/gpu/title.h"
#include "record/privileges.h"
#include "store/streams/rows_gpu.h"

typedef struct LayerSource {
    Source source;
    Session *session;
    bool has_explained;
} LayerSource;

char *gpu_layer_manifest_path(void)
{
    g_autofree char *helper = privileges_helper_path();
    return g_canonicalize_filename("../../../share/tickscope/vulkan/tickscope.json", helper);
}

static char **put_first(char **environment, const char *variable, const char *item)
{
    const char *list = g_environ_getenv(environment, variable);
    g_autofree char *longer = g_strjoin(":", item, list && *list ? list : NULL, NULL);
    return g_environ_setenv(environment, variable, longer, TRUE);
}

/* The layer goes nearest to the title, where handles are still the title's own and a validation
 * layer checks what it adds. VK_LAYER_PATH makes the loader ignore VK_ADD_LAYER_PATH. */
char **gpu_layer_offer(char **environment)
{
    g_autofree char *manifest = gpu_layer_manifest_path();
    g_autofree char *folder = g_path_get_dirname(manifest);
    bool is_replaced = g_environ_getenv(environment, "VK_LAYER_PATH");
    environment =
        put_first(environment, is_replaced ? "VK_LAYER_PATH" : "VK_ADD_LAYER_PATH", folder);
    return put_first(environment, "VK_INSTANCE_LAYERS", GPU_LAYER_NAME);
}

char **gpu_layer_environment(const RecordOptions *options, char **environment)
{
    if (!gpu_wants(options))
        return environment;
    g_autofree char *wants = g_strdup_printf("%lu", gpu_wants(options));
    return g_environ_setenv(gpu_layer_offer(environment), GPU_VARIABLE, wants, TRUE);
}

static bool drain(Source *source, int64_t watermark_ns)
{
    (void)source, (void)watermark_ns;
    return false;
}

static void stop(Source *base, int64_t end_ns)
{
    (void)end_ns;
    g_autofree LayerSource *source = (LayerSource *)base;
    Session *session = source->session;
    if (source->has_explained ||
        writer_row_count(session->builder->writer, STREAM_GPU_QUEUES) > 0 ||
        writer_row_count(session->builder->writer, STREAM_GPU_HEAPS) > 0)
        return;
    builder_unavailable(
        session->builder, FEATURE_GPU,
        "No process used a Vulkan device%s, so there is no GPU data; check that the title "
        "renders with Vulkan, and that \"vulkaninfo\" finds a driver.",
        session->options->command ? "" : " through Tickscope's layer");
}

Source *gpu_layer_source_new(Session *session)
{
    LayerSource *source = g_new(LayerSource, 1);
    *source = (LayerSource){.source = {drain, stop}, .session = session};
    g_autoptr(GArray) maps = maps_read(session->root_pid);
    source->has_explained = !session->options->command && maps_find(maps, "/libvulkan.so") &&
                            !maps_find(maps, "/" GPU_LAYER_LIBRARY);
    if (source->has_explained)
        builder_unavailable(
            session->builder, FEATURE_GPU,
            "Process %d started Vulkan without Tickscope's layer, so its GPU data is "
            "missing; run \"tickscope layer install\" and restart it, or launch it with "
            "\"tickscope record\".",
            session->root_pid);
    return &source->source;
}

#include "record/gpu/devices.h"

#include "base/each.h"

static bool read_link_name(const char *folder, const char *node, const char *link, char *name,
                           size_t size_bytes)
{
    g_autofree char *path = g_build_filename(folder, node, link, NULL);
    g_autofree char *target = g_file_read_link(path, NULL);
    g_autofree char *base = target ? g_path_get_basename(target) : NULL;
    return base && g_strlcpy(name, base, size_bytes);
}

GArray *gpu_cards_read(const char *class_folder)
{
    static const char *const scheduled[] = {"amdgpu", "nouveau", NULL};
    GArray *cards = g_array_new(FALSE, FALSE, sizeof(GpuCard));
    g_autoptr(GDir) folder = g_dir_open(class_folder, 0, NULL);
    for (const char *node; folder && (node = g_dir_read_name(folder));) {
        GpuCard card;
        if (!g_str_has_prefix(node, "renderD") ||
            !read_link_name(class_folder, node, "device", card.address, sizeof card.address) ||
            !read_link_name(class_folder, node, "device/driver", card.driver, sizeof card.driver))
            continue;
        card.reports = g_strv_contains(scheduled, card.driver) ? JOBS_BY_ENGINE
                       : g_str_equal(card.driver, "xe")        ? JOBS_BY_QUEUE
                                                               : JOBS_NONE;
        g_array_append_val(cards, card);
    }
    return cards;
}

const char *gpu_cards_find_engine_owner(const GArray *cards, const char *address)
{
    const GpuCard *owner = NULL;
    FOR_EACH (const GpuCard, card, cards) {
        if (card->reports == JOBS_NONE || (address && !g_str_equal(card->address, address)))
            continue;
        if (owner)
            return NULL;
        owner = card;
    }
    if (!owner)
        return address ? address : "";
    return owner->reports == JOBS_BY_ENGINE ? owner->address : NULL;
}

char *gpu_cards_explain(const GArray *cards, JobTracing tracing)
{
    if (cards->len == 0)
        return NULL;
    bool has_jobs = false;
    FOR_EACH (const GpuCard, card, cards)
        has_jobs |= card->reports == JOBS_BY_ENGINE;
    if (!has_jobs)
        return g_strdup_printf("The GPU's single jobs are missing, since its kernel driver, %s, "
                               "does not report when they run. Queues are timed all the same.",
                               g_array_index(cards, GpuCard, 0).driver);
    if (!tracing.is_privileged)
        return g_strdup("The GPU's single jobs and paging need root; record with --elevate.");
    if (!tracing.has_tracepoints)
        return g_strdup(
            "The GPU's single jobs and paging are missing, since the helper could not "
            "read /sys/kernel/tracing; mount tracefs there, and record with --elevate.");
    if (!tracing.names_devices && !gpu_cards_find_engine_owner(cards, NULL))
        return g_strdup("The GPUs' single jobs are missing, since Linux before 6.17 does not say "
                        "which GPU ran a job. Each engine's busy time is recorded instead.");
    return NULL;
}

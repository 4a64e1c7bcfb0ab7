#include "record/gpu/state.h"

#define OBJECT_LIMIT (1 << 21)

Object *object_find(const GpuTitle *title, GpuObjectKind kind, uint64_t handle)
{
    return g_hash_table_lookup(title->objects, &(Object){.kind = kind, .handle = handle});
}

Object *object_get(GpuTitle *title, GpuObjectKind kind, uint64_t handle)
{
    Object *object = object_find(title, kind, handle);
    if (object || g_hash_table_size(title->objects) == OBJECT_LIMIT)
        return object;
    object = g_memdup2(&(Object){.kind = kind, .handle = handle}, sizeof *object);
    g_hash_table_add(title->objects, object);
    return object;
}

int64_t gpu_site_id(GpuTitle *title, const char *format, bool is_numbered)
{
    size_t size = strlen(format);
    g_autofree TitleSite *site = g_malloc0(sizeof *site + size + 1);
    site->format_size = size;
    site->argument_types[0] = is_numbered ? ARGUMENT_INT32 : '\0';
    memcpy(site->format, format, size + 1);
    title_names_store_site(title->names, site);
    return site->stored_id;
}

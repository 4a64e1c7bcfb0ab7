#include "record/gpu/fdinfo.h"

#include "base/duration.h"

void fdinfo_find(GPtrArray *paths, pid_t pid)
{
    g_ptr_array_set_size(paths, 0);
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GDir) descriptors = g_dir_open(folder, 0, NULL);
    for (const char *name; descriptors && (name = g_dir_read_name(descriptors));) {
        g_autofree char *link = g_build_filename(folder, name, NULL);
        g_autofree char *target = g_file_read_link(link, NULL);
        if (target && g_str_has_prefix(target, DRM_FOLDER "/"))
            g_ptr_array_add(paths, g_strdup_printf("%sinfo/%s", folder, name));
    }
}

void fdinfo_read(const GPtrArray *paths, Usage *usage)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < paths->len; i++) {
        char *text;
        if (g_file_get_contents(paths->pdata[i], &text, NULL, NULL))
            g_ptr_array_add(texts, text);
    }
    g_ptr_array_add(texts, NULL);
    usage_take(usage, clock_now_ns(), (const char *const *)texts->pdata);
}

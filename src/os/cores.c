#include "os/cores.h"

#include <glib.h>

static char *read_line(const char *folder, const char *pmu, const char *file)
{
    g_autofree char *path = g_build_filename(folder, pmu, file, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

unsigned core_classes_read(const char *pmu_folder, CoreClass classes[CORE_CLASS_LIMIT])
{
    static const struct {
        const char *pmu;
        const char *name;
    } known[CORE_CLASS_LIMIT] = {
        {"cpu_core", "performance"}, {"cpu_atom", "efficiency"}, {"cpu_lowpower", "low-power"}};
    unsigned count = 0;
    for (unsigned index = 0; index < CORE_CLASS_LIMIT; index++) {
        g_autofree char *type = read_line(pmu_folder, known[index].pmu, "type");
        g_autofree char *cores = read_line(pmu_folder, known[index].pmu, "cpus");
        if (!type || !cores || !*cores)
            continue;
        CoreClass *class = &classes[count++];
        *class = (CoreClass){known[index].name, (uint32_t)g_ascii_strtoull(type, NULL, 10), ""};
        g_strlcpy(class->cores, cores, sizeof class->cores);
    }
    return count;
}

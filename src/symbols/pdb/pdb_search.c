#include "symbols/pdb/pdb_search.h"

typedef struct PdbHunt {
    const char *build_id;
    Pdb *found;
    char *remark; /* on the first file that has the right name and is of no use */
} PdbHunt;

static G_GNUC_PRINTF(2, 3) void consider(PdbHunt *hunt, const char *path_format, ...)
{
    va_list arguments;
    va_start(arguments, path_format);
    g_autofree char *path = g_strdup_vprintf(path_format, arguments);
    va_end(arguments);
    if (hunt->found || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return;
    g_autoptr(Pdb) pdb = pdb_open(path);
    bool is_other = pdb && !g_str_equal(pdb_build_id(pdb), hunt->build_id);
    if (pdb && !is_other && pdb_load(pdb))
        hunt->found = g_steal_pointer(&pdb);
    else if (!hunt->remark)
        hunt->remark = g_strdup_printf(" (%s %s)", path,
                                       is_other ? "is from another build: its GUID or age differs"
                                                : "is damaged or unreadable");
}

static char *usual_name(const char *image_path)
{
    g_autofree char *name = g_path_get_basename(image_path);
    char *extension = strrchr(name, '.');
    if (extension)
        *extension = '\0';
    return g_strconcat(name, ".pdb", NULL);
}

Pdb *pdb_search(DebugSearch *search, const char *image_path, const char *linked_path,
                const char *build_id, GString *remarks)
{
    if (!*build_id || build_id[strspn(build_id, "0123456789abcdef")])
        return NULL;
    g_autofree char *linked =
        linked_path ? g_strdelimit(g_strdup(linked_path), "\\", '/') : usual_name(image_path);
    g_autofree char *name = g_path_get_basename(linked);
    g_autofree char *home = g_path_get_dirname(image_path);
    g_autofree char *key = g_ascii_strup(build_id, -1);

    PdbHunt hunt = {.build_id = build_id};
    for (char **folder = debug_search_folders(search); *folder; folder++) {
        consider(&hunt, "%s/%s", *folder, name);
        /* A symbol store, with one tier or two. */
        consider(&hunt, "%s/%s/%s/%s", *folder, name, key, name);
        consider(&hunt, "%s/%.2s/%s/%s/%s", *folder, name, name, key, name);
    }
    consider(&hunt, "%s/%s", home, name);
    /* Wine's drive Z: is the root. */
    const char *unix_path = linked + (g_ascii_strncasecmp(linked, "z:/", 3) ? 0 : 2);
    if (g_path_is_absolute(unix_path))
        consider(&hunt, "%s", unix_path);
    const GPtrArray *scanned = hunt.found ? NULL : debug_search_scan(search, build_id);
    for (guint i = 0; scanned && i < scanned->len; i++)
        consider(&hunt, "%s", (const char *)scanned->pdata[i]);

    if (!hunt.found && hunt.remark)
        g_string_append(remarks, hunt.remark);
    g_free(hunt.remark);
    return hunt.found;
}

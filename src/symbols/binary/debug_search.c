#include "symbols/binary/debug_search.h"

#include <fts.h>
#include <unistd.h>
#include <zlib.h>

#include "symbols/binary/download.h"
#include "symbols/binary/elf_file.h"
#include "symbols/pdb/pdb.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"
#define SCAN_FILE_LIMIT 200000
#define BUILD_ID_LIMIT_DIGITS 128

struct DebugSearch {
    char **symbol_paths; /* absolute */
    const atomic_bool *hurry;
    Downloader *downloader;
    GHashTable *scanned; /* paths by build id; made when a search by name first fails */
};

/* One search in progress. */
typedef struct Hunt {
    const FileQuery *query;
    Binary *best;
    char *namesake; /* the first file that has the right name and the wrong build */
} Hunt;

typedef enum Merit {
    MERIT_NONE,
    MERIT_PARTIAL,
    MERIT_FULL
} Merit;

DebugSearch *debug_search_new(char **symbol_paths, const atomic_bool *hurry)
{
    DebugSearch *search = g_new0(DebugSearch, 1);
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    for (char **path = symbol_paths; path && *path; path++) {
        g_autofree char *absolute = g_canonicalize_filename(*path, NULL);
        g_strv_builder_add(paths, absolute);
    }
    search->symbol_paths = g_strv_builder_end(paths);
    search->hurry = hurry;
    search->downloader = downloader_new(hurry);
    return search;
}

DebugSearch *debug_search_new_quick(char **symbol_paths)
{
    static const atomic_bool always = true;
    DebugSearch *search = g_new0(DebugSearch, 1);
    search->symbol_paths = symbol_paths ? g_strdupv(symbol_paths) : g_new0(char *, 1);
    search->hurry = &always;
    return search;
}

void debug_search_free(DebugSearch *search)
{
    g_strfreev(search->symbol_paths);
    g_clear_pointer(&search->downloader, downloader_free);
    g_clear_pointer(&search->scanned, g_hash_table_unref);
    g_free(search);
}

static Merit merit_of(const Binary *binary, FileNeed need)
{
    if (!binary)
        return MERIT_NONE;
    if (need == NEED_DEBUG)
        return binary->has_lines ? MERIT_FULL : binary->has_symbols ? MERIT_PARTIAL : MERIT_NONE;
    return need == NEED_SUPPLEMENT || binary->segments->len ? MERIT_FULL : MERIT_NONE;
}

static bool is_over(const Hunt *hunt)
{
    return merit_of(hunt->best, hunt->query->need) == MERIT_FULL;
}

static uint32_t checksum_of(int fd)
{
    uint8_t block[1 << 16];
    uLong checksum = 0;
    ssize_t size_bytes;
    for (off_t at = 0; (size_bytes = pread(fd, block, sizeof block, at)) > 0; at += size_bytes)
        checksum = crc32(checksum, block, size_bytes);
    return checksum;
}

static bool is_same_build(const Binary *binary, const FileQuery *query)
{
    if (*query->build_id)
        return g_str_equal(binary->build_id, query->build_id);
    return query->link_name && checksum_of(binary->fd) == query->link_checksum;
}

static G_GNUC_PRINTF(2, 3) void consider(Hunt *hunt, const char *path_format, ...)
{
    if (is_over(hunt))
        return;
    va_list arguments;
    va_start(arguments, path_format);
    g_autofree char *path = g_strdup_vprintf(path_format, arguments);
    va_end(arguments);

    g_autoptr(Binary) binary = binary_open_for_names(path);
    if (merit_of(binary, hunt->query->need) <= merit_of(hunt->best, hunt->query->need))
        return;
    if (is_same_build(binary, hunt->query)) {
        binary_free(hunt->best);
        hunt->best = g_steal_pointer(&binary);
    } else if (!hunt->namesake) {
        hunt->namesake = g_steal_pointer(&path);
    }
}

/* The layouts of gdb, of distributions, and of a folder that binaries were copied into. */
static void look_in_folder(Hunt *hunt, const char *folder)
{
    const FileQuery *query = hunt->query;
    if (*query->build_id) {
        consider(hunt, "%s/.build-id/%.2s/%s.debug", folder, query->build_id, query->build_id + 2);
        consider(hunt, "%s/.build-id/%.2s/%s", folder, query->build_id, query->build_id + 2);
    }
    if (query->link_name) {
        g_autofree char *home = g_path_get_dirname(query->path);
        consider(hunt, "%s/%s", folder, query->link_name);
        consider(hunt, "%s/%s/%s", folder, home, query->link_name);
    }
    if (query->need != NEED_SUPPLEMENT) {
        g_autofree char *name = g_path_get_basename(query->path);
        consider(hunt, "%s/%s.debug", folder, name);
        consider(hunt, "%s/%s", folder, name);
    }
}

static void look_beside_binary(Hunt *hunt)
{
    const FileQuery *query = hunt->query;
    if (!g_path_is_absolute(query->path))
        return;
    if (query->link_name) {
        g_autofree char *home = g_path_get_dirname(query->path);
        consider(hunt, "%s/%s", g_path_is_absolute(query->link_name) ? "" : home, query->link_name);
        consider(hunt, "%s/.debug/%s", home, query->link_name);
    }
    if (query->need != NEED_SUPPLEMENT)
        consider(hunt, "%s%s", query->path, query->need == NEED_DEBUG ? ".debug" : "");
}

static void scan_file(DebugSearch *search, const char *path)
{
    int fd = regular_file_open(path);
    g_autoptr(Binary) binary = fd < 0 ? NULL : binary_new(fd, path, true);
    g_autoptr(Pdb) pdb = binary ? NULL : pdb_open(path);
    const char *build_id = binary ? binary->build_id : pdb ? pdb_build_id(pdb) : "";
    if (!*build_id)
        return;
    GPtrArray *paths = g_hash_table_lookup(search->scanned, build_id);
    if (!paths) {
        paths = g_ptr_array_new_with_free_func(g_free);
        g_hash_table_insert(search->scanned, g_strdup(build_id), paths);
    }
    g_ptr_array_add(paths, g_strdup(path));
}

static void scan(DebugSearch *search)
{
    search->scanned =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    FTS *tree = *search->symbol_paths ? fts_open(search->symbol_paths,
                                                 FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL)
                                      : NULL;
    if (!tree)
        return;
    const FTSENT *entry;
    for (int count = 0; count < SCAN_FILE_LIMIT && !*search->hurry && (entry = fts_read(tree));
         count++) {
        if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
            scan_file(search, entry->fts_path);
    }
    fts_close(tree);
}

char **debug_search_folders(const DebugSearch *search)
{
    return search->symbol_paths;
}

const GPtrArray *debug_search_scan(DebugSearch *search, const char *build_id)
{
    if (!search->scanned)
        scan(search);
    return g_hash_table_lookup(search->scanned, build_id);
}

static void look_by_build_id(DebugSearch *search, Hunt *hunt, GString *remarks)
{
    const GPtrArray *paths = debug_search_scan(search, hunt->query->build_id);
    for (guint i = 0; paths && i < paths->len; i++)
        consider(hunt, "%s", (const char *)paths->pdata[i]);
    if (is_over(hunt) || !search->downloader)
        return;

    const char *failure = NULL;
    g_autofree char *path = downloader_fetch(search->downloader, hunt->query->build_id,
                                             hunt->query->need == NEED_CODE, &failure);
    if (path)
        consider(hunt, "%s", path);
    else if (!strstr(remarks->str, "(debuginfod"))
        g_string_append_printf(remarks, " (debuginfod: %s)", failure);
}

char **debug_search_package_paths(const DebugSearch *search, const char *path)
{
    g_autofree char *package = g_strconcat(path, ".dwp", NULL);
    g_autofree char *name = g_path_get_basename(package);
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    for (char **folder = search->symbol_paths; *folder; folder++) {
        g_autofree char *in_folder = g_build_filename(*folder, name, NULL);
        g_strv_builder_add(paths, in_folder);
    }
    g_autofree char *installed = g_build_filename(SYSTEM_DEBUG_FOLDER, package, NULL);
    g_strv_builder_add_many(paths, package, installed, NULL);
    return g_strv_builder_end(paths);
}

/* A build id from a capture could be any text, and it becomes part of paths and addresses. */
static bool is_build_id(const char *text)
{
    size_t length = strspn(text, "0123456789abcdef");
    return !text[length] && length >= 4 && length <= BUILD_ID_LIMIT_DIGITS;
}

Binary *debug_search_find(DebugSearch *search, const FileQuery *query, GString *remarks)
{
    if (*query->build_id ? !is_build_id(query->build_id) : !query->link_name)
        return NULL;
    Hunt hunt = {.query = query};
    for (char **folder = search->symbol_paths; *folder; folder++)
        look_in_folder(&hunt, *folder);
    look_beside_binary(&hunt);
    look_in_folder(&hunt, SYSTEM_DEBUG_FOLDER);
    if (!is_over(&hunt) && *query->build_id)
        look_by_build_id(search, &hunt, remarks);

    if (!is_over(&hunt) && hunt.namesake && !strstr(remarks->str, hunt.namesake))
        g_string_append_printf(remarks, " (%s has another %s)", hunt.namesake,
                               *query->build_id ? "build id" : "checksum");
    g_free(hunt.namesake);
    return hunt.best;
}

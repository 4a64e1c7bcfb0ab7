#include "server/home/request.h"

#include "base/error.h"
#include "instrument/plan/saved_lists.h"

typedef enum Shape {
    SHAPE_FLAG,
    SHAPE_VALUE,
    SHAPE_LIST
} Shape;

static const struct {
    const char *name;
    Shape shape;
} allowed[] = {
    {"type", SHAPE_VALUE},
    {"function", SHAPE_VALUE},
    {"slower-than", SHAPE_VALUE},
    {"on-begin-capture", SHAPE_FLAG},
    {"timeout", SHAPE_VALUE},
    {"duration", SHAPE_VALUE},
    {"ring", SHAPE_VALUE},
    {"ring-memory", SHAPE_VALUE},
    {"trigger", SHAPE_LIST},
    {"rearm", SHAPE_VALUE},
    {"scope", SHAPE_VALUE},
    {"sample-rate", SHAPE_VALUE},
    {"no-switch-stacks", SHAPE_FLAG},
    {"stacks-for-all", SHAPE_FLAG},
    {"gpu", SHAPE_FLAG},
    {"gpu-memory", SHAPE_FLAG},
    {"file-io", SHAPE_FLAG},
    {"memory", SHAPE_FLAG},
    {"saved-lists", SHAPE_FLAG},
    {"despite-seccomp", SHAPE_FLAG},
    {"module", SHAPE_LIST},
    {"pmc", SHAPE_VALUE},
    {"symbol-path", SHAPE_LIST},
};

static bool check_names(GHashTable *options, GError **error)
{
    g_autoptr(GList) names = g_hash_table_get_keys(options);
    for (const GList *link = names; link; link = link->next) {
        size_t i = 0;
        while (i < G_N_ELEMENTS(allowed) && !g_str_equal(allowed[i].name, link->data))
            i++;
        if (i == G_N_ELEMENTS(allowed))
            return error_set(error, "a capture from the viewer has no option \"%s\"; leave it out",
                             (const char *)link->data);
    }
    return true;
}

static void add_option(GStrvBuilder *words, const char *name, const char *value)
{
    g_autofree char *option = g_strconcat("--", name, NULL);
    g_strv_builder_add_many(words, option, value, NULL);
}

static void add_title(GStrvBuilder *words, const HomeTitle *title, bool is_timing)
{
    /* A timing capture takes in the launcher's other children too. */
    bool from_root = is_timing && home_title_has_launcher(title);
    g_autofree char *pid = g_strdup_printf("%d", from_root ? title->root_pid : title->pid);
    add_option(words, "pid", pid);
    if (from_root)
        add_option(words, "title", title->name);
}

/* A list that cannot be read is left for the recorder to explain. */
static bool is_list_empty(const HomeTitle *title, ListKind kind)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", title->pid);
    g_autofree char *program = g_file_read_link(link, NULL);
    g_auto(GStrv) lines = program ? saved_list_read(program, kind, NULL) : NULL;
    g_autofree char *text = lines ? g_strjoinv("", lines) : NULL;
    return text && !*text;
}

char **capture_request_command(GHashTable *options, const HomeTitle *title, const char *path,
                               GError **error)
{
    if (!check_names(options, error))
        return NULL;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "tickscope", "record", NULL);
    const char *type = g_hash_table_lookup(options, "type");
    bool is_timing = !type || g_str_equal(type, "timing");
    add_title(words, title, is_timing);
    /* With no function to hook, a timing capture need not touch the title at all. */
    bool skips_lists =
        is_timing && is_list_empty(title, LIST_TRACKED) && is_list_empty(title, LIST_BRACKETS);

    for (size_t i = 0; i < G_N_ELEMENTS(allowed); i++) {
        if (skips_lists && g_str_equal(allowed[i].name, "saved-lists"))
            continue;
        const char *text = g_hash_table_lookup(options, allowed[i].name);
        g_auto(GStrv) values =
            g_strsplit_set(text ? text : "", allowed[i].shape == SHAPE_LIST ? "\r\n" : "", 0);
        for (char **value = values; *value; value++) {
            if (*g_strstrip(*value) &&
                !(allowed[i].shape == SHAPE_FLAG && g_str_equal(*value, "0")))
                add_option(words, allowed[i].name, allowed[i].shape == SHAPE_FLAG ? NULL : *value);
        }
    }
    if (path)
        g_strv_builder_add_many(words, "-o", path, NULL);
    return g_strv_builder_end(words);
}

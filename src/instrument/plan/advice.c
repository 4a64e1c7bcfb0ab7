#include "instrument/plan/advice.h"

#include "base/duration.h"
#include "instrument/plan/patterns.h"

#define SEARCH_LIMIT_NS (2 * SECOND_NS)
#define NAME_LIMIT_BYTES 255
#define SHOWN_LIMIT 5

char *advice_join(GPtrArray *texts, guint limit, const char *last_word)
{
    if (!texts->len)
        return NULL;
    GString *list = g_string_new(texts->pdata[0]);
    for (guint i = 1; i < MIN(texts->len, limit); i++) {
        if (i + 1 < texts->len)
            g_string_append(list, ", ");
        else
            g_string_append_printf(list, " %s ", last_word);
        g_string_append(list, texts->pdata[i]);
    }
    if (texts->len > limit)
        g_string_append_printf(list, " %s %u more", last_word, texts->len - limit);
    return g_string_free(list, FALSE);
}

static void add_once(GPtrArray *texts, const char *text)
{
    if (!g_ptr_array_find_with_equal_func(texts, text, g_str_equal, NULL))
        g_ptr_array_add(texts, (void *)text);
}

static bool contains(NameSource *source, uint64_t address, const char *wanted_key)
{
    g_autoptr(GString) key = g_string_new(NULL);
    CodeLocations places;
    code_locations_init(&places);
    source->list_inlined(source, address, &places);
    bool found = false;
    for (guint i = 0; i < places.items->len && !found; i++) {
        const CodeLocation *place = &g_array_index(places.items, CodeLocation, i);
        found = g_str_equal(name_key(place->name, key), wanted_key) ||
                g_str_equal(name_key(place->signature, key), wanted_key);
    }
    code_locations_destroy(&places);
    return found;
}

char *advice_containers(GPtrArray *modules, const char *name)
{
    g_autoptr(GString) key = g_string_new(NULL);
    name_key(name, key);
    g_autoptr(GPtrArray) containers = g_ptr_array_new();
    int64_t deadline_ns = clock_now_ns() + SEARCH_LIMIT_NS;
    for (guint m = 0; m < modules->len; m++) {
        GArray *names = hook_module_names(modules->pdata[m]);
        NameSource *source = hook_module_name_source(modules->pdata[m]);
        for (guint i = 0; i < names->len && clock_now_ns() < deadline_ns; i++) {
            const HookName *container = &g_array_index(names, HookName, i);
            if (contains(source, container->address, key->str))
                add_once(containers, container->name);
        }
    }
    return advice_join(containers, SHOWN_LIMIT, "and");
}

/* The edits, swaps among them, that turn one into the other in any case; over `limit` if more. */
static size_t count_edits(const char *a, const char *b, size_t limit)
{
    size_t a_length = strlen(a);
    size_t b_length = strlen(b);
    if (b_length > NAME_LIMIT_BYTES || a_length > b_length + limit || b_length > a_length + limit)
        return limit + 1;
    size_t rows[3][NAME_LIMIT_BYTES + 1];
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            if (!i || !j) {
                row[j] = i + j;
                continue;
            }
            bool differs = g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]);
            row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + differs);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = MIN(row[j], rows[(i + 1) % 3][j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

/* The name without its scopes, template arguments and parameters. */
static const char *bare_name(const char *name, GString *bare)
{
    g_string_truncate(bare, 0);
    for (int depth = 0; *name; name++) {
        depth += *name == '<' || *name == '(' || *name == '[';
        if (!depth && *name == ':')
            g_string_truncate(bare, 0);
        else if (!depth)
            g_string_append_c(bare, *name);
        depth -= depth && (*name == '>' || *name == ')' || *name == ']');
    }
    return bare->str;
}

NearNames near_names_start(const char *name)
{
    NearNames near = {g_string_new(NULL), g_string_new(NULL), g_ptr_array_new(), 0, 0};
    bare_name(name, near.wanted);
    near.limit = CLAMP(near.wanted->len / 3, 1, 4);
    near.best = near.limit + 1;
    return near;
}

void near_names_offer(NearNames *near, const char *name, const char *shown)
{
    const char *wanted = near->wanted->str;
    size_t edits =
        MIN(count_edits(wanted, bare_name(name, near->bare), near->limit), near->limit + 1);
    if (!*wanted || edits > near->best ||
        (edits > near->limit && !strcasestr(near->bare->str, wanted)))
        return;
    if (edits < near->best)
        g_ptr_array_set_size(near->nearest, 0);
    near->best = edits;
    if (near->nearest->len < SHOWN_LIMIT)
        add_once(near->nearest, shown);
}

char *near_names_finish(NearNames *near)
{
    char *list = advice_join(near->nearest, SHOWN_LIMIT, "or");
    g_string_free(near->wanted, TRUE);
    g_string_free(near->bare, TRUE);
    g_ptr_array_unref(near->nearest);
    return list;
}

char *advice_near_names(GPtrArray *modules, const char *name, bool *is_slip)
{
    NearNames near = near_names_start(name);
    for (guint m = 0; m < modules->len; m++) {
        GArray *names = hook_module_names(modules->pdata[m]);
        FOR_EACH (const HookName, other, names)
            near_names_offer(&near, other->name,
                             strchr(name, '(') ? other->signature : other->name);
    }
    *is_slip = near.best <= 1;
    return near_names_finish(&near);
}

#include "instrument/plan/patterns.h"

#include <fnmatch.h>
#include <inttypes.h>

static void wish_free(void *data)
{
    Wish *wish = data;
    g_array_unref(wish->addresses);
    g_ptr_array_unref(wish->signatures);
    g_free(wish->origin);
    g_free(wish->text);
    g_free(wish);
}

Wishes *wishes_new(void)
{
    Wishes *wishes = g_new(Wishes, 1);
    wishes->items = g_ptr_array_new_with_free_func(wish_free);
    wishes->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return wishes;
}

void wishes_free(Wishes *wishes)
{
    g_hash_table_unref(wishes->by_key);
    g_ptr_array_unref(wishes->items);
    g_free(wishes);
}

bool text_is_glob(const char *text)
{
    return strpbrk(text, "*?[") != NULL;
}

const char *name_key(const char *name, GString *key)
{
    g_string_truncate(key, 0);
    for (; *name; name++) {
        const char *tag_end =
            *name == '[' && g_str_has_prefix(name, "[abi:") ? strchr(name, ']') : NULL;
        if (tag_end)
            name = tag_end;
        else if (*name != ' ')
            g_string_append_c(key, *name);
    }
    return key->str;
}

Wish *wishes_add(Wishes *wishes, const char *text, const char *origin, unsigned role)
{
    g_autoptr(GString) key = g_string_new(NULL);
    Wish *wish = g_new(Wish, 1);
    *wish = (Wish){g_strdup(text),
                   g_strdup(origin),
                   role,
                   .signatures = g_ptr_array_new_with_free_func(g_free),
                   .addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                   .same_name = g_hash_table_lookup(wishes->by_key, name_key(text, key))};
    g_hash_table_insert(wishes->by_key, g_strdup(key->str), wish);
    g_ptr_array_add(wishes->items, wish);
    return wish;
}

void wishes_reset(Wishes *wishes)
{
    g_autoptr(GPtrArray) earlier = wishes->items;
    wishes->items = g_ptr_array_new_with_free_func(wish_free);
    g_hash_table_remove_all(wishes->by_key);
    for (guint i = 0; i < earlier->len; i++) {
        const Wish *wish = earlier->pdata[i];
        if (!wish->is_saved)
            wishes_add(wishes, wish->text, wish->origin, wish->role)->is_matched = wish->is_matched;
    }
}

/* A function of the system's is no overload of the title's own. Returns whether it is meant. */
static bool note_exact(Wish *wish, const char *signature, bool is_own)
{
    if (g_ptr_array_find_with_equal_func(wish->signatures, signature, g_str_equal, NULL))
        return true;
    if (wish->is_own && !is_own)
        return false;
    wish->is_exact = wish->is_matched = true;
    wish->is_own |= is_own;
    g_ptr_array_add(wish->signatures, g_strdup(signature));
    return true;
}

static unsigned match_exactly(Wishes *wishes, const HookName *name, bool is_own, GString *key)
{
    const char *spellings[] = {name->name, name->signature, name->symbol};
    unsigned roles = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        if (i && g_str_equal(spellings[i], name->name))
            continue;
        Wish *wish = g_hash_table_lookup(wishes->by_key, name_key(spellings[i], key));
        for (; wish; wish = wish->same_name) {
            if (!note_exact(wish, name->signature, is_own))
                continue;
            roles |= wish->role;
            g_array_append_val(wish->addresses, name->address);
        }
    }
    return roles;
}

static unsigned match_globs(GPtrArray *globs, const HookName *name)
{
    /* A template's signature starts with what it returns. */
    const char *signature = globs->len ? strstr(name->signature, name->name) : NULL;
    unsigned roles = 0;
    for (guint i = 0; i < globs->len; i++) {
        Wish *wish = globs->pdata[i];
        bool has_parameters = strchr(wish->text, '(') != NULL;
        if (fnmatch(wish->text, name->name, 0) == 0 ||
            (has_parameters &&
             fnmatch(wish->text, signature ? signature : name->signature, 0) == 0)) {
            wish->is_matched = true;
            roles |= wish->role;
        }
    }
    return roles;
}

/* Only decoding finds functions without symbols, so they count only if a wish is in their form. */
static bool wants_nameless(const Wishes *wishes, const char *prefix)
{
    for (guint i = 0; i < wishes->items->len; i++) {
        if (g_str_has_prefix(((const Wish *)wishes->items->pdata[i])->text, prefix))
            return true;
    }
    return false;
}

static void add_roles(GHashTable *found, uint64_t address, unsigned roles)
{
    if (!roles || !found)
        return;
    roles |= GPOINTER_TO_UINT(g_hash_table_lookup(found, GSIZE_TO_POINTER(address)));
    g_hash_table_insert(found, GSIZE_TO_POINTER(address), GUINT_TO_POINTER(roles));
}

static void match(Wishes *wishes, HookModule *module, bool is_own, GPtrArray *globs,
                  GHashTable *found)
{
    if (!wishes->items->len)
        return;
    g_autoptr(GString) key = g_string_new(NULL);
    GArray *names = hook_module_names(module);
    for (guint i = 0; i < names->len; i++) {
        const HookName *name = &g_array_index(names, HookName, i);
        add_roles(found, name->address,
                  match_exactly(wishes, name, is_own, key) | match_globs(globs, name));
    }
    g_autofree char *file = g_path_get_basename(hook_module_binary(module)->path);
    g_autofree char *prefix = g_strconcat(file, "+", NULL);
    GArray *functions = wants_nameless(wishes, prefix) ? hook_module_functions(module) : NULL;
    for (guint i = 0; functions && i < functions->len; i++) {
        uint64_t address = g_array_index(functions, HookFunction, i).range.start;
        g_autofree char *text = g_strdup_printf("%s0x%" PRIx64, prefix, address);
        HookName name = {address, text, text, text};
        add_roles(found, address,
                  match_exactly(wishes, &name, is_own, key) | match_globs(globs, &name));
    }
}

void wishes_settle(Wishes *wishes, HookModule *module, bool is_own)
{
    g_autoptr(GPtrArray) no_globs = g_ptr_array_new();
    match(wishes, module, is_own, no_globs, NULL);
}

GHashTable *wishes_match(Wishes *wishes, HookModule *module, bool is_own)
{
    g_autoptr(GPtrArray) globs = g_ptr_array_new();
    for (guint i = 0; i < wishes->items->len; i++) {
        Wish *wish = wishes->items->pdata[i];
        g_array_set_size(wish->addresses, 0);
        if (!wish->is_exact && text_is_glob(wish->text))
            g_ptr_array_add(globs, wish);
    }
    GHashTable *found = g_hash_table_new(NULL, NULL);
    match(wishes, module, is_own, globs, found);
    return found;
}

#include "instrument/plan/patterns.h"

#include <fnmatch.h>
#include <inttypes.h>

static void pattern_free(void *data)
{
    FunctionPattern *pattern = data;
    g_array_unref(pattern->addresses);
    g_ptr_array_unref(pattern->signatures);
    g_free(pattern->origin);
    g_free(pattern->text);
    g_free(pattern);
}

FunctionPatterns *function_patterns_new(void)
{
    FunctionPatterns *patterns = g_new(FunctionPatterns, 1);
    patterns->items = g_ptr_array_new_with_free_func(pattern_free);
    patterns->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    patterns->symbols = g_hash_table_new(NULL, NULL);
    return patterns;
}

void function_patterns_free(FunctionPatterns *patterns)
{
    g_hash_table_unref(patterns->by_key);
    g_hash_table_unref(patterns->symbols);
    g_ptr_array_unref(patterns->items);
    g_free(patterns);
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

FunctionPattern *function_patterns_add(FunctionPatterns *patterns, const char *text,
                                       const char *origin, unsigned role)
{
    g_autoptr(GString) key = g_string_new(NULL);
    FunctionPattern *pattern = g_new(FunctionPattern, 1);
    *pattern =
        (FunctionPattern){g_strdup(text),
                          g_strdup(origin),
                          role,
                          .signatures = g_ptr_array_new_with_free_func(g_free),
                          .addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                          .same_name = g_hash_table_lookup(patterns->by_key, name_key(text, key))};
    g_hash_table_insert(patterns->by_key, g_strdup(key->str), pattern);
    g_ptr_array_add(patterns->items, pattern);
    return pattern;
}

void function_patterns_reset(FunctionPatterns *patterns)
{
    g_autoptr(GPtrArray) earlier = patterns->items;
    patterns->items = g_ptr_array_new_with_free_func(pattern_free);
    g_hash_table_remove_all(patterns->by_key);
    FOR_EACH_POINTER (const FunctionPattern, pattern, earlier) {
        if (!pattern->is_saved)
            function_patterns_add(patterns, pattern->text, pattern->origin, pattern->role)
                ->is_matched = pattern->is_matched;
    }
}

/* A function of the system's is no overload of the title's own. Returns whether it is meant. */
static bool note_exact(FunctionPattern *pattern, const char *signature, bool is_own)
{
    if (g_ptr_array_find_with_equal_func(pattern->signatures, signature, g_str_equal, NULL))
        return true;
    if (pattern->is_own && !is_own)
        return false;
    pattern->is_exact = pattern->is_matched = true;
    pattern->is_own |= is_own;
    g_ptr_array_add(pattern->signatures, g_strdup(signature));
    return true;
}

static unsigned match_exactly(FunctionPatterns *patterns, const HookName *name, bool is_own,
                              GString *key)
{
    const char *spellings[] = {name->name, name->signature, name->symbol};
    unsigned roles = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        if (i && g_str_equal(spellings[i], name->name))
            continue;
        FunctionPattern *pattern =
            g_hash_table_lookup(patterns->by_key, name_key(spellings[i], key));
        for (; pattern; pattern = pattern->same_name) {
            if (!note_exact(pattern, name->signature, is_own))
                continue;
            roles |= pattern->role;
            g_array_append_val(pattern->addresses, name->address);
        }
    }
    return roles;
}

static unsigned match_globs(GPtrArray *globs, const HookName *name)
{
    /* A template's signature starts with what it returns. */
    const char *signature = globs->len ? strstr(name->signature, name->name) : NULL;
    unsigned roles = 0;
    FOR_EACH_POINTER (FunctionPattern, pattern, globs) {
        bool has_parameters = strchr(pattern->text, '(') != NULL;
        if (fnmatch(pattern->text, name->name, 0) == 0 ||
            (has_parameters &&
             fnmatch(pattern->text, signature ? signature : name->signature, 0) == 0)) {
            pattern->is_matched = true;
            roles |= pattern->role;
        }
    }
    return roles;
}

/* Only decoding finds functions without symbols, so they count only if a pattern is in their form.
 */
static bool wants_nameless(const FunctionPatterns *patterns, const char *prefix)
{
    for (guint i = 0; i < patterns->items->len; i++) {
        if (g_str_has_prefix(((const FunctionPattern *)patterns->items->pdata[i])->text, prefix))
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

static void match(FunctionPatterns *patterns, HookModule *module, bool is_own, GPtrArray *globs,
                  GHashTable *found)
{
    if (!patterns->items->len)
        return;
    g_autoptr(GString) key = g_string_new(NULL);
    GArray *names = hook_module_names(module);
    g_hash_table_remove_all(patterns->symbols);
    FOR_EACH (const HookName, name, names) {
        unsigned exact_roles = match_exactly(patterns, name, is_own, key);
        unsigned roles = exact_roles | match_globs(globs, name);
        void *address = GSIZE_TO_POINTER(name->address);
        if (exact_roles || (roles && !g_hash_table_contains(patterns->symbols, address)))
            g_hash_table_insert(patterns->symbols, address, (void *)g_intern_string(name->symbol));
        add_roles(found, name->address, roles);
    }
    g_autofree char *file = g_path_get_basename(hook_module_binary(module)->path);
    g_autofree char *prefix = g_strconcat(file, "+", NULL);
    GArray *functions = wants_nameless(patterns, prefix) ? hook_module_functions(module) : NULL;
    for (guint i = 0; functions && i < functions->len; i++) {
        uint64_t address = g_array_index(functions, HookFunction, i).range.start;
        g_autofree char *text = g_strdup_printf("%s0x%" PRIx64, prefix, address);
        HookName name = {address, text, text, text};
        add_roles(found, address,
                  match_exactly(patterns, &name, is_own, key) | match_globs(globs, &name));
    }
}

void function_patterns_settle(FunctionPatterns *patterns, HookModule *module, bool is_own)
{
    g_autoptr(GPtrArray) no_globs = g_ptr_array_new();
    match(patterns, module, is_own, no_globs, NULL);
}

GHashTable *function_patterns_match(FunctionPatterns *patterns, HookModule *module, bool is_own)
{
    g_autoptr(GPtrArray) globs = g_ptr_array_new();
    FOR_EACH_POINTER (FunctionPattern, pattern, patterns->items) {
        g_array_set_size(pattern->addresses, 0);
        if (!pattern->is_exact && text_is_glob(pattern->text))
            g_ptr_array_add(globs, pattern);
    }
    GHashTable *found = g_hash_table_new(NULL, NULL);
    match(patterns, module, is_own, globs, found);
    return found;
}

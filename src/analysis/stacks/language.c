#include "analysis/stacks/language.h"

#include "base/each.h"

const char *module_language(const ModuleRow *module)
{
    if (module->kind != MODULE_ANONYMOUS)
        return NULL;
    if (g_str_equal(module->path, "[jit]"))
        return module->has_symbols ? "jit" : NULL;
    return g_str_equal(module->path, "[lua]")      ? "lua"
           : g_str_equal(module->path, "[python]") ? "python"
                                                   : NULL;
}

void stack_keep_code(Capture *capture, const char *code, GArray *entries)
{
    if (!code || g_str_equal(code, "both"))
        return;
    bool wants_scripts = g_str_equal(code, "script");
    guint count = 0;
    FOR_EACH (const StackEntry, entry, entries) {
        if ((module_language(capture_module(capture, entry->frame->module_id)) != NULL) ==
            wants_scripts)
            g_array_index(entries, StackEntry, count++) = *entry;
    }
    if (count)
        g_array_set_size(entries, count);
}

#include "symbols/dwarf/debug_function.h"

#include <dwarf.h>

/* Bounds the search for what encloses a function, which damaged DWARF could make circular. */
#define NESTING_LIMIT 32

int64_t debug_line_number(Dwarf_Attribute *attribute)
{
    Dwarf_Word line = 0;
    return dwarf_formudata(attribute, &line) == 0 && line <= INT32_MAX ? (int64_t)line : 0;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const char *mangled_name(Dwarf_Die *die)
{
    const char *name = text_of(die, DW_AT_linkage_name);
    if (!name)
        name = text_of(die, DW_AT_MIPS_linkage_name);
    return name && symbol_is_mangled(name) ? name : NULL;
}

static Dwarf_Die declaration_of(Dwarf_Die *die)
{
    Dwarf_Die origin = debug_die_origin(die);
    Dwarf_Attribute attribute;
    Dwarf_Die declaration;
    return dwarf_formref_die(dwarf_attr(&origin, DW_AT_specification, &attribute), &declaration)
               ? declaration
               : origin;
}

/* What a scope adds to the names inside it; NULL for nothing. */
static const char *scope_name(Dwarf_Die *scope, const char *inner_name)
{
    const char *name = text_of(scope, DW_AT_name);
    switch (dwarf_tag(scope)) {
    case DW_TAG_namespace:
        return name ? name : "(anonymous namespace)";
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        return name ? name : g_str_has_prefix(inner_name, "operator()") ? "{lambda}" : "{unnamed}";
    case DW_TAG_subprogram:
        return name;
    default:
        return NULL;
    }
}

static char *qualify(DieParents *parents, Dwarf_Die *function, const char *name)
{
    GString *qualified = g_string_new(name);
    Dwarf_Die die = declaration_of(function);
    Dwarf_Die scope;
    for (int depth = 0; depth < NESTING_LIMIT && die_parents_find(parents, &die, &scope); depth++) {
        const char *prefix = scope_name(&scope, qualified->str);
        if (prefix)
            g_string_prepend(g_string_prepend(qualified, "::"), prefix);
        die = declaration_of(&scope);
    }
    return g_string_free(qualified, FALSE);
}

static bool is_written_in_c(Dwarf_Die *die)
{
    Dwarf_Die unit_die;
    int language = dwarf_diecu(die, &unit_die, NULL, NULL) ? dwarf_srclang(&unit_die) : -1;
    return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

/* gcc gives no linkage name to a C++ function that is local to its file, but its symbol has one.
 * libc defines `__libc_malloc`, and exports it as `malloc`. */
static bool symbol_names_better(const Symbol *symbol, const char *name)
{
    if (!symbol || !name)
        return symbol != NULL;
    return symbol_is_mangled(symbol->name) || (name[0] == '_' && !symbol->unit);
}

static FunctionName find_name(DebugUnit *unit, DieParents *parents, Dwarf_Die *origin)
{
    const char *mangled = mangled_name(origin);
    if (mangled)
        return function_name_from_symbol(mangled);
    const char *name = text_of(origin, DW_AT_name);
    const Symbol *symbol = debug_unit_symbol(unit, origin);
    if (symbol_names_better(symbol, name))
        return function_name_from_symbol(symbol->name);
    if (!name)
        return (FunctionName){0};
    char *qualified = is_written_in_c(origin) ? g_strdup(name) : qualify(parents, origin, name);
    return (FunctionName){qualified, g_strdup(qualified)};
}

DebugFunction *debug_function_new(DebugUnit *unit, DieParents *parents, Dwarf_Die *origin)
{
    DebugFunction *function = g_new0(DebugFunction, 1);
    Dwarf_Attribute attribute;
    function->text = find_name(unit, parents, origin);
    function->file =
        debug_unit_file(unit, dwarf_attr_integrate(origin, DW_AT_decl_file, &attribute));
    function->line = debug_line_number(dwarf_attr_integrate(origin, DW_AT_decl_line, &attribute));
    /* Without a line, two lambdas in one function differ only in their DWARF offsets. */
    if (!function->line && function->text.name && strstr(function->text.name, "{lambda}"))
        function->variant = dwarf_dieoffset(origin);
    return function;
}

void debug_function_free(DebugFunction *function)
{
    function_name_clear(&function->text);
    g_free(function->file);
    g_free(function);
}

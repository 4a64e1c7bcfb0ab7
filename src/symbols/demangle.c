#include "symbols/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>

/* The demangler's use of the stack grows with the length; its own limit refuses many real names. */
#define MANGLED_LIMIT_BYTES 8192

static const char *const clone_suffixes[] = {
    "cold",       "isra", "constprop", "part",        "lto_priv",
    "localalias", "llvm", "__uniq",    "specialized", "__part",
};

static bool starts_clone_suffix(const char *text)
{
    for (size_t i = 0; i < G_N_ELEMENTS(clone_suffixes); i++) {
        if (!g_str_has_prefix(text, clone_suffixes[i]))
            continue;
        char next = text[strlen(clone_suffixes[i])];
        if (next == '\0' || next == '.')
            return true;
    }
    return false;
}

size_t symbol_base_length(const char *symbol)
{
    size_t length = strcspn(symbol, "@");
    for (size_t at = 1; at < length; at++) {
        if (symbol[at] == '.' && starts_clone_suffix(symbol + at + 1))
            return at;
    }
    return length ? length : strlen(symbol);
}

bool symbol_is_mangled(const char *symbol)
{
    return g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_RN") ||
           g_str_has_prefix(symbol, "_RI");
}

static char *demangle(const char *symbol, int options)
{
    if (strlen(symbol) > MANGLED_LIMIT_BYTES)
        return g_strdup(symbol);
    /* Rust's older scheme is valid C++ too, but reads badly as such. */
    char *text = rust_demangle(symbol, 0);
    if (!text)
        text = cplus_demangle_v3(symbol, options | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT);
    return text ? text : g_strdup(symbol);
}

FunctionName function_name_from_symbol(const char *symbol)
{
    g_autofree char *base = g_strndup(symbol, symbol_base_length(symbol));
    return (FunctionName){demangle(base, 0), demangle(base, DMGL_PARAMS)};
}

void function_name_clear(FunctionName *name)
{
    g_clear_pointer(&name->name, g_free);
    g_clear_pointer(&name->signature, g_free);
}

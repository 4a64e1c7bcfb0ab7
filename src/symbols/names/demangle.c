#include "symbols/names/demangle.h"

#include <demangle.h>
#include <glib.h>

#include "symbols/names/demangle_msvc.h"

/* The demangler's use of the stack grows with a name; its own limit refuses many real names. */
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

/* Skips one adjustment of `this`: "h" and a number, or "v" and two. Returns NULL for other text. */
static const char *skip_call_offset(const char *text)
{
    int count = *text == 'h' ? 1 : *text == 'v' ? 2 : 0;
    if (!count)
        return NULL;
    for (text++; count > 0; count--) {
        text += strspn(text, "n0123456789");
        if (*text++ != '_')
            return NULL;
    }
    return text;
}

/* The symbol without its suffixes; for a thunk, that of the function that it leads to. */
static char *source_symbol(const char *symbol)
{
    g_autofree char *base = g_strndup(symbol, symbol_base_length(symbol));
    if (!g_str_has_prefix(base, "_ZT"))
        return g_steal_pointer(&base);
    bool is_covariant = base[3] == 'c';
    const char *rest = skip_call_offset(base + 3 + is_covariant);
    if (rest && is_covariant)
        rest = skip_call_offset(rest);
    return rest ? g_strconcat("_Z", rest, NULL) : g_steal_pointer(&base);
}

bool symbols_share_source(const char *left, const char *right)
{
    g_autofree char *a = source_symbol(left);
    g_autofree char *b = source_symbol(right);
    size_t at = 0;
    while (a[at] && a[at] == b[at])
        at++;
    if (!a[at] || !b[at])
        return a[at] == b[at];
    /* Variants differ in one digit, as "D0" and "D2" do, and unlike other names demangle alike. */
    if (!symbol_is_mangled(a) || !g_ascii_isdigit(a[at]) || !g_str_equal(a + at + 1, b + at + 1) ||
        strlen(a) > MANGLED_LIMIT_BYTES ||
        !(is_gnu_v3_mangled_ctor(a) || is_gnu_v3_mangled_dtor(a)))
        return false;
    g_autofree char *a_text = demangle(a, DMGL_PARAMS);
    g_autofree char *b_text = demangle(b, DMGL_PARAMS);
    return g_str_equal(a_text, b_text);
}

FunctionName function_name_from_symbol(const char *symbol)
{
    if (symbol[0] == '?')
        return function_name_from_msvc_symbol(symbol);
    g_autofree char *base = source_symbol(symbol);
    return (FunctionName){demangle(base, 0), demangle(base, DMGL_PARAMS)};
}

void function_name_clear(FunctionName *name)
{
    g_clear_pointer(&name->name, g_free);
    g_clear_pointer(&name->signature, g_free);
}

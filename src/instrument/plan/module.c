#include "instrument/plan/module.h"

#include "instrument/plan/runtimes.h"
#include "instrument/plan/verdict.h"
#include "symbols/binary/elf_file.h"
#include "symbols/names/elf_names.h"

#define INFLATION_LIMIT_BYTES (256 << 20)

/* All but the first four are made on first use. */
struct HookModule {
    const Binary *binary;
    Symbolizer *symbolizer;
    NameSource *source;
    GStringChunk *text;
    Elf *elf;
    Image *image;
    GArray *functions;
    GArray *names;
    bool is_searched_for_mono;
    bool runs_mono;
};

HookModule *hook_module_new(const Binary *binary, char **symbol_paths)
{
    HookModule *module = g_new0(HookModule, 1);
    module->binary = binary;
    module->symbolizer = symbolizer_new(symbol_paths, INFLATION_LIMIT_BYTES);
    module->source = elf_names_new(module->symbolizer, binary, LINK_ADDRESSES);
    module->text = g_string_chunk_new(1 << 16);
    return module;
}

void hook_module_free(HookModule *module)
{
    g_string_chunk_free(module->text);
    g_clear_pointer(&module->names, g_array_unref);
    g_clear_pointer(&module->functions, g_array_unref);
    image_free(module->image);
    elf_end(module->elf);
    name_source_free(module->source);
    symbolizer_free(module->symbolizer);
    g_free(module);
}

const Binary *hook_module_binary(const HookModule *module)
{
    return module->binary;
}

NameSource *hook_module_name_source(HookModule *module)
{
    return module->source;
}

/* These two give NULL if the file cannot be read. */
static SymbolTable *symbols_of(HookModule *module)
{
    return module->binary->fd < 0 ? NULL : elf_names_symbols(module->source);
}

static const Image *image_of(HookModule *module)
{
    if (!module->elf && module->binary->fd >= 0 && (module->elf = elf_file_map(module->binary->fd)))
        module->image = image_new(module->elf);
    return module->image;
}

bool hook_module_imports(HookModule *module, const char *const *symbols)
{
    return image_of(module) && image_imports(module->image, symbols);
}

GArray *hook_module_functions(HookModule *module)
{
    if (module->functions)
        return module->functions;
    if (!image_of(module) || !symbols_of(module))
        return module->functions = g_array_new(FALSE, FALSE, sizeof(HookFunction));
    g_autoptr(Survey) survey = survey_new(module->image, symbols_of(module));
    module->functions = verdict_list_functions(survey, runtimes_why_unsafe(module, module->image));
    /* The file may be overwritten before the capture names them. */
    FOR_EACH (HookFunction, function, module->functions) {
        const char **symbol = &function->symbol;
        *symbol = *symbol ? g_string_chunk_insert(module->text, *symbol) : NULL;
    }
    hook_module_release_pages(module);
    return module->functions;
}

void hook_module_release_pages(HookModule *module)
{
    if (module->elf)
        elf_file_release_pages(module->elf);
}

bool hook_module_is_safe(HookModule *module)
{
    return image_of(module) && !runtimes_why_unsafe(module, module->image);
}

bool hook_module_runs_mono(HookModule *module)
{
    if (!module->is_searched_for_mono)
        module->runs_mono = image_of(module) && runtimes_has_mono(module->image);
    module->is_searched_for_mono = true;
    return module->runs_mono;
}

void hook_module_skip_entry_points(HookModule *module)
{
    GArray *functions = hook_module_functions(module);
    FOR_EACH (HookFunction, function, functions) {
        if (function->is_entry_point && !function->skip_reason)
            function->skip_reason =
                "Mono may call it, and finds its own frames by return addresses";
    }
}

const HookFunction *hook_module_function_at(HookModule *module, uint64_t address)
{
    const HookFunction *function = ranges_find(hook_module_functions(module), address);
    return function && function->range.start == address ? function : NULL;
}

static uint64_t find_address(GArray *symbols, const char *name)
{
    size_t length = strlen(name);
    FOR_EACH (const Symbol, symbol, symbols) {
        if (!symbol->is_stub && strncmp(symbol->name, name, length) == 0 &&
            (!symbol->name[length] || symbol->name[length] == '@'))
            return symbol->range.start;
    }
    return 0;
}

uint64_t hook_module_symbol_address(HookModule *module, const char *symbol)
{
    SymbolTable *table = symbols_of(module);
    uint64_t address = table ? find_address(symbol_table_symbols(table), symbol) : 0;
    return address || !table ? address : find_address(symbol_table_aliases(table), symbol);
}

static void add_name(HookModule *module, const Symbol *symbol)
{
    FunctionName text = function_name_from_symbol(symbol->name);
    HookName name = {symbol->range.start, symbol->name,
                     g_string_chunk_insert(module->text, text.name),
                     g_string_chunk_insert(module->text, text.signature)};
    g_array_append_val(module->names, name);
    function_name_clear(&text);
}

static void add_names(HookModule *module, GArray *symbols)
{
    FOR_EACH (const Symbol, symbol, symbols) {
        if (!symbol->is_stub)
            add_name(module, symbol);
    }
}

GArray *hook_module_names(HookModule *module)
{
    if (module->names)
        return module->names;
    module->names = g_array_new(FALSE, FALSE, sizeof(HookName));
    SymbolTable *table = symbols_of(module);
    if (table) {
        add_names(module, symbol_table_symbols(table));
        add_names(module, symbol_table_aliases(table));
    }
    return module->names;
}

#include "symbols/names/folds.h"

#include "base/folded_name.h"
#include "symbols/binary/elf_file.h"
#include "symbols/names/demangle.h"

/* The functions of one address. The first names the code. */
typedef struct Fold {
    GArray *functions;   /* of FunctionName, each name once */
    bool is_asked_for;   /* by the first name */
    bool has_one_source; /* they are all instances of one template */
} Fold;

struct Folds {
    SymbolTable *symbols;
    bool linker_folds;
    GHashTable
        *by_address; /* a Fold for each function that has been asked about, if it has aliases */
};

static void fold_free(void *data)
{
    Fold *fold = data;
    g_array_unref(fold->functions);
    g_free(fold);
}

/* gold, lld and mold can fold, and sign their work. GNU ld does neither. */
static bool is_from_folding_linker(Elf *elf)
{
    ElfSection section;
    const Elf_Data *comment =
        elf_file_find_section(elf, ".comment", &section) ? elf_rawdata(section.handle, NULL) : NULL;
    return elf_file_has_section(elf, ".note.gnu.gold-version") ||
           (comment && (memmem(comment->d_buf, comment->d_size, "LLD ", 4) ||
                        memmem(comment->d_buf, comment->d_size, "mold ", 5)));
}

Folds *folds_new(SymbolTable *symbols, Elf *elf)
{
    Folds *folds = g_new(Folds, 1);
    *folds = (Folds){symbols, elf && is_from_folding_linker(elf),
                     g_hash_table_new_full(NULL, NULL, NULL, fold_free)};
    return folds;
}

void folds_free(Folds *folds)
{
    g_hash_table_unref(folds->by_address);
    g_free(folds);
}

/* C libraries give one function several names on purpose: weak ones, reserved ones and versions.
 * C++ and Rust have no use for that, and their compilers fold functions too. */
static bool may_be_folded(const Folds *folds, const Symbol *symbol)
{
    if (!symbol->is_sized || symbol->is_stub || symbol->is_resolver)
        return false;
    return symbol_is_mangled(symbol->name) ||
           (folds->linker_folds && !symbol->is_weak && symbol->name[0] != '_' &&
            !strchr(symbol->name, '@'));
}

static char *without_arguments(const char *name)
{
    GString *bare = g_string_new(NULL);
    /* A name of Rust may start with the type whose method it is. */
    int depth = *name == '<' ? -1 : 0;
    for (; *name; name++) {
        depth += *name == '<';
        if (depth <= 0)
            g_string_append_c(bare, *name);
        depth -= *name == '>' && depth > 0;
    }
    return g_string_free(bare, FALSE);
}

static void add_function(Fold *fold, const char *symbol, GHashTable *names)
{
    FunctionName function = function_name_from_symbol(symbol);
    if (g_hash_table_contains(names, function.name)) {
        function_name_clear(&function);
        return;
    }
    g_hash_table_add(names, function.name);
    g_array_append_val(fold->functions, function);
    g_autofree char *bare = without_arguments(function.name);
    g_autofree char *first =
        without_arguments(g_array_index(fold->functions, FunctionName, 0).name);
    fold->has_one_source &= g_str_equal(bare, first);
}

/* Returns NULL unless the code at the address stands for several functions. */
static Fold *find_fold(Folds *folds, uint64_t address)
{
    const Symbol *symbol = symbol_table_find(folds->symbols, address);
    if (!symbol || !may_be_folded(folds, symbol))
        return NULL;
    uint64_t start = symbol->range.start;
    GArray *all = symbol_table_aliases(folds->symbols);
    const Symbol *aliases = (const Symbol *)all->data;
    size_t next = PARTITION_POINT(index, all->len, aliases[index].range.start < start);
    if (next == all->len || aliases[next].range.start != start)
        return NULL;

    Fold *fold = g_hash_table_lookup(folds->by_address, GSIZE_TO_POINTER(start));
    if (!fold) {
        fold = g_new(Fold, 1);
        *fold = (Fold){g_array_new(FALSE, FALSE, sizeof(FunctionName)), .has_one_source = true};
        g_array_set_clear_func(fold->functions, (GDestroyNotify)function_name_clear);
        g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
        add_function(fold, symbol->name, names);
        for (; next < all->len && aliases[next].range.start == start; next++) {
            if (aliases[next].range.end == symbol->range.end &&
                may_be_folded(folds, &aliases[next]))
                add_function(fold, aliases[next].name, names);
        }
        g_hash_table_insert(folds->by_address, GSIZE_TO_POINTER(start), fold);
    }
    return fold->functions->len > 1 ? fold : NULL;
}

char *folds_prefer(Folds *folds, uint64_t address, const char *symbol)
{
    Fold *fold = find_fold(folds, address);
    if (!fold)
        return NULL;
    FunctionName *functions = (FunctionName *)fold->functions->data;
    FunctionName asked = function_name_from_symbol(symbol);
    for (guint i = 0; i < fold->functions->len; i++) {
        if (!g_str_equal(functions[i].name, asked.name))
            continue;
        FunctionName chosen = functions[i];
        functions[i] = functions[0];
        functions[0] = chosen;
        fold->is_asked_for = true;
    }
    function_name_clear(&asked);
    return g_strdup(functions[1].name);
}

void folds_mark(Folds *folds, uint64_t address, CodeLocations *places, guint first_place)
{
    const Fold *fold = find_fold(folds, address);
    if (!fold)
        return;
    /* Of different sources, the lines and the inlined calls may be those of any. */
    CodeLocation place = {0};
    if (fold->has_one_source)
        place = g_array_index(places->items, CodeLocation, places->items->len - 1);
    g_array_set_size(places->items, fold->has_one_source ? places->items->len - 1 : first_place);

    const FunctionName *functions = (const FunctionName *)fold->functions->data;
    guint more_count = fold->functions->len - 2;
    g_autofree char *name = folded_name_new(functions[0].name, functions[1].name, more_count);
    g_autofree char *signature =
        folded_name_new(functions[0].signature, functions[1].signature, more_count);
    place.name = fold->is_asked_for ? functions[0].name : name;
    place.signature = signature;
    code_locations_add(places, &place);
}

#include "record/memory/allocators.h"

#include "symbols/binary/elf_file.h"

typedef struct Signature {
    MemoryHook hook;
    const char *const *names;
} Signature;

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* mimalloc, tcmalloc, jemalloc, jemalloc in Rust, rpmalloc, oneTBB and snmalloc give libc's names a
 * prefix. The functions that start with "mi_heap_" take a heap before their other parameters. */
static const char *const prefixes[] = {"mi_heap_", "mi_", "tc_",       "je_",
                                       "_rjem_",   "rp",  "scalable_", "sn_"};

/* These count with a prefix or without one. */
static const Signature standard_functions[] = {
    {HOOK_MALLOC, NAMES("malloc", "valloc", "pvalloc", "mallocx")},
    {HOOK_CALLOC, NAMES("calloc")},
    {HOOK_MEMALIGN, NAMES("memalign", "aligned_alloc")},
    {HOOK_POSIX_MEMALIGN, NAMES("posix_memalign")},
    {HOOK_REALLOC, NAMES("realloc", "rallocx")},
    {HOOK_REALLOCARRAY, NAMES("reallocarray")},
    {HOOK_FREE, NAMES("free", "free_sized", "free_aligned_sized", "dallocx", "sdallocx")},
    {0}};

static const Signature prefixed_functions[] = {
    {HOOK_MALLOC,
     NAMES("malloc_small", "malloc_aligned", "malloc_aligned_at", "zalloc", "zalloc_small",
           "zalloc_aligned", "zalloc_aligned_at", "aligned_malloc", "malloc_skip_new_handler")},
    {HOOK_CALLOC, NAMES("mallocn", "calloc_aligned", "calloc_aligned_at")},
    {HOOK_REALLOC, NAMES("realloc_aligned", "realloc_aligned_at", "rezalloc", "rezalloc_aligned",
                         "rezalloc_aligned_at", "aligned_realloc")},
    {HOOK_REALLOCARRAY, NAMES("reallocn", "recalloc", "recalloc_aligned", "recalloc_aligned_at",
                              "aligned_recalloc", "aligned_offset_recalloc")},
    {HOOK_STRDUP, NAMES("strdup", "strndup", "mbsdup")},
    {HOOK_FREE, NAMES("cfree", "free_size", "free_aligned", "free_size_aligned", "aligned_free")},
    {HOOK_NEW, NAMES("new_aligned", "new_nothrow", "new_aligned_nothrow", "alloc_new")},
    {0}};

static const Signature single_functions[] = {
    {HOOK_NEW, NAMES("mi_new")},
    {HOOK_NEW_ARRAY, NAMES("mi_new_n", "mi_heap_alloc_new_n")},
    {HOOK_MMAP, NAMES("mmap")},
    {HOOK_MUNMAP, NAMES("munmap")},
    {HOOK_MREMAP, NAMES("mremap")},
    {HOOK_BRK, NAMES("brk")},
    {HOOK_CUSTOM_ALLOCATED, NAMES("tickscope_memory_allocated")},
    {HOOK_CUSTOM_FREED, NAMES("tickscope_memory_freed")},
    {0}};

/* What these do to the heap cannot be told from their parameters and their result. */
static const char *const unseen_functions[] = {"mi_heap_destroy",
                                               "mi_wcsdup",
                                               "xallocx",
                                               "je_xallocx",
                                               "_rjem_xallocx",
                                               "rpaligned_calloc",
                                               "rpmalloc_heap_alloc",
                                               "rpmalloc_heap_free_all",
                                               "rpmalloc_heap_aligned_alloc",
                                               "rpmalloc_heap_calloc"};

/* What may follow the mangled names of new and delete. Any other parameter makes a placement form,
 * whose memory is not the heap's. */
static const char *const operator_endings[] = {"",
                                               "m",
                                               "St11align_val_t",
                                               "mSt11align_val_t",
                                               "RKSt9nothrow_t",
                                               "St11align_val_tRKSt9nothrow_t",
                                               NULL};
static const struct {
    const char *start;
    MemoryHook hook;
} operators[] = {
    {"_Znwm", HOOK_NEW}, {"_Znam", HOOK_NEW}, {"_ZdlPv", HOOK_DELETE}, {"_ZdaPv", HOOK_DELETE}};

/* A stripped allocator is known by a message of its own. That is given in halves, so that
 * Tickscope's binary does not hold it too. */
static const struct {
    const char *name;
    const char *halves[2];
} allocator_messages[] = {{"mimalloc", {"mimalloc: ", "error: "}},
                          {"jemalloc", {"<jemalloc>", ": Error"}}};

const char *allocator_unseen_function(uint32_t number)
{
    return number - 1 < G_N_ELEMENTS(unseen_functions) ? unseen_functions[number - 1] : NULL;
}

static bool look_up(const Signature *table, const char *name, MemoryDetour *detour)
{
    for (; table->names; table++) {
        if (g_strv_contains(table->names, name)) {
            detour->hook = table->hook;
            return true;
        }
    }
    return false;
}

/* The name after an allocator's prefix; or NULL. */
static const char *without_prefix(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (name[0] == prefixes[i][0] && g_str_has_prefix(name, prefixes[i]))
            return name + strlen(prefixes[i]);
    }
    return NULL;
}

static bool recognise(const char *name, MemoryDetour *detour)
{
    *detour = (MemoryDetour){.skipped_argument_count = g_str_has_prefix(name, "mi_heap_")};
    for (size_t i = 0; i < G_N_ELEMENTS(unseen_functions); i++) {
        if (g_str_equal(name, unseen_functions[i])) {
            *detour = (MemoryDetour){.hook = HOOK_UNSEEN, .unseen_number = i + 1};
            return true;
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(operators); i++) {
        if (g_str_has_prefix(name, operators[i].start)) {
            detour->hook = operators[i].hook;
            return g_strv_contains(operator_endings, name + strlen(operators[i].start));
        }
    }
    const char *rest = without_prefix(name);
    return look_up(single_functions, name, detour) ||
           look_up(standard_functions, rest ? rest : name, detour) ||
           (rest && look_up(prefixed_functions, rest, detour));
}

static void note_function(const char *name, AddressRange range, void *all)
{
    MemoryDetour detour;
    if (range.end > range.start && recognise(name, &detour))
        g_array_append_vals(all, &(AllocatorFunction){range, detour, g_intern_string(name)}, 1);
}

/* A compiler may change the parameters of a function that is local to its unit, so only those count
 * that the linker has seen. */
static void add_unexported(const Library *library, GArray *all)
{
    g_autoptr(Elf) elf = library->binary->has_symbols ? elf_file_map(library->binary->fd) : NULL;
    ElfSection section;
    if (!elf || !elf_file_find_section(elf, ".symtab", &section))
        return;
    Elf_Data *data = elf_getdata(section.handle, NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC ||
            (GELF_ST_BIND(symbol.st_info) == STB_LOCAL &&
             GELF_ST_VISIBILITY(symbol.st_other) != STV_HIDDEN))
            continue;
        const char *name = elf_strptr(elf, section.header.sh_link, symbol.st_name);
        uint64_t start = library->bias + symbol.st_value;
        if (name && without_prefix(name))
            note_function(name, (AddressRange){start, start + symbol.st_size}, all);
    }
}

/* A program's own "tc_free" is no allocator's, unless there is a "tc_malloc" and a "tc_realloc". */
static bool belongs_to_allocator(const AllocatorFunction *function, GArray *all)
{
    const char *rest = without_prefix(function->name);
    if (!rest)
        return true;
    int length = g_str_has_prefix(function->name, "mi_") ? 3 : (int)(rest - function->name);
    bool allocates = false, resizes = false;
    FOR_EACH (const AllocatorFunction, other, all) {
        if (strncmp(other->name, function->name, length) != 0)
            continue;
        allocates |= other->detour.hook == HOOK_MALLOC;
        resizes |= other->detour.hook == HOOK_REALLOC || g_str_has_prefix(other->name, "mi_heap_");
    }
    return allocates && resizes;
}

static int compare_functions(const void *first, const void *second)
{
    const AllocatorFunction *a = first, *b = second;
    if (a->range.start != b->range.start)
        return a->range.start < b->range.start ? -1 : 1;
    return (int)a->detour.hook - (int)b->detour.hook;
}

GArray *allocator_functions_find(const Library *library)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(AllocatorFunction));
    library_each_export(library, note_function, all);
    add_unexported(library, all);
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(AllocatorFunction));
    FOR_EACH (const AllocatorFunction, function, all) {
        if (belongs_to_allocator(function, all))
            g_array_append_vals(functions, function, 1);
    }
    g_array_sort(functions, compare_functions);
    return functions;
}

char *allocator_warn_of_unseen_heap(const Library *program, GArray *functions)
{
    g_autoptr(Elf) elf = elf_file_map(program->binary->fd);
    ElfSection section;
    if (elf && elf_file_has_section(elf, ".go.buildinfo"))
        return g_strdup("Go's own heap is not recorded, only what C code allocates; use "
                        "runtime/pprof for it.");
    FOR_EACH (const AllocatorFunction, function, functions) {
        if (function->detour.hook == HOOK_MALLOC)
            return NULL;
    }
    const Elf_Data *texts = elf && elf_file_find_section(elf, ".rodata", &section)
                                ? elf_rawdata(section.handle, NULL)
                                : NULL;
    for (size_t i = 0; texts && i < G_N_ELEMENTS(allocator_messages); i++) {
        const char *const *halves = allocator_messages[i].halves;
        g_autofree char *message = g_strconcat(halves[0], halves[1], NULL);
        if (memmem(texts->d_buf, texts->d_size, message, strlen(message)))
            return g_strdup_printf(
                "What %s allocates from the %s that is linked into it is not recorded, since it has "
                "no symbols for that allocator; record a build that is not stripped.",
                program->binary->path, allocator_messages[i].name);
    }
    return NULL;
}

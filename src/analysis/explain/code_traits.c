#include "analysis/explain/code_traits.h"

#include "analysis/query/label.h"
#include "analysis/scheduling/wait.h"
#include "analysis/stacks/language.h"

typedef struct Sign {
    CodeSigns sign;
    const char *globs; /* with spaces between */
} Sign;

/* These match a function's name in lower case. */
static const Sign function_signs[] = {
    {SIGN_SHADER_COMPILE,
     "*compile*shader* *shader*compil* *compile*glsl* *compile*hlsl* gllinkprogram* "
     "_mesa_*link_program* *link_shader* *create*pipelines *createshadermodule vkcreateshadersext "
     "glspecializeshader* d3dcompile* glslang::* spirv_to_nir nir_* aco::* aco_compile* "
     "brw_compile_* *spirv_cross::*"},
    {SIGN_GARBAGE_COLLECTION,
     "*collect*garbage* *garbage*collect* lua_gc luac_step luac_fullgc lj_gc_step* lj_gc_fullgc "
     "gc_onestep gc_collect* _pygc_collect* pygc_collect gc_gcollect* gc_try_to_collect* "
     "gc_mark* *::gc_heap::gc1 *::gc_heap::mark_phase sgen_perform_collection mono_gc_collect "
     "*gc.collect* *gc::collect* js_rungc *js::gc::gcruntime::collect* runtime.gc* "
     "vm_g1collect*::doit g1collectedheap::do_collection* sq_collectgarbage"},
};

static const Sign module_signs[] = {
    {SIGN_SHADER_COMPILE, "libnvidia-glvkspirv* libnvidia-gpucomp* libglslang* libshaderc* "
                          "libdxcompiler* libSPIRV* d3dcompiler_*"},
    {SIGN_GRAPHICS_DRIVER, "*_dri.so libgallium* libvulkan_* amdvlk*"},
    {SIGN_COMPILER, "libLLVM*"},
};

/* The patterns of a table, compiled once. */
typedef struct Pattern {
    CodeSigns sign;
    GPatternSpec *spec;
} Pattern;

static CodeSigns match(const Sign *table, size_t count, GArray **patterns, const char *name)
{
    if (g_once_init_enter(patterns)) {
        GArray *made = g_array_new(FALSE, FALSE, sizeof(Pattern));
        for (size_t i = 0; i < count; i++) {
            g_auto(GStrv) globs = g_strsplit(table[i].globs, " ", 0);
            for (char **glob = globs; *glob; glob++)
                g_array_append_vals(made, &(Pattern){table[i].sign, g_pattern_spec_new(*glob)}, 1);
        }
        g_once_init_leave(patterns, made);
    }
    CodeSigns signs = 0;
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    for (guint i = 0; i < (*patterns)->len; i++) {
        const Pattern *pattern = &g_array_index(*patterns, Pattern, i);
        signs |= g_pattern_spec_match_string(pattern->spec, valid) ? pattern->sign : 0;
    }
    return signs;
}

static bool has_any_prefix(const char *name, const char *const *prefixes)
{
    while (*prefixes && !g_str_has_prefix(name, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

static CodeRank rank_of_generated(const char *name)
{
    static const char *const stubs[] = {"(wrapper ",   "stub ",
                                        "Builtin:",    "BytecodeHandler:",
                                        "Interpreter", "dynamicClass::IL_STUB",
                                        NULL};
    static const char *const libraries[] = {"System.", "java.", "jdk.", "sun.", NULL};
    if (!*name || g_str_equal(name, "[jit]"))
        return CODE_UNNAMED;
    return has_any_prefix(name, stubs)       ? CODE_RUNTIME
           : has_any_prefix(name, libraries) ? CODE_LIBRARY
                                             : CODE_SCRIPT;
}

static CodeRank rank_of(Capture *capture, const StackEntry *entry, const char *name)
{
    const ModuleRow *module = capture_module(capture, entry->frame->module_id);
    const char *path = module->path;
    if (g_str_equal(path, "[jit]"))
        return rank_of_generated(name);
    if (module_language(module))
        return CODE_SCRIPT;
    if (!*name || strstr(name, "+0x") || g_str_equal(path, UNKNOWN_PATH))
        return CODE_UNNAMED;
    if (wait_is_plumbing(capture, entry) || g_str_equal(name, "_start"))
        return CODE_RUNTIME;
    bool is_installed = g_str_has_prefix(path, "/usr/") || g_str_has_prefix(path, "/lib");
    bool is_wines =
        strstr(path, ".dll") && (strstr(path, "-windows/") || strstr(path, "/system32/"));
    return is_wines || (is_installed && strstr(path, ".so")) ? CODE_LIBRARY : CODE_TITLE;
}

CodeTraits code_traits_of(Capture *capture, const StackEntry *entry)
{
    static GArray *of_functions, *of_modules;
    const char *name = capture_function(capture, entry->location->function_id)->name;
    /* A template's arguments say nothing of what the function does. */
    g_autofree char *lower = g_ascii_strdown(name, strcspn(name, "<"));
    CodeRank rank = rank_of(capture, entry, name);
    CodeSigns signs = match(module_signs, G_N_ELEMENTS(module_signs), &of_modules,
                            label_module(capture, entry->frame->module_id));
    if (rank != CODE_UNNAMED)
        signs |= match(function_signs, G_N_ELEMENTS(function_signs), &of_functions, lower);
    return (CodeTraits){rank, signs};
}

bool stack_yields(Capture *capture, int64_t stack_id)
{
    const FrameRow *frame = capture_frame(capture, capture_stack(capture, stack_id)->frame_id);
    int64_t function_id = capture_location(capture, frame->location_id)->function_id;
    return g_str_has_suffix(capture_function(capture, function_id)->name, "sched_yield");
}

const char *code_signs_words(CodeSigns signs)
{
    if (signs & SIGN_GARBAGE_COLLECTION)
        return "garbage collection";
    bool compiles_in_driver = signs & SIGN_GRAPHICS_DRIVER && signs & SIGN_COMPILER;
    return signs & SIGN_SHADER_COMPILE || compiles_in_driver ? "a shader compile" : NULL;
}

/* Why the kernel was entered, if this is the function that says so. */
static const char *entry_words(const Filter *filter, const char *name)
{
    const char *call = g_str_has_prefix(name, "__") ? strstr(name + 2, "_sys_") : NULL;
    if (call) {
        call += strlen("_sys_");
        return label_printf(filter, "the system call %.*s", (int)strcspn(call, "."), call);
    }
    if (strstr(name, "page_fault") || g_str_equal(name, "handle_mm_fault"))
        return "page faults";
    return strstr(name, "sysvec_") || strstr(name, "common_interrupt") ? "interrupts" : NULL;
}

const char *kernel_work_words(const Filter *filter, const GArray *entries)
{
    static const char *const reclaimers[] = {"try_to_free_pages", "try_to_free_mem_cgroup_pages",
                                             "shrink_node", "try_to_compact_pages", NULL};
    const char *words = NULL;
    bool is_in_kernel = false;
    for (guint i = entries->len; i-- > 0;) {
        const StackEntry *entry = &g_array_index(entries, StackEntry, i);
        if (capture_module(filter->capture, entry->frame->module_id)->kind != MODULE_KERNEL)
            continue;
        const char *name = capture_function(filter->capture, entry->location->function_id)->name;
        if (g_strv_contains(reclaimers, name))
            return "memory reclaim in the kernel";
        is_in_kernel = true;
        words = words ? words : entry_words(filter, name);
    }
    return words          ? label_printf(filter, "%s in the kernel", words)
           : is_in_kernel ? "in the kernel"
                          : NULL;
}
